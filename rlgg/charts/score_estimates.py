"""Charts of what is estimated across tasks, as in Agarwal et al. (2021)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from plotnine import aes, ggplot, labs

from ..analysis.curve import Band
from ..analysis.intervals import Interval, IntervalRule
from ..analysis.scores.references import References
from ..analysis.scores.score_frame import Columns, ScoreData, takes_scores
from ..analysis.scores.statistics import STATISTICS, shares_above
from ..arguments import Labels
from ..errors import one_of
from ..frame.direction import Better
from ..grammar.compute.layer import Estimates
from ..grammar.compute.settings import AxisHints, Names, PageHints
from ..grammar.layers.estimates import geom_profile
from ..summaries.benchmarks import only_metric
from .base import themed_plot
from .score_base import baseline_of, caption, method_labels, score_title

_COLUMNS = ["method", "estimate", "low", "high"]
# A profile has a step at every score, up to this many.
_MOST_THRESHOLDS = 1000
# Each resample keeps a share for every threshold, which makes 800 MB at this many.
_MOST_REPS = 100_000


@takes_scores
def score_intervals(
    scores: ScoreData,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    statistics: str | Iterable[str] | None = None,
    labels: Labels = None,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> ggplot:
    """Plot each method's IQM, median, mean and optimality gap, with their intervals.

    Each statistic gets a panel, and each method a row. The same arguments give the
    same numbers as `aggregate_scores`.

    Parameters
    ----------
    scores, by, task, where, normalize, better, interval, level, reps, seed
        As in `aggregate_scores`.
    statistics
        Which of ``"iqm"``, ``"median"``, ``"mean"`` and ``"optimality_gap"`` to show,
        in order. By default, all that suit the scores.
    labels
        ``{name: label}`` for the methods. Its order is their order.

    Examples
    --------
    >>> scores = rl.final_scores(rl.datasets.benchmark(), "score")
    >>> plot = rl.score_intervals(scores, statistics="iqm")
    >>> rl.plot_data(plot).query("layer == 'point'")["series"].tolist()
    ['PPO', 'TD3', 'SAC']
    """
    rule = IntervalRule(interval, level, reps, seed)
    benchmark = only_metric(scores, rule, by, task, where, normalize, better)
    chosen, shown = benchmark.statistics(statistics), method_labels(benchmark, labels)
    rows = [(shown[m], *own) for m in shown for own in benchmark.estimates(m, chosen)]
    found = pd.DataFrame(rows, columns=_COLUMNS)
    found["statistic"] = pd.Categorical(chosen * len(shown), chosen)
    title = score_title(benchmark.scores, benchmark.metric)
    plot = _interval_rows(found, shown, title, caption("aggregate scores", benchmark))
    plot += p9.facet_wrap("statistic", scales="free_x")
    return plot + [PageHints(columns=len(chosen)), Names(titles=STATISTICS)]


@takes_scores
def improvement_plot(
    scores: ScoreData,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    baseline: str,
    labels: Labels = None,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> ggplot:
    """Plot each method's probability of improvement over a baseline.

    A dashed line marks even odds. The same arguments give the same numbers as
    `probability_of_improvement`.

    Parameters
    ----------
    scores, by, task, where, normalize, better, interval, level, reps, seed
        As in `aggregate_scores`.
    baseline
        The method that each of the others is compared with.
    labels
        ``{name: label}`` for the methods. Its order is their order.

    Examples
    --------
    >>> scores = rl.final_scores(rl.datasets.benchmark(), "score")
    >>> rl.save(rl.improvement_plot(scores, baseline="PPO"), "improvement.png")
    """
    rule = IntervalRule(interval, level, reps, seed)
    benchmark = only_metric(scores, rule, by, task, where, normalize, better)
    shown = method_labels(benchmark, labels)
    baseline = baseline_of(benchmark, baseline, shown)
    rivals = (method for method in shown if method != baseline)
    rows = [(shown[rival], *benchmark.improvement(rival, baseline)) for rival in rivals]
    found = pd.DataFrame(rows, columns=_COLUMNS)
    even = p9.geom_vline(xintercept=0.5, linetype="dashed", size=0.4, alpha=0.6)
    title = f"Probability of beating {shown[baseline]}"
    clauses = caption("share of pairs of runs won", benchmark)
    plot = _interval_rows(found, shown, title, clauses, behind=Estimates.drawn_by(even))
    plot += AxisHints(x_unit="", x_series=shown[baseline])
    return plot + p9.expand_limits(x=[0, 1])


@takes_scores
def performance_profile(
    scores: ScoreData,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    labels: Labels = None,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
    reps: int = 2000,
    seed: int = 0,
) -> ggplot:
    """The share of each method's runs that score above each threshold.

    A method whose line is nowhere below another's is at least as good by every
    aggregate of the pooled runs. Where lower is better, it is the share at or below.
    Every task weighs the same, and the band is an interval at each threshold, not for
    the whole line at once.

    Parameters
    ----------
    scores, by, task, where, normalize, better, interval, level, reps, seed
        As in `aggregate_scores`.
    labels
        ``{name: label}`` for the methods. Its order is their order.

    Examples
    --------
    >>> plot = rl.performance_profile({"PPO": [0, 1, 1, 2]})
    >>> rl.plot_data(plot)["y"].tolist()
    [1.0, 0.75, 0.25, 0.0]
    """
    rule = IntervalRule(interval, level, reps, seed)
    rule.check_reps(_MOST_REPS)
    one_of("interval", interval, ("auto", "t", "bootstrap", "se", None))
    benchmark = only_metric(scores, rule, by, task, where, normalize, better)
    shown, lines, bands = method_labels(benchmark, labels), [], {}
    # Every line starts a little below all scores, and ends at the highest.
    least, most = benchmark.rows["value"].agg(["min", "max"])
    ends = [least - (0.02 * (most - least) or 1), most]
    for method, label in shown.items():
        sample = benchmark.samples[method]
        steps = np.unique(sample.values)
        kept = np.linspace(0, len(steps) - 1, _MOST_THRESHOLDS).round().astype(np.intp)
        thresholds = np.union1d(steps[kept], ends)
        share, low, high = shares_above(sample, thresholds, rule)
        if benchmark.way == "lower":
            share, low, high = 1 - share, 1 - high, 1 - low
        bands[label] = Band(thresholds, low, high)
        line = {"method": label, "threshold": thresholds, "estimate": share}
        lines.append(pd.DataFrame(line))
    found = pd.concat(lines, ignore_index=True)
    found["method"] = pd.Categorical(found["method"], list(bands))
    side = "above" if benchmark.way == "higher" else "at or below"
    mapping = aes("threshold", "estimate", color="method", run="method")
    plot = themed_plot(found, mapping)
    plot += geom_profile(bands, caption(f"share of runs {side} each score", benchmark))
    plot += [Names(shown), AxisHints(x_unit="", y_percent=True)]
    title = score_title(benchmark.scores, benchmark.metric)
    return plot + labs(x=title, y=f"Runs {side} that score", color="")


def _interval_rows(
    found: pd.DataFrame,
    shown: Mapping[str, str],
    title: str,
    clauses: list[str],
    behind: Any = None,
) -> ggplot:
    """A row for each `method`, from the top down: its estimate on its interval."""
    methods = list(found["method"].unique())
    data = found.assign(method=pd.Categorical(found["method"], methods))
    data["row"] = pd.Categorical(found["method"], methods[::-1])
    plot = themed_plot(data, aes("estimate", "row", color="method")) + behind
    if len(intervals := data.dropna(subset="low")):
        span = aes("low", xend="high", yend="row")
        plot += Estimates.drawn_by(p9.geom_segment(span, intervals, size=4, alpha=0.4))
    # A tick, since a dot would hide a narrow interval.
    plot += Estimates.drawn_by(p9.geom_point(shape="|", size=5, stroke=0.9), *clauses)
    # A method keeps its colour in a chart that leaves another out.
    plot += p9.scale_color_discrete(limits=list(shown.values()))
    plot += p9.guides(color="none")
    plot += [PageHints(rows=len(methods)), AxisHints(x_unit=""), Names(shown)]
    return plot + labs(x=title, y="")
