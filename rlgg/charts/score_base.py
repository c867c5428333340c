"""What the charts and tables of scores share: labels, the caption and the rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_blank

from ..analysis.scores.benchmark import Benchmark
from ..analysis.scores.score_frame import STOPPED_AT, ScoreFrame, not_finite
from ..arguments import Labels, as_labels, as_list
from ..errors import InputError, check_names, counted, listed, warn
from ..frame.categories import constant, numbered
from ..frame.direction import BETTER
from ..frame.schema import OPTIONAL
from ..grammar.compute.layer import Estimates
from ..grammar.layers import captions
from ..grammar.style.numbers import compact
from .chart_data import ChartData
from .titles import key_title

# A caption names so many methods that stopped early. A table marks them all.
_MOST_NAMED = 3
_INTERVALS = {
    "auto": "with {} confidence intervals",
    "t": "with {} t intervals",
    "bootstrap": "with {} stratified bootstrap intervals",
    "se": "± one standard error",
    "sd": "± one standard deviation",
    "range": "with their range",
    "quartiles": "with their interquartile range",
}


def score_title(scores: ScoreFrame, metric: str) -> str:
    if scores.counts_steps:
        return "Steps to the threshold"
    return "Normalised score" if scores.is_normalized else key_title(metric)


def labelled(names: Collection[str], labels: Labels) -> dict[str, str]:
    """Each name's label, with those that a dict of labels has first."""
    given = as_labels(labels, names)
    first = [name for name in as_labels(labels) if name in names]
    return {name: given.get(name, name) for name in [*first, *names]}


def method_labels(benchmark: Benchmark, labels: Labels) -> dict[str, str]:
    """Each method's label, in the order in which they are shown."""
    # So that one dict serves every figure and table, it may name more than methods.
    scores = benchmark.scores
    tasks = scores.rows[scores.task].unique() if scores.task else []
    known = [*benchmark.methods, *tasks, *scores.ways, scores.by, scores.task or "task"]
    check_names("labels", as_labels(labels), known, "method, task or metric")
    shown = labelled(benchmark.methods, labels)
    if (texts := pd.Index(shown.values())).has_duplicates:
        twice = listed(texts[texts.duplicated()])
        raise InputError(
            f"labels= gives several methods the name {twice}. Give each its own."
        )
    return shown


def baseline_of(benchmark: Benchmark, asked: object, shown: Mapping[str, str]) -> str:
    """The method that `baseline=` means, by its name or by its label."""
    names = {label: name for name, label in shown.items() if label not in shown}
    return benchmark.baseline(names.get(str(asked), asked))


def basis(*found: Benchmark) -> str:
    """What numbers rest on: "5 runs on each of 8 tasks, with 95% t intervals"."""
    counts = [int(n) for one in found for n in one.runs.flat if n]
    sizes = [n for one in found for n in one.problems]
    tasks, rule = len({task for one in found for task in one.tasks}), found[0].rule
    text = captions.counted(counts, "runs" if max(counts) > 1 else "run")
    text += f" and {captions.counted(sizes, 'problems')}" if sizes else ""
    text += f" on each of {tasks} tasks" if tasks > 1 else ""
    if rule.kind is not None and (max(counts) > 1 or sizes):
        text += ", " + _INTERVALS[rule.kind].format(f"{100 * rule.level:g}%")
    if rule.kind is not None and sizes:
        text += " over problems and seeds" if max(counts) > 1 else " over problems"
    return text


def stopped_early(scores: ScoreFrame, labels: Labels = None) -> str:
    """A clause such as "4 runs of B stopped early, at step 10k", or ""."""
    if (short := scores.rows.dropna(subset=STOPPED_AT)).empty:
        return ""
    ends = (compact(float(f"{x:.3g}")) for x in short[STOPPED_AT].agg(["min", "max"]))
    steps = " to ".join(dict.fromkeys(ends))
    names = labelled(short[scores.by].unique(), labels).values()
    is_telling = scores.rows[scores.by].nunique() > 1 and len(names) <= _MOST_NAMED
    whose = f" of {' and '.join(names)}" if is_telling else ""
    runs = counted(short["run"].nunique(), "run")
    return f"{runs}{whose} stopped early, at step {steps}"


def remarks(scores: ScoreFrame, labels: Labels = None) -> list[str]:
    """The clauses of a chart's caption that say what its marks cannot."""
    lower = [key_title(name) for name, way in scores.ways.items() if way == "lower"]
    which = "" if len(lower) == len(scores.ways) else f" for {', '.join(lower)}"
    way = f"lower is better{which}" if lower else ""
    return [*scores.notes, stopped_early(scores, labels), way]


def caption(subject: str, benchmark: Benchmark) -> list[str]:
    return [f"{subject}, from {basis(benchmark)}", *remarks(benchmark.scores)]


def score_rows(scores: ScoreFrame, named: Sequence[Any], labels: Labels) -> ChartData:
    """Scores as a log of one step. `named` are the columns that the chart maps.

    A mean with a NaN among its scores is left out, and the notes say so.
    """
    rows, values = scores.rows, scores.rows["value"]
    if len(failed := rows[~np.isfinite(values)]):
        names = failed[scores.keys].drop_duplicates().to_numpy(str)
        places = list(map(", ".join, names))
        cells = numbered(rows, ["metric", *scores.keys])
        rows = rows[~np.isin(cells, cells[values.isna()])]
        if rows.empty or np.isinf(values).any():
            raise InputError(not_finite(values, listed(places)))
        warn(not_finite(values, listed(places)))
        scores.notes.append(f"a NaN score leaves no mean for {listed(places, 3)}")
    # Other numbers are results, unless they are settings that the layers must warn of.
    named = [*named, *scores.pooled, "value"]
    kept = [c for c in rows.columns if c in named or rows[c].dtype.kind not in "iufmM"]
    log = rows[[c for c in kept if c not in (BETTER, *OPTIONAL)]].assign(step=0)
    if len(scores.ways) == 1 and (scores.counts_steps or scores.is_normalized):
        log["metric"] = constant(score_title(scores, ""), len(log))
    return ChartData(log, "*", labels=labels)


def facet_columns(facet: Any) -> list[str]:
    return [] if facet in (None, "auto") else as_list(facet)


def captioned(clauses: Sequence[str]) -> list[Any]:
    """A layer that draws nothing, and adds to the caption."""
    blank = geom_blank(data=pd.DataFrame(index=[]), inherit_aes=False)
    return [Estimates.drawn_by(blank, *clauses)] if any(clauses) else []
