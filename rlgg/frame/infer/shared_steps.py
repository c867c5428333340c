"""The rules on rows that clash: that give one metric twice at a step.

1. A problem, sample, rank or attempt, or a count of epochs, tells a run's rows apart.
2. While rows clash, other text splits runs if it lies as runs do.
3. Then so do the fewest columns that end the clashes, or those that mark off blocks.
4. Clashes that remain are restarts or samples.
"""

from __future__ import annotations

from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import listed
from .. import names
from ..categories import Codes, as_categorical, combine, is_fixed, places, stable_order
from ..cells.table import Table, recurs
from ..names import Names
from .table_schema import FEW_VALUES, Schema, are_short

_DENSE = 0.75  # A run has over this share of the steps in its span, or an even stride.
_RARE_FALLS = 0.25  # Steps that fall more often than this are unsorted, not resumed.
_SAMPLE = 2000  # Rows on which a split is tried before it is tried on all.
_MOST_TRIES = 1000  # Sets of columns that rule 3 tries.
_FEWEST_REPEATS = 3  # Fewer blocks of the same steps may be a run that started over.
_VARIETY_SAMPLE = 10_000  # Values by which a column's variety is judged.


class Shape(NamedTuple):
    """How the parts of a split lie among the steps of the run that they came from."""

    overlap: bool  # Unlike phases, which follow one another.
    from_start: bool  # Unlike a resumed run's later attempt.
    steady: bool  # Unlike the rows that have one outcome.


class Clashes:
    """Some rows of a table, series by series, and what splitting them would do.

    Rows that differ in a column of samples, or in one of the `counters`, do not clash.
    """

    def __init__(self, schema: Schema, rows: Codes, counters: Names = ()) -> None:
        self._schema, self._within = schema, (*schema.samples, *counters)
        series = combine([schema.series[rows]])
        order = stable_order(series)
        self.rows, self._series = rows[order], series[order]
        self.steps = schema.steps[self.rows]
        moves = np.where(np.diff(self._series), np.nan, np.diff(self.steps))
        self.rises, self.ties, self.falls = moves > 0, moves == 0, moves < 0

    @cached_property
    def _ranks(self) -> Codes:
        return pd.factorize(self.steps, sort=True)[0]

    @cached_property
    def _slots(self) -> Codes:
        """A number for each set of rows that clash."""
        return self._split(combine([self._series, self._ranks]), *self._within)

    def _split(self, groups: Codes, *columns: str) -> Codes:
        return combine([groups, *(self._schema.codes(n)[self.rows] for n in columns)])

    def count(self, *columns: str) -> int:
        """How many rows repeat an earlier one's run, metric and step."""
        return len(self.rows) - 1 - int(self._split(self._slots, *columns).max())

    @cached_property
    def _sample(self) -> Codes:
        crowded = np.flatnonzero(np.bincount(self._slots) > 1)[: _SAMPLE // 10]
        return np.flatnonzero(np.isin(self._slots, crowded))[:_SAMPLE]

    def end_with(self, *columns: str) -> bool:
        """Whether some columns end all the clashes."""
        rows, slots = self.rows[self._sample], self._slots[self._sample]
        apart = combine([slots, *(self._schema.codes(n)[rows] for n in columns)])
        return apart.max() + 1 == len(rows) and not self.count(*columns)

    def changes(self, column: str) -> np.ndarray:
        """Between which successive rows a column changes."""
        return np.diff(self._schema.codes(column)[self.rows]) != 0

    def is_even(self, column: str) -> bool:
        """Whether steps are shared, and each value has equally many rows at each.

        The attempts of a resumed log are counted apart.
        """
        slots = self._slots
        if 0 < self.falls.sum() <= _RARE_FALLS * len(self.falls):
            slots = combine([slots, np.r_[0, self.falls.cumsum()]])
        cells, parts = self._split(slots, column), self._split(self._series, column)
        sizes = combine([parts, np.bincount(cells)[cells]])
        return bool(slots.max() + 1 < len(slots) and sizes.max() == parts.max())

    def shape(self, *columns: str) -> Shape:
        """How the runs lie after a split."""
        runs = self._schema.runs[self.rows]
        ranks, parts = combine([runs, self._ranks]), self._split(runs, *columns)
        at = np.unique(combine([parts, ranks]), return_index=True)[1]  # Each step once.
        steps, ranks = self.steps[at], ranks[at]
        first = np.flatnonzero(is_first := np.diff(parts[at], prepend=-1))
        sizes = np.diff(first, append=len(at))
        low, high = ranks[first], ranks[first + sizes - 1]
        order = np.argsort(low)
        overlaps = low[order][1:] <= np.maximum.accumulate(high[order])[:-1]
        gaps = np.where(is_first, np.nan, np.diff(steps, prepend=0))
        least, stride = np.fmin.reduceat(gaps, first), np.fmax.reduceat(gaps, first)
        even = (sizes > 2) & np.isclose(least, stride)
        steady = even | (sizes > _DENSE * (high - low + 1))
        # Where steps are uneven, the first stride may be wider than any later one.
        reach = np.fmax.reduce(stride) * (2 if (stride > least).all() else 1)
        earliest = pd.Series(steps[first]).groupby(runs[at][first]).transform("min")
        from_start = steps[first] <= np.fmax(earliest, reach)
        return Shape(bool(overlaps.any()), bool(from_start.all()), bool(steady.all()))

    def lies_as_runs(self, name: str) -> bool:
        """Rule 2: whether text lies in blocks or a grid, over the same steps."""
        text = self._schema.labels(name)
        parts = self._split(self._series, name).max() - self._series.max()
        if not parts or (len(text.categories) == 1 and text.notna().sum() <= parts):
            return False  # A remark, such as "resumed", on one row of a run.
        if recurs(text.codes):
            in_blocks = (self.changes(name) & self.rises).sum() <= parts
            fits = (in_blocks and self.falls.any()) or self.is_even(name)
        else:  # In a table of last checkpoints, each row may be a run.
            most = np.bincount(self._ranks).max()
            fits = 2 * most > len(self.rows) and are_short(text)
        if not (fits and (shape := self.shape(name)).overlap):
            return False
        return shape.from_start or not names.are_stamps(text.categories)


def settle_clashes(schema: Schema, splits: bool) -> None:
    """Apply the rules. Unless `splits`, the user has said what tells runs apart."""
    table = schema.table
    if (np.diff(schema.steps) > 0).all():
        return
    counters = [name for name in schema.numbers if _counts_rows(table, name)]
    samples = list(filter(names.names_samples, schema.texts + schema.numbers))
    others = [name for name in schema.numbers if name not in (*counters, *samples)]
    if (probe := _surest_metric(table, others, schema.keys is not None)) is None:
        return
    rows = table.numbers[probe].rows
    rows = rows[~np.isnan(schema.steps[rows])]
    clashes = Clashes(schema, rows)
    if not (clashes.ties | clashes.falls).any():
        return
    for name in dict.fromkeys(samples):
        if clashes.count(name) < clashes.count():
            schema.assign("samples", name, "its name, and rows share steps")
    clashes = Clashes(schema, rows, counters)
    if splits:
        texts = list(filter(names.may_split_runs, schema.texts))
        while text := next(filter(clashes.lies_as_runs, texts), None):
            schema.assign("splitting", text, "its values cover the same steps")
            clashes = Clashes(schema, rows, counters)
        numbers = [n for n in others if _may_be_setting(table, n, len(rows))]
        _split_by_settings(schema, clashes, [n for n in numbers if n != probe])
    schema.may_restart = not schema.samples or clashes.count(*schema.splitting) > 0


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a column is an attempt, or an epoch or the like that counts evenly."""
    if not names.is_counter_name(name):
        return False
    gaps = np.diff(np.unique(table.numbers[name].values))
    return bool((gaps <= 1).all() or (len(gaps) > 2 and np.median(gaps) == gaps.min()))


def _surest_metric(table: Table, columns: list[str], is_long: bool) -> str | None:
    """The column on which clashes are measured."""
    value = names.first_named(columns, names.VALUE_KEYS)
    metrics = [n for n in columns if n == value or not names.may_shape_table(n)]

    def sureness(name: str) -> tuple[int, int, str]:
        variety = len(pd.unique(table.numbers[name].values[:_VARIETY_SAMPLE]))
        return names.is_metric_name(name) - names.is_setting_name(name), variety, name

    return value if is_long else max(metrics, key=sureness, default=None)


def _may_be_setting(table: Table, name: str, size: int) -> bool:
    rows, values = table.numbers[name]
    if 2 * len(rows) < size or names.is_budget(name) or names.is_metric_name(name):
        return False
    some = values[:: len(values) // _VARIETY_SAMPLE + 1]
    return names.is_setting_name(name) or (recurs(some) and np.ptp(values) != 0)


def _split_by_settings(schema: Schema, clashes: Clashes, numbers: list[str]) -> None:
    """Rules 3 and 4, with some columns of numbers that may be settings."""
    texts = list(filter(names.may_split_runs, schema.texts))
    texts += [name for name in schema.texts if name in names.CONDITIONS_TOO]
    texts = [name for name in texts if recurs(schema.codes(name))]
    columns = [n for n in dict.fromkeys(texts + numbers) if np.ptp(schema.codes(n))]
    fewest = sorted(columns, key=lambda name: (schema.codes(name).max(), name))
    if chosen := _ending_clashes(fewest, clashes) or _in_blocks(columns, clashes):
        why = "it is fixed in each run, and runs share steps"
        # Other numbers that are fixed in each of the new runs are settings too.
        runs, more = schema.runs_by(*chosen), numbers if {*chosen} - {*texts} else []
        for name in columns:
            may_be = name in more and (recurs(runs) or names.is_setting_name(name))
            if name in chosen or (may_be and is_fixed(schema.codes(name), runs)):
                schema.assign("splitting", name, why)
    elif clashes.count() and not _split_repeats(schema):
        _doubt_clashes(schema, clashes, columns)


def _ending_clashes(columns: list[str], clashes: Clashes) -> Names:
    """The fewest and first columns that end all clashes, and leave whole runs."""
    if not (clashes.count() and clashes.end_with(*columns)):
        return ()
    sets = (s for k in range(len(columns)) for s in combinations(columns, k + 1))
    failed: list[set[str]] = []  # A finer split would only break runs up further.
    for chosen in islice(sets, _MOST_TRIES):
        if not any(own <= {*chosen} for own in failed) and clashes.end_with(*chosen):
            if all(clashes.shape(*chosen)):
                return chosen
            failed.append({*chosen})
    return ()


def _in_blocks(columns: list[str], clashes: Clashes) -> Names:
    """The columns that change only where one curve ends and another starts."""
    chosen, unmarked = [], clashes.falls
    for name in columns:
        changes = clashes.changes(name)
        if (changes & clashes.falls).any() and not (changes & clashes.rises).any():
            chosen.append(name)
            unmarked = unmarked & ~changes
    # Other falls must be resumes, which repeat steps but not the first.
    resumes = clashes.steps[1:][unmarked] > clashes.steps.min()
    if not chosen or not resumes.all() or len(resumes) > clashes.count():
        return ()
    shape = clashes.shape(*chosen)
    return chosen if shape.overlap and shape.from_start else ()


def _split_repeats(schema: Schema) -> bool:
    """Several blocks of the very same steps are seeds, not restarts."""
    steps, table = schema.steps, schema.table
    size = np.argmax(np.diff(steps) < 0) + 1
    if table.appended or table.size % size or size < 2 or "attempt" in table.numbers:
        return False
    repeats = np.bincount(combine([schema.series[::size]]))
    # A logger mixes its metrics, so blocks of one metric each were stacked by hand.
    fewest = 2 if schema.series.max() > schema.runs.max() else _FEWEST_REPEATS
    if repeats.min() < fewest or (steps.reshape(-1, size) != steps[:size]).any():
        return False
    schema.known["repeat"] = as_categorical(places(schema.series) // size)
    schema.assign("splitting", "repeat", "the same steps are listed again and again")
    schema.table.notes.append(
        f"The same steps are listed {repeats.max()} times over, with no column to "
        "say why. They were read as that many runs, numbered in the column 'repeat'. "
        "Add a seed column to name them."
    )
    return True


def _doubt_clashes(schema: Schema, clashes: Clashes, columns: list[str]) -> None:
    """Name the columns that might have told the clashing rows apart."""
    left = clashes.count()
    if 4 * left < len(clashes.rows):
        return  # So few are a restart's.

    def might_split(name: str) -> bool:
        is_few = schema.codes(name).max() < FEW_VALUES
        is_setting = names.is_setting_name(name)
        if not (is_few or is_setting) or (after := clashes.count(name)) == left:
            return False
        return (is_few and (is_setting or 2 * after < left)) or clashes.is_even(name)

    if might := list(filter(might_split, columns)):
        run = [*schema.splitting, *might]
        schema.table.notes.append(
            f"{left:,} rows repeat a step of their run, and count as its samples or "
            f"restarts. {listed(might)} may tell runs apart: if so, say so with "
            f"run={run if len(run) > 1 else run[0]!r}."
        )
