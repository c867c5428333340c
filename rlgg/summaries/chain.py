"""Runs joined end to end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_names, warn
from ..frame.categories import among, constant, drop_unused, used_names
from ..frame.infer.restarts import latest_start
from ..frame.runs import in_order, stack
from ..logs.load import as_tidy


def chain(data: Any, chains: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Join runs end to end as one, such as the stages of a training recipe.

    Parameters
    ----------
    data
        A tidy frame, or anything that `read` or `tidy` takes.
    chains
        ``{new name: [run, ...]}``, with the runs in the order of training. A run may
        be in several chains, and one that is in none stays as it is.

    Returns
    -------
    pandas.DataFrame
        The tidy frame, with each row's former run in the column `stage`, where
        `geom_restart` marks the joins. A stage whose steps start again is shifted by
        the last step of the one before. A stage that starts from the middle of the
        one before replaces the rest of it, with a warning.

    Examples
    --------
    >>> stages = {"sft": {"step": [1, 2], "y": [0, 1]}, "rl": {"step": [1], "y": [2]}}
    >>> rl.chain(stages, {"ours": ["sft", "rl"]})
        run metric  step  value stage
    0  ours      y     1    0.0   sft
    1  ours      y     2    1.0   sft
    2  ours      y     3    2.0    rl
    """
    frame = as_tidy(data)
    _check(chains, used_names(frame["run"].array))
    stages = [run for runs in chains.values() for run in runs]
    parts = [
        rows.assign(run=constant(str(name), len(rows)), stage=constant(run, len(rows)))
        for name, runs in chains.items()
        for run, rows in _shifted(frame, runs)
    ]
    result = stack([*parts, frame[~among(frame["run"].array, stages)]])
    result["run"] = drop_unused(result["run"].array)
    result = in_order(result)
    result.attrs = dict(frame.attrs)
    return result


def _check(chains: Any, known: list[str]) -> None:
    lists = list(chains.values()) if isinstance(chains, Mapping) else []
    if not (lists and all(isinstance(runs, list | tuple) and runs for runs in lists)):
        raise InputError("chain needs {name: [run, ...]}, as in {'a': ['sft', 'rl']}.")
    for name, runs in chains.items():
        check_names("chains", runs, known, "run")
        if len(set(runs)) < len(runs):
            raise InputError(f"The chain {name!r} lists a run twice. List each once.")
        if name in known and not any(name in own for own in lists):
            raise InputError(f"Another run is called {name!r}. Choose a new name.")


def _shifted(
    frame: pd.DataFrame, runs: Sequence[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each stage's rows, on the steps of the whole chain."""
    rows, shift = frame[frame["run"] == runs[0]], 0
    for run, following in pairwise(runs):
        later = frame[frame["run"] == following]
        own, steps = np.unique(rows["step"]), np.unique(later["step"])
        soon = max(np.diff(steps).max(initial=0), latest_start(own))
        goes_on = steps[0] >= own[-1] + shift  # It counts on from the whole chain.
        if _counts_episodes(later) or (steps[0] <= soon and not goes_on):
            next_shift = own[-1] + shift
        else:
            next_shift = 0 if goes_on else shift
            if (lost := rows["step"] > steps[0]).any():
                warn(
                    f"{following!r} starts at step {steps[0]:,} of {run!r}, whose "
                    f"{lost.sum():,} later points were set aside."
                )
                rows = rows[~lost]
        yield run, rows.assign(step=rows["step"] + shift)
        rows, shift = later, next_shift
    yield runs[-1], rows.assign(step=rows["step"] + shift)


def _counts_episodes(stage: pd.DataFrame) -> bool:
    """Whether the steps are the running sum of a metric: the episodes' lengths."""
    sums = stage.groupby("metric", observed=True)["value"].cumsum() == stage["step"]
    found = sums.groupby(stage["metric"], observed=True).agg(["all", "size"])
    return bool((found["all"] & (found["size"] > 1)).any())
