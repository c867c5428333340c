"""What a label belongs to, and so where it may stand.

Positions are in the axes' units. Spots are in pixels, as rows of a label's left edge,
its bottom edge, and how much less it would like that spot than the best one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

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
    # Whether the label may stand upright if that suits it better.
    may_turn = False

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

    def holds(self, ax: Axes, size: Floats, em: float) -> bool:
        """Whether a label of this size may stand here at all."""
        return True

    def may_shield(self, ax: Axes, size: Floats, em: float) -> bool:
        return True

    def is_visible(self, ax: Axes) -> bool:
        return True

    def tether(self, ax: Axes, middle: Floats) -> Floats | None:
        """The pixel to which a label that stands far away is joined by a line."""
        return None


@dataclass
class Rule(Anchor):
    """Beside a line across the panel, best at `share` of its length."""

    # The axis that the line crosses, and so 0 if it is vertical.
    axis: int
    position: float
    share: float = 0
    # For a band: its lower edge, with `position` as its upper one.
    far_edge: float | None = None
    # For a line that starts at the axis and stops short of the other side.
    end: float | None = None
    may_turn: bool = False

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        (low, high), gap, shares = self._edges(ax), 0.3 * em, np.linspace(0, 1, 25)
        along = _along(ax, 1 - self.axis, shares, size, em)
        dislike = np.abs(shares - self.share)
        if self.end is not None:
            beyond = along - _pixel(ax, 1 - self.axis, self.end)
            dislike += np.maximum(1.5 * beyond / em, 0)
        pitch, tiers = (size[1] + gap / 2, 4) if self.axis else (1.3 * em, 6)
        lanes = []
        for tier in range(tiers):
            # A label that has left a horizontal line seems to name another height.
            away, cost = gap + tier * pitch, (5.5 if self.axis else 1.6) * tier**0.7
            lanes += [(high + away, cost), (low - away - size[self.axis], cost + 0.15)]
        return self._in_lanes(lanes, along, dislike)

    def room(self, ax: Axes, em: float) -> float:
        if self.axis:
            return super().room(ax, em)
        return abs(ax.bbox.intervalx - _pixel(ax, 0, self.position)).max() - 0.6 * em

    def is_visible(self, ax: Axes) -> bool:
        return _within(ax, self.axis, self.position)

    def tether(self, ax: Axes, middle: Floats) -> Floats | None:
        low, high = self._edges(ax)
        if self.axis:
            return np.array([middle[0], np.clip(middle[1], low, high)])
        top = ax.bbox.y1 if self.end is None else _pixel(ax, 1, self.end)
        return np.array([low, min(middle[1], top)])

    def _edges(self, ax: Axes) -> list[float]:
        far = self.position if self.far_edge is None else self.far_edge
        return sorted(_pixel(ax, self.axis, edge) for edge in (self.position, far))

    def _in_lanes(self, lanes: list[Any], along: Floats, dislike: Floats) -> Floats:
        """The spots in lanes beside the line, each given as an edge and a cost."""
        spots = np.vstack([_spots(at, along, dislike + cost) for at, cost in lanes])
        return spots[:, [1, 0, 2]] if self.axis else spots


class Region(Rule):
    """At the top of the span between two edges, or beside it if it is too narrow."""

    def tether(self, ax: Axes, middle: Floats) -> None:
        return None

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        (low, high), shares = self._edges(ax), np.linspace(0, 1, 17)
        slack = high - low - size[self.axis]
        lanes = [(low + slack / 2, 0.0 if slack > 0.4 * em else 1.5)]
        if slack > em:
            lanes += [(low + 0.4 * em, 0.3), (low + slack - 0.4 * em, 0.3)]
        lanes += [(high + 0.3 * em, 1.2), (low - 0.3 * em - size[self.axis], 1.3)]
        along = _along(ax, 1 - self.axis, shares, size, em)
        return self._in_lanes(lanes, along, np.minimum(1 - shares, shares + 0.2))

    def room(self, ax: Axes, em: float) -> float:
        low, high = self._edges(ax)
        holds_words = not self.axis and high - low > 7 * em
        return high - low - 0.8 * em if holds_words else ax.bbox.width - em

    def is_visible(self, ax: Axes) -> bool:
        low, high = self._edges(ax)
        return low <= high

    def _edges(self, ax: Axes) -> list[float]:
        (low, high), box = super()._edges(ax), ax.bbox
        return [max(low, box.min[self.axis]), min(high, box.max[self.axis])]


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

    def tether(self, ax: Axes, middle: Floats) -> Floats:
        return self.pixel(ax)

    def pixel(self, ax: Axes) -> Floats:
        return ax.transData.transform((self.x, self.y))

    def is_visible(self, ax: Axes) -> bool:
        return _within(ax, 0, self.x) and _within(ax, 1, self.y)


@dataclass
class ErrorBar(Point):
    """Beside a point if there is room, or else at either end of its error bar."""

    ends: tuple[Point, Point]

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        at_ends = [end.spots(ax, size, em) + (0, 0, 0.5) for end in self.ends]
        return np.concatenate([super().spots(ax, size, em), *at_ends])

    def tether(self, ax: Axes, middle: Floats) -> Floats:
        return np.clip(middle, *np.sort([end.pixel(ax) for end in self.ends], axis=0))


@dataclass
class LineEnd(Point):
    """In a column beyond the lines, level with one's last point."""

    # The axis along which the lines run: 1 under `coord_flip`.
    axis: int


@dataclass
class BarEnd(Point):
    """Straight beyond a bar's end, and nowhere else, since it would name another."""

    # The axis along which the bar runs, and where on that axis it starts.
    axis: int
    start: float
    # Whether the value stands within the bar, as in a stack.
    is_inside: bool
    # The distance between bars, and the length of their longest label.
    pitch: float
    letters: int
    # How far the text may shrink before it turns.
    least_scale: float

    # A text's box has room for descenders, which digits do not need.
    margin = (-0.15, -0.15)

    @property
    def direction(self) -> int:
        return 1 if (self.x, self.y)[self.axis] >= self.start else -1

    def setting(self, ax: Axes, em: float) -> tuple[int, float] | None:
        """The angle and relative size at which a panel's values fit their bars."""
        room = self._room_across(ax, em)
        flat = room / (_DIGIT * self.letters + 0.7)
        if self.axis and flat >= self.least_scale:
            return 0, min(flat, 1)
        if room < 0.9 * self.least_scale:
            return None
        # A turned value also keeps off the next bar's error bar.
        angle, ems = (90, 1.4) if self.axis else (0, 1.1)
        return angle, np.clip(room / ems, self.least_scale, 1)

    def holds(self, ax: Axes, size: Floats, em: float) -> bool:
        """A value must stay off the bars beside it, and one stacked under it."""
        length = abs(self.pixel(ax)[self.axis] - _pixel(ax, self.axis, self.start))
        is_long = self.is_inside and size[self.axis] + 0.3 * em > length
        return self.setting(ax, em) is not None and not is_long

    def may_shield(self, ax: Axes, size: Floats, em: float) -> bool:
        """A shield that is wider than its bar would erase a part of the next."""
        width = size[1 - self.axis] / em + 0.25
        return self.is_inside or width < self._room_across(ax, em)

    def _room_across(self, ax: Axes, em: float) -> float:
        """The distance between bars, in ems."""
        across = 1 - self.axis
        return self.pitch * abs(_pixel(ax, across, 1) - _pixel(ax, across, 0)) / em

    def spots(self, ax: Axes, size: Floats, em: float) -> Floats:
        corner = self.pixel(ax) - size / 2
        side = -self.direction if self.is_inside else self.direction
        corner[self.axis] += side * (size[self.axis] / 2 + 0.3 * em)
        return np.array([[*corner, 0.0]])


def _pixel(ax: Axes, axis: int, position: float) -> float:
    return float(ax.transData.transform((position, position))[axis])


def _within(ax: Axes, axis: int, position: float) -> bool:
    return ax.bbox.min[axis] - 1 <= _pixel(ax, axis, position) <= ax.bbox.max[axis] + 1


def _along(ax: Axes, axis: int, shares: Floats, size: Floats, em: float) -> Floats:
    """The near edge of a label, as it slides from one side of a panel to the other."""
    pad = 0.45 * em
    slack = ax.bbox.size[axis] - size[axis] - 2 * pad
    return ax.bbox.min[axis] + pad + shares * slack


def _spots(left: ArrayLike, bottom: ArrayLike, cost: ArrayLike) -> Floats:
    return np.column_stack(np.broadcast_arrays(left, bottom, cost)).astype(float)
