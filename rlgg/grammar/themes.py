"""The themes, for a screen or a venue's page, and the roles that they give a look."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from plotnine import (
    element_blank,
    element_line,
    element_rect,
    element_text,
    ggplot,
    theme,
)

from ..errors import InputError, check_names, one_of
from .compat import Draft, figures
from .compute.settings import Roles
from .page.export import OUTPUT_PARAMS
from .page.legend import size_keys
from .page.render import style_foreign_plot
from .plot import promote
from .style.size import LONGEST_SIDE, AutoGap, AutoKey, AutoSize
from .style.style import SIDES, THEMES, Style, is_within, load_style, series_style
from .style.text import first_installed, maths_params

LegendOption = Literal["shared", "panel", "top", "bottom", "left", "right", "none"]
# TeX's units of length, in inches.
_UNITS = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}


class StyledTheme(figures.SetupHook):
    """A complete theme that also holds the palette, the roles and the page."""

    def __init__(self, style: Style, legend: LegendOption | None, math: bool) -> None:
        one_of("legend", legend, (None, "shared", "panel", *SIDES, "none"))
        one_of("math", math, (False, True))
        super().__init__(style.sizes.text, first_installed(style.fonts.family))
        place: Any = "shared" if legend in SIDES else legend
        self.style = replace(style, legend=place, math=math)
        side, em = legend if legend in (*SIDES, "none") else "top", style.sizes.small
        self.add_theme(_elements(style, side))
        self.add_theme(figures.far_axis_margins(text=0.3 * em, title=0.5 * em))

    @property
    def rcParams(self) -> dict[str, Any]:
        own = super().rcParams
        family = own.get("font.family", "DejaVu Sans")
        maths = maths_params(family if isinstance(family, str) else family[0])
        params = OUTPUT_PARAMS | maths | {"text.parse_math": self.style.math} | own
        # `save_as_pdf_pages` embeds fonts outside these settings. See `PageFigure`.
        del params["pdf.fonttype"]
        return params

    def __radd__(self, other: Any) -> Any:
        if not isinstance(other, ggplot):
            return super().__radd__(other)
        # plotnine adds a theme by reference, so a later `+ theme()` would alter
        # this one.
        other.theme = deepcopy(self)
        return promote(other)

    def before_drawing(self, plot: ggplot) -> None:
        size_keys(plot)
        # After theme_set(), a plot of stock layers is drawn without rlgg's help.
        if not isinstance(plot, Draft):
            style_foreign_plot(plot)


class theme_rl(StyledTheme):
    """One of rlgg's themes, or your own, with its palette and roles.

    Parameters
    ----------
    name_or_path
        `"light"`, `"neon"`, `"slides"`, or the path of a theme file.
    legend
        `"panel"` gives each panel its own legend, in its emptiest corner or under
        it. `"shared"`, or a side such as `"bottom"`, gives the figure one, and
        `"none"` leaves it out. By default each chart decides.
    math
        Whether to set `$...$` as maths in every text, in the theme's face.

    Examples
    --------
    >>> plot = rl.learning_curve(rl.datasets.diverging(), "reward")
    >>> rl.save(plot + rl.theme_rl("neon", legend="panel"), "reward.png")
    """

    def __init__(
        self,
        name_or_path: str | os.PathLike[str] = "light",
        *,
        legend: LegendOption | None = None,
        math: bool = False,
    ) -> None:
        super().__init__(load_style(name_or_path), legend, math)


def _elements(style: Style, legend_position: Any) -> theme:
    colors, sizes, fonts = style.colors, style.sizes, style.fonts
    rule = max(0.5, sizes.line * 0.45)
    # plotnine measures spacing in shares of the figure's width.
    em = sizes.text / 72 / sizes.width

    def points(**ems: float) -> Any:
        return {side: count * sizes.small for side, count in ems.items()}

    def gap(**ems: float) -> Any:
        if figures.MARGINS_FOLLOW_WIDTH:
            return {"unit": "fig"} | {side: AutoGap(n * em) for side, n in ems.items()}
        return {side: count * sizes.text for side, count in ems.items()}

    def text(size: float, color: str, **others: Any) -> element_text:
        return element_text(size=size, color=color, **others)

    strip = partial(text, sizes.text, colors.text, weight=fonts.panel_title_weight)
    title = partial(text, sizes.title, colors.text, weight=fonts.title_weight)
    return theme(
        text=element_text(color=colors.text),
        plot_title=title(ha="left", margin=gap(b=0.55)),
        plot_subtitle=text(sizes.text, colors.muted, ha="left", margin=gap(b=0.6)),
        plot_caption=text(sizes.small, colors.muted, ha="left", margin=gap(t=0.8)),
        plot_tag=text(sizes.text, colors.text, weight="bold", ha="left"),
        plot_tag_position="top",
        plot_title_position="plot",
        plot_caption_position="plot",
        axis_title_x=text(sizes.text, colors.text, margin=gap(t=0.45)),
        axis_title_y=text(sizes.text, colors.text, margin=gap(r=0.55)),
        axis_text=text(sizes.small, colors.muted),
        axis_text_x=element_text(margin=points(t=0.3)),
        axis_text_y=element_text(margin=points(r=0.3)),
        axis_line_x=element_line(color=colors.axis, size=rule),
        axis_line_y=element_line(color=colors.axis, size=rule),
        axis_ticks=element_line(color=colors.axis, size=rule),
        axis_ticks_minor=element_blank(),
        axis_ticks_length_major=sizes.small * 0.3,
        panel_background=element_rect(fill=colors.background),
        panel_grid_major=element_line(color=colors.grid, size=rule),
        panel_grid_minor=element_blank(),
        panel_spacing_x=AutoGap(1.5 * em),
        panel_spacing_y=AutoGap(em),
        plot_background=element_rect(fill=colors.background, color="none"),
        plot_margin=AutoGap((0.25 if style.page_width else 0.9) * em),
        strip_background=element_rect(fill="none", color="none"),
        strip_text_x=strip(
            ha="left", va="bottom", ma="left", margin={"t": 1, "b": sizes.text / 2}
        ),
        strip_text_y=strip(margin={"r": 1, "l": sizes.text / 2}),
        legend_position=legend_position,
        legend_background=element_rect(fill="none", color="none"),
        legend_key=element_rect(fill="none", color="none"),
        legend_key_size=AutoKey(sizes.small),
        legend_key_spacing_x=1.2 * sizes.small,
        legend_key_spacing_y=0.3 * sizes.small,
        legend_spacing=AutoKey(2.2 * sizes.small),
        legend_text=text(
            sizes.small, colors.text, margin=points(t=0.3, r=0.45, b=0.3, l=0.45)
        ),
        legend_title=text(
            sizes.small, colors.muted, margin=points(t=0.35, r=1.2, b=0.35, l=1.2)
        ),
        legend_ticks=element_line(color=colors.background, size=rule),
        legend_box_spacing=AutoGap(0.8 * em),
        figure_size=AutoSize((sizes.width, sizes.height)),
        dpi=sizes.dpi,
    )


def venues() -> dict[str, dict[str, Any]]:
    """Each venue's widths, text sizes and typefaces."""
    table = tomllib.loads((THEMES / "venues.toml").read_text(encoding="utf-8"))
    return {
        name: venue | {"face": tuple(table["faces"][venue["face"]])}
        for name, venue in table["venues"].items()
    }


class theme_paper(StyledTheme):
    """A theme whose PDF is exactly as wide as a venue's column or text.

    Series differ in greyscale too, and the caption is left for the paper to give:
    `describe(plot)` has its text.

    Parameters
    ----------
    venue
        `"neurips"`, `"icml"`, `"iclr"`, `"acl"`, `"colm"`, `"tmlr"`, `"jmlr"`,
        `"aaai"`, `"rlc"`, `"corl"`, `"cvpr"`, or `"ieee"` (also `"icra"`, `"iros"` and
        `"ral"`).
    width
        `"column"`, `"text"`, a fraction of the text width, or a length such as
        `"3.4in"`, in `in`, `cm`, `mm` or TeX's `pt`.
    legend
        `"panel"` gives each panel its own legend. `"shared"`, or a side such as
        `"bottom"`, gives the figure one, and `"none"` leaves it out.
    height
        In inches. By default it suits the number of panels, within the page.
    theme
        The name or path of the theme that gives the palette, roles and colours.
    greyscale
        Whether each series has its own dashes, for a print in black and white.
        `False` gives solid lines. By default it is on, unless a theme file of your own
        sets `greyscale = false` under `[options]`.
    math
        Whether to set `$...$` as maths in every text, in the venue's face.

    Examples
    --------
    >>> plot = rl.learning_curve(rl.datasets.diverging(), "reward")
    >>> rl.save(plot + rl.theme_paper("icml", width="column"), "reward.pdf")
    """

    def __init__(
        self,
        venue: str,
        width: str | float = "column",
        *,
        legend: LegendOption | None = None,
        height: float | None = None,
        theme: str | os.PathLike[str] = "light",
        greyscale: bool | None = None,
        math: bool = False,
    ) -> None:
        known, name = venues(), str(venue).lower()
        check_names("venue", [name], known, "known venue")
        page = known[name]
        if height is not None and not is_within(height, 100):
            raise InputError(f"height={height!r} is not from 0 to 100 inches.")
        one_of("greyscale", greyscale, (None, False, True))
        base = load_style(theme, greyscale=True)
        greyscale = base.options.greyscale if greyscale is None else greyscale
        style = _on_page(base, page, _inches(page, width))
        options = base.options._replace(greyscale=greyscale, caption=False)
        style = replace(style, options=options, page_height=height)
        super().__init__(style, legend, math)


def _inches(page: dict[str, Any], width: str | float) -> float:
    if width in ("column", "text"):
        return page.get(str(width), page["text"])
    if is_within(width, 1):
        return float(width) * page["text"]
    length = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(in|cm|mm|pt)", str(width))
    inches = float(length[1]) * _UNITS[length[2]] if length else 0
    if is_within(inches, LONGEST_SIDE):
        return inches
    raise InputError(
        f"width={width!r} is not known. Use 'column', 'text', a fraction of the text "
        f"width from 0 to 1, or a length such as '3.4in', up to {LONGEST_SIDE}in."
    )


def _on_page(base: Style, page: dict[str, Any], width: float) -> Style:
    caption, least = round(page["caption"]), page["minimum"]
    text = max(caption - 1, least)
    sizes = base.sizes._replace(
        title=caption,
        text=text,
        small=max(caption - 2, least),
        minimum=least,
        line=1.1,
        marker=3.6,
        width=width,
        height=width * 0.62,
        # The narrowest cell of a grid that still has room for its ticks and title.
        panel_width=12.5 * text / 72,
        panel_height=12.5 * text / 72,
        dpi=300,
    )
    colors = base.colors._replace(muted=base.colors.text, axis=base.colors.muted)
    weights: Any = {"title_weight": "normal", "panel_title_weight": "normal"}
    fonts = base.fonts._replace(family=page["face"], **weights)
    return replace(base, colors=colors, fonts=fonts, sizes=sizes, page_width=width)


class scale_role:
    """Give named series the theme's colour and dashes for their role, or their own.

    Parameters
    ----------
    roles
        `{series: role}`. The themes know `"ours"`, `"baseline"`, `"bugged"`,
        `"reference"`, `"historical"`, `"total"`, `"remainder"`, `"faint"` and
        `"strong"`, and a theme file can add more. A tuple such as `("ours", "faint")`
        combines roles. A dict gives any of `role`, `label`, `color`, `linetype`,
        `marker`, `alpha` and `width`.
    strict
        Whether a name that is no series of the figure is an error. With False, one
        scale serves a whole paper: each name keeps its colour, dashes, marker and label
        in every figure, whichever others are there.

    Examples
    --------
    >>> runs = rl.datasets.seeds()
    >>> plot = rl.learning_curve(runs, "eval/reward", color="algo", facet="env")
    >>> methods = {"DAPO": {"role": "ours", "label": "Ours"}, "SAC": "baseline"}
    >>> rl.save(plot + rl.scale_role(methods, strict=False), "roles.png")
    """

    def __init__(
        self,
        roles: Mapping[str, str | Sequence[str] | Mapping[str, Any]],
        strict: bool = True,
    ) -> None:
        if not isinstance(roles, Mapping):
            raise InputError(f"roles={roles!r} is not a dict like {{'PPO': 'ours'}}.")
        styles = {
            str(name): series_style(role, f"scale_role's {name}")
            for name, role in roles.items()
        }
        self._roles = Roles(given=styles) if strict else Roles(paper=styles)

    def __radd__(self, plot: ggplot) -> ggplot:
        return promote(self._roles.__radd__(plot))
