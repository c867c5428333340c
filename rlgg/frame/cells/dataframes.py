"""Tables from pandas and polars frames, and frames that are tidy already."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from .. import names
from ..categories import as_categorical, as_label
from ..runs import whole_if_possible
from ..schema import REQUIRED, identifiers
from .records import add_records
from .table import Table, TableBuilder


def is_frame(data: Any) -> bool:
    """Whether data is a pandas or polars frame, found without importing polars."""
    polars = type(data).__module__.startswith("polars") and hasattr(data, "lazy")
    return polars or isinstance(data, pd.DataFrame)


def is_tidy(data: Any) -> bool:
    """Whether data is a frame as `read` and `tidy` make them, perhaps since edited."""
    return (
        isinstance(data, pd.DataFrame)
        and data.columns.is_unique
        and set(REQUIRED) <= set(data.columns)
        and all(isinstance(data[n].dtype, pd.CategoricalDtype) for n in REQUIRED[:2])
        and all(data[name].dtype.kind in "iufb" for name in REQUIRED[2:])
        and not any(data[name].hasnans for name in REQUIRED[:3])
    )


def conform(frame: pd.DataFrame) -> pd.DataFrame:
    """A tidy frame with each column in its proper type; itself if all of them are."""
    changed: dict[str, Any] = {}
    for name in ("run", "metric", *identifiers(frame)):
        column = frame[name]
        if column.dtype.kind in "fmM" and column.iloc[:10_000].nunique() > 1000:
            continue  # A measurement that the user added, not an identifier.
        if (labels := as_categorical(column)) is not column.array:
            changed[name] = labels
    if frame["value"].dtype != np.float64:
        changed["value"] = frame["value"].to_numpy(dtype=float, na_value=np.nan)
    steps = whole_if_possible(frame["step"].to_numpy())
    if steps.dtype != frame["step"].dtype:
        changed["step"] = steps
    result = frame.copy(deep=False) if changed else frame
    for name, values in changed.items():
        result[name] = values
    return result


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
    table = replace(builder.finish(len(frame)), nan_or_empty=floats)
    _restore_lone_nans(table)
    return table


def _restore_lone_nans(table: Table) -> None:
    """Keep the NaNs of a wide frame's only metric, whose rows have no other use.

    But where NaN follows most of its values, the column was cut from a sparse log.
    """
    value = names.first_named(table.nan_or_empty, names.VALUE_KEYS)
    metrics = {*table.numbers, *table.nan_or_empty}
    metrics = {n for n in metrics if n == value or not names.may_shape_table(n)}
    name = metrics.pop() if len(metrics) == 1 else ""
    is_long = value and names.first_named(table.texts, names.METRIC_KEYS)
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
        add_records(builder, rows, [{name: value} for value in values])
    else:
        builder.add(name, rows, values)
