"""Turning a look into what matplotlib draws."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from matplotlib.colors import to_hex, to_rgb, to_rgba
from matplotlib.markers import MarkerStyle
from plotnine import scale_linetype_manual

from ...analysis.color import blend, contrast
from ...analysis.thinning import travels
from ...analysis.trace import Floats
from ...errors import InputError
from .style import Style

# In line widths. The periods are short, so that a legend's key shows each whole.
_DASHES = {
    "dashed": (0, (3.6, 1.6)),
    "dotted": (0, (1, 1.3)),
    "dashdot": (0, (4.2, 1.3, 1, 1.3)),
}
LINETYPES = (
    "solid",
    "dashed",
    "dotted",
    "dashdot",
    (0, (8, 2)),
    (0, (3, 1, 1, 1, 1, 1)),
    (0, (2, 3)),
    (0, (1, 1, 1, 4)),
)
# The diamond is kept for peaks, and the cross for non-finite values.
MARKERS = ("o", "s", "^", "v", "P", "<", ">", "p", "*", "h")
# Markers of little ink are drawn this much larger, or their rim would be all they show.
_GROWTH = {"*": 1.7, "P": 1.2, "X": 1.2}

_READABLE_CONTRAST = 4.5
# Venues ask for lines of at least half a point.
_THINNEST_LINE = 0.5
# A line is noisy if its ups and downs add up to this many heights of its panel, where a
# smooth one has one or two. Between a few points there is room for dashes all the same.
NOISY_TRAVEL, _FEW_POINTS = 4, 40


@dataclass(frozen=True)
class Look:
    """How a series is drawn. `width` is a multiple of the theme's line width."""

    color: Any
    linetype: Any = "solid"
    alpha: float = 1.0
    width: float = 1.0
    marker: str = "o"
    # Whether markers are needed to tell the series apart, even with points=False.
    marked: bool = False
    # The colour of its band or area, if that is not the line's.
    fill: Any = None

    @property
    def area_color(self) -> Any:
        return self.color if self.fill is None else self.fill


def linetype_scale(values: pd.Series) -> scale_linetype_manual:
    """A scale with more line types than plotnine's four."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        raise InputError("linetype is mapped to numbers. Map it to 'factor(column)'.")
    if (count := values.nunique()) > len(LINETYPES):
        raise InputError(
            f"linetype is mapped to {count} values, and only {len(LINETYPES)} line "
            "types can be told apart. Map that column to color or facet."
        )
    return scale_linetype_manual(list(LINETYPES))


def line_style(look: Look, style: Style) -> dict[str, Any]:
    """The properties of a `Line2D`."""
    linetype = look.linetype
    return {
        "color": to_rgba(look.color, look.alpha),
        "linewidth": max(_THINNEST_LINE, style.sizes.line * look.width),
        "linestyle": _DASHES.get(linetype, linetype),
        "solid_joinstyle": "round",
        "dash_joinstyle": "round",
        "solid_capstyle": "butt",
    }


def blurs_dashes(lines: Mapping[Any, Floats]) -> dict[Any, bool]:
    """Whether dashes would blur each of those lines."""
    pairs = travels(lines).items()
    return {k: len(lines[k]) > _FEW_POINTS and far > NOISY_TRAVEL for k, far in pairs}


def marker_size(marker: str, style: Style) -> float:
    return style.sizes.marker * _GROWTH.get(marker, 1)


def stroke_of(marker: str) -> float:
    """The width of a marker's own edge. One such as "x" is nothing but its edge."""
    return 0 if MarkerStyle(marker).is_filled() else 1


def with_aesthetics(look: Look, aesthetics: Mapping[str, Any], style: Style) -> Look:
    """A look, with the values that plotnine's scales or a geom's arguments set."""
    given = {name: v for name, v in aesthetics.items() if pd.isna(v) is not True}
    fields = {name: name for name in ("color", "fill", "linetype", "alpha")}
    fields["shape"] = "marker"
    changes = {fields[name]: given[name] for name in fields.keys() & given}
    if "size" in given:
        # plotnine's sizes are points over the square root of pi.
        changes["width"] = given["size"] * math.sqrt(math.pi) / style.sizes.line
    return replace(look, **changes)


def ink_on(fill: Any) -> str:
    """Black or white, whichever reads better on a colour."""
    ground = to_rgb(fill)
    return max(("#000000", "#ffffff"), key=lambda ink: contrast(to_rgb(ink), ground))


def readable_color(color: Any, style: Style) -> str:
    """A series' colour, moved towards the text's until words in it can be read."""
    rgb, text = to_rgb(color), to_rgb(style.colors.text)
    background = to_rgb(style.colors.background)
    for step in range(11):
        blended = blend(rgb, text, step / 10)
        if contrast(blended, background) >= _READABLE_CONTRAST:
            break
    return to_hex(blended)
