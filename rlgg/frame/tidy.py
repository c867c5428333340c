"""The tidy frame from data in memory."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import column_list
from ..errors import InputError, one_of, warn
from .categories import as_label
from .cells.records import category_orders, check_depth, frame_table, is_frame
from .decisions import Account, record
from .experiment.discovery import Evidence, add_name_fields, describe_runs
from .infer.reshape import table_runs
from .infer.restarts import RESTARTS, settle_restarts, warn_of_restarts
from .names import METRIC_KEYS, first_named
from .nested.keys import is_single
from .nested.leaves import Leaf, Walk
from .nested.runs import runs_of_leaves
from .runs import Run, assemble, conform, is_tidy, kept_apart, renamed, stack
from .schema import STEP_NAME

_NO_NUMBERS = "The data has no column of numbers for a metric, only text or settings."
_STEP_OF_A_TABLE = "For a table, step= is the name of one of its columns."


def tidy(
    data: Any,
    *,
    metric: str | None = None,
    step: str | Sequence[float] | None = None,
    run: str | Sequence[str] | None = None,
    restarts: str = "auto",
    names: str | None = None,
) -> pd.DataFrame:
    """Reshape data in memory into the tidy frame: one row a logged number.

    Parameters
    ----------
    data
        A wide or long DataFrame (pandas or polars), ``{metric: numbers}``, an
        iterable of dicts, ``{run: any of those}``, or a list of frames. With
        `metric`: a list of numbers, a (runs, steps) array, or ``{run: numbers}``.
        Keys such as ``seed_0``, or a list of curves, give a column `seed`, and each
        level of keys above them a column too.
    metric
        What bare numbers measure.
    step
        The column that holds the step, if it is not found by its name. With bare
        numbers, their steps; by default they count from 0.
    run
        The column or columns that tell a table's runs apart.
    restarts
        What to keep where a run went back and logged steps again, as in `read`.
    names
        A pattern for the runs' names, such as ``"sweep_{lr}_k{seed}"``. Each field
        becomes a column. Without it, `seed`, `task` and `variant` are found.

    Returns
    -------
    pandas.DataFrame
        The columns `run`, `metric`, `step` and `value`; `wall_time` and `attempt`
        where there are any; and a categorical column for each identifier. A frame
        that is tidy already is returned as it is.

    Examples
    --------
    >>> rl.tidy([{"step": 1, "loss": 0.9}, {"step": 2, "loss": 0.7, "reward": 3}])
       run  metric  step  value
    0  run    loss     1    0.9
    1  run    loss     2    0.7
    2  run  reward     2    3.0
    >>> rl.tidy({"ppo": [1, 4], "sac": [2]}, metric="reward")
       run  metric  step  value
    0  ppo  reward     0    1.0
    1  ppo  reward     1    4.0
    2  sac  reward     0    2.0
    """
    if metric is not None and not isinstance(metric, str):
        raise InputError(f"metric={metric!r} must be a name for the numbers.")
    one_of("restarts", restarts, RESTARTS)
    shaper = _Shaper(metric, step, column_list("run", run), restarts, names)
    frame = shaper.frame(data, "")
    warn_of_restarts(shaper.seen)
    return frame


@dataclass
class _Shaper:
    """The options of one call, and the runs and the orders of labels found so far."""

    metric: str | None
    step: Any
    run: list[str]
    restarts: str
    names: str | None
    seen: list[Run] = field(default_factory=list)
    orders: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def frame(self, data: Any, name: str) -> pd.DataFrame:
        """The tidy frame of data, whose runs are named under `name`."""
        frames: list[pd.DataFrame] = []
        for kind, group in groupby(self._parts(data, name), type):
            parts = list(group)
            frames += [self._assembled(parts)] if kind is Run else parts
        return stack(frames)

    def _assembled(self, runs: list[Run]) -> pd.DataFrame:
        attempts = (one for run in runs for one in (run, *run.reruns))
        valued = [one for one in attempts if "value" in one.metrics]
        # Beside other metrics, in any run, "value" is one too: the critic's.
        if self.metric and all(len(one.metrics) == 1 for one in valued):
            for one in valued:
                one.metrics = {self.metric: one.metrics["value"]}
        add_name_fields(runs, self.names)
        describe_runs([Evidence(run, run.name) for run in runs])
        variants = [run.labels.get("variant", "") for run in runs]
        return assemble(runs, {"variant": variants} | self.orders)

    def _parts(self, data: Any, name: str) -> Iterator[Any]:
        """The runs in data, and the frames that are tidy already."""
        data = list(data) if isinstance(data, Iterator) else data
        is_ready = is_tidy(data) and self.step in (None, "step")
        if is_ready and not (self.run or self.names):
            yield renamed(conform(data), name)
        elif is_frame(data) or not _holds_frames(data):
            yield from self._runs(data, name)
        elif isinstance(data, Mapping):
            for key, value in data.items():
                own = _under(name, as_label(key))
                yield from self._parts([] if value is None else value, own)
        else:
            frames = [self.frame(frame, name) for frame in data]
            yield from kept_apart(frames) if _overlap(frames) else frames

    def _runs(self, data: Any, name: str) -> list[Run]:
        if isinstance(data, str | bytes | os.PathLike):
            raise InputError(f"{data!r} is not in memory. Open files with rl.read.")
        if not is_frame(data) and is_single(data):
            raise InputError(
                f"Cannot make a tidy frame of {name or data!r}. Give a DataFrame, "
                "{metric: numbers}, a list of dicts, or {run: any of those}."
            )
        shape = self._of_frame if is_frame(data) else self._of_nested
        runs, account, is_filled = shape(data)
        record((name, decision) for decision in account.decisions)
        for note in account.notes:
            warn(f"In {name!r}: {note}" if name else note)
        if is_filled and not runs and not name:
            raise InputError(_NO_NUMBERS)
        for run in runs:
            settle_restarts(run, self.restarts)
            run.name = name if name and len(runs) == 1 else _under(name, run.name)
            run.name = run.name or "run"
        self.seen += runs
        return runs

    def _of_nested(self, data: Any) -> tuple[list[Run], Account, bool]:
        metric = self.metric or (data.name if isinstance(data, pd.Series) else None)
        step = self.step if isinstance(self.step, str) else None
        walk = Walk(True, str(metric) if metric else None, step, self.run)
        leaves = walk.leaves(data)
        is_bare = any(leaf.is_list and not leaf.path for leaf in leaves)
        if is_bare and not (metric or isinstance(data, Mapping)):
            raise InputError("Bare numbers need a name, as in metric='reward'.")
        if step is None and self.step is not None:
            _give_steps(leaves, np.asarray(self.step))
        runs = runs_of_leaves(leaves, walk, self.restarts)
        self.orders["metric"] += [key for run in runs for key in run.metrics]
        return runs, walk.account, bool(leaves)

    def _of_frame(self, frame: Any) -> tuple[list[Run], Account, bool]:
        if self.step is not None and not isinstance(self.step, str):
            raise InputError(_STEP_OF_A_TABLE)
        table, orders = frame_table(frame), category_orders(frame)
        if key := first_named(orders, METRIC_KEYS):
            orders["metric"] = orders[key]
        for column, order in (*orders.items(), ("metric", table.numbers)):
            self.orders[column] += order
        is_filled = bool(table.names)
        runs = table_runs(table, step=self.step, run=self.run)
        for run in runs:
            if run.step_name == "step":
                run.step_name = getattr(frame, "attrs", {}).get(STEP_NAME, "step")
        ranks = {c: {v: i for i, v in enumerate(order)} for c, order in orders.items()}
        runs.sort(key=lambda r: [ranks[c].get(r.labels.get(c, ""), 0) for c in ranks])
        return runs, table, is_filled


def _holds_frames(data: Any, depth: int = 0) -> bool:
    """Whether data is a frame, or dicts or lists with frames in them."""
    check_depth(depth)
    if isinstance(data, Mapping):
        return any(_holds_frames(value, depth + 1) for value in data.values())
    if isinstance(data, list | tuple | ValuesView):
        return _holds_frames(next(iter(data), None), depth + 1)
    return is_frame(data)


def _give_steps(leaves: list[Leaf], steps: np.ndarray) -> None:
    for leaf in leaves:
        if leaf.is_table:
            raise InputError(_STEP_OF_A_TABLE)
        if leaf.is_list and steps.shape != (len(leaf.value),):
            what = f"step= has {steps.size} steps for {len(leaf.value)} numbers"
            raise InputError(f"{what}. Give one for each.")
        leaf.steps = steps


def _overlap(frames: list[pd.DataFrame]) -> bool:
    """Whether frames share a run and a metric, and so are not parts of that run."""
    groups = (frame.groupby(["run", "metric"], observed=True) for frame in frames)
    pairs = [pair for own in groups for pair in own.size().index]
    return len(set(pairs)) < len(pairs)


def _under(parent: str, name: str) -> str:
    return "/".join(filter(None, (parent, name)))
