"""MLflow's `mlruns` folder: a file a metric, of `timestamp value step` lines."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...frame.runs import Points, Run
from .. import text
from ..files import LogFile
from ..request import Request
from ..sessions import order_by_clock

RANK = 20

_LINE = re.compile(
    rb"([0-9]{1,15}) (-?(?:[0-9]+\.?[0-9]*(?:e[-+]?[0-9]+)?|nan|inf))"
    rb"(?: (-?[0-9]{1,18})(?: .+ \S+)?)?",
    re.IGNORECASE,
)


def claims(log: LogFile) -> bool:
    """Such lines; outside a `metrics` folder, only with a true timestamp."""
    for line in log.head[:400].splitlines()[:2]:
        if found := _LINE.fullmatch(line):
            return "/metrics/" in f"/{log.path}" or len(found[1]) == 13
    return False


def read(log: LogFile, request: Request) -> list[Run]:
    """The one metric, whose key is its path under `metrics`."""
    request.refuse_columns()
    rows, damaged, number = [], [], 0
    for block in text.blocks(log):
        # MLflow ends every line, so one with no end was cut off.
        for line in block.split(b"\n")[:-1]:
            number += 1
            if found := _LINE.fullmatch(line):
                rows.append((int(found[1]), float(found[2]), int(found[3] or 0)))
            elif line.strip():
                damaged.append(number)
    text.note_skipped(log, "record", damaged, "line")
    if not rows:
        return []
    inside = re.fullmatch(r"(.*/[0-9a-f]{32})/metrics/(.+)", log.path) or re.fullmatch(
        r"(.*)/metrics/(.+)", log.path
    )
    times, values, steps = map(np.array, zip(*rows, strict=True))
    points = Points(steps, values, np.arange(len(rows)), {"wall_time": times / 1000})
    run = Run({inside[2] if inside else log.name: points})
    if inside:
        run.config = {
            "": LogFile(f"{inside[1]}/meta.yaml", log.fs),
            "keys": request.config,
        }
    return [run]


def join(runs: Sequence[Run]) -> Run:
    """The metrics of one run, with the name and parameters that lie beside them."""
    joined = Run({key: points for run in runs for key, points in run.metrics.items()})
    order_by_clock(joined)
    if meta := runs[0].config.get(""):
        joined.name = meta.beside("tags/mlflow.runName").small_text().strip()
        for key in runs[0].config["keys"]:
            if value := meta.beside(f"params/{key}").small_text():
                joined.config[key] = value
        if "lifecycle_stage: deleted" in meta.small_text():
            joined.metrics.clear()
    return joined
