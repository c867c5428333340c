"""What the charts of benchmark scores share: labels, the caption and the rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd
from plotnine import (
    aes,
    geom_point,
    geom_segment,
    ggplot,
    guides,
    labs,
    scale_color_discrete,
)

from ..analysis.scores.benchmark import Benchmark
from ..analysis.scores.bootstrap import Bootstrap
from ..frame.errors import InputError, listed, suggest
from ..grammar.settings import Settings
from .base import themed_plot


def relabelled(benchmark: Benchmark, labels: Any) -> tuple[Benchmark, Settings]:
    """The methods under their labels, with the labelled ones first."""
    if labels is not None and not isinstance(labels, Mapping):
        raise InputError(f"labels={labels!r} is not a dict such as {{'ppo': 'PPO'}}.")
    aliases = {str(name): str(label) for name, label in (labels or {}).items()}
    for name in aliases:
        if name not in benchmark:
            raise InputError(
                f"labels= names {name!r}, not a method. {suggest(name, benchmark)}"
            )
    names = list(dict.fromkeys([*aliases, *benchmark]))
    shown = pd.Index([aliases.get(name, name) for name in names])
    if shown.has_duplicates:
        raise InputError(
            "labels= gives several methods the name "
            f"{listed(shown[shown.duplicated()])}. Give each its own."
        )
    methods = {label: benchmark[name] for label, name in zip(shown, names, strict=True)}
    return methods, Settings(aliases=aliases)


def method(subject: str, benchmark: Benchmark, bootstrap: Bootstrap) -> Settings:
    """The sentence that says what the numbers rest on."""
    runs = [scores.runs for scores in benchmark.values()]
    fewest, most = min(map(min, runs)), max(map(max, runs))
    count = str(most) if fewest == most else f"{fewest} to {most}"
    tasks = "1 task" if len(runs[0]) == 1 else f"each of {len(runs[0])} tasks"
    text = f"{subject}, from {count} run{'s' if most > 1 else ''} on {tasks}"
    if most > 1:
        text += f", with {100 * bootstrap.level:g}% stratified bootstrap intervals"
    return Settings(method=text, x_unit="")


def interval_rows(
    found: pd.DataFrame, methods: list[str], title: str, behind: Any = None
) -> ggplot:
    """A row for each `method`, from the top down: its estimate on its interval."""
    top_down = list(reversed(found["method"].cat.categories))
    data = found.assign(row=found["method"].cat.reorder_categories(top_down))
    plot = themed_plot(data, aes("estimate", "row", color="method")) + behind
    plot += geom_point(size=3.4, stroke=0)
    if len(intervals := data.dropna(subset="low")):
        plot += geom_segment(aes("low", xend="high", yend="row"), intervals, size=0.9)
    # A method keeps its colour in a chart that leaves another out.
    plot += [scale_color_discrete(limits=methods), guides(color="none")]
    return plot + labs(x=title, y="") + Settings(rows=len(top_down))
