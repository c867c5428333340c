"""Smoothers. Each keeps a run's positions, and leaves non-finite values in place."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arguments import function_name
from ..errors import InputError, one_of
from ..frame.categories import grouped
from .intervals import check_whole
from .spikes import FAR, lone_spikes
from .trace import Floats, Trace

K = TypeVar("K")

# A Gaussian weight this many sigmas out is below 2e-8.
_GAUSSIAN_REACH = 6
_BINS_PER_SIGMA = 64
_EXACT_GAUSSIAN_PRODUCTS = 30_000_000

# "auto" leaves a run of fewer points alone, and spans at most this share of any.
_SPARSE_POINTS, _WIDEST = 40, 1 / 12
# "auto" aims to leave noise of this share of the run's range.
_QUIET_NOISE = 0.02
# A run with this many points is a wall of ink if "auto" would take this wide a window.
_WALL_POINTS, _WALL_WINDOW = 300, 15


class Smoother(ABC):
    """A way to smooth one run."""

    def __call__(self, trace: Trace) -> Trace:
        finite = np.isfinite(trace.y)
        if finite.sum() < 2:
            return trace
        if finite.all():
            return Trace(trace.x, self._smooth(*trace))
        y = trace.y.copy()
        y[finite] = self._smooth(*trace.finite())
        return Trace(trace.x, y)

    @abstractmethod
    def _smooth(self, x: Floats, y: Floats) -> Floats: ...


@dataclass(frozen=True)
class ema(Smoother):
    """A debiased exponential moving average, for `smooth=`.

    Parameters
    ----------
    weight
        TensorBoard's slider, between 0 and 1. `smooth=0.9` is short for `ema(0.9)`.
    half_life
        The distance in x over which a point loses half its weight. Unlike `weight`,
        it smooths runs alike however often they were logged.

    Examples
    --------
    >>> smooth = rl.ema(half_life=20)
    >>> rl.describe(rl.learning_curve(rl.datasets.single_run(), "kl", smooth=smooth))
    'EMA with half-life 20.'
    """

    weight: float | None = None
    _: KW_ONLY
    half_life: float | None = None

    def __post_init__(self) -> None:
        if (self.weight is None) == (self.half_life is None):
            raise InputError("ema() takes either a weight or half_life=. Give one.")
        if self.half_life is not None:
            _require_positive("half_life", self.half_life)
        elif not (isinstance(self.weight, Real) and 0 < self.weight < 1):
            raise InputError(f"The EMA weight {self.weight!r} is not between 0 and 1.")

    def __str__(self) -> str:
        if self.weight is not None:
            return f"EMA {self.weight:g}"
        return f"EMA with half-life {self.half_life:,.10g}"

    def _smooth(self, x: Floats, y: Floats) -> Floats:
        values = pd.Series(y, copy=False)
        if self.half_life is None:
            return values.ewm(alpha=1 - (self.weight or 0)).mean().to_numpy()
        # pandas decays only along times, so x is spread over 1e17 nanoseconds.
        ticks = 1e17 / max(x[-1] - x[0], self.half_life)
        times = ((x - x[0]) * ticks).astype("int64").view("datetime64[ns]")
        half_life: Any = pd.Timedelta(max(1, round(self.half_life * ticks)), "ns")
        return values.ewm(halflife=half_life, times=times).mean().to_numpy()


@dataclass(frozen=True)
class rolling(Smoother):
    """The mean of `n` points, or of those that exist near the ends, for `smooth=`.

    Parameters
    ----------
    n
        The number of points. `smooth=50` is short for `rolling(50)`.
    align
        `"center"` puts the window around each point. `"trailing"` (or `"right"`,
        as in R) ends it there, so that the line never looks ahead.

    Examples
    --------
    >>> smooth = rl.rolling(100, align="trailing")
    >>> rl.describe(rl.learning_curve(rl.datasets.single_run(), "kl", smooth=smooth))
    'Trailing mean of 100 points.'
    """

    n: int
    align: Literal["center", "trailing", "right"] = "center"

    def __post_init__(self) -> None:
        check_whole("n", self.n, least=1)
        one_of("align", self.align, ("center", "trailing", "right"))

    def __str__(self) -> str:
        kind = "centred" if self.align == "center" else "trailing"
        return f"{kind} mean of {self.n:,} points"

    def _smooth(self, x: Floats, y: Floats) -> Floats:
        count, n = len(y), int(self.n)
        before = n // 2 if self.align == "center" else n - 1
        before, after = min(before, count), min(n - 1 - before, count)
        n = before + after + 1
        # A window is the tail of one block and the head of the next. A running sum,
        # which pandas uses, is ruined for good by one spike of 1e20.
        blocks = np.pad(y, (before, n + -(before + count) % n)).reshape(-1, n)
        tails = blocks[:, ::-1].cumsum(axis=1)[:, ::-1].ravel()
        heads = np.zeros_like(blocks)
        np.cumsum(blocks[:, :-1], axis=1, out=heads[:, 1:])
        index = np.arange(count)
        sizes = np.minimum(index, before) + np.minimum(index[::-1], after) + 1
        return (tails[:count] + heads.ravel()[n : n + count]) / sizes


class RollingPastSpikes(rolling):
    """Leaves a spike as it was logged, where a mean would spread it into a plateau."""

    def _smooth(self, x: Floats, y: Floats) -> Floats:
        usual, smoothed = ~lone_spikes(y, self.n), y.copy()
        smoothed[usual] = super()._smooth(x[usual], y[usual])
        return smoothed


@dataclass(frozen=True)
class gaussian(Smoother):
    """A two-sided mean with Gaussian weights, for `smooth=`.

    Parameters
    ----------
    sigma
        The standard deviation of the weights, in units of x.

    Examples
    --------
    >>> smooth = rl.gaussian(5)
    >>> rl.describe(rl.learning_curve(rl.datasets.single_run(), "kl", smooth=smooth))
    'Gaussian smoothing with σ = 5.'
    """

    sigma: float

    def __post_init__(self) -> None:
        _require_positive("sigma", self.sigma)

    def __str__(self) -> str:
        return f"Gaussian smoothing with σ = {self.sigma:,.10g}"

    def _smooth(self, x: Floats, y: Floats) -> Floats:
        # Points too far apart to weigh on each other may as well be nearer.
        gaps = np.minimum(np.diff(x) / self.sigma, 2 * _GAUSSIAN_REACH)
        z = np.r_[0, np.cumsum(gaps)]
        ahead = np.searchsorted(z, z + _GAUSSIAN_REACH, "right") - np.arange(len(z))
        reach = int(ahead.max())
        products = len(z) * reach
        if products <= max(_EXACT_GAUSSIAN_PRODUCTS, 20 * z[-1] * _BINS_PER_SIGMA):
            return _exact_gaussian(z, y, reach)
        return _binned_gaussian(z, y)


def _exact_gaussian(z: Floats, y: Floats, reach: int) -> Floats:
    total, weight = y.copy(), np.ones(len(y))
    for lag in range(1, reach):
        pair = np.exp(-0.5 * (z[lag:] - z[:-lag]) ** 2)
        total[lag:] += pair * y[:-lag]
        total[:-lag] += pair * y[lag:]
        weight[lag:] += pair
        weight[:-lag] += pair
    return total / weight


def _binned_gaussian(z: Floats, y: Floats) -> Floats:
    """Share each point between two fine bins, and convolve the bins."""
    position = z * _BINS_PER_SIGMA
    below = position.astype(np.intp)
    above_share = position - below
    size = below[-1] + 2
    half = _GAUSSIAN_REACH * _BINS_PER_SIGMA
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) / _BINS_PER_SIGMA) ** 2)

    def blur(values: Floats | float) -> Floats:
        bins = np.bincount(below, values * (1 - above_share), size)
        bins += np.bincount(below + 1, values * above_share, size)
        blurred = np.convolve(bins, kernel)[half : half + size]
        return np.interp(position, np.arange(size), blurred)

    return blur(y) / blur(1.0)


@dataclass(frozen=True)
class _UsersSmoother(Smoother):
    function: Callable[[Floats, Floats], ArrayLike]

    def __str__(self) -> str:
        name = function_name(self.function)
        return f"smoothed by {name}" if name else "custom smoothing"

    def _smooth(self, x: Floats, y: Floats) -> Floats:
        advice = "It must take a run's (x, y) and return a smoothed y for each x."
        try:
            # Copies, since the arrays may be the user's own frame.
            smoothed = np.array(self.function(x.copy(), y.copy()), float)
        except (TypeError, ValueError) as error:
            raise InputError(f"smooth= failed: {error}. {advice}") from error
        if smoothed.shape != y.shape:
            raise InputError(
                f"smooth= turned {len(y):,} points into the shape {smoothed.shape}. "
                f"{advice}"
            )
        return smoothed


SmoothOne: TypeAlias = (
    Smoother | Callable[[Floats, Floats], ArrayLike] | float | Literal["auto"] | None
)
Smooth: TypeAlias = SmoothOne | Mapping[str, SmoothOne]


def as_smoother(smooth: object) -> Smoother | Literal["auto"] | None:
    """Read the `smooth=` argument."""
    if smooth is None or isinstance(smooth, Smoother):
        return smooth
    if isinstance(smooth, str) and smooth == "auto":
        return "auto"
    if callable(smooth) and not isinstance(smooth, type):
        return _UsersSmoother(smooth)
    if isinstance(smooth, Real) and not isinstance(smooth, bool):
        number = float(smooth)
        # 1.0 could be meant as a weight, which would flatten everything.
        if number == 0 or (number == 1 and isinstance(smooth, Integral)):
            return None
        if number > 1 and number.is_integer():
            return rolling(int(number))
        if 0 < number < 1:
            return ema(number)
    raise InputError(
        f"smooth={smooth!r} is not a way to smooth. Give an EMA weight between 0 "
        "and 1 (0.9), a whole number of points (50), 'auto', or a function of (x, y)."
    )


def smoothers_for(
    smooth: object, lines: Mapping[K, Sequence[Trace]], quantity: Callable[[K], object]
) -> dict[K, Smoother | None]:
    """The smoother that one value of `smooth=` means for the runs of each line.

    A window of 25 points would flatten a metric that is logged ten times, so on each
    quantity it spans what it does on the densest.
    """
    smoother = as_smoother(smooth)
    if isinstance(smoother, str):
        return {line: choose_smoother(runs) for line, runs in lines.items()}
    smoothers: dict[K, Smoother | None] = dict.fromkeys(lines, smoother)
    alike = list(grouped(lines, quantity).values())
    if isinstance(smoother, rolling) and len(alike) > 1:
        strides = pd.Series(_stride(t for k in own for t in lines[k]) for own in alike)
        sizes = (smoother.n * strides.min() / strides).fillna(smoother.n).round()
        for own, n in zip(alike, sizes.astype(int), strict=True):
            smoothers |= dict.fromkeys(own, replace(smoother, n=n) if n > 1 else None)
    return smoothers


def _stride(traces: Iterable[Trace]) -> float:
    """The usual distance between two points, or NaN if no run has two."""
    gaps = (np.diff(trace.finite().x) for trace in traces)
    return pd.Series([np.median(own) for own in gaps if len(own)], dtype=float).median()


def is_wall(traces: Sequence[Trace]) -> bool:
    """Whether these runs are too dense and noisy to be read without smoothing."""
    if np.median([len(trace.x) for trace in traces]) < _WALL_POINTS:
        return False
    window = choose_smoother(traces)
    return window is not None and window.n >= _WALL_WINDOW


def choose_smoother(traces: Sequence[Trace]) -> rolling | None:
    """The window that quiets these runs' noise without hiding their shape."""
    runs = [trace.finite().y for trace in traces]
    # A seed that never got a reward says nothing of the noise.
    dense = [y for y in runs if len(y) >= _SPARSE_POINTS and np.ptp(y)]
    windows = [_quiet_window(y[~lone_spikes(y)]) for y in dense]
    windows += [1 for y in runs if len(y) < _SPARSE_POINTS]
    window = int(np.median(windows or [1])) | 1
    if window == 1:
        return None
    has_spikes = any(lone_spikes(y, window).any() for y in dense)
    return RollingPastSpikes(window) if has_spikes else rolling(window)


def _quiet_window(y: Floats) -> float:
    low, high = np.percentile(y[:: len(y) // 10_000 + 1], [2, 98])
    changes, widest = np.diff(y), _WIDEST * len(y)
    # The largest jump that is made twice each way, unlike a step or a steep start.
    recurring = min(np.partition(side, -2)[-2] for side in (changes, -changes))
    # Where such jumps dwarf all else, the curve is a rate of rare events.
    if recurring > FAR * (high - low):
        return widest
    if low == high:
        return 1
    noise = np.diff(np.clip(y, low, high)).std() / np.sqrt(2)
    window = min((noise / (high - low) / _QUIET_NOISE) ** 2, widest)
    # A window would flatten a start or an end that is steep beside the noise.
    steep = max(4 * noise, recurring)
    for end in (y, y[::-1]):
        while window >= 3 and abs(end[: int(window / 2) + 1].mean() - end[0]) > steep:
            window /= 2
    return max(1, window)


def _require_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise InputError(f"{name}={value!r} is not a positive number of x units.")
