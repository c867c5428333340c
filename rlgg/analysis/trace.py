"""One run's values of one metric."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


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
