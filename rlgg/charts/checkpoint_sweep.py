"""Scores at each checkpoint."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from plotnine import aes, ggplot, guides, labs, position_dodge

from ..analysis.intervals import Interval
from ..arguments import Labels, as_list
from ..errors import InputError, listed, one_of, suggest
from ..frame.direction import Better, check_better
from ..frame.experiment.groups import kind_of
from ..frame.select import Metrics
from ..grammar.compute.settings import AxisHints, Names, PageHints, Roles
from ..grammar.layers.annotations import geom_reference
from ..grammar.layers.curve import geom_curve
from ..grammar.layers.estimates import geom_choice, geom_estimate
from ..grammar.layers.measures import geom_peak
from ..grammar.style.numbers import value_text
from ..summaries.compare_checkpoints import GAINS, SCORES, compare_grids
from ..summaries.encoding import averaged_column, choose_encoding
from ..summaries.points import Facet
from ..summaries.samples import as_samples, reduce_scores
from .base import Overall, PanelLimits, chart, overall_of
from .chart_data import ChartData, Spread
from .sample_data import SampleData

Baseline: TypeAlias = str | float | Sequence[str] | Mapping[str, str | float] | None

DODGE = 0.4  # The share of the gap between two steps or models that their bars take.
_EXTREMES = {"higher": "highest", "lower": "lowest"}


def checkpoint_sweep(
    data: Any,
    metric: Metrics,
    *,
    problem: str | None = None,
    paired: bool = False,
    baseline: Baseline = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float = 0.95,
    spread: Spread = None,
    overall: str | None = None,
    color: str | None = "auto",
    linetype: str | None = None,
    facet: Facet = "auto",
    x: str = "step",
    where: Mapping[str, Any] | None = None,
    labels: Labels = None,
    limits: PanelLimits = None,
) -> ggplot:
    """Each job's score at its checkpoints, with a diamond at the best.

    Panels of one metric share their y axis, and each names its own jobs. Models that
    have no steps stand side by side.

    Given a score for each sample and `problem`, it draws `compare_checkpoints`: bars
    are over problems, checkpoints that are worse than the best are hollow, and the
    diamond is labelled with the score that choosing it gives on held-out problems.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes with no options. With `problem`, a table
        with a row for each sample, or anything that `read_samples` takes.
    metric
        A key, a glob, a `{field}` pattern, a list of those, or `{key: label}`.
    problem
        The column that tells problems apart. Each benchmark then gets a panel, and
        several runs of one colour are taken as training seeds.
    paired
        Draw the difference from `baseline` on the same problems, or else from each
        series' first checkpoint. It needs `problem`.
    baseline
        A score, the name of a series, a list of names, or `{panel: score or name}`. A
        series with one checkpoint, such as an untrained model, becomes a line across
        its panel that is labelled with its score. One with more is drawn in the role
        `"baseline"`.
    better
        `"higher"`, `"lower"` or `{metric: way}`. By default it is what the log states,
        or else the key suggests. A tie goes to the earliest checkpoint.
    interval, level
        The error bars: `"t"`, `"bootstrap"`, `"se"`, `"sd"`, `"range"`, `"quartiles"`,
        `"runs"` or None. `"auto"` is the range below five runs, and else a confidence
        interval. With `problem` they are those of `compare_checkpoints`.
    spread
        The key of a logged error to draw in their place, or `{metric: its key}`.
    overall
        The title of a first panel that averages the others, such as `"Average"`. Each
        weighs the same, and a harness's group stands for its subtasks.
    color, linetype, facet
        The columns whose values get a colour, a line type and a panel each. By default
        settings get colours, tasks and metrics get panels, and seeds are pooled.
    x, where, labels, limits
        The x axis, the rows to keep, their names and the range of y, in the forms that
        `learning_curve` takes.

    Examples
    --------
    >>> scores = rl.datasets.sweep()
    >>> plot = rl.checkpoint_sweep(scores, "score", color="job", baseline="base-model")
    >>> rl.describe(plot)
    "Diamonds mark each line's highest point."
    """
    one_of("paired", paired, (False, True))
    check_better(better)
    options: dict[str, Any] = {"points": "o", "band": "bars"}
    if problem is None:
        if paired:
            raise InputError(
                "paired=True takes differences problem by problem. Name the column of "
                "problems with problem=."
            )
        table = ChartData(data, metric, x=x, where=where, labels=labels, spread=spread)
        color, linetype, panels = choose_encoding(
            table, color, linetype, facet, has_overall=overall is not None
        )
        first = overall_of(table, overall, panels)
        plot = _sweep(table, baseline, color, linetype, panels, limits, first)
        if table.x == color and linetype:
            options["position"] = position_dodge(DODGE)
        options |= {"interval": interval, "level": level, "spread": table.spread}
        curves = first.curves(**options) if first else [geom_curve(**options)]
        return plot + (curves if table.x == color else [*curves, geom_peak(better)])

    if spread is not None:
        raise InputError("spread= and problem= both ask for the error bars. Give one.")
    rows = as_samples(data, metric, problem, x, better=better, reduce=False)
    samples = SampleData(rows, metric, problem, color, linetype, facet, where, labels)
    scores = _compared(samples, baseline, paired, overall, interval, level)
    if paired:
        zeros = _zero_lines(scores, samples.panels, baseline)
        scores = scores[scores["series"].astype(object) != scores["baseline"]].copy()
        if scores["difference"].isna().all():
            raise InputError(
                f"No checkpoint can be paired with {baseline!r}. Give another "
                "baseline, or none to take each series' first checkpoint."
            )
    lines = samples.show(scores, "step", GAINS if paired else SCORES)
    baseline = None if paired else baseline
    plot = _sweep(samples, baseline, samples.color, linetype, samples.panels, limits)
    if paired:
        title = plot.labels.y
        plot += labs(y=f"{title}, paired difference" if title else "Paired difference")
        plot += geom_reference(aes(y="y", label="label"), data=zeros)
    # A baseline that became a line across its panel has left the data.
    drawn = pd.concat([lines[name] for name in samples.levels(samples.run_column)])
    kind = f"{100 * level:g}% {'t' if interval == 't' else 'Wilson-type'} intervals"
    bars = interval and f"bars are {'standard errors' if interval == 'se' else kind}"
    mean = "mean paired difference on" if paired else "mean of"
    if samples.frame.duplicated([*samples.panels, samples.x]).any():
        # Bars over problems are long, so those of one step stand side by side.
        gap = min(np.diff(np.unique(drawn["step"])), default=1)
        options["position"] = position_dodge(DODGE * gap)
    plot += geom_estimate(lines, samples.method(drawn, mean, bars), **options)
    if samples.x == "step":
        plot += geom_choice(lines, _choice(drawn, level))
    return plot


def _sweep(
    table: ChartData,
    baseline: Baseline,
    color: str | None,
    linetype: str | None,
    panels: list[str] | None,
    limits: PanelLimits,
    overall: Overall | None = None,
) -> ggplot:
    """The chart with its baselines, and without its curves."""
    apart = [name for name in table.apart() if name not in (color, linetype)]
    facets = [] if panels is None else list(dict.fromkeys([*apart, *panels]))
    added = _take_baselines(table, baseline, color, facets, overall)
    if color is not None and table.x == "step" and not table.frame["step"].any():
        table.x, table.x_title, table.x_unit = color, "", ""
        added.append(guides(color="none"))  # The axis names the models.
    else:
        added.append(AxisHints(x_ticks="data"))
        added.append(PageHints(legend="panel" if facets else None))
    looks: Any = {"color": color, "linetype": linetype, "facet": panels}
    scales = "free" if len(table.levels("metric")) > 1 else "free_x"
    return chart(table, **looks, limits=limits, scales=scales, overall=overall) + added


def _take_baselines(
    table: ChartData,
    baseline: Baseline,
    color: str | None,
    facets: list[str],
    overall: Overall | None,
) -> list[Any]:
    """Lines for scores, and for series of one checkpoint, which leave the data."""
    frame = table.frame
    wanted: Any = [(one, {}) for one in as_list(baseline) if one is not None]
    if isinstance(baseline, Mapping):
        wanted = [(v, _find(table, k, "metric", "panel")) for k, v in baseline.items()]
    for column in {column for _, panel in wanted for column in panel} - {*facets}:
        if len(table.levels(column)) > 1:
            raise InputError(f"baseline= names panels, so give facet={column!r}.")
    lines, roles, kept = [], {}, np.ones(len(frame), bool)
    for one, panel in wanted:
        if isinstance(one, Real):
            label = f"Baseline ({value_text(float(one))})"
            lines.append(geom_reference(float(one), label, where=panel or None))
            continue
        series = _find(table, one, color, "series")
        (name,), where = series.values(), series | panel
        is_own = (frame[list(where)] == pd.Series(where)).all(axis=1).to_numpy()
        if not is_own.any():
            raise InputError(f"The baseline {one!r} has no score in {panel}.")
        if frame[is_own].groupby("run", observed=True)["step"].nunique().max() > 1:
            roles[name] = ("baseline",)
            continue
        scores = _mean_scores(frame[is_own], facets, overall)
        scores["label"] = [f"{name} ({value_text(v)})" for v in scores["value"]]
        lines.append(geom_reference(aes(y="value", label="label"), data=scores))
        kept &= ~is_own
    if not kept.any():
        raise InputError(f"The baseline {baseline!r} is all that is left to draw.")
    if not kept.all():
        table.keep(kept)
    return [Roles(suggested=roles), *lines]


def _find(table: ChartData, name: Any, first: str | None, kind: str) -> dict[str, str]:
    """The column that has a name, and what the data calls it there."""
    columns = sorted(table.text_columns(), key=lambda column: column != first)
    known = [(column, level) for column in columns for level in table.levels(column)]
    for column, level in known:
        if table.names().picks(name, [level]):
            return {column: level}
    hint = suggest(name, (level for _, level in known))
    raise InputError(f"baseline= names {name!r}, which is no {kind}. {hint}")


def _mean_scores(
    rows: pd.DataFrame, facets: list[str], overall: Overall | None
) -> pd.DataFrame:
    """A baseline's mean over its seeds, with the columns that a facet may ask for."""
    text = map(str, rows.select_dtypes("category").columns)
    by = [column for column in text if column in facets or kind_of(column) != "seed"]
    scores = rows.groupby(by, observed=True, dropna=False)["value"].mean().reset_index()
    if overall is not None:
        is_first = scores[overall.facet] == overall.name
        tasks = scores[is_first].groupby([*facets, overall.task], observed=True)
        over_tasks = tasks["value"].mean().groupby(level=facets, observed=True)
        # An average of fewer tasks than the lines have would be no baseline for them.
        means = over_tasks.mean().where(over_tasks.count() == len(overall.averaged))
        scores = pd.concat([means.reset_index(), scores[~is_first]], ignore_index=True)
    return scores.dropna(subset="value")


def _compared(
    samples: SampleData,
    baseline: Any,
    paired: bool,
    overall: str | None,
    interval: str | None,
    level: float,
) -> pd.DataFrame:
    """`compare_checkpoints`, with a `label` of what to expect of each best one."""
    samples.frame, strata = reduce_scores(samples.frame), None
    if overall is not None:  # The first panel has all the others' problems.
        first = Overall.add_to(samples, overall, averaged_column(samples.panels))
        strata = samples.frame[first.task].array
    baseline = _labelled(baseline, samples.names())
    if paired and isinstance(baseline, list):
        raise InputError(f"paired=True needs one baseline, not {baseline!r}.")
    one = None if isinstance(baseline, list) else baseline
    grids = samples.grids(baseline, paired=one is not None, strata=strata)
    table = compare_grids(grids, one, interval, level, shows_gains=paired)
    expected, name = table["held_out"], "held-out gain" if paired else "held-out score"
    if paired:
        expected = expected - (table["estimate"] - table["difference"])
    table["label"] = expected.map(lambda v: f"{name} {value_text(v)}", "ignore")
    return table


def _labelled(baseline: Any, names: Names) -> Any:
    """`baseline=`, with the names that the labelled data has."""
    if isinstance(baseline, Mapping):
        return {names.label(k): _labelled(v, names) for k, v in baseline.items()}
    each = [names.label(n) if isinstance(n, str) else n for n in as_list(baseline)]
    return each[0] if len(each) == 1 else each


def _zero_lines(table: pd.DataFrame, facets: list[str], baseline: Any) -> pd.DataFrame:
    """A line at zero for each panel, with a label that says what it stands for."""
    rows = []
    for key, panel in table.groupby(facets, observed=True) if facets else [((), table)]:
        name = panel["baseline"].iloc[0]
        scores = panel["estimate"][panel["series"] == name]
        if baseline is None:
            label = "First checkpoint"
        elif pd.isna(name):
            raise InputError(
                f"paired=True needs a baseline in {listed(key)} too. Give it one, or "
                "leave that panel out with where=."
            )
        elif isinstance(name, Real):
            label = f"Baseline ({value_text(float(name))})"
        elif len(scores) == 1:
            label = f"{name} ({value_text(scores.iloc[0])})"
        else:
            label = f"{name}, at the same step"
        rows.append({**dict(zip(facets, key, strict=True)), "y": 0, "label": label})
    return pd.DataFrame(rows)


def _choice(table: pd.DataFrame, level: float) -> list[str]:
    ways = set(table["better"])
    extreme = "best" if len(ways) > 1 else _EXTREMES[ways.pop()]
    diamonds = f"diamonds mark each line's {extreme} score"
    if table["best"].all():
        return [diamonds]
    ties = "filled points cannot be told from it, and hollow ones can,"
    if table["tied_with_best"].all():
        ties = "no other point can be told from it"
    return [
        diamonds,
        f"{ties} at {100 * level:g}% allowing for their number",
        "held-out scores come from choosing on half of the problems and scoring on the "
        "rest",
    ]
