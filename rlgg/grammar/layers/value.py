"""The values of a line's points, or of bars, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from plotnine import aes, geom_bar, ggplot
from plotnine.layer import layer

from ...analysis.curve import Curve
from ...analysis.trace import Floats
from ...errors import InputError
from ..compute.series import Looks, Mark, Panel, Series
from ..compute.statistic import Computed, Context, Statistic, Where
from ..draw.canvas import Canvas
from ..style.looks import Look
from ..style.numbers import value_text
from .base import Geom
from .measures import curves_in

_Curves = dict[Series, Curve]
# A line of more points than this gets a few labels, since all could not be read.
_MOST_LABELS, _FEW_LABELS = 20, 6
# Among more bars, values from 0.1 to 100 lose their third digit, if a usual error bar
# spans this share of them.
_FEW_BARS, _WIDE_ERROR = 8, 0.05


@dataclass(frozen=True, eq=False)
class Values(Mark):
    x: Floats
    y: Floats
    n: NDArray[np.integer]
    label: list[str]
    # On bars, where each ends, or its error bar if that reaches further.
    tips: Floats | None = None


@dataclass(frozen=True)
class ValueStatistic(Statistic):
    format_string: str | None

    def __post_init__(self) -> None:
        try:
            if self._text(0.5, 0.5) == self.format_string:
                raise ValueError("it has no field")
        except (AttributeError, LookupError, ValueError) as error:
            raise InputError(
                f"format_string={self.format_string!r} cannot format a number. Try "
                "'{:.3f}'."
            ) from error

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        marks: list[Mark] = []
        for panel in panels:
            curves = {s: c for s, c in curves_in([panel]) if not np.isnan(c.firm).all()}
            if curves and context.has_bars:
                marks += self._of_bars(curves, context.has_error_bars)
            elif curves:
                marks += self._of_lines(curves)
        return Computed(marks)

    def _of_lines(self, curves: _Curves) -> Iterator[Values]:
        values = np.concatenate([curve.y for curve in curves.values()])
        span = np.nanmax(values) - np.nanmin(values)
        for series, curve in curves.items():
            at = np.flatnonzero(~np.isnan(curve.firm))
            if len(at) > _MOST_LABELS:
                at = at[np.linspace(0, len(at) - 1, _FEW_LABELS).round().astype(int)]
            x, y = curve.x[at], curve.y[at]
            labels = [self._text(value, np.median(np.abs(y)), span) for value in y]
            yield Values(series.panel, series, x, y, curve.counts[at], labels)

    def _of_bars(self, curves: _Curves, has_errors: bool) -> Iterator[Values]:
        ends = [c.edges() if has_errors else (c.y, c.y) for c in curves.values()]
        errors = np.concatenate([np.nan_to_num(high - low) for low, high in ends])
        # Bars are compared with each other, so they get the same decimals.
        like = np.nanmedian(np.abs(np.concatenate([c.y for c in curves.values()])))
        is_rough = 0.1 <= like < 100 and np.median(errors) >= _WIDE_ERROR * like
        like *= 10 if is_rough and len(errors) > _FEW_BARS else 1
        for (series, curve), (low, high) in zip(curves.items(), ends, strict=True):
            y, at = curve.y, ~np.isnan(curve.y)
            tips = np.where(y < 0, np.fmin(y, low), np.fmax(y, high))
            labels = [self._text(value, like) for value in y[at]]
            points = curve.x[at], y[at], curve.counts[at]
            yield Values(series.panel, series, *points, labels, tips[at])

    def _text(self, value: float, typical: float, span: float = 0) -> str:
        if self.format_string is None:
            return value_text(value, typical, span)
        return self.format_string.format(value)


class geom_value(Geom[Values]):
    """Write the value of each point of a curve beside it, or of each bar at its end.

    A line of more than 20 points is labelled at six evenly spaced ones, its last
    among them. On bars the values follow a dodge or a stack, and clear the error bars.

    Parameters
    ----------
    format_string
        A format for `str.format`, such as `"{:.1%}"`. By default values get about
        three digits, or as many as it takes to tell apart what the axis does. Many bars
        with wide error bars get two.
    mapping, data
        Runs whose mean it measures in place of the drawn lines.
    where
        `{column: value, list or function}` keeps to those panels, series or steps.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> plot = rl.learning_curve({"reward": [0.1, 0.25]}, "reward", points=True)
    >>> marks = rl.plot_data(plot + rl.geom_value(format_string="{:.0%}"))
    >>> marks.query("layer == 'value'")["label"].tolist()
    ['10%', '25%']
    """

    takes_position = True

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        format_string: str | None = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(ValueStatistic(format_string), mapping, data, where, **kwargs)

    def leader(self, plot: ggplot) -> layer | None:
        bars = (part for part in plot.layers if isinstance(part.geom, geom_bar))
        return next(bars, None)

    def look(self, mark: Values, looks: Looks, **changes: Any) -> Look:
        if mark.tips is not None:
            changes["color"] = looks.style.colors.text
        return super().look(mark, looks, **changes)

    def draw_marks(self, marks: Sequence[Values], canvas: Canvas) -> None:
        pitch = canvas.pitch_of([(mark.series, mark.x) for mark in marks])
        letters = max(len(text) for mark in marks for text in mark.label)
        for mark in marks:
            own = canvas.following(mark.series)
            look = self.look(mark, canvas.looks, marker="o")
            if mark.tips is None:
                # The dot shows which point has the value, and hides under any marker.
                own.points(mark.x, mark.y, look, 0.55, markeredgewidth=0)
                anchors = list(map(own.point_at, mark.x, mark.y))
            else:
                ends = zip(mark.x, mark.tips, strict=True)
                anchors = [own.bar_end_at(x, tip, pitch, letters) for x, tip in ends]
            for text, anchor in zip(mark.label, anchors, strict=True):
                own.label(text, anchor, look.color, optional=True)
