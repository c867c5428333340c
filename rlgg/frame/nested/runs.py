"""Put the leaves of nested data together: a run's leaves as tables, and so as a run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from .. import names
from ..categories import as_label, grouped
from ..cells.records import columns_table, is_sequence
from ..cells.table import Cells, Table
from ..infer.reshape import table_runs
from ..infer.restarts import settle_restarts
from ..names import Names
from ..runs import ROW, Points, Run, distinct_names
from . import keys
from .keys import is_of_settings
from .leaves import Leaf, Leaves, Level, Walk

Path = tuple[Level, ...]
Part = tuple[Table, str | None, Leaves]  # A table, its step if known, and its leaves.


def runs_of_leaves(
    leaves: Leaves, walk: Walk, restarts: str, unnamed: str = "value"
) -> list[Run]:
    """The runs in some leaves. Numbers that no key names are the metric `unnamed`."""
    _name_bare_numbers(leaves, walk.metric, unnamed)
    held = grouped(leaves, lambda leaf: leaf.run)
    parents = {above for path in held for above in _above(path)}
    columns = _level_columns(held)
    runs, read = [], set[Leaf]()
    for path, own in held.items():
        shared = [leaf for above in _above(path) for leaf in held.get(above, ())]
        singles = [leaf for leaf in shared + own if leaf.is_single]
        named = (s for s in singles if keys.is_identifier(s.key, s.value))
        labels = {s.key: as_label(s.value) for s in named if not is_of_settings(s.key)}
        for (column, kind), key in zip(columns, _keys_of_seeds(path), strict=False):
            labels[column] = key.removeprefix(f"{kind}=")
        labels |= (pair for level in path for pair in level.labels)
        run_columns = [name for name in walk.run if name not in labels]
        parts = []
        for table, step, used in _tables(own, shared, walk, path in parents):
            parts += _table_runs(table, step, run_columns, walk)
            read.update(used)
        config = keys.config_among({s.key: s.value for s in singles}, walk.config)
        config |= {key.removeprefix("config/"): value for key, value in config.items()}
        for run in joined_by_name(parts, restarts):
            run.name = "/".join(filter(None, [*(k.name for k in path), run.name]))
            run.labels, run.config = labels | run.labels, config | run.config
            runs.append(run)
    unread = (leaf for leaf in leaves if leaf not in read)
    if left := [x.key for x in unread if not keys.is_identifier(x.key, x.value)]:
        why = "they are settings or summaries, or steps with no curve"
        walk.account.leave_out(listed(dict.fromkeys(left), most=8), why, "config=")
    return runs


def joined_by_name(runs: Iterable[Run], restarts: str) -> list[Run]:
    """One run for each name, from parts that have their own steps and other keys."""
    joined: dict[str, Run] = {}
    for part in runs:
        if (run := joined.setdefault(part.name, part)) is part:
            continue
        # The order of logging is known only within each part.
        settle_restarts(run, restarts)
        settle_restarts(part, restarts)
        for ours, theirs in zip([run, *run.reruns], [part, *part.reruns], strict=False):
            longest = max(ours, theirs, key=lambda r: max(map(len, r.metrics.values())))
            ours.step_name = longest.step_name
            for key, points in theirs.metrics.items():
                ours.metrics.setdefault(key, points)
        run.reruns += part.reruns[len(run.reruns) :]
        run.set_aside |= part.set_aside
    return list(joined.values())


def _above(path: Path) -> list[Path]:
    """The places whose steps and settings hold for a run too, the nearest last."""
    seeds = tuple(level for level in path if level.is_seed)
    places = [place for i in range(len(path)) for place in (path[:i], path[:i] + seeds)]
    return [place for place in dict.fromkeys(places) if place != path]


def _name_bare_numbers(leaves: Leaves, metric: str | None, unnamed: str) -> None:
    """In {"y": [[...], [...]]} the one key above the seeds is the metric."""
    bare = [leaf for leaf in leaves if not leaf.path and not leaf.is_table]
    lowest = [next((k for k in leaf.run[::-1] if not k.labels), None) for leaf in bare]
    key = lowest[0] if len(set(lowest)) == 1 and not metric else None
    if key and keys.is_task(key.name):
        key = None
    for leaf in bare:
        leaf.path = (key.name if key else metric or unnamed,)
    for leaf in leaves:
        leaf.run = tuple(level for level in leaf.run if level != key)


def _level_columns(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """For each level of keys above the seeds, its column and what its keys call it."""
    levels = [{*found} - {None} for found in zip_longest(*map(_keys_of_seeds, paths))]
    kinds = list(map(keys.name_of_level, levels))
    columns = kinds.copy()
    # Benchmarks such as marl-eval's write {suite: {task: {method: {seed: ...}}}}.
    if columns[-2:] == ["variant", "method"] and "task" not in columns:
        columns[-2] = "task"
    if columns[:2] == ["variant", "task"] and len(levels[0]) == 1:
        columns[0] = "suite"
    columns = [re.sub(r" \((\d+)\)$", r"_\1", name) for name in distinct_names(columns)]
    return list(zip(columns, kinds, strict=True))


def _keys_of_seeds(path: Path) -> list[str]:
    has_seed = any(level.is_seed for level in path)
    return [level.name for level in path if has_seed and not level.labels]


def _tables(own: Leaves, shared: Leaves, walk: Walk, is_parent: bool) -> Iterator[Part]:
    """A run's leaves as tables."""
    records = [leaf for leaf in own if leaf.is_table]
    lists = [leaf for leaf in own if leaf.is_list]
    singles = [leaf for leaf in own if leaf.is_single and not is_sequence(leaf.value)]
    singles = [leaf for leaf in singles if not is_of_settings(leaf.key)]
    has_curves = lists or not all(_is_samples(leaf.value) for leaf in records)
    uses = Counter(name for leaf in records + lists for name in leaf.metrics)
    for leaf in records:
        _tell_columns_apart(leaf, uses)
        yield leaf.value, None, [leaf]

    axes = [leaf for leaf in shared + own if leaf.is_list]
    axes = [leaf for leaf in axes if walk.is_axis(leaf.key) and leaf.steps is None]
    curves = [leaf for leaf in lists if leaf not in axes]
    # In memory, as in a DataFrame, a single value beside columns fills one too.
    fills = walk.in_memory and not any(level.labels for level in own[0].run)
    filling = singles if fills and curves else []
    for steps, group in _by_steps(curves or ([] if is_parent else lists), axes, walk):
        table, step, used = _curves_table(steps, group, filling, walk)
        table.first = lists[0].key
        yield table, step, used

    if not (has_curves or is_parent):
        scores = [s for s in singles if not records or keys.is_score(s.key)]
    else:
        scores = [leaf for leaf in singles if leaf.is_field]
    if scores and not filling:
        yield columns_table({leaf.key: leaf.value for leaf in scores}), None, scores


def _tell_columns_apart(leaf: Leaf, uses: Counter[str]) -> None:
    """A column that two tables of a run have gets its table's key: "eval/loss"."""
    for name in leaf.metrics:
        is_shared = leaf.path and (uses[name] > 1 or leaf.is_field)
        if is_shared and not names.may_shape_table(name):
            leaf.value.numbers[f"{leaf.key}/{name}"] = leaf.value.numbers.pop(name)


def _by_steps(curves: Leaves, axes: Leaves, walk: Walk) -> list[tuple[Leaves, Leaves]]:
    """The curves in groups, each with the nearest lists of steps that fit it."""
    groups: dict[Any, tuple[Leaves, Leaves]] = {}
    scopes = {keys.scope(curve.key) for curve in curves}
    for curve in curves:
        if curve.steps is not None:
            groups[curve] = [], [curve]
            continue
        others = scopes - {keys.scope(curve.key)}
        size = len(curve.value)
        fitting = [axis for axis in axes if len(axis.value) == size]
        # A seed that stopped early has the first of the steps that all share.
        shared = (axis for axis in axes if axis.run != curve.run)
        fitting = fitting or [axis for axis in shared if len(axis.value) > size]
        steps = [a for a in fitting if keys.scope(a.key) not in others] or fitting
        if not steps:
            _note_unpaired(curve, axes, walk)
        which = (size if steps else None, *steps)
        groups.setdefault(which, (steps, []))[1].append(curve)
    return list(groups.values())


def _note_unpaired(curve: Leaf, axes: Leaves, walk: Walk) -> None:
    # "steps" may be the lengths of episodes, and then say nothing of other lists.
    near = (a for a in axes if curve.path[: len(a.path) - 1] == a.path[:-1])
    if axis := next((a for a in near if keys.is_own_step(a.key)), None):
        count = len(curve.value)
        what = f"{curve.key!r} has {count} values for {len(axis.value)} steps"
        if walk.in_memory and "step" in axis.key.lower():
            raise InputError(f"{what}. Put None where it was not logged.")
        walk.account.notes.append(f"{what} in {axis.key!r}, so it is counted by rows.")


def _curves_table(axes: Leaves, curves: Leaves, filling: Leaves, walk: Walk) -> Part:
    first, step = curves[0], None
    columns = {axis.key: axis.value[: len(first.value)] for axis in axes}
    if first.steps is not None:
        step = str(getattr(first.steps, "name", "step") or ROW)
        columns[step] = np.asarray(first.steps)
    elif columns and not walk.step and not any(map(names.is_step_name, columns)):
        steps = {key: np.asarray(values) for key, values in columns.items()}
        numeric = (key for key in steps if steps[key].dtype.kind in "iuf")
        step = next((key for key in numeric if (np.diff(steps[key]) >= 0).all()), None)
    table = columns_table(columns | {leaf.key: leaf.value for leaf in curves + filling})
    table.appended = first.steps is not None  # One run, whatever its steps do.
    return table, step, axes + curves + filling


def _is_samples(table: Table) -> bool:
    """Whether a table holds scored problems, all at one step."""
    ids = (n for n in table.names if names.names_samples(n) or n in ("i", "id"))
    has_id = any(ids) or bool(names.problem_column(table.names))
    is_named = has_id or any(map(names.is_outcome, table.texts))
    stepped = any(map(keys.is_own_step, table.names))
    return is_named and keys.is_scored_problem(table.names) and not stepped


def _table_runs(table: Table, step: str | None, run: Names, walk: Walk) -> list[Run]:
    """A table's runs. Scored problems give their mean, in which each counts once."""
    if are_samples := _is_samples(table):
        if ids := [name for name in table.numbers if not keys.is_score(name)]:
            table.leave_out(listed(ids, most=5), "they number or answer the problems")
        rows, key = np.arange(table.size), names.problem_column(table.names)
        problems = table.pop_labels(key).codes if key else rows
        table.numbers["problem_id"] = Cells(rows, problems.astype(float))
        # Their subjects, answers and the like must not make runs of them.
        kept = [name for name in table.texts if names.names_runs(name) or name in run]
        table.texts = {name: table.texts[name] for name in kept}
    runs = table_runs(table, step or walk.step, run, walk.settings)
    walk.account.notes += table.notes
    walk.account.decisions += table.decisions
    for one in runs if are_samples else []:
        one.metrics = {k: _mean(p) for k, p in one.metrics.items() if keys.is_score(k)}
        one.labels.pop("problem_id", None)
    return [one for one in runs if one.metrics]


def _mean(points: Points) -> Points:
    if "problem_id" not in points.extra:
        return points
    mean = pd.Series(points.value).groupby(points.extra["problem_id"]).mean().mean()
    return Points(points.step[:1], np.array([mean]), points.order[:1])
