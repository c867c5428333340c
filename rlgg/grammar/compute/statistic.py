"""What a statistic is given, as `where=` narrows it, and what it returns."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import compress
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ...analysis.curve import Aggregation
from ...arguments import as_list
from ...errors import InputError, check_names, listed, suggest
from ...frame.direction import Better, Way, direction
from ...frame.schema import label_numbers
from ...frame.select import rows_where
from .series import Mark, Panel, Series
from .settings import Names, Origin

Where: TypeAlias = Mapping[str, Any] | None
Named = TypeVar("Named", Series, Panel)


class Context(NamedTuple):
    """What a statistic may know of the rest of its plot."""

    names: Names
    origin: Origin
    # The word in "step 40", as in `AxisHints`.
    x_unit: str
    x_column: str
    y_column: str
    # Whether the layer was given other data than the curves that are drawn.
    has_own_input: bool
    # Whether other layers draw bars, and intervals on them.
    has_bars: bool
    has_error_bars: bool

    def directions(self, panels: Iterable[Panel], better: Better) -> dict[Series, Way]:
        """Which way is better for each series. A dict may name metrics or series."""
        series, asked = list(series_in(panels)), {}
        if isinstance(better, Mapping):
            named = by_name("better", better, series, self.names)
            asked, better = {one: better[name] for one, name in named.items()}, "auto"
        metrics = {one: one.metric or self.y_column for one in series}
        key, stated = self.origin.keys, self.origin.ways
        ways = {s: direction(key.get(m, m), better, stated) for s, m in metrics.items()}
        return ways | asked


class Computed(NamedTuple):
    marks: Sequence[Mark]
    # What was done to the data, as clauses. Empty ones are passed over.
    caption: Sequence[str] = ()
    # From a statistic of runs: its series with their curves, for others to measure.
    series: Sequence[Series] = ()


class Statistic(Protocol):
    """Turns panels of series into marks. It changes neither them nor itself.

    `source` says what it is given. `"runs"`: the series of its layer's data.
    `"curves"`: the series that the plot's curves draw, or those of its own data if it
    has any or if there is no curve. `"table"`: a series with no runs for each row.
    """

    source: ClassVar[Literal["runs", "curves", "table"]] = "curves"
    # The column of tasks that it averages over, and that of a spread to pack.
    task: str | None = None
    spread: str | None = None

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed: ...

    def own_curves(self, panels: Sequence[Panel], context: Context) -> Computed:
        """The curves to measure, where the layer follows no drawn ones."""
        means = []
        for panel in panels:
            mean = Aggregation(is_pointwise=bool(panel.categories))
            means += [replace(one, curve=mean.curve(one.runs)) for one in panel.series]
        return Computed([], series=means)


def series_in(panels: Iterable[Panel]) -> Iterator[Series]:
    return (series for panel in panels for series in panel.series)


class Memo:
    """A layer's last result, so that `lint`, `plot_data` and `save` compute it once.

    All copies of the layer share it. It answers only for the very same input.
    """

    def __init__(self) -> None:
        self._last: dict[str, tuple[object, Computed]] = {}

    def __deepcopy__(self, memo: dict[int, object]) -> Memo:
        return self

    def __reduce__(self) -> tuple[type[Memo], tuple[()]]:
        return Memo, ()  # A pickled plot leaves its results behind.

    def recall(
        self,
        compute: Callable[[Sequence[Panel], Context], Computed],
        panels: Sequence[Panel],
        context: Context,
        packed: bool = False,
    ) -> Computed:
        """Series that are `packed` anew for each build are compared by their contents.

        Those whose curves were recalled are the same objects as the last time.
        """
        # As text, since NaN is not equal to itself.
        places = [repr((len(p.series), replace(p, series=()))) for p in panels]
        series = [_contents(one) if packed else one for one in series_in(panels)]
        key, last = (context, places, series), self._last.get(compute.__name__)
        if last is None or last[0] != key:
            last = self._last[compute.__name__] = key, compute(panels, context)
        return last[1]


def _contents(series: Series) -> list[object]:
    """With checksums, since the arrays may be views of a frame that is then edited."""
    contents: list[object] = [series.name, repr(series.aesthetics)]
    for run in series.runs:
        arrays = (a for a in (run.x, run.y, run.step, run.spread) if a is not None)
        sums = [zlib.crc32(np.ascontiguousarray(array).data) for array in arrays]
        contents += [run.name, repr(run.columns), run.member, run.restarts, sums]
    return contents


def check_where(where: Any) -> Where:
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where={where!r} is not a dict such as {{'env': 'Hopper'}}.")
    return where


class Selection:
    """`wanted` names pick whole runs, series or panels, and `tests` pick points."""

    def __init__(self, where: Where, names: Names, x_column: str) -> None:
        self.x_column, self._elsewhere = x_column, set(names.elsewhere)
        self.tests, self.wanted = {}, {}
        for column, given in (where or {}).items():
            if callable(given) or column == "step":
                self.tests[column] = given
            else:
                values = as_list(given)
                self.wanted[column] = [names.aliases.get(str(v), v) for v in values]

    def matches(self, rows: Sequence[Mapping[str, Any]], where: Any) -> list[bool]:
        """Which rows pass each of some tests, and have one of each list of values."""
        known = dict.fromkeys(column for row in rows for column in row)
        check_names("where", where, known, "column of the plot")
        kept = np.ones(len(rows), bool)
        for name, wanted in where.items():
            # A panel's row has only its facets, and fails a test of any other column.
            has_it = np.array([name in row for row in rows])
            column = pd.Series([row[name] for row in rows if name in row], name=name)
            kept[has_it] &= self._picked(column, wanted)
            kept &= has_it
        return kept.tolist()

    def _picked(self, column: pd.Series, wanted: Any) -> Any:
        """Where a column passes a test, or has a value of a list in any spelling."""
        texts = pd.Index(map(str, column))
        given = {} if callable(wanted) else {str(value): value for value in wanted}
        picked = texts.isin(given)
        unseen = sorted(given.keys() - {*texts} - self._elsewhere)
        for one in [wanted] if callable(wanted) else map(given.get, unseen):
            found = rows_where(column, _as_number(one))
            if not found.any() and not self._elsewhere:
                raise InputError(
                    f"where= asks for {one!r}, which matches nothing in "
                    f"{column.name!r}. Choose from {listed(texts.unique())}."
                )
            picked |= found
        return picked

    def narrow(self, panels: Sequence[Panel]) -> list[Panel]:
        """The wanted panels, with the wanted parts of their drawn series."""
        tests = {n: test for n, test in self.tests.items() if n != self.x_column}
        for name in tests.keys() & {"step", "value", "wall_time"}:
            raise InputError(
                f"where= picks points by {name!r}, but this layer measures lines "
                "that are drawn already, which can be cut only along x. Give that "
                "where= to the chart, or give the layer its own data=."
            )
        owners: list[Panel | Series] = [*panels]
        rows = [panel.columns for panel in panels]
        for panel in panels:
            for series in panel.series:
                names = {"series": series.name, "panel": panel.name}
                for columns in [run.columns for run in series.runs] or [{}]:
                    owners.append(series)
                    rows.append({**names, **columns, **panel.columns})
        chosen = set(compress(owners, self.matches(rows, self.wanted | tests)))
        return [
            replace(panel, series=tuple(map(self._cut, own)))
            for panel in panels
            if (own := [s for s in panel.series if s in chosen]) or panel in chosen
        ]

    def _cut(self, series: Series) -> Series:
        """A series with nothing at the positions that fail the test of x."""
        test, curve = self.tests.get(self.x_column), series.curve
        if test is None or curve is None:
            return series

        def passes(x: Any) -> Any:
            return rows_where(pd.Series(x, name=self.x_column), test)

        kept = passes(curve.x)
        curve = replace(curve, y=np.where(kept, curve.y, np.nan), n=curve.n * kept)
        runs = (replace(r, x=np.where(passes(r.x), r.x, np.nan)) for r in series.runs)
        return replace(series, curve=curve).with_runs(runs)


def _as_number(value: Any) -> Any:
    """As a number, "1e-4" also matches "0.0001"."""
    numbers = isinstance(value, str) and label_numbers([value])
    return numbers[0] if numbers else value


def by_panel(
    argument: str, value: Any, panels: Sequence[Panel], names: Names
) -> dict[int, Any]:
    """An argument that is one value for every panel, or `{panel: value}`, by number."""
    if not isinstance(value, Mapping):
        return {} if value is None else {panel.number: value for panel in panels}
    named = by_name(argument, value, panels, names)
    return {panel.number: value[name] for panel, name in named.items()}


def by_name(
    argument: str, given: Iterable[str], drawn: Sequence[Named], names: Names
) -> dict[Named, str]:
    """The series or panels that an argument names, each with its name or glob there."""
    found: dict[Named, str] = {}
    known: Any = dict.fromkeys(name for one in drawn for name in sorted(one.names))
    for name in given:
        matches = [one for one in drawn if names.picks(name, one.names)]
        if not matches:
            fitting = {n for n in (*known, *names.aliases) if fnmatchcase(n, str(name))}
            labels = set(map(names.label, fitting))
            matches = [one for one in drawn if labels & one.names]
        if not matches and names.label(name) not in names.elsewhere:
            what = "a panel" if drawn and isinstance(drawn[0], Panel) else "drawn"
            hint = suggest(name, known)
            raise InputError(f"{argument}= names {name!r}, which is not {what}. {hint}")
        found |= dict.fromkeys(matches, name)
    return found
