"""CSV, TSV and their kin: wide, sparse or long, or under pandas' levels of names."""

from __future__ import annotations

import re
from itertools import dropwhile

from ...errors import InputError
from ...frame import names
from ...frame.cells.table import Table
from ...frame.decisions import LAYOUT
from ...frame.infer.layouts import unpivot
from ...frame.runs import Run
from ..decode.dialect import SPACES, Dialect, is_number, split_line
from ..decode.text import NAME_COLUMNS, TABLE_SUFFIXES, head_text
from ..files import LogFile
from ..tables.delimited import dialect_of, read_table
from ..tables.request import Request
from .json_files import RAY_BOOKKEEPING

# How the CSV starts that is saved with a figure, perhaps among its own logs.
DRAWN_NUMBERS = ["layer", "panel", "series"]
_PAIR = re.compile(r"[a-z](=|: )-?[0-9][-+.0-9e/]*$")
_BAR = re.compile(r"(^| )[0-9]{1,3}%$")  # What stands before a progress bar.
_WANDB_RUNS_TABLE = {"Name", "State", "Created", "Runtime"}
_MOST_LEVELS = 4
_LINES_TO_TELL = 12


def claims(log: LogFile) -> bool:
    """Any text with a table's suffix; otherwise a header over rows that fit it."""
    dialect = dialect_of(log)
    if dialect and _is_printed_line(dialect):
        return False
    if log.suffix in TABLE_SUFFIXES:
        return bool(head_text(log, 2000).strip())
    if dialect is None:
        return False
    if dialect.header == log.columns or dialect.line < 0:
        return True
    if dialect.separator == SPACES or len(dialect.header) == 1:
        is_clean = dialect.fit >= 0.9
        return is_clean and (log.named or all(map(is_number, dialect.rows[0])))
    return dialect.fit > 0.5


def _is_printed_line(dialect: Dialect) -> bool:
    """Whether the supposed header is a log's line, such as "step=1, loss=0.5"."""
    if dialect.header[0].count("[") != dialect.header[0].count("]"):
        return True  # A printed list was split at its commas.
    if dialect.separator == SPACES:
        return any(cell.endswith(":") for cell in dialect.header)
    if dialect.separator == "|" and _BAR.search(dialect.header[0]):
        return True
    return not dialect.rows and any(map(_PAIR.search, dialect.header))


def read(log: LogFile, request: Request) -> list[Run]:
    """The table's runs."""
    if (dialect := dialect_of(log)) is None:
        if log.named:
            raise InputError(f"It has no header. {NAME_COLUMNS}")
        log.leave_out("the file", "it has no header", NAME_COLUMNS)
        log.advice = f"it has no header. {NAME_COLUMNS}"
        return []
    header = set(dialect.header)
    lists_runs = "Name" in header and len(header & _WANDB_RUNS_TABLE) >= 3
    lists_runs &= not request.run
    if not log.named and (lists_runs or dialect.header[:3] == DRAWN_NUMBERS):
        return []
    if lists_runs:
        raise InputError(
            "It is W&B's table of runs, which has final values but no curves. Export "
            "a chart or a run's history, or read the final values with run='Name'."
        )
    table = read_table(log, dialect, request)
    config = _pop_ray_config(table) if "training_iteration" in header else {}
    return request.runs_of_table(table, log, config)


def _pop_ray_config(table: Table) -> dict[str, str]:
    """Ray Tune repeats its bookkeeping and the whole config on each row."""
    config = {}
    for name in table.names:
        trials = table.texts.get(name) if name == "trial_id" else None
        if trials and len(trials.values.categories) > 1:
            continue  # Several trials in one table.
        if name in RAY_BOOKKEEPING or name.startswith("config/"):
            for label in table.pop_labels(name).dropna()[-1:]:
                config[name.removeprefix("config/")] = label
    return config


def read_levels(log: LogFile, request: Request) -> list[Run]:
    """A level that has a name is an identifier. The others make the key."""
    found = levels_of(log)
    assert found is not None
    dialect, levels = found
    header, moved, cells = list(dialect.header), {}, [""] * len(levels)
    index = [i for i, name in enumerate(header) if name] or [0]
    # A column of text that was added since fills the header's rows, and names no level.
    full, last = [i for i in index if all(row[i] for row in levels)], levels[-1]
    added = [i for i in full if header[i] == last[i] or "" in header[index[0] : i]]
    own = [i for i in index if i not in added]
    titles = [next(filter(None, (row[i] for i in own)), "") for row in levels]
    for i in added:
        header[i] = levels[0][i]
    for i in (i for i in range(len(header)) if i not in index):
        # A workbook writes an upper name once, over all of its columns.
        upper = zip(levels[:-1], cells, strict=False)
        cells = [*(row[i] or before for row, before in upper), last[i]]
        parts = list(zip(titles, cells, strict=True))
        key = "/".join(cell for title, cell in parts if cell and not title)
        header[i] = f"\0{i}"
        moved[header[i]] = key or "value", {t: cell for t, cell in parts if t}
    table = read_table(log, dialect._replace(header=header), request.whole())
    table.decide(LAYOUT, f"the header has {len(levels)} levels", "pandas writes it so")
    unpivot(table, moved)
    return request.runs_of_table(table, log)


def levels_of(log: LogFile) -> tuple[Dialect, list[list[str]]] | None:
    """Full rows of names, above a row that names only the index, as pandas writes.

    That row is the dialect's header.
    """
    if not (dialect := dialect_of(log)) or (mark := dialect.separator[0]) not in ",\t;":
        return None
    lines = head_text(log, 50_000).split("\n", _LINES_TO_TELL)[:-1]
    split = ([cell.strip() for cell in split_line(line, mark)] for line in lines)
    filled = {number: row for number, row in enumerate(split) if any(row)}
    titles = {n for n, row in filled.items() if len(row) < 3 or not any(row[1:])}
    numbers = list(dropwhile(titles.__contains__, filled))
    rows = [filled[number] for number in numbers]
    # The top level leaves the index's cell empty, or repeats its names.
    if len(rows) < 3 or len(set(rows[0]) - {""}) == (width := len(rows[0])):
        return None
    if len(rows[1]) != width or is_number(rows[1][0]):
        return None
    for count, row in enumerate(rows[2 : _MOST_LEVELS + 1], 2):
        if len(row) != width or is_number(row[0]):
            break
        if _names_the_index(row):
            return Dialect(mark, numbers[count], row), rows[:count]
    # With no name for the index, its row is missing.
    repeats = not rows[0][0] and all(rows[0][1:]) and len(set(rows[0])) < width
    if repeats and not any(map(is_number, rows[1])):
        return Dialect(mark, numbers[1], [""] * width), rows[:2]
    return None


def _names_the_index(row: list[str]) -> bool:
    cells = list(filter(None, row))
    tests = names.may_shape_table, names.names_runs, names.is_setting_name
    is_named = any(test(cell) for cell in cells for test in tests)
    return is_named and len(cells) < len(row) - 1 and not any(map(is_number, cells))
