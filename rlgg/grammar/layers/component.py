"""The terms of a sum: weighted, with their remainder, as lines or stacked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.offsetbox import DrawingArea
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from plotnine import aes, ggplot

from ...analysis.curve import Band, Curve, mean_of, warn_if_sorted
from ...analysis.smoothing import SmoothOne, as_smoother, choose_smoother, smoothers_for
from ...analysis.stacking import Sum, shares, stack_bases
from ...analysis.trace import Floats, Trace, align, common_grid
from ...errors import InputError, one_of
from ...frame.categories import grouped
from ...frame.runs import distinct_names
from ..compute.series import Extent, Looks, Mark, Panel, Series
from ..compute.settings import Names, Roles
from ..compute.statistic import Computed, Context, Statistic, Where, by_name, series_in
from ..draw.canvas import Canvas
from ..style.looks import LINETYPES, Look
from ..style.style import Style
from . import captions
from .base import Geom, require_number
from .lines import CurveLine, FaintLine, draw_curves, non_finite_marks, pooled

Kind: TypeAlias = Literal["lines", "stack", "share"]
# Each term's weighted values in each run, by the run's name.
Terms: TypeAlias = Mapping[Series, Mapping[str, Trace]]
REMAINDER = "Remainder"
_AREA_ALPHA = 0.85


@dataclass(frozen=True, eq=False)
class Area(Mark):
    """A term that is `y` thick, on the stack above zero or under the one below."""

    series: Series
    x: Floats
    y: Floats
    n: NDArray[np.integer]
    above: Floats
    below: Floats

    @property
    def bands(self) -> tuple[Band, Band]:
        """A term that changes sign has an area in each stack."""
        return (
            Band(self.x, self.above, self.above + np.maximum(self.y, 0)),
            Band(self.x, self.below + np.minimum(self.y, 0), self.below),
        )

    def numbers(self) -> dict[str, Any]:
        low = np.where(self.y < 0, self.below + self.y, self.above + 0 * self.y)
        return super().numbers() | {"ymin": low, "ymax": low + np.abs(self.y)}

    def extents(self) -> list[Extent]:
        # Its thickness is no place on the axis.
        return [extent for extent in super().extents() if extent.is_edge]


@dataclass(frozen=True)
class ComponentStatistic(Statistic):
    total: str | None
    weights: Mapping[str, float]
    kind: Kind
    smooth: SmoothOne

    source = "runs"

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        panels, pooling = pooled(panels)
        logged, names = list(series_in(panels)), context.names
        warn_if_sorted((run for s in logged for run in s.runs), "geom_component")
        totals = by_name("total", [self.total] if self.total else [], logged, names)
        weighted = by_name("weights", self.weights, logged, names)
        weights = {series: self.weights[name] for series, name in weighted.items()}
        logged = [replace(s, is_total=s in totals) for s in logged]
        terms = {s: _weighted(s, weights.get(s, 1)) for s in logged if s.usable_runs}
        # One smoother for all, or the terms would no longer add up.
        traces = [trace for term in terms.values() for trace in term.values()]
        smoother = choose_smoother(traces) if self.smooth == "auto" else self.smooth

        marks = [mark for series in logged for mark in non_finite_marks(series)]
        notes: list[str] = []
        smoothers: dict[Series, Any] = {}
        for group in grouped(terms, _sum_of).values():
            own, said = self._completed({s: terms[s] for s in group}, smoother, names)
            runs = {series: list(term.values()) for series, term in own.items()}
            smoothers |= smoothers_for(smoother, runs, lambda series: series)
            marks += self._marks(runs, smoothers)
            notes += said
        found = [mark for mark in marks if isinstance(mark, Area | CurveLine)]
        if self.kind == "share" and found:
            notes.append("shares are of the terms' summed sizes")
            areas = (mark for mark in found if isinstance(mark, Area))
            if any((np.isnan(area.y) & (area.n > 0)).any() for area in areas):
                notes.append("none is drawn where all terms are 0")

        drawn = {s: s for s in logged if self.kind != "share" or not s.is_total}
        drawn |= {mark.series: mark.series for mark in found}
        counts = [s.curve.n.max() for s in drawn.values() if s.curve and s.runs]
        is_lone = max(counts, default=1) == 1
        factors = [f"{names.title(s.name)} × {w:g}" for s, w in weights.items()]
        caption = [
            "" if is_lone else f"mean of {captions.counted(counts)}",
            *pooling,
            captions.within_runs(logged, context, is_lone),
            captions.smoothing(smoothers.values(), smoother),
            f"weights: {', '.join(dict.fromkeys(factors))}" if factors else "",
            *notes,
            *captions.notes_on(marks),
        ]
        return Computed(marks, caption, sorted(drawn.values(), key=lambda s: s.panel))

    def _completed(
        self, terms: Terms, smoother: SmoothOne, names: Names
    ) -> tuple[Terms, list[str]]:
        """One sum's terms, ready to stack and with any remainder, and notes on that."""
        total = next((series for series in terms if series.is_total), None)
        if total is None and self.kind == "lines":
            return terms, []
        parts = {s: dict(term) for s, term in terms.items() if not s.is_total}
        runs = dict.fromkeys(run for term in parts.values() for run in term)
        rests, notes = {}, []
        # From the values as logged: a term that applied at every other step would,
        # once smoothed or averaged over runs, seem to have applied at all of them.
        for run in runs:
            present = [series for series in parts if run in parts[series]]
            whole = terms[total].get(run) if total else None
            own = Sum([parts[series][run] for series in present], whole)
            if rest := own.remainder():
                rests[run] = rest
            if self.kind != "lines":
                traces = own.filled() if smoother or len(runs) > 1 else own.terms
                for series, trace in zip(present, traces, strict=True):
                    parts[series][run] = trace
            for series in compress(present, own.is_sparse):
                title = names.title(series.name)
                notes.append(f"{title} counts only at the steps that logged it")
            if own.is_interpolated:
                notes.append("terms logged at different steps are interpolated")
        if total and any(np.nan_to_num(rest.y).any() for rest in rests.values()):
            looks = {n: REMAINDER for n in ("color", "fill") if n in total.aesthetics}
            name = total.name.replace(total.color_name or total.name, REMAINDER)
            parts[Series(name, total.panel, {**total.aesthetics, **looks})] = rests
            notes.insert(0, "the remainder is the total less the terms")
        return {**terms, **parts}, notes

    def _marks(self, runs: Mapping[Series, list[Trace]], smoothers: Any) -> list[Mark]:
        """The lines and areas of one sum, with the total on top."""
        curves = {series: mean_of(runs[series], smoothers[series]) for series in runs}
        parts = {s: curve for s, curve in curves.items() if not s.is_total}
        lines = [
            CurveLine(s.panel, replace(s, curve=curves[s]), curves[s])
            for s in sorted(curves, key=lambda series: series.is_total)
        ]
        if self.kind == "lines":
            lone = [s for s in runs if smoothers[s] and len(s.usable_runs) == 1]
            raw = {series: mean_of(runs[series]) for series in lone}
            return [*(FaintLine(s.panel, s, c.x, c.y) for s, c in raw.items()), *lines]
        totals = lines[len(parts) :] if self.kind == "stack" else []
        return [*(self._areas(parts) if parts else []), *totals]

    def _areas(self, parts: Mapping[Series, Curve]) -> Iterator[Area]:
        traces = [Trace(curve.x, curve.y) for curve in parts.values()]
        x = common_grid(traces)[0]
        heights = shares(align(traces, x)) if self.kind == "share" else align(traces, x)
        counts = align([Trace(c.x, c.n.astype(float)) for c in parts.values()], x)
        rows = heights, np.nan_to_num(counts).astype(int), *stack_bases(heights)
        for one, y, n, *bases in zip(parts, *rows, strict=True):
            yield Area(one.panel, replace(one, curve=Curve(x, y, n)), x, y, n, *bases)


def _weighted(series: Series, weight: float) -> dict[str, Trace]:
    runs = series.usable_runs
    traces = (Trace(run.trace.x, weight * run.trace.y) for run in runs)
    return dict(zip(distinct_names([run.name for run in runs]), traces, strict=True))


def _sum_of(series: Series) -> str:
    """The series that are terms of one sum differ in colour alone."""
    others = [v for v in series.aesthetics.values() if str(v) != series.color_name]
    return repr([series.panel, *others])


class geom_component(Geom[Mark]):
    """The terms of a sum, each averaged over its runs. `color` or `fill` names them.

    Parameters
    ----------
    mapping, data
        In place of the plot's. `x` and `y` are required.
    total
        The series that is the logged sum. It is drawn as a line, and whatever the
        weighted terms leave of it becomes a series of its own, "Remainder".
    weights
        `{series: weight}`, for terms that were logged unweighted. The default is 1.
    kind
        `"lines"`; `"stack"`, in which penalties stack below zero; or `"share"`, which
        stacks each term over the sum of the terms' sizes.
    smooth
        One way of smoothing for all the terms, in any form that `geom_curve` takes.
    where
        `{column: value, list or function}` keeps to those rows.
    **kwargs
        Fixed aesthetics, such as `alpha=0.5`.

    Examples
    --------
    >>> from plotnine import aes, ggplot
    >>> terms = rl.tidy({"format": [0.2, 0.3], "length": [-0.1, -0.1]})
    >>> plot = ggplot(terms, aes("step", "value", fill="metric"))
    >>> rl.plot_data(plot + rl.geom_component(kind="stack"))["ymin"].tolist()
    [0.0, 0.0, -0.1, -0.1]
    """

    DEFAULT_AES = Geom.DEFAULT_AES | {"fill": None}

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        total: str | None = None,
        weights: Mapping[str, float] | None = None,
        kind: Kind = "lines",
        smooth: SmoothOne = None,
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        if weights is not None and not isinstance(weights, Mapping):
            raise InputError(f"weights={weights!r} is not a dict like {{'kl': 0.5}}.")
        numbers = {
            str(name): require_number(f"The weight of {name!r}", weight)
            for name, weight in (weights or {}).items()
        }
        one_of("kind", kind, ("lines", "stack", "share"))
        self.total, self.draws_areas = total, kind != "lines"
        if isinstance(smooth, Mapping):
            raise InputError(
                "smooth= names single terms, which would then no longer add up. Give "
                "one amount for all."
            )
        statistic = ComponentStatistic(total, numbers, kind, as_smoother(smooth))
        super().__init__(statistic, mapping, data, where, **kwargs)

    def __radd__(self, plot: ggplot) -> ggplot:
        if self.total is not None:
            plot += Roles(suggested={self.total: ("total",), REMAINDER: ("remainder",)})
        return super().__radd__(plot)

    def look(self, mark: Mark, looks: Looks, **changes: Any) -> Look:
        look = super().look(mark, looks, **changes)
        return replace(look, color=look.area_color)

    def draw_marks(self, marks: Sequence[Mark], canvas: Canvas) -> None:
        for area in (mark for mark in marks if isinstance(mark, Area)):
            look = self.look(area, canvas.looks)
            alpha = _AREA_ALPHA * look.alpha
            for band in (band for band in area.bands if (band.high > band.low).any()):
                canvas.band(band, look.color, alpha, _hatch(look))
        if self.draws_areas:
            zero = Look(canvas.style.colors.reference, width=0.4)
            canvas.rule(zero, canvas.rule_at(y=0))
        draw_curves(self, marks, canvas)

    def draw_key(
        self, look: Look, area: DrawingArea, style: Style, series: Series | None
    ) -> None:
        look = replace(look, color=look.area_color)
        if not self.draws_areas or (series is not None and series.is_total):
            super().draw_key(look, area, style, series)
            return
        patch = Rectangle((0, 0), area.width, area.height, linewidth=0)
        patch.set(facecolor=look.color, edgecolor=style.colors.background)
        patch.set(alpha=_AREA_ALPHA * look.alpha, hatch=_hatch(look))
        area.add_artist(patch)


def _hatch(look: Look) -> str | None:
    """An area's counterpart of the dashes that set its series apart."""
    hatches = (None, "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "++++")
    return dict(zip(LINETYPES, hatches, strict=True)).get(look.linetype)
