"""A search of intervals of every length and place, for where two curves differ."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr

from ..trace import Floats
from .noise import RESOLUTION, Noise, compress, measure_noise

SHORTEST = 3
# From this many points on, the shortest interval grows with the log.
MANY = 64
# A few increments have the heavy tails of a single one: those of t with this many df.
FEWEST_DF = 8
# How many independent tests the overlapping means, or moves, at one place amount to.
MEAN_TRIES, MOVE_TRIES = 12.0, 4.5
# A moving average strays from its mean as far as a walk of half its window does. Its
# window is taken to be at most this many points, or half of the log.
WIDEST_AVERAGE = 200
FEWEST_ROTATIONS, MOST_ROTATIONS = 1000, 100_000
# An exact test would spend the whole error rate, and real seeds are not quite normal.
MARGIN = 1.5


class Intervals(NamedTuple):
    """Ranges of points, from `start` up to but not including `stop`."""

    start: NDArray[np.intp]
    stop: NDArray[np.intp]

    @property
    def length(self) -> NDArray[np.intp]:
        return self.stop - self.start

    def means(self, values: Floats) -> Floats:
        """Each interval's mean, along the last axis."""
        sums = np.insert(np.cumsum(values, axis=-1), 0, 0.0, axis=-1)
        return (sums[..., self.stop] - sums[..., self.start]) / self.length


class Stretch(NamedTuple):
    """The points from `start` up to `stop`, above (+1) or below (-1) the reference."""

    start: int
    stop: int
    sign: float
    p_value: float


def find_gaps(a: Floats, b: Floats, alpha: float, *, smooth: bool) -> list[Stretch]:
    """Where two (runs, points) arrays differ, whose values are of about size one.

    The strongest significant interval is taken and its edges are fitted, and the search
    goes on beside it. Seeds show the noise that smoothing hides within a run, so with
    seeds the level of a `smooth` log can be tested too.
    """
    gap, has_seeds = a.mean(axis=0) - b.mean(axis=0), len(a) + len(b) > 2
    noise = measure_noise(compress(gap), RESOLUTION, smooth=smooth)
    if smooth and not has_seeds:
        signal = noise.calm / np.median(noise.sd)
        intervals, score, p_value = _open_points(noise)
    else:
        signal, intervals = noise.calm / noise.sd, intervals_of(len(gap))
        score = intervals.means(signal) * np.sqrt(noise.worth(intervals.length))
        tries = MEAN_TRIES * len(gap) / intervals.length
        p_value = searched_p(np.abs(score), noise.df, len(gap), tries)
    if has_seeds and p_value.min() <= alpha:
        p_value = np.maximum(p_value, _seed_p(a, b, intervals, alpha))
    (start, stop), left, found = intervals, np.flatnonzero(p_value <= alpha), []
    while len(left):
        best = left[np.argmax(np.abs(score[left]))]
        sign = float(np.sign(score[best]))
        first, last = _edges(sign * signal, start[best], stop[best], noise.inflation)
        found.append(Stretch(first, last, sign, float(p_value[best])))
        left = left[(stop[left] <= first) | (start[left] >= last)]
    return found


@lru_cache(maxsize=16)
def intervals_of(n: int, shortest: int = SHORTEST) -> Intervals:
    """Enough intervals of `n` points that any other is close to one of them."""
    # The more points there are, the longer the runs of outliers that luck makes.
    shortest = max(shortest, int(np.log2(n)) - 2) if n >= MANY else shortest
    count = int(2.5 * np.log2(n / shortest)) + 2
    lengths = np.unique(np.geomspace(shortest, n, count).round().astype(np.intp))
    starts = [np.r_[0 : n - k : max(1, k // 5), n - k] for k in lengths]
    stops = [start + k for start, k in zip(starts, lengths, strict=True)]
    return Intervals(np.concatenate(starts), np.concatenate(stops))


def searched_p(score: Floats, df: ArrayLike, n: int, tries: ArrayLike) -> Floats:
    """Student's tail beyond each score, times the tests made among `n` points.

    `tries` is how many independent tests the intervals of one length amount to. Each
    doubling of length gets an equal share of the error rate, so the many short
    intervals do not drown the few long ones.
    """
    doublings = max(np.log2(n / SHORTEST), 1)
    return np.minimum(stdtr(df, -score) * tries * doublings, 1)


def moves(noise: Noise) -> tuple[Intervals, Floats, Floats]:
    """How far a curve moves over each interval in standard errors, and the p-values.

    A moving average hides the noise of its level, but not that of its increments. And
    whatever its window, it strays no faster than a random walk with those increments.
    """
    y, squares = noise.calm, noise.increment_sd[1:] ** 2
    intervals = intervals_of(len(y) - 1, shortest=1)
    # Running sums lose a quiet stretch that follows a loud one.
    variance = np.maximum(intervals.means(squares), squares.min()) * intervals.length
    score = (y[intervals.stop] - y[intervals.start]) / np.sqrt(variance)
    df = np.minimum(noise.df, np.maximum(intervals.length, FEWEST_DF))
    tries = MOVE_TRIES * len(y) / intervals.length
    return intervals, score, searched_p(np.abs(score), df, len(y), tries)


def _open_points(noise: Noise) -> tuple[Intervals, Floats, Floats]:
    """Test each point of a smooth gap, as an interval of its own.

    It moved there or back too fast for luck, or is further out than averages stray.
    """
    gap = noise.calm
    (start, stop), moved, p_moved = moves(noise)
    outer = np.where(np.abs(gap[stop]) > np.abs(gap[start]), stop, start)
    window = max(WIDEST_AVERAGE, len(gap) / 2)
    out = np.abs(gap) / (noise.increment_sd * np.sqrt(window / 2))
    p_out = searched_p(out, noise.df, len(gap), MEAN_TRIES * max(len(gap) / window, 1))
    points = np.r_[outer, np.arange(len(gap))]
    score = np.sign(gap[points]) * np.r_[np.abs(moved), out]
    return Intervals(points, points + 1), score, np.r_[p_moved, p_out]


def means_from(starts: NDArray[np.intp], y: Floats) -> Floats:
    """The mean from each start up to the next, and from the last to the end."""
    return np.add.reduceat(y, starts) / np.diff(starts, append=len(y))


def best_stretch(gains: Floats, start: int, stop: int) -> slice:
    """The stretch between `start` and `stop` with the largest sum. It is not empty."""
    sums = np.concatenate(([0], gains[start:stop].cumsum()))
    end = 1 + int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
    return slice(start + int(np.argmin(sums[:end])), start + end)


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
    core = best_stretch(signal - line, start, stop)
    first, last = core.start, core.stop
    if above[last] <= above[first]:
        return int(start), int(stop)
    # An edge moves outward only until it has lost a part of what the core stands on.
    slack = min((above[last] - above[first]) / 4, 4 * inflation)
    return first - _climb(-above[first::-1], slack), last + _climb(above[last:], slack)


def _climb(path: Floats, slack: float) -> int:
    """The highest point of a path before it first drops by more than `slack`."""
    dropped = np.maximum.accumulate(path) - path > slack
    end = int(np.argmax(dropped)) if dropped.any() else len(path)
    return int(np.argmax(path[:end]))


def _seed_p(a: Floats, b: Floats, intervals: Intervals, alpha: float) -> Floats:
    """Each interval's p-value, for two groups differing by more than their seeds do.

    The groups must stand apart on the interval by a t test of the runs' means. To allow
    for the search, either that distance or its growth over the rest of the run must
    also be rare among all intervals.
    """
    values = np.vstack([a, b])
    values = values - values.mean(axis=0)
    contrast = np.repeat([1 / len(a), -1 / len(b)], [len(a), len(b)])
    means = intervals.means(values)
    # Step-to-step noise is added to the seeds' spread, so that a short interval on
    # which the seeds happen to agree does not outrank a large gap.
    jitter = intervals.means(np.mean(np.gradient(values, axis=1) ** 2, axis=0))
    floor = len(values) * jitter / np.sqrt(intervals.length)
    overall = values.mean(axis=1, keepdims=True)

    # Very short intervals are many, and say little about seeds.
    kept = intervals.length >= values.shape[1] / 32
    apart, grown = np.ones((2, len(kept)))
    for p_value, tested in (apart, means), (grown, means - overall):
        p_value[kept] = _rotation_p(tested[:, kept], floor[kept], contrast, alpha)
    # Growth in one place is shrinkage in all others, which must not count.
    distance = np.abs(contrast @ means)
    grown[distance < distance[grown == grown.min()].max() / 2] = 1
    searched = np.minimum(2 * MARGIN * np.minimum(apart, grown), 1)
    return np.maximum(searched, _t_test(means[: len(a)], means[len(a) :]))


def _rotation_p(means: Floats, floor: Floats, contrast: Floats, alpha: float) -> Floats:
    """How often a random contrast of the runs fits some interval as well as ours.

    This is a permutation test with random directions in place of relabellings, of which
    three seeds against three have only ten. It is exact for runs that are alike and
    normal, however their points are correlated.
    """
    rotations = int(np.clip(50 / alpha, FEWEST_ROTATIONS, MOST_ROTATIONS))
    size = np.sqrt(np.sum(means**2, axis=0) + floor)
    shapes = np.divide(means, size, out=np.zeros_like(means), where=size > 0)
    directions = np.random.default_rng(0).normal(size=(rotations, len(means)))
    directions -= directions.mean(axis=1, keepdims=True)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    batches = np.array_split(directions, rotations // 100)
    by_chance = np.sort(np.hstack([np.abs(d @ shapes).max(axis=1) for d in batches]))
    seen = np.abs(contrast @ shapes) / np.linalg.norm(contrast)
    as_good = rotations - np.searchsorted(by_chance, seen)
    return (as_good + 1) / (rotations + 1)


def _t_test(a: Floats, b: Floats) -> Floats:
    """Student's test of each column, with Welch's error where that is larger."""
    df = len(a) + len(b) - 2
    pooled = (len(a) * a.var(axis=0) + len(b) * b.var(axis=0)) / df
    variance = pooled * (1 / len(a) + 1 / len(b))
    if min(len(a), len(b)) > 1:
        welch = a.var(axis=0) / (len(a) - 1) + b.var(axis=0) / (len(b) - 1)
        variance = np.maximum(variance, welch)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.abs(a.mean(axis=0) - b.mean(axis=0)) / np.sqrt(variance)
    return np.nan_to_num(2 * stdtr(df, -t), nan=1)
