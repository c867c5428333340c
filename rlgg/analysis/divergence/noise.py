"""A curve's step-to-step noise, measured so that trends and gaps hardly enter."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from rlgg.analysis.trace import Floats

# No point counts for more than this many standard deviations, so that a spike cannot
# make a span by itself.
CLIP = 3.5
MOST_CORRELATION = 0.95
BIAS = (1.0, 3.0)
DF = 5


class Noise(NamedTuple):
    """First-order autoregressive noise, of a size that varies, around a trend."""

    trend: Floats
    sd: Floats
    correlation: float
    df: float

    @property
    def inflation(self) -> float:
        """How many correlated points are worth one independent point."""
        return (1 + self.correlation) / (1 - self.correlation)


def measure_noise(y: Floats, resolution: float) -> Noise:
    """Measure the noise of `y`, in which changes below `resolution` are rounding."""
    width = int(np.clip(len(y) // 5, 9, 100)) | 1
    trend = median_filter(y, width, mode="mirror")
    jumps = np.diff(y)
    jumps = np.abs(jumps - median_filter(jumps, 2 * width + 1, mode="mirror"))
    scale = np.maximum(_local_mean(jumps, max(width, 25)), resolution)

    # Stretches that stand still, as before a first reward, say nothing about noise.
    moving = _local_mean(jumps, 10)[1:] > resolution
    if not moving.any():
        return Noise(trend, scale, 0.0, len(y))
    jump_sd = _clipped_rms((jumps / scale[1:])[moving])
    correlation = _correlation((y - trend) / scale, width)
    sd = scale * jump_sd / np.sqrt(2 * (1 - correlation))
    return Noise(trend, np.maximum(sd, resolution), correlation, 2 + moving.sum() / DF)


def _local_mean(jumps: Floats, width: int) -> Floats:
    """The mean jump before each point or after it, whichever is larger.

    Taking the larger keeps the estimate safe beside a sudden change in the noise.
    """
    width = min(width, len(jumps))
    means = np.convolve(jumps, np.full(width, 1 / width), mode="valid")
    before = np.pad(means, (width, 0), mode="edge")
    after = np.pad(means, (0, width), mode="edge")
    return np.maximum(before, after)


def _clipped_rms(sizes: Floats) -> float:
    return float(np.sqrt(np.mean(np.minimum(sizes, 3.0) ** 2)))


def _correlation(residuals: Floats, width: int) -> float:
    """The lag-one correlation, raised by what removing the trend takes out of it."""
    residuals = np.clip(residuals, -3.0, 3.0)
    power = residuals @ residuals
    seen = residuals[1:] @ residuals[:-1] / power if power else 0.0
    raised = seen + (BIAS[0] + BIAS[1] * max(seen, 0)) / width
    return float(np.clip(raised, 0, MOST_CORRELATION))
