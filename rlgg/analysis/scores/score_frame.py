"""Scores in any form, with the arguments that every function on scores takes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from ...arguments import column_list
from ...errors import InputError, check_names, listed, one_of, warn
from ...frame import categories
from ...frame.categories import as_categorical, as_label, drop_unused, numbered
from ...frame.cells.records import is_frame
from ...frame.direction import BETTER, WAYS, Better, Way, directions
from ...frame.experiment.groups import Design, kind_of
from ...frame.names import PHASES, folded, is_metric_name, names_runs
from ...frame.select import select_rows
from ..intervals import Limits, rate_limits
from ..trace import Floats
from .references import References, on_task_scales

ScoreData: TypeAlias = pd.DataFrame | Mapping[Any, Any] | str | Path
Columns: TypeAlias = str | Sequence[str] | None
P = ParamSpec("P")
T = TypeVar("T")

# Keys in a frame's attrs, by which `final_scores` names its one metric, and says that
# its scores are on their tasks' own scales, or count steps. Users may set the last.
METRIC, NORMALIZED, STEPS = "metric", "normalized", "counts_steps"
LOWER_IS_BETTER = "lower_is_better"
# The column with the last step of a run that ended well before the others.
STOPPED_AT = "stopped_at"
_UNNAMED = "score"
_BLANKS = ("", "nan", "NaN")
# Seeds move together across tasks if luck would show as much this seldom.
_SHARED_LUCK = 0.01


def takes_scores(function: Callable[P, T]) -> Callable[P, T]:
    """Answer `color=`, which the charts of runs take, with its name here."""

    @functools.wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        if "color" in options:
            name, color = function.__name__, options["color"]
            raise InputError(f"{name} has no color=. Give by={color!r}.")
        return function(*arguments, **options)

    return checked


@dataclass(frozen=True)
class ScoreFrame:
    """A row for each seed's score, with `run`, `metric`, `value` and `stopped_at`."""

    rows: pd.DataFrame
    by: str
    task: str | None
    # The columns that tell one mean from another.
    keys: list[str]
    ways: dict[str, Way]
    is_normalized: bool
    counts_steps: bool
    # The settings and tasks that are averaged together, with their values.
    pooled: dict[str, list[str]]
    # Clauses for a caption, on what counts as one run.
    notes: list[str]

    @classmethod
    def of(
        cls,
        scores: ScoreData,
        by: Columns = "auto",
        task: str | None = "auto",
        where: Mapping[str, Any] | None = None,
        normalize: References | None = None,
        better: Better = "auto",
        *,
        apart: Sequence[str] = (),
        problem: str | None = None,
    ) -> ScoreFrame:
        """`apart` are a chart's other columns. With `problem`, the rows are samples."""
        if isinstance(scores, Mapping):
            scores, by, task = _from_mapping(scores, by, task)
        methods = [] if by == "auto" else column_list("by", by)
        tasks = [] if task is None or task == "auto" else [task]
        frame = _as_frame(scores)
        alias = _metric_alias(frame, taken=[*methods, *tasks, *apart])
        ways = _add_metrics(frame, alias, better)
        flags = bool(frame.attrs.get(NORMALIZED)), bool(frame.attrs.get(STEPS))
        frame = select_rows(frame, where).drop(columns=alias)
        _check_columns(frame, methods, tasks, apart)

        stepless = frame.drop(columns="step", errors="ignore")
        given = tasks[0] if tasks else None
        design = Design.of(stepless, task=given, problem=problem, ignore=[STOPPED_AT])
        # Any phases that are still apart here ran side by side: train and test.
        phases = [c for c in PHASES if c in frame and frame[c].nunique() > 1]
        if task == "auto":
            # A task that all runs share counts only if it has references.
            shared = [c for c in design.runs.columns if kind_of(c) == "task"]
            found = design.tasks or ([] if normalize is None else shared[:1])
            tasks = [name for name in found if name not in (*methods, *apart)]
        if by == "auto":
            found = [*(design.settings or _common_name(design)), *phases]
            methods = [name for name in found if name not in (*tasks, *apart)]
        keys = list(dict.fromkeys([*methods, *tasks, *apart]))
        pooled = design.pooled(keys)
        pooled |= {c: list(frame[c].unique()) for c in phases if c not in keys}
        by = _add_labels(frame, design, methods, "method")
        task = _add_labels(frame, design, tasks, "task") if tasks else None

        notes = []
        if problem is None:
            size = len(frame)
            frame = _one_row_a_seed(frame, design, ["metric", *keys, *phases])
            if len(frame) < size:
                notes.append("a seed's tries are averaged first")
            others = [by, *apart, *pooled]
            if task and (runs := _shared_seeds(frame, others, task)) is not None:
                frame["run"] = runs
                notes.append("a seed is one run, as its scores move together on tasks")
        ways = {name: ways[name] for name in frame["metric"].cat.categories}
        raw = cls(frame, by, task, keys or [by], ways, *flags, pooled, notes)
        if normalize is not None and any(flags):
            raise InputError(
                "These scores are normalised already, or count steps. Give normalize= "
                "to final_scores alone."
            )
        return raw if normalize is None else raw.normalized(normalize)

    def normalized(self, references: References) -> ScoreFrame:
        rows, ways = on_task_scales(self.rows, self.task, references, self.ways)
        return replace(self, rows=rows, ways=ways, is_normalized=True)

    def rows_of(self, metric: str) -> pd.DataFrame:
        return self.rows[self.rows["metric"] == metric]

    @functools.cached_property
    def limits(self) -> dict[str, Limits]:
        values = {m: [self.rows_of(m)["value"].to_numpy()] for m in self.ways}
        names = {m: "" if self.is_normalized else m for m in self.ways}
        return {m: rate_limits(names[m], values[m]) for m in self.ways}


def ways_in_column(frame: pd.DataFrame) -> dict[str, Way]:
    """Each metric's way, as the column `better` states it."""
    if BETTER not in frame:
        return {}
    pairs = frame[["metric", BETTER]].dropna().drop_duplicates()
    for name in pairs["metric"][pairs["metric"].duplicated()]:
        raise InputError(
            f"The column {BETTER!r} has both ways for {name!r}. If these are several "
            "metrics, name them in a column 'metric'."
        )
    return {as_label(name): one_of(BETTER, way, WAYS) for name, way in pairs.to_numpy()}


def warn_of_short_runs(scores: pd.DataFrame) -> None:
    """In the same words wherever it is said, so that a command says it once."""
    if len(short := scores.dropna(subset=STOPPED_AT)):
        warn(
            "These runs end well before the others, and are scored where they stopped: "
            f"{listed(sorted(set(short['run'])))}. To score all at one step, give at=."
        )


def not_finite(values: pd.Series, places: str) -> str:
    """A message on the places where some scores leave no mean."""
    opening = f"'value' is not a finite number for {places}."
    if np.isposinf(values).any():
        return (
            f"{opening} Some are infinite, as for a run that never reached a "
            "threshold. score_table counts such runs. To draw or average them, decide "
            "what they score (scores.replace({'value': {np.inf: last_step}}))."
        )
    return (
        f"{opening} Leaving out failed runs flatters a method, so decide what they "
        "score (scores.fillna({'value': 0})) or drop them yourself "
        "(scores.dropna(subset='value'))."
    )


def _from_mapping(
    scores: Mapping[Any, Any], by: Columns, task: str | None
) -> tuple[pd.DataFrame, str, str | None]:
    """The frame of {method: scores} or {method: {task: scores}}, and its columns."""
    by = by if isinstance(by, str) and by != "auto" else "method"
    # An array of two dimensions is (runs, tasks), as rliable takes it.
    scores = {
        method: dict(pd.DataFrame(own)) if getattr(own, "ndim", 0) == 2 else own
        for method, own in scores.items()
    }
    if task in ("auto", None):
        task = "task" if any(isinstance(o, Mapping) for o in scores.values()) else None
    if len({by, task, "seed", "value"}) < 4:
        raise InputError("by= and task= need two names besides 'seed' and 'value'.")
    rows = []
    for method, own in scores.items():
        if getattr(own, "ndim", 0) > 2:
            raise InputError(
                f"{method!r} has the shape {own.shape}, not (runs, tasks). Choose a "
                "step, as in scores[..., -1]."
            )
        if task and not isinstance(own, Mapping):
            raise InputError(
                f"{method!r} holds no tasks. Give {{method: {{task: scores}}}}, as in "
                "{'ours': scores} for one method. For one task, leave out task=."
            )
        by_task = own if task else {"": own}
        if not any(map(np.size, by_task.values())):
            raise InputError(f"{method!r} has no scores. Add some, or leave it out.")
        for name, values in by_task.items():
            labels = as_label(method), as_label(name)
            rows += [(*labels, *score) for score in enumerate(np.ravel(values))]
    frame = pd.DataFrame(rows, columns=[by, task or "", "seed", "value"])
    for name in filter(None, [by, task]):
        frame[name] = _as_they_come(frame[name])
    return frame if task else frame.drop(columns=""), by, task


def _as_they_come(labels: pd.Series) -> pd.Categorical:
    """Labels in the order of their first rows, unless they have one of their own."""
    is_plain = not isinstance(labels.dtype, pd.CategoricalDtype)
    found = pd.Categorical(labels, labels.dropna().unique()) if is_plain else labels
    return drop_unused(as_categorical(found))


def _as_frame(scores: Any) -> pd.DataFrame:
    """A copy of some scores, with numbers in `value` and `stopped_at`."""
    if isinstance(scores, str | Path) and (path := Path(scores)).suffix == ".csv":
        try:  # A method may be called "None".
            scores = pd.read_csv(path, keep_default_na=False, na_values=_BLANKS)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read as CSV: {error}") from error
    if not is_frame(scores):
        raise InputError(
            f"scores must be a DataFrame, not {type(scores).__name__}. Give what "
            "final_scores returns, a .csv file of it, or {method: {task: scores}}."
        )
    if not isinstance(scores, pd.DataFrame):
        scores = pd.DataFrame(scores.to_dict(as_series=False))
    if scores.empty:
        raise InputError("There are no scores to compare.")
    if "value" not in scores.columns:
        raise InputError(
            f"The scores need a column 'value', but have {listed(scores.columns)}. "
            "Name the column of scores, as in final_scores(table, 'reward')."
        )
    # What `groupby` leaves in the index labels the scores as any column does.
    levels = [name for name in scores.index.names if name and name not in scores]
    frame: pd.DataFrame = scores.reset_index(levels).reset_index(drop=True)
    numbers = pd.to_numeric(frame["value"], errors="coerce")
    if len(texts := frame["value"][numbers.isna() & frame["value"].notna()]):
        raise InputError(
            f"'value' holds {listed(texts.unique(), 3)}, which is not a finite number. "
            "Give each run a number, or NaN if it failed."
        )
    frame["value"] = numbers.to_numpy(dtype=float, na_value=np.nan)
    frame[STOPPED_AT] = frame.get(STOPPED_AT, np.nan)
    return frame


def _metric_alias(frame: pd.DataFrame, taken: list[str]) -> list[str]:
    """Any column that stands for `metric`: "Metric", or the one that `melt` makes."""
    aliases = [name for name in frame.columns if folded(str(name)) == "metric"]
    if any(is_metric_name(str(name)) for name in set(frame.get("variable", ()))):
        aliases.append("variable")
    return [] if "metric" in frame else [n for n in aliases[:1] if n not in taken]


def _add_metrics(
    frame: pd.DataFrame, alias: list[str], better: Better
) -> dict[str, Way]:
    """See that a frame has a column `metric`, and return each one's way."""
    stated: dict[str, Way] = {}
    if alias:
        frame["metric"] = frame[alias[0]]
    elif "metric" not in frame:
        name = frame.attrs.get(METRIC, _UNNAMED)
        frame["metric"] = categories.constant(name, len(frame))
        # One metric's scores have the column `better` unless it should rise. An
        # infinite score of no name is a number of steps, and fewer are better.
        are_steps = name == _UNNAMED and np.isposinf(frame["value"]).any()
        falls = are_steps or frame.attrs.get(LOWER_IS_BETTER)
        stated[name] = "lower" if falls else "higher"
    frame["metric"] = metrics = _as_they_come(frame["metric"])
    return directions(metrics.categories, better, stated | ways_in_column(frame))


def _check_columns(
    frame: pd.DataFrame, methods: list[str], tasks: list[str], apart: Sequence[str]
) -> None:
    """Refuse the columns that arguments name, unless they can label scores."""
    known = [c for c in frame.columns if c not in ("value", "step", STOPPED_AT)]
    for argument, names in ("by", methods), ("task", tasks), ("facet=, x= or y", apart):
        check_names(argument, names, known, "column of the scores")
    for name in set(tasks) & set(methods):
        raise InputError(f"by= and task= are both {name!r}. Name different columns.")
    for name in ("metric", *tasks):
        if blank := frame[name].isna().sum():
            raise InputError(
                f"{name!r} is empty for {blank} of the scores. Fill it in, or leave "
                "those rows out."
            )


def _common_name(design: Design) -> list[str]:
    """The column with the name of the only method, if there is one."""
    runs = design.runs
    named = [c for c in runs.columns if kind_of(c) == "setting" and names_runs(c)]
    is_one_run = "run" in runs and runs["run"].nunique() == 1
    return named[:1] or (["run"] if is_one_run else [])


def _add_labels(
    frame: pd.DataFrame, design: Design, columns: list[str], name: str
) -> str:
    """Give a frame one column of labels for several or none, and return its name."""
    name = columns[0] if len(columns) == 1 else name
    if not columns:
        frame[name] = categories.constant("All runs", len(frame))
    elif len(columns) == 1 and not frame[name].hasnans:
        frame[name] = drop_unused(as_categorical(frame[name]))
    else:
        rows = pd.DataFrame({c: as_categorical(frame[c]) for c in columns})
        frame[name] = replace(design, runs=rows).labels(columns)
    return name


def _seeds(frame: pd.DataFrame) -> NDArray[np.integer]:
    """A code for each score's seed. One with none, as from a paper, has its own."""
    seeds = [name for name in frame.columns if kind_of(str(name)) == "seed"]
    is_seeded = frame[seeds].notna().any(axis=1)
    return numbered(frame, seeds, np.where(is_seeded, -1, frame.index))


def _one_row_a_seed(
    frame: pd.DataFrame, design: Design, keys: list[str]
) -> pd.DataFrame:
    """Average a seed's tries, and name every run. Refuse whole curves."""
    names, seeds = frame.get("run", pd.Series(index=frame.index)), _seeds(frame)
    if "run" in frame or ("step" in frame and frame["step"].nunique() > 1):
        # A curve's points would pass for seeds or tries.
        runs = design.for_rows(np.arange(len(design.runs)))
        unnamed = np.where(names.isna(), frame.index, -1) if "run" in frame else seeds
        if numbered(frame, keys, runs, unnamed).max() + 1 < len(frame):
            raise InputError(
                "The scores have several rows for one run on one task, as a log has. "
                "Pass them through final_scores first, or name their tasks with task=."
            )
    if names.hasnans:
        numbers = frame.index.to_series().map("row {}".format)
        names = names.astype(object).fillna(numbers)
    tries = numbered(frame, keys, design.for_rows(design.replicate), seeds)
    frame["run"] = drop_unused(as_categorical(names))
    frame["value"] = _means(frame["value"].to_numpy(), tries)
    frame[STOPPED_AT] = frame[STOPPED_AT].groupby(tries).transform("min")
    return frame[~pd.Index(tries).duplicated()].reset_index(drop=True)


def _shared_seeds(frame: pd.DataFrame, keys: list[str], task: str) -> pd.Series | None:
    """A name for each seed, if its scores show it to be one run on every task.

    That is Friedman's test, on each task's z-scores in the place of ranks.
    """
    seeds = numbered(frame, keys, _seeds(frame))
    methods = numbered(frame, ["metric", *keys])
    cells, runs = numbered(frame, [task], methods), numbered(frame, ["metric"], seeds)
    if runs.max() >= numbered(frame, ["run"], methods).max():
        return None  # The runs' names say as much.
    values = frame["value"].to_numpy()
    with np.errstate(invalid="ignore"):
        deviations = values - _means(values, cells)
    spreads = np.sqrt(_means(deviations**2, cells))
    varies = spreads > 1e-9 * np.abs(values)  # By more than rounding.
    z, own = deviations[varies] / spreads[varies], runs[varies]
    freedom = len(set(own)) - len(set(methods[varies]))
    agreement = (_means(z, own) ** 2).sum() * freedom / max(len(set(own)), 1)
    if freedom < 1 or chdtrc(freedom, agreement) > _SHARED_LUCK:
        return None
    return frame["run"].groupby(seeds).transform("first")


def _means(values: Floats, groups: NDArray[np.integer]) -> Floats:
    """The mean of each value's group."""
    return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]
