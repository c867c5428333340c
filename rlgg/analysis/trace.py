"""One run's values of one metric, and putting several such on one grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
# Past this many interpolated values, more steps add time and no information.
_MOST_CELLS = 20_000_000
# Episodes change length as an agent learns, so a run's stride is judged near each end.
_NEAR_POINTS, _FAR_POINTS = 10, 200
# A gap longer than this share of a run is a hole in its log, and not a long episode.
_LONGEST_EPISODE = 0.02


class Trace(NamedTuple):
    """Values `y`, which may be non-finite, at strictly increasing positions `x`."""

    x: Floats
    y: Floats

    @classmethod
    def from_points(cls, x: ArrayLike, y: ArrayLike) -> Trace:
        """Sort logged points, and average those that share a position."""
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        if not np.isfinite(x).all():
            x, y = x[np.isfinite(x)], y[np.isfinite(x)]
        if (x[1:] > x[:-1]).all():
            return cls(x, y)
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        starts = np.flatnonzero(np.r_[True, x[1:] > x[:-1]])
        with np.errstate(invalid="ignore"):
            means = np.add.reduceat(y, starts) / np.diff(starts, append=len(x))
        return cls(x[starts], means)

    def finite(self) -> Trace:
        """The points whose value is a number."""
        keep = np.isfinite(self.y)
        return self if keep.all() else Trace(self.x[keep], self.y[keep])


def true_ranges(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A (start, stop) row for each unbroken stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def with_shared_ends(traces: Sequence[Trace]) -> list[Trace]:
    """Let runs that begin or end within a stride of each other do so together.

    Seeds that stop at steps 1,000,003, 1,000,010 and 1,000,022 have all finished. Each
    keeps its last value up to the latest, or the mean would leap as they drop out.
    """
    starts, ends = np.sort([t.x[[0, -1]] for t in traces if len(t.x)], axis=0).T
    if starts[0] == starts[-1] and ends[0] == ends[-1]:
        return list(traces)
    return [_held(t, starts, ends) if len(t.x) > 1 else t for t in traces]


def _held(trace: Trace, starts: Floats, ends: Floats) -> Trace:
    """A run from the earliest of the sorted starts within its reach, to such an end."""
    x = trace.x
    start = starts[np.searchsorted(starts, x[0] - _reach(x))]
    end = ends[np.searchsorted(ends, x[-1] + _reach(x[::-1]), "right") - 1]
    return over_all_of(np.array([start, end]), trace)


def over_all_of(grid: Floats, trace: Trace) -> Trace:
    """A run that keeps its first and last values, if finite, out to a grid's ends."""
    x, y = trace
    before = int(len(x) and grid[0] < x[0] and np.isfinite(y[0]))
    after = int(len(x) and grid[-1] > x[-1] and np.isfinite(y[-1]))
    if not (before or after):
        return trace
    x = np.r_[[grid[0]] * before, x, [grid[-1]] * after]
    return Trace(x, np.pad(y, (before, after), "edge"))


def _reach(x: Floats) -> float:
    """How far beyond `x[0]` a run may have gone without logging another point."""
    gaps = np.abs(np.diff(x[:_FAR_POINTS]))
    longest = min(gaps.max(), _LONGEST_EPISODE * abs(x[-1] - x[0]))
    # In a short run a whole stride is too much: a run that lacks it lacks a point.
    return max(0.999 * float(np.median(gaps[:_NEAR_POINTS])), longest)


def common_grid(traces: Sequence[Trace]) -> tuple[Floats, bool]:
    """Every position of any run, and whether that had to be cut to a subset.

    The subset is spread evenly over the logged positions, is no shorter than the
    longest run, and keeps each run's ends, extremes and non-finite points.
    """
    longest = max((t.x for t in traces), key=len)
    if all(t.x is longest or np.array_equal(t.x, longest[: len(t.x)]) for t in traces):
        return longest, False
    grid = np.unique(np.concatenate([t.x for t in traces]))
    most = max(len(longest), _MOST_CELLS // len(traces))
    if len(grid) <= most:
        return grid, False
    spread = grid[np.linspace(0, len(grid) - 1, most).astype(np.intp)]
    return np.unique(np.concatenate([spread, *map(_landmarks, traces)])), True


def values_at(trace: Trace, grid: Floats) -> Floats:
    """Interpolate linearly. NaN outside the run, and next to a non-finite value."""
    if not len(trace.x) or not len(grid):
        return np.full(len(grid), np.nan)
    start, stop = np.searchsorted(trace.x, grid[[0, -1]])
    is_aligned = np.array_equal(trace.x[start : stop + 1], grid)
    near = slice(start if is_aligned else max(start - 1, 0), stop + 1)
    x, y = trace.x[near], trace.y[near]
    if np.isinf(y).any():
        y = np.where(np.isinf(y), np.nan, y)
    return y if is_aligned else np.interp(grid, x, y, left=np.nan, right=np.nan)


def with_gaps(trace: Trace, grid: Floats) -> Trace:
    """NaN at each position of the grid, within its span, that a trace did not log."""
    if len(trace.x) < 2:
        return trace
    start, stop = np.searchsorted(grid, trace.x[[0, -1]])
    x = np.union1d(grid[start:stop], trace.x)
    y = np.full(len(x), np.nan)
    y[np.searchsorted(x, trace.x)] = trace.y
    return Trace(x, y)


def align(traces: Sequence[Trace], grid: Floats) -> Floats:
    """A (runs, steps) matrix, with NaN where a run has no value."""
    return np.array([values_at(trace, grid) for trace in traces])


def _landmarks(trace: Trace) -> Floats:
    x, y = trace.finite()
    extremes = x[np.array([0, -1, y.argmin(), y.argmax()])] if len(x) else x
    return np.r_[extremes, trace.x[~np.isfinite(trace.y)]]
