"""TensorBoard's event files, and one chart downloaded as CSV or JSON."""

from __future__ import annotations

import re
from collections import defaultdict

from ...errors import listed
from ...frame import names
from ...frame.categories import members
from ...frame.cells.records import records_table
from ...frame.cells.table import Growing
from ...frame.runs import Points, Run
from ..decode import json_text, tfrecord
from ..decode.events import EventDecoder
from ..decode.text import by_magic, head_text, note_skipped
from ..files import LogFile
from ..find.layout import DOWNLOAD
from ..find.metric_files import HPARAMS
from ..tables.delimited import dialect_of, read_table
from ..tables.request import SIFT_AFTER, Request

_COLUMNS = ["Wall time", "Step", "Value"]
_JSON = re.compile(r"\s*\[\s*\[(?:[^,\[\]]+,){2}[^,\[\]]+\]")
_TIMESTAMP = re.compile(r'\[\s*"?(?:[0-9]{10}|[0-9.]+[eE]\+?0?[89])')


def is_events(log: LogFile) -> bool:
    """A sound record near the start, whose first field is an event's time."""
    at = tfrecord.find_header(log.head[:4096])
    if by_magic(log) and at != 0:
        return False  # An archive may hold event files as they are.
    if at is None:
        return "tfevents" in log.name and tfrecord.find_header(log.head) is not None
    return "tfevents" in log.name or log.head[at + 12 : at + 13] in (b"\x09", b"\x1a")


def read_events(log: LogFile, request: Request) -> list[Run]:
    """Every scalar, plain or a tensor of one number."""
    request.refuse_columns()
    decoder, total = EventDecoder(), 0
    branch = f"/{log.branch}" if log.branch else ""
    held: dict[str, Growing] = defaultdict(lambda: Growing("qddq"))
    for batch in tfrecord.batches(log.chunks(), decoder.damaged):
        codes, *columns = decoder.decode(batch)
        total += len(codes)
        tags = [tag + branch for tag in decoder.tags]
        found = {tags[codes[rows[0]]]: rows for rows in members(codes)}
        if request.metrics is not None and total > SIFT_AFTER // 4:
            counts = {tag: len(rows) for tag, rows in found.items()}
            for tag in request.unwanted(counts):
                del found[tag]
        for tag, rows in found.items():
            held[tag].extend(*(column[rows] for column in columns))
    note_skipped(log, "record", sorted(decoder.damaged), "byte")
    run = Run({}, config=decoder.hparams)
    if log.branch == HPARAMS:
        why = "add_hparams puts them at step 0"
        log.leave_out(f"the final {listed(decoder.tags)}", why)
        return [run]
    for tag, growing in held.items():
        steps, values, times, places = growing.arrays()
        run.metrics[tag] = Points(steps, values, places, {"wall_time": times})
    run.sessions.update(decoder.resumes)
    if opened := re.search(r"tfevents\.([0-9]{1,12})", log.name):
        run.started = float(opened[1])
    return [run]


def is_download(log: LogFile) -> bool:
    """The three columns of a download, or a list of such triples."""
    if _JSON.match(start := head_text(log, 400)):
        return _TIMESTAMP.search(start) is not None
    dialect = dialect_of(log)
    found = {names.folded(name) for name in dialect.header if name} if dialect else ()
    return found == {"walltime", "step", "value"}


def read_download(log: LogFile, request: Request) -> list[Run]:
    """The points, under the run and tag that the file's name gives, if it does."""
    if not _JSON.match(head_text(log, 400)) and (dialect := dialect_of(log)):
        table = read_table(log, dialect, request)
    else:
        rows = (row for row in json_text.content(log) if isinstance(row, list))
        table = records_table(dict(zip(_COLUMNS, row, strict=False)) for row in rows)
    table.appended = True
    table.step = names.first_named(table.names, ["step"])
    table.clock = names.first_named(table.names, ["walltime"])
    runs = request.runs_of_table(table, log)
    if named := DOWNLOAD.fullmatch(log.stem):
        for run in runs:
            if value := names.first_named(run.metrics, ["value"]):
                run.metrics[named["tag"]] = run.metrics.pop(value)
    return runs
