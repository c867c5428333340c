"""`rlgg bars`, `rlgg sensitivity`, `rlgg table` and `rlgg compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..arguments import as_list
from ..errors import InputError, listed, warn
from ..output.recipe import Call, Variable
from . import charts, samples
from .figure import labels_of, limits_of, where_of
from .flags import JSON, Texts, one_or_list, or_none, pairs, panel, ranges, refuse
from .look import Look
from .output import Output, protect_logs
from .reading import Log, Reading
from .terminal import say, say_json, say_table, tell, tell_written

flag = panel("Scores")

Interval = Literal["auto", "t", "bootstrap", "se", "sd", "range", "quartiles", "none"]
INTERVAL = samples.flag(
    "KIND",
    "Over runs: `auto` (default), `t`, `bootstrap`, `se`, `sd`, `range`, "
    "`quartiles` or `none`.",
    "auto",
)
LABEL = flag("NAME=LABEL", "Rename a method or task. Repeat in the order wanted.")
BASELINE = flag("NAME", "Compare the others with this.")
PROBLEM = flag("FIELD", samples.PROBLEM_HELP)


@dataclass(frozen=True)
class Scoring:
    """The flags that reduce each run to a score, and say what is averaged."""

    reading: Reading
    metric: Texts = flag(
        "KEY", "A key or {field} pattern; by default the report's score. Repeatable."
    )
    summary: Literal["last", "best", "auc"] = flag(
        "KIND", "A run's `last` value (default), its `best`, or its `auc`.", "last"
    )
    last: int = flag("N", "Average this many last points.", 1, min=1)
    at: float | None = flag("STEP", "End every run here.")
    select: str | None = flag("KEY", "The metric that picks the `best` step.")
    by: Texts = flag("COLUMN", "The methods; by default the settings. Repeatable.")
    task: str = flag(
        "COLUMN", "The tasks, or `none`; by default found by name.", "auto"
    )
    where: Texts = flag("COLUMN=VALUE", "Keep these rows. Repeatable.")
    normalize: Texts = flag(
        "TASK=LOW:HIGH", "The scores that become 0 and 1. Repeatable."
    )
    better: charts.Better = charts.BETTER
    level: float = samples.LEVEL

    def call(
        self, function: str, problem: str | None, label: Texts = None, **own: Any
    ) -> tuple[Log, Call]:
        """The log, and the call of a function on its scores."""
        summary = {n: getattr(self, n) for n in ("summary", "last", "at", "select")}
        is_plain = [*summary.values()] == ["last", 1, None, None]
        if problem is None:
            needed = self.metric and [*self.metric, *filter(None, [self.select])]
            log = self.reading.read(needed)
        else:
            log, keys = samples.samples_log(self.reading, self.metric, problem)
            if not is_plain or keys != ["score"]:
                raise InputError(
                    "--problem takes one --metric, at the last checkpoint. Choose "
                    "another with --where step=, and not --summary, --last or --at."
                )
        references = dict(ranges("--normalize", self.normalize, open_ended=False))
        if "" in references:
            raise InputError("--normalize needs each task, as in Pong=-20.7:14.6.")
        own |= {"labels": labels_of(label, log.runs)} if label else {}
        own |= {"by": one_or_list(self.by or ["auto"]), "task": or_none(self.task)}
        own |= {"level": self.level, "normalize": references}
        where = where_of(self.where, log.runs)
        shared: dict[str, Any] = {"better": self.better, "where": where}
        if problem is not None:
            shared["problem"] = "problem"
            return log, Call(function, Variable.RUNS, **own, **shared)
        if is_plain and (saved := self._saved_scores()):
            if self.metric not in (None, ["value"]):
                shared["where"] = where | {"metric": self.metric}
            return log, Call(function, saved, **own, **shared)
        if not (metric := one_or_list(self.metric)):
            named = [*where, *(self.by or ()), self.task, *as_list(own.get("facet"))]
            metric, held_out = _main_score(log, named)
            shared["where"] = where | held_out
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


def _main_score(log: Log, named: list[str]) -> tuple[str, dict[str, list[str]]]:
    """The report's metric, and its validation rows unless a flag `named` the column."""
    from ..analysis.health.answer import Outcome
    from ..analysis.health.checkup import validation_labels
    from ..frame.select import select_metrics
    from ..frame.vocabulary import load

    keys = list(log.runs["metric"].cat.categories)
    key = keys[0] if len(keys) == 1 else Outcome(log.runs, load()).main_score
    if key is None:
        raise InputError(f"Choose the score with --metric: {listed(keys, most=20)}.")
    labels = validation_labels(select_metrics(log.runs, key))
    held_out = {column: own for column, own in labels.items() if column not in named}
    for column, own in held_out.items():
        warn(f"Only {listed(own)} in {column!r} is scored. Choose rows with --where.")
    return key, held_out


@dataclass(frozen=True)
class ScoreChart:
    """The flags that both charts share."""

    scoring: Scoring
    output: Output
    look: Look
    center: charts.Center = samples.flag(
        "KIND", "Over runs: `mean` (default), `median` or `iqm`.", "mean"
    )
    interval: Interval = INTERVAL
    facet: Texts = flag("COLUMN", "A panel for each value of this. Repeatable.")
    label: Texts = LABEL
    limits: Texts = flag("LOW:HIGH", "Limits of y. Repeat as PANEL=LOW:HIGH.")

    def draw(self, chart: str, problem: str | None = None, **own: Any) -> None:
        self.output.check(self.scoring.reading)
        own |= {"center": self.center, "interval": or_none(self.interval)}
        own["facet"] = one_or_list([or_none(name) for name in self.facet or ()])
        own["limits"] = limits_of(self.limits)
        log, call = self.scoring.call(chart, problem, self.label, **own)
        self.output.deliver(log, call, self.look.calls())


def bars(
    chart: ScoreChart,
    problem: str | None = PROBLEM,
    overall: str | None = flag("NAME", "Add a first group that averages the tasks."),
    values: bool = flag("", "Write each bar's value.", True),
) -> None:
    """Draw each method's final score as a bar, with its interval over runs."""
    chart.draw("score_bars", problem, overall=overall, values=values)


def sensitivity(
    chart: ScoreChart,
    x: str = flag("COLUMN", "The setting, such as `lr`.", ...),
    y: str | None = flag("COLUMN", "A second setting, for a heatmap."),
) -> None:
    """Draw the final score against a hyperparameter, or as a heatmap over two."""
    chart.draw("sensitivity_plot", x=x, y=y)


def table(
    scoring: Scoring,
    output: str | None = flag("FILE", "A .md, .tex or .csv file to write."),
    latex: bool = flag("", "Print LaTeX.", False),
    per_task: bool = flag("", "Give each task a column.", False),
    group: Texts = flag("NAME=A,B", "Add the average of these tasks. Repeatable."),
    statistic: Texts = flag(
        "NAME", "`iqm`, `median`, `mean` or `optimality_gap`. Repeatable."
    ),
    baseline: str | None = BASELINE,
    problem: str | None = PROBLEM,
    interval: Interval = INTERVAL,
    percent: bool = flag("", "Multiply by 100.", False),
    digits: int | None = flag("N", "Decimal places."),
    label: Texts = LABEL,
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
    groups = pairs("--group", group, "Legs=walk,run")
    log, call = scoring.call(
        "score_table",
        problem,
        label,
        format="latex" if suffix == ".tex" else "markdown",
        per_task=per_task,
        groups={name: tasks.split(",") for name, tasks in groups},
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
    baseline: str | None = BASELINE,
    problem: str | None = PROBLEM,
    json: bool = JSON,
) -> None:
    """Say which methods are better or worse than a baseline, or than the best."""
    log, call = scoring.call("compare_methods", problem, baseline=baseline)
    found, (scores,) = call.run(log.runs), call.arguments
    if json:
        say_json({"comparisons": found.to_dict("records")})
        return
    say_table(found.to_dict("records"), right=list(found.select_dtypes("number")))
    if scoring.metric is None and isinstance(scores, Call):
        tell(f"The metric is {scores.arguments[1]!r}. Choose another with --metric.")
