"""Fewer points that draw the same picture."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .curve import Band
from .trace import Floats

# About as many points as a panel can show side by side.
_POINTS_ACROSS = 1000


def thin_line(x: Floats, y: Floats, edges: Floats) -> NDArray[np.intp]:
    """Indices of the first, last, lowest and highest point between each two edges.

    A break (NaN) in a bin is kept, and so is the nearest point beyond each end.
    """
    if (x[1:] < x[:-1]).any():
        return _thin_path(x, y, len(edges))
    bounds, visible = _bins(x, edges)
    if len(visible) <= 2 * len(edges):
        return np.arange(visible.start, visible.stop)
    keep = [visible.start, visible.stop - 1]
    for start, stop in pairwise(bounds.tolist()):
        values = y[start:stop]
        lowest = values.argmin()
        if np.isnan(values[lowest]):
            keep.append(start + lowest)
            if np.isnan(values).all():
                continue
            lowest, highest = np.nanargmin(values), np.nanargmax(values)
        else:
            highest = values.argmax()
        keep += [start, start + lowest, start + highest, stop - 1]
    return np.unique(keep)


def thin_band(band: Band, edges: Floats) -> Band:
    """The envelope of a band between each two edges."""
    if (band.x[1:] < band.x[:-1]).any():
        order = np.argsort(band.x)
        band = Band(*(column[order] for column in band))
    bounds, visible = _bins(band.x, edges)
    if len(visible) <= 2 * len(edges) or len(bounds) < 2:
        return Band(*(column[visible.start : visible.stop] for column in band))
    starts, stop = bounds[:-1], bounds[-1]
    middles = (band.x[starts] + band.x[bounds[1:] - 1]) / 2
    low = np.fmin.reduceat(band.low[:stop], starts)
    high = np.fmax.reduceat(band.high[:stop], starts)
    first, last = ([own[i] for own in band] for i in (visible[0], visible[-1]))
    return Band(*np.column_stack([first, [middles, low, high], last]))


def travels(lines: Mapping[Any, Floats]) -> dict[Any, float]:
    """How many heights of their panel the ups and downs of each line add up to."""
    thinned = {key: y[:: len(y) // _POINTS_ACROSS + 1] for key, y in lines.items()}
    shown = {k: y[np.isfinite(y)] for k, y in thinned.items() if np.isfinite(y).any()}
    with np.errstate(all="ignore"):
        height = (shown and np.ptp(np.concatenate([*shown.values()]))) or 1
        return {key: np.abs(np.diff(y)).sum() / height for key, y in shown.items()}


def _thin_path(x: Floats, y: Floats, count: int) -> NDArray[np.intp]:
    """Where x goes back, each stretch of points keeps its extremes on both axes."""
    order, stretches = np.arange(len(x), dtype=float), np.linspace(0, len(x), count)
    return np.union1d(thin_line(order, x, stretches), thin_line(order, y, stretches))


def _bins(x: Floats, edges: Floats) -> tuple[NDArray[np.intp], range]:
    """Where the non-empty bins start and stop, and the indices worth drawing."""
    bounds = np.unique(np.searchsorted(x, edges))
    return bounds, range(max(bounds[0] - 1, 0), min(bounds[-1] + 1, len(x)))
