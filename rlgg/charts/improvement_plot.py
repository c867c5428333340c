"""The chance that each method beats a baseline."""

from __future__ import annotations

import pandas as pd

from ..analysis.scores.benchmark import ScoreData, as_benchmark
from ..analysis.scores.bootstrap import Bootstrap
from ..analysis.scores.references import References
from ..analysis.scores.statistics import improvements


def probability_of_improvement(
    scores: ScoreData,
    *,
    by: str,
    task: str,
    baseline: str,
    normalize: References | None = None,
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> pd.DataFrame:
    """The chance that a run of each method beats a baseline's run on a random task.

    A tie counts as half a win. It says how often a method wins, not by how much.

    Parameters
    ----------
    scores, by, task, normalize, level, reps, seed
        As in `aggregate_scores`. The two methods' runs are resampled independently.
    baseline
        The method that each of the others is compared with.

    Returns
    -------
    pandas.DataFrame
        The `by` column, `baseline`, `estimate`, `low` and `high`.

    Examples
    --------
    >>> scores = {"PPO": {"hop": [2, 0]}, "SAC": {"hop": [1, 2]}}
    >>> rl.probability_of_improvement(scores, by="algo", task="env", baseline="PPO")
      algo baseline  estimate  low  high
    0  SAC      PPO     0.625  0.0   1.0
    """
    bootstrap = Bootstrap(level, reps, seed)
    benchmark = as_benchmark(scores, by, task, normalize)
    return improvements(benchmark, by, baseline, bootstrap)
