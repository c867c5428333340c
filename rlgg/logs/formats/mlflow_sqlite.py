"""MLflow's SQLite store, which is opened read-only."""

from __future__ import annotations

import sys
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...frame.errors import InputError
from ...frame.runs import Points, Run
from ..files import LogFile
from ..request import Request
from ..sessions import order_by_clock

if TYPE_CHECKING:
    import sqlite3

RANK = 22

_RUNS = """
    SELECT run_uuid, runs.name, experiments.name, runs.lifecycle_stage = 'deleted'
    FROM runs LEFT JOIN experiments USING (experiment_id) ORDER BY start_time
"""
_METRICS = """
    SELECT key, step, value, is_nan, timestamp FROM metrics
    WHERE run_uuid = ? ORDER BY key, timestamp, rowid
"""


def claims(log: LogFile) -> bool:
    """Any SQLite database; `read` looks for MLflow's tables."""
    return log.head.startswith(b"SQLite format 3\0")


def read(log: LogFile, request: Request) -> list[Run]:
    """Every run that is not deleted."""
    import sqlite3

    try:
        with closing(_connect(log)) as store:
            listing = store.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            )
            if {"runs", "metrics", "params", "experiments"} <= {n for (n,) in listing}:
                request.refuse_columns()
                return _runs(store, request)
    except InputError:
        raise
    except (sqlite3.Error, ValueError, TypeError, MemoryError) as error:
        raise InputError(f"The database cannot be read ({error}).") from None
    if log.named:
        raise InputError("It is an SQLite database, but not MLflow's.")
    return []


def _connect(log: LogFile) -> sqlite3.Connection:
    import sqlite3

    if log.fs or log.gzipped:
        store = sqlite3.connect(":memory:")
        # Bytes 18 and 19 may ask for a write-ahead log, which memory cannot have.
        content = log.read()
        store.deserialize(content[:18] + b"\1\1" + content[20:])
        return store
    # Even to read in write-ahead mode, SQLite would make files beside the store.
    idle = log.head[18:19] == b"\2" and not Path(f"{log.path}-wal").exists()
    options = "mode=ro&immutable=1" if idle else "mode=ro"
    return sqlite3.connect(f"{Path(log.path).absolute().as_uri()}?{options}", uri=True)


def _runs(store: sqlite3.Connection, request: Request) -> list[Run]:
    listed = [row for row in store.execute(_RUNS).fetchall() if not row[3]]
    names = [name for _, name, _, _ in listed]
    several = len({experiment for _, _, experiment, _ in listed}) > 1
    runs = []
    for key, name, experiment, _ in listed:
        run = Run(
            {},
            name=str(
                name
                if name and names.count(name) == 1
                else f"{name or 'run'}-{key[:8]}"
            ),
        )
        for metric, rows in groupby(store.execute(_METRICS, [key]), lambda row: row[0]):
            _, steps, values, is_nan, times = zip(*rows, strict=True)
            numbers = np.where(is_nan, np.nan, np.array(values, dtype=float))
            # The store keeps infinity as the largest float.
            largest = np.abs(numbers) == sys.float_info.max
            numbers[largest] *= np.inf
            clock = {"wall_time": np.array(times, dtype=float) / 1000}
            places = np.arange(len(steps))
            run.metrics[str(metric)] = Points(
                np.array(steps, np.int64), numbers, places, clock
            )
        for metric in request.unwanted({k: len(p) for k, p in run.metrics.items()}):
            del run.metrics[metric]
        order_by_clock(run)
        params = store.execute(
            "SELECT key, value FROM params WHERE run_uuid = ?", [key]
        )
        run.config = dict(params)
        run.labels = {"experiment": str(experiment)} if several else {}
        runs.append(run)
    return runs
