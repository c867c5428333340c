"""trackio's files, which all hold the same rows.

They are a project's database, the fragments that wait in an inbox on a network file
system, and an export: a wide Parquet table, with a table of configs near it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ...errors import InputError
from ...frame.cells.numbers import parse_number
from ...frame.runs import Run
from ..decode import json_text, text
from ..files import LogFile, columns_of, is_database, open_database
from ..find.trackers import Inbox, fragments_of, unique_names
from ..tables.request import Request
from .stored import is_parquet, open_parquet, parquet_records

# A row of the database, which has a call's `metrics`, or a run's `config`, or both.
Row = dict[str, Any]

# What the table of metrics has, and what a line of a fragment has.
_COLUMNS = {"id", "timestamp", "run_name", "step"}
_FIELDS = {"v", "kind", "project", "run", "run_id"}
# The columns of an export that were not logged.
_IDS = {"id", "run_id", "run_name", "log_id", "space_id"}
_OWN = {"metrics": _IDS | _COLUMNS, "config": _IDS | {"created_at"}}


def claims(log: LogFile) -> bool:
    """An inbox or one of its fragments, or a table with trackio's columns."""
    if isinstance(log, Inbox):
        return True
    if is_database(log):
        with open_database(log) as store:
            return _COLUMNS | {"metrics"} <= columns_of(store, "metrics")
    if is_parquet(log):
        with open_parquet(log) as table:
            names = table.schema_arrow.names
        return set(names[:5]) >= _COLUMNS and names[0] == "id"
    first = log.head.partition(b"\n")[0]
    with suppress(ValueError, TypeError):
        return b'"run_id"' in first and set(json_text.loads(first)) >= _FIELDS
    return False


def read(log: LogFile, request: Request) -> list[Run]:
    """Every run. A row that is both in the inbox and in the database counts once."""
    configs: dict[str, Any] = {}
    calls: dict[str, dict[Any, Row]] = defaultdict(dict)
    # Fragments enter the database in the order of their writers' random names.
    for i, row in enumerate(sorted(_rows(log), key=lambda row: _seconds(row) or 0)):
        key = str(row.get("run_id") or row["run_name"])  # Early releases had no id.
        configs[key] = row.get("config") or configs.get(key)
        if "metrics" in row:
            calls[key][row.get("log_id") or i] = row
    names = unique_names({k: [*v.values()][-1]["run_name"] for k, v in calls.items()})
    runs = []
    for key, rows in calls.items():
        config = _decoded(configs[key])
        for run in request.runs_of_records(map(_record, rows.values()), log, config):
            run.name = "/".join(filter(None, (names[key], run.name)))
            runs.append(run)
    return runs


def _rows(log: LogFile) -> Iterator[Row]:
    """A database takes its project's fragments, and an inbox the rest."""
    if isinstance(log, Inbox):
        rows = _inbox(log.fragments, log)
        yield from (row for row in rows if row["db"] not in log.merged)
    elif is_database(log):
        # The inbox is read first, so that a row on its way is not missed.
        rows = _inbox(fragments_of(log), log)
        yield from _database(log)
        yield from (row for row in rows if row["db"] == log.name)
    elif is_parquet(log):
        yield from _export(log, "metrics")
        for name in ("aux/configs.parquet", f"{log.stem}_configs.parquet"):
            if log.beside(name).exists():
                yield from _export(log.beside(name), "config")
    else:
        yield from _inbox([log], log)


def _database(log: LogFile) -> Iterator[Row]:
    with open_database(log) as store:
        for table in "metrics", "configs":
            if columns_of(store, table):
                rows = store.execute(f"SELECT * FROM {table} ORDER BY id")
                columns = [column for column, *_ in rows.description]
                yield from (dict(zip(columns, row, strict=True)) for row in rows)


def _export(log: LogFile, logged: str) -> Iterator[Row]:
    """Each row, with the dict that was spread over its columns put together again."""
    with open_parquet(log) as table:
        about = (table.schema_arrow.metadata or {}).get(b"trackio", b"{}")
        layout = json_text.loads(about)
        # A key that clashed got another name, and one of mixed types became JSON.
        keys, encoded = layout.get("key_columns", {}), layout.get("json_columns", ())
        for cells in parquet_records(log):
            row = {name: cells.pop(name) for name in _OWN[logged] if name in cells}
            row[logged] = {
                keys.get(name, name): json_text.loads(v) if name in encoded else v
                for name, v in cells.items()
                if v is not None
            }
            yield row


def _inbox(fragments: Iterable[LogFile], log: LogFile) -> list[Row]:
    """What waits in an inbox. Each row has its project's database as `db`."""
    rows = []
    for fragment in fragments:
        lines, damaged = [], []
        with suppress(FileNotFoundError):  # The dashboard has just moved it.
            lines = list(text.lines(fragment))
        for number, line in lines:
            try:
                if line.strip() and (row := json_text.loads(line))["kind"] == "metric":
                    project = re.sub(r"[^\w-]", "", row["project"]) or "default"
                    _record(row)  # It fails if a field is damaged.
                    rows.append(row | {"run_name": row["run"], "db": f"{project}.db"})
            except (ValueError, KeyError, TypeError):
                damaged.append(number)
        text.note_skipped(log, "record", damaged, f"{str(fragment)!r}, line")
    return rows


def _record(row: Row) -> dict[str, Any]:
    return {"step": row["step"], "timestamp": _seconds(row), **_decoded(row["metrics"])}


def _decoded(cell: Any) -> Any:
    """A database's JSON is decoded late, since it then takes much more memory."""
    try:
        return json_text.loads(cell) if isinstance(cell, bytes | str) else cell
    except ValueError as error:
        raise InputError(f"The database is damaged ({error}).") from None


def _seconds(row: Row) -> float | None:
    """A run that was imported from a table has that table's text, or none."""
    timestamp = str(row.get("timestamp") or "")
    try:
        moment = datetime.fromisoformat(timestamp)
    except ValueError:
        return parse_number(timestamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
