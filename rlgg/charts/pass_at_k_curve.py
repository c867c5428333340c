"""pass@k against k."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from plotnine import ggplot, labs, scale_x_continuous

from ..analysis.intervals import check_level
from ..analysis.pass_at_k import majority_at_k, pass_at_k, pass_rates
from ..arguments import Labels, as_labels, as_list
from ..errors import InputError, check_names, listed, one_of, warn
from ..frame.categories import recode
from ..frame.select import Metrics
from ..grammar.layers.estimates import geom_estimate
from ..grammar.style.numbers import position_text
from ..summaries.points import Facet
from ..summaries.problem_grid import Grid
from ..summaries.samples import ANSWER, PROBLEM, SEED, as_samples
from .base import chart
from .sample_data import SampleData

# What each `need=` is called.
NEEDS = {"any": "pass@k", "all": "pass^k", "majority": "maj@k"}
# The pairs of scores that mean wrong and right.
_GRADES = ({0, 1}, {-1, 1}, {0, 100})
_NAMES_A_STEP = re.compile(r"(.*, )?step \S+")
_MOST_TICKS = 12


def pass_at_k_curve(
    data: Any,
    metric: Metrics,
    *,
    problem: str,
    k: int | Sequence[int] | None = None,
    need: Literal["any", "all", "majority"] = "any",
    color: str | None = "auto",
    facet: Facet = "auto",
    where: Mapping[str, Any] | None = None,
    labels: Labels = None,
    level: float = 0.95,
) -> ggplot:
    """The chance that one of k samples solves a problem, against k on a log axis.

    Each checkpoint is a line of unbiased estimates (see `pass_at_k`), averaged over
    the problems that all checkpoints share. Its band comes from resampling whole
    problems. verl's `best@k` is a lower number: it draws samples with replacement.

    Parameters
    ----------
    data
        A table with a row for each sample, or anything that `read_samples` takes.
    metric
        The column that says whether a sample is right: 0 or 1.
    problem
        The column that tells problems apart.
    k
        A list of the values of k, or the largest. By default k doubles up to the number
        of samples that every problem has.
    need
        Which of the k must be right: `"any"`, `"all"` (pass^k), or `"majority"` for the
        commonest value of the column `answer` (maj@k), with ties drawn by lot.
    color, facet
        The columns whose values get a colour and a panel each. By default runs, with
        their seeds pooled, and benchmarks. Several steps get a line each.
    where
        `{column: value, list or function}`, as in `{"step": [0, 400]}`.
    labels
        `{name: label}` or a function. One of several steps is named as in `"step 0"`.
    level
        The confidence level of the band.

    Examples
    --------
    >>> samples = {"problem": list("aaaabbbb"), "correct": [1, 0, 0, 0, 1, 1, 0, 1]}
    >>> plot = rl.pass_at_k_curve(samples, "correct", problem="problem")
    >>> rl.plot_data(plot)[["x", "y"]].values.tolist()
    [[1.0, 0.5], [2.0, 0.75], [4.0, 1.0]]
    """
    check_level(level)
    one_of("need", need, tuple(NEEDS))
    of_steps = {}
    if isinstance(labels, Mapping):
        of_steps = {n: v for n, v in labels.items() if _NAMES_A_STEP.fullmatch(str(n))}
        labels = {name: v for name, v in labels.items() if name not in of_steps}
    rows = as_samples(data, metric, problem, reduce=False)
    color = "auto" if color == "step" else color
    samples = SampleData(rows, metric, problem, color, None, facet, where, labels)
    color = _by_checkpoint(samples, samples.color, as_labels(of_steps, ()))
    samples.looks = [color] if color else []
    samples.frame = _as_passes(samples.frame, need)
    table = _pass_table(samples.grids(), k, need, level)
    lines = samples.show(table, "k", ("value", "low", "high"))
    samples.x_title, samples.x_unit = "k, the number of tries", ""

    options: Any = {"color": color, "linetype": None, "facet": samples.panels}
    plot = chart(samples, limits=None, scales="fixed", **options)
    bands = f"bands are {100 * level:g}% bootstrap intervals"
    plot += geom_estimate(lines, samples.method(table, "mean of", bands), points=True)
    ks = sorted(set(table["k"]))
    ticks = ks if len(ks) <= _MOST_TICKS else [n for n in ks if n.bit_count() == 1]
    plot += scale_x_continuous(trans="log2", breaks=ticks, labels=list(map(str, ticks)))
    return plot + labs(y=NEEDS[need])


def _by_checkpoint(
    samples: SampleData, color: str | None, labels: Mapping[str, str]
) -> str | None:
    """The column for colour: where a series has several steps, one that names them."""
    frame = samples.frame
    series = frame[color] if color else pd.Series("", frame.index)
    groups = frame.groupby([series, "step"], observed=True)
    pairs = list(groups.size().index)
    steps = pd.Series([name for name, _ in pairs]).value_counts()
    names = []
    for name, step in pairs:
        at = f"{name}, " * (len(steps) > 1) + position_text(step, "step")
        names.append(at if steps[name] > 1 else name)
    check_names("labels", labels, names, "line")
    if steps.max() == 1:
        return color
    column = samples.add("checkpoint", recode(groups.ngroup().to_numpy(), names, names))
    samples.relabel(labels, [column])
    return column


def _as_passes(samples: pd.DataFrame, need: str) -> pd.DataFrame:
    """Samples whose `value` is 1 if they are right, and 0 if not."""
    values = samples["value"].unique()
    if not any(set(values) <= grades for grades in _GRADES):
        shown = listed((f"{value:g}" for value in np.sort(values)), 5).replace("'", "")
        raise InputError(
            f"{NEEDS[need]} counts samples that are right or wrong, but "
            f"{listed(samples['metric'].unique())} has the values {shown}. Use a "
            "column of 0 and 1, such as verl's 'acc'."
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


def _pass_table(panels: list[Grid], k: Any, need: str, level: float) -> pd.DataFrame:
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
