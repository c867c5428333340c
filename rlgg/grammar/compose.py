"""Several plots as one figure, a tall grid as several, and a legend by itself."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

from plotnine import facet_grid, ggplot, labs
from plotnine.composition import Compose, plot_spacer

from ..errors import InputError, counted, one_of, warn
from . import compat
from .compute.build import Figurable, build
from .compute.intake import panels_in
from .compute.settings import Excerpt, GridOptions, Names, PageHints, Sheet
from .draw.axes import train_scales
from .plot import PlotRow, adopted, joint_sheet, promote
from .style.size import (
    MOST_PAGED_PANELS,
    MOST_PANELS,
    checked_size,
    page_columns,
    page_rows,
)
from .style.style import is_within, style_of


def compose(
    plots: Figurable | Iterable[Figurable],
    *,
    title: str | None = None,
    subtitle: str | None = None,
    caption: str | None = None,
    size: tuple[float, float] | None = None,
    ncol: int | None = None,
    legend: Literal["shared", "panel", "none"] = "shared",
    widths: Sequence[float] | None = None,
    heights: Sequence[float] | None = None,
    tags: str | Sequence[str] | None = None,
) -> Compose:
    """Put plots in one figure, with one title and one colour for each series.

    The result is a plotnine composition: `&` adds to every plot, and `|` and `/` go on
    working.

    Parameters
    ----------
    plots
        A list, which fills a grid row by row, or an arrangement like `(a | b) / c`.
    title
        The title of the whole figure. A long one wraps.
    subtitle
        A line under the title.
    caption
        It replaces the one that says what was done to the data, and `""` leaves that
        out.
    size
        Width and height in inches. By default it suits the grid and the theme.
    ncol
        The number of columns for a list. By default it suits the theme's width.
    legend
        `"shared"` merges the plots' legends into one. `"panel"` gives each panel its
        own, in its emptiest corner or under it.
    widths
        The relative widths of the columns, such as `[2, 1]`. By default each plot's
        room follows its number of columns of panels.
    heights
        The relative heights of the rows. By default they follow the rows of panels.
    tags
        `"a"` marks the plots (a), (b) and so on; `"A"` and `"1"` work too, and so does
        a list of texts. An item of a list, or another `compose()`, gets one tag.

    Examples
    --------
    >>> run = rl.datasets.single_run()
    >>> panels = [rl.learning_curve(run, key) for key in ("reward", "kl", "entropy")]
    >>> rl.save(rl.compose(panels, title="One run"), "run.png")
    """
    one_of("legend", legend, ("shared", "panel", "none"))
    if ncol is not None and not (isinstance(ncol, Integral) and ncol >= 1):
        raise InputError(f"ncol={ncol!r} is not a whole number from 1 up.")
    if isinstance(plots, Compose):
        composition = adopted(deepcopy(plots))
        sheet, grid = Sheet.of(plots), GridOptions.of(plots)
        if ncol is not None and not grid.is_list:
            raise InputError("ncol= arranges a list. Pass [a, b, c], or leave it out.")
    else:
        items: list[Any] = list(plots) if isinstance(plots, Iterable) else [plots]
        wrong = [type(p).__name__ for p in items if not isinstance(p, ggplot | Compose)]
        if wrong or not items:
            got = f"a {wrong[0]}" if wrong else "no plots"
            raise InputError(f"compose() got {got}. Pass plots or compositions.")
        composition = PlotRow(items)
        sheet, grid = joint_sheet(items), GridOptions(is_list=True)
    texts = {"title": title, "subtitle": subtitle, "caption": caption}
    changes: dict[str, Any] = {k: v for k, v in texts.items() if v is not None}
    for name in changes:
        if (inner := getattr(sheet, name)) and not isinstance(plots, Compose):
            warn(
                f"A figure has one {name}, so {inner!r} of an inner compose() is left "
                f"out. Give it to a plot, with labs({name}=...)."
            )
    changes |= {"size": checked_size("size", size)} if size is not None else {}
    changes |= {"legend": legend} if legend != "shared" else {}
    shares = {"widths": widths, "heights": heights}
    given: Any = {k: _checked_shares(k, v) for k, v in shares.items() if v is not None}
    grid = replace(grid, is_unit=True, ncol=ncol or grid.ncol, **given)
    if grid.widths or grid.heights:
        grid = _with_columns(grid, composition)
    Sheet.change(composition, **vars(sheet) | changes)
    GridOptions.change(composition, **vars(grid))
    if tags is not None:
        composition = deepcopy(composition)
        _tag(composition, tags)
    return composition


def _with_columns(grid: GridOptions, composition: Compose) -> GridOptions:
    """A list's shares imply its columns, and an arrangement's must match them."""
    widths, heights = grid.widths or (), grid.heights or ()
    count, ncol = len(composition), grid.ncol
    if grid.is_list:
        ncol = ncol or len(widths) or math.ceil(count / len(heights))
        rows, columns = math.ceil(count / ncol), min(ncol, count)
    else:
        rows, columns = compat.grid_shape(composition)
    for name, shares, wanted, kind, inner in (
        ("widths", widths, columns, "column", "row"),
        ("heights", heights, rows, "row", "column"),
    ):
        if shares and len(shares) != wanted:
            raise InputError(
                f"{name}= has {len(shares)} numbers, and the plots stand in "
                f"{counted(wanted, kind)}. Give one for each. To size an inner "
                f"{inner}, call compose(..., {name}=) on it."
            )
    return replace(grid, ncol=ncol)


def _checked_shares(name: str, shares: object) -> tuple[float, ...]:
    numbers = tuple(shares) if isinstance(shares, Iterable) else ()
    if not numbers or not all(map(is_within, numbers)):
        raise InputError(
            f"{name}={shares!r} is not a list of numbers above 0, such as [2, 1]."
        )
    return tuple(map(float, numbers))


def _tag(composition: Compose, tags: Any) -> None:
    parts = list(_tagged_parts(composition))
    if isinstance(tags, str) or not isinstance(tags, Iterable):
        one_of("tags", tags, ("a", "A", "1"))
        # After z come aa and bb.
        letters = [chr(ord(tags) + n % 26) * (n // 26 + 1) for n in range(len(parts))]
        texts = [f"({n if tags == '1' else a})" for n, a in enumerate(letters, start=1)]
    elif len(texts := [str(tag) for tag in tags]) != len(parts):
        raise InputError(
            f"tags= has {len(texts)} texts, and the figure has {len(parts)} parts. "
            "Give one for each, with '' for none."
        )
    for plots, text in zip(parts, texts, strict=True):
        if len(plots) == 1:
            plots[0] += labs(tag=text)
        elif text:
            for number, plot in enumerate(plots, start=1):
                own = plot.labels.tag or f"plot {number}"
                plot += PageHints(name=f"{text} {own}")
            # An inner compose() may have tagged these plots too.
            plots[0] += labs(tag=f"{text} {plots[0].labels.tag or ''}".rstrip())


def _tagged_parts(node: Compose) -> Iterator[list[ggplot]]:
    """The plots of each part that gets a tag."""
    for item in node:
        is_part = GridOptions.of(node).is_list or GridOptions.of(item).is_unit
        real = [p for p in compat.plots_in(item) if not isinstance(p, plot_spacer)]
        if isinstance(item, Compose) and not is_part:
            yield from _tagged_parts(item)
        elif real:
            yield real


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
