"""Checks on the policy's entropy and KL. Each takes finite points."""

from __future__ import annotations

import numpy as np

from ..trace import Trace
from .finding import Finding, number, step, steps
from .shapes import lasts, onset, running_median, stretches

# A KL below this is rounding error: growth from it says nothing.
NEGLIGIBLE_KL = 1e-3


def entropy_collapse(trace: Trace) -> list[Finding]:
    """Entropy settled under 5% of its height, or suddenly lost four fifths of it."""
    x, y = trace
    n = len(y)
    if n < 8:
        return []
    level = running_median(y)
    top = max(level.max(), y[0])
    low = level[level < 0.05 * top]
    # Only the entropy of a continuous action goes negative, and it has no floor.
    if top <= 0 or (len(low) and np.median(low) < -0.02 * top):
        return []
    peak = 0 if y[0] == top else level.argmax()
    for first, last in stretches(level < 0.2 * top):
        if first <= peak or not lasts(first, last, n):
            continue
        floor = max(float(np.quantile(level[first : last + 1], 0.15)), 0)
        reached = first + int(np.argmax(level[first:] <= floor + 0.04 * top))
        begin, end = onset(y, reached, last)
        before = float(np.median(y[max(begin - 3, 0) : max(begin, 1)]))
        sudden = begin >= n / 10 and end - begin <= max(n / 6, 4) and floor < before / 5
        if sudden or floor < 0.05 * top:
            account = (
                f"falls from {number(before)} to {number(floor)}, beginning at step "
                f"{step(x[begin])}: the policy has all but stopped exploring."
            )
            return [Finding("entropy collapse", x[begin], x[last], account)]
    return []


def kl_blow_up(trace: Trace) -> list[Finding]:
    """KL outgrew its own history several times over, for more than a spike."""
    x, y = trace
    n = len(y)
    if n < 8:
        return []
    level = np.maximum(np.abs(running_median(y)), NEGLIGIBLE_KL)
    record, time = np.maximum.accumulate(level), np.arange(1.0, n + 1)
    warm = max(3, n // 8)
    # A healthy KL rises from zero, but not much faster than the square of time.
    growth = time**2.5
    pace = np.r_[np.full(warm, np.inf), np.minimum.accumulate((record / growth)[warm:])]
    outgrown = (level > 4 * pace * growth) & (level >= 0.15)
    lag = max(3, n // 30)
    lately = np.r_[np.full(3 * lag, np.inf), record[2 * lag : -lag]][:n]
    jumped = (level > 5 * lately) & (level >= 0.02)
    if not (outgrown | jumped).any():
        return []
    reached = int(np.argmax(outgrown | jumped))
    back = np.flatnonzero(level[reached:] < level[reached] / 3)
    last = reached + int(back[0]) - 1 if len(back) else n - 1
    # What follows the crossing may climb without end, and must not steer the fit.
    height = np.log(np.clip(np.abs(y), NEGLIGIBLE_KL, 2 * level[reached]))
    begin, _ = onset(-height, reached, last)
    before, peak = level[max(begin - 1, 0)], level[reached : last + 1].max()
    account = (
        f"grows from about {number(before)} to {number(peak)}, "
        f"{number(peak / before)} times as much, {steps(x[begin], x[last])}."
    )
    return [Finding("KL blow-up", x[begin], x[last], account)]
