"""The centre of several runs at each step, for the runs as given or resampled."""

from __future__ import annotations

from collections.abc import Callable
from inspect import isfunction, signature
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, one_of
from .trace import Floats

Center: TypeAlias = Literal["mean", "median", "iqm"] | Callable[..., Any]


def check_center(center: Any) -> Center:
    """Read the `center=` argument."""
    names = "mean", "median", "iqm"
    return center if callable(center) else one_of("center", center, names)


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

    With `tasks`, a code for each run, every task weighs the same: the IQM pools the
    runs, and any other centre is that of the tasks' means. Each resample must draw as
    many runs on a task as it has. A step at which a task has no run gives NaN, since
    the rest are another benchmark.
    """
    if center == "iqm" or (center == "median" and tasks is None):
        return _trimmed_means(values, counts, center, tasks)
    if tasks is None and callable(center):
        runs = np.tile(np.arange(len(values)), len(counts))
        drawn = np.repeat(runs, counts.ravel().astype(int)).reshape(counts.shape)
        return _users_centers(values[drawn.T], center)
    if tasks is None:
        return _means(values, counts)
    members = members_of(tasks)
    if np.isnan(values).any():
        means = np.array([_means(values[own], counts[:, own]) for own in members])
    else:
        shares = values / np.bincount(tasks)[tasks, None]
        if center == "mean":
            return counts @ shares / len(members)
        means = np.array([counts[:, own] @ shares[own] for own in members])
    overall = means.mean(axis=0)
    if callable(center):
        return _users_centers(np.where(np.isnan(overall), np.nan, means), center)
    return overall if center == "mean" else np.median(means, axis=0)


def members_of(tasks: NDArray) -> NDArray[np.bool_]:
    """A (tasks, runs) matrix of which runs each task has."""
    return tasks == np.flatnonzero(np.bincount(tasks))[:, None]


def _users_centers(values: Floats, center: Callable[..., Any]) -> Floats:
    """A function's results along the first axis. It is never shown a missing run."""
    shape, values = values.shape[1:], values.reshape(len(values), -1)
    missing = np.isnan(values)
    if missing.any():
        values = np.take_along_axis(values, missing.argsort(0, kind="stable"), 0)
    present = len(values) - missing.sum(axis=0)
    centers = np.full(len(present), np.nan)
    for count in np.unique(present[present > 0]):
        block = values[:count, present == count]
        advice = "It must take (values, axis) and reduce that axis, as np.median does."
        try:
            found = np.asarray(_along_runs(center, block), float)
        except (TypeError, ValueError) as error:
            raise InputError(f"center= failed: {error}. {advice}") from error
        if found.shape != block.shape[1:]:
            raise InputError(
                f"center= turned the shape {block.shape} into {found.shape}. {advice}"
            )
        centers[present == count] = found
    return centers.reshape(shape)


def _along_runs(center: Callable[..., Any], values: Floats) -> Any:
    """Call a function of `(values, axis)`, whatever it has named the second."""
    is_by_place = isfunction(center) and "axis" not in signature(center).parameters
    return center(values, 0) if is_by_place else center(values, axis=0)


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
    order, ranked = _ranked(values)
    weights, drawn = _weights(values, counts, tasks, order)
    cut = _cut(drawn, center)[..., None]
    reached = weights.cumsum(axis=-1, out=weights)
    np.clip(reached, cut, drawn[..., None] - cut, out=reached)
    kept = np.diff(reached, axis=-1, prepend=cut)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.einsum("rsn,sn->rs", kept, ranked) / (drawn - 2 * cut[..., 0])
    return np.where(drawn > 0, means, np.nan)


def influences(values: Floats, center: Center, tasks: NDArray | None) -> Floats:
    """Values whose mean varies as the IQM or the median of these does.

    A run outside the cuts counts as if it lay on them, as in Tukey and McLaughlin's
    test. Other seeds would put the cuts elsewhere, so each is blurred by its own
    standard error. Without that, four runs' interval would rest on the middle two.
    """
    order, ranked = _ranked(values)
    (weights,), (runs,) = _weights(values, np.ones((1, len(values))), tasks, order)
    with np.errstate(invalid="ignore", divide="ignore"):
        runs = runs[:, None]
        below, cut = weights.cumsum(axis=1) / runs, _cut(runs, center) / runs
        blur = np.sqrt(12 * cut * (1 - cut) / runs)  # The width of a uniform law.
        past_lower, past_upper = (
            np.clip((below - edge) / blur + 0.5, 0, 1) for edge in (cut, 1 - cut)
        )
        slopes = (past_lower - past_upper)[:, :-1] / (1 - 2 * cut)
    ranked[:, 1:], ranked[:, 0] = (np.diff(ranked) * slopes).cumsum(axis=1), 0
    found = np.empty_like(ranked)
    np.put_along_axis(found, order, ranked, axis=1)
    return np.where(np.isnan(values), np.nan, found.T)


def _ranked(values: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The runs' order at each step, and their values in it, with 0 for NaN."""
    order = np.argsort(values.T, axis=1)
    return order, np.nan_to_num(np.take_along_axis(values.T, order, axis=1), copy=False)


def _weights(
    values: Floats, counts: Floats, tasks: NDArray | None, order: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """(resamples, steps, ranks) weights that are equal by task, and their totals."""
    present = ~np.isnan(values)
    drawn, weights = counts @ present, counts.take(order, axis=1)
    if not present.all():
        weights *= np.take_along_axis(present.T, order, axis=1)
    if tasks is None:
        return weights, drawn
    members = members_of(tasks)
    if present.all() and np.ptp(members.sum(axis=1)) == 0:
        return weights, drawn
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = [drawn / len(members) / (counts[:, m] @ present[m]) for m in members]
        steps = np.arange(len(order))[:, None]
        weights *= np.stack(shares, axis=-1)[:, steps, members.argmax(axis=0)[order]]
    return weights, drawn


def _cut(runs: Floats, center: Center) -> Floats:
    """How many runs are left out at each end."""
    return runs // 4 if center == "iqm" else (runs - 1) // 2
