"""The commands on samples: `rlgg passk`, and the verdict of `rlgg sweep --problem`."""

import math
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal

from ..errors import InputError, counted
from ..output.recipe import Call
from .figure import FigureFlags
from .flags import Texts, one_or_list, panel, refuse
from .reading import Log, Reading
from .terminal import say, say_json
from .watching import executor_over, not_yet_printed

if TYPE_CHECKING:
    import pandas as pd

    from ..grammar.compute.build import Built

flag = panel("Statistics")

PROBLEM_HELP = (
    "The field with each sample's problem, such as `input` or `doc_id`; `problem` "
    "finds it by its name."
)
LEVEL = flag("SHARE", "The confidence level; by default 0.95.", 0.95)
# The cache is for trackers, and --watch sets it.
_READING_FLAGS = ("source", "cache", "no_cache")
_OPTIONS = ("step", "run", "decimal", "columns", "encoding")


def passk(
    figure: FigureFlags,
    problem: str = flag("FIELD", PROBLEM_HELP, "problem"),
    k: Texts = flag("K", "The largest k, or several as in 1,4,16."),
    need: Literal["any", "all", "majority"] = flag(
        "WHICH", "Of k samples, `any` (default), `all` or `majority` are right.", "any"
    ),
    level: float = LEVEL,
) -> None:
    """Draw pass@k against k, from a score for each sample.

    Each checkpoint gets a line. Choose some with `--where step=0 --where step=400`.
    """
    texts = [text.strip() for given in k or () for text in given.split(",")]
    for text in texts:
        if not text.isdecimal():
            refuse("--k", text, "a whole number")
    series = figure.series
    if series.linetype or series.limits or series.x != "step":
        raise InputError("--linetype, --limits and --x do not apply to pass@k.")
    log, keys, options = read_samples(figure, problem)
    for name in "linetype", "limits", "x":
        del options[name]
    options |= {
        "k": one_or_list(list(map(int, texts))) or None,
        "need": need,
        "level": level,
    }
    figure.draw(log, "pass_at_k_curve", keys, options)


def read_samples(
    figure: FigureFlags, problem: str, optional: bool = False
) -> tuple[Log, list[str], dict[str, Any]]:
    """The samples, the metrics to draw, and the arguments that their charts share."""
    figure.output.check(figure.reading, optional=optional)
    log, keys = samples_log(figure.reading, figure.series.metric, problem)
    return log, keys, figure.series.options(log.runs) | {"problem": "problem"}


def samples_log(
    reading: Reading, metrics: list[str] | None, problem: str
) -> tuple[Log, list[str]]:
    """The samples, and the columns that hold the metrics."""
    from ..summaries.samples import score_field

    for field in fields(reading):
        given = getattr(reading, field.name) != getattr(Reading, field.name).default
        if given and field.name not in (*_READING_FLAGS, *_OPTIONS):
            raise InputError(f"--{field.name} does not apply to samples. Leave it out.")
    keys = metrics or ["score"]
    score = score_field(keys, problem) if metrics else None
    call = Call(
        "read_samples",
        one_or_list(reading.source),
        problem=None if problem == "problem" else problem,
        score=score,
        **{name: reading.call().options.get(name) for name in _OPTIONS},
    )
    executor_over(None)  # Tells --watch that the flags are sound.
    samples = call.run()
    return Log(samples, call), ["score"] if score and score not in samples else keys


def say_verdicts(built: "Built", interval: str, level: float, as_json: bool) -> None:
    """Print a verdict on each line of the figure, from the figure's own numbers."""
    from ..grammar.compute.layer import rlgg_layers
    from ..grammar.layers.estimates import EstimateLine
    from ..summaries.compare_checkpoints import COLUMNS

    lines = [
        (panel.columns, mark.rows)
        for part in rlgg_layers(built.lead)
        for panel in part.result.panels
        for mark in part.result.marks
        if isinstance(mark, EstimateLine) and mark.panel == panel.number
    ]
    bars = "± 1 standard error" if interval == "se" else f"{100 * level:g}% interval"
    verdicts, checkpoints = list[Any](), list[Any]()
    for place, table in lines:
        rows = [{**place, **row} for row in table[list(COLUMNS)].to_dict("records")]
        name = ", ".join(filter(None, map(str, [*place.values(), rows[0]["series"]])))
        text = (f"{name}: " if lines[1:] else "") + _verdict(table, bars)
        tied = [row["step"] for row in rows if row["tied_with_best"]]
        best = next(row for row in rows if row["best"])
        verdicts.append(best | {"tied_steps": tied, "verdict": text})
        checkpoints += rows
    changed = not_yet_printed([verdict["verdict"] for verdict in verdicts], str)
    if changed and as_json:
        say_json({"verdicts": verdicts, "checkpoints": checkpoints})
        return
    for text in changed:
        say(text)


def _verdict(rows: "pd.DataFrame", bars: str) -> str:
    from ..grammar.style.numbers import value_text

    def measured(value: float, low: float, high: float, name: str = "") -> str:
        ends = f" ({name}{value_text(low, value)} to {value_text(high, value)})"
        return value_text(value) + ("" if math.isnan(low) else ends)

    best: Any = next(row for row in rows.itertuples() if row.best)
    score = measured(best.estimate, best.low, best.high, f"{bars} ")
    scored = f"scored {score} on {counted(best.n, 'problem')}"
    if best.seeds > 1:
        scored += f" with {best.seeds} seeds"
    if best.baseline not in (None, best.series) and math.isfinite(best.difference):
        gain = measured(best.difference, best.difference_low, best.difference_high)
        scored += f", a difference of {gain} from {best.baseline}"
    if len(rows) == 1 and best.step == 0:
        return f"It {scored}."
    if len(rows) == 1:
        return f"Its one checkpoint, step {best.step:,}, {scored}."
    expect = f" and expect about {value_text(best.held_out)}" if best.n > 1 else ""
    tied = rows["step"][rows["tied_with_best"] & ~rows["best"]]
    ties = "Every other checkpoint is worse."
    if len(tied) == 1:
        ties = f"Step {tied.min():,} cannot be told from it."
    elif len(tied):
        ties = (
            f"{len(tied)} of the other {len(rows) - 1} checkpoints cannot be told from "
            f"it, the earliest being step {tied.min():,}."
        )
    return f"Use step {best.step:,}{expect}: it {scored}. {ties}"
