"""Tables from records, which may be nested, from columns, and from data frames."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from ..categories import Codes, Mask, as_label
from ..names import METRIC_KEYS, VALUE_KEYS, Names, first_named, may_shape_table
from .table import LISTS, Floats, Table, TableBuilder

Records = Iterable[Mapping[Any, Any]]
Block = Sequence[Mapping[Any, Any]]
OfList = Callable[[str, Any], Any] | None
Sift = Callable[[TableBuilder], None]

MAX_DEPTH = 50
MAX_COLUMNS = 200_000
TOO_MANY_KEYS = (
    f"There are more than {MAX_COLUMNS:,} different keys, which is the limit. Log "
    "what changes as a value, not as a part of the key."
)
TOO_DEEP = f"A record is nested more than {MAX_DEPTH} levels deep, which is the limit."
_BLOCK_CELLS = 20_000
_NUMBERS_OR_NONE = {int, float, bool, type(None)}
_MANY = 50  # Records of one shape that are worth converting as a matrix.


def records_table(
    records: Records, after_block: Sift | None = None, of_list: OfList = None
) -> Table:
    """The table of some records, with nested keys joined by "/".

    `of_list` is given each list with its key, and returns what to put in its place.
    """
    builder, size, records = TableBuilder(), 0, iter(records)
    count = 100
    while block := list(islice(records, count)):
        rows = np.arange(size, size + len(block))
        cells = _add_records(builder, rows, block, of_list)
        size += len(block)
        count = max(_MANY, min(4 * count, _BLOCK_CELLS * len(block) // (cells + 1)))
        if len(builder.numbers) + len(builder.texts) > MAX_COLUMNS:
            raise InputError(TOO_MANY_KEYS)
        if after_block:
            after_block(builder)
    return builder.finish(size, appended=True)


def flatten(mapping: Mapping[Any, Any], depth: int = 0) -> dict[str, Any]:
    """A nested dict with its keys joined by "/"."""
    check_depth(depth)
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}/{k}": v for k, v in flatten(value, depth + 1).items()}
        else:
            flat[str(key)] = value
    return flat


def check_depth(depth: int) -> None:
    """Refuse data that is nested beyond the limit, or that holds itself."""
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)


def _add_records(
    builder: TableBuilder, rows: Codes, block: Block, of_list: OfList, above: Names = ()
) -> int:
    """Add records that share their keys together, and return the count of cells."""
    check_depth(len(above))
    prefix = f"{above[-1]}/" if above else ""
    shapes: dict[tuple[Any, ...], list[int]] = {}
    last, members = None, []
    for i, keys in enumerate(map(tuple, block)):
        if keys != last:  # Comparing keys is quicker than hashing them.
            last, members = keys, shapes.setdefault(keys, [])
        members.append(i)
    columns: dict[str, tuple[list[int], list[Any]]] = {}
    count = 0
    for keys, members in shapes.items():
        if prefix and "_type" in keys:
            continue  # An image or a histogram of W&B, whose numbers are not metrics.
        count += len(keys) * len(members)
        if len(members) >= _MANY and (packed := _packed([block[i] for i in members])):
            numbers, gaps = packed
            at = rows[members]
            for k, key in enumerate(keys):
                filled = ~gaps[:, k] if gaps[:, k].any() else slice(None)
                builder.add(f"{prefix}{key}", at[filled], numbers[filled, k])
            continue
        cells = list(chain.from_iterable(block[i].values() for i in members))
        for k, key in enumerate(keys):
            places, values = columns.setdefault(f"{prefix}{key}", ([], []))
            places += members
            values += cells[k :: len(keys)]
    for name, (places, values) in columns.items():
        at, kinds = rows[places], set(map(type, values))
        if of_list and kinds & LISTS:
            values = [of_list(name, v) if type(v) in LISTS else v for v in values]
            kinds = set(map(type, values))
        nested = []
        if any(issubclass(kind, Mapping) for kind in kinds):
            nested = [i for i, value in enumerate(values) if isinstance(value, Mapping)]
            inner = [values[i] for i in nested]
            count += _add_records(builder, at[nested], inner, of_list, [*above, name])
        if len(nested) < len(values):
            builder.add(name, at, values)
    return count


def _packed(records: Block) -> tuple[Floats, Mask] | None:
    """Records of one shape as a matrix, and its cells of None, if they have no text."""
    if not _NUMBERS_OR_NONE.issuperset(map(type, records[0].values())):
        return None
    gaps = np.zeros((len(records), len(records[0])), bool, order="F")
    pack, rows = struct.Struct(f"{gaps.shape[1]}d").pack, list[bytes]()
    for record in records:
        try:
            rows.append(pack(*record.values()))
        except struct.error:
            gaps[len(rows)] = [cell is None for cell in record.values()]
            try:
                rows.append(pack(*[0 if c is None else c for c in record.values()]))
            except struct.error:
                return None
    return np.frombuffer(b"".join(rows)).reshape(gaps.shape), gaps


def is_sequence(value: Any) -> bool:
    """Whether a value is a list, an array or the like."""
    is_one = isinstance(value, str | bytes | Mapping)
    return isinstance(value, Iterable) and not is_one and getattr(value, "ndim", 1) > 0


def columns_table(columns: Mapping[str, Any]) -> Table:
    """The table of columns that may differ in length. One value fills its column."""
    size = max(map(len, filter(is_sequence, columns.values())), default=1)
    builder = TableBuilder()
    for name, values in columns.items():
        cells = values if is_sequence(values) else [values] * size
        builder.add(name, np.arange(len(cells)), cells)
    return builder.finish(size)


def is_frame(data: Any) -> bool:
    """Whether data is a pandas or polars frame, found without importing polars."""
    polars = type(data).__module__.startswith("polars") and hasattr(data, "lazy")
    return polars or isinstance(data, pd.DataFrame)


def category_orders(frame: Any) -> dict[str, list[str]]:
    """The order that the user gave to each of a frame's categorical columns."""
    if not isinstance(frame, pd.DataFrame):
        types = frame.collect_schema().items()
        return {n: list(t.categories) for n, t in types if type(t).__name__ == "Enum"}
    return {
        str(name): [as_label(label) for label in column.cat.categories]
        for name, column in frame.items()
        if isinstance(column.dtype, pd.CategoricalDtype)
    }


def frame_table(frame: Any) -> Table:
    """The table of a pandas frame, or of polars', which tells null from a NaN."""
    if isinstance(frame, pd.DataFrame):
        return _pandas_table(frame)
    frame, builder = frame.lazy().collect(), TableBuilder()
    for column in frame.get_columns():
        rows, filled = column.is_not_null().arg_true().to_numpy(), column.drop_nulls()
        is_number = column.dtype.is_float() or column.dtype.is_integer()
        values = filled.to_numpy() if is_number else filled.to_list()
        _add_objects(builder, column.name, rows.astype(int), values)
    return builder.finish(frame.height)


def _pandas_table(frame: pd.DataFrame) -> Table:
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.dtype.kind in "iu" and "" not in frame:
        frame = frame.reset_index(names="")
    levels = (name if isinstance(name, tuple) else [name] for name in frame.columns)
    headers = ["/".join(str(part) for part in own if part != "") for own in levels]
    if repeated := pd.Index(headers)[pd.Index(headers).duplicated()].tolist():
        raise InputError(f"Two columns are called {listed(repeated)}. Rename one.")
    builder, floats = TableBuilder(), []
    for name, (_, column) in zip(headers, frame.items(), strict=True):
        add_column(builder, name, column, np.arange(len(frame)))
        if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
            floats.append(name)
    table = builder.finish(len(frame))
    table.nan_or_empty = floats
    _restore_lone_nans(table)
    return table


def _restore_lone_nans(table: Table) -> None:
    """Keep the NaNs of a wide frame's only metric, whose rows have no other use.

    But where NaN follows most of its values, the column was cut from a sparse log.
    """
    value = first_named(table.nan_or_empty, VALUE_KEYS)
    metrics = {*table.numbers, *table.nan_or_empty}
    metrics = {n for n in metrics if n == value or not may_shape_table(n)}
    name = metrics.pop() if len(metrics) == 1 else ""
    is_long = value and first_named(table.texts, METRIC_KEYS)
    if is_long or name not in table.nan_or_empty:
        return
    rows = table.numbers[name].rows if name in table.numbers else np.arange(0)
    if table.size and 2 * (np.diff(rows, append=table.size) > 1).sum() <= len(rows):
        table.fill_with_nan(name)


def add_column(builder: TableBuilder, name: str, column: pd.Series, rows: Any) -> None:
    """Add the cells of a pandas column that are not missing."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "iufb":
        plain = isinstance(column.dtype, np.dtype)
        values = column.to_numpy() if plain else column.to_numpy(float, na_value=np.nan)
        filled = np.flatnonzero(values == values)
        if len(filled) < len(rows):
            rows, values = rows.take(filled), values.take(filled)
        builder.add(name, rows, values)
    elif column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        known = column.notna().to_numpy()
        _add_objects(builder, name, rows[known], column[known].tolist())
    else:
        codes, found = pd.factorize(column)
        labels = [as_label(label) for label in found.tolist()]
        if (codes < 0).any():
            rows, codes = rows[codes >= 0], codes[codes >= 0]
        builder.add_text(name, rows, codes, labels)


def _add_objects(builder: TableBuilder, name: str, rows: Any, values: Any) -> None:
    if len(rows) and isinstance(values[0], dict):
        _add_records(builder, rows, [{name: value} for value in values], None)
    else:
        builder.add(name, rows, values)
