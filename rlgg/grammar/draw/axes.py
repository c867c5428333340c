"""Each panel's range, which covers its marks or a chart's `limits=`, and its ticks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from mizani.bounds import zero_range
from numpy.typing import ArrayLike
from plotnine import element_line, geom_bar, ggplot, theme
from plotnine.scales.scale_discrete import scale_discrete

from ...analysis.trace import Floats
from ...errors import InputError, listed, warn
from .. import compat
from ..compat import is_blank, is_numeric, trained_range
from ..compute.layer import Layer, curve_panels, rlgg_layers, shifts_for
from ..compute.series import Mark
from ..compute.settings import AxisHints, Limits, Names, Origin, PageHints
from ..compute.statistic import by_panel
from ..style.numbers import in_one_notation, short_labels, tick_labels, time_unit
from ..style.style import has_style, style_of

# Beyond this, the margins and ticks of an axis overflow.
_LARGEST = 1e300
# The share of a common range that a panel's data must cover to be given that range.
# Evaluations start late and end early, but other runs may have another budget.
_OF_THE_SAME_RUNS, _OF_OTHER_RUNS = 0.4, 0.75
_MOST_DATA_TICKS = 30
# As a share of the axis.
_LEAST_TICK_GAP = 0.01


def on_scale(scale: Any, values: ArrayLike) -> Floats:
    """Values in a scale's units. Those that it cannot show are not finite."""
    with np.errstate(all="ignore"):
        return np.array(scale.transform(np.asarray(values, float)), float)


def _in_data_units(scale: Any, ends: ArrayLike) -> Floats:
    return np.sort(scale.inverse(np.array(ends, float)))


def train_scales(plot: ggplot) -> None:
    """Make the scales cover rlgg's marks, or the chart's `limits=`."""
    layout: Any = plot.layout
    hidden = []
    bars = [part for part in rlgg_layers(plot) if isinstance(part.geom, geom_bar)]
    drawn_bars = [part for part in bars if len(part.data)]
    if drawn_bars and getattr(layout.panel_scales_y[0], "is_log_scale", False):
        _raise_from_floor(drawn_bars, plot)
    for mark, x, y, is_edge, shift in _extents(plot):
        scales = layout.get_scales(mark.panel)
        if x is not None and y is not None and np.isnan(y).any():
            # The axis ends with what is drawn.
            x, y = x[~np.isnan(y)], y[~np.isnan(y)]
        across, up = shift.at(x) if shift and x is not None else (None, None)
        _train(scales.x, "x", x, across)
        if not _train(scales.y, "y", y, up) and mark.series and not is_edge:
            hidden.append(mark.series.name)
    for panel in curve_panels(plot):
        # plotnine fails on a discrete axis on which nothing has been placed.
        if panel.categories:
            layout.get_scales(panel.number).x.train(np.array([1.0]))
    if hidden:
        warn(
            f"The y scale cannot show some values of {listed(dict.fromkeys(hidden))}, "
            "such as those at or below 0 on a log axis. The line runs off the panel "
            "there; scale_y_symlog() shows them."
        )
    is_zoomed = AxisHints.of(plot).limits == "visible"
    for scale, limits in _visible_limits(plot) if is_zoomed else _given_limits(plot):
        # Limits that were added with a scale come later, and so they win.
        scale.limits = limits if scale.limits is None else scale.limits
    if excerpt := PageHints.of(plot).excerpt:
        for axis, common in excerpt.ranges.items():
            getattr(layout.get_scales(1), axis).train(np.array(common))
    for scale in filter(is_numeric, layout.panel_scales_y):
        ends = scale.is_linear_scale and trained_range(scale)
        if ends and zero_range(ends) and any(rlgg_layers(plot)):
            # plotnine puts ±0.5 around a constant, so a learning rate would read as 0.
            scale.train(ends[0] * np.array([0.9, 1.1]))
        if bars and scale.expand is None and not scale.is_empty():
            # Bars rise from the axis, with no margin under them.
            has_floor = scale.is_log_scale or scale.final_limits[0] >= 0
            scale.expand = (0, 0, 0.05, 0) if has_floor else None


def _raise_from_floor(bars: Sequence[Layer], plot: ggplot) -> None:
    """On a log axis plotnine starts bars at 1, so that smaller ones would hang."""
    for part in bars:
        rows = part.data
        is_lowest = (rows["ymin"] == 0) | (rows["ymax"] == 0)
        rows.loc[is_lowest, "ymax"] = rows["ymin"] + rows["ymax"]
        rows.loc[is_lowest, "ymin"], rows["y"] = np.nan, rows["ymax"]
    placed = [part.data for part in plot.layers if len(part.data)]
    for rows in placed:
        if {"ymin", "linetype"} <= set(rows):
            # An error bar that reaches 0 has no end here, and must not seem to.
            is_open = rows["ymin"] == -np.inf
            rows["linetype"] = rows["linetype"].mask(is_open, "dashed")
            # plotnine draws a whole group in the dashes of its first row.
            rows["group"] = 2 * rows["group"] + is_open
    table = plot.layout.layout
    for number, scale in enumerate(plot.layout.panel_scales_y, start=1):
        panels = table["PANEL"][table["SCALE_Y"] == number]
        own = [r[r["PANEL"].isin(panels)].filter(scale.aesthetics) for r in placed]
        ends = np.concatenate([rows.to_numpy(float).ravel() for rows in own])
        if len(ends := ends[np.isfinite(ends)]):
            scale.reset()
            # A power of ten, far enough down that the shortest bar is still a bar.
            scale.train(np.array([np.floor(ends.min() - 0.2), ends.max()]))
    for part in bars:
        part.data["ymin"] = part.data["ymin"].fillna(-np.inf)


def _extents(plot: ggplot) -> Iterator[tuple[Mark, Any, Any, bool, Any]]:
    """Each mark's `Extent`s as arrays, and how a position has moved it, if one has."""
    for part in (part for part in rlgg_layers(plot) if not part.is_stock):
        shifts: Any = shifts_for(part, plot)
        for mark in part.result.marks:
            for *pair, is_edge in mark.extents():
                x, y = (v if v is None else np.array(v, float, ndmin=1) for v in pair)
                yield mark, x, y, is_edge, shifts.get(mark.series)


def _train(scale: Any, axis: str, values: Floats | None, shift: Floats | None) -> bool:
    """Train a scale on values in data units, and say if it can show them all."""
    if values is None or not len(values):
        return True
    if hasattr(scale, "trans") and not is_numeric(scale):
        raise InputError(
            f"rlgg's layers need numbers or names on the {axis} axis, but this plot "
            f"has a {type(scale).__name__}. Map {axis} to a numeric column."
        )
    ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    if np.isnan(ends).any():
        return True
    if np.abs(ends[np.isfinite(ends)]).max(initial=0) > _LARGEST:
        raise InputError(
            f"{axis} reaches {np.abs(ends).max():.3g}, and an axis ends at "
            f"{_LARGEST:g}. Leave such points out, as in where={{'value': lambda "
            "value: abs(value) < 1e30}."
        )
    scaled = on_scale(scale, ends)
    shows_all = np.isfinite(scaled[np.isfinite(ends)]).all()
    if shift is not None or not np.isfinite(scaled).all():
        scaled = on_scale(scale, values) + (0 if shift is None else shift)
    if np.isfinite(scaled).any():
        scale.train(scaled[np.isfinite(scaled)])
    return bool(shows_all)


def _visible_limits(plot: ggplot) -> Iterator[tuple[Any, Limits]]:
    """Each y scale, with the range of the marks within the limits of x."""
    seen: dict[int, list[Floats]] = defaultdict(list)
    for mark, x, y, _, _ in _extents(plot):
        scales: Any = plot.layout.get_scales(mark.panel)
        if y is not None and len(y):
            if x is not None and is_numeric(scales.x):
                shown = _in_data_units(scales.x, scales.x.final_limits)
                zoom = np.array(compat.zoom_of(plot, "x") or (None, None), float)
                low, high = np.sort(np.where(np.isnan(zoom), shown, zoom))
                at_edges = np.interp([low, high], x, y, left=np.nan, right=np.nan)
                y = np.r_[y[(x >= low) & (x <= high)], at_edges]
            seen[id(scales.y)].append(on_scale(scales.y, y))
    for scale in plot.layout.panel_scales_y:
        values = np.concatenate([[], *seen[id(scale)]])
        if len(values := values[np.isfinite(values)]) and np.ptp(values):
            yield scale, (values.min(), values.max())


def _given_limits(plot: ggplot) -> Iterator[tuple[Any, Limits]]:
    """The y scales that a chart's `limits=` names, each with those in its units."""
    wanted, applied = AxisHints.of(plot).limits, dict[int, Limits]()
    chosen = by_panel("limits", wanted, curve_panels(plot), Names.of(plot))
    for number, limits in chosen.items():
        scale: Any = plot.layout.get_scales(number).y
        if applied.setdefault(id(scale), limits) != limits:
            raise InputError(
                "limits= differs between panels that share a y axis, as a row of "
                "facet_grid() does. Use facet_wrap(), or give the row one pair."
            )
        # An end that is None, or off a log scale, follows the data.
        data = _in_data_units(scale, trained_range(scale) or (0, 1))
        given = on_scale(scale, np.array(limits, float))
        low, high = sorted(np.where(np.isfinite(given), given, on_scale(scale, data)))
        yield scale, (float(low), float(high))


class _XAxis(NamedTuple):
    plot: ggplot
    scale: Any
    # Its title and its transform.
    kind: tuple[Any, type]
    runs: set[str]
    low: float
    high: float

    def is_like(self, longer: _XAxis) -> bool:
        whole = max(self.high, longer.high) - min(self.low, longer.low)
        least = _OF_THE_SAME_RUNS if self.runs == longer.runs else _OF_OTHER_RUNS
        return self.kind == longer.kind and self.high - self.low >= least * whole


def share_x_ranges(widths: Mapping[Any, float]) -> dict[Any, float]:
    """Give charts' panels that show nearly the same stretch of one x the same range.

    That gets the same ticks only if as many are asked for. So from each plot's width,
    this returns the width to choose them for: the narrowest that shares its range.
    """
    axes = []
    for plot in widths:
        if Origin.of(plot).is_chart and compat.zoom_of(plot, "x") is None:
            for panel in curve_panels(plot):
                scale = plot.layout.get_scales(panel.number).x
                if (ends := trained_range(scale)) and scale.limits is None:
                    kind = plot.labels.x, type(compat.transform_of(scale))
                    runs = {run.name for one in panel.series for run in one.runs}
                    axes.append(_XAxis(plot, scale, kind, runs, *ends))
    axes.sort(key=lambda axis: axis.low - axis.high)
    narrowest = dict(widths)
    while axes:
        group = [axis for axis in axes if axis.is_like(axes[0])]
        axes = [axis for axis in axes if not axis.is_like(group[0])]
        common = np.array([min(a.low for a in group), max(a.high for a in group)])
        width = min(narrowest[axis.plot] for axis in group)
        for axis in group:
            axis.scale.train(common)
            narrowest[axis.plot] = width
    return narrowest


def choose_ticks(plot: ggplot, panel_size: tuple[float, float]) -> None:
    """Give round, short ticks to the scales whose ticks the user has not set."""
    layout, hints, style = plot.layout, AxisHints.of(plot), style_of(plot)
    scale: Any
    if has_style(plot) or any(rlgg_layers(plot)):
        across, up = np.divide(panel_size, style.sizes.small / 72)
        counts = {
            compat.axis_on("x", plot): round(np.clip(across / 4.2, 3, 8)),
            compat.axis_on("y", plot): round(np.clip(up / 2.7, 3, 7)),
        }
        for scales, lines in _x_scales(plot):
            whole = bool(lines) and all((x[:1000] % 1 == 0).all() for x in lines)
            for scale in scales:
                if hints.x_ticks == "data" and scale.breaks is True and lines:
                    _tick_at(scale, np.unique(np.concatenate(lines)))
                _tick_roundly(scale, counts["x"], whole, hints.x_unit == "time")
        for scale in layout.panel_scales_y:
            if hints.y_percent and scale.labels is True:
                scale.labels = _percent_labels
            _tick_roundly(scale, counts["y"])
    if has_style(plot):
        for name in ("color", "fill"):
            _tick_roundly(plot.scales.get_scales(name), 4)
        # rlgg's themes have no minor grid, until a scale is given `minor_breaks`.
        for axis in "xy":
            asked = getattr(plot.scales.get_scales(axis), "minor_breaks", None)
            name = f"panel_grid_minor_{compat.axis_on(axis, plot)}"
            if not isinstance(asked, bool | None) and is_blank(plot.theme, name):
                line = element_line(color=style.colors.grid, size=0.4)
                plot.theme += theme(**{name: line})
    minor = (f"{p}_minor_{axis}" for p in ("axis_ticks", "panel_grid") for axis in "xy")
    hides_minor = all(is_blank(plot.theme, name) for name in minor)
    for scale in (*layout.panel_scales_x, *layout.panel_scales_y):
        title_categories(scale, plot)
        if hides_minor and is_numeric(scale):
            # plotnine would make and style them all the same, which is slow.
            scale.minor_breaks = None
    compat.finish_axes(plot)


def title_categories(scale: Any, plot: ggplot) -> None:
    """Give a discrete axis or legend the series' titles, and one notation."""
    if isinstance(scale, scale_discrete) and scale.labels is True:
        title = Names.of(plot).title
        scale.labels = lambda levels: in_one_notation([title(str(n)) for n in levels])


def _x_scales(plot: ggplot) -> Iterator[tuple[list[Any], list[Floats]]]:
    """The x scales that have one range, and the x of each line on them."""
    table, by_range = plot.layout.layout, defaultdict[Any, dict[int, Any]](dict)
    for number, scale in enumerate(plot.layout.panel_scales_x, start=1):
        if is_numeric(scale):
            by_range[trained_range(scale)][number] = scale
    series = [one for part in rlgg_layers(plot) for one in part.result.series]
    columns = (p.data.get("x") for p in plot.layers if not isinstance(p, Layer))
    stock = [c.to_numpy() for c in columns if c is not None and c.dtype.kind in "if"]
    for own in by_range.values():
        panels = set(table["PANEL"][table["SCALE_X"].isin(own)])
        lines = [s.curve.x for s in series if s.curve and s.panel in panels]
        # A score or a probability may happen to be whole, and is still no count.
        yield list(own.values()), lines or (stock if AxisHints.of(plot).x_unit else [])


def _tick_at(scale: Any, positions: Floats) -> None:
    """A tick at each point, unless they are many or some would lie on each other."""
    places = on_scale(scale, positions)
    gaps = np.abs(np.diff(places[np.isfinite(places)]))
    if len(places) <= _MOST_DATA_TICKS and all(gaps >= _LEAST_TICK_GAP * gaps.sum()):
        scale.breaks, scale.minor_breaks = positions.tolist(), None


def _tick_roundly(
    scale: Any, count: int, whole: bool = False, is_time: bool = False
) -> None:
    if not is_numeric(scale):
        return
    if scale.is_empty():
        scale.minor_breaks = None  # A log scale cannot find them without major ones.
    linear = scale.is_linear_scale
    ends = trained_range(scale) if scale.limits is None else scale.limits
    if scale.is_log_scale and isinstance(ends, tuple) and None not in ends:
        # Within one decade, ticks at its powers would leave most of the axis bare.
        low, high = _in_data_units(scale, ends)
        linear = high < 10 * low
    roundly = partial(_round_breaks, count=count, whole=whole, is_time=is_time)
    if scale.breaks is True and linear:
        scale.breaks = roundly
    elif scale.breaks is True and not scale.is_log_scale:
        scale.breaks = partial(_two_or_more, compat.transform_of(scale).breaks, roundly)
    if scale.labels is True:
        numbers = tick_labels if linear else short_labels
        scale.labels = _time_labels if is_time else numbers


def _two_or_more(stock: Any, fallback: Any, limits: Sequence[float]) -> Floats:
    """Within ±1, a symlog scale finds one tick, on which plotnine fails."""
    breaks = np.asarray(stock(limits))
    shown = (breaks >= min(limits)) & (breaks <= max(limits))
    return breaks if shown.sum() >= 2 else fallback(limits)


def _round_breaks(
    limits: Sequence[float], count: int, whole: bool, is_time: bool
) -> Floats:
    low, high = sorted(limits)
    unit = time_unit(high)[0] if is_time else 1
    steps = [1, 2, 5, 10] if high - low < 100 * unit and whole else [1, 2, 2.5, 5, 10]
    whole = whole and not is_time
    for bins in range(count, count + 4):
        locator = MaxNLocator(bins, steps=steps, integer=whole, min_n_ticks=1)
        breaks = np.asarray(locator.tick_values(low / unit, high / unit)) * unit
        if len(shown := breaks[(breaks >= low) & (breaks <= high)]) >= 3:
            break
    return shown


def _percent_labels(values: Sequence[float]) -> list[str]:
    return [f"{label}%" for label in tick_labels([100 * value for value in values])]


def _time_labels(values: Sequence[float]) -> list[str]:
    length, name = time_unit(max(map(abs, values), default=0) * 1.5)
    return [f"{value / length:.4g} {name}" if value else "0" for value in values]
