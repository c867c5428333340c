"""`rlgg plot`, `rlgg components` and `rlgg sweep`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from ..errors import InputError
from .command import panel
from .figure import FigureFlags, Log, names_in
from .ls import AsJson
from .samples import PROBLEM_HELP, Level, read_samples, say_verdicts
from .values import as_number, last_pair, number, number_or_word, one_or_list, or_none

if TYPE_CHECKING:
    import pandas as pd

FEW_POINTS = 12

flag = panel("Statistics")

Smooth = Annotated[
    str,
    flag("AMOUNT", "TensorBoard's weight (0.9), a window of points (50) or `auto`."),
]
Interval = Annotated[
    Literal["auto", "t", "bootstrap", "se", "sd", "range", "quartiles", "runs", "none"],
    flag(
        "KIND",
        "The band over runs: `auto` (default), `t`, `bootstrap`, `se`, `sd`, `range`, "
        "`quartiles`, `runs` or `none`.",
    ),
]
Spread = Annotated[
    list[str] | None,
    flag("KEY", "A logged std to draw as the band. Repeat as METRIC=KEY."),
]
Overall = Annotated[
    str | None, flag("TITLE", "Add a first panel that averages the others.")
]
Better = Annotated[
    Literal["auto", "higher", "lower"],
    flag("WAY", "Whether `higher` or `lower` is better; by default, as the key says."),
]


def plot(
    figure: FigureFlags,
    smooth: Annotated[
        str | None,
        flag(
            "AMOUNT",
            "TensorBoard's weight (0.9), a window of points (50), `auto` or `none`. "
            "By default, only lines too dense and noisy to read are smoothed.",
        ),
    ] = None,
    center: Annotated[
        Literal["mean", "median", "iqm"],
        flag("KIND", "The line over runs: `mean` (default), `median` or `iqm`."),
    ] = "mean",
    interval: Interval = "auto",
    level: Level = 0.95,
    spread: Spread = None,
    task: Annotated[
        str | None, flag("COLUMN", "Average over this, with its values weighing alike.")
    ] = None,
    overall: Overall = None,
    points: Annotated[
        bool | None,
        flag("", "Mark points; by default on short runs.", "--points/--no-points"),
    ] = None,
    better: Better = "auto",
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
    total: Annotated[
        str | None, flag("KEY", "The logged sum, drawn with any remainder.")
    ] = None,
    weight: Annotated[
        list[str] | None, flag("TERM=NUMBER", "A term's weight. Repeatable.")
    ] = None,
    kind: Annotated[
        Literal["lines", "stack", "share"],
        flag("KIND", "`lines` (default), `stack` or `share`.", "--kind"),
    ] = "lines",
    smooth: Smooth = "none",
) -> None:
    """Draw the terms of a reward.

    Name them as in `--metric 'rewards/{name}/mean'`, or let rlgg find them among the
    keys of the trainers that it knows.
    """
    pairs = (last_pair("--weight", text, "format=0.2") for text in weight or ())
    weights = {term: number("--weight", amount) for term, amount in pairs}
    log = figure.read(*([total] if total else []))
    options = figure.series.options(log.runs) | {
        "total": total,
        "weights": weights or None,
        "kind": kind,
        "smooth": number_or_word(smooth),
    }
    figure.draw(log, "component_split", figure.series.metric or [], options)


def sweep(
    figure: FigureFlags,
    problem: Annotated[str | None, flag("FIELD", PROBLEM_HELP)] = None,
    paired: Annotated[
        bool, flag("", "Draw differences from the baseline, by problem.", "--paired")
    ] = False,
    as_json: AsJson = False,
    baseline: Annotated[
        list[str] | None,
        flag("NAME", "A series to compare with (repeatable), or a score."),
    ] = None,
    better: Better = "auto",
    interval: Interval = "auto",
    level: Level = 0.95,
    spread: Spread = None,
    overall: Overall = None,
) -> None:
    """Draw each job's score at its checkpoints, with a diamond at the best.

    With `--problem`, it reads a score for each sample, draws bars over problems, and
    prints which checkpoint to use and what score to expect. `-o` is then optional.
    """
    spreads, spread_keys = _spreads(spread)
    figure.output.refuse_code_with(as_json)
    if problem is not None:
        log, keys, options = read_samples(figure, problem, optional=True)
    elif as_json:
        raise InputError("--json prints the verdict of --problem. Give that too.")
    else:
        log = figure.read(*spread_keys)
        keys, options = figure.arguments(log, *spread_keys)
    options |= {
        "paired": paired,
        "overall": overall,
        "baseline": _baseline(log, baseline) if baseline else None,
        "better": better,
        "interval": or_none(interval),
        "level": level,
        "spread": spreads,
    }
    built = figure.draw(log, "checkpoint_sweep", keys, options, better)
    if problem is not None and not figure.output.code:
        say_verdicts(built, interval, level, as_json)


def _spreads(texts: list[str] | None) -> tuple[str | dict[str, str] | None, list[str]]:
    """The `spread=` argument, and the keys that it needs."""
    if not texts:
        return None, []
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0], texts
    pairs = dict(last_pair("--spread", text, "reward=reward_std") for text in texts)
    return pairs, list(pairs.values())


def _baseline(log: Log, texts: list[str]) -> Any:
    """Names of series, or a score. A series whose name is a number is a series."""
    names = names_in(log.runs)
    scores = [as_number(text) for text in texts if names.get(text, "seed") == "seed"]
    if all(score is None for score in scores):
        return one_or_list(texts)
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
    return all(
        rows.groupby("run", observed=True)["step"].nunique().max() <= FEW_POINTS
        for rows in (points.head(1000), points)
    )
