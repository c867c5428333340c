"""Parquet: a stored tidy frame, or any wide or long table."""

from __future__ import annotations

import pandas as pd

from ...frame.dataframes import pandas_table
from ...frame.errors import InputError
from ...frame.runs import Run
from ..files import LogFile
from ..request import Request
from ..store import PARQUET_KEY, import_pyarrow, restore

RANK = 32


def claims(log: LogFile) -> bool:
    """The format's magic bytes."""
    return log.head.startswith(b"PAR1")


def read(log: LogFile, request: Request) -> list[Run] | pd.DataFrame:
    """The stored frame as it was, or the runs of another table."""
    pyarrow = import_pyarrow()
    try:
        with log.seekable() as file:
            source = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
            stored = (source.schema_arrow.metadata or {}).get(PARQUET_KEY)
            samples = {"prompt", "completion", "messages"} & set(
                source.schema_arrow.names
            )
            if samples and not stored and not log.named:
                return []  # A data set.
            content = source.read()
            content.validate(full=True)
            frame = content.to_pandas(ignore_metadata=bool(stored))
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The Parquet file is damaged or cut off ({error}).") from None
    if stored:
        return restore(frame, stored)
    table = pandas_table(frame)
    # Unlike pandas, Parquet tells a logged NaN from an empty cell.
    for name in table.numbers.keys() & set(content.column_names):
        column = content[name]
        if pyarrow.types.is_floating(column.type):
            rows = column.is_valid().to_numpy().nonzero()[0]
            if len(rows) > len(table.numbers[name].rows):
                values = column.drop_null().to_numpy().astype(float)
                table.numbers[name] = table.numbers[name]._replace(
                    rows=rows, values=values
                )
    return request.runs_of_table(table, log)
