"""Tell which runs have changed, so that only those are read again."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .files import LogFile
from .find.layout import Job, group_files
from .find.sources import list_source
from .find.trackers import FetchedRun, fragments_of
from .trackers import CacheChoice

Stamps = dict[str, Hashable]

# Samples, rollouts and configs are read too, though they belong to no job.
_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".parquet", ".eval")


def stamps_of(source: Any, cache: CacheChoice, notes: list[str]) -> Stamps:
    """For each file that a source may read, a value that changes when the file does."""
    if not isinstance(source, str):
        return _stamps(source.fetch(cache, notes))
    listing = list_source(source, {}, notes)
    others = [f.file for f in listing.files if f.file.suffix in _DATA_SUFFIXES]
    return _stamps(others + [f for job in group_files(listing) for f, _ in job.files])


def _stamps(logs: Iterable[LogFile]) -> Stamps:
    files = []
    for file in logs:
        files += [file, *fragments_of(file)]
        if file.suffix in (".db", ".sqlite", ".sqlite3"):
            files.append(file.beside(f"{file.name}-wal"))  # New rows go here first.
    return {file.absolute: _stamp(file) for file in files}


def _stamp(file: LogFile) -> Hashable:
    if isinstance(file, FetchedRun):
        return repr(file)  # It has the checksums, the name and the config.
    with suppress(OSError):
        if file.fs:
            return file.fs.ukey(file.path)
        status = Path(file.absolute).stat()
        return status.st_size, status.st_mtime_ns, status.st_ino
    return None


class RememberingExecutor:
    """An executor for `read` that keeps each job's outcome until its files change.

    Other jobs go to `pool`, or without one are done when their result is asked for.
    """

    def __init__(self) -> None:
        self.pool: Executor | None = None
        self._known: dict[Hashable, tuple[Stamps, Any]] = {}
        self._asked: set[Hashable] = set()

    def submit(self, work: Callable[[Job], Any], job: Job) -> Any:
        key = repr(work), repr(job)
        self._asked.add(key)
        # The stamps are taken first, so that a write during the reading is not missed.
        stamps = _stamps(file for file, _ in job.files)
        if key in self._known and self._known[key][0] != stamps:
            del self._known[key]
        pool = None if key in self._known else self.pool
        future = pool.submit(work, job) if pool else None

        def result() -> Any:
            if key not in self._known:
                self._known[key] = stamps, future.result() if future else work(job)
            outcome = self._known[key][1]  # `read` uses it up, but for its job.
            return copy.deepcopy(outcome, {id(outcome.job): job})

        return SimpleNamespace(result=result, cancel=lambda: future and future.cancel())

    def forget_the_rest(self) -> None:
        """Drop the outcomes that nobody has asked for since the last call."""
        for key in self._known.keys() - self._asked:
            del self._known[key]
        self._asked.clear()
