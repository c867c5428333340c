"""Keep text as text in a CSV file that a spreadsheet may open."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

# Text that starts with apostrophes gets one more, so that escaping can be undone.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def escape(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def unescape(cell: str) -> str:
    """Undo `escape`."""
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame whose column names and text cells are safe to write as CSV."""
    safe = frame.copy(deep=False)
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            safe[name] = column.cat.rename_categories(escape)
        elif column.dtype.kind in "OUT":
            safe[name] = column.map(escape)
    return safe.rename(columns=escape)
