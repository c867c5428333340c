"""One score for each run, ready to be compared across tasks."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..analysis.curve import first_crossing
from ..analysis.intervals import check_whole
from ..analysis.scores import score_frame
from ..analysis.scores.references import References, on_task_scales
from ..analysis.scores.score_frame import METRIC, NORMALIZED, STEPS, STOPPED_AT
from ..analysis.trace import Trace
from ..arguments import as_list
from ..errors import InputError, check_names, listed, one_of, suggest, warn
from ..frame.categories import as_label
from ..frame.direction import BETTER, Better, Way, directions, stated_directions
from ..frame.experiment import groups
from ..frame.experiment.groups import Design, changes_in_time, kind_of
from ..frame.names import is_problem_id, problem_column
from ..frame.schema import identifiers, subtasks
from ..frame.select import Metrics, match_metrics, select_metrics, select_rows
from ..logs.load import as_tidy
from .benchmarks import mean_over_problems
from .samples import LOWER, PROBLEM, as_samples, is_samples

_SUMMARIES = ("last", "best", "auc", "first_reach")
_LEFT_OUT = "have values that are not finite, which are left out"
_OUTLAST = "go on over twice as long as the others, and at= would score all at one step"


def final_scores(
    data: Any,
    metric: Metrics,
    *,
    summary: str = "last",
    last: int = 1,
    at: float | None = None,
    select: str | None = None,
    better: Better = "auto",
    threshold: float | Mapping[Any, float] | None = None,
    at_step: bool = False,
    task: str | None = "auto",
    normalize: References | None = None,
    where: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Reduce each run's curve to one score, such as its final or best value.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes, or what `read_samples` gives.
    metric
        One key, several, or ``{key: name}``. A pattern such as ``"reward_{env}"`` gives
        a run one score for each value of the field.
    summary
        ``"last"``, ``"best"``, ``"auc"`` (the mean height of the curve), or
        ``"first_reach"`` (the first step at `threshold`, or else infinity).
    last
        How many points ``"last"`` averages.
    at
        End every run at this step, to which a last value is interpolated.
    select
        With ``"best"``, the metric whose best step is used, such as a validation score.
    threshold
        A number or ``{task: number}``, on the normalised scale if there is one.
    at_step
        Whether to add a column `step`, with the step at which each score was read.
    better, task, normalize, where
        As in `aggregate_scores`.

    Returns
    -------
    pandas.DataFrame
        One row a run and task: `run`, its identifiers and `value`, and where they are
        needed `metric`, `better` and `stopped_at`, the last step of a short run. A run
        that ends on a non-finite value, or before `at`, scores NaN.

    Examples
    --------
    >>> runs = rl.tidy({"a": [0, 4, 8, 6], "b": [0, 1, 2, 3]}, metric="reward")
    >>> rl.final_scores(runs, "reward", last=2)
      run  value
    0   a    7.0
    1   b    2.5
    >>> rl.final_scores(runs, "reward", summary="first_reach", threshold=5)
      run  value better
    0   a    2.0  lower
    1   b    inf  lower
    """
    rule = Summary(summary, last, at)
    _check_options(rule, threshold, at_step, select)
    log = _as_log(data, [*as_list(metric), *filter(None, [select])])
    points = select_rows(select_metrics(log, metric), where)
    chooser = points[:0] if select is None else select_metrics(log, select)
    if len(chosen := list(chooser["metric"].unique())) > 1:
        raise InputError(f"select={select!r} names several metrics: {listed(chosen)}.")
    stated = stated_directions(log) | score_frame.ways_in_column(points)
    ways = directions([*points["metric"].unique(), *chosen], better, stated)
    if task := _task_column(points, task):
        points = _without_subtasks(points, task, log, metric)
    if normalize is not None:
        points, ways = on_task_scales(points, task, normalize, ways)

    design = Design.of(points, task=task)
    scores, traces, first = _curves(points, _curve_keys(points, design, log))
    way = [ways[name] for name in scores["metric"]]
    if chosen:
        choices = (rule.score(t, ways[chosen[0]]) for t in _matching(chooser, scores))
        found = map(_at_choice, traces, choices)
    else:
        found = map(rule.score, traces, way, _thresholds(threshold, scores, task))
    value, step, remarks = map(np.array, zip(*found, strict=True))

    runs = design.for_rows(np.arange(len(design.runs)))[first]
    is_aborted = design.status[runs] == groups.SUPERSEDED
    # Stopping early takes nothing from a run that reached the threshold, or `at`.
    is_short = (design.status[runs] == groups.SHORT) & (at is None)
    is_short &= np.isinf(value) | (threshold is None)
    if at is None and threshold is None:
        remarks = np.where(_outlast(design)[runs], _OUTLAST, remarks)
    remarks = np.where(is_aborted, "are aborted tries, and have no row", remarks)
    _warn(scores["run"], remarks, log, where)

    scores = scores.drop(columns=BETTER, errors="ignore").assign(value=1.0 * value)
    if at_step:
        scores["step"] = step
    if is_short.any():
        scores[STOPPED_AT] = np.where(is_short, design.last_step[runs], np.nan)
        score_frame.warn_of_short_runs(scores)
    scores[BETTER] = way if threshold is None else "lower"
    marks = {STEPS: threshold is not None, NORMALIZED: normalize is not None}
    scores.attrs = {name: True for name in marks if marks[name]}
    return _with_metrics_named(scores[~is_aborted].reset_index(drop=True), metric)


class Score(NamedTuple):
    """A run's score and the step at which it was read. Each is NaN if there is none."""

    value: float = math.nan
    step: float = math.nan
    # What a warning says of the run, in words that follow "These runs".
    remark: str = ""


class Summary(NamedTuple):
    """The options `summary`, `last` and `at` of `final_scores`."""

    kind: str
    last: int
    at: float | None

    def score(self, run: Trace | None, way: Way, threshold: float = math.nan) -> Score:
        """The run's score. Only "first_reach" has a threshold."""
        if run is None:
            return Score(remark="lack the metric of select=, and score NaN")
        if self.kind == "first_reach":
            x, y = run.finite()
            index = first_crossing(y, threshold, way)
            if index is not None and (self.at is None or x[index] <= self.at):
                return Score(x[index], x[index])
        # A run that stopped before `at` might still have reached a threshold in time.
        if self.at is not None and not run.x[0] <= self.at <= run.x[-1]:
            return Score(remark=f"do not cover step {self.at:,.12g}, and score NaN")
        if self.kind == "first_reach":
            remark = "" if np.isfinite(run.y).all() else _LEFT_OUT
            return Score(math.inf, math.inf, remark)
        run = run if self.at is None else self._cut(run, self.at)
        x, y = run.finite()
        if not len(y) or (self.kind != "best" and not np.isfinite(run.y[-1])):
            return Score(remark="end on a value that is not finite, and score NaN")

        remark = ""
        used = run.y[-self.last :] if self.kind == "last" else run.y
        if len(y) < self.last:
            remark = f"have fewer than {self.last} points, which are all used"
        elif not np.isfinite(used).all():
            remark = _LEFT_OUT

        if self.kind == "best":
            best = y.argmax() if way == "higher" else y.argmin()
            return Score(y[best], x[best], remark)
        if self.kind == "auc" and len(y) > 1:
            heights = (y[1:] + y[:-1]) / 2
            return Score(np.average(heights, weights=np.diff(x)), remark=remark)
        return Score(y[-self.last :].mean(), x[-1], remark)

    def _cut(self, run: Trace, at: float) -> Trace:
        """The run up to a step; a value or an area is interpolated to reach it."""
        stop = np.searchsorted(run.x, at, "right")
        x, y = run.x[:stop], run.y[:stop]
        if x[-1] == at or self.kind == "best" or self.last > 1:
            return Trace(x, y)
        return Trace(np.r_[x, at], np.r_[y, np.interp(at, *run)])


def _at_choice(run: Trace, choice: Score) -> Score:
    """The run's value at the step where another of its metrics scored."""
    is_made = not math.isnan(choice.step)
    return Summary("last", 1, choice.step).score(run, "higher") if is_made else choice


def _outlast(design: Design) -> Any:
    """The runs that go far past most on their task, as when most have crashed."""
    ends = pd.Series(design.last_step).where(design.status == groups.FINISHED)
    tasks = design.labels(design.tasks).codes
    return (ends > 2 * ends.groupby(tasks).transform("median")).to_numpy()


def _with_metrics_named(scores: pd.DataFrame, metric: Metrics) -> pd.DataFrame:
    """One metric needs no column, nor does its way if that is up."""
    if isinstance(metric, Mapping):
        scores["metric"] = scores["metric"].map(lambda key: metric.get(key, key))
    if scores["metric"].nunique() > 1:
        return scores
    scores.attrs[METRIC] = scores["metric"].iloc[0]
    is_usual = (scores[BETTER] == "higher").all()
    return scores.drop(columns=["metric", BETTER] if is_usual else "metric")


def _as_log(data: Any, metrics: list[str]) -> pd.DataFrame:
    """A tidy frame. From samples, a point is the mean over a benchmark's problems."""
    is_table = isinstance(data, pd.DataFrame) and "value" not in data
    problem = problem_column(map(str, data)) if is_table else None
    if is_samples(data):
        problem = "problem"
    elif not (problem and is_problem_id(problem)):
        return as_tidy(data)
    samples = as_samples(data, list(dict.fromkeys(metrics)), problem)
    design = Design.of(samples.drop(columns=problem), problem=PROBLEM)
    keys = [*design.runs.columns, "metric", "step"]
    log = as_tidy(mean_over_problems(samples, keys))
    lower = samples.groupby("metric", observed=True)[LOWER].all()
    log.attrs[BETTER] = dict(lower.map({True: "lower", False: "higher"}))
    return log


def _task_column(points: pd.DataFrame, task: str | None) -> str | None:
    columns = [*identifiers(points), "run"]
    if task != "auto":
        check_names("task", [] if task is None else [task], columns, "column")
        return task
    named = [name for name in columns if kind_of(name) == "task"]
    varying = [name for name in named if points[name].nunique() > 1] or named[:1]
    return varying[0] if len(varying) == 1 else None


def _without_subtasks(
    points: pd.DataFrame, task: str, log: pd.DataFrame, metric: Metrics
) -> pd.DataFrame:
    """Leave out the tasks that a harness has averaged into another, such as MMLU."""
    matches = match_metrics(list(log["metric"].unique()), metric)
    names = {match.key: match.fields.get(task, "") for match in matches}
    if counted := subtasks(log, names, set(points[task].unique())):
        warn(f"These tasks count in their group, and have no row: {listed(counted)}.")
    return points[~points[task].isin(counted)] if counted else points


def _curve_keys(points: pd.DataFrame, design: Design, log: pd.DataFrame) -> list[str]:
    """What tells curves apart: not problems or ranks, nor phases that follow on."""

    def is_key(name: str) -> bool:
        if name in design.runs or name not in log:  # The latter is a pattern's field.
            return True
        return kind_of(name) != "setting" and not changes_in_time(points, name)

    return ["run", *filter(is_key, identifiers(points)), "metric"]


def _curves(
    points: pd.DataFrame, keys: list[str]
) -> tuple[pd.DataFrame, list[Trace], list[int]]:
    """Each curve's labels, its points, and the first of its rows."""
    curves = points.groupby(keys, observed=True, dropna=False).ngroup()
    rows = curves.groupby(curves).indices.values()
    steps, values = points["step"].to_numpy(), points["value"].to_numpy()
    traces = [Trace.from_points(steps[own], values[own]) for own in rows]
    first = [own[0] for own in rows]
    return points.iloc[first][keys].reset_index(drop=True), traces, first


def _matching(chooser: pd.DataFrame, scores: pd.DataFrame) -> list[Trace | None]:
    """For each score, the curve of `select=` with the same run and task."""
    keys = [name for name in scores.columns if name in chooser and name != "metric"]
    labels, traces, _ = _curves(chooser, keys)
    by_label = dict(zip(map(tuple, labels.to_numpy(str)), traces, strict=True))
    return [by_label.get(tuple(row)) for row in scores[keys].to_numpy(str)]


def _check_options(rule: Summary, threshold: Any, at_step: bool, select: Any) -> None:
    summary = one_of("summary", rule.kind, _SUMMARIES)
    check_whole("last", rule.last, least=1)
    if not (rule.at is None or _is_finite(rule.at)):
        raise InputError(f"at={rule.at!r} must be a step, such as 1_000_000.")
    for name, is_given, needed in [
        ("last", rule.last != 1, "last"),
        ("select", select is not None, "best"),
        ("threshold", threshold is not None, "first_reach"),
    ]:
        if is_given and summary != needed:
            raise InputError(f"{name}= has no meaning here. Give summary={needed!r}.")
    if summary == "first_reach" and threshold is None:
        raise InputError("summary='first_reach' needs threshold=, the value to reach.")
    if summary == "auc" and at_step:
        raise InputError("summary='auc' picks no step for at_step= to give. Drop one.")


def _thresholds(threshold: Any, scores: pd.DataFrame, task: str | None) -> list[Any]:
    """Each run's threshold."""
    found = [threshold] * len(scores)
    if isinstance(threshold, Mapping):
        if task is None:
            raise InputError("A threshold for each task needs task=, their column.")
        by_task = {as_label(name): value for name, value in threshold.items()}
        for name in set(scores[task]) - set(by_task):
            hint = suggest(name, by_task)
            raise InputError(f"threshold= has no number for the task {name!r}. {hint}")
        found = [by_task[name] for name in scores[task]]
    if threshold is not None and not all(map(_is_finite, found)):
        raise InputError(f"threshold={threshold!r} must be a number, or one a task.")
    return found


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _warn(
    runs: pd.Series, remarks: Any, log: pd.DataFrame, where: Mapping[str, Any] | None
) -> None:
    """Name the runs that have a remark, and those that were asked for in vain."""
    named = {text: runs[remarks == text].unique() for text in sorted({*remarks} - {""})}
    asked = select_rows(log, {k: v for k, v in (where or {}).items() if k in log})
    if without := sorted(set(asked["run"].unique()) - set(runs)):
        named["lack the metric, and have no row"] = without
    if named:
        warn(" ".join(f"These runs {text}: {listed(v)}." for text, v in named.items()))
