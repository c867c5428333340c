"""Each method's aggregate scores across tasks, with their intervals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import pandas as pd
from plotnine import facet_wrap, ggplot

from ..analysis.scores.benchmark import ScoreData, as_benchmark, relabelled
from ..analysis.scores.bootstrap import Bootstrap
from ..analysis.scores.references import References
from ..analysis.scores.statistics import STATISTICS, aggregates, choose_statistics
from ..grammar.settings import Settings
from .score_base import interval_rows, method, score_title


def score_intervals(
    scores: ScoreData,
    *,
    by: str,
    task: str,
    statistics: str | Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    normalize: References | None = None,
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> ggplot:
    """The numbers of `aggregate_scores`, with a panel a statistic and a row a method.

    Parameters
    ----------
    scores, by, task, normalize, level, reps, seed
        As in `aggregate_scores`. The same arguments give the same numbers.
    statistics
        Which of ``"iqm"``, ``"median"``, ``"mean"`` and ``"optimality_gap"`` to show,
        in order. By default, all.
    labels
        ``{name: label}`` for the methods. Its order is their order.

    Examples
    --------
    >>> scores = rl.final_scores(rl.datasets.benchmark(), "score")
    >>> plot = rl.score_intervals(scores, by="algo", task="env", statistics="iqm")
    >>> rl.plot_data(plot).query("layer == 'point'")["series"].tolist()
    ['PPO', 'TD3', 'SAC']
    """
    chosen, bootstrap = choose_statistics(statistics), Bootstrap(level, reps, seed)
    benchmark, names = relabelled(as_benchmark(scores, by, task, normalize), labels)
    found = aggregates(benchmark, "method", bootstrap)
    found["statistic"] = found["statistic"].cat.set_categories(chosen)
    found = found[found["statistic"].notna()].reset_index(drop=True)
    plot = interval_rows(found, list(benchmark), score_title(scores, normalize))
    plot += facet_wrap("statistic", scales="free_x")
    plot += Settings(columns=len(chosen), titles=STATISTICS, aliases=names)
    return plot + method("aggregate scores", benchmark, bootstrap)


def aggregate_scores(
    scores: ScoreData,
    *,
    by: str,
    task: str,
    normalize: References | None = None,
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each method's IQM, median, mean and optimality gap, with bootstrap intervals.

    Every task weighs the same, however many runs it has. The intervals are percentiles
    over resamples of the runs within each task. With three seeds they are too narrow.

    Parameters
    ----------
    scores
        One row a run with its score in `value`, as `final_scores` returns, or
        ``{method: {task: scores}}``. Every method needs a score on every task.
    by
        The column that names the method.
    task
        The column that names the task.
    normalize
        Each task's reference scores, if the scores are still raw: as in `final_scores`.
    level
        The intervals' nominal coverage.
    reps
        The number of resamples.
    seed
        Fixes the resamples.

    Returns
    -------
    pandas.DataFrame
        The `by` column, `statistic`, `estimate`, `low` and `high`. ``"iqm"`` is the
        mean of the middle half of all runs; ``"median"`` and ``"mean"`` are those of
        the tasks' means; ``"optimality_gap"`` is the mean shortfall from a score of 1.

    Examples
    --------
    >>> scores = {"PPO": {"hop": [0.2, 0.4], "run": [0.6, 1.4], "swim": [0.1, 0.3]}}
    >>> rl.aggregate_scores(scores, by="algo", task="env").round(2)
      algo       statistic  estimate   low  high
    0  PPO             iqm      0.38  0.28  0.62
    1  PPO          median      0.30  0.20  0.40
    2  PPO            mean      0.50  0.33  0.67
    3  PPO  optimality_gap      0.57  0.47  0.67
    """
    bootstrap = Bootstrap(level, reps, seed)
    return aggregates(as_benchmark(scores, by, task, normalize), by, bootstrap)
