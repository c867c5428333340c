"""Legends and colour bars that plotnine draws, with keys and rows that rlgg chooses."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.offsetbox import AuxTransformBox, DrawingArea, OffsetBox
from matplotlib.transforms import Affine2D, Transform
from plotnine import guide_legend, guides, theme
from plotnine.guides.guide_legend import LayerParameters
from plotnine.themes.targets import ThemeTargets

from . import IS_0_15


class GuideKey(NamedTuple):
    """One entry of a legend."""

    label: str
    # For each aesthetic, the data's value and what the scale maps it to.
    values: dict[str, tuple[Any, Any]]
    # Each layer that draws in the key, with the aesthetics that it draws.
    painters: list[tuple[Any, pd.Series]]


class Guide(NamedTuple):
    """A trained guide. Only a legend has `keys`, which may be replaced."""

    stock: Any
    title: str
    keys: list[GuideKey]

    @property
    def theme(self) -> theme:
        return self.stock.theme

    @property
    def labels(self) -> list[str]:
        own = [key.label for key in self.keys]
        return own or [str(label) for label in self.stock.key["label"]]

    @property
    def is_beside(self) -> bool:
        return self.stock.elements.position in ("left", "right")

    def draw(self, figure: Figure, columns: int, **elements: Any) -> OffsetBox:
        """Draw it with this `direction`, say, and in columns unless it has its own."""
        stock = copy(self.stock)
        stock.title = self.title
        stock.elements = type(stock.elements)(self.theme, stock)
        vars(stock.elements).update(elements)
        stock.theme.targets = ThemeTargets()
        if self.keys:
            stock.key = pd.DataFrame({"label": self.labels})
            if columns and not (stock.nrow or stock.ncol):
                stock.nrow = math.ceil(len(self.keys) / columns)
            # Keys may come from several plots, so it stands for their layers and geoms.
            stock._layer_parameters = [LayerParameters(self, stock.key, self)]  # type: ignore[arg-type]
        # An empty title would take a line.
        stock.elements.title.is_blank |= not self.title
        is_smooth = getattr(stock, "display", "") == "gradient" and stock.nbin >= 100
        if is_smooth:
            # Browsers show a gradient mesh in the wrong colours.
            stock.display = "rectangles"
        box = stock.draw()
        if is_smooth:
            # Viewers of PDF and SVG leave hairlines between slices that only touch.
            for slices in box.findobj(PolyCollection):
                slices.set(edgecolor="face", linewidth=0 if stock.alpha else 0.4)
        _apply_theme(stock.theme, figure, stock.theme.targets)
        box.set_figure(figure)
        for bar in box.findobj(AuxTransformBox):
            # plotnine would fix a colour bar's pixels when it is first measured.
            bar.dpi_transform = Affine2D().scale(1 / 72) + figure.dpi_scale_trans
            bar._dpi_corrected = True
            for child in bar.get_children():
                child.set_transform(bar.get_transform())
        return box

    def draw_legend(self, row: Any, area: DrawingArea, _: Any) -> None:
        for part, aesthetics in self.keys[row.name].painters:
            part.geom.draw_legend(aesthetics.copy(), area, part)

    def legend_key_size(self, row: Any, least: tuple[float, float], _: Any) -> Any:
        painters = self.keys[row.name].painters
        sizes = [part.geom.legend_key_size(a, least, part) for part, a in painters]
        return np.max([least, *sizes], axis=0)


def _apply_theme(of: theme, figure: Figure, targets: Any) -> None:
    """Style some artists. `theme.apply` would style every panel again, and resize."""
    for name, themeable in of.T.items():
        if themeable.is_blank():
            themeable.blank_figure(figure, targets)
        elif name != "figure_size":
            themeable.apply_figure(figure, targets)


def untrained_guides(plot: Any) -> Iterator[tuple[Any, Any]]:
    """The scales of a plot that is being drawn, each with its guide."""
    # Guides that a composition collects have no theme yet.
    return (pair for pair in plot.guides._lookup.values() if pair[1].theme.complete)


def guides_of(plot: Any, host: Any, in_one_box: bool) -> list[Guide]:
    """A built plot's guides, in the theme of the plot that is to show them.

    `in_one_box` overrules the positions that single guides were given.
    """
    vars(plot).setdefault("axs", [])
    own_theme, plot.theme, plot.figure = plot.theme, host.theme, host.figure
    plot.guides._owner = plot
    try:
        guides._setup(plot.guides, plot)
    finally:
        plot.theme = own_theme
    if in_one_box:
        for _, stock in untrained_guides(plot):
            stock.position = None
    built = sorted(plot.guides._build(), key=lambda stock: stock.order or np.inf)
    return [Guide(stock, str(stock.title or ""), _keys(stock, plot)) for stock in built]


def _keys(stock: Any, plot: Any) -> list[GuideKey]:
    if type(stock) is not guide_legend:
        return []
    keys = [GuideKey(str(label), {}, []) for label in stock.key["label"]]
    for name in stock.key.columns.drop("label"):
        breaks = plot.scales.get_scales(name).get_bounded_breaks()
        for key, value, look in zip(keys, breaks, stock.key[name], strict=False):
            key.values[name] = (value, look)
    for part in stock._layer_parameters:
        for index, row in part.data.iterrows():
            keys[index].painters.append((part.layer, row))  # type: ignore[call-overload]
    return keys


def pack_legends(host: Any, own: Sequence[Guide], boxes: Any, **elements: Any) -> Any:
    """Put drawn guides in a styled box for each position, which `.boxes` lists.

    `elements` replace the theme's `box`, `box_just` or `spacing`.
    """
    module: Any = importlib.import_module("plotnine.guides.guides")
    settings = module.GuidesElements(host.theme)
    vars(settings).update(elements)
    stocks = [guide.stock for guide in own]
    if IS_0_15:
        packer = guides()
        packer.plot, packer.elements = host, settings
        legends = packer._assemble_guides(stocks, boxes)
    else:
        legends = module.assemble_legend_artists(stocks, boxes, settings, host.figure)
    _apply_theme(host.theme, host.figure, ThemeTargets(legends=legends))
    for box in legends.boxes:
        box.set_figure(host.figure)
    return legends


def attach_legends(host: Any, legends: Any) -> None:
    """Give a drawn plot these legends, for plotnine's layout to place."""
    for box in getattr(host.theme.targets.legends, "boxes", ()):
        box.remove()
    for box in legends.boxes:
        host.figure.add_artist(box)
    host.theme.targets.legends = legends


def move_legend(box: Any, top_left: Any, parent: Transform) -> None:
    """Put a legend's corner at a pixel, which then moves with its panel or figure."""
    box.xy_loc = (0, 1)
    box.set_bbox_to_anchor(tuple(parent.inverted().transform(top_left)), parent)
