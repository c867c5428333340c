"""A figure's size and grid, from its theme and its number of panels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from plotnine import theme
from plotnine.options import get_option

from ...errors import InputError
from .. import compat
from .style import Style, is_within

MOST_PANELS, MOST_PAGED_PANELS = 100, 1000
# The longest side that a PDF may have, in inches.
LONGEST_SIDE = 200
DPI_RANGE = (10, 2400)
MOST_PIXELS = 400_000_000
# Inches of text on a page at most venues, and what a caption leaves of them.
TALLEST_PAGE, FULL_PAGE = 9, 8.2
# What a legend, ticks and an axis title leave of that for a grid's cells.
GRID_HEIGHT = 7.5
# What ticks, an axis title and a panel title take from a cell's height, in ems.
_AXIS_AND_TITLE = 4.8
# The width of a cell, in ems. The tiniest is only for a grid that must fit its page.
_ROOMY_CELL, _SMALL_CELL, _TINIEST_CELL = 12.5, 8.5, 5.4
# The least height of a cell: as a share of its width, and in ems.
_FLATTEST_CELL, _LOWEST_CELL = 0.72, 4.2


class AutoSize(tuple[float, float]):
    """A theme's own figure size, which rlgg may change. The user's is never changed."""


class AutoGap(float):
    """A theme's own gap, which rlgg fits to the figure's width."""


class AutoKey(float):
    """A theme's own size of a legend's key, which rlgg fits to the kind of guide."""


@dataclass
class Size:
    """In inches. Unless `fixed`, titles and legends are added to the height."""

    width: float
    height: float
    fixed: bool
    # The rows of panels, and what each row's panels should get.
    rows: int
    panel_height: float
    # The height beyond which the panels are not given more.
    tallest: float = LONGEST_SIDE

    def give_panels(self, height: float) -> None:
        self.height += self.rows * (height - self.panel_height)
        self.panel_height = height


def chosen_size(of: theme, composed: bool) -> tuple[float, float] | None:
    """The size that the user has set in a theme, if any."""
    size = compat.theme_value(of, "figure_size")
    if size is None or isinstance(size, AutoSize):
        return None
    is_stock = composed and tuple(size) == tuple(get_option("figure_size"))
    return None if is_stock else checked_size("figure_size", size)


def checked_size(name: str, size: Any) -> tuple[float, float]:
    sides = tuple(size) if isinstance(size, Iterable) else ()
    if len(sides) != 2 or not all(is_within(side, LONGEST_SIDE) for side in sides):
        raise InputError(
            f"{name}={size!r} is not a width and height in inches, such as (8, 3). "
            f"The limit is {LONGEST_SIDE} inches a side."
        )
    return float(sides[0]), float(sides[1])


def check_dpi(dpi: Any) -> None:
    least, most = DPI_RANGE
    if not (is_within(dpi, most) and dpi >= least):
        raise InputError(f"dpi={dpi!r} is not from {least} to {most}. Try 300.")


def check_pixels(inches: Iterable[float], dpi: float) -> None:
    width, height = (round(side * dpi) for side in inches)
    if width * height > MOST_PIXELS:
        raise InputError(
            f"The picture would be {width:,} by {height:,} pixels, and the limit is "
            f"{MOST_PIXELS // 10**6} million. Lower the dpi or the size."
        )


def crowding(cell_width: float, style: Style) -> int:
    """0 for a roomy cell of a grid, 1 for a small one, and 2 for a tiny one."""
    ems = cell_width / (style.sizes.text / 72)
    return int(ems < 0.9 * _ROOMY_CELL) + int(ems < 0.95 * _SMALL_CELL)


def check_panel_count(count: int, most: int) -> None:
    if count > most:
        paged = ", split them with pages()" if most == MOST_PANELS else ""
        raise InputError(
            f"The figure would have {count:,} panels, and the limit is {most:,}. Keep "
            f"fewer with where= or metric={paged}, or facet by a column with fewer "
            "values."
        )


def choose_columns(
    count: int,
    width: float | None,
    style: Style,
    wanted: int | None = None,
    height: float = GRID_HEIGHT,
) -> int:
    """How many of `count` panels stand in a row, within a width if there is one.

    On a venue's page there are as many more as it takes to stay within `height`.
    """
    columns, em = _roomy_columns(count, width, style, wanted), style.sizes.text / 72
    most = _fitting(_TINIEST_CELL, width, style) if width and style.page_width else 0
    while width and columns < most:
        cell = max(_FLATTEST_CELL * width / columns, _LOWEST_CELL * em)
        rows = int(height / min(cell, 2 * _AXIS_AND_TITLE * em))
        if count <= columns * max(rows, 1):
            break
        columns += 1
    return columns


def page_columns(
    count: int, width: float | None, style: Style, wanted: int | None
) -> int:
    """The columns of a grid that has as many pages as it needs."""
    return min(_roomy_columns(count, width, style, wanted), 6 if width else 3)


def page_rows(
    columns: int, width: float | None, height: float | None, style: Style, title: str
) -> int:
    """The rows on each of its pages, whose longest title of a panel may wrap."""
    if width is None:
        return 4
    room = height - (FULL_PAGE - GRID_HEIGHT) if height else GRID_HEIGHT
    em, cell = style.sizes.small / 72, width / columns
    lines = math.ceil(0.42 * em * len(title) / (cell - em))
    low = min(0.9 * cell, 2 * _AXIS_AND_TITLE * style.sizes.text / 72)
    return int(room / (low + 1.2 * em * max(lines - 1, 0)))


def _fitting(ems: float, width: float, style: Style) -> int:
    return max(1, int(width / (ems * style.sizes.text / 72) + 0.01))


def _roomy_columns(
    count: int, width: float | None, style: Style, wanted: int | None
) -> int:
    small = _fitting(_SMALL_CELL, width, style) if width else count
    roomy = _fitting(_ROOMY_CELL, width, style) if width else count
    if wanted and wanted <= min(small, 6):
        return wanted
    most = roomy if count <= 12 else small
    if count == 4 and style.page_width and most >= 4:
        return 4
    ideal = {4: 2, 5: 3, 6: 3, 7: 4, 8: 4, 9: 3}.get(count, math.ceil(math.sqrt(count)))
    columns = min(count if count <= 3 else ideal, most)
    # Three panels in two columns would leave a quarter of the figure empty.
    return 1 if (count, columns) == (3, 2) else columns


def figure_size(
    rows: int, columns: int, style: Style, chosen: tuple[float, float] | None
) -> Size:
    sizes = style.sizes
    margins = _AXIS_AND_TITLE * sizes.text / 72
    if chosen is None and style.page_width and style.page_height:
        chosen = style.page_width, style.page_height
    if chosen is not None:
        cell = chosen[1] / rows
        return Size(*chosen, True, rows, max(cell - margins, cell / 2))
    if width := style.page_width:
        panel = min(0.3 + 0.4 * width / columns, 2.0 if rows == 1 else 1.15)
        tallest = max(FULL_PAGE, rows * _LOWEST_CELL * sizes.text / 72 + margins)
        # A small panel is no taller than it is wide.
        cell = min(margins + panel, margins / rows + width / columns, tallest / rows)
        # Low cells share their ticks and axis title.
        panel = max(cell - margins, cell / 2)
        return Size(round(width, 4), rows * cell, False, rows, panel, tallest)
    width = max(sizes.width * (1.45 if columns > 1 else 1), columns * sizes.panel_width)
    cell = sizes.panel_height
    cell = max(cell, sizes.height * (1.1 - 0.1 * columns)) if rows == 1 else cell
    return Size(round(width, 4), rows * cell, False, rows, cell - margins)
