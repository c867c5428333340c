"""Where series part from each other, or one falls from its level."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from plotnine import aes

from ...analysis.intervals import check_level
from ...errors import InputError
from ...frame.direction import Better, Way, check_better
from ..compute.series import Looks, Mark, Panel, Series
from ..compute.settings import Names
from ..compute.statistic import Computed, Context, Statistic, Where, by_panel
from ..draw.anchors import Anchor
from ..draw.canvas import Canvas
from ..style.looks import Look, with_aesthetics
from .annotations import SHADE_ALPHA, Stretch, draw_span
from .base import Geom, check_span

if TYPE_CHECKING:
    from ...analysis.divergence import Divergence, Span

Pairs: TypeAlias = Sequence[tuple[float, float]]
Spans: TypeAlias = tuple[float, float] | Pairs
ALIKE, UNJUDGED = "no divergence found", "too few points to judge"
PARTLY_JUDGED = "no divergence where it can be judged"


@dataclass(frozen=True, eq=False)
class FoundStretch(Stretch):
    """A span that the search found, with its effect and p-value."""

    series: Series
    span: Span
    # Whether other series are held against the same baseline.
    is_one_of_several: bool


@dataclass(frozen=True, eq=False)
class NothingFound(Mark):
    label: str
    is_recorded = False


@dataclass(frozen=True)
class DivergenceStatistic(Statistic):
    # Spans to shade in place of what would be found, for all panels or by panel.
    given: Pairs | Mapping[str, Pairs] | None
    baseline: str | None
    level: float
    better: Better

    def compute(self, panels: Sequence[Panel], context: Context) -> Computed:
        # It loads scipy, for which a plain learning curve should not wait.
        from ...analysis.divergence import search_panels

        names = context.names
        given = by_panel("span", self.given, panels, names)
        baseline = None if self.baseline is None else names.label(self.baseline)
        searched = [p for p in panels if p.number not in given and p.series]
        ways = context.directions(panels, self.better)
        runs = {panel: {s.name: s.runs for s in panel.series} for panel in searched}
        named = [(p.name, runs[p], ways[p.series[0]]) for p in searched]
        searches = search_panels(named, baseline, self.level)
        found = dict(zip(searched, searches, strict=True))
        marks: list[Mark] = []
        for panel in panels:
            for start, end in given.get(panel.number, ()):
                marks.append(Stretch(panel.number, None, start, end, "divergence"))
            if panel in found:
                marks += _marks(panel, found[panel], baseline, names)
        claims = [_claim(p, ways[p.series[0]]) for p in searched if found[p].spans]
        level = f"at the {100 * self.level:g}% level"
        return Computed(marks, [f"shaded where {claim}, {level}" for claim in claims])


def _claim(panel: Panel, way: Way) -> str:
    if len(panel.series) == 1:
        move = "falls below" if way == "higher" else "rises above"
        return f"the line {move} the level it had reached"
    if any(len(series.runs) > 1 for series in panel.series):
        return "the groups differ by more than their seeds do"
    return "the runs differ by more than their noise"


def _marks(
    panel: Panel, found: Divergence, baseline: str | None, names: Names
) -> list[Mark]:
    by_name = {series.name: series for series in panel.series}
    if not found.spans:
        compared = max(len(by_name) - 1, 1)  # The baseline is not, unless it is alone.
        note = {0: ALIKE, compared: UNJUDGED}.get(len(found.untested), PARTLY_JUDGED)
        return [NothingFound(panel.number, None, note)]
    several = len(by_name) > 2
    marks: list[Mark] = []
    for span in found.spans:
        side = "above" if span.effect > 0 else "below" if span.effect < 0 else "unlike"
        against = f"{names.title(span.series)} {side} {names.title(baseline or '')}"
        label = against if several else "divergence"
        place = panel.number, by_name[span.series], span.start, span.end
        marks.append(FoundStretch(*place, label, span, several))
    return marks


class geom_divergence(Geom[Stretch | NothingFound]):
    """Find and shade where the series of each panel differ by more than their noise.

    Two runs are held against their own step-to-step noise, groups of seeds against the
    spread of their seeds, and a lone series against the level that it had reached. The
    unsmoothed points are used. A panel in which nothing is found says so.

    Parameters
    ----------
    span
        `(start, end)`, a list of those, or `{panel: either}`, to shade in place of what
        would be found.
    baseline
        The series that the others are held against. Required with more than two.
    level
        Where nothing differs, the chance that a panel gets no span.
    better
        For a lone series, `"higher"` looks for a fall and `"lower"` for a rise. By
        default the log or the metric's name says which. Also `{metric: way}`.
    mapping, data
        Runs that it measures in place of the drawn lines.
    where
        `{column: value, list or function}` keeps to those panels, series or steps.
    **kwargs
        Fixed aesthetics, such as `color="red"`.

    Examples
    --------
    >>> from plotnine import aes, geom_line, ggplot
    >>> plot = ggplot(rl.datasets.diverging(), aes("step", "value", color="run"))
    >>> rl.save(plot + geom_line() + rl.geom_divergence(), "divergence.png")
    """

    def __init__(
        self,
        mapping: aes | None = None,
        data: Any = None,
        *,
        span: Spans | Mapping[str, Spans] | None = None,
        baseline: str | None = None,
        level: float = 0.95,
        better: Better = "auto",
        where: Where = None,
        **kwargs: Any,
    ) -> None:
        given, level = None if span is None else _as_spans(span), check_level(level)
        statistic = DivergenceStatistic(given, baseline, level, check_better(better))
        super().__init__(statistic, mapping, data, where, **kwargs)

    def look(self, mark: Stretch | NothingFound, looks: Looks, **changes: Any) -> Look:
        look = Look(looks.style.colors.span, alpha=SHADE_ALPHA)
        if isinstance(mark, FoundStretch) and mark.is_one_of_several:
            # Each series' spans take its colour, and must not add up to grey.
            look = Look(looks.by_series[mark.series].color, alpha=0.6 * SHADE_ALPHA)
        return with_aesthetics(look, self.aes_params, looks.style)

    def draw_mark(self, mark: Stretch | NothingFound, canvas: Canvas) -> None:
        if isinstance(mark, NothingFound):
            canvas.label(mark.label, Anchor(), canvas.style.colors.muted)
        else:
            draw_span(mark, self.look(mark, canvas.looks), canvas)


def _as_spans(span: Any) -> Any:
    if isinstance(span, Mapping):
        return {panel: _as_spans(own) for panel, own in span.items()}
    items = list(span) if isinstance(span, Iterable) else [span]
    pairs = [items] if any(isinstance(item, Real) for item in items) else items
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise InputError(f"span={span!r} is not (start, end), or a list of those.")
    return [check_span(*pair) for pair in pairs]
