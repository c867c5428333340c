"""The plotnine layer under every statistic of rlgg's.

plotnine sees one row for each series, which carries its aesthetics and its panel. The
points stay beside that frame, in data units, so no scale or limit can drop or bend
them before a statistic is computed, and no cost grows with them after packing.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from plotnine import aes, geom_bar, ggplot
from plotnine.geoms.geom import geom
from plotnine.layer import layer
from plotnine.mapping.aes import POSITION_AESTHETICS
from plotnine.scales.scale_discrete import scale_discrete

from ...analysis.packing import records
from ...errors import InputError
from ...frame.direction import stated_directions
from ...frame.names import step_rank
from .. import compat
from ..compat import before_stat, recast, with_start
from ..style.looks import Look, linetype_scale
from ..style.style import Style
from .intake import Intake, Source, on_discrete_axis, panels_in, take_rows, take_runs
from .series import LOOKS, Looks, Mark, Panel, Series, Shift, in_order_of
from .settings import AxisHints, Names, Origin
from .statistic import Context, Memo, Selection, Statistic, Where

# Columns that pass through a position untouched: a series' index, and x in data units.
SERIES, DATA_X, _UNMOVED = "rlgg series", "rlgg x", "rlgg unmoved "


@dataclass
class LayerResult:
    """What a layer has worked out so far. Copies of a built plot share it."""

    context: Context
    selection: Selection
    # The columns of the layer's data, with no rows.
    columns: pd.DataFrame
    intake: Intake = field(default_factory=Intake)
    # The series of the layer's own data, and all that its statistic was given.
    series: Sequence[Series] = ()
    panels: Sequence[Panel] = ()
    marks: Sequence[Mark] = ()
    caption: Sequence[str] = ()
    # How the layer's own position moves each series.
    shifts: dict[Series, Shift] = field(default_factory=dict)
    # Set just before drawing: the plot, and the inches that each panel will get.
    plot: Any = None
    panel_width: float = 0

    def __deepcopy__(self, memo: dict[int, object]) -> LayerResult:
        return self


class Layer(layer):
    """Packs its data and runs its statistic. Its subclasses draw the marks."""

    data: pd.DataFrame
    mapping: aes
    position: Any
    statistic: Statistic
    where: Where
    # What errors call it, such as "geom_curve".
    name: str
    result: LayerResult
    memo: Memo
    looks: Looks | None = None

    # Whether a stock geom draws it, from the layer's frame.
    is_stock = False
    # Whether it names each series in the panel, which makes a legend needless.
    names_series = False
    draws_areas = False

    @classmethod
    def of(cls, stock: layer, statistic: Statistic, where: Where, name: str) -> Self:
        """Take over a layer that plotnine has made, with its geom and its position."""
        parts = {"statistic": statistic, "where": where, "name": name}
        return recast(stock, cls, memo=Memo(), **parts)

    @property
    def caption(self) -> Sequence[str]:
        return self.result.caption

    def has_own_input(self, plot: ggplot) -> bool:
        """Whether the layer was given other data than the curves that are drawn."""
        return self.geom.data is not None or bool(before_stat(self.geom.mapping))

    def carried(self) -> Collection[str]:
        """The aesthetics, beyond the looks, that each series takes from the data."""
        return ()

    def plain_look(self, style: Style) -> Look:
        """The look of a series to which no colour is mapped."""
        return Look(style.palette[0])

    def mapped_looks(self) -> Iterator[tuple[Series, Mapping[Any, Any]]]:
        """Each of its own series, with what plotnine's scales gave it."""
        return zip(self.result.series, records(self.data), strict=False)

    def take_looks(self, looks: Looks, plot: ggplot) -> None:
        """Take the looks that were chosen for all the plot's series."""
        self.looks = looks

    def records(self, plot: ggplot) -> Iterator[tuple[int, dict[str, Any]]]:
        """Columns of `plot_data`, each set with the number of its panel."""
        raise NotImplementedError

    # plotnine takes every layer through each of these stages before the next.

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        inherited = before_stat(plot.mapping)
        for name in {"x", "y"} & set(self.mapping) & set(inherited):
            # aes(y=after_stat("ymax")) still needs the plot's y to start from.
            if name not in before_stat(self.mapping):
                self.mapping = with_start(self.mapping, name, inherited[name])
        source = Source(self.name, self.data, before_stat(self.mapping), plot)
        x = (inherited | before_stat(self.mapping)).get("x", "")
        selection = Selection(self.where, Names.of(plot), str(x))
        context = self._context(plot, selection)
        self.result = result = LayerResult(context, selection, self.data.iloc[:0])
        kind, has_input = self.statistic.source, context.has_own_input
        if kind == "table":
            result.intake = take_rows(source) if has_input else Intake()
        elif kind == "runs" or has_input or not curve_layers(plot):
            result.intake = take_runs(source, self.statistic, selection, self.carried())
        self.data = result.intake.items(plot)

    def compute_aesthetics(self, plot: ggplot) -> None:
        result = self.result
        result.series = result.intake.series(self.data, Origin.of(plot).quantities)
        self.data = self.series_rows(plot)
        self.add_scales(plot, self.data, self.data.columns)
        if (categories := result.intake.categories) is not None:
            # The axis is laid out from a row for each category of each panel.
            runs = ((s.panel, run) for s in result.series for run in s.runs)
            pairs = {(p, code) for p, run in runs for code in run.trace.x if code >= 0}
            panels, codes = np.array(sorted(pairs), int).reshape(-1, 2).T
            x = pd.Categorical.from_codes(codes, categories)
            self.data = pd.DataFrame({"PANEL": panels, "x": x})
            self.add_scales(plot, self.data, ["x"])

    def compute_statistic(self, layout: Any) -> None:
        result, statistic = self.result, self.statistic
        result.panels = panels = panels_in(layout, result.series)
        if (categories := result.intake.categories) is not None:
            panels = [on_discrete_axis(panel, categories) for panel in panels]
        if result.intake.runs:
            is_curve = statistic.source == "runs"
            compute = statistic.compute if is_curve else statistic.own_curves
            done = self.memo.recall(compute, panels, result.context, packed=True)
            result.series, result.marks = done.series, done.marks
            result.panels, result.caption = panels_in(layout, done.series), done.caption

    def map_statistic(self, plot: ggplot) -> None:
        # Every curve exists by now, whatever the order of the layers.
        result, statistic = self.result, self.statistic
        if statistic.source == "runs":
            return
        if not result.intake.runs:
            self._check_for_lines(plot)
            drawn = result.selection.narrow(curve_panels(plot))
            numbers = {panel.number for panel in drawn}
            tables = [panel for panel in result.panels if panel.number in numbers]
            result.panels = tables if statistic.source == "table" else drawn
        done = self.memo.recall(statistic.compute, result.panels, result.context)
        result.marks, result.caption = done.marks, done.caption

    def move(self, series: Sequence[Series], layout: Any) -> None:
        """Apply the position to the rows, and note how far it moves each series."""
        axes = [axis for axis in "xy" if axis in self.data]
        self.data = self.data.assign(**{_UNMOVED + a: self.data[a] for a in axes})
        super().compute_position(layout)
        moves = self.data[[SERIES, DATA_X]].assign(x=0.0, y=0.0)
        for axis in axes:
            moves[axis] = self.data[axis] - self.data[_UNMOVED + axis]
        moves = moves.loc[np.isfinite(moves.to_numpy(float)).all(axis=1)]
        if moves[["x", "y"]].to_numpy().any():
            for _, own in moves.sort_values(DATA_X).groupby(SERIES):
                shift = Shift(*own[[DATA_X, "x", "y"]].to_numpy(float).T)
                self.result.shifts[series[own[SERIES].iloc[0]]] = shift

    def series_rows(self, plot: ggplot) -> pd.DataFrame:
        """A row for each of its own series, for plotnine's scales and legends."""
        series = self.result.series
        rows = pd.DataFrame({"PANEL": np.array([s.panel for s in series], int)})
        rows["group"] = np.arange(len(series))
        shown = (self.geom.DEFAULT_AES.keys() & set(LOOKS)) | set(self.carried())
        mapped = self.result.intake.aesthetics
        every = [s for part in rlgg_layers(plot) for s in part.result.series]
        for name in (name for name in mapped.columns if series and name in shown):
            values = [one.aesthetics[name] for one in series]
            drawn = [one.aesthetics.get(name) for one in every]
            rows[name] = in_order_of(mapped[name], values, drawn)
        return rows

    @staticmethod
    def add_scales(plot: ggplot, rows: pd.DataFrame, names: Collection[str]) -> None:
        """Give these columns plotnine's default scales, where the plot has none."""
        plot.scales.add_defaults(rows, {n: n for n in names if n != "linetype"})
        if "linetype" in names and plot.scales.get_scales("linetype") is None:
            plot.scales.append(linetype_scale(rows["linetype"]))

    def _context(self, plot: ggplot, selection: Selection) -> Context:
        geoms = [part.geom for part in plot.layers]
        origin, unit, x = Origin.of(plot), AxisHints.of(plot).x_unit, selection.x_column
        return Context(
            Names.of(plot),
            replace(origin, ways={**stated_directions(self.data), **origin.ways}),
            x_unit="" if unit == "step" and step_rank(x) is None else unit,
            x_column=x,
            y_column=str(before_stat(plot.mapping).get("y", "")),
            has_own_input=self.has_own_input(plot),
            has_bars=any(isinstance(one, geom_bar) for one in geoms),
            has_error_bars=any({"x", "ymax"} <= one.REQUIRED_AES for one in geoms),
        )

    def _check_for_lines(self, plot: ggplot) -> None:
        """A heatmap shows values as colours, so a mark at one would be misplaced."""
        is_measure = self.statistic.source == "curves" and not self.is_stock
        if is_measure and isinstance(plot.scales.get_scales("y"), scale_discrete):
            raise InputError(
                f"{self.name} marks values on the y axis, and this plot's y axis holds "
                "names. Add it to a plot of lines or bars."
            )


class ClippedLayer(layer):
    """Puts back the positions that plotnine blanks for lying outside the limits."""

    data: pd.DataFrame
    _positions: Mapping[Any, pd.Series] = {}

    def compute_position(self, layout: Any) -> None:
        super().compute_position(layout)
        self._positions = dict(self._take_positions())

    def finish_statistics(self) -> None:
        super().finish_statistics()
        self._put_back()

    def _take_positions(self) -> pd.DataFrame:
        self.data = self.data.reset_index(drop=True)
        return self.data.filter([*POSITION_AESTHETICS]).select_dtypes("number").copy()

    def _put_back(self) -> None:
        for name, values in self._positions.items():
            self.data[name] = self.data[name].fillna(values)


class Estimates(ClippedLayer):
    """A stock geom over estimates that a summary has computed, and its caption."""

    caption: Sequence[str] = ()

    @classmethod
    def drawn_by(cls, stock: geom, *caption: str) -> Estimates:
        return recast(compat.layer_of(stock), cls, caption=caption)

    def compute_aesthetics(self, plot: ggplot) -> None:
        super().compute_aesthetics(plot)
        # plotnine also applies the limits once before the statistic.
        self._positions = dict(plot.scales.transform_df(self._take_positions()))

    def compute_statistic(self, layout: Any) -> None:
        self._put_back()


def rlgg_layers(plot: ggplot) -> Iterator[Layer]:
    return (part for part in plot.layers if isinstance(part, Layer))


def curve_layers(plot: ggplot) -> list[Layer]:
    return [part for part in rlgg_layers(plot) if part.statistic.source == "runs"]


def curve_panels(plot: ggplot) -> list[Panel]:
    """A built plot's panels, with the series that its curve layers draw."""
    series: list[Series] = []
    for part in sorted(curve_layers(plot), key=lambda part: part.is_stock):
        # Bars, their error bars and their labels are one series, measured once.
        known = {_runs_of(one) for one in series} if part.is_stock else set()
        series += [one for one in part.result.series if _runs_of(one) not in known]
    return panels_in(plot.layout, series)


def _runs_of(series: Series) -> tuple[object, ...]:
    """What makes the series of two layers one, whatever else each is split by."""
    ends = frozenset(x for r in series.runs for x in (*r.trace.x[:1], *r.trace.x[-1:]))
    return series.panel, series.name, frozenset(run.name for run in series.runs), ends


def shifts_for(part: Layer, plot: ggplot) -> dict[Series, Shift]:
    """A layer's marks move with their series, unless it has a position of its own."""
    shifts = (other.result.shifts for other in (*curve_layers(plot), part))
    return {series: shift for own in shifts for series, shift in own.items()}
