"""Find the columns that hold a table's step and its clock."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from .. import names
from ..cells.table import Cells, Floats, Table
from ..runs import ROW

_ISO_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:")
_DATES = 1e9, 4e12  # From 2001 in seconds to 2096 in milliseconds.
_LATEST_DURATION = 1e8  # Seconds. A clock that reads more counts from 1970.


def find_step(table: Table, asked: str | None) -> tuple[str, str] | None:
    """The column of steps and the reason for it, or None if rows are to be counted."""
    if asked == ROW and ROW not in table.names:
        return None
    in_words = names.first_named(table.texts, ("step", *names.TRAINER_STEPS))
    if asked is not None:
        name = names.find_column(table.names, asked, "step")
        why = "step= or the data's layout names it"
    elif name := choose_step(table) or in_words or "":
        others = [n for n in table.numbers if n != name and names.is_step_name(n)]
        why = f"its name ranks above {listed(others, 3)}" if others else "its name"
    else:
        return None
    if name not in table.numbers:
        raise InputError(
            f"The column {name!r} holds text such as {table.texts[name].values[0]!r}, "
            "where steps should be. Name another with step=, or use step='row'."
        )
    return name, why


def choose_step(table: Table) -> str | None:
    """The column of numbers that is most like the step, if any is."""
    alike = (n for n in table.numbers if names.is_step_name(n))
    ranks = {n: _rank(table, n) for n in alike if not _is_budget(table, n)}
    return min(filter(ranks.get, ranks), key=ranks.__getitem__, default=None)


def _rank(table: Table, name: str) -> tuple[int, ...]:
    """The trainer's counter comes first, then the logger's, then any like a step.

    A counter that stands still may be a budget, so it goes behind those that move.
    """
    values, leaf = table.numbers[name].values, names.folded(names.leaf(name))
    moves, gaps, depth = np.ptp(values) != 0, -len(values), name.count("/")
    if leaf in names.TRAINER_STEPS:
        tier = 0 if moves else 3 if "global" in leaf else 6
        return tier, names.TRAINER_STEPS.index(leaf), gaps, depth
    if leaf in names.LIKELY_TRAINER_STEPS and _advances(values):
        return 1, gaps, depth
    if names.folded(name) == "step":
        return 2 if moves else 4, not name.startswith("_"), name != "step"
    if (word := names.step_rank(name)) is None or not _counts(table, name):
        return ()
    return 5 if moves else 7, gaps, not _advances(values), word, depth


def _is_budget(table: Table, name: str) -> bool:
    """Whether a total of steps stays put, above a plain step that moves."""
    if not names.is_budget(name):
        return False
    public = (other for other in table.numbers if not other.startswith("_"))
    if not (plain := names.first_named(public, ("step", "timestep"))):
        return False
    rows, totals = table.numbers[name]
    steps = table.numbers[plain].dense(table.size)[rows]
    count, pairs = len(pd.unique(totals)), len(pd.unique(totals + 1j * steps))
    stays_put = 2 * count <= pairs and count <= len(pd.unique(steps))
    return stays_put and not (steps > totals).any()


def _advances(values: Floats) -> bool:
    """Whether numbers mostly rise, or in any order are one grid that runs share."""
    moves = np.diff(values)
    if (moves > 0).any() and 3 * (moves < 0).sum() <= (moves > 0).sum():
        return True
    grid, counts = np.unique(values, return_counts=True)
    return len(grid) > 1 and np.ptp(counts) == 0 and (counts[0] > 1 or _is_round(grid))


def _is_round(grid: Floats) -> bool:
    if (grid != np.rint(grid)).any() or len(grid) < 2 or grid[-1] >= 2.0**63:
        return False
    return bool(np.gcd.reduce(grid.astype(int)) >= 10 or np.ptp(np.diff(grid)) == 0)


def _counts(table: Table, name: str) -> bool:
    """Whether a column that is named like a step also behaves like one."""
    values = table.numbers[name].values
    is_wordy = name in table.texts and len(table.texts[name].rows) > len(values)
    values = values[np.isfinite(values)]
    # "timing/step" is a duration.
    is_time = (values % 1).any() and "/" in name and "epoch" not in name.casefold()
    # "steps" that neither advance nor lie on a grid are the lengths of episodes.
    plural = names.folded(name).endswith("s") and len(values) > 1
    is_length = plural and not (_advances(values) or _is_round(np.unique(values)))
    return not (is_wordy or is_time or is_length)


def find_clock(table: Table) -> tuple[str, str] | None:
    """The column of wall times, and why. One called "time" must hold dates."""
    for key in names.CLOCKS:
        if name := names.first_named(table.numbers, [key]):
            if key in ("walltime", "timestamp"):
                return name, "its name"
            if _DATES[0] < _typical(table.numbers[name]) < _DATES[1]:
                return name, "it holds dates"
        elif (name := names.first_named(table.texts, [key])) and _ISO_DATE.match(
            table.texts[name].values[0]
        ):
            return name, "it holds dates"
    return None


def wall_times(table: Table, clock: str | None) -> Floats | None:
    """Each row's time in seconds, from a clock that may count in thousandths."""
    if clock in table.numbers:
        typical = _typical(cells := table.numbers[clock])
        units = (unit for unit in (1e9, 1e6, 1e3) if typical > _LATEST_DURATION * unit)
        return cells.dense(table.size) / next(units, 1.0)
    if clock in table.texts:
        rows, texts = table.texts[clock]
        dates = texts.categories
        times = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
        seconds = np.asarray((times - pd.Timestamp(0, tz="UTC")).total_seconds())
        return Cells(rows, seconds[texts.codes]).dense(table.size)
    runtime = table.numbers.get("_runtime")  # W&B's, which is a metric as well.
    return runtime.dense(table.size) if runtime else None


def _typical(cells: Cells) -> float:
    finite = cells.values[np.isfinite(cells.values)]
    return float(np.median(finite[:1000])) if len(finite) else 0.0
