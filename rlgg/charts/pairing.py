"""Columns that a chart needs beside each point: another x, or a logged spread."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from ..analysis.packing import Rows, first_rows, split_rows, traces
from ..analysis.trace import Floats, Trace, values_at
from ..errors import InputError, suggest, warn
from ..frame.experiment.groups import SUPERSEDED, WHOLE, Design
from ..frame.select import select_metrics


def elapsed(points: pd.DataFrame, log: pd.DataFrame) -> pd.Series:
    """Seconds from the first thing that each point's run logged."""
    starts = log.groupby("run", observed=True)["wall_time"].min()
    run = points["run"].cat
    return points["wall_time"] - starts.reindex(run.categories).to_numpy()[run.codes]


def progress(points: pd.DataFrame, task: str | None) -> Floats:
    """Each point's step, as a share of the furthest that a group on its task went."""
    design = Design.of(points, task=task)
    ends = pd.Series(design.last_step).mask(design.status == SUPERSEDED)
    # Where most of a group's runs end together, one that goes on sets no budget.
    usual = ends.groupby(design.group).transform("median")
    is_near = ends.between(WHOLE * usual, usual / WHOLE)
    agreement = is_near.where(ends.notna()).groupby(design.group).transform("mean")
    tasks = design.labels(design.tasks).codes
    budgets = ends.where(is_near | (agreement <= 0.5)).groupby(tasks).transform("max")
    return points["step"].to_numpy() / design.for_rows(np.where(budgets, budgets, 1))


def metric_as_x(points: pd.DataFrame, log: pd.DataFrame, key: str) -> Floats:
    """Another metric's value at each point's step."""
    if key not in (known := log["metric"].cat.categories):
        hint = suggest(key, ["step", "progress", *known])
        raise InputError(
            "x='time' needs a clock, and the logs have none. Use x='step'."
            if key == "time"
            else f"x={key!r} is not 'step', 'time', 'progress' or a metric. {hint}"
        )
    return _look_up(points, select_metrics(log, [key]), ["run"], _counter_at)


def _counter_at(counter: Trace, steps: Floats) -> Floats:
    """Interpolated, unless it is logged in calls of its own, as an epoch often is."""
    counter = counter.finite()
    if np.isin(steps, counter.x).any():
        grid, index = np.unique(steps, return_inverse=True)
        return values_at(counter, grid)[index]
    return np.r_[np.nan, counter.y][np.searchsorted(counter.x, steps)]


def logged_spread(
    points: pd.DataFrame,
    log: pd.DataFrame,
    spreads: Mapping[str, str],
    fields: list[str],
) -> Floats:
    """The value of each metric's spread at the very same step, or else NaN."""
    paired = np.full(len(points), np.nan)
    for metric, key in spreads.items():
        rows = (points["metric"] == metric).to_numpy()
        spread = select_metrics(log, key)
        if len(spread["metric"].cat.categories) > 1:
            raise InputError(f"spread={key!r} matches several metrics. Name one.")
        by = ["run", *(name for name in fields if name in spread)]
        paired[rows] = _look_up(points[rows], spread, by, _exactly_at)
        if np.isnan(paired[rows]).all():
            warn(
                f"{key!r} is never logged at the same step as {metric!r}, so no band "
                "is drawn from it. Check that it is this metric's spread."
            )
    return paired


def _exactly_at(trace: Trace, steps: Floats) -> Floats:
    index = np.searchsorted(trace.x[:-1], steps)
    return np.where(trace.x[index] == steps, trace.y[index], np.nan)


def _look_up(
    points: pd.DataFrame, other: pd.DataFrame, by: list[str], at: Callable[..., Floats]
) -> Floats:
    """At each point, the other metric's curve that has the same labels in `by`."""

    def curves(frame: pd.DataFrame) -> Iterator[tuple[tuple[str, ...], Rows]]:
        rows = split_rows([frame[name] for name in (*by, "metric")], len(frame))
        keys = frame[by].iloc[first_rows(rows)].astype(str).itertuples(index=False)
        return zip(keys, rows, strict=True)

    theirs = dict(curves(other))
    steps, found = points["step"].to_numpy(float), np.full(len(points), np.nan)
    for key, rows in curves(points):
        if key in theirs:
            (trace,) = traces(other["step"], other["value"], [theirs[key]])
            found[rows] = at(trace, steps[rows])
    return found
