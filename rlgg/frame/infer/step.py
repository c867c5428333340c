"""Find a table's step and clock, and each row's."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from .. import names
from ..categories import Codes, Mask, among
from ..cells.table import Cells, Floats, Table
from ..runs import ROW

_UNTRAINED = re.compile("base|init|pretrained|untrained", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:")
_DATES = 1e9, 4e12  # From 2001 in seconds to 2096 in milliseconds.
_LATEST_DURATION = 1e8  # Seconds. A clock that reads more counts from 1970.


def find_step(table: Table, asked: str | None) -> tuple[str, str] | None:
    """The column of steps and the reason for it, or None if rows are to be counted."""
    if asked == ROW and ROW not in table.names:
        return None
    name: str | None
    if asked is not None:
        name = names.find_column(table.names, asked, "step")
        why = "step= or the data's layout names it"
    else:
        in_words = names.first_named(table.texts, ("step", *names.TRAINER_STEPS))
        name = choose_step(table) or in_words
        others = [n for n in table.numbers if n != name and names.is_step_name(n)]
        why = f"its name ranks above {listed(others, 3)}" if others else "its name"
    if name is None:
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


def row_steps(table: Table, name: str) -> Floats:
    """Each row's step, or NaN if it cannot be placed."""
    steps = _logged_steps(table, name)
    if not (missing := np.isnan(steps)).any():
        return steps
    if _is_log(table, name):  # As W&B does it.
        return np.asarray(pd.Series(steps).ffill())
    return np.where(missing & _untrained_rows(table, name, missing), 0, steps)


def note_stepless_rows(table: Table, name: str, metrics: list[str]) -> None:
    """Say what became of the metrics in rows that have no step."""
    missing = np.flatnonzero(np.isnan(_logged_steps(table, name)))
    public = [key for key in metrics if len(missing) and not key.startswith("_")]
    held = {key: np.isin(missing, table.numbers[key].rows) for key in public}
    if hit := [key for key in held if held[key].any()]:
        lost = np.isnan(row_steps(table, name)[missing[np.any([*held.values()], 0)]])
        placed = "put at the step before" if _is_log(table, name) else "put at step 0"
        counts = {"set aside": lost.sum(), placed: (~lost).sum()}
        fates = " and ".join(f"{n:,} {fate}" for fate, n in counts.items() if n)
        words = table.texts.get(name)
        instead = f" (one says {words.values[0]!r})" if words else ""
        table.notes.append(
            f"Rows with {listed(hit, most=3)} have no number for {name!r}{instead}: "
            f"{fates}. To use another column as the step, name it with step=."
        )


def _is_log(table: Table, step: str) -> bool:
    return step not in table.texts and (table.appended or "_step" in table.numbers)


def _logged_steps(table: Table, name: str) -> Floats:
    """A column's steps, with gaps filled from the same counter under another name."""
    steps = table.numbers[name].dense(table.size)
    if np.isfinite(steps).all():
        return steps
    steps = np.where(np.isfinite(steps), steps, np.nan)
    key = names.folded(names.leaf(name))
    for other, (rows, values) in table.numbers.items():
        is_twin = key in names.TRAINER_STEPS and names.folded(names.leaf(other)) == key
        if not (is_twin or other.casefold() in ("step", "_step")):
            continue
        known = ~np.isnan(steps[rows])
        if is_twin or (known.any() and (steps[rows][known] == values[known]).all()):
            use = ~known & np.isfinite(values)
            steps[rows[use]] = values[use]
    if "_step" in table.numbers:  # The evaluation before training has no counter yet.
        steps[np.isnan(steps) & (table.numbers["_step"].dense(table.size) == 0)] = 0
    return steps


def _untrained_rows(table: Table, step: str, missing: Mask) -> Mask:
    """The rows whose step says "base", and those of a run that has no step at all."""
    found = np.zeros(table.size, bool)
    for name in filter(names.names_runs, table.texts):
        labels = table.labels(name)
        summaries = among(labels, list(filter(names.is_summary, labels.categories)))
        stepped = np.isin(labels.codes, labels.codes[~missing])
        found |= ~(stepped | summaries | labels.isna())
    if step in table.texts:
        rows, words = table.texts[step]
        found[rows] |= among(words, list(filter(_UNTRAINED.match, words.categories)))
    return found


def counted_on(steps: Floats, epochs: Floats, runs: Codes) -> Floats:
    """Steps within epochs, each shifted by the length of its run's earlier epochs."""
    grid = np.unique(steps[~np.isnan(steps)])
    # An epoch whose steps count from 0 lasts one stride longer than its last step.
    stride = grid[1] if grid[0] == 0 and len(grid) > 1 else 0
    by_epoch = pd.Series(steps).groupby([runs, pd.Series(epochs).ffill().bfill()])
    lengths = by_epoch.max() + stride
    before = lengths.groupby(level=0).cumsum() - lengths
    return steps + before.to_numpy()[by_epoch.ngroup()]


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
        times = pd.to_datetime(
            texts.categories, format="ISO8601", utc=True, errors="coerce"
        )
        seconds = np.asarray((times - pd.Timestamp(0, tz="UTC")).total_seconds())
        return Cells(rows, seconds[texts.codes]).dense(table.size)
    runtime = table.numbers.get("_runtime")  # W&B's, which is a metric as well.
    return runtime.dense(table.size) if runtime else None


def _typical(cells: Cells) -> float:
    finite = cells.values[np.isfinite(cells.values)]
    return float(np.median(finite[:1000])) if len(finite) else 0.0
