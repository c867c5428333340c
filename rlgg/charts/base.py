"""The plot under every chart: its mapping, facets, first panel, titles and theme."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd
from plotnine import aes, facet_wrap, ggplot, labeller, labs, stage
from plotnine.options import get_option

from ..analysis.smoothing import Smooth
from ..errors import InputError
from ..frame.direction import stated_directions
from ..frame.experiment.groups import rounded
from ..frame.schema import subtasks
from ..grammar import compat
from ..grammar.compute.settings import AxisHints, Limits, Origin, PageHints
from ..grammar.layers.curve import geom_curve
from ..grammar.plot import promote
from ..grammar.themes import theme_rl
from ..summaries.encoding import averaged_column
from ..summaries.points import Facet
from .chart_data import ChartData
from .titles import key_title, shared_title

PanelLimits: TypeAlias = Limits | Mapping[str, Limits] | Literal["visible"] | None

_SWITCHES = ("True", "False", "None", "(none)")


def themed_plot(data: pd.DataFrame, mapping: aes) -> ggplot:
    """A ggplot in the theme of `theme_set`, or else in rlgg's default."""
    plot = ggplot(data, mapping)
    plot.environment = compat.caller_environment()
    plot.theme = deepcopy(plot.theme) if get_option("current_theme") else theme_rl()
    return promote(plot)


def chart(
    table: ChartData,
    *,
    color: str | None,
    linetype: str | None,
    facet: Facet,
    limits: PanelLimits,
    scales: Any = "free",
    paints: str = "color",
    task: str | None = None,
    overall: Overall | None = None,
) -> ggplot:
    """A chart without its layers. `paints` is the aesthetic for `color`."""
    apart = [name for name in table.apart() if name != task]
    facets = table.facets(facet)
    looks = {}
    if color is not None:
        looks[paints] = table.column("color", color)
    if linetype is not None:
        looks["linetype"] = table.column("linetype", linetype)
    if facet is not None:
        shown = (*facets, *looks.values(), "attempt")
        facets = [name for name in apart if name not in shown] + facets

    for column in (*looks.values(), *facets):
        short = {name: rounded(name) for name in table.levels(column)}
        if len(set(short.values())) == len(short):
            table.titles |= {name: own for name, own in short.items() if own != name}

    columns = {"x": table.x, "y": "value", **looks}
    if table.run_column != "run":
        columns["run"] = table.run_column
    mapping = aes(**{name: _literally(column) for name, column in columns.items()})
    titles = {"x": table.x_title, "y": _y_title(table, facets, overall)}
    for name, column in looks.items():
        # Words explain themselves, unless a second legend stands beside theirs.
        is_obvious = column in ("run", "metric") or len({*looks.values()}) == 1
        is_titled = not is_obvious or is_numbered(table, column)
        titles[name] = key_title(column) if is_titled else ""
    plot = themed_plot(table.frame, mapping)
    plot += [labs(**titles), table.names(), AxisHints(_checked(limits), table.x_unit)]
    keys = {table.names().label(match.key): match.key for match in table.matches}
    if overall is not None and overall.facet == "metric":
        keys[overall.name] = keys.get(overall.others[0], "")
    plot += Origin(is_chart=True, apart=tuple(apart), restarts=table.restarts)
    plot += Origin(keys=keys, ways=stated_directions(table.frame))
    if facets:
        strips: Any = labeller()
        for name in (name for name in facets if is_numbered(table, name)):
            strips.variable_maps[name] = partial(_strip, key_title(name), table.titles)
        across = len(table.levels(facets[-1])) if len(facets) > 1 else None
        plot += facet_wrap(facets, scales=scales, labeller=strips)
        plot += PageHints(columns=across)
    return plot


def _literally(column: str) -> Any:
    """plotnine reads names such as `stat(x)` as code, unless they come in a stage."""
    return column if isinstance(aes(x=column)["x"], str) else stage(start=column)


def _y_title(table: ChartData, facets: Sequence[str], overall: Overall | None) -> str:
    is_over_metrics = overall is not None and overall.facet == "metric"
    metrics = table.levels("metric")[1 if is_over_metrics else 0 :]
    titles = [table.names().title(name) for name in metrics]
    if len(titles) == 1:
        return "" if "metric" in facets else titles[0]
    # Titles may have left out a folder that their keys share.
    in_full = [key_title(n) if n in table.titles else n for n in metrics]
    return shared_title(in_full) or ("" if "metric" in facets else "Value")


def is_numbered(table: ChartData, column: str) -> bool:
    """Whether a column's values are bare numbers or switches, which need its name."""
    words = [level for level in table.levels(column) if level not in _SWITCHES]
    return not pd.to_numeric(pd.Series(words), errors="coerce").hasnans


def _strip(title: str, titles: Mapping[str, str], value: str) -> str:
    return f"{title} {titles.get(value, value)}"


def _checked(limits: Any) -> Any:
    if limits is None or (isinstance(limits, str) and limits == "visible"):
        return limits
    if isinstance(limits, Mapping):
        return {name: _pair(pair) for name, pair in limits.items()}
    return _pair(limits)


def _pair(limits: Any) -> Limits:
    ends = list(limits) if pd.api.types.is_list_like(limits) else []
    given = [end for end in ends if end is not None]
    are_numbers = all(isinstance(end, Real) and math.isfinite(end) for end in given)
    if len(ends) != 2 or not are_numbers or (len(given) == 2 and ends[0] >= ends[1]):
        raise InputError(
            f"limits={limits!r} is not (low, high). Give two rising numbers, with None "
            "for an end that follows the data, or 'visible'."
        )
    return ends[0], ends[1]


class Overall(NamedTuple):
    """Each row stands in the data once more, with `name` in the column `facet`."""

    name: str
    facet: str
    # The column that keeps the value of `facet` that each row had.
    task: str
    others: list[str]
    averaged: list[str]  # Less the subtasks of a group that is among them.

    @classmethod
    def add_to(cls, points: ChartData, name: Any, facet: str) -> Overall:
        others = points.levels(facet)
        if not isinstance(name, str) or not name or name in others:
            raise InputError(
                f"overall={name!r} is the title of one more panel. Give a text that "
                f"no value of {facet!r} has, such as 'Average'."
            )
        task = points.add("task", points.frame[facet])
        each = points.frame.copy(deep=False)
        each[facet] = each[facet].cat.set_categories([name, *others])
        # The panels that a harness has already averaged into another.
        label = points.names().label
        panels = {m.key: label(m.fields.get(facet, m.name)) for m in points.matches}
        counted = subtasks(points.frame, panels, others)
        everything = each[~each[facet].isin(counted)].copy(deep=False)
        everything[facet] = pd.Series(name, everything.index, each[facet].dtype)
        points.frame = pd.concat([everything, each], ignore_index=True)
        return cls(name, facet, task, others, [n for n in others if n not in counted])

    def layer_options(self) -> list[dict[str, Any]]:
        """A layer's arguments for the usual panels, and those for the first."""
        return [
            {"where": {self.facet: self.others}},
            {"where": {self.facet: self.name}, "task": self.task},
        ]

    def curves(
        self, spread: str | None = None, smooth: Smooth = None, **options: Any
    ) -> list[Any]:
        usual, first = self.layer_options()
        usual["smooth"] = first["smooth"] = smooth
        if isinstance(smooth, Mapping) and self.facet == "metric":
            # The average of several metrics is a metric of its own.
            usual["smooth"] = {k: v for k, v in smooth.items() if k != self.name}
            first["smooth"] = smooth.get(self.name)
        return [
            geom_curve(spread=spread, **usual, **options),
            geom_curve(**first, **options),
        ]


def overall_of(
    points: ChartData, name: str | None, panels: list[str] | None
) -> Overall | None:
    """Add the rows of `overall=`, if it was given, over the last column of panels."""
    if name is None:
        return None
    return Overall.add_to(points, name, averaged_column(panels))
