"""From a table and its schema to runs."""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from .. import names
from ..categories import Codes, combine, is_fixed, members, places
from ..cells.numbers import parse_number
from ..cells.records import MAX_COLUMNS, TOO_MANY_KEYS
from ..cells.table import Cells, Table
from ..names import Names
from ..runs import ROW, Points, Run, whole_if_possible
from ..schema import OPTIONAL, REQUIRED
from .guess import infer_schema
from .layouts import drop_secrets, settle_mixed_columns, straighten
from .step import wall_times
from .table_schema import Schema


@np.errstate(invalid="ignore")  # A column may hold infinities.
def table_runs(
    table: Table, step: str | None = None, run: Names = (), settings: Names = ()
) -> list[Run]:
    """The runs in a table, which is used up.

    What its writer declares holds unless the user has named columns; see
    `infer_schema` for those.
    """
    declared = table.step if table.step in table.numbers else None
    step, settings = step or declared, [n for n in settings if n in table.names]
    if declared and step == declared and not (run or settings):
        drop_secrets(table, ())
        settle_mixed_columns(table, (step, table.clock))
        schema = Schema(table, step, clock=table.clock)
    elif (table := straighten(table, step, [*run, *settings])).numbers:
        schema = infer_schema(table, step, run, settings)
    else:
        return []
    schema.explain()
    return _runs_of(schema)


def _runs_of(schema: Schema) -> list[Run]:
    table = schema.table
    runs, per_row = _named_runs(schema)
    if (times := wall_times(table, schema.clock)) is not None:
        per_row["wall_time"] = times
    if schema.attempt is not None:
        attempts = table.numbers[schema.attempt].dense(table.size)
        per_row["attempt"] = whole_if_possible(np.nan_to_num(attempts))
    if schema.step is not None:
        schema.note_stepless_rows(schema.step)
    elif not schema.samples:
        schema.steps = places(schema.series)
    steps = whole_if_possible(np.where(np.isnan(schema.steps), 0, schema.steps))
    for run, own in zip(runs, _curves(schema), strict=True):
        for key, (rows, values) in own.items():
            extra = {column: data[rows] for column, data in per_row.items()}
            points = Points(steps[rows], values, rows, extra)
            if not schema.may_restart:
                points = replace(points.by_step(), order=rows)
            run.metrics[key] = points
    return [run for run in runs if run.metrics]


def _named_runs(schema: Schema) -> tuple[list[Run], dict[str, np.ndarray]]:
    """The runs with their labels, and the identifiers that change within a run."""
    per_row = {}
    columns = schema.splitting + schema.describing + schema.samples
    changes = np.flatnonzero(np.diff(schema.runs, prepend=-1))
    first_rows = changes[np.unique(schema.runs[changes], return_index=True)[1]]
    seeds_last = sorted(columns, key=names.numbers_runs)
    firsts = {name: schema.labels(name)[first_rows] for name in seeds_last}
    run_names = _run_names(firsts, schema.splitting, len(first_rows))
    runs = [Run({}, schema.step or ROW, name) for name in run_names]
    for name in firsts:
        _note_lookalikes(schema.table, name, column := schema.labels(name))
        if name == "run" or (names.folded(name) == "run" and name in schema.splitting):
            continue
        title = f"{name}_" if name in REQUIRED + OPTIONAL else name or "label"
        if not is_fixed(column.codes, schema.runs):
            per_row[title] = np.array([*column.categories, None])[column.codes]
            continue
        for run, label in zip(runs, firsts[name], strict=True):
            if isinstance(label, str):
                run.labels[title] = label
    return runs, per_row


def _run_names(labels: dict[str, Any], splitting: Names, count: int) -> list[str]:
    """A run is named by a column of run names, or else by all that tells it apart."""
    own = names.first_named(labels, names.RUN_KEYS)
    if own and len(labels[own].dropna().unique()) == count:
        return list(labels[own])
    used = [n for n in labels if n in splitting and np.ptp(labels[n].codes)]
    return [
        "/".join(name_part(n, labels[n][i]) for n in used if labels[n].codes[i] >= 0)
        for i in range(count)
    ]


def name_part(column: str, label: str) -> str:
    """How a label stands in a run's name: "ppo", but "seed=3"."""
    return label if parse_number(label) is None else f"{column}={label}"


def _curves(schema: Schema) -> list[dict[str, Cells]]:
    """Each run's metrics, which are taken out of the table."""
    table, runs = schema.table, schema.runs
    series = np.where(np.isnan(schema.steps), -1, runs)  # Rows with -1 have no place.
    value = names.first_named(table.numbers, names.VALUE_KEYS) or ""
    if schema.keys:
        keys = _keys(table, schema.keys, value)
        series = np.where((series >= 0) & keys.notna(), combine([runs, keys.codes]), -1)
    is_one = not series.any()
    short = {n for n in schema.numbers if len(table.numbers[n].rows) < table.size}

    curves: list[dict[str, Cells]] = [{} for _ in range(runs.max() + 1)]
    for name in schema.numbers:
        cells = table.numbers.pop(name)
        for part in [cells] if is_one and len(cells.rows) else _split(cells, series):
            key, row = name, part.rows[0]
            if schema.keys:
                key = keys[row] if name == value else f"{keys[row]}/{name}"
            curves[runs[row]][key] = part
    problems = names.problem_column(schema.samples) if schema.step else schema.samples
    is_log = not (schema.keys or problems)
    if is_log and (unclear := short.intersection(table.nan_or_empty)):
        for rows in members(series):
            _restore_nans(curves[runs[rows[0]]], rows, unclear)
    return curves


def _keys(table: Table, name: str, value: str) -> pd.Categorical:
    """The metric of each row of a long table."""
    keys = table.labels(name)
    if len(keys.categories) > MAX_COLUMNS:
        raise InputError(TOO_MANY_KEYS)
    _note_lookalikes(table, name, keys)
    if nameless := int((keys.codes[table.numbers[value].rows] < 0).sum()):
        table.notes.append(f"Rows with no {name!r} were set aside: {nameless:,}.")
    return keys


def _restore_nans(curves: dict[str, Cells], all_rows: Codes, unclear: set[str]) -> None:
    """Of the metrics whose NaN looks like an empty cell, find those that turned NaN.

    step  loss  reward      The loss is on the reward's rows, and then on none. It would
       1   0.9     0.1      have ended in good health if another metric began there, as
       2   0.8     0.2      in a new phase. Where only the step goes on, all that was on
       3           0.3      every row turned NaN.
    """
    rows_of = {k: c.rows for k, c in curves.items() if not names.is_bookkeeping(k)}
    starts = {rows[0] for rows in rows_of.values()}
    end = max((rows[-1] for rows in rows_of.values()), default=0)
    peers = {tuple(rows[:2]): rows for rows in sorted(rows_of.values(), key=len)}
    for key in unclear.intersection(rows_of):
        rows, count = rows_of[key], len(rows_of[key])
        peer = all_rows if rows[-1] == end else peers[tuple(rows[:2])]
        stops = 1 < count < len(peer) and peer[count] not in starts
        if stops and np.array_equal(rows, peer[:count]):
            nans = np.full(len(peer) - count, np.nan)
            curves[key] = Cells(peer, np.r_[curves[key].values, nans])


def _note_lookalikes(table: Table, name: str, labels: pd.Categorical) -> None:
    """A slip of the keyboard in one cell would split a run in two."""
    seen: dict[str, str] = {}
    for label in labels.categories:
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if seen.setdefault(key, label) != label:
            table.notes.append(
                f"The column {name!r} has both {seen[key]!r} and {label!r}, which were "
                "kept apart. If they are one, spell them alike."
            )
            return


def _split(cells: Cells, series: Codes) -> list[Cells]:
    """A column's cells, one series at a time."""
    return [Cells(cells.rows[i], cells.values[i]) for i in members(series[cells.rows])]
