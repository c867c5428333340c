"""Statistics of scores across tasks, and tests of whether two methods differ.

The statistics are those of Agarwal et al., "Deep Reinforcement Learning at the Edge of
the Statistical Precipice" (2021). A method's `Sample` is one column of scores, task
after task and rising within each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import comb, ndtri, stdtr, stdtrit

from ...errors import one_of
from ..centers import resampled_centers
from ..intervals import Edges, Error, Estimate, IntervalRule, Sample, wilson_margin
from ..trace import Floats

GAP = "optimality_gap"
STATISTICS = {"iqm": "IQM", "median": "Median", "mean": "Mean", GAP: "Optimality gap"}
_POWER = 0.8
# So many seeds past the normal approximation are tried, which is plenty for a t test.
_FURTHER_SEEDS = 30


def aggregates(
    sample: Sample, statistics: Sequence[str], rule: IntervalRule
) -> list[Estimate]:
    """Some of the `STATISTICS`, with their intervals."""
    gap = sample._replace(values=np.maximum(1 - sample.values, 0)), "mean"
    plans: list[Any] = [gap if name == GAP else (sample, name) for name in statistics]

    def centers(counts: Floats) -> Floats:
        found = [resampled_centers(s.values, counts, c, s.tasks) for s, c in plans]
        return np.hstack(found)

    values = centers(np.ones((1, len(sample.values))))[0]
    if rule.kind is None or sample.runs.max() == 1:
        return list(map(Estimate, values))
    if rule.kind == "bootstrap":  # Drawing is slow, so the same draws serve them all.
        lows, highs = rule.percentiles(rule.resampled(centers, sample.strata))
    else:
        ends = [rule.edges(s, c) if s is sample else _shares(s, rule) for s, c in plans]
        lows, highs = np.hstack(ends)
    return list(map(Estimate, values, lows, highs))


def shares_above(sample: Sample, thresholds: Floats, rule: IntervalRule) -> Floats:
    """Rows of the share of runs above each threshold, and of its interval's ends."""
    # rliable's bootstrap takes every score for that of another run.
    owners = None if rule.kind == "bootstrap" else sample.owners
    above = Sample((sample.values > thresholds).astype(float), sample.tasks, owners)
    if rule.kind is None or sample.runs.max() == 1:
        return np.outer([1, np.nan, np.nan], above.center())
    return np.array([above.center(), *_shares(above, rule)])


def _shares(sample: Sample, rule: IntervalRule) -> Edges:
    """The interval of a mean of values that are at least 0, and seldom more than 1."""
    if rule.kind != "auto":
        return rule.edges(sample)
    half, top = sample.error().half(rule.level), max(sample.values.max(), 1)
    return _wilson(sample.center(), half, sample.trials, rule.level, top)


def _wilson(share: Floats, half: Floats, runs: int, level: float, top: float) -> Edges:
    below, above = (wilson_margin(half, r, runs, level) for r in (share, top - share))
    return share - below, share + above


def improvement(ours: Sample, theirs: Sample, rule: IntervalRule) -> Estimate:
    """The chance that one of our runs scores higher than theirs, on a random task."""
    one_of("interval", rule.kind, ("auto", "bootstrap", None))
    wins, losses = (
        own._replace(values=_wins(own, other, np.ones((1, len(other.values)))).T)
        for own, other in [(ours, theirs), (theirs, ours)]
    )
    share = wins.center()
    if rule.kind is None or min(ours.runs.max(), theirs.runs.max()) == 1:
        return Estimate(share.item())
    if rule.kind == "bootstrap":
        weights = 1 / (ours.runs[ours.strata] * len(ours.runs))

        def statistic(our_counts: Floats, their_counts: Floats) -> Floats:
            won = our_counts * _wins(ours, theirs, their_counts)
            return np.minimum(np.einsum("rn,n->r", won, weights), 1)[:, None]

        ends = rule.percentiles(rule.resampled(statistic, ours.strata, theirs.strata))
    else:
        # Brunner and Munzel's error: each side's runs vary in how many they beat.
        half = wins.error().joined(losses.error()).half(rule.level)
        ends = _wilson(share, half, min(ours.trials, theirs.trials), rule.level, 1)
    return Estimate(share.item(), *np.ravel(ends))


def _wins(ours: Sample, theirs: Sample, counts: Floats) -> Floats:
    """The share of its task's drawn rivals that each run beats. A tie is half a win."""
    # Complex numbers sort by their real part first: here, by task and then by score.
    own, rivals = (s.strata + 1j * s.values[:, 0] for s in (ours, theirs))
    passed = np.zeros((len(counts), len(rivals) + 1))
    np.cumsum(counts, axis=1, out=passed[:, 1:])
    below = passed.take(np.searchsorted(rivals, own, "left"), axis=1)
    up_to = passed.take(np.searchsorted(rivals, own, "right"), axis=1)
    earlier = (np.cumsum(theirs.runs) - theirs.runs)[ours.strata]
    return ((below + up_to) / 2 - earlier) / theirs.runs[ours.strata]


class Difference(NamedTuple):
    """One method's mean less another's. Its interval and test agree at any level."""

    p_value: float
    estimate: Callable[[float], Estimate]
    runs_needed: Callable[[float], float] = lambda level: math.nan


def welch(ours: Sample, theirs: Sample) -> Difference:
    """The difference between two methods' independent runs."""
    means = ours.center().item(), theirs.center().item()
    value, error = means[0] - means[1], ours.error().joined(theirs.error())
    rounding = 1e-12 * max(map(abs, means))
    if abs(value) <= rounding:
        value = 0.0
    elif error.size.item() <= rounding:
        # Runs that all tie show no spread, and would make any difference certain.
        # Their error is that which gives the p-value of a permutation test.
        runs = ours.runs.min(), theirs.runs.min()
        freedom = error.freedoms.sum(keepdims=True)
        t = stdtrit(freedom, 1 / comb(sum(runs), runs[0]))
        error = Error((value / t) ** 2, freedom)

    def estimate(level: float) -> Estimate:
        half = error.half(level).item()
        return Estimate(value, value - half, value + half)

    t = abs(value) / error.size if error.size else 0
    p_value = 2 * stdtr(error.freedom, -t).item()
    return Difference(p_value, estimate, partial(_runs_needed, value, error))


def _runs_needed(difference: float, error: Error, level: float) -> float:
    """The seeds a side, on each task, that would show a difference with 80% power."""
    if not np.isfinite(error.size):
        return math.nan
    if difference == 0:
        return math.inf
    noise, share = error.of_one_seed.sum() / difference**2, (1 + level) / 2
    fewest = max(np.floor(noise * (ndtri(share) + ndtri(_POWER)) ** 2), 2)
    runs: Floats = fewest + np.arange(_FURTHER_SEEDS, dtype=float)
    freedom = Error(error.of_one_seed, runs[None] - 1).freedom
    needed = noise * (stdtrit(freedom, share) + stdtrit(freedom, _POWER)) ** 2
    return float(runs[runs >= needed].min(initial=runs[-1]))


def holm_factors(p_values: Sequence[float], tests: int) -> Floats:
    """What Holm's method multiplies each p-value by, among so many tests in all."""
    p = np.maximum(np.nan_to_num(p_values, nan=1), np.finfo(float).tiny)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (tests - np.arange(len(p))))
    return adjusted / p
