"""Checks on the shares of a batch that are wasted. Each takes finite points."""

from __future__ import annotations

import numpy as np

from ..trace import Floats, Trace
from .finding import Finding, step, steps
from .shapes import falls, onset, plateaus


def untrainable_groups(trace: Trace) -> list[Finding]:
    """At least 85% of groups had tied rewards, over ten logged batches or more."""
    x, share = trace.x, _share(trace.y)
    window = int(np.clip(len(x) // 2, 5, 10))
    if len(x) < window:
        return []
    findings = []
    for first, last in plateaus(share, high=0.85, leave=0.7, window=window):
        account = (
            f"shows that {share[first : last + 1].mean():.0%} of groups have tied "
            f"rewards {steps(x[first], x[last])}, and a tied group gives no gradient."
        )
        findings.append(Finding("untrainable groups", x[first], x[last], account))
    return findings


def rising_truncation(trace: Trace) -> list[Finding]:
    """The share of cut-off rollouts rose by 15 points or more, to over a fifth."""
    x, share = trace.x, _share(trace.y)
    if len(x) < 8:
        return []
    for rise in falls(-share):
        before, after = -rise.before, -rise.after
        if after >= 0.2 and rise.depth >= 0.15 and rise.stands_out:
            start = x[onset(-share, rise.first, rise.last)[0]]
            account = (
                f"rises from about {abs(before):.0%} to {after:.0%}, beginning at step "
                f"{step(start)}: more rollouts are cut off at the length limit."
            )
            return [Finding("rising truncation", start, x[rise.last], account)]
    return []


def _share(y: Floats) -> Floats:
    """Some logs give a percentage."""
    return y / 100 if len(y) and y.max() > 1.5 else y
