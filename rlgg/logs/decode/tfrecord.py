"""TFRecord framing: length, its checksum, payload, its checksum."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from google_crc32c import value as crc32c
from numpy.typing import NDArray

HEADER, FOOTER = 12, 4
_SHORT = 1024
_MASK = 0xA282EAD8
# The four bytes that take CRC-32C from a register of 0 to all ones.
_RESET = 0x641F6454
# Where a length could start: it is under 4 GB and is not 0.
_LENGTH = re.compile(rb"(?!\0{4})(?=....\0{4})", re.DOTALL)
_NOT_ZERO = re.compile(rb"[^\0]")


class Batch(NamedTuple):
    """Sound records: the bytes that hold them, and each payload's start and end."""

    data: bytes
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    offset: int  # Of `data` in the file.


class _Short(NamedTuple):
    """Short records: the offset of each and after each, and where unbroken runs end."""

    offsets: NDArray[np.int64]
    following: NDArray[np.int64]
    chain_ends: NDArray[np.int64]


def _masked(crc: Any) -> Any:
    return (((crc >> 15) | (crc << 17)) + _MASK) & 0xFFFFFFFF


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
    return _unaligned(data, dtype)[offsets]


def _unaligned(data: bytes | bytearray, dtype: str) -> NDArray[Any]:
    count = max(0, len(data) - np.dtype(dtype).itemsize + 1)
    return np.ndarray((count,), dtype, data, strides=(1,))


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
        short = _short_records(data)
        while True:
            if lost:
                found = find_header(data, at)
                if found is None:
                    at = max(at, len(data) - HEADER)
                    break
                at, lost = found, False
            records, at, missing = _scan(data, at, short)
            resume = at + 1
            if len(records):
                starts, ends = records + HEADER, np.append(records[1:], at) - FOOTER
                sound = _are_sound(data, starts, ends)
                damaged += (records[~sound] + offset).tolist()
                yield Batch(data, starts[sound], ends[sound], offset)
                # A record that a crash cut short has swallowed the next one's start.
                resume = resume if sound[-1] else int(starts[-1])
            if missing:
                break
            if resume > at and _NOT_ZERO.search(data, at):
                damaged.append(offset + at)
            at, lost = resume, True
        pending, offset = [data[at:]], offset + at


def _are_sound(
    data: bytes, starts: NDArray[Any], ends: NDArray[Any]
) -> NDArray[np.bool_]:
    """Check the payloads of adjoining records, in one pass if all are sound.

    A payload and then the complement of its CRC leave the CRC register at zero, and
    zeros and then _RESET take it back to where a new CRC starts. With those written
    over the framing, the register ends at zero unless some payload is wrong.
    """
    stated = gather(data, ends, "<u4")
    rotated = stated - np.uint32(_MASK)
    first = starts[0]
    chain = bytearray(memoryview(data)[first : ends[-1] + FOOTER])
    words, headers = _unaligned(chain, "<u4"), starts[1:] - first - HEADER
    words[ends - first] = ~((rotated << 15) | (rotated >> 17))
    words[headers], words[headers + 4], words[headers + 8] = 0, 0, _RESET
    if crc32c(bytes(chain)) == 0xFFFFFFFF:
        return np.ones(len(starts), dtype=bool)
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return _masked(np.array([crc32c(data[a:b]) for a, b in spans])) == stated


def _scan(data: bytes, at: int, short: _Short) -> tuple[NDArray[np.int64], int, int]:
    """Walk over whole records: their offsets, and where the walk ended.

    The last number says how many more bytes the next record needs, or is 0 if the
    walk ended at a damaged header.
    """
    found: list[Any] = [short.offsets[:0]]
    while (missing := at + HEADER - len(data)) <= 0:
        first = int(short.offsets.searchsorted(at))
        if first < len(short.offsets) and short.offsets[first] == at:
            last = short.chain_ends[short.chain_ends.searchsorted(first)]
            found.append(short.offsets[first : last + 1])
            at = int(short.following[last])
        elif (length := _length(data[at : at + HEADER])) is None:
            return np.concatenate(found), at, 0
        elif (missing := at + HEADER + length + FOOTER - len(data)) > 0:
            break
        else:
            found.append([at])
            at += HEADER + length + FOOTER
    return np.concatenate(found), at, missing


def _short_records(data: bytes) -> _Short:
    """Find the headers of all short records at once, by their six zero bytes."""
    zero = np.frombuffer(data, np.uint8) == 0
    pair = zero[:-1] & zero[1:]
    size = max(0, len(data) - HEADER)
    fits = ~pair[:size] & pair[2:][:size] & pair[4:][:size] & pair[6:][:size]
    offsets = np.flatnonzero(fits)
    lengths = gather(data, offsets, "<u2").astype(np.int64)
    following = offsets + lengths + (HEADER + FOOTER)
    stated = gather(data, offsets + 8, "<u4")
    sound = _short_checksums().take(lengths, mode="clip") == stated
    sound &= (lengths < _SHORT) & (following <= len(data))
    offsets, following = offsets[sound], following[sound]
    breaks = np.append(following[:-1] != offsets[1:], True)
    return _Short(offsets, following, np.flatnonzero(breaks))


@cache
def _short_checksums() -> NDArray[np.int64]:
    return _masked(np.array([crc32c(n.to_bytes(8, "little")) for n in range(_SHORT)]))
