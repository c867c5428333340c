"""Rename the runs of tidy frames, and put the frames end to end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .categories import drop_unused, from_codes, recode, used_names
from .direction import BETTER
from .runs import assemble, distinct_names, shared_step_name
from .schema import GROUPS, OPTIONAL, REQUIRED, STEP_NAME


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tidy frames end to end, with their categories joined in order."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) < 2:
        return frames[0] if frames else assemble([], {})
    present = dict.fromkeys(name for frame in frames for name in frame.columns)
    names = [*(name for name in REQUIRED + OPTIONAL if name in present), *present]
    data = {name: _stacked(frames, name) for name in dict.fromkeys(names)}
    result = pd.DataFrame(data, copy=False)
    step_names = (frame.attrs.get(STEP_NAME, "step") for frame in frames)
    result.attrs[STEP_NAME] = shared_step_name(step_names)
    for name in BETTER, GROUPS:
        if stated := {k: v for f in frames for k, v in f.attrs.get(name, {}).items()}:
            result.attrs[name] = stated
    return result


def _stacked(frames: Sequence[pd.DataFrame], name: str) -> Any:
    given = [frame[name] for frame in frames if name in frame]
    if not all(isinstance(part.dtype, pd.CategoricalDtype) for part in given):
        blank = np.int32(0) if name == "attempt" else np.nan
        return np.concatenate([f.get(name, np.full(len(f), blank)) for f in frames])
    parts = [pd.Categorical(f.get(name, np.full(len(f), np.nan))) for f in frames]
    order = list(dict.fromkeys(label for part in parts for label in part.categories))
    codes = [recode(part.codes, list(part.categories), order).codes for part in parts]
    return from_codes(np.concatenate(codes), order)


def renamed(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A tidy frame whose run has a given name, or whose runs are named under it."""
    if not name:
        return frame
    is_alone = len(used_names(frame["run"].array)) == 1
    return _with_runs(frame, lambda run: name if is_alone else f"{name}/{run}")


def kept_apart(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Tidy frames with a number after each run name that is taken already."""
    new = iter(distinct_names([n for f in frames for n in used_names(f["run"].array)]))
    return [_with_runs(frame, lambda _: next(new)) for frame in frames]


def _with_runs(frame: pd.DataFrame, rename: Callable[[str], str]) -> pd.DataFrame:
    result = frame.copy(deep=False)
    result["run"] = drop_unused(frame["run"].array).rename_categories(rename)
    return result


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """A tidy frame sorted by run, metric and step."""
    return frame.sort_values(list(REQUIRED[:3]), kind="stable", ignore_index=True)
