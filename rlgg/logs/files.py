"""A log file, local or remote, plain or gzipped: as bytes, archive or database."""

from __future__ import annotations

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ..errors import InputError, without_secrets
from ..frame.decisions import Account

if TYPE_CHECKING:
    import sqlite3

CHUNK = 1 << 20
HEAD = 1 << 17
# A gzipped file may unpack to this size, or to so many times its own if that is more.
UNPACKED_FLOOR = 256 << 20
UNPACKED_RATIO = 200
_ZIP_FAULTS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
_CONTENT_FAULTS = ValueError, KeyError, TypeError, SyntaxError


@dataclass
class LogFile(Account):
    """A path with "/" between its parts, on an fsspec file system or else on disk.

    Readers add to `notes` whatever they skip, and `read` gives the warnings. That
    way they also come back from another process.
    """

    path: str
    fs: Any = None
    named: bool = False  # Whether the user named this file, or it was found.
    base: Path = field(default_factory=Path.cwd)  # A worker may run in another folder.
    cache: dict[str, Any] = field(default_factory=dict)  # What formats share.
    cut_short: bool = False  # Set once a gzip stream is found to have no end.
    content: bytes | None = None  # Of a pipe, which can be read only once.
    advice: str = ""  # How it might be read, if it gave nothing.

    # What the source says about the file.
    matched: bool = False  # Whether a pattern asked for its extension.
    wanted: bool = False  # Whether its run has no log in a trainer's format.
    step: float | None = None  # From `{step}` in the pattern.
    branch: str = ""  # The key that `add_scalars` put in its folder's name.
    metric: str = "value"  # What it measures, if it holds bare numbers.
    steps: LogFile | None = None  # The array beside it that holds their steps.

    # The options of `read` that say how its text is to be taken.
    encoding: str | None = None
    columns: Sequence[str] = ()
    templates: Sequence[str] = ()
    options_used: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        if self.fs is None:
            return self.path
        return without_secrets(self.fs.unstrip_protocol(self.path))

    @property
    def asked_for(self) -> bool:
        """Whether even a format that other files are easily taken for may be read."""
        return self.named or self.matched or self.wanted

    @property
    def name(self) -> str:
        """The file's name, without ".gz"."""
        path = without_secrets(self.path) if self.fs else self.path
        return path.rpartition("/")[2].removesuffix(".gz")

    @property
    def stem(self) -> str:
        """The name without its suffix."""
        return self.name[: len(self.name) - len(self.suffix)]

    @property
    def suffix(self) -> str:
        """The name's ending in lower case, as in ".csv"."""
        stem, _, ending = self.name.rpartition(".")
        return f".{ending.lower()}" if stem and ending.isalpha() else ""

    @property
    def absolute(self) -> str:
        """The path, the same however a source spells it."""
        if self.fs:
            return self.path
        return os.path.normpath(self.base / self.path).replace(os.sep, "/")

    def beside(self, relative: str) -> LogFile:
        """Another file, by its path from this one's folder."""
        folder, slash, _ = self.path.rpartition("/")
        return LogFile(folder + slash + relative, self.fs, base=self.base)

    def open(self, read_ahead: int = 16 * CHUNK) -> BinaryIO:
        """The bytes as they are stored."""
        if self.fs:
            return self.fs.open(self.path, "rb", block_size=read_ahead)
        self.drain()
        if self.content is not None:
            return io.BytesIO(self.content)
        return (self.base / self.path).open("rb")

    def drain(self) -> None:
        """Hold all that comes through a pipe which the user named."""
        if self.named and not self.fs and self.content is None:
            path = self.base / self.path
            self.content = path.read_bytes() if path.is_fifo() else None

    def exists(self) -> bool:
        """Whether it is a plain file. Opening a pipe would wait for its writer."""
        if self.fs:
            return self.fs.isfile(self.path)
        return (self.base / self.path).is_file()

    def small_text(self) -> str:
        """A small file of settings as text, which is empty if the file is not there."""
        with suppress(OSError):
            if self.fs or self.exists():
                with self.open() as file:
                    return file.read(CHUNK).decode(errors="replace")
        return ""

    def seekable(self) -> BinaryIO:
        """The unpacked bytes, for a reader that jumps about."""
        return io.BytesIO(self.read()) if self.gzipped else self.open()

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        """The file as a zip archive whose size and checksums are sound."""
        try:
            with self.seekable() as file, zipfile.ZipFile(file) as zipped:
                if sum(member.file_size for member in zipped.filelist) > UNPACKED_FLOOR:
                    raise too_large(UNPACKED_FLOOR)
                if zipped.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
                yield zipped
        except InputError:
            raise
        except (*_ZIP_FAULTS, *_CONTENT_FAULTS) as error:
            raise InputError(f"The archive is damaged or cut off ({error}).") from None

    @cached_property
    def _start(self) -> bytes:
        with self.open(HEAD) as file:
            return file.read(HEAD)

    @property
    def gzipped(self) -> bool:
        """Whether the content is a gzip stream, whatever the name says."""
        return self._start.startswith(b"\x1f\x8b\x08")

    @cached_property
    def head(self) -> bytes:
        """The first bytes, from which the format is told."""
        if not self.gzipped:
            return self._start
        # A bomb is refused, and a bad checksum found, before anything is parsed.
        head = b""
        for chunk in self._unpacked():
            head += chunk[: HEAD - len(head)]
        return head

    def chunks(self) -> Iterator[bytes]:
        """The unpacked content, a piece at a time."""
        if len(self.head) < HEAD:
            yield self.head
        elif self.gzipped:
            yield from self._unpacked()
        else:
            with self.open() as file:
                yield from iter(lambda: file.read(CHUNK), b"")

    def read(self) -> bytes:
        """The whole unpacked content."""
        return b"".join(self.chunks())

    def _unpacked(self) -> Iterator[bytes]:
        with self.open() as file:
            packed = file.seek(0, io.SEEK_END)
            limit = unpacked_limit(packed)
            file.seek(0)
            stream, size, pending = gzip.GzipFile(fileobj=file), 0, bytearray()
            try:
                while piece := stream.read1(CHUNK):
                    size += len(piece)
                    if size > limit:
                        raise too_large(limit, "If it is a log, unpack it first.")
                    pending += piece
                    if len(pending) >= CHUNK:
                        yield bytes(pending)
                        pending.clear()
            except (gzip.BadGzipFile, zlib.error, EOFError) as error:
                # A whole stream ends with its size. If that is there, this one was
                # not cut short but garbled, and what came out cannot be trusted.
                file.seek(max(0, packed - 4))
                stated = int.from_bytes(file.read(4), "little")
                is_whole = stated and abs(stated - size % 2**32) < 2**16 + size // 100
                if is_whole or not isinstance(error, EOFError):
                    raise InputError(
                        f"Its gzip data is damaged ({error}). Copy the file again."
                    ) from None
                self.cut_short = True
            yield bytes(pending)


def unpacked_limit(packed: int) -> int:
    """How many bytes a compressed file of some size may unpack to."""
    return max(UNPACKED_FLOOR, UNPACKED_RATIO * packed)


def too_large(limit: int, fix: str = "Save its curves alone, or as CSV.") -> InputError:
    """The error for a file that unpacks to more than a limit in bytes."""
    return InputError(f"It unpacks to more than {limit >> 20:,} MB, the limit. {fix}")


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
