"""Put in order the files that one run wrote, or the metrics that it stored apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...frame.runs import Points, Run


def join_sessions(runs: Sequence[Run]) -> Run:
    """One run from its sessions, which are put in the order in which they began."""
    if len(runs) == 1:
        return runs[0]
    if all(run.started for run in runs):
        runs = sorted(runs, key=lambda run: int(run.started))
    joined = Run({}, runs[-1].step_name)
    parts: dict[str, list[Points]] = defaultdict(list)
    offset, previous = 0, None
    for run in runs:
        # Two processes of one run log different keys, beside those of their logger.
        apart = not any(key in parts and key[0] != "_" for key in run.metrics)
        apart &= "_runtime" in run.metrics and "_step" not in run.metrics
        for key, points in run.metrics.items():
            points.order = points.order.astype(np.int64) + offset
            parts[key].append(points)
        if previous is not None and (apart or _side_by_side(previous, run)):
            joined.simultaneous.add(offset)
        elif previous is not None:
            joined.sessions[offset] = None
        for place, step in run.sessions.items():
            joined.sessions[offset + place] = step
        joined.name = run.name or joined.name
        joined.labels |= run.labels
        joined.config |= run.config
        offset = 1 + max(int(points.order[-1]) for points in run.metrics.values())
        previous = run
    joined.metrics = {key: Points.join(parts.pop(key)) for key in list(parts)}
    return joined


def _clock_span(run: Run) -> tuple[float, float]:
    ends = [points.column("wall_time")[[0, -1]] for points in run.metrics.values()]
    times = np.nan_to_num(ends)
    return float(times.min()), float(times.max())


def _side_by_side(one: Run, other: Run) -> bool:
    """Whether two writers were at work together, as the ranks of one job are."""
    (first, last), (other_first, _) = _clock_span(one), _clock_span(other)
    true_clocks = one.started < first and 1e9 < other.started < other_first != first
    return true_clocks and other_first < last


def order_by_clock(run: Run) -> None:
    """Find the order of logging across metrics that were each stored apart."""
    every = list(run.metrics.values())
    if not every:
        return
    clocks = [np.maximum.accumulate(points.extra["wall_time"]) for points in every]
    falls = [np.cumsum(np.diff(p.step, prepend=p.step[0]) < 0) for p in every]
    keys = [np.concatenate(key) for key in ([p.step for p in every], falls, clocks)]
    places = np.argsort(np.lexsort(keys))
    ends = np.cumsum([len(points) for points in every])
    for points, own in zip(every, np.split(places, ends[:-1]), strict=True):
        points.order = own
