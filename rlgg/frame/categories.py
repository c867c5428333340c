"""Identifier columns: categories of strings, handled by their codes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .schema import sorted_labels

Codes = NDArray[Any]  # A whole number for each row, which stands for its label.
Mask = NDArray[np.bool_]
K = TypeVar("K")
T = TypeVar("T")


def as_label(value: object) -> str:
    """A value as an identifier's text: seed 1.0 is "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value)) if abs(float(value)) < 1e16 else str(value)
    return str(value)


def from_codes(codes: Codes, names: Sequence[str]) -> pd.Categorical:
    """A categorical of strings, where the code -1 is a missing value."""
    categories: Any = pd.Index(list(names), dtype=str)
    return pd.Categorical.from_codes(codes, categories, validate=False)


def constant(label: str, size: int) -> pd.Categorical:
    """A column that has one label throughout."""
    return from_codes(np.zeros(size, np.int8), [label])


def code_type(count: int) -> np.dtype[Any]:
    """The integer type that pandas uses for the codes of so many categories."""
    return np.min_scalar_type(-count - 2)


def recode(codes: Codes, names: Sequence[Any], order: Sequence[str]) -> pd.Categorical:
    """The categorical whose values are `names[codes]`, with categories in `order`."""
    place = {name: i for i, name in enumerate(order)}
    table = [place.get(name, -1) for name in names]
    if table != list(range(len(table))):
        codes = np.array([*table, -1], dtype=code_type(len(order)))[codes]
    return from_codes(codes, order)


def as_categorical(values: Any) -> pd.Categorical:
    """Any column as strings, in its own category order or else in natural order."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        given: Any = values.array if isinstance(values, pd.Series) else values
        if all(isinstance(name, str) for name in given.categories.tolist()):
            return given
        names = [as_label(name) for name in given.categories]
        return recode(given.codes, names, list(dict.fromkeys(names)))
    codes, found = pd.factorize(values)
    names = [as_label(name) for name in found]
    if values.dtype.kind in "iuf":
        return recode(codes, names, [names[i] for i in np.argsort(found)])
    return recode(codes, names, sorted_labels(names))


def used_names(column: pd.Categorical) -> list[str]:
    """The categories that occur, in order. Only the column's changes are looked at."""
    codes = column.codes
    seen = np.zeros(len(column.categories) + 1, dtype=bool)
    seen[codes[:1]] = True
    seen[codes[1:][codes[1:] != codes[:-1]]] = True
    return column.categories[seen[:-1]].tolist()


def drop_unused(column: pd.Categorical) -> pd.Categorical:
    """Like `remove_unused_categories`, without sorting the rows."""
    names = used_names(column)
    if len(names) == len(column.categories):
        return column
    return recode(column.codes, list(column.categories), names)


def among(column: pd.Categorical, names: Sequence[str]) -> Mask:
    """Which rows hold one of the names."""
    wanted = np.append(column.categories.isin(names), False)
    if wanted.sum() == 1:
        return column.codes == int(wanted.argmax())
    return wanted[column.codes]


def numbered(table: pd.DataFrame, columns: Iterable[str], *more: Codes) -> Codes:
    """A number for each distinct row of some columns and more codes, in their order."""
    codes = [as_categorical(table[name]).codes for name in columns]
    return combine([*codes, *more], len(table))


def combine(columns: Iterable[Codes], size: int = 0) -> Codes:
    """Number the distinct rows of some columns of codes, in sorted order.

    The `size` is needed where there may be no column.
    """
    columns = list(columns)
    groups = np.zeros(len(columns[0]) if columns else size, dtype=np.int64)
    for codes in columns:
        if len(codes) and codes.min() != codes.max():
            pairs = groups * (int(codes.max()) + 2) + codes + 1
            if pairs.max() < 4 * len(codes):
                groups = (np.cumsum(np.bincount(pairs) > 0) - 1)[pairs]
            else:
                groups = pd.factorize(pairs, sort=True)[0]
    return groups


def is_fixed(codes: Codes, groups: Codes) -> bool:
    """Whether a column has one value in each group, of those that `combine` made."""
    return combine([groups, codes]).max() == groups.max()


def places(groups: Codes) -> Codes:
    """Each row's place in its group, from 0."""
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def stable_order(groups: Codes) -> Codes:
    """The rows, group by group. numpy sorts small integers in linear time."""
    return groups.astype(code_type(int(groups.max(initial=0)))).argsort(kind="stable")


def stretch_starts(columns: Iterable[Codes], size: int) -> Codes:
    """The rows that begin a stretch in which all columns keep their code."""
    changes = np.zeros(size, dtype=bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)


def members(groups: Codes) -> list[Codes]:
    """The rows of each group that has any. Those with -1 are in none."""
    order = stable_order(groups)
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.split(order, starts)[1:]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Items by a key, in the order in which they come."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
