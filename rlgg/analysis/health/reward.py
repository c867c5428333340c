"""Checks on rewards, accuracies and reward terms. Each takes finite points."""

from __future__ import annotations

import numpy as np

from ..trace import Floats, Trace
from .finding import Finding, number, step, steps
from .shapes import Fall, falls, onset, plateaus

CEILING = "pinned at ceiling"
NEVER_MOVES = "never moves"


def reward_collapse(trace: Trace) -> list[Finding]:
    """The reward lost much of its height, far beyond its noise, and stayed low."""
    x, y = trace
    if len(y) < 8:
        return []
    is_share = y.min() >= 0 and y.max() <= 1
    for fall in falls(y):
        highs = (y[: fall.first] > fall.before - fall.depth / 2).sum()
        was_high = highs >= max(3, len(y) / 25)
        if was_high and _is_collapse(fall, is_share, fall.last < len(y) - 1):
            start, end = x[onset(y, fall.first, fall.last)[0]], x[fall.last]
            outcome = "does not recover"
            if end < x[-1]:
                outcome = f"stays low until step {step(end)}"
            account = (
                f"falls from about {number(fall.before)} to {number(fall.after)}, "
                f"beginning at step {step(start)}, and {outcome}."
            )
            return [Finding("reward collapse", start, end, account)]
    return []


def _is_collapse(fall: Fall, is_share: bool, recovers: bool) -> bool:
    depth, gain = fall.depth, fall.before - fall.earlier_low
    if not fall.stands_out or depth < 0.35 * max(fall.extent, gain):
        return False
    had_learnt = gain > max(depth / 2, 4 * fall.noise)
    if recovers and not had_learnt and depth < 0.6 * fall.extent:
        return False  # many runs dip while they explore, before they first improve
    if recovers and depth < 9 * fall.noise:
        return False
    if depth >= 0.3 * abs(fall.before):
        return True
    # A return's zero may be arbitrary, so losing all that was learnt also counts.
    return not is_share and had_learnt and depth > max(0.7 * gain, 12 * fall.noise)


def ceiling(trace: Trace, *, percent: bool = False) -> list[Finding]:
    """The curve sits within 1% of 1, or of a higher top that it keeps hitting."""
    x, y = trace
    if len(y) < 3 or y.max() < 0.99:
        return []
    top = float(y.max())
    known = top <= 1.02 or (percent and 99 <= top <= 100)
    if known:
        top = margin = 1.0 if top <= 1.02 else 100.0
    else:
        margin = float(np.ptp(y))
    window = int(np.clip(len(y) // 4, 3, max(5, len(y) // 25)))
    high, leave = top - 0.01 * margin, top - 0.03 * margin
    spans = [
        (first, last)
        for first, last in plateaus(y, high=high, leave=leave, window=window)
        if known or (margin > 0 and _hits_a_limit(y[first : last + 1], top, window))
    ]
    if not spans:
        return []
    first, last = spans[0][0], spans[-1][1]
    account = (
        f"averages {y[first : last + 1].mean():.4g} against a ceiling of {number(top)} "
        f"{steps(x[first], x[last])}: the task is solved, or the verifier is broken."
    )
    return [Finding(CEILING, x[first], x[last], account)]


def _hits_a_limit(y: Floats, top: float, least: int) -> bool:
    """A real limit is hit exactly, and more often than rounding would repeat a peak."""
    return bool((y == top).sum() >= max(least, 0.4 * len(y)))


def never_moves(trace: Trace) -> list[Finding]:
    """Every logged value is the same."""
    x, y = trace
    if len(y) < 8 or np.ptp(y) > 1e-7 * np.abs(y).max():
        return []
    account = (
        f"is {number(y[0])} at all {len(y):,} logged points {steps(x[0], x[-1])}, "
        "so nothing shows that the policy learns from it."
    )
    return [Finding(NEVER_MOVES, x[0], x[-1], account)]
