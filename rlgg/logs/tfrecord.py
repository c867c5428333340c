"""TFRecord framing: length, its checksum, payload, its checksum."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from google_crc32c import value as crc32c
from numpy.typing import NDArray

HEADER, FOOTER = 12, 4
# Where a length could start: it is under 4 GB and is not 0.
_LENGTH = re.compile(rb"(?!\0{4})(?=....\0{4})", re.DOTALL)


class Batch(NamedTuple):
    """Sound records: the bytes that hold them, and each payload's start and end."""

    data: bytes
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    offset: int  # Of `data` in the file.


def _masked(crc: Any) -> Any:
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


@lru_cache(maxsize=4096)
def _length(header: bytes) -> int | None:
    """The payload's length, if the header's own checksum is right."""
    sound = _masked(crc32c(header[:8])) == int.from_bytes(header[8:], "little")
    return int.from_bytes(header[:8], "little") if sound else None


def find_header(data: bytes, start: int = 0) -> int | None:
    """The offset of the next sound header."""
    for found in _LENGTH.finditer(data, start, len(data) - 4):
        if _length(data[found.start() : found.start() + HEADER]) is not None:
            return found.start()
    return None


def gather(data: bytes, offsets: NDArray[Any], dtype: str) -> NDArray[Any]:
    """The numbers that stand at some byte offsets, aligned or not."""
    size = np.dtype(dtype).itemsize
    count = max(0, len(data) - size + 1)
    return np.ndarray((count,), dtype, data, strides=(1,))[offsets]


def batches(chunks: Iterable[bytes], damaged: list[int]) -> Iterator[Batch]:
    """The sound records of a file. Offsets of damage are added to `damaged`."""
    pending: list[bytes] = []
    offset, missing, lost = 0, 0, False
    for chunk in chunks:
        pending.append(chunk)
        missing -= len(chunk)
        if missing > 0:
            continue
        data, at = b"".join(pending), 0
        while True:
            if lost:
                found = find_header(data, at)
                if found is None:
                    at = max(at, len(data) - HEADER)
                    break
                at, lost = found, False
            starts, crcs, at, missing = _scan(data, at)
            resume = at + 1
            if starts:
                first = np.array(starts)
                ends = np.append(first[1:] - HEADER, at) - FOOTER
                sound = _masked(np.array(crcs)) == gather(data, ends, "<u4")
                damaged += (first[~sound] - HEADER + offset).tolist()
                yield Batch(data, first[sound], ends[sound], offset)
                # A record that a crash cut short has swallowed the next one's start.
                resume = resume if sound[-1] else starts[-1]
            if missing:
                break
            if resume > at and data[at:].strip(b"\0"):
                damaged.append(offset + at)
            at, lost = resume, True
        pending, offset = [data[at:]], offset + at


def _scan(data: bytes, at: int) -> tuple[list[int], list[int], int, int]:
    """Walk over whole records: their starts and checksums, and where the walk ended.

    The last number says how many more bytes the next record needs, or is 0 if the
    walk ended at a damaged header.
    """
    starts: list[int] = []
    crcs: list[int] = []
    lengths: dict[bytes, int] = {}
    last = len(data) - FOOTER
    while True:
        start = at + HEADER
        length = lengths.get(data[at:start])
        if length is None:
            if start > len(data):
                return starts, crcs, at, start - len(data)
            if (length := _length(data[at:start])) is None:
                return starts, crcs, at, 0
            lengths[data[at:start]] = length
        end = start + length
        if end > last:
            return starts, crcs, at, end - last
        starts.append(start)
        crcs.append(crc32c(data[start:end]))
        at = end + FOOTER
