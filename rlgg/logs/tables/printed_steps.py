"""Find the step of a printed log, and the lines that have it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...frame import names
from ...frame.cells.table import Cells, Table
from ...frame.infer.step import choose_step
from ...frame.runs import ROW
from ..decode.printed import Role
from ..decode.templates import Array, Lines

_FINE = 0.9  # A counter that goes up this often, beside the finest, may be the step.
_MANY = 10  # A script is seldom started so often, each time with another setting.


class Counter(NamedTuple):
    """A counter's name, the lines that have it, and its number on each, in order."""

    name: str
    groups: list[Lines]
    cells: Cells
    rises: int
    falls: int
    why: str = ""  # If it was worked out.


def find_step(groups: list[Lines], asked: str | None) -> Counter | None:
    """The finest counter that goes up; or else the commonest line, to count rows."""
    keys = (key for lines in groups for key in lines.having("counter", "value"))
    if asked and (name := names.first_named(keys, [names.folded(asked)])):
        held = [g for g in groups if name in g.having("counter", "value")]
        return _counter(name, held)
    counters = _counters(groups, "counter")
    finest = max(counters, key=lambda c: (c.rises, -c.falls), default=None)
    stepped = {lines for counter in counters for lines in counter.groups}
    curves = (g for g in groups if g not in stepped and _is_curve(g, len(groups)))
    most = max(curves, key=len, default=None)
    if not (finest and finest.rises) or (most and _is_aside(finest, most)):
        # A bare number must rise on most lines, as a rank in brackets does not.
        for bare in _counters(groups, "count"):
            mostly_rises = 2 * bare.rises >= len(bare.cells.rows)
            if mostly_rises and bare.rises > 3 * bare.falls + 1:
                return bare
        if most and not (finest and len(finest.cells.rows) >= len(most)):
            return _counter(ROW, [most.counted(ROW, np.arange(len(most), dtype=float))])
    if not finest:
        return None
    while outer := _outer(finest, counters):
        finest = _through_epochs(finest, outer)
    steady = [c for c in counters if c.falls <= finest.falls]
    fine = {c.name: c for c in steady if c.rises >= _FINE * finest.rises}
    best = choose_step(Table(numbers={name: c.cells for name, c in fine.items()}))
    return finest if finest.why or not best else fine[best]


def measures(lines: Lines) -> bool:
    """Whether lines have fractions or a metric's name, unlike most arithmetic."""
    columns = lines.having("value")
    fractions = ((values != values.round()).mean() for values in columns.values())
    return any(map(names.is_metric_name, columns)) or any(f > 0.5 for f in fractions)


def goes_up(values: Array) -> bool:
    """Whether numbers seldom fall, or fall only to start again."""
    rises, falls = _moves(values)
    start_again = (values[1:][values[1:] < values[:-1]] == values[0]).all()
    return rises >= 2 * falls or (rises > falls and bool(start_again))


def _moves(values: Array) -> tuple[int, int]:
    """How often numbers rise, and how often they fall."""
    return int((values[1:] > values[:-1]).sum()), int((values[1:] < values[:-1]).sum())


def _numbers(lines: Lines, name: str) -> Array:
    return (lines.having("value", "count") | lines.having("counter"))[name]


def _counter(name: str, groups: list[Lines], why: str = "") -> Counter:
    cells = Cells.join([Cells(lines.at, _numbers(lines, name)) for lines in groups])
    return Counter(name, groups, cells, *_moves(cells.values), why)


def _counters(groups: list[Lines], role: Role) -> list[Counter]:
    """Each counter, from the template in which it gets furthest and those that fit."""
    holders: dict[str, list[Lines]] = defaultdict(list)
    for lines in groups:
        for name, values in lines.having(role).items():
            known = np.isfinite(values)
            if (len(lines) > 1 or _is_record(lines)) and known.any():
                holders[name].append(lines if known.all() else lines.where(known))
    found, doubtful = list[Counter](), list[Counter]()
    for name, held in holders.items():
        if rising := [lines for lines in held if goes_up(_numbers(lines, name))]:
            main = max(rising, key=lambda lines: len(pd.unique(_numbers(lines, name))))
            is_sure = len(main.having("counter")) > 1 or main.having("total")
            is_weak = main.template.is_bar or not (is_sure or measures(main))
            counter = _counter(name, list(_in_order(held, main, name)))
            (doubtful if is_weak else found).append(counter)
    # A bar's count and a model's "Step 1" start again more often than the run does.
    starts = min((c.falls for c in found + doubtful if c.rises), default=0)
    return found + [counter for counter in doubtful if counter.falls <= starts]


def _in_order(held: list[Lines], main: Lines, name: str) -> Iterator[Lines]:
    """The lines whose steps go up by themselves, or fit among the main template's."""
    around = np.r_[-np.inf, _numbers(main, name), np.inf]
    restarts = _moves(around)[1]
    for lines in held:
        steps = _numbers(lines, name)
        rises, falls = _moves(steps)
        if lines is main or (rises > max(2, falls) and falls <= restarts):
            yield lines
        elif measures(lines) or lines.having("value").keys() & main.having("value"):
            gaps = main.at.searchsorted(lines.at)
            follows, leads = steps >= around[gaps], steps <= around[gaps + 1]
            between_runs = around[gaps] > around[gaps + 1]
            if (fits := np.where(between_runs, follows | leads, follows & leads)).any():
                yield lines.where(fits)


def _is_record(lines: Lines) -> bool:
    """Whether a line that does not recur still reads as a step and its results."""
    first, *_ = lines.having("counter", "count", "value")
    keys = lines.having("value")
    return bool(keys) and (first not in keys or any(map(names.is_metric_name, keys)))


def _is_aside(counter: Counter, curve: Lines) -> bool:
    """Whether a counter comes late and seldom, as "saved at step 50" does."""
    rows = counter.cells.rows
    before = curve.at.searchsorted(rows[0])
    is_late = 1 < len(curve) // len(rows) <= before
    is_bare = not any(lines.having("value") for lines in counter.groups)
    return bool(is_late and (is_bare or before == len(curve)))


def _is_curve(lines: Lines, templates: int) -> bool:
    """Whether lines recur with new numbers, unlike those of a list of settings."""
    most = 0
    for key, values in lines.having("value").items():
        if len(lines) > 1 and not names.is_setting_name(key):
            distinct = len(pd.unique(values))
            if distinct > 1 and names.is_metric_name(key):
                return True
            most = max(most, distinct)
    return most >= _MANY or (most > 1 and 2 * len(lines) > templates)


def _epochs_at(lines: Array, outer: Counter, inner: Counter) -> Array:
    """The epoch of some lines. It stands above its batches, or else sums them up."""
    rows, epochs = outer.cells
    if inner.cells.rows[0] < rows[0]:
        return np.r_[epochs, epochs[-1] + 1][rows.searchsorted(lines)]
    return epochs[rows.searchsorted(lines, "right") - 1]


def _outer(inner: Counter, counters: list[Counter]) -> Counter | None:
    """The counter that goes up just where another starts again."""
    falls = np.diff(inner.cells.values) < 0
    for outer in sorted(counters, key=lambda counter: -counter.rises):
        if outer.falls < inner.falls:
            turns = np.diff(_epochs_at(inner.cells.rows, outer, inner)) != 0
            if 2 * (turns & falls).sum() >= (turns | falls).sum():
                return outer
    return None


def _through_epochs(inner: Counter, outer: Counter) -> Counter:
    """Steps that go on counting: "Epoch 2 [40/100]" is at 140."""
    rows, batches = inner.cells
    epochs = _epochs_at(rows, outer, inner)
    total = max(g.having("total").get(inner.name, [0])[0] for g in inner.groups)
    # An epoch whose steps count from 0 lasts one stride longer than its last step.
    stride = 0 if total or batches.min() else np.unique(batches)[1]
    sizes = pd.Series(batches + stride).groupby(epochs).max()
    sizes = sizes.reindex(np.union1d(epochs, outer.cells.values), fill_value=0)
    if total or "episode" not in outer.name.lower():  # Episodes have their own lengths.
        sizes[:] = max(total, sizes.max())
    # A log that begins at epoch 5 has missed four.
    ends = (sizes * np.diff(sizes.index, prepend=min(1, sizes.index[0]) - 1)).cumsum()
    # A line with the epoch alone sums it up, at its end.
    sums = [g for g in outer.groups if not np.isin(g.at, rows).any()]
    groups = []
    for lines in inner.groups + [lines for lines in sums if lines.having("value")]:
        epoch = _epochs_at(lines.at, outer, inner)
        steps = ends[epoch].to_numpy()
        if lines in inner.groups:
            steps = steps - sizes[epoch].to_numpy() + _numbers(lines, inner.name)
        groups.append(lines.counted("global_step", steps))
    why = f"{inner.name!r} starts again with each {outer.name!r}"
    return _counter("global_step", groups, why)
