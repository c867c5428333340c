"""Which of an experiment's settings won, and the sentences that say so."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...analysis.health.answer import Outcome, setting_names
from ...analysis.health.checkup import validation_labels
from ...analysis.health.shapes import PARTS
from ...analysis.health.wording import number, some_of, told_apart
from ...analysis.intervals import IntervalRule
from ...analysis.scores.benchmark import Benchmark, Verdict
from ...analysis.scores.score_frame import STOPPED_AT, ScoreFrame
from ...frame.experiment.groups import FINISHED, SUPERSEDED, Design
from ...frame.select import select_metrics, select_rows
from ..recipe import Call, Variable

MOST_TOLD, MOST_SEEDS = 3, 1000


@dataclass(frozen=True)
class Contest:
    """The settings on one task, or on all if `task` is empty, with the best first."""

    task: str
    means: pd.Series
    seeds: pd.Series
    benchmark: Benchmark

    @classmethod
    def of(cls, task: str, benchmark: Benchmark) -> Contest | None:
        """None unless two settings have a mean, and over several tasks most do."""
        # Runs that stopped early count here, and the answer says so.
        own = replace(benchmark, rows=benchmark.rows.assign(stopped_at=np.nan))
        cells = own.rows.groupby(["method", "task"], observed=True).size()
        seeds = cells.groupby("method", observed=True).min()
        too_few = max(len(seeds) // 2, 1) if own.tasks[1:] else 1
        means = own.ranking
        return cls(task, means, seeds, own) if len(means) > too_few else None

    @cached_property
    def rivals(self) -> dict[str, Verdict]:
        """The others against the best, as `compare_methods` has them."""
        best, *others = self.means.index
        found = self.benchmark.verdicts(None) if self.seeds[best] > 1 else {}
        return {name: found.get(name, Verdict(best)) for name in others}

    @property
    def lead(self) -> float:
        return abs(self.means.iloc[0] - self.means.iloc[1])

    @property
    def interval(self) -> str:
        """That of the lead over the second, if they both have several seeds."""
        second = self.rivals[self.means.index[1]]
        ends = second.low, second.high
        ends = (-second.high, -second.low) if second.difference < 0 else ends
        return "" if np.isnan(second.low) else " to ".join(told_apart(*ends))

    @property
    def unclear(self) -> list[str]:
        return [name for name, own in self.rivals.items() if own.verdict == "unclear"]

    @property
    def clear(self) -> list[str]:
        return [name for name, own in self.rivals.items() if own.verdict != "unclear"]

    @property
    def needed(self) -> float:
        """The seeds each that would tell the best from its nearest unclear rival."""
        if not self.unclear:
            return np.nan
        have = self.seeds[[self.means.index[0], self.unclear[0]]].min()
        return np.maximum(self.rivals[self.unclear[0]].runs_needed, have + 1)


class Standings:
    """The final `scores` of an experiment, with the arguments that gave them.

    `rows` has a row for each seed, with its `method` and `task` as labels. `overall`
    is the contest over all tasks, if most settings were run on them all.
    """

    def __init__(self, outcome: Outcome, metric: str) -> None:
        self.metric, self.outcome, log = metric, outcome, outcome.log
        self.short = "are behind" if outcome.is_live else "stopped early"
        points = select_metrics(log, metric)
        self.where = validation_labels(points)
        self.last = _tenth(select_rows(points, self.where), outcome)
        options = {"last": self.last, "where": self.where}
        self.scoring = Call("final_scores", Variable.RUNS, metric, **options)
        self.scores = self.scoring.run(log)
        self.design = design = Design.of(self.scores, ignore=[STOPPED_AT])
        # A setting that only follows the task would keep any two tasks from comparison.
        apart = [*design.pooled(design.tasks), "run"]
        self.settings = [name for name in design.settings if name in apart]
        self.by = [n for n in design.telling_settings(design.tasks) if n in apart]
        methods = setting_names(design, self.by)
        if self.by[1:]:  # In a sentence, "ppo, lr=0.1" would read as two names.
            methods = methods.rename_categories("“{}”".format)
        self._labelled = self.scores.assign(method=design.for_rows(methods))
        found = ScoreFrame.of(self._labelled, "method")
        raw = Benchmark.of(found, next(iter(found.ways)), IntervalRule())
        self.way, self.rows, self.scale = raw.way, raw.rows, raw.references
        if outcome.is_live:  # No table or caption is to say that a run has stopped.
            self.scores = self.scores.drop(columns=STOPPED_AT, errors="ignore")
        named = list(design.tasks)
        labels = design.labels(named) if named else pd.Categorical([""])
        self.tasks: dict[str, Any] = {  # Each task's `where=`.
            task: design.runs[named].iloc[list(labels).index(task)].dropna().to_dict()
            for task in labels.categories
        }
        self._benchmark = raw.on_like_scales()
        self.overall = Contest.of("", self._benchmark)
        contests = (Contest.of(task, raw.on([task])) for task in raw.tasks if task)
        self.by_task = [contest for contest in contests if contest]

    def best_runs(self, contest: Contest, count: int) -> dict[str, Any]:
        """`where=` for the best settings of a contest."""
        where = self.tasks.get(contest.task, {})
        scores = select_rows(self._labelled, where)
        runs = scores["run"][scores["method"].isin(contest.means.index[:count])]
        return where | {"run": list(runs.unique())}

    def answer(self) -> str:
        """Which setting is best, by how much, and whether the seeds can tell."""
        if contest := self.overall:
            doubts = " ".join(self._doubts(contest))
            sentences = self._winner(contest, doubts), _certainty(contest), doubts
            return " ".join(filter(None, sentences))
        if self.by_task:
            return self._task_by_task()
        lacking = f"No setting can be called best: too few have a final {self.metric}."
        return lacking if self.by else ""

    def _winner(self, contest: Contest, doubts: str) -> str:
        (best, second), values = contest.means.index[:2], contest.means.iloc[:2]
        first, other = told_apart(*values)
        score, how, tasks = f"final {self.metric}", "", ""
        if self.design.tasks:
            wins = [c.task for c in self.by_task if c.lead and c.means.index[0] == best]
            tasks = f", and is first on {_share(wins, len(self.by_task))}"
            how = ", as a mean of the tasks"
        if self.scale:
            score = f"scaled {score}"
            how += ", on each of which the worst run is 0 and the best 1"
        if contest.lead == 0:
            tied = contest.means.index[contest.means == values.iloc[0]]
            return f"{some_of(tied)} tie: their {score} is {first}{how}."
        is_sure = not (contest.unclear or doubts)
        claim = f"{best} {'is best' if is_sure else 'leads'}{tasks}"
        return f"{claim}: its {score} is {first} against {other} for {second}{how}."

    def _doubts(self, contest: Contest) -> Iterator[str]:
        """The reasons to think that another setting may be the one to use."""
        best = contest.means.index[0]
        if beaten := [c for c in self.by_task if best in c.clear]:
            where = some_of(f"{c.means.index[0]} on {c.task}" for c in beaten)
            yield f"It is clearly behind {where}."
        if len(unranked := contest.seeds.index.difference(contest.means.index)):
            lacking = "a run or a task" if self.design.tasks else "a run"
            yield f"Not ranked, since {lacking} has no score: {some_of(unranked)}."
        if cut := some_of(self._benchmark.unfinished):
            yield f"The steps are unequal: half or more runs of {cut} {self.short}."
        whole = self._benchmark.rows.loc[lambda rows: rows[STOPPED_AT].isna()]
        without = replace(self._benchmark, rows=whole)
        other = Contest.of("", without) if self._benchmark.short else None
        if other and other.means.index[0] != best:
            yield f"Without the runs that {self.short}, {other.means.index[0]} leads."

    def _task_by_task(self) -> str:
        contests, wins = self.by_task, dict[str, list[str]]()
        for contest in contests:
            (best, second), where = contest.means.index[:2], contest.task
            if contest.lead and len(contests) <= MOST_TOLD:
                where += f" (by {number(contest.lead)}, over {second})"
            who = f"{best} leads" if contest.lead else "there is a tie"
            wins.setdefault(who, []).append(where)
        most = sorted(wins.items(), key=lambda win: -len(win[1]))
        leads = [f"{who} on {some_of(tasks)}" for who, tasks in most]
        if len(leads) > MOST_TOLD + 1:
            leads[MOST_TOLD:] = ["the table has the rest"]
        clear = [contest.task for contest in contests if not contest.unclear]
        needed = sorted(c.needed for c in contests if not np.isnan(c.needed))
        span = " to ".join(dict.fromkeys(map(seed_count, needed[:1] + needed[-1:])))
        return (
            f"The tasks have different settings, so each has its own answer. By final "
            f"{self.metric}, {'; '.join(leads)}. The seeds tell the leader from all "
            f"the others on {_share(clear, len(contests))}"
        ) + (f"; the unclear leads would take {span} seeds each." if span else ".")

    @property
    def unscored(self) -> list[str]:
        """The runs that have no final score, but for aborted tries."""
        runs, logged_as = self.outcome.runs, self.outcome.logged_as
        scored = {*self.scores["run"][np.isfinite(self.scores["value"])]}
        kept = runs.index[runs["status"] != SUPERSEDED]
        return [run for run in kept if logged_as[run] not in scored]

    def caveats(self) -> str:
        """What decides, which runs are left out, and how short ones count."""
        outcome, sentences = self.outcome, []
        if self.by and self.metric == outcome.stand_in:
            score = f"{self.metric} is the score, and {self.way} is better"
            sentences.append(f"No reward was recognised, so {score}.")
        if lacking := self.unscored:
            names = outcome.named(lacking)
            sentences.append(f"There is no final {self.metric} for {names}.")
        if self.by and self._benchmark.short:
            sentences.append(f"Runs that {self.short} count as far as they got.")
        return " ".join([*sentences, outcome.gap()]).strip()


def standings_of(outcome: Outcome) -> Standings | None:
    """Standings by the main score, unless there is none or only one run."""
    design, runs = outcome.design, len(set(outcome.logged_as.values()))
    is_retried = design.settings == ("run",) and (design.status == FINISHED).sum() == 1
    if (runs == 1 or (is_retried and not outcome.is_live)) and not design.tasks:
        return None
    return Standings(outcome, outcome.main_score) if outcome.main_score else None


def _tenth(points: pd.DataFrame, outcome: Outcome) -> int:
    """A tenth of a usual finished curve's points, on the task that has the fewest."""
    short = outcome.runs.index[outcome.runs["status"] != FINISHED]
    is_short = points["run"].isin(short)
    points = points if is_short.all() else points[~is_short]
    keys = ["metric", *outcome.design.tasks]
    sizes = points.groupby([*keys, "run"], observed=True, dropna=False).size()
    fewest = sizes.groupby(keys, observed=True, dropna=False).median().min()
    return max(int(fewest) // PARTS, 1)


def _certainty(contest: Contest) -> str:
    """The lead, which rivals the seeds tell from the best, and how many more would."""
    (best, second), seeds = contest.means.index[:2], contest.seeds
    lead = f"The lead is {number(contest.lead)}"
    clear, unclear = contest.clear, contest.unclear
    if not contest.lead:
        return f"The seeds tell them from {some_of(clear)}." if clear else ""
    if not contest.interval:
        single = [name for name in (best, second) if seeds[name] == 1]
        whose = f"of {single[0]}" if len(single) == 1 else "each"
        return (
            f"{lead}, but with one seed {whose} nothing can tell that from luck. "
            "Three seeds each would show how many are needed."
        )
    count, seeds = len(contest.means), seeds[contest.means.index]
    allowing = f", allowing for luck in the best of {count}" if count > 2 else ""
    if unclear and clear:
        rest = f"the other {len(clear)}" if clear[1:] else clear[0]
        told = f"cannot tell it from {some_of(unclear, 2)}, but can from {rest}"
    else:
        others = second if count == 2 else "any other" if unclear else "all the others"
        told = f"{'cannot ' if unclear else ''}tell it from {others}"
    have = " to ".join(map(str, sorted({seeds.min(), seeds.max()})))
    lead += f" (95% interval {contest.interval}{allowing})"
    text = f"{lead}: {have} seeds each {told}."
    if np.isnan(needed := contest.needed):
        return text
    more = f" ({needed - seeds[best]:,.0f} more)"
    more = more if seeds[best] < needed <= MOST_SEEDS else ""
    which = "this lead" if unclear[0] == second else f"its lead over {unclear[0]}"
    return f"{text} To show {which} would take {seed_count(needed)} seeds each{more}."


def seed_count(count: float) -> str:
    return f"over {MOST_SEEDS:,}" if count > MOST_SEEDS else f"{count:,.0f}"


def _share(tasks: list[str], total: int) -> str:
    """Some of the tasks, by name."""
    if len(tasks) == total:
        return {1: tasks[0], 2: "both tasks"}.get(total, f"all {total} tasks")
    return f"{len(tasks)} of {total} tasks ({some_of(tasks)})" if tasks else "no task"
