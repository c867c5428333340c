"""A tall grid as several pages, and a legend as a figure of its own."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from plotnine import facet_grid, ggplot
from plotnine.composition import Compose

from ..errors import InputError
from . import compat
from .compose import compose
from .compute.build import Figurable, build
from .compute.intake import panels_in
from .compute.settings import Excerpt, Names, PageHints, Sheet
from .draw.axes import train_scales
from .plot import promote
from .style.size import MOST_PAGED_PANELS, MOST_PANELS, page_columns, page_rows
from .style.style import style_of


def pages(plot: ggplot) -> list[ggplot]:
    """Split a plot of up to 1,000 panels into plots that each fit a page.

    A series has the same colour on every page, and an axis that the panels share has
    the same range. `save` writes the list as one PDF.

    Parameters
    ----------
    plot
        A plot with facets. Add its theme first, since that says how much a page holds.
        `facet_wrap(ncol=, nrow=)` sets the columns and rows of each page.

    Examples
    --------
    >>> from plotnine import facet_wrap
    >>> plot = rl.learning_curve(rl.datasets.benchmark(), "score", color="algo")
    >>> plot += [facet_wrap("env", ncol=2, nrow=2), rl.theme_paper("icml")]
    >>> parts = rl.pages(plot)
    >>> len(parts)
    2
    >>> rl.save(parts, "appendix.pdf")
    """
    if not isinstance(plot, ggplot):
        raise InputError(
            f"pages() splits one plot with facets, but got a {type(plot).__name__}. "
            "Call it on the tall plot, and compose each page afterwards."
        )
    page = promote(deepcopy(plot))
    if PageHints.of(plot).excerpt or not compat.facet_names(plot.facet):
        return [page]
    rows, columns = compat.take_wrap_shape(page.facet)
    built = build(page, MOST_PAGED_PANELS)
    whole, style = built.lead, style_of(plot)
    count = len(panels := panels_in(whole.layout))
    width, height = built.size or (style.page_width, style.page_height)
    if isinstance(whole.facet, facet_grid):
        columns = whole.facet.ncol
    columns = columns or page_columns(count, width, style, PageHints.of(plot).columns)
    title = max((panel.name for panel in panels), key=len)
    fitting = page_rows(columns, width, height, style, title)
    rows = rows or min(fitting, MOST_PANELS // columns)
    size = max(rows, 1) * columns
    if count <= size:
        return [promote(deepcopy(plot))]
    # Each page has the colours, sizes and line types of the whole.
    scale: Any
    for scale in whole.scales.non_position_scales():
        if not scale.is_empty():
            scale.limits = scale.final_limits
        own = page.scales.get_scales(scale.aesthetics[0])
        page.scales[:] = [*(s for s in page.scales if s is not own), scale]
    page += Names(elsewhere=tuple(name for panel in panels for name in panel.names))
    train_scales(whole)
    ranges = {}
    for axis in "xy":
        scale, *others = getattr(whole.layout, f"panel_scales_{axis}")
        if not others and (ends := compat.trained_range(scale)):
            ranges[axis] = ends
    excerpts = (Excerpt(at, size, columns, ranges) for at in range(0, count, size))
    return [page + PageHints(excerpt=excerpt) for excerpt in excerpts]


def legend_of(plot: Figurable) -> Compose:
    """The legend of a plot or composition, as a figure of just its size.

    Parameters
    ----------
    plot
        A plot or composition, or what `pages` gave. Its legend is drawn even if its
        theme says `legend="none"`.

    Examples
    --------
    >>> runs = rl.datasets.seeds()
    >>> plot = rl.learning_curve(runs, "eval/reward", color="algo", facet="env")
    >>> plot += rl.theme_paper("neurips", legend="none")
    >>> rl.save(plot, "curves.pdf")
    >>> rl.save(rl.legend_of(plot), "legend.pdf")
    """
    if isinstance(plot, list) and plot and PageHints.of(plot[0]).excerpt:
        plot = deepcopy(plot[0])
        PageHints.change(plot, excerpt=None)
    figure = deepcopy(compose(plot))
    for part in compat.plots_in(figure):
        # They may be those of each page, and too few for the whole.
        compat.take_wrap_shape(part.facet)
    Sheet.change(figure, legend_only=True)
    return figure
