"""Take nested data apart into leaves, each with the run and the metric that it is of.

A key above a leaf either tells runs apart or is a part of the metric's name. In
{"ppo": {"seed_0": {"eval": {"return": [1, 2]}}}} the leaf [1, 2] is of the run
("ppo", "seed_0") and of the metric "eval/return".
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from .. import names
from ..categories import as_label
from ..cells.records import OfList, check_depth, flatten, is_sequence, records_table
from ..decisions import LAYOUT, Account
from ..infer.reshape import name_part
from . import keys
from .keys import Node, is_vector


class Level(NamedTuple):
    """A key that tells runs apart, and the identifiers that it is known to give."""

    name: str
    labels: tuple[tuple[str, str], ...] = ()
    is_seed: bool = False


@dataclass(slots=True, eq=False)
class Leaf:
    """A list of numbers, a table of records, or a single value."""

    value: Any
    is_list: bool = False
    is_table: bool = False
    run: tuple[Level, ...] = ()
    path: tuple[str, ...] = ()
    steps: Any = None  # Of a list that came with its own.
    is_field: bool = False  # Whether it is a result in a record that is a run.

    @property
    def key(self) -> str:
        """The metric's name."""
        return "/".join(self.path)

    @property
    def is_single(self) -> bool:
        """Whether it is no curve, but a setting or a result."""
        return not (self.is_list or self.is_table)

    @property
    def metrics(self) -> set[str]:
        """The names of the curves in it."""
        found = self.value.numbers if self.is_table else [self.key] * self.is_list
        return {name for name in found if not keys.is_axis(name)}


Leaves = list[Leaf]
Below = dict[str, Leaves]  # The leaves under each key of a dict.


@dataclass
class Walk:
    """How to take some data apart, and what was decided on the way.

    `in_memory` keeps to what `tidy` promises: a dict of dicts is {run: data}, and a
    matrix is (seeds, steps). `metric` says that no key is a metric's name.
    """

    in_memory: bool = False
    metric: str | None = None
    step: str | None = None
    run: Sequence[str] = ()
    config: Sequence[str] = ()
    settings: Sequence[str] = ()  # Those of `config` that a table's column may hold.
    account: Account = field(default_factory=Account)

    def is_axis(self, key: str) -> bool:
        """Whether a list holds steps."""
        return key == self.step or keys.is_axis(key)

    def leaves(self, data: Any, axes: Collection[int] = (), depth: int = 0) -> Leaves:
        """The leaves of any data. `axes` has the lengths of the steps above it."""
        check_depth(depth)
        if fields := getattr(getattr(data, "dtype", None), "names", None):
            data = {name: data[name] for name in fields}
        if isinstance(data, Mapping):
            node = {as_label(key): value for key, value in data.items()}
            return self._as_table(node) or self._of_dict(node, axes, depth + 1)
        is_indexed = isinstance(data, pd.Series) and data.index.dtype.kind in "iuf"
        if is_indexed and self.metric:
            return [Leaf(data.to_numpy(), True, steps=data.index)]
        if not is_sequence(data):
            return [Leaf(data)]
        items = data if isinstance(data, list | np.ndarray) else list(data)
        first = next((item for item in items if item is not None), None)
        if isinstance(first, Mapping):
            return self._of_records(list(items), depth + 1)
        if is_sequence(first):
            return self._of_matrix(items, axes, depth + 1)
        return [Leaf(items, True)] if len(items) else []

    def _as_table(self, node: Node) -> Leaves:
        """The one leaf of a dict that is keyed by steps or problems, or is pandas'."""
        if self.metric:
            return []
        node = keys.by_rows(node)
        if records := keys.records_in(node):
            return [self._table(records)]
        word, steps = keys.steps_in(node, self.in_memory)
        if not steps:
            return []
        for key in node.keys() - steps.keys():
            self.account.leave_out(repr(key), "it lies among steps, and has none")
        if any(isinstance(node[key], Mapping) for key in steps):
            return [self._table(keys.step_records(node, word, steps), _list_at_step)]
        values = [_summed_up(node[key]) for key in steps]
        return [Leaf(values, True, steps=list(steps.values()))]

    def _of_dict(self, node: Node, axes: Collection[int], depth: int) -> Leaves:
        if "xs" in node and "ys" in node:  # Dreamer's score files.
            node = {{"xs": "step", "ys": "score"}.get(k, k): v for k, v in node.items()}
        node = keys.with_seeds_named(node)
        sizes = {key: len(value) for key, value in node.items() if is_vector(value)}
        axes = {size for key, size in sizes.items() if self.is_axis(key)} or axes
        below: Below = {}
        for key, value in node.items():
            is_config = keys.CONFIG.fullmatch(key) and not self.metric
            if is_config and isinstance(value, Mapping):
                below[key] = [Leaf(v, path=(k,)) for k, v in flatten(value).items()]
            else:
                below[key] = self.leaves(value, axes, depth)
        self._settle_lists(below)
        return self._under_keys(below, keys.seeds_in(node))

    def _under_keys(self, below: Below, seeds: dict[str, str]) -> Leaves:
        """Put each key before the run or before the metric of the leaves under it."""
        others = {key: below[key] for key in below if key not in seeds}
        own = {len(x.value) for k, x in _lists(others).items() if keys.is_metric(k)}
        if is_run := bool(own) and not self.metric:
            _make_parts(chain.from_iterable(below.values()), own)
        runs = self._run_keys(others, is_run)
        # In {"reward": {"ppo": [[...]]}, "kl": ...} the top keys are metrics.
        over = (key for key in below if any(x.run and not x.path for x in below[key]))
        are_metrics = any(keys.is_metric(k) or keys.PART.fullmatch(k) for k in over)
        holders = [key for key in below if any(leaf.run for leaf in below[key])]
        for key, leaves in below.items():
            is_part = not self.metric and keys.PART.fullmatch(key)
            names_bare = (are_metrics and not self.metric) or self.is_axis(key)
            for leaf in leaves:
                is_name = is_part or (names_bare and not (leaf.path or leaf.is_table))
                if key in seeds:
                    leaf.run = (Level(key, (("seed", seeds[key]),), True), *leaf.run)
                elif is_name if leaf.run else key not in runs:
                    leaf.path = (key, *leaf.path)
                elif not (holders == [key] and keys.WRAPPER.fullmatch(key)):
                    leaf.run = (Level(key), *leaf.run)
        return list(chain.from_iterable(below.values()))

    def _run_keys(self, below: Below, is_run: bool) -> Collection[str]:
        """The keys that each hold a run, with no seeds to say so: they share curves."""
        holders = {
            key: {name for leaf in leaves for name in leaf.metrics}
            for key, leaves in below.items()
            if any(leaf.path or leaf.run or leaf.is_table for leaf in leaves)
        }
        only_holders = len(holders) == sum(map(bool, below.values()))
        if self.metric or (self.in_memory and only_holders):
            return below
        counts = Counter(chain.from_iterable(holders.values()))
        shared = {name for name, count in counts.items() if count > 1}
        alike = [key for key, metrics in holders.items() if metrics & shared]
        # {"loss": {"mean": ...}, "reward": {"mean": ...}} is one run.
        if any(map(keys.is_metric, alike)) and not any(map(keys.is_metric, shared)):
            return ()
        found = [key for key in alike if keys.is_method(key) or not is_run]
        found += [key for key in holders if any(leaf.run for leaf in below[key])]
        return {key for key in found if not keys.PART.fullmatch(key)}

    def _settle_lists(self, below: Below) -> None:
        """Tell the curves among a dict's lists from those that describe its runs."""
        lists = _lists(below)
        sizes = {key: len(leaf.value) for key, leaf in lists.items()}
        lengths = {sizes[key] for key in sizes if not names.SETTING_LIST.fullmatch(key)}
        every = chain.from_iterable(below.values())
        rows = [x for x in every if x.is_list and x.run and x.run[0].is_seed]
        seeds = {leaf.run[0] for leaf in rows}
        steps = {len(leaf.value) for leaf in rows}
        for key, leaf in lists.items():
            if (size := sizes[key]) == len(seeds) and size not in steps:
                leaf.is_list = False  # A number for each seed.
            elif size in steps and any(map(names.is_summary, names.words(key))):
                leaf.is_list = self.is_axis(key)  # The seeds' mean would count twice.
            elif size not in lengths and (lengths or rows or not self.in_memory):
                leaf.is_list = False  # A setting such as [64, 64].

    def holds_run(self, record: Mapping[Any, Any]) -> bool:
        """Whether a record has curves, and no step of its own."""
        if keys.is_scored_problem(record):
            return False
        leaves = Walk(self.in_memory, step=self.step).leaves(record)
        singles = [leaf.key for leaf in leaves if leaf.is_single]
        if any(keys.is_own_step(k) and not keys.is_of_settings(k) for k in singles):
            return False
        lists = [leaf.key for leaf in leaves if leaf.is_list and len(leaf.value) > 1]
        is_logged = any(self.is_axis(key) or keys.is_metric(key) for key in lists)
        return any(leaf.metrics and (is_logged or leaf.is_table) for leaf in leaves)

    def _of_records(self, items: list[Any], depth: int) -> Leaves:
        """Records are a table's rows, or else each a run."""
        records = [item for item in items if isinstance(item, Mapping)]
        if self.in_memory and len(records) < len(items):
            odd = next(item for item in items if not isinstance(item, Mapping))
            raise InputError(
                f"A list of dicts also holds {odd!r:.40}. Make every row a dict."
            )
        if not self.holds_run(records[0]):
            return [self._table(records)]
        inner = replace(self, in_memory=False, metric=None)
        each = [inner.leaves(record, (), depth) for record in records]
        labels = self._labels(each)
        if self._are_rows(each, labels):
            return [self._table(records)]
        seen, repeated = Counter[Any](), len(set(labels)) < len(labels)
        for leaves, own in zip(each, labels, strict=True):
            levels = [_level(name, label) for name, label in own]
            if repeated:
                column = "try" if "seed" in dict(own) else "seed"
                levels.append(self._seed(seen[own], column))
                seen[own] += 1
            for leaf in leaves:
                leaf.is_field = (leaf.is_table or _is_measured(leaf)) and not leaf.run
                leaf.run = (*levels, *leaf.run)
        return list(chain.from_iterable(each))

    def _are_rows(self, each: list[Leaves], labels: list[Any]) -> bool:
        """Whether records are a log's, with samples such as "rewards": [1, 0, 1]."""
        lists = [leaf for leaf in each[0] if leaf.is_list]
        timed = any(self.is_axis(x.key) or keys.CURVE.search(x.key) for x in lists)
        if timed or any(leaf.is_table for leaf in each[0]):
            return False
        # Settings may decay along a log, so it is the longer side that is the steps.
        is_longer = max(len(leaf.value) for leaf in lists) > len(each)
        is_named = any(names.names_runs(name) for name, _ in labels[0])
        is_told = is_named and len(set(labels)) == len(labels)
        is_told |= is_longer and bool(labels[0])
        return not is_told and any(map(_is_measured, each[0]))

    def _labels(self, records: list[Leaves]) -> list[tuple[tuple[str, str], ...]]:
        """For each record, the identifiers in which the records differ, seeds last."""
        each = (filter(self._may_label, leaves) for leaves in records)
        found = [{leaf.key: as_label(leaf.value) for leaf in own} for own in each]
        varied = [name for name in found[0] if len({x.get(name) for x in found}) > 1]
        columns = [name for name in self.run if name in found[0]] or varied
        columns.sort(key=names.numbers_runs)
        return [tuple((c, own[c]) for c in columns if c in own) for own in found]

    def _may_label(self, leaf: Leaf) -> bool:
        is_named = leaf.key in self.run or names.is_setting_name(leaf.key)
        is_plain = leaf.is_single and not (leaf.run or is_sequence(leaf.value))
        return is_plain and (is_named or keys.is_identifier(leaf.key, leaf.value))

    def _table(self, records: Iterable[Any], of_list: OfList = None) -> Leaf:
        table = records_table(records, of_list=of_list or list_in_record)
        table.appended = self.in_memory
        return Leaf(table, is_table=True)

    def _of_matrix(self, rows: Any, axes: Collection[int], depth: int) -> Leaves:
        """A list for each seed, a list for each step, or (step, value) pairs."""
        is_array = isinstance(rows, np.ndarray)
        rows = rows if is_array else [() if row is None else row for row in rows]
        is_flat = not self.metric and all(map(is_vector, rows))
        widths = {len(row) for row in rows} if is_flat else set()
        # With no steps to go by, the longer side is the steps.
        width = max(widths, default=len(rows))
        is_tall = len(rows) > width and width not in axes and not self.in_memory
        if widths and (len(rows) in axes or (is_tall and len(widths) > 1)):
            self.account.decide(LAYOUT, "inner lists are averaged", "each is one step")
            if widths == {len(rows)} and not self.in_memory:
                self.account.notes.append(
                    "A matrix is square, and each of its lists was averaged as one "
                    "step. If they are runs, add a list 'seeds'."
                )
            return [Leaf([_summed_up(row) for row in rows], True)]
        may_be_pairs = widths == {2} and not (self.in_memory and is_array)
        if may_be_pairs and _are_pairs(rows):
            return [Leaf([r[1] for r in rows], True, steps=[r[0] for r in rows])]
        if is_tall:
            rows = rows.T if is_array else list(zip(*rows, strict=True))
            if len(rows) == 1:
                return [Leaf(rows[0], True)]
            self.account.notes.append(
                f"The {len(rows)} columns of a matrix were read as runs. If they are "
                "episodes, add a list of steps. If metrics, name them with columns=."
            )
        self.account.decide(LAYOUT, "inner lists are runs", "each is a curve")
        each = [self.leaves(row, axes, depth) for row in rows]
        nested = any(leaf.run for leaves in each for leaf in leaves)
        for i, leaves in enumerate(each):
            for leaf in leaves:
                leaf.run = (Level(str(i)) if nested else self._seed(i), *leaf.run)
        return list(chain.from_iterable(each))

    def _seed(self, number: int, column: str = "seed") -> Level:
        name = str(number) if self.in_memory else f"{column}={number}"
        return Level(name, ((column, str(number)),), is_seed=True)


def _lists(below: Below) -> dict[str, Leaf]:
    """A dict's own lists of numbers."""
    alone = {key: leaves[0] for key, leaves in below.items() if len(leaves) == 1}
    return {key: x for key, x in alone.items() if x.is_list and not (x.run or x.path)}


def _make_parts(leaves: Iterable[Leaf], lengths: Collection[int]) -> None:
    """A dict with curves of its own is one run, unless it holds seeds or methods."""
    for leaf in leaves:
        path = (*(level.name for level in leaf.run if not level.labels), *leaf.path)
        if any(keys.is_method(level.name) for level in leaf.run):
            continue
        if not any(level.labels for level in leaf.run):
            leaf.run, leaf.path = (), path
        elif leaf.is_list and path and len(leaf.value) not in lengths:
            is_curve = keys.is_metric(path[-1]) or keys.is_axis(path[-1])
            if not is_curve:  # The row of a confusion matrix.
                leaf.run, leaf.path, leaf.is_list = (), path, False


def _level(column: str, label: str) -> Level:
    is_seed = names.numbers_runs(column)
    return Level(name_part(column, label), ((column, label),), is_seed)


def _is_measured(leaf: Leaf) -> bool:
    """Whether a leaf is one number that is neither a setting nor a counter."""
    known = names.is_setting_name, names.is_bookkeeping, keys.is_of_settings
    return isinstance(leaf.value, int | float) and not any(f(leaf.key) for f in known)


def _are_pairs(rows: Any) -> bool:
    """Whether the first numbers of three or more pairs are whole and go up."""
    steps = np.array([row[0] for row in rows])
    if len(steps) < 3 or steps.dtype.kind not in "iuf":
        return False
    return bool((np.diff(steps) > 0).all() and (steps == steps.round()).all())


def list_in_record(key: str, cell: Any) -> Any:
    """A record's list of returns is their mean. A list such as [64, 64] is no point."""
    return _summed_up(cell) if keys.is_result(key) or _are_problems(cell) else cell


def _list_at_step(key: str, cell: Any) -> Any:
    """Under a step's key, any list but a setting is the samples of that step."""
    is_setting = keys.is_of_settings(key) or names.SETTING_LIST.fullmatch(key)
    return cell if is_setting else _summed_up(cell)


def _summed_up(cell: Any) -> Any:
    """The mean of a list of numbers, or of each score in a list of scored problems."""
    if not is_sequence(cell):
        return cell
    if _are_problems(cell):
        scores = records_table(cell).numbers
        return {k: c.values.mean() for k, c in scores.items() if keys.is_score(k)}
    try:
        numbers = np.array([n for n in cell if n is not None], dtype=float)
    except (TypeError, ValueError, OverflowError):
        return cell
    with np.errstate(invalid="ignore"):
        return float(numbers.mean()) if numbers.size else None


def _are_problems(cell: Any) -> bool:
    are_records = keys.is_list(cell) and all(isinstance(x, Mapping) for x in cell)
    return are_records and keys.is_scored_problem(next(iter(cell), ()))
