"""Bring a table that was laid out for people to one row a record, one kind a column."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ...errors import counted, listed
from .. import names
from ..categories import among, drop_unused
from ..cells.numbers import MULTIPLES, parse_number
from ..cells.table import Cells, Floats, Table, TableBuilder, recurs, words_in
from ..decisions import LAYOUT
from ..runs import ROW
from ..secrets import is_secret
from .step import choose_step

_NO_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)*")  # As pandas writes and reads an index.
_SPARSE_INDEX = 5  # An index with gaps this wide holds steps, not rows that were kept.
_ROUNDED_TOTAL = 5e-3  # How far a row of totals may be off, as a share.
_PLUS_MINUS = re.compile(
    r"\$?([^$±(]+?)\s*(?:\(?\$?(?:±|\+/?-|\\pm)\$?|(?<= )\()\s*([0-9.,][^$)]*)\)?\$?"
)
_WITH_UNIT = re.compile(r"(.*[0-9]) ?([A-Za-zµ][A-Za-z/]{0,7})")
_OF_TOTAL = re.compile(r"(?<=[0-9]) ?/ ?[0-9]{1,18}$")  # As in "3/100".
_LONGEST = 60  # Characters of such a cell.


def straighten(table: Table, step: str | None, named: Sequence[str] = ()) -> Table:
    """The table that `infer_schema` takes. It is changed in place.

    The user has `named` some columns as identifiers, and perhaps the `step`.
    """
    drop_secrets(table, named)
    _restore_long_nans(table)
    _drop_summary_rows(table)
    _unpivot_steps(table, step)
    _unpivot_seeds(table, named)
    counts_rows = step == ROW
    step = step and names.first_named(table.names, [names.folded(step)])
    _read_spelled_steps(table, step)
    step = step or choose_step(table)
    _settle_index(table, has_step=bool(step) or counts_rows)
    steps = table.numbers[step].dense(table.size) if step in table.numbers else None
    _fill_merged_cells(table, steps)

    labels = {step, *named, *(long_columns(table, named) or ())[:1]}
    # Of models that are compared at one step, "7B" is a name.
    is_curve = steps is None or 2 * pd.Series(steps).value_counts().max() <= table.size
    for name, (_, words) in list(table.texts.items()):
        if not (name in labels or names.is_identifier_name(name)):
            _split_errors(table, name)
            varies = len(words) > 1 and not recurs(words)
            if is_curve and varies and name in table.texts:
                _read_units(table, name)
    settle_mixed_columns(table, labels)
    for name in table.spellings.keys() & table.numbers.keys():
        if len(table.labels(name).categories) > len({*table.numbers[name].values}):
            table.make_text(name)  # It has both "3.1" and "3.10".
    return table


def drop_secrets(table: Table, named: Sequence[str]) -> None:
    """Leave out the text that may be a credential, before anything can show it."""
    for name, cells in list(table.texts.items()):
        texts = cells.values.categories
        if name not in named and any(is_secret(name, text) for text in texts):
            del table.texts[name]
            table.leave_out(repr(name), "it may hold a secret", "config=")


def long_columns(table: Table, run: Sequence[str]) -> tuple[str, str] | None:
    """A long table's column of metric keys, and that of their values."""
    value = names.first_named(table.numbers, names.VALUE_KEYS)
    key = names.first_named((n for n in table.texts if n not in run), names.METRIC_KEYS)
    if value is None or key is None:
        return None
    rest = (name for name in table.numbers if not names.may_shape_table(name))
    has_metrics = not all(map(names.is_setting_name, {*rest} - {f"{value}_error"}))
    if has_metrics and names.folded(key) in ("name", "tag", "key"):
        return None  # Beside other metrics, "value" is one too: the critic's.
    return key, value


def settle_mixed_columns(table: Table, labels: Collection[str | None] = ()) -> None:
    """Make each column that holds numbers and words a metric or text, but `labels`."""
    for name, cells in list(table.texts.items()):
        rows, words = words_in(cells)
        if not len(rows):
            del table.texts[name]
        if not len(rows) or name not in table.numbers or name in labels:
            continue
        numbers = table.numbers[name].values
        more_words = len(words.unique()) - len(pd.unique(numbers))
        is_text = more_words > 0 and 2 * len(rows) > len(numbers)
        if names.is_identifier_name(name):
            if more_words >= 0 or name in table.spellings:
                table.make_text(name)
        elif (not is_text or (numbers % 1).any()) and not _read_units(table, name):
            del table.texts[name]
            table.notes.append(
                f"The metric {name!r} has text in place of a number in {len(rows):,} "
                f"of its cells, first {words[0][:40]!r} in row {rows[0] + 1:,}. Those "
                "cells were skipped."
            )


def _unpivot_steps(table: Table, step: str | None) -> None:
    """Columns such as "100" and "200" become rows."""
    titles = [name for name in table.names if name == step or names.is_step_name(name)]
    steps = {} if titles or step else names.steps_in_header(table.names)
    if titles and titles[0] in table.texts and "metric" not in table.texts:
        # A table on its side: "step" heads the row of steps, and the column of metrics.
        spelled = {n: names.spelled_step(n) for n in table.numbers}
        if len(spelled) > 1 and all(at and n[0].isdigit() for n, at in spelled.items()):
            steps = {name: at[1] for name, at in spelled.items() if at}
            table.texts["metric"] = table.texts.pop(titles[0])
    if steps:
        why = "they are named like steps"
        table.decide(LAYOUT, f"{listed(steps, 3)} are one curve", why, 'step="row"')
        unpivot(table, {n: ("value", {"step": str(at)}) for n, at in steps.items()})


def _unpivot_seeds(table: Table, named: Sequence[str]) -> None:
    """Columns such as "Seed 0" and "Seed 1" become runs, if there are no others."""
    numbered = map(names.NUMBERED_SEED.fullmatch, table.numbers)
    seeds = {found[0]: found[1] for found in numbered if found}
    rest = [n for n in table.numbers if n not in seeds and not names.may_shape_table(n)]
    has_others = named or names.first_named(table.names, ("seed", *names.VALUE_KEYS))
    are_distinct = len({*seeds.values()}) == len(seeds) > 1
    if has_others or not (are_distinct and all(map(names.is_summary, rest))):
        return
    for name in rest:
        del table.numbers[name]
        table.leave_out(f"the column {name!r}", "it sums up the seeds")
    table.decide(LAYOUT, f"{listed(seeds, 3)} are runs", "they are named like seeds")
    unpivot(table, {n: ("value", {"seed": seed}) for n, seed in seeds.items()})


def _read_spelled_steps(table: Table, asked: str | None) -> None:
    """Turn "checkpoint-100" into 100, in a column whose text differs only in that."""
    chosen = asked or choose_step(table)
    if chosen is not None and chosen not in table.texts:
        return
    alike = [name for name in table.texts if names.step_rank(name) is not None]
    for name in [asked] if asked else alike:
        rows, labels = table.texts[name]
        texts = (_OF_TOTAL.sub("", text) for text in labels.categories)
        found = list(map(names.spelled_step, texts))
        steps = np.array([at[1] if at else np.nan for at in found])[labels.codes]
        known = ~np.isnan(steps)
        if len({at[0] for at in found if at}) == 1 and 2 * known.sum() >= len(steps):
            table.add_numbers(name, Cells(rows, steps).where(known))
            table.texts[name] = table.texts[name].where(~known)


def _settle_index(table: Table, has_step: bool) -> None:
    """A column with no name is pandas' index, which at most holds the steps."""
    for name in list(filter(_NO_NAME.fullmatch, table.numbers)):
        index = table.numbers.pop(name)
        gaps = np.diff(index.values)
        rises = len(index.rows) == table.size > 1 and gaps.min() > 0
        if rises and not has_step and np.median(gaps) >= _SPARSE_INDEX:
            table.numbers.setdefault("step", index)
            table.decide(LAYOUT, "the index is 'step'", "it is too sparse for rows")
        elif not np.array_equal(index.values, index.rows):
            table.leave_out("the column with no name", "it is an index")


def _fill_merged_cells(table: Table, steps: Floats | None) -> None:
    """A label that stands only at the top of each block holds for the rows below."""
    if table.appended:
        return
    every = np.arange(table.size)
    for name in sorted(table.numbers.keys() ^ table.texts.keys()):
        column = table.numbers if name in table.numbers else table.texts
        rows = column[name].rows
        if not 1 < len(rows) <= table.size / 2 or rows[0] or names.is_outcome(name):
            continue
        is_label = names.is_identifier_name(name)
        if steps is not None:
            is_label |= names.is_setting_name(name) or name in table.texts
            is_label &= bool((steps[rows[1:]] <= steps[rows[1:] - 1]).all())
        if is_label and (np.diff(rows) > 1).any():
            table.spellings.pop(name, None)
            above = rows.searchsorted(every, "right") - 1
            column[name] = Cells(every, column[name].values[above])
            table.decide(LAYOUT, f"{name!r} is filled down", "it heads blocks of rows")


def _restore_long_nans(table: Table) -> None:
    """A long table's row has no reason to be but its value, so an empty one was NaN.

    But what `melt` makes of a sparse log has a row for each empty cell.
    """
    value = names.first_named(table.nan_or_empty, names.VALUE_KEYS)
    key = names.first_named(table.texts, names.METRIC_KEYS)
    if value and key and names.folded(key) != "variable":
        table.fill_with_nan(value)


def _drop_summary_rows(table: Table) -> None:
    """A "mean" among the seeds, or a last row of totals, would pass for a run."""
    for name in list(table.texts):
        if name not in table.texts:
            continue  # Its only text was in a row that is gone.
        rows, labels = table.texts[name]
        if names.numbers_runs(name):
            words = list(filter(names.is_summary, labels.categories))
            rows = rows[among(labels, words)]
        elif names.is_summary(labels[-1]) and _sums_up(table, rows[-1]):
            words, rows = [labels[-1]], rows[-1:]
        else:
            continue
        if 0 < len(rows) < table.size:
            is_last = rows[0] == table.size - 1
            which = "the last row" if is_last else counted(len(rows), "row")
            which = f"{which}, {listed(words)} in {name!r}"
            table.notes.append(f"Skipped {which}, as summing up the others.")
            table.drop_rows(rows)


def _sums_up(table: Table, row: int) -> bool:
    """Whether a row is the sum or the mean. A spreadsheet's sum may add the header."""
    ends = {n: c.values for n, c in table.numbers.items() if c.rows[-1] == row}
    for name, values in ends.items():
        total, count = np.nansum(values[:-1]), len(values) - 1
        sums = [total, total / max(count, 1), total + (parse_number(name) or 0)]
        if count < 2 or not np.isclose(values[-1], sums, _ROUNDED_TOTAL).any():
            return False
    return bool(ends)


def _split_errors(table: Table, name: str) -> None:
    """Make a column of "mean ± error" two metrics, the second called `name_error`."""
    found, (rows, codes) = _matches(table.texts[name], _PLUS_MINUS)
    if not found or f"{name}_error" in table.names:
        return
    # In "52 ± 3%" the one sign serves both numbers.
    pairs = [[x.rstrip("%") + "%" * ("%" in m[0]) for x in m.groups()] for m in found]
    for decimal in ".,":
        parsed = [[parse_number(text, decimal) for text in pair] for pair in pairs]
        numbers = np.array(parsed, float)
        if not np.isnan(numbers).any():
            del table.texts[name]
            table.add_numbers(name, Cells(rows, numbers[codes, 0]))
            table.add_numbers(f"{name}_error", Cells(rows, numbers[codes, 1]))
            why = f"cells such as {found[0][0]!r}; the second is for spread="
            table.decide(LAYOUT, f"{name!r} and '{name}_error'", why)
            return


def _read_units(table: Table, name: str) -> bool:
    """Turn a column's words into numbers, if they are in thousands or in one unit.

    Beside plain numbers a unit could be another than theirs, so it is not read there.
    """
    found, (rows, codes) = _matches(table.texts[name], _WITH_UNIT)
    units = {match[2] for match in found}
    numbers = np.array([parse_number(match[1]) for match in found], float)
    if units <= MULTIPLES.keys():
        numbers *= [MULTIPLES[match[2]] for match in found]
    elif len(units) > 1 or name in table.numbers:
        return False
    if not found or np.isnan(numbers).any():
        return False
    del table.texts[name]
    table.add_numbers(name, Cells(rows, numbers[codes]))
    table.decide(LAYOUT, f"{name!r} is a metric", f"cells such as {found[0][0]!r}")
    return True


def _matches(texts: Cells, form: re.Pattern[str]) -> tuple[list[re.Match[str]], Cells]:
    """The match of each distinct word, if all match, and which of them each row has."""
    rows, words = words_in(texts)
    words = drop_unused(words)
    tried = (len(w) <= _LONGEST and form.fullmatch(w) for w in words.categories)
    found: list[Any] = list(takewhile(bool, tried))
    return found * (len(found) == len(words.categories)), Cells(rows, words.codes)


def unpivot(table: Table, moved: Mapping[str, tuple[str, Mapping[str, str]]]) -> None:
    """Copy a table's rows once for each set of labels in the headers.

    `moved` gives a column's new name and its labels, as in
    ``{"100": ("value", {"step": "100"})}``. The other columns are in every copy.
    """
    copies = list(dict.fromkeys(tuple(own.items()) for _, own in moved.values()))
    place = {labels: i for i, labels in enumerate(copies)}
    count, builder = len(copies), TableBuilder()
    for labels, i in place.items():
        rows = np.arange(table.size) * count + i
        for column, label in labels:
            builder.add_text(column, rows, np.zeros(table.size, int), [label])
    added = builder.finish(table.size * count)

    def spread(old: dict[str, Cells], new: dict[str, Cells]) -> dict[str, Cells]:
        parts: dict[str, list[Cells]] = defaultdict(list)
        for name, (rows, values) in old.items():
            target, labels = moved.get(name, (name, None))
            own = range(count) if labels is None else [place[tuple(labels.items())]]
            parts[target] += [Cells(rows * count + i, values) for i in own]
        return {name: Cells.join(cells) for name, cells in parts.items()} | new

    table.numbers = spread(table.numbers, added.numbers)
    table.texts = spread(table.texts, added.texts)
    table.spellings = spread(table.spellings, added.spellings)
    table.size, table.nan_or_empty = added.size, []
