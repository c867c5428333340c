"""Drawing on a panel in data units: through its scales and coordinates, thinned."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from plotnine import coord_cartesian, coord_flip

from ...analysis.curve import Band
from ...analysis.thinning import thin_band, thin_line
from ...analysis.trace import Floats, true_ranges
from ..compat import is_numeric, theme_value
from ..compute.layer import Layer, shifts_for
from ..compute.series import Series, Shift
from ..compute.settings import Names
from ..style.looks import Look, line_style, marker_size, readable_color, stroke_of
from .anchors import Anchor, BarEnd, LineEnd, Point, Region, Rule
from .artists import Backdrop, Label, SeriesLine
from .axes import on_scale

# With the four points that a bin keeps, a line looks whole at print resolution.
_BINS_PER_INCH = 110
_MARKERS_PER_INCH = 2
# Where a value that the scale cannot show is put, in panel lengths beyond the edge.
_OFF_PANEL = 2


class Canvas:
    """One layer's access to one panel."""

    def __init__(self, part: Layer, panel: int) -> None:
        plot = self._plot = part.result.plot
        assert part.looks is not None
        self.looks, self.style = part.looks, part.looks.style
        self.names = Names.of(plot)
        self._ax, self._inches = plot.axs[panel - 1], part.result.panel_width
        self._coord = plot.coordinates
        self._flipped = isinstance(self._coord, coord_flip)
        self._view = plot.layout.panel_params[panel - 1]
        self._scales: Any = plot.layout.get_scales(panel)
        self._ranges = self._coord.backtransform_range(self._view)
        # The bins for thinning, in data units.
        self._edges = self._x_bins(int(max(self._inches, 3) * _BINS_PER_INCH))
        self._shifts = shifts_for(part, plot)
        self._shift: Shift | None = None
        self._common: Any = {"zorder": part.zorder, "rasterized": part.raster}

    def following(self, series: Series | None) -> Canvas:
        """The same panel, with points moved as a position has moved this series."""
        moved = copy(self)
        moved._shift = self._shifts.get(series) if series else None
        return moved

    def line(self, x: Floats, y: Floats, look: Look, series: str | None = None) -> None:
        """A line that breaks at NaN. Give `series` for a series' strong line."""
        keep = thin_line(x, y, self._edges)
        x, y = x[keep], y[keep]
        line = self._add(SeriesLine(*self._place(x, y)), **line_style(look, self.style))
        line.series = series
        drawn = np.r_[False, ~np.isnan(y), False]
        alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]
        if alone.any():
            self.points(x[alone], y[alone], look, scale=1 if len(y) == 1 else 0.6)
        if look.marked and len(x) > 1:
            line.set(marker=look.marker, markevery=self._marker_places(x, look))
            growth = np.interp(self._inches, (1, 3), (1, 1.45))
            line.set_markersize(marker_size(look.marker, self.style) * growth)
            # A rim keeps a marker apart from its own line, however that zigzags.
            line.set_markeredgewidth(stroke_of(look.marker) or 0.45 * growth)
            if not stroke_of(look.marker):
                line.set_markeredgecolor(self.style.colors.background)

    def _marker_places(self, x: Floats, look: Look) -> list[int]:
        """Points evenly spaced along x, staggered so that no marker hides another."""
        count = round(np.clip(self._inches * _MARKERS_PER_INCH, 3, 8))
        offset = 0.15 + 0.12 * (ord(look.marker[0]) % 7)
        along = self._along("x", x)
        wanted = along.min() + np.ptp(along) * (np.arange(count) + offset) / count
        return np.unique(abs(along[:, None] - wanted).argmin(axis=0)).tolist()

    def points(
        self, x: ArrayLike, y: ArrayLike, look: Look, scale: float = 1, **style: Any
    ) -> None:
        x, y = np.atleast_1d(x).astype(float), np.atleast_1d(y).astype(float)
        keep = thin_line(x, y, self._edges)
        face, stroke = to_rgba(look.color, look.alpha), stroke_of(look.marker)
        defaults = {
            "marker": look.marker,
            "markersize": marker_size(look.marker, self.style) * scale,
            "markerfacecolor": face,
            "markeredgecolor": face if stroke else self.style.colors.background,
            "markeredgewidth": stroke or (0.5 if len(keep) < 100 else 0),
            "linestyle": "none",
            "color": look.color,
        }
        self._add(Line2D(*self._place(x[keep], y[keep])), **defaults | style)

    def band(
        self, band: Band, color: Any, alpha: float, hatch: str | None = None
    ) -> None:
        x, low, high = thin_band(band, self._edges)
        pieces = true_ranges(~np.isnan(low + high))
        lower, upper = (np.column_stack(self._place(x, y)) for y in (low, high))
        outlines = [np.r_[lower[a:b], upper[a:b][::-1]] for a, b in pieces if b - a > 1]
        style = {"facecolor": color, "alpha": alpha, "linewidth": 0}
        if hatch:
            style |= {"hatch": hatch, "edgecolor": self.style.colors.background}
        self._ax.add_collection(PolyCollection(outlines, **style | self._common), False)
        if alone := [a for a, b in pieces if b - a == 1]:
            # A band at one position has no area, and is drawn as a stroke.
            strokes = Band(x[alone], low[alone], high[alone])
            self.bars(strokes, Look(color, width=1.5), alpha, caps=False)

    def bars(self, band: Band, look: Look, alpha: float, caps: bool = True) -> None:
        x, low, high = thin_band(band, self._edges)
        y = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
        width = max(0.5, self.style.sizes.line * look.width * 0.7)
        line = self._add(Line2D(*self._place(np.repeat(x, 3), y)), linewidth=width)
        line.set(color=to_rgba(look.color, alpha), solid_capstyle="butt")
        if caps:
            line.set(marker="|" if self._flipped else "_", markeredgewidth=width)
            line.set_markersize(self.style.sizes.marker * 0.8)

    def rule(self, look: Look, at: Rule) -> None:
        """A line across the whole panel, where `rule_at` has put it."""
        self._across(at.axis, [at.position] * 2, [0, 1], **line_style(look, self.style))

    def drop_line(self, x: float, y: float, look: Look) -> Rule:
        """A line from a point to the x axis. Returns the anchor for its label."""
        point = self.point_at(x, y)
        at, end = self._oriented(point.x, point.y)
        foot = self._oriented(self._view.x, self._view.y)[1].range[0]
        line = Line2D(*self._oriented([at, at], [end, foot]))
        self._add(line, **line_style(look, self.style))
        return replace(self.rule_at(x=x), end=end)

    def shade(self, start: float, end: float, color: Any, alpha: float) -> Region:
        """Tint a stretch of x, behind the data. Returns the anchor for its label."""
        near, far = self._along("x", np.array([start, end], float))
        corner, size = self._oriented(near, 0), self._oriented(far - near, 1)
        patch = Backdrop(corner, *size, zorder=0.9, linewidth=0.5)
        # The edge keeps a span of one step visible.
        edge = to_rgba(color, min(1, alpha * 2.5))
        patch.set(facecolor=to_rgba(color, alpha), edgecolor=edge)
        self._ax.add_artist(patch).set_transform(self._blended(self._flipped))
        return Region(int(self._flipped), near, far_edge=far)

    def edge_marks(self, x: Floats, color: Any) -> None:
        """Crosses along the x axis, for points that have no height."""
        along = self._along("x", x[thin_line(x, x, self._edges[::4])])
        cross = {"marker": "x", "markersize": self.style.sizes.marker, "color": color}
        cross |= {"linestyle": "none", "markeredgewidth": 1}
        self._across(self._flipped, along, np.full(len(along), 0.025), **cross)

    def label(
        self, text: str | None, anchor: Anchor, color: Any, optional: bool = False
    ) -> None:
        """Ask for a label, which is placed once the panel's size is known."""
        if not text:
            return
        style = self.style
        label = Label(text, anchor, optional, style.colors.background)
        label.set(color=readable_color(color, style), fontsize=style.sizes.small)
        label.set_fontfamily(theme_value(self._plot.theme, "text", "family"))
        self._ax.add_artist(label)

    def point_at(self, x: float, y: float) -> Point:
        across, up = self._place(np.array([x], float), np.array([y], float))
        return Point(across[0], up[0])

    def line_end_at(self, x: Floats, y: Floats) -> LineEnd:
        """The anchor for a label after that one of some points which lies furthest."""
        placed = self._place(x, y)
        last = placed[self._flipped].argmax()
        return LineEnd(placed[0][last], placed[1][last], int(self._flipped))

    def bar_end_at(self, x: float, y: float, pitch: float, letters: int) -> BarEnd:
        """The anchor for a label beyond a bar's end, among bars `pitch` apart."""
        end, base = self.point_at(x, y), self.point_at(x, 0)
        # Beyond its end, a stacked bar's value would lie on the next.
        is_inside = any(shift.up.any() for shift in self._shifts.values())
        least = min(1, self.style.sizes.minimum / self.style.sizes.small)
        axis, start = (0, base.x) if self._flipped else (1, base.y)
        return BarEnd(end.x, end.y, axis, start, is_inside, pitch, letters, least)

    def pitch_of(self, places: Sequence[tuple[Series | None, Floats]]) -> float:
        """The least distance between these positions as drawn, in the axis' units."""
        drawn = [self.following(s)._place(x, np.ones(len(x))) for s, x in places]
        along = np.unique(np.concatenate([own[self._flipped] for own in drawn]))
        return float(np.diff(along).min()) if len(along) > 1 else np.inf

    def rule_at(
        self, *, x: float | None = None, y: float | None = None, share: float = 0
    ) -> Rule:
        """The anchor for a label that prefers to stand `share` along a rule."""
        axis, value = ("x", x) if y is None else ("y", y)
        position = self._along(axis, np.array([value], float))[0]
        is_vertical = (axis == "x") != self._flipped
        return Rule(int(not is_vertical), position, share, may_turn=is_vertical)

    def shows(self, x: Floats | float) -> Any:
        """Which of these positions lie within the panel."""
        return (x >= self._edges[0]) & (x <= self._edges[-1])

    def _add(self, artist: Any, **style: Any) -> Any:
        artist.update(self._common | style)
        return self._ax.add_artist(artist)

    def _oriented(self, x: Any, y: Any) -> tuple[Any, Any]:
        return (y, x) if self._flipped else (x, y)

    def _across(self, axis: int, positions: Any, shares: Any, **style: Any) -> None:
        pair = (shares, positions) if axis else (positions, shares)
        self._add(Line2D(*pair), transform=self._blended(axis), **style)

    def _blended(self, axis: int) -> Any:
        """The transform for a position on one axis and a share of the other."""
        ax = self._ax
        return ax.get_yaxis_transform() if axis else ax.get_xaxis_transform()

    def _place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Positions across the panel and up it."""
        across, up = self._shift.at(x) if self._shift else (0, 0)
        x, y = self._scaled(x, "x") + across, self._scaled(y, "y") + up
        return self._through_coord(x, y)

    def _along(self, axis: str, values: Floats) -> Floats:
        """Positions of x or y alone, whatever kind of scale the other has."""
        middles = {a: np.mean(getattr(self._ranges, a)) for a in "xy"}
        point = {a: np.full(len(values), middle) for a, middle in middles.items()}
        placed = self._through_coord(**point | {axis: self._scaled(values, axis)})
        return placed[(axis == "y") != self._flipped]

    def _x_bins(self, count: int) -> Floats:
        """Edges in data units that cut the panel into strips of equal width."""
        low, high = sorted(self._ranges.x)
        edges = np.linspace(low, high, count + 1)
        if not self._coord.is_linear and low > 0:
            edges = np.r_[edges, np.geomspace(low, high, count + 1)]
        scale = self._scales.x
        return np.unique(scale.inverse(edges) if is_numeric(scale) else edges)

    def _through_coord(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        if isinstance(self._coord, coord_cartesian):
            return self._oriented(x, y)
        drawn = ~np.isnan(y)
        frame = pd.DataFrame({"x": x[drawn], "y": y[drawn]})
        x, y = np.full((2, len(x)), np.nan)
        x[drawn], y[drawn] = self._coord.transform(frame, self._view).to_numpy().T
        return x, y

    def _scaled(self, values: Floats, axis: str) -> Floats:
        scaled = on_scale(getattr(self._scales, axis), values)
        # A log axis has no place for 0, so the line or band runs off its edge.
        low, high = getattr(self._ranges, axis)
        margin = _OFF_PANEL * (high - low)
        scaled[np.isposinf(scaled)] = high + margin
        scaled[~np.isfinite(scaled) & ~np.isnan(values)] = low - margin
        return scaled
