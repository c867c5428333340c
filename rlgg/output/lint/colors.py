"""Rules about looks: all stands out from its ground, and series can be told apart."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from ...analysis.color import RGB, confused_under, contrast
from ...analysis.thinning import travels
from ...grammar.page.legend import TELLABLE_SERIES
from ...grammar.style.looks import blurs_dashes
from .drawing import Drawing, DrawnMark, Finding, Paint, squeezed

# WCAG's least contrast for any text, and the least for marks, which need not be read.
LEAST_CONTRAST = {"text": 3.0, "line": 1.4, "point": 1.4, "area": 1.1}
# Transparency is a choice, until nothing is left to see.
LEAST_WHEN_FADED = {"line": 1.1, "point": 1.1, "area": 1.02}
# Marks that differ by this much in opacity, or by this factor in size, are distinct.
CLEAR_OPACITY, CLEAR_SIZE = 0.3, 1.45
# Lines whose ups and downs add up to this many heights of their panel are a wall.
WALL_TRAVEL = 60


def noisy_lines(drawing: Drawing) -> Iterator[Finding]:
    dashed = defaultdict(list)
    for ax, marks in drawing.marks.items():
        curves = {m: m.artist.get_xydata()[:, 1] for m in marks if _is_curve(m, ax)}
        for mark, is_noisy in blurs_dashes(curves).items():
            if mark.pattern:
                dashed[_name([mark], drawing)].append(is_noisy)
        named = [travel for mark, travel in travels(curves).items() if mark.series]
        if len(named) > 1 and np.median(named) > WALL_TRAVEL:
            message = "has lines so noisy that they hide each other"
            yield Finding("wall", drawing.name_of(ax), message, 'Give smooth="auto".')
    fix = "Smooth it with smooth=, or tell the series apart by colour or panel."
    for name, verdicts in dashed.items():
        if 2 * sum(verdicts) >= len(verdicts):
            yield Finding("dashes", name, "is too noisy for its dashes to show", fix)


def many_series(drawing: Drawing) -> Iterator[Finding]:
    fix = (
        "Pool seeds by naming them in read(names=...), give a setting panels with "
        "facet=, or keep fewer series with where=."
    )
    for legend in drawing.legends:
        for keys in legend.guides:
            # A last key such as "and 30 more" stands for the rest.
            labels = (squeezed(key.label.get_text()) for key in keys)
            rests = (re.fullmatch(r"and([0-9,]+)more", label) for label in labels)
            count = sum(int(rest[1].replace(",", "")) if rest else 1 for rest in rests)
            if count > TELLABLE_SERIES:
                message = f"has {count:,} series, more than a reader can tell apart"
                yield Finding(legend.name, legend.name, message, fix)


def confusable_series(drawing: Drawing) -> Iterator[Finding]:
    """Compare the keys of each legend, and the lines of each panel that have no key."""
    groups: list[tuple[dict[str, list[DrawnMark]], Axes | None, str]] = []
    keyed = {paint.rgb for key in drawing.keys for m in key.marks for paint in m.paints}
    for legend in drawing.legends:
        where = legend.name.removeprefix("legend")
        for keys in legend.guides:
            looks = {_quoted(k.label.get_text()): k.marks for k in keys if k.marks}
            groups.append((looks, next(iter(drawing.marks), None), where))
    if not drawing.has_color_bar:
        for ax in drawing.marks:
            groups.append((_unkeyed_lines(drawing, ax, keyed), ax, drawing.where(ax)))
    fix = (
        "Map linetype or shape to the same column as the colour, use the theme's own "
        "palette, or show fewer series in a panel."
    )
    seen = set()
    for looks, panel, where in groups:
        ground = drawing.ground(panel)
        for first, second in combinations(looks, 2):
            vision = _confusion(looks[first], looks[second], ground)
            if vision and (first, second) not in seen:
                seen.add((first, second))
                name = f"series {first} and {second}{where}"
                how = "" if vision == "normal vision" else f" with {vision}"
                # Among many series, each is named once and not with every other.
                yield Finding(first, name, f"cannot be told apart{how}", fix)


def low_contrast(drawing: Drawing) -> Iterator[Finding]:
    for words in drawing.words:
        under = drawing.pixels(words.box)
        # A halo is its text's background.
        if not len(under) or words.text.get_path_effects():
            continue
        # The middle one by brightness, so that a line through the text does not count.
        middle = under[np.argsort(under.sum(axis=1, dtype=int))[len(under) // 2]]
        ground = Paint.of(middle / 255).over((1, 1, 1))
        paint = Paint.of(words.text.get_color(), words.text.get_alpha())
        if message := _if_faint(paint, ground, LEAST_CONTRAST["text"]):
            color = "white" if _is_dark(ground) else "black"
            fix = f"{words.restyle(f'color={color!r}')}."
            if words.kind == "label":
                fix = "Move it off the data with wider limits, or use a shorter label."
            yield Finding((words.kind, paint), words.name, message, fix)
    yield from _faint_marks(drawing)


def _faint_marks(drawing: Drawing) -> Iterator[Finding]:
    for ax, marks in drawing.marks.items():
        ground, by_color = drawing.ground(ax), defaultdict(list)
        for mark in marks:
            by_color[mark.paints[0].rgb].append(mark)
        # A gradient's colours are not judged one by one: its end may be the ground.
        if drawing.has_color_bar and len(by_color) > len({m.artist for m in marks}):
            continue
        for rgb, alike in by_color.items():
            mark = min(alike, key=lambda mark: mark.kind == "area")
            paints = {paint.rgb for one in alike for paint in one.paints}
            best = max(paints, key=lambda rgb: contrast(rgb, ground))
            # Transparent marks of one colour add up.
            clear = ((1 - max(p.alpha for p in m.paints)) ** m.count for m in alike)
            faded = Paint(best, 1 - math.prod(clear))
            message = _if_faint(Paint(best, 1), ground, LEAST_CONTRAST[mark.kind])
            message = message or _if_faint(faded, ground, LEAST_WHEN_FADED[mark.kind])
            if message and not _stands_on_a_fill(mark, marks):
                fix = (
                    f"Give it a {'lighter' if _is_dark(ground) else 'darker'} or more "
                    "opaque colour, in its layer or with scale_color_manual()."
                )
                name = _name([mark, *alike], drawing) + drawing.where(ax)
                yield Finding(rgb, name, message, fix)


def _stands_on_a_fill(mark: DrawnMark, marks: list[DrawnMark]) -> bool:
    """Whether a line or point shows against an area, like a box's white median."""
    artist, rgb = mark.artist, mark.paints[0].rgb
    if mark.kind == "area":
        return False
    if hasattr(artist, "get_xydata"):
        points = artist.get_xydata()
    elif mark.kind == "point":
        points = artist.get_offsets()
    else:
        points = [path.vertices.mean(axis=0) for path in artist.get_paths()]
    points = np.asarray(points, float)[:: len(points) // 200 + 1]
    covered = np.zeros(len(points), bool)
    for area in (other for other in marks if other.kind == "area"):
        if contrast(area.paints[0].over(rgb), rgb) >= LEAST_CONTRAST["line"]:
            for path in getattr(area.artist, "get_paths", list)():
                covered |= path.contains_points(points)
    return bool(covered.mean() > 0.5)


def _if_faint(paint: Paint, ground: RGB, least: float) -> str | None:
    if (ratio := contrast(paint.over(ground), ground)) >= least:
        return None
    return (
        f"is {paint} on {to_hex(ground)}, a contrast of "
        f"{math.floor(ratio * 100) / 100:g} where {least:g} is needed"
    )


def _is_dark(color: RGB) -> bool:
    return contrast(color, (1, 1, 1)) > contrast(color, (0, 0, 0))


def _name(alike: list[DrawnMark], drawing: Drawing) -> str:
    """What to call marks of one colour: by their series, their key, or their look."""
    rgb, names = alike[0].paints[0].rgb, [mark.series for mark in alike]
    keys = (k for k in drawing.keys if any(m.paints[0].rgb == rgb for m in k.marks))
    name = next(filter(None, names + [key.label.get_text() for key in keys]), None)
    return f"series {name!r}" if name else f"{to_hex(rgb)} {alike[0].kind}"


def _unkeyed_lines(drawing: Drawing, ax: Axes, keyed: set[RGB]) -> dict[str, Any]:
    """A panel's curves with their markers, but for those that have a label."""
    marks = [m for m in drawing.marks[ax] if m.paints[0].rgb not in keyed]
    labelled = {
        squeezed(words.text.get_text())
        for words in drawing.words
        if words.panel is ax and words.kind in ("label", "text")
    }
    curves = [mark for mark in marks if _is_curve(mark, ax)]
    named = {curve.paints[0].rgb for curve in curves if curve.series}
    looks = {}
    for curve in sorted(curves, key=lambda mark: mark.paints[0].alpha):
        paint, name = curve.paints[0], curve.series
        is_faint_twin = name is None and paint.rgb in named
        if not is_faint_twin and squeezed(name) not in labelled:
            own = [m for m in marks if m.artist is curve.artist and m is not curve]
            points = [m for m in marks if m.kind == "point" and m.paints[0] == paint]
            key = _quoted(name) if name else to_hex(paint.rgb)
            looks[key] = [curve, *(own or points)[:1]]
    return looks


def _is_curve(mark: DrawnMark, ax: Axes) -> bool:
    """Unlike rules and the lines that point at something."""
    is_long = mark.series or len(getattr(mark.artist, "get_xydata", list)()) > 2
    is_data = mark.artist.get_transform() == ax.transData
    return mark.kind == "line" and bool(is_long) and is_data


def _confusion(
    these: list[DrawnMark], those: list[DrawnMark], ground: RGB
) -> str | None:
    """A kind of vision to which two series look alike, if there is one."""
    if len(these) != len(those):
        return None
    visions = []
    for this, that in zip(these, those, strict=True):
        small, large = sorted([this.size, that.size])
        # The keys of a scale of sizes are steps along it, and not series.
        is_ramp = this.paints == that.paints and small != large
        shapes = {(mark.kind, mark.pattern, len(mark.paints)) for mark in (this, that)}
        if len(shapes) > 1 or is_ramp or large > small * CLEAR_SIZE:
            return None
        for one, other in zip(this.paints, that.paints, strict=True):
            vision = confused_under(one.over(ground), other.over(ground))
            if vision is None or abs(one.alpha - other.alpha) >= CLEAR_OPACITY:
                return None
            visions.append(vision)
    return max(visions, key=lambda vision: vision != "normal vision")


def _quoted(name: str) -> str:
    return repr(" ".join(name.split()))
