"""Each method's mean score as a bar."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from plotnine import ggplot, position_dodge

from ..analysis.centers import Center
from ..analysis.intervals import Interval, IntervalRule
from ..analysis.scores.benchmark import Benchmark
from ..analysis.scores.references import References
from ..analysis.scores.score_frame import Columns, ScoreFrame, takes_scores
from ..arguments import Labels, as_labels
from ..errors import InputError
from ..frame.direction import Better
from ..grammar.layers.estimates import stat_given
from ..grammar.layers.stat import stat_curve
from ..grammar.layers.value import geom_value
from ..summaries.benchmarks import only_metric
from ..summaries.points import Facet
from .base import Overall, PanelLimits, chart
from .chart_data import where_by_names
from .score_base import caption, captioned, facet_columns, remarks, score_rows

_WIDTH = 0.8


@takes_scores
def score_bars(
    scores: Any,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    facet: Facet = None,
    overall: str | None = None,
    center: Center = "mean",
    interval: Interval | None = "auto",
    level: float = 0.95,
    values: bool | str = True,
    problem: str | None = None,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    labels: Labels = None,
    limits: PanelLimits = None,
) -> ggplot:
    """Draw each method's mean score as a bar, with its value and its interval.

    Parameters
    ----------
    scores, by, task, where, normalize, better, interval, level
        As in `aggregate_scores`. Each method gets a bar and a colour, each task a
        group of bars, and each metric a panel.
    facet
        The column, or a list, whose values get a panel each.
    overall
        The name of a first group that averages the tasks, each weighing the same, such
        as `"Average"`. With no `task`, it is a first panel that averages the others.
    center
        `"mean"`, `"median"`, `"iqm"`, or a function of `(values, axis)`.
    values
        Whether to write each bar's value on it, or a format such as `"{:.0%}"`.
    problem
        The column of problems, if `scores` has a row for each sample. Intervals are
        then over problems and seeds.
    labels
        `{name: label}` for methods, tasks and panels, in the order wanted, or a
        function that gives each name's label.
    limits
        `(low, high)` for y, or `{panel: (low, high)}`. They clip the picture and never
        change a statistic.

    Examples
    --------
    >>> scores = {"PPO": [0.5, 0.6, 0.7], "SAC": [0.7, 0.8, 0.9]}
    >>> plot = rl.score_bars(scores)
    >>> rl.plot_data(plot).query("layer == 'value'")["label"].tolist()
    ['0.600', '0.800']
    >>> rl.describe(plot)
    'Mean of 3 runs with a 95% t interval.'
    """
    where, facets = where_by_names(where, as_labels(labels)), facet_columns(facet)
    shared = (by, task, where, normalize, better)
    stat: Any = partial(stat_curve, center=center, interval=interval, level=level)
    if problem is None:
        found = ScoreFrame.of(scores, *shared, apart=facets)
        table, clauses = score_rows(found, facets, labels), remarks(found, labels)
    elif facets or center != "mean":
        raise InputError("With problem=, leave out facet= and center=.")
    else:
        rule = IntervalRule(interval, level)
        benchmark = only_metric(scores, rule, *shared, problem=problem)
        found, stat = _estimated(benchmark, overall), stat_given
        table = score_rows(found, ["low", "high"], labels)
        clauses = caption("means", benchmark)
    by, task = found.by, found.task
    table.x, table.x_title, table.x_unit = task or by, "", ""
    groups: list[dict[str, Any]] = [{}]
    if overall is not None and not (task or facets):
        raise InputError("overall= averages tasks. Name their column with task=.")
    if overall is not None and problem is None:
        tasks = task or table.facets(facet)[-1]
        groups = Overall.add_to(table, overall, tasks).layer_options()
    panels: Any = {"facet": facet or "auto", "limits": limits}
    plot = chart(table, color=by, paints="fill", linetype=None, **panels)
    dodge = position_dodge(_WIDTH, preserve="single") if task else "identity"
    cap = 0.3 * _WIDTH
    # With no task the axis names the methods, and a legend would repeat it.
    legend = None if task else False
    for group in groups:
        options = {"position": dodge, **group}
        plot += stat(geom="col", width=_WIDTH, show_legend=legend, **options)
        if interval is not None:
            plot += stat(geom="errorbar", width=cap, show_legend=False, **options)
    if values:
        plot += geom_value(format_string=None if values is True else values)
    return plot + captioned(clauses)


def _estimated(benchmark: Benchmark, overall: str | None) -> ScoreFrame:
    """A row for each bar, with its `low` and `high`."""
    scores, places = benchmark.scores, {task: [task] for task in benchmark.tasks}
    places = places if overall is None else {overall: benchmark.tasks} | places
    bars = pd.DataFrame(
        {scores.by: method, scores.task or "task": place, "run": f"{method}/{place}"}
        | benchmark.on(tasks).estimates(method, ["mean"])[0]._asdict()
        for method in benchmark.methods
        for place, tasks in places.items()
    ).assign(metric=benchmark.metric)
    for name in bars.columns.difference(["value", "low", "high"]):
        bars[name] = pd.Categorical(bars[name], bars[name].unique())
    return replace(scores, rows=bars, keys=[])
