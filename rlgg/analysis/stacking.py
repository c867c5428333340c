"""The terms of a sum, as (terms, steps) matrices with NaN where a term is missing.

A term that was logged at only some of its run's steps may not have applied at the
rest, so it gets no value there. One that was logged at other steps is interpolated.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .trace import Floats, Trace, align, with_gaps

# Logs often hold float32, so terms that do add up still differ by this much.
_ROUNDING = 1e-5


class Sum:
    """One run's terms, and its logged total if it has one."""

    def __init__(self, terms: Sequence[Trace], total: Trace | None) -> None:
        every = [*terms, *([total] if total else [])]
        steps = max((trace.x for trace in every), key=len)
        inside = (t.x[(t.x > steps[0]) & (t.x < steps[-1])] for t in every)
        self.is_interpolated = not all(np.isin(x, steps).all() for x in inside)
        self.is_sparse = [_skips(term.x, steps) for term in terms]
        self.terms = [
            with_gaps(term, steps) if is_sparse else term
            for term, is_sparse in zip(terms, self.is_sparse, strict=True)
        ]
        self.total, self._logged = total, terms

    def remainder(self) -> Trace | None:
        """What the terms leave of the total, which is exactly 0 where they add up."""
        if self.total is None:
            return None
        x, total = self.total
        parts = align(self.terms, x)
        rest = np.where(np.isnan(parts).all(0), np.nan, total - np.nansum(parts, 0))
        size = np.abs(total) + np.nansum(np.abs(parts), axis=0)
        return Trace(x, np.where(np.abs(rest) <= _ROUNDING * size, 0, rest))

    def filled(self) -> list[Trace]:
        """The terms with 0 for a logged NaN where others applied, so means add up."""
        filled = []
        for (x, y), logged in zip(self.terms, self._logged, strict=True):
            is_absent = np.isnan(y) & np.isin(x, logged.x)
            is_absent &= ~np.isnan(align(self.terms, x)).all(axis=0)
            filled.append(Trace(x, np.where(is_absent, 0, y)))
        return filled


def shares(parts: Floats) -> Floats:
    """Each part over the sum of the parts' sizes, so that a penalty stays negative."""
    size = np.nansum(np.abs(parts), axis=0)
    return parts / np.where(size > 0, size, np.nan)


def stack_bases(parts: Floats) -> tuple[Floats, Floats]:
    """Where each part starts: in the stack above zero, and in the one below."""
    known = np.nan_to_num(parts)
    gains, losses = np.maximum(known, 0), np.minimum(known, 0)
    return gains.cumsum(axis=0) - gains, losses.cumsum(axis=0) - losses


def _skips(x: Floats, steps: Floats) -> bool:
    first, last = np.searchsorted(steps, x[[0, -1]])
    return last - first >= len(x) and bool(np.isin(x, steps).all())
