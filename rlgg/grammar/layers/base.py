"""What every geom of rlgg's has in common, and the layer that draws it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from plotnine import aes, ggplot, position_dodge, position_identity
from plotnine.geoms.geom import geom
from plotnine.layer import layer

from ...errors import InputError, warn
from ...frame.categories import grouped
from .. import compat
from ..compat import after_stat_of
from ..compute.intake import Source
from ..compute.layer import DATA_X, SERIES, Layer
from ..compute.record import as_hex
from ..compute.series import LOOKS, Looks, Mark, Series
from ..compute.statistic import Statistic, Where, check_where, series_in
from ..draw.canvas import Canvas
from ..plot import promote
from ..style.looks import Look, line_style, marker_size, stroke_of, with_aesthetics
from ..style.style import Style

# plotnine dodges each x by itself, which is slow, and the shift seldom changes.
_MOST_DODGED = 200
_BAR_WIDTH = 0.9
M = TypeVar("M", bound=Mark)


class Geom(geom, Generic[M]):
    """Draws the marks of a statistic on a `Canvas`, and computes nothing."""

    # None leaves an aesthetic to the theme and the series' role.
    DEFAULT_AES = dict.fromkeys(("color", "linetype", "size", "alpha"))
    DEFAULT_PARAMS = {"stat": "identity", "position": "identity", "na_rm": False}  # noqa: RUF012

    takes_position: ClassVar[bool] = False
    names_series = False
    draws_areas = False

    def __init__(
        self,
        statistic: Statistic,
        mapping: aes | None,
        data: Any,
        where: Where,
        **options: Any,
    ) -> None:
        name = type(self).__name__
        is_moved = options.get("position", "identity") != "identity"
        if "stat" in options or (is_moved and not self.takes_position):
            raise InputError(
                f"{name} has its own statistic, and stays with the lines it marks. "
                "Leave out stat=, and give any position= to geom_curve."
            )
        self.statistic, self.where = statistic, check_where(where)
        options.setdefault("inherit_aes", statistic.source != "table")
        options.setdefault("show_legend", None if statistic.source == "runs" else False)
        super().__init__(mapping, data, **options)
        # A wrong argument is refused here, whichever plotnine is installed.
        compat.layer_of(self)

    def draw_mark(self, mark: M, canvas: Canvas) -> None:
        raise NotImplementedError

    def draw_marks(self, marks: Sequence[M], canvas: Canvas) -> None:
        """Draw one panel."""
        for mark in marks:
            self.draw_mark(mark, canvas.following(mark.series))

    def leader(self, plot: ggplot) -> layer | None:
        """A stock layer whose position the geom's own data should share."""
        return None

    def plain_look(self, style: Style) -> Look:
        """The look of a series to which no colour is mapped."""
        return Look(style.palette[0])

    def look(self, mark: M, looks: Looks, **changes: Any) -> Look:
        """A mark's look: its series', then `changes`, then this geom's arguments."""
        style = looks.style
        look = looks.by_series[mark.series] if mark.series else self.plain_look(style)
        return with_aesthetics(replace(look, **changes), self.aes_params, style)

    def __radd__(self, plot: ggplot) -> ggplot:
        stock, name = compat.layer_of(self), type(self).__name__
        plot += MarkLayer.of(stock, self.statistic, self.where, name)
        return promote(plot)

    def draw_legend(self, data: pd.Series, da: DrawingArea, lyr: Any) -> DrawingArea:  # type: ignore[override]
        looks, given = lyr.looks, dict(data.dropna())
        name = next((n for n in LOOKS if n in given and n in lyr.mapping), "")
        # Keys come in the order of the scale's breaks.
        scale = lyr.result.plot.scales.get_scales(name)
        value = scale.get_bounded_breaks()[data.name] if scale else None
        owners = [s for s in lyr.result.series if s.aesthetics.get(name) == value]
        colors = {looks.by_series[series].color for series in owners}
        look = Look(colors.pop() if len(colors) == 1 else looks.style.colors.text)
        if name in ("color", "fill"):
            if not owners and not isinstance(value, Real):
                return da
            look = replace(looks.by_series[owners[0]], fill=None) if owners else look
            if "linetype" in lyr.mapping:
                look = replace(look, linetype="solid")
            if name == "fill" and "color" in lyr.mapping and not self.draws_areas:
                look = replace(look, linetype="none", marked=False)
        look = with_aesthetics(look, given, looks.style)
        self.draw_key(look, da, looks.style, owners[0] if owners else None)
        return da

    def draw_key(
        self, look: Look, area: DrawingArea, style: Style, series: Series | None
    ) -> None:
        """Draw a legend's sample of a look, which may be that of a series."""
        x = [0, area.width / 2, area.width]
        line = Line2D(x, [area.height / 2] * 3, **line_style(look, style))
        if look.marked:
            line.set(marker=look.marker, markevery=[1])
            line.set_markersize(marker_size(look.marker, style))
            line.set_markeredgewidth(stroke_of(look.marker))
        area.add_artist(line)


class MarkLayer(Layer):
    """Has one of rlgg's geoms draw its statistic's marks."""

    geom: Any
    _width: float | None = None

    def plain_look(self, style: Style) -> Look:
        return self.geom.plain_look(style)

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        self.names_series = self.geom.names_series and self.where is None
        self.draws_areas = self.geom.draws_areas
        leader = self.geom.leader(plot) if self.result.intake.runs else None
        if leader and isinstance(self.position, position_identity):
            self.position = leader.position
            self._width = leader.geom.params.get("width")

    def map_statistic(self, plot: ggplot) -> None:
        super().map_statistic(plot)
        self._rows = rows = self.series_rows(plot)
        for name, expression in after_stat_of(self.mapping).items():
            if (values := self._for_each_series(name, expression, plot)) is not None:
                rows[name] = values
                self.add_scales(plot, rows, [name])
        self.data = plot.scales.transform_df(rows.copy())

    def setup_data(self) -> None:
        pass

    def compute_position(self, layout: Any) -> None:
        series = [s for s in series_in(self.result.panels) if s.curve is not None]
        if isinstance(self.position, position_identity) or not series:
            return
        looks, self.data = self.data, self._points(series, layout)
        self.move(series, layout)
        self.data = looks

    def draw(self, layout: Any, coord: Any) -> None:
        for panel, marks in grouped(self.result.marks, lambda mark: mark.panel).items():
            self.geom.draw_marks(marks, Canvas(self, panel))

    def records(self, plot: ggplot) -> Iterator[tuple[int, dict[str, Any]]]:
        values: dict[Any, float] = {}  # What each series' continuous colour shows.
        for part in (part for part in plot.layers if isinstance(part, MarkLayer)):
            shown = part._rows.filter(["fill", "color"]).select_dtypes("number")
            for name in shown:
                values |= dict(zip(part.result.series, shown[name], strict=True))
        for mark in (mark for mark in self.result.marks if mark.is_recorded):
            record = mark.numbers()
            if mark.layer:
                record["layer"] = mark.layer
            if mark.series is not None:
                record |= {"series": mark.series.name, "value": values.get(mark.series)}
            if self.looks is not None:
                record["color"] = as_hex(self.geom.look(mark, self.looks).color)
            yield mark.panel, record

    def _for_each_series(self, name: str, expression: Any, plot: ggplot) -> Any:
        """An `after_stat` look, which must have one value along each line."""
        series = self.result.series
        tables = [pd.DataFrame(one.curve.columns()) for one in series if one.curve]
        if name in self.geom.DEFAULT_AES and 0 < len(tables) == len(series):
            table = pd.concat(tables, keys=range(len(series))).dropna(subset="y")
            values = Source(self.name, table, {name: expression}, plot).evaluate()[name]
            if (values.groupby(level=0).nunique() <= 1).all():
                return values.groupby(level=0).first().reindex(range(len(series)))
        if name in self.geom.mapping or self.statistic.source == "runs":
            geom = {"label": "text"}.get(name, "line" if name not in LOOKS else "point")
            warn(
                f"{self.name} takes after_stat() only for a look that is the same "
                f"along each line, so {name} is left as it was. Write rl.stat_curve("
                f"aes({name}=after_stat({expression!r})), geom={geom!r})."
            )
        return None

    def _points(self, series: Sequence[Series], layout: Any) -> pd.DataFrame:
        """The curves' points on their scales, as a stock position takes them."""
        parts = []
        for index, one in enumerate(series):
            assert one.curve is not None
            scales, x, y = layout.get_scales(one.panel), one.curve.x, one.curve.y
            with np.errstate(all="ignore"):
                scaled = {"x": scales.x.transform(x), "y": scales.y.transform(y)}
            own = {"PANEL": one.panel, "group": index, SERIES: index, DATA_X: x}
            parts.append(pd.DataFrame(scaled | own))
        rows = pd.concat(parts, ignore_index=True)
        places = np.unique(rows["x"][np.isfinite(rows["x"])])
        if isinstance(self.position, position_dodge):
            # A point with no height keeps its place beside the others.
            rows["y"] = 0.0
            rows = rows[rows["x"].isin(places[:: len(places) // _MOST_DODGED + 1])]
        rows = rows[np.isfinite(rows["x"] + rows["y"])]
        is_discrete = any(panel.categories for panel in self.result.panels)
        gap = 1 if is_discrete or len(places) < 2 else np.diff(places).min()
        half = (self._width or _BAR_WIDTH * gap) / 2
        return rows.assign(xmin=rows["x"] - half, xmax=rows["x"] + half)


def require_number(name: str, value: Any) -> float:
    if isinstance(value, Real) and not math.isnan(value):
        return float(value)
    raise InputError(f"{name} is {value!r}. Give a number.")


def check_span(start: Any, end: Any) -> tuple[float, float]:
    start = require_number("A span's start", start)
    end = require_number("A span's end", end)
    if end < start:
        raise InputError(f"A span from {start:g} to {end:g} runs backwards. Swap them.")
    return start, end
