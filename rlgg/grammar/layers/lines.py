"""What the layers that make curves share: their runs, their marks and their drawing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.curve import Curve, check_pools, one_run_a_seed
from ...analysis.packing import RunPoints
from ...analysis.thinning import travels
from ...analysis.trace import Floats
from ...frame.categories import grouped
from ..compute.series import Extent, Mark, Panel, Series
from ..draw.canvas import Canvas
from ..style.looks import Look
from .base import Geom

# Four runs fewer among 130 weaken nothing.
NEARLY_ALL = 0.95
BAND_ALPHA, _RAW_ALPHA, _WEAK_ALPHA = 0.18, 0.28, 0.45
_MOST_BANDS = 6
# Lines whose ups and downs add up to more heights of their panel than this hide each
# other, and are drawn thinner, down to this share of their width.
_CROWDED, _THINNEST = 30, 0.4


@dataclass(frozen=True, eq=False)
class CurveLine(Mark):
    """A series' line, in its band if it has one."""

    series: Series
    curve: Curve

    def numbers(self) -> dict[str, Any]:
        return self.curve.columns()

    def extents(self) -> list[Extent]:
        x, y, band = self.curve.x, self.curve.y, self.curve.band
        edges = [Extent(band.x, edge, True) for edge in band[1:]] if band else []
        return [Extent(x, y), *edges]

    @property
    def weak(self) -> NDArray[np.bool_]:
        """Where the line rests on fewer runs than it does elsewhere."""
        n = self.curve.n
        enough = 0 if self.curve.is_pointwise else math.ceil(NEARLY_ALL * n.max())
        return (n < enough) & (n > 0)


@dataclass(frozen=True, eq=False)
class FaintLine(Mark):
    """One run among several, or a lone run before it was smoothed."""

    x: Floats
    y: Floats
    label: str | None = None
    # Beside means of several runs, a raw line that set the axis would flatten them.
    sets_axis: bool = True
    n = 1
    layer = "raw"

    def extents(self) -> list[Extent]:
        return super().extents() if self.sets_axis else []


@dataclass(frozen=True, eq=False)
class NonFinite(Mark):
    """The positions at which a run has no height."""

    x: Floats
    is_recorded = False


def non_finite_marks(series: Series) -> list[Mark]:
    breaks = (run.breaks for run in series.runs)
    return [NonFinite(series.panel, series, x) for x in breaks if len(x)]


def is_pointwise(series: Series, panel: Panel) -> bool:
    """Whether x is a category, or a setting such as `lr` that each run has one of."""
    sizes = [len(run.trace.x) for run in series.usable_runs]
    return bool(panel.categories) or (len(sizes) > 1 and max(sizes) == 1)


def pooled(panels: Sequence[Panel]) -> tuple[list[Panel], list[str]]:
    """The panels with a run for each seed, and clauses on what their lines mix."""
    pools: list[list[RunPoints]] = []
    counted, clauses = [], set()
    for panel in panels:
        own = []
        for series in panel.series:
            is_apart = is_pointwise(series, panel)
            runs, said = one_run_a_seed(series.runs, is_apart)
            pools += _at_each_x(runs) if is_apart else [runs]
            own.append(replace(series, runs=tuple(runs)))
            clauses |= said
        counted.append(replace(panel, series=tuple(own)))
    return counted, [check_pools(pools), *sorted(clauses)]


def _at_each_x(runs: Sequence[RunPoints]) -> list[list[RunPoints]]:
    pairs = [(x, run) for run in runs for x in run.trace.x.tolist() or [None]]
    return [[run for _, run in own] for own in grouped(pairs, lambda p: p[0]).values()]


def draw_curves(
    geom: Geom[Mark],
    marks: Sequence[Mark],
    canvas: Canvas,
    points: bool | str = False,
    bars: bool = False,
) -> None:
    """Draw one panel, with every band and faint line under every series' line."""
    lines = [mark for mark in marks if isinstance(mark, CurveLine)]
    bands = {line: line.curve.band for line in lines if line.curve.band}
    for line, band in bands.items():
        look, own = geom.look(line, canvas.looks), canvas.following(line.series)
        # A ribbon along a line that turns back would fold over itself.
        if bars or line.curve.is_path:
            alpha = (0.7 if bars else 2 * BAND_ALPHA) * look.alpha
            own.bars(band, replace(look, color=look.area_color), alpha, caps=bars)
        else:
            # Many bands on top of each other must not add up to mud.
            fading = min(1, (_MOST_BANDS / len(bands)) ** 1.5)
            own.band(band, look.area_color, BAND_ALPHA * fading * look.alpha)
    for run in (mark for mark in marks if isinstance(mark, FaintLine)):
        look = geom.look(run, canvas.looks)
        # Raw lines are dense, and several of them would add up to a solid colour.
        alpha = _RAW_ALPHA if run.label or len(lines) <= 2 else 0.6 * _RAW_ALPHA
        faint = Look(look.color, alpha=alpha * look.alpha, width=0.5 * look.width)
        canvas.following(run.series).line(run.x, run.y, faint)
    ink = sum(travels({line: line.curve.y for line in lines}).values())
    is_crowded = ink > _CROWDED and "size" not in geom.aes_params
    thinning = max((_CROWDED / ink) ** 0.5, _THINNEST) if is_crowded else 1
    for line in lines:
        look = with_points(geom.look(line, canvas.looks), points)
        look = replace(look, width=look.width * thinning)
        own = canvas.following(line.series)
        _draw_line(line, replace(look, marked=look.marked and not points), own)
        if points:
            own.points(line.curve.x, line.curve.y, look)
    for breaks in (mark for mark in marks if isinstance(mark, NonFinite)):
        canvas.edge_marks(breaks.x, geom.look(breaks, canvas.looks).color)


def with_points(look: Look, points: bool | str) -> Look:
    """One marker for all gives way where a series needs its own to be told apart."""
    is_shared = isinstance(points, str) and not look.marked
    return replace(look, marker=str(points)) if is_shared else look


def _draw_line(line: CurveLine, look: Look, canvas: Canvas) -> None:
    x, y, weak = line.curve.x, line.curve.y, line.weak
    if weak.any():
        # The lighter stretch reaches to its neighbours, to leave no gap.
        joined = weak | np.r_[weak[1:], False] | np.r_[False, weak[:-1]]
        alpha, width = _WEAK_ALPHA * look.alpha, 0.7 * look.width
        lighter = replace(look, alpha=alpha, width=width, marked=False)
        canvas.line(x, np.where(joined, y, np.nan), lighter)
        y = np.where(weak, np.nan, y)
    canvas.line(x, y, look, line.series.name)
