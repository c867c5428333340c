"""Where a noisy curve fell below a level that it had held.

A rise is a fall of the negated curve, and a change by some factor is a fall of its
logarithm.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..trace import Floats, true_ranges
from .noise import RESOLUTION, measure_noise, raw_stride, typical_size, usual_step
from .scan import best_stretch, means_from, moves, searched_p

FEWEST_POINTS = 5
# Below this many points, each is likely to be a whole evaluation, and counts by itself.
FEW = 25
# So many of the largest losses are examined: an early dip may outweigh a collapse.
LARGEST_LOSSES = 3
# A fall of this many usual steps is more than one point's noise.
CLEAR_STEPS = 5
# How many independent tests the stretches around two places amount to.
TRIES = 3.0


class Fall(NamedTuple):
    """A curve fell from `before`, on a `high` stretch, to `after` on a `low` one."""

    high: slice
    low: slice
    start: int  # where the fall began, which may be well before `low`
    last: int  # the curve's last point, unless it recovers
    before: float
    after: float
    recovers: bool
    earlier_low: float  # the lowest that the smoothed curve was before its peak
    height: float  # the range of the whole smoothed curve
    p_value: float = math.nan  # A drastic fall is not tested.

    @property
    def depth(self) -> float:
        return self.before - self.after


def find_falls(
    y: Floats,
    alpha: float,
    matters: Callable[[Fall], bool] = lambda _: True,
    is_drastic: Callable[[Fall], bool] = lambda _: False,
    sparse: bool = False,
    is_raw: bool = False,
) -> list[Fall]:
    """The falls that last, that `matter`, and that noise gives less than `alpha` odds.

    A few evaluations or a slow wander hold too little to test. There, a fall that
    `is_drastic` need only stand clear of the step-to-step noise. It may also be at the
    last point alone, if the points are few, or are `sparse` evaluations. A curve that
    `is_raw` is known not to have been smoothed.
    """
    n, found, doubtful = len(y), [], []
    if n < FEWEST_POINTS:
        return []
    step = usual_step(y)
    windows = sorted({max(n // 100, 1), max(n // 25, 1), max(n // 8, 3)})
    for window in windows:
        level = uniform_filter1d(y, window, mode="reflect")
        # Noise alone makes losses of some four standard errors, all the time.
        errors = 2.5 if window == windows[-1] else 4
        for high, low in _high_and_low(y, level, errors * step / window**0.5):
            if len(y[low]) < (3 if n < FEW else 5) and n - low.stop >= max(n / 25, 3):
                continue  # Most losses are such spikes, and not worth measuring.
            fall = _measure(y, level, high, low)
            if fall.depth <= 0 or not (_was_held(y, fall) and matters(fall)):
                continue
            is_clear = window == windows[0] and fall.depth > CLEAR_STEPS * step
            if is_clear and is_drastic(fall):
                if _lasts(fall, n) or ((sparse or n < FEW) and _is_new_low(y, fall)):
                    found.append(fall)
            elif _lasts(fall, n):
                doubtful.append(fall)
    if doubtful:
        stride = 1 if is_raw else raw_stride(y, sparse=sparse)
        found += [f for f in _with_p_values(y, doubtful, stride) if f.p_value <= alpha]
    if not found and (early := _at_once(y)) and matters(early) and is_drastic(early):
        return [early]
    return _distinct(y, found)


def _high_and_low(
    y: Floats, level: Floats, least: float
) -> Iterator[tuple[slice, slice]]:
    """The stretches above and below halfway, for the largest losses and at the end."""
    loss = np.maximum.accumulate(level) - level
    if loss.max() <= least:
        return
    losses = true_ranges(loss > 1e-9 * np.ptp(level))
    totals = np.concatenate(([0], loss.cumsum()))
    areas = totals[losses[:, 1]] - totals[losses[:, 0]]
    for start, stop in losses[np.argsort(-areas, kind="stable")[:LARGEST_LOSSES]]:
        if (deepest := loss[start:stop].max()) <= least:
            continue
        halfway = level[start - 1] - deepest / 2
        low = best_stretch(halfway - y, start, stop)
        yield best_stretch(y - halfway, 0, low.start), low
    halfway = level[-1] + loss[-1] / 2
    above = np.flatnonzero(y >= halfway)
    if loss[-1] > least and len(above) and 1 < len(y) - above[-1] <= FEWEST_POINTS:
        yield best_stretch(y - halfway, 0, above[-1] + 1), slice(above[-1] + 1, len(y))


def _measure(y: Floats, level: Floats, high: slice, low: slice) -> Fall:
    # The better half of each stretch leaves out the slope between them.
    before, after = max(_halves(y[high])), min(_halves(y[low]))
    rest, nearly_back = y[low.stop :], before - (before - after) / 4
    is_long = len(rest) >= max(len(y) / 25, 3)
    recovers = is_long or bool(len(rest) and rest[-3:].min() > nearly_back)
    last = (low.stop if recovers else len(y)) - 1
    lowest = level[: high.start + level[high].argmax() + 1].min()
    height = np.ptp(level)
    return Fall(high, low, high.start, last, before, after, recovers, lowest, height)


def _halves(y: Floats) -> tuple[float, float]:
    half = (len(y) + 1) // 2
    return float(y[:half].sum()) / half, float(y[-half:].sum()) / half


def _was_held(y: Floats, fall: Fall) -> bool:
    """Whether the high stretch is more than a spike."""
    if len(y) < FEW:
        above = y[: fall.low.start] > fall.after + fall.depth / 4
        return fall.high.start == 0 or bool(above.sum() >= 2)
    return len(y[fall.high]) >= (3 if fall.high.start == 0 else max(3, len(y) / 25))


def _lasts(fall: Fall, n: int) -> bool:
    """Whether the low stretch is more than a spike."""
    stayed = fall.last - fall.low.start + 1
    if n < FEW:
        return stayed >= (3 if fall.recovers else 2)
    return stayed >= (max(5, n / 50) if fall.recovers else max(3, n / 200))


def _is_new_low(y: Floats, fall: Fall) -> bool:
    """Whether the curve ends where it has not been since it first stood high."""
    arrived = min(int(np.argmax(y >= fall.before - fall.depth / 4)), fall.high.start)
    since = y[arrived : fall.high.stop]
    return fall.low.stop == len(y) and since.min() > y[-1] + fall.depth / 2


def _with_p_values(y: Floats, falls: list[Fall], stride: int | None) -> Iterator[Fall]:
    """Test the levels of every `stride`th point, or with no stride the increments."""
    if stride:
        for fall in falls:
            yield fall._replace(p_value=_levels_p(y, fall, stride))
        return
    noise = measure_noise(y, RESOLUTION * typical_size(y), smooth=True)
    (start, stop), score, p_value = moves(noise)
    for fall in falls:
        down = (score < 0) & (start >= fall.high.start) & (start < fall.low.start)
        down &= (stop >= fall.low.start) & (stop < fall.low.stop)
        yield fall._replace(p_value=float(p_value[down].min(initial=1)))


def _levels_p(y: Floats, fall: Fall, stride: int) -> float:
    """The odds that raw noise sets two stretches this far apart, anywhere."""
    parts = fall.high, fall.low
    high, low = (slice(p.start // stride, math.ceil(p.stop / stride)) for p in parts)
    y = y[::stride]
    n, held, stayed = len(y), len(y[high]), len(y[low])
    # The fall itself is no noise, and would pass for a long memory.
    drop = np.zeros(n)
    drop[low] = y[low].mean() - y[high.start : max(low.start, high.stop)].mean()
    noise = measure_noise(y - drop, RESOLUTION * typical_size(y), smooth=False)
    variance = np.mean(noise.sd[high] ** 2) / noise.worth(held)
    variance += np.mean(noise.sd[low] ** 2) / noise.worth(stayed)
    calm = noise.calm + drop
    score = (calm[high].mean() - calm[low].mean()) / np.sqrt(variance)
    return float(searched_p(score, noise.df, n, TRIES * n / held * n / stayed))


def _at_once(y: Floats) -> Fall | None:
    """A fall from the first point, which leaves no stretch before it to compare with.

    That point must lie five standard deviations above the last four fifths of the
    curve, none of which may come halfway back.
    """
    rest = y[max(len(y) // 5, 1) :]
    before, after = float(y[0]), float(rest.mean())
    halfway = (before + after) / 2
    if len(y) < 2 * FEWEST_POINTS or rest.max() >= halfway:
        return None
    if before - after < CLEAR_STEPS * rest.std():
        return None
    high, low = slice(0, 1), slice(int(np.argmax(y < halfway)), len(y))
    return Fall(high, low, 1, len(y) - 1, before, after, False, before, before - after)


def _distinct(y: Floats, found: list[Fall]) -> list[Fall]:
    """In order and with their starts, the largest of any falls that overlap."""
    kept: list[Fall] = []
    for fall in sorted(found, key=lambda f: (f.low.start - f.last - 1) * f.depth):
        if all(fall.last < k.low.start or k.last < fall.low.start for k in kept):
            kept.append(fall)
    falls: list[Fall] = []
    for fall in sorted(kept, key=lambda fall: fall.last):
        earliest = falls[-1].last + 1 if falls else 0
        falls.append(fall._replace(start=max(_onset(y, fall), earliest)))
    return falls


def _onset(y: Floats, fall: Fall) -> int:
    """Where a fall began, which is earlier than where it became plain."""
    # Neither the rise before nor an endless fall after may steer the fit.
    y, reached = np.maximum(y, fall.after - fall.depth), fall.low.start
    reach = max((len(y) - fall.high.start) // 5, 8)
    stop = min(reached + reach // 2, fall.last) + 1
    while True:
        first = max(reached - reach, fall.high.start)
        begin = _ramp_start(y[first:stop], reached - first)
        if first == fall.high.start or begin > (reached - first) / 5:
            return first + begin
        reach *= 2


def _ramp_start(y: Floats, reached: int, most: int = 48) -> int:
    """Fit a line, a ramp down and a floor: to `most` block means, and then finer."""
    size = -(-len(y) // most)
    blocks = means_from(np.arange(0, len(y), size), y)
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
        return first + _ramp_start(y[first:stop], max(reached - first, 0))
    return min(begin + (size + 1) // 2, reached)
