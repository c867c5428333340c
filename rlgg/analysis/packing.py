"""A long frame as one small object for each run, made in a few numpy passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..frame.categories import combine, stable_order, stretch_starts
from ..frame.experiment.groups import SUPERSEDED, Design
from .trace import Floats, Trace

Rows: TypeAlias = slice | NDArray[np.intp]
_MOST_RUNS = 100_000


class Restart(NamedTuple):
    """Where a later attempt began, or the later stage of a chain with this name."""

    x: float
    stage: str = ""


class Member(NamedTuple):
    """Where a run stands in its experiment."""

    number: int
    # Its tasks and settings, by column, less those that are averaged on purpose.
    group: Mapping[str, str]
    # What the tries of one seed share.
    replicate: int
    is_superseded: bool


@dataclass(frozen=True, eq=False)
class RunPoints:
    """One run's points of one quantity, as they were logged."""

    name: str
    # The position of the run's first row in the data, and that row.
    first_row: int
    columns: Mapping[str, Any]
    # Known only in a tidy frame, whose other columns describe runs.
    member: Member | None
    # A point whose x is not finite counts nowhere.
    x: Floats
    y: Floats
    # Given only where x is some other quantity than the step.
    step: Floats | None = None
    spread: Floats | None = None
    restarts: tuple[Restart, ...] = ()

    @cached_property
    def trace(self) -> Trace:
        return Trace.from_points(self.x, self.y)

    @cached_property
    def breaks(self) -> Floats:
        """The positions at which the value is not finite."""
        return self.trace.x[~np.isfinite(self.trace.y)]

    @property
    def is_usable(self) -> bool:
        """Whether it has any finite value."""
        return len(self.breaks) < len(self.trace.x)

    @cached_property
    def samples(self) -> NDArray[np.intp] | None:
        """How many values lie behind each point of the trace, unless it is one."""
        placed = np.isfinite(self.x)
        if np.count_nonzero(placed) == len(self.trace.x):
            return None
        return np.unique(self.x[placed], return_counts=True)[1]

    @cached_property
    def path(self) -> tuple[Trace, Trace] | None:
        """Its x and its y, both by step, if each step has one x."""
        if self.step is None:
            return None
        placed = np.flatnonzero(np.isfinite(self.x) & np.isfinite(self.step))
        order = placed[np.argsort(self.step[placed], kind="stable")]
        step, x, y = self.step[order], self.x[order], self.y[order]
        if ((np.diff(step) == 0) & (np.diff(x) != 0)).any():
            return None
        return Trace.from_points(step, x), Trace.from_points(step, y)

    @cached_property
    def goes_back(self) -> bool:
        """Whether x falls anywhere as training goes on."""
        if self.step is None or (_never_falls(self.step) and _never_falls(self.x)):
            return False
        return self.path is not None and not _never_falls(self.path[0].y)


def pack_runs(
    data: pd.DataFrame,
    values: pd.DataFrame,
    keys: Sequence[pd.Series],
    design: Design | None,
    task: str | None = None,
) -> list[RunPoints]:
    """A run for each combination of keys, with its place in the design, if any.

    `values` has `x` and `y` for each row, and may have `run`, `step` and `spread`.
    """
    if design is not None:
        members = _members(design, task)
        run_of = design.for_rows(pd.Categorical(range(len(members))))
        keys = [*keys, pd.Series(run_of)]
    groups = split_rows(keys, len(data))
    first = first_rows(groups)
    heads = records(data.iloc[first])
    names = values["run"].iloc[first] if "run" in values else [""] * len(first)
    columns = {
        name: values[name].to_numpy(float, na_value=np.nan)
        for name in values.columns.intersection(["y", "step", "spread"])
    }
    all_x, x, runs = np.asarray(values["x"]), np.empty(0), []
    for rows, name, row, head in zip(groups, names, first, heads, strict=True):
        # Runs that were logged at the same steps share one array.
        x = x if np.array_equal(x, all_x[rows]) else np.asarray(all_x[rows], float)
        member = None if design is None else members[run_of.codes[row]]
        points: Any = {key: column[rows] for key, column in columns.items()}
        runs.append(RunPoints(str(name), row, head, member, x, **points))
    return runs


def _members(design: Design, task: str | None) -> list[Member]:
    groups = records(design.runs[list(design.pooled([task]))].map(str))
    each = zip(groups, design.replicate, design.status == SUPERSEDED, strict=True)
    return [Member(number, *own) for number, own in enumerate(each)]


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Each row as a dict. `to_dict` takes milliseconds for the smallest table."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object)]


def split_rows(keys: Iterable[pd.Series], length: int) -> list[Rows]:
    """The rows of each distinct combination of keys.

    Logs are read run by run, so most combinations are one slice, which copies nothing.
    """
    codes = [k.array.codes if k.dtype == "category" else k.factorize()[0] for k in keys]
    starts = stretch_starts(codes, length)
    groups, distinct = pd.factorize(combine((c[starts] for c in codes), len(starts)))
    if len(distinct) > _MOST_RUNS:
        raise InputError(
            f"The mapping splits the data into {len(distinct):,} lines. Map colour, "
            "line type and facets to columns that describe runs, not to numbers that "
            "change."
        )
    bounds = np.r_[starts, length]
    if len(distinct) == len(starts):
        return [slice(*pair) for pair in pairwise(bounds.tolist())]
    by_row = groups.repeat(np.diff(bounds))
    return list(np.split(stable_order(by_row), np.bincount(by_row).cumsum()[:-1]))


def first_rows(groups: Sequence[Rows]) -> list[int]:
    return [rows.start if isinstance(rows, slice) else int(rows[0]) for rows in groups]


def traces(x: pd.Series, y: pd.Series, groups: Sequence[Rows]) -> Iterator[Trace]:
    all_x, all_y = np.asarray(x), np.asarray(y)
    return (Trace.from_points(all_x[rows], all_y[rows]) for rows in groups)


def restart_positions(
    data: pd.DataFrame, run: pd.Series, x: pd.Series
) -> dict[str, tuple[Restart, ...]]:
    """The first x of each run's later attempts, and of its later stages."""
    found: dict[str, tuple[Restart, ...]] = {}
    for column in data.columns.intersection(["attempt", "stage"]):
        starts = x.groupby([run, data[column]], observed=True).min().dropna()
        if column == "stage":
            starts = starts.sort_values()
            starts = starts[starts.index.get_level_values(0).duplicated()]
        for (name, part), start in zip(starts.index, starts, strict=True):
            if column == "stage" or float(part) > 0:
                restart = Restart(float(start), str(part) if column == "stage" else "")
                found[str(name)] = (*found.get(str(name), ()), restart)
    return found


def _never_falls(values: Floats) -> bool:
    return bool((values[1:] >= values[:-1]).all())
