"""`rlgg divergence`."""

from typing import TYPE_CHECKING, Annotated, Any

from .charts import Better, Interval, Level, Smooth, flag
from .figure import FigureFlags
from .ls import AsJson
from .terminal import number_text, say, say_json, say_table
from .values import number_or_word, one_or_list, or_none, ranges
from .watching import is_first_update, not_yet_printed

if TYPE_CHECKING:
    from ..grammar.compute.build import Built


def divergence(
    figure: FigureFlags,
    baseline: Annotated[
        str | None, flag("NAME", "The series that the others are held against.")
    ] = None,
    span: Annotated[
        list[str] | None,
        flag("START:END", "Shade this and do not search. Also PANEL=START:END."),
    ] = None,
    level: Level = 0.95,
    better: Better = "auto",
    smooth: Smooth = "none",
    interval: Interval = "auto",
    as_json: AsJson = False,
) -> None:
    """Print where runs differ by more than noise, and with -o shade it."""
    figure.output.refuse_code_with(as_json)
    given = _given_spans(span or [])
    log = figure.read(optional=True)
    keys, options = figure.arguments(log)
    options |= {
        "span": given,
        "baseline": baseline,
        "level": level,
        "better": better,
        "smooth": number_or_word(smooth),
        "interval": or_none(interval),
    }
    built = figure.draw(log, "divergence_shading", keys, options, better)
    if figure.output.code:
        return
    spans, verdict = _found(built)
    spans = not_yet_printed(spans, _names_in)
    if not (spans or is_first_update()):
        return
    if as_json:
        say_json({"spans": spans})
    elif spans:
        rows = [{name: _text(value) for name, value in row.items()} for row in spans]
        say_table(rows, right=("start", "end", "effect", "p_value"))
    elif not span:
        say(f"{verdict.capitalize()}.")


def _names_in(span: dict[str, Any]) -> tuple[str, ...]:
    return tuple(value for value in span.values() if isinstance(value, str))


def _given_spans(texts: list[str]) -> Any:
    """The `span=` argument."""
    given = ranges("--span", texts, open_ended=False)
    if isinstance(given, list):
        return one_or_list(given)
    return {panel: one_or_list(spans) for panel, spans in given.items()} or None


def _found(built: "Built") -> tuple[list[dict[str, Any]], str]:
    """The rows of `find_divergence`, and what to say if there are none.

    They come from the figure's own search, so --x, --linetype and --label count.
    """
    from ..grammar.compute.layer import rlgg_layers
    from ..grammar.layers.divergence import ALIKE, UNJUDGED, FoundStretch, NothingFound

    rows, verdict = [], UNJUDGED
    for part in rlgg_layers(built.lead):
        panels = {panel.number: panel.columns for panel in part.result.panels}
        for mark in part.result.marks:
            if isinstance(mark, FoundStretch):
                row = {"metric": mark.series.runs[0].columns["metric"]}
                rows.append({**row, **panels[mark.panel], **mark.span._asdict()})
            elif isinstance(mark, NothingFound) and mark.label == ALIKE:
                verdict = ALIKE
    return rows, verdict


def _text(value: Any) -> str:
    return value if isinstance(value, str) else number_text(value)
