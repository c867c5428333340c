"""JSON lines, one JSON value, and that of the Hugging Face Trainer and of Sacred."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from ...frame.cells.records import columns_table, flatten, records_table
from ...frame.decisions import Account
from ...frame.infer.reshape import table_runs
from ...frame.nested import keys
from ...frame.nested.leaves import Leaf, list_in_record
from ...frame.nested.runs import joined_by_name
from ...frame.runs import Run
from ..decode import json_text
from ..decode.templates import is_mostly_pairs
from ..decode.text import head_text
from ..files import LogFile
from ..tables.request import Request

Record = dict[str, Any]

# What Ray Tune adds to each result about the process, not the training.
RAY_BOOKKEEPING = ("hostname", "node_ip", "pid", "date", "experiment_id", "trial_id")
SAMPLE_KEYS = {"prompt", "completion", "messages", "turns", "input", "response"}
_SHORTEST_CURVE = 5  # Among many other keys, a shorter list is a setting too.

_RECORD = re.compile(r'\s*\{\s*["}]')
_START = re.compile(r'\s*(\[\s*){0,2}\{\s*"')
_NUMBERS = re.compile(r"\s*(\[\s*){1,2}-?[0-9][-+.0-9eE]*\s*,")
_HISTORY = re.compile(r'"log_history"\s*:\s*\[')
_SACRED = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*"(steps|timestamps|values)"\s*:\s*\[')
_TWIN = re.compile(r'_T"\s*:\s*\[')


def is_lines(log: LogFile) -> bool:
    """Lines that mostly open an object, and do not just open one."""
    lines = [line for line in head_text(log).split("\n", 50)[:50] if line.strip()]
    if not lines or re.match(r"\s*([\[{]\s*$|\[\{)", lines[0]):
        return False
    records = [line for line in lines if _RECORD.match(line)]
    whole = sum(line.rstrip().endswith("}") for line in records)
    if log.suffix in (".jsonl", ".ndjson"):
        return bool(records)
    return len(records) == len(lines) == 1 or 2 * whole >= len(lines)


def read_lines(log: LogFile, request: Request) -> list[Run]:
    """The lines' runs."""
    found = json_text.records(log)
    first = list(islice(found, 2))
    if len(first) == 1:
        return _object_runs(first[0], log, request)
    return _records_runs(chain(first, found), log, request, appended=True)


def is_document(log: LogFile) -> bool:
    """An object or a list of objects; among a console's lines, only if named so."""
    start = json_text.without_remarks(log, head_text(log, 2000))
    if log.asked_for and log.suffix == ".json" and _NUMBERS.match(start):
        return True
    if log.suffix in (".log", ".out") or not _START.match(start):
        return False
    return not is_mostly_pairs(log)


def read_document(log: LogFile, request: Request) -> list[Run]:
    """The runs in the value, or in the whole records of one that is cut off."""
    content = json_text.content(log)
    if isinstance(content, dict):
        return _object_runs(content, log, request)
    if records := [item for item in content if isinstance(item, dict)]:
        return _records_runs(iter(records), log, request, appended=False)
    return request.runs_of_data(content, log)


def _records_runs(
    records: Iterator[Record], log: LogFile, request: Request, *, appended: bool
) -> list[Run]:
    """The runs in some records. Those that are rows are sifted as they come."""
    first, config = next(records, {}), Record()
    is_sample = any(isinstance(first.get(key), str | list) for key in SAMPLE_KEYS)
    if is_sample and not log.named:
        return []
    if request.walk(log).holds_run(first):
        return request.runs_of_data([first, *records], log)
    rows = _unwrapped(chain([first], records), config)
    table = records_table(rows, after_block=request.sifter(), of_list=list_in_record)
    table.appended = appended
    runs = request.runs_of_leaves([Leaf(table, is_table=True)], log)
    for run in runs:
        run.config = flatten(config)
    return runs


def _unwrapped(records: Iterable[Record], config: Record) -> Iterator[Record]:
    """Records without their loggers' wrapping. Their config is moved to `config`."""
    for record in records:
        if type(record.get("data")) is dict and "step" in record:
            data = record.pop("data")  # verl, whose orjson writes NaN as null.
            if None in data.values() and len(record) == 1:
                data = {k: np.nan if v is None else v for k, v in data.items()}
            record = data | record
        if type(record.get("config")) is dict:
            config.update(record.pop("config"))
        if "training_iteration" in record:
            record = {k: v for k, v in record.items() if k not in RAY_BOOKKEEPING}
        yield record


def _object_runs(content: Record, log: LogFile, request: Request) -> list[Run]:
    """The runs in a file that is one object: of curves, or one record, or settings."""
    leaves = request.walk(account := Account()).leaves(content)
    tables = [leaf.value.names for leaf in leaves if leaf.is_table]
    if not (log.named or log.matched) and any(map(SAMPLE_KEYS.intersection, tables)):
        return []  # They are read as samples, where a source has nothing else.
    lists = [leaf.value for leaf in leaves if leaf.is_list and leaf.steps is None]
    are_intervals = len(lists) > 2 and all(map(_is_interval, lists))
    if are_intervals and any(low < estimate < high for estimate, low, high in lists):
        content = flatten(content)  # It is a report of final scores.
        for key, cell in list(content.items()):
            if _is_interval(cell):
                content[key], content[f"{key}_low"], content[f"{key}_high"] = cell
    elif _is_log(content, leaves, log):
        log.notes += account.notes
        log.decisions += account.decisions
        return request.runs_of_leaves(leaves, log)
    if log.named or log.suffix != ".json" or log.step is not None:
        return _records_runs(iter([content]), log, request, appended=True)
    return []


def _is_interval(cell: Any) -> bool:
    """Whether a list may be [estimate, low, high]."""
    is_triple = isinstance(cell, list) and [type(x) for x in cell] == [float] * 3
    return is_triple and cell[1] <= cell[0] <= cell[2]


def _is_log(content: Record, leaves: list[Leaf], log: LogFile) -> bool:
    """Whether an object's lists are what it is about, unlike those among settings."""
    curves = [leaf for leaf in leaves if leaf.run or not leaf.is_single]
    tables = [leaf.value for leaf in curves if leaf.is_table and len(leaf.path) == 1]
    has_step = isinstance(content.get("step"), int | float)
    if has_step and any(keys.is_scored_problem(table.names) for table in tables):
        return False  # It is one record, and the problems' mean is at its step.
    if tables or 2 * len(curves) > len(leaves):
        return True
    is_record = has_step or log.step is not None
    return log.asked_for and not is_record and any(map(_is_telling, curves))


def _is_telling(leaf: Leaf) -> bool:
    """Whether a leaf among many settings is more than one of them."""
    if leaf.run or leaf.is_table:
        return bool(leaf.run) or leaf.value.size > 1
    is_long = len(leaf.value) >= _SHORTEST_CURVE and type(leaf.value[0]) in (int, float)
    return is_long or keys.is_axis(leaf.key) or keys.is_metric(leaf.key)


def is_trainer_state(log: LogFile) -> bool:
    """An object with a `log_history`."""
    start = json_text.without_remarks(log, head_text(log, 20_000))
    is_object = start.lstrip().startswith("{") or log.name == "trainer_state.json"
    return is_object and _HISTORY.search(start) is not None


def read_trainer_state(log: LogFile, request: Request) -> list[Run]:
    """The history's rows."""
    source = json_text.document(log)
    start = source.index("[", source.index('"log_history"')) + 1
    records = (x for x in json_text.items(log, source, start) if isinstance(x, dict))
    return request.runs_of_records(records, log, step="step")


def furthest_checkpoint(runs: Sequence[Run]) -> Run:
    """Each checkpoint holds the history so far, so the furthest has it all."""

    def reach(run: Run) -> tuple[float, int]:
        curves = run.metrics.values()
        return max(points.step.max() for points in curves), sum(map(len, curves))

    return max(runs, key=reach)


def is_sacred(log: LogFile) -> bool:
    """Sacred's `metrics.json`, or PyMARL's `info.json` of `key` and `key_T`."""
    start = json_text.without_remarks(log, head_text(log))
    if not start.lstrip().startswith("{") or log.suffix == ".jsonl":
        return False
    twins = log.name == "info.json" or ('_T"' in start and _TWIN.search(start))
    return bool(twins or _SACRED.match(start))


def read_sacred(log: LogFile, request: Request) -> list[Run]:
    """Each key on its own steps, unless the keys are seeds or algorithms."""
    content = json_text.content(log)
    curves = dict(_sacred_curves(content)) if isinstance(content, dict) else {}
    not_seeds = (key for key in curves if not keys.SEED.fullmatch(key))
    if all(keys.is_method(key) and not keys.is_metric(key) for key in not_seeds):
        return read_document(log, request)
    request.refuse_columns()
    runs = []
    for key, columns in curves.items():
        size = min(map(len, columns.values()))  # It may have been saved in between.
        table = columns_table({name: cells[:size] for name, cells in columns.items()})
        table.step = "step"
        table.clock = "timestamp" if "timestamp" in columns else None
        if "y" not in table.numbers:
            log.leave_out(repr(key), "its values are no numbers")
            continue
        for run in table_runs(table):
            run.metrics = {key: run.metrics["y"]}
            runs.append(run)
        log.notes += table.notes
    return joined_by_name(runs, request.restarts)


def _sacred_curves(content: Record) -> Iterator[tuple[str, Record]]:
    for key, entry in content.items():
        if not isinstance(entry, dict):
            entry = {"steps": content.get(f"{key}_T"), "values": entry}
        steps, values, times = map(entry.get, ("steps", "values", "timestamps"))
        if not (isinstance(steps, list) and isinstance(values, list)):
            continue
        clock = {"timestamp": times} if isinstance(times, list) else {}
        # jsonpickle writes a NumPy number as an object with its value.
        y = [v.get("value", v.get("values")) if type(v) is dict else v for v in values]
        yield key, {"step": steps, "y": y, **clock}
