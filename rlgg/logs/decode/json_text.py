"""JSON as Python writes it, with NaN, and as crashes leave it: whole, or in items."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from ...errors import InputError
from ...frame.cells.records import TOO_DEEP
from ..files import LogFile
from . import text

_DECODER = json.JSONDecoder(
    parse_int=lambda text: int(text) if len(text) < 300 else float(text)
)
_NEXT_ITEM = re.compile(r"[^\s,]")
_NEXT_VALUE = re.compile(r"[^\s,:]")
_OPENING = re.compile(r'\{\s*"[^"\n]*"|\[(?=\s*[-0-9])')  # Of every item of a list.
_REMARKS = re.compile(r"(?:\s*+(?:#|//|```).*\n)+")


def loads(data: bytes | str) -> Any:
    """Parse JSON, or raise ValueError."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        source = (data if isinstance(data, str) else data.decode()).strip()
    value, end = _value_at(source, 0)
    if end < len(source):
        raise json.JSONDecodeError("Extra data", source, end)
    return value


def _value_at(source: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(source, at)
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def document(log: LogFile) -> str:
    """A whole file as text."""
    return b"".join(text.chunks(log)).decode()


def without_remarks(log: LogFile, source: str) -> str:
    """A .json file's text without remarks above it, or a Markdown fence around it."""
    if log.suffix != ".json" or not (above := _REMARKS.match(source)):
        return source
    return "\n" * above[0].count("\n") + source[above.end() :].rstrip("`\r\n ")


def content(log: LogFile) -> Any:
    """A file's value; or, as a list, the whole items of one that is cut or damaged."""
    source = without_remarks(log, document(log))
    try:
        return loads(source)
    except json.JSONDecodeError as error:
        start = source.index("[") + 1 if source.lstrip().startswith("[") else 0
        if not (whole := list(items(log, source, start))):
            raise InputError(f"It is not valid JSON: {error}.") from None
        return whole


def items(log: LogFile, source: str, at: int) -> Iterator[Any]:
    """The whole items of a list that opens before `at` and may be cut or damaged."""
    opening, damaged = None, list[int]()
    while at >= 0 and len(damaged) <= 1000 and (found := _NEXT_ITEM.search(source, at)):
        at = found.start()
        if found[0] == "]" and not source[at + 1 :].lstrip().startswith((",{", "{")):
            break
        opening = opening or _OPENING.match(source, at)
        try:
            item, at = _value_at(source, at)
            yield item
        except json.JSONDecodeError:
            following = source.find(opening[0], at + 1) if opening else -1
            if following >= 0 or source.rstrip().endswith(("]", "]\n}", "]}")):
                damaged.append(source.count("\n", 0, at) + 1)
            at = following
    text.note_skipped(log, "record", damaged, "line")


def records(log: LogFile, live: bool = True) -> Iterator[dict[str, Any]]:
    """Each line's object. Damaged lines are skipped and noted.

    A `live` log may end within a line that is still being written.
    """
    damaged = []
    for number, line in text.lines(log):
        try:
            record = orjson.loads(line)  # Spares each sound line two calls.
        except orjson.JSONDecodeError:
            record = _or_none(line)
        if type(record) is dict:
            yield record
        elif line.strip(b"\0 \t\n[]") and not line.startswith(text.REMARKS):
            saved = _salvage(line)
            yield from filter(None, saved)
            if not all(saved) and (line.endswith(b"\n") or not live):
                damaged.append(number)
    text.note_skipped(log, "record", damaged, "line")


def _or_none(line: bytes) -> Any:
    try:
        return loads(line)
    except json.JSONDecodeError:
        return None


def _salvage(line: bytes) -> list[Any]:
    """The records in a bad line, with None for each that is damaged.

    A run that is resumed after a crash appends its first record to the half of one.
    """
    line = re.sub(rb",\s*\}$", b"}", line.strip(b"\0 \t\n,"))
    if not (opening := re.match(rb'\{\s*"[^"]*"', line)):
        return [None]
    return [_or_none(opening[0] + piece) for piece in line.split(opening[0], 100)[1:]]


def stream_items(chunks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    """In little memory, the items of a list, with the key "", or an object's fields.

    A field that is a list gives each of its items.
    """
    stream = _Stream(codecs.iterdecode(chunks, "utf-8", errors="replace"))
    if not stream.take("{"):
        yield from stream.items("")
        return
    while not stream.take("}"):
        yield from stream.items(stream.value())


class _Stream:
    def __init__(self, pieces: Iterator[str]) -> None:
        self.pieces, self.held, self.at = pieces, "", 0

    def take(self, bracket: str) -> bool:
        """Go to what comes next, and pass it if it is some bracket."""
        while not (found := _NEXT_VALUE.search(self.held, self.at)):
            self._read_more()
        self.at = found.end() if found[0] == bracket else found.start()
        return found[0] == bracket

    def items(self, key: str) -> Iterator[tuple[str, Any]]:
        """The items of the next value, or that value itself if it is no list."""
        if not self.take("["):
            yield key, self.value()
            return
        while not self.take("]"):
            yield key, self.value()

    def value(self) -> Any:
        """The value at which `take` stopped."""
        while True:
            with suppress(json.JSONDecodeError):
                value, end = _value_at(self.held, self.at)
                # A number that touches the end of what is held may go on after it.
                after = self.held[end : end + 1]
                if type(value) not in (int, float) or after not in ".eE":
                    self.at = end
                    return value
            self._read_more()

    def _read_more(self) -> None:
        """At least double what is held, so that a long value is parsed few times."""
        self.held, self.at = self.held[self.at :], 0
        size = len(self.held)
        for piece in self.pieces:
            self.held += piece
            if len(self.held) > 2 * size:
                break
        if size == len(self.held) or size > text.MAX_LINE:
            raise InputError(
                "It is not valid JSON, is cut off, or has an item longer than "
                f"{text.MAX_LINE >> 20} MB, the limit. Write it again."
            )
