"""A drawn figure, sorted into the texts, legends and marks that the rules look at."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import Collection, LineCollection, PathCollection
from matplotlib.colors import to_hex, to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, OffsetBox, TextArea
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, BboxBase
from plotnine import ggplot

from ...analysis.color import RGB, blend
from ...grammar.compat.figures import drawn_texts
from ...grammar.draw.artists import Backdrop, Label, Leader
from ...grammar.style.style import has_style, style_of
from ...grammar.style.text import unwrapped

# What the texts of each of a theme's elements are called.
_KINDS = {
    "plot_title": "title",
    "plot_subtitle": "subtitle",
    "plot_caption": "caption",
    "plot_tag": "tag",
    "axis_title_x": "x axis title",
    "axis_title_y": "y axis title",
}
_LONGEST_QUOTE = 48
LARGER = "make the figure larger with theme(figure_size=...)"
MOVE_LEGEND = (
    'Move the legend with theme(legend_position="top"), or let '
    'theme_rl(legend="panel") find room for it.'
)
_NO_STYLE = ("None", "none", "", " ", None)


class Finding(NamedTuple):
    """What a rule yields. Findings with one `cause` are reported once, with a count."""

    cause: Hashable
    element: str
    message: str
    fix: str


class Key(NamedTuple):
    """One entry of a legend."""

    label: Text
    marks: list[DrawnMark]
    box: BboxBase


class DrawnLegend(NamedTuple):
    name: str
    box: Any
    texts: list[Text]
    # The keys of each of its guides. A colour bar has none.
    guides: list[list[Key]]
    has_color_bar: bool


class Drawing:
    def __init__(self, figure: Figure) -> None:
        self.figure, self.point = figure, figure.dpi / 72
        # A figure that neither rlgg nor `lint` drew does not know its plots.
        self._plots = getattr(figure, "plots", [])
        lead = next(filter(has_style, self._plots), ggplot())
        self.minimum_size = style_of(lead).sizes.minimum
        self._recorder = _TextRecorder(figure)
        marks = {a: _marks([*a.lines, *a.collections, *a.patches]) for a in figure.axes}
        self.marks = {ax: own for ax, own in marks.items() if own}
        self.panels = [ax for ax in figure.axes if ax in self.marks or ax.texts]
        self.legends = list(map(self._legend, figure.findobj(AnchoredOffsetbox)))
        self.keys = [k for legend in self.legends for own in legend.guides for k in own]
        self.has_color_bar = any(legend.has_color_bar for legend in self.legends)
        # Every text that shows, in whole or in part, or that ought to.
        self.words = list(self._words())
        self.tick_labels: dict[tuple[Axes, str], list[Words]] = defaultdict(list)
        for words in self.words:
            if words.panel and words.kind.endswith("tick label"):
                self.tick_labels[words.panel, words.kind[0]].append(words)

    def where(self, ax: Axes | None) -> str:
        if len(self.panels) < 2 or ax not in self.panels:
            return ""
        return f" in panel {self.panels.index(ax) + 1}"

    def name_of(self, ax: Axes) -> str:
        return self.where(ax).removeprefix(" in ") or "panel"

    def pixels(self, box: BboxBase) -> np.ndarray:
        """The RGBA rows of what lies under the texts in a box."""
        picture = np.asarray(self._recorder.buffer_rgba())[::-1]
        (x0, y0), (x1, y1) = np.maximum(np.rint(box.get_points()), 0).astype(int)
        return picture[y0:y1, x0:x1].reshape(-1, 4)

    def ground(self, ax: Axes | None = None) -> RGB:
        """The colour of a panel or of the page, which is white if it has none."""
        own = Paint.of(ax.patch.get_facecolor() if ax else "none")
        if ax and ax.patch.get_visible() and own.alpha == 1:
            return own.rgb
        pixels = self.pixels((ax or self.figure).bbox)[::37]
        usual = np.median(pixels, axis=0) / 255 if len(pixels) else "none"
        return Paint.of(usual).over((1, 1, 1))

    def _words(self) -> Iterator[Words]:
        roles: Any = {text: role for text, *role in self._roles()}
        texts = {id(t.get_fontproperties()): t for t in self.figure.findobj(Text)}
        for font in filter(texts.get, self._recorder.lines):
            text, lines = texts[font], self._recorder.lines[font]
            kind, element, ax = roles.get(text, ("heading", "text", None))
            words = Words(text, lines, kind, element, ax, self.where(ax))
            # A layer's text that a zoom leaves wholly outside its panel is not missed.
            if words.clip is None or words.clip.overlaps(words.box):
                yield words

    def _roles(self) -> Iterator[tuple[Text, str, str | None, Any]]:
        """Each text with its kind, the theme's element for it, and its panel."""
        for plot, (element, kind) in product(self._plots, _KINDS.items()):
            for text in drawn_texts(plot, element):
                yield text, kind, element, None
        for ax in self.figure.axes:
            for text in ax.texts:
                if type(text).__name__ == "StripText":
                    yield text, "panel title", "strip_text", ax
                else:
                    yield text, "label" if isinstance(text, Label) else "text", None, ax
            for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
                for text in axis.findobj(Text):
                    yield text, f"{name} tick label", f"axis_text_{name}", ax
        labels = {key.label for key in self.keys}
        for legend in self.legends:
            for text in legend.texts:
                if text in labels or legend.has_color_bar:
                    yield text, "legend label", "legend_text", text.axes
                else:
                    yield text, "legend title", "legend_title", text.axes

    def _legend(self, legend: Any) -> DrawnLegend:
        content = legend.get_child()
        guides = [list(self._keys(guide)) for guide in content.get_children()]
        has_color_bar = not all(guides) and bool(content.findobj(Collection))
        name = f"legend{self.where(legend.axes)}"
        box = content.get_window_extent(self._recorder)
        return DrawnLegend(name, box, content.findobj(Text), guides, has_color_bar)

    def _keys(self, guide: OffsetBox) -> Iterator[Key]:
        for entry in guide.findobj(OffsetBox):
            parts = entry.get_children()
            samples = [p for p in parts if isinstance(p, DrawingArea) and p.height]
            labels = [p for p in parts if isinstance(p, TextArea)]
            if len(samples) == len(labels) == 1:
                ground = getattr(samples[0], "patch", None)
                drawn = [a for a in samples[0].get_children() if a is not ground]
                box = samples[0].get_window_extent(self._recorder)
                yield Key(labels[0].findobj(Text)[0], _marks(drawn), box)


def _marks(artists: Iterable[Artist]) -> list[DrawnMark]:
    data = (artist for artist in artists if not isinstance(artist, Backdrop | Leader))
    return [mark for artist in data for mark in marks_of(artist)]


def squeezed(words: object) -> str:
    """A text as it is however it has been wrapped."""
    return "".join(str(words or "").split())


class TextLine(NamedTuple):
    """One line of a text: the box of its letters, and how that is turned and moved."""

    letters: Bbox
    placing: Affine2D

    def outline(self, along: float = 0, across: float = 0) -> Path:
        """The box in the figure's pixels, grown by some pixels on each side."""
        (x0, y0), (x1, y1) = self.letters.padded(along, across).get_points()
        corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)]
        return Path(self.placing.transform(corners), closed=True)


@dataclass(frozen=True, eq=False)
class Words:
    """A text of the figure."""

    text: Text
    lines: list[TextLine]
    # What it is, such as "x tick label", and the theme's element that styles it.
    kind: str
    themeable: str | None
    panel: Axes | None
    # " in panel 2", if there are several.
    where: str

    @property
    def name(self) -> str:
        words = " ".join(unwrapped(self.text).split())
        if len(words) > _LONGEST_QUOTE:
            # Runs' names often differ only at the end.
            words = f"{words[:22]}...{words[25 - _LONGEST_QUOTE :]}"
        return f"{self.kind} {words!r}{self.where}"

    @property
    def size(self) -> float:
        return float(self.text.get_fontsize())

    @cached_property
    def box(self) -> Bbox:
        corners = np.concatenate([line.outline().vertices for line in self.lines])
        return Bbox([corners.min(axis=0), corners.max(axis=0)])

    @property
    def clip(self) -> Bbox | None:
        return self.text.get_clip_box() if self.text.get_clip_on() else None

    @property
    def family(self) -> object:
        """Equal for texts that come in numbers, and share their faults and fixes."""
        is_many = self.kind.endswith("tick label") or self.kind == "text"
        return self.kind if is_many else self

    def restyle(self, change: str) -> str:
        """The advice to give this text a property, such as `size=8`."""
        if self.themeable:
            return f"Add theme({self.themeable}=element_text({change}))"
        if self.kind == "label":
            return f"Use a theme file that gives labels {change}"
        return f"Give its layer {change}"


class _TextRecorder(RendererAgg):
    """Draws a figure without its texts, and notes where each would have gone."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(*map(int, figure.bbox.size), dpi=figure.dpi)  # type: ignore[misc]
        # A renderer is not told the text, but each text has a font object of its own.
        self.lines: dict[int, list[TextLine]] = defaultdict(list)
        # A text with a halo would be drawn as shapes.
        halos = {text: text.get_path_effects() for text in figure.findobj(Text)}
        for text in halos:
            text.set_path_effects([])
        figure.draw(self)
        for text, effects in halos.items():
            text.set_path_effects(effects)

    def draw_text(self, gc: Any, *placed: Any, ismath: Any = False, **_: Any) -> None:
        x, y, line, font, angle = placed
        if line.strip() and gc.get_rgb()[3] > 0:
            *size, descent = self.get_text_width_height_descent(line, font, ismath)
            letters = Bbox.from_bounds(0, -descent, *size)
            placing = Affine2D().rotate_deg(angle).translate(x, self.height - y)
            self.lines[id(font)].append(TextLine(letters, placing))


class Paint(NamedTuple):
    rgb: RGB
    alpha: float

    @classmethod
    def of(cls, color: Any, alpha: float | None = None) -> Paint:
        red, green, blue, opacity = map(float, to_rgba(color, alpha))
        return cls((red, green, blue), opacity)

    def over(self, ground: RGB) -> RGB:
        return blend(ground, self.rgb, self.alpha)

    def __str__(self) -> str:
        opacity = f" at opacity {self.alpha:.2g}" if self.alpha < 1 else ""
        return to_hex(self.rgb) + opacity


@dataclass(frozen=True)
class DrawnMark:
    kind: Literal["line", "point", "area", "letter"]
    # Its fill or stroke, and then its edge if it has one.
    paints: tuple[Paint, ...]
    # Its dashes, marker or hatch: what sets it apart without colour.
    pattern: str
    size: float
    artist: Any
    count: int = 1

    @property
    def series(self) -> str | None:
        return getattr(self.artist, "series", None)


def marks_of(artist: Artist) -> list[DrawnMark]:
    """A mark for each look that an artist draws in."""
    marks: Iterable[DrawnMark] = []
    if isinstance(artist, Line2D):
        marks = _of_line(artist)
    elif isinstance(artist, Collection):
        marks = _of_collection(artist)
    elif isinstance(artist, Patch):
        edge = artist.get_edgecolor() if artist.get_linewidth() else "none"
        paints = _visible(artist.get_facecolor(), edge)
        pattern = f"{artist.get_hatch() or ''} {artist.get_linestyle()}".strip()
        marks = [DrawnMark("area", paints, pattern, 0, artist)]
    elif isinstance(artist, Text):
        size = float(artist.get_fontsize())
        marks = [DrawnMark("letter", _visible(artist.get_color()), "", size, artist)]
    return [mark for mark in marks if mark.paints] if artist.get_visible() else []


def _of_line(line: Any) -> Iterator[DrawnMark]:
    alpha, count = line.get_alpha(), len(np.asarray(line.get_xydata()))
    if line.get_linestyle() not in _NO_STYLE and line.get_linewidth() and count > 1:
        paints = _visible(line.get_color(), alpha=alpha)
        # matplotlib reports every custom pattern as "--", and has no getter for it.
        dashes = _dashes(line._unscaled_dash_pattern)
        yield DrawnMark("line", paints, dashes, line.get_linewidth(), line)
    if line.get_marker() not in _NO_STYLE and count:
        edge = line.get_markeredgecolor() if line.get_markeredgewidth() else "none"
        paints = _visible(line.get_markerfacecolor(), edge, alpha=alpha)
        marker = f"marker {line.get_marker()}"
        yield DrawnMark("point", paints, marker, line.get_markersize(), line, count)


def _dashes(style: Any) -> str:
    lengths = " ".join(f"{length:.3g}" for length in style[1] or ())
    return lengths and f"dashes {lengths}"


def _of_collection(collection: Any) -> Iterator[DrawnMark]:
    kind: Any = "area"
    if isinstance(collection, PathCollection | LineCollection):
        kind = "point" if isinstance(collection, PathCollection) else "line"
    count = len(collection.get_offsets() if kind == "point" else collection.get_paths())
    sizes = collection.get_linewidth()
    edges = collection.get_edgecolor() if np.any(sizes) else []
    colors: Any = collection.get_facecolor(), edges
    sides = [np.resize(to_rgba_array(c), (count, 4)) for c in colors if len(c)]
    pattern = [collection.get_hatch(), *map(_dashes, collection.get_linestyle())]
    if kind == "point":
        # A collection keeps a marker's outline, and not its name.
        outline = collection.get_paths()[0].vertices.round(3) + 0.0
        pattern = [f"marker {zlib.crc32(outline.data):x}"]
        sizes = collection.get_sizes() ** 0.5
    words, size = ", ".join(dict.fromkeys(filter(None, pattern))), max(sizes, default=0)
    if count and sides:
        looks, counts = np.unique(np.hstack(sides), axis=0, return_counts=True)
        for look, times in zip(looks, counts, strict=True):
            paints = _visible(*look.reshape(-1, 4))
            yield DrawnMark(kind, paints, words, size, collection, int(times))


def _visible(*colors: Any, alpha: float | None = None) -> tuple[Paint, ...]:
    paints = (Paint.of(color, alpha) for color in colors)
    return tuple(paint for paint in paints if paint.alpha > 0)
