"""Scored samples in any form, as one long frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_names, warn_of_each
from ..frame import names
from ..frame.categories import as_categorical, as_label, from_codes, numbered
from ..frame.cells.numbers import parse_number
from ..frame.cells.records import is_frame
from ..frame.direction import Better, Way, direction, directions, stated_directions
from ..frame.experiment.groups import kind_of
from ..frame.patterns import is_pattern
from ..frame.runs import ROW
from ..frame.schema import STEP_NAME
from ..frame.select import Metrics, match_metrics, metric_requests, select_metrics
from ..logs.load import is_source
from ..logs.read_samples import read_samples
from ..logs.samples import columns
from ..logs.samples.dump import samples_in
from ..logs.samples.scores import reduced, unpack_counts

# Columns that `as_samples` adds, under names that no user's column has.
PROBLEM, SEED, ANSWER, LOWER = "\0problem", "\0seed", "\0answer", "\0lower"


def is_samples(data: Any) -> bool:
    """Whether data is a table of scored problems, as `read_samples` gives."""
    is_table = isinstance(data, pd.DataFrame)
    return is_table and {"problem", "score"} <= set(data) and "value" not in data


def as_samples(
    data: Any,
    metric: Metrics,
    problem: str,
    x: str = "step",
    *,
    better: Better = "auto",
    reduce: bool = True,
) -> pd.DataFrame:
    """A row for each sample and metric: `run`, `metric`, `step`, `value` and the rest.

    `PROBLEM` numbers the problems of all benchmarks, `SEED` the training runs, and
    `ANSWER` the answers if there are any. `LOWER` says whether lower is better.
    `benchmark` is there if the data has a column like it. With `reduce`, the mean of
    the problems' mean values is the harness's own figure.
    """
    if not isinstance(problem, str):
        raise InputError(f"problem={problem!r} must be the name of a column.")
    if is_source(data):
        score = score_field(metric, problem)
        table, problem = read_samples(data, problem=problem, score=score), "problem"
        if score and score not in table:
            table = table.assign(**columns.score_as(table, "score", score))
    else:
        table = _one_sample_a_row(data, metric_requests(metric)[0])
    stated = stated_directions(table)
    problem = names.find_column(list(table.columns), problem, "problem")
    table[PROBLEM] = _sorted_labels(table[problem])
    if answer := names.first_named(table.columns, columns.ANSWERS):
        table[ANSWER] = _sorted_labels(table[answer]).codes
    table = table.drop(columns=[c for c in table if _holds_collections(table[c])])
    _add_steps(table, x)
    table = _long(table, metric, problem)
    others = [c for c in table.columns if c not in (problem, PROBLEM, "metric")]
    if benchmark := names.first_named(others, columns.BENCHMARKS):
        table["benchmark"] = as_categorical(table[benchmark])
    table[PROBLEM] = columns.with_subjects(table.drop(columns=problem), PROBLEM)

    if "run" in table:
        others = [name for name in others if kind_of(name) == "seed"]
    apart = [name for name in others if columns.tells_runs_apart(table, PROBLEM, name)]
    if "run" not in table:
        runs = columns.joined([columns.run_labels(table[n]) for n in apart], len(table))
        table["run"] = runs.map(lambda name: name or "run", na_action="ignore")
    table["run"] = label_column(table, "run", "run")
    notes: list[str] = []
    table = columns.without_unusable(table, PROBLEM, "value", table["run"], notes)
    warn_of_each(notes)
    tasks = ["benchmark"] if benchmark else []
    table[PROBLEM] = numbered(table, [*tasks, PROBLEM])
    table[SEED] = numbered(table, ["run", *(n for n in apart if kind_of(n) == "seed")])
    table[LOWER] = _is_lower_better(table, tasks, better, stated)
    table.attrs[STEP_NAME] = x
    return reduce_scores(table) if reduce else table


def reduce_scores(samples: pd.DataFrame) -> pd.DataFrame:
    """Apply the harness's reducers to samples that were taken without `reduce`."""
    apart = [name for name in ("benchmark", SEED, "metric", "step") if name in samples]
    values = reduced(samples, "value", PROBLEM, apart)
    return columns.without_reducers(samples).assign(value=values)


def label_column(samples: pd.DataFrame, argument: str, name: Any) -> pd.Categorical:
    """The labels in a column that an argument names to tell series or panels apart."""
    known = [c for c in samples if c not in ("step", "value") and str(c)[:1] != "\0"]
    check_names(argument, [name], known, "column that describes samples")
    labels = as_categorical(samples[name])
    if labels.isna().any():
        return labels.add_categories(["(none)"]).fillna("(none)")
    return labels


def score_field(metric: Metrics, problem: str) -> str | None:
    """The field of a log to read as the score, or None to find it by its name.

    Beside "problem", "score" is the name of a column that `read_samples` makes.
    """
    first, *others = metric_requests(metric)
    is_ours = (first, problem) == ("score", "problem")
    return None if is_ours or others or is_pattern(first) else first


def _one_sample_a_row(data: Any, score: str) -> pd.DataFrame:
    """Data in memory, whose rows may list or count their samples as a file's may."""
    table = _as_table(data)
    nested = [name for name in table.columns if _holds_collections(table[name])]
    if nested and (isinstance(data, list) or score not in table.columns.drop(nested)):
        for name in nested:  # pandas reads Parquet's lists as arrays.
            table[name] = [[*v] if type(v) is np.ndarray else v for v in table[name]]
        scores = (names.folded(score), *columns.SCORES)
        rows: list[Any] = table.to_dict("records")
        table = pd.DataFrame(each for row in rows for each in samples_in(row, scores))
    is_ours = score == "score" and score not in table
    if counted := unpack_counts(table, None if is_ours else score):
        return counted[0].rename(columns={counted[1]: score})
    return table


def _as_table(data: Any) -> pd.DataFrame:
    """A frame, records, columns or {run: any of those}, as a frame of our own."""
    if isinstance(data, Mapping) and data and all(map(_holds_rows, data.values())):
        tables = [_as_table(rows) for rows in data.values()]
        table = pd.concat(tables, ignore_index=True)
        codes = np.repeat(np.arange(len(tables)), list(map(len, tables)))
        runs = [from_codes(codes, list(map(as_label, data)))]
        if any("run" in part and part["run"].nunique() > 1 for part in tables):
            runs.append(as_categorical(table["run"]))
        return table.assign(run=columns.joined(runs, len(table)))
    if is_frame(data) and not isinstance(data, pd.DataFrame):
        data = data.lazy().collect().to_dict(as_series=False)
    try:
        table = data.copy(deep=False) if is_frame(data) else pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot make a table of samples of this {type(data).__name__} ({error}). "
            "Give a path, a DataFrame or a list of dicts."
        ) from None
    if table.empty:
        raise InputError("The data has no samples. Check its source and any filter.")
    named = any(name is not None and name not in table for name in table.index.names)
    return table.reset_index(drop=not named).rename(columns=str)


def _holds_rows(value: Any) -> bool:
    return is_frame(value) or (isinstance(value, list) and dict in map(type, value[:1]))


def _holds_collections(column: pd.Series) -> bool:
    """Whether a column holds such things as messages, which can describe no series."""
    return column.dtype == object and any(map(pd.api.types.is_list_like, column))


def _sorted_labels(column: pd.Series) -> pd.Categorical:
    """Labels in an order that does not depend on that of the rows."""
    if column.dtype == object:  # It may hold lists of messages.
        column = column.map(as_label, na_action="ignore")
    labels = as_categorical(column)
    return labels.reorder_categories(sorted(labels.categories))


def _add_steps(table: pd.DataFrame, x: str) -> None:
    if x != "step":
        table["step"] = columns.asked_steps(table, x, "x")
    elif table.attrs.get(STEP_NAME) == ROW:
        table["step"] = 0
    elif not (is_samples(table) and "step" in table.select_dtypes("number")):
        texts = table.select_dtypes(exclude="number").columns
        if name := next(filter(columns.is_step, texts), None):
            labels = as_categorical(table[name])
            numbers = [n for n in labels.categories if parse_number(n) is not None]
            table[columns.CHECKPOINT_MODEL] = labels.remove_categories(numbers)
        table["step"] = columns.find_steps(table)


def _long(table: pd.DataFrame, metric: Metrics, problem: str) -> pd.DataFrame:
    if not {"metric", "value"} <= set(table) or metric_requests(metric)[0] in table:
        rest = columns.without_reducers(table)
        known = rest.columns.difference([problem, PROBLEM, ANSWER, "step"], sort=False)
        keys = [match.key for match in match_metrics(list(known), metric)]
        rest = rest.drop(columns=keys)
        parts = [rest.assign(**columns.score_as(table, key, "value")) for key in keys]
        table = pd.concat(parts, ignore_index=True)
        table["metric"] = from_codes(np.arange(len(keys)).repeat(len(rest)), keys)
    table = select_metrics(table, metric)
    try:
        return table.assign(value=table["value"].to_numpy(float, na_value=np.nan))
    except (ValueError, TypeError) as error:
        raise InputError(f"{metric!r} must be a column of numbers: {error}.") from None


def _is_lower_better(
    table: pd.DataFrame, tasks: list[str], better: Better, stated: dict[str, Way]
) -> np.ndarray:
    """A harness states its ways by benchmark, since each has its own `score`."""
    directions(table["metric"].unique(), better)  # It refuses an unknown metric.
    kinds = numbered(table, [*tasks, "metric"])
    lower = []
    for row in table.iloc[np.unique(kinds, return_index=True)[1]].to_dict("records"):
        metric, key = row["metric"], f"{row.get('benchmark')}/{row['metric']}"
        own = {metric: stated[key]} if key in stated else stated
        lower.append(direction(metric, better, own) == "lower")
    return np.array(lower)[kinds]
