"""Whether training worked, in a sentence or two."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse, islice
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...frame.categories import grouped
from ...frame.direction import direction
from ...frame.experiment.groups import FINISHED, SUPERSEDED, Design
from ...frame.names import word_set, words
from ...frame.runs import distinct_names
from ...frame.schema import label_numbers
from ...frame.vocabulary import (
    KLS,
    NAMED,
    SCORES,
    Meaning,
    Vocabulary,
    likely_rewards,
    pick,
)
from ...frame.vocabulary.guessing import HELD_OUT
from ..trace import Trace
from .checks import tie_role
from .checkup import OF_VALIDATION, check_runs, curves_apart
from .rules import Finding
from .shapes import PARTS, SHAPES, UNMOVED, Course, course
from .wording import LONG_NAME, MOST_NAMED, joined, number, some_of, step, told_apart

CHECKED_ROLES = {
    "reward": SCORES,
    "reward terms": ("component",),
    "untrainable groups": ("untrainable",),
    "KL": KLS,
    "entropy": ("entropy",),
    "response length": ("length",),
    "gradient norm": ("grad_norm",),
    "truncation": ("truncation",),
}
TRAINING, VALIDATION = ("reward", "accuracy"), ("eval_accuracy", "eval_reward")
# A share of successes comes before a reward, which settings may shape in their own way.
SCORE_ROLES = ("eval_accuracy", "eval_reward", "accuracy", "reward")
# A log with any other role is of RL, in which a loss says nothing of the score.
SUPERVISED = {"loss", "learning_rate", "grad_norm"}
# Keys with such words count or time the work, and say nothing of how it went.
CLOCK_WORDS = word_set(
    "time timing timer timers timestamp walltime runtime elapsed duration seconds sec "
    "fps sps throughput perf eta"
)
COUNTER_WORDS = word_set(
    "step steps timesteps frames iter iteration iterations epoch epochs episode "
    "episodes update updates batch tokens samples total num n count progress"
)
MOST_LIKELY_KEYS, MOST_GUESSES = 5, 8
# Training and validation are far apart if they end this share of their scale apart.
FAR_APART = 0.25
# Runs that end under this share of the way that the longest got are worth a word.
UNEVEN = 0.5
CEILING = "pinned at ceiling"
# These findings say already why a score did not rise.
TELLING = (CEILING, "reward collapse", "never moves")


class Score(NamedTuple):
    """The course of one key of one run."""

    run: str
    meaning: Meaning
    course: Course


class Outcome:
    """How the runs of a log went: their checkups, their scores, and where they end."""

    def __init__(
        self, log: pd.DataFrame, vocabulary: Vocabulary, *, is_live: bool = False
    ) -> None:
        if log.empty:
            raise InputError("The data has no points, so there is nothing to check.")
        self.is_live = is_live  # Then a run that lags has not stopped.
        self.log, self.vocabulary = log, vocabulary
        self.frame, self.design = curves_apart(log)
        self.checkups = checkups = check_runs(self.frame, vocabulary)
        self.unit, self.has_several = checkups[0].unit, len(checkups) > 1
        # Of all runs together: a curve for each key, and what the keys mean.
        self.traces = {key: t for run in checkups for key, t in run.traces.items()}
        self.meanings = list(dict.fromkeys(m for run in checkups for m in run.meanings))

    @cached_property
    def training(self) -> list[Score]:
        return self._scores(TRAINING)

    @cached_property
    def validation(self) -> list[Score]:
        return self._scores(VALIDATION)

    def _scores(self, roles: tuple[str, str]) -> list[Score]:
        """Each run's keys in the first of two roles that it has."""
        is_raw = roles == VALIDATION  # Nobody smooths evaluations.
        return [
            Score(checkup.run, meaning, course(checkup.quantity(meaning), is_raw))
            for checkup in self.checkups
            for meaning in checkup.overall(roles[0]) or checkup.overall(roles[1])
        ]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Each run's `task` and `setting` as labels, `last_step` and `status`."""
        design = self.design
        settings = design.telling_settings(design.tasks)
        table = pd.DataFrame(index=pd.Index(design.runs["run"].astype(str)))
        table["task"] = design.labels(design.tasks) if design.tasks else ""
        table["setting"] = setting_names(design, settings) if settings else ""
        table["last_step"], table["status"] = design.last_step, design.status
        return table[~table.index.duplicated()]

    @cached_property
    def logged_as(self) -> dict[Any, Any]:
        """Each run's name in the log, before its tasks or validation were set apart."""
        names = self.log["run"].groupby(self.frame["run"], observed=True).first()
        return names.to_dict()

    @cached_property
    def brief(self) -> dict[Any, str]:
        """Each run's name for a sentence: a long path becomes "Ant/ppo/seed=1"."""
        design, runs = self.design, list(self.design.runs["run"].astype(str))
        shared = len(commonprefix(runs).rpartition("/")[0])  # noqa: RUF071
        names = [run[shared:].removeprefix("/") or run for run in runs]
        columns = [*design.tasks, *design.telling_settings(design.tasks), *design.seeds]
        if columns and (length := sum(map(len, names))) > LONG_NAME * len(names):
            labels = [label.replace(", ", "/") for label in design.labels(columns)]
            if 1.5 * len("".join(labels)) < length:
                names = distinct_names(labels)
        names = [f"run {name}" if name.isdigit() else name for name in names]
        return dict(zip(runs, names, strict=True))

    def named(self, runs: Iterable[str], most: int = MOST_NAMED) -> str:
        return some_of((self.brief[run] for run in runs), most)

    @cached_property
    def findings(self) -> list[Finding]:
        """What `diagnose` finds, and then the runs that ended early."""
        found = [finding for checkup in self.checkups for finding in checkup.findings]
        if self.is_live:
            return found
        runs, is_finished = self.runs, self.runs["status"] == FINISHED
        finished = runs["last_step"].where(is_finished)
        usual = finished.groupby(runs["task"], observed=True).transform("median")
        for run in runs.index[~is_finished]:
            end = runs["last_step"][run]
            if runs["status"][run] == SUPERSEDED:
                why = "and a longer try of the same seed takes its place"
            else:
                why = f"where others go on to {step(usual[run])}"
            message = f"It ends at {self.unit} {step(end)}, {why}."
            found.append(Finding(run, "stopped early", "", end, end, message))
        return found

    @property
    def is_clear(self) -> bool:
        """Whether "No findings" would be the whole truth."""
        has_score = bool(self.training or self.validation)
        return has_score and not self.findings and not self.remarks

    @cached_property
    def remarks(self) -> str:
        """What no check reports, but would belie "No findings"."""
        told = {found.run for found in self.findings if found.finding in TELLING}
        scores = self.validation or self.training
        shapes = [(run, own.shape) for run, _, own in scores if run not in told]
        fallen = dict.fromkeys(run for run, shape in shapes if shape.endswith("fell"))
        flat = dict.fromkeys(run for run, shape in shapes if shape in UNMOVED)
        sentences = []
        if fallen:
            where = f" in {self.named(fallen)}" if self.has_several else ""
            sentences.append(f"The score ends clearly below its peak{where}.")
        if flat and self.has_several:
            sentences.append(f"The score shows no clear rise in {self.named(flat)}.")
        return " ".join([*sentences, self._uneven_ends()]).strip()

    def _uneven_ends(self) -> str:
        """A sentence, if a few runs go on so long that the others may be cut short."""
        runs = self.runs[self.runs["status"] == FINISHED]
        for task, ends in runs.groupby("task", observed=True)["last_step"]:
            if ends.min() < UNEVEN * ends.max():
                return (
                    f"Runs{f' of {task!s}' if task else ''} end anywhere from "
                    f"{self.unit} {step(ends.min())} ({self.brief[ends.idxmin()]}) to "
                    f"{step(ends.max())} ({self.brief[ends.idxmax()]})."
                )
        return ""

    def summary(self) -> str:
        """What was found, with the runs that each finding is in."""
        by_kind = grouped(self.findings, lambda found: found.finding).items()
        kinds = {kind: dict.fromkeys(f.run for f in own) for kind, own in by_kind}
        solved, parts = None, [*kinds]
        if self.has_several:
            solved = kinds.pop(CEILING, None)  # A solved task is no run that failed.
            parts = [f"{kind} in {self.named(own, 2)}" for kind, own in kinds.items()]
        sentences = [f"Findings: {'; '.join(parts)}." * bool(parts), self.remarks]
        if solved:
            sentences.append(f"The score is at its ceiling in {self.named(solved, 2)}.")
        return "No findings." if self.is_clear else " ".join(filter(None, sentences))

    @cached_property
    def coverage(self) -> tuple[list[str], list[str]]:
        """The checks that some run has a key for, and those that none has."""
        roles = {meaning.role for meaning in self.meanings}
        roles |= {"untrainable"} if tie_role(roles) else set()
        checked = [name for name, needs in CHECKED_ROLES.items() if roles & set(needs)]
        return checked, [name for name in CHECKED_ROLES if name not in checked]

    @cached_property
    def guessed(self) -> dict[str, str]:
        """The role of each key in use that was guessed from its words."""
        found: dict[str, str] = {}
        for meanings in (checkup.meanings for checkup in self.checkups):
            for role in dict.fromkeys(m.role for m in meanings if m.guessed):
                found |= {m.key: m.role for m in pick(meanings, role) if m.guessed}
        return found

    def limits(self) -> list[str]:
        """Sentences on which keys were guessed, and on what could not be checked."""
        guesses = (f"{key} as {role}" for key, role in self.guessed.items())
        lists = {
            "Guessed from their words": some_of(guesses, MOST_GUESSES),
            "Not checked, for want of a known key": ", ".join(self.coverage[1]),
        }
        return [f"{opening}: {names}." for opening, names in lists.items() if names]

    def answer(self, how: str = "vocabulary={{'reward': {}}}") -> str:
        """Whether training worked. With no known score, `how` to name one."""
        if not (self.training or self.validation):
            return self._without_reward(how)
        is_accuracy = all(score.meaning.role == "accuracy" for score in self.training)
        subject = "The training accuracy" if is_accuracy else "The reward"
        training = "No training reward was recognised"
        validation = "no validation score was recognised"
        if self.training:
            training = f"{subject} {self._went(self.training)}"
        if self.validation:
            validation = f"the validation score {self._went(self.validation)}"
        return f"{training}; {validation}. {self.gap()}".strip()

    @cached_property
    def unknown(self) -> list[str]:
        """The keys that have no role, and are no clocks or counters."""
        known = {meaning.key for meaning in self.meanings if not meaning.name}
        traces = self.traces.items()
        return [k for k, t in traces if not (k in known or _is_bookkeeping(k, t))]

    @cached_property
    def stand_in(self) -> str | None:
        """What stands for the score in a log that has none.

        That is a loss or an error on held-out data, or else all that the log measures.
        """
        roles = {meaning.key: meaning.role for meaning in self.meanings}
        if not SUPERVISED.issuperset(roles.values()):
            return None
        keys = [key for key, role in roles.items() if role == "loss"] + self.unknown
        held_out = (k for k in keys if HELD_OUT & {*words(k)} and _should_fall(k))
        return next(held_out, keys[0] if len(keys) == 1 else None)

    @cached_property
    def main_score(self) -> str | None:
        """The key to rank by: one that the user named, or the best that most have."""
        tasks, ranks = self.runs["task"].to_dict(), dict[tuple[bool, int, bool], str]()
        majority = len(set(self.logged_as.values())) // 2 + 1
        for role in SCORE_ROLES:
            found = {c: own for c in self.checkups if (own := pick(c.meanings, role))}
            lines = [(c.traces[m.key].y, m) for c, own in found.items() for m in own]
            is_named = any(m.trainer == NAMED and not m.guessed for _, m in lines)
            curves = [y for y, _ in lines]
            if not is_named and all((y == curves[0][0]).all() for y in curves):
                continue  # One number throughout ranks nothing.
            # Where every run ends with full marks, the next score can tell more.
            differs = len({y[-max(len(y) // PARTS, 1) :].mean() for y in curves}) > 1
            keys = Counter(_score_key(own, tasks[c.run]) for c, own in found.items())
            key, count = keys.most_common(1)[0]
            ranks.setdefault((is_named, min(count, majority), differs), key)
        return ranks[max(ranks)] if ranks else self.stand_in

    def _without_reward(self, how: str) -> str:
        if key := self.stand_in:
            meaning = Meaning(key, role="", label=key)
            runs = (checkup for checkup in self.checkups if key in checkup.traces)
            scores = [Score(c.run, meaning, course(c.quantity(meaning))) for c in runs]
            told = f"No reward was recognised, but {key} {self._went(scores)}."
            advice = f" If that is the reward, say so with {how.format(repr(key))}."
            return told if _should_fall(key) else told + advice
        possible = filterfalse(_should_fall, likely_rewards(self.unknown))
        likely = list(islice(possible, MOST_LIKELY_KEYS))
        keys = f" Likely keys: {', '.join(likely)}." if likely else ""
        return (
            "No reward was recognised, so nothing says whether training worked."
            f"{keys} Name it with {how.format(repr(likely[0] if likely else 'KEY'))}."
        )

    def _went(self, scores: Sequence[Score]) -> str:
        """How some scores went, as the rest of a sentence."""
        if len(scores) > 1:
            return self._of_several(scores)
        own = scores[0].course
        if own.shape == "never finite":
            return SHAPES[own.shape]
        first, peak, last = told_apart(own.first, own.peak, own.last)
        peak += f" at {self.unit} {step(own.peak_step)}"
        aside = f", with a peak of {peak}" if own.has_peak else ""
        move = f"from {first} to {last}"
        match own.shape:
            case "rose, then fell":
                return f"rose from {first} to {peak}, and then fell to {last}"
            case "rose" | "fell":
                return f"{own.shape} {move}, by more than noise{aside}"
            case "flat":
                move = f"{first} at both ends" if first == last else move
                return f"did not move by more than noise ({move}{aside})"
            case "wandered":
                return f"went {move}{aside}, as a smoothed log can by chance"
        if first == last and not aside:
            return f"is {first}, with too few points to judge"
        return f"went {move}{aside}, in too few points to judge"

    def _of_several(self, scores: Sequence[Score]) -> str:
        runs = len({score.run for score in scores})
        unit = "runs" if runs == len(scores) else "datasets" if runs == 1 else "curves"
        by_shape: dict[str, list[str]] = {}
        for run, meaning, own in scores:
            run, dataset = self.brief[run], meaning.dataset or meaning.key
            name = {"runs": run, "datasets": dataset}.get(unit, f"{dataset} of {run}")
            by_shape.setdefault(SHAPES[own.shape], []).append(name)
        (usual, most), *others = sorted(by_shape.items(), key=lambda s: -len(s[1]))
        share = f"{len(most):,} of" if others else "all"
        total = f"{share} {len(scores):,} {unit}".replace("all 2 ", "both ")
        # The most are known by naming the others.
        named = f" ({some_of(most)})" if others and len(most) <= MOST_NAMED else ""
        clauses = [f"{usual} in {total}{named}{self._median(scores)}"]
        clauses += [f"{shape} in {len(n):,} ({some_of(n)})" for shape, n in others]
        return joined(clauses)

    def _median(self, scores: Sequence[Score]) -> str:
        """The usual start and end, if all the runs went one way on one scale."""
        (_, shape), *others = {(s.meaning.key, s.course.shape) for s in scores}
        if self.design.tasks or others or shape == "never finite":
            return ""
        first, peak, last = np.median([score.course[:3] for score in scores], axis=0)
        values = (first, peak, last) if shape == "rose, then fell" else (first, last)
        return f" (median from {' to '.join(told_apart(*values))})"

    def gap(self) -> str:
        """A sentence on the runs whose validation ends far from their training."""
        trained = {(s.run, f"eval_{s.meaning.role}"): s.course for s in self.training}
        sides: dict[str, dict[str, str]] = {}
        for run, meaning, held_out in self.validation:
            own = trained.get((run.removesuffix(OF_VALIDATION), meaning.role))
            if own and _are_far_apart(own, held_out):
                side = "below" if held_out.last < own.last else "above"
                values = f"{number(held_out.last)} against {number(own.last)}"
                sides.setdefault(side, {}).setdefault(self.brief[run], values)
        clauses = []
        for side, runs in sides.items():
            if len(self.validation) == len({*self.logged_as.values()}) == 1:
                where = f": {''.join(runs.values())}"
            else:
                where = f" in {some_of(f'{run} ({v})' for run, v in runs.items())}"
            clauses.append(f"far {side} training{where}")
        return f"Validation ends {', and '.join(clauses)}." if clauses else ""


def setting_names(design: Design, columns: Sequence[str]) -> pd.Categorical:
    """Each run's setting, as "ppo" or "lr=0.1", since a number alone is no name."""
    labels = design.labels(columns)
    is_bare = (n in ("True", "False") or label_numbers([n]) for n in labels.categories)
    if len(columns) == 1 and columns[0] != "run" and any(is_bare):
        return labels.rename_categories(lambda name: f"{columns[0]}={name}")
    return labels


def _score_key(meanings: list[Meaning], task: str) -> str:
    """The overall score's key, as a pattern if each dataset or task has its own."""
    first = min(meanings, key=lambda meaning: bool(meaning.dataset))
    part = first.dataset if first.dataset and meanings[1:] else task
    if not part or not re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", first.key):
        return first.key
    return "{dataset}".join(first.key.rsplit(part, 1))


def _is_bookkeeping(key: str, trace: Trace) -> bool:
    """Whether a key is named as a clock, or is named as a counter and never falls."""
    named = set(words(key))
    is_counter = named & COUNTER_WORDS and (np.diff(trace.finite().y) >= 0).all()
    return bool(named & CLOCK_WORDS or is_counter)


def _should_fall(key: str) -> bool:
    return direction(key) == "lower"


def _are_far_apart(one: Course, other: Course) -> bool:
    ends = one.first, one.last, other.first, other.last
    scale = max(abs(one.last), abs(other.last), max(ends) - min(ends))
    return abs(one.last - other.last) > FAR_APART * scale
