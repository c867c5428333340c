"""Which columns of a table of samples hold the problem, score, step and run."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ...errors import InputError, listed
from ...frame import names
from ...frame.categories import as_categorical, combine, constant, drop_unused, recode
from ...frame.cells.numbers import parse_number
from ...frame.cells.records import frame_table
from ...frame.infer.step import choose_step
from ...frame.runs import whole_if_possible
from ...frame.select import select_rows
from ..find.checkpoints import step_in, without_step


def _names(*parts: str) -> tuple[str, ...]:
    """Each word of one text followed by each word of the next. "-" is no word."""
    choices = product(*(part.split() for part in parts))
    return tuple("".join(words).replace("-", "") for words in choices)


FIRST_COLUMNS = ("run", "step", "benchmark", "problem", "score")
# Columns that are added to tell runs apart, and dropped once they have.
ADDED = "checkpoint model", "column model", "part of the file"
CHECKPOINT_MODEL, COLUMN_MODEL, PART = ADDED
# A score `NAME` whose figure is no plain mean has the column `NAME_reducer`, and for a
# weighted mean `NAME_weight`. As columns, they outlast a filter or a CSV file.
REDUCER, WEIGHT = "_reducer", "_weight"

# Each list has folded names, best first.
# A bare id may number the rows, so a problem's text is trusted before it.
PROBLEMS = (*names.PROBLEMS, "id", "idx", "uid")
SCORES = (
    *_names("score acc accuracy"),
    *_names("- is", "correct exactmatch passed pass success solved resolved"),
    *_names("reward totalreward value scores rewards correctness gradedlist"),
    *_names("em isright"),
)
BENCHMARKS = _names("benchmark datasource dataset task taskname evalset split")
# The parts of a benchmark, in each of which ids may start again.
SUBJECTS = _names(
    "subject subset subtask category topic domain section contest exam year language "
    "level difficulty source area field discipline"
)
ANSWERS = (
    *_names("pred prediction", "- s"),
    *_names("pred predicted extracted", "answer value label choice -", "- s"),
    # A bare "answer" is often the reference, so it comes last.
    *_names("model parsed final -", "answer", "- s"),
)
COMPLETIONS = (
    *_names("- model full raw", "completion response output generation", "- s text"),
    *_names("generatedtext text content"),
)
# What was asked and answered. None of it is kept.
TEXTS = frozenset(
    (*names.PROMPTS, *ANSWERS, *COMPLETIONS)
    + _names("problem question messages solution target gts gt groundtruth gold")
)
# Under a name that ends so, text is not kept either, but numbers are.
PROSE = TEXTS.union(_names("reasoning thinking thought rationale explanation code"))
RIGHT_COUNTS = (
    *_names("n num total -", "correct right passed passes solved successes"),
    *_names("correct pass success", "count"),
    *_names("ncorrectsamples correctsamples correctrollouts nsuccess numsuccess c"),
)
TRY_COUNTS = (
    *_names("n num total", "samples rollouts attempts tries trials generations"),
    *_names("n num", "completions responses total"),
    *_names("samplecount rolloutcount attempts tries trials samples total n k"),
)
# The last words of the names of numbers that are no score.
_COUNTERS = _names("sample rollout attempt repeat rank id uid idx index")
_SIZES = _names("characters chars length len tokens count time seconds latency cost")
# An epoch or an iteration may as well count a problem's repeats.
_SURE_STEPS = frozenset(_names("step steps timesteps checkpoint ckpt"))
_OF_A_ROLLOUT = _names("steps iterations episode generation round")


class NoSamples(InputError):
    """A file is not a table of samples at all."""


def named(columns: Collection[str], choices: Sequence[str]) -> str | None:
    """The column with the earliest of some names, or the only nested one with any."""
    nested = [name for name in columns if names.folded(names.leaf(name)) in choices]
    return names.first_named(columns, choices) or _only(nested)


def _only(choices: Sequence[str]) -> str | None:
    return choices[0] if len(choices) == 1 else None


def problem_column(columns: Sequence[str], asked: str | None) -> str:
    """The column that tells problems apart."""
    # "problem" is also what `read_samples` calls the column that it finds.
    if asked and asked != "problem":
        try:
            return names.find_column(list(columns), asked, "problem")
        except InputError as error:
            raise NoSamples(str(error)) from None
    found = asked if asked in columns else named(columns, PROBLEMS)
    if found := found or _only(list(filter(names.is_problem_id, columns))):
        return found
    raise NoSamples(
        f"None of its columns ({listed(columns)}) is named like a problem's id or "
        "text. If it has a row for each sample, name that column with problem=."
    )


def measured(table: pd.DataFrame) -> list[str]:
    """The columns of numbers that measure a sample, and do not just describe it."""
    others = (*_COUNTERS, *SUBJECTS, *TEXTS, "advantage", "label")
    return [
        name
        for name in without_reducers(table.head(0)).select_dtypes("number").columns
        if not (names.is_setting_name(name) or names.numbers_runs(name))
        if not (is_step(name) or names.words(name)[:1] in (("gold",), ("gt",)))
        if not (names.last_word(name) in others or names.names_samples(name))
    ]


def score_column(columns: Sequence[str]) -> str | None:
    """The column that is named like a score, or is the only choice."""
    return named(columns, SCORES) or _only(without_sizes(columns))


def without_sizes(columns: Sequence[str]) -> list[str]:
    return [name for name in columns if names.last_word(name) not in _SIZES]


def score_as(table: pd.DataFrame, score: str, name: str) -> dict[str, pd.Series]:
    """A score, and any columns that say how it is reduced, under another name."""
    ends = ("", REDUCER, WEIGHT) if score + REDUCER in table else ("",)
    return {name + end: table[score + end] for end in ends if score + end in table}


def without_reducers(table: pd.DataFrame) -> pd.DataFrame:
    scores = [name for name in table.columns if f"{name}{REDUCER}" in table]
    added = [name + end for name in scores for end in (REDUCER, WEIGHT)]
    return table.drop(columns=added, errors="ignore")


def is_step(name: str) -> bool:
    """Whether a column is named like a step of training, and not of a rollout."""
    is_sure = "env" in names.words(name) or names.folded(name) in names.TRAINER_STEPS
    is_of_rollout = not is_sure and names.last_word(name) in _OF_A_ROLLOUT
    return names.is_step_name(name) and not is_of_rollout


def is_sure_step(name: str) -> bool:
    return is_step(name) and not _SURE_STEPS.isdisjoint(names.words(name))


def find_steps(table: pd.DataFrame, outer: float | None = None) -> np.ndarray | float:
    """Each sample's step. `outer` is the one that a path or a model's name gives.

    A column that is surely the step comes first, then `outer`, then the steps in the
    models' names, then such a column as `epoch`. With none of those, it is 0.
    """
    sure = list(filter(is_sure_step, table.columns))
    if not sure and outer is not None:
        return float(outer)
    models = [
        name
        for name in table.select_dtypes(exclude="number").columns
        if name == PART or names.names_runs(name)
        if names.folded(name) not in names.RUN_KEYS
        if any(step_in(n) is not None for n in as_categorical(table[name]).categories)
    ]
    choices = sure or models[:1] or filter(is_step, table.columns)
    found = {name: _steps_of(table[name]) for name in choices}
    chosen = choose_step(frame_table(pd.DataFrame(found))) if len(found) > 1 else None
    return found[chosen] if chosen else next(iter(found.values()), 0.0)


def asked_steps(table: pd.DataFrame, name: str, argument: str) -> np.ndarray:
    """The steps in the column that an argument names."""
    column = table[names.find_column(list(table.columns), name, argument)]
    labels = () if is_numeric_dtype(column) else as_categorical(column).categories
    if len(labels) and all(step_of(label) is None for label in labels):
        raise InputError(f"{argument}={name!r} holds no steps. Name a numeric column.")
    return _steps_of(column)


def step_of(label: str) -> float | None:
    """The step in "500" or "checkpoint-500"."""
    return step_in(label) if (number := parse_number(label)) is None else number


def _steps_of(column: pd.Series) -> np.ndarray:
    """A column's steps. A checkpoint with none in its name, such as "base", is at 0."""
    if is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    labels = as_categorical(column)
    steps = [step_of(label) or 0 for label in labels.categories]
    return np.array([*steps, np.nan])[labels.codes]


def tells_runs_apart(table: pd.DataFrame, problem: str, name: str) -> bool:
    """Whether a column's values were each tried on the same problems, as models are."""
    is_text = not is_numeric_dtype(table[name])
    is_named = names.numbers_runs(name) or names.is_setting_name(name)
    is_named |= is_text and names.names_runs(name)
    of_a_sample = names.last_word(name) in (*_COUNTERS, *PROSE, "grade", "reducer")
    is_label = is_text and not (of_a_sample or names.is_outcome(name))
    is_other = names.folded(name) in (*BENCHMARKS, *SUBJECTS) or is_step(name)
    if is_other or not (is_named or is_label):
        return False
    if len((labels := run_labels(table[name])).categories) < 2:
        return False
    counts = _counts(table, problem, labels)

    def distinct(*keys: str) -> int:
        return counts.groupby(list(keys)).ngroups

    # A sample's own seed or name has one problem, but for chance. A run's has many.
    each = distinct("label", "problem") / len(labels.categories)
    is_shared = each > 1 if is_text else each >= 2
    is_shared |= distinct("problem") == 1 and (is_named or name == PART)
    is_designed = is_shared and _is_designed(counts)
    if is_named:  # Or else each step has one, as for a base model and a trained one.
        return is_designed or distinct("evaluation", "label") == distinct("evaluation")
    # With no such name to go by, most problems must have several labels.
    return is_designed and len(counts) > 1.5 * distinct("evaluation", "problem")


def with_subjects(table: pd.DataFrame, problem: str) -> pd.Categorical:
    """The problems, as "algebra/3" where ids start again in each subject."""
    problems = as_categorical(table[problem])
    for name in table.columns.drop(problem):
        if names.folded(name) in SUBJECTS:
            subjects = as_categorical(table[name])
            if _is_designed(_counts(table, problem, subjects)):
                problems = joined([subjects, problems], len(table))
                problems[table[problem].isna().to_numpy()] = None
    return problems


def _counts(table: pd.DataFrame, problem: str, labels: pd.Categorical) -> pd.Series:
    """Each problem's samples under each label, at each step and benchmark."""
    apart = table.columns.intersection(["step", "benchmark", "metric"])
    evaluations = combine((pd.factorize(table[name])[0] for name in apart), len(table))
    keys = {"problem": pd.factorize(table[problem])[0], "label": labels.codes}
    return pd.DataFrame(keys | {"evaluation": evaluations}).value_counts(sort=False)


def _is_designed(counts: pd.Series) -> bool:
    """Whether some problem has several labels by plan, and not as it turned out.

    Of two models, each has 8 samples of each problem. But "boxed" has 7 samples of one
    problem and 5 of the next, where "unboxed" has 1 and 3: only their sum is even.
    """
    totals = counts.groupby(["evaluation", "problem"]).sum()
    variety = counts.groupby(["evaluation", "label"]).nunique().max()
    is_even = variety <= totals.groupby("evaluation").nunique().max()
    return len(counts) > len(totals) and is_even


def run_labels(column: pd.Series) -> pd.Categorical:
    """A column's values as parts of run names: "grpo/checkpoint-50" is "grpo"."""
    labels = as_categorical(column)
    parts = [
        label if parse_number(label) is None else f"{column.name}={label}"
        for label in labels.categories
    ]
    if names.folded(str(column.name)) not in names.RUN_KEYS:
        parts = [without_step(part) for part in parts]
    parts.append("")  # For the rows that have no value.
    codes = labels.codes.astype(np.int32) % len(parts)
    return drop_unused(recode(codes, parts, list(dict.fromkeys(parts))))


def joined(columns: Sequence[pd.Categorical], size: int) -> pd.Categorical:
    """Each row's labels with "/" between them, in the columns' own order."""
    if len(columns) < 2:
        return columns[0] if columns else constant("", size)
    codes = combine((column.codes for column in columns), size)
    rows = np.unique(codes, return_index=True)[1]
    parts = [np.append(c.categories, "")[c.codes[rows]] for c in columns]
    labels = ["/".join(filter(None, own)) for own in zip(*parts, strict=True)]
    return recode(codes, labels, list(dict.fromkeys(labels)))


def without_unusable(
    table: pd.DataFrame, problem: str, score: str, places: Any, notes: list[str]
) -> pd.DataFrame:
    """The samples with a problem, a step and a score. `places` says where each is."""
    lacking = table[problem].isna().to_frame("problem")
    lacking[["step", "score"]] = ~np.isfinite(table[["step", score]])
    if (lost := lacking.any(axis=1)).any():
        cause = " or ".join(lacking.columns[lacking.any()])
        cause += f", in {listed(places[lost].unique(), most=2)}"
        if lost.all():
            raise InputError(f"Every sample lacks its {cause}.")
        counts = f"{lost.sum():,} of {len(lost):,}"
        notes.append(f"Left out {counts} samples, which have no {cause}.")
        table = select_rows(table, {score: lambda _: ~lost})
    table["step"] = whole_if_possible(table["step"].to_numpy())
    return table
