"""Intervals of every length and place, and the spans that the significant ones make."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ..trace import Floats

Indices = NDArray[np.intp]

SHORTEST = 3


class Intervals(NamedTuple):
    """Ranges of points, from `start` up to but not including `stop`."""

    start: Indices
    stop: Indices

    @classmethod
    def over(cls, n: int) -> Intervals:
        """Enough intervals of `n` points that any other is close to one of them."""
        # The more points there are, the longer the runs of outliers that luck makes.
        shortest = max(SHORTEST, int(np.log2(n)) - 2)
        count = int(2.5 * np.log2(n / shortest)) + 2
        lengths = np.unique(np.geomspace(shortest, n, count).round().astype(np.intp))
        starts = [np.r_[0 : n - k : max(1, k // 5), n - k] for k in lengths]
        stops = [start + k for start, k in zip(starts, lengths, strict=True)]
        return cls(np.concatenate(starts), np.concatenate(stops))

    @property
    def length(self) -> Indices:
        return self.stop - self.start

    def means(self, values: Floats) -> Floats:
        """Each interval's mean, along the last axis."""
        sums = np.insert(np.cumsum(values, axis=-1), 0, 0.0, axis=-1)
        return (sums[..., self.stop] - sums[..., self.start]) / self.length


class Evidence(NamedTuple):
    """What one comparison shows.

    `gap` is the difference at each point in data units, and `signal` is the same in
    standard deviations, without spikes. The mean of k points of `signal` has the
    standard error `sqrt(inflation / k)`. Each interval has a signed `score` and a
    `p_value` that allows for the search.
    """

    gap: Floats
    signal: Floats
    inflation: float
    intervals: Intervals
    score: Floats
    p_value: Floats


class Stretch(NamedTuple):
    """The points from `start` up to `stop`, above (+1) or below (-1) the reference."""

    start: int
    stop: int
    sign: float
    p_value: float


def searched_p(
    score: Floats, intervals: Intervals, df: float, tries: Floats | float
) -> Floats:
    """Student's tail beyond each score, times the number of places searched.

    Each doubling of length gets an equal share of the error rate, so the many short
    intervals do not drown the few long ones. `tries` is how many independent tests
    the overlapping intervals around one place amount to.
    """
    n = intervals.stop.max()
    places = tries * np.log2(n / SHORTEST) * n / intervals.length
    p_value = np.ones_like(score)
    large = score > 2
    p_value[large] = stdtr(df, -score[large]) * places[large]
    return np.minimum(p_value, 1)


def locate(evidence: Evidence, alpha: float) -> list[Stretch]:
    """Take the strongest significant interval, fit its edges, and go on beside it."""
    start, stop = evidence.intervals
    left = np.flatnonzero(evidence.p_value <= alpha)
    found = []
    while len(left):
        best = left[np.argmax(np.abs(evidence.score[left]))]
        sign = float(np.sign(evidence.score[best]))
        first, last = _edges(
            sign * evidence.signal, start[best], stop[best], evidence.inflation
        )
        found.append(Stretch(first, last, sign, float(evidence.p_value[best])))
        left = left[(stop[left] <= first) | (start[left] >= last)]
    return found


def _edges(signal: Floats, start: int, stop: int, inflation: float) -> tuple[int, int]:
    """The range, overlapping the given one, that stands most above a waterline.

    Half the gap's height suits a sudden gap. Where the noise allows, the line is lower,
    so that a gradual gap is followed further toward its beginning.
    """
    outside = np.r_[signal[:start], signal[stop:]]
    background = max(float(np.median(outside)), 0) if len(outside) else 0
    clear_of_noise = background + 4 * np.sqrt(inflation / (stop - start))
    height = max(signal[start:stop].mean(), 0)
    line = np.clip(clear_of_noise, height / 4, height / 2)
    above = np.r_[0, np.cumsum(signal - line)]
    inside = above[start : stop + 1]
    last = start + int(np.argmax(inside - np.minimum.accumulate(inside)))
    first = start + int(np.argmin(above[start : last + 1]))
    if first == last:
        return int(start), int(stop)
    # An edge moves outward only until it has lost a part of what the core stands on.
    slack = min((above[last] - above[first]) / 4, 4 * inflation)
    return (
        first - _climb(-above[first::-1], slack),
        last + _climb(above[last:], slack),
    )


def _climb(path: Floats, slack: float) -> int:
    """The highest point of a path before it first drops by more than `slack`."""
    dropped = np.maximum.accumulate(path) - path > slack
    end = int(np.argmax(dropped)) if dropped.any() else len(path)
    return int(np.argmax(path[:end]))
