"""One series' findings, from every window, joined into spans in the data's units."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .nonfinite import Range
from .scan import Evidence, locate
from .windows import Window

Tested = Sequence[tuple[Window, Evidence]]


class Span(NamedTuple):
    """A range in which a series departs, by `effect` on average, in data units.

    A span of nothing but non-finite values has a NaN `effect` and a `p_value` of 0.
    """

    series: str
    start: float
    end: float
    effect: float
    p_value: float


class _Piece(NamedTuple):
    """Part of a span, which joins a piece that starts by `reach` unless signs clash."""

    start: float
    end: float
    reach: float
    sign: float
    p_value: float


def collect_spans(
    name: str, tested: Tested, broken: Sequence[Range], alpha: float, comparisons: int
) -> list[Span]:
    """The spans of a series that shares the error rate with other comparisons."""
    pieces = [_Piece(start, end, end, 0, 0.0) for start, end in broken]
    pieces += _pieces(tested, alpha, comparisons * len(tested))
    return [
        Span(name, piece.start, piece.end, _effect(piece, tested), piece.p_value)
        for piece in _join(sorted(pieces))
    ]


def _pieces(tested: Tested, alpha: float, tests: int) -> Iterator[_Piece]:
    for window, evidence in tested:
        x, n = window.x, len(window.x)
        for start, stop, sign, p_value in locate(evidence, alpha / tests):
            # A pause that is short beside the span does not end it.
            beyond = stop + (stop - start) // 10
            yield _Piece(
                window.start if start == 0 else float(x[start]),
                window.end if stop == n else float(x[stop - 1]),
                float(x[beyond]) if beyond < n else window.end + 1.5 * (x[-1] - x[-2]),
                sign,
                p_value * tests,
            )


def _join(pieces: list[_Piece]) -> list[_Piece]:
    joined = pieces[:1]
    for piece in pieces[1:]:
        last = joined[-1]
        if piece.start > last.reach or piece.sign * last.sign < 0:
            joined.append(piece)
            continue
        joined[-1] = _Piece(
            last.start,
            max(last.end, piece.end),
            max(last.reach, piece.reach),
            last.sign or piece.sign,
            min(last.p_value, piece.p_value),
        )
    return joined


def _effect(piece: _Piece, tested: Tested) -> float:
    """The mean gap, with each step taken from the window that has most runs there."""
    gaps, done = [np.empty(0)], (math.inf, -math.inf)
    for (x, *_), evidence in tested:
        new = (x < done[0]) | (x > done[1])
        gaps.append(evidence.gap[new & (x >= piece.start) & (x <= piece.end)])
        done = (x[0], x[-1])
    gap = np.concatenate(gaps)
    return float(gap.mean()) if piece.sign and len(gap) else math.nan
