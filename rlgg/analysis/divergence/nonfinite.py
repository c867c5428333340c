"""Where runs turn NaN or infinite."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..trace import Trace, true_ranges

Range = tuple[float, float]


def broken_ranges(run: Trace) -> list[Range]:
    """Non-finite stretches that follow a number and last, or that end the run.

    Some trainers log NaN until the first episode ends, or whenever none has. So a
    stretch must be longer than the run's scattered ones make likely.
    """
    bad = ~np.isfinite(run.y)
    if bad.all() or not bad.any():
        return []
    starts, stops = true_ranges(bad).T
    others = len(starts) - 1
    rate = others / np.count_nonzero(~bad)
    lengths = stops - starts
    unlikely = others * rate ** (lengths - 1) < 0.01
    kept = (starts > 0) & unlikely & ((lengths >= 3) | (stops == len(bad)))
    kept |= (stops == len(bad)) & (rate < 0.01)
    return list(
        zip(run.x[starts[kept]].tolist(), run.x[stops[kept] - 1].tolist(), strict=True)
    )


def broken_alone(group: Sequence[Trace], other: Sequence[Trace]) -> list[Range]:
    """Where every run of a group is non-finite while the other group has numbers."""
    ranges = broken_ranges(group[0]) if group else []
    for run in group[1:]:
        ranges = [
            (max(a, c), min(b, d))
            for a, b in ranges
            for c, d in broken_ranges(run)
            if max(a, c) <= min(b, d)
        ]
    alone = []
    for start, end in ranges:
        sound = [r.x[(r.x >= start) & np.isfinite(r.y)] for r in other]
        if last := [x[-1] for x in sound if len(x)]:
            alone.append((start, min(end, float(max(last)))))
    return alone
