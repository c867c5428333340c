"""pass@k at each k, for each checkpoint."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.pass_at_k import majority_at_k, pass_at_k, pass_rates
from ..arguments import as_list
from ..errors import InputError, listed, warn
from .problem_grid import Grid
from .samples import ANSWER, PROBLEM, SEED

# What each `need=` is called.
NEEDS = {"any": "pass@k", "all": "pass^k", "majority": "maj@k"}
# The pairs of scores that mean wrong and right.
_GRADES = ({0, 1}, {-1, 1}, {0, 100})


def as_passes(samples: pd.DataFrame, need: str) -> pd.DataFrame:
    """Samples whose `value` is 1 if they are right, and 0 if not."""
    values = samples["value"].unique()
    if not any(set(values) <= grades for grades in _GRADES):
        shown = ", ".join(f"{value:g}" for value in np.sort(values)[:5])
        raise InputError(
            f"{NEEDS[need]} counts samples that are right or wrong, but "
            f"{listed(samples['metric'].unique())} has the values {shown}"
            f"{', …' if len(values) > 5 else ''}. Use a column of 0 and 1, such as "
            "verl's 'acc'."
        )
    if need == "majority":
        _check_answers(samples)
    return samples.assign(value=(samples["value"] > 0).astype(float))


def _check_answers(samples: pd.DataFrame) -> None:
    advice = "Log the answer that was taken from each completion, as 'pred'."
    if ANSWER not in samples:
        raise InputError(f"maj@k needs a column 'answer', and there is none. {advice}")
    problems = samples.groupby([SEED, "step", "metric", PROBLEM], observed=True)
    answers, scores = problems[[ANSWER, "value"]].nunique(dropna=False).max()
    if answers == 1 < scores:
        raise InputError(
            "Right and wrong samples of each problem have the same 'answer', so it is "
            f"the reference and not the model's. {advice}"
        )


def pass_table(
    panels: list[Grid], k: int | Sequence[int] | None, need: str, level: float
) -> pd.DataFrame:
    """A row for each checkpoint and `k`, with its `value`, `low`, `high` and `n`."""
    most = max(s.samples.min() for g in panels for _, _, s in g.checkpoints())
    asked = [] if k is None else as_list(k)
    are_counts = all(isinstance(n, Integral) and int(n) >= 1 for n in asked)
    if k is not None and not (asked and are_counts):
        raise InputError(f"k={k!r} must be a whole number from 1, or a list of them.")
    if asked and max(asked) > most:
        raise InputError(
            f"k={max(asked)} cannot be estimated from {most} samples of a problem. "
            "Lower k, or draw more samples."
        )
    if most == 1 and not asked:
        warn(
            "Only pass@1 can be drawn from one sample of a problem. If each repeat has "
            "a file, read them as one run, as in '{run}/step{step}/*.jsonl'."
        )
    rows, short = [], []
    for grid in panels:
        for name, step, scored in grid.checkpoints():
            limit = int(min(scored.samples.min(), max(asked, default=most)))
            if limit < max(asked, default=scored.samples.max()):
                short.append(f"{name!r} at step {step}{grid.place} stops at k={limit}")
            doubling = [*(2**power for power in range(limit.bit_length())), limit]
            ks = doubling if isinstance(k, Integral) or not asked else asked
            if not (ks := sorted({int(n) for n in ks if n <= limit})):
                continue
            start = {**grid.facets, "series": name, "step": step, **scored.counts()}
            estimates = pass_rates(_chances(grid, name, step, ks, need), level)
            for tries, estimate in zip(ks, estimates, strict=True):
                rows.append(start | {"k": tries, **estimate._asdict()})
    if short:
        more = f", and so do {len(short) - 1} more" if len(short) > 1 else ""
        warn(f"{short[0]}{more}: some problem has no more samples than that.")
    return pd.DataFrame(rows)


def _chances(grid: Grid, name: str, step: float, ks: list[int], need: str) -> Any:
    """The chance that each k solves each problem, as (seeds, problems, ks)."""
    scored = grid.series[name][step]
    n = scored.samples[..., None]
    right = np.rint(scored.scores[..., None] * n)
    if need == "any":
        return pass_at_k(n, right, ks)
    if need == "all":
        return 1 - pass_at_k(n, n - right, ks)
    rows = grid.rows[(grid.rows["series"] == name) & (grid.rows["step"] == step)]
    rows = rows[rows[PROBLEM].isin(scored.problems)]
    votes = rows.groupby([SEED, PROBLEM, ANSWER])["value"].agg(["size", "mean"])
    problems: dict[tuple[int, int], list[tuple[int, float]]] = defaultdict(list)
    for (seed, problem, answer), size, score in votes.itertuples(name=None):
        problems[seed, problem] += [(size, score)] if answer >= 0 else []
    chances = [
        [majority_at_k(tuple(sorted(answers)), int(size), k) for k in ks]
        for answers, size in zip(problems.values(), n.flat, strict=True)
    ]
    return np.reshape(chances, (*scored.samples.shape, len(ks)))
