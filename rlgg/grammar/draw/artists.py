"""matplotlib artists that say what they are, and where a panel has been drawn on."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.lines import Line2D
from matplotlib.offsetbox import OffsetBox
from matplotlib.patches import Rectangle
from matplotlib.spines import Spine
from matplotlib.text import Text

from ...analysis.trace import Floats
from ..style.text import extent_of
from .anchors import Anchor

# Lines and markers are more opaque than this; bands and raw lines are less.
_STRONG_ALPHA = 110


class SeriesLine(Line2D):
    """A line of data. `series` names it if it is a series' strong line."""

    series: str | None = None


class Backdrop(Rectangle):
    """A tint behind the data, which labels and legends may stand on."""


class Leader(Line2D):
    """A thin line from a label to the point that it belongs to."""


class Label(Text):
    """A text in a panel that finds its own place. An optional one may be left out."""

    def __init__(self, text: str, anchor: Anchor, optional: bool, ground: Any) -> None:
        super().__init__(0, 0, text, zorder=500, clip_on=False, in_layout=False)
        self.set(ha="left", va="bottom")
        self.anchor, self.optional, self.ground = anchor, optional, ground

    def shield(self, on: bool) -> None:
        """Put a patch of background under a label that has to stand on something."""
        patch = {"boxstyle": "round,pad=0.12", "linewidth": 0, "alpha": 0.8}
        self.set_bbox(patch | {"facecolor": self.ground} if on else None)


_NOT_DATA = (Axis, Spine, Backdrop, Label, Leader, OffsetBox)


class Ink:
    """A picture of a panel's data alone, whichever geoms drew it."""

    def __init__(self, ax: Axes) -> None:
        self._origin = np.floor(ax.bbox.min).astype(int)
        alpha = _picture(ax, self._origin)[::-1, :, 3]
        inked = np.stack([alpha > _STRONG_ALPHA, alpha > 0])
        # The count of each kind of ink below and to the left of each pixel.
        totals = inked.cumsum(axis=1, dtype=np.int32).cumsum(axis=2, dtype=np.int32)
        self._totals = np.pad(totals, ((0, 0), (1, 0), (1, 0)))

    def under(self, corners: Floats, size: Floats) -> Floats:
        """The pixels of strong ink, and of any ink, under boxes of one size."""
        total, most = self._totals, np.array(self._totals.shape[:0:-1]) - 1
        (x0, y0), (x1, y1) = (
            np.clip(np.rint(points - self._origin).astype(int), 0, most).T
            for points in (corners, corners + size)
        )
        return total[:, y1, x1] - total[:, y0, x1] - total[:, y1, x0] + total[:, y0, x0]


def _picture(ax: Axes, origin: np.ndarray) -> np.ndarray:
    """Draw a panel moved to the figure's corner, on a canvas of just its own size."""
    figure: Any = ax.get_figure()
    width, height = np.ceil(ax.bbox.max - origin).astype(int)
    renderer = RendererAgg(width, height, figure.dpi)
    place, in_layout = ax.get_position(), ax.get_in_layout()
    ax.set_position(place.translated(*(-origin / figure.bbox.size)))
    try:
        for artist in ax.get_children():
            is_empty = isinstance(artist, Text) and not artist.get_text()
            if not (artist is ax.patch or is_empty or isinstance(artist, _NOT_DATA)):
                artist.draw(renderer)
                if isinstance(artist, Text):
                    # A text keeps its last renderer, and so the whole picture.
                    extent_of(artist)
    finally:
        ax.set_position(place)
        ax.set_in_layout(in_layout)
    return np.asarray(renderer.buffer_rgba())
