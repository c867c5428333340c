"""A series' line and band: its runs pooled, smoothed, aligned and aggregated."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, listed, warn
from ..frame.categories import grouped
from ..frame.direction import Way
from ..frame.experiment import groups
from .centers import Center, center_of
from .intervals import UNLIMITED, Edges, Interval, IntervalRule, Limits, Sample
from .packing import RunPoints
from .smoothing import Smoother
from .trace import (
    Floats,
    Trace,
    align,
    common_grid,
    over_all_of,
    with_gaps,
    with_shared_ends,
)

# Steps are taken in chunks of about this many values, which stay in the cache.
# Resamples are drawn anew for each chunk, so it also has a least number of steps.
_CHUNK_CELLS, _FEWEST_STEPS = 300_000, 16
# A bootstrap is evaluated at as many steps as this much work allows, within bounds.
_BOOTSTRAP_CELLS, _BOOTSTRAP_STEPS = 40_000_000, (150, 4000)
# Each of the 2,000 resamples holds a count for every value.
_MOST_BOOTSTRAP_SAMPLES = 5000


class Band(NamedTuple):
    """Edges at some of a curve's positions. NaN breaks the band."""

    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Curve:
    """A line that is NaN where it breaks, over `n` runs at each position."""

    x: Floats
    y: Floats
    n: NDArray[np.integer]
    band: Band | None = None
    # Whether each x stands alone, as a category does, with runs of its own.
    is_pointwise: bool = False
    # Whether unaligned runs were too many to be compared at every logged position.
    regridded: bool = False
    # Whether it ends with its shortest task, though others go on.
    is_cut: bool = False
    # Whether the points are in training order, in which x may go back.
    is_path: bool = False
    # How many of one run's values were aggregated at each position, in place of runs.
    samples: NDArray[np.integer] | None = None
    # Computes the line as if each run had kept its value where it has none.
    held: Callable[[], Floats] | None = None
    method: Aggregation = field(default_factory=lambda: Aggregation())

    @property
    def counts(self) -> NDArray[np.integer]:
        """The number of runs, or else of samples, behind each point."""
        return self.n if self.samples is None else self.samples

    @cached_property
    def firm(self) -> Floats:
        """The line where at least half of its runs are left, and NaN elsewhere."""
        few = (self.n > 0) & (self.n < self.n.max() / 2)
        if self.is_pointwise or not few.any():
            return self.y
        return np.where(few, np.nan, self.y)

    def edges(self, filled: bool = False) -> Edges:
        """The band at the line's positions. Between its own, NaN unless `filled`."""
        band = self.band
        if band is None:
            return np.full(len(self.x), np.nan), np.full(len(self.x), np.nan)
        if len(band.x) == len(self.x):
            return band.low, band.high
        edges = [Trace(band.x, band.low), Trace(band.x, band.high)]
        edges = edges if filled else [with_gaps(edge, self.x) for edge in edges]
        low, high = align(edges, self.x)
        return low, high

    def columns(self, filled: bool = False) -> dict[str, NDArray]:
        """Its numbers under their names in `plot_data`."""
        low, high = self.edges(filled)
        return {"x": self.x, "y": self.y, "ymin": low, "ymax": high, "n": self.counts}


class Aggregation(NamedTuple):
    """How a series' runs become one line and its band."""

    center: Center = "mean"
    interval: Interval | None = None
    level: float = 0.95
    # The band ends where it would rest on fewer.
    fewest: int = 2
    smoother: Smoother | None = None
    # A code for each run's task.
    tasks: NDArray | None = None
    # Where the same runs were scored on every task, a code for the run behind each.
    owners: NDArray | None = None
    # Whether each x stands alone, so that nothing is interpolated between two.
    is_pointwise: bool = False
    # Whether the values that a lone run has at one x take the place of runs.
    over_samples: bool = False
    # What the values can be, if they are a rate.
    limits: Limits = UNLIMITED

    def curve(self, runs: Sequence[RunPoints]) -> Curve:
        if paths := training_paths(runs):
            return self._along(*zip(*paths, strict=True))
        if self.over_samples and runs[0].samples is not None:
            curve = self._of_samples(runs[0], runs[0].samples)
        else:
            curve = self.of_traces([run.trace for run in runs])
        if not (spreads := logged_spreads(runs)):
            return curve
        spread = mean_of(spreads, self.smoother)
        x, on_curve, on_spread = np.intersect1d(curve.x, spread.x, True, True)
        y, half = curve.y[on_curve], np.abs(spread.y[on_spread])
        return replace(curve, band=Band(x, y - half, y + half) if len(x) else None)

    def of_traces(self, traces: Sequence[Trace]) -> Curve:
        """Smooth, align and aggregate."""
        traces = list(map(self.smoother, traces)) if self.smoother else traces
        made = partial(Curve, is_pointwise=self.is_pointwise, method=self)
        if len(traces) == 1:
            x, y = traces[0]
            finite = np.isfinite(y)
            y = y if finite.all() else np.where(finite, y, np.nan)
            return made(x, y, finite.view(np.int8))
        traces = traces if self.is_pointwise else with_shared_ends(traces)
        whole, regridded = common_grid(traces)
        grid = whole
        if self.is_pointwise:
            traces = [with_gaps(trace, grid) for trace in traces]
        elif self.tasks is not None:
            ends = np.array([trace.x[-1] for trace in traces])
            shortest = min(ends[self.tasks == t].max() for t in np.unique(self.tasks))
            grid = whole[whole <= shortest]
        n, y, *edges = _in_chunks(self._aggregate, traces, grid, len(traces))
        banded, band = (n >= self.fewest) & ~np.isnan(y), None
        if banded.any() and edges:
            band = Band(grid, *np.where(banded, edges, np.nan))
        elif banded.any() and self._resamples:
            band = self._resampled(traces, grid, banded)
        is_whole = self.is_pointwise or (n == len(traces)).all()
        held = None if is_whole else partial(self._held, traces, grid)
        is_cut = len(grid) < len(whole)
        return made(grid, y, n, band, regridded=regridded, is_cut=is_cut, held=held)

    def counts(self, runs: Sequence[RunPoints]) -> list[int]:
        """How many values a point rests on: at each x that stands alone, or at most."""
        if self.over_samples and runs[0].samples is not None:
            return np.unique(runs[0].samples).tolist()
        if self.is_pointwise:
            positions = np.concatenate([run.trace.finite().x for run in runs])
            return np.unique(positions, return_counts=True)[1].tolist()
        traces = in_training_order(runs)
        starts, ends = np.sort([trace.x[[0, -1]] for trace in traces], axis=0).T
        ended = np.searchsorted(ends, starts)
        return [int((np.arange(1, len(starts) + 1) - ended).max())]

    @property
    def around(self) -> Center:
        """What the band is centred on. Scores have the intervals of their tables."""
        of_mean = self.interval in ("t", "se", "sd") and not self.is_pointwise
        return "mean" if of_mean else self.center

    @property
    def _resamples(self) -> int:
        return IntervalRule(self.interval).resamples(self.around, self.tasks)

    def _aggregate(self, values: Floats) -> tuple[NDArray, ...]:
        """The count and the centre at each step, and the edges if they are quick."""
        runs = (~np.isnan(values)).sum(axis=0, dtype=np.int32)
        line = center_of(values, self.center, self.tasks)
        if self._resamples or self.interval in ("runs", None):
            return runs, line
        return runs, line, *self._edges(values)

    def _held(self, traces: Sequence[Trace], grid: Floats) -> Floats:
        held = [over_all_of(grid, trace.finite()) for trace in traces]
        unbanded = self._replace(interval=None)
        return _in_chunks(unbanded._aggregate, held, grid, len(traces))[1]

    def _edges(self, values: Floats, runs: slice | NDArray = slice(None)) -> Edges:
        tasks, owners = (c if c is None else c[runs] for c in (self.tasks, self.owners))
        sample = Sample(values[runs], tasks, owners, self.limits)
        return IntervalRule(self.interval, self.level).edges(sample, self.around)

    def _resampled(self, traces: Sequence[Trace], x: Floats, banded: NDArray) -> Band:
        if self.is_pointwise:
            # Each position stands alone, with the runs that it has.
            edges, values = np.full((2, len(x)), np.nan), align(traces, x)
            for i in np.flatnonzero(banded):
                edges[:, [i]] = self._edges(values[:, [i]], ~np.isnan(values[:, i]))
            return Band(x, *edges)
        # At evenly spread positions, and those at which the band starts or stops.
        work = self._resamples * (1 if self.center == "mean" else len(traces))
        most = min(int(np.clip(_BOOTSTRAP_CELLS // work, *_BOOTSTRAP_STEPS)), len(x))
        even = np.linspace(0, len(x) - 1, most).round().astype(np.intp)
        changes = np.flatnonzero(banded[1:] != banded[:-1])
        at = np.unique(np.r_[even, changes, changes + 1])
        # In the order of their final scores, runs get the resamples that a table draws.
        tasks = np.zeros(len(traces)) if self.tasks is None else self.tasks
        order = np.lexsort(([trace.y[-1] for trace in traces], tasks))
        found = _in_chunks(partial(self._edges, runs=order), traces, x[at], work)
        return Band(x[at], *np.where(banded[at], found, np.nan))

    def _along(self, xs: Sequence[Trace], ys: Sequence[Trace]) -> Curve:
        """Both coordinates are aggregated by step, since one x may come up twice."""
        by_step, x = self.of_traces(ys), self._replace(interval=None).of_traces(xs)
        places = np.interp(by_step.x, *Trace(x.x, x.y).finite())
        band = Band(places, *by_step.edges(filled=True)) if by_step.band else None
        return replace(by_step, x=places, band=band, is_path=True)

    def _of_samples(self, run: RunPoints, counts: NDArray[np.intp]) -> Curve:
        of_rows = self._replace(smoother=None, tasks=None, owners=None)
        if of_rows._resamples and counts.max() > _MOST_BOOTSTRAP_SAMPLES:
            raise InputError(
                f"{counts.max():,} values share one x, and a bootstrap takes at most "
                f"{_MOST_BOOTSTRAP_SAMPLES:,}. Use interval='t'."
            )
        x, order = run.trace.x, np.argsort(run.x, kind="stable")
        y, starts = run.y[order], np.searchsorted(run.x[order], x)
        columns = np.full((3, len(x)), np.nan)
        # Positions with equally many values make one matrix, whose rows act as runs.
        for count in np.unique(counts):
            at = np.flatnonzero(counts == count)
            rows = y[starts[at] + np.arange(count)[:, None]]
            part = of_rows.of_traces([Trace(x[at], row) for row in rows])
            columns[:, at] = part.y, *part.edges(filled=True)
        columns[:, ~np.isfinite(run.trace.y)] = np.nan
        line, low, high = (self.of_traces([Trace(x, own)]) for own in columns)
        band = Band(x, low.y, high.y) if low.n.any() else None
        return replace(line, band=band, samples=counts)


def mean_of(traces: Sequence[Trace], smoother: Smoother | None = None) -> Curve:
    return Aggregation(smoother=smoother).of_traces(traces)


def logged_spreads(runs: Sequence[RunPoints]) -> list[Trace]:
    """The spread of each run that logged one."""
    own = (Trace.from_points(r.x, r.spread) for r in runs if r.spread is not None)
    return [spread for spread in map(Trace.finite, own) if len(spread.x)]


def training_paths(runs: Sequence[RunPoints]) -> list[tuple[Trace, Trace]]:
    """Every run's path if x goes back in any, and else none."""
    if not any(run.goes_back for run in runs):
        return []
    paths = [run.path for run in runs if run.path is not None]
    return paths if len(paths) == len(runs) else []


def in_training_order(runs: Sequence[RunPoints]) -> list[Trace]:
    """The values of each run as they are smoothed: by x, or by step if x goes back."""
    return [y for _, y in training_paths(runs)] or [run.trace for run in runs]


def first_crossing(y: Floats, threshold: float, better: Way) -> int | None:
    """The index of the first value at or past a threshold."""
    # A mean or an EMA of values that all equal the threshold may be an ulp short.
    slack = 4 * np.spacing(abs(threshold))
    past = y >= threshold - slack if better == "higher" else y <= threshold + slack
    return int(past.argmax()) if past.any() else None


def best_point(y: Floats, better: Way) -> int | None:
    """The index of the best value. A tie goes to the earliest."""
    extreme = np.fmax if better == "higher" else np.fmin
    return first_crossing(y, extreme.reduce(y), better)


def _in_chunks(
    compute: Callable[[Floats], tuple[NDArray, ...]],
    traces: Sequence[Trace],
    grid: Floats,
    cells_per_step: int,
) -> list[NDArray]:
    size = max(_FEWEST_STEPS, _CHUNK_CELLS // cells_per_step)
    chunks = (grid[start : start + size] for start in range(0, len(grid), size))
    results = [compute(align(traces, chunk)) for chunk in chunks]
    return [np.concatenate(column) for column in zip(*results, strict=True)]


def one_run_a_seed(
    runs: Sequence[RunPoints], is_pointwise: bool = False
) -> tuple[list[RunPoints], set[str]]:
    """Runs with each seed's tries made one, and a caption's clauses that say so."""

    def seed_of(run: RunPoints) -> object:
        seed = run.member.replicate if run.member and run.is_usable else run
        # Where each x stands alone, a seed's runs at two of them are no tries.
        return (seed, *run.trace.x) if is_pointwise else seed

    seeds, clauses = [], set()
    for tries in grouped(runs, seed_of).values():
        whole = [run for run in tries if run.member and not run.member.is_superseded]
        if whole and len(whole) < len(tries):
            tries = whole
            clauses.add("a seed's aborted tries are left out")
        # One run may also come in pieces, as when `where=` lists its stages.
        if len({run.member.number for run in tries if run.member}) > 1:
            tries = [_averaged(tries)]
            clauses.add("a seed's tries are averaged first")
        seeds += tries
    return seeds, clauses


def _averaged(tries: Sequence[RunPoints]) -> RunPoints:
    mean = Aggregation().curve(tries)
    restarts = tuple(restart for run in tries for restart in run.restarts)
    run = replace(tries[0], x=mean.x, y=mean.y, step=None, restarts=restarts)
    return replace(run, spread=mean.edges()[1] - mean.y)


def check_pools(pools: Iterable[Sequence[RunPoints]]) -> str:
    """Warn of empty runs and of unlike ones in a pool, and give a caption's clause."""
    empty: set[str] = set()
    mixed: dict[str, dict[str, None]] = {}
    for runs in pools:
        empty |= {_full_name(run) for run in runs if not run.is_usable}
        own = [run.member.group for run in runs if run.member and run.is_usable]
        for name in dict.fromkeys(name for group in own for name in group):
            if len(values := dict.fromkeys(group[name] for group in own)) > 1:
                mixed.setdefault(name, {}).update(values)
    if empty:
        warn(f"No value is finite in {listed(sorted(empty))}, so it is left out.")
    sentence = groups.warn_of_pooling(mixed)
    return sentence[:1].lower() + sentence[1:].removesuffix(".")


def _full_name(run: RunPoints) -> str:
    parts = (run.name, run.columns.get("metric"))
    return ": ".join(dict.fromkeys(str(part) for part in parts if part)) or "the data"


def warn_if_sorted(runs: Iterable[RunPoints], subject: str) -> None:
    """For a statistic that has to take the points in the order of x."""
    if names := dict.fromkeys(run.name for run in runs if run.goes_back):
        warn(
            f"x goes back and forth during {listed(names)}, and {subject} takes the "
            "points in the order of x, not of training. Use the step for x, or a "
            "quantity that only grows."
        )
