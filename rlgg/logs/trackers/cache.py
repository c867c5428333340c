"""The folder that keeps what was fetched from trackers.

A run's history is a ZIP file, whose checksums show any damage. The runs at an address
are a JSON file, which is read only when the server cannot be reached. Each is named
by a hash and written by rename, for its owner alone. A config may hold a secret under
any name, so none is stored: only the settings that became columns of a frame are.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import platformdirs

from ...atomic import open_whole
from ...errors import InputError
from ...frame.secrets import is_secret
from ..find.trackers import FetchedRun, ListedRun

MOST_BYTES = 2 * 10**9  # Thousands of runs, and a small share of a home folder.
_HASH = "[0-9a-f]" * 32  # Other files stay: `cache=` may name a folder of the user's.
_HISTORY, _INDEX, _SETTINGS = ".zip", ".index.json", ".settings.json"
_ABOUT = "about.json"


class Cache:
    """The part of the cache that belongs to one server. `choice` is `cache=`."""

    def __init__(self, choice: Any, server: str, notes: list[str]) -> None:
        self.server = server
        self._used: set[str] = set()  # Names, since each job takes a copy of them.
        if choice is not False:
            try:
                self.folder = _private_folder(choice)
                return
            except OSError as error:
                notes.append(
                    f"Cannot write to {error.filename!r}, so no run is kept. Name "
                    "another folder with cache=."
                )
        self.folder = Path(tempfile.mkdtemp(prefix="rlgg-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def history(self, run: ListedRun) -> FetchedRun | None:
        """A run's stored history, if it is there and whole."""
        path = self._use(run.address, _HISTORY)
        try:
            with ZipFile(path) as archive:
                about = json.loads(archive.read(_ABOUT))
                checksums = {m.filename: m.CRC for m in archive.infolist()[:-1]}
                if list(checksums) != about["members"] or archive.testzip():
                    return None
        except Exception:  # Damage to a ZIP file has many kinds of error.
            return None
        return FetchedRun(
            path.as_posix(),
            listed=run,
            checksums=checksums,
            version=about["version"],
            fetched=about["fetched"],
            # This also makes a temporary cache last as long as its runs.
            keep_settings=partial(self._keep_settings, run),
        )

    def store(self, run: ListedRun, members: Mapping[str, bytes]) -> None:
        """Replace a run's history."""
        about = {"version": run.version, "fetched": time.time(), "members": [*members]}
        path = self._use(run.address, _HISTORY)
        with open_whole(path, private=True) as file, ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
            archive.writestr(_ABOUT, json.dumps(about))

    def remember(self, address: str, runs: Sequence[ListedRun]) -> None:
        """Note the runs at an address, for a day when the server is down."""
        kept = [asdict(replace(run, config={}, version=None)) for run in runs]
        _write(self._use(address, _INDEX), kept)

    def recall(self, address: str) -> list[ListedRun]:
        """The runs that were at an address when it was last read."""
        try:
            runs = [ListedRun(**run) for run in _read(self._use(address, _INDEX))]
        except TypeError:
            return []
        return [replace(r, config=_read(self._use(r.address, _SETTINGS))) for r in runs]

    def trim(self) -> None:
        """Drop the least recently used files over the limit, but none of this read."""
        files = []
        for path in self.folder.glob(f"{_HASH}.*"):
            with suppress(OSError):  # Another process may have dropped it.
                files.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        excess = sum(size for _, size, _ in files) - MOST_BYTES
        for _, size, path in sorted(files):
            if excess > 0 and path.name not in self._used:
                path.unlink(missing_ok=True)
                excess -= size

    def _keep_settings(self, run: ListedRun, settings: Mapping[str, str]) -> None:
        if public := {k: v for k, v in settings.items() if not is_secret(k, v)}:
            path = self._use(run.address, _SETTINGS)
            _write(path, _read(path) | public)

    def _use(self, address: str, ending: str) -> Path:
        """A file that this read needs. Its time becomes the present."""
        name = hashlib.sha256(f"{self.server} {address}".encode()).hexdigest()[:32]
        path = self.folder / (name + ending)
        self._used.add(path.name)
        with suppress(OSError):
            os.utime(path)
        return path


def _read(path: Path) -> Any:
    """What a JSON file holds, which is nothing if it is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def _write(path: Path, content: Any) -> None:
    if _read(path) != content:
        with open_whole(path, private=True) as file:
            file.write(json.dumps(content).encode())


def _private_folder(choice: Any) -> Path:
    """Make the cache's folder, which only its owner can enter."""
    root = platformdirs.user_cache_path("rlgg") if choice is True else choice
    if not (root and isinstance(root, str | os.PathLike)):
        raise InputError(f"cache={choice!r} must be True, False or a folder.")
    folder = Path(root, "v2").expanduser().absolute()
    # The first layout holds whole configs, which all users of a machine can read.
    with suppress(OSError):
        for path in folder.parent.glob(f"v1/{_HASH}.*"):
            if path.name[32:] in (_HISTORY, _INDEX):
                path.unlink(missing_ok=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)  # It fails in another's folder, and on a read-only disk.
    return folder
