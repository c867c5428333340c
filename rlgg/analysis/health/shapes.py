"""The shape of a noisy curve: its start, peak and end, and its plateaus.

Lengths count in logged points, whatever the steps are.
"""

from __future__ import annotations

from functools import cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import bdtrc, stdtrit

from ..change.falls import FEWEST_POINTS
from ..change.scan import means_from
from ..trace import Floats, Trace, true_ranges

# Each shape that a course may have, as a sentence tells it of several runs.
SHAPES = {
    "rose": "rose by more than noise",
    "rose, then fell": "rose and then fell",
    "fell": "fell",
    "flat": "did not move by more than noise",
    "wandered": "moved no more than a smoothed log can by chance",
    "unjudged": "has too few points to judge",
    "never finite": "is never a finite number",
}
UNMOVED = ("flat", "wandered")
PARTS = 10
# Tenths only add the runs that learn at once, and get less of the error rate.
TENTHS_LEVEL, THIRDS_LEVEL = 0.9975, 0.99
# A peak is a mean over this share of the points, so that it is not one lucky episode.
PEAK_WIDTH = 0.05
# A peak is worth telling if it stands this share of the curve's height over both ends,
# and more standard errors than the best of twenty such means does by luck.
PEAK_HEIGHT, PEAK_ERRORS = 0.1, 3
# A slow move looks like slow noise. It is told all the same if it is this many times a
# point's noise and this share of the score; from start to end, also of the whole range.
PLAIN_NOISE, PLAIN_SHARE, PLAIN_RANGE = 8, 1 / 3, 2 / 3
BY_CHANCE = 0.02
# Each change of raw noise undoes half of the last one, and in a moving average none.
SMOOTHED = -0.25
# A moving average wanders by so many standard errors, and by no more after its window,
# which is seldom longer than this.
WALK_ERRORS, LONGEST_WINDOW = 2.5, 100
# A move of this share of the score is told, however smooth the log.
PLAIN_MOVE, PLAIN_HUMP = 2 / 3, 1 / 2


class Course(NamedTuple):
    """A score's start, peak and end, and the move that is beyond noise."""

    first: float
    peak: float
    last: float
    peak_step: float
    shape: str
    has_peak: bool


def course(trace: Trace, is_raw: bool = False) -> Course:
    """The course of a score that has finite points only, and may have been smoothed."""
    x, y = evenly_spaced(trace)
    if not len(y):
        return Course(np.nan, np.nan, np.nan, np.nan, "never finite", has_peak=False)
    levels = _Levels(y)
    first, last, shape = levels.start_and_end()
    width = max(int(len(y) * PEAK_WIDTH), 1)
    sums = np.cumsum(np.r_[0, y])
    means = (sums[width:] - sums[:-width]) / width
    top = int(means.argmax())
    tops = (last, x[-1]), (first, x[0]), (means[top], x[top + width // 2])
    peak, at = max(tops, key=itemgetter(0))
    ends, is_short = max(first, last), len(y) < 2 * PARTS
    by_luck = 0 if is_short else PEAK_ERRORS * levels.point_noise / width**0.5
    least = max(PEAK_HEIGHT * (peak - min(first, last)), by_luck, levels.rounding)
    has_peak = bool(peak - ends > least)
    if has_peak and shape != "unjudged" and (y > (ends + peak) / 2).sum() > 1:
        height = levels.means.max() - ends
        plain = max(PLAIN_NOISE * levels.point_noise, PLAIN_SHARE * abs(peak))
        is_part_of_fall = shape == "fell" and peak - first > PLAIN_SHARE * (peak - last)
        if is_part_of_fall or height > min(plain, levels.margin()):
            shape = "rose, then fell"
    if shape not in ("flat", "unjudged") and not is_raw:
        is_hump = shape == "rose, then fell"
        move = (peak if is_hump else ends) - min(first, last)
        plain = (PLAIN_HUMP if is_hump else PLAIN_MOVE) * max(abs(peak), -first, -last)
        shape = shape if move >= min(plain, levels.wander()) else "wandered"
    return Course(first, float(peak), last, float(at), shape, has_peak)


def _starts_untrained(y: Floats) -> bool:
    """Whether the first points lie far below the usual, where few others do.

    A run that learns at once and dips now and then has much noise, and a brief start.
    """
    usual = _middle(y)
    if not usual - y[0] > PLAIN_NOISE * _middle(np.abs(y - usual)):
        return False
    is_low = y < (usual + y[0]) / 2
    return bool(is_low.mean() ** is_low.argmin() < BY_CHANCE)


class _Levels:
    """A curve as the means of its tenths, or as its points if they are few."""

    def __init__(self, y: Floats) -> None:
        count = PARTS if len(y) >= 2 * PARTS else len(y)
        self.y, self.size = y, len(y) // count
        self.means = means_from(np.arange(count) * len(y) // count, y)
        self.rounding = 1e-9 * float(np.abs(self.means).max())
        self.point_noise, self.mean_noise = _noise(y), _noise(self.means)

    def margin(self, level: float = TENTHS_LEVEL, count: int = 1) -> float:
        """What noise puts between two means of `count` tenths."""
        # A tenth's error shows in single points if noise is fast, and else in tenths.
        fast = _quantile(len(self.y), level) * self.point_noise / self.size**0.5
        slow = _quantile(len(self.means), level) * self.mean_noise
        return max(max(fast, slow) * (2 / count) ** 0.5, self.rounding)

    def wander(self) -> float:
        """How far chance takes a smoothed log, whose points show little of its noise.

        Within its window it is a random walk. A log that looks raw gives 0.
        """
        changes = np.diff(self.y) - (self.y[-1] - self.y[0]) / (len(self.y) - 1)
        if changes[1:] @ changes[:-1] <= SMOOTHED * (changes @ changes):
            return 0
        stride = self.point_noise * 3**0.5  # That of a walk with such differences.
        return WALK_ERRORS * stride * min(len(self.y), LONGEST_WINDOW) ** 0.5

    def start_and_end(self) -> tuple[float, float, str]:
        """Compare the first tenth of the points with the last, and then thirds."""
        y, means = self.y, self.means
        if len(y) < FEWEST_POINTS:
            return float(y[0]), float(y[-1]), "unjudged"
        first, last = self._edge(y, means[0]), self._edge(y[::-1], means[-1])
        if _starts_untrained(y) and last > y[0] + PEAK_HEIGHT * np.ptp(y):
            return float(y[0]), last, "rose"
        third, size = len(means) // 3, max(abs(first), abs(last))
        jitter = _middle(np.abs(np.diff(y)))
        plain = max(PLAIN_NOISE * jitter, PLAIN_SHARE * size, PLAIN_RANGE * np.ptp(y))
        thirds = means[-third:].mean() - means[:third].mean()
        moves = (
            # An edge rests on fewer points than its tenth does.
            (last - first, min(2 * self.margin(), plain if jitter else np.inf)),
            (means[-1] - means[0], self.margin()),
            (thirds, self.margin(THIRDS_LEVEL, third)),
        )
        if any(move * np.sign(last - first) > margin for move, margin in moves):
            return first, last, "rose" if last > first else "fell"
        return first, last, "flat"

    def _edge(self, y: Floats, level: float) -> float:
        """A first tenth's `level`, or that of its first points if they lie far from it.

        A mean hides a steep start, such as the score before any training.
        """
        far = 2 * _quantile(len(y), THIRDS_LEVEL) * self.point_noise
        few = self.size // 5
        if few > 1 and abs(y[:few].mean() - level) > far / few**0.5:
            level = y[:few].mean()
        # Among wins and losses every point is far from the mean, but none stands alone.
        rest = y[1 : max(self.size, FEWEST_POINTS)]
        is_alone = not rest.min() <= y[0] <= rest.max()
        return float(y[0] if is_alone and abs(y[0] - level) > far else level)


def _middle(values: Floats) -> float:
    """A median that is quick enough for thousands of short runs."""
    return np.sort(values)[len(values) // 2]


def _noise(y: Floats) -> float:
    """The standard deviation of independent noise, from second differences."""
    squares = np.sort(np.diff(y, 2) ** 2)
    # One sudden change makes two large ones. Without them the mean runs a little low.
    kept = squares[: max(len(squares) - 2, 1)]
    return float(kept.sum() / 6 * len(squares)) ** 0.5 / max(len(kept), 1)


@cache
def _quantile(points: int, level: float) -> float:
    """Student's quantile for `_noise`, whose differences overlap."""
    return float(stdtrit(max(points / 2, 3), level))


def evenly_spaced(trace: Trace, parts: int = 200) -> Trace:
    """A long curve whose points crowd into one half, averaged within equal parts.

    A log of episodes has most of its points where the episodes were shortest.
    """
    x, y = trace
    if len(x) <= parts or 0.25 < np.mean(x < (x[0] + x[-1]) / 2) < 0.75:
        return trace
    cuts = np.unique(x.searchsorted(np.linspace(x[0], x[-1], parts, endpoint=False)))
    return Trace(x[np.r_[cuts[1:], len(x)] - 1], means_from(cuts, y))


def starting_level(y: Floats) -> float:
    """The median of the first fiftieth of the curve, or of its first three points."""
    return float(np.median(y[: max(3, len(y) // 50)]))


def plateaus(y: Floats, high: float, leave: float, window: int) -> list[slice]:
    """Where `window` points in a row average `high`, until the curve is below `leave`.

    A streak is left out if the points before it, or at the start those after it, could
    have given it by luck, unless the whole curve averages `high`.
    """
    if np.isin(y, (y.min(), y.max())).all() and np.count_nonzero(np.diff(y)) > 4:
        window = max(window, 100)  # single wins and losses come in long streaks
    if len(y) < window:
        return []
    sums = np.cumsum(np.r_[0, y - high])
    opens = np.flatnonzero(sums[window:] >= sums[:-window])
    # A median of 1% of the points, or of a handful, takes out the spikes.
    width = 3 if len(y) < 15 else int(np.clip(len(y) // 100, 5, 101)) | 1
    hit, found = y >= high, list[slice]()
    for first, stop in true_ranges(median_filter(y, width, mode="mirror") >= leave):
        # The median hides a point or two at each end.
        inside = opens[slice(*opens.searchsorted([first - 2, stop - window + 3]))]
        first = max(inside[0], first) if len(inside) else stop
        hits = first + np.flatnonzero(hit[first:stop])
        if len(hits) < window / 2:
            continue
        first, length = hits[0], hits[-1] - hits[0] + 1
        since = found[-1].stop if found else 0
        around = hit[max(first - 3 * length, since) : first]
        if first < window:
            around = hit[stop : stop + 3 * length]
        chance = around.mean() if len(around) >= window else 0
        is_luck = len(y) / length * bdtrc(len(hits) - 1, length, chance) >= 1e-3
        if y.mean() >= high or not is_luck:
            found.append(slice(first, stop if stop == len(y) else hits[-1] + 1))
    return found
