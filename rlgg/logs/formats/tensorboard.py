"""TensorBoard's event files."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from ...frame.runs import Points, Run
from .. import tfrecord
from ..events import EventDecoder, Scalars
from ..files import LogFile
from ..request import SIFT_AFTER, Request
from ..sessions import join_sessions
from ..text import note_skipped

RANK = 10
join = join_sessions


def claims(log: LogFile) -> bool:
    """A sound record near the start, whose first field is an event's time."""
    at = tfrecord.find_header(log.head[:4096])
    if at is None:
        return "tfevents" in log.name and tfrecord.find_header(log.head) is not None
    return "tfevents" in log.name or log.head[at + 12 : at + 13] in (b"\x09", b"\x1a")


def read(log: LogFile, request: Request) -> list[Run]:
    """Every scalar, plain or a tensor of one number."""
    request.refuse_columns()
    decoder, total = EventDecoder(), 0
    parts: dict[str, list[Points]] = defaultdict(list)
    for batch in tfrecord.batches(log.chunks(), decoder.damaged):
        found = _by_tag(decoder.decode(batch), list(decoder.tags))
        counts = {tag: len(points) for tag, points in found.items()}
        total += sum(counts.values())
        if request.metrics is not None and total > SIFT_AFTER // 4:
            for tag in request.unwanted(counts):
                del found[tag]
        for tag, points in found.items():
            parts[tag].append(points)
    note_skipped(log, "record", sorted(decoder.damaged), "byte")
    run = Run({tag: Points.join(parts.pop(tag)) for tag in list(parts)})
    run.sessions.update(decoder.resumes)
    run.started = _opened(log)
    return [run]


def _by_tag(scalars: Scalars, tags: list[str]) -> dict[str, Points]:
    codes, steps, values, times, places = scalars
    order = np.argsort(codes.astype(np.min_scalar_type(len(tags))), kind="stable")
    ends = np.bincount(codes, minlength=len(tags)).cumsum().tolist()
    own = {
        tag: order[a:b]
        for tag, a, b in zip(tags, [0, *ends], ends, strict=False)
        if b > a
    }
    return {
        tag: Points(steps[rows], values[rows], places[rows], {"wall_time": times[rows]})
        for tag, rows in own.items()
    }


def _opened(log: LogFile) -> float:
    """When the writer made the file, which it puts in the name."""
    stamp = re.search(r"tfevents\.([0-9]{1,12})", log.name)
    return float(stamp[1]) if stamp else 0.0
