"""What each column of a table is, as its writer declares or the rules work out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...errors import listed
from .. import names
from ..categories import Codes, Mask, among, combine, from_codes
from ..cells.table import Floats, Table
from ..decisions import CLOCK, IDENTIFIER, LAYOUT, STEP

FEW_VALUES = 8  # A column with no more values than this may well be a setting.
_UNTRAINED = re.compile("base|init|pretrained|untrained", re.IGNORECASE)
_LONGEST_LABEL = 80  # Characters. Longer text is prose.


@dataclass
class Schema:
    """The job of each column, and from that each row's step and run.

    Any other column of numbers is a metric, and any other text is left out.
    """

    table: Table
    step: str | None = None  # Without one, samples are at 0 and other rows are counted.
    epoch: str | None = None  # The step starts again whenever this metric goes up.
    clock: str | None = None
    attempt: str | None = None
    keys: str | None = None  # In a long table, the column of the metrics' names.
    splitting: tuple[str, ...] = ()  # The identifiers that tell runs apart.
    describing: tuple[str, ...] = ()  # Those that only describe a run or a row.
    samples: tuple[str, ...] = ()  # Those that tell apart a run's rows at one step.
    left_out: tuple[str, ...] = ()

    may_restart: bool = True  # Samples come in any order, so their steps fall freely.
    reasons: dict[str, str] = field(default_factory=dict)  # For each guessed column.

    def __post_init__(self) -> None:
        self.runs: Codes = np.zeros(self.table.size, np.int64)
        self.steps = self._steps()
        self.known: dict[str, pd.Categorical] = {}  # The labels of columns.

    @property
    def numbers(self) -> list[str]:
        """The columns of numbers that have no job yet."""
        return self._without_job(self.table.numbers)

    @property
    def texts(self) -> list[str]:
        """The columns of text that have no job yet."""
        return self._without_job(self.table.texts)

    @property
    def series(self) -> Codes:
        """Each row's run, or in a long table its run and metric."""
        return self.runs_by(self.keys) if self.keys else self.runs

    def _without_job(self, columns: Iterable[str]) -> list[str]:
        taken = {self.step, self.clock, self.attempt, self.keys}
        taken.update(self.splitting, self.describing, self.samples, self.left_out)
        return [name for name in columns if name not in taken]

    def labels(self, name: str) -> pd.Categorical:
        """A column as labels."""
        if name not in self.known:
            self.known[name] = _filled_labels(self.table, name)
        return self.known[name]

    def codes(self, name: str) -> Codes:
        """The place of each row's label among those of a column."""
        return self.labels(name).codes

    def assign(self, job: str, name: str, why: str) -> None:
        """Give a column the job that a field stands for."""
        held = getattr(self, job)
        setattr(self, job, (*held, name) if isinstance(held, tuple) else name)
        self.reasons[name] = why
        if job == "splitting":
            self.runs = self.runs_by(name)
        if job == "step" or self.epoch:  # Each run counts its own epochs.
            self.steps = self._steps()

    def _steps(self) -> Floats:
        """Each row's step, or NaN if it cannot be placed."""
        if self.step is None:
            return np.zeros(self.table.size)
        steps = _logged_steps(self.table, self.step)
        if (missing := np.isnan(steps)).any() and self._is_log():  # As W&B does it.
            steps = np.asarray(pd.Series(steps).ffill())
        elif missing.any():
            steps[missing & _untrained_rows(self.table, self.step, missing)] = 0
        return self._counted_on(steps, self.epoch) if self.epoch else steps

    def _is_log(self) -> bool:
        is_appended = self.table.appended or "_step" in self.table.numbers
        return is_appended and self.step not in self.table.texts

    def _counted_on(self, steps: Floats, epoch: str) -> Floats:
        """Steps within epochs, each shifted by the length of the epochs before."""
        grid = np.unique(steps[~np.isnan(steps)])
        # An epoch whose steps count from 0 lasts one stride longer than its last step.
        stride = grid[1] if grid[0] == 0 and len(grid) > 1 else 0
        epochs = pd.Series(self.table.numbers[epoch].dense(len(steps))).ffill().bfill()
        by_epoch = pd.Series(steps).groupby([self.runs, epochs])
        lengths = by_epoch.max() + stride
        before = lengths.groupby(level=0).cumsum() - lengths
        return steps + before.to_numpy()[by_epoch.ngroup()]

    def note_stepless_rows(self, step: str) -> None:
        """Say what became of the metrics in rows that have no step."""
        table = self.table
        missing = np.flatnonzero(np.isnan(_logged_steps(table, step)))
        public = [key for key in self.numbers if len(missing) and key[:1] != "_"]
        held = {key: np.isin(missing, table.numbers[key].rows) for key in public}
        if hit := [key for key in held if held[key].any()]:
            lost = np.isnan(self.steps[missing[np.any([*held.values()], 0)]])
            placed = "put at the step before" if self._is_log() else "put at step 0"
            counts = {"set aside": lost.sum(), placed: (~lost).sum()}
            fates = " and ".join(f"{n:,} {fate}" for fate, n in counts.items() if n)
            words = table.texts.get(step)
            instead = f" (one says {words.values[0]!r})" if words else ""
            table.notes.append(
                f"Rows with {listed(hit, 3)} have no number for {step!r}{instead}: "
                f"{fates}. To use another column as the step, name it with step=."
            )

    def runs_by(self, *columns: str) -> Codes:
        """Each row's run, if some more columns were to split the runs."""
        return combine([self.runs, *map(self.codes, columns)], self.table.size)

    def moves(self, values: np.ndarray) -> np.ndarray:
        """How a column changes from each row to the next of its run."""
        order = np.argsort(self.runs, kind="stable")
        return np.diff(values[order])[np.diff(self.runs[order]) == 0]

    def explain(self) -> None:
        """Add each column's job to the table's decisions."""
        table = self.table
        if self.step is None:
            what = "0, for all rows" if self.samples else "the row's number"
            table.decide(STEP, what, "no column holds one", "step=")
        for topic, columns, job, overrule in (
            (STEP, [self.step], "", "step="),
            (CLOCK, [self.clock], "", ""),
            (LAYOUT, [self.attempt], " numbers the attempts", ""),
            (LAYOUT, [self.keys], " names the metrics", ""),
            (IDENTIFIER, self.splitting, " tells runs apart", "run="),
            (IDENTIFIER, self.describing, " describes runs or rows", "run="),
            (IDENTIFIER, self.samples, " tells samples apart", "run="),
        ):
            for name in filter(None, columns):
                why = self.reasons.get(name, "the format says so")
                table.decide(topic, f"{name!r}{job}", why, overrule)
        for name in (*self.texts, *self.left_out):
            why, count = self.reasons.get(name, "it is text"), table.count_numbers(name)
            table.leave_out(f"the column {name!r}", why, "run=", numbers=count)


def _logged_steps(table: Table, name: str) -> Floats:
    """A column's steps, with gaps filled from the same counter under another name."""
    steps = table.numbers[name].dense(table.size)
    if np.isfinite(steps).all():
        return steps
    steps = np.where(np.isfinite(steps), steps, np.nan)
    key = names.folded(names.leaf(name))
    for other, (rows, values) in table.numbers.items():
        is_twin = key in names.TRAINER_STEPS and names.folded(names.leaf(other)) == key
        if not (is_twin or other.casefold() in ("step", "_step")):
            continue
        known = ~np.isnan(steps[rows])
        if is_twin or (known.any() and (steps[rows][known] == values[known]).all()):
            use = ~known & np.isfinite(values)
            steps[rows[use]] = values[use]
    if "_step" in table.numbers:  # The evaluation before training has no counter yet.
        steps[np.isnan(steps) & (table.numbers["_step"].dense(table.size) == 0)] = 0
    return steps


def _untrained_rows(table: Table, step: str, missing: Mask) -> Mask:
    """The rows whose step says "base", and those of a run that has no step at all."""
    found = np.zeros(table.size, bool)
    for name in filter(names.names_runs, table.texts):
        labels = table.labels(name)
        summaries = among(labels, list(filter(names.is_summary, labels.categories)))
        stepped = np.isin(labels.codes, labels.codes[~missing])
        found |= ~(stepped | summaries | labels.isna())
    if step in table.texts:
        rows, words = table.texts[step]
        found[rows] |= among(words, list(filter(_UNTRAINED.match, words.categories)))
    return found


def _filled_labels(table: Table, name: str) -> pd.Categorical:
    """A row with no label takes the only one that its run has."""
    column = table.labels(name)
    if (column.codes >= 0).all():
        return column
    if len(column.categories) == 1 and names.names_runs(name):
        return column.fillna(column.categories[0])
    if (own := names.first_named(table.names, names.RUN_KEYS)) is None:
        return column
    runs = table.labels(own).codes
    by_run = pd.Series(column.codes).where(column.codes >= 0).groupby(runs)
    only = by_run.transform("max").where(by_run.transform("nunique") == 1)
    codes = np.where(only.notna() & (runs >= 0), only, column.codes)
    return from_codes(codes.astype(column.codes.dtype), list(column.categories))


def are_short(column: pd.Categorical) -> bool:
    """Whether text is short enough to be names."""
    return max(map(len, column.categories), default=0) <= _LONGEST_LABEL
