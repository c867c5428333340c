"""Learning curves, plain or shaded where they part."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from plotnine import ggplot, labs, position_dodge

from ..analysis.centers import Center
from ..analysis.intervals import Interval
from ..analysis.scores.references import References, normalized
from ..analysis.smoothing import Smooth
from ..arguments import Labels
from ..errors import InputError
from ..frame.direction import Better
from ..frame.experiment.groups import kind_of
from ..frame.select import Metrics
from ..grammar.compute.settings import AxisHints
from ..grammar.layers.curve import geom_curve
from ..grammar.layers.divergence import Spans, geom_divergence
from ..summaries.encoding import choose_encoding, choose_rivals
from ..summaries.points import Facet
from .base import PanelLimits, chart, is_numbered, overall_of
from .chart_data import ChartData, Spread
from .titles import key_title


def learning_curve(
    data: Any,
    metric: Metrics,
    *,
    smooth: Smooth = None,
    center: Center = "mean",
    interval: Interval | None = "auto",
    level: float = 0.95,
    spread: Spread = None,
    task: str | None = None,
    normalize: References | None = None,
    overall: str | None = None,
    points: bool | str = False,
    color: str | None = "auto",
    linetype: str | None = None,
    facet: Facet = "auto",
    x: str = "step",
    where: Mapping[str, Any] | None = None,
    labels: Labels = None,
    limits: PanelLimits = None,
) -> ggplot:
    """Draw metrics over training. By default, a line is the mean of a group's seeds.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes with no options.
    metric
        A key, a glob, a `{field}` pattern, a list of those, or `{key: label}`.
    smooth
        An EMA weight as in TensorBoard (0.9), a centred window of points (50),
        `"auto"`, `ema()`, `rolling()`, `gaussian()`, a function of a run's `(x, y)`, or
        `{metric: any of those}`.
    center
        `"mean"`, `"median"`, `"iqm"`, or a function of `(values, axis)`.
    interval
        `"t"`, `"bootstrap"`, `"se"`, `"sd"`, `"range"`, `"quartiles"`, `"runs"` (each
        run, faint) or None. `"auto"` is the range below five runs, and else a
        confidence interval.
    level
        The level of a confidence interval.
    spread
        The key of a logged standard deviation to draw in place of an interval, or
        `{metric: its std}`. It is paired with the metric by step.
    task
        A column, such as the environment, to aggregate over. Its values weigh the same,
        and runs are resampled within each.
    normalize
        With `task`, each task's `(low, high)` scores, which become 0 and 1.
    overall
        The title of a first panel that averages the facet's values, each weighing the
        same, such as `"Average"`.
    points
        True gives each series its own marker. A marker such as `"o"` is used for all.
    color
        The column whose values get a colour each. By default settings do, and seeds
        are pooled. `"run"` gives a line for each run, and None pools a panel's runs.
    linetype
        The column whose values get a line type each.
    facet
        The column, or a list, whose values get a panel each. By default tasks and
        metrics do.
    x
        `"step"`, `"time"` since each run's start, `"progress"` through each task's
        budget, or any metric. Where that goes back, points keep the order of training.
    where
        `{column: value, list or function}` keeps those rows, as in
        `{"step": lambda step: step < 100}`.
    labels
        `{name: label}` for series and panels, in the order wanted, or a function that
        gives each name's label.
    limits
        `(low, high)` for y, `{panel: (low, high)}`, or `"visible"` to fit y to what a
        limit on x leaves in view. They clip the picture and never change a statistic.

    Examples
    --------
    >>> plot = rl.learning_curve(rl.datasets.seeds(), "eval/reward")
    >>> rl.describe(plot)
    'Mean of 5 runs with a 95% t interval.'
    """
    table = ChartData(
        data, metric, x=x, where=where, labels=labels, spread=spread, task=task
    )
    if normalize is not None:
        _normalize(table, task, normalize)
    color, dashes, panels = choose_encoding(
        table, color, linetype, facet, task=task, has_overall=overall is not None
    )
    first = overall_of(table, overall, panels)
    if first and task not in (None, first.facet):
        raise InputError(
            f"overall= weighs each value of {first.facet!r} the same, and task= each "
            f"value of {task!r}. Leave one out, or facet by {task!r}."
        )
    options: dict[str, Any] = {"smooth": smooth, "center": center, "points": points}
    options |= {"interval": interval, "level": level, "spread": table.spread}
    places = table.frame[table.x]
    if is_one_step := places.min() == places.max() and not first:
        # Scores at one step would hide each other, and a ribbon needs two points.
        options |= {"band": "bars", "position": position_dodge(0.5)}
        if dashes and not linetype and panels is not None:  # A point shows no dashes.
            panels, dashes = [*panels, dashes], None
        if table.counts_rows and len(table.levels("run")) > 1:
            # Final scores have no step, so the axis names their series.
            table.x = table.column("color", color or "metric")
            table.x_title = key_title(table.x) if is_numbered(table, table.x) else ""
    # Panels that a setting was given are there to be compared.
    are_settings = {kind_of(name) for name in panels or ()} == {"setting"}
    shares_y = facet == "auto" and are_settings and not (first or table.apart())
    plot = chart(
        table,
        color=color,
        linetype=dashes,
        facet=panels,
        limits=limits,
        scales="free_x" if shares_y else "free",
        task=task,
        overall=first,
    )
    if is_one_step:
        plot += AxisHints(x_ticks="data")
    plot += first.curves(**options) if first else geom_curve(task=task, **options)
    return plot if normalize is None else plot + labs(y="Normalised score")


def _normalize(table: ChartData, task: str | None, references: References) -> None:
    if task is None:
        raise InputError("normalize= needs task=, the column that names the tasks.")
    if table.spread is not None:
        raise InputError("normalize= cannot rescale a logged spread. Leave one out.")
    if isinstance(references, Mapping):
        label = table.names().label
        references = {label(name): pair for name, pair in references.items()}
    frame = table.frame
    frame["value"] = normalized(frame["value"].to_numpy(), frame[task], references)


def divergence_shading(
    data: Any,
    metric: Metrics,
    *,
    span: Spans | Mapping[str, Spans] | None = None,
    baseline: str | None = None,
    level: float = 0.95,
    smooth: Smooth = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    color: str | None = "auto",
    linetype: str | None = None,
    facet: Facet = "auto",
    x: str = "step",
    where: Mapping[str, Any] | None = None,
    labels: Labels = None,
    limits: PanelLimits = None,
) -> ggplot:
    """Learning curves, shaded in each panel where they differ by more than noise.

    Parameters
    ----------
    span
        `(start, end)`, a list of those, or `{panel: either}`, to shade in place of what
        would be found.
    baseline
        The series that the others are held against. Required with more than two.
    level
        Where nothing differs, the chance that a panel gets no span. It is also the
        bands' confidence level.
    better
        For a lone series, `"higher"` looks for a fall and `"lower"` for a rise. By
        default the log or the metric's name says which. Also `{metric: way}`.
    color
        The column whose values are compared. By default, settings are.
    data, metric, smooth, interval, linetype, facet, x, where, labels, limits
        As in `learning_curve`. Smoothing changes the lines and never the spans.

    Examples
    --------
    >>> plot = rl.divergence_shading(rl.datasets.diverging(), "reward", smooth=0.7)
    >>> rl.describe(plot)
    'EMA 0.7; shaded where the runs differ by more than their noise, at the 95% level.'
    """
    table = ChartData(data, metric, x=x, where=where, labels=labels)
    color, linetype, panels = choose_rivals(table, color, linetype, facet)
    plot = chart(table, color=color, linetype=linetype, facet=panels, limits=limits)
    plot += geom_curve(smooth=smooth, interval=interval, level=level)
    plot += geom_divergence(span=span, baseline=baseline, level=level, better=better)
    return plot
