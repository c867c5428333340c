"""The plotnine layer under every rlgg geom.

plotnine sees one row for each series, which carries its aesthetics and its panel. The
points stay beside that frame, in data units, so no scale or limit can drop or bend
them before a statistic is computed, and no cost grows with them after packing.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from plotnine import ggplot
from plotnine.layer import layer

from ..analysis.curve import summarize
from ..frame.errors import InputError, suggest
from . import hooks, packing
from .looks import linetype_scale
from .selection import Selection, rows_of
from .series import Mark, Panel, Run, Series
from .settings import Settings, settings_of

if TYPE_CHECKING:
    from .geoms.base import Geom

# The aesthetics that make runs into different series.
LOOKS = ("color", "fill", "linetype", "shape", "alpha", "size", "group")
_ITEM = "rlgg item"


@dataclass
class Result:
    """What a layer has worked out. Copies of a built plot share it."""

    settings: Settings
    runs: list[Run] = field(default_factory=list)
    # A row for each run, or for each row of an annotation's table.
    aesthetics: pd.DataFrame = field(default_factory=pd.DataFrame)
    panels: list[Panel] = field(default_factory=list)
    # The series that this layer made, in the order of the layer's frame.
    series: list[Series] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    # Set just before drawing.
    scene: Any = None

    def __deepcopy__(self, memo: dict[int, object]) -> Result:
        return self


class Layer(layer):
    geom: Geom
    result: Result

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        self.result = Result(settings_of(plot))
        geom = self.geom
        has_own_input = geom.data is not None or bool(geom.mapping)
        has_curves = any(part.geom.SOURCE == "runs" for part in rlgg_layers(plot))
        if geom.SOURCE == "runs" or (
            geom.SOURCE == "curves" and (has_own_input or not has_curves)
        ):
            self._pack_runs(plot)
        elif geom.SOURCE == "table" and has_own_input:
            self._pack_table(plot)
        else:
            self.data = pd.DataFrame()

    def _pack_runs(self, plot: ggplot) -> None:
        data = self.data
        values = self._evaluate(plot, required=("x", "y"))
        facets = _facet_columns(data, plot)
        if "run" not in values and "run" in data:
            values["run"] = data["run"]
        selection = Selection(self.geom.where, self.result.settings)
        apart = self._apart()
        spread = self.geom.spread_column(data)
        split_by = [*apart, *selection.wanted, *self.geom.split_columns(data)]
        groups = packing.split_rows(
            [values[name] for name in (*LOOKS, "run") if name in values]
            + [data[name] for name in split_by if name in data]
            + [facets[name] for name in facets],
            len(data),
        )
        first = packing.first_rows(groups)
        rows = data.iloc[first].to_dict("records")
        selection.check(rows)
        kept = [i for i, row in enumerate(rows) if selection.keeps(row)]
        first, groups = [first[i] for i in kept], [groups[i] for i in kept]

        heads = values.iloc[first].reset_index(drop=True)
        names = heads["run"].astype(str) if "run" in heads else [""] * len(heads)
        restarts = self.result.settings.restarts
        if not restarts and "attempt" in data and "run" in values:
            restarts = packing.restart_positions(
                values["run"], data["attempt"], values["x"]
            )
        points = packing.traces(values["x"], values["y"], groups)
        for index, name, trace, group in zip(kept, names, points, groups, strict=True):
            logged = None
            if spread is not None:
                logged = next(packing.traces(values["x"], spread, [group])).finite()
            self.result.runs.append(
                Run(name, trace, logged, rows[index], restarts.get(name, ()))
            )
        self._hold(heads[[name for name in LOOKS if name in heads]], facets.iloc[first])

    def _pack_table(self, plot: ggplot) -> None:
        values, facets = self._evaluate(plot), _facet_columns(self.data, plot)
        columns = [frame[name] for frame in (values, facets) for name in frame]
        first = packing.first_rows(packing.split_rows(columns, len(values)))
        self._hold(values.iloc[first], facets.iloc[first])

    def _hold(self, aesthetics: pd.DataFrame, facets: pd.DataFrame) -> None:
        self.result.aesthetics = aesthetics.reset_index(drop=True)
        self.data = facets.reset_index(drop=True)
        self.data[_ITEM] = np.arange(len(aesthetics))

    def _evaluate(self, plot: ggplot, required: tuple[str, ...] = ()) -> pd.DataFrame:
        geom_name = type(self.geom).__name__
        if not len(self.data):
            raise InputError(
                f"{geom_name} has no rows to draw. Check the data's filter."
            )
        try:
            values = hooks.evaluate_mapping(self.mapping, self.data, plot)
        except Exception as error:
            named = (v for v in self.mapping.values() if isinstance(v, str))
            wrong = next(
                (v for v in named if v not in self.data and v in str(error)), ""
            )
            hint = f" {suggest(wrong, self.data.columns)}" if wrong else ""
            raise InputError(f"{geom_name}: {error}.{hint}") from error
        for name in required:
            if name not in values:
                raise InputError(
                    f"{geom_name} needs aes({name}=...). Map it to a column."
                )
            if not is_numeric_dtype(values[name]):
                raise InputError(
                    f"{geom_name} needs numbers for {name}, but {self.mapping[name]!r} "
                    f"holds {values[name].dtype}. Convert it, or map another column."
                )
        return values

    def _apart(self) -> tuple[str, ...]:
        return ("metric", *self.result.settings.apart)

    def compute_aesthetics(self, plot: ggplot) -> None:
        result = self.result
        result.panels = panels_of(plot)
        if _ITEM not in self.data:
            return
        members: dict[tuple[Any, ...], list[int]] = {}
        looks = result.aesthetics.to_dict("records") or [{}] * len(result.aesthetics)
        for item, panel in zip(self.data[_ITEM], self.data["PANEL"], strict=True):
            columns = result.runs[item].columns if result.runs else {}
            quantity = [columns[name] for name in self._apart() if name in columns]
            key: tuple[Any, ...] = (
                int(panel),
                *map(str, [*looks[item].values(), *quantity]),
            )
            members.setdefault(key, []).append(item)
        rank = _ranks(result.aesthetics)
        for key, items in sorted(
            members.items(), key=lambda m: (m[0][0], rank[m[1][0]])
        ):
            runs = [result.runs[item] for item in items] if result.runs else []
            result.series.append(Series("", int(key[0]), looks[items[0]], runs))
        for panel in result.panels:
            panel.series = [s for s in result.series if s.panel == panel.number]
            _name_series(panel, self._apart())
        self._show_series(plot)
        if "linetype" in self.data and plot.scales.get_scales("linetype") is None:
            plot.scales.append(linetype_scale(self.data["linetype"]))
        plot.scales.add_defaults(self.data, {name: name for name in self.data})

    def _show_series(self, plot: ggplot) -> None:
        """Give plotnine a row for each series, for its scales and legends."""
        series = self.result.series
        drawn = [s for part in rlgg_layers(plot) for s in part.result.series]
        frame = pd.DataFrame({"PANEL": [s.panel for s in series]})
        frame["group"] = np.arange(len(series))
        for name, column in self.result.aesthetics.items():
            if name in self.geom.DEFAULT_AES and name in LOOKS:
                values = [s.aesthetics[name] for s in series]
                # A scale takes its order from the last layer that it is trained on.
                others = [s.aesthetics[name] for s in drawn if name in s.aesthetics]
                frame[name] = _like(column, values, others)
        self.data = frame

    def compute_statistic(self, layout: Any) -> None:
        if self.geom.SOURCE == "runs":
            result = self.result
            result.marks = self.geom.compute(result.panels, result.settings)
            result.series = [s for panel in result.panels for s in panel.series]

    def map_statistic(self, plot: ggplot) -> None:
        # Every curve exists by now, whatever the order of the layers.
        result = self.result
        if self.geom.SOURCE == "runs":
            self._show_series(plot)
            return
        panels = result.panels
        if result.runs:
            for series in result.series:
                series.curve = summarize([run.trace for run in series.runs])
        else:
            drawn = curve_panels(plot)
            selection = Selection(self.geom.where, result.settings)
            selection.check(rows_of(drawn))
            narrowed = [panel for panel in map(selection.narrow, drawn) if panel]
            numbers = {panel.number for panel in narrowed}
            is_table = self.geom.SOURCE == "table"
            panels = (
                [p for p in panels if p.number in numbers] if is_table else narrowed
            )
        result.marks = self.geom.compute(panels, result.settings)

    def setup_data(self) -> None:
        pass

    def compute_position(self, layout: Any) -> None:
        pass

    def draw(self, layout: Any, coord: Any) -> None:
        for panel in self.result.panels:
            marks = [mark for mark in self.result.marks if mark.panel == panel.number]
            if marks:
                canvas = self.result.scene.canvas(
                    panel.number, self.zorder, self.raster
                )
                self.geom.draw_marks(marks, canvas)


def rlgg_layers(plot: ggplot) -> Iterator[Layer]:
    return (part for part in plot.layers if isinstance(part, Layer))


def panels_of(plot: ggplot) -> list[Panel]:
    """A built plot's panels, without their series."""
    table = plot.layout.layout
    names = [name for name in hooks.facet_names(plot.facet) if name in table]
    return [
        Panel(int(row["PANEL"]), {name: row[name] for name in names})
        for row in table.to_dict("records")
    ]


def curve_panels(plot: ggplot) -> list[Panel]:
    """A built plot's panels, with the series that its curve layers draw."""
    layers = [part for part in rlgg_layers(plot) if part.geom.SOURCE == "runs"]
    series = [s for part in layers for s in part.result.series]
    panels = panels_of(plot)
    for panel in panels:
        panel.series = [s for s in series if s.panel == panel.number]
    return panels


def _facet_columns(data: pd.DataFrame, plot: ggplot) -> pd.DataFrame:
    """The facet's variables that this data can supply, expressions included."""
    columns = pd.DataFrame(index=data.index)
    for name in hooks.facet_names(plot.facet):
        if name in data:
            columns[name] = data[name]
        elif not name.isidentifier():
            try:
                columns[name] = hooks.evaluate_mapping({"value": name}, data, plot)[
                    "value"
                ]
            except Exception as error:
                if not isinstance(error.__cause__, NameError):
                    raise
    return columns


def _ranks(aesthetics: pd.DataFrame) -> dict[int, int]:
    """Each row's place in the order of the legend."""
    order = aesthetics.sort_values(list(aesthetics), kind="stable").index
    return {item: place for place, item in enumerate(order)}


def _name_series(panel: Panel, apart: tuple[str, ...]) -> None:
    rows = [s.runs[0].columns if s.runs else {} for s in panel.series]
    varying = [name for name in apart if len({row.get(name) for row in rows}) > 1]
    for series, row in zip(panel.series, rows, strict=True):
        parts = [value for name, value in series.aesthetics.items() if name in LOOKS]
        parts += [row[name] for name in varying]
        parts = parts or [row.get("metric", "")]
        series.name = ", ".join(dict.fromkeys(map(str, parts)))


def _like(column: pd.Series, values: list[Any], others: list[Any]) -> Any:
    """Values in a column's type, and so in its legend order. New ones come last."""
    if is_numeric_dtype(column) and column.dtype != bool:
        return values
    known = column.astype("category").cat.categories
    present = dict.fromkeys(value for value in values if not pd.isna(value))
    order = [v for v in known if v in present or v in others] + [
        v for v in present if v not in known
    ]
    return pd.Categorical(values, categories=order)
