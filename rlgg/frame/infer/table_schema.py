"""What each column of a table is, and the draft in which the rules work that out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .. import names
from ..categories import Codes, combine, from_codes
from ..cells.table import Floats, Table
from ..decisions import CLOCK, IDENTIFIER, LAYOUT, LEFT_OUT, STEP, Decision
from .step import counted_on, row_steps

FEW_VALUES = 8  # A column with no more values than this may well be a setting.
_LONGEST_LABEL = 80  # Characters. Longer text is prose.


@dataclass(kw_only=True)
class Schema:
    """The job of each column. A known writer declares it; `infer_schema` guesses it.

    Any other column of numbers is a metric, and any other text is left out.
    """

    step: str | None = None  # Without one, samples are at 0 and other rows are counted.
    epoch: str | None = None  # The step starts again whenever this metric goes up.
    clock: str | None = None
    attempt: str | None = None
    keys: str | None = None  # In a long table, the column of the metrics' names.
    runs: tuple[str, ...] = ()  # The identifiers that tell runs apart.
    labels: tuple[str, ...] = ()  # Those that only describe a run or a row.
    samples: tuple[str, ...] = ()  # Those that tell apart a run's rows at one step.
    left_out: tuple[str, ...] = ()

    may_restart: bool = True  # Samples come in any order, so their steps fall freely.
    reasons: dict[str, str] = field(default_factory=dict)  # For each guessed column.
    doubts: list[str] = field(default_factory=list)  # To warn the user of.

    def without_job(self, columns: Iterable[str]) -> list[str]:
        """Those of some columns that the schema does not name."""
        taken = {self.step, self.clock, self.attempt, self.keys}
        taken.update(self.runs, self.labels, self.samples, self.left_out)
        return [name for name in columns if name not in taken]

    def decisions(self, table: Table) -> Iterator[Decision]:
        """The schema as `explain` prints it."""
        if self.step is None:
            what = "0, for all rows" if self.samples else "the row's number"
            yield Decision(STEP, what, "no column holds one", "step=")
        jobs = (
            (STEP, [self.step], "", "step="),
            (CLOCK, [self.clock], "", ""),
            (LAYOUT, [self.attempt], " numbers the attempts", ""),
            (LAYOUT, [self.keys], " names the metrics", ""),
            (IDENTIFIER, self.runs, " tells runs apart", "run="),
            (IDENTIFIER, self.labels, " describes runs or rows", "run="),
            (IDENTIFIER, self.samples, " tells samples apart", "run="),
        )
        for topic, columns, job, overrule in jobs:
            for name in filter(None, columns):
                why = self.reasons.get(name, "the format says so")
                yield Decision(topic, f"{name!r}{job}", why, overrule)
        for name in (*self.without_job(table.texts), *self.left_out):
            why, count = self.reasons.get(name, "it is text"), table.count_numbers(name)
            yield Decision(LEFT_OUT, f"the column {name!r}", why, "run=", count)


class Draft:
    """A schema so far, and each row's step and run under it. The table is only read."""

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table, self.schema = table, schema
        self.runs: Codes = np.zeros(table.size, np.int64)
        self.steps = self._steps()
        self.known: dict[str, pd.Categorical] = {}  # The labels of columns.

    @property
    def numbers(self) -> list[str]:
        """The columns of numbers that have no job yet."""
        return self.schema.without_job(self.table.numbers)

    @property
    def texts(self) -> list[str]:
        """The columns of text that have no job yet."""
        return self.schema.without_job(self.table.texts)

    @property
    def series(self) -> Codes:
        """Each row's run, or in a long table its run and metric."""
        return self.runs_by(self.schema.keys) if self.schema.keys else self.runs

    def labels(self, name: str) -> pd.Categorical:
        """A column as labels."""
        if name not in self.known:
            self.known[name] = _filled_labels(self.table, name)
        return self.known[name]

    def codes(self, name: str) -> Codes:
        """The place of each row's label among those of a column."""
        return self.labels(name).codes

    def assign(self, job: str, name: str, why: str) -> None:
        """Give a column the job that a field of the schema stands for."""
        held = getattr(self.schema, job)
        setattr(self.schema, job, (*held, name) if isinstance(held, tuple) else name)
        self.schema.reasons[name] = why
        if job == "runs":
            self.runs = self.runs_by(name)
        if job == "step" or self.schema.epoch:  # Each run counts its own epochs.
            self.steps = self._steps()

    def _steps(self) -> Floats:
        table, step, epoch = self.table, self.schema.step, self.schema.epoch
        steps = np.zeros(table.size) if step is None else row_steps(table, step)
        if epoch is None:
            return steps
        return counted_on(steps, table.numbers[epoch].dense(table.size), self.runs)

    def runs_by(self, *columns: str) -> Codes:
        """Each row's run, if some more columns were to split the runs."""
        return combine([self.runs, *map(self.codes, columns)], self.table.size)

    def moves(self, values: np.ndarray) -> np.ndarray:
        """How a column changes from each row to the next of its run."""
        order = np.argsort(self.runs, kind="stable")
        return np.diff(values[order])[np.diff(self.runs[order]) == 0]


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
