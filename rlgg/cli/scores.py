"""`rlgg bars`, `rlgg sensitivity`, `rlgg table` and `rlgg compare`."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from ..errors import InputError, listed
from .charts import Better, Level, flag
from .command import panel
from .figure import Log, SeriesFlags
from .look import Axes, Theme, Titles
from .ls import AsJson
from .output import Output, protect_logs
from .reading import Reading
from .recipe import Call, Variable
from .samples import PROBLEM_HELP, samples_log
from .terminal import number_text, say, say_json, say_table, tell, tell_written
from .values import last_pair, one_or_list, or_none, ranges, refuse

score_flag = panel("Scores")

Interval = Annotated[
    Literal["auto", "t", "bootstrap", "se", "sd", "range", "quartiles", "none"],
    flag(
        "KIND",
        "Over runs: `auto` (default), `t`, `bootstrap`, `se`, `sd`, `range`, "
        "`quartiles` or `none`.",
    ),
]
Labels = Annotated[
    list[str] | None,
    score_flag("NAME=LABEL", "Rename a method or task. Repeat in the order wanted."),
]
Baseline = Annotated[str | None, score_flag("NAME", "Compare the others with this.")]
Problem = Annotated[str | None, score_flag("FIELD", PROBLEM_HELP)]


@dataclass(frozen=True)
class Scoring:
    """The flags that reduce each run to a score, and say what is averaged."""

    reading: Reading
    metric: Annotated[
        list[str] | None,
        score_flag(
            "KEY",
            "A key or {field} pattern; by default the reward. Repeatable.",
            "--metric",
            "-m",
        ),
    ] = None
    summary: Annotated[
        Literal["last", "best", "auc"],
        score_flag("KIND", "A run's `last` value (default), its `best`, or its `auc`."),
    ] = "last"
    last: Annotated[int, score_flag("N", "Average this many last points.", min=1)] = 1
    at: Annotated[float | None, score_flag("STEP", "End every run here.")] = None
    select: Annotated[
        str | None, score_flag("KEY", "The metric that picks the `best` step.")
    ] = None
    by: Annotated[
        list[str] | None,
        score_flag("COLUMN", "The methods; by default the settings. Repeatable."),
    ] = None
    task: Annotated[
        str, score_flag("COLUMN", "The tasks, or `none`; by default found by name.")
    ] = "auto"
    where: Annotated[
        list[str] | None, score_flag("COLUMN=VALUE", "Keep these rows. Repeatable.")
    ] = None
    normalize: Annotated[
        list[str] | None,
        score_flag("TASK=LOW:HIGH", "The scores that become 0 and 1. Repeatable."),
    ] = None
    better: Better = "auto"
    level: Level = 0.95

    def call(
        self, function: str, problem: str | None, series: SeriesFlags, **own: Any
    ) -> tuple[Log, Call]:
        """The log, and the call of a function on its scores."""
        summary = {n: getattr(self, n) for n in ("summary", "last", "at", "select")}
        is_plain = [*summary.values()] == ["last", 1, None, None]
        if problem is None:
            needed = self.metric and [*self.metric, *filter(None, [self.select])]
            log = Log(self.reading.read(needed), self.reading.call(needed))
        else:
            log, keys = samples_log(self.reading, self.metric, problem)
            if not is_plain or keys != ["score"]:
                raise InputError(
                    "--problem takes one --metric, at the last checkpoint. Choose "
                    "another with --where step=, and not --summary, --last or --at."
                )
        given = replace(series, where=self.where).options(log.runs)
        own |= {name: given[name] for name in ("labels", "limits") if given[name]}
        own |= {"by": one_or_list(self.by or ["auto"]), "task": or_none(self.task)}
        own |= {"level": self.level, "normalize": self.normalize and self._references()}
        shared = {"better": self.better, "where": given["where"]}
        if problem is not None:
            return log, Call(
                function, Variable.RUNS, **own, **shared, problem="problem"
            )
        if is_plain and (saved := self._saved_scores()):
            if self.metric not in (None, ["value"]):
                shared["where"] = (given["where"] or {}) | {"metric": self.metric}
            return log, Call(function, saved, **own, **shared)
        metric = one_or_list(self.metric or [_main_metric(log)])
        scores = Call("final_scores", Variable.RUNS, metric, **shared, **summary)
        return log, Call(function, scores, **own)

    def _saved_scores(self) -> str | None:
        """The source, if it holds scores whose marks `read` would take for data."""
        from ..analysis.scores.score_frame import STOPPED_AT
        from ..frame.direction import BETTER

        path, *more = map(Path, self.reading.source)
        if more or path.suffix != ".csv" or not path.is_file():
            return None
        with path.open(encoding="utf-8", errors="replace") as file:
            header = set(file.readline().strip().split(","))
        is_marked = "value" in header and header & {BETTER, STOPPED_AT}
        return str(path) if is_marked else None

    def _references(self) -> dict[str, Any]:
        given = ranges("--normalize", self.normalize or (), open_ended=False)
        if not isinstance(given, dict):
            raise InputError("--normalize needs each task, as in Pong=-20.7:14.6.")
        return {task: own[-1] for task, own in given.items()}


def _main_metric(log: Log) -> str:
    """The only metric, or the score that is held out, or else that of training."""
    from ..frame.vocabulary import load, pick

    keys = list(log.runs["metric"].cat.categories)
    roles = "eval_reward", "eval_accuracy", "reward", "accuracy"
    if len(keys) > 1 and not (found := pick(load().explain(keys), *roles)):
        raise InputError(f"Choose the score with --metric: {listed(keys, most=20)}.")
    return found[0].key if len(keys) > 1 else keys[0]


@dataclass(frozen=True)
class ScoreChart:
    """The flags that both charts share."""

    scoring: Scoring
    output: Output
    titles: Titles
    axes: Axes
    theme: Theme
    center: Annotated[
        Literal["mean", "median", "iqm"],
        flag("KIND", "Over runs: `mean` (default), `median` or `iqm`."),
    ] = "mean"
    interval: Interval = "auto"
    facet: Annotated[
        list[str] | None,
        score_flag("COLUMN", "A panel for each value of this. Repeatable."),
    ] = None
    label: Labels = None
    limits: Annotated[
        list[str] | None,
        score_flag("LOW:HIGH", "Limits of y. Repeat as PANEL=LOW:HIGH."),
    ] = None

    def draw(self, chart: str, problem: str | None = None, **own: Any) -> None:
        self.output.check(self.scoring.reading)
        own |= {"center": self.center, "interval": or_none(self.interval)}
        own["facet"] = self.facet and one_or_list(list(map(or_none, self.facet)))
        series = SeriesFlags(label=self.label, limits=self.limits)
        log, call = self.scoring.call(chart, problem, series, **own)
        additions = [*self.axes.calls(self.titles), *self.theme.calls()]
        self.output.deliver(log.runs, log.call, call, additions)


def bars(
    chart: ScoreChart,
    problem: Problem = None,
    overall: Annotated[
        str | None, score_flag("NAME", "Add a first group that averages the tasks.")
    ] = None,
    values: Annotated[
        bool, score_flag("", "Write each bar's value.", "--values/--no-values")
    ] = True,
) -> None:
    """Draw each method's final score as a bar, with its interval over runs."""
    chart.draw("score_bars", problem, overall=overall, values=values)


def sensitivity(
    chart: ScoreChart,
    x: Annotated[str, score_flag("COLUMN", "The setting, such as `lr`.", "--x")],
    y: Annotated[
        str | None, score_flag("COLUMN", "A second setting, for a heatmap.", "--y")
    ] = None,
) -> None:
    """Draw the final score against a hyperparameter, or as a heatmap over two."""
    chart.draw("sensitivity_plot", x=x, y=y)


def table(
    scoring: Scoring,
    output: Annotated[
        str | None,
        score_flag("FILE", "A .md, .tex or .csv file to write.", "--output", "-o"),
    ] = None,
    latex: Annotated[bool, score_flag("", "Print LaTeX.", "--latex")] = False,
    per_task: Annotated[
        bool, score_flag("", "Give each task a column.", "--per-task")
    ] = False,
    group: Annotated[
        list[str] | None,
        score_flag("NAME=A,B", "Add the average of these tasks. Repeatable."),
    ] = None,
    statistic: Annotated[
        list[str] | None,
        score_flag("NAME", "`iqm`, `median`, `mean` or `optimality_gap`. Repeatable."),
    ] = None,
    baseline: Baseline = None,
    problem: Problem = None,
    interval: Interval = "auto",
    percent: Annotated[bool, score_flag("", "Multiply by 100.", "--percent")] = False,
    digits: Annotated[int | None, score_flag("N", "Decimal places.")] = None,
    label: Labels = None,
) -> None:
    """Print each method's final score as a table, in Markdown or LaTeX."""
    from ..atomic import write_whole
    from ..frame.csv_text import escape_formulas

    suffix = Path(output).suffix.lower() if output else ".tex" if latex else ".md"
    known = [".tex"] if latex else [".md", ".tex", ".csv"]
    if suffix not in known:
        refuse("-o", str(output), f"a file that ends in {listed(known)}")
    if output:
        protect_logs(Path(output), scoring.reading.source)
    groups = (last_pair("--group", text, "Legs=walk,run") for text in group or ())
    log, call = scoring.call(
        "score_table",
        problem,
        SeriesFlags(label=label),
        format="latex" if suffix == ".tex" else "markdown",
        per_task=per_task,
        groups={name: tasks.split(",") for name, tasks in groups} or None,
        statistics=statistic,
        baseline=baseline,
        interval=or_none(interval),
        percent=percent,
        digits="auto" if digits is None else digits,
    )
    text = call.run(log.runs)
    if output is None:
        for line in text.splitlines():
            say(line)
        return
    if suffix == ".csv":
        text = escape_formulas(text.frame).to_csv(index=False, lineterminator="\n")
    write_whole(output, f"{text.rstrip()}\n".encode())
    tell_written([output])


def compare(
    scoring: Scoring,
    baseline: Baseline = None,
    problem: Problem = None,
    as_json: AsJson = False,
) -> None:
    """Say which methods are better or worse than a baseline, or than the best."""
    log, call = scoring.call(
        "compare_methods", problem, SeriesFlags(), baseline=baseline
    )
    found, (scores,) = call.run(log.runs), call.arguments
    rows = found.to_dict("records")
    if as_json:
        say_json({"comparisons": rows})
        return
    numbers = list(found.select_dtypes("number"))
    for row in rows:
        for name in numbers:
            row[name] = "–" if math.isnan(row[name]) else number_text(row[name])
    say_table(rows, right=numbers)
    if scoring.metric is None and isinstance(scores, Call):
        tell(f"The metric is {scores.arguments[1]!r}. Choose another with --metric.")
