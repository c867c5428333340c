"""What a statistic is given and returns, and the memo that keeps its last result."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from ...analysis.curve import Aggregation
from ...frame.direction import Better, Way, direction
from .series import Mark, Panel, Series
from .settings import Names, Origin
from .where import by_name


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
        means = [
            replace(s, curve=Aggregation(is_pointwise=bool(p.categories)).curve(s.runs))
            for p in panels
            for s in p.series
        ]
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
