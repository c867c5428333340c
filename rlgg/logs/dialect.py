"""Work out how a delimited table is written: separator, header and decimal mark."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..frame import names
from ..frame.errors import InputError
from ..frame.numbers import decimal_evidence, is_blank, parse_number

SPACES = " "
_SEPARATORS = (",", "\t", ";", "|", SPACES)
_SAMPLE_LINES = 60


class Dialect(NamedTuple):
    """A table's separator, its header's line from 0, and how well the rows fit."""

    separator: str
    line: int
    header: list[str]
    fit: float


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if '"' not in line:
        return line.split() if separator == SPACES else line.split(separator)
    try:
        line = line.strip() if separator == SPACES else line
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return parse_number(cell) is not None or (
        "," in cell and parse_number(cell, ",") is not None
    )


def sniff(text: str) -> Dialect | None:
    """The dialect of the table with which some text starts, if it does."""
    lines = text.split("\n")
    numbered = [(i, line) for i, line in enumerate(lines[:1000]) if line.strip(" ,;\t")]
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        return _sniff_with(numbered[1 : _SAMPLE_LINES + 1], declared[1])
    sample = numbered[:_SAMPLE_LINES]
    best = None
    for separator in _SEPARATORS:
        if separator == ";" or any(separator in line for _, line in sample):
            found = _sniff_with(sample, separator)
            if found and (best is None or _merit(found) > _merit(best)):
                best = found
            if best and best.fit == 1 and best.line == 0 and len(best.header) > 1:
                break
    return best


def _merit(dialect: Dialect) -> tuple[bool, bool, float]:
    return dialect.fit > 0.5, len(dialect.header) > 1, dialect.fit


def _sniff_with(lines: Sequence[tuple[int, str]], separator: str) -> Dialect | None:
    rows = [(i, split_line(line, separator)) for i, line in lines]
    data = [k for k, (_, row) in enumerate(rows) if any(map(is_number, row))]
    widths = [len(rows[k][1]) for k in data if not rows[k][1][0].startswith("#")][-20:]
    width = max(widths, key=widths.count, default=0)
    best: tuple[tuple[int, bool], int] | None = None
    for k, (_, row) in enumerate(rows):
        if k in data:
            if best and len(row) >= width and best[0][0] * 2 > width:
                break
            if not (names.step_rank(row[0]) is not None and len(row) == width):
                continue  # Only after a step's name may a header's cells be numbers.
        filled = sum(not is_blank(cell) for cell in row)
        merit = (
            min(filled, width or filled),
            any(map(names.may_shape_table, filter(None, row))),
        )
        comment = row[0].startswith("#") and len(row) != width + (separator == SPACES)
        if (
            not comment
            and (best is None or merit >= best[0])
            and (data or best is None)
        ):
            best = merit, k
    if best is None:
        return None
    line, header = rows[best[1]]
    if header[0].startswith("# ") or (header[0] == "#" and separator == SPACES):
        header = [header[0][1:], *header[1:]][header[0] == "#" :]  # numpy.savetxt
    below = [
        k for k in range(best[1] + 1, len(rows)) if not rows[k][1][0].startswith("#")
    ]
    fitting = sum(
        k in data
        and min(2, len(header)) <= len(rows[k][1])
        and _fits(rows[k][1], header)
        for k in below
    )
    header = [cell.strip() for cell in header]
    return Dialect(separator, line, header, fitting / max(1, len(below)))


def _fits(row: list[str], header: list[str]) -> bool:
    return not any(cell.strip() for cell in row[len(header) :])


def find_decimal(
    rows: Iterable[Sequence[str]], header: Sequence[str], separator: str
) -> str | None:
    """The decimal mark that some rows show, or None if they do not say."""
    cells = [pair for row in rows for pair in zip(header, row, strict=False)]
    evidence = decimal_evidence(cell for _, cell in cells)
    if evidence["."] or evidence[","]:
        return "." if len(evidence["."]) >= len(evidence[","]) else ","
    # With no other sign, 1.234 is what it seems, but for where semicolons are used.
    unclear = {cell for cell in evidence["?"] if "," in cell or separator == ";"}
    for name, cell in cells:
        if cell in unclear and "step" not in name.casefold():
            raise InputError(
                f"{cell.strip()!r} in the column {name!r} could be "
                f"{parse_number(cell, '.'):g} or {parse_number(cell, ','):g}. "
                'Say which mark is the decimal one, with decimal="." or decimal=",".'
            )
    if unclear:  # Steps are whole numbers.
        return "." if "," in min(unclear) else ","
    return None
