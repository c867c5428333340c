"""The data of a chart of scored samples, on its way to a table of estimates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import Labels, as_list
from ..frame.select import Metrics, select_rows
from ..grammar.layers.captions import counted
from ..grammar.layers.estimates import DRAWN, Lines
from ..logs.samples.columns import score_as
from ..summaries import problem_grid
from ..summaries.points import Facet
from ..summaries.problem_grid import Grid, facet_labels, series_column, series_labels
from ..summaries.samples import ANSWER, LOWER, PROBLEM, SEED
from .chart_data import ChartData

_SERIES, _LINE = "\0series", "line number"


class SampleData(ChartData):
    """Samples with labels in the place of names, until `show` gives it their summary.

    `looks` are the columns that tell series apart, and `panels` those of the facets.
    """

    def __init__(
        self,
        samples: pd.DataFrame,
        metric: Metrics,
        problem: str,
        color: str | None,
        linetype: str | None,
        facet: Facet,
        where: Mapping[str, Any] | None,
        labels: Labels,
    ) -> None:
        unlabelled = {problem, *samples.select_dtypes(["number", "bool"]).columns}
        if isinstance(where, Mapping):
            samples = select_rows(samples, {k: where[k] for k in unlabelled & {*where}})
            where = {k: where[k] for k in where if k not in unlabelled}
        apart = [linetype, *as_list(facet), *as_list(where)]
        self.color, pooling = series_column(samples, color, apart)
        self.pooling = [pooling[0].lower() + pooling[1:].rstrip(".")] if pooling else []
        # Each row's number stands for its scores, so that only names get labels.
        scores = samples.filter([PROBLEM, SEED, ANSWER, LOWER])
        scores = scores.assign(**score_as(samples, "value", "value"))
        unasked = unlabelled - {"step", self.color, *apart}
        rows = samples.drop(columns=list(unasked), errors="ignore")
        rows["value"] = np.arange(float(len(rows)))
        keys = list(rows["metric"].cat.categories)
        is_labelled = isinstance(metric, Mapping) and set(metric) == set(keys)
        metric = metric if is_labelled else keys
        super().__init__(rows, metric, where=where, labels=labels)
        scores = scores.iloc[self.frame["value"].astype(int)].set_axis(self.frame.index)
        self.frame[scores.columns] = scores

        if color == "auto" and self.has_labelled_runs:
            self.color = "run"
        looks = {"color": self.color, "linetype": linetype}
        shown = (self.column(k, c) for k, c in looks.items() if c is not None)
        self.looks = list(dict.fromkeys(shown))
        panels = facet_labels(self.frame, facet, self.looks)
        self.panels = [self.column("facet", name) for name in panels]

    def grids(self, baseline: Any = None, **options: Any) -> list[Grid]:
        """Each panel's checkpoints."""
        self.frame[_SERIES] = series = series_labels(self.frame, self.looks, baseline)
        facets = facet_labels(self.frame, self.panels, self.looks)
        return problem_grid.grids(self.frame, series, facets, **options)

    def show(self, table: pd.DataFrame, x: str, y: Sequence[str]) -> Lines:
        """Hold a summary, and give each line's rows. `y` has its value and interval."""
        table[DRAWN] = table[[x, *y]]
        keys = [*self.panels, _SERIES]
        text = [column for column in self.text_columns() if column not in keys]
        grouped = self.frame.groupby(keys, observed=True)[text]
        # What varies within a line, such as the seed, no longer describes it.
        varies = (grouped.nunique() > 1).any()
        lines = grouped.first()[[n for n in text if n == "run" or not varies[n]]]
        lines[_LINE] = pd.Categorical(range(len(lines))).rename_categories(str)
        lines = lines.reset_index()
        places = table[[*self.panels, "series"]].set_axis(keys, axis=1)
        rows = places.astype(lines.dtypes[keys]).merge(lines, how="left", on=keys)
        self.frame = rows.drop(columns=_SERIES)
        self.frame[["step", "value"]] = table[[x, y[0]]].set_axis(rows.index)
        self.keep(np.ones(len(rows), dtype=bool))
        self.run_column = _LINE
        return {str(n): own for n, own in table.groupby(rows[_LINE].to_numpy())}

    def method(self, table: pd.DataFrame, mean: str, interval: str | None) -> str:
        """A caption such as "mean of 30 problems with 16 samples each; bars are…"."""
        samples = [table["fewest_samples"].min(), table["most_samples"].max()]
        each = counted(samples, "samples") if max(samples) > 1 else "one sample"
        basis = f"{counted(set(table['n']), 'problems')} with {each} each"
        if table["n"].max() == 1:
            basis = f"one problem with {each}"
        seeds = set(table["seeds"]) - {1}
        over = f"problems and {counted(seeds, 'seeds')}" if seeds else "problems"
        intervals = [f"{interval} over {over}"] if interval else []
        return "; ".join([f"{mean} {basis}", *intervals, *self.pooling])
