"""Layers that draw what a summary has computed already."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from plotnine.layer import layer

from ...analysis.curve import Band, Curve
from ...analysis.trace import Floats
from ...errors import InputError
from ..compute.series import Extent, Mark, Panel, Series
from ..compute.statistic import Computed, Context, Statistic
from ..draw.anchors import ErrorBar
from ..draw.canvas import Canvas
from .base import Geom
from .curve import geom_curve
from .lines import CurveLine, draw_curves, with_points
from .measures import Spot, curves_in, draw_diamond, draw_rings
from .stat import Stat
from .stock import StockLayer

# The rows of each line, under the name that the plot maps to `run`.
Lines = Mapping[str, pd.DataFrame]
DRAWN = ["drawn x", "drawn y", "drawn ymin", "drawn ymax"]
_HEADROOM = 0.2  # For a label above an error bar, as a share of that bar.


@dataclass(frozen=True, eq=False)
class GivenStatistic(Statistic):
    """Each series' line is looked up, and nothing is computed."""

    line_of: Callable[[Series, Panel], CurveLine]
    caption: Sequence[str] = ()

    source: ClassVar[Literal["runs"]] = "runs"

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        lines = [self.line_of(one, panel) for panel in panels for one in panel.series]
        lines = [replace(m, series=replace(m.series, curve=m.curve)) for m in lines]
        return Computed(lines, self.caption, [line.series for line in lines])


class stat_given(Stat):
    """Each run is one point, whose interval is in its columns `low` and `high`."""

    def make_layer(self, stock: layer) -> layer:
        # Its rows in `plot_data` are those of any other bar.
        return StockLayer.of(stock, GivenStatistic(_points), self.where, "stat_curve")


def _points(series: Series, panel: Panel) -> CurveLine:
    points = [
        (*np.ravel(run.trace), run.columns["low"], run.columns["high"])
        for run in series.runs
    ]
    x, y, low, high = np.array(sorted(points), float).T
    curve = Curve(x, y, np.ones(len(x), int), Band(x, low, high), is_pointwise=True)
    return CurveLine(panel.number, series, curve)


@dataclass(frozen=True, eq=False)
class Staircase(CurveLine):
    """A curve with two corners for each step, of which the record has the second."""

    def numbers(self) -> dict[str, Any]:
        corners = super().numbers()
        return {name: corners[name][::2] for name in ("x", "y", "ymin", "ymax")}


class geom_profile(Geom[Mark]):
    """One run for each series, whose y holds until its next x, in that run's band."""

    def __init__(self, bands: Mapping[str, Band], caption: Sequence[str]) -> None:
        statistic = GivenStatistic(partial(_staircase, bands), caption)
        super().__init__(statistic, None, None, None)

    def draw_marks(self, marks: Sequence[Mark], canvas: Canvas) -> None:
        draw_curves(self, marks, canvas)


def _staircase(bands: Mapping[str, Band], series: Series, panel: Panel) -> CurveLine:
    (run,) = series.runs
    # A riser starts a hair early, since a curve's positions must increase.
    x = np.column_stack([np.nextafter(run.trace.x, -np.inf), run.trace.x]).ravel()[1:]
    y, low, high = np.repeat([run.trace.y, *bands[run.name][1:]], 2, axis=1)[:, :-1]
    curve = Curve(x, y, np.ones(len(x), int), Band(x, low, high))
    return Staircase(panel.number, series, curve)


@dataclass(frozen=True, eq=False)
class EstimateLine(CurveLine):
    rows: pd.DataFrame = field(kw_only=True)
    layer = "curve"


class geom_estimate(geom_curve):
    """Each line's rows have the columns `DRAWN`, and `n`."""

    def __init__(self, lines: Lines, caption: str, **options: Any) -> None:
        super().__init__(**options)
        self.statistic = GivenStatistic(partial(_estimates, lines), [caption])


def _estimates(lines: Lines, series: Series, panel: Panel) -> CurveLine:
    rows = _rows_of(series, lines)
    x, y, low, high = rows[DRAWN].to_numpy(float).T
    if panel.categories:  # The line is one point, at its name on the axis.
        x = series.runs[0].trace.x
    band = None if np.isnan(low).all() else Band(x, low, high)
    curve = Curve(x, y, rows["n"].to_numpy(), band, is_pointwise=True)
    return EstimateLine(panel.number, series, curve, rows=rows)


def _rows_of(series: Series, lines: Lines) -> pd.DataFrame:
    if len(series.runs) != 1 or series.runs[0].name not in lines:
        raise InputError(
            "This chart's intervals were computed for its own lines, which cannot be "
            "pooled or replaced afterwards. Give color= and facet= to the chart."
        )
    return lines[series.runs[0].name]


@dataclass(frozen=True, eq=False)
class Best(Spot):
    """A line's best point. `heights` are its own, and the ends of its error bar."""

    heights: Floats = field(kw_only=True)
    layer = "peak"

    def extents(self) -> list[Extent]:
        room = _HEADROOM * np.ptp(self.heights) if self.label else 0
        return [Extent(self.x, self.heights.max() + room, is_edge=True)]


@dataclass(frozen=True, eq=False)
class Tied(Mark):
    """The checkpoints that cannot be told from their series' best, and that one."""

    x: Floats
    y: Floats
    layer = "tied"


@dataclass(frozen=True, eq=False)
class Worse(Tied):
    layer = "worse"


@dataclass(frozen=True, eq=False)
class ChoiceStatistic(Statistic):
    """Each line's rows have `best`, `tied_with_best` and `label`."""

    lines: Lines
    caption: Sequence[str]

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        marks: list[Mark] = []
        for series, curve in curves_in(panels):
            rows, x, y = _rows_of(series, self.lines), curve.x, curve.y
            if not np.isfinite(y).any():
                continue
            tied, at = rows["tied_with_best"].to_numpy(), int(rows["best"].argmax())
            marks.append(Tied(series.panel, series, x[tied], y[tied]))
            if not tied.all():
                marks.append(Worse(series.panel, series, x[~tied], y[~tied]))
            label = rows["label"].iloc[at]
            label = label if len(rows) > 1 and pd.notna(label) else None
            bar = np.nan_to_num(np.array([y, *curve.edges()])[:, at], nan=y[at])
            point = x[at], y[at], curve.n[at]
            marks.append(Best(series.panel, series, curve, *point, label, heights=bar))
        return Computed(marks, self.caption)


class geom_choice(Geom[Mark]):
    """A labelled diamond at the best point, and hollow points where it is better."""

    def __init__(self, lines: Lines, caption: Sequence[str]) -> None:
        super().__init__(ChoiceStatistic(lines, caption), None, None, None)

    def draw_marks(self, marks: Sequence[Mark], canvas: Canvas) -> None:
        for worse in (mark for mark in marks if isinstance(mark, Worse)):
            look = with_points(self.look(worse, canvas.looks), "o")
            draw_rings(worse.x, worse.y, look, canvas.following(worse.series), 1, 0.9)
        for best in (mark for mark in marks if isinstance(mark, Best)):
            own = canvas.following(best.series)
            look = self.look(best, canvas.looks, marker="D")
            draw_diamond(best, look, own)
            if best.label:
                point, low, high = (own.point_at(best.x, y) for y in best.heights)
                anchor = ErrorBar(point.x, point.y, (low, high))
                own.label(best.label, anchor, look.color, optional=True)
