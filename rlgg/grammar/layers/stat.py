"""The public statistics, which any stock geom can draw."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from plotnine import aes, geoms, ggplot
from plotnine.geoms.geom import geom as stock_geom
from plotnine.layer import layer
from plotnine.stats.stat import stat

from ...analysis.centers import Center
from ...analysis.curve import training_paths
from ...analysis.intervals import Interval
from ...analysis.smoothing import Smooth
from ...errors import InputError, suggest
from .. import compat
from ..compat import after_stat_of, geom_named, parameters_of
from ..compute.series import LOOKS, Mark, Panel, Series
from ..compute.statistic import Computed, Context, Statistic, Where, check_where
from ..plot import promote
from .curve import CurveStatistic
from .measures import curves_in
from .stock import StockLayer


class _Unsaid(str):
    """A default, which gives way to one in a subclass's `DEFAULT_PARAMS`."""


_POINT, _IDENTITY = _Unsaid("point"), _Unsaid("identity")
_OF_DISTRIBUTIONS = (geoms.geom_dotplot, geoms.geom_histogram, geoms.geom_violin)
_LAYER_OPTIONS = {"show_legend", "inherit_aes", "raster", "na_rm", "colour"}


class Stat(stat):
    """The base class for a layer of your own, computed from each series of a plot.

    Define `compute_series`, and add an instance to a chart or to any ggplot. Like every
    statistic of rlgg's it works in data units, so no scale or limit changes its result.
    An attribute `caption` becomes a clause of `describe`, and `plot_data` has its rows
    under the class's name without `stat_`.

    Parameters
    ----------
    mapping, data
        `after_stat` names the columns that `compute_series` returns. Given data, or x,
        y or further series, it measures those runs' mean in place of the drawn lines.
    geom, position
        The stock geom that draws the result, by name or by class, and its position.
    where
        `{column: value, list or function}` keeps to those panels or series.
    **params
        The geom's aesthetics and parameters, such as `size=3`, and your own, which you
        declare in `DEFAULT_PARAMS` and read from `self.params`.

    Examples
    --------
    >>> class stat_last(rl.Stat):
    ...     caption = "dots mark the final values"
    ...
    ...     def compute_series(self, curve, runs):
    ...         return curve.tail(1)
    >>> plot = rl.learning_curve({"reward": [0.1, 0.5, 0.4]}, "reward") + stat_last()
    >>> rl.plot_data(plot).query("layer == 'last'")[["x", "y"]].values.tolist()
    [[2.0, 0.4]]
    >>> rl.describe(plot)
    'Dots mark the final values.'
    """

    caption: str = ""
    _geom: stock_geom
    DEFAULT_PARAMS: dict[str, Any] = {"where": None}  # noqa: RUF012

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        geom: str | type[stock_geom] = _POINT,
        position: Any = _IDENTITY,
        where: Where = None,
        **params: Any,
    ) -> None:
        declared = self.DEFAULT_PARAMS.keys() - {"geom", "position", "na_rm"}
        own = {name: params.pop(name) for name in declared & params.keys()}
        super().__init__(mapping, data, **own)
        self.where = check_where(where)
        if geom is _POINT:
            geom = self.DEFAULT_PARAMS.get("geom", "point")
        if position is _IDENTITY:
            position = self.DEFAULT_PARAMS.get("position", "identity")
        # For geom_point(stat=...), plotnine passes a geom that has these already.
        is_bare = mapping is None and data is None and position == "identity"
        if isinstance(geom, stock_geom) and is_bare and not params:
            self._geom = geom
        else:
            self._geom = self._make_geom(geom, mapping, data, position, params)

    def compute_series(
        self, curve: pd.DataFrame, runs: pd.DataFrame
    ) -> pd.DataFrame | None:
        """The rows to draw for one series of one panel.

        Parameters
        ----------
        curve
            The drawn line: `x`, `y`, its band `ymin` and `ymax`, and `n`, the runs
            behind each point. With no curve layer, it is the runs' mean. A discrete x
            comes as its positions, from 1.
        runs
            The series' runs before smoothing: `run`, `x` and `y`.

        Returns
        -------
        pandas.DataFrame or None
            In data units. Its columns are aesthetics, such as `x` and `y`, or variables
            for `after_stat`. None draws nothing for this series.
        """
        raise InputError(
            f"{type(self).__name__} has no compute_series(self, curve, runs). Define "
            "it in a subclass of rl.Stat."
        )

    def __radd__(self, plot: ggplot) -> ggplot:
        plot += self.make_layer(compat.layer_of(deepcopy(self._geom)))
        return promote(plot)

    def make_layer(self, stock: layer) -> layer:
        """Its own kind of layer, which `geom_point(stat=...)` also gets when built."""
        name = type(self).__name__
        return StockLayer.of(stock, self._statistic(stock), self.where, name)

    def compute_layer(self, data: pd.DataFrame, layout: Any) -> pd.DataFrame:
        raise InputError(
            f"On a plain ggplot, write {type(self).__name__}(geom=...) in place of "
            "geom_...(stat=...), so that it sees the data before the scales do."
        )

    def _statistic(self, stock: layer) -> Statistic:
        return _UsersStatistic(self)

    def _make_geom(
        self, name: Any, mapping: aes | None, data: Any, position: Any, params: Any
    ) -> stock_geom:
        kind = geom_named(name)
        if kind is None or kind.__module__.startswith("rlgg."):
            raise InputError(
                f"geom={name!r} is not one of plotnine's geoms, such as 'point', "
                "'line', 'pointrange', 'col' or 'text'. Give its name or class."
            )
        if issubclass(kind, _OF_DISTRIBUTIONS):
            raise InputError(
                f"{kind.__name__} draws a distribution, from a statistic of its own. "
                f"Add {kind.__name__}() as a layer, or give a geom such as 'col'."
            )
        known = kind.aesthetics() | parameters_of(kind) | _LAYER_OPTIONS
        known = {*known, *self.DEFAULT_PARAMS} - {"stat"}
        for unknown in sorted(params.keys() - known):
            raise InputError(
                f"Neither {type(self).__name__} nor {kind.__name__} takes {unknown}=. "
                f"{suggest(unknown, sorted(known))} "
                "A Stat's own parameters are declared in its DEFAULT_PARAMS."
            )
        if issubclass(kind, geoms.geom_text) and not set(LOOKS) & set(mapping or ()):
            # Its letter would lie on the other layers' keys.
            params = {"show_legend": False} | params
        if issubclass(kind, geoms.geom_abline):
            # With no mapping, it would make up a diagonal as its data.
            mapping = mapping or aes()
        params = {"inherit_aes": True} | params  # Rules do not, and would lack x and y.
        return kind(mapping, data, stat="identity", position=position, **params)


class stat_curve(Stat):
    """The aggregate of each series' runs, for any stock geom to draw.

    It computes what `geom_curve` does: `y`, its interval `ymin` and `ymax`, and the
    number of runs `n`, in data units and before any scale. x may be discrete.

    Parameters
    ----------
    mapping, data
        `x` and `y` are required. `run`, by default the column of that name, tells runs
        apart. Without one, the rows that share an x take the place of runs.
    geom, position
        The stock geom, such as `"pointrange"`, `"col"` or `"text"`, and its position.
    smooth, center, interval, level, task, where
        As in `geom_curve`, but for `interval="runs"`.
    **aesthetics
        The geom's aesthetics and parameters, such as `size=1` or `width=0.2`.

    Examples
    --------
    >>> from plotnine import aes, ggplot, position_dodge
    >>> scores = rl.final_scores(rl.datasets.seeds(), "eval/reward")
    >>> plot = ggplot(scores, aes("env", "value", color="algo"))
    >>> plot += rl.stat_curve(geom="pointrange", position=position_dodge(0.5))
    >>> rl.describe(plot)
    'Mean of 5 runs with a 95% t interval.'
    """

    DEFAULT_PARAMS = Stat.DEFAULT_PARAMS | {
        "smooth": None,
        "center": "mean",
        "interval": "auto",
        "level": 0.95,
        "task": None,
    }

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        geom: str | type[stock_geom] = "line",
        position: Any = "identity",
        smooth: Smooth = None,
        center: Center = "mean",
        interval: Interval | None = "auto",
        level: float = 0.95,
        task: str | None = None,
        where: Where = None,
        **aesthetics: Any,
    ) -> None:
        super().__init__(
            mapping, data, geom=geom, position=position, where=where, **aesthetics
        )
        if isinstance(interval, str) and interval == "runs":
            raise InputError(
                "interval='runs' needs geom_curve. For a line for each run, map "
                "aes(group='run')."
            )
        self._curve = CurveStatistic(smooth, center, interval, level, task=task)

    def _statistic(self, stock: layer) -> Statistic:
        used = [*stock.geom.aesthetics(), *after_stat_of(stock.mapping).values()]
        has_interval = "ymin" in str(used) or "ymax" in str(used)
        return replace(self._curve, shown="interval" if has_interval else "center")


@dataclass(frozen=True, eq=False)
class _Rows(Mark):
    rows: pd.DataFrame

    def numbers(self) -> dict[str, Any]:
        return dict(self.rows.reset_index(drop=True).rename(columns=str))


@dataclass(frozen=True)
class _UsersStatistic(Statistic):
    stat: Stat

    def own_curves(self, panels: Sequence[Panel], context: Context) -> Computed:
        # With no caption, since only its author knows if the layer shows the mean.
        curves = CurveStatistic(shown="center").compute(panels, context)
        return Computed([], series=curves.series)

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        marks = []
        for series, curve in curves_in(panels):
            if not len(drawn := np.flatnonzero(~np.isnan(curve.y))):
                continue
            line = pd.DataFrame(curve.columns(filled=True)).astype({"n": int})
            line = line.iloc[drawn[0] : drawn[-1] + 1].reset_index(drop=True)
            rows = self.stat.compute_series(line, _runs_frame(series))
            if rows is not None and not isinstance(rows, pd.DataFrame):
                raise InputError(
                    f"{type(self.stat).__name__}.compute_series returned a "
                    f"{type(rows).__name__}. Return a DataFrame, as curve.loc[[i]] is."
                )
            if rows is not None and len(rows):
                marks.append(_Rows(series.panel, series, rows))
        return Computed(marks, [str(self.stat.caption or "").rstrip(".")])


def _runs_frame(series: Series) -> pd.DataFrame:
    paths = training_paths(series.runs)
    points = [(x.y, y.y) for x, y in paths] or [run.trace for run in series.runs]
    names = np.array([run.name for run in series.runs], object)
    x, y = np.hstack([np.empty((2, 0)), *points])
    sizes = [len(own) for own, _ in points]
    return pd.DataFrame({"run": names.repeat(sizes), "x": x, "y": y})
