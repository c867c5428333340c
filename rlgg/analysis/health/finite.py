"""The check for NaN and infinity."""

from __future__ import annotations

import numpy as np

from ..trace import Trace
from .finding import Finding, steps
from .shapes import stretches

NON_FINITE = "non-finite values"


def non_finite(trace: Trace, *, may_be_empty: bool) -> list[Finding]:
    """Logged values that are not numbers.

    A mean over episodes is NaN whenever there were none. With `may_be_empty`, NaN
    is no fault before the first number, or where it keeps coming and going.
    """
    x, y = trace
    bad = ~np.isfinite(y)
    if may_be_empty and bad.any():
        gaps = stretches(np.isnan(y))
        usual = max((last - first for first, last in gaps[:-1]), default=0)
        for first, last in gaps:
            for_good = last == len(y) - 1 and last - first > 2 * usual + 1
            if first == 0 or (len(gaps) > 3 and not for_good):
                bad[first : last + 1] = False
    if not bad.any():
        return []
    kinds = {"NaN": np.isnan(y[bad]).any(), "infinite": np.isinf(y[bad]).any()}
    start, end = x[bad][[0, -1]]
    account = (
        f"is {' or '.join(kind for kind, seen in kinds.items() if seen)} in "
        f"{bad.sum():,} of its {len(y):,} logged points, {steps(start, end)}."
    )
    return [Finding(NON_FINITE, start, end, account)]
