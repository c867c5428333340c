"""The bridge to stock geoms: a statistic's marks become an ordinary layer's rows."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from plotnine import geoms, ggplot
from plotnine.mapping.aes import POSITION_AESTHETICS
from plotnine.scales.scale_discrete import scale_discrete

from ...analysis.curve import warn_if_sorted
from ...errors import InputError
from .. import compat
from ..compat import after_stat_of, before_stat
from ..compute.intake import Source
from ..compute.layer import DATA_X, SERIES, ClippedLayer, Layer, curve_layers
from ..compute.record import paint_of, positions_in
from ..compute.series import LOOKS, Looks, Mark, Series, in_order_of
from ..compute.statistic import series_in
from ..style.looks import Look, ink_on
from .lines import CurveLine

_ROW = "rlgg row"
# The geoms that put their points in the order of x.
_SORTING = (geoms.geom_line, geoms.geom_step, geoms.geom_ribbon, geoms.geom_smooth)


class StockLayer(Layer, ClippedLayer):
    """A stock geom and position, over a statistic that is computed in data units."""

    is_stock = True
    # The looks that the statistic returned itself, which no scale may change.
    _literal: Collection[str] = ()
    # The look of each key of the colour legend.
    _key_looks: Sequence[Any] = ()

    @property
    def is_text_on_tiles(self) -> bool:
        """Text has no fill of its own, so a computed one is what it stands on."""
        is_text = isinstance(self.geom, geoms.geom_text)
        is_bare = is_text and "fill" not in self.geom.DEFAULT_AES
        return is_bare and "fill" in after_stat_of(self.mapping)

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        mapping = before_stat(self.mapping)
        for name in self.result.intake.aesthetics.columns:
            if isinstance(mapping[name], str) and mapping[name] == str(mapping["y"]):
                raise InputError(
                    f"{self.name} averages {mapping[name]!r}, so {name} cannot show "
                    f"each run's own. For the mean, map aes({name}=after_stat('y'))."
                )

    def has_own_input(self, plot: ggplot) -> bool:
        """Only where its own mapping would split or move the curves that are drawn."""
        own, columns = before_stat(self.geom.mapping), set(self.data.columns)
        if self.geom.data is not None or own.keys() & {"x", "y", "run"}:
            return True
        shown = set(compat.facet_names(plot.facet))
        for part in curve_layers(plot):
            mapping = before_stat(plot.mapping) | before_stat(part.geom.mapping)
            shown |= {str(mapping[name]) for name in LOOKS if name in mapping}
        return bool(_names_in(own) & columns - shown)

    def carried(self) -> Collection[str]:
        wanted = self.geom.aesthetics() & before_stat(self.mapping).keys()
        return sorted(wanted - set(LOOKS) - POSITION_AESTHETICS)

    def map_statistic(self, plot: ggplot) -> None:
        super().map_statistic(plot)
        self._series = list(series_in(self.result.panels))
        if not self.result.marks:
            self.data = pd.DataFrame({"PANEL": np.array([], int)})
            return
        if isinstance(self.geom, _SORTING) and self.statistic.source == "runs":
            runs = (run for series in self._series for run in series.runs)
            warn_if_sorted(runs, f"{type(self.geom).__name__}, unlike geom_path,")
        self._table = table = self._tabulate(plot)
        self._given = {*table.columns, *self.geom.aes_params}
        # A position would stack by ymax, and the axis would cover it, though unseen.
        shown = self.geom.aesthetics() - set(self._literal) | {"PANEL", SERIES}
        shown |= {"fill"} if self.is_text_on_tiles else set()
        rows = table[[name for name in table.columns if name in shown]].copy()
        rows[_ROW], rows[DATA_X] = table.index, table.get("x", np.nan)
        mapped = self.mapping.keys() & set(rows.columns)
        self.add_scales(plot, rows, sorted(mapped - POSITION_AESTHETICS))
        edges = rows.columns.intersection(["ymin", "ymax"])
        if "y" in rows:  # A point with no interval is still drawn.
            rows = rows.assign(**{name: rows[name].fillna(rows["y"]) for name in edges})
        else:  # A bare interval is left out, but its row keeps its place in a dodge.
            self.geom.params["na_rm"] = self.stat.params["na_rm"] = True
        with np.errstate(all="ignore"):
            self.data = plot.scales.transform_df(rows.copy())
        # An edge that a log axis cannot show runs off the panel.
        is_off = self.data[edges].isna() & rows[edges].notna()
        self.data[edges] = self.data[edges].mask(is_off, -np.inf)

    def compute_position(self, layout: Any) -> None:
        if len(self.data):
            self.move(self._series, layout)

    def finish_statistics(self) -> None:
        super().finish_statistics()
        for name in self._literal:
            own = self.data[_ROW].map(self._table[name])
            self.data[name] = own.where(own.notna(), self.data[name])

    def mapped_looks(self) -> Iterator[tuple[Series, Mapping[Any, Any]]]:
        rows: dict[Any, Any] = {}
        if len(self.data):
            firsts = self.data.drop_duplicates(SERIES).set_index(SERIES)
            given = firsts.filter([*self._given & {"color", "fill", "linetype"}])
            rows = given.to_dict("index")
        return ((s, rows.get(i, {})) for i, s in enumerate(self.result.series))

    def take_looks(self, looks: Looks, plot: ggplot) -> None:
        super().take_looks(looks, plot)
        if not len(self.data):
            return
        own = [looks.by_series[series] for series in self._series]
        self.data = self._in_looks(self.data, [own[i] for i in self.data[SERIES]])
        by_name = {s.color_name: looks.by_series[s] for s in self._series}
        scale = plot.scales.get_scales("color") or plot.scales.get_scales("fill")
        breaks = scale.get_bounded_breaks() if scale and None not in by_name else []
        self._key_looks = [by_name.get(str(name)) for name in breaks]

    def use_defaults(self, data: pd.DataFrame, *args: Any, **options: Any) -> Any:
        """plotnine also asks here for the legend's keys, one row for each break."""
        is_colour_key = "PANEL" not in data and {"color", "fill"} & set(data.columns)
        data, keys = super().use_defaults(data, *args, **options), self._key_looks
        if is_colour_key and all(keys) and len(keys) == len(data):
            return self._in_looks(data, keys)
        return data

    def records(self, plot: ggplot) -> Iterator[tuple[int, dict[str, Any]]]:
        """The statistic's own numbers, whatever a position or a limit did with them."""
        if not len(self.data):
            return
        drawn = self.data.drop_duplicates(_ROW).set_index(_ROW)
        paints = pd.DataFrame(paint_of(self, drawn), drawn.index)
        for _, rows in self._table.groupby(SERIES):
            series = self._series[rows[SERIES].iloc[0]]
            record = {"series": series.name, "n": rows.get("n", np.nan)}
            if "label" in rows:
                text = self.geom.params.get("format_string") or "{}"
                record["label"] = list(map(text.format, rows["label"]))
            own: Any = dict(paints.reindex(rows.index).reset_index(drop=True))
            yield series.panel, record | positions_in(rows) | own

    def _in_looks(self, rows: pd.DataFrame, looks: Sequence[Look]) -> pd.DataFrame:
        """Rows in their series' looks, wherever the layer itself sets nothing."""
        defaults = self.geom.DEFAULT_AES
        columns: dict[str, list[Any]] = {}
        if self.is_text_on_tiles:
            columns["color"] = [ink_on(fill) for fill in rows["fill"]]
        elif not defaults.get("color"):
            columns["fill"] = [look.color for look in looks]
        elif "fill" not in self.mapping and not self.result.context.has_bars:
            columns["color"] = [look.color for look in looks]
        columns["alpha"] = [defaults.get("alpha", 1) * look.alpha for look in looks]
        if any(look.marked for look in looks):
            columns["shape"] = [look.marker if look.marked else "o" for look in looks]
        if isinstance(self.geom, geoms.geom_path | geoms.geom_smooth):
            columns["linetype"] = [look.linetype for look in looks]
            columns["size"] = [defaults["size"] * look.width for look in looks]
        unset = columns.keys() & defaults.keys() - self._given - self.mapping.keys()
        return rows.assign(**{n: pd.Series(columns[n], rows.index) for n in unset})

    def _tabulate(self, plot: ggplot) -> pd.DataFrame:
        """A row for each point, in which `SERIES` is the index of its series."""
        index: Any = {one: number for number, one in enumerate(self._series)}
        marks = self.result.marks
        parts = (_rows_of(m).assign(**{SERIES: index[m.series]}) for m in marks)
        table, late = pd.concat(parts, ignore_index=True), after_stat_of(self.mapping)
        looks = self.geom.aesthetics() - POSITION_AESTHETICS - {"group"}
        self._literal = looks & {*LOOKS} & {*table} - {*late, *self.geom.aes_params}

        shared = self._shared_columns(plot)
        if self.result.series:
            by_series = self.series_rows(plot)
        else:  # It follows the series that other layers draw.
            early = {n: e for n, e in before_stat(self.mapping).items() if n in looks}
            by_series = Source(self.name, shared, early, plot).evaluate()
            by_series = by_series.assign(PANEL=[s.panel for s in self._series], group=0)
        table = _joined(table, by_series)
        known = _joined(table, shared.filter(list(_names_in(late))))
        known = known.drop(columns=["PANEL", SERIES])
        found = Source(f"{self.name}'s after_stat", known, late, plot).evaluate()
        table[found.columns] = found
        groups = table.groupby([SERIES, "group"], observed=True, dropna=False)
        table["group"] = groups.ngroup()

        for name in sorted(self.geom.REQUIRED_AES - {*table, *self.geom.aes_params}):
            raise InputError(
                f"{type(self.geom).__name__} needs {name}, which {self.name} does not "
                f"compute. Map it, as in aes({name}=after_stat('y'))."
            )
        for name in table.columns.intersection(list(POSITION_AESTHETICS)):
            if not is_numeric_dtype(table[name]):
                table[name] = self._on_discrete_axis(table, name, plot)
        return table

    def _shared_columns(self, plot: ggplot) -> pd.DataFrame:
        """A row for each series, with the columns of the data in which its runs agree.

        What the curves map comes too, under its expression, since the runs may not
        agree in the columns behind that, and a remainder has no runs at all.
        """
        rows: dict[Series, dict[str, Any]] = {one: {} for one in self._series}
        kinds = dict(self.result.columns)
        for curves in curve_layers(plot):
            for name, column in dict(curves.result.intake.aesthetics).items():
                expression = str(before_stat(curves.mapping)[name])
                kinds[expression] = column
                for one in (one for one in curves.result.series if one in rows):
                    rows[one][expression] = one.aesthetics[name]
        for one, row in rows.items():
            for name, value in one.columns.items():
                if len({str(run.columns[name]) for run in one.runs}) == 1:
                    row[name] = value
        shared = pd.DataFrame(list(rows.values()))
        for name, column in kinds.items():
            if name in shared and column.dtype == "category":
                order = column.cat.categories
                shared[name] = in_order_of(column, list(shared[name]), order)
        return shared.drop(columns=["step", "value"], errors="ignore")

    def _on_discrete_axis(self, table: pd.DataFrame, name: str, plot: ggplot) -> Any:
        """Names as positions, which plotnine works out only before a statistic."""
        axis, panels = name[0], table.groupby("PANEL")[name]
        scales = {n: getattr(plot.layout.get_scales(n), axis) for n in table["PANEL"]}
        for number, names in panels:
            if not isinstance(scales[number], scale_discrete):
                raise InputError(
                    f"{self.name} computes names for {name}, whose axis is one of "
                    f"numbers. Add scale_{axis}_discrete()."
                )
            scales[number].train(names)
        places = pd.Series(np.nan, table.index)
        for number, names in panels:
            places[names.index] = scales[number].map(names)
        return places


def _names_in(mapping: Mapping[str, Any]) -> set[str]:
    """The columns that the expressions of an `aes()` may use."""
    expressions = [value for value in mapping.values() if isinstance(value, str)]
    return {*expressions, *re.findall(r"\w+", " ".join(expressions))}


def _rows_of(mark: Mark) -> pd.DataFrame:
    if isinstance(mark, CurveLine):
        # A ribbon would break between the steps at which a bootstrap was run.
        return pd.DataFrame(mark.curve.columns(filled=True))
    return pd.DataFrame(mark.numbers())


def _joined(table: pd.DataFrame, by_series: pd.DataFrame) -> pd.DataFrame:
    """The table with those columns of its series that it lacks."""
    new = by_series[by_series.columns.difference(table.columns, sort=False)]
    return table.join(new.iloc[table[SERIES]].reset_index(drop=True))
