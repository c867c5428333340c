"""Infer a table's schema, from its columns' names and from how their values lie."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .. import names
from ..categories import is_fixed
from ..cells.table import Table, recurs
from ..names import Names
from .layouts import long_columns
from .shared_steps import settle_clashes
from .step import find_clock, find_step
from .table_schema import FEW_VALUES, Schema, are_short

_MOST_ATTEMPTS = 10_000  # A column "attempt" that counts higher is a metric.


def infer_schema(table: Table, step: str | None, run: Names, settings: Names) -> Schema:
    """The schema of a table that `straighten` has prepared.

    The user may have named the `step`, the columns that tell each `run` apart, and
    more `settings` that are wanted as identifiers.
    """
    schema = Schema(table)
    run = [names.find_column(table.names, name, "run") for name in run]
    if found := find_step(table, step):
        schema.assign("step", *found)
    if long := long_columns(table, run):
        schema.assign("keys", long[0], f"it stands beside {long[1]!r}")
    if found := find_clock(table):
        schema.assign("clock", *found)

    for name in run:
        schema.assign("splitting", name, "run= names it")
    _take_named(schema, settings, splits=not run)
    if schema.step is not None:
        _find_epochs(schema, may_change_step=step is None, splits=not run)
        settle_clashes(schema, splits=not run)
    elif step is None:
        _find_problem(schema)
    if schema.step is None and not run:
        _split_by_text(schema)
        _split_by_settings(schema)
        _split_by_outer_loops(schema)
        _split_by_text(schema)  # It may lie in blocks within a setting's.
    _take_attempt(schema)
    _take_fixed_settings(schema)
    _take_other_text(schema)
    return schema


def _take_named(schema: Schema, settings: Names, splits: bool) -> None:
    """Seeds, and text that is named like a run, an algorithm or a task, split runs."""
    for name in dict.fromkeys(schema.numbers + schema.texts):
        asked = name in settings and not _is_schedule(schema.table, name)
        if (asked or _is_named(schema, name)) and not _is_logged(schema, name):
            varies = schema.codes(name).max() > 0
            job = "splitting" if splits and varies else "describing"
            schema.assign(job, name, "config=" if asked else "its name")


def _is_named(schema: Schema, name: str) -> bool:
    if name in schema.table.texts:
        return names.names_runs(name) and not names.names_samples(name)
    is_seed = names.numbers_runs(name) and len(schema.numbers) > 1
    return is_seed and not (schema.table.numbers[name].values % 1 > 0).any()


def _is_logged(schema: Schema, name: str) -> bool:
    """Whether one run logged a column, with a new value at each new step.

    episode  seed      seed  steps      The left is a run whose episodes each have a
          1  1007         0    350      seed. The right is three runs, of which each
          2  1014         1    410      happened to last longer than the one before.
          3  1021         2    980
    """
    table, step = schema.table, schema.step
    rows, values = table.texts.get(name) or table.numbers[name]
    is_run = name in table.texts and names.folded(name) in names.RUN_KEYS
    if step is None or len(rows) < 2 or is_run or recurs(values):
        return False
    strides = np.diff(schema.steps[rows])
    is_even = len(strides) > 1 and not np.ptp(strides)
    return bool((strides > 0).all() and (is_even or table.first == step))


def _is_schedule(table: Table, name: str) -> bool:
    """Whether a setting decays, perhaps after a warm-up, through odd values.

    A sweep's values are round, or rise, or are in no order.
    """
    values = table.numbers[name].values if name in table.numbers else np.zeros(0)
    distinct = pd.unique(values)
    moves = np.sign(np.diff(distinct))
    decays = len(moves) > 1 and moves[-1] < 0 and (np.diff(moves) <= 0).all()
    is_odd = any(v % 1 and v != float(f"{v:.1e}") for v in distinct)
    return bool(decays and is_odd and not recurs(values))


def _find_epochs(schema: Schema, may_change_step: bool, splits: bool) -> None:
    """Find a counter, such as the epoch, that goes up where the step starts again."""
    for name in schema.numbers:
        is_outer = names.folded(name) in names.OUTER_COUNTERS
        if not (is_outer or names.folded(name) in ("iter", "iteration")):
            continue
        counts = schema.table.numbers[name].dense(schema.table.size)
        moves, rises = schema.moves(schema.steps), schema.moves(counts) > 0
        if 2 * (moves[rises] < 0).sum() < max((moves < 0).sum(), 1):
            continue
        why = f"{schema.step!r} starts again with each {name!r}"
        advice = "To choose another step, name it with step=."
        # Every epoch has the first step, whereas a resume goes back only part way.
        are_alike = pd.Series(schema.steps).groupby(counts).min().nunique() == 1
        if rises.all() and may_change_step:  # A row is an episode, with its length.
            schema.assign("step", name, why)
            schema.table.notes.append(f"{why}, so that is the step. {advice}")
        elif rises.all() or (moves[rises] > 0).any() or not are_alike:
            continue
        elif is_outer:
            schema.assign("epoch", name, why)
            schema.table.notes.append(f"{why}, so it is counted on. {advice}")
        elif splits:  # People number the repeats of an experiment so too.
            schema.assign("splitting", name, why)
        return


def _find_problem(schema: Schema) -> None:
    """With no step, rows that name a problem or have a verdict are samples."""
    free = schema.texts + schema.numbers
    ids = [n for n in free if names.last_word(n) in ("i", "id", "idx", "index")]
    ids += [n for n in free if names.last_word(n) in names.ANSWERS]
    name = names.problem_column(filter(names.names_samples, free))
    if name is None and any(names.last_word(n) in names.VERDICTS for n in free):
        name = next(iter(ids), None)
    if name is not None and schema.numbers != [name]:
        schema.assign("samples", name, "its name")
        for other in ids:
            if other in schema.numbers and len(schema.numbers) > 1:
                schema.assign("samples", other, "it is a part of the problem")


def _split_by_text(schema: Schema) -> None:
    """With no step to clash at, text splits runs if it lies in blocks or in a grid."""
    texts = filter(names.may_split_runs, schema.texts)
    for name in sorted(texts, key=lambda n: np.count_nonzero(np.diff(schema.codes(n)))):
        text, is_phase = schema.labels(name), names.folded(name) in names.PHASES
        if is_phase or text.isna().any() or names.are_stamps(text.categories):
            continue
        sizes = np.bincount(schema.runs_by(name))
        more = len(sizes) - 1 - schema.runs.max()
        in_blocks = np.count_nonzero(schema.moves(text.codes)) == more
        if more and recurs(text.codes) and (in_blocks or not np.ptp(sizes)):
            why = "its values are blocks, or have equally many rows"
            schema.assign("splitting", name, why)


def _split_by_settings(schema: Schema) -> None:
    """With no step, a setting's name splits runs, unless it holds a schedule."""
    numbers = schema.numbers
    settings = list(filter(names.is_setting_name, numbers))
    if settings == numbers:
        return
    for name in settings:
        codes = schema.codes(name)
        # A table of scores starts with its settings; a log's decaying rate comes later.
        if numbers[: len(settings)] == settings:
            swept = not _is_schedule(schema.table, name)
        else:
            is_log = np.count_nonzero(np.diff(schema.runs)) == schema.runs.max()
            decays = is_log and (schema.moves(codes) <= 0).all()
            swept = recurs(codes) and codes.max() < FEW_VALUES and not decays
        if np.ptp(codes) and (swept or is_fixed(codes, schema.runs)):
            why = "it is named like a setting, and there is no step"
            schema.assign("splitting", name, why)


def _split_by_outer_loops(schema: Schema) -> None:
    """With no step, a number that stays put while the seeds go round is a setting.

    ants  seed  score      In a log, the seed would be the outer loop.
       4     0    0.9
       4     1    0.8
       8     0    0.7
    """
    for name in schema.numbers[:-1]:
        is_axis = names.folded(name) in ("t", "x", "time")
        if is_axis or names.is_metric_name(name) or not schema.runs.any():
            continue
        codes = schema.codes(name)
        in_blocks = np.count_nonzero(np.diff(codes)) == codes.max() > 0
        is_grid = len(codes) == (codes.max() + 1) * (schema.runs.max() + 1)
        if in_blocks and is_grid and schema.runs_by(name).max() + 1 == len(codes):
            schema.assign("splitting", name, "each seed has each of its values once")


def _take_attempt(schema: Schema) -> None:
    if "attempt" not in schema.numbers or len(schema.numbers) == 1:
        return
    rows, values = schema.table.numbers["attempt"]
    counts = values.min() == 0 and values.max() <= _MOST_ATTEMPTS
    # Rows that were added to a tidy frame have none.
    is_whole = len(rows) == schema.table.size or schema.keys is not None
    if counts and is_whole and not (values % 1).any():
        schema.assign("attempt", "attempt", "its name")


def _take_fixed_settings(schema: Schema) -> None:
    """A setting that differs between runs, and is fixed in each, describes them.

    In a long table any such number does, as its metrics are all in one column.
    """
    is_long = schema.keys is not None
    value = names.first_named(schema.numbers, names.VALUE_KEYS)
    for name in schema.numbers:
        is_setting = names.is_setting_name(name)
        if name == value or not (is_setting or is_long) or len(schema.numbers) == 1:
            continue
        tells = np.ptp(codes := schema.codes(name)) or (is_long and is_setting)
        is_steady = tells and is_fixed(codes, schema.runs)
        if is_steady and (is_setting or recurs(schema.runs)):
            schema.assign("describing", name, "it is fixed in each run")


def _take_other_text(schema: Schema) -> None:
    """Text that splits nothing stays a column, if it says the same of many rows."""
    for name in schema.texts:
        rows, values = schema.table.texts[name]
        varied = len(values.unique()) > 1 and not recurs(values)
        names_scores = schema.step is None and are_short(values)
        if names.are_stamps(values.categories):
            schema.assign("left_out", name, "it holds times or lists")
        elif varied and not names_scores:
            schema.assign("left_out", name, "its text changes from row to row")
        elif names.folded(name) in names.REMARKS or 2 * len(rows) < schema.table.size:
            schema.assign("left_out", name, "it holds remarks")
        else:
            schema.assign("describing", name, "its values do not cover the same steps")
