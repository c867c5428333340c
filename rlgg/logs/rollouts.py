"""A summary of a dump of rollouts, one JSON object a line."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError, listed, warn
from .assemble.job import cannot_read
from .decode import json_text
from .files import LogFile
from .find.sources import list_source
from .tables.request import Request

FILE_NAME = "rollout_samples.jsonl"
FIELDS = ("is_validation", "group_id", "status", "turns", "reward", "advantage")
NOTE = (
    "By default the trainer records only the best and the worst rollout of each "
    "group, so these are not all the rollouts, and their share with a nonzero "
    "advantage is an upper bound on the batch's."
)


def summarize_rollouts(
    path: str | os.PathLike[str], *, encoding: str | None = None
) -> dict[str, Any]:
    """Count what is in a torchtitan rollout dump, reading it a line at a time.

    Parameters
    ----------
    path
        A JSON lines file, or any source of `read` with one `rollout_samples.jsonl`.
    encoding
        The file's encoding, as in `read`.

    Returns
    -------
    dict
        `recorded_train_rollouts` and `validation_rollouts` count the lines. The rest
        describes training rollouts only: the number of `groups`; the count of each
        of the `statuses` and of each number of `turns`; the number of
        `distinct_rewards`, to six decimals; how many have a `nonzero_advantage`,
        above 1e-9 in size; and how many are `unscored`, with a null or non-finite
        reward. `note` says why these are not all the rollouts.

    Examples
    --------
    >>> from pathlib import Path
    >>> line = '{"group_id": 0, "status": "completed", "turns": [{}], "reward": null}'
    >>> _ = Path("rollout_samples.jsonl").write_text(line)
    >>> summary = rl.summarize_rollouts("rollout_samples.jsonl")
    >>> summary["statuses"], summary["unscored"]
    ({'completed': 1}, 1)
    """
    dumps = _dumps(os.fspath(path))
    own = [dump for dump in dumps if Path(dump.path).parent == Path(path).expanduser()]
    if not (dumps := own or dumps):  # A run's folder may hold other runs.
        raise InputError(f"There is no {FILE_NAME} under {path}. Name the dump itself.")
    if len(dumps) > 1:
        raise InputError(f"{path} holds several dumps: {listed(dumps)}. Name one.")
    return _summary(Request(encoding=encoding).opened(dumps[0]))


def _summary(log: LogFile) -> dict[str, Any]:
    counts, statuses, turns = Counter[str](), Counter[str](), Counter[int]()
    groups, rewards = set(), set()
    try:
        for record in json_text.records(log, live=False):
            counts[kind := _kind(record)] += 1
            if kind != "train":
                continue
            groups.add(repr(record.get("group_id")))
            statuses[str(record.get("status") or "unknown")] += 1
            turns[len(record.get("turns") or ())] += 1
            counts["advantaged"] += abs(record.get("advantage") or 0) > 1e-9
            if (reward := record.get("reward")) is not None and math.isfinite(reward):
                counts["scored"] += 1
                rewards.add(round(reward, 6))
    except (InputError, OSError) as error:
        raise InputError(cannot_read(log, error)) from None
    if counts["other"]:
        log.notes.append(f"Skipped {counts['other']:,} record(s) that are no rollouts.")
    if log.notes and not (counts["train"] or counts["validation"]):
        raise InputError(f"{log} holds no rollouts, which each have {listed(FIELDS)}.")
    if log.notes:
        warn(f"In {log}: {' '.join(log.notes)}")
    return {
        "recorded_train_rollouts": counts["train"],
        "validation_rollouts": counts["validation"],
        "groups": len(groups - {repr(None)}),
        "statuses": dict(statuses.most_common()),
        "turns": dict(sorted(turns.items())),
        "distinct_rewards": len(rewards),
        "nonzero_advantage": counts["advantaged"],
        "unscored": counts["train"] - counts["scored"],
        "note": NOTE,
    }


def _kind(record: dict[str, Any]) -> str:
    """A rollout is of "train" or "validation", and any other record "other"."""
    is_typed = all(isinstance(record.get(n), int | float | None) for n in FIELDS[4:])
    is_typed &= isinstance(record.get("turns"), list | None)
    if not is_typed or record.keys().isdisjoint(FIELDS[:4]):
        return "other"
    return "validation" if record.get("is_validation") else "train"


def summaries_beside(data: Any) -> dict[str, dict[str, Any]]:
    """The summary of each dump under the local folders that `data` names, by path."""
    summaries: dict[str, dict[str, Any]] = {}
    local = [text for text in sources_of(data) if "://" not in text]
    for dump in (log for text in local for log in _dumps(text)):
        try:
            summaries |= {str(dump): _summary(dump)} if dump.name == FILE_NAME else {}
        except InputError as error:
            warn(f"A rollout summary is left out. {error}")
    return summaries


def sources_of(data: Any) -> list[str]:
    """The paths that `data` consists of; none if it holds anything else."""
    items = list(data.values()) if isinstance(data, Mapping) else data
    items = items if isinstance(items, list | tuple | set) else [items]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fspath(item) for item in items]
    return []


def _dumps(source: str) -> list[LogFile]:
    files = (found.file for found in list_source(source, {}, []).files)
    return [file for file in files if file.named or file.name == FILE_NAME]
