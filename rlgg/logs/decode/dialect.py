"""Work out how a delimited table is written: separator, header and decimal mark."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...frame import names
from ...frame.cells.numbers import is_blank, parse_number

SPACES = " "
# These line cells up, so several in a row count as one. Jira puts "||" between names.
PADDING = (SPACES, "\t\t", "||")
_SEPARATORS = (",", "\t\t", "\t", ";", "||", "|", SPACES)
_SAMPLE_LINES = 60
_MOST_TITLE_LINES = 1000  # With the blank lines and rules among them.
_RISING = 0.75  # The share of rows at which a step rises. At the others it restarts.
_FIRST_DATE = 1e9  # In seconds, the year 2001.
_WITH_ERROR = re.compile(r"[ $]*[-+0-9.,%]+[ $]*(±|\+/-|\\pm)")
_RULE = re.compile(r"[-=_+|:,;\s\u2500-\u257f]+")  # With the box-drawing signs.
_BOX_SIDE = re.compile("[│┃║]")  # Read as "|".
_REMARK = re.compile(r"#.*|[^\W\d]+:", re.DOTALL)  # Or a title, as in "Seed: 1".
_STROKE = re.compile(r"[-=_─━═]{2}")
_QUOTED = r'"((?:[^"]++|"")*+)"'
# A newline within a quoted cell does not end the line.
_LINE = re.compile(rf'(?:[^"\n]++|(?<![^,;\t| \n]){_QUOTED}(?![^,;\t| \n])|")*+\n?')
_WORD = re.compile(rf"(?=\S)(?:{_QUOTED})?(\S*)")


class Dialect(NamedTuple):
    """A table's separator, its header's line from 0, and the sampled rows that fit."""

    separator: str
    line: int
    header: list[str]
    rows: Sequence[list[str]] = ()
    fit: float = 1.0


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number from 0. A quoted cell may hold newlines."""
    number = 0
    for line in _LINE.finditer(text):
        if line[0]:
            yield number, line[0].removesuffix("\n")
            number += line[0].count("\n")


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if len(separator) > 1:
        return list(filter(None, split_line(line, separator[0]))) or [""]
    if separator == "|":
        line = _BOX_SIDE.sub("|", line)
    if '"' not in line:
        return (line.split() or [""]) if separator == SPACES else line.split(separator)
    mark = re.escape(separator)
    cell = rf"(?:^|(?<={mark}))(?: *{_QUOTED})?([^{mark}]*)"
    cells = re.findall(_WORD if separator == SPACES else cell, line)
    return [quoted.replace('""', '"') + rest for quoted, rest in cells]


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    marks = ".," if "," in cell else "."
    return any(parse_number(cell, mark) is not None for mark in marks)


def is_rule(line: str) -> bool:
    """Whether a line is only drawn across a table, as under its header."""
    return bool(_RULE.fullmatch(line) and _STROKE.search(line))


def _sample(text: str) -> list[tuple[int, str]]:
    """The first lines that are neither blank nor rules."""
    lines = islice(numbered_lines(text), _MOST_TITLE_LINES)
    filled = [(i, x) for i, x in lines if x.strip(" ,;\t") and not is_rule(x)]
    return filled[:_SAMPLE_LINES]


def fits(row: list[str], width: int, is_ragged: bool = False) -> bool:
    """Whether a row has a header's cells. A ragged table may lack the last ones."""
    is_enough = len(row) >= width or (is_ragged and len(row) > 1)
    return is_enough and not "".join(row[width:]).strip()


def sniff_headerless(text: str, columns: Sequence[str]) -> Dialect | None:
    """The dialect of a table whose first row has a cell for each of some names."""
    sample = [(i, x) for i, x in _sample(text) if not x.startswith(("#", "sep="))]
    width = len(columns)
    for separator in "\t;,|" + SPACES:
        rows = [split_line(line, separator) for _, line in sample]
        numeric = [row for row in rows if any(map(is_number, row))]
        fitting = [row for row in numeric if fits(row, width)]
        if 2 * len(fitting) > len(rows):
            first = rows.index(numeric[0])
            if first and len(list(filter(None, rows[first - 1]))) == width > 1:
                return None  # It has a header.
            return Dialect(separator, sample[first][0] - 1, list(columns), fitting)
    return None


def sniff_one_metric(text: str, metric: str) -> Dialect | None:
    """The dialect of bare rows of a whole, rising step and a value, after any date."""
    dialect = sniff_headerless(text, ["step", metric])
    dialect = dialect or sniff_headerless(text, ["wall_time", "step", metric])
    if not dialect:
        return None
    cells = [map(parse_number, row[: len(dialect.header) - 1]) for row in dialect.rows]
    *clocks, steps = np.array(list(map(list, cells)), float).T
    rises = (np.diff(steps) > 0).sum() >= _RISING * (len(steps) - 1)
    is_dated = np.greater(clocks, _FIRST_DATE).all()
    return dialect if rises and is_dated and (steps == steps.round()).all() else None


def sniff(text: str) -> Dialect | None:
    """The dialect of the table with which some text starts, if it does."""
    sample, found = _sample(text), list[Dialect]()
    if declared := re.match(r'"?sep=(.)"?(\n|$)', text):
        return _sniff_with(sample[1:], declared[1])
    # Under ";", a single column may have decimal commas, so it is always tried.
    seen = ";" + _BOX_SIDE.sub("|", "\n".join(line for _, line in sample))
    for separator in filter(seen.__contains__, _SEPARATORS):
        is_padded = found and found[-1].separator == 2 * separator
        if not is_padded and (dialect := _sniff_with(sample, separator)):
            found.append(dialect)
            if dialect.fit == 1 and dialect.line == 0 and len(dialect.header) > 1:
                break
    merits = [(d.fit > 0.5, len(d.header) > 1, len(d.rows)) for d in found]
    return found[merits.index(max(merits))] if found else None


def _has_values(row: list[str]) -> bool:
    has_number = any(is_number(cell) or _WITH_ERROR.match(cell) for cell in row)
    return has_number and not _REMARK.fullmatch(row[0])


def _sniff_with(lines: Sequence[tuple[int, str]], separator: str) -> Dialect | None:
    rows = [split_line(line, separator) for _, line in lines]
    numeric = list(map(_has_values, rows))
    if (top := _header_row(rows, numeric, separator)) is None:
        return None
    header = [cell.strip() for cell in rows[top]]
    if header[0] == "#" and separator == SPACES:  # As numpy.savetxt writes it.
        del header[0]
    header[0] = header[0].removeprefix("# ")
    if separator == "|" and header[:2] == ["", ""] and not header[-1]:
        header[0] = "|"  # It lies outside the box; the nameless column is the index.
    if len(header) == 1 and re.search("[,;\t]", header[0]):
        return None
    if len(separator) > 1 and set(map(len, rows[top + 1 :])) - {1} != {len(header)}:
        return None  # The doubled separators are empty cells.
    below = [k for k in range(top + 1, len(rows)) if not rows[k][0].startswith("#")]
    # The header may come again, and the lines of words above it are titles.
    again = [k for k in below if rows[k] == rows[top]]
    below = [k for k in below if numeric[k] or {k, k + 1, k + 2}.isdisjoint(again)]
    if separator == SPACES and not re.search('[#"]', lines[top][1]):
        header = _aligned_header(lines[top][1], [lines[k][1] for k in below]) or header
    if numeric[top] and 2 * sum(rows[k][0] == rows[top][0] for k in below) > len(below):
        return None  # "step 10 loss 0.5" is one printed line among others.
    fitting, width = [], len(header)
    for k in below:
        if numeric[k] and fits(rows[k], width, is_ragged=separator != SPACES):
            fitting.append(rows[k])
        elif not numeric[k] and rows[k][0] == header[0] != "":
            width = len(rows[k])  # It is headed anew, with other columns.
    fit = len(fitting) / max(1, len(below))
    return Dialect(separator, lines[top][0], header, fitting, fit)


def _aligned_header(line: str, rows: list[str]) -> list[str] | None:
    """The names over aligned columns, which may hold a space or skip pandas' index."""
    indent = len(line) - len(line.lstrip(" "))
    left = [row[: indent + 1] for row in rows]
    indexed = sum(len(x.split()) == 1 and x.endswith(" ") for x in left)
    index = [""] if 2 * indexed > len(rows) else []
    for header in index + line.split(), index + re.split(r" {2,}", line.strip()):
        if 2 * sum(len(row.split()) == len(header) for row in rows) > len(rows):
            return header
    return None


def _header_row(rows: list[list[str]], numeric: list[bool], mark: str) -> int | None:
    """The fullest row of words above the numbers. Titles have fewer cells."""
    widths = [len(row) for row, has in zip(rows, numeric, strict=True) if has][-20:]
    if not widths:
        return next((k for k, row in enumerate(rows) if row[0][:1] != "#"), None)
    width = max(widths, key=widths.count)
    top, best = None, (0, False)
    for k, row in enumerate(rows):
        if numeric[k] and len(row) >= width and 2 * best[0] > width:
            break
        if top == k - 1 and numeric[k : k + 2] == [True, True] and _is_log(rows[top:]):
            break  # A wider header may follow, from a script that has since grown.
        if numeric[k] and not (len(row) == width and _is_header_of_numbers(row)):
            continue
        is_full = len(row) == width + (mark == SPACES)
        if row[0].startswith("#") and (not is_full or any(map(is_number, row))):
            continue
        filled = [cell for cell in row if not is_blank(cell)]
        merit = min(len(filled), width), any(map(names.may_shape_table, filled[:1000]))
        if merit >= best:
            top, best = k, merit
    return top


def _is_log(rows: list[list[str]]) -> bool:
    """Whether some rows start with a header that has a step, and two that fill it."""
    is_filled = len(rows[0]) == len(rows[1]) == len(rows[2]) > 1
    return is_filled and any(map(names.is_step_name, rows[0][:1000]))


def _is_header_of_numbers(row: list[str]) -> bool:
    """A header's cells may be numbers after a step's name, or if they count up."""
    numbers = [cell.strip() for cell in row if is_number(cell)]
    steps = [at[1] for cell in numbers if (at := names.spelled_step(cell))]
    first = row[0].strip()
    titled = not first or names.names_runs(first)
    titled |= names.folded(first) in ("label", *names.METRIC_KEYS)
    titled |= not is_number(first) and len(names.steps_in_header(numbers)) > 2
    are_steps = len(steps) == len(numbers) > 1
    count_up = are_steps and steps == sorted({step // 1 for step in steps})
    return (titled and count_up) or names.step_rank(first) is not None


def find_decimal(cells: Iterable[tuple[str, str]], separator: str) -> str | None:
    """The decimal mark that some cells show, each with its column's name, if any."""
    points, commas, unclear = 0, 0, []
    for name, cell in cells:
        point, comma = parse_number(cell, "."), parse_number(cell, ",")
        points += point is not None and comma is None
        commas += point is None and comma is not None
        # With no other sign, 1.234 is what it seems, but for where semicolons are used.
        is_doubtful = "," in cell or separator == ";"
        if is_doubtful and point and comma and abs(point - comma) > 0:
            unclear.append((name, cell.strip(), point, comma))
    if points or commas:
        return "." if points >= commas else ","
    for name, cell, point, comma in unclear:
        if "step" not in name.casefold():
            raise InputError(
                f"{cell!r} in the column {name!r} could be {point:g} or {comma:g}. "
                'Say which mark is the decimal one, with decimal="." or decimal=",".'
            )
    # Steps are whole numbers.
    return next(("." if "," in cell else "," for _, cell, *_ in unclear), None)
