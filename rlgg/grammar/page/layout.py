"""Choosing a figure's size, laying it out, and settling its height.

plotnine's layout is run again whenever wrapped text, or a legend under a panel,
changes what the plots need.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import LayoutEngine
from matplotlib.transforms import Bbox
from plotnine import geom_bar, ggplot
from plotnine.composition import Beside, Compose, Stack
from plotnine.scales.scale_discrete import scale_discrete

from ...errors import InputError, warn
from ..compat import (
    ANNOTATIONS,
    Draft,
    axis_on,
    figures,
    grid_shape,
    is_blank,
    set_shares,
)
from ..compute.build import Built
from ..compute.layer import rlgg_layers
from ..compute.settings import GridOptions, PageHints
from ..style.size import LONGEST_SIDE, TALLEST_PAGE, Size, figure_size
from ..style.style import has_style, style_of
from ..style.text import extent_of
from .fitting import TextFitter
from .labels import Annotations
from .legend import Legend

# The theme's elements for the texts of a whole figure.
FIGURE_TEXTS = "|".join(f"plot_{name}" for name in ANNOTATIONS)
_MOST_PASSES = 9
# In inches. A figure grows beyond its page before a panel gets lower than this.
_LOWEST_PANEL = 0.28
# The inches to which a figure for a screen grows for the names along its x axis.
_WIDEST_FOR_NAMES = 20


def panel_grid(item: Any) -> tuple[int, int]:
    """The rows and columns of panels in a built plot or composition."""
    if not isinstance(item, Compose):
        return int(item.facet.nrow), int(item.facet.ncol)
    rows, columns = zip(*map(panel_grid, item), strict=True)
    if isinstance(item, Beside):
        return max(rows), sum(columns)
    if isinstance(item, Stack):
        return sum(rows), max(columns)
    down, across = grid_shape(item)
    return down * max(rows), across * max(columns)


def share_room(item: Any, width: float = 1, height: float = 1) -> dict[Any, Any]:
    """Size a built composition's items, by default for their numbers of panels.

    Returns the shares of the figure's width and height that each plot gets.
    """
    if not isinstance(item, Compose):
        return {item: (width, height)}
    grid, (down, across) = GridOptions.of(item), grid_shape(item)
    rows, columns = zip(*map(panel_grid, item), strict=True)
    widths: Sequence[float] = [1] * across
    heights: Sequence[float] = [1] * down
    if isinstance(item, Beside) and across == len(item):
        widths = grid.widths or columns
    elif isinstance(item, Stack) and down == len(item):
        heights = grid.heights or rows
    set_shares(item, widths, heights)
    rooms: dict[Any, Any] = {}
    for index, child in enumerate(item):
        wide = widths[index % across] / sum(widths)
        tall = heights[index // across] / sum(heights)
        rooms |= share_room(child, width * wide, height * tall)
    return rooms


def choose_size(built: Built) -> Size:
    """The size that suits the panels, and the names and rows that they list."""
    style, plots = style_of(built.lead), built.plots
    rows, columns = (1, 1) if built.sheet.legend_only else panel_grid(built.drawing)
    excerpt, em = PageHints.of(built.drawing).excerpt, style.sizes.text / 72
    full_rows = excerpt.size // columns if excerpt else rows
    size = figure_size(full_rows, columns, style, built.size)
    # The last page is shorter, with panels like those of the others.
    size.height -= (1 - rows / full_rows) * (size.height - 4 * em)
    size.rows = rows
    if size.fixed:
        return size
    listed = [PageHints.of(plot).rows for plot in plots]
    wanted = [2.1 * em * (n + 0.6) if n else size.panel_height for n in listed]
    size.give_panels(max(wanted))
    # A list cannot be squeezed to fit a page.
    size.tallest = LONGEST_SIDE if any(listed) else size.tallest
    em = style.sizes.small / 72
    across, down = (max(_names_along(plot, side) for plot in plots) for side in "xy")
    if not style.page_width:
        # Upright names stand closer than a list is read, beside six ems for the y axis.
        wide = min(columns * (1.3 * across + 6) * em, _WIDEST_FOR_NAMES)
        size.width = max(size.width, round(wide, 2))
    most = size.panel_height + (size.tallest - size.height) / rows
    size.give_panels(max(size.panel_height, min(1.7 * em * down, most)))
    return size


def _names_along(plot: Draft, side: str) -> float:
    """The most names on a panel's horizontal or upright axis, or bars with values."""
    if not has_style(plot) or is_blank(plot.theme, f"axis_text_{side}"):
        return 0
    axis = axis_on(side, plot)
    scales = getattr(plot.layout, f"panel_scales_{axis}")
    named = (s for s in scales if isinstance(s, scale_discrete) and not s.is_empty())
    count = max((len(scale.get_breaks()) for scale in named), default=0)
    if axis == "x" and any(part.name == "geom_value" for part in rlgg_layers(plot)):
        rows = [p.data for p in plot.layers if isinstance(p.geom, geom_bar)]
        if rows := [own for own in rows if len(own)]:
            bars = pd.concat(rows).groupby("PANEL", observed=True)["x"].nunique()
            # A value is set smaller than a name.
            return max(count, 0.8 * bars.max())
    return count


class Page(LayoutEngine):
    """A layout engine that runs once, and again only if the figure is resized."""

    _adjust_compatible = False
    _colorbar_gridspec = False

    def __init__(self, built: Built, frame: Draft, size: Size) -> None:
        """`frame` has the figure's titles: a lone plot, or one around a composition."""
        super().__init__()
        self._built, self._frame, self._size = built, frame, size
        self._figure, self._style = frame.figure, style_of(built.lead)
        self._margins = figures.margins_of(built.lead.theme)
        self._laid_out_at: tuple[float, ...] = ()
        self._fitters = {p: TextFitter(p) for p in dict.fromkeys([frame, *built.plots])}
        self.annotations: list[Annotations] = []
        self.legends: dict[Draft, Legend] = {}

    def execute(self, fig: Figure) -> None:
        width, height = fig.get_size_inches()
        if (width, height) != self._laid_out_at:
            self._lay_out(width, height, grow=False)

    def lay_out(self) -> None:
        """The first layout, which also settles the height."""
        size = self._size
        self._fit_to_room()
        if not size.fixed:
            self._suit_aspect()
        width, height = (size.width, size.height) if size.fixed else self._with_titles()
        self._lay_out(round(width, 4), height, grow=not size.fixed)
        for each in self.annotations:
            each.report()
        height = self._figure.get_figheight()
        if self._style.page_width and not size.fixed and height > TALLEST_PAGE:
            warn(
                f"The figure is {height:.1f} inches tall, which is more than a page. "
                "Use width='text', or split its panels with pages()."
            )

    def _suit_aspect(self) -> None:
        """Panels of a fixed shape get the height for their width, within reason."""
        size, shapes = self._size, list(map(figures.panel_shape, self._built.plots))
        if all(shapes):
            inner = size.width - 4 * self._style.sizes.text / 72
            width = inner / panel_grid(self._built.drawing)[1]
            size.give_panels(min(max(shapes) * width, 2 * size.panel_height))
        if any(shapes):
            # More height would only leave a gap.
            size.height, size.panel_height = min(size.height, size.tallest), 0

    def _with_titles(self) -> tuple[float, float]:
        """The panels' size, and what the figure's titles and legends add to it."""
        size, dpi = self._size, self._figure.dpi
        width, height, gap = size.width, size.height, 0.6 * self._style.sizes.text / 72
        rows = figures.drawn_texts(self._frame, FIGURE_TEXTS)
        if legend := self.legends.get(self._frame):
            rows += [own.box for own in legend.on("top", "bottom").values()]
            for own in legend.on("left", "right").values():
                across, down = extent_of(own.box).size / dpi
                width += 0 if self._style.page_width else across + gap
                height = max(height, down + 4 * gap)
        height += sum(extent_of(row).height / dpi + gap for row in rows)
        return width, min(height, size.tallest)

    def _lay_out(self, width: float, height: float, grow: bool) -> None:
        built, size, dpi = self._built, self._size, self._figure.dpi
        for passes_left in reversed(range(_MOST_PASSES)):
            # Fiftieths of an inch are whole pixels at the usual resolutions.
            height = round(height * 50) / 50 if grow else height
            if not self._lay_out_plots(width, height):
                if grow and passes_left > _MOST_PASSES // 2:
                    height *= 1.5
                    continue
                raise InputError(
                    f"At {width:g} by {height:g} inches, the figure's text leaves no "
                    "room for its panels. Make it larger, or give it fewer panels or "
                    "series."
                )
            if passes_left and self._fit_to_room() + _align_columns(built.drawing):
                continue
            panels = [ax.bbox.height for plot in built.plots for ax in plot.axs]
            more = self._growth(height, float(np.median(panels)) / dpi)
            if passes_left and grow and more > 0.02:
                height += more
                continue
            taken = {each: each.arrange() for each in self.annotations}
            wanted = max(taken[each] or each.lacking() for each in taken) / dpi
            if len(panels) > 1:
                wanted = min(wanted, max(size.tallest - 0.02 - height, 0))
            if not any(taken.values()) and not (grow and wanted > 0.01):
                break
            height += wanted if grow else 0
        for fitter in self._fitters.values():
            fitter.finish()
        for host, legend in self.legends.items():
            has_title = bool(figures.drawn_texts(host, "plot_(sub)?title"))
            legend.align(host is self._frame and has_style(host) and has_title)
        self._laid_out_at = tuple(self._figure.get_size_inches())

    def _growth(self, height: float, panel: float) -> float:
        """The inches to add for short panels: within the page, if they can be read."""
        size = self._size
        if panel >= 0.85 * size.panel_height:
            return 0
        wanted = min(size.rows * (size.panel_height - panel), size.tallest - height)
        return max(wanted, size.rows * (min(_LOWEST_PANEL, size.panel_height) - panel))

    def _fit_to_room(self) -> bool:
        """Wrap texts and legends, and say if the layout must run again."""
        changes = [fitter.fit() for fitter in self._fitters.values()]
        return any(changes + [each.fit_beside() for each in self.legends.values()])

    def _lay_out_plots(self, width: float, height: float) -> bool:
        """Run plotnine's layout, and say if there is room for the panels."""
        built, frame = self._built, self._frame
        self._figure.set_size_inches(width, height)
        for plot in self._fitters:
            figures.change_drawn_theme(plot, figure_size=(width, height))
        if not figures.lay_out(frame):
            return False
        if not built.is_composed:
            return True
        # The plots keep margins of their own, which reach back over the frame's.
        pixels = np.tile(self._figure.bbox.size, 2)
        edges = figures.panel_grid_of(frame).bbox.extents - self._margins * pixels[0]
        figures.confine(built.drawing, np.clip(edges / pixels, 0, 1))
        return figures.lay_out(built.drawing)


def _align_columns(drawing: Any) -> bool:
    """Pad a grid's plots to their column's widest margins, and say if any had to be.

    plotnine aligns only the grid's outer edges.
    """
    rows: Any = list(drawing) if isinstance(drawing, Stack) else []
    is_grid = all(
        isinstance(row, Beside)
        and len(row) == len(rows[0])
        and all(isinstance(plot, ggplot) for plot in row)
        for row in rows
    )
    changed = False
    for column in zip(*rows if is_grid else [], strict=True):
        inner = [Bbox.union([ax.bbox for ax in plot.axs]).intervalx for plot in column]
        outer = [figures.plot_area(plot).intervalx for plot in column]
        gaps = abs(np.subtract(inner, outer))
        for plot, lacking in zip(column, gaps.max(axis=0) - gaps, strict=True):
            for side, pixels in zip(("left", "right"), lacking, strict=True):
                if pixels > 1:
                    figures.widen(plot, f"plot_margin_{side}", pixels)
                    changed = True
    return changed
