"""Placing labels and legends in panels, clear of the data and of each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from plotnine import coord_fixed

from ...analysis.trace import Floats
from ...errors import warn
from ..compat import axis_on, zoom_of
from ..compat.figures import drawn_texts, make_room_under_axis, widen
from ..compat.guides import move_legend
from ..draw.anchors import Anchor, BarEnd, LineEnd, Point
from ..draw.artists import Ink, Label, Leader
from ..style.style import style_of
from ..style.text import extent_of, longest_word, wrap_artist
from .legend import Legend

# What a spot costs, where sliding the whole length of its line costs a label 1.
_ON_A_LINE, _ON_A_BAND, _ASTRAY, _ON_A_TEXT, _OUTSIDE = 6.0, 1.2, 40.0, 200.0, 1000.0
_TURNED = 1.5
# The share of a panel that end labels may take, and the ems between them in a row.
_END_LABEL_SHARE, _ROW_GAP = 0.4, 0.6
# With more labels than this in a panel, any that finds no place is left out.
_MOST_KEPT = 24
# The shares of its height by which a panel is stretched to fit labels or a legend.
_USUAL_HEADROOM, _MOST_HEADROOM = 0.25, 0.45
# A panel with crowded labels grows until it is this many ems tall.
_ROOMY_PANEL = 14


class Annotations(Artist):
    """Everything in a plot's panels that has no place until their size is known."""

    def __init__(self, plot: Any, legend: Legend | None = None) -> None:
        """Each panel gets those keys of `legend` that it shows."""
        super().__init__()
        self._plot, em = plot, style_of(plot).sizes.small
        self._panels = [
            _Panel(ax, em, legend and legend.for_panel(number))
            for number, ax in enumerate(plot.axs, start=1)
        ]
        self._legends_under = self._is_crowded = False
        # The pixels that are kept under each panel for its legend.
        self._reserved = 0.0

    def draw(self, renderer: Any) -> None:
        """In a figure that plotnine lays out, this is drawn before all else."""
        self.arrange()

    def arrange(self) -> float:
        """Place everything. Returns the pixels this took from the plot's height."""
        self._is_crowded = False
        if not any(p.labels or p.ends or p.legend for p in self._panels):
            return 0
        for panel in self._panels:
            panel.ax.set(**panel.limits)
        for axis in (0, 1):
            for group in self._sharing(axis):
                _extend(group, axis)
        if not all(map(self._fit, self._sharing(1))):
            self._legends_under = True
            return self.arrange()
        return self._place_legends_under() if self._legends_under else 0

    def lacking(self) -> float:
        """The pixels by which the labels would have the figure grow."""
        first = self._panels[0]
        overflow = max(panel.overflow for panel in self._panels)
        pixels = overflow and overflow + first.em
        if self._is_crowded and first.ax.bbox.height < _ROOMY_PANEL * first.em:
            pixels = max(pixels, 3 * first.em)
        return self._plot.facet.nrow * pixels

    def report(self) -> None:
        if any(panel.overflow for panel in self._panels):
            warn(
                "The end labels do not fit the panel's height. Make the figure taller, "
                "shorten them with labels=, or use the legend."
            )
        if count := sum(panel.left_out for panel in self._panels):
            warn(
                f"{count} labels were left out because they would overlap. Make "
                "the figure larger, or keep to fewer series with where=."
            )

    def _sharing(self, axis: int) -> list[list[_Panel]]:
        """The panels, grouped by their scale across the page or up it."""
        scale = f"SCALE_{axis_on('xy'[axis], self._plot).upper()}"
        groups = self._plot.layout.layout.groupby(scale).indices.values()
        return [[self._panels[index] for index in group] for group in groups]

    def _fit(self, group: list[_Panel]) -> bool:
        """Try more and more headroom. False if the legends do not fit inside."""
        first, outcomes = group[0], {}
        bottom, top = first.ax.get_ylim()

        def place(stretch: float) -> tuple[bool, float]:
            """Whether a legend is in the way, and roughly how badly the labels are."""
            raised = bottom + (top - bottom) / (1 - min(stretch, _MOST_HEADROOM))
            each = [p.place((bottom, raised), not self._legends_under) for p in group]
            blocked, trouble = np.sum(each, axis=0)
            return blocked > 0, trouble - trouble % 5

        line = 1.6 * first.em / first.ax.bbox.height
        is_fixed = self._has_fixed_top(first) or any(panel.is_packed for panel in group)
        for stretch in [0] if is_fixed else line * np.arange(4):
            outcomes[stretch] = place(stretch)
            # Only labels that hide the lines are worth more than the usual headroom.
            is_dire = min(outcomes.values())[1] >= _ASTRAY / 2
            is_last = stretch and stretch + line >= _USUAL_HEADROOM and not is_dire
            if outcomes[stretch] == (False, 0) or is_last:
                break
        best = min(outcomes, key=outcomes.__getitem__)
        blocked, trouble = outcomes[best] if best == stretch else place(best)
        self._is_crowded |= trouble > 0
        return not blocked

    def _has_fixed_top(self, panel: _Panel) -> bool:
        """Whether the user has set limits or an aspect, which are not stretched."""
        plot = self._plot
        scale = plot.layout.panel_params[self._panels.index(panel)].y.scale
        limits = scale.limits, zoom_of(plot, axis_on("y", plot))
        is_set = any(own is not None for own in limits)
        return is_set or isinstance(plot.coordinates, coord_fixed)

    def _place_legends_under(self) -> float:
        plot, needed = self._plot, 0.0
        lowest = min(ax.bbox.y0 for ax in plot.axs)
        for panel in (panel for panel in self._panels if panel.legend):
            ax, box = panel.ax, panel.draw_legend(panel.ax.bbox.width, "horizontal")
            above = [ax, *(text for text in ax.get_xticklabels() if text.get_text())]
            if ax.bbox.y0 < lowest + 1:
                above += drawn_texts(plot, "axis_title_x")
            top = min(extent_of(artist).y0 for artist in above) - 0.6 * panel.em
            move_legend(box, (ax.bbox.x0, top), ax.transAxes)
            needed = max(needed, extent_of(box).height + 1.1 * panel.em)
        if (more := needed - self._reserved) <= 0.01:
            return 0
        self._reserved = needed
        widen(plot, "panel_spacing_y", more)
        make_room_under_axis(plot, more)
        return more * plot.facet.nrow


def _extend(group: list[_Panel], axis: int) -> None:
    """Extend an axis until the labels at the ends of lines and bars fit."""
    name = ("xlim", "ylim")[axis]
    low, high = group[0].limits[name]
    for panel in group:
        for end, pixels in panel.room_needed(axis):
            rest = 1 - min(abs(pixels) / panel.ax.bbox.size[axis], 0.5)
            if pixels > 0:
                high = max(high, low + (end - low) / rest)
            else:
                low = min(low, high - (high - end) / rest)
    for panel in group:
        panel.ax.set(**{name: (low, high)})


class _Panel:
    """Finds the spots of one panel's labels and legend, on a picture of its ink."""

    def __init__(self, ax: Any, em: float, legend: Any) -> None:
        self.ax, self._em_points, self.legend = ax, em, legend
        self.limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
        labels: list[Any] = [text for text in ax.texts if isinstance(text, Label)]
        self.ends = [label for label in labels if isinstance(label.anchor, LineEnd)]
        # Labels of points can move least, and optional ones give way to all.
        self.labels = sorted(
            (label for label in labels if label not in self.ends),
            key=lambda label: (label.optional, not isinstance(label.anchor, Point)),
        )
        self.is_packed = len(self.labels) > _MOST_KEPT
        self._legend_box: Any = None
        # The pixels of height that the end labels need and the panel lacks.
        self.overflow, self.left_out = 0.0, 0

    @property
    def em(self) -> float:
        return self._em_points * self.ax.figure.dpi / 72

    def room_needed(self, axis: int) -> Iterator[tuple[float, float]]:
        """Where lines and bars end on an axis, and the signed pixels for labels."""
        if self.ends and self.ends[0].anchor.axis == axis:
            last = max((end.anchor.x, end.anchor.y)[axis] for end in self.ends)
            yield last, self._end_sizes(self.ends)[:, axis].max() + 1.2 * self.em
        for label in self.labels:
            end = label.anchor
            is_on_axis = isinstance(end, BarEnd) and end.axis == axis
            if is_on_axis and (setting := end.setting(self.ax, self.em)):
                label.set(rotation=setting[0], fontsize=setting[1] * self._em_points)
                if end.is_visible(self.ax) and not end.is_inside:
                    length = self._measure(label, self.ax.bbox.width)[axis]
                    yield (end.x, end.y)[axis], end.direction * (length + 0.6 * self.em)

    def place(self, ylim: Any, with_legend: bool) -> tuple[bool, float]:
        """Place all. Says if the legend is in the way, and how badly the labels are."""
        self.ax.set_ylim(ylim)
        for leader in [line for line in self.ax.lines if isinstance(line, Leader)]:
            leader.remove()
        # The boxes of the labels so far.
        self._taken, self.left_out = np.empty((0, 4)), 0
        if self.ends:
            self._place_ends()
        trouble, is_blocked = sum(map(self._place_label, self.labels)), False
        if with_legend and self.legend:
            is_blocked = not any(map(self._place_legend, ("vertical", "horizontal")))
        # A grid holds only one picture at a time.
        vars(self).pop("_ink", None)
        return is_blocked, trouble

    def draw_legend(self, room: float, direction: str) -> Any:
        if self._legend_box:
            self._legend_box.remove()
        (self._legend_box,) = self.legend.draw(room, direction)
        self.ax.add_artist(self._legend_box).set(clip_on=False, zorder=600)
        return self._legend_box

    def _place_legend(self, direction: str) -> bool:
        """Put it in the emptiest corner, and say if it is clear of everything."""
        box = self.draw_legend(self.ax.bbox.width - 1.5 * self.em, direction)
        size, margin = extent_of(box).size, 0.4 * self.em
        spots = Anchor().spots(self.ax, size, self.em)
        touched = self._ink.under(spots[:, :2] - margin, size + 2 * margin)[1] > 0
        trouble = self._trouble(spots[:, :2], size) + _ON_A_LINE * touched
        best = np.argmin(trouble + spots[:, 2])
        move_legend(box, spots[best, :2] + (0, size[1]), self.ax.transAxes)
        return trouble[best] == 0

    def _place_label(self, label: Label) -> float:
        ax, anchor, em = self.ax, label.anchor, self.em
        label.set_visible(anchor.is_visible(ax))
        if not label.get_visible():
            return 0
        if anchor.may_turn:
            label.set_rotation(0)
            if (flat := self._best_spot(label)[-1]) >= _ON_A_LINE:
                label.set_rotation(90)
                label.set_rotation(90 if self._best_spot(label)[-1] < flat else 0)
        corner, size, trouble, cost = self._best_spot(label)
        is_lost = (label.optional or self.is_packed) and trouble >= _ON_A_TEXT
        if is_lost or not anchor.holds(ax, size, em):
            label.set_visible(False)
            self.left_out += 1
            return _ASTRAY
        self._put(label, corner, size, trouble > 0 and anchor.may_shield(ax, size, em))
        if (start := anchor.tether(ax, corner + size / 2)) is not None:
            edge = np.clip(start, corner - 0.15 * em, corner + size + 0.15 * em)
            self._lead(label, start, edge, 1.1)
        # More room would not move a value off its bar.
        return cost if cost >= _ON_A_LINE and not isinstance(anchor, BarEnd) else 0

    def _best_spot(self, label: Label) -> tuple[Floats, Floats, float, float]:
        """A label's corner and size, the cost of what it covers, and the whole cost."""
        ax, em, is_turned = self.ax, self.em, label.get_rotation() > 0
        room = ax.bbox.height - em if is_turned else label.anchor.room(ax, em)
        size = self._measure(label, room)
        spots = label.anchor.spots(ax, size, em)
        if not label.optional:
            anywhere = Anchor().spots(ax, size, em)
            distance = np.hypot(*(anywhere[:, :2] - spots[0, :2]).T) / ax.bbox.width
            anywhere[:, 2] = _ASTRAY + distance
            spots = np.concatenate([spots, anywhere])
        trouble = self._trouble(spots[:, :2], size)
        costs = trouble + spots[:, 2] + _TURNED * is_turned
        best = np.argmin(costs)
        return spots[best, :2], size, trouble[best], costs[best]

    def _place_ends(self) -> None:
        from scipy.optimize import isotonic_regression

        box, along = self.ax.bbox, self.ends[0].anchor.axis
        across = 1 - along
        labels = sorted(self.ends, key=lambda end: end.anchor.pixel(self.ax)[across])
        sizes = self._end_sizes(labels)
        ends = np.array([label.anchor.pixel(self.ax) for label in labels])
        # Without the sizes stacked before each, keeping apart is keeping in order.
        gap = _ROW_GAP if along and not labels[0].get_rotation() else 0.1
        pitch = sizes[:, across] + gap * self.em
        before = np.cumsum(pitch) - pitch
        self.overflow = max(0.0, pitch.sum() - box.size[across])
        starts = isotonic_regression(ends[:, across] - sizes[:, across] / 2 - before).x
        first = box.min[across]
        corners = np.full_like(ends, ends[:, along].max() + 0.9 * self.em)
        last = max(first, box.max[across] - pitch.sum())
        corners[:, across] = np.clip(starts, first, last) + before
        for label, end, size, corner in zip(labels, ends, sizes, corners, strict=True):
            self._put(label, corner, size, shield=True)
            edge = corner + size / 2
            edge[along] = corner[along] - 0.2 * self.em
            self._lead(label, end, edge, 0.8)

    def _end_sizes(self, labels: Sequence[Any]) -> Floats:
        """Wrap the end labels. Above a panel they turn upright if a row is too long."""
        along = labels[0].anchor.axis
        for turn in (0, 90):
            for label in labels:
                label.set_rotation(turn)
            room = self.ax.bbox.size[int(turn > 0)] * _END_LABEL_SHARE
            sizes = np.array([self._measure(label, room) for label in labels])
            row = (sizes[:, 0] + _ROW_GAP * self.em).sum()
            if not along or row <= self.ax.bbox.width:
                break
        return sizes

    def _measure(self, label: Label, room: float) -> Floats:
        """Wrap a label to its room, and give its size."""
        # A word is broken only if it is wider than most of the panel.
        word = min(longest_word(label) + 1, 0.6 * self.ax.bbox.width)
        wrap_artist(label, max(room, word))
        return extent_of(label).size

    @cached_property
    def _ink(self) -> Ink:
        return Ink(self.ax)

    def _trouble(self, corners: Floats, size: Floats) -> Floats:
        box, margin = self.ax.bbox, 0.12 * self.em
        strong, anything = self._ink.under(corners - margin, size + 2 * margin)
        # A label would sooner leave its anchor than hide a square em of lines.
        hidden = np.minimum(strong / self.em**2, 1)
        trouble = _ON_A_LINE * (hidden > 0) + _ASTRAY * hidden
        trouble += _ON_A_BAND * (0.3 * (anything > 0) + anything / size.prod())
        (x, y), (left, bottom, right, top) = corners.T[..., None], self._taken.T
        overlaps = (x < right) & (x + size[0] > left)
        overlaps &= (y < top) & (y + size[1] > bottom)
        trouble += _ON_A_TEXT * overlaps.sum(axis=1)
        outside = (corners + 0.5 < box.min) | (corners + size - 0.5 > box.max)
        return trouble + _OUTSIDE * outside.any(axis=1)

    def _put(self, label: Label, corner: Floats, size: Floats, shield: bool) -> None:
        axes = self.ax.transAxes
        label.set(position=axes.inverted().transform(corner), transform=axes)
        label.shield(shield)
        margin = np.array(label.anchor.margin) * self.em
        box = np.concatenate([corner - margin, corner + size + margin])
        self._taken = np.vstack([self._taken, box])

    def _lead(self, label: Label, start: Floats, edge: Floats, least: float) -> None:
        """Join a label to its point, if it stands more than some ems away."""
        length, axes = np.hypot(*(edge - start)), self.ax.transAxes
        if length > least * self.em:
            start = start + (edge - start) * 0.2 * self.em / length
            ends = axes.inverted().transform([start, edge]).T
            leader = Leader(*ends, color=label.get_color(), linewidth=0.5, alpha=0.6)
            self.ax.add_artist(leader).set(transform=axes, zorder=499)
