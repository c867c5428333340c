"""From a plot or composition to working copies, computed and arranged in a grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd
from matplotlib.figure import Figure
from plotnine import coord_cartesian, coord_flip, geom_bar, ggplot
from plotnine.composition import Beside, Compose, Stack, plot_spacer
from plotnine.scales.scale_discrete import scale_discrete

from ...errors import InputError
from .. import compat
from ..compat import Draft, plots_in
from ..style.size import (
    GRID_HEIGHT,
    MOST_PAGED_PANELS,
    MOST_PANELS,
    check_dpi,
    check_panel_count,
    choose_columns,
    chosen_size,
)
from ..style.style import Style, has_style, style_of
from .layer import curve_layers
from .prepare import prepare
from .settings import (
    GridOptions,
    Origin,
    PageHints,
    Sheet,
    set_state,
    state_of,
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
    plots, sheet = list(plots_in(source)), _whole_sheet(source)
    real = [plot for plot in plots if not isinstance(plot, plot_spacer)] or plots
    lead = next(filter(has_style, real), real[0])
    composed = isinstance(source, Compose)
    sizes = (chosen_size(t, composed) for t in (*sheet.themes[::-1], real[-1].theme))
    size = sheet.size or next(filter(None, sizes), None)
    themes = (*sheet.themes[::-1], (real[-1] if has_style(real[-1]) else lead).theme)
    resolutions = (compat.theme_value(t, "dpi") for t in themes)
    dpi = next(value for value in resolutions if value is not None)
    check_dpi(dpi)
    most_panels = MOST_PAGED_PANELS if sheet.legend_only else most_panels
    drafts: dict[int, Draft] = {}

    def copy(node: Figurable, width: float | None, height: float) -> Draft | Compose:
        if isinstance(node, ggplot):
            draft = drafts[id(node)] = Draft.of(node)
            build_plot(draft, width, height, most_panels)
            return draft
        node = as_rows(node, width, style_of(lead))
        if isinstance(node, Stack):
            height -= _ROW_HEIGHT * (len(node) - 1)
        shares = state_of(node).grid.widths or [1] * len(node)
        parts = sum(shares) if isinstance(node, Beside) else compat.grid_shape(node)[1]
        items = [
            copy(child, width and width * share / parts, height)
            for child, share in zip(node, shares, strict=True)
        ]
        group = compat.regrouped(items, type(node), like=node)
        set_state(group, grid=state_of(node).grid)
        return group

    with compat.plotnine_state():
        width = size[0] if size else style_of(lead).page_width
        drawing = copy(source, width, GRID_HEIGHT)
    area = next((drafts[id(p)] for p in plots if compat.is_guide_area(p)), None)
    return Built(drawing, sheet, drafts[id(lead)], size, dpi, area)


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
    prepare(plot)
    if width and style.page_width and not style.page_height:
        _turn_crowded_bars(plot, int((width - 0.5) * 72 / style.sizes.minimum))
    excerpt = state_of(plot).excerpt

    def columns(panels: int) -> int | None:
        if excerpt:
            return excerpt.columns
        check_panel_count(panels, most_panels)
        if not has_style(plot):
            return hints.columns
        return choose_columns(panels, width, style, hints.columns, height)

    shown = slice(excerpt.start, excerpt.start + excerpt.size) if excerpt else None
    plot.compute(columns, shown)
    _check_zoom(plot)


def _turn_crowded_bars(plot: Draft, most_names: int) -> None:
    """A chart lays its bars flat where even upright names would not fit its page."""
    data: Any = plot.data
    is_untouched = type(plot.coordinates) is coord_cartesian and not any(
        compat.zoom_of(plot, axis) for axis in "xy"
    )
    has_bars = any(isinstance(part.geom, geom_bar) for part in plot.layers)
    if Origin.of(plot).is_chart and has_bars and is_untouched:
        names = data.get(str(plot.mapping.get("x")), pd.Series())
        if names.dtype == "category" and names.nunique() > most_names:
            plot.coordinates = coord_flip()


def _check_zoom(plot: Draft) -> None:
    """plotnine takes a coord's limits on a discrete axis for its categories."""
    for axis in "xy":
        limits = compat.zoom_of(plot, axis)
        is_discrete = isinstance(plot.scales.get_scales(axis), scale_discrete)
        if is_discrete and limits is not None and curve_layers(plot):
            raise InputError(
                f"The {axis} axis lists names or evenly spaced values, so it cannot be "
                "zoomed to a range. Keep to some of them with where=."
            )


def _whole_sheet(item: Figurable) -> Sheet:
    """What `compose` was told, and then `plot_annotation`."""
    sheet = state_of(item).sheet
    if isinstance(item, ggplot):
        return sheet
    texts, styled = compat.annotation_of(item)
    changes: dict[str, Any] = {**texts, "themes": (*styled, *sheet.themes)}
    if compat.keeps_own_guides(item):
        changes["legend"] = "plot"
    return replace(sheet, **changes)


def as_rows(node: Compose, room: float | None, style: Style) -> Compose:
    """A list of plots as rows that suit a width in inches, if there is one."""
    grid, items = state_of(node).grid, list(node)
    if not grid.is_list:
        return node
    if not grid.ncol:
        check_panel_count(len(items), MOST_PANELS)
    columns = grid.ncol or choose_columns(len(items), room, style)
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
            set_state(row, grid=GridOptions(widths=grid.widths or [1] * columns))
    stack = compat.regrouped(rows, Stack)
    set_state(stack, grid=GridOptions(heights=grid.heights))
    return stack


def panel_grid(item: Any) -> tuple[int, int]:
    """The rows and columns of panels in a built plot or composition."""
    if not isinstance(item, Compose):
        return int(item.facet.nrow), int(item.facet.ncol)
    rows, columns = zip(*map(panel_grid, item), strict=True)
    if isinstance(item, Beside):
        return max(rows), sum(columns)
    if isinstance(item, Stack):
        return sum(rows), max(columns)
    down, across = compat.grid_shape(item)
    return down * max(rows), across * max(columns)


def share_room(item: Any, width: float = 1, height: float = 1) -> dict[Any, Any]:
    """Size a built composition's items, by default for their numbers of panels.

    Returns the shares of the figure's width and height that each plot gets.
    """
    if not isinstance(item, Compose):
        return {item: (width, height)}
    grid, (down, across) = state_of(item).grid, compat.grid_shape(item)
    rows, columns = zip(*map(panel_grid, item), strict=True)
    widths: Sequence[float] = [1] * across
    heights: Sequence[float] = [1] * down
    if isinstance(item, Beside) and across == len(item):
        widths = grid.widths or columns
    elif isinstance(item, Stack) and down == len(item):
        heights = grid.heights or rows
    compat.set_shares(item, widths, heights)
    rooms: dict[Any, Any] = {}
    for index, child in enumerate(item):
        wide = widths[index % across] / sum(widths)
        tall = heights[index // across] / sum(heights)
        rooms |= share_room(child, width * wide, height * tall)
    return rooms
