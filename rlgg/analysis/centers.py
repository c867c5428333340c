"""The centre of several runs at each step, for the runs as given or resampled."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .trace import Floats

Center: TypeAlias = Literal["mean", "median", "iqm"]
CENTERS = ("mean", "median", "iqm")


def center_of(values: Floats, center: Center, tasks: NDArray | None = None) -> Floats:
    """The centre of each column of a (runs, steps) matrix, ignoring NaN."""
    if center == "mean" and tasks is None:
        means = values.mean(axis=0)
        if not np.isnan(means).any():
            return means
    return resampled_centers(values, np.ones((1, len(values))), center, tasks)[0]


def resampled_centers(
    values: Floats, counts: Floats, center: Center, tasks: NDArray | None = None
) -> Floats:
    """A (resamples, steps) matrix of centres, given how often each run is drawn.

    With `tasks`, a code for each run, every task weighs the same: the mean and the
    median are those of the tasks' means, and the IQM pools the runs. A step at
    which a task has no run gives NaN, since the rest are another benchmark.
    """
    if center == "iqm" or (center == "median" and tasks is None):
        return _trimmed_means(values, counts, center, tasks)
    if tasks is None:
        return _means(values, counts)
    members = [tasks == task for task in np.unique(tasks)]
    task_means = [_means(values[runs], counts[:, runs]) for runs in members]
    return np.mean(task_means, 0) if center == "mean" else np.median(task_means, 0)


def _means(values: Floats, counts: Floats) -> Floats:
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        if present.all():
            return counts @ values / counts.sum(axis=1, keepdims=True)
        return counts @ np.where(present, values, 0) / (counts @ present)


def _trimmed_means(
    values: Floats, counts: Floats, center: Center, tasks: NDArray | None
) -> Floats:
    """Sort the runs once, then average the weight that lies between two cuts."""
    present = ~np.isnan(values)
    weights = counts[:, :, None] * present  # (resamples, runs, steps)
    drawn = weights.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        if tasks is not None:
            codes = np.unique(tasks)
            for task in codes:
                runs = tasks == task
                share = drawn / len(codes) / weights[:, runs].sum(axis=1)
                weights[:, runs] *= share[:, None]
        cut = drawn // 4 if center == "iqm" else (drawn - 1) // 2
        order = np.argsort(values, axis=0)
        ranked = np.take_along_axis(np.where(present, values, 0), order, axis=0)
        reached = np.take_along_axis(weights, order[None], axis=1).cumsum(axis=1)
        reached = np.clip(reached, cut[:, None], (drawn - cut)[:, None])
        kept = np.diff(reached, axis=1, prepend=cut[:, None])
        means = np.einsum("rns,ns->rs", kept, ranked) / (drawn - 2 * cut)
    return np.where(drawn > 0, means, np.nan)
