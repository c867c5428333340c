"""Which of a table's columns is the score, and how it gives the harness's figure."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from ...frame import names
from ...frame.categories import from_codes
from . import columns
from .columns import COLUMN_MODEL, REDUCER, SCORES, WEIGHT
from .dump import Dump

# Reducers that are means over all of a benchmark's samples. The others are inspect's.
WEIGHTED, GEOMETRIC = "weighted_mean", "geometric_mean"
MOST_COUNTED = 50_000_000  # Samples that a table's counts may stand for.
_GRADES = {
    **dict.fromkeys(("correct", "right", "yes", "pass", "passed"), 1.0),
    **dict.fromkeys(("incorrect", "wrong", "no", "fail", "failed"), 0.0),
}
_WORDS = _GRADES.keys() - {"yes", "no"}  # Which may answer any question.
_REWARD_WORDS = {"accuracy", "bonus", "format", "func", "penalty", "reward", "rewards"}
# A prompt that is drawn twice in a row makes two groups look like one.
_ODD_GROUPS = 0.05
_NO_MEAN = "The harness's {} is no mean of its samples, so take that from its results."


def find_score(dump: Dump, asked: str | None) -> None:
    """Give a dump a row for each sample, and the `terms` of its score."""
    if asked == "score" and asked not in dump.table:
        asked = None  # It is what `read_samples` calls the column that it finds.
    asked = _stated_score(dump, asked) if dump.scores else _unpacked_score(dump, asked)
    table, choices = dump.table, _candidates(dump.table)
    if asked:
        dump.terms = [names.find_column(list(table.columns), asked, "score")]
    elif "advantage" in table.select_dtypes("number") and len(choices) > 1:
        dump.terms, dump.lacks_total = _reward_columns(table, choices), True
    else:
        dump.terms = [_guessed_score(table, choices)]
    table[dump.terms[0]] = _numbers(table[dump.terms[0]])


def add_score(dump: Dump) -> None:
    """Set the column `score`, and keep any other of that name as `logged_score`."""
    table, (first, *more) = dump.table, dump.terms
    added = columns.score_as(table, first, "score")
    if more:
        added["score"] = table[dump.terms].sum(axis=1, min_count=1)
    if dump.lacks_total and (more or names.folded(first) not in SCORES):
        others = [name for name in _candidates(table) if name not in dump.terms]
        dump.notes.append(
            f"The score is the sum of {listed(dump.terms)}"
            f"{f' and not {listed(others)}' if others else ''}, as TRL records no "
            "total. For one column, give read_samples a score=."
        )
    if "score" in table and not table["score"].equals(added["score"]):
        table["logged_score"] = table["score"]
    for name, column in added.items():
        table[name] = column


def reduced(
    table: pd.DataFrame, score: str, problem: str, apart: Sequence[str] = ()
) -> np.ndarray:
    """Values whose mean by problem, and then over problems, is the harness's figure.

    `apart` are the columns that tell one evaluation from another.
    """
    values = table[score].to_numpy(float, na_value=np.nan)
    if score + REDUCER not in table:
        return values
    values = values.copy()
    reducers = table[score + REDUCER].where(np.isfinite(values))
    groups = table.groupby([reducers, *(table[c] for c in apart)], observed=True)
    for rows in groups.indices.values():
        name = str(reducers.iloc[rows[0]])
        if name in (WEIGHTED, GEOMETRIC):
            weights = table[score + WEIGHT].to_numpy(float)[rows]
            values[rows] = _terms(values[rows], weights, name == GEOMETRIC)
        else:
            epochs = pd.Series(values[rows]).groupby(table[problem].to_numpy()[rows])
            values[rows] = epochs.transform(_of_epochs, name)
    return values


def _terms(values: np.ndarray, weights: np.ndarray, geometric: bool) -> np.ndarray:
    """The mean plus each value's influence on it, so that their spread is its error."""
    values = np.log(values) if geometric else values
    mean = np.average(values, weights=weights)
    influence = (values - mean) * weights / weights.mean()
    return math.exp(mean) * (1 + influence) if geometric else mean + influence


def _of_epochs(scores: pd.Series, reducer: str) -> float:
    """One score of a problem's epochs, by a reducer such as "max" or "pass_at_2"."""
    if reducer == "mode":
        return statistics.mode(scores)
    if not (counting := re.fullmatch(r"(at_least|pass_at|pass_k)_(\d+)", reducer)):
        return scores.agg(reducer if reducer in ("max", "min", "median") else "mean")
    n, right, k = len(scores), int((scores >= 1).sum()), int(counting[2])
    if counting[1] == "at_least":
        return float(right >= k)
    draws = math.comb(n, k) or math.nan
    if counting[1] == "pass_at":
        return 1 - math.comb(n - right, k) / draws
    return math.comb(right, k) / draws


def _stated_score(dump: Dump, asked: str | None) -> str:
    """The writer's score that is asked for, by default under the first filter."""
    table, lacking = dump.table, _set_aside_other_figures(dump)
    choices, lacking = (
        [name for name in own if asked in (None, name, name.partition(",")[0])]
        for own in (dump.scores, lacking)
    )
    if asked and (asked in table or not (choices or lacking)):
        return asked
    if not choices:
        raise InputError(_NO_MEAN.format(listed(lacking)))
    if lacking and not asked:
        dump.notes.append(_NO_MEAN.format(listed(lacking)))
    first = min(choices, key=lambda name: name + WEIGHT in table)
    if others := [name for name in choices if not table[name].equals(table[first])]:
        dump.notes.append(
            f"The score is {first!r}. For {listed(others)} instead, give "
            "read_samples a score=."
        )
    return first


def _set_aside_other_figures(dump: Dump) -> list[str]:
    """Hold each score to the harness's figures, and name those that it does not give.

    A score that gives none is renamed, so that its mean cannot pass for the figure.
    """
    table, size = dump.table, dump.reported_size
    lacking = [n for n in dump.scores if n not in table.select_dtypes("number")]
    dump.scores = [name for name in dump.scores if name not in lacking]
    if len(table) < size:
        dump.notes.append(f"It holds {len(table):,} of the harness's {size:,} samples.")
    for name in list(dump.scores) if len(table) == size else ():
        values = pd.Series(reduced(table, name, "problem"))
        ours = values.groupby(table["problem"].array.codes).mean().mean()
        figures = dump.reported.get(name, {})
        others = [
            label.removesuffix(",none")
            for label, theirs in figures.items()
            if isinstance(theirs, Real) and not math.isclose(ours, theirs, abs_tol=1e-6)
        ]
        lacking += others
        if others and len(others) == len(figures):
            table[f"{name}_per_sample"] = table.pop(name)
            dump.scores.remove(name)
            dump.scores.append(f"{name}_per_sample")
    return lacking


def _unpacked_score(dump: Dump, asked: str | None) -> str | None:
    """Undo a long table, counts or a column for each model; say where the score is."""
    table, models = dump.table, columns.measured(dump.table)
    if {"metric", "value"} <= set(table) and table["metric"].dtype == "category":
        known = list(table["metric"].cat.categories)
        found = asked and names.find_column(known, asked, "score")
        if not (found := found or columns.score_column(known)):
            raise InputError(f"It has the metrics {listed(known)}. Give one as score=.")
        dump.table = table[table.pop("metric") == found].reset_index(drop=True)
        return "value"
    if counted := unpack_counts(table, asked):
        dump.table, asked = counted
    if asked or not _are_models(table, models):
        return asked
    dump.notes.append(
        f"Its {len(models)} columns of numbers are taken as one model's scores each. "
        "For one of them alone, give read_samples a score=."
    )
    labels = from_codes(np.repeat(np.arange(len(models)), len(table)), models)
    table = table.melt(list(table.columns.drop(models)), models, COLUMN_MODEL, "score")
    dump.table = table.assign(**{COLUMN_MODEL: labels})
    return "score"


def _are_models(table: pd.DataFrame, choices: list[str]) -> bool:
    """Whether some columns hold scores from 0 to 1, under names that say nothing."""
    words = {word for name in choices for word in names.words(name)}
    return (
        len(columns.without_sizes(choices)) == len(choices) > 1
        and "advantage" not in table
        and words.isdisjoint((*SCORES, "format", "f1", "recall", "bleu"))
        and not columns.named(choices, SCORES)
        and all(table[name].dropna().between(0, 1).all() for name in choices)
    )


def unpack_counts(
    table: pd.DataFrame, asked: str | None
) -> tuple[pd.DataFrame, str] | None:
    """A row for each sample that a table counts, and the column of their scores.

    None if it has no counts: a sample's verdict beside a setting is none, and neither
    is the number of tests that its code passed.
    """
    numbers = table.head(0).select_dtypes("number").columns
    right = names.first_named(numbers, columns.RIGHT_COUNTS)
    tries = names.first_named(numbers, columns.TRY_COUNTS)
    if not (right and tries and asked in (None, right)):
        return None
    if names.folded(right) in SCORES and not table[right].max() > 1:
        return None
    score = names.first_named({*columns.measured(table)} - {right}, SCORES)
    if score and ((table[score] - table[right] / table[tries]).abs() > 0.01).any():
        return None
    counts = table[[right, tries]].dropna()
    is_whole = ((counts % 1 == 0) & (counts >= 0)).all(axis=None)
    if not is_whole or (counts[right] > counts[tries]).any():
        raise InputError(
            f"{right!r} and {tries!r} are named like counts of right samples and of "
            "all, but some row's are not. Mend it, or name another score=."
        )
    if counts[tries].sum() > MOST_COUNTED:
        raise InputError(f"{tries!r} counts over {MOST_COUNTED:,} samples, the limit.")
    # A row with no counts becomes one sample with no score.
    sizes = counts[tries].reindex(table.index, fill_value=1)
    samples = table.loc[table.index.repeat(sizes)]
    is_right = samples.groupby(level=0).cumcount() < samples[right]
    scores = is_right.astype(float).where(samples.index.isin(counts.index))
    totals = [name for name in table if names.folded(name) in (*SCORES, "answer")]
    samples = samples.drop(columns=[tries, *totals]).assign(**{right: scores})
    return samples.reset_index(drop=True), right


def _candidates(table: pd.DataFrame) -> list[str]:
    return [name for name in columns.measured(table) if name != "characters"]


def _guessed_score(table: pd.DataFrame, choices: list[str]) -> str:
    # Such words as "correct" and "wrong" are scores too, under any name.
    texts = table.select_dtypes("category").columns
    graded = [n for n in texts if {*table[n].cat.categories.str.lower()} <= _WORDS]
    found = columns.named(choices, SCORES) or columns.named(table.columns, SCORES)
    if found := found or columns.score_column(graded or choices):
        return found
    raise InputError(
        f"No column is named like a score. Give one of {listed(choices)} as score=."
        if choices
        else "It has problems, but no column of numbers for a score."
    )


def _numbers(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    if words := [w for w in column.cat.categories if w.lower() not in _GRADES]:
        raise InputError(
            f"The score {column.name!r} holds text such as {words[0]!r}. Write "
            "numbers, or true and false."
        )
    return column.str.lower().map(_GRADES).astype(float)


def _reward_columns(table: pd.DataFrame, numbers: list[str]) -> list[str]:
    """The columns whose sum explains `advantage`, for TRL records no total.

    Its reward functions come first, and then any extra columns.
    """
    rows = table.dropna(subset=numbers, how="all")
    odd = _odd_groups(rows, rows[numbers].fillna(0).cumsum(axis=1))
    is_explained = odd.min() <= _ODD_GROUPS
    total = names.first_named(numbers, ("score", "reward", "totalreward"))
    if total and (not is_explained or _odd_groups(rows, rows[[total]]) <= odd.min()):
        return [total]
    if not is_explained:
        raise InputError(
            f"No sum of {listed(numbers)} explains its 'advantage', so the rewards may "
            "be weighted. Name one of them with score=."
        )
    count = int(odd.argmin()) + 1
    # A reward that is the same within each group leaves no trace in the advantage.
    for name in columns.without_sizes(numbers[count:]):
        is_fixed = rows[name].nunique() == 1 and rows[name].abs().max() <= 1
        is_reward = is_fixed or _REWARD_WORDS.intersection(names.words(name))
        if not is_reward or name != numbers[count] or odd[count] > odd.min():
            break
        count += 1
    return numbers[:count]


def _odd_groups(rows: pd.DataFrame, rewards: pd.DataFrame) -> np.ndarray:
    """For each column, the share of groups whose advantage is not its scaled copy."""
    groups = (rows["problem"] != rows["problem"].shift()).cumsum()
    values = rewards.assign(advantage=rows["advantage"])
    centered = values - values.groupby(groups).transform("mean")
    sizes = (centered**2).groupby(groups).transform("sum") ** 0.5
    shapes = (centered / sizes).where(sizes > 1e-6, 0)
    differs = shapes[rewards.columns].sub(shapes["advantage"], axis=0).abs() > 1e-3
    return differs.groupby(groups).any().mean().to_numpy()
