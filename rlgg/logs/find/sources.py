"""List the files that a source names: a file, a folder, a pattern or a URL."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, listed, suggest, without_secrets
from ...frame.patterns import Pattern, is_pattern
from ..files import LogFile

Parts = tuple[str, ...]
Walk = Iterator[tuple[Parts, bool]]  # Paths from a root, and whether each is a folder.

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+(://|::)")
# Folders that hold code or tools, and never a run.
_NOT_ENTERED = {"__pycache__", "__MACOSX", "node_modules", "site-packages"}


class Found(NamedTuple):
    """A file, its path from the root, and how many parts the pattern matched.

    A file of one metric may have the name of its `run` within its folder.
    """

    file: LogFile
    parts: Parts
    matched: int
    fields: dict[str, str]
    run: str | None = None


class Listing(NamedTuple):
    """The files of a source, and the absolute folder from which their parts lead."""

    root: Parts
    files: list[Found]
    literal_tail: int = 0  # How many last parts of the pattern are the same for all.
    folders: Sequence[Found] = ()
    source: Any = ""  # A path or a tracker.
    given: str = ""  # The name that the user gave to it.

    def __str__(self) -> str:
        return without_secrets(str(self.source))


def list_source(source: str, options: Mapping[str, Any], notes: list[str]) -> Listing:
    """The files under a source. Folders that cannot be listed are added to `notes`."""
    if not source:
        raise InputError("The source is empty. Give a file, a folder or a pattern.")
    try:
        fs, path = _file_system(source, options)
        if (listing := _list(fs, path, notes)).files:
            return listing
        problem = f"No file matches {source!r}. {'' if fs else _hint(path)}".strip()
    except InputError as error:
        problem = str(error)
    except Exception as error:  # Each remote file system has errors of its own.
        problem = f"Cannot list {source!r}: {error}"
    raise InputError(without_secrets(problem))


def _file_system(source: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    """fsspec's file system for a URL, or None for the disk; and the path on it."""
    if not _URL.match(source):
        return None, Path(source).expanduser().as_posix()
    try:
        import fsspec
    except ImportError:
        raise InputError("URLs need fsspec: pip install fsspec.") from None
    fs, path = fsspec.core.url_to_fs(source, **options)
    fs.invalidate_cache()  # A sweep may have grown since the last read.
    return fs, path


def _list(fs: Any, path: str, notes: list[str]) -> Listing:
    if _is_file(fs, path):
        *above, name = _absolute(fs, path)
        file = LogFile(path, fs, named=True)
        return Listing(tuple(above), [Found(file, (name,), 1, {})])
    root, pieces = _split_pattern(fs, path)
    whole = Pattern("/".join(pieces), path=True)
    shallow = list(takewhile(lambda piece: "**" not in piece, pieces))
    steps, deep = [Pattern(piece, path=True) for piece in shallow], shallow != pieces
    has_suffix = bool(pieces and re.search(r"\.[A-Za-z]+$", pieces[-1]))
    files, folders = [], []
    walk = _walk_remote(fs, root, steps) if fs else _walk_disk(root, steps, notes)
    for parts, is_folder in walk:
        if len(parts) < max(1, len(steps)):
            continue
        file = LogFile("/".join((root.rstrip("/"), *parts) if root else parts), fs)
        names = tuple(map(_printable, parts))
        if is_folder:
            folders.append(Found(file, names, 0 if deep else len(pieces), {}))
            continue
        for depth in range(1, len(parts) + 1) if deep else [len(pieces)]:
            if (fields := whole.match("/".join(names[:depth]))) is not None:
                file.matched = has_suffix and depth == len(parts)
                files.append(Found(file, names, depth, fields))
                break
    tail = next((i for i, piece in enumerate(pieces[::-1]) if is_pattern(piece)), 0)
    return Listing(_absolute(fs, root), files, tail, folders)


def _is_file(fs: Any, path: str) -> bool:
    if not fs:
        return Path(path).is_file() or Path(path).is_fifo()
    # In a web address, "?" starts a query.
    return (path.startswith("http") or not is_pattern(path)) and fs.isfile(path)


def _absolute(fs: Any, path: str) -> Parts:
    if fs:
        return tuple(filter(None, without_secrets(path).split("/")))
    return tuple(map(_printable, Path(LogFile(path).absolute).parts[1:]))


def _printable(name: str) -> str:
    """A name that can be stored: bytes that are not UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _split_pattern(fs: Any, path: str) -> tuple[str, list[str]]:
    """The folder before a path's first pattern, and the parts from there on."""
    pieces, exists = path.split("/"), fs.exists if fs else os.path.exists
    for i, piece in enumerate(pieces):
        # A folder that is really called "lr[0.1]" is no pattern.
        is_sure = fs and re.search("[*{]", piece)
        if is_pattern(piece) and (is_sure or not exists("/".join(pieces[: i + 1]))):
            root = "/".join(pieces[:i]) or "/" * path.startswith("/")
            return root, [piece for piece in pieces[i:] if piece]
    return path, []


def _allows(steps: list[Pattern], depth: int, name: str) -> bool:
    """Whether a walk takes in a name. Hidden ones must be asked for."""
    if depth < len(steps):
        visible = not name.startswith(".") or steps[depth].text.startswith(".")
        return visible and steps[depth].fits(name)
    return not name.startswith(".") and name not in _NOT_ENTERED


def _walk_disk(root: str, steps: list[Pattern], notes: list[str]) -> Walk:
    """Each file and folder once. Links come last, so that a run keeps its true name."""
    folders: deque[Parts] = deque([()] if Path(root).is_dir() else [])
    links: list[Parts] = []
    seen: set[str] = set()
    while folders:
        parts = folders.popleft()
        if (real := os.path.realpath(folder := Path(root, *parts))) in seen:
            continue
        seen.add(real)
        yield parts, True
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            notes.append(f"Skipped {str(folder)!r}: {error.strerror}.")
            continue
        for entry in (e for e in entries if _allows(steps, len(parts), e.name)):
            path, is_link = (*parts, entry.name), entry.is_symlink()
            with suppress(OSError):  # A link that leads to itself.
                if entry.is_dir():
                    (folders.append if is_link else folders.appendleft)(path)
                elif entry.is_file() and is_link:
                    links.append(path)
                elif entry.is_file() and len(path) >= len(steps):  # A pipe is none.
                    seen.add(real + os.sep + entry.name)
                    yield path, False
    for path in links:
        if os.path.realpath(Path(root, *path)) not in seen:
            yield path, False


def _walk_remote(fs: Any, root: str, steps: list[Pattern]) -> Walk:
    """One listing of all under the root is faster than one for each folder."""
    depth, folders = len(_absolute(fs, root)), set[Parts]()
    for path in fs.find(root):
        parts = _absolute(fs, path)[depth:]
        allowed = all(_allows(steps, i, name) for i, name in enumerate(parts))
        if allowed and not path.endswith("/"):
            folders.update(parts[:end] for end in range(len(parts)))
            yield parts, False
    yield from ((parts, True) for parts in folders)


def _hint(path: str) -> str:
    """What is there, at the first part of a local path that matches nothing."""
    folders = [Path("/" if path.startswith("/") else "")]
    for piece in filter(None, path.split("/")):
        inside = [p for folder in folders[:50] for p in folder.glob("*")]
        pattern = Pattern(piece, path=True)
        matching = [f / piece for f in folders if (f / piece).exists()]
        matching = matching or [p for p in inside if pattern.fits(p.name)]
        if not matching:
            names = sorted({p.name for p in inside if not p.name.startswith(".")})
            where = f"There is no {piece!r} in {str(folders[0])!r}."
            if is_pattern(piece) and names:
                return f"{where} It holds {listed(names, most=5)}."
            return f"{where} {suggest(piece, names)}" if names else where
        folders = matching
    return "The folder is empty."
