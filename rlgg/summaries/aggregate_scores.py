"""Methods' scores across tasks, and which method wins."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..analysis.intervals import Interval, IntervalRule
from ..analysis.scores import score_frame
from ..analysis.scores.benchmark import Benchmark
from ..analysis.scores.references import References
from ..analysis.scores.score_frame import Columns, ScoreData, takes_scores
from ..analysis.scores.statistics import STATISTICS
from ..errors import InputError, listed, one_of, warn
from ..frame.categories import as_label
from ..frame.direction import Better
from .benchmarks import benchmarks, result_frame


@takes_scores
def aggregate_scores(
    scores: ScoreData,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each method's IQM, median, mean and optimality gap, with their intervals.

    Every task weighs the same, however many runs it has, and every method needs a
    score on every task.

    Parameters
    ----------
    scores
        One row a run with its score in `value`, as `final_scores` returns, or a CSV
        file of that, or ``{method: scores}``, or ``{method: {task: scores}}``.
    by
        The column, or a list, that names the method. By default, the settings that
        differ between runs.
    task
        The column that names the task. By default, one whose name says so.
    where
        ``{column: value, list or function}`` keeps those rows.
    normalize
        Each task's reference scores, which become 0 and 1: ``{task: (low, high)}``,
        or a DataFrame with the task column, `low` and `high`.
    better
        ``"higher"``, ``"lower"`` or ``{metric: way}``. By default, what the scores or
        the metric's name say.
    interval
        ``"auto"`` is a confidence interval that holds with few seeds, and where the
        same runs were scored on every task. ``"bootstrap"`` is rliable's, which is
        narrower than its level says. Or ``"t"``, ``"se"``, ``"sd"``, ``"range"``,
        ``"quartiles"`` or None.
    level
        The confidence level.
    reps, seed
        How many resamples a bootstrap takes, and what fixes them.

    Returns
    -------
    pandas.DataFrame
        The `by` column, `metric` if there are several, `statistic`, `estimate`, `low`
        and `high`. ``"iqm"`` is the mean of the middle half of all runs; ``"median"``
        and ``"mean"`` are those of the tasks' means; ``"optimality_gap"`` is the mean
        shortfall from a score of 1.

    Examples
    --------
    >>> scores = {"PPO": {"hop": [0.2, 0.3, 0.4], "run": [0.6, 0.7, 1.1]}}
    >>> rl.aggregate_scores(scores).round(2)
      method       statistic  estimate   low  high
    0    PPO             iqm      0.50  0.27  0.73
    1    PPO          median      0.55  0.20  0.90
    2    PPO            mean      0.55  0.26  0.84
    3    PPO  optimality_gap      0.47  0.23  0.73
    """
    rule = IntervalRule(interval, level, reps, seed)
    found, rows = benchmarks(scores, rule, by, task, where, normalize, better), []
    for benchmark in found:
        benchmark.check_complete()
        for method in benchmark.methods:
            estimates = benchmark.estimates(method, list(STATISTICS))
            for name, estimate in zip(STATISTICS, estimates, strict=True):
                row = {"method": method, "metric": benchmark.metric, "statistic": name}
                rows.append(row | estimate._asdict())
    return result_frame(found, rows)


@takes_scores
def probability_of_improvement(
    scores: ScoreData,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    baseline: str,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> pd.DataFrame:
    """The chance that a run of each method beats a baseline's run on a random task.

    A tie counts as half a win. It says how often a method wins, not by how much.

    Parameters
    ----------
    scores, by, task, where, normalize, better, interval, level, reps, seed
        As in `aggregate_scores`.
    baseline
        The method that each of the others is compared with.

    Returns
    -------
    pandas.DataFrame
        The `by` column, `metric` if there are several, `baseline`, `estimate`, `low`
        and `high`.

    Examples
    --------
    >>> scores = {"PPO": [1, 2, 4, 5], "SAC": [3, 5, 6, 8]}
    >>> rl.probability_of_improvement(scores, baseline="PPO").round(2)
      method baseline  estimate   low  high
    0    SAC      PPO      0.84  0.37  0.98
    """
    rule = IntervalRule(interval, level, reps, seed)
    found, rows = benchmarks(scores, rule, by, task, where, normalize, better), []
    for benchmark in found:
        benchmark.check_complete()
        name = benchmark.baseline(baseline)
        for method in (method for method in benchmark.methods if method != name):
            estimate = benchmark.improvement(method, name)
            row = {"method": method, "metric": benchmark.metric, "baseline": name}
            rows.append(row | estimate._asdict())
    return result_frame(found, rows)


@takes_scores
def compare_methods(
    scores: Any,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    baseline: str | None = None,
    problem: str | None = None,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
) -> pd.DataFrame:
    """Say which methods are better or worse than a baseline, or than the best.

    The difference is that of the means over tasks. Without `normalize`, a task whose
    scores span over five times the others' spans, and more than their scores, would
    decide it. Unless the scores are on a scale of 0 to 1 already, every task is then
    scaled from its worst run, 0, to its best, 1, as in `report`, with a warning.
    Where all methods are equally good, the chance of any verdict but ``"unclear"`` is
    at most 1 − `level` for each metric.

    Parameters
    ----------
    scores, by, task, where, normalize, better, level
        As in `aggregate_scores`.
    baseline
        The method that the others are compared with. By default it is the best, and
        the test allows for its having been picked.
    problem
        The column of problems, if `scores` has a row for each sample. Differences are
        then paired by problem, as in `compare_checkpoints`.
    interval
        ``"auto"`` or ``"t"``, which differ only with `problem`.

    Returns
    -------
    pandas.DataFrame
        A row for each method but the baseline: the `by` column, `metric` if there are
        several, `baseline`, and the `difference` from it. `p_value` is Welch's,
        adjusted by Holm's method. `low` and `high` are widened to match, so they leave
        out 0 just when `verdict` is ``"better"`` or ``"worse"``. `runs_needed` is the
        number of seeds a side that would show such a difference with 80% power. A
        method that lacks a task, has a NaN score or stopped early gets NaN, and a
        warning.

    Examples
    --------
    >>> scores = {"PPO": [50, 53, 47], "SAC": [70, 74, 66], "TD3": [58, 45, 56]}
    >>> found = rl.compare_methods(scores, baseline="PPO")
    >>> found[["method", "difference", "low", "high", "verdict", "runs_needed"]].round()
      method  difference   low  high  verdict  runs_needed
    0    SAC        20.0   9.0  31.0   better          3.0
    1    TD3         3.0 -12.0  18.0  unclear         53.0
    """
    rule, rows = IntervalRule(one_of("interval", interval, ("auto", "t")), level), []
    shared = by, task, where, normalize, better
    found = benchmarks(scores, rule, *shared, problem=problem)
    for benchmark in found:
        benchmark.baseline(benchmark.methods[0] if baseline is None else baseline)
        name = None if baseline is None else as_label(baseline)
        if len(benchmark.samples) < 2 or name in benchmark.flaws:
            raise InputError(benchmark.lack())
        _warn_of_limits(benchmark)
        for method, verdict in benchmark.on_like_scales().verdicts(name).items():
            row = {"method": method, "metric": benchmark.metric}
            rows.append(row | verdict._asdict())
    return result_frame(found, rows)


def _warn_of_limits(benchmark: Benchmark) -> None:
    """Say which methods get no verdict, and in what units the others differ."""
    if benchmark.flaws:
        warn(f"{benchmark.lack()} Until then, their verdict is 'unclear'.")
    score_frame.warn_of_short_runs(benchmark.scores.rows)
    benchmark.warn_of_single_runs()
    if benchmark.unfinished:
        warn(
            f"There is no verdict on {listed(benchmark.unfinished)}, where half or "
            "more of a task's runs stopped early. If that was meant, drop 'stopped_at'."
        )
    if benchmark.references:
        warn(
            f"The tasks' scales of {benchmark.metric!r} are so unlike that one would "
            "decide a raw mean. So each is scaled from its worst run, 0, to its best, "
            "1, and `difference` is in those units. For other scales, give normalize=."
        )
