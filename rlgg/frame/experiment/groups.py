"""Which runs may be averaged. Every chart, table and report asks here.

Each column that describes a run is a seed, a task or a setting, and a group is the
runs that share their task and settings.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...errors import listed, warn
from .. import names
from ..categories import (
    Codes,
    as_categorical,
    combine,
    from_codes,
    numbered,
    stretch_starts,
)
from ..runs import distinct_names
from ..schema import OPTIONAL, REQUIRED, label_numbers
from .tokens import NAMED_SEED

Kind = Literal["seed", "task", "setting"]

FINISHED, SHORT, SUPERSEDED = "finished", "short", "superseded"
# A run that got less than this share of the way that its fellows got has stopped early.
WHOLE = 0.8
# A label can spell out this many settings.
_FEW_SETTINGS = 3
# Nobody types a number of more characters.
_LONG_NUMBER = 10
# More ids than this within a run are its samples, and not its players or workers.
_MOST_CURVES = 20

_TASK_WORDS = names.word_set(
    "benchmark dataset domain env environment game gym map scenario suite task"
)
_REPEATS = names.word_set(
    "run trial fold rep repeat repetition replicate replica job seeds id s i"
)
_STAMPS = ("date", "time", "stamp", "timestamp")
_FILLERS = ("id", "idx", "index", "name", "no", "number", "value")
# These label a point or a score, and say nothing of its run.
_NOT_OF_RUNS = frozenset({*REQUIRED, *OPTIONAL, *names.PHASES, "better", "characters"})
_BOUNDS = ("ci", "error", "high", "low", "lower", "upper")


def kind_of(name: str) -> Kind | None:
    """What a column says of a run, by its name. None for `stage`, `problem`, `date`."""
    words = [word for word in names.words(name) if word not in _FILLERS]
    last, counts = "".join(words[-1:]), bool({"n", "num", "per", "best"} & {*words})
    is_stamp = last in _STAMPS and names.is_seed_column(name)
    is_name = names.folded(name) == "runname"
    if name in _NOT_OF_RUNS or name.startswith("\0") or is_stamp or is_name:
        return None
    if (last.endswith("seed") and not counts) or "_".join(words or [name]) in _REPEATS:
        return "seed"
    return "task" if last in _TASK_WORDS and not counts else "setting"


@dataclass(frozen=True, eq=False)
class Design:
    """The runs of a tidy frame, a table of scores or samples, and how they differ.

    `seeds`, `tasks` and `settings` are the columns that vary, less any setting that
    follows from the others. Where only their names tell runs apart, `run` is the
    setting. `runs` has a row for each run, and each array here an item for each.
    """

    runs: pd.DataFrame
    seeds: tuple[str, ...]
    tasks: tuple[str, ...]
    settings: tuple[str, ...]
    last_step: NDArray[np.float64]  # NaN where the frame has no step.
    _stretches: tuple[Codes, Codes]  # The run and the length of each stretch of rows.

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        *,
        task: str | None = None,
        problem: str | None = None,
        ignore: Collection[str] = (),
    ) -> Design:
        """The design of a frame.

        `task` is a column to take for the task whatever its name, `problem` is the
        column of problems in samples, and `ignore` lists columns that hold results.
        """
        problem = problem or _problem_column(frame)
        kinds = {
            name: "task" if name == task else kind_of(name)
            for name in frame.columns
            if isinstance(name, str) and name not in (problem, *ignore)
        }
        columns = {
            name: as_categorical(frame[name])
            for name, kind in kinds.items()
            if name in ("run", task) or (kind and _describes_runs(frame, name, problem))
        }
        starts = stretch_starts((c.codes for c in columns.values()), len(frame))
        codes = (column.codes[starts] for column in columns.values())
        run_of = pd.factorize(combine(codes, len(starts)))[0]
        first = starts[np.unique(run_of, return_index=True)[1]]
        firsts = {name: column[first] for name, column in columns.items()}
        runs = pd.DataFrame(firsts, pd.RangeIndex(len(first)))
        varying = [name for name in columns if runs[name].nunique(dropna=False) > 1]
        seeds, tasks, settings = (
            tuple(name for name in varying if kinds.get(name) == kind)
            for kind in ("seed", "task", "setting")
        )
        settings = _independent(runs, settings, tasks)
        if "run" in runs and not (seeds or settings or _follows(runs, "run", tasks)):
            settings = ("run",)
        lengths = np.diff(starts, append=len(frame))
        ends = np.full(len(runs), np.nan)
        if len(frame) and "step" in frame and frame["step"].dtype.kind in "iuf":
            np.fmax.at(ends, run_of, np.fmax.reduceat(frame["step"].to_numpy(), starts))
        return cls(runs, seeds, tasks, settings, ends, (run_of, lengths))

    def for_rows(self, values: Any) -> Any:
        """An array with an item for each run, as one for each row of the frame."""
        run_of, lengths = self._stretches
        return values[run_of].repeat(lengths)

    def labels(self, columns: Sequence[str]) -> pd.Categorical:
        """Each run's values in some columns, as "ppo, lr=0.001", in their order."""
        codes = numbered(self.runs, columns)
        first = np.unique(codes, return_index=True)[1]
        rows = self.runs[list(columns)].iloc[first].astype(object)
        if len(columns) > _FEW_SETTINGS:
            # An ablation is known by what it changes, and not by what most runs have.
            counts = rows.apply(lambda own: own.map(own.value_counts()))
            rows = rows.mask(counts > len(rows) / 2)
        texts = [_label(columns, row) for row in rows.to_numpy()]
        return from_codes(codes, distinct_names(texts))

    @cached_property
    def group(self) -> Codes:
        """The number of each run's group."""
        return numbered(self.runs, [*self.tasks, *self.settings])

    @cached_property
    def replicate(self) -> Codes:
        """A number that the tries of one seed share. A run with no seed has its own."""
        seeds = [name for name in self.runs.columns if kind_of(name) == "seed"]
        unseeded = self.runs[seeds].isna().all(axis=1).to_numpy()
        own = np.where(unseeded, np.arange(len(self.runs)), -1)
        return combine([self.group, numbered(self.runs, seeds), own])

    @cached_property
    def alone(self) -> NDArray[np.bool_]:
        """Whether a run's group has no second seed, so that each try is a line."""
        seeds = pd.Series(numbered(self.runs, self.seeds))
        return seeds.groupby(self.group).transform("nunique").to_numpy() == 1

    @cached_property
    def status(self) -> NDArray[Any]:
        """Each run is superseded by a longer try, short on its task, or finished."""
        ends = pd.Series(self.last_step)
        superseded = ends < WHOLE * ends.groupby(self.replicate).transform("max")
        on_task = ends.mask(superseded).groupby(numbered(self.runs, self.tasks))
        # Not the longest run, which may have been left to go on.
        usual = on_task.transform("quantile", 0.75, interpolation="higher")
        short = ends < WHOLE * usual
        return np.select([superseded, short], [SUPERSEDED, SHORT], FINISHED)

    def pooled(self, apart: Iterable[str | None]) -> dict[str, list[str]]:
        """The tasks and settings that are mixed if only these columns are apart."""
        kept = [name for name in apart if name is not None and name in self.runs]
        return {
            name: list(self.runs[name].dropna().sort_values().unique())
            for name in (*self.settings, *self.tasks)
            if name != "run" and not _follows(self.runs, name, kept)
        }

    def telling_settings(self, shown: Sequence[str | None]) -> list[str]:
        """The fewest settings that, beside the `shown` columns, keep the groups apart.

        A last one stays, since it names the lines.
        """
        needed = [name for name in self.settings if name not in shown]
        for name in needed[::-1]:
            others = [other for other in needed if other != name]
            if others and name not in self.pooled([*shown, *others]):
                needed = others
        return needed


def warn_of_pooling(pooled: Mapping[str, Iterable[str]]) -> str:
    """Warn of what `Design.pooled` found, and return the sentence for a caption."""
    if not pooled:
        return ""
    what = " and ".join(f"{name!r} ({listed(v, 3)})" for name, v in pooled.items())
    warn(
        f"Runs that differ in {what} are averaged together. Keep them apart with "
        "color=, facet= or by=, or keep one value with where=. To average over it on "
        "purpose, name it in task= or drop the column."
    )
    return f"Pooled over {' and '.join(pooled)}."


def _problem_column(frame: pd.DataFrame) -> str | None:
    """An id with many values in a run numbers its samples, even `episode_id`."""
    ids = [n for n in frame.columns if "run" in frame and str(n).endswith("_id")]
    for name in (name for name in ids if kind_of(name) == "setting"):
        if frame.groupby("run", observed=True)[name].nunique().max() > _MOST_CURVES:
            return name
    return None


def _describes_runs(frame: pd.DataFrame, name: str, problem: str | None) -> bool:
    """Whether a column labels runs, and not their points, problems or results."""
    column = frame[name]
    if not all(map(pd.api.types.is_hashable, column.array[:1])):
        return False
    if kind_of(name) != "setting":
        return not changes_in_time(frame, name)
    of_rows = names.names_samples(name) or names.is_outcome(name)
    if of_rows or column.dtype.kind in "iufb":
        if "run" in frame and (problem or "metric" in frame) and "step" in frame:
            # A rank or a prompt is a setting where each run has its own.
            return _follows(frame, name, ["run"]) and not _is_result(name)
        repeats = 2 * column.nunique() <= len(column)
        is_choice = repeats and not (of_rows or _is_result(name))
        if not (is_choice or names.is_setting_name(name)):
            return False
    if problem:
        tasks = [c for c in frame.columns if kind_of(str(c)) == "task"]
        is_own = "run" in frame and _follows(frame, name, ["run"])
        return is_own or not _follows(frame, name, [problem, *tasks])
    return not changes_in_time(frame, name)


def _is_result(name: str) -> bool:
    last = names.last_word(name)
    return names.is_metric_name(name) or names.is_summary(last) or last in _BOUNDS


def changes_in_time(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column changes as a run goes on, as a curriculum's level does.

    If the step ever stays or goes back where it changes, it labels curves of their own.
    """
    if "step" not in frame or "run" not in frame:
        return False
    rows = stretch_starts([as_categorical(frame[name]).codes], len(frame))[1:]
    for key in frame.columns.intersection(["run", "metric"]):
        rows = rows[np.asarray(frame[key].array[rows] == frame[key].array[rows - 1])]
    steps = frame["step"].to_numpy()
    return len(rows) > 0 and bool((steps[rows] > steps[rows - 1]).all())


def _independent(
    runs: pd.DataFrame, settings: Sequence[str], tasks: Sequence[str]
) -> tuple[str, ...]:
    """The settings, less those that add nothing, such as each method's own rate."""
    kept: list[str] = []
    stems = {}  # "ppo_seed1" and "ppo_seed2" name one setting, if another says which.
    for name in settings:
        if runs[name].cat.categories.str.contains("seed", case=False).any():
            stems[name] = runs[name].map(partial(NAMED_SEED.sub, ""), "ignore")
    runs = runs.assign(**stems)
    for name in sorted(settings, key=lambda n: (n in stems, not names.names_runs(n))):
        # A method is still itself if it was run on one task alone.
        given = kept if names.names_runs(name) else [*kept, *tasks]
        if not _follows(runs, name, given):
            kept.append(name)
    return tuple(kept)


def _follows(table: pd.DataFrame, name: str, given: Sequence[str]) -> bool:
    """Whether a column has one value wherever some others have."""
    coarse, fine = numbered(table, given), numbered(table, [*given, name])
    return bool(coarse.max(initial=0) == fine.max(initial=0))


def _label(columns: Sequence[str], values: Any) -> str:
    """A word stands for itself, but beside other values a number needs its name."""
    texts = []
    for name, value in zip(columns, values, strict=True):
        if pd.notna(value):
            is_bare = value in ("True", "False", "None") or label_numbers([value])
            is_named = is_bare and len(columns) > 1
            texts.append(f"{name}={rounded(value)}" if is_named else value)
    return ", ".join(dict.fromkeys(texts)) or "default"


def rounded(label: str) -> str:
    """A setting that a search drew at random, such as 0.00215443469, to four digits."""
    is_long = len(label) > _LONG_NUMBER and "." in label and label_numbers([label])
    return f"{float(label):.4g}" if is_long else label
