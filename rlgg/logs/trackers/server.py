"""Bring a server's runs into the cache, a few at a time. Clients do the talking."""

from __future__ import annotations

import importlib
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from ...errors import InputError, SetupError, counted, listed, without_secrets
from ..find.trackers import FetchedRun, ListedRun
from ..progress import run_all
from .cache import Cache

T = TypeVar("T")
# It gives the files that hold a run's points, and a warning if some are missing.
Download = Callable[[], tuple[dict[str, bytes], str]]

AT_A_TIME = 4
_LONGEST_CAUSE = 160
_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60}


class Filters(dict[str, list[str]]):
    """A run must pass every filter, by having any one of its values."""

    @staticmethod
    def parse(query: str, known: Collection[str], strict: bool = True) -> Filters:
        """The filters after an address's "?". A plus sign stays one, as in 1e+6."""
        filters = Filters()
        for pair in filter(None, query.split("&")):
            name, _, value = map(unquote, pair.partition("="))
            if value and re.sub(r"\.[^<>!]+$", ".KEY", name) in known:
                filters.setdefault(name, []).append(value)
            elif strict:
                raise InputError(
                    f"Cannot filter by {name!r}. A filter can only name values, as in "
                    f"config.lr=1e-6&config.lr=3e-6, of {listed(known)}."
                )
        return filters

    def __str__(self) -> str:
        """The end of an address, the same in whatever order they came."""
        pairs = sorted((name, value) for name in self for value in self[name])
        query = "&".join(f"{quote(name)}={quote(value)}" for name, value in pairs)
        return query and f"?{query}"


class RunsOnServer(ABC):
    """The runs at an address on a tracker's server. The address holds no secret."""

    tracker: str
    address: str

    def __str__(self) -> str:
        return self.address

    @abstractmethod
    def server(self) -> str:
        """Where the client will go, with no secret in it. This sends no request."""

    @abstractmethod
    def list_runs(self) -> Iterable[tuple[ListedRun, Download]]:
        """The runs, oldest first."""

    @abstractmethod
    def outage(self, error: Exception) -> str:
        """Why the server gave no list. If it refused to, this raises InputError."""

    def fetch(self, choice: Any, notes: list[str]) -> list[FetchedRun]:
        """The runs, in the cache that `cache=` chooses. Gaps are added to `notes`."""
        cache = Cache(choice, self.server(), notes)
        try:
            runs, failure = list(self.list_runs()), None
        except InputError:
            raise
        except Exception as error:  # Each client has errors of its own.
            runs, failure = [], error
        # Outside the handler, since the client's traceback may show a secret.
        if failure is not None:
            return self._recall(cache, self.outage(failure), notes)
        if not runs:
            advice = " Check the filters' values." if "?" in self.address else ""
            raise InputError(f"No run matches {self.address!r}.{advice}")
        results = _in_threads(lambda run: _current(cache, *run), runs)
        cache.remember(self.address, [run for run, _ in runs])
        cache.trim()
        notes += [note for _, note in results if note]
        return [history for history, _ in results if history]

    def _recall(self, cache: Cache, why: str, notes: list[str]) -> list[FetchedRun]:
        down = f"Cannot reach {self.tracker} at {cache.server} ({why})."
        histories = {run.address: cache.history(run) for run in cache.recall(str(self))}
        if not (whole := list(filter(None, histories.values()))):
            advice = "Check the address and the network"
            raise InputError(f"{down} {advice}: the cache has no copy of '{self}'.")
        age = _age(*whole)
        notes.append(f"{down} The cached copy of '{self}' is read, which is {age} old.")
        if lost := [address for address, file in histories.items() if not file]:
            notes.append(f"Left out {listed(lost)}: the cache has no whole copy.")
        return whole


def _current(
    cache: Cache, run: ListedRun, download: Download
) -> tuple[FetchedRun | None, str]:
    """A run's history as it is now, and a warning if that cannot be had."""
    cache.remember(run.address, [run])
    old = cache.history(run)
    if old and run.version is not None and old.version == run.version:
        return old, ""
    subject = f"the run {run.name!r} ({run.address})"
    try:
        members, shortfall = download()
    except Exception as error:  # Each client has errors of its own.
        fate = f"Its cached copy is read, {_age(old)} old" if old else "It is left out"
        return old, f"Cannot fetch {subject}: {cause_of(error)}. {fate}."
    # With no version, it is fetched again the next time.
    cache.store(replace(run, version=None) if shortfall else run, members)
    return cache.history(run), shortfall and f"In {subject}: {shortfall}"


def _in_threads(work: Callable[[Any], T], items: list[Any]) -> list[T]:
    """Ctrl-C would wait for an executor's threads, and a client may retry for ages."""
    tasks = [(item, Future[T]()) for item in items]
    waiting = iter(tasks)

    def serve() -> None:
        for item, future in waiting:
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)

    for _ in range(AT_A_TIME):
        threading.Thread(target=serve, daemon=True).start()
    try:
        return run_all(Future.result, [future for _, future in tasks], None)
    finally:
        tasks.clear()  # After an interrupt, nothing more is begun.


def _age(*histories: FetchedRun) -> str:
    """How long ago the oldest of some histories was fetched."""
    seconds = time.time() - min(history.fetched for history in histories)
    for unit, length in _UNITS.items():
        if (count := int(seconds // length)) > 0:
            return counted(count, unit)
    return "under a minute"


def cause_of(error: BaseException) -> str:
    """What a client said first, on one short line and with no secret in it."""
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    text = " ".join(without_secrets(str(error) or type(error).__name__).split())
    cut = text if len(text) <= _LONGEST_CAUSE else f"{text[:_LONGEST_CAUSE]}…"
    return cut.rstrip(".")


def import_client(module: str, extra: str) -> Any:
    """A module that comes with one of rlgg's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(
            f"This source needs rlgg's {extra!r} extra ({error}). In rlgg's folder, "
            f"run: pip install '.[{extra}]'"
        ) from None
