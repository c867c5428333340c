"""Parquet tables, and tidy frames stored so that `read` gives them back equal.

Beside the columns, a stored frame holds a JSON object with the format's version, the
frame's attrs, the order of its categories and the types of its numbers. Parquet has it
in its metadata. CSV has it in the first row of one more column, where no other reader
trips on it.
"""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from ...atomic import open_whole
from ...errors import InputError
from ...frame.categories import as_categorical, constant, recode
from ...frame.cells.records import frame_table
from ...frame.cells.table import Cells
from ...frame.csv_text import escape_formulas, unescape
from ...frame.runs import Run, conform, is_tidy
from ...frame.tidy import tidy
from ..decode import text
from ..files import CHUNK, LogFile, too_large, unpacked_limit
from ..tables.delimited import EXACT_FLOATS
from ..tables.request import Request
from .json_files import SAMPLE_KEYS

VERSION = 1
PARQUET_KEY = b"rlgg"
CSV_COLUMN = "_rlgg"
_NUMBER_COLUMNS = ["step", "value", "wall_time", "attempt"]


def import_pyarrow() -> Any:
    """pyarrow, which is optional."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install pyarrow.") from None
    return pyarrow


def write_tidy(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a tidy frame to a .parquet or .csv file, whole or not at all."""
    writers = {".parquet": _write_parquet, ".csv": _write_csv}
    if (write := writers.get(Path(path).suffix.lower())) is None:
        raise InputError(f"{os.fspath(path)!r} must end in .parquet or .csv.")
    frame = tidy(frame)
    labels = [n for n in frame if isinstance(frame[n].dtype, pd.CategoricalDtype)]
    about = {
        "version": VERSION,
        "attrs": frame.attrs,
        "columns": list(frame.columns),
        "types": {name: str(frame[name].dtype) for name in frame if name not in labels},
        "categories": {name: list(frame[name].cat.categories) for name in labels},
    }
    with open_whole(path) as file:
        write(frame, json.dumps(about, default=str), file)


def _write_parquet(frame: pd.DataFrame, about: str, file: BinaryIO) -> None:
    arrow = import_pyarrow()
    # Not from_pandas, which would store a logged NaN as a missing value.
    columns = {
        name: column.to_numpy() if isinstance(column.dtype, np.dtype) else column
        for name, column in frame.items()
    }
    table = arrow.table(columns, metadata={PARQUET_KEY: about})
    arrow.parquet.write_table(table, file, compression="zstd", write_page_checksum=True)


def _write_csv(frame: pd.DataFrame, about: str, file: BinaryIO) -> None:
    names = list(dict.fromkeys(["run", "metric", *frame.columns]))
    safe = escape_formulas(frame[names]).reset_index(drop=True)
    safe[CSV_COLUMN] = pd.Series(constant(about, len(safe[:1])))
    if safe["value"].hasnans:  # An empty cell would say that nothing was logged.
        safe["value"] = safe["value"].astype(object).fillna("nan")
    safe.to_csv(file, index=False, lineterminator="\r\n")


@contextmanager
def _refusing(what: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn the errors that a damaged file causes into one InputError."""
    kinds += ValueError, TypeError, KeyError
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{what} is damaged or cut off ({error}).") from None


def is_parquet(log: LogFile) -> bool:
    """The format's magic bytes."""
    return log.head.startswith(b"PAR1")


@contextmanager
def open_parquet(log: LogFile, **options: Any) -> Iterator[Any]:
    """pyarrow's ParquetFile, with its checksums on."""
    arrow = import_pyarrow()
    with log.seekable() as f, _refusing("The file", arrow.ArrowException, OSError):
        yield arrow.parquet.ParquetFile(f, page_checksum_verification=True, **options)


def parquet_records(log: LogFile) -> Iterator[dict[str, Any]]:
    """The rows, with few in memory at once, for they may hold long texts."""
    with open_parquet(log, buffer_size=CHUNK, pre_buffer=False) as source:
        for batch in source.iter_batches(batch_size=500, use_threads=False):
            yield from batch.to_pylist()


def read_parquet(log: LogFile, request: Request) -> list[Run] | pd.DataFrame:
    """The stored frame as it was, or the runs of another table."""
    arrow = import_pyarrow()
    with open_parquet(log) as source:
        schema = source.schema_arrow
        if about := (schema.metadata or {}).get(PARQUET_KEY):
            batches = source.iter_batches()
            if request.metrics is not None:
                batches = (_wanted_rows(batch, request) for batch in batches)
            content = arrow.Table.from_batches(batches, schema)
            content.validate(full=True)
            return _restored(content.to_pandas(ignore_metadata=True), about)
        if not log.named and SAMPLE_KEYS.intersection(schema.names):
            return []  # A data set.
        _check_size(source.metadata, log)
    # As a dictionary, a long text that fills a column is held once.
    texts = [field.name for field in schema if field.type in ("string", "large_string")]
    with open_parquet(log, read_dictionary=texts) as source:
        content = source.read()
        content.validate(full=True)
        frame = content.to_pandas()
    table = frame_table(frame)
    for name, column in zip(schema.names, content.columns, strict=True):
        # Unlike pandas, Parquet tells a logged NaN from an empty cell.
        if name in table.numbers and arrow.types.is_floating(column.type):
            rows = np.flatnonzero(column.is_valid().to_numpy())
            if len(rows) > len(table.numbers[name].rows):
                values = column.drop_null().to_numpy().astype(float)
                table.numbers[name] = Cells(rows, values)
    return request.runs_of_table(table, log)


def _check_size(about: Any, log: LogFile) -> None:
    """Refuse a table that is far larger than its file, at eight bytes a cell."""
    groups = map(about.row_group, range(about.num_row_groups))
    columns = [group.column(i) for group in groups for i in range(group.num_columns)]
    size = sum(max(8 * c.num_values, c.total_uncompressed_size) for c in columns)
    with log.open() as file:
        if size > (limit := unpacked_limit(file.seek(0, io.SEEK_END))):
            raise too_large(limit, "Load it with pandas, and give that to rl.tidy.")


def _wanted_rows(batch: Any, request: Request) -> Any:
    metric = batch["metric"].dictionary_encode()
    keys = metric.dictionary.to_pylist()
    request.seen.update(keys)
    wanted = np.array([request.wants(key) for key in keys], dtype=bool)
    return batch.filter(wanted[metric.indices.to_numpy()])


def is_stored_csv(log: LogFile) -> bool:
    """A header that starts as a tidy frame's and ends with the format's column."""
    header = text.head_text(log, 20_000).partition("\n")[0].replace('"', "")
    return header.startswith("run,metric,") and header.endswith(f",{CSV_COLUMN}")


def read_stored_csv(log: LogFile, request: Request) -> pd.DataFrame:
    """The frame as it was stored."""
    data = b"".join(text.chunks(log))
    data = data[: data.rfind(b"\n") + 1]  # Every stored row has its newline.
    with _refusing("The stored frame", OverflowError):
        header = pd.read_csv(io.BytesIO(data), nrows=0).columns
        numbers = header.intersection(_NUMBER_COLUMNS)
        frame = pd.read_csv(
            io.BytesIO(data),
            dtype=dict.fromkeys(header.difference(numbers), object),
            keep_default_na=False,
            na_values={k: ["", "nan"] if k in numbers else [""] for k in header},
            low_memory=False,
            **EXACT_FLOATS,
        )
        if not isinstance(frame.index, pd.RangeIndex):
            raise ValueError("its rows do not fit its header")
        about = frame.pop(CSV_COLUMN).dropna()
    for name in frame.columns.difference(numbers):
        # A spreadsheet may have taken the apostrophe from some cells of one name.
        cells = as_categorical(frame[name])
        names = list(map(unescape, cells.categories))
        frame[name] = recode(cells.codes, names, list(dict.fromkeys(names)))
    return _restored(frame.rename(columns=unescape), next(iter(about), None))


def _restored(frame: pd.DataFrame, description: str | bytes | None) -> pd.DataFrame:
    """The tidy frame that a file's columns and its description stand for."""
    with _refusing("The stored frame", AttributeError, RecursionError):
        about: Any = json.loads(description) if description else {"version": VERSION}
        if about["version"] > VERSION:
            raise InputError(
                f"It is in version {about['version']} of rlgg's format, and this "
                f"release reads up to version {VERSION}. Upgrade rlgg to open it."
            )
        for name, order in about.get("categories", {}).items():
            if name in frame:
                frame[name] = _in_order(frame[name], order)
        for name, kind in about.get("types", {}).items():
            if name in frame and kind in ("float64", "float32", "int32", "int64"):
                frame[name] = _typed(frame[name], kind)
        if not len(frame):
            frame = frame.astype({"step": np.int64, "value": np.float64})
        if set(about.get("columns", ())) == set(frame.columns):
            frame = frame[about["columns"]]
        frame.attrs = dict(about.get("attrs", {}))
        if not is_tidy(frame):
            raise ValueError("a run, metric or step is missing")
    return conform(frame)


def _typed(column: pd.Series, kind: str) -> pd.Series:
    """Numbers in their stored type, unless they were edited and no longer fit it."""
    numbers = column if column.name in _NUMBER_COLUMNS else column.astype(float)
    typed = numbers.astype(np.dtype(kind))
    return typed if typed.astype(float).equals(numbers.astype(float)) else numbers


def _in_order(column: pd.Series, order: list[str]) -> pd.Categorical:
    labels = as_categorical(column)
    if "" in order and "" not in labels.categories:
        labels = labels.add_categories([""]).fillna("")
    names = list(labels.categories)
    return recode(labels.codes, names, list(dict.fromkeys([*order, *names])))
