"""One metric's scores by method and task, and what can be estimated from them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arguments import as_list
from ...errors import InputError, check_names, listed, one_of, warn
from ...frame.categories import among, as_categorical, as_label, constant
from ..intervals import Estimate, IntervalRule, Sample, shared_runs
from . import statistics
from .score_frame import STOPPED_AT, ScoreFrame, not_finite, warn_of_short_runs
from .statistics import GAP, STATISTICS, Difference

# Scores on a scale of 0 to 1 may pass an expert's 1, but seldom by more than this.
_MOST_ON_UNIT_SCALE = 5
# A task whose scores span so many times as much as the others' drowns them in a mean.
_UNLIKE = 5
# What a table has in the place of a score that is not there.
MISSING = "–"


class Verdict(NamedTuple):
    """A method against a baseline, allowing for the other comparisons."""

    baseline: str
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    verdict: str = "unclear"
    runs_needed: float = math.nan


@dataclass
class Benchmark:
    """`rows` has the scores, with their labels in the columns `method` and `task`."""

    scores: ScoreFrame
    metric: str
    rule: IntervalRule
    rows: pd.DataFrame

    def __post_init__(self) -> None:
        methods, tasks = (as_categorical(self.rows[n]) for n in ("method", "task"))
        used, codes = np.unique(tasks.codes, return_inverse=True)
        self.methods, self._codes = methods.categories.tolist(), (methods.codes, codes)
        self.tasks = tasks.categories[used].tolist()
        self.way = self.scores.ways[self.metric]
        self.runs = self._count(True)  # Of each method (a row) on each task.
        stopped = self._count(pd.notna(self.rows[STOPPED_AT].array))
        # The methods with a run that stopped early, and with half of a task's or more.
        self.short = self._tasks_with(stopped > 0).keys()
        self.unfinished = list(self._tasks_with(2 * stopped >= self.runs.clip(1)))

    @classmethod
    def of(cls, scores: ScoreFrame, metric: str, rule: IntervalRule) -> Benchmark:
        rows = scores.rows_of(metric)
        tasks = rows[scores.task] if scores.task else constant("", len(rows))
        rows = rows.assign(method=rows[scores.by], task=tasks)
        return cls(scores, metric, rule, rows)

    def on(self, tasks: Sequence[str]) -> Self:
        """The benchmark of some of the tasks."""
        return replace(self, rows=self.rows[among(self.rows["task"].array, tasks)])

    @property
    def problems(self) -> list[int]:
        """How many problems each task has, where the scores are of samples."""
        return []

    @property
    def on_unit_scale(self) -> bool:
        values = self.rows["value"]
        fits = 0 <= values.median() <= 1 and values.abs().max() <= _MOST_ON_UNIT_SCALE
        return self.scores.is_normalized or fits

    @cached_property
    def flaws(self) -> dict[str, str]:
        """The methods that have no mean, each with a few characters that say why."""
        values, flaws = self.rows["value"].to_numpy(), {}
        never = self._count(np.isposinf(values)).sum(axis=1)
        failed = self._count(~np.isfinite(values)).sum(axis=1) - never
        for row, (method, runs) in enumerate(zip(self.methods, self.runs, strict=True)):
            if not runs.all():
                flaws[method] = MISSING
            elif failed[row]:
                flaws[method] = f"NaN ({failed[row]} of {runs.sum()})"
            elif never[row]:
                flaws[method] = f"not reached ({never[row]} of {runs.sum()})"
        return flaws

    @cached_property
    def samples(self) -> dict[str, Sample]:
        """The scores of each method that has a mean, whatever the order of the rows."""
        (methods, tasks), values = self._codes, self.rows["value"].to_numpy()
        tasks = np.unique(self.tasks, return_inverse=True)[1][tasks]
        order, samples = np.lexsort((values, tasks, methods)), {}
        runs, limits = self.rows["run"].to_numpy(str), self.scores.limits[self.metric]
        places = np.split(order, self.runs.sum(axis=1).cumsum()[:-1])
        for method, own in zip(self.methods, places, strict=True):
            if method not in self.flaws:
                codes = tasks[own] if self.scores.task else None
                owners = shared_runs(runs[own], tasks[own])
                samples[method] = Sample(values[own, None], codes, owners, limits)
        return samples

    @cached_property
    def ranking(self) -> pd.Series:
        """The means, with the best first. Those that differ only by rounding tie."""
        means = {m: float(f"{s.center().item():.13g}") for m, s in self.samples.items()}
        is_rising = self.way == "lower"
        return pd.Series(means).sort_values(ascending=is_rising, kind="stable")

    @cached_property
    def references(self) -> dict[str, tuple[float, float]]:
        """Each task's worst and best score, if one task would drown the others."""
        values = self.rows["value"].where(np.isfinite)
        by_task = values.groupby(self.rows["task"], observed=True)
        low, high = by_task.min().fillna(0), by_task.max().fillna(0)
        spans, sizes = high - low, high.clip(lower=-low)
        span, size = (own.drop(spans.idxmax()).median() for own in (spans, sizes))
        # A span below the size of the other tasks' scores is only a large effect.
        drowns = span > 0 and spans.max() > max(_UNLIKE * span, size)
        if self.on_unit_scale or not drowns:
            return {}
        high += high == low
        worst, best = (low, high) if self.way == "higher" else (high, low)
        return {task: (float(worst[task]), float(best[task])) for task in self.tasks}

    def on_like_scales(self) -> Benchmark:
        """The benchmark by which a winner is named: on its `references`, if any."""
        if not self.references:
            return self
        scores = replace(self.scores, rows=self.scores.rows_of(self.metric))
        return self.of(scores.normalized(self.references), self.metric, self.rule)

    def statistics(self, asked: str | Iterable[str] | None) -> list[str]:
        """Read the `statistics=` argument. None is all that suit these scores."""
        if asked is not None:
            names = as_list(asked) or [asked]
            known = [str(one_of("statistics", name, STATISTICS)) for name in names]
            return list(dict.fromkeys(known))
        if self.runs.sum(axis=1).max() == 1:
            return ["mean"]  # Of one score, they are all the same.
        has_gap = self.on_unit_scale and self.way == "higher"
        return [name for name in STATISTICS if name != GAP or has_gap]

    def baseline(self, asked: object) -> str:
        """Read the `baseline=` argument."""
        name = as_label(asked)
        check_names("baseline", [name], self.methods, "method with scores")
        if len(self.methods) == 1:
            raise InputError(
                f"{name!r} is the only method. Add one to compare with it, or name the "
                "column of methods with by=."
            )
        return name

    def estimates(self, method: str, names: Sequence[str]) -> list[Estimate]:
        return statistics.aggregates(self.samples[method], names, self.rule)

    def improvement(self, method: str, baseline: str) -> Estimate:
        """The chance that a run of a method beats a run of the baseline."""
        more, less = (method, baseline) if self.way == "higher" else (baseline, method)
        return statistics.improvement(self.samples[more], self.samples[less], self.rule)

    def difference(self, method: str, baseline: str) -> Difference:
        return statistics.welch(self.samples[method], self.samples[baseline])

    def verdicts(self, baseline: str | None) -> dict[str, Verdict]:
        """Each method against one of them, or else against the best.

        Only those that have a mean and have finished are judged. The best was picked
        for being high, so then every pair counts as a test.
        """
        judged = [m for m in self.ranking.index if m not in self.unfinished]
        tests = math.comb(len(judged), 2) if baseline is None else len(judged) - 1
        if baseline is None:
            baseline = str([*judged, *self.ranking.index][0])
        verdicts = {m: Verdict(baseline) for m in self.methods if m != baseline}
        others = [m for m in judged if m != baseline] if baseline in judged else []
        differences = [self.difference(method, baseline) for method in others]
        factors = statistics.holm_factors([d.p_value for d in differences], tests)
        for method, own, factor in zip(others, differences, factors, strict=True):
            # At this level, the interval leaves out 0 just when the adjusted test does.
            level = 1 - (1 - self.rule.level) / factor
            found, p_value = own.estimate(level), np.minimum(own.p_value * factor, 1)
            side = "better" if (found.value > 0) == (self.way == "higher") else "worse"
            side = side if found.clearance > 0 else "unclear"
            needed = own.runs_needed(level)
            verdicts[method] = Verdict(baseline, *found, p_value, side, needed)
        return verdicts

    def lack(self) -> str:
        """A message on the methods that have no mean."""
        if self.runs.all():
            is_flawed = self._count(~np.isfinite(self.rows["value"])) > 0
            return not_finite(self.rows["value"], self._cells(is_flawed))
        score = repr(self.metric) if len(self.scores.ways) > 1 else "score"
        task = self.tasks[np.count_nonzero(self.runs, axis=0).argmax()]
        return (
            f"There is no {score} for {self._cells(self.runs == 0)}. Methods are "
            "compared only on the same tasks: add the runs, or choose tasks, as in "
            f"where={{{self.scores.task!r}: {task!r}}}."
        )

    def check_complete(self) -> None:
        """Refuse scores that have no mean, and warn of short and single runs."""
        if self.flaws:
            raise InputError(self.lack())
        warn_of_short_runs(self.scores.rows)
        self.warn_of_single_runs()

    @property
    def has_single_runs(self) -> bool:
        """Whether a cell lacks the interval that was asked for, having only one run."""
        return bool(self.rule.kind and 1 in self.runs and not self.problems)

    def warn_of_single_runs(self) -> None:
        if self.has_single_runs:
            narrow = ", or one that is too narrow" * (self.rule.kind == "bootstrap")
            warn(
                f"There is only one run of {self._cells(self.runs == 1)}. One run "
                f"shows no spread, so what rests on it has no interval{narrow}."
            )

    def _count(self, which: Any) -> NDArray[np.intp]:
        """How many of some rows each method has on each task."""
        counts = np.zeros((len(self.methods), len(self.tasks)), np.intp)
        np.add.at(counts, self._codes, np.asarray(which))
        return counts

    def _tasks_with(self, which: NDArray[np.bool_]) -> dict[str, Any]:
        """Some of the cells of `runs`, as the tasks of each method that has any."""
        tasks, rows = np.array(self.tasks), np.flatnonzero(which.any(axis=1))
        return {self.methods[row]: tasks[which[row]] for row in rows}

    def _cells(self, which: NDArray[np.bool_]) -> str:
        """Some of the cells of `runs`, as "'SAC' on 'hop', 'run'; 'PPO' on 'hop'"."""
        cells = self._tasks_with(which)
        named = [f"{method!r} on {listed(own, 3)}" for method, own in cells.items()]
        rest = f"; and {len(named) - 5} more" if named[5:] else ""
        return "; ".join(named[:5]) + rest if self.scores.task else listed(cells)
