"""Fitting a chart to whatever has been added to it, just before it is built."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from mizani.transforms import probability_trans, trans
from plotnine import coord_fixed, ggplot
from plotnine.layer import layer
from plotnine.scales.scale_discrete import scale_discrete

from ...errors import InputError, listed
from ...frame.schema import label_numbers
from .. import compat
from ..compat.layers import before_stat, layer_data, set_layer_data
from ..style.looks import LINETYPES
from ..style.style import style_of
from .layer import rlgg_layers
from .record import RecordingLayers
from .series import LOOKS
from .settings import AxisHints, Names, Origin, Roles


class LayerMaker:
    """A stat that needs a layer of its own kind, also under `geom_point(stat=...)`."""

    def make_layer(self, stock: layer) -> layer:
        raise NotImplementedError


def prepare(plot: ggplot) -> None:
    """Change a working copy, and never the user's own plot."""
    plot.layers = RecordingLayers(
        part.stat.make_layer(part) if isinstance(part.stat, LayerMaker) else part
        for part in plot.layers
    )
    _keep_quantities_apart(plot)
    _share_legend_titles(plot)
    _label_series(plot)
    _accept_names(plot)
    plot.data = _fitted(plot.data, plot, plot.mapping)
    for part in plot.layers:
        if (own := layer_data(part)) is None:
            plot.data = _fitted(plot.data, plot, part.mapping)
        else:
            set_layer_data(part, _fitted(own, plot, part.mapping, plot.mapping))
    for scale in plot.scales:
        if isinstance(stock := compat.transform_of(scale), probability_trans):
            compat.set_transform(scale, _Probability(stock))
    _free_or_fix_scales(plot)


def listed_series(plot: ggplot) -> list[str]:
    """The series that `scale_role` or else the theme puts in an order, if any does."""
    roles, names = Roles.of(plot), Names.of(plot)
    lists = (roles.given, roles.paper, style_of(plot).series)
    # One name alone says nothing of an order.
    return [names.label(name) for own in lists if len(own) > 1 for name in own]


def in_order(items: list[Any], order: list[str], name: Callable[[Any], str]) -> Any:
    """The items, with those that `order` names sorted among their own places."""
    named = [item for item in items if name(item) in order]
    places = iter(sorted(named, key=lambda item: order.index(name(item))))
    return [next(places) if name(item) in order else item for item in items]


def _free_or_fix_scales(plot: ggplot) -> None:
    """Limits for each panel need free scales, and `coord_fixed` needs shared ones."""
    has_own_limits = isinstance(AxisHints.of(plot).limits, Mapping)
    if has_own_limits:
        plot.facet.free = plot.facet.free | {"y": True}
    if isinstance(plot.coordinates, coord_fixed) and any(plot.facet.free.values()):
        if has_own_limits or not Origin.of(plot).is_chart:
            raise InputError(
                "coord_fixed() needs panels that share both axes. Leave out the "
                "facet's scales= and any limits= for single panels, or give the panels "
                "a shape with theme(aspect_ratio=...)."
            )
        plot.facet.free = {"x": False, "y": False}


class _Probability(trans):
    """The logit or probit. mizani's own are the wrong way round, and have no ticks."""

    def __init__(self, stock: probability_trans) -> None:
        tail = 10.0 ** -np.arange(1, 10)
        breaks = np.sort(np.r_[tail, 0.5, 1 - tail])
        super().__init__(domain=(0, 1), breaks_func=lambda limits: breaks)
        self._stock = stock

    def transform(self, x: Any) -> Any:
        # Beyond 1, NaN would send a band's upper edge off the foot of the panel.
        return self._stock.inverse(np.clip(x, 0, 1))

    def inverse(self, x: Any) -> Any:
        return self._stock.transform(x)


def _keep_quantities_apart(plot: ggplot) -> None:
    """Dash the metrics that a facet added later has brought into one panel."""
    origin, mapping = Origin.of(plot), plot.mapping
    data: Any = plot.data
    shown = {*compat.facet_names(plot.facet), *map(str, mapping.values())}
    if origin.is_chart and "linetype" not in mapping and any(rlgg_layers(plot)):
        for name in origin.apart:
            count = 0 if name in shown else len(data[name].cat.categories)
            if 1 < count <= len(LINETYPES):
                title = "" if name == "metric" else name.capitalize()
                mapping["linetype"] = name
                plot.labels.linetype = plot.labels.linetype or title
                break


def _label_series(plot: ggplot) -> None:
    """Show the labels of the theme's `[series]` and of `scale_role`."""
    roles = Roles.of(plot)
    for styles in (style_of(plot).series, roles.paper, roles.given):
        plot += Names(titles={n: s.label for n, s in styles.items() if s.label})
    title, name = plot.labels.x or "", AxisHints.of(plot).x_series
    if name and title.endswith(name):
        plot.labels.x = title.removesuffix(name) + Names.of(plot).title(name)


def _accept_names(plot: ggplot) -> None:
    """Let a manual scale name a series by its name, where the data has its label."""
    label = Names.of(plot).label
    aliases = Names.of(plot).aliases
    for scale in plot.scales.non_position_scales():
        if not (aliases and isinstance(scale, scale_discrete)):
            continue
        for name in ("breaks", "limits"):
            if isinstance(values := getattr(scale, name), list | tuple):
                setattr(scale, name, [aliases.get(value, value) for value in values])
        if "manual" in type(scale).__name__ and isinstance(scale.palette(0), Mapping):
            values = {label(name): value for name, value in scale.palette(0).items()}  # type: ignore[attr-defined]
            compat.set_palette(scale, values)


def _share_legend_titles(plot: ggplot) -> None:
    """One column in two aesthetics has one legend only under one title."""
    if not Origin.of(plot).is_chart:
        return
    first = "color" if "color" in plot.mapping else "fill"
    column, title = before_stat(plot.mapping).get(first), getattr(plot.labels, first)
    for mapping in (plot.mapping, *(part.mapping for part in plot.layers)):
        for name, own in before_stat(mapping).items():
            is_untitled = name == "linetype" or getattr(plot.labels, name, "") is None
            if name in LOOKS and isinstance(own, str) and own == column and is_untitled:
                setattr(plot.labels, name, title)


def _fitted(data: Any, plot: ggplot, *mappings: Any) -> Any:
    """Data whose mapped columns suit their scales, and the order of listed series."""
    # An axis keeps the order that the chart or the user gave it.
    axes = [str(before_stat(plot.mapping).get(axis)) for axis in "xy"]
    for aesthetic, name in (pair for m in mappings for pair in before_stat(m).items()):
        if isinstance(data, pd.DataFrame) and isinstance(name, str) and name in data:
            column, scale = data[name], plot.scales.get_scales(aesthetic)
            if compat.is_numeric(scale) and column.dtype == "category":
                data = data.assign(**{name: _as_numbers(column, scale)})
            elif aesthetic in LOOKS and name not in axes and column.dtype.kind == "O":
                data = data.assign(**{name: _in_listed_order(column, plot)})
    return data


def _as_numbers(column: pd.Series, scale: Any) -> Any:
    """Give a continuous scale the numbers that an identifier such as `lr` spells."""
    values = column.cat.remove_unused_categories()
    numbers = label_numbers(list(map(str, values.cat.categories)))
    if numbers is None:
        raise InputError(
            f"{type(scale).__name__} needs numbers, but {column.name!r} holds "
            f"{listed(values.cat.categories, 3)}. Use a discrete scale, or map "
            "another column."
        )
    return np.r_[numbers, np.nan][values.cat.codes]


def _in_listed_order(column: pd.Series, plot: ggplot) -> pd.Series:
    """Put the listed series in their order, in the legend and in a group of bars."""
    if not (order := listed_series(plot)):
        return column
    column = column.astype("category")
    levels = list(column.cat.categories)
    # A chart's `labels=` gives an order too, and comes first.
    if len(set(levels) & set(Names.of(plot).aliases.values())) > 1:
        return column
    return column.cat.reorder_categories(in_order(levels, order, str))
