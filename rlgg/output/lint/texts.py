"""Rules about texts: where they stand, and whether they can be read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from matplotlib.cbook import is_math_text
from matplotlib.path import Path
from matplotlib.transforms import BboxBase

from ...errors import listed
from ...grammar.style.text import missing_in
from .drawing import LARGER, MOVE_LEGEND, Drawing, Finding, Words

# Two texts on one line read as one if they are nearer than this, in ems. A layer's
# texts, such as a heatmap's numbers, need the width of a space.
LEAST_GAP, LEAST_GAP_IN_LAYER = 0.1, 0.25
# A box may cross another, or an edge, by this many points before ink does.
SLACK = 0.5
_SHORTEN = f"Shorten it, break it into lines, or {LARGER}."
# Dollar signs that hug their text, as those of a formula do and "$5 to $6" do not.
_IN_DOLLARS = re.compile(r"(?<!\\)\$([^\s$](?:[^$]*[^\s$\\])?)\$(\w?)")


def cut_off(drawing: Drawing) -> Iterator[Finding]:
    page, slack = drawing.figure.bbox, SLACK * drawing.point
    for words in drawing.words:
        if words.clip and (side := _side_crossed(words.box, words.clip, slack)):
            name = "panel"
            fix = "Make room with expand_limits(), or move it with ha= or va=."
        elif side := _side_crossed(words.box, page, slack):
            name, fix = "figure", _SHORTEN
        else:
            continue
        family = "legend" if words.kind.startswith("legend") else words.family
        message = f"is cut off at the {side} edge of the {name}"
        yield Finding((family, side), words.name, message, fix)
    for key in drawing.keys:
        if side := _side_crossed(key.box, page, slack):
            name = f"legend key {key.label.get_text()!r}"
            message = f"is cut off at the {side} edge of the figure"
            yield Finding(("legend", side), name, message, MOVE_LEGEND)


def small_text(drawing: Drawing) -> Iterator[Finding]:
    least = drawing.minimum_size
    for words in drawing.words:
        if words.size < least - 1e-6:
            size = f"{words.size:.3g} pt"
            message = f"is {size}, under the theme's minimum of {least:g} pt"
            fix = f"{words.restyle(f'size={least:g}')}."
            yield Finding((words.kind, words.size), words.name, message, fix)


def missing_glyphs(drawing: Drawing) -> Iterator[Finding]:
    fix = (
        "Install a font that has them, such as Noto Sans CJK or Noto Emoji, delete "
        "matplotlib's font cache, and use theme_rl() or name the font in the theme."
    )
    for words in drawing.words:
        if missing := sorted(missing_in(words.text)):
            message = f"shows boxes for {listed(missing)}, which its fonts lack"
            yield Finding(words.family, words.name, message, fix)


def raw_maths(drawing: Drawing) -> Iterator[Finding]:
    fix = "Give theme_paper() or theme_rl() math=True, or write it without them."
    message = "looks like maths, and is drawn with its dollar signs"
    for words in drawing.words:
        lines, is_set = words.text.get_text().split("\n"), words.text.get_parse_math()
        raw = " ".join(line for line in lines if not (is_set and is_math_text(line)))
        if any(_is_formula(*found) for found in _IN_DOLLARS.findall(raw)):
            yield Finding(words.kind, words.name, message, fix)


def mixed_notation(drawing: Drawing) -> Iterator[Finding]:
    for (ax, axis), labels in drawing.tick_labels.items():
        texts = [words.text.get_text() for words in labels]
        powers = [t for t in texts if re.fullmatch(r"[-−]?[\d.]+e[-−+]?\d+", t)]
        decimals = [t for t in texts if re.fullmatch(r"[-−]?0\.0*[1-9]\d*", t)]
        if powers and decimals:
            message = f"has both {powers[0]} and {decimals[0]}"
            fix = "Write its labels= in one notation, or leave them to an rlgg theme."
            yield Finding(axis, f"{axis} axis{drawing.where(ax)}", message, fix)


def overlaps(drawing: Drawing) -> Iterator[Finding]:
    texts, point, slack = drawing.words, drawing.point, SLACK * drawing.point

    def outlines(words: Words) -> list[Path]:
        gap = LEAST_GAP_IN_LAYER if words.kind == "text" else LEAST_GAP
        along = gap / 2 * words.size * point
        return [line.outline(along, -slack / 2) for line in words.lines]

    boxes = np.array([words.box.padded(2 * point).extents for words in texts])
    for index, words in enumerate(texts):
        box, later = boxes[index], boxes[index + 1 :]
        is_near = ((later[:, :2] < box[2:]) & (later[:, 2:] > box[:2])).all(axis=1)
        for other in (texts[near] for near in np.flatnonzero(is_near) + index + 1):
            pairs = product(outlines(words), outlines(other))
            if any(a.intersects_path(b) for a, b in pairs) and _both_show(words, other):
                cause = frozenset([words.family, other.family])
                fix = _how_to_part(words, other)
                yield Finding(cause, words.name, f"overlaps {other.name}", fix)
                # One is enough, and a heap of n texts has n squared.
                if words.family == other.family:
                    break
    for words in texts:
        inner = [line.outline(-slack, -slack) for line in words.lines]
        for box, name, fix in _off_limits(words, drawing):
            if box.overlaps(words.box) and any(o.intersects_bbox(box) for o in inner):
                yield Finding(words.family, words.name, f"runs into the {name}", fix)
                break


def _off_limits(words: Words, drawing: Drawing) -> Iterator[tuple[Any, str, str]]:
    """The legends and panels that a text must keep out of, each with the remedy."""
    # A layer's own text is data, for which legends have a rule of their own.
    for legend in drawing.legends:
        if words.text not in legend.texts and words.kind != "text":
            yield legend.box, legend.name, MOVE_LEGEND
    # A tag or a legend may be put in a panel.
    if words.clip is None and not words.kind.startswith(("tag", "legend")):
        for ax in (ax for ax in drawing.panels if ax is not words.panel):
            yield ax.bbox, f"plotting area{drawing.where(ax)}", _SHORTEN


def _both_show(first: Words, second: Words) -> bool:
    """Whether a reader sees two texts where these two meet."""
    for one, other in ((first, second), (second, first)):
        if one.clip is not None and not one.clip.overlaps(other.box):
            return False
    # A layer with a row for each point can draw one text many times in one place.
    is_twin = first.text.get_text() == second.text.get_text()
    return not (is_twin and np.allclose(first.box.extents, second.box.extents))


def _how_to_part(first: Words, second: Words) -> str:
    kinds = {first.kind, second.kind}
    if kinds == {"x tick label"} and first.panel is second.panel:
        if not first.text.get_rotation():
            return first.restyle("angle=45, ha='right'") + ", or use fewer breaks."
        return f"List them down the side with coord_flip(), show fewer, or {LARGER}."
    if all(kind.endswith("tick label") for kind in kinds):
        return f"Use fewer or shorter labels, or {LARGER}."
    if "text" in kinds:
        return "Move it with nudge_x= or nudge_y=, or label fewer points."
    if kinds == {"label"}:
        return f"Shorten the labels, keep fewer of them with where=, or {LARGER}."
    if any(kind.startswith("legend") for kind in kinds):
        return f"Move the legend with theme(legend_position=...), or {LARGER}."
    return f"Shorten one of them, or {LARGER}."


def _side_crossed(inner: BboxBase, outer: BboxBase, slack: float) -> str | None:
    beyond = np.subtract(inner.extents, outer.extents) * (-1, -1, 1, 1)
    sides = ("left", "bottom", "right", "top")
    return sides[beyond.argmax()] if beyond.max() > slack else None


def _is_formula(inside: str, letter_after: str) -> bool:
    if re.search(r"\\[a-zA-Z]", inside):
        return True
    # "$5-$10" and "$RUN_ID/$SEED" open a second price or variable instead of closing.
    if letter_after or not re.search(r"[^\W\d]|\^", inside):
        return False
    return bool(re.search("[_^=<>]", inside)) or not re.search(r"[a-zA-Z]{4}", inside)
