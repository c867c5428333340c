"""The columns of the tidy frame."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

REQUIRED = ("run", "metric", "step", "value")
OPTIONAL = ("wall_time", "attempt")

# The key in `frame.attrs` for what the log called its step, as in "total_timesteps".
STEP_NAME = "step_name"
# The key in `frame.attrs` for {key: key}, where a log holds one metric under two names.
TWINS = "twins"
# The key in `frame.attrs` for {key: key}, from a subtask's score to its group's.
GROUPS = "groups"

_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|inf)")
_SIZE = re.compile(r"[0-9]+(\.[0-9]+)?[kmbtKMBT]")
_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_VERSION = re.compile(r"[1-9][0-9]*\.(0|[1-9][0-9]*)")


def identifiers(frame: pd.DataFrame) -> list[str]:
    """The columns that describe runs, such as `algo` and `seed`."""
    return [name for name in frame.columns if name not in REQUIRED + OPTIONAL]


def natural_key(name: object) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts `seed2` before `seed10`."""
    parts = re.split(r"([0-9]{1,100})", str(name).casefold())
    return tuple(int(p) if i % 2 else p for i, p in enumerate(parts)), str(name)


def label_numbers(labels: Iterable[str]) -> list[float] | None:
    """The numbers that labels spell, or None if one is a word or they are versions."""
    labels = list(labels)
    if not all(map(_NUMBER.fullmatch, labels)):
        return None
    if all(map(_VERSION.fullmatch, labels)):
        minors = [label.partition(".")[2] for label in labels]
        is_padded = any(minor[1:].endswith("0") for minor in minors)
        if is_padded and min(map(len, minors)) == 1:
            return None  # Nobody writes the numbers 3.9 and 3.10 side by side.
    return list(map(float, labels))


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """Distinct labels by value if all are numbers or sizes, else in natural order."""
    natural = sorted(set(labels), key=natural_key)
    if all(map(_SIZE.fullmatch, natural)):
        return sorted(natural, key=lambda s: float(s[:-1]) * _SCALES[s[-1].lower()])
    return sorted(natural, key=float) if label_numbers(natural) else natural


def subtasks(
    frame: pd.DataFrame, tasks: Mapping[str, str], present: Collection[str]
) -> list[str]:
    """Of the keys' tasks, those that a harness has averaged into a present one."""
    groups = frame.attrs.get(GROUPS, {})
    return [tasks[key] for key in tasks if tasks.get(groups.get(key)) in present]
