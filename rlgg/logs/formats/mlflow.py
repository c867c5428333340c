"""MLflow's runs: in its SQLite file, fetched from its server, or in `mlruns`.

That folder has a file for each metric, of `timestamp value step` lines.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from ...errors import InputError, listed
from ...frame.decisions import STEP
from ...frame.infer.restarts import order_by_clock
from ...frame.runs import Points, Run
from ..decode import text
from ..files import LogFile, columns_of, is_database, open_database
from ..find.trackers import FetchedRun, unique_names
from ..tables.request import Request

PARENT_TAG, NAME_TAG = "mlflow.parentRunId", "mlflow.runName"
POINT = np.dtype([("step", "<i8"), ("value", "<f8"), ("time", "<i8")])

_TABLES = ("runs", "metrics", "params", "tags", "experiments")
_RUNS = """
    SELECT run_uuid, runs.name, experiments.name, runs.lifecycle_stage = 'deleted'
    FROM runs LEFT JOIN experiments USING (experiment_id) ORDER BY start_time
"""
_METRICS = """
    SELECT key, step, CASE WHEN is_nan THEN NULL ELSE value END, timestamp
    FROM metrics WHERE run_uuid = ? ORDER BY key, timestamp, rowid
"""
_PARAMS = "SELECT key, value FROM params WHERE run_uuid = ?"
_TAG = "SELECT run_uuid, value FROM tags WHERE key = ?"
_LINE = re.compile(
    rb"([0-9]{1,15}) (-?(?:[0-9]+\.?[0-9]*(?:e[-+]?[0-9]+)?|nan|inf))"
    rb"(?: (-?[0-9]{1,18})(?: .+ \S+)?)?",
    re.IGNORECASE,
)
_PATHS = r"(.*/[0-9a-f]{32})/metrics/(.+)", r"(.*)/metrics/(.+)"


class RunInfo(NamedTuple):
    """What MLflow holds of a run beside its points. `parent` is an id."""

    name: str | None
    params: dict[str, Any]
    parent: str | None


def with_parents(run: RunInfo, find: Callable[[str], RunInfo | None]) -> RunInfo:
    """A nested run, such as "lr1/seed0", with the parameters of those above it."""
    name, params, key = run
    seen = set()
    while key and key not in seen and (above := find(key)):
        seen.add(key)
        name = name and "/".join(filter(None, (above.name, name)))
        params, key = above.params | params, above.parent
    return RunInfo(name, params, run.parent)


def is_store(log: LogFile) -> bool:
    """A fetched run, or any SQLite database; `read_store` looks for MLflow's tables."""
    is_fetched = isinstance(log, FetchedRun) and str(log).startswith("mlflow")
    return is_fetched or is_database(log)


def read_store(log: LogFile, request: Request) -> list[Run]:
    """Every run that is not deleted, with its parameters."""
    if isinstance(log, FetchedRun):
        files = ((name.removesuffix(".bin"), data) for name, data in log.members())
        metrics = {unquote(name): np.frombuffer(data, POINT) for name, data in files}
        run = _run(metrics, log, request)
        run.name, run.config = log.listed.name, dict(log.listed.config)
        return [run]
    with open_database(log) as store:
        if all(columns_of(store, table) for table in _TABLES):
            return list(_database_runs(store, log, request))
    if log.named:
        raise InputError("It is an SQLite database, but not MLflow's or trackio's.")
    return []


def _database_runs(store: Any, log: LogFile, request: Request) -> Iterator[Run]:
    every = store.execute(_RUNS).fetchall()
    if deleted := [name or key for key, name, _, gone in every if gone]:
        log.notes.append(f"Skipped what was deleted in MLflow: {listed(deleted, 3)}.")
    live = [row[:3] for row in every if not row[3]]
    parents = dict(store.execute(_TAG, [PARENT_TAG]))
    own = {
        key: RunInfo(name, dict(store.execute(_PARAMS, [key])), parents.get(key))
        for key, name, _ in live
    }
    infos = {key: with_parents(info, own.get) for key, info in own.items()}
    names = unique_names({key: info.name for key, info in infos.items()})
    several = len({experiment for _, _, experiment in live}) > 1
    for key, _, experiment in live:
        metrics = defaultdict(list)
        for row in store.execute(_METRICS, [key]):
            metrics[str(row[0])].append(row[1:])
        run = _run(metrics, log, request)
        run.name, run.config = names[key], infos[key].params
        run.labels = {"experiment": str(experiment)} if several else {}
        yield run


def _run(metrics: Mapping[str, Any], log: LogFile, request: Request) -> Run:
    """The metrics that a request needs, from each one's `POINT`s in logged order."""
    request.refuse_columns()
    counts = {key: len(rows) for key, rows in metrics.items() if len(rows)}
    unwanted, run = set(request.unwanted(counts)), Run({})
    for key in (key for key in counts if key not in unwanted):
        rows = np.array(metrics[key], POINT)
        steps, values, order = rows["step"], rows["value"], np.arange(len(rows))
        if len(rows) > 1 and not steps.any():  # `log_metric` was given no step.
            steps = order.copy()
            log.decide(STEP, "the logged order", "every step of a metric is 0")
        # The store keeps infinity as the largest float.
        values[np.abs(values) == sys.float_info.max] *= np.inf
        seconds = rows["time"] / 1000
        run.metrics[key] = Points(steps, values, order, {"wall_time": seconds})
    order_by_clock(run)
    return run


def is_metric_file(log: LogFile) -> bool:
    """Such lines; outside a `metrics` folder, only with a true timestamp."""
    for line in log.head[:400].splitlines()[:2]:
        if found := _LINE.fullmatch(line.strip()):
            return "/metrics/" in log.absolute or len(found[1]) == 13
    return False


def read_metric_file(log: LogFile, request: Request) -> list[Run]:
    """The one metric, whose key is its path under `metrics`."""
    request.refuse_columns()
    rows: list[tuple[int, float, int]] = []
    damaged = []
    for number, line in text.lines(log):
        ended = line.endswith(b"\n")
        if found := _LINE.fullmatch(line.strip()):
            step = int(found[3] or 0)
            # A last line with no end was cut off, unless its step goes on.
            if ended or (rows and step > rows[-1][0]):
                rows.append((step, float(found[2]), int(found[1])))
        elif ended and line.strip():
            damaged.append(number)
    text.note_skipped(log, "record", damaged, "line")
    return [_run({_locate(log)[1]: rows}, log, Request())] if rows else []


def join_metric_files(runs: Sequence[Run]) -> Run:
    """The metrics of one run."""
    joined = Run({key: points for run in runs for key, points in run.metrics.items()})
    order_by_clock(joined)
    return joined


def annotate(run: Run, log: LogFile, request: Request) -> list[str]:
    """Add the run's name and parameters, which each have a file of their own."""
    folder = _locate(log)[0]
    experiment = folder.rpartition("/")[0]
    info = with_parents(_info(folder, log), lambda id: _info(f"{experiment}/{id}", log))
    run.name, run.config = info.name or "", info.params
    about = LogFile(f"{folder}/meta.yaml", log.fs).small_text()
    if "lifecycle_stage: deleted" in about:
        run.metrics.clear()
        return [f"Skipped the run {run.name or folder!r}, which was deleted in MLflow."]
    return []


def _info(folder: str, log: LogFile) -> RunInfo:
    def content(name: str) -> str:
        return LogFile(f"{folder}/{name}", log.fs).small_text()

    root = f"{folder}/params/"
    paths = log.fs.find(root) if log.fs else map(Path.as_posix, Path(root).rglob("*"))
    keys = sorted(path.partition(root)[2] for path in paths)
    params = {key: value for key in keys if (value := content(f"params/{key}"))}
    name, parent = (content(f"tags/{tag}").strip() for tag in (NAME_TAG, PARENT_TAG))
    return RunInfo(name, params, parent if parent.isalnum() else None)


def _locate(log: LogFile) -> tuple[str, str]:
    """The run's folder and the metric's key."""
    found = next(filter(None, (re.fullmatch(p, log.absolute) for p in _PATHS)), None)
    return (found[1], found[2]) if found else (log.absolute, log.name)
