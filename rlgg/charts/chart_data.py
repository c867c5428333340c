"""The rows, columns and names that a chart draws from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.packing import Restart, restart_positions
from ..arguments import Labels, as_labels, as_list
from ..errors import InputError, check_names, listed, warn
from ..frame.categories import recode
from ..frame.schema import STEP_NAME
from ..frame.select import Metrics, match_metrics, select_metrics, select_rows
from ..grammar.compute.settings import Names
from ..summaries.points import MetricRows, load
from . import pairing
from .titles import key_title, key_titles, step_title

Spread = str | Mapping[str, str] | None


class ChartData(MetricRows):
    """Some metrics of a log, with labels in the place of names."""

    # The column for x, its title, and its unit.
    x = x_title = x_unit = ""
    # Whether x only counts the rows of a log that has no step.
    counts_rows = False

    def __init__(
        self,
        data: Any,
        metric: Metrics,
        *,
        x: str = "step",
        where: Mapping[str, Any] | None = None,
        labels: Labels = None,
        spread: Spread = None,
        task: str | None = None,
    ) -> None:
        if not isinstance(x, str):
            raise InputError(f"x={x!r} must be 'step', 'time', 'progress' or one key.")
        log = load(data)
        super().__init__(log, metric)
        names = [name for c in self.text_columns() for name in self.levels(c)]
        labels = as_labels(labels, names)
        self.aliases = {m.key: m.name for m in self.matches if m.key != m.name}
        metric_labels: dict[str, str] = {}
        if isinstance(metric, Mapping):
            keys = list(log["metric"].cat.categories)
            for request, label in metric.items():
                named = match_metrics(keys, request)
                metric_labels |= {match.name: str(label) for match in named}
                self.aliases[request] = named[0].name
        logged = log.iloc[:0].select_dtypes("category")
        names += [str(name) for c in logged for name in log[c].cat.categories]
        known = dict.fromkeys([*names, *metric_labels.values()])
        check_names("labels", labels, known, "run, metric or value of a column")
        if task is not None:
            self.column("task", task)
        if x == "progress" and x not in log["metric"].cat.categories:
            # Before `where=`, which changes what is shown and not what was budgeted.
            self.x = self.add("progress", pairing.progress(self.frame, task))
            self.x_title, self.x_unit = "Share of training", ""
        every = metric_labels | labels
        self.frame = select_rows(self.frame, where_by_names(where, every))
        self.spread = self._add_spread(log, spread, every)
        self.restarts = {} if self.x else self._add_x(log, x)
        self.titles = key_titles(self.levels("metric"))
        self.run_column = "run"
        self.relabel(metric_labels, ["metric"])
        renamed = [c for c in self.text_columns() if labels.keys() & self.levels(c)]
        self.has_labelled_runs = set(renamed) - {"metric"} == {"run"}
        self.relabel(labels, self.text_columns())

    def names(self) -> Names:
        return Names(self.aliases, self.titles)

    def relabel(self, labels: Mapping[str, str], columns: Iterable[str]) -> None:
        """Rename values, and put them first, in the order of the labels."""
        for column in list(columns):
            old = self.levels(column)
            if labels.keys().isdisjoint(old):
                continue
            new = [labels.get(name, name) for name in old]
            twice = [name for name, uses in Counter(new).items() if uses > 1]
            if twice and column == "metric":
                raise InputError(
                    f"The label {listed(twice)} is given to several metrics, which "
                    "would be averaged together. Give each its own."
                )
            if twice and column == "run":
                self.run_column = self.add("run name", self.frame["run"])
            order = list(dict.fromkeys([labels[n] for n in labels if n in old] + new))
            self.frame[column] = recode(self.frame[column].array.codes, new, order)
        if self.run_column == "run":
            self.restarts = {labels.get(r, r): at for r, at in self.restarts.items()}
        renamed = {name: labels.get(old, old) for name, old in self.aliases.items()}
        self.aliases = {**labels, **renamed}
        self.titles = {k: title for k, title in self.titles.items() if k not in labels}

    def _add_spread(
        self, log: pd.DataFrame, spread: Spread, labels: Mapping[str, str]
    ) -> str | None:
        if spread is None:
            return None
        metrics = self.levels("metric")
        if isinstance(spread, str) and len(metrics) == 1:
            spread = {metrics[0]: spread}
        if not isinstance(spread, Mapping):
            raise InputError(
                f"spread={spread!r} does not say which metric it belongs to. Give "
                f"{{metric: its std}}, for any of {listed(metrics)}."
            )
        names = {label: name for name, label in labels.items()} | self.aliases
        pairs = {names.get(name, name): key for name, key in spread.items()}
        check_names("spread", pairs, metrics, "drawn metric")
        paired = pairing.logged_spread(self.frame, log, pairs, self.fields)
        return self.add("spread", paired)

    def _add_x(self, log: pd.DataFrame, x: str) -> dict[str, tuple[Restart, ...]]:
        """Set the column for x, and find where on it each run was restarted."""
        step_name = str(log.attrs.get(STEP_NAME, "step"))
        if x == "step" or (x == step_name and x not in log["metric"].cat.categories):
            self.x, (self.x_title, self.x_unit) = "step", step_title(step_name)
            self.counts_rows = step_name == "row"
            return restart_positions(log, log["run"], log["step"])
        if x == "time" and "wall_time" in log:
            self.x = self.add("time", pairing.elapsed(self.frame, log))
            self.x_title, self.x_unit = "Time since start", "time"
            log = log.assign(value=pairing.elapsed(log, log))
        else:
            self.x = self.add("x", pairing.metric_as_x(self.frame, log, x))
            self.x_title, log = key_title(x), select_metrics(log, [x])
        placed = np.isfinite(self.frame[self.x].to_numpy())
        if not placed.any():
            raise InputError(f"No drawn point has a value of x={x!r}. Use x='step'.")
        if not placed.all():
            runs = self.frame["run"][~placed].unique()
            warn(
                f"{(~placed).sum():,} points of {listed(runs)} are left out: they lie "
                f"where x={x!r} was not logged. Use x='step' to draw them."
            )
            self.keep(placed)
        return restart_positions(log, log["run"], log["value"])


def where_by_names(where: Any, labels: Mapping[str, str]) -> Any:
    """`where=`, with each label turned back into the names that it stands for."""
    if not labels or not isinstance(where, Mapping):
        return where

    def names(values: Any) -> Iterator[Any]:
        for value in as_list(values):
            yield from [n for n, label in labels.items() if label == value] or [value]

    return {c: own if callable(own) else list(names(own)) for c, own in where.items()}
