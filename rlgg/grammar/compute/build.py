"""From a plot or composition to working copies, fitted to their parts and computed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from mizani.transforms import probability_trans, trans
from plotnine import coord_cartesian, coord_fixed, coord_flip, geom_bar, ggplot
from plotnine.composition import Beside, Compose, Stack, plot_spacer
from plotnine.scales.scale_discrete import scale_discrete

from ...errors import InputError, listed
from ...frame.schema import label_numbers
from .. import compat
from ..compat import Draft, before_stat, layer_data, plots_in, set_layer_data
from ..style import size
from ..style.looks import LINETYPES
from ..style.size import GRID_HEIGHT, MOST_PANELS
from ..style.style import Style, has_style, style_of
from .layer import curve_layers, rlgg_layers
from .record import RecordingLayers
from .series import LOOKS
from .settings import (
    AxisHints,
    GridOptions,
    Names,
    Origin,
    PageHints,
    Roles,
    Sheet,
)

# The inches of a page that a grid leaves for each other plot in its column.
_ROW_HEIGHT = 1.4
Figurable: TypeAlias = ggplot | Compose


@dataclass
class Built:
    drawing: Draft | Compose
    sheet: Sheet
    # The plot whose theme styles the page.
    lead: Draft
    size: tuple[float, float] | None
    dpi: float
    # The plot that is kept empty for the shared legend, if there is one.
    guide_area: Draft | None
    has_looks: bool = False

    @property
    def plots(self) -> list[Draft]:
        return list(plots_in(self.drawing))

    @property
    def is_composed(self) -> bool:
        return isinstance(self.drawing, Compose)


def build(item: Figurable | Figure | Built, most_panels: int = MOST_PANELS) -> Built:
    """Compute every layer of a copy. The user's object is never changed."""
    if isinstance(item, Built):
        return item
    # A figure that rlgg has drawn remembers its plot.
    source = getattr(item, "source", None) if isinstance(item, Figure) else item
    if not isinstance(source, ggplot | Compose):
        raise InputError(
            "Expected a plot or a composition, and rlgg did not draw this "
            f"{type(item).__name__}. Pass what a chart, ggplot() or compose() returned."
        )
    plots, sheet = list(plots_in(source)), Sheet.of(source)
    sheet = replace(sheet, **compat.annotation_of(source, sheet.themes))
    real = [plot for plot in plots if not isinstance(plot, plot_spacer)] or plots
    lead = next(filter(has_style, real), real[0])
    composed = isinstance(source, Compose)
    added, last = sheet.themes[::-1], real[-1]
    sizes = (size.chosen_size(own, composed) for own in (*added, last.theme))
    inches = sheet.size or next(filter(None, sizes), None)
    themes = (*added, (last if has_style(last) else lead).theme)
    resolutions = (compat.theme_value(t, "dpi") for t in themes)
    dpi = next(value for value in resolutions if value is not None)
    size.check_dpi(dpi)
    most_panels = size.MOST_PAGED_PANELS if sheet.legend_only else most_panels
    drafts: dict[int, Draft] = {}

    def copy(node: Figurable, width: float | None, height: float) -> Draft | Compose:
        if isinstance(node, ggplot):
            draft = drafts[id(node)] = Draft.of(node)
            build_plot(draft, width, height, most_panels)
            return draft
        node = _as_rows(node, width, style_of(lead))
        if isinstance(node, Stack):
            height -= _ROW_HEIGHT * (len(node) - 1)
        shares = GridOptions.of(node).widths or [1] * len(node)
        parts = sum(shares) if isinstance(node, Beside) else compat.grid_shape(node)[1]
        items = [
            copy(child, width and width * share / parts, height)
            for child, share in zip(node, shares, strict=True)
        ]
        group = compat.regrouped(items, type(node), like=node)
        GridOptions.change(group, **vars(GridOptions.of(node)))
        return group

    with compat.plotnine_state():
        width = inches[0] if inches else style_of(lead).page_width
        drawing = copy(source, width, GRID_HEIGHT)
    area = next((drafts[id(p)] for p in plots if compat.is_guide_area(p)), None)
    return Built(drawing, sheet, drafts[id(lead)], inches, dpi, area)


def build_plot(
    plot: Draft,
    width: float | None = None,
    height: float = GRID_HEIGHT,
    most_panels: int = MOST_PANELS,
) -> None:
    """Build one working copy, for a width in inches if that is fixed."""
    hints, style = PageHints.of(plot), style_of(plot)
    if width and compat.theme_value(plot.theme, "legend_position") in ("left", "right"):
        width *= 0.7
    _prepare(plot)
    if width and style.page_width and not style.page_height:
        _turn_crowded_bars(plot, int((width - 0.5) * 72 / style.sizes.minimum))
    excerpt = hints.excerpt

    def columns(panels: int) -> int | None:
        if excerpt:
            return excerpt.columns
        size.check_panel_count(panels, most_panels)
        if not has_style(plot):
            return hints.columns
        return size.choose_columns(panels, width, style, hints.columns, height)

    shown = slice(excerpt.start, excerpt.start + excerpt.size) if excerpt else None
    plot.compute(columns, shown)
    _check_zoom(plot)


def _turn_crowded_bars(plot: Any, most_names: int) -> None:
    """A chart lays its bars flat where even upright names would not fit its page."""
    is_zoomed = any(compat.zoom_of(plot, axis) for axis in "xy")
    is_untouched = type(plot.coordinates) is coord_cartesian and not is_zoomed
    has_bars = any(isinstance(part.geom, geom_bar) for part in plot.layers)
    if Origin.of(plot).is_chart and has_bars and is_untouched:
        names = plot.data.get(str(plot.mapping.get("x")), pd.Series())
        if names.dtype == "category" and names.nunique() > most_names:
            plot.coordinates = coord_flip()


def _check_zoom(plot: Draft) -> None:
    """plotnine takes a coord's limits on a discrete axis for its categories."""
    for axis in "xy":
        is_discrete = isinstance(plot.scales.get_scales(axis), scale_discrete)
        is_zoomed = compat.zoom_of(plot, axis) is not None
        if is_discrete and is_zoomed and curve_layers(plot):
            raise InputError(
                f"The {axis} axis lists names or evenly spaced values, so it cannot be "
                "zoomed to a range. Keep to some of them with where=."
            )


def _as_rows(node: Compose, room: float | None, style: Style) -> Compose:
    """A list of plots as rows that suit a width in inches, if there is one."""
    grid, items = GridOptions.of(node), list(node)
    if not grid.is_list:
        return node
    if not grid.ncol:
        size.check_panel_count(len(items), MOST_PANELS)
    columns = grid.ncol or size.choose_columns(len(items), room, style)
    if (stock := compat.wrapped(node, columns)) is not None:
        return stock
    if columns >= len(items):
        return node
    items += [plot_spacer() for _ in range(-len(items) % columns)]
    rows: list[Any] = items
    if columns > 1:
        chunks = (items[at : at + columns] for at in range(0, len(items), columns))
        rows = [compat.regrouped(chunk, Beside) for chunk in chunks]
        for row in rows:
            GridOptions.change(row, widths=grid.widths or [1] * columns)
    stack = compat.regrouped(rows, Stack)
    GridOptions.change(stack, heights=grid.heights)
    return stack


def _prepare(plot: ggplot) -> None:
    """Fit a chart to whatever has been added to it."""
    plot.layers = RecordingLayers(
        part.stat.make_layer(part) if hasattr(part.stat, "make_layer") else part
        for part in plot.layers
    )
    _keep_quantities_apart(plot)
    _share_legend_titles(plot)
    _label_series(plot)
    _accept_names(plot)
    plot.data = _fitted(plot.data, plot, plot.mapping)
    for part in plot.layers:
        if (own := layer_data(part)) is None:
            plot.data = _fitted(plot.data, plot, part.mapping)
        else:
            set_layer_data(part, _fitted(own, plot, part.mapping, plot.mapping))
    for scale in plot.scales:
        if isinstance(stock := compat.transform_of(scale), probability_trans):
            compat.set_transform(scale, _Probability(stock))
    _free_or_fix_scales(plot)


def listed_series(plot: ggplot) -> list[str]:
    """The series that `scale_role` or else the theme puts in an order, if any does."""
    roles, names = Roles.of(plot), Names.of(plot)
    lists = (roles.given, roles.paper, style_of(plot).series)
    # One name alone says nothing of an order.
    return [names.label(name) for own in lists if len(own) > 1 for name in own]


def in_order(items: list[Any], order: list[str], name: Callable[[Any], str]) -> Any:
    """The items, with those that `order` names sorted among their own places."""
    named = [item for item in items if name(item) in order]
    places = iter(sorted(named, key=lambda item: order.index(name(item))))
    return [next(places) if name(item) in order else item for item in items]


def _free_or_fix_scales(plot: ggplot) -> None:
    """Limits for each panel need free scales, and `coord_fixed` needs shared ones."""
    has_own_limits = isinstance(AxisHints.of(plot).limits, Mapping)
    if has_own_limits:
        plot.facet.free = plot.facet.free | {"y": True}
    if isinstance(plot.coordinates, coord_fixed) and any(plot.facet.free.values()):
        if has_own_limits or not Origin.of(plot).is_chart:
            raise InputError(
                "coord_fixed() needs panels that share both axes. Leave out the "
                "facet's scales= and any limits= for single panels, or give the panels "
                "a shape with theme(aspect_ratio=...)."
            )
        plot.facet.free = {"x": False, "y": False}


class _Probability(trans):
    """The logit or probit. mizani's own are the wrong way round, and have no ticks."""

    def __init__(self, stock: probability_trans) -> None:
        tail = 10.0 ** -np.arange(1, 10)
        breaks = np.sort(np.r_[tail, 0.5, 1 - tail])
        super().__init__(domain=(0, 1), breaks_func=lambda limits: breaks)
        self._stock = stock

    def transform(self, x: Any) -> Any:
        # Beyond 1, NaN would send a band's upper edge off the foot of the panel.
        return self._stock.inverse(np.clip(x, 0, 1))

    def inverse(self, x: Any) -> Any:
        return self._stock.transform(x)


def _keep_quantities_apart(plot: Any) -> None:
    """Dash the metrics that a facet added later has brought into one panel."""
    origin, mapping = Origin.of(plot), plot.mapping
    shown = {*compat.facet_names(plot.facet), *map(str, mapping.values())}
    if origin.is_chart and "linetype" not in mapping and any(rlgg_layers(plot)):
        for name in origin.apart:
            count = 0 if name in shown else len(plot.data[name].cat.categories)
            if 1 < count <= len(LINETYPES):
                title = "" if name == "metric" else name.capitalize()
                mapping["linetype"] = name
                plot.labels.linetype = plot.labels.linetype or title
                break


def _label_series(plot: ggplot) -> None:
    """Show the labels of the theme's `[series]` and of `scale_role`."""
    roles = Roles.of(plot)
    for styles in (style_of(plot).series, roles.paper, roles.given):
        plot += Names(titles={n: s.label for n, s in styles.items() if s.label})
    title, name = plot.labels.x or "", AxisHints.of(plot).x_series
    if name and title.endswith(name):
        plot.labels.x = title.removesuffix(name) + Names.of(plot).title(name)


def _accept_names(plot: ggplot) -> None:
    """Let a manual scale name a series by its name, where the data has its label."""
    label, aliases = Names.of(plot).label, Names.of(plot).aliases
    for scale in plot.scales.non_position_scales():
        if not (aliases and isinstance(scale, scale_discrete)):
            continue
        for name in ("breaks", "limits"):
            if isinstance(values := getattr(scale, name), list | tuple):
                setattr(scale, name, [aliases.get(value, value) for value in values])
        if "manual" in type(scale).__name__ and isinstance(scale.palette(0), Mapping):
            values = {label(name): value for name, value in scale.palette(0).items()}  # type: ignore[attr-defined]
            compat.set_palette(scale, values)


def _share_legend_titles(plot: ggplot) -> None:
    """One column in two aesthetics has one legend only under one title."""
    if not Origin.of(plot).is_chart:
        return
    first = "color" if "color" in plot.mapping else "fill"
    column, title = before_stat(plot.mapping).get(first), getattr(plot.labels, first)
    for mapping in (plot.mapping, *(part.mapping for part in plot.layers)):
        for name, own in before_stat(mapping).items():
            is_untitled = name == "linetype" or getattr(plot.labels, name, "") is None
            if name in LOOKS and isinstance(own, str) and own == column and is_untitled:
                setattr(plot.labels, name, title)


def _fitted(data: Any, plot: ggplot, *mappings: Any) -> Any:
    """Data whose mapped columns suit their scales, and the order of listed series."""
    # An axis keeps the order that the chart or the user gave it.
    axes = [str(before_stat(plot.mapping).get(axis)) for axis in "xy"]
    for aesthetic, name in (pair for m in mappings for pair in before_stat(m).items()):
        if isinstance(data, pd.DataFrame) and isinstance(name, str) and name in data:
            column, scale = data[name], plot.scales.get_scales(aesthetic)
            if compat.is_numeric(scale) and column.dtype == "category":
                data = data.assign(**{name: _as_numbers(column, scale)})
            elif aesthetic in LOOKS and name not in axes and column.dtype.kind == "O":
                data = data.assign(**{name: _in_listed_order(column, plot)})
    return data


def _as_numbers(column: pd.Series, scale: Any) -> Any:
    """Give a continuous scale the numbers that an identifier such as `lr` spells."""
    values = column.cat.remove_unused_categories()
    numbers = label_numbers(list(map(str, values.cat.categories)))
    if numbers is None:
        raise InputError(
            f"{type(scale).__name__} needs numbers, but {column.name!r} holds "
            f"{listed(values.cat.categories, 3)}. Use a discrete scale, or map "
            "another column."
        )
    return np.r_[numbers, np.nan][values.cat.codes]


def _in_listed_order(column: pd.Series, plot: ggplot) -> pd.Series:
    """Put the listed series in their order, in the legend and in a group of bars."""
    if not (order := listed_series(plot)):
        return column
    column = column.astype("category")
    levels = list(column.cat.categories)
    # A chart's `labels=` gives an order too, and comes first.
    if len(set(levels) & set(Names.of(plot).aliases.values())) > 1:
        return column
    return column.cat.reorder_categories(in_order(levels, order, str))
