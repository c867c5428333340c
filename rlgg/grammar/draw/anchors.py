"""What a label belongs to, and so where it may stand.

Positions are in the axes' units. Spots are in pixels, as rows of a label's left edge,
its bottom edge, and how much less it would like that spot than the best one.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ...analysis.trace import Floats

# A digit's width, in ems.
_DIGIT = 0.6


class Anchor:
    """Anywhere in the panel, and best in a corner."""

    # The ems that other labels keep clear of its own, beside it and above.
    margin = (0.6, 0.12)

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        shares = np.linspace(0, 1, 9)
        across, up = (grid.ravel() for grid in np.meshgrid(shares, shares[::-1]))
        from_edge = [np.minimum(share, 1 - share) for share in (across, up)]
        on_edge = np.minimum(*from_edge) == 0
        cost = sum(from_edge) + 0.5 * ~on_edge + 0.02 * (1 - up) + 0.01 * across
        left, bottom = _along(ax, 0, across, size, em), _along(ax, 1, up, size, em)
        return _spots(left, bottom, cost)

    def room(self, ax: Axes, em: float) -> float:
        """How wide the label may be before it wraps."""
        return ax.bbox.width - em

    def turns(self, ax: Axes, em: float) -> tuple[int, ...]:
        """The angles at which the label may stand, the best first."""
        return (0,)

    def is_visible(self, ax: Axes) -> bool:
        return True

    def tether(self, ax: Axes, middle: Floats) -> tuple[float, float] | None:
        """The pixel to which a label that stands far away is joined by a line."""
        return None


@dataclass
class Rule(Anchor):
    """Beside a line across the panel, best at `share` of its length."""

    position: float
    vertical: bool
    share: float = 0
    # For a band: its lower edge, with `position` as its upper one.
    far_edge: float | None = None
    # For a line that starts at the axis and stops short of the other side.
    end: float | None = None

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        cross = int(not self.vertical)
        (low, high), gap = self._edges(ax), 0.3 * em
        shares = np.linspace(0, 1, 25)
        along = _along(ax, 1 - cross, shares, size, em)
        dislike = np.abs(shares - self.share)
        if self.end is not None:
            beyond = along - _pixel(ax, 1 - cross, self.end)
            dislike += np.maximum(1.5 * beyond / em, 0)
        rows = []
        pitch, tiers = (1.3 * em, 6) if self.vertical else (size[1] + gap / 2, 4)
        # A label that has left a horizontal line seems to name another height.
        per_tier = 1.6 if self.vertical else 5.5
        for tier in range(tiers):
            away = gap + tier * pitch
            for side, edge in enumerate((high + away, low - away - size[cross])):
                cost = dislike + 0.15 * side + per_tier * tier**0.7
                left, bottom = (edge, along) if self.vertical else (along, edge)
                rows.append(_spots(left, bottom, cost))
        return np.concatenate(rows)

    def turns(self, ax: Axes, em: float) -> tuple[int, ...]:
        return (0, 90) if self.vertical else (0,)

    def room(self, ax: Axes, em: float) -> float:
        if not self.vertical:
            return super().room(ax, em)
        line = _pixel(ax, 0, self.position)
        return max(line - ax.bbox.x0, ax.bbox.x1 - line) - 0.6 * em

    def is_visible(self, ax: Axes) -> bool:
        cross = int(not self.vertical)
        return _within(ax, cross, _pixel(ax, cross, self.position))

    def tether(self, ax: Axes, middle: Floats) -> tuple[float, float] | None:
        if not self.vertical:
            low, high = self._edges(ax)
            return middle[0], min(max(middle[1], low), high)
        top = ax.bbox.y1 if self.end is None else _pixel(ax, 1, self.end)
        return _pixel(ax, 0, self.position), min(middle[1], top)

    def _edges(self, ax: Axes) -> list[float]:
        far = self.position if self.far_edge is None else self.far_edge
        return sorted(_pixel(ax, 1 - self.vertical, p) for p in (self.position, far))


@dataclass
class Region(Anchor):
    """At the top of a span, or beside it if it is too narrow."""

    start: float
    end: float
    vertical: bool

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        cross = int(not self.vertical)
        low, high = self._edges(ax)
        shares = np.linspace(0, 1, 17)
        along = _along(ax, 1 - cross, shares, size, em)
        from_top = np.minimum(1 - shares, shares + 0.2)
        slack = high - low - size[cross]
        options = [(low + slack / 2, 0.0 if slack > 0.4 * em else 1.5)]
        if slack > em:
            options += [(low + 0.4 * em, 0.3), (low + slack - 0.4 * em, 0.3)]
        options += [(high + 0.3 * em, 1.2), (low - 0.3 * em - size[cross], 1.3)]
        rows = []
        for edge, cost in options:
            left, bottom = (edge, along) if self.vertical else (along, edge)
            rows.append(_spots(left, bottom, cost + from_top))
        return np.concatenate(rows)

    def room(self, ax: Axes, em: float) -> float:
        low, high = self._edges(ax)
        holds_words = self.vertical and high - low > 7 * em
        return high - low - 0.8 * em if holds_words else super().room(ax, em)

    def is_visible(self, ax: Axes) -> bool:
        low, high = self._edges(ax)
        return low <= high

    def _edges(self, ax: Axes) -> tuple[float, float]:
        cross = int(not self.vertical)
        low, high = sorted(_pixel(ax, cross, p) for p in (self.start, self.end))
        return max(low, ax.bbox.min[cross]), min(high, ax.bbox.max[cross])


@dataclass
class Point(Anchor):
    """Around a point, and best above it."""

    x: float
    y: float

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        x, y = self.pixel(ax)
        across = np.array([0, 0, 1, -1, 1, -1, 1, -1, 0.5, -0.5, 0.5, -0.5])
        up = np.array([1, -1, 1, 1, -1, -1, 0, 0, 1, 1, -1, -1])
        dislike = np.array([0, 2, 3, 3, 4, 4, 4, 4, 1, 1, 3, 3]) * 0.1
        rows = []
        for tier, gap in enumerate(np.array([0.5, 0.9, 1.8, 2.8]) * em):
            reach = gap / np.hypot(np.trunc(across), up)
            left = x - size[0] / 2 + across * size[0] / 2 + np.trunc(across) * reach
            bottom = y - size[1] / 2 + up * (size[1] / 2 + reach)
            rows.append(_spots(left, bottom, dislike + 0.8 * tier))
        return np.concatenate(rows)

    def tether(self, ax: Axes, middle: Floats) -> tuple[float, float]:
        return self.pixel(ax)

    def pixel(self, ax: Axes) -> tuple[float, float]:
        return _pixel(ax, 0, self.x), _pixel(ax, 1, self.y)

    def is_visible(self, ax: Axes) -> bool:
        return all(_within(ax, axis, p) for axis, p in enumerate(self.pixel(ax)))


@dataclass
class Overhead(Point):
    """Above the data, or as near to that as the limits of y allow."""

    def pixel(self, ax: Axes) -> tuple[float, float]:
        x, y = super().pixel(ax)
        return x, min(max(y, ax.bbox.y0), ax.bbox.y1)


@dataclass
class ErrorBar(Point):
    """Beside a point if there is room, or else at either end of its error bar."""

    ends: tuple[Point, Point]

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        at_ends = [end.spots(ax, size, em) + (0, 0, 0.5) for end in self.ends]
        return np.concatenate([super().spots(ax, size, em), *at_ends])

    def tether(self, ax: Axes, middle: Floats) -> tuple[float, float]:
        x, y = np.clip(middle, *np.sort([end.pixel(ax) for end in self.ends], axis=0))
        return x, y


@dataclass
class LineEnd(Point):
    """In a column beyond the lines, level with one's last point."""

    # The axis along which the lines run: 1 under `coord_flip`.
    axis: int = 0

    def is_visible(self, ax: Axes) -> bool:
        return True


def _pixel(ax: Axes, axis: int, position: float) -> float:
    return float(ax.transData.transform((position, position))[axis])


def _within(ax: Axes, axis: int, pixel: float) -> bool:
    return bool(ax.bbox.min[axis] - 1 <= pixel <= ax.bbox.max[axis] + 1)


def _along(ax: Axes, axis: int, shares: Floats, size: Floats, em: float) -> Floats:
    """The near edge of a label, as it slides from one side of a panel to the other."""
    pad = 0.45 * em
    slack = ax.bbox.size[axis] - size[axis] - 2 * pad
    return ax.bbox.min[axis] + pad + shares * slack


def _spots(left: ArrayLike, bottom: ArrayLike, cost: ArrayLike) -> Floats:
    return np.column_stack(np.broadcast_arrays(left, bottom, cost)).astype(float)


@dataclass
class BarEnd(Point):
    """Straight beyond a bar's end, and nowhere else, since it would name another."""

    # The axis along which the bar runs, and whether it runs up that axis.
    axis: int
    rises: bool
    # Where the bar starts, if the value stands within it, as in a stack.
    start: float | None
    # The distance between bars, and the length of their longest label.
    pitch: float
    letters: int
    # How far the text may shrink before it turns.
    least_scale: float

    # A text's box has room for descenders, which digits do not need.
    margin = (-0.15, -0.15)

    def setting(self, ax: Axes, em: float) -> tuple[int, float]:
        """The angle and relative size of all a panel's values, to fit their bars."""
        room = self.room_across(ax, em)
        flat = room / (_DIGIT * self.letters + 0.3)
        if self.axis and flat >= self.least_scale:
            return 0, min(flat, 1)
        return 90 * self.axis, np.clip(room / 1.1, self.least_scale, 1)

    @property
    def is_inside(self) -> bool:
        return self.start is not None

    def holds(self, ax: Axes, size: Floats, em: float) -> bool:
        """Whether a value of this size stays off the bar that is stacked under it."""
        if self.start is None:
            return True
        length = abs(self.pixel(ax)[self.axis] - _pixel(ax, self.axis, self.start))
        return size[self.axis] + 0.3 * em <= length

    def fits(self, ax: Axes, em: float) -> bool:
        """Whether the smallest digits keep clear of the bars on either side."""
        return self.room_across(ax, em) >= 0.9 * self.least_scale

    def room_across(self, ax: Axes, em: float) -> float:
        """The distance between bars, in ems."""
        across = 1 - self.axis
        return self.pitch * abs(_pixel(ax, across, 1) - _pixel(ax, across, 0)) / em

    def turns(self, ax: Axes, em: float) -> tuple[int, ...]:
        return (self.setting(ax, em)[0],)

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        corner = np.array(self.pixel(ax)) - size / 2
        side = 1 if self.rises != self.is_inside else -1
        corner[self.axis] += side * (size[self.axis] / 2 + 0.3 * em)
        return np.array([[*corner, 0.0]])
