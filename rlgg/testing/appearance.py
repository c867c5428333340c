"""A drawn figure's colours, dashes, markers and texts, in words and not in pixels.

Nothing here may depend on how wide a text is, which differs between matplotlibs.
"""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredOffsetbox
from matplotlib.text import Text

from ..grammar.draw.artists import Label, Leader
from ..grammar.style.text import unwrapped
from ..output.lint.drawing import DrawnMark, Paint, marks_of

# A longer list of looks, such as a gradient's, is kept as its first few and a checksum.
_MOST_LISTED = 4


def appearance_of(figure: Figure) -> dict[str, list[str]]:
    """A phrase for each thing that is drawn, by the part of the figure that has it."""
    own = [a for a in figure.get_children() if a not in figure.axes]
    parts = {"figure": sorted(_phrases(own))}
    for number, ax in enumerate(figure.axes, start=1):
        parts[f"panel {number}"] = list(_phrases(ax.get_children()))
    legends = (
        _phrases(box.get_children()) for box in figure.findobj(AnchoredOffsetbox)
    )
    parts["legend"] = [phrase for own in sorted(map(list, legends)) for phrase in own]
    return parts


def changed_appearance(
    before: dict[str, list[str]], now: dict[str, list[str]]
) -> Iterator[str]:
    for part in before | now:
        old, new = before.get(part, []), now.get(part, [])
        if len(old) == len(new):
            pairs = (pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])
            yield from (f"{part}: has {b}, and had {a}" for a, b in pairs)
        else:
            yield from (f"{part}: {a} is gone" for a in Counter(old) - Counter(new))
            yield from (f"{part}: {b} is new" for b in Counter(new) - Counter(old))


def _phrases(artists: Iterable[Any]) -> Iterator[str]:
    for artist in artists:
        # Whether a label finds room, or needs a leader, depends on its width.
        is_shown = artist.get_visible() or isinstance(artist, Label)
        if not is_shown or isinstance(artist, Leader | AnchoredOffsetbox):
            continue
        if isinstance(artist, Axis):
            yield from _of_axis(artist)
        elif isinstance(artist, Text):
            yield from _of_texts("text", [artist])
        elif marks := marks_of(artist):
            yield _of_marks(marks)
        else:
            yield from _phrases(artist.get_children())


def _of_axis(axis: Axis) -> Iterator[str]:
    ticks = axis.get_major_ticks()
    for labels in ([t.label1 for t in ticks], [t.label2 for t in ticks]):
        # Some may be hidden for lack of room.
        if any(label.get_visible() for label in labels):
            yield from _of_texts("tick labels", labels)
    yield from _phrases([axis.label, *(tick.gridline for tick in ticks[:1])])


def _of_texts(kind: str, texts: list[Text]) -> Iterator[str]:
    if words := [repr(unwrapped(text)) for text in texts if text.get_text()]:
        # Only the y axis' title is sure to stand upright.
        is_y_title = texts[0].axes is None and texts[0].get_rotation() == 90
        color = Paint.of(texts[0].get_color(), texts[0].get_alpha())
        yield f"{'upright ' * is_y_title}{kind} {', '.join(words)} in {color}"


def _of_marks(marks: list[DrawnMark]) -> str:
    """The looks of one artist, such as "line PPO (#0072b2, 1.6 pt, dashes 1 1.3)"."""
    looks = [
        ", ".join(filter(None, [*map(str, m.paints), f"{m.size:.3g} pt", m.pattern]))
        for m in marks[:_MOST_LISTED]
    ]
    first = marks[0]
    if len(marks) > 1 and isinstance(first.artist, Collection):
        # This tells which of its shapes has which colour.
        colors = np.append(first.artist.get_facecolor(), first.artist.get_edgecolor())
        looks.append(f"order {zlib.crc32(np.rint(255 * colors).astype('u1').data):x}")
    return f"{first.kind} {first.series or ''}".strip() + f" ({'; '.join(looks)})"
