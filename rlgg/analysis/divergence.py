"""Where runs part by more than their noise and their seeds explain.

`docs/reference/divergence.md` gives the method and its limits.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import InputError, check_names, listed, warn
from ..frame.direction import Way
from ..frame.names import words
from ..frame.vocabulary.guessing import HELD_OUT
from .change.falls import find_falls
from .change.noise import compress, is_broken, keeps_to_zero, raw_stride, typical_size
from .change.scan import Stretch, find_gaps, means_from
from .curve import warn_if_sorted
from .packing import RunPoints
from .trace import Floats, Trace, true_ranges

FEWEST_POINTS, MOST_POINTS = 10, 2048
# Dropping the shortest run earns a window of its own if the range grows by this factor.
GROWTH = 1.15
# Fewer non-finite points than this are too narrow to shade, unless they end the run.
FEWEST_BROKEN = 3


class Span(NamedTuple):
    """A range in which a series departs, by `effect` on average, in data units.

    A span of nothing but non-finite values has a NaN `effect` and a `p_value` of 0.
    """

    series: str
    start: float
    end: float
    effect: float
    p_value: float


class Divergence(NamedTuple):
    """The spans found, and the series with too few points or runs to judge."""

    spans: list[Span]
    untested: list[str]


@dataclass
class _Window:
    """Steps `x`, and for each group a (runs, steps) array of the runs that cover them.

    A span that is open at the first or last of the steps is drawn to `start` or `end`.
    """

    x: Floats
    groups: list[Floats]
    start: float
    end: float


@dataclass(order=True)
class _Piece:
    """Part of a span, which joins a piece that starts by `reach` unless signs clash."""

    start: float
    end: float
    reach: float
    sign: float
    p_value: float


def search_panels(
    panels: Sequence[tuple[str, Mapping[str, Sequence[RunPoints]], Way]],
    baseline: str | None,
    level: float,
) -> list[Divergence]:
    """What each panel shows, given its title, its series and which way is better."""
    every_run = (r for _, panel, _ in panels for runs in panel.values() for r in runs)
    warn_if_sorted(every_run, "the search for divergence")
    searches, untested = [], []
    for title, panel, better in panels:
        traces = {name: [run.trace for run in runs] for name, runs in panel.items()}
        keys = {str(r.columns.get("metric")) for runs in panel.values() for r in runs}
        sparse = all(HELD_OUT.intersection(words(key)) for key in keys)
        found = find_spans(traces, baseline, level, better, sparse)
        searches.append(found)
        untested += [f"{title} {name}".strip() for name in found.untested]
    if untested:
        warn(
            "There are too few points or runs to judge divergence for "
            f"{listed(untested)}. Use a metric that is logged more often, or give the "
            "span with span=."
        )
    return searches


def find_spans(
    series: Mapping[str, Sequence[Trace]],
    baseline: str | None = None,
    level: float = 0.95,
    better: Way = "higher",
    sparse: bool = False,
) -> Divergence:
    """Find where each series of a panel departs from the baseline.

    A series that is alone is held against the best level it had reached, and only then
    does `better` matter. Where nothing differs, the chance of any span in the panel is
    at most `1 - level`. The points are `sparse` if they are evaluations.
    """
    baseline = _choose_baseline(list(series), baseline)
    names = [name for name in series if name != baseline]
    found = Divergence([], [])
    for name in names:
        groups = [series[own] for own in (name, baseline) if own is not None]
        windows = _windows(groups)
        tests = len(names) * len(windows)
        pieces = [_Piece(start, end, end, 0, 0.0) for start, end in _broken(groups)]
        gaps = []
        for window in windows:
            if baseline is None:
                gap, stretches = _falls(window, (1 - level) / tests, better, sparse)
            else:
                gap, stretches = _gaps(window, (1 - level) / tests, sparse)
            gaps.append(gap)
            pieces += [_piece(stretch, gap.x, window) for stretch in stretches]
        for piece in _joined(pieces):
            effect, p_value = _effect(piece, gaps), piece.p_value * tests
            found.spans.append(Span(name, piece.start, piece.end, effect, p_value))
        # Two seeds show so little of their spread that finding nothing means nothing.
        sizes = (sorted(map(len, window.groups)) for window in windows)
        if not pieces and all(size == [1, 2] for size in sizes):
            found.untested.append(name)
    return found


def _choose_baseline(names: list[str], baseline: str | None) -> str | None:
    if baseline is not None:
        check_names("baseline", [baseline], names, "series here")
    if len(names) < 2:
        return None
    if baseline is None and len(names) > 2:
        raise InputError(
            f"There are {len(names)} series to compare. Name the one to hold the "
            f"others against with baseline=, one of {listed(names)}."
        )
    return names[0] if baseline is None else baseline


def _falls(
    window: _Window, alpha: float, better: Way, sparse: bool
) -> tuple[Trace, list[Stretch]]:
    """How far a lone series is from the level it had reached, and where it fell."""
    mean = window.groups[0].mean(axis=0)
    y = (mean if better == "higher" else -mean) / typical_size(mean)
    y = np.median(y) + compress(y - np.median(y))
    gap, stretches, order = np.zeros(len(y)), [], np.argsort(y)
    for fall in find_falls(y, alpha, sparse=sparse):
        reached = np.interp(fall.before, y[order], mean[order])
        gap[fall.start :] = mean[fall.start :] - reached
        stretches.append(Stretch(fall.start, fall.last + 1, -1, fall.p_value))
    return Trace(window.x, gap), stretches


def _gaps(window: _Window, alpha: float, sparse: bool) -> tuple[Trace, list[Stretch]]:
    """A series less its baseline, and where that is more than chance."""
    unit = typical_size(np.vstack(window.groups))
    a, b = (group / unit for group in window.groups)
    gap = a.mean(axis=0) - b.mean(axis=0)
    stride = 1 if keeps_to_zero(gap) else raw_stride(*a, *b, sparse=sparse)
    stretches = find_gaps(a[:, ::stride], b[:, ::stride], alpha, smooth=not stride)
    return Trace(window.x[::stride], unit * gap[::stride]), stretches


def _windows(groups: Sequence[Sequence[Trace]]) -> list[_Window]:
    """The range that all runs cover, then wider ranges over those that last longer.

    Within a window the runs do not change, so a mean never jumps because one has ended.
    """
    runs = [(run.finite(), g) for g, group in enumerate(groups) for run in group]
    # Seeds are never compared as if they were a pair of runs.
    fewest = 3 if len(groups) > 1 and len(runs) > 2 else 1
    runs = [(run, g) for run, g in runs if len(run.x) >= FEWEST_POINTS]
    runs.sort(key=lambda item: item[0].x[-1] - item[0].x[0])
    found: list[_Window] = []
    covered = 0.0
    for shortest in range(len(runs) - fewest + 1):
        traces = [run for run, _ in runs[shortest:]]
        group_of = np.array([g for _, g in runs[shortest:]])
        if len(set(group_of)) < len(groups):
            break
        start, end = max(t.x[0] for t in traces), min(t.x[-1] for t in traces)
        if end - start > GROWTH * covered:
            traces = [_condense(trace, start, end) for trace in traces]
            if len(x := _shared_steps(traces)) >= FEWEST_POINTS:
                values = np.array([np.interp(x, *trace) for trace in traces])
                arrays = [values[group_of == g] for g in range(len(groups))]
                found.append(_Window(x, arrays, start, end))
                covered = end - start
        elif found:
            found[-1].end = end
    return found


def _condense(trace: Trace, start: float, end: float) -> Trace:
    """Average a long run within equal parts of the range, the same parts for all."""
    first, stop = trace.x.searchsorted(start), trace.x.searchsorted(end, "right")
    if stop - first <= MOST_POINTS:
        return Trace(*(v[max(first - 1, 0) : stop + 1] for v in trace))
    x, y = trace.x[first:stop], trace.y[first:stop]
    # Several points to a part, or their uneven counts would show as uneven noise.
    edges = np.linspace(start, x[-1], min(MOST_POINTS, len(x) // 2), endpoint=False)
    cuts = np.unique(x.searchsorted(edges))
    return Trace(means_from(cuts, x), means_from(cuts, y))


def _shared_steps(traces: list[Trace]) -> Floats:
    """The sparsest run's steps, less those where another run has long been silent."""
    start, end = max(t.x[0] for t in traces), min(t.x[-1] for t in traces)
    steps = min((t.x[(t.x >= start) & (t.x <= end)] for t in traces), key=len)
    fresh = np.ones(len(steps), dtype=bool)
    for trace in traces:
        logged = np.searchsorted(trace.x, steps, "right")
        fresh[2:] &= logged[2:] > logged[:-2]
    return steps[fresh]


def _broken(groups: Sequence[Sequence[Trace]]) -> Iterator[tuple[float, float]]:
    """Where a lone series has a non-finite run, or one of two has nothing else."""
    if len(groups) == 1:
        yield from (pair for run in groups[0] for pair in _broken_in_all([run]))
        return
    for group, other in groups, groups[::-1]:
        steps = (run.finite().x for run in other)
        last = max((x[-1] for x in steps if len(x)), default=-math.inf)
        yield from ((a, min(b, last)) for a, b in _broken_in_all(group) if a <= last)


def _broken_in_all(runs: Sequence[Trace]) -> list[tuple[float, float]]:
    """The ranges in which every run is non-finite for long enough to shade."""
    shared = [(-math.inf, math.inf)] if runs else []
    for x, y in runs:
        shared = [
            (max(a, x[start]), min(b, x[stop - 1]))
            for start, stop in true_ranges(is_broken(y))
            if start > 0 and (stop - start >= FEWEST_BROKEN or stop == len(x))
            for a, b in shared
            if a <= x[stop - 1] and x[start] <= b
        ]
    return shared


def _piece(stretch: Stretch, x: Floats, window: _Window) -> _Piece:
    start, stop, sign, p_value = stretch
    first = window.start if start == 0 else x[start]
    last = window.end if stop == len(x) else x[stop - 1]
    # A pause that is short beside the span does not end it.
    beyond = stop + (stop - start) // 10
    reach = x[beyond] if beyond < len(x) else window.end + 1.5 * (x[-1] - x[-2])
    return _Piece(first, last, reach, sign, p_value)


def _joined(pieces: list[_Piece]) -> list[_Piece]:
    joined: list[_Piece] = []
    for piece in sorted(pieces):
        last = joined[-1] if joined else None
        if last and piece.start <= last.reach and piece.sign * last.sign >= 0:
            last.end = max(last.end, piece.end)
            last.reach = max(last.reach, piece.reach)
            last.sign = last.sign or piece.sign
            last.p_value = min(last.p_value, piece.p_value)
        else:
            joined.append(piece)
    return joined


def _effect(piece: _Piece, gaps: Sequence[Trace]) -> float:
    """The mean gap, with each step taken from the window that has most runs there."""
    inside, done = [], (math.inf, -math.inf)
    for x, gap in gaps:
        new = (x < done[0]) | (x > done[1])
        inside += gap[new & (x >= piece.start) & (x <= piece.end)].tolist()
        done = (x[0], x[-1])
    return float(np.mean(inside)) if piece.sign and inside else math.nan
