"""`rlgg plot`, `rlgg components`, `rlgg sweep` and `rlgg divergence`."""

from typing import TYPE_CHECKING, Any, Literal

from ..errors import InputError
from . import flags
from .figure import FigureFlags, names_in
from .flags import JSON, Texts, number_or_word, or_none, pairs
from .samples import LEVEL, PROBLEM_HELP, flag, read_samples, say_verdicts
from .terminal import say, say_json, say_table
from .watching import is_first_update, not_yet_printed

if TYPE_CHECKING:
    import pandas as pd

    from ..grammar.compute.build import Built

FEW_POINTS = 12

Better = Literal["auto", "higher", "lower"]
Center = Literal["mean", "median", "iqm"]
Interval = Literal[
    "auto", "t", "bootstrap", "se", "sd", "range", "quartiles", "runs", "none"
]
SMOOTH = flag(
    "AMOUNT", "TensorBoard's weight (0.9), a window of points (50) or `auto`.", "none"
)
INTERVAL = flag(
    "KIND",
    "The band over runs: `auto` (default), `t`, `bootstrap`, `se`, `sd`, `range`, "
    "`quartiles`, `runs` or `none`.",
    "auto",
)
SPREAD = flag("KEY", "A logged std to draw as the band. Repeat as METRIC=KEY.")
OVERALL = flag("TITLE", "Add a first panel that averages the others.")
BETTER = flag(
    "WAY", "Whether `higher` or `lower` is better; by default, as the key says.", "auto"
)


def plot(
    figure: FigureFlags,
    smooth: str | None = flag(
        "AMOUNT",
        "TensorBoard's weight (0.9), a window of points (50), `auto` or `none`. "
        "By default, only lines too dense and noisy to read are smoothed.",
    ),
    center: Center = flag(
        "KIND", "The line over runs: `mean` (default), `median` or `iqm`.", "mean"
    ),
    interval: Interval = INTERVAL,
    level: float = LEVEL,
    spread: Texts = SPREAD,
    task: str | None = flag("COLUMN", "Average over this; its values weigh alike."),
    overall: str | None = OVERALL,
    points: bool | None = flag("", "Mark points; by default on short runs."),
    better: Better = BETTER,
) -> None:
    """Draw learning curves. By default, seeds are pooled and tasks get panels.

    Without `--metric`, all metrics are drawn if they are few.
    """
    from ..frame.select import select_metrics

    spreads, spread_keys = _spreads(spread)
    log = figure.read(*spread_keys)
    keys, options = figure.arguments(log, *spread_keys)
    drawn = select_metrics(log.runs, keys)
    is_short = _is_short(drawn)
    is_plain = options["color"] in ("auto", "metric") and options["facet"] == "auto"
    can_dash = is_plain and figure.series.linetype is None
    if is_short and can_dash and _share_a_panel(drawn):
        options["linetype"] = "metric"
    options |= {
        "smooth": number_or_word(smooth) if smooth else _smooth_walls(drawn),
        "center": center,
        "interval": or_none(interval),
        "level": level,
        "spread": spreads,
        "task": task,
        "overall": overall,
        "points": is_short if points is None else points,
    }
    figure.draw(log, "learning_curve", keys, options, better)


def components(
    figure: FigureFlags,
    total: str | None = flag("KEY", "The logged sum, drawn with any remainder."),
    weight: Texts = flag("TERM=NUMBER", "A term's weight. Repeatable."),
    kind: Literal["lines", "stack", "share"] = flag(
        "KIND", "`lines` (default), `stack` or `share`.", "lines"
    ),
    smooth: str = SMOOTH,
) -> None:
    """Draw the terms of a reward.

    Name them as in `--metric 'rewards/{name}/mean'`, or let rlgg find them among the
    keys of the trainers that it knows.
    """
    given = pairs("--weight", weight, "format=0.2")
    weights = {term: flags.number("--weight", amount) for term, amount in given}
    log = figure.read(*([total] if total else []))
    options = figure.series.options(log.runs) | {
        "total": total,
        "weights": weights,
        "kind": kind,
        "smooth": number_or_word(smooth),
    }
    figure.draw(log, "component_split", figure.series.metric, options)


def sweep(
    figure: FigureFlags,
    problem: str | None = flag("FIELD", PROBLEM_HELP),
    paired: bool = flag("", "Draw differences from the baseline, by problem.", False),
    json: bool = JSON,
    baseline: Texts = flag("NAME", "Series to compare with (repeatable), or a score."),
    better: Better = BETTER,
    interval: Interval = INTERVAL,
    level: float = LEVEL,
    spread: Texts = SPREAD,
    overall: str | None = OVERALL,
) -> None:
    """Draw each job's score at its checkpoints, with a diamond at the best.

    With `--problem`, it reads a score for each sample, draws bars over problems, and
    prints which checkpoint to use and what score to expect. `-o` is then optional.
    """
    spreads, spread_keys = _spreads(spread)
    figure.output.refuse_code_with(json)
    if problem is not None:
        log, keys, options = read_samples(figure, problem, optional=True)
    elif json:
        raise InputError("--json prints the verdict of --problem. Give that too.")
    else:
        log = figure.read(*spread_keys)
        keys, options = figure.arguments(log, *spread_keys)
    options |= {
        "paired": paired,
        "overall": overall,
        "baseline": _baseline(log.runs, baseline) if baseline else None,
        "better": better,
        "interval": or_none(interval),
        "level": level,
        "spread": spreads,
    }
    built = figure.draw(log, "checkpoint_sweep", keys, options, better)
    if problem is not None and not figure.output.code:
        say_verdicts(built, interval, level, json)


def divergence(
    figure: FigureFlags,
    baseline: str | None = flag("NAME", "The series that the others are held against."),
    span: Texts = flag(
        "START:END", "Shade this and do not search. Also PANEL=START:END."
    ),
    level: float = LEVEL,
    better: Better = BETTER,
    smooth: str = SMOOTH,
    interval: Interval = INTERVAL,
    json: bool = JSON,
) -> None:
    """Print where runs differ by more than noise, and with -o shade it."""
    figure.output.refuse_code_with(json)
    given = flags.gathered(flags.ranges("--span", span, open_ended=False))
    log = figure.read(optional=True)
    keys, options = figure.arguments(log)
    options |= {
        "span": given.get("", given),
        "baseline": baseline,
        "level": level,
        "better": better,
        "smooth": number_or_word(smooth),
        "interval": or_none(interval),
    }
    built = figure.draw(log, "divergence_shading", keys, options, better)
    spans, verdict = _found(built)
    spans = not_yet_printed(spans, _names_in)
    if figure.output.code or not (spans or is_first_update()):
        return
    if json:
        say_json({"spans": spans})
    elif spans:
        say_table(spans, right=("start", "end", "effect", "p_value"))
    elif not span:
        say(f"{verdict.capitalize()}.")


def _names_in(span: dict[str, Any]) -> tuple[str, ...]:
    return tuple(value for value in span.values() if isinstance(value, str))


def _found(built: "Built") -> tuple[list[dict[str, Any]], str]:
    """The rows of `find_divergence`, and what to say if there are none.

    They come from the figure's own search, so --x, --linetype and --label count.
    """
    from ..grammar.compute.layer import rlgg_layers
    from ..grammar.layers.divergence import PARTLY_JUDGED, FoundStretch, NothingFound

    rows, notes = [], set[str]()
    for part in rlgg_layers(built.lead):
        panels = {panel.number: panel.columns for panel in part.result.panels}
        for mark in part.result.marks:
            if isinstance(mark, FoundStretch):
                row = {"metric": mark.series.runs[0].columns["metric"]}
                rows.append({**row, **panels[mark.panel], **mark.span._asdict()})
            elif isinstance(mark, NothingFound):
                notes.add(mark.label)
    return rows, notes.pop() if len(notes) == 1 else PARTLY_JUDGED


def _spreads(texts: Texts) -> tuple[str | dict[str, str], list[str]]:
    """The `spread=` argument, and the keys that it needs."""
    if texts and len(texts) == 1 and "=" not in texts[0]:
        return texts[0], texts
    given = dict(pairs("--spread", texts, "reward=reward_std"))
    return given, list(given.values())


def _baseline(runs: "pd.DataFrame", texts: list[str]) -> Any:
    """Names of series, or a score. A series whose name is a number is a series."""
    names = names_in(runs)
    scores = [flags.as_number(t) for t in texts if names.get(t, "seed") == "seed"]
    if all(score is None for score in scores):
        return flags.one_or_list(texts)
    if len(texts) > 1:
        raise InputError("--baseline takes only one score. Draw more with --reference.")
    return scores[0]


def _share_a_panel(points: "pd.DataFrame") -> bool:
    """Whether these are a few metrics of one run, which line types can tell apart."""
    from ..summaries.encoding import MOST_DASHES, are_unlike

    runs, metrics = (len(points[name].cat.categories) for name in ("run", "metric"))
    return runs == 1 and 1 < metrics <= MOST_DASHES and not are_unlike(points)


def _smooth_walls(points: "pd.DataFrame") -> str | dict[str, str] | None:
    """`smooth=` for the metrics that would be a wall of ink, as episode returns are."""
    from ..analysis.packing import first_rows, split_rows, traces
    from ..analysis.smoothing import is_wall

    keys = [points[name] for name in points.iloc[:0].select_dtypes("category")]
    lines = split_rows(keys, len(points))
    each = traces(points["step"], points["value"], lines)
    by_metric: dict[str, list[Any]] = {}
    for name, trace in zip(points["metric"].iloc[first_rows(lines)], each, strict=True):
        by_metric.setdefault(name, []).append(trace)
    walls = [name for name, own in by_metric.items() if is_wall(own)]
    if len(walls) == len(by_metric):
        return "auto"
    return dict.fromkeys(walls, "auto") or None


def _is_short(points: "pd.DataFrame") -> bool:
    """Whether every line has so few points that each should be marked."""
    # For a long log, its first rows settle it.
    by_run = (rows.groupby("run", observed=True) for rows in (points[:1000], points))
    return all(runs["step"].nunique().max() <= FEW_POINTS for runs in by_run)
