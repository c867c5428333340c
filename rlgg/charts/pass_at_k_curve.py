"""pass@k against k."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
from plotnine import ggplot, labs, scale_x_continuous

from ..analysis.intervals import check_level
from ..arguments import Labels, as_labels
from ..errors import InputError, one_of, suggest
from ..frame.categories import recode
from ..frame.select import Metrics
from ..grammar.layers.estimates import geom_estimate
from ..grammar.style.numbers import position_text
from ..summaries.pass_rates import NEEDS, as_passes, pass_table
from ..summaries.points import Facet
from ..summaries.samples import as_samples
from .base import chart
from .sample_data import SampleData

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
    samples.frame = as_passes(samples.frame, need)
    table = pass_table(samples.grids(), k, need, level)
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
    for name in labels.keys() - set(names):
        raise InputError(
            f"labels= names {name!r}, which is no line. {suggest(name, names)}"
        )
    if steps.max() == 1:
        return color
    column = samples.add("checkpoint", recode(groups.ngroup().to_numpy(), names, names))
    samples.relabel(labels, [column])
    return column
