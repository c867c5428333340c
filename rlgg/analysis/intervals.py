"""The interval around the centre of several runs, for curves, bars and tables alike.

`benchmarks/scores_coverage.py` measures how often the intervals hold.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral, Real
from statistics import NormalDist
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, one_of
from ..frame.names import words
from .centers import Center, center_of, influences, members_of, resampled_centers
from .trace import Floats

Interval: TypeAlias = Literal[
    "auto", "t", "bootstrap", "se", "sd", "range", "quartiles", "runs"
]
INTERVALS = (*get_args(Interval), None)
# The intervals that have a level.
CONFIDENCE = ("auto", "t", "bootstrap")

Codes: TypeAlias = NDArray[np.integer] | None
Edges: TypeAlias = tuple[Floats, Floats]
Limits: TypeAlias = tuple[float, float]
UNLIMITED = (-math.inf, math.inf)

RESAMPLES = 2000
# Each resample's statistics are kept, so time and memory grow with their number.
_MOST_RESAMPLES = 1_000_000
# A standard error from this many is within 3% of that from any more.
_ERROR_RESAMPLES = 500
# Resamples are made about this many draws at a time, which fit in the CPU's cache.
_BATCH = 1 << 16
# With fewer runs, a confidence band dwarfs a curve.
RUNS_FOR_CONFIDENCE = 5

_RATE_WORDS = frozenset(
    {"acc", "accuracy", "correct", "f1", "frac", "fraction", "match", "pass"}
    | {"pct", "percent", "rate", "solved", "success", "win", "winrate"}
)
# So many values would not all lie from 0 to 1 if their mean could lie outside.
_VALUES_OF_A_RATE = 30


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def clearance(self) -> float:
        """How far the interval stays from 0; not above 0 if it holds it."""
        return max(self.low, -self.high)


def check_level(level: object) -> float:
    """Read the `level=` argument."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level={level!r} is not between 0 and 1. For 95%, give 0.95.")
    return float(level)


def check_whole(argument: str, value: object, *, least: int) -> None:
    """Refuse an argument that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument}={value!r} must be an integer of {least} or more.")


def choose_interval(
    run_counts: Iterable[int], are_scores: bool
) -> tuple[Interval, int]:
    """What "auto" draws in a figure, and the fewest runs that its band rests on."""
    if are_scores:
        return "auto", 2
    if any(1 < runs < RUNS_FOR_CONFIDENCE for runs in run_counts):
        return "range", 2
    return "auto", RUNS_FOR_CONFIDENCE


def rate_limits(metric: str, arrays: Iterable[Floats]) -> Limits:
    """0 to 1, or to 100, if all of a metric's values show it to be a rate."""
    arrays = [values for values in arrays if len(values)]
    low = np.fmin.reduce([np.fmin.reduce(values) for values in arrays], initial=np.inf)
    high = np.fmax.reduce([np.fmax.reduce(values) for values in arrays], initial=low)
    is_named = not _RATE_WORDS.isdisjoint(words(metric))
    is_plain = low == 0 or high == 1 or sum(map(len, arrays)) >= _VALUES_OF_A_RATE
    if low >= 0 and high <= 1 and (is_named or is_plain):
        return 0, 1
    return (0, 100) if low >= 0 and high <= 100 and is_named else UNLIMITED


def wilson_margin(half: Any, room: Any, trials: float, level: float) -> Any:
    """How far an interval of `half` reaches towards a limit that is `room` away.

    Wilson's interval tests each mean with the variance that it would have. Here that
    is the variance seen, mixed with as many unseen trials at the limit as would give
    that mean. So three runs that all succeed do not prove that none fails.
    """
    pull = NormalDist().inv_cdf((1 + level) / 2) ** 2 / trials
    room = np.maximum(room, 0)
    # The margin m solves (1 + pull) m² = (pull room - half² / room) m + half².
    a, b = (1 + pull) * room, pull * room**2 - half**2
    with np.errstate(invalid="ignore", divide="ignore"):
        margin = (b + np.sqrt(b**2 + 4 * a * room * half**2)) / (2 * a)
    return np.clip(np.where(room > 0, margin, 0 * half), 0, room)


class Error(NamedTuple):
    """A standard error, as the variances that independent groups of runs add to it.

    Both fields are (groups, steps) matrices.
    """

    variances: Floats
    freedoms: Floats

    def joined(self, other: Error) -> Error:
        """The error of a difference between independent estimates."""
        return Error(*map(np.vstack, zip(self, other, strict=True)))

    @property
    def size(self) -> Floats:
        return np.sqrt(self.variances.sum(axis=0))

    @property
    def of_one_seed(self) -> Floats:
        """The variances that one run in each group would add."""
        return self.variances * (self.freedoms + 1)

    @property
    def freedom(self) -> Floats:
        """Satterthwaite's degrees of freedom, which for two groups are Welch's."""
        if len(self.variances) == 1:
            return self.freedoms[0]
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = self.variances / self.variances.sum(axis=0)
            freedom = 1 / (shares**2 / self.freedoms).sum(axis=0)
        return np.where(np.isnan(freedom), self.freedoms.sum(axis=0), freedom)

    def half(self, level: float) -> Floats:
        """How far a t interval reaches to each side."""
        return self.size * _t_quantile((1 + level) / 2, self.freedom)


class Sample(NamedTuple):
    """Some runs' values as a (runs, steps) matrix, with NaN where a run has none."""

    values: Floats
    # A code for each run's task. Every task weighs the same.
    tasks: Codes = None
    # Where one run was scored on several tasks, a code for the run behind each row.
    owners: Codes = None
    limits: Limits = UNLIMITED

    @property
    def strata(self) -> NDArray[np.integer]:
        return np.zeros(len(self.values), int) if self.tasks is None else self.tasks

    @property
    def runs(self) -> NDArray[np.intp]:
        """How many runs each task has."""
        return np.bincount(self.strata)

    @property
    def trials(self) -> int:
        """How many of the runs are independent."""
        return len(self.values) if self.owners is None else self.owners.max() + 1

    def center(self, center: Center = "mean") -> Floats:
        return center_of(self.values, center, self.tasks)

    def error(self) -> Error:
        """The standard error of the mean."""
        values, tasks, owners, _ = self
        members: Any = [slice(None)] if tasks is None else members_of(tasks)
        parts = [_deviations(values[own]) for own in members]
        freedoms = np.array([freedom for _, freedom in parts])
        scales = 1 / (freedoms * (freedoms + 1) * len(members) ** 2)
        if owners is None:
            squares = [np.einsum("ns,ns->s", own, own) for own, _ in parts]
            return Error(squares * scales, freedoms)
        # One run's luck is the same on every task, so it adds up before it is squared.
        totals = np.zeros((self.trials, values.shape[1]))
        for own, (deviations, _), scale in zip(members, parts, scales, strict=True):
            totals[owners[own]] += deviations * np.sqrt(scale)
        return Error((totals**2).sum(axis=0)[None], freedoms.min(axis=0)[None])


@dataclass(frozen=True)
class IntervalRule:
    """The options `interval`, `level`, `reps` and `seed`."""

    kind: Interval | None = "auto"
    level: float = 0.95
    reps: int = RESAMPLES
    seed: int = 0

    def __post_init__(self) -> None:
        one_of("interval", self.kind, INTERVALS)
        check_level(self.level)
        check_whole("reps", self.reps, least=1)
        check_whole("seed", self.seed, least=0)
        self.check_reps(_MOST_RESAMPLES)

    def check_reps(self, most: int) -> None:
        if self.reps > most:
            raise InputError(
                f"reps={self.reps:,} is past the limit of {most:,} resamples. Give "
                "fewer: more would hardly move an interval's ends."
            )

    def resamples(self, center: Center, tasks: Codes) -> int:
        """How many resamples a band takes, or 0 if it has a formula."""
        if self.kind == "bootstrap":
            return self.reps
        with_formula = ("mean", "iqm", "median") if tasks is None else ("mean", "iqm")
        if center in with_formula or self.kind not in ("auto", "t", "se"):
            return 0
        return min(self.reps, _ERROR_RESAMPLES)

    def edges(self, sample: Sample, center: Center = "mean") -> Edges:
        """The interval's ends at each step. Only "auto" keeps within the limits."""
        if self.kind == "range":
            return np.fmin.reduce(sample.values), np.fmax.reduce(sample.values)
        if self.kind == "quartiles":
            low, high = (partial(np.quantile, q=share) for share in (0.25, 0.75))
            return center_of(sample.values, low), center_of(sample.values, high)
        if self.kind == "bootstrap":
            return self.percentiles(self._centers(sample, center))
        if self.kind == "sd":
            half = np.sqrt(sample.error().of_one_seed.sum(axis=0))
        else:
            error = self._error(sample, center)
            half = error.size if self.kind == "se" else error.half(self.level)
        middle = sample.center(center)
        limits = sample.limits if self.kind == "auto" else UNLIMITED
        return np.clip(middle - half, *limits), np.clip(middle + half, *limits)

    def resampled(self, statistic: Callable[..., Floats], *tasks: NDArray) -> Floats:
        """A statistic over seeded resamples, in which runs are drawn within each task.

        There are `tasks` for each independent sample. For each of those, `statistic`
        takes a (resamples, runs) matrix of how often each run is drawn.
        """
        rng = np.random.default_rng(self.seed)
        batch = max(_BATCH // max(map(len, tasks)), 1)
        sizes = np.diff([*range(0, self.reps, batch), self.reps])
        draws = ([_draw(rng, own, size) for own in tasks] for size in sizes)
        return np.vstack([statistic(*counts) for counts in draws])

    def percentiles(self, resampled: Floats) -> Edges:
        """The percentile interval of each column of resampled statistics."""
        # Resamples that drew only ended runs are NaN, which may be all at some step.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            shares = (1 - self.level) / 2, (1 + self.level) / 2
            low, high = np.nanquantile(resampled, shares, axis=0)
        return low, high

    def _error(self, sample: Sample, center: Center) -> Error:
        values, tasks, owners, _ = sample
        if center == "mean":
            return sample.error()
        if not (reps := self.resamples(center, tasks)):
            error = Sample(influences(values, center, tasks), tasks, owners).error()
            # A shared run drags the cuts along with it, as a jackknife would show.
            more = 1 if owners is None else 1 + 1 / error.freedoms
            return Error(error.variances * more, error.freedoms)
        centers = replace(self, reps=reps)._centers(sample, center)
        deviations, freedom = _deviations(centers)
        variance = (deviations**2).sum(axis=0) / freedom
        freedom = sample.error().freedoms.min(axis=0)
        # Resampled, n runs vary only (n - 1) / n as much as new ones would.
        variance *= (freedom + 1) / freedom
        if center == "median" and tasks is not None and owners is None:
            # Only the tasks that lie near a median lend it their degrees of freedom.
            means = [center_of(values[own], "mean") for own in members_of(tasks)]
            near = (means - np.median(means, axis=0)) ** 2 <= variance
            freedom = freedom * np.maximum(near.sum(axis=0) - 1, 1)
        return Error(variance[None], freedom[None])

    def _centers(self, sample: Sample, center: Center) -> Floats:
        (values, tasks, owners, _), strata = sample, sample.strata
        if owners is not None:
            # Whole runs are drawn, among those that were scored on the same tasks.
            owners = np.unique(owners, return_inverse=True)[1]
            scored = np.zeros((owners.max() + 1, strata.max() + 1), bool)
            scored[owners, strata] = True
            strata = np.unique(scored, axis=0, return_inverse=True)[1].ravel()
        elif values.shape[1] == 1:
            # So that the order of a table's rows changes no interval.
            values = values[np.lexsort((values[:, 0], strata))]
            strata = np.sort(strata)
            tasks = None if tasks is None else strata

        def centers(counts: Floats) -> Floats:
            counts = counts if owners is None else counts[:, owners]
            return resampled_centers(values, counts, center, tasks)

        return self.resampled(centers, strata)


def shared_runs(names: NDArray, tasks: NDArray) -> Codes:
    """The `owners` of some scores, if their runs' names recur on other tasks only."""
    distinct, owners = np.unique(names, return_inverse=True)
    pairs = set(zip(owners, tasks, strict=True))
    return owners if len(distinct) < len(pairs) == len(names) else None


def _deviations(values: Floats) -> tuple[Floats, Floats]:
    """Each value less its column's mean, and the degrees of freedom or else NaN."""
    deviations = values - center_of(values, "mean")
    missing = np.isnan(deviations)
    runs = np.full(values.shape[1], float(len(values)))
    if missing.any():
        deviations[missing] = 0
        runs -= missing.sum(axis=0)
    return deviations, np.where(runs > 1, runs - 1, np.nan)


def _draw(rng: np.random.Generator, tasks: NDArray, size: int) -> Floats:
    """How often each run is drawn in each of `size` resamples."""
    n, runs = len(tasks), np.bincount(tasks)
    drawn = (rng.random((size, n)) * np.repeat(runs, runs)).astype(np.intp)
    drawn += np.repeat(np.cumsum(runs) - runs, runs)
    drawn += np.arange(size)[:, None] * n
    counts = np.bincount(drawn.ravel(), minlength=size * n).reshape(size, n)
    if (np.diff(tasks) < 0).any():
        counts = counts.take(np.argsort(np.argsort(tasks, kind="stable")), axis=1)
    return counts.astype(float)


def _t_quantile(share: float, freedom: Floats) -> Floats:
    distinct, index = np.unique(np.nan_to_num(freedom), return_inverse=True)
    if distinct.max() <= 50 and (distinct % 1 == 0).all():
        # Importing scipy would add a tenth to the time of a short script.
        return np.array([_whole_t_quantile(share, int(n)) for n in distinct])[index]
    from scipy.special import stdtrit

    return stdtrit(distinct, share)[index]


@cache
def _whole_t_quantile(share: float, freedom: int) -> float:
    """Where t = √n tan(angle), the density of the angle goes as its cosine^(n − 1)."""

    def integral(angle: float) -> float:
        sine, cosine = math.sin(angle), math.cos(angle)
        total = angle if freedom % 2 else sine
        for power in range(3 - freedom % 2, freedom, 2):
            total = (cosine ** (power - 1) * sine + (power - 1) * total) / power
        return total

    if freedom < 1:
        return math.nan
    wanted, low, high = (2 * share - 1) * integral(math.pi / 2), 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if integral(middle) < wanted else (low, middle)
    return math.sqrt(freedom) * math.tan(high)
