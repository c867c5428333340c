"""The rows and columns of a log that a summary or a chart works on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.packing import first_rows, split_rows
from ..errors import InputError, suggest
from ..frame.experiment.groups import Design, kind_of
from ..frame.schema import identifiers
from ..frame.select import Metrics, match_metrics, select_metrics, select_rows
from ..logs.load import as_tidy

Facet = str | Sequence[str] | None


def load(data: Any) -> pd.DataFrame:
    """Anything that `read` or `tidy` takes, as a tidy frame that has points."""
    log = as_tidy(data)
    if log.empty:
        raise InputError("The data has no points to draw. Check its source and filter.")
    return log


class MetricRows:
    """Some metrics of a tidy frame, with the fields of their keys as columns."""

    # Labels that only runs have would be lost if their groups got the colours.
    has_labelled_runs = False

    def __init__(
        self, log: pd.DataFrame, metric: Metrics, where: Mapping[str, Any] | None = None
    ) -> None:
        # A shallow copy, so that adding a column leaves the user's frame alone.
        self.frame = select_rows(select_metrics(log, metric), where).copy(deep=False)
        self.matches = match_metrics(list(log["metric"].cat.categories), metric)
        self.fields = list(dict.fromkeys(f for m in self.matches for f in m.fields))
        self._added: list[str] = []

    def facets(self, facet: Facet) -> list[str]:
        """The columns that `facet=` names."""
        if facet is None or facet == "auto":
            return []
        names = facet if isinstance(facet, list | tuple) else [facet]
        return [self.column("facet", name) for name in dict.fromkeys(names)]

    def levels(self, column: str) -> list[str]:
        return self.frame[column].cat.categories.tolist()

    def column(self, argument: str, name: Any) -> str:
        """Check a column that tells series or panels apart, and make it discrete."""
        if not isinstance(name, str) or name not in {*self.frame} - {"step", "value"}:
            known = ["run", "metric", *identifiers(self.frame)]
            known = [name for name in known if name not in self._added]
            advice = " A pattern like 'runs/{algo}/seed{seed}' makes columns of a path."
            raise InputError(
                f"{argument}={name!r} is not a column that describes runs. "
                f"{suggest(name, known)}{advice if len(known) == 2 else ''}"
            )
        if not isinstance(self.frame[name].dtype, pd.CategoricalDtype):
            values = self.frame[name].astype("category")
            self.frame[name] = values.cat.rename_categories(str)
        if self.frame[name].hasnans:
            values = self.frame[name].cat.add_categories("(none)")
            self.frame[name] = values.fillna("(none)")
        return name

    def keep(self, rows: np.ndarray) -> None:
        self.frame = self.frame[rows].copy()
        for name in self.text_columns():
            self.frame[name] = self.frame[name].cat.remove_unused_categories()

    def apart(self) -> list[str]:
        """The columns in which one run has several quantities. Its seeds are none."""
        several = ["metric"] if len(self.levels("metric")) > 1 else []
        if self._attempts_overlap():
            several.append(self.column("attempt", "attempt"))
        if fields := [name for name in self.fields if kind_of(name) != "seed"]:
            columns = self.frame[["run", *fields]]
            rows = split_rows([columns[name] for name in columns], len(columns))
            heads = columns.iloc[first_rows(rows)].groupby("run", observed=True)
            several += [name for name in fields if heads[name].nunique().max() > 1]
        return several

    def design(self, task: str | None = None) -> Design:
        """How the runs differ, where `task` is a task whatever its name."""
        quantities = [name for name in self.apart() if kind_of(name) != "task"]
        ignore = {*self._added, *quantities} - {task}
        return Design.of(self.frame, task=task, ignore=ignore)

    def _attempts_overlap(self) -> bool:
        """Whether restarts were kept, so that a run has two lines over some steps."""
        if "attempt" not in self.frame:
            return False
        groups = self.frame.groupby(["run", "metric", "attempt"], observed=True)
        steps = groups["step"].agg(["min", "max"])
        reached = steps["max"].groupby(level=["run", "metric"], observed=True).shift()
        return bool((steps["min"] <= reached).any())

    def text_columns(self) -> list[str]:
        return list(self.frame.iloc[:0].select_dtypes("category").columns)

    def add(self, name: str, values: Any) -> str:
        """Add a column under a name that is free, and return that name."""
        while name in self.frame:
            name += "_"
        self.frame[name] = values
        self._added.append(name)
        return name
