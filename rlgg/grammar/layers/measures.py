"""What is read off the drawn curves: peaks, crossings, ends, restarts and plateaus."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from plotnine import aes

from ...analysis.curve import Band, Curve, best_point, first_crossing, mean_of
from ...analysis.trace import Trace
from ...errors import InputError, listed, warn
from ...frame.direction import Better, check_better
from ..compute.series import Looks, Mark, Panel, Series
from ..compute.statistic import Computed, Context, Statistic, Where, series_in
from ..draw.canvas import Canvas
from ..style.looks import Look
from ..style.numbers import position_text, tick_labels, value_text
from .annotations import Annotation, ReferenceLine
from .base import Geom, check_span, require_number

# A longer name would cover the panel, and the colour says whose a label is.
_LONGEST_NAME = 24
# With more restarts than this in a panel, one label explains them all.
_MOST_LABELS = 4


def curves_in(panels: Sequence[Panel]) -> Iterator[tuple[Series, Curve]]:
    return ((s, s.curve) for s in series_in(panels) if s.curve is not None)


@dataclass(frozen=True, eq=False)
class Spot(Mark):
    """One point of a series' curve."""

    series: Series
    curve: Curve
    x: float
    y: float
    n: int | None = None
    label: str | None = None


def _spot(series: Series, curve: Curve, index: int, label: str | None = None) -> Spot:
    point = curve.x[index], curve.y[index], curve.counts[index]
    return Spot(series.panel, series, curve, *point, label)


@dataclass(frozen=True)
class PeakStatistic(Statistic):
    better: Better

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        ways = context.directions(panels, self.better)
        peaks, note = [], ""
        for series, curve in curves_in(panels):
            # A leap as a poor seed ends is no progress.
            held = curve.held() if curve.held else curve.y
            held = np.where(np.isnan(curve.firm), np.nan, held)
            if (best := best_point(held, ways[series])) is not None:
                peaks.append(_spot(series, curve, best))
            if best != best_point(curve.firm, ways[series]):
                note = ", had the missing runs kept their last values"
        extremes = {"highest" if way == "higher" else "lowest" for way in ways.values()}
        extreme = extremes.pop() if len(extremes) == 1 else "best"
        return Computed(peaks, [f"diamonds mark each line's {extreme} point{note}"])


class geom_peak(Geom[Spot]):
    """A diamond at the maximum, or minimum, of each curve. The earliest wins a tie.

    A run that has ended counts with its last value, so that its end makes no peak.

    Parameters
    ----------
    better
        `"higher"`, `"lower"` or `{metric: either}`. By default a loss or cost falls.
    mapping, data
        Runs whose mean it measures in place of the drawn lines.
    where
        `{column: value, list or function}` keeps to those panels, series or steps.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> plot = rl.learning_curve({"loss": [0.9, 0.2, 0.4, 0.2]}, "loss")
    >>> marks = rl.plot_data(plot + rl.geom_peak())
    >>> marks.query("layer == 'peak'")[["x", "y"]].values.tolist()
    [[1.0, 0.2]]
    """

    def __init__(
        self,
        better: Better = "auto",
        *,
        mapping: aes | None = None,
        data: Any = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        statistic = PeakStatistic(check_better(better))
        super().__init__(statistic, mapping, data, where, **kwargs)

    def draw_mark(self, mark: Spot, canvas: Canvas) -> None:
        draw_diamond(mark, self.look(mark, canvas.looks, marker="D"), canvas)


def draw_diamond(spot: Spot, look: Look, canvas: Canvas) -> None:
    edge = canvas.style.colors.text
    canvas.points(spot.x, spot.y, look, 1.45, markeredgecolor=edge, markeredgewidth=0.7)


class ThresholdLine(ReferenceLine):
    # Each series' row of the record holds the line's height already.
    is_recorded = False


@dataclass(frozen=True, eq=False)
class Crossing(Mark):
    """Where a series first reaches `y`. With no `x`, it never does."""

    series: Series
    y: float
    label: str
    x: float | None = None
    n: int | None = None


@dataclass(frozen=True)
class ThresholdStatistic(Statistic):
    y: float
    label: str
    better: Better

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        marks: list[Mark] = []
        ways = context.directions(panels, self.better)
        for panel in panels:
            marks.append(ThresholdLine(panel.number, None, self.label, y=self.y))
            for series in panel.series:
                curve, start = series.curve, (panel.number, series, self.y)
                at = first_crossing(curve.firm, self.y, ways[series]) if curve else None
                if curve is None or at is None:
                    marks.append(Crossing(*start, "not reached"))
                    continue
                x = curve.x[at]
                label = panel.categories.get(x) or position_text(x, context.x_unit)
                marks.append(Crossing(*start, label, x, curve.counts[at]))
        return Computed(marks)


class geom_threshold(Annotation):
    """A line at a score, and each series' first step at or past it, or "not reached".

    It measures the curve as drawn, after smoothing and aggregation, wherever at least
    half of its runs are left.

    Parameters
    ----------
    y
        The score.
    label
        The line's text. By default it is the score, and `""` leaves it out.
    better
        `"higher"` looks for the first value at or above `y`, and `"lower"` at or below.
        By default a loss or cost falls, and `{metric: way}` says it for each.
    mapping, data, where
        As in `geom_peak`.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> plot = rl.learning_curve({"reward": [0.1, 0.3, 0.5, 0.6]}, "reward")
    >>> marks = rl.plot_data(plot + rl.geom_threshold(0.4))
    >>> marks.query("layer == 'threshold'")["label"].tolist()
    ['step 2']
    """

    def __init__(
        self,
        y: float,
        label: str | None = None,
        better: Better = "auto",
        *,
        mapping: aes | None = None,
        data: Any = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        y = require_number("geom_threshold's y", y)
        label = tick_labels([y])[0] if label is None else str(label)
        statistic = ThresholdStatistic(y, label, check_better(better))
        super().__init__(statistic, mapping, data, where, **kwargs)

    def look(self, mark: Mark, looks: Looks, **changes: Any) -> Look:
        if isinstance(mark, Crossing):
            return Look(looks.by_series[mark.series].color, "dotted", width=0.8)
        return super().look(mark, looks, **changes)

    def draw_marks(self, marks: Sequence[Any], canvas: Canvas) -> None:
        line, *crossings = marks
        self.draw_mark(line, canvas)
        end = canvas.rule_at(y=line.y, share=1)
        if len(crossings) > 1 and all(mark.x is None for mark in crossings):
            canvas.label("not reached", end, self.look(line, canvas.looks).color)
            return
        for mark in crossings:
            look, own = self.look(mark, canvas.looks), canvas.following(mark.series)
            title = canvas.names.title(mark.series.name)
            if mark.x is not None and canvas.shows(mark.x):
                own.label(mark.label, own.drop_line(mark.x, mark.y, look), look.color)
            else:
                is_named = len(crossings) > 1 and len(title) <= _LONGEST_NAME
                own.label(f"{title}: " * is_named + mark.label, end, look.color)


class EndStatistic(Statistic):
    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        ends = [
            _spot(series, curve, drawn[-1], context.names.title(series.name))
            for series, curve in curves_in(panels)
            if len(drawn := np.flatnonzero(~np.isnan(curve.firm)))
        ]
        return Computed(ends)


class geom_end_label(Geom[Spot]):
    """Names at the ends of the lines, in place of a legend. The panel makes room.

    Parameters
    ----------
    mapping, data
        Runs whose mean it measures in place of the drawn lines.
    where
        `{column: value, list or function}` keeps to those series. The legend stays.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> runs = rl.datasets.seeds()
    >>> plot = rl.learning_curve(runs, "eval/reward", color="algo", facet="env")
    >>> rl.save(plot + rl.geom_end_label(), "named.png")
    """

    names_series = True

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(EndStatistic(), mapping, data, where, **kwargs)

    def draw_mark(self, mark: Spot, canvas: Canvas) -> None:
        curve = mark.curve
        # Where limits cut the line short, its name goes where it leaves the panel.
        shown = np.flatnonzero(canvas.shows(curve.x) & ~np.isnan(curve.firm))
        if len(shown):
            at = shown[[-1] if curve.is_path else [-1, 0]]
            end = canvas.line_end_at(curve.x[at], curve.y[at])
            canvas.label(mark.label, end, self.look(mark, canvas.looks).color)


@dataclass(frozen=True)
class RestartStatistic(Statistic):
    label: str | None

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        marks = []
        for series, curve in curves_in(panels):
            line = Trace.from_points(*Trace(curve.x, curve.y).finite())
            restarts = {restart for run in series.runs for restart in run.restarts}
            for x, stage in sorted(restarts if len(line.x) else ()):
                kind = "restarted" if x <= curve.x[0] else "resumed"
                label = context.names.label(stage) if stage else kind
                label = label if self.label is None else self.label
                y = np.interp(x, *line)
                marks.append(Spot(series.panel, series, curve, x, y, label=label))
        return Computed(marks)


class geom_restart(Geom[Spot]):
    """A labelled ring on the line wherever a run was resumed, or a later stage begins.

    It reads the `attempt` column that `read` gives to runs that were restarted, and
    the `stage` column of `chain`. It draws nothing for runs that have neither.

    Parameters
    ----------
    label
        The text beside the rings. By default it is the stage's name, "resumed", or
        "restarted" where a run began again from its start. `""` leaves it out.
    mapping, data, where
        As in `geom_peak`.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> run = rl.tidy({"reward": [0.1, 0.2, 0.3]}).assign(attempt=[0, 0, 1])
    >>> marks = rl.plot_data(rl.learning_curve(run, "reward") + rl.geom_restart())
    >>> marks.query("layer == 'restart'")["x"].tolist()
    [2.0]
    """

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        label: str | None = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(RestartStatistic(label), mapping, data, where, **kwargs)

    def draw_marks(self, marks: Sequence[Spot], canvas: Canvas) -> None:
        said = set()
        for mark in marks:
            look = self.look(mark, canvas.looks, marker="o")
            # A restart may begin before this metric's first point.
            x = np.clip(mark.x, mark.curve.x.min(), mark.curve.x.max())
            own = canvas.following(mark.series)
            draw_rings(x, mark.y, look, own, 1.3, edge=1.2)
            if len(marks) <= _MOST_LABELS or mark.label not in said:
                said.add(mark.label)
                canvas.label(mark.label, own.point_at(x, mark.y), look.color)


def draw_rings(
    x: ArrayLike, y: ArrayLike, look: Look, canvas: Canvas, scale: float, edge: float
) -> None:
    ring = {"markeredgecolor": look.color, "markeredgewidth": edge}
    ring["markerfacecolor"] = canvas.style.colors.background
    canvas.points(x, y, look, scale, **ring)


@dataclass(frozen=True, eq=False)
class Plateau(Mark):
    """A mean over a range of x, and how far the points stray from it."""

    x: float
    xend: float
    y: float
    ymin: float
    ymax: float
    n: int
    label: str


@dataclass(frozen=True)
class StabilityStatistic(Statistic):
    start: float
    end: float
    k: float

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        found = {series: self._measure(series) for series in series_in(panels)}
        if short := [series.name for series, mark in found.items() if mark is None]:
            warn(
                f"{listed(short)} has fewer than two finite points from "
                f"{self.start:g} to {self.end:g}, so its stability is not drawn. "
                "Widen start= and end=."
            )
        marks = [mark for mark in found.values() if mark is not None]
        clause = f"the shading is the mean ± {self.k:g}σ of the unsmoothed points"
        return Computed(marks, [clause] if marks else [])

    def _measure(self, series: Series) -> Plateau | None:
        if not series.runs:
            return None
        raw = mean_of([run.trace for run in series.runs])
        inside = (raw.x >= self.start) & (raw.x <= self.end) & ~np.isnan(raw.firm)
        x, y = raw.x[inside], raw.y[inside]
        if len(y) < 2:
            return None
        mean, half = y.mean(), self.k * y.std()
        like = min(abs(mean), 10 * half) or half or mean
        label = f"{value_text(mean, like)} ± {value_text(half, like)} ({self.k:g}σ)"
        numbers = x[0], x[-1], mean, mean - half, mean + half, raw.n[inside].max()
        return Plateau(series.panel, series, *numbers, label)


class geom_stability(Geom[Plateau]):
    """A dashed mean in a band of ± k standard deviations, with both numbers.

    It measures noise, so it uses the unsmoothed points, and the population standard
    deviation. For a series of several runs, the points are the runs' mean at each step.

    Parameters
    ----------
    start
        The first x to measure. By default, the line's own start.
    end
        The last x to measure. By default, the line's own end.
    k
        How many standard deviations the band reaches.
    mapping, data, where
        As in `geom_peak`.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> plot = rl.learning_curve({"score": [0.0, 0.4, 0.6, 0.4, 0.6]}, "score")
    >>> marks = rl.plot_data(plot + rl.geom_stability(start=1))
    >>> marks.query("layer == 'stability'")["label"].tolist()
    ['0.500 ± 0.200 (2σ)']
    """

    def __init__(
        self,
        start: float | None = None,
        end: float | None = None,
        k: float = 2,
        *,
        mapping: aes | None = None,
        data: Any = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        start, end = check_span(
            -math.inf if start is None else start, math.inf if end is None else end
        )
        if not 0 < require_number("geom_stability's k", k) < math.inf:
            raise InputError(f"k={k!r} is not a number of standard deviations above 0.")
        statistic = StabilityStatistic(start, end, float(k))
        super().__init__(statistic, mapping, data, where, **kwargs)

    def draw_mark(self, mark: Plateau, canvas: Canvas) -> None:
        look = self.look(mark, canvas.looks, linetype="dashed", width=0.6, marked=False)
        x, ones = np.array([mark.x, mark.xend]), np.ones(2)
        canvas.band(Band(x, mark.ymin * ones, mark.ymax * ones), look.color, 0.13)
        canvas.line(x, mark.y * ones, look)
        anchor = canvas.rule_at(y=mark.ymax, share=0.95)
        anchor.far_edge = canvas.rule_at(y=mark.ymin).position
        canvas.label(mark.label, anchor, look.color)
