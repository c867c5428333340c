"""Each series' runs as one line in a band."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.offsetbox import DrawingArea
from matplotlib.patches import Rectangle
from plotnine import aes, position_fill

from ...analysis import intervals, smoothing
from ...analysis.centers import Center, check_center
from ...analysis.curve import Aggregation, in_training_order, logged_spreads
from ...analysis.intervals import CONFIDENCE, Interval
from ...analysis.smoothing import Smooth, Smoother
from ...errors import InputError, listed, one_of, warn
from ...frame.categories import grouped
from ..compute.series import Mark, Panel, Series
from ..compute.statistic import Computed, Context, Statistic, Where, by_name, series_in
from ..draw.canvas import Canvas
from ..style.looks import Look
from ..style.style import Style
from . import captions, lines
from .base import Geom
from .lines import CurveLine, FaintLine


@dataclass(frozen=True)
class CurveStatistic(Statistic):
    smooth: Smooth = None
    center: Center = "mean"
    interval: Interval | None = "auto"
    level: float = 0.95
    spread: str | None = None
    task: str | None = None
    # What its geom shows, so that the caption claims no more. Only rlgg's own shows
    # faint runs, lighter stretches and crosses.
    shown: Literal["all", "interval", "center"] = "all"
    has_bars: bool = False

    source = "runs"

    def __post_init__(self) -> None:
        smooth = self.smooth
        for one in smooth.values() if isinstance(smooth, Mapping) else [smooth]:
            smoothing.as_smoother(one)
        check_center(self.center)
        intervals.IntervalRule(self.interval, self.level)
        if self.spread is not None and self.interval not in ("auto", None):
            raise InputError("spread= and interval= both ask for the band. Give one.")

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        panels, pooling = lines.pooled(panels)
        smoothers, smoothed = self._smoothers(list(series_in(panels)), context)
        methods = self._methods(panels, smoothers)
        self._add_bands(methods)
        marks: list[Mark] = []
        drawn = []
        for panel in panels:
            is_pooled = any(len(series.usable_runs) > 1 for series in panel.series)
            for series in panel.series:
                if method := methods.get(series):
                    series = replace(series, curve=method.curve(series.usable_runs))
                if self.shown == "all":
                    marks += lines.non_finite_marks(series)
                    marks += _faint_lines(series, method, is_pooled) if method else []
                if series.curve:
                    marks.append(CurveLine(series.panel, series, series.curve))
                drawn.append(series)
        curves = [mark for mark in marks if isinstance(mark, CurveLine)]
        caption = captions.aggregation(curves, self.shown, context, self.has_bars)
        if self.task and caption[0] and (place := _sole_place(panels)):
            caption[0] = f"{context.names.title(place)} is the {caption[0]}"
        caption += [*pooling, self._lack_of_interval(curves), *smoothed]
        if self.shown == "all":
            caption += captions.notes_on(marks)
        elif any(map(lines.non_finite_marks, drawn)):
            caption.append("non-finite values are left out")
        return Computed(marks, caption, drawn)

    def _smoothers(
        self, series: Sequence[Series], context: Context
    ) -> tuple[dict[Series, Smoother | None], list[str]]:
        """The smoothers of the series that have a finite value, and clauses on them."""
        traces = {s: in_training_order(s.usable_runs) for s in series if s.usable_runs}
        if not isinstance(self.smooth, Mapping):
            columns = context.origin.quantities
            kinds = {one: tuple(map(one.columns.get, columns)) for one in traces}
            used = smoothing.smoothers_for(self.smooth, traces, kinds.get)
            asked = smoothing.as_smoother(self.smooth)
            return used, [captions.smoothing(used.values(), asked)]
        used, clauses, names = {}, [], context.names
        named = by_name("smooth", self.smooth, series, names)
        for name, smooth in self.smooth.items():
            own = {one: traces[one] for one in traces if named.get(one) == name}
            used |= smoothing.smoothers_for(smooth, own, lambda one: None)
            if clause := captions.smoothing([used[one] for one in own]):
                clauses.append(f"{clause} on {names.title(names.label(name))}")
        return used, clauses

    def _methods(
        self, panels: Sequence[Panel], smoothers: Mapping[Series, Smoother | None]
    ) -> dict[Series, Aggregation]:
        """How each series that has a finite value is aggregated, but for its band."""
        is_asked = self.interval not in ("auto", "runs", None) or self.center != "mean"
        methods = {}
        for panel in panels:
            tasks = self._tasks(panel) if self.task else {}
            # A table with no run column has its seeds as rows.
            has_rows = is_asked or bool(panel.categories) or self.shown == "interval"
            for series in (series for series in panel.series if series.usable_runs):
                names = np.array([run.name for run in series.usable_runs])
                codes = owners = None
                if tasks:
                    codes = np.unique(tasks[series], return_inverse=True)[1]
                    owners = intervals.shared_runs(names, codes)
                methods[series] = Aggregation(
                    self.center,
                    level=self.level,
                    smoother=smoothers.get(series),
                    tasks=codes,
                    owners=owners,
                    is_pointwise=lines.is_pointwise(series, panel),
                    over_samples=has_rows and len(names) == 1,
                )
        return methods

    def _tasks(self, panel: Panel) -> dict[Series, list[str]]:
        """The task of each run of each series, all of which must cover the same."""
        tasks = {
            series: [str(run.columns[str(self.task)]) for run in series.usable_runs]
            for series in panel.series
        }
        every = set(chain(*tasks.values()))
        for series, own in tasks.items():
            if missing := sorted(every - set(own)):
                raise InputError(
                    f"{series.name!r} has no finite value on {listed(missing)}, so its "
                    "average would cover other tasks than the rest. Add the runs, or "
                    "keep to the shared tasks with where=."
                )
        sizes = [Counter(own).values() for own in tasks.values() if own]
        is_uneven = any(min(size) < 2 <= max(size) for size in sizes)
        if is_uneven and self.interval in ("auto", "bootstrap"):
            warn(
                "Some tasks have one run, which shows no spread, so the band is left "
                "out, or a bootstrap's is too narrow. Add seeds, or pass interval=None."
            )
        return tasks

    def _add_bands(self, methods: dict[Series, Aggregation]) -> None:
        """Give one kind of interval to all the series that logged no spread."""
        counts = {
            series: method.counts(series.usable_runs)
            for series, method in methods.items()
            if not logged_spreads(series.runs)
        }
        interval, fewest = self.interval, 2
        if interval == "auto":
            are_scores = self.task or all(m.is_pointwise for m in methods.values())
            every = chain(*counts.values())
            interval, fewest = intervals.choose_interval(every, bool(are_scores))
        if self.level != 0.95 and interval not in CONFIDENCE:
            warn(
                f"level={self.level} changes nothing, since the interval is "
                f"{interval!r}. Give interval='t' or 'bootstrap', or leave level= out."
            )
        limits = {}
        for metric, alike in grouped(methods, lambda series: series.metric).items():
            values = (run.trace.y for series in alike for run in series.usable_runs)
            limits[metric] = intervals.rate_limits(metric, values)
        band: Any = {"interval": interval, "fewest": fewest}
        for series, own in counts.items():
            method = methods[series]
            # Tasks are not resampled, so with one run on each nothing varies.
            has_seeds = method.tasks is None or max(own) > len(set(method.tasks))
            if has_seeds or method.over_samples or interval not in CONFIDENCE:
                methods[series] = method._replace(**band, limits=limits[series.metric])

    def _lack_of_interval(self, curves: Sequence[CurveLine]) -> str:
        """Say so if an interval was asked for in vain, and warn if one can be had."""
        if self.interval == "runs":
            is_drawn = any(len(line.series.usable_runs) > 1 for line in curves)
        else:
            is_drawn = any(line.curve.band for line in curves)
        if is_drawn or not curves or self.interval in ("auto", None):
            return ""
        if len({run.name for line in curves for run in line.series.runs}) > 1:
            warn(
                f"interval={self.interval!r} draws nothing, since every line rests on "
                "one run. To pool runs, colour by what they share, as in color='algo', "
                "or pass color=None."
            )
        return "one run gives no interval"


def _sole_place(panels: Sequence[Panel]) -> str:
    """The one panel or category to which a layer keeps, among several, or ""."""
    used = [panel for panel in panels if panel.series]
    for column in panels[0].columns:
        values = {panel.columns[column] for panel in used}
        if len(values) == 1 < len({panel.columns[column] for panel in panels}):
            return str(values.pop())
    places: set[str] = set()
    for panel in (panel for panel in used if len(panel.categories) > 1):
        runs = (run for series in panel.series for run in series.runs)
        places |= {panel.categories[x] for run in runs for x in run.trace.x}
    return places.pop() if len(places) == 1 else ""


def _faint_lines(series: Series, method: Aggregation, is_pooled: bool) -> list[Mark]:
    """Each of several runs if that was asked for, or a lone run before smoothing."""
    runs, place = series.usable_runs, (series.panel, series)
    if len(runs) == 1 and method.smoother:
        raw = Aggregation().curve(runs)
        return [FaintLine(*place, raw.x, raw.y, sets_axis=not is_pooled)]
    if len(runs) == 1 or method.interval != "runs":
        return []
    curves = {run: Aggregation(smoother=method.smoother).curve([run]) for run in runs}
    return [FaintLine(*place, own.x, own.y, run.name) for run, own in curves.items()]


class geom_curve(Geom[Mark]):
    """The mean of each series' runs as a line, with their spread or interval as a band.

    Parameters
    ----------
    mapping, data
        `x`, which may be discrete, and `y` are required. `fill` colours the band.
        `run`, by default the column of that name, tells the runs of a series apart.
    smooth
        An EMA weight as in TensorBoard (0.9), a centred window of points (50),
        `"auto"`, `ema()`, `rolling()`, `gaussian()`, or a function that takes a run's
        `(x, y)` and returns its smoothed y. `{metric: any of those}` smooths only some.
    center
        `"mean"`, `"median"`, `"iqm"`, or a function of `(values, axis)`.
    interval
        `"t"`, `"bootstrap"`, `"se"`, `"sd"`, `"range"`, `"quartiles"`, `"runs"` (each
        run, faint) or None. `"auto"` is the range below five runs, and else a
        confidence interval. For one run, a named one is over its values at each step.
    level
        The level of a confidence interval.
    spread
        A column with a logged standard deviation, to draw as the band.
    task
        A column whose values weigh the same, and within which runs are resampled.
    points
        True gives each series its own marker. A marker such as `"o"` is used for all.
    band
        `"ribbon"`, or `"bars"` for an error bar at each point.
    position
        One of plotnine's positions, such as `position_dodge(5)` to set error bars side
        by side. Peaks and labels move along, and `plot_data` keeps the true numbers.
    where
        `{column: value, list or function}` keeps to those rows.
    **kwargs
        Fixed aesthetics, such as `color="red"`, and plotnine's options for a layer.

    Examples
    --------
    >>> from plotnine import aes, ggplot
    >>> runs = rl.datasets.seeds().query("metric == 'eval/reward'")
    >>> plot = ggplot(runs, aes("step", "value", color="algo", linetype="env"))
    >>> rl.describe(plot + rl.geom_curve(interval="se"))
    'Mean of 5 runs ± 1 standard error.'
    """

    DEFAULT_AES = Geom.DEFAULT_AES | {"shape": None, "fill": None}
    takes_position = True

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        smooth: Smooth = None,
        center: Center = "mean",
        interval: Interval | None = "auto",
        level: float = 0.95,
        spread: str | None = None,
        task: str | None = None,
        points: bool | str = False,
        band: Literal["ribbon", "bars"] = "ribbon",
        position: Any = "identity",
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        statistic = CurveStatistic(
            smooth, center, interval, level, spread, task, has_bars=band == "bars"
        )
        super().__init__(statistic, mapping, data, where, position=position, **kwargs)
        self.points = points
        self.band = one_of("band", band, ("ribbon", "bars"))
        if isinstance(points, str) and points not in MarkerStyle.markers:
            raise InputError(f"points={points!r} is not True or a marker like 'o'.")
        if position in ("fill", position_fill) or isinstance(position, position_fill):
            raise InputError(
                "position='fill' cannot rescale a band. Use geom_component("
                "kind='share'), or stat_curve(geom='area', position='fill')."
            )

    def draw_marks(self, marks: Sequence[Mark], canvas: Canvas) -> None:
        lines.draw_curves(self, marks, canvas, self.points, bars=self.band == "bars")

    def draw_key(
        self, look: Look, area: DrawingArea, style: Style, series: Series | None
    ) -> None:
        if look.fill is not None:
            band = Rectangle((0, 0), area.width, area.height, linewidth=0)
            band.set(facecolor=look.fill, alpha=lines.BAND_ALPHA * look.alpha)
            area.add_artist(band)
        marked = look.marked or bool(self.points)
        look = replace(lines.with_points(look, self.points), marked=marked)
        super().draw_key(look, area, style, series)
