"""Lines and spans that are given, as arguments or as the rows of a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from plotnine import aes

from ...errors import InputError, one_of
from ...frame.schema import label_numbers
from ..compute.series import Looks, Mark, Panel
from ..compute.statistic import Computed, Context, Statistic, Where
from ..draw.canvas import Canvas
from ..style.looks import Look
from ..style.style import Style
from .base import Geom, check_span, require_number

SHADE_ALPHA = 0.14


@dataclass(frozen=True)
class AnnotationStatistic(Statistic):
    """A mark in each panel from the arguments, or one for each row of a table."""

    # What errors call the layer.
    name: str
    kind: Callable[..., Mark]
    # The label and the positions by aesthetic, which a table's columns replace.
    given: Mapping[str, Any]

    source = "table"

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        marks = []
        for panel in panels:
            for series in panel.series if context.has_own_input else [None]:
                row = {**self.given, **(series.aesthetics if series else {})}
                label = None if pd.isna(row["label"]) else str(row["label"])
                positions = {
                    name: self._place(name, row[name], panel, context)
                    for name in self.given.keys() - {"label"}
                }
                marks.append(self.kind(panel.number, series, label=label, **positions))
        return Computed(marks)

    def _place(self, name: str, given: Any, panel: Panel, context: Context) -> float:
        """A position, or its place where a chart's x spaces numbers evenly."""
        position = require_number(f"{self.name}'s {name}", given)
        numbers = context.origin.is_chart and label_numbers(panel.categories.values())
        if not numbers or name == "y" or np.isinf(position):
            return position
        values, places = np.array(sorted(zip(numbers, panel.categories, strict=True))).T
        if not values[0] <= position <= values[-1]:
            raise InputError(
                f"{self.name}'s {name} is {position:g}, and the axis spaces the values "
                f"from {values[0]:g} to {values[-1]:g} evenly. Give one within them."
            )
        return float(np.interp(position, values, places))


@dataclass(frozen=True, eq=False)
class ReferenceLine(Mark):
    """A line across the panel at `y`, or up it at `x`."""

    label: str | None
    x: float | None = None
    y: float | None = None


class Annotation(Geom[Any]):
    """A geom in the theme's reference colour."""

    # How far along its line a label would rather stand.
    label_at = 0

    def plain_look(self, style: Style) -> Look:
        return Look(style.colors.reference, "dashed", width=0.6)

    def draw_mark(self, mark: Any, canvas: Canvas) -> None:
        look = self.look(mark, canvas.looks)
        anchor = canvas.rule_at(x=mark.x, y=mark.y, share=self.label_at)
        canvas.rule(look, anchor)
        canvas.label(mark.label, anchor, look.color)


def position_or_mapping(
    name: str, value: Any, mapping: aes | None
) -> tuple[float | None, aes | None]:
    """Read a first argument that is a number or, as in plotnine, an `aes()`."""
    if isinstance(value, aes):
        return None, value
    is_mapped = value is None and mapping
    return None if is_mapped else require_number(name, value), mapping


class geom_reference(Annotation):
    """A horizontal line, with a label that keeps clear of the curves.

    Parameters
    ----------
    y
        The line's height. For lines from a table, map `y` and `label` instead.
    label
        Its text, if any.
    side
        `"left"` or `"right"`: the end at which the label would rather stand.
    mapping, data
        A table with a row for each, in place of those. A facet's column picks panels.
    where
        `{column: value, list or function}` keeps to those panels.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> plot = rl.learning_curve(rl.datasets.diverging(), "reward")
    >>> rl.save(plot + rl.geom_reference(0.75, "Published score", "right"), "score.png")
    """

    def __init__(
        self,
        y: float | aes | None = None,
        label: str | None = None,
        side: Literal["left", "right"] = "left",
        *,
        mapping: aes | None = None,
        data: Any = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        y, mapping = position_or_mapping("geom_reference's y", y, mapping)
        self.label_at = one_of("side", side, ("left", "right")) == "right"
        given = {"y": y, "label": label}
        statistic = AnnotationStatistic("geom_reference", ReferenceLine, given)
        super().__init__(statistic, mapping, data, where, **kwargs)


class geom_event(Annotation):
    """A vertical line, with a label that keeps clear of the curves.

    Parameters
    ----------
    x
        The line's position. For lines from a table, map `x` and `label` instead.
    label
        Its text, if any.
    mapping, data, where
        As in `geom_reference`.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> run = rl.datasets.single_run()
    >>> plot = rl.learning_curve(run, ["reward", "kl"], facet="metric")
    >>> event = rl.geom_event(120, "new verifier", where={"metric": "reward"})
    >>> rl.save(plot + event, "event.png")
    """

    label_at = 1

    def __init__(
        self,
        x: float | aes | None = None,
        label: str | None = None,
        *,
        mapping: aes | None = None,
        data: Any = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        x, mapping = position_or_mapping("geom_event's x", x, mapping)
        given = {"x": x, "label": label}
        statistic = AnnotationStatistic("geom_event", ReferenceLine, given)
        super().__init__(statistic, mapping, data, where, **kwargs)


@dataclass(frozen=True, eq=False)
class Stretch(Mark):
    """A range of x."""

    x: float
    xend: float
    label: str | None

    def __post_init__(self) -> None:
        check_span(self.x, self.xend)


class geom_span(Geom[Stretch]):
    """A labelled span of x, shaded behind the curves.

    Parameters
    ----------
    start
        Its left edge. For spans from a table, map `x`, `xend` and `label` instead.
    end
        Its right edge. `float("inf")` runs to the panel's own.
    label
        Its text, if any.
    mapping, data, where
        As in `geom_reference`.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> plot = rl.learning_curve(rl.datasets.single_run(), "reward")
    >>> rl.save(plot + rl.geom_span(0, 40, "warm-up"), "warm-up.png")
    """

    DEFAULT_AES = Geom.DEFAULT_AES | {"fill": None}

    def __init__(
        self,
        start: float | aes | None = None,
        end: float | None = None,
        label: str | None = None,
        *,
        mapping: aes | None = None,
        data: Any = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        start, mapping = position_or_mapping("geom_span's start", start, mapping)
        if start is not None:
            check_span(start, end)
        given = {"x": start, "xend": end, "label": label}
        statistic = AnnotationStatistic("geom_span", Stretch, given)
        super().__init__(statistic, mapping, data, where, **kwargs)

    def plain_look(self, style: Style) -> Look:
        return Look(style.colors.span, alpha=SHADE_ALPHA)

    def look(self, mark: Stretch, looks: Looks, **changes: Any) -> Look:
        look = super().look(mark, looks, alpha=SHADE_ALPHA, **changes)
        return replace(look, color=look.area_color)

    def draw_mark(self, mark: Stretch, canvas: Canvas) -> None:
        draw_span(mark, self.look(mark, canvas.looks), canvas)


def draw_span(mark: Stretch, look: Look, canvas: Canvas) -> None:
    region = canvas.shade(mark.x, mark.xend, look.color, look.alpha)
    canvas.label(mark.label, region, look.color)
