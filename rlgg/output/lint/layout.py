"""Rules about where things stand: on each other, on the data, or over an edge."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import product

import numpy as np
from matplotlib.path import Path
from matplotlib.transforms import BboxBase

from .drawing import Drawing
from .problem import Problem, merged
from .words import Words

# Two texts on one line read as one word if they are nearer than this, in ems.
_LEAST_GAP = 0.1
# A box may cross another, or an edge, by this many points before ink does.
_SLACK = 0.5
# The square points of data that a legend may touch.
_SPECK = 1.0

_LARGER = "make the figure larger with theme(figure_size=...)"
_MOVE_LEGEND = (
    'Move it with theme(legend_position="top"), or let theme_rl(legend="panel") '
    "find room for it."
)


def overlapping_text(drawing: Drawing) -> Iterator[Problem]:
    yield from merged(_on_other_texts(drawing))
    yield from merged(_on_keys_and_panels(drawing))


def cut_off(drawing: Drawing) -> Iterator[Problem]:
    page, slack = drawing.figure.bbox, _SLACK * drawing.point
    found = []
    for words in drawing.words:
        edges = [(page, "figure")] + ([(words.clip, "panel")] if words.clip else [])
        for box, name in reversed(edges):
            if side := _side_crossed(words.box, box, slack):
                message = f"is cut off at the {side} edge of the {name}"
                fix = f"Shorten it, break it into lines, or {_LARGER}."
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
                    ((True, side), Problem("cut-off", name, message, _MOVE_LEGEND))
                )
    return merged(found)


def legends_over_data(drawing: Drawing) -> Iterator[Problem]:
    for legend, ax in product(drawing.legends, drawing.panels):
        if drawing.data_under(legend.box, ax) > _SPECK:
            name = f"legend{drawing.where(ax)}"
            yield Problem("legend-over-data", name, "covers data", _MOVE_LEGEND)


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
            if _touch(outlines[index], outlines[near]) and not _is_same(words, other):
                fix = _how_to_part(words, other)
                problem = Problem("overlap", words.name, f"overlaps {other.name}", fix)
                yield frozenset([words.family, other.family]), problem
                # One is enough, and a heap of n texts has n squared.
                if words.family == other.family:
                    break


def _on_keys_and_panels(drawing: Drawing) -> Iterator[tuple[Hashable, Problem]]:
    slack = _SLACK * drawing.point
    for words in drawing.words:
        outlines = [line.outline(-slack, -slack) for line in words.lines]
        others = [
            (key.box, f"the legend key {key.label.get_text()!r}", _MOVE_LEGEND)
            for legend in drawing.legends
            if words.text not in legend.texts
            for keys in legend.guides
            for key in keys
        ]
        # A tag may be put in a panel, and a legend there has a rule of its own.
        if words.clip is None and not words.kind.startswith(("tag", "legend")):
            fix = f"Shorten it, break it into lines, or {_LARGER}."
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


def _is_same(first: Words, second: Words) -> bool:
    """A layer with a row for each point can draw one text many times in one place."""
    return first.text.get_text() == second.text.get_text() and np.allclose(
        first.box.extents, second.box.extents
    )


def _how_to_part(first: Words, second: Words) -> str:
    kinds = {first.kind, second.kind}
    if kinds == {"x tick label"} and first.panel is second.panel:
        return f"{first.restyle('angle=45, ha=' + repr('right'))}, or use fewer breaks."
    if all(kind.endswith("tick label") for kind in kinds):
        return f"Use fewer or shorter labels, or {_LARGER}."
    if "text" in kinds:
        return "Move it with nudge_x= or nudge_y=, or label fewer points."
    if kinds == {"label"}:
        return f"Shorten the labels, keep fewer of them with where=, or {_LARGER}."
    if any(kind.startswith("legend") for kind in kinds):
        return f"Move the legend with theme(legend_position=...), or {_LARGER}."
    return f"Shorten one of them, or {_LARGER}."


def _side_crossed(inner: BboxBase, outer: BboxBase, slack: float) -> str | None:
    beyond = np.subtract(inner.extents, outer.extents) * (-1, -1, 1, 1)
    sides = ("left", "bottom", "right", "top")
    return sides[beyond.argmax()] if beyond.max() > slack else None
