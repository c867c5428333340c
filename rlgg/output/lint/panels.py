"""Rules about panels: nothing covers the data, it fills them, and axes give a scale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.text import Text

from ...errors import listed
from ...grammar.draw.artists import Ink, SeriesLine
from ...grammar.style.text import em_of, extent_of
from .drawing import LARGER, MOVE_LEGEND, Drawing, DrawnMark, Finding, squeezed

# The square points of data that a legend may touch.
SPECK = 1.0
# The ems of line that a label may hide. The eye bridges a short gap.
MOST_HIDDEN = 3.0
# The share of a text that may stand on a bar, or off it, unremarked.
STRADDLE = 0.15
LEAST_INCHES = 0.25
# A panel is mostly empty if its data spans less than this share of an axis.
LEAST_SPAN = 0.25
# A curve on less of the x axis than this has no shape to read.
LEAST_WIDTH = 0.1
LEAST_LABELS = 3
MOST_EQUAL_LEGENDS = 3
# Two axes show the same stretch if they have this share of it in common.
SAME_RANGE = 0.9
# A short path gets this many points, to find its part in view or under a label.
_POINTS_ON_A_PATH, _POINTS_ON_A_CURVE = 100, 2000


def legends_over_data(drawing: Drawing) -> Iterator[Finding]:
    for legend, ax in product(drawing.legends, drawing.panels):
        box, speck = legend.box, SPECK * drawing.point**2
        if ax.bbox.overlaps(box) and Ink(ax).under(box.min, box.size)[1] > speck:
            name = f"legend{drawing.where(ax)}"
            yield Finding(name, name, "covers data", MOVE_LEGEND)


def repeated_legends(drawing: Drawing) -> Iterator[Finding]:
    alike = defaultdict(list)
    for legend in drawing.legends:
        alike[tuple(squeezed(text.get_text()) for text in legend.texts)].append(legend)
    for first, *rest in alike.values():
        if len(rest) >= MOST_EQUAL_LEGENDS:
            fix = 'Give the figure one legend, with legend="shared".'
            yield Finding(None, first.name, f"is drawn {len(rest) + 1} times", fix)


def labels_over_data(drawing: Drawing) -> Iterator[Finding]:
    fix = f"Shorten it, keep fewer labels with where=, or {LARGER}."
    bars = {ax: _bars(marks) for ax, marks in drawing.marks.items()}
    curves = cache(_curves)
    for words in drawing.words:
        if words.kind not in ("label", "text") or words.panel not in bars:
            continue
        box, own = words.box, bars[words.panel]
        common = np.minimum(own[:, 2:], box.max) - np.maximum(own[:, :2], box.min)
        shares = common.clip(0).prod(axis=1) / np.prod(box.size)
        if (abs(shares - 0.5) < 0.5 - STRADDLE).any():
            message = "lies across the edge of a bar or tile"
            yield Finding(words.kind, words.name, message, fix)
        if words.kind != "label":
            continue
        # It stands on a patch of background, which is taller than its letters.
        em, hidden = em_of(words.text), {}
        low, high = extent_of(words.text).padded(0.12 * em).get_points()
        for name, points in curves(words.panel).items():
            if len(inside := points[((points > low) & (points < high)).all(axis=1)]):
                hidden[name] = np.ptp(inside, axis=0).max()
        if sum(hidden.values()) > MOST_HIDDEN * em:
            message = f"hides part of series {listed(hidden, most=3)}"
            yield Finding(words, words.name, message, fix)


def small_panels(drawing: Drawing) -> Iterator[Finding]:
    fix = f"Shorten the texts around it, show fewer panels, or {LARGER}."
    for ax in drawing.panels:
        width, height = np.divide(ax.bbox.size, drawing.figure.dpi)
        if min(width, height) < LEAST_INCHES:
            message = f"is squeezed to {width:.2f} by {height:.2f} inches"
            yield Finding(None, drawing.name_of(ax), message, fix)


def empty_panels(drawing: Drawing) -> Iterator[Finding]:
    # Panels that share an axis fill it together.
    sharing: dict[Any, dict[Axes, Any]] = defaultdict(dict)
    for ax in drawing.marks:
        points = _points(drawing, ax, _POINTS_ON_A_PATH)
        in_view = points[(abs(points - 0.5) < 0.51).all(axis=1)]
        if len(in_view):
            for axis, shares in zip("xy", in_view.T, strict=True):
                sharing[axis, _limits(ax, axis)][ax] = shares.min(), shares.max()
        elif len(points):
            name = drawing.name_of(ax)
            yield Finding(None, name, "has no data in view", "Widen its limits.")
    for (axis, (low, high)), ends in sharing.items():
        span = np.ptp(list(ends.values()))
        # On an axis from 0 to 1 or to 100, a low level is the message.
        top = 100 if low + np.max(list(ends.values())) * (high - low) > 1 else 1
        is_share = np.allclose((low, high), (0, top), atol=0.15 * top)
        message = f"is mostly empty: its data spans {span:.0%} of the {axis} axis"
        fix = (
            f"Narrow the axis with {axis}lim(), or leave out the limit or reference "
            "line that stretches it."
        )
        if axis == "y":
            fix += ' After a zoom in x, limits="visible" on a chart refits y.'
        for ax in ends:
            if 1e-9 < span < LEAST_SPAN and not (is_share or _is_discrete(ax, axis)):
                yield Finding(axis, drawing.name_of(ax), message, fix)


def squeezed_series(drawing: Drawing) -> Iterator[Finding]:
    fix = (
        "Add scale_x_log10(), zoom in with xlim(), or give each series its own axis "
        "with facet=."
    )
    for ax in drawing.marks:
        widths = {name: np.ptp(points[:, 0]) for name, points in _curves(ax).items()}
        narrow = [n for n, w in widths.items() if 0 < w < LEAST_WIDTH * ax.bbox.width]
        if 2 * len(narrow) >= len(widths) > 1:
            message = f"has {listed(narrow, most=3)} on under a tenth of its x axis"
            yield Finding(None, drawing.name_of(ax), message, fix)


def few_labels(drawing: Drawing) -> Iterator[Finding]:
    for (ax, axis), labels in drawing.tick_labels.items():
        along = "xy".index(axis)
        # Four must fit an em apart, since round ticks seldom come in threes.
        each = max(w.box.size[along] + w.size * drawing.point for w in labels)
        has_room = (LEAST_LABELS + 1) * each <= ax.bbox.size[along]
        is_bare = len(labels) < LEAST_LABELS and has_room and ax in drawing.marks
        if is_bare and not _is_discrete(ax, axis) and _varies(drawing, ax, axis):
            count = "one label" if len(labels) == 1 else "two labels"
            message = f"has only {count}, where more would fit"
            fix = f"Give it more with scale_{axis}_continuous(breaks=[...])."
            yield Finding(axis, f"{axis} axis{drawing.where(ax)}", message, fix)


def uneven_ticks(drawing: Drawing) -> Iterator[Finding]:
    """Panels of one width over the same stretch of x, with ticks at other places."""
    fix = "Give them the same scale_x_continuous(limits=..., breaks=[...])."
    labelled = [ax for ax, axis in drawing.tick_labels if axis == "x"]
    for pair in combinations([ax for ax in labelled if not _is_discrete(ax, "x")], 2):
        starts, ends = np.transpose([_limits(ax, "x") for ax in pair])
        low, high = starts.max(), ends.min()
        is_alike = high - low >= SAME_RANGE * (ends.max() - starts.min())
        if is_alike and np.isclose(pair[0].bbox.width, pair[1].bbox.width, rtol=0.1):
            ticks = [{t for t in _ticks(ax, "x") if low <= t <= high} for ax in pair]
            if ticks[0] != ticks[1]:
                message = f"has other ticks than the one{drawing.where(pair[0])}"
                yield Finding(None, f"x axis{drawing.where(pair[1])}", message, fix)


def _limits(ax: Axes, axis: str) -> tuple[float, ...]:
    return tuple(sorted(getattr(ax, f"get_{axis}lim")()))


def _ticks(ax: Axes, axis: str) -> np.ndarray:
    return np.round(getattr(ax, f"get_{axis}ticks")(), 12)


def _is_discrete(ax: Axes, axis: str) -> bool:
    """plotnine puts categories at 1, 2, 3 and so on, with half a place to spare."""
    (low, high), count = _limits(ax, axis), len(ticks := _ticks(ax, axis))
    is_counted = np.array_equal(ticks, np.arange(1, count + 1))
    return is_counted and 0 <= low <= 0.6 and count + 0.4 <= high <= count + 1


def _varies(drawing: Drawing, ax: Axes, axis: str) -> bool:
    """Whether the data has a third position along the axis, to be read off it."""
    points = _points(drawing, ax)[:, "xy".index(axis)]
    if len(ticks := _ticks(ax, axis)) == 2 and axis == "x":
        # Caps and dodged marks stand beside their step, and are read from its tick.
        places = ax.transLimits.transform(np.c_[ticks, ticks])[:, 0]
        if (abs(points[:, None] - places).min(axis=1) < 0.3 * np.ptp(places)).all():
            return False
    return len(np.unique(points.round(9))) >= LEAST_LABELS


def _paths(artist: Any, points: int = 1) -> list[np.ndarray]:
    """An artist's outlines in pixels, each filled in to about so many points."""
    paths = artist.get_paths() if hasattr(artist, "get_paths") else [artist.get_path()]
    placed = (path.transformed(artist.get_transform()) for path in paths if len(path))
    return [path.interpolated(max(points // len(path), 1)).vertices for path in placed]


def _curves(ax: Axes) -> dict[str, np.ndarray]:
    """Pixels all along the strong lines of each series."""
    curves: dict[str, list[np.ndarray]] = defaultdict(list)
    for line in ax.lines:
        if isinstance(line, SeriesLine) and line.series:
            curves[line.series] += _paths(line, _POINTS_ON_A_CURVE)
    finite = {name: _finite(paths) for name, paths in curves.items()}
    return {name: points for name, points in finite.items() if len(points)}


def _finite(paths: list[np.ndarray]) -> np.ndarray:
    points = np.concatenate([np.empty((0, 2)), *paths])
    return points[np.isfinite(points).all(axis=1)]


def _bars(marks: list[DrawnMark]) -> np.ndarray:
    """The extents, in pixels, of a panel's opaque rectangles."""
    areas = {m.artist for m in marks if m.kind == "area" and m.paints[0].alpha == 1}
    corners = (path for area in areas for path in _paths(area) if len(path) <= 5)
    return np.reshape([[*c.min(axis=0), *c.max(axis=0)] for c in corners], (-1, 4))


def _points(drawing: Drawing, ax: Axes, on_each_path: int = 1) -> np.ndarray:
    """A panel's data as shares of its width and height, without the rules across it."""
    texts = (text for text in ax.texts if type(text) is Text)
    parts = [t.get_transform().transform([t.get_unitless_position()]) for t in texts]
    for artist in {mark.artist for mark in drawing.marks[ax]}:
        if isinstance(artist, PathCollection):
            offsets = np.ma.filled(artist.get_offsets(), np.nan)
            parts.append(artist.get_offset_transform().transform(offsets))
            continue
        filled = _paths(artist, on_each_path)
        for ends, path in zip(_paths(artist), filled, strict=True):
            shorter, longer = sorted(np.ptp(ends, axis=0) / ax.bbox.size)
            if not (len(ends) == 2 and shorter < 1e-9 and longer > 0.999):
                parts.append(path)
    return ax.transAxes.inverted().transform(_finite(parts))
