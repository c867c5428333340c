"""W&B's histories, with each key on the axis that `define_metric` declared for it.

One that was fetched is Parquet exports, and a tail of JSON lines. The CSV of a chart
has a column for each "run - metric".
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from ...errors import listed
from ...frame.cells.records import records_table
from ...frame.cells.table import Cells, Table, TableBuilder
from ...frame.decisions import STEP
from ...frame.infer.reshape import table_runs
from ...frame.infer.step import choose_step
from ...frame.runs import Run, shared_step_name
from ..decode import json_text
from ..files import LogFile
from ..find.trackers import FetchedRun
from ..tables.delimited import dialect_of, read_table
from ..tables.request import Request
from .stored import import_pyarrow

Columns = Iterator[tuple[str, Cells]]

_JOINT = " - "
_RANGE = ("__MIN", "__MAX")


def is_fetched(log: LogFile) -> bool:
    """The cache's entry for one of W&B's runs."""
    return isinstance(log, FetchedRun) and str(log).startswith("wandb")


def read_fetched(log: FetchedRun, request: Request) -> list[Run]:
    """The history, as the run's `.wandb` file would give it."""
    files = filter(None, (list(_file_columns(*member)) for member in log.members()))
    parts = [(dict(columns)["_step"].values, columns) for columns in files]
    # The files come in no promised order.
    steps = np.concatenate([[], *(own for own, _ in parts)])
    places, builder = steps.argsort(kind="stable").argsort(), TableBuilder()
    for own, columns in parts:
        # The server may join nested keys with dots, and so spread an image over many.
        media = tuple(n.removesuffix("_type") for n, _ in columns if n[-6:] == "._type")
        for name, (rows, values) in columns:
            if not name.startswith(media):
                key = log.listed.nested_keys.get(name, name)
                builder.add(key, places[rows], np.asarray(values))
        places = places[len(own) :]
    about = Run({}, name=log.listed.name, config=log.listed.config)
    table = builder.finish(len(steps), appended=True)
    return history_runs(table, log.listed.axes, about, log, request)


def _file_columns(name: str, content: bytes) -> Columns:
    if name.endswith(".parquet"):
        arrow = import_pyarrow()
        rows = arrow.parquet.ParquetFile(arrow.BufferReader(content)).read()
        for key, column in zip(rows.column_names, rows.columns, strict=True):
            yield from _export_columns(key, column)
    else:
        table = records_table(map(json_text.loads, content.splitlines()))
        yield from [*table.numbers.items(), *table.texts.items()]


def _export_columns(name: str, column: Any) -> Columns:
    """In an export, null was not logged, and NaN was."""
    types = import_pyarrow().types
    if types.is_struct(column.type):
        keys = [field.name for field in column.type]
        if "_type" not in keys:  # The numbers of an image are not metrics.
            for key, inner in zip(keys, column.flatten(), strict=True):
                yield from _export_columns(f"{name}/{key}", inner)
    elif types.is_binary(column.type) or types.is_large_binary(column.type):
        # A key whose values are of several types is stored as JSON.
        table = records_table({name: _decoded(cell)} for cell in column.to_pylist())
        yield from [*table.numbers.items(), *table.texts.items()]
    elif not types.is_nested(column.type):
        rows = np.flatnonzero(column.is_valid().to_numpy())
        yield name, Cells(rows, column.drop_null().to_numpy())


def _decoded(cell: bytes | None) -> Any:
    try:
        return json_text.loads(cell or b"null")
    except ValueError:
        return repr(cell)  # As text, it is listed among what is left out.


def history_runs(
    table: Table, axes: Mapping[str, str], about: Run, log: LogFile, request: Request
) -> list[Run]:
    """The runs of a history. `axes` has the declared step of each key or glob."""
    by_axis = _keys_by_axis(table, axes) if request.step is None else {}
    parts = [_on_axis(table, axis, keys) for axis, keys in by_axis.items()]
    for axis in by_axis:
        table.numbers.pop(axis, None)
    runs = request.runs_of_table(table, log, about.config)
    for run in runs:
        run.name = "/".join(filter(None, (about.name, run.name)))
    first = runs[0] if runs else about
    if parts:
        rest = any(not key.startswith("_") for key in first.metrics)
        first.step_name = shared_step_name([*by_axis, *[first.step_name] * rest])
        first.metrics |= {key: points for part in parts for key, points in part.items()}
    return runs or [about]


def _keys_by_axis(table: Table, declared: Mapping[str, str]) -> dict[str, list[str]]:
    """The keys that are not on the table's usual step."""
    usual = choose_step(table)
    by_declared: dict[str, list[str]] = defaultdict(list)
    for key in table.numbers:
        if (axis := _axis_of(key, declared)) and key != usual and key[0] != "_":
            by_declared[axis].append(key)
    by_axis: dict[str, list[str]] = defaultdict(list)
    for name, keys in by_declared.items():
        is_axis = _is_axis(table, name, keys)
        if not is_axis and name != usual and name in table.numbers:
            del table.numbers[name]
            table.leave_out(repr(name), "it is an axis that never moves")
        axis = name if is_axis else _step_beside(table, keys)
        if axis and axis != usual:
            by_axis[axis] += [key for key in keys if key != axis]
    return by_axis


def _axis_of(key: str, declared: Mapping[str, str]) -> str | None:
    """A key's own declaration, or else that of the longest glob that fits it."""
    if key in declared.values():
        return None
    globs = (glob for glob in declared if fnmatchcase(key, glob))
    return declared.get(key) or declared.get(max(globs, key=len, default=key))


def _is_axis(table: Table, axis: str, keys: list[str]) -> bool:
    """One that never moves is none, unless it gives its step to single points.

    The client fills in 0 for an axis that was declared and never logged.
    """
    if axis not in table.numbers:
        return False
    steps = table.numbers[axis].values
    are_single = all(len(table.numbers[key].rows) == 1 for key in keys)
    return bool(np.ptp(steps) != 0 or (are_single and steps[0] != 0))


def _step_beside(table: Table, keys: list[str]) -> str | None:
    """The trainer's step that is logged in the same rows as some keys, if one is."""
    rows = np.concatenate([table.numbers[key].rows for key in keys])
    own = {n: c for n, c in table.numbers.items() if np.isin(rows, c.rows).all()}
    step = choose_step(Table(table.size, own))
    return None if step == "_step" else step


def _on_axis(table: Table, axis: str, keys: list[str]) -> dict[str, Any]:
    """Take some keys out. As in W&B, a row without the axis has its last value."""
    steps = pd.Series(table.numbers[axis].dense(table.size)).ffill().fillna(0)
    own = Table(table.size, {k: table.numbers.pop(k) for k in keys}, appended=True)
    own.numbers[axis] = Cells(np.arange(table.size), steps.to_numpy())
    if "_timestamp" in table.numbers:
        own.numbers["_timestamp"] = table.numbers["_timestamp"]
    table.decide(STEP, f"{axis!r}, for {listed(keys, 3)}", "define_metric", "step=")
    return {k: p for run in table_runs(own, step=axis) for k, p in run.metrics.items()}


def is_chart(log: LogFile) -> bool:
    """An x column, and "run - metric" columns."""
    dialect = dialect_of(log)
    header = [name for name in dialect.header if name] if dialect else []
    others = [name for name in header if _JOINT not in name]
    has_range = any(_JOINT in name and name.upper().endswith(_RANGE) for name in header)
    return bool(others) and (has_range or (others == ["Step"] and len(header) > 1))


def read_chart(log: LogFile, request: Request) -> list[Run]:
    """One run a name. The range of a group of runs is kept where it is not a copy."""
    dialect = dialect_of(log)
    assert dialect is not None
    table = read_table(log, dialect, request.whole())
    x = next(name for name in dialect.header if name and _JOINT not in name)
    if x not in table.numbers:
        return []
    tables = defaultdict[str, Table](lambda: Table(table.size, {x: table.numbers[x]}))
    for name, cells in table.numbers.items():
        run, joint, metric = name.rpartition(_JOINT)
        twin = table.numbers.get(name[:-5]) if name.upper().endswith(_RANGE) else None
        copy = twin and np.array_equal(
            twin.dense(table.size)[cells.rows], cells.values, equal_nan=True
        )
        if joint and not copy and not metric.startswith("_step__"):
            tables[run].numbers[metric if metric != x else f"{metric} (logged)"] = cells
            if name in table.texts:
                tables[run].texts[metric] = table.texts[name]
    runs = []
    for name, own in tables.items():
        own.step = x
        runs += [replace(run, name=name) for run in table_runs(own, step=request.step)]
        log.notes += own.notes
    return runs
