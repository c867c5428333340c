"""Each checkpoint's score over problems, its gain, and which checkpoint to choose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from ..analysis.intervals import check_level
from ..analysis.problems import INTERVALS, Checkpoint, Estimator, ScoreRange, choose
from ..errors import InputError, check_names, listed, one_of, warn
from ..frame.direction import Better
from ..frame.select import Metrics
from .problem_grid import Grid, facet_labels, grids, series_column, series_labels
from .samples import as_samples

Baselines = Mapping[float, Checkpoint | float]  # By step.

SCORES = "estimate", "low", "high"
GAINS = "difference", "difference_low", "difference_high"
COLUMNS = (
    *("series", "step", *SCORES, "n", *GAINS, "p_value"),
    *("best", "tied_with_best", "held_out", "gained", "lost"),
)


def compare_checkpoints(
    data: Any,
    metric: Metrics,
    *,
    problem: str,
    by: str = "auto",
    facet: str | Sequence[str] | None = "auto",
    baseline: str | float | Mapping[str, str | float] | None = None,
    better: Better = "auto",
    interval: str | None = "auto",
    level: float = 0.95,
) -> pd.DataFrame:
    """Compare checkpoints that were scored on the same problems, and choose the best.

    Each problem counts once, by the mean of its samples, and intervals are over
    problems. Problems that some checkpoint lacks are left out, with a warning.

    Parameters
    ----------
    data
        A table with a row for each sample, or anything that `read_samples` takes.
    metric
        The column of scores.
    problem
        The column that tells problems apart.
    by
        The column that names the series. By default each run is one, but runs that
        differ only in their seed are pooled. Several runs widen a series' intervals.
    facet
        The column or columns whose values are compared separately. By default
        benchmarks are, and None pools their problems.
    baseline
        The series that differences are taken from, or a score, or one of those for
        each value of `facet`. By default it is each series' first checkpoint. A series
        with several checkpoints is compared at the same step.
    better
        ``"higher"``, ``"lower"`` or ``{metric: way}``. By default it is what the log
        states, or else the metric's name suggests.
    interval, level
        ``"auto"`` is Wilson's interval, narrowed where problems' scores vary less than
        passes and fails would. ``"t"`` covers too little on a small, hard benchmark.
        ``"se"`` is one standard error. `level` is also that of `tied_with_best`.

    Returns
    -------
    pandas.DataFrame
        A row for each series and step: the facet columns, `series`, `step`,
        `estimate`, `low`, `high` and `n`, the number of problems; the paired
        `difference` from the baseline, `difference_low`, `difference_high` and the
        unadjusted `p_value`, which is below ``1 - level`` just where that interval
        excludes 0; `best`, the earliest of a series' best checkpoints;
        `tied_with_best`, for those that cannot be told from it, allowing for their
        number; on the best row `held_out`, the score to expect from choosing it; and
        how many problems were `gained` and `lost`, that is, scored better and worse
        than under the baseline.

    Examples
    --------
    >>> samples = {
    ...     "step": [0, 0, 0, 0, 50, 50, 50, 50],
    ...     "problem": ["a", "b", "c", "d"] * 2,
    ...     "correct": [0, 0, 1, 0, 1, 0, 1, 1],
    ... }
    >>> table = rl.compare_checkpoints(samples, "correct", problem="problem")
    >>> table[["step", "estimate", "low", "high", "best", "tied_with_best"]].round(2)
       step  estimate   low  high   best  tied_with_best
    0     0      0.25  0.05  0.70  False            True
    1    50      0.75  0.30  0.95   True            True
    """
    if isinstance(by, list | tuple):
        raise InputError(f"by={by!r} must be one column. Give the others as facet=.")
    samples = as_samples(data, metric, problem, better=better)
    facets = facet_labels(samples, facet, [by])
    for name in set(facets) & set(COLUMNS):
        raise InputError(f"The result has its own {name!r}. Rename that column.")
    column, _ = series_column(samples, by, list(facets))
    series = series_labels(samples, [column] if column else [], baseline)
    panels = grids(samples, series, facets, paired=baseline is not None)
    table = compare_grids(panels, baseline, interval, level)
    for name in [*facets, "series"]:
        table[name] = pd.Categorical(table[name], table[name].unique())
    return table[[*facets, *COLUMNS]]


def compare_grids(
    panels: list[Grid],
    baseline: Any,
    interval: str | None,
    level: float,
    shows_gains: bool = True,
) -> pd.DataFrame:
    """The rows of `compare_checkpoints`, with their counts and `baseline`."""
    check_level(level)
    one_of("interval", interval, INTERVALS)
    if isinstance(baseline, Mapping):
        baseline = {str(name): value for name, value in baseline.items()}
        known = [value for grid in panels for value in grid.facets.values()]
        check_names("baseline", baseline, known, "panel")
    rows = []
    for grid in panels:
        own = _baseline_in(grid, baseline)
        estimator = Estimator(interval, level, ScoreRange.of(grid.values))
        for name, steps in grid.series.items():
            has_none = own is None and baseline is not None
            others = {} if has_none else _by_step(grid, name, own)
            if others and shows_gains and (alone := sorted(steps.keys() - others)):
                warn(
                    f"The baseline {own!r}{grid.place} has no checkpoint at the steps "
                    f"{listed(alone)} of {name!r}, so those have no difference."
                )
            start = {**grid.facets, "series": name, "baseline": own}
            rows += [start | row for row in _rows(grid, name, others, estimator)]
    return pd.DataFrame(rows, columns=list(rows[0] | dict.fromkeys(COLUMNS)))


def _baseline_in(grid: Grid, baseline: Any) -> Any:
    """A panel's baseline: the name of a series, a score, or None."""
    if isinstance(baseline, Mapping):
        given = (baseline[name] for name in grid.facets.values() if name in baseline)
        baseline = next(given, None)
    if not isinstance(baseline, str | Real | None):
        raise InputError(f"baseline={baseline!r} must be one series, or a score.")
    if isinstance(baseline, str) and baseline not in grid.series:
        warn(f"The baseline {baseline!r} was not scored{grid.place}.")
        return None
    return baseline


def _by_step(grid: Grid, name: str, baseline: str | float | None) -> Baselines:
    """What a series is held against, at each step where there is something."""
    if isinstance(baseline, Real):
        return dict.fromkeys(grid.series[name], float(baseline))
    others = grid.series[str(baseline or name)]
    if baseline is None or len(others) == 1:
        return dict.fromkeys(grid.series[name], next(iter(others.values())))
    return others


def _rows(
    grid: Grid, name: str, baselines: Baselines, estimator: Estimator
) -> Iterator[dict[str, Any]]:
    steps, better = grid.series[name], grid.better
    most = max(len(scored.seeds) for scored in steps.values())
    if fewer := [step for step, scored in steps.items() if len(scored.seeds) < most]:
        warn(
            f"{name!r}{grid.place} has fewer than its {most} seeds at the steps "
            f"{listed(fewer)}. Those are the means of the seeds that were scored."
        )
    best, tied, held_out = choose(list(steps.values()), better, estimator)
    for i, (step, scored) in enumerate(steps.items()):
        row: dict[str, Any] = dict(zip(SCORES, estimator.score(scored), strict=True))
        row.update(scored.counts(), step=step, better=better)
        row.update(best=i == best, tied_with_best=tied[i])
        if i == best:
            row["held_out"] = held_out
        if (baseline := baselines.get(step)) is scored:
            row.update(dict.fromkeys(GAINS, 0.0), p_value=1.0)
        elif baseline is not None:
            row.update(zip(GAINS, estimator.gain(scored, baseline), strict=True))
            row["p_value"] = estimator.p_value(scored, baseline)
        if isinstance(baseline, Checkpoint):
            changes = scored.changes_from(baseline) * (1 if better == "higher" else -1)
            row.update(gained=(changes > 0).sum(), lost=(changes < 0).sum())
        yield row
