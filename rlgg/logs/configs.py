"""The config files of runs: those beside a log, or in a folder above it."""

from __future__ import annotations

import csv
import io
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..errors import InputError
from ..frame.cells.records import check_depth, flatten
from .decode import json_text
from .files import CHUNK, HEAD, LogFile
from .find.layout import Job

Config = dict[str, Any]

_MOST_VALUES = 100_000  # Aliases let a few lines of YAML stand for billions.
_MOST_NESTS = 10_000  # libyaml recurses into each, and would overflow its stack.

# "config", "train_args", and "ppo_1_params" beside the log "ppo_1.csv".
_CONFIG = re.compile(
    r"(?!tokenizer|generation|preprocessor)(?:(.+)[-_.])?"
    r"(?:config(?:s|uration)?|cfg|(?:h|hyper_?)?param(?:eter)?s|args|arguments|variant"
    r"|settings|options|opts|flags)(?:[-_.](.+))?",
    re.IGNORECASE,
)
# Logs are text and tables too, so those are configs only under a name that is no more.
_PLAIN_CONFIG = re.compile(r"(?i)(config|args|(h|hyper_?)?param(eter)?s)\.(csv|txt)")
# "lr: 0.1" on a line, or within a dict or a Namespace that was printed.
_PRINTED = re.compile(
    r"""\b([A-Za-z_][\w./ -]{0,80}?)["']?[ \t]{0,80}[:=][ \t]*"""
    r"([\[(][^\])\n]{0,200}[\])]|[^,\n})]*)"
)
_INNER_FOLDERS = (".hydra", "files")  # Hydra's and W&B's.
_CONFIG_FOLDERS = ("params", "config", "configs")  # Each file is a part of the config.


def config_files(jobs: Sequence[Job]) -> list[list[LogFile]]:
    """Each job's config files, from the source's folder down to the log's own."""
    stems = defaultdict(set)  # Of the logs that are named for their run, by folder.
    for job in jobs:
        if (log := job.log).stem in job.place[-1:]:
            stems[log.absolute.rpartition("/")[0]].add(log.stem)
    seen: dict[str, dict[str, list[LogFile]]] = {}
    found: list[dict[str, LogFile]] = [{} for _ in jobs]
    for job, files in zip(jobs, found, strict=True):
        log = job.log
        if type(log) is not LogFile or log.content is not None:
            continue  # A tracker's run, or a pipe.
        parts = log.absolute.split("/")[:-1]
        below = max(0, sum(map(bool, parts)) - len(job.place) + job.own)
        for depth in range(len(parts) - below, len(parts) + 1):
            if (folder := "/".join(parts[:depth])) not in seen:
                seen[folder] = _configs_in(folder, log, stems[folder])
            own = seen[folder][""] + seen[folder].get(log.stem, [])
            files.update((file.path, file) for file in own)
    return [list(files.values()) for files in found]


def config_of(job: Job) -> Config:
    """What the readable ones of a job's config files hold."""
    config: Config = {}
    for file in config_files([job])[0]:
        with suppress(InputError):
            config |= read_config(file)
    return config


def _configs_in(folder: str, log: LogFile, stems: set[str]) -> dict[str, list[LogFile]]:
    """A folder's configs, by the log that each is named for, or else under ""."""
    paths = _listed(folder, log.fs)
    # The RL Zoo puts the config of "Hopper-v4_1" in "Hopper-v4_1/Hopper-v4".
    zoo = folder.rpartition("/")[2].rpartition("_")[0]
    for inner in sorted({*_INNER_FOLDERS, *_CONFIG_FOLDERS, zoo}.intersection(paths)):
        paths += [f"{inner}/{name}" for name in _listed(f"{folder}/{inner}", log.fs)]
    found: dict[str, list[LogFile]] = {"": []}
    for path in paths:
        is_plain = _PLAIN_CONFIG.fullmatch(path)
        if not (is_plain or path.endswith((".json", ".yaml", ".yml", ".toml"))):
            continue
        file = LogFile(f"{folder}/{path}", log.fs, base=log.base)
        named = _CONFIG.fullmatch(file.stem)
        owners = named.groups() if named else [file.suffix != ".json" and file.stem]
        owner = min(stems.intersection(owners), default="")
        is_config = owner or named or path.partition("/")[0] in _CONFIG_FOLDERS
        if is_config and file.exists():
            found.setdefault(owner, []).append(file)
    return found


def _listed(folder: str, fs: Any) -> list[str]:
    try:
        paths = fs.ls(folder, detail=False) if fs else os.listdir(folder)  # noqa: PTH208
    except Exception:  # Each file system has errors of its own, and HTTP lists nothing.
        return []
    return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)


def read_config(file: LogFile) -> Config:
    """A config's values, with nested keys joined by "/"."""
    try:
        if len(file.head) == HEAD and sum(map(len, file.chunks())) > 4 * CHUNK:
            raise InputError("It is larger than 4 MB, the limit")
        content = _PARSERS.get(file.suffix, _from_yaml)(json_text.document(file))
        config = flatten(content) if isinstance(content, dict) else {}
    except (ValueError, OSError, InputError, RecursionError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot read the config {str(file)!r}. {cause}.") from None
    if config and ("wandb_version" in content or "_wandb" in content):
        wrapped = (key for key in config if "/value" in key)
        return {key.replace("/value", "", 1): config[key] for key in wrapped}
    if file.path.split("/")[-2] in _CONFIG_FOLDERS and not _CONFIG.fullmatch(file.stem):
        return {f"{file.stem}/{key}": value for key, value in config.items()}
    return config


def _from_csv(source: str) -> Config:
    """A row for each key, or a header and one row."""
    rows = [row for row in csv.reader(io.StringIO(source)) if row]
    if all(len(row) == 2 and row[0][:1].isalpha() for row in rows):
        return {row[0]: row[1] for row in rows}
    return dict(zip(*rows, strict=False)) if len(rows) == 2 else {}


def _from_printed(source: str) -> Config:
    return {key: value.strip("\"' \r") for key, value in _PRINTED.findall(source)}


def _from_yaml(source: str) -> Any:
    """YAML as dicts, lists and text. No tag is obeyed, so no object is ever built."""
    import yaml

    if sum(map(source.count, ("[", "{", "- -", "? "))) > _MOST_NESTS:
        raise InputError(f"It has more than {_MOST_NESTS:,} brackets, the limit")
    try:
        node = yaml.compose(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        # The library's message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"It is not valid YAML{place}") from None
    return node and _plain(node, iter(range(_MOST_VALUES)), 0)


def _plain(node: Any, budget: Iterator[int], depth: int) -> Any:
    if next(budget, None) is None:
        raise InputError(f"It has more than {_MOST_VALUES:,} values, the limit")
    if node.id == "scalar":
        return node.value or (node.tag or "").partition("python/name:")[2]
    check_depth(depth)
    if node.id == "mapping":
        return {
            key.value: _plain(value, budget, depth + 1)
            for key, value in node.value
            if key.id == "scalar"
        }
    items = [_plain(item, budget, depth + 1) for item in node.value]
    with suppress(IndexError, TypeError, ValueError):
        return dict(items[0]) if "OrderedDict" in (node.tag or "") else items
    return items


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": json_text.loads,
    ".toml": tomllib.loads,
    ".csv": _from_csv,
    ".txt": _from_printed,
}
