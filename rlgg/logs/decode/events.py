"""Scalars from TensorBoard's Event messages.

Nearly every event is a time, a step and one scalar, and all events of a tag are the
same bytes but for those three. So one of each is parsed, and numpy gathers the rest.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import wire
from .tfrecord import Batch, gather

# Field numbers, from event.proto, summary.proto and tensor.proto.
_WALL_TIME, _STEP, _SUMMARY, _SESSION_LOG = 1, 2, 5, 7
_TAG, _SIMPLE_VALUE, _TENSOR, _METADATA = 1, 2, 8, 9
_DTYPE, _SHAPE, _CONTENT = 1, 2, 4
_FLOAT_FIELDS = {5: "<f", 6: "<d"}
_INTEGER_FIELDS = (7, 10, 11, 16, 17)
_HALF_FIELD, _HALF, _BFLOAT16 = 13, 19, 14
_CONTENT_TYPES = {
    1: "<f",
    2: "<d",
    3: "<i",
    4: "<B",
    5: "<h",
    6: "<b",
    9: "<q",
    10: "<?",
    17: "<H",
    _HALF: "<e",
    22: "<I",
    23: "<Q",
}
_START = 1

_LONGEST_TEMPLATE = 1024
_MOST_LAYOUTS = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)  # Mixes the bits of a hash.


class Scalar(NamedTuple):
    """A tag's value, and its offset and struct format if it is stored in full."""

    tag: str
    value: float
    at: int = 0
    format: str = ""


class Scalars(NamedTuple):
    """Columns of decoded scalars. `places` are offsets in the file."""

    tags: NDArray[Any]
    steps: NDArray[Any]
    values: NDArray[Any]
    times: NDArray[Any]
    places: NDArray[Any]


class _ValuePlace(NamedTuple):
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
        self._layouts = [_ValuePlace(4, "<f", _SIMPLE_VALUE << 3 | 5)]

    def decode(self, batch: Batch) -> Scalars:
        """The scalars of a batch, in logged order."""
        data, starts, ends, offset = batch
        usual = (ends - starts > 16) & (ends - starts < _LONGEST_TEMPLATE)
        usual &= gather(data, starts, "u1") == (_WALL_TIME << 3 | 1)
        steps, bodies = np.zeros_like(starts), starts.copy()
        steps[usual], bodies[usual] = _steps(data, starts[usual] + 9)

        parts: list[tuple[NDArray[Any], ...]] = []
        rows, done = [], np.zeros(len(starts), dtype=bool)
        for i in _not_done(done):
            for layout in self._layouts[len(parts) :]:
                left = np.flatnonzero(usual & ~done)
                hits, tags = self._match(data, bodies[left], ends[left], layout)
                hits = left[hits]
                values = gather(data, ends[hits] - layout.back, layout.format)
                times = gather(data, starts[hits] + 1, "<d")
                parts.append((tags, steps[hits], values, times, starts[hits]))
                done[hits] = True
            if not done[i]:
                done[i] = True
                rows += self._parse(data, int(starts[i]), int(ends[i]), offset)
        if rows or not parts:
            columns = zip(*rows, strict=True) if rows else [()] * 5
            parts.append(tuple(map(np.array, columns, "qqddq")))
        *others, places = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(places, kind="stable") if len(parts) > 1 else slice(None)
        return Scalars._make(column[order] for column in (*others, places + offset))

    def _match(
        self, data: bytes, bodies: NDArray[Any], ends: NDArray[Any], layout: _ValuePlace
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Which records have a layout, and their tags."""
        at, size = ends - layout.back, struct.calcsize(layout.format)
        hits = np.flatnonzero(at > bodies)
        hits = hits[gather(data, at[hits] - 1, "u1") == layout.marker]
        hits = hits[at[hits] - bodies[hits] >= 8]
        bodies, at, ends = bodies[hits], at[hits], ends[hits]
        kinds = _kinds(data, bodies, at, ends, layout.back - size)
        examples = np.zeros(kinds.max(initial=-1) + 1, np.intp)
        examples[kinds] = np.arange(len(kinds))
        numbers = np.full(len(examples), -1)
        spans = zip(*(a[examples].tolist() for a in (bodies, at, ends)), strict=True)
        for kind, (start, value, end) in enumerate(spans):
            key = data[start:value] + data[value + size : end]
            if (
                tag := _template_tag(key, end - value - size, layout.format)
            ) is not None:
                numbers[kind] = self.tags.setdefault(tag, len(self.tags))
        tags = numbers[kinds]
        return hits[tags >= 0], tags[tags >= 0]

    def _parse(self, data: bytes, start: int, end: int, offset: int) -> list[Any]:
        """The scalars of any event, from which a new layout may be learnt."""
        try:
            event = wire.message(data, (start, end))
            step = wire.integer(data, event.get(_STEP))
            time = (
                _unpack(data, event[_WALL_TIME], "<d") if _WALL_TIME in event else 0.0
            )
            status = wire.message(data, event.get(_SESSION_LOG)).get(1)
            scalars = list(_scalars(data, event.get(_SUMMARY)))
            if not scalars:
                self.hparams.update(_hparams(data, event.get(_SUMMARY)))
        except wire.WireError:
            self.damaged.append(offset + start)
            return []
        if wire.integer(data, status) == _START and step > 0:
            self.resumes[offset + start] = step
        if (
            len(scalars) == 1
            and scalars[0].format
            and len(self._layouts) < _MOST_LAYOUTS
        ):
            _, _, at, form = scalars[0]
            if (
                layout := _ValuePlace(end - at, form, data[at - 1])
            ) not in self._layouts:
                self._layouts.append(layout)
        return [
            (self.tags.setdefault(tag, len(self.tags)), step, value, time, start)
            for tag, value, *_ in scalars
        ]


def _kinds(
    data: bytes, bodies: NDArray[Any], at: NDArray[Any], ends: NDArray[Any], tail: int
) -> NDArray[Any]:
    """Number the records, alike where they are the same bytes but for their value."""
    sizes = at - bodies
    words = [
        gather(data, np.minimum(bodies + offset, at - 8), "<u8")
        for offset in range(0, sizes.max(initial=0), 8)
    ]
    for back in range(0, tail, 8):
        excess = np.uint64(8 * max(0, back + 8 - tail))  # The value's bits.
        words.append(gather(data, ends - back - 8, "<u8") >> excess)
    mixed = sizes.astype(np.uint64)
    for word in words:
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _ODD + word
    guess = pd.factorize(mixed)[0]
    examples = np.zeros(len(guess), np.intp)
    examples[guess] = np.arange(len(guess))
    twins = examples[guess]
    same = np.all([column == column[twins] for column in (sizes, *words)], axis=0)
    # Records whose hashes collide are each a kind of their own.
    return guess if same.all() else np.arange(len(guess))


def _not_done(done: NDArray[np.bool_]) -> Iterator[int]:
    """Each index that is still False when its turn comes."""
    i = 0
    while i < len(done) and not done[i := i + int(done[i:].argmin())]:
        yield i


def _steps(data: bytes, at: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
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
def _template_tag(key: bytes, tail: int, form: str) -> str | None:
    """The tag of the summary that is `key` with a value put back, if it is one."""
    at = len(key) - tail
    body = key[:at] + bytes(struct.calcsize(form)) + key[at:]
    try:
        event = list(wire.fields(body, 0, len(body)))
        if [number for number, _, _ in event] != [_SUMMARY]:
            return None
        scalars = list(_scalars(body, event[0][1:]))
    except wire.WireError:
        return None
    fits = len(scalars) == 1 and scalars[0][2:] == (at, form)
    return scalars[0].tag if fits else None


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
            if plugin in ("", "scalars") and (
                found := _tensor(data, tag, value[_TENSOR])
            ):
                yield found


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
            name, kinds = (
                wire.string(data, pair.get(1)),
                wire.message(data, pair.get(2)),
            )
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
    for number, form in (*_FLOAT_FIELDS.items(), (_CONTENT, _CONTENT_TYPES.get(dtype))):
        start, end = tensor.get(number, (0, 0))
        if form and end - start == struct.calcsize(form):
            return Scalar(tag, _unpack(data, (start, end), form), start, form)
    for number in _INTEGER_FIELDS:
        if number in tensor:
            return Scalar(tag, float(wire.integer(data, tensor[number])))
    if dtype in (_HALF, _BFLOAT16):
        start, end = tensor.get(_CONTENT, (0, 0))
        bits = data[start:end][:2] or (
            wire.integer(data, tensor.get(_HALF_FIELD)) & 0xFFFF
        ).to_bytes(2, "little")
        if dtype == _BFLOAT16:
            return Scalar(tag, _unpack(b"\0\0" + bits, (0, 2 + len(bits)), "<f"))
        return Scalar(tag, _unpack(bits, (0, len(bits)), "<e"))
    return None
