"""One JSON object a line, flat or nested."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice

from ...frame.errors import InputError
from ...frame.runs import Run
from .. import json_text, text
from ..files import LogFile
from ..json_records import Record, object_runs, records_runs
from ..request import Request

RANK = 42

_RECORD = re.compile(r'\s*\{\s*["}]')


def claims(log: LogFile) -> bool:
    """Lines that mostly open an object, and do not just open one."""
    lines = [line for line in text.head_text(log).split("\n", 50)[:50] if line.strip()]
    if (
        not lines
        or lines[0].strip() in ("[", "{")
        or lines[0].lstrip().startswith("[{")
    ):
        return False
    records = [line for line in lines if _RECORD.match(line)]
    whole = sum(line.rstrip().endswith("}") for line in records)
    if log.suffix in (".jsonl", ".ndjson"):
        return bool(records)
    return len(records) == len(lines) == 1 or 2 * whole >= len(lines)


def read(log: LogFile, request: Request) -> list[Run]:
    """The lines' runs."""
    damaged: list[int] = []
    records = _records(log, damaged)
    first = list(islice(records, 2))
    if len(first) == 1:
        runs = object_runs(first[0], log, request)
    else:
        runs = records_runs(chain(first, records), log, request, appended=True)
    text.note_skipped(log, "record", damaged, "line")
    return runs


def _records(log: LogFile, damaged: list[int]) -> Iterator[Record]:
    number = 0
    for block in text.blocks(log):
        for line in block.splitlines():
            number += 1
            try:
                record = json_text.loads(line)
            except InputError:
                raise
            except ValueError:
                if line.strip() and not line.startswith((b"#", b"//")):
                    found = _salvage(line)
                    if (found is None and block.endswith(b"\n")) or (
                        found and found[1]
                    ):
                        damaged.append(number)
                    yield from found[0] if found else ()
                continue
            if type(record) is dict:
                yield record
            else:
                damaged.append(number)


def _salvage(line: bytes) -> tuple[list[Record], bool] | None:
    """The whole records in a bad line, and whether anything else was in it.

    A run that is resumed after a crash appends its first record to the half of one.
    """
    line = line.strip(b"\0 \t,")
    opening = re.match(rb'\{\s*"[^"]*"', line)
    pieces = line.split(opening[0], 100)[1:] if opening else []
    records = []
    for piece in pieces:
        try:
            records.append(json_text.loads(opening[0] + piece))  # type: ignore[index]
        except ValueError:
            continue
    return (records, len(records) < len(pieces)) if records else None
