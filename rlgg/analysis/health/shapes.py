"""Measures of a noisy curve. They count in logged points, whatever the steps are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import bdtrc

from ..trace import Floats, true_ranges


class Fall(NamedTuple):
    """A curve fell from `before` to `after`, and was low from `first` to `last`."""

    first: int
    last: int
    before: float
    after: float
    earlier_low: float
    extent: float  # the height of the whole smoothed curve
    noise: float  # the standard error of `before` and `after`
    wobble: float  # the largest other swing

    @property
    def depth(self) -> float:
        return self.before - self.after

    @property
    def stands_out(self) -> bool:
        """Whether the fall is too deep to be one of the curve's own ups and downs."""
        return self.depth >= max(6 * self.noise, 2 * self.wobble)


def running_mean(y: Floats, window: int) -> Floats:
    return ndimage.uniform_filter1d(y, window, mode="reflect")


def running_median(y: Floats) -> Floats:
    """The curve without its spikes: a median of 1% of the points, or a handful."""
    window = 3 if len(y) < 15 else int(np.clip(len(y) // 100, 5, 101)) | 1
    return ndimage.median_filter(y, window, mode="mirror")


def stretches(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first and last index of each unbroken stretch of True."""
    return [(start, stop - 1) for start, stop in true_ranges(mask).tolist()]


def lasts(first: int, last: int, n: int) -> bool:
    """Whether a stretch is more than a blip. Less is asked of one that ends the run."""
    if last == n - 1:
        return last - first + 1 >= (2 if n < 20 else 3)
    return last - first + 1 >= max(5, n / 25)


def falls(y: Floats) -> Iterator[Fall]:
    """The deepest lasting fall at each of several widths of smoothing, finest first."""
    n = len(y)
    for window in sorted(
        {max(n // share, 1 if n < 20 else 3) for share in (100, 25, 8)}
    ):
        level = running_mean(y, window)
        peak = np.maximum.accumulate(level)
        loss = peak - level
        low = stretches(loss > loss.max() / 2)
        below = peak - y > loss.max() / 2  # one outlier drags a whole window down
        lasting = [
            (first, last)
            for first, last in low
            if lasts(first, last, n) and below[first : last + 1].mean() > 0.5
        ]
        if lasting:
            first, last = max(lasting, key=lambda s: loss[s[0] : s[1] + 1].sum())
            after = float(np.quantile(level[first : last + 1], 0.25))
            yield Fall(
                first=first,
                last=last,
                before=_typical_top(level[:first], after),
                after=after,
                earlier_low=float(level[: level[:first].argmax() + 1].min()),
                extent=float(np.ptp(level)),
                noise=_noise(y, level, window, [first, last + 1]),
                wobble=_wobble(level, first, last),
            )


def _typical_top(level: Floats, bottom: float) -> float:
    """The height of a plateau. Its very highest point is partly luck."""
    return float(np.median(level[level >= level.max() - (level.max() - bottom) / 5]))


def _noise(y: Floats, level: Floats, window: int, edges: list[int]) -> float:
    """The standard error of a running mean, whether noise is fast or slow."""
    # Second differences cancel a trend. The two largest may be the fall itself.
    squares = np.sort(np.diff(y, 2) ** 2)[:-2]
    sizes = [np.sqrt(squares.mean() / window)]
    for lag in {window, max(len(y) // 25, 1), max(len(y) // 8, 1)}:
        bends = level[2 * lag :] - 2 * level[lag:-lag] + level[: -2 * lag]
        distance = np.abs(np.arange(lag, len(y) - lag)[:, None] - edges).min(axis=1)
        clear = distance > lag + window // 2
        if clear.sum() >= 4:
            sizes.append(1.4826 * np.median(np.abs(bends[clear])))
    return float(max(sizes) / np.sqrt(6))


def _wobble(level: Floats, first: int, last: int) -> float:
    """The largest move against the story of a rise, a fall and perhaps a recovery."""
    peak, trough = level[:first].argmax(), first + level[first : last + 1].argmin()
    legs = (level[: peak + 1], -level[peak : trough + 1], level[trough:])
    return float(max((np.maximum.accumulate(leg) - leg).max() for leg in legs))


def onset(y: Floats, reached: int, last: int) -> tuple[int, int]:
    """Where a fall began and ended, given a point `reached` that is well into it."""
    reach = max(len(y) // 5, 8)
    stop = min(reached + reach // 2, last) + 1
    while True:
        first = max(reached - reach, 0)
        begin, end = _fit_fall(y[first:stop], reached - first)
        if first == 0 or begin > (reached - first) / 5:
            return first + begin, first + end
        reach *= 2


def _fit_fall(y: Floats, reached: int, most: int = 48) -> tuple[int, int]:
    """Fit a line, a ramp down and a floor; return the ramp's first and last point."""
    size = -(-len(y) // most)
    edges = np.arange(0, len(y), size)
    blocks = np.add.reduceat(y, edges) / np.diff(edges, append=len(y))
    blocks = (blocks - blocks.mean()) / (np.ptp(blocks) or 1)
    t = np.arange(len(blocks), dtype=float)
    top, bottom = np.triu_indices(len(t), k=1)
    in_time = top <= max(reached - 1, 0) // size
    top, bottom = top[in_time, None], bottom[in_time, None]
    ramp = np.clip((bottom - t) / (bottom - top), 0, 1)
    basis = np.stack([np.ones_like(ramp), ramp, np.minimum(t - top, 0)], axis=1)
    moments = basis @ blocks
    gram = basis @ basis.transpose(0, 2, 1) + 1e-9 * np.eye(3)
    weights = np.linalg.solve(gram, moments[..., None])[..., 0]
    _, height, slope = weights.T
    # A line that falls nearly as fast as the ramp is part of the fall.
    plausible = (height > 0) & (-slope < 0.3 * height / (bottom - top)[:, 0])
    best = np.argmax(np.where(plausible, (weights * moments).sum(axis=1), -1))
    begin, end = int(top[best, 0]) * size, int(bottom[best, 0]) * size
    first, stop = max(begin - 3 * size, 0), end + 4 * size
    if size > 1 and stop - first < len(y) / 2:
        begin, end = _fit_fall(y[first:stop], max(reached - first, 0))
        return first + begin, first + end
    return min(begin + (size + 1) // 2, reached), end


def plateaus(
    y: Floats, *, high: float, leave: float, window: int
) -> list[tuple[int, int]]:
    """Where `window` points in a row average `high`, until the curve is below `leave`.

    A streak that the points before it could have given by luck is left out.
    """
    if np.isin(y, (y.min(), y.max())).all() and np.count_nonzero(np.diff(y)) > 4:
        window = max(window, 100)  # single wins and losses come in long streaks
    if len(y) < window:
        return []
    sums = np.cumsum(np.r_[0, y - high])
    opens = np.flatnonzero(sums[window:] >= sums[:-window])
    hit, found = y >= high, []
    for first, last in stretches(running_median(y) >= leave):
        # The median hides a point or two at each end.
        inside = opens[slice(*np.searchsorted(opens, [first - 2, last - window + 4]))]
        if not len(inside):
            continue
        first = max(int(inside[0]), first)
        hits = first + np.flatnonzero(hit[first : last + 1])
        if len(hits) < window / 2:
            continue
        first, length = int(hits[0]), int(hits[-1] - hits[0] + 1)
        earlier = hit[max(first - 3 * length, 0) : first]
        chance = earlier.mean() if len(earlier) >= window else 0
        if len(y) / length * bdtrc(len(hits) - 1, length, chance) < 1e-3:
            found.append((first, last if last == len(y) - 1 else int(hits[-1])))
    return found
