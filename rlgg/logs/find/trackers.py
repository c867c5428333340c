"""What trackers keep, as files: runs that were fetched, and the inbox of trackio.

On a network file system trackio writes fragments to an inbox, and its dashboard later
moves them into the project's database. So one run may lie in many files.
"""

from __future__ import annotations

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..files import LogFile
from .sources import Found, Listing, Parts

_FRAGMENT = re.compile(r"\d{8}\.jsonl")
_SIDE_TABLE = re.compile(
    r"(?P<project>.+?)_(configs|system|traces|artifacts|artifact_(versions|aliases)"
    r"|(external_)?run_artifact_links)\.parquet"
)


@dataclass(frozen=True)
class ListedRun:
    """What a server's list of runs says about one.

    `version` changes whenever the history does; it is None if the list cannot tell.
    W&B alone has `axes`, the declared steps, and `nested_keys`, which gives "a/b"
    for each "a.b" that was logged as a dict in a dict.
    """

    address: str
    name: str
    config: dict[str, Any]
    axes: dict[str, str] = field(default_factory=dict)
    nested_keys: dict[str, str] = field(default_factory=dict)
    version: str | None = field(default=None, repr=False)


@dataclass(kw_only=True)
class FetchedRun(LogFile):
    """A run's history in the cache: a ZIP file, which a format reads like any other."""

    listed: ListedRun
    checksums: dict[str, int]  # Of its members.
    version: str | None = field(repr=False)
    fetched: float = field(repr=False)
    keep_settings: Callable[[Mapping[str, str]], None] = field(repr=False)

    def __str__(self) -> str:
        return self.listed.address

    def members(self) -> Iterator[tuple[str, bytes]]:
        """The name and content of each file of the history."""
        with zipfile.ZipFile(self.path) as archive:
            yield from ((name, archive.read(name)) for name in self.checksums)


@dataclass(kw_only=True)
class Inbox(LogFile):
    """An inbox's fragments, as the first of them."""

    fragments: list[LogFile]
    merged: set[str]  # The databases that are read too, each with its own fragments.


def unique_names(names: Mapping[str, str | None]) -> dict[str, str]:
    """Each run's name by its id, with the start of the id where names repeat."""
    namesakes = Counter(names.values())
    return {
        key: name if name and namesakes[name] == 1 else f"{name or 'run'}-{key[:8]}"
        for key, name in names.items()
    }


def with_trackio_joined(listing: Listing) -> Listing:
    """The listing with each inbox as one file, and without trackio's other tables."""
    names: dict[Parts, set[str]] = defaultdict(set)
    for found in listing.files:
        names[(listing.root + found.parts)[:-1]].add(found.parts[-1])
    inboxes: dict[tuple[Parts, tuple[str, ...]], list[Found]] = defaultdict(list)
    kept = []
    for found in listing.files:
        path = listing.root + found.parts
        if path[-3:-2] == ("inbox",) and _FRAGMENT.fullmatch(path[-1]):
            inboxes[path[:-3], tuple(found.fields.values())].append(found)
        elif found.file.named or not _is_side_file(path[:-1], path[-1], names):
            kept.append(found)
    for (folder, _), own in inboxes.items():
        first, files = own[0], [found.file for found in own]
        path_of_first = first.file.path, first.file.fs, first.file.named
        inbox = Inbox(*path_of_first, fragments=files, merged=names[folder])
        kept.append(first._replace(file=inbox, parts=first.parts[:-2] or first.parts))
    return listing._replace(files=kept)


def _is_side_file(folder: Parts, name: str, names: dict[Parts, set[str]]) -> bool:
    """Whether a file is one of an export's other tables, or a copy of a database."""
    if name in ("runs.json", "settings.json") or folder[-1:] == ("aux",):
        export = folder[:-1] if name.endswith(".parquet") else folder
        return {"metrics.parquet", "runs.json", "settings.json"} <= names[export]
    side = _SIDE_TABLE.fullmatch(name)
    project = side["project"] if side else name.removesuffix(".parquet")
    main = f"{project}.parquet" if side else f"{project}.db"
    return {main, f"{project}_configs.parquet"} <= names[folder]


def fragments_of(log: LogFile) -> list[LogFile]:
    """The fragments that an inbox holds, or that wait beside a database."""
    if isinstance(log, Inbox):
        return log.fragments
    if log.suffix != ".db":
        return []
    inbox, glob = log.beside("inbox").path, "*/*.jsonl"
    found = log.fs.glob(f"{inbox}/{glob}") if log.fs else (log.base / inbox).glob(glob)
    return [LogFile(str(path), log.fs) for path in sorted(found)]
