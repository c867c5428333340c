"""The files of Stable-Baselines3's Monitor wrapper and of its EvalCallback."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...frame.cells.records import columns_table
from ...frame.infer.layouts import settle_mixed_columns
from ...frame.infer.restarts import join_sessions
from ...frame.runs import Points, Run, whole_if_possible
from ..decode import json_text
from ..decode.text import head_text
from ..files import LogFile
from ..tables.delimited import dialect_of, read_table
from ..tables.request import Request
from .arrays import npz_arrays

_COLUMNS = {"r", "l", "t"}
_STEP_NAME = "timesteps"
# The keys under which the callback logs the same means to its other outputs.
_KEYS = {
    "results": "eval/mean_reward",
    "ep_lengths": "eval/mean_ep_length",
    "successes": "eval/success_rate",
}


def is_monitor(log: LogFile) -> bool:
    """The columns r, l and t: an episode's reward, length and end time."""
    dialect = dialect_of(log)
    return dialect is not None and {n.lower() for n in dialect.header} >= _COLUMNS


def read_monitor(log: LogFile, request: Request) -> list[Run]:
    """One point an episode, at the sum of the lengths so far."""
    request.refuse_columns()
    dialect = dialect_of(log)
    assert dialect is not None
    header = [n.lower() if n.lower() in _COLUMNS else n for n in dialect.header]
    dialect = dialect._replace(header=header)
    table = read_table(log, dialect, request.whole())
    settle_mixed_columns(table)
    log.notes += table.notes
    for name in "l", "t":
        table.fill_with_nan(name)
    lengths, ends = table.numbers["l"].values, table.numbers["t"].values
    whole = np.isfinite(lengths) & np.isfinite(ends)
    if lost := int((~whole).sum()):
        log.notes.append(f"Episodes with no length or time were skipped: {lost:,}.")
        table.drop_rows(np.flatnonzero(~whole))
    ends, about = ends[whole], _about(log)
    # A file that was appended to starts its clock again.
    resets = np.cumsum(np.r_[0, np.where(np.diff(ends) < 0, ends[:-1], 0)])
    times, metrics = ends + resets + about["t_start"], {}
    for name, (rows, values) in table.numbers.items():
        if name != "t":
            metrics[name] = Points(rows, values, rows, {"wall_time": times[rows]})
    return [Run(metrics, _STEP_NAME, config=about)] if table.size else []


def join_monitors(runs: Sequence[Run]) -> Run:
    """Parallel environments are one run, with their episodes in order of time."""
    metrics = join_sessions(runs).metrics
    lengths = metrics["l"]
    by_time = np.argsort(lengths.extra["wall_time"], kind="stable")
    steps = whole_if_possible(np.cumsum(lengths.value[by_time]))
    for name, points in metrics.items():
        order = by_time.argsort()[lengths.order.searchsorted(points.order)]
        in_time = Points(steps[order], points.value, order, points.extra)
        metrics[name] = in_time.take(order.argsort())
    return Run(metrics, _STEP_NAME, config=runs[0].config)


def _about(log: LogFile) -> dict[str, float]:
    """The JSON in the first line's comment, which a spreadsheet may have mangled."""
    line = next((x for x in head_text(log).split("\n")[:20] if "t_start" in x), "")
    try:
        header = dict(json_text.loads(line.strip().removeprefix("#")))
    except (ValueError, TypeError):
        header = {}
    start = re.search(r"t_start\W+([0-9]{1,15}(?:\.[0-9]+)?)", line)
    return header | {"t_start": float(start[1]) if start else 0.0}


def is_evaluations(log: LogFile) -> bool:
    """A zip archive that has the array of timesteps."""
    return log.head.startswith(b"PK\x03\x04") and b"timesteps.npy" in log.head


def read_evaluations(log: LogFile, request: Request) -> list[Run]:
    """One point an evaluation: the mean of its episodes."""
    arrays = npz_arrays(log)
    steps = arrays.get("timesteps", np.zeros(0))
    with np.errstate(invalid="ignore"):
        means = {
            _KEYS.get(name, name): a.reshape(steps.size, -1).mean(1, np.float64)
            for name, a in arrays.items()
            if a.size and a.shape[:1] == (steps.size,) and a.dtype.kind in "iufb"
        }
    if not {"timesteps", _KEYS["results"]} <= means.keys():
        return request.runs_of_data(arrays, log)  # It is someone's own.
    request.refuse_columns()
    for name in (name for name in arrays if _KEYS.get(name, name) not in means):
        log.notes.append(f"Skipped {name!r}, which is not one row an evaluation.")
    table = columns_table(means)
    table.step = _STEP_NAME
    return request.runs_of_table(table, log)
