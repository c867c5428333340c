"""W&B's `run-*.wandb`: protobuf records in LevelDB's log framing."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Any

from ...errors import InputError
from ...frame.cells.records import flatten, records_table
from ...frame.runs import Run
from ..decode import json_text, wire
from ..decode.text import note_skipped
from ..files import LogFile
from ..tables.request import Request
from .wandb import history_runs

_MAGIC = b":W&B\xe1\xbe"
_BLOCK = 32_768
_HEADER = struct.Struct("<IHB")
_FULL, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4

# Field numbers, from wandb_internal.proto.
_HISTORY, _CONFIG, _METRIC, _RUN = 2, 5, 12, 17
_STEP, _NAME, _GLOB_NAME, _STEP_METRIC = 2, 1, 2, 4
_RUN_ID, _RUN_CONFIG, _DISPLAY_NAME = 1, 4, 8
_KEY, _NESTED_KEY, _VALUE_JSON = 1, 2, 16
_BOOLEAN, _INTEGER, _NUMBER, _TEXT, _JSON = 4, 5, 6, 7, 8


def claims(log: LogFile) -> bool:
    """The format's magic bytes."""
    return log.head.startswith(_MAGIC)


def read(log: LogFile, request: Request) -> list[Run]:
    """The run's history, under its display name and with its config."""
    about, damaged = Run({}), list[int]()
    declared: dict[str, str] = {}
    rows = _history(log, about, declared, damaged)
    table = records_table(rows, after_block=request.sifter(declared.values()))
    note_skipped(log, "record", damaged, "byte")
    parent = about.config.get("_wandb/branch_point/run_id")
    if parent and f"run-{parent}" != log.stem:  # A run that was rewound names itself.
        step = about.config.get("_wandb/branch_point/step", 0)
        log.notes.append(
            f"It was forked from the run {parent!r}, which has its points up to step "
            f"{step:,.0f}. Read it as wandb://entity/project/run_id to get those too."
        )
    return history_runs(table, declared, about, log, request)


def _history(
    log: LogFile, about: Run, declared: dict[str, str], damaged: list[int]
) -> Iterator[dict[str, Any]]:
    """The history's rows. The name and config go to `about`, axes to `declared`."""
    for offset, data in _records(log, damaged):
        try:
            record = wire.message(data, (0, len(data)))
            if _HISTORY in record:
                row = _items(data, record[_HISTORY])
                if "_step" not in row and (
                    step := wire.message(data, record[_HISTORY]).get(_STEP)
                ):
                    row["_step"] = wire.integer(data, wire.message(data, step).get(1))
                yield row
            elif _CONFIG in record:
                about.config |= flatten(_items(data, record[_CONFIG]))
            elif _METRIC in record:
                metric = wire.message(data, record[_METRIC])
                key = wire.string(data, metric.get(_NAME) or metric.get(_GLOB_NAME))
                if axis := wire.string(data, metric.get(_STEP_METRIC)):
                    declared[key] = axis
            elif _RUN in record:
                run = wire.message(data, record[_RUN])
                name = wire.string(data, run.get(_DISPLAY_NAME)) or about.name
                about.name = name or wire.string(data, run.get(_RUN_ID))
                about.config |= flatten(_items(data, run.get(_RUN_CONFIG)))
        except InputError:
            raise
        except (ValueError, struct.error):
            damaged.append(offset)


def _items(data: bytes, span: wire.Span | None) -> dict[str, Any]:
    """The keys and values of a history or config record, nested as they were logged."""
    found: dict[str, Any] = {}
    for item in wire.repeated(data, span, 1):
        path, value = [], None
        for number, start, end in wire.fields(data, *item):
            if number in (_KEY, _NESTED_KEY):
                path.append(data[start:end].decode(errors="replace"))
            elif number in (_VALUE_JSON, _JSON):
                value = json_text.loads(data[start:end] or b"null")
            elif number == _BOOLEAN:
                value = wire.integer(data, (start, end))
            elif number == _INTEGER:
                zigzag = wire.integer(data, (start, end)) % 2**64
                value = (zigzag >> 1) ^ -(zigzag & 1)
            elif number == _NUMBER:
                value = struct.unpack("<d", data[start:end])[0]
            elif number == _TEXT:
                value = wire.string(data, (start, end))
        inner = found
        for key in path[:-1]:
            if not isinstance(inner.get(key), dict):
                inner[key] = {}
            inner = inner[key]
        if path:
            inner[path[-1]] = value
    return found


def _blocks(log: LogFile) -> Iterator[bytes]:
    rest = b""
    for chunk in log.chunks():
        data = rest + chunk
        whole = len(data) - len(data) % _BLOCK
        yield from (data[at : at + _BLOCK] for at in range(0, whole, _BLOCK))
        rest = data[whole:]
    yield rest


def _fragment(block: bytes, at: int) -> tuple[int, bytes] | None:
    """The kind and content of the fragment at an offset, if it is sound."""
    checksum, size, kind = _HEADER.unpack_from(block, at)
    end = at + _HEADER.size + size
    sound = _FULL <= kind <= _LAST and end <= len(block)
    if sound and zlib.crc32(block[at + _HEADER.size - 1 : end]) == checksum:
        return kind, block[at + _HEADER.size : end]
    return None


def _records(log: LogFile, damaged: list[int]) -> Iterator[tuple[int, bytes]]:
    """Each whole record and its offset."""
    parts: list[bytes] = []
    for number, block in enumerate(_blocks(log)):
        at, last = (0 if number else len(_MAGIC) + 1), len(block) - _HEADER.size
        while at <= last:
            offset = number * _BLOCK + at
            if (fragment := _fragment(block, at)) is None:
                cut_off = at + _HEADER.unpack_from(block, at)[1] > last
                blank = not block[at:].strip(b"\0")
                sound = (i for i in range(at + 1, last + 1) if _fragment(block, i))
                at, parts = len(block) if blank else next(sound, len(block)), []
                if at <= last or not (blank or (cut_off and len(block) < _BLOCK)):
                    damaged.append(offset)
                continue
            kind, content = fragment
            at += _HEADER.size + len(content)
            if kind in (_FULL, _FIRST):
                parts = [content]
            elif parts:
                parts.append(content)
            if kind in (_FULL, _LAST) and parts:
                yield offset, b"".join(parts)
                parts = []
