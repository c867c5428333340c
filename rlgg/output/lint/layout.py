"""Rules about where texts stand: on each other, or over an edge."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import product
from typing import Any

import numpy as np
from matplotlib.path import Path
from matplotlib.transforms import BboxBase

from .drawing import Drawing
from .problem import LARGER, MOVE_LEGEND, Problem, merged
from .words import Words

# Two texts on one line read as one word if they are nearer than this, in ems.
_LEAST_GAP = 0.1
# A box may cross another, or an edge, by this many points before ink does.
_SLACK = 0.5


def overlapping_text(drawing: Drawing) -> Iterator[Problem]:
    yield from merged(_on_other_texts(drawing))
    yield from merged(_on_legends_and_panels(drawing))


def cut_off(drawing: Drawing) -> Iterator[Problem]:
    page, slack = drawing.figure.bbox, _SLACK * drawing.point
    found = []
    for words in drawing.words:
        edges = [(page, "figure")] + ([(words.clip, "panel")] if words.clip else [])
        for box, name in reversed(edges):
            if side := _side_crossed(words.box, box, slack):
                message = f"is cut off at the {side} edge of the {name}"
                fix = f"Shorten it, break it into lines, or {LARGER}."
                if name == "panel":
                    fix = "Make room with expand_limits(), or move it with ha= or va=."
                problem = Problem("cut-off", words.name, message, fix)
                is_legend = words.kind.startswith("legend")
                found.append(((is_legend or words.family, side), problem))
                break
    for legend in drawing.legends:
        for key in (key for keys in legend.guides for key in keys):
            if side := _side_crossed(key.box, page, slack):
                name = f"legend key {key.label.get_text()!r}"
                message = f"is cut off at the {side} edge of the figure"
                found.append(
                    ((True, side), Problem("cut-off", name, message, MOVE_LEGEND))
                )
    return merged(found)


def _on_other_texts(drawing: Drawing) -> Iterator[tuple[Hashable, Problem]]:
    texts, point = drawing.words, drawing.point
    outlines = [
        [
            line.outline(_LEAST_GAP / 2 * words.size * point, -_SLACK / 2 * point)
            for line in words.lines
        ]
        for words in texts
    ]
    boxes = np.array([words.box.padded(2 * point).extents for words in texts])
    for index, words in enumerate(texts):
        box, later = boxes[index], boxes[index + 1 :]
        is_near = ((later[:, :2] < box[2:]) & (later[:, 2:] > box[:2])).all(axis=1)
        for near in np.flatnonzero(is_near) + index + 1:
            other = texts[near]
            if _touch(outlines[index], outlines[near]) and _both_show(words, other):
                fix = _how_to_part(words, other)
                problem = Problem("overlap", words.name, f"overlaps {other.name}", fix)
                yield frozenset([words.family, other.family]), problem
                # One is enough, and a heap of n texts has n squared.
                if words.family == other.family:
                    break


def _on_legends_and_panels(drawing: Drawing) -> Iterator[tuple[Hashable, Problem]]:
    slack = _SLACK * drawing.point
    for words in drawing.words:
        outlines = [line.outline(-slack, -slack) for line in words.lines]
        # A layer's own text is data, for which legends have a rule of their own.
        others: list[tuple[Any, str, str]] = [
            (legend.box, f"the {legend.name}", MOVE_LEGEND)
            for legend in drawing.legends
            if words.text not in legend.texts and words.kind != "text"
        ]
        # A tag or a legend may be put in a panel.
        if words.clip is None and not words.kind.startswith(("tag", "legend")):
            fix = f"Shorten it, break it into lines, or {LARGER}."
            others += [
                (ax.bbox, f"the plotting area{drawing.where(ax)}", fix)
                for ax in drawing.panels
                if ax is not words.panel
            ]
        for box, name, fix in others:
            if box.overlaps(words.box) and any(
                o.intersects_bbox(box) for o in outlines
            ):
                message = f"runs into {name}"
                yield words.family, Problem("overlap", words.name, message, fix)
                break


def _touch(these: list[Path], those: list[Path]) -> bool:
    return any(a.intersects_path(b, filled=True) for a, b in product(these, those))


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
        return f"{first.restyle('angle=45, ha=' + repr('right'))}, or use fewer breaks."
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
