"""Open an SQLite database to read it, and leave no file beside it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ..files import LogFile

if TYPE_CHECKING:
    import sqlite3


def is_database(log: LogFile) -> bool:
    return log.head.startswith(b"SQLite format 3\0")


@contextmanager
def open_database(log: LogFile) -> Iterator[sqlite3.Connection]:
    """The database at one moment. Damage that shows in the block is an InputError."""
    import sqlite3

    is_local = not (log.fs or log.gzipped)
    # Even to read in write-ahead mode, SQLite would make files beside the store.
    idle = log.head[18:19] == b"\2" and not Path(f"{log.absolute}-wal").exists()
    options = "mode=ro&immutable=1" if idle else "mode=ro"
    uri = f"{Path(log.absolute).as_uri()}?{options}" if is_local else ":memory:"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as store:
            if not is_local:
                data = log.cache["database"] = log.cache.get("database") or log.read()
                # Bytes 18 and 19 may ask for a write-ahead log, which memory has not.
                store.deserialize(data[:18] + b"\1\1" + data[20:])
            store.execute("BEGIN")
            yield store
    except InputError:
        raise
    except (sqlite3.Error, ValueError, TypeError, MemoryError) as error:
        raise InputError(f"The database cannot be read ({error}).") from None


def columns_of(store: sqlite3.Connection, table: str) -> set[str]:
    """The names of a table's columns; none if there is no such table."""
    rows = store.execute("SELECT name FROM pragma_table_info(?)", [table])
    return {name for (name,) in rows}
