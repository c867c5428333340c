"""What is only noise in a curve, measured so that trends and gaps hardly enter."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import median_filter, uniform_filter1d

from ..trace import Floats, true_ranges

# Differences below this share of the values are the rounding of a 32-bit log.
RESOLUTION = 1e-7
SMALLEST = 1e-150  # Its square is still a number.

# An excursion shorter than half this width (less in a short run) is a spike, and is
# cut at CLIP standard deviations so that it cannot make a span by itself.
SPIKE_WIDTH = 15
CLIP = 3.0

# Assuming a little correlation makes up for the variance that clipping hides.
LEAST_CORRELATION = 0.1
# Two runs on the same batches share their fast noise, so their difference looks smooth
# though neither is. The noise of raw logs is taken to have no more memory than this.
MOST_RAW_CORRELATION = 0.8

# By a log's length, the mean and the standard deviation of the correlation between a
# moving average's neighbouring residuals, from simulation.
SMOOTH_POINTS = (12, 20, 45, 60, 100, 150, 250)
SMOOTH_MEANS = (0.13, 0.2, 0.26, 0.44, 0.61, 0.74, 0.85)
SMOOTH_SDS = (0.27, 0.22, 0.15, 0.13, 0.1, 0.07, 0.06)
# A log is raw if it lies this many of those standard deviations below that mean.
DOUBT = 2.0
# A log that had to be thinned is known to be smoothed, and has several tries.
THINNED_DOUBT = 2.8
# A fall passes for smoothing in fewer points than this, and a gap in twice as many.
FEWEST_TO_TELL = 25
# Of a raw gap, two thirds lie within a step of zero, unless the runs part for a while.
OFTEN = 0.4
# Thinning a smooth log to make it raw stops at this many points.
FEWEST_THINNED = 100
# With more stretches of NaN than this, it keeps coming and going.
MOST_BREAKS = 3


class Noise(NamedTuple):
    """Noise of a size that varies along a curve, which is `calm` without its spikes.

    `inflation` correlated points are worth one independent point, and `df` says how
    well all this is known, as the degrees of freedom of Student's t.
    """

    calm: Floats
    sd: Floats
    increment_sd: Floats
    inflation: float
    df: float

    def worth(self, points: ArrayLike) -> Floats:
        """How many independent points a run of consecutive points amounts to."""
        return np.maximum(np.divide(points, self.inflation), 1)


def is_broken(y: Floats) -> NDArray[np.bool_]:
    """Which points are infinite, or NaN for some other reason than an empty mean.

    A mean over episodes is NaN whenever none has ended. So NaN is no fault before the
    first number, nor where it comes and goes, but for a stretch far beyond the others.
    """
    broken = ~np.isfinite(y)
    gaps = true_ranges(np.isnan(y))
    lengths = gaps[:, 1] - gaps[:, 0]
    usual = np.sort(lengths)[-2] if len(gaps) > MOST_BREAKS else 0
    for start, stop in gaps[(gaps[:, 0] == 0) | (lengths <= 2 * usual)]:
        broken[start:stop] = False
    return broken


def typical_size(values: Floats) -> float:
    """The size of the values, which a run that blows up does not change."""
    sizes = np.abs(values[values != 0])
    return float(np.quantile(sizes, 0.25)) if len(sizes) else 1.0


def usual_step(y: Floats) -> float:
    """The median size of a change from one point to the next, without the slope."""
    return float(np.median(np.abs(np.diff(y, 2))) / np.sqrt(3))


def compress(y: Floats) -> Floats:
    """Values on a scale that turns logarithmic far from 0.

    Otherwise the last points of a run that blows up would dwarf the way there.
    """
    knee = 20 * float(np.median(np.abs(y)))
    if knee <= 20 * RESOLUTION:
        knee = max(float(np.abs(y).max()), RESOLUTION)
    return knee * np.arcsinh(y / knee)


def raw_stride(*runs: Floats, sparse: bool = False) -> int | None:
    """At every how many points runs of one length show their noise, if at any.

    A mean of 20 over 1,000 points is smooth, but every eighth point of it is raw. A few
    points cannot show that they are raw, but nobody smooths `sparse` evaluations.
    """
    if sparse and len(runs[0]) < FEWEST_TO_TELL * min(len(runs), 2):
        return 1
    stride, doubt = 1, DOUBT
    while is_smooth(*(y[::stride] for y in runs), doubt=doubt):
        stride, doubt = 2 * stride, THINNED_DOUBT
        if len(runs[0]) / stride < FEWEST_THINNED:
            return None
    return stride


def is_smooth(*runs: Floats, doubt: float = DOUBT) -> bool:
    """Whether runs of one length may have been smoothed before they were logged.

    Raw noise keeps crossing its running median: 5, 7, 5, 6, 4. A moving average or a
    slow wander stays on one side: 5, 6, 6, 7, 7. A log too short to tell is smooth.
    """
    n = len(runs[0])
    width = _trend_width(n)
    residuals = np.array([_wiggles(y, width) for y in runs])
    if not (squares := np.sum(residuals**2)):
        return False
    seen = np.sum(residuals[:, 1:] * residuals[:, :-1]) / squares
    # Runs share their trend and may share their batches, so several tell little more.
    sd = np.interp(n, SMOOTH_POINTS, SMOOTH_SDS) / (1.2 if len(runs) > 1 else 1)
    return bool(seen > np.interp(n, SMOOTH_POINTS, SMOOTH_MEANS) - doubt * sd)


def keeps_to_zero(gap: Floats) -> bool:
    """Whether a gap between runs is often within one usual step of zero.

    That shows raw noise in few points: a gap between averages strays several steps.
    """
    gap = gap[gap != 0]  # A fork shares its parent's points.
    if len(gap) < FEWEST_TO_TELL:
        return False
    steps = median_filter(np.abs(np.diff(gap)), FEWEST_TO_TELL, mode="mirror")
    return bool(np.mean(np.abs(gap[1:]) < steps) >= OFTEN)


def _wiggles(y: Floats, width: int) -> Floats:
    """What is left around the trend, in units of what is left nearby."""
    # A running median would follow every wiggle of a steep curve, so level it first.
    # It rises in stairs, whose flat parts would hide a gentle slope from a median.
    trend = _trend(y, width)
    stairs = np.diff(trend, prepend=trend[0])
    rises = uniform_filter1d(stairs, width // 3, mode="nearest")
    slope = median_filter(rises, width, mode="mirror")
    level = y - np.cumsum(uniform_filter1d(slope, width, mode="nearest"))
    residuals = level - _trend(level, width)
    scale = _local_scale(np.abs(residuals), max(2 * width, 50))[1:]
    even = np.divide(residuals, scale, out=np.zeros_like(scale), where=scale > 0)
    return np.clip(even, -2, 2)


def measure_noise(y: Floats, resolution: float, *, smooth: bool) -> Noise:
    """Measure the noise of `y`, in which changes below `resolution` are rounding.

    Unless `y` comes from `smooth` logs, its slow swings are taken to be real.
    """
    resolution = max(resolution, SMALLEST)
    width = _trend_width(len(y))
    reach = max(width, 25)
    jumps = _jumps(y, width, reach)
    middle = median_filter(y, np.clip(len(y) // 8, 5, SPIKE_WIDTH) | 1, mode="mirror")

    # Stretches that stand still, as before a first reward, say nothing about noise.
    moving = _local_mean(jumps, 10)[1:] > resolution
    if not moving.any():
        rounding = np.full(len(y), resolution)
        return Noise(middle, rounding, rounding, 1.0, len(y))

    scale = np.maximum(_local_scale(jumps, reach), resolution)
    relative = np.minimum(jumps / scale[1:], 4)[moving]
    jump_sd = scale * np.sqrt(np.mean(relative**2))
    if np.mean(relative == 0) > 0.5:
        # In a log of successes and failures the rare jumps are the noise itself. One
        # that stands alone is an event.
        nearby = _local_mean((jumps > resolution).astype(float), reach)
        is_alone = nearby * min(reach, len(jumps)) < 1.5
        rare = np.where(is_alone, 0, np.sqrt(_local_mean(jumps**2, reach)))
        jump_sd = np.maximum(jump_sd, rare)

    correlation, inflation = _memory((y - _trend(y, width)) / scale, width, smooth)
    sd = np.maximum(jump_sd / np.sqrt(2 * (1 - correlation)), resolution)
    calm, df = np.clip(y, middle - CLIP * sd, middle + CLIP * sd), 7 + moving.sum() / 10
    return Noise(calm, sd, np.maximum(jump_sd, resolution), inflation, df)


def _trend_width(n: int) -> int:
    return int(np.clip(n // 5, 9, 100)) | 1


def _trend(y: Floats, width: int) -> Floats:
    """A running median, which follows a sudden gap and, padded so, a steep start."""
    padded = np.pad(y, width, "median", stat_length=3)
    return median_filter(padded, width)[width:-width]


def _jumps(y: Floats, width: int, reach: int) -> Floats:
    """The size of each step's change, without the part that is the curve's slope."""
    changes = np.diff(y)
    jumps = np.abs(changes - median_filter(changes, 2 * width + 1, mode="mirror"))
    # Noise turns at least as much as it moves. What moves more is a smooth swing.
    turns = np.abs(np.diff(changes, prepend=changes[1]))
    moved, turned = _local_mean(jumps, reach)[1:], _local_mean(turns, reach)[1:] / 1.2
    share = np.divide(turned, moved, out=np.ones_like(moved), where=moved > turned)
    return jumps * share


def _local_scale(sizes: Floats, width: int) -> Floats:
    """The local mean of some sizes, in which an outlier counts for little."""
    return _local_mean(np.minimum(sizes, 3 * _local_mean(sizes, width)[1:]), width)


def _local_mean(jumps: Floats, width: int) -> Floats:
    """The mean jump before each point or after it, whichever is larger.

    Taking the larger keeps the estimate safe beside a sudden change in the noise.
    """
    width = min(width, len(jumps))
    means = np.convolve(jumps, np.full(width, 1 / width), mode="valid")
    before = np.concatenate([np.full(width, means[0]), means])
    after = np.concatenate([means, np.full(width, means[-1])])
    return np.maximum(before, after)


def _memory(residuals: Floats, width: int, smooth: bool) -> tuple[float, float]:
    """The lag-one correlation of the noise, and its effect on a mean's variance."""
    # In a short curve, the few points at the tip of a gap would outweigh all the rest.
    most = min(2.5, float(np.median(np.abs(residuals))) * width / 5) or 2.5
    residuals = np.clip(residuals, -most, most)
    lags = range(1, width // 12 + 2)
    seen = np.array([residuals[lag:] @ residuals[:-lag] for lag in lags])
    seen /= residuals @ residuals or 1

    # The trend takes some correlation with it. Even a random walk shows only `ceiling`,
    # so a curve near that, such as a logged moving average, is taken to be near one.
    first, ceiling = max(seen[0], 0), width / (width + 12)
    correlation = seen[0] + (1 + 3 * first) / width
    correlation += (1 - correlation) * min(first / ceiling, 1) ** 40
    highest = 1 - 1 / width if smooth else MOST_RAW_CORRELATION
    correlation = float(np.clip(correlation, LEAST_CORRELATION, highest))

    # Slow noise under fast noise shows at the later lags, not at the first.
    summed = (1 + 2 * seen.sum()) / (1 - (2 * len(lags) + 1) / width)
    return correlation, max((1 + correlation) / (1 - correlation), float(summed))
