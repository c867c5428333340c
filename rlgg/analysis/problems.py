"""Checkpoints' scores and gains with intervals over problems, and the choice of one.

Samples of one problem are not independent, so each problem counts once, by the mean
of its samples. `benchmarks/checkpoint_study.py` measures how often the intervals hold.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from ..frame.direction import Way
from .intervals import Estimate, Limits, wilson_margin
from .trace import Floats

INTERVALS = ("auto", "t", "se", None)
# A rare problem may go from failed to solved, and be absent from a small benchmark. So
# a gain's interval allows for changes of this share of the range, even if none is seen.
# With less, a gain on one problem in twelve is held under 92% of the time on 30.
UNSEEN_CHANGE = 0.72
_LEAST_LOG_P = -35.0  # A level any nearer to 1 is 1 as a float.
SPLITS = 200  # Of the problems, for a held-out score.


@dataclass
class Checkpoint:
    """The mean score of each problem (a column) under each training seed (a row).

    `weights` are the problems', where they do not all count the same.
    """

    scores: Floats
    seeds: tuple[object, ...] = ("",)
    weights: Floats | None = None

    @cached_property
    def by_problem(self) -> Floats:
        return self.scores.mean(axis=0)

    @cached_property
    def by_seed(self) -> Floats:
        return np.average(self.scores, axis=1, weights=self.weights)

    def changes_from(self, baseline: Checkpoint) -> Floats:
        """Each problem's difference, which is 0 where only rounding made one."""
        same = np.isclose(self.by_problem, baseline.by_problem, rtol=1e-12, atol=0)
        return np.where(same, 0, self.by_problem - baseline.by_problem)


class _Moments(NamedTuple):
    """Weighted values' mean and variance, and how many equal ones they are worth."""

    mean: float
    variance: float
    size: float

    @staticmethod
    def of(values: Floats, weights: Floats | None = None) -> _Moments:
        if weights is None:
            return _Moments(float(values.mean()), float(values.var()), len(values))
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights**2)
        return _Moments(mean, variance, weights.sum() ** 2 / (weights**2).sum())


class ScoreRange(NamedTuple):
    """What a score can be, and whether many lie at an end, as passes and fails do."""

    lowest: float = 0.0
    highest: float = 1.0
    pass_or_fail: bool = True

    @staticmethod
    def of(scores: Floats) -> ScoreRange:
        """0 to 1 if scores gather at either, and otherwise the range that was seen."""
        low, high = float(scores.min()), float(scores.max())
        if low == high or (low >= 0 and high <= 1 and _gather_at(scores, 0, 1)):
            return ScoreRange(min(low, 0), max(high, 1))
        return ScoreRange(low, high, _gather_at(scores, low, high))


def _gather_at(scores: Floats, low: float, high: float) -> bool:
    """Whether a tenth of the scores lie in the outer hundredths of a range."""
    near = (high - low) / 100
    return bool(((scores <= low + near) | (scores >= high - near)).mean() >= 0.1)


@dataclass(frozen=True)
class Estimator:
    """One kind of interval, for scores in some range."""

    interval: str | None = "auto"
    level: float = 0.95
    range: ScoreRange = field(default_factory=ScoreRange)

    def score(self, checkpoint: Checkpoint) -> Estimate:
        """The mean over problems."""
        ends = self.range.lowest, self.range.highest
        scores = _Moments.of(checkpoint.by_problem, checkpoint.weights)
        found = self._over_problems(scores, ends)
        return self.with_seeds(found, [checkpoint.by_seed], ends)

    def gain(self, checkpoint: Checkpoint, baseline: Checkpoint | float) -> Estimate:
        """The mean over problems of the difference on each, or that from a score."""
        if not isinstance(baseline, Checkpoint):
            return Estimate(*(value - baseline for value in self.score(checkpoint)))
        gains = checkpoint.changes_from(baseline)
        span = self.range.highest - self.range.lowest
        reach = float(np.abs(gains).max()) or span
        if self.range.pass_or_fail:
            reach = max(reach, UNSEEN_CHANGE * span)
        moments = _Moments.of(gains, checkpoint.weights)
        found = self._over_problems(moments, (-reach, reach))
        seeds = [checkpoint.by_seed, baseline.by_seed]
        if checkpoint.seeds == baseline.seeds:  # Then they are not independent.
            seeds = [checkpoint.by_seed - baseline.by_seed]
        return self.with_seeds(found, seeds, (-span, span))

    def p_value(self, checkpoint: Checkpoint, baseline: Checkpoint | float) -> float:
        """One less the level at which the interval of the gain just reaches 0.

        So the test and the interval cannot disagree. Bars that are no confidence
        interval get the paired t test.
        """
        from scipy.optimize import brentq

        kind = "auto" if self.interval == "auto" else "t"

        def clearance(log_p: float) -> float:
            estimator = replace(self, interval=kind, level=-math.expm1(log_p))
            return estimator.gain(checkpoint, baseline).clearance

        if not (widest := clearance(_LEAST_LOG_P)) <= 0:
            return math.nan if math.isnan(widest) else 0.0
        if clearance(0) <= 0:
            return 1.0
        return math.exp(brentq(clearance, _LEAST_LOG_P, 0))

    def with_seeds(self, base: Estimate, seeds: list[Floats], ends: Limits) -> Estimate:
        """Add, in quadrature, the t interval of each group of seeds' means."""
        margins = [self._t_margin(_Moments.of(g)) for g in seeds if len(g) > 1]
        low = base.value - math.hypot(base.value - base.low, *margins)
        high = base.value + math.hypot(base.high - base.value, *margins)
        if self.interval == "auto":
            low, high = max(low, ends[0]), min(high, ends[1])
        return Estimate(base.value, low, high)

    def _over_problems(self, values: _Moments, ends: Limits) -> Estimate:
        mean = values.mean
        if self.interval == "auto":
            # With one pass or fail a problem, this is Wilson's own interval.
            half = ndtri((1 + self.level) / 2) * (values.variance / values.size) ** 0.5
            rooms = np.array([mean - ends[0], ends[1] - mean])
            below, above = wilson_margin(half, rooms, values.size, self.level).tolist()
        else:
            below = above = self._t_margin(values) if self.interval else math.nan
        return Estimate(mean, mean - below, mean + above)

    def _t_margin(self, values: _Moments) -> float:
        free = values.size - 1
        error = math.sqrt(values.variance / free) if free > 0 else math.nan
        t = 1 if self.interval == "se" else stdtrit(free, (1 + self.level) / 2)
        return t * error


class Choice(NamedTuple):
    """The best one's index, which cannot be told from it, and its held-out score."""

    best: int
    tied: NDArray[np.bool_]
    held_out: float


def choose(
    checkpoints: Sequence[Checkpoint], better: Way, estimator: Estimator
) -> Choice:
    """Choose among checkpoints in the order of their steps."""
    sign = 1 if better == "higher" else -1
    merits = sign * np.array([checkpoint.by_problem for checkpoint in checkpoints])
    if (weights := checkpoints[0].weights) is not None:
        merits *= weights / weights.mean()
    best = int(_earliest_best(merits.mean(axis=1)))
    tied = _tied(checkpoints, checkpoints[best], estimator)
    return Choice(best, tied, sign * _held_out(merits))


def _earliest_best(merits: Floats) -> NDArray[np.intp]:
    """The first of the highest along the last axis, allowing for rounding in sums."""
    highest = merits.max(axis=-1, keepdims=True)
    return (merits >= highest - 1e-12 * np.abs(highest)).argmax(axis=-1)


def _tied(
    checkpoints: Sequence[Checkpoint], best: Checkpoint, estimator: Estimator
) -> NDArray[np.bool_]:
    """Which checkpoints are not told from the best by both their interval and a t test.

    Any checkpoint might have come out best, so Bonferroni's correction of the test
    counts all pairs. Those that are ruled out stop counting, and the rest are tested
    again.
    """

    def differ(judge: Estimator) -> NDArray[np.bool_]:
        return np.array([judge.gain(best, c).clearance > 0 for c in checkpoints])

    tied = np.ones(len(checkpoints), dtype=bool)
    apart = differ(estimator) if estimator.interval == "auto" else tied.copy()
    while pairs := math.comb(tied.sum(), 2):
        test = replace(estimator, interval="t", level=1 - (1 - estimator.level) / pairs)
        if not (worse := tied & apart & differ(test)).any():
            break
        tied &= ~worse
    return tied


def _held_out(merits: Floats) -> float:
    """Choose on half of the problems and score on the rest, for many random halves."""
    count, problems = merits.shape
    if count == 1 or problems == 1:
        return float(merits.mean()) if count == 1 else math.nan
    halves = np.tile(np.arange(problems) < problems // 2, (SPLITS, 1))
    halves = np.random.default_rng(0).permuted(halves, axis=1)
    # Unlike `@`, einsum starts no BLAS threads, which multiply the CPU time.
    first = np.einsum("sp,cp->sc", halves, merits)
    second = merits.sum(axis=1) - first
    splits = np.arange(SPLITS)
    totals = first[splits, _earliest_best(second)]
    totals += second[splits, _earliest_best(first)]
    return float(totals.mean()) / problems
