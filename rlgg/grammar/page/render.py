"""From built plots to a finished matplotlib figure."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from itertools import chain
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from plotnine import element_blank, element_text, ggplot, labs, theme

from ...errors import InputError
from .. import compat
from ..compat import Draft, figures, theme_value
from ..compat.guides import Guide, guides_of, move_legend
from ..compute.build import Built, build_plot
from ..compute.layer import rlgg_layers
from ..compute.record import caption_of
from ..compute.settings import PageHints
from ..draw import axes, palette
from ..style.size import AutoGap, Size, check_pixels, crowding
from ..style.style import SIDES, has_style, style_of
from ..style.text import Typefaces, extent_of, plain_part
from . import legend
from .export import PageFigure, output_context, params_of
from .labels import Annotations
from .layout import FIGURE_TEXTS, Page, choose_size, panel_grid, share_room
from .legend import Legend

_NARROW_CAPTION = 26


def render(built: Built) -> PageFigure:
    """Draw built plots. They are used up by this."""
    params = params_of(built.lead.theme)
    with output_context(params):
        palette.check_roles(built.plots)
        legend.choose_looks(built)
        size = choose_size(built)
        # Labels are placed on a picture at this resolution, whatever the format.
        check_pixels((size.width, size.height), built.dpi)
        frame = _frame(built)
        _prepare(built, frame, size)
        ground = theme_value(frame.theme, "plot_background", "facecolor", "white")
        is_bare = compat.is_blank(frame.theme, "plot_background")
        figure = PageFigure(dpi=built.dpi, facecolor="white" if is_bare else ground)
        figure.params, figure.plots = params, [frame]
        FigureCanvasAgg(figure)
        if built.is_composed:
            figures.draw_on(figure, frame)
            figure.delaxes(frame.axs[0])
            # The plots' backgrounds, which are drawn later, reach under its texts.
            for text in figures.drawn_texts(frame, FIGURE_TEXTS):
                text.set_zorder(10**6)
        if built.sheet.legend_only:
            _draw_legend_alone(built, frame)
        else:
            figure.plots += built.plots
            figures.draw_on(figure, built.drawing)
            _draw_page(built, frame, size)
    return figure


def _frame(built: Built) -> Draft:
    """The plot that has the figure's titles, its caption of method and its legend.

    A composition gets an empty plot around it, so that plotnine styles and places these
    just as it does a lone plot's.
    """
    sheet, lead = built.sheet, built.lead
    caption = sheet.caption if built.is_composed else lead.labels.caption
    if caption is None:
        caption = caption_of([p for p in built.plots if p.labels.caption is None])
    if not built.is_composed:
        lead.labels.caption = caption
        return lead
    frame = Draft.view_of(ggplot())
    # rlgg's themes put the legend on top, so any other side has been asked for.
    sides = (_legend_side(plot.theme) for plot in built.plots if has_style(plot))
    asked = next((side for side in sides if side not in ("top", None)), None)
    position = asked or _legend_side(lead.theme) or "top"
    frame.theme = lead.theme + theme(legend_position=position)
    for styled in sheet.themes:
        frame.theme = deepcopy(frame.theme + styled)
    frame.theme += theme(legend_position=_legend_side(frame.theme) or position)
    unused = ("axis_text", "axis_ticks", "axis_title", "panel_border", "panel_grid")
    frame.theme += theme(aspect_ratio="auto", **dict.fromkeys(unused, element_blank()))
    if not sheet.legend_only:
        texts = {name: getattr(sheet, name) for name in compat.ANNOTATIONS}
        frame += labs(**texts | {"caption": caption})
    frame.compute(lambda panels: None)
    compat.finish_axes(frame)
    if area := built.guide_area:
        # This empty plot of the composition shows the shared legend in its middle.
        blank = dict.fromkeys(("axis_line", "panel_background"), element_blank())
        area.theme = frame.theme + theme(legend_position=(0.5, 0.5), **blank)
    return frame


def _legend_side(styled: theme) -> Any:
    position = theme_value(styled, "legend_position")
    return position if position in SIDES else None


def _prepare(built: Built, frame: Draft, size: Size) -> None:
    """Fit each plot's theme, legends and ticks to its share of the figure."""
    plots, cells, shares = built.plots, {}, share_room(built.drawing)
    lone = [] if built.sheet.legend_only else legend.plots_of_one_run(plots)
    colors = len({name for plot in plots for name in palette.color_levels(plot)})
    for plot in dict.fromkeys([frame, *plots]):
        plot.theme += theme(figure_size=(size.width, size.height), dpi=built.dpi)
        # The theme's gaps stay the same in points, at any width of the figure.
        factor = style_of(plot).sizes.width / size.width
        figures.scale_theme_numbers(plot.theme, AutoGap, factor)
    caption = frame.labels.caption or ""
    for plot in plots:
        (across, down), (nrow, ncol) = shares[plot], panel_grid(plot)
        width = size.width * across / ncol
        height = size.panel_height * size.rows * down / nrow
        cells[plot] = width, height
        if has_style(plot):
            _shrink_texts(plot, crowding(width, style_of(plot)), built.is_composed)
        legend.tidy_legends(plot, 1 if plot in lone else colors)
        # Insets choose ticks for their size, and do not repeat the figure's caption.
        for own in compat.insets_of(plot):
            inches = width * (own.right - own.left), height * (own.top - own.bottom)
            PageHints.change(own.obj, inches=inches, figure_caption=caption)
    _prepare_panels(cells)


def _shrink_texts(plot: Draft, crowding: int, is_composed: bool) -> None:
    """Suit the theme's own sizes, and not the user's, to a plot among others."""
    style, styled = style_of(plot), plot.theme
    sizes, weight = style.sizes, style.fonts.panel_title_weight

    def shrink(name: str, own: float, size: float, **more: Any) -> bool:
        if is_own := theme_value(styled, name, "size") == own:
            styled.add_theme(theme(**{name: element_text(size=size, **more)}))
        return is_own

    if is_composed:
        # In a composition, a plot's title is a panel's title.
        if shrink("plot_title", sizes.title, sizes.text, weight=weight):
            styled += theme(plot_title_position="panel")
        shrink("plot_subtitle", sizes.text, sizes.small)
    if crowding:
        small = max(sizes.small - crowding, sizes.minimum)
        shrink("strip_text_x", sizes.text, small)
        for axis in "xy":
            shrink(f"axis_text_{axis}", sizes.small, small)
            if isinstance(gap := theme_value(styled, f"panel_spacing_{axis}"), AutoGap):
                styled += theme(**{f"panel_spacing_{axis}": gap / (1 + crowding)})


def _prepare_panels(cells: Mapping[Draft, tuple[float, float]]) -> None:
    """Choose ranges and ticks, for cells this wide with panels this tall, in inches."""
    for plot in cells:
        axes.train_scales(plot)
    narrowest = axes.share_x_ranges({plot: cell[0] for plot, cell in cells.items()})
    for plot, (width, height) in cells.items():
        y_axis = 4 * style_of(plot).sizes.small / 72
        axes.choose_ticks(plot, (narrowest[plot] - y_axis, height))
        for part in rlgg_layers(plot):
            part.result.plot, part.result.panel_width = plot, max(width - y_axis, 0.5)


def _draw_page(built: Built, frame: Draft, size: Size) -> None:
    """Give drawn plots their legends and fonts, and lay them out."""
    page, common, shared = Page(built, frame, size), built.guide_area or frame, []
    # The guides that each plot's layout places, and those that go in its panels.
    beside, inside = (defaultdict[Draft, list[Guide]](list) for _ in range(2))
    for plot in built.plots:
        # A layer with `parse=True` is set as maths, whatever the theme says.
        parsed = {part.zorder for part in plot.layers if part.geom.params.get("parse")}
        for text in (text for ax in plot.axs for text in ax.texts):
            text.set_parse_math(text.get_parse_math() or text.get_zorder() in parsed)
        place = legend.legend_place(plot, built)
        if place == "shared" and _legend_side(plot.theme):
            shared.append(_guides_of(plot, common))
        elif place != "none":
            for guide in _guides_of(plot, plot):
                is_free = place == "panel" and guide.keys and not guide.stock.position
                (inside if is_free else beside)[plot].append(guide)
    beside[common] += legend.merged(shared, built.lead)
    fonts = _choose_fonts(frame, chain(*beside.values(), *inside.values()))
    for host in filter(beside.get, beside):
        fits = has_style(host) or built.is_composed
        page.legends[host] = Legend(host, beside[host], fonts, size, fits)
    for plot in built.plots:
        in_panels = Legend(plot, inside[plot], fonts, size)
        page.annotations.append(Annotations(plot, in_panels))
    page.lay_out()
    fonts.report()
    frame.figure.set_layout_engine(page)


def _draw_legend_alone(built: Built, frame: Draft) -> None:
    """Draw the shared legend, and cut the figure to its size."""
    own = (_guides_of(plot, frame, in_one_box=True) for plot in built.plots)
    if not (shared := legend.merged(own, built.lead)):
        raise InputError(
            "legend_of() got a plot with no legend. Map a column to color, as with "
            "color='algo'."
        )
    figure, fonts = frame.figure, _choose_fonts(frame, shared)
    margin = 2 * figure.dpi / 72
    (box,) = Legend(frame, shared, fonts, None).draw(figure.bbox.width - 2 * margin)
    fonts.report()
    size = extent_of(figure.add_artist(box)).size + 2 * margin
    figure.set_size_inches(*size / figure.dpi)
    move_legend(box, (margin, size[1] - margin), figure.transFigure)
    figure.set_layout_engine(None)


def _guides_of(plot: Draft, host: Draft, in_one_box: bool = False) -> list[Guide]:
    own = guides_of(plot, host, in_one_box)
    legend.size_keys(plot)
    if PageHints.of(plot).excerpt:
        return legend.for_panels(own, plot, plot.layout.layout["PANEL"])
    return own


def _choose_fonts(frame: Draft, guides: Iterable[Guide]) -> Typefaces:
    drawn = [text for text in frame.figure.findobj(Text) if text.get_text()]
    waiting = [Text(text=words) for g in guides for words in (g.title, *g.labels)]
    fonts = Typefaces(map(plain_part, drawn + waiting), style_of(frame).fonts.family)
    for text in drawn:
        fonts.apply(text)
    return fonts


def draw_in_foreign_composition(plot: ggplot) -> Figure:
    """Draw a plot that is part of plotnine's own composition, or is an inset."""
    draft, room = Draft.view_of(plot), PageHints.of(plot)
    with output_context():
        build_plot(draft)
        palette.assign_looks([draft])
        caption = caption_of([draft])
        if draft.labels.caption is None and caption != room.figure_caption:
            draft.labels.caption = textwrap.fill(caption, _NARROW_CAPTION)
        legend.tidy_legends(draft, len(palette.color_levels(draft)))
        _prepare_panels({draft: room.inches})
        figure = draft.draw()
        figure.add_artist(Annotations(draft)).set_zorder(-10_000)
    return figure


def style_foreign_plot(plot: ggplot) -> None:
    """Give the palette, ticks and fonts to a built plot that plotnine is drawing."""
    palette.assign_looks([plot])
    width, height = theme_value(plot.theme, "figure_size")
    axes.choose_ticks(plot, (width / plot.facet.ncol, 0.7 * height / plot.facet.nrow))
    if not isinstance(plot.figure, PageFigure):
        # plotnine has made this figure, and hands it to the user itself.
        plot.figure.__class__ = PageFigure
        plot.figure.params = params_of(plot.theme)  # type: ignore[attr-defined]
