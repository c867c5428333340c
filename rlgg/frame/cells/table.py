"""A table of logged cells, before anything is known about what its columns mean."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..categories import Codes, Mask, among, as_categorical, drop_unused, recode
from ..decisions import Account
from ..names import SETTING_LIST, is_identifier_name
from ..schema import sorted_labels
from .numbers import is_blank, parse_number

Floats = NDArray[np.float64]

LISTS = {list, tuple, np.ndarray}
_LIST = re.compile(r"\[+ ?-?[0-9]")
_LONG_LIST = re.compile(r"[\[(] *[-0-9.e]+[, ] *[-0-9].*[\])]")
_NUMBER_TYPES = (int, float, np.number, np.bool_)
# A float would lose digits of these: the version "3.10", "007", or a long id.
_LOSSY = re.compile(r"[0-9]+\.[0-9]+0|0[0-9]+|[0-9]{16,}")
_MOSTLY_NEW = 0.8  # With more distinct values than this share, values do not recur.


class Cells(NamedTuple):
    """The filled cells of a column: their rows, in rising order, and their values.

    The values are an array of floats, or a categorical of texts.
    """

    rows: Codes
    values: Any

    def dense(self, size: int) -> Floats:
        """One number a row, with NaN where the cell is empty."""
        if len(self.rows) == size:
            return self.values
        full = np.full(size, np.nan)
        full[self.rows] = self.values
        return full

    def where(self, keep: Mask) -> Cells:
        """The cells at a mask."""
        return self if keep.all() else Cells(self.rows[keep], self.values[keep])

    @staticmethod
    def join(parts: Sequence[Cells]) -> Cells:
        """The cells of the parts of one column, sorted by row."""
        rows, values = parts[0]
        if len(parts) > 1:
            is_text = isinstance(values, pd.Categorical)
            join = pd.api.types.union_categoricals if is_text else np.concatenate
            rows = np.concatenate([part.rows for part in parts])
            values = join([part.values for part in parts])
        if (rows[1:] > rows[:-1]).all():
            return Cells(rows, values)
        order = np.argsort(rows, kind="stable")
        return Cells(rows[order], values[order])


@dataclass
class Table(Account):
    """Columns of numbers and of text. A column with both is in both dicts.

    `appended` says that the rows stand in the order in which a logger wrote them,
    unlike those of a table that someone may have sorted or stacked. `spellings` has the
    text of numbers that may be names, like the model "3.10". `nan_or_empty` lists the
    columns in which a logged NaN looks like an empty cell. `first` is the leftmost.
    A known writer declares its `step` and `clock`, and then no column's job is guessed.
    """

    size: int = 0
    numbers: dict[str, Cells] = field(default_factory=dict)
    texts: dict[str, Cells] = field(default_factory=dict)
    appended: bool = False
    spellings: dict[str, Cells] = field(default_factory=dict)
    nan_or_empty: list[str] = field(default_factory=list)
    first: str = ""
    step: str | None = None
    clock: str | None = None

    @property
    def names(self) -> list[str]:
        """Every column's name."""
        return list(self.numbers | self.texts)

    def add_numbers(self, name: str, cells: Cells) -> None:
        """Fill some empty cells of a column."""
        held = [self.numbers[name]] if name in self.numbers else []
        self.numbers[name] = Cells.join([*held, cells])

    def fill_with_nan(self, name: str) -> None:
        """Take a column's empty cells for logged NaNs."""
        cells = self.numbers.get(name, Cells(np.arange(0), np.zeros(0)))
        self.numbers[name] = Cells(np.arange(self.size), cells.dense(self.size))

    def count_numbers(self, name: str) -> int:
        """How many numbers a column holds, with those of each distinct "[1, 2]"."""
        count = len(self.numbers[name].rows) if name in self.numbers else 0
        texts = self.texts[name].values.categories if name in self.texts else ()
        return count + sum(text.count(",") + 1 for text in texts if _LIST.match(text))

    def drop_rows(self, rows: Codes) -> None:
        """Remove some rows, given in rising order, and close the gaps."""
        for columns in (self.numbers, self.texts, self.spellings):
            for name, cells in list(columns.items()):
                kept, values = cells.where(~np.isin(cells.rows, rows))
                columns[name] = Cells(kept - rows.searchsorted(kept), values)
                if not len(kept):
                    del columns[name]
        self.size -= len(rows)

    def make_text(self, name: str) -> None:
        """Turn a column's numbers into text."""
        labels = self.pop_labels(name)
        self.texts[name] = Cells(np.arange(self.size), labels).where(labels.notna())

    def pop_labels(self, name: str) -> pd.Categorical:
        """Take a column out as identifiers."""
        labels = self.labels(name)
        for columns in (self.numbers, self.texts, self.spellings):
            columns.pop(name, None)
        return labels

    def labels(self, name: str) -> pd.Categorical:
        """A column as identifiers, in natural order."""
        numbers, spelled = self.numbers.get(name), self.spellings.get(name)
        if numbers and spelled:
            numbers = numbers.where(~np.isin(numbers.rows, spelled.rows))
        parts = filter(None, (numbers, spelled, self.texts.get(name)))
        rows, labels = Cells.join(
            [Cells(rows, drop_unused(as_categorical(values))) for rows, values in parts]
        )
        codes = np.full(self.size, -1, dtype=labels.codes.dtype)
        codes[rows], found = labels.codes, list(labels.categories)
        are_sorted = not (spelled or name in self.texts)
        return recode(codes, found, found if are_sorted else sorted_labels(found))


class TableBuilder:
    """Collects a table's columns, a block of rows at a time.

    Text that spells a number becomes one.
    """

    def __init__(self) -> None:
        self.decimal = "."
        self.numbers: dict[str, Growing] = defaultdict(lambda: Growing("id"))
        self.texts: dict[str, list[Cells]] = defaultdict(list)
        self.spellings: dict[str, list[Cells]] = defaultdict(list)
        self.in_lists = Counter[str]()  # Numbers in lists, which are no cells.
        self.first = ""

    def add(self, name: str, rows: Codes, values: Any) -> None:
        """Add cells of any type. None is an empty cell, and NaN is a logged number."""
        self.first = self.first or name
        is_array = isinstance(values, np.ndarray) and values.dtype.kind in "fiub"
        kinds = set() if is_array else set(map(type, values))
        if all(issubclass(kind, _NUMBER_TYPES) for kind in kinds):
            self._add_numbers(name, rows, _floats(values))
        elif kinds == {str}:
            self.add_text(name, rows, *pd.factorize(np.array(values, dtype=object)))
        else:
            values = self._unboxed(name, values) if kinds & LISTS else values
            cells = np.array([_scalar(value) for value in values], dtype=object)
            number = np.array([type(cell) is float for cell in cells], dtype=bool)
            text = np.array([type(cell) is str for cell in cells], dtype=bool)
            self._add_numbers(name, rows[number], cells[number].astype(float))
            self.add_text(name, rows[text], *pd.factorize(cells[text]))

    def add_text(self, name: str, rows: Codes, codes: Codes, found: Any) -> None:
        """Add the cells `found[codes]`, looking at each distinct text once."""
        self.first = self.first or name
        if self.is_verbatim(name):
            lossy = [x if _LOSSY.fullmatch(x) else "" for x in map(str.strip, found)]
            add_labels(self.spellings[name], rows, codes, lossy)
        if self.decimal == "." and (plain := _plain_numbers(found)) is not None:
            self._add_numbers(name, rows, plain[codes])
            return
        words = [unicodedata.normalize("NFC", text.strip()) for text in found]
        parsed = [parse_number(word, self.decimal) for word in words]
        if any(map(_LONG_LIST.fullmatch, words)):  # As "[64, 64]" is, so is "[64]".
            pairs = zip(words, parsed, strict=True)
            parsed = [None if w.startswith(("[", "(")) else n for w, n in pairs]
        number = np.array([value is not None for value in parsed], dtype=bool)[codes]
        self._add_numbers(name, rows[number], np.array(parsed, float)[codes[number]])
        texts = [w if n is None else "" for w, n in zip(words, parsed, strict=True)]
        if any(texts):
            add_labels(self.texts[name], rows, codes, texts)

    def is_verbatim(self, name: str) -> bool:
        """Whether a column is to come as text. As a number, "3.10" would be "3.1"."""
        return is_identifier_name(name) and "seed" not in name.casefold()

    def finish(self, size: int, *, appended: bool = False) -> Table:
        """The table of all that was added."""
        table = Table(size, appended=appended, first=self.first)
        for name in list(self.numbers):
            table.numbers[name] = Cells.join([Cells(*self.numbers.pop(name).arrays())])
        for name in [name for name, parts in self.texts.items() if parts]:
            table.texts[name] = Cells.join(self.texts.pop(name))
        for name, count in self.in_lists.items():
            why = "a point is one number"
            table.leave_out(f"the lists in {name!r}", why, numbers=count)
        for name, parts in self.spellings.items():
            if parts and name in table.numbers:
                table.spellings[name] = Cells.join(parts)
        return table

    def _unboxed(self, name: str, values: Any) -> Any:
        """The cells with [1.5] as 1.5, if all their lists are so. Else count those."""
        lists = [v for v in values if type(v) in LISTS and getattr(v, "ndim", True)]
        numeric = [v for v in lists if len(v) and isinstance(v[0], _NUMBER_TYPES)]
        is_curve = len(lists) > 1 or name in self.numbers
        if is_curve and sum(map(len, numeric)) == len(numeric) == len(lists):
            return [v[0] if type(v) in (list, tuple) else v for v in values]
        is_setting = SETTING_LIST.fullmatch(name)
        self.in_lists[name] += 0 if is_setting else sum(map(len, numeric))
        return values

    def _add_numbers(self, name: str, rows: Codes, values: Floats) -> None:
        if len(rows):
            self.numbers[name].extend(rows, values)


def recurs(values: Any) -> bool:
    """Whether values come again, as those that name runs do."""
    return len(pd.unique(values)) <= _MOSTLY_NEW * len(values)


def words_in(cells: Cells) -> Cells:
    """The text cells that say more than "no value"."""
    blanks = list(filter(is_blank, cells.values.categories.tolist()))
    return cells.where(~among(cells.values, blanks)) if blanks else cells


def add_labels(parts: list[Cells], rows: Codes, codes: Codes, texts: list[str]) -> None:
    """Add the cells `texts[codes]` that are not empty."""
    labels = recode(codes, texts, list(dict.fromkeys(filter(None, texts))))
    if len((cells := Cells(rows, labels).where(labels.codes >= 0)).rows):
        parts.append(cells)


def _plain_numbers(texts: Any) -> Floats | None:
    """The numbers, if every text is one as Python spells it."""
    try:
        numbers = np.fromiter(map(float, texts), dtype=np.float64, count=len(texts))
    except ValueError:
        return None
    return None if "_" in "".join(texts) else numbers


def _floats(values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except OverflowError:
        return np.array([str(value * 1) for value in values], dtype=np.float64)


def _scalar(value: Any) -> float | str | None:
    """A cell as a number or text; None if it is empty or is neither, like a list."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, _NUMBER_TYPES):
        return float(_floats([value])[0])
    if isinstance(value, date):
        return None if value is pd.NaT else value.isoformat()
    if hasattr(value, "__float__") and set(getattr(value, "shape", ())) <= {1}:
        return float(value.item() if hasattr(value, "item") else value)
    return None


class Growing:
    """Parallel columns, of the types that some type codes give."""

    def __init__(self, types: str) -> None:
        self._columns = [(bytearray(), np.dtype(code)) for code in types]

    def __len__(self) -> int:
        return len(self.arrays()[0])

    def extend(self, *columns: np.ndarray) -> None:
        """Add rows at the end. No array from `arrays` may still be in use."""
        for (held, kind), values in zip(self._columns, columns, strict=True):
            held.extend(np.ascontiguousarray(values, kind).data)

    def arrays(self) -> list[np.ndarray]:
        """The columns, without a copy."""
        return [np.frombuffer(held, kind) for held, kind in self._columns]
