"""Making the texts that plotnine has drawn fit the room that they have."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation
from plotnine.scales.scale_discrete import scale_discrete

from ...errors import warn
from ..compat import facet_names, figures, theme_value
from ..compat.figures import drawn_texts, inner_area, panel_grid_of, strip_axes
from ..compute.settings import Names, Origin
from ..style.style import has_style, style_of
from ..style.text import em_of, extent_of, longest_word, wrap_artist

_SLANT = 40
# Names that need more lines than this are slanted.
_MOST_LINES = 3
# The ems between two numbers on a line, and between two lines, that keep them apart.
_GAPS = np.array([0.5, 0.05])
_HEADINGS = ("plot_title", "plot_subtitle", "plot_caption")
_FITTED = "|".join([*_HEADINGS, "axis_title_[xy]", "strip_text_[xy]"])


class TextFitter:
    """Wraps, shrinks, turns and at last hides the texts of one plot."""

    def __init__(self, plot: Any) -> None:
        self._plot, styled = plot, plot.theme
        self._least_size = style_of(plot).sizes.minimum
        self._strips = [drawn_texts(plot, f"strip_text_{axis}") for axis in "xy"]
        # The size and angle that the theme gave the strips of columns and of rows.
        self._strip_styles = {}
        side = theme_value(styled, "strip_text_x", "ha")
        fill = theme_value(styled, "strip_background_x", "facecolor")
        self._strips_are_bare = (side, fill) == ("left", "none")
        # A chart's own facets read "Reward, Hopper" on one line.
        joint = ", " if Origin.of(plot).is_chart else "\n"
        for axis, strips in enumerate(self._strips):
            for strip in strips:
                words = strip.get_text()
                parts = words.split("\n") if facet_names(plot.facet)[1:] else [words]
                strip.set_text(joint.join(map(Names.of(plot).title, parts)))
                self._strip_styles[axis] = strip.get_fontsize(), strip.get_rotation()
        for name in _HEADINGS:
            # plotnine centres the lines of a title, whichever side it is on.
            side, lines = (theme_value(styled, name, key) for key in ("ha", "ma"))
            for text in drawn_texts(plot, name):
                if lines == "center" and side in ("left", "right"):
                    text.set_multialignment(side)
        # The names under each panel, unless the user has set their angle.
        self._names: dict[Axes, list[str]] = {}
        self._angle = 0
        for ax, view in zip(plot.axs, plot.layout.panel_params, strict=True):
            if has_style(plot) and isinstance(view.x.scale, scale_discrete):
                labels = ax.get_xticklabels()
                if len(labels) > 1 and not labels[0].get_rotation():
                    self._names[ax] = [label.get_text() for label in labels]

    def fit(self) -> bool:
        """Fit titles and names to their room, and say if the layout must run again."""
        plot, before = self._plot, self._setting()
        panels, area = panel_grid_of(plot).bbox, figures.plot_area(plot)
        for axis in self._strip_styles:
            self._fit_strips(axis)
        if self._names:
            self._fit_names()
        for name in _HEADINGS:
            place = theme_value(plot.theme, f"{name.replace('sub', '')}_position")
            room = panels.width if place == "panel" else 0.99 * inner_area(plot).width
            for text in drawn_texts(plot, name):
                _wrap(text, room)
        for text in drawn_texts(plot, "axis_title_x"):
            _wrap(text, panels.width)
        for text in drawn_texts(plot, "axis_title_y"):
            spare = min(panels.y0 - area.y0, area.y1 - panels.y1, 1.5 * em_of(text))
            _wrap(text, panels.height + max(spare, 0))
        return self._setting() != before

    def finish(self) -> None:
        """Make the last changes, which need no further layout."""
        plot, styled = self._plot, self._plot.theme
        _thin_ticks(plot, self._least_size)
        if not isinstance(plot.layout.panel_params[0].x.scale, scale_discrete):
            for left, right in pairwise(plot.axs):
                _part_neighbours_ticks(left, right)
        _fit_tile_texts(plot, self._least_size)
        for strip in self._strips[0]:
            ax = strip_axes(strip)
            strip.set_transform(ax.transAxes)
            if self._strips_are_bare:
                _nudge(strip, min(ax.bbox.width - extent_of(strip).width, 0))
        place = [theme_value(styled, f"plot_tag_{n}") for n in ("location", "position")]
        side = theme_value(styled, "plot_tag", "ha")
        if place == ["margin", "top"] and side == "left":
            # Lining a column's panels up would indent some of the tags above them.
            for tag in drawn_texts(plot, "plot_tag"):
                tag.set_x(inner_area(plot).x0 / plot.figure.bbox.width)

    def _setting(self) -> list[tuple[Any, ...]]:
        texts = drawn_texts(self._plot, _FITTED)
        texts += [label for ax in self._names for label in ax.get_xticklabels()]
        return [(t.get_text(), t.get_fontsize(), t.get_rotation()) for t in texts]

    def _fit_strips(self, axis: int) -> None:
        """Keep words whole: shrink the strips, or lay those of rows flat. Then wrap."""
        strips, (size, angle) = self._strips[axis], self._strip_styles[axis]
        is_upright, least = angle % 180 == 90, min(size, self._least_size)
        room = self._strip_room(strips[0], int(is_upright))
        fitting = _scaled_size(strips[0], room / max(1, *map(longest_word, strips)))
        if axis and is_upright and fitting < least:
            size, angle = least, 0
        elif is_upright or not axis:
            size = min(size, max(fitting, least))
        for strip in strips:
            strip.set(fontsize=size, rotation=angle)
            if angle % 180 == 90 * axis:
                _wrap(strip, self._strip_room(strip, axis))
            else:
                _wrap(strip, max(longest_word(strip) + 1, 8 * em_of(strip)))

    def _strip_room(self, strip: Text, axis: int) -> float:
        """A bare title above a panel may also take the gap on the panel's left."""
        plot, length = self._plot, strip_axes(strip).bbox.size[axis]
        if axis or not self._strips_are_bare or plot.facet.ncol == 1:
            return length
        pitch = (panel_grid_of(plot).bbox.width - length) / (plot.facet.ncol - 1)
        return max(length, pitch - em_of(strip))

    def _fit_names(self) -> None:
        """Wrap or shrink them, or slant them, or else stand them upright."""
        most = theme_value(self._plot.theme, "axis_text_x", "size", 0)
        least, panels = min(most, self._least_size), self._names.items()
        for size in (most, least):
            if not self._angle and all(_wrap_names(*panel, size) for panel in panels):
                return
        points = min(_pitch(ax, 0) for ax in self._names) * 72 / self._plot.figure.dpi
        slanted = points * math.sin(math.radians(_SLANT)) / 1.1
        angle, size, side = _SLANT, min(slanted, most), "right"
        if slanted < least:
            angle, size, side = 90, np.clip(points / 1.1, least, most), "center"
        # An angle is never taken back, so that the layout settles.
        if angle > self._angle:
            self._angle = angle
            style: Any = {"rotation": angle, "size": size, "ha": side, "va": "top"}
            for ax, names in panels:
                ax.set_xticks(ax.get_xticks(), names, **style)


def _wrap(text: Text, room: float) -> None:
    wrap_artist(text, max(room, 4 * em_of(text)))


def _scaled_size(text: Any, factor: float) -> float:
    """Sizes go in half points, so that the layout settles."""
    return math.floor(2 * text.get_fontsize() * factor) / 2


def _nudge(text: Any, pixels: float) -> None:
    move = ScaledTranslation(pixels / text.figure.dpi, 0, text.figure.dpi_scale_trans)
    text.set_transform(text.get_transform() + move)


def _wrap_names(ax: Axes, names: list[str], size: float) -> bool:
    """Wrap the names under a panel at a size, if they fit with their words whole."""
    labels, pitch = ax.get_xticklabels(), _pitch(ax, 0)
    for label, name in zip(labels, names, strict=True):
        label.set(fontsize=size, text=name)
        if longest_word(label) > (room := pitch - 0.4 * em_of(label)):
            return False
        wrap_artist(label, room)
        if label.get_text().count("\n") >= _MOST_LINES:
            return False
    wrapped = [label.get_text() for label in labels]
    ax.set_xticks(ax.get_xticks(), wrapped, multialignment="center")
    return True


def _thin_ticks(plot: Any, least: float) -> None:
    """Hide the tick labels that would touch their neighbours. Names shrink first."""
    hidden = 0
    for ax, view in zip(plot.axs, plot.layout.panel_params, strict=True):
        for axis, side in enumerate((view.x, view.y)):
            labels = _tick_labels(ax, axis)
            if len(labels) < 2:
                continue
            if not isinstance(side.scale, scale_discrete):
                # No character is wider than an em, so most axes need no measuring.
                letters = max(len(text.get_text()) for text in labels)
                ems = 1.3 if axis and not labels[0].get_rotation() else letters + 0.5
                if _pitch(ax, axis) < ems * em_of(labels[0]):
                    _thin_numbers(labels, axis)
            elif has_style(plot) and labels[0].get_rotation() == (90, 0)[axis]:
                points = _pitch(ax, axis) * 72 / ax.figure.dpi
                size = min(float(labels[0].get_fontsize()), max(points / 1.1, least))
                stride = math.ceil(0.97 * size / points)
                for index, label in enumerate(labels):
                    label.set(fontsize=size, visible=index % stride == 0)
                    hidden += index % stride > 0
    if hidden:
        warn(
            f"{hidden} names on an axis were left out because they would overlap. Make "
            "the figure larger, or keep to fewer of them with where=."
        )


def _thin_numbers(labels: list[Text], axis: int) -> None:
    boxes, gap = {t: extent_of(t) for t in labels}, em_of(labels[0]) * _GAPS[axis]
    labels = sorted(labels, key=lambda text: boxes[text].min[axis])

    def clear(texts: list[Text]) -> list[Text]:
        kept = texts[:1]
        for text in texts[1:]:
            if boxes[text].min[axis] >= boxes[kept[-1]].max[axis] + gap:
                kept.append(text)
        return kept

    kept, even = clear(labels), clear(labels[::2])
    # Every second number reads better than an uneven choice, if enough remain.
    if kept != labels and len(even) >= min(len(kept), 3):
        kept = even if even == labels[::2] else max(even, kept, key=len)
    for text in labels:
        text.set_visible(text in kept)


def _part_neighbours_ticks(left: Axes, right: Axes) -> None:
    """Move two panels' numbers apart where they meet, or else hide the outer."""
    before, after = _tick_labels(left, 0), _tick_labels(right, 0)
    if not before or not after or left.bbox.x1 > right.bbox.x0:
        return
    last, first = max(before, key=Text.get_position), min(after, key=Text.get_position)
    end, start, em = extent_of(last).x1, extent_of(first).x0, em_of(last)
    shift = (end - start + 0.4 * em) / 2
    if shift > 0.5 * em:
        is_further_out = end - left.bbox.x1 > right.bbox.x0 - start
        (last if is_further_out else first).set_visible(False)
    elif shift > 0.1 * em:
        _nudge(last, -shift)
        _nudge(first, shift)


def _fit_tile_texts(plot: Any, least: float) -> None:
    """Shrink a heatmap's numbers alike, and leave them out if they cannot be read."""
    on_tiles = (p for p in plot.layers if getattr(p, "is_text_on_tiles", False))
    layers = {part.zorder for part in on_tiles if "size" not in part.geom.aes_params}
    panels = {ax: [t for t in ax.texts if t.get_zorder() in layers] for ax in plot.axs}
    room = min((_tile_room(ax, own) for ax, own in panels.items() if own), default=1)
    if room >= 1:
        return
    texts = [text for own in panels.values() for text in own]
    size = _scaled_size(texts[0], room)
    if size < least:
        warn(
            "The heatmap's numbers are left out, because they do not fit its tiles. "
            "Make the figure larger, or keep to fewer values with where=."
        )
    for text in texts:
        text.set(fontsize=max(size, least), visible=size >= least)


def _tile_room(ax: Axes, texts: list[Text]) -> float:
    """The factor by which a panel's texts could grow before they crowd each other."""
    largest = np.max([extent_of(text).size for text in texts], axis=0)
    places = ax.transData.transform([text.get_position() for text in texts]).round(3)
    tile = [
        np.diff(np.unique(along)).min(initial=whole)
        for along, whole in zip(places.T, ax.bbox.size, strict=True)
    ]
    return float((0.97 * np.array(tile) / (largest + _GAPS * em_of(texts[0]))).min())


def _tick_labels(ax: Any, axis: int) -> list[Text]:
    labels = (ax.xaxis, ax.yaxis)[axis].get_majorticklabels()
    return [text for text in labels if text.get_text()]


def _pitch(ax: Axes, axis: int) -> float:
    """The least pixels between two ticks."""
    ticks = (ax.xaxis, ax.yaxis)[axis].get_majorticklocs()
    return np.diff(np.sort(ax.transData.transform(np.c_[ticks, ticks])[:, axis])).min()
