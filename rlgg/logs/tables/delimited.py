"""Read a delimited text table, a block at a time."""

from __future__ import annotations

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import orjson
import pandas as pd

from ...errors import InputError
from ...frame import names
from ...frame.categories import stable_order
from ...frame.cells.records import MAX_COLUMNS, add_column
from ...frame.cells.table import Table
from ...frame.runs import distinct_names
from ..decode import dialect as dialects
from ..decode import text
from ..decode.dialect import PADDING, SPACES, Dialect, is_number, split_line
from ..files import HEAD, LogFile
from .request import Request

Line = tuple[int, list[str]]  # Its number from 1, and its cells.

_KEY_AND_VALUE = re.compile(r"([^\W\d][\w ]*?) ?[:=] ?([^:=]+)")
_QUOTED = re.compile(rb'"[^"]*"')
_OPEN_QUOTE = re.compile(r'"[-+.0-9e]*')  # A number whose quote was never closed.
# pandas parses floats exactly from 3.1 on, and until then only when asked to.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
EXACT_FLOATS: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}
# There is some work for each column of each block, so wide tables get big blocks.
_BLOCK_BYTES_A_COLUMN = 5_000
_LONGEST_BLOCK = 16 << 20
_FEWEST_LINES, _LONGEST_START = 10, 8 << 20  # From which the dialect is told.
_DECIMAL_SAMPLE = 20_000  # Cells from which the decimal mark is told.
_CUT_OFF_TAIL = 2000  # Bytes above the last line, with which it is compared.


def dialect_of(log: LogFile) -> Dialect | None:
    """How a file's table is written, if it starts with one."""
    if "dialect" not in log.cache:
        log.cache["dialect"] = _find_dialect(log)
    return log.cache["dialect"]


def _find_dialect(log: LogFile) -> Dialect | None:
    start = text.head_text(log)
    if not start or (log.suffix == ".json" and start.lstrip().startswith(("[", "{"))):
        return None  # JSON's one long line would be taken for a header.
    if len(log.head) == HEAD and start.count("\n") < _FEWEST_LINES:  # A wide table.
        block = next(_merged(text.blocks(log), _LONGEST_START), b"")
        start = block[:_LONGEST_START].decode(errors="replace")
    elif len(log.head) == HEAD:
        start = start.rpartition("\n")[0]
    if log.columns and (named := dialects.sniff_headerless(start, log.columns)):
        log.options_used.add("columns")
        return named
    dialect = dialects.sniff(start)
    if log.metric == "value" or (dialect and dialect.rows and dialect.header[-1]):
        return dialect
    return dialects.sniff_one_metric(start, log.metric) or dialect


def read_table(log: LogFile, dialect: Dialect, request: Request) -> Table:
    """A file's table. Damaged lines are skipped and noted."""
    if (width := len(dialect.header)) > MAX_COLUMNS:
        raise InputError(f"It has more than {MAX_COLUMNS:,} columns, the limit.")
    size = min(_BLOCK_BYTES_A_COLUMN * width, _LONGEST_BLOCK)
    blocks = _merged(text.blocks(log), size)
    *top, first = next(blocks, b"").split(b"\n", dialect.line + 1)
    reader, sift = _Reader(log, dialect, request), request.sifter()
    reader.add_top(top)
    for block in filter(None, chain([first], blocks)):
        reader.add(block)
        sift(reader.builder)
    table = reader.finish()
    if reader.damaged and not table.size:
        raise InputError(
            f"Line {reader.damaged[0]} and the others do not have the header's "
            f"{width} cells. Put cells that hold the separator in quotes."
        )
    text.note_skipped(log, "row", reader.damaged, "line")
    # pandas writes NaN as an empty cell. A writer that spells it out does not.
    if not any(np.isnan(cells.values).any() for cells in table.numbers.values()):
        table.nan_or_empty = [name for name in table.numbers if name not in table.texts]
    return table


def _merged(blocks: Iterator[bytes], size: int) -> Iterator[bytes]:
    """Blocks of at least some size that do not end within quotes.

    A last line with no newline comes by itself, so that the rest is parsed fast.
    """
    pending: list[bytes] = []
    quotes = held = 0
    for block in blocks:
        is_full = held >= size or not block.endswith(b"\n")
        if pending and is_full and (quotes % 2 == 0 or held > size + _LONGEST_BLOCK):
            yield b"".join(pending)
            pending, quotes, held = [], 0, 0
        pending.append(block)
        quotes += _count(block, b'"') if b'"' in block else 0
        held += len(block)
    yield b"".join(pending)


def _count(data: bytes, byte: bytes) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


class _Reader:
    """Parses blocks of numbers with orjson, clean ones with pandas, others by line."""

    def __init__(self, log: LogFile, dialect: Dialect, request: Request) -> None:
        self.log, self.separator, self.decimal = log, dialect.separator, request.decimal
        self.header = distinct_names(dialect.header)
        self.builder = request.builder(self.header)
        as_text = map(self.builder.is_verbatim, self.header)
        self.verbatim = {i for i, is_text in enumerate(as_text) if is_text}
        first = dialect.rows[0][0] if dialect.rows else ""
        self.first_step = first if is_number(first) else None
        self.size = self.line = 0
        self.tail = b""
        self.damaged: list[int] = []
        self.rows: list[Line] = []  # Those that are not yet in the builder.
        self.headings: list[Line] = []  # The lines after them, which may be titles.
        self.titles: dict[str, dict[int, str]] = defaultdict(dict)  # By column and row.

    def add_top(self, lines: list[bytes]) -> None:
        """Take the titles from the lines that end with the header."""
        for number, cells in self._lines(b"\n".join(lines[:-1])):
            if len(cells) > 1 and all(map(is_number, cells)):
                self.damaged.append(number)  # It has no header, and is no title.
            else:
                self.headings.append((number, cells))
        self._start_section()
        self.line = len(lines)

    def add(self, block: bytes) -> None:
        """Add a block's rows to the table."""
        self.decimal = self.decimal or self._find_decimal(block)
        self.builder.decimal = self.decimal or "."
        is_whole = block.endswith(b"\n")
        may_be_clean = is_whole and self.separator not in PADDING and not self.headings
        if not (may_be_clean and (self._add_numbers(block) or self._add_clean(block))):
            self._add_by_line(block)
        self.line, self.tail = self.line + _count(block, b"\n"), block[-_CUT_OFF_TAIL:]

    def finish(self) -> Table:
        """The table, with a column for each kind of title that varies."""
        self.rows = self.headings
        self._flush()
        for name, titles in self.titles.items():
            if len(set(titles.values())) > 1:
                rows = np.arange(min(titles), self.size)
                codes = np.searchsorted(list(titles), rows, "right") - 1
                name = f"{name} (title)" if name in self.header else name
                self.builder.add_text(name, rows, codes, list(titles.values()))
        return self.builder.finish(self.size)

    def _find_decimal(self, block: bytes) -> str | None:
        if self.separator == "," and b'"' not in block:
            return "." if b"." in block else None
        count = 1 + _DECIMAL_SAMPLE // len(self.header)
        cells = [
            (name, cell)
            for _, row in islice(self._lines(block[: 4 * HEAD]), count)
            for i, (name, cell) in enumerate(zip(self.header, row, strict=False))
            if i not in self.verbatim and ("." in cell or "," in cell)
        ]
        return dialects.find_decimal(cells, self.separator)

    def _add_numbers(self, block: bytes) -> bool:
        """Add a block whose lines are all whole, and have only numbers and gaps.

        Without its empty cells it is a JSON list, which orjson parses exactly and
        faster than pandas does. A sparse log then costs only what it holds.
        """
        first, width = block[: block.find(b"\n")], len(self.header)
        has_text = first.strip(f"0123456789.+-eE{self.separator}".encode())
        if has_text or self.verbatim or self.decimal == "," or b'"' in block:
            return False
        listed = bytearray(b"[") + block
        data = np.frombuffer(listed, np.uint8)[1:]
        lines = int(np.count_nonzero(is_newline := data == ord("\n")))
        ends = np.flatnonzero((data == ord(self.separator)) | is_newline)
        if len(ends) != lines * width or not is_newline[ends[width - 1 :: width]].all():
            return False
        filled = np.flatnonzero(np.diff(ends, prepend=-1) > 1)
        data[ends] = ord(" ")
        data[ends[filled[:-1]]] = ord(",")
        data[-1] = ord("]")
        try:
            packed = struct.pack(f"{len(filled)}d", *orjson.loads(listed))
        except (orjson.JSONDecodeError, struct.error):
            return False
        rows, columns = np.divmod(filled, width)
        if not np.bincount(rows, minlength=lines).all():
            return False  # A blank line is no row.
        members = np.split(stable_order(columns), np.bincount(columns).cumsum())
        for name, own in zip(self.header, members, strict=False):
            self.builder.add(name, rows[own] + self.size, np.frombuffer(packed)[own])
        self.size += lines
        return True

    def _add_clean(self, block: bytes) -> bool:
        """Add a block whose lines are all whole rows, which pandas then reads right."""
        width, separator = len(self.header), self.separator.encode()
        bare = _QUOTED.sub(b"", block) if b'"' in block else block
        lines = _count(bare, b"\n")
        fits = _count(bare, separator) == lines * (width - 1)
        has_marks = any(mark in bare for mark in (b"\0", b'"', b"#"))
        if has_marks or not fits or self.separator == self.builder.decimal:
            return False
        try:
            frame = pd.read_csv(
                io.BytesIO(block),
                sep=self.separator,
                header=None,
                dtype=dict.fromkeys(self.verbatim, object),
                decimal=self.builder.decimal,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                **EXACT_FLOATS,
            )
        except (ValueError, OverflowError):
            return False
        # A header among the rows turns every column to text.
        has_numbers = any(dtype.kind in "iuf" for dtype in frame.dtypes)
        has_blanks = frame[frame[0].isna()].isna().all(axis=1).any()
        if frame.shape != (lines, width) or has_blanks or not has_numbers:
            return False
        rows = np.arange(self.size, self.size + lines)
        for name, (_, column) in zip(self.header, frame.items(), strict=True):
            add_column(self.builder, name, column, rows)
        self.size += lines
        return True

    def _lines(self, block: bytes) -> Iterator[Line]:
        """Each row's line number and cells, without blank rows and rules."""
        for number, line in dialects.numbered_lines(block.decode(errors="replace")):
            cells = split_line(line, self.separator)
            is_drawn = len(self.header) > 1 and dialects.is_rule(" ".join(cells))
            if "\n" in line and len(cells) != len(self.header):  # Two stray quotes.
                parts = [split_line(x, self.separator) for x in line.split("\n")]
                yield from enumerate(parts, self.line + number + 1)
            elif "".join(cells).strip() and not (is_drawn or cells[0][:3] == "```"):
                yield self.line + number + 1, cells

    def _add_by_line(self, block: bytes) -> None:
        """Headings are titles if a header follows, or the first step. Else, rows."""
        for number, cells in self._lines(block):
            if self._is_header(cells):
                self._start_section()
                # A writer that was started again may order its columns anew.
                self.header = distinct_names([cell.strip() for cell in cells])
            elif self._is_heading(cells):
                self.headings.append((number, cells))
            else:
                if self.headings and cells[0] == self.first_step:
                    self._start_section()
                self.rows += [*self.headings, (number, cells)]
                self.headings = []
        last = self.headings or self.rows
        if last and not block.endswith(b"\n") and self._is_cut(*last[-1]):
            last.pop()
        self._flush()

    def _is_header(self, cells: list[str]) -> bool:
        """Whether a line has most of the header's names, or starts with its step."""
        known = sum(cell.strip() in self.header for cell in cells if cell)
        has_step = known and len(cells) > 1 and names.is_step_name(cells[0])
        is_like = 2 * known > len(cells) or has_step
        return bool(is_like) and not any(map(is_number, cells))

    def _is_heading(self, cells: list[str]) -> bool:
        """Whether a line may be a title: a remark, one cell, or "Env: Hopper"."""
        words, width = list(filter(str.strip, cells)), len(self.header)
        is_odd = len(words) == 1 < width or words[0].endswith(":")
        is_odd |= self.separator == SPACES and len(words) != width
        return self._is_remark(cells) or (is_odd and not is_number(words[0]))

    def _is_remark(self, cells: list[str]) -> bool:
        is_short = len(cells) < len(self.header)
        return cells[0].startswith("#") and (is_short or cells[0][1:2] in " {")

    def _start_section(self) -> None:
        """Take the headings as titles: "Env: Hopper" of `Env`, others of `section`."""
        self._flush()
        for _, cells in self.headings:
            title = " ".join(" ".join(cells).split()).strip("#*=-[]: ")
            pair = _KEY_AND_VALUE.fullmatch(title)
            name, title = pair.groups() if pair else ("section", title)
            is_label = names.numbers_runs(name) or names.is_setting_name(name)
            if is_label or not is_number(title):
                self.titles[name][self.size] = title
            else:
                self.log.leave_out(f"{name!r} above a header", "it is in no row")
        self.headings = []

    def _is_cut(self, number: int, cells: list[str]) -> bool:
        """Whether a last line with no newline was cut off, and not just typed so."""
        lines = self.tail.decode(errors="replace").split("\n")[1:-1]
        lasts = [split_line(line, self.separator)[-1].strip() for line in lines]
        above, cell = list(filter(is_number, lasts)), cells[-1]
        if len(cells) < len(self.header):
            return True
        if not cell:  # It was lost, if the column has a number in every row above.
            return len(above) == len(lasts) > 1
        # A program gives each number as many decimals, or else nearly as many digits.
        decimals = {len(other.partition(".")[2]) for other in above}
        shortest = min(map(len, above), default=0)
        if len(above) >= 5 and len(decimals) == 1:
            is_short = len(cell.partition(".")[2]) < min(decimals)
        else:
            is_short = shortest >= 8 and len(cell) <= shortest - 3
        if is_short:
            self.log.notes.append(
                f"Skipped line {number}, the last, which seems cut off at {cell!r}. "
                "If it is whole, end it with a newline."
            )
        return is_short

    def _flush(self) -> None:
        """Give the builder the rows that fit the header. The others are damaged."""
        width, kept = len(self.header), []
        rows = [row for row in self.rows if not self._is_remark(row[1])]
        short = sum(1 < len(cells) < width for _, cells in rows)
        # Some writers leave out the empty cells at a row's end.
        is_ragged = short > 1 and 10 * short >= len(rows)
        is_ragged |= any(len(cells) == width and not cells[-1] for _, cells in rows)
        is_ragged &= self.separator != SPACES
        for number, cells in rows:
            is_broken = "\0" in "".join(cells) or any(map(_OPEN_QUOTE.fullmatch, cells))
            if dialects.fits(cells, width, is_ragged) and not is_broken:
                kept.append(cells[:width] + [""] * (width - len(cells)))
            else:
                self.damaged.append(number)
        at = np.arange(self.size, self.size + len(kept))
        for name, column in zip(self.header, zip(*kept, strict=True), strict=False):
            texts = np.array(column, dtype=object)
            filled = texts != ""
            self.builder.add_text(name, at[filled], *pd.factorize(texts[filled]))
        self.size, self.rows = self.size + len(kept), []
