"""A score against one setting, or over two."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from plotnine import aes, after_stat, ggplot, labs, stage

from ..analysis.centers import Center
from ..analysis.intervals import Interval
from ..analysis.scores.references import References
from ..analysis.scores.score_frame import Columns, ScoreData, ScoreFrame, takes_scores
from ..arguments import Labels, as_labels
from ..errors import InputError, listed, warn
from ..frame.direction import Better
from ..frame.schema import label_numbers
from ..grammar.compute.settings import AxisHints
from ..grammar.layers.curve import geom_curve
from ..grammar.layers.stat import stat_curve
from ..grammar.style.numbers import COMPACT_FROM, compact, in_one_notation, value_format
from ..summaries.points import Facet
from .base import PanelLimits, chart
from .chart_data import ChartData, where_by_names
from .score_base import captioned, facet_columns, remarks, score_rows
from .titles import key_title

# Values whose largest is less than this many times their smallest get a linear axis.
_LEAST_LOG_RATIO = 4


@takes_scores
def sensitivity_plot(
    scores: ScoreData,
    *,
    x: str,
    y: str | None = None,
    by: Columns = "auto",
    facet: Facet = None,
    task: str | None = "auto",
    center: Center = "mean",
    interval: Interval | None = "auto",
    level: float = 0.95,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    labels: Labels = None,
    limits: PanelLimits = None,
) -> ggplot:
    """Draw the mean score against a hyperparameter, or as a heatmap over two.

    Parameters
    ----------
    scores, where, normalize, better, interval, level
        As in `aggregate_scores`.
    x
        The column of the setting, such as `"lr"`. Its axis suits its values' spacing.
    y
        The column of a second setting. The chart is then a heatmap, with its numbers.
    by
        The column of methods, by default the other settings. Each gets a line or panel.
    task
        A column to average over. By default tasks get panels, unless normalised.
    facet, center, labels, limits
        As in `score_bars`.

    Examples
    --------
    >>> import pandas as pd
    >>> scores = pd.DataFrame({"lr": [1e-4, 1e-3, 1e-2], "value": [0.4, 0.7, 0.2]})
    >>> plot = rl.sensitivity_plot(scores, x="lr")
    >>> rl.plot_data(plot)[["x", "y"]].values.tolist()
    [[0.0001, 0.4], [0.001, 0.7], [0.01, 0.2]]
    """
    if isinstance(scores, Mapping):
        raise InputError(
            "sensitivity_plot needs a DataFrame, with a column for each setting and "
            "the score in 'value', as final_scores returns."
        )
    where, facets = where_by_names(where, as_labels(labels)), facet_columns(facet)
    apart = [x, *filter(None, [y]), *facets]
    if x == y or any(name in (x, y) for name in filter(None, [by, task])):
        raise InputError("x=, y=, by= and task= must name different columns.")
    found = ScoreFrame.of(scores, by, task, where, normalize, better, apart=apart)
    by = found.by if found.rows[found.by].nunique() > 1 or by == found.by else None
    if task == "auto" and not found.is_normalized:
        facets, task = [*filter(None, [found.task]), *facets], None
    else:
        task = found.task
    table = score_rows(found, apart, labels)
    table.x, table.x_title, table.x_unit = table.column("x", x), key_title(x), ""
    if task is not None:
        _warn_of_lacking_tasks(table.frame, [*filter(None, [by]), *apart], task)
    options: dict[str, Any] = {"center": center, "task": task}
    caption = captioned(remarks(found, labels))
    if y is None:
        panels = facets or "auto"
        plot = chart(table, color=by, linetype=None, facet=panels, limits=limits)
        plot += geom_curve(interval=interval, level=level, points=True, **options)
        return plot + _axis(table.levels(x)) + AxisHints(x_ticks="data") + caption
    if interval not in ("auto", None) or level != 0.95 or limits is not None:
        raise InputError(
            "A heatmap has no band and no axis of scores. Leave out interval=, level= "
            "and limits=; scale_fill_cmap(limits=...) sets the range of its colours."
        )
    if by is not None:
        _warn_of_sparse_panels(table.frame, by, [x, y])
    return _heatmap(table, y, [*filter(None, [by]), *facets], options) + caption


def _warn_of_lacking_tasks(rows: pd.DataFrame, keys: list[str], task: str) -> None:
    """An average over fewer tasks is that of another benchmark, and is not drawn."""
    tasks = rows.groupby(keys, observed=True)[task].nunique()
    lacking = tasks[tasks < rows[task].nunique()].index.to_frame().to_dict("records")
    if places := [", ".join(f"{k}={v}" for k, v in row.items()) for row in lacking]:
        warn(f"There is no point at {listed(places)}, where a {task!r} has no score.")


def _warn_of_sparse_panels(rows: pd.DataFrame, by: str, settings: list[str]) -> None:
    """A stray run of another model makes a panel of its own, which is seldom meant."""
    cells = rows.groupby(settings, observed=True).ngroup()
    counts = cells.groupby(rows[by], observed=True).nunique()
    if sparse := list(counts.index[counts < cells.nunique() / 2]):
        warn(
            f"Each {by!r} gets a panel, but {listed(sparse)} has under half of the "
            "cells. Choose panels with where=."
        )


def _heatmap(table: ChartData, y: str, facets: list[str], options: Any) -> ggplot:
    # Under a name of our own, which after_stat() cannot take for one that it computes.
    row = table.add("setting", table.frame[table.column("y", y)])
    column = table.add("column", table.frame[table.x])
    looks: Any = dict.fromkeys(["color", "linetype", "limits"])
    plot = chart(table, facet=facets or "auto", scales="fixed", **looks)
    score = plot.labels.y
    # As an expression it stays discrete, so a scale of numbers is refused.
    cells = aes(
        f"{column}.astype('category')",
        y=stage("value", after_stat=row),
        group=row,
        fill=after_stat("y"),
    )
    means = table.frame.groupby([row, column, *facets], observed=True)["value"].mean()
    number = value_format(float(means.abs().median()), means.max() - means.min())
    stat: Any = partial(stat_curve, interval=None, **options)
    plot += stat(cells, geom="tile", width=0.97, height=0.97)
    texts = aes(**cells, label=after_stat("y"))
    plot += stat(texts, geom="text", format_string=number, show_legend=False)
    plot += p9.scale_x_discrete(labels=_short, expand=(0, 0))
    plot += p9.scale_y_discrete(labels=_short, expand=(0, 0))
    return plot + labs(y=key_title(y), fill=score)


def _axis(levels: list[str]) -> Any:
    """The scale on which these values are spaced most evenly."""
    values = np.unique(label_numbers(levels) or [])
    if len(values) < len(levels):
        return p9.scale_x_discrete()
    evenly = p9.scale_x_discrete(labels=_short)
    if not np.isfinite(values).all():
        return evenly
    if values[0] >= 0 and _is_geometric(values[values > 0]):
        return p9.scale_x_log10() if values[0] > 0 else evenly
    gaps_to_one = np.sort(1 - values[values < 1])
    is_share = len(gaps_to_one) > 2 and values[0] >= 0 and values[-1] <= 1
    is_discount = is_share and _is_geometric(gaps_to_one)
    return evenly if is_discount else p9.scale_x_continuous()


def _is_geometric(values: np.ndarray) -> bool:
    if len(values) < 2 or values[-1] < _LEAST_LOG_RATIO * values[0]:
        return False
    return len(values) == 2 or _unevenness(np.log(values)) < _unevenness(values)


def _unevenness(values: np.ndarray) -> float:
    gaps = np.diff(values)
    return float(gaps.std() / gaps.mean())


def _short(levels: Any) -> list[str]:
    """Numbers as an axis shows them: 1e-5 for "1e-05", and 0.1 for "0.10"."""
    numbers = label_numbers(levels)
    if numbers is None or len(set(numbers)) < len(levels):
        return list(levels)
    return in_one_notation(list(map(_number_text, numbers)))


def _number_text(number: float) -> str:
    if np.isinf(number):
        return "∞" if number > 0 else "−∞"
    plain = f"{number:,.12g}".replace("-", "−")
    is_round = abs(number) >= COMPACT_FROM and len(compact(number)) < len(plain)
    return compact(number) if is_round or abs(number) < 1 else plain
