"""Scalars from TensorBoard's Event messages.

Nearly every event is a time, a step and one scalar, and all events of a tag are the
same bytes but for those three. So one of each is parsed, and numpy gathers the rest.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import wire
from .tfrecord import Array, batches, gather

Columns = list[Array]

# Field numbers, from event.proto, summary.proto and tensor.proto.
_WALL_TIME, _STEP, _SUMMARY, _SESSION_LOG = 1, 2, 5, 7
_TAG, _SIMPLE_VALUE, _TENSOR, _METADATA = 1, 2, 8, 9
_DTYPE, _SHAPE, _CONTENT, _FLOAT, _DOUBLE, _HALF_FIELD = 1, 2, 4, 5, 6, 13
_INTEGER_FIELDS = (7, 10, 11, 16, 17)
_START = 1  # A SessionLog's status.
# The types of types.proto, and the struct format of each.
_HALF, _BFLOAT16 = 19, 14
_FORMATS = {_HALF: "<e", 1: "<f", 2: "<d", 10: "<?"}
_FORMATS |= {6: "<b", 5: "<h", 3: "<i", 9: "<q", 4: "<B", 17: "<H", 22: "<I", 23: "<Q"}

_LONGEST_TEMPLATE = 1024
_MOST_LAYOUTS = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)  # Mixes the bits of a hash.


class Scalar(NamedTuple):
    """A tag's value, and its offset and struct format if it is stored in full."""

    tag: str
    value: float
    at: int = 0
    format: str = ""


class _Layout(NamedTuple):
    """How far from a record's end its value starts, its format, and the byte before."""

    back: int
    format: str
    marker: int


class EventDecoder:
    """Decodes one file's records, and numbers its tags as they are met."""

    def __init__(self) -> None:
        self.tags: dict[str, int] = {}
        self.resumes: dict[int, int] = {}  # Offset of a SessionLog.START: its step.
        self.damaged: list[int] = []
        self.hparams: dict[str, Any] = {}
        self.count = 0  # Of the scalars so far.
        self._layouts = [_Layout(4, "<f", _SIMPLE_VALUE << 3 | 5)]

    def scalars(self, chunks: Iterable[bytes]) -> Iterator[Columns]:
        """Columns of tags, steps, values, times and offsets, in logged order."""
        return starmap(self._decode, batches(chunks, self.damaged))

    def _decode(self, data: bytes, starts: Array, ends: Array, offset: int) -> Columns:
        usual = (ends - starts > 16) & (ends - starts < _LONGEST_TEMPLATE)
        usual &= gather(data, starts, "u1") == (_WALL_TIME << 3 | 1)
        steps, bodies = np.zeros_like(starts), ends.copy()
        steps[usual], bodies[usual] = _steps(data, starts[usual] + 9)

        parts: list[tuple[Array, ...]] = []  # One for each layout.
        rows, left = [], np.arange(len(starts))
        while len(left):
            if len(parts) == len(self._layouts):
                start, end, left = int(starts[left[0]]), int(ends[left[0]]), left[1:]
                rows += self._parse(data, start, end, offset)
                continue
            layout = self._layouts[len(parts)]
            tags = self._match(data, bodies[left], ends[left], layout)
            tags, hits, left = tags[tags >= 0], left[tags >= 0], left[tags < 0]
            values = gather(data, ends[hits] - layout.back, layout.format)
            times = gather(data, starts[hits] + 1, "<d")
            parts.append((tags, steps[hits], values, times, starts[hits]))
        if rows or not parts:
            columns = zip(*rows, strict=True) if rows else [()] * 5
            parts.append(tuple(map(np.array, columns, "qqddq")))
        *others, places = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(places, kind="stable") if len(parts) > 1 else slice(None)
        self.count += len(places)
        return [column[order] for column in (*others, places + offset)]

    def _match(self, data: bytes, bodies: Array, ends: Array, layout: _Layout) -> Array:
        """The tag of each record that has a layout, and -1 for the others."""
        at, size = ends - layout.back, struct.calcsize(layout.format)
        tags, hits = np.full(len(at), -1), np.flatnonzero(at - bodies >= 8)
        hits = hits[gather(data, at[hits] - 1, "u1") == layout.marker]
        twins = _twins(data, bodies[hits], at[hits], ends[hits], layout.back - size)
        for i in hits[pd.unique(twins)]:
            head, tail = data[bodies[i] : at[i]], data[at[i] + size : ends[i]]
            if (tag := _template_tag(head, layout.format, tail)) is not None:
                tags[i] = self._number(tag)
        tags[hits] = tags[hits[twins]]
        return tags

    def _number(self, tag: str) -> int:
        return self.tags.setdefault(tag, len(self.tags))

    def _parse(self, data: bytes, start: int, end: int, offset: int) -> list[Any]:
        """The scalars of any event, from which a new layout may be learnt."""
        try:
            event = wire.message(data, (start, end))
            step, clock = wire.integer(data, event.get(_STEP)), event.get(_WALL_TIME)
            time = _unpack(data, clock, "<d") if clock else 0.0
            status = wire.message(data, event.get(_SESSION_LOG)).get(1)
            if not (scalars := list(_scalars(data, event.get(_SUMMARY)))):
                self.hparams.update(_hparams(data, event.get(_SUMMARY)))
        except wire.WireError:
            self.damaged.append(offset + start)
            return []
        if wire.integer(data, status) == _START and step > 0:
            self.resumes[offset + start] = step
        if len(scalars) == 1 and (one := scalars[0]).format:
            layout = _Layout(end - one.at, one.format, data[one.at - 1])
            if layout not in self._layouts and len(self._layouts) < _MOST_LAYOUTS:
                self._layouts.append(layout)
        return [(self._number(s.tag), step, s.value, time, start) for s in scalars]


def _twins(data: bytes, bodies: Array, at: Array, ends: Array, tail: int) -> Array:
    """For each record, one that stands for all with its bytes but for their value."""
    sizes, every = at - bodies, np.arange(len(at))
    offsets = range(0, sizes.max(initial=0), 8)
    words = [gather(data, np.minimum(bodies + i, at - 8), "<u8") for i in offsets]
    for back in range(0, tail, 8):
        excess = np.uint64(8 * max(0, back + 8 - tail))  # The value's bits.
        words.append(gather(data, ends - back - 8, "<u8") >> excess)
    mixed = sizes.astype(np.uint64)
    for word in words:
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _ODD + word
    kinds, examples = pd.factorize(mixed)[0], np.zeros_like(every)
    examples[kinds] = every
    twins = examples[kinds]
    # Where hashes collide, each record stands for itself.
    return twins if all((c == c[twins]).all() for c in (sizes, *words)) else every


def _steps(data: bytes, at: Array) -> tuple[Array, Array]:
    """The step fields at some offsets, which are absent at 0, and the offsets after."""
    array = np.frombuffer(data, np.uint8)
    more = array[at] == _STEP << 3
    steps, at = np.zeros(len(at), np.int64), at + more
    for shift in range(0, 64, 7):
        if not more.any():
            break
        byte = array.take(at, mode="clip") * more
        steps |= (byte & 0x7F).astype(np.int64) << shift
        at, more = at + more, byte >= 0x80
    return steps, at


@lru_cache(maxsize=20_000)
def _template_tag(head: bytes, form: str, tail: bytes) -> str | None:
    """The tag, if some bytes are a summary of one scalar, without its value."""
    body = head + bytes(struct.calcsize(form)) + tail
    with suppress(wire.WireError):
        event = list(wire.fields(body, 0, len(body)))
        is_summary = [number for number, _, _ in event] == [_SUMMARY]
        scalars = list(_scalars(body, event[0][1:])) if is_summary else []
        if [(one.at, one.format) for one in scalars] == [(len(head), form)]:
            return scalars[0].tag
    return None


def _unpack(data: bytes, span: wire.Span, form: str) -> float:
    if span[1] - span[0] != struct.calcsize(form):
        raise wire.WireError("a number has the wrong size")
    return float(struct.unpack_from(form, data, span[0])[0])


def _scalars(data: bytes, summary: wire.Span | None) -> Iterator[Scalar]:
    for span in wire.repeated(data, summary, 1):
        value = wire.message(data, span)
        tag = wire.string(data, value.get(_TAG))
        if simple := value.get(_SIMPLE_VALUE):
            yield Scalar(tag, _unpack(data, simple, "<f"), simple[0], "<f")
        elif _TENSOR in value and not tag.startswith("_hparams_/"):
            plugin_data = wire.message(data, value.get(_METADATA)).get(1)
            plugin = wire.string(data, wire.message(data, plugin_data).get(1))
            if plugin in ("", "scalars"):
                yield from filter(None, [_tensor(data, tag, value[_TENSOR])])


def _hparams(data: bytes, summary: wire.Span | None) -> Iterator[tuple[str, Any]]:
    """The settings in a SessionStartInfo, which are google.protobuf.Values."""
    for span in wire.repeated(data, summary, 1):
        value = wire.message(data, span)
        if wire.string(data, value.get(_TAG)) != "_hparams_/session_start_info":
            continue
        info = value.get(_METADATA)
        for number in (1, 2, 3):  # plugin_data, content, session_start_info.
            info = wire.message(data, info).get(number)
        for entry in wire.repeated(data, info, 1):
            pair = wire.message(data, entry)
            name = wire.string(data, pair.get(1))
            kinds = wire.message(data, pair.get(2))
            if 2 in kinds:
                yield name, _unpack(data, kinds[2], "<d")
            elif 4 in kinds:
                yield name, bool(wire.integer(data, kinds[4]))
            else:
                yield name, wire.string(data, kinds.get(3))


def _tensor(data: bytes, tag: str, span: wire.Span) -> Scalar | None:
    """The value of a tensor that holds one number."""
    tensor = wire.message(data, span)
    for dimension in wire.repeated(data, tensor.get(_SHAPE), 2):
        if wire.integer(data, wire.message(data, dimension).get(1)) != 1:
            return None
    dtype = wire.integer(data, tensor.get(_DTYPE))
    formats = {_FLOAT: "<f", _DOUBLE: "<d", _CONTENT: _FORMATS.get(dtype)}
    for number, form in formats.items():
        start, end = tensor.get(number, (0, 0))
        if form and end - start == struct.calcsize(form):
            return Scalar(tag, _unpack(data, (start, end), form), start, form)
    for number in _INTEGER_FIELDS:
        if number in tensor:
            return Scalar(tag, float(wire.integer(data, tensor[number])))
    if dtype not in (_HALF, _BFLOAT16):
        return None
    start, end = tensor.get(_CONTENT, (0, 0))
    in_field = wire.integer(data, tensor.get(_HALF_FIELD)) & 0xFFFF
    bits = data[start:end][:2] or in_field.to_bytes(2, "little")
    bits, form = (bits, "<e") if dtype == _HALF else (b"\0\0" + bits, "<f")
    return Scalar(tag, _unpack(bits, (0, len(bits)), form))
