"""Scores on one scale for all tasks, from each task's low and high reference."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...errors import InputError, listed, suggest
from ...frame.categories import as_label
from ...frame.direction import Way
from ..trace import Floats

References: TypeAlias = Mapping[Any, Sequence[float]] | pd.DataFrame

# The names that a table of references may give to its two columns.
_COLUMN_PAIRS = ("low high", "min max", "random human", "random expert")


def normalized(values: Floats, tasks: pd.Series, references: References) -> Floats:
    """Each value on its task's scale, on which `low` is 0 and `high` is 1."""
    low, high = _ends(tasks, references)
    return (values - low) / (high - low)


def on_task_scales(
    rows: pd.DataFrame, task: str | None, references: References, ways: dict[str, Way]
) -> tuple[pd.DataFrame, dict[str, Way]]:
    """One metric's rows with normalised values, and which way is better after that."""
    metrics = rows["metric"].unique()
    if task is None:
        raise InputError("normalize= needs task=, the column that names the tasks.")
    if len(metrics) > 1:
        raise InputError(
            f"normalize= has one scale for each task, which cannot serve all of "
            f"{listed(metrics)}. Normalise one metric at a time."
        )
    low, high = _ends(rows[task], references)
    if (low > high).any():  # A cost's references turn it the right way up.
        ways = ways | {metrics[0]: "higher"}
    return rows.assign(value=(rows["value"] - low) / (high - low)), ways


def _ends(tasks: pd.Series, references: References) -> Floats:
    """Each row's low and high reference."""
    if isinstance(references, pd.DataFrame):
        references = _from_table(references, str(tasks.name))
    if not isinstance(references, Mapping):
        raise InputError(
            "normalize= must be {task: (low, high)} or a DataFrame, not "
            f"{type(references).__name__}."
        )
    pairs = {as_label(name): pair for name, pair in references.items()}
    codes, distinct = pd.factorize(tasks, use_na_sentinel=False)
    names = list(map(as_label, distinct))
    if missing := [name for name in names if name not in pairs]:
        raise InputError(
            f"normalize= has no reference for the task {listed(missing)}. "
            f"{suggest(missing[0], pairs)}"
        )
    return np.array([_checked(name, pairs[name]) for name in names])[codes].T


def _from_table(table: pd.DataFrame, task: str) -> dict[Any, Any]:
    table = table.rename(columns=lambda name: str(name).casefold())
    pairs = [pair for pair in map(str.split, _COLUMN_PAIRS) if {*pair} <= {*table}]
    if keys := [name for name in (task.casefold(), "task") if name in table]:
        table = table.set_index(keys[0])
    if not pairs or (not keys and isinstance(table.index, pd.RangeIndex)):
        raise InputError(
            "The table in normalize= needs the columns 'low' and 'high', and the tasks "
            f"as its index or in a column {task!r}. It has {listed(table.columns)}."
        )
    if len(repeated := table.index[table.index.duplicated()].unique()):
        raise InputError(
            f"normalize= has several rows for {listed(repeated)}. Keep one a task."
        )
    return dict(zip(table.index, table[pairs[0]].to_numpy().tolist(), strict=True))


def _checked(task: str, pair: Any) -> Floats:
    with suppress(TypeError, ValueError):
        ends = np.asarray(pair, dtype=float).reshape(2)
        if np.isfinite(ends).all() and ends[0] != ends[1]:
            return ends
    raise InputError(
        f"normalize= gives {pair!r} for the task {task!r}. It needs two different "
        "numbers: (low, high)."
    )
