"""From scores or from samples to a `Benchmark` for each metric."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.intervals import CONFIDENCE, Estimate, IntervalRule
from ..analysis.problems import INTERVALS, Checkpoint, Estimator, ScoreRange
from ..analysis.scores.benchmark import Benchmark
from ..analysis.scores.score_frame import STOPPED_AT, ScoreFrame
from ..analysis.scores.statistics import Difference
from ..errors import InputError, listed, one_of, warn
from ..frame.direction import BETTER
from ..frame.experiment.groups import warn_of_pooling
from ..logs.samples.columns import measured, score_column
from .problem_grid import Grid, grids
from .samples import LOWER, PROBLEM, SEED, as_samples, is_samples


def benchmarks(
    data: Any, rule: IntervalRule, *shared: Any, problem: str | None = None
) -> list[Benchmark]:
    """What every function on scores starts from. `shared` goes to `ScoreFrame.of`."""
    if rule.kind == "runs":
        raise InputError("interval='runs' is for curves. Use 'range' for scores.")
    if rule.level != IntervalRule.level and rule.kind not in CONFIDENCE:
        warn(f"level={rule.level} changes nothing: the interval is {rule.kind!r}.")
    if problem is not None:
        one_of("interval", rule.kind, INTERVALS)
        data = _last_samples(data, problem)
    elif is_samples(data):
        raise InputError(
            "These are samples. Name their column of problems with problem=, or reduce "
            "them to one score a run with final_scores."
        )
    scores = ScoreFrame.of(data, *shared, problem=problem and PROBLEM)
    if warn_of_pooling(scores.pooled):
        scores.notes.append(f"pooled over {' and '.join(scores.pooled)}")
    kind = Benchmark if problem is None else ProblemBenchmark
    return [kind.of(scores, metric, rule) for metric in scores.ways]


def only_metric(*arguments: Any, problem: str | None = None) -> Benchmark:
    """Of the `benchmarks`, that of a chart which has room for one."""
    found = benchmarks(*arguments, problem=problem)
    if len(found) > 1:
        raise InputError(
            f"The scores are of several metrics: {listed(b.metric for b in found)}. "
            f"Choose one, as in where={{'metric': {found[0].metric!r}}}."
        )
    found[0].check_complete()
    return found[0]


def result_frame(found: list[Benchmark], rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows with a `method` and a `metric`, under the names that the user knows."""
    table = pd.DataFrame(rows).rename(columns={"value": "estimate"})
    scores = found[0].scores
    if scores.by in table.columns.drop("method"):
        raise InputError(f"by={scores.by!r} is also a column of the result. Rename it.")
    for name in table.columns.intersection(["method", "metric", "statistic"]):
        table[name] = pd.Categorical(table[name], table[name].unique())
    table = table if len(found) > 1 else table.drop(columns="metric")
    table = table if scores.task else table.drop(columns="task", errors="ignore")
    return table.rename(columns={"method": scores.by, "task": scores.task})


def mean_over_problems(samples: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A `value` for each group of samples, in which every problem counts once."""
    by_problem = samples.groupby([*keys, PROBLEM], observed=True, dropna=False)["value"]
    means = by_problem.mean().groupby(keys, observed=True, dropna=False).mean()
    return means.reset_index()


def _last_samples(data: Any, problem: str) -> pd.DataFrame:
    """The samples of each run's last checkpoint."""
    metric = "score"
    if isinstance(data, pd.DataFrame) and "metric" in data and "value" in data:
        metric = "*"
    elif isinstance(data, pd.DataFrame):
        numbers = [*measured(data), *data.select_dtypes(bool).columns]
        metric = score_column([name for name in numbers if name != problem]) or metric
    samples = as_samples(data, metric, problem)
    keys = samples.columns.intersection([SEED, "metric", "benchmark"]).tolist()
    last = samples.groupby(keys, observed=True)["step"].transform("max")
    samples = samples[samples["step"] == last].drop(columns=problem, errors="ignore")
    return samples.assign(**{BETTER: np.where(samples[LOWER], "lower", "higher")})


@dataclass
class ProblemBenchmark(Benchmark):
    """Samples, whose intervals are over problems and seeds. A row is a run's mean."""

    by_task: Mapping[str, Grid]

    @classmethod
    def of(cls, scores: ScoreFrame, metric: str, rule: IntervalRule) -> Benchmark:
        samples = Benchmark.of(scores, metric, rule).rows.assign(step=0)
        facets = {"task": samples["task"].array} if scores.task else {}
        found = grids(samples, samples["method"].array, facets, paired=True)
        by_task = {grid.facets.get("task", ""): grid for grid in found}
        rows = mean_over_problems(samples, ["method", "task", SEED, STOPPED_AT])
        return cls(scores, metric, rule, rows.assign(run=rows[SEED]), by_task)

    @property
    def problems(self) -> list[int]:
        firsts = (next(grid.checkpoints())[2] for grid in self.by_task.values())
        return [len(scored.by_problem) for scored in firsts]

    def statistics(self, asked: Any) -> list[str]:
        if asked is not None and super().statistics(asked) != ["mean"]:
            raise InputError("With problem=, the only one of statistics= is 'mean'.")
        return ["mean"]

    def estimates(self, method: str, names: Sequence[str]) -> list[Estimate]:
        return [self._estimator(self.rule.kind).score(self._checkpoint(method))]

    def difference(self, method: str, baseline: str) -> Difference:
        """Paired by problem. No number of seeds makes up for few problems."""
        estimator = self._estimator("t" if self.rule.kind == "t" else "auto")
        pair = self._checkpoint(method), self._checkpoint(baseline)
        p_value = estimator.p_value(*pair)
        return Difference(p_value, lambda at: replace(estimator, level=at).gain(*pair))

    def _estimator(self, interval: str | None) -> Estimator:
        values = np.hstack([self.by_task[task].values for task in self.tasks])
        return Estimator(interval, self.rule.level, ScoreRange.of(values))

    def _checkpoint(self, method: str) -> Checkpoint:
        """The tasks' problems side by side, with each task weighing the same."""
        parts = [self.by_task[task].series[method][0] for task in self.tasks]
        if len(parts) == 1:
            return parts[0]
        seeds = max((part.seeds for part in parts), key=len)
        # A task with fewer seeds than the others stands at its mean for each of them.
        own = (p.scores if len(p.seeds) == len(seeds) else p.by_problem for p in parts)
        scores = [np.broadcast_to(one, (len(seeds), one.shape[-1])) for one in own]
        sizes = np.array([len(part.by_problem) for part in parts])
        return Checkpoint(np.hstack(scores), seeds, np.repeat(1 / sizes, sizes))
