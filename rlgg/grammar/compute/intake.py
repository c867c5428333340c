"""A layer's data: evaluated, checked, packed into runs, and grouped into series."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from plotnine import ggplot
from plotnine.scales.scale_discrete import scale_discrete

from ...analysis import packing
from ...analysis.packing import RunPoints
from ...errors import InputError, check_names, suggest, warn
from ...frame.categories import grouped
from ...frame.experiment.groups import Design
from ...frame.schema import REQUIRED
from ...frame.select import select_rows
from .. import compat
from .series import LOOKS, Panel, Series
from .settings import AxisHints, Origin
from .statistic import Selection, Statistic

_ITEM = "rlgg item"


class Source(NamedTuple):
    """A layer's data, and the mapping that is evaluated on it."""

    # What errors call the layer.
    name: str
    data: pd.DataFrame
    mapping: Mapping[str, Any]
    plot: ggplot

    def evaluate(self) -> pd.DataFrame:
        if not self.mapping:
            return self.data[[]]
        if not len(self.data):
            raise InputError(f"{self.name} has no rows to draw. Check any filter.")
        try:
            return compat.evaluate_mapping(self.mapping, self.data, self.plot)
        except Exception as error:
            named = [v for v in self.mapping.values() if isinstance(v, str)]
            unknown = [v for v in named if v not in self.data and v in str(error)]
            hint = suggest(unknown[0], self.data.columns) if unknown else ""
            raise InputError(f"{self.name}: {error}. {hint}") from error

    def facet_columns(self) -> pd.DataFrame:
        """The facet's variables that this data can supply, expressions included."""
        columns = pd.DataFrame(index=self.data.index)
        for name in compat.facet_names(self.plot.facet):
            if name in self.data:
                columns[name] = self.data[name]
            elif not name.isidentifier() and name not in _columns_of(self.plot):
                try:
                    found = compat.evaluate_mapping({"x": name}, self.data, self.plot)
                    columns[name] = found["x"]
                except Exception as error:
                    if not isinstance(error.__cause__, NameError):
                        raise
        return columns


class Intake(NamedTuple):
    """A row of aesthetics and of facet values for each run, or for each annotation."""

    aesthetics: pd.DataFrame = pd.DataFrame()
    facets: pd.DataFrame = pd.DataFrame()
    runs: Sequence[RunPoints] = ()
    # Where x is discrete, the runs' x are codes of these categories.
    categories: pd.Index | None = None

    def items(self, plot: Any) -> pd.DataFrame:
        """The rows that plotnine puts into panels, of which each may get several."""
        items = self.facets.assign(**{_ITEM: np.arange(len(self.facets))})
        for name in compat.facet_names(plot.facet):
            # plotnine would fill in a missing column by running its name as code.
            is_code = not name.isidentifier() or iskeyword(name)
            if is_code and name not in items and name in _columns_of(plot):
                items = items.merge(plot.data[[name]].drop_duplicates(), how="cross")
        return items

    def series(self, placed: pd.DataFrame, quantities: Sequence[str]) -> list[Series]:
        """The series of each panel of the placed items, in the order of the legend."""
        table = self.aesthetics.reset_index(drop=True)
        looks = packing.records(table)
        # As categories, numbers and words in one column have an order.
        in_legend = table.astype("category").sort_values([*table], kind="stable")
        rank = in_legend.index.argsort()
        pairs = zip(map(int, placed["PANEL"]), placed[_ITEM], strict=True)
        singles = [
            Series("", panel, looks[item], tuple(self.runs[item : item + 1]))
            for panel, item in sorted(pairs, key=lambda pair: (pair[0], rank[pair[1]]))
        ]
        panels = grouped(singles, lambda single: single.panel).values()
        return [series for own in panels for series in _joined(own, quantities)]


def _joined(singles: Sequence[Series], quantities: Sequence[str]) -> list[Series]:
    """One panel's runs as series, each named by what tells it from the others."""
    varying = [n for n in quantities if len({s.columns.get(n) for s in singles}) > 1]

    def key(one: Series) -> tuple[str, ...]:
        values = *one.aesthetics.values(), *map(one.columns.get, varying)
        return tuple(map(str, values))

    series = []
    for first, *rest in grouped(singles, key).values():
        parts = [value for name, value in first.aesthetics.items() if name in LOOKS]
        parts += [first.columns[name] for name in varying]
        name = ", ".join(dict.fromkeys(map(str, parts or [first.metric])))
        runs = tuple(run for one in (first, *rest) for run in one.runs)
        series.append(replace(first, name=name, runs=runs))
    return series


def take_rows(source: Source) -> Intake:
    """The distinct rows of an annotation's table."""
    values, facets = source.evaluate(), source.facet_columns()
    columns = [frame[name] for frame in (values, facets) for name in frame]
    first = packing.first_rows(packing.split_rows(columns, len(values)))
    return Intake(values.iloc[first], facets.iloc[first].reset_index(drop=True))


def take_runs(
    source: Source, statistic: Statistic, selection: Selection, carried: Collection[str]
) -> Intake:
    """Split the data wherever its run, look, panel or quantity changes.

    `carried` names aesthetics, such as a label, that tell series apart as looks do.
    """
    source = source._replace(data=select_rows(source.data, selection.tests))
    data, origin, task = source.data, Origin.of(source.plot), statistic.task
    check_names("task", filter(None, [task]), data.columns, "column")
    values, facets = source.evaluate(), source.facet_columns()
    points, categories = _points(source, values, statistic.spread)
    looks = values.filter([*LOOKS, *carried])
    apart = data.filter(list({*origin.quantities, *selection.wanted, task}))
    tables = looks, points.filter(["run"]), apart, facets
    keys = [table[name] for table in tables for name in table]
    runs = packing.pack_runs(data, points, keys, _design(source, statistic), task)
    kept = selection.matches([run.columns for run in runs], selection.wanted)

    restarts = origin.restarts
    if not restarts and "run" in points and categories is None:
        restarts = packing.restart_positions(data, points["run"], points["x"])
    runs = list(compress(runs, kept))
    if restarts:
        runs = [replace(run, restarts=restarts.get(run.name, ())) for run in runs]
    first = [run.first_row for run in runs]
    facets = facets.iloc[first].reset_index(drop=True)
    return Intake(looks.iloc[first], facets, runs, categories)


def _points(
    source: Source, values: pd.DataFrame, spread: str | None
) -> tuple[pd.DataFrame, pd.Index | None]:
    """The columns to pack, and the categories that x stands for if it is discrete."""
    layer, data, mapping = source.name, source.data, source.mapping
    for name in sorted({"x", "y"} - set(values)):
        raise InputError(f"{layer} needs aes({name}=...). Map it to a column.")
    x, y, points = values["x"], values["y"], values.filter(["x", "y", "run"])
    if x.dtype.kind in "mM" or not is_numeric_dtype(y):
        name = "x" if is_numeric_dtype(y) else "y"
        raise InputError(
            f"{layer} needs numbers for {name}, but {mapping[name]!r} holds "
            f"{values[name].dtype}. Convert it, or map another column. For names down "
            "the side, map them to x and add coord_flip()."
        )
    if "weight" in values:
        warn(
            f"{layer} gives every run the same weight, whatever aes(weight=) says. "
            "For groups of runs that weigh the same, name their column in task=."
        )
    if "run" not in points and "run" in data:
        points["run"] = data["run"]
    if spread is not None:
        numbers = data.iloc[:0].select_dtypes("number").columns
        check_names("spread", [spread], numbers, "column of numbers")
        points["spread"] = data[spread]
    if is_numeric_dtype(x) and x.dtype.kind != "b":
        unit = AxisHints.of(source.plot).x_unit
        only_grows = str(mapping["x"]) == "step" or unit == "time"
        if not only_grows and "step" in data and is_numeric_dtype(data["step"]):
            points["step"] = data["step"]
        return points, None
    if hasattr(scale := source.plot.scales.get_scales("x"), "trans"):
        raise InputError(
            f"{layer}'s x, {mapping['x']!r}, holds names, and {type(scale).__name__} "
            "needs numbers. Leave the scale out."
        )
    if missing := x.isna().sum():
        warn(
            f"{layer} leaves out {missing:,} rows that have no {mapping['x']!r}. Fill "
            "them in to give them a place on the axis."
        )
    names = pd.Categorical(x)
    return points.assign(x=names.codes), names.categories


def _design(source: Source, statistic: Statistic) -> Design | None:
    """Only in a tidy frame are the other columns known to describe runs."""
    if not set(REQUIRED) <= set(source.data):
        return None
    drawn = [*map(source.mapping.get, ("x", "y", "run")), statistic.spread]
    ignore = {name for name in drawn if isinstance(name, str)} - {"run", statistic.task}
    return Design.of(source.data, task=statistic.task, ignore=ignore)


def _columns_of(plot: ggplot) -> Collection[str]:
    return getattr(plot.data, "columns", ())


def panels_in(layout: Any, series: Iterable[Series] = ()) -> list[Panel]:
    """A built plot's panels, each with its share of some series."""
    by_panel, panels = grouped(series, lambda one: one.panel), []
    for row in packing.records(layout.layout):
        number, scale = int(row["PANEL"]), layout.panel_scales_x[row["SCALE_X"] - 1]
        columns = {n: row[n] for n in compat.facet_names(layout.facet) if n in row}
        has_names = isinstance(scale, scale_discrete) and not scale.is_empty()
        limits = scale.final_limits if has_names else ()
        names: Any = dict(enumerate(map(str, limits or ()), start=1))
        panels.append(Panel(number, columns, tuple(by_panel.get(number, ())), names))
    return panels


def on_discrete_axis(panel: Panel, categories: pd.Index) -> Panel:
    """A panel whose runs have each category's place on its axis, and not its code."""
    place = {name: position for position, name in panel.categories.items()}
    # The last is for the code -1, of a row that has no category.
    places = np.array([*(place.get(str(name), np.nan) for name in categories), np.nan])
    moved = [
        one.with_runs(replace(run, x=places[run.x.astype(int)]) for run in one.runs)
        for one in panel.series
    ]
    return replace(panel, series=tuple(one for one in moved if one.runs))
