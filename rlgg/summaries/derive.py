"""New metrics from logged ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listed, warn
from ..frame.categories import constant, used_names
from ..frame.patterns import is_pattern
from ..frame.runs import in_order, stack, whole_if_possible
from ..frame.schema import TWINS, identifiers
from ..frame.select import match_metrics, metric_requests
from ..logs.load import as_tidy


def derive(data: Any, metrics: Mapping[str, Callable[[Any], Any]]) -> pd.DataFrame:
    """Add metrics that are computed, run by run, from the logged ones.

    Parameters
    ----------
    data
        A tidy frame, or anything that `read` or `tidy` takes.
    metrics
        ``{name: f}``. ``f(m)`` is called for each run and returns a Series by step.
        ``m[key]`` is a Series by step. ``m[glob]`` and ``m[[key, ...]]`` are a
        DataFrame of the steps at which all those keys were logged. A later entry
        sees the earlier ones, and a name that exists is replaced.

    Returns
    -------
    pandas.DataFrame
        The tidy frame with the new metrics. A NaN result is dropped, unless an input
        logged NaN at that step. Points that share a step are averaged first, and a
        run that lacks a key is skipped, each with a warning.

    Examples
    --------
    >>> run = {"tokens": [10, 20, 30], "eval/a": [1, None, 3], "eval/b": [3, None, 5]}
    >>> new = rl.derive(run, {
    ...     "total": lambda m: m["tokens"].cumsum(),
    ...     "average": lambda m: m["eval/*"].mean(axis=1),
    ...     "gain": lambda m: m["average"] - m["average"].iloc[0],
    ... })
    >>> new.query("metric == 'gain'")[["step", "value"]].to_numpy().tolist()
    [[0.0, 0.0], [2.0, 2.0]]
    """
    if not isinstance(metrics, Mapping) or not all(
        isinstance(name, str) and callable(f) for name, f in metrics.items()
    ):
        raise InputError(
            "derive needs {name: function}, as in "
            "{'total': lambda m: m['tokens'].cumsum()}."
        )
    frame = as_tidy(data)
    for name, formula in metrics.items():
        frame = _with_metric(frame, name, formula)
    return frame


class _Lacking(Exception):
    """A run does not have a key."""


class _RunMetrics:
    """The `m` of a formula, which remembers the rows that were asked of it."""

    def __init__(self, rows: pd.DataFrame, keys: Callable[..., list[str]]) -> None:
        self._rows, self._keys = rows, keys
        self.used: dict[str, pd.DataFrame] = {}

    def __getitem__(self, wanted: Any) -> pd.Series | pd.DataFrame:
        keys = self._keys(*metric_requests(wanted))
        columns = {key: self._series(key) for key in keys}
        if isinstance(wanted, str) and (keys == [wanted] or not is_pattern(wanted)):
            return columns[wanted]
        return pd.concat(columns, axis=1, join="inner").sort_index()

    def _series(self, key: str) -> pd.Series:
        rows = self._rows[self._rows["metric"] == key]
        if rows.empty:
            raise _Lacking(key)
        self.used[key] = rows
        steps, slots = np.unique(rows["step"], return_inverse=True)
        means = np.bincount(slots, rows["value"]) / np.bincount(slots)
        return pd.Series(means, pd.Index(steps, name="step"), name=key)


def _with_metric(
    frame: pd.DataFrame, name: str, formula: Callable[[Any], Any]
) -> pd.DataFrame:
    known = used_names(frame["metric"].array)

    @cache
    def keys(*wanted: str) -> list[str]:
        # Over all runs, so that no run's average is of fewer benchmarks than another's.
        return [m.key for m in match_metrics(known, wanted, frame.attrs.get(TWINS))]

    parts, lacking, averaged = [], dict[Any, str](), dict[str, None]()
    for run, rows in frame.groupby("run", observed=True):
        m = _RunMetrics(rows, keys)
        try:
            result = formula(m)
        except _Lacking as key:
            lacking[run] = str(key)
            continue
        except Exception as error:
            error.add_note(f"While deriving {name!r} for the run {run!r}.")
            raise
        averaged |= {k: None for k, own in m.used.items() if not own["step"].is_unique}
        inputs = pd.concat(m.used.values()) if m.used else rows
        parts.append(_rows_of(_as_series(result, inputs, name), inputs))
    what = listed(dict.fromkeys(lacking.values()), most=3)
    if not any(map(len, parts)):
        why = f"Each run lacks {what}" if not parts else "Its inputs may share no step"
        raise InputError(f"{name!r} has no value in any run. {why}.")
    if lacking:
        warn(f"{name!r} was not derived for {listed(lacking, most=3)}: no {what}.")
    if averaged:
        warn(f"For {name!r}, points of {listed(averaged)} at one step were averaged.")
    new = pd.concat(parts, ignore_index=True)
    new["metric"] = constant(name, len(new))
    result = in_order(stack([frame[frame["metric"] != name], new]))
    result.attrs = dict(frame.attrs)
    return result


def _as_series(result: Any, inputs: pd.DataFrame, name: str) -> pd.Series:
    """A result by step. One that is only numbered from 0 gets its inputs' steps."""
    steps = np.unique(inputs["step"])
    if isinstance(result, pd.Series) and result.index.dtype.kind in "iuf":
        places = np.arange(len(result))
        is_numbered = np.array_equal(result.index, places)
        if not is_numbered or np.array_equal(steps[: len(places)], places):
            return result.astype(float).sort_index()
    if np.shape(result) == steps.shape:
        return pd.Series(np.asarray(result, float), steps)
    raise InputError(
        f"The function for {name!r} must return a Series by step, or a number for each "
        f"of its inputs' {len(steps):,} steps, not this {type(result).__name__} of "
        f"shape {np.shape(result)}. For a mean over keys, add .mean(axis=1)."
    )


def _rows_of(values: pd.Series, inputs: pd.DataFrame) -> pd.DataFrame:
    """New rows, with the identifiers and the clock of the inputs at each step."""
    logged_nan = inputs["step"][inputs["value"].isna()]
    values = values[values.notna() | values.index.isin(logged_nan)]
    inputs = inputs.sort_values("step", kind="stable")
    if not inputs["step"].is_unique and (labels := identifiers(inputs)):
        varies = inputs.groupby("step")[labels].transform("nunique") > 1
        inputs[labels] = inputs[labels].mask(varies)
    at = inputs["step"].to_numpy().searchsorted(values.index, "right") - 1
    steps = whole_if_possible(values.index.to_numpy())
    return inputs.iloc[at.clip(0)].assign(step=steps, value=values.to_numpy())
