"""Files of several tables: a workbook's sheets, and Markdown. Each is read as a CSV."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...errors import InputError
from ...frame.runs import Run, distinct_names
from ..decode.text import console_lines, head_text
from ..files import UNPACKED_FLOOR, LogFile, too_large
from ..tables.request import Request

Grid = tuple[str, Iterable[Sequence[Any]]]  # A title, and rows of cells.

_MOST_CELLS = UNPACKED_FLOOR // 8  # Empty ones count: a far cell is small in the file.
_RULE = re.compile(r"^(?=.*\|)[ \t|:]*-[ \t|:-]*$", re.MULTILINE)
_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(
    r"\*\*|`|</?[biu]>|^[*_]+(?=.*[*_]$)|(?<=[^_])[*_]+$|\\(?=[|_*])"
)


def is_workbook(log: LogFile) -> bool:
    """A zip archive with a workbook's folder."""
    return log.head.startswith(b"PK\x03\x04") and b"xl/" in log.head


def is_markdown(log: LogFile) -> bool:
    """A table's rule: anywhere in a .md file, and else under the first row of cells."""
    start = head_text(log)
    if log.suffix not in (".md", ".markdown"):
        lines = start[:20_000].lstrip().split("\n", 6)[:6]
        header = next((i for i, line in enumerate(lines) if "|" in line), 0)
        start = "".join(lines[header + 1 : header + 2])
    return _RULE.search(start) is not None


def tables(log: LogFile) -> Iterator[tuple[str, LogFile]]:
    """Each table of a workbook or of Markdown: its title, and a CSV file in memory."""
    for title, rows in _sheets(log) if is_workbook(log) else _markdown_tables(log):
        text = io.StringIO()
        text.write("sep=,\n")
        csv.writer(text, lineterminator="\n").writerows(rows)
        table = LogFile("grid.csv", named=log.named, content=text.getvalue().encode())
        table.columns, table.options_used = log.columns, log.options_used
        table.decisions = log.decisions
        yield title, table


def read(
    read_csv: Callable[[LogFile, Request], Any], log: LogFile, request: Request
) -> list[Run]:
    """The tables' runs. If several have any, their titles are an identifier."""
    column = "sheet" if is_workbook(log) else "table"
    found, problems = dict[str, list[Run]](), []
    for title, table in tables(log):
        try:
            runs = read_csv(table, request)
        except InputError as error:
            problems.append(f"In the {column} {title!r}: {error}")
            continue
        log.notes += [f"In the {column} {title!r}: {note}" for note in table.notes]
        if isinstance(runs, list) and runs:
            found[title] = runs
        else:
            log.leave_out(f"the {column} {title!r}", "it has no numbers")
    if problems and not found:
        raise InputError(problems[0])
    log.notes += problems
    if len(found) > 1:
        for title, runs in found.items():
            for run in runs:
                run.name = "/".join(filter(None, (title, run.name)))
                run.labels = {column: title} | run.labels
    return [run for runs in found.values() for run in runs]


def _sheets(log: LogFile) -> Iterator[Grid]:
    """A formula gives the value that was saved with it."""
    try:
        import openpyxl
    except ImportError:
        raise InputError("Workbooks need openpyxl: pip install 'rlgg[xlsx]'.") from None
    with log.archive() as archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles.
        book = openpyxl.load_workbook(archive.fp, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state a wrong size.
            rows, width = [], 0
            for row in sheet.iter_rows(values_only=True):
                if any(cell is not None for cell in row):
                    rows.append(row)
                    width = max(width, len(row))
                if len(rows) * width > _MOST_CELLS:
                    raise too_large(UNPACKED_FLOOR)
            yield sheet.title, [(*row, *[None] * (width - len(row))) for row in rows]


def _markdown_tables(log: LogFile) -> Iterator[Grid]:
    """A table starts above a rule, and has the title of the heading above it."""
    titles, grids = list[str](), list[list[list[str]]]()
    title, above, is_within = "table", "", False
    for _, line in console_lines(log):
        is_within &= "|" in line
        if _RULE.match(line):
            if not is_within:
                titles.append(title)
                grids.append([_cells(above)])
            is_within = True
        elif is_within:
            grids[-1].append(_cells(line))
        elif line.startswith("#"):
            title = line.strip("# \n") or title
        above = line
    return zip(distinct_names(titles), grids, strict=True)


def _cells(line: str) -> list[str]:
    cells = _BETWEEN_CELLS.split(line.strip().removeprefix("|").removesuffix("|"))
    return [_EMPHASIS.sub("", cell.strip()) for cell in cells]
