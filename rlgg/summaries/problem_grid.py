"""Samples' series and panels, and each checkpoint as a matrix over their problems."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.problems import Checkpoint
from ..analysis.trace import Floats
from ..arguments import as_list
from ..errors import InputError, listed, suggest, warn
from ..frame.direction import Way
from ..frame.experiment.groups import Design, kind_of, warn_of_pooling
from ..logs.samples.columns import joined
from .samples import ANSWER, LOWER, PROBLEM, SEED, label_column

_UNIT = ["series", "step", SEED]


@dataclass(kw_only=True)
class Scored(Checkpoint):
    """A checkpoint's mean scores, and the number of samples behind each."""

    samples: Floats
    problems: np.ndarray  # Those of the columns, unless there are strata.

    def counts(self) -> dict[str, int]:
        """What a caption says of it. `n` is the number of problems."""
        seeds, n = self.samples.shape
        fewest, most = int(self.samples.min()), int(self.samples.max())
        return {"n": n, "seeds": seeds, "fewest_samples": fewest, "most_samples": most}


@dataclass
class Grid:
    """One panel: its facets' values, and each series' checkpoints by step."""

    facets: dict[str, str]
    series: dict[str, dict[float, Scored]]
    rows: pd.DataFrame  # Its samples.

    @property
    def values(self) -> Floats:
        return self.rows["value"].to_numpy()

    @property
    def better(self) -> Way:
        if self.rows[LOWER].nunique() > 1:
            raise InputError(
                f"The scores{self.place} are better higher on some benchmarks or "
                "metrics, and lower on others. Give those a panel each, with facet=."
            )
        return "lower" if self.rows[LOWER].iloc[0] else "higher"

    @property
    def place(self) -> str:
        """Where a message's subject is, as in " in 'aime'"."""
        return f" in {listed(self.facets.values())}" if self.facets else ""

    def checkpoints(self) -> Iterator[tuple[str, float, Scored]]:
        """Each checkpoint, after its series and its step."""
        for name, steps in self.series.items():
            yield from ((name, step, scored) for step, scored in steps.items())


def series_column(
    samples: pd.DataFrame, by: str | None, apart: Sequence[str | None]
) -> tuple[str | None, str]:
    """The column that names the series, and what a caption says of any pooling.

    For "auto" it is the run, or a column that is added to pool seeds. `apart` are the
    other columns that tell series or panels apart.
    """
    described = [c for c in samples.columns if c != "benchmark" and kind_of(c)]
    counts = samples.groupby(SEED)[described].nunique(dropna=False).max()
    design = Design.of(samples[["run", *counts.index[counts == 1]]])
    if by != "auto":
        return by, warn_of_pooling(design.pooled([by, *apart]))
    differing = [c for c in (*design.settings, *design.tasks) if c not in apart]
    if not design.seeds or design.alone.all():
        return "run", ""
    if len(differing) == 1:
        return differing[0], ""
    labels = design.for_rows(design.labels(differing)) if differing else "all"
    samples["settings"] = labels
    return "settings", ""


def series_labels(
    samples: pd.DataFrame, by: Sequence[str], baseline: Any = None
) -> pd.Categorical:
    """Each sample's series. A run that is named as a baseline is a series by itself."""
    series = joined([label_column(samples, "by", name) for name in by], len(samples))
    names = baseline.values() if isinstance(baseline, Mapping) else as_list(baseline)
    for name in names:
        if isinstance(name, str) and name not in series.categories:
            is_own = (samples["run"] == name).to_numpy()
            # A chart looks for the names of a list in its other columns too.
            if not (is_own.any() or isinstance(baseline, list)):
                hint = suggest(name, series.categories)
                raise InputError(f"baseline={name!r} is not a series. {hint}")
            series = series.add_categories([name])
            series[is_own] = name
    return series.remove_unused_categories()


def facet_labels(
    samples: pd.DataFrame, facet: Any, looks: Sequence[str | None]
) -> dict[str, pd.Categorical]:
    """Metrics get a panel each, and by default benchmarks, unless they have a look."""
    apart = ["metric", "benchmark"] if facet == "auto" else ["metric"]
    names = [n for n in apart if n in samples and n not in looks]
    names = [name for name in names if samples[name].nunique() > 1]
    names += [] if facet in (None, "auto") else as_list(facet)
    return {name: label_column(samples, "facet", name) for name in names}


def grids(
    samples: pd.DataFrame,
    series: pd.Categorical,
    facets: Mapping[str, pd.Categorical],
    *,
    paired: bool = False,
    strata: pd.Categorical | None = None,
) -> list[Grid]:
    """The panels of some samples, with a warning of the problems that are left out.

    Series that share no problem each keep their own, unless they must be `paired`.
    With `strata`, each of its values weighs the same however many problems it has.
    """
    kept = samples.columns.intersection(["step", "value", SEED, PROBLEM, ANSWER, LOWER])
    frame = samples[kept].assign(series=series)
    if strata is not None:
        frame[PROBLEM] = frame[PROBLEM] * len(strata.categories) + strata.codes
    keys = [pd.Series(labels, frame.index) for labels in facets.values()]
    panels = []
    for key, rows in frame.groupby(keys, observed=True) if keys else [((), frame)]:
        grid = Grid(dict(zip(facets, map(str, key), strict=True)), {}, rows)
        panels.append(grid)
        by_problem = rows.groupby([*_UNIT, PROBLEM], observed=True)["value"]
        groups = [cells := by_problem.agg(["mean", "size"]).reset_index()]
        if not paired and cells["series"].nunique() > 1 and not _shared(cells).any():
            groups = [own for _, own in cells.groupby("series", observed=True)]
        for group in groups:
            shared = _keep_shared(group, grid.place)
            _fill(grid, shared, 0 if strata is None else len(strata.categories))
        if len(groups) > 1:
            warn(
                f"The series{grid.place} share no problem, so each is scored on its "
                "own, and they cannot be compared with each other."
            )
    return panels


def _shared(cells: pd.DataFrame) -> pd.Series:
    units = cells.groupby(_UNIT, observed=True).ngroups
    return cells.groupby(PROBLEM)[PROBLEM].transform("size") == units


def _keep_shared(cells: pd.DataFrame, place: str) -> pd.DataFrame:
    if not (shared := _shared(cells)).any():
        each = cells.groupby("series", observed=True)
        apart = [name for name, own in each if not _shared(own).any()]
        raise InputError(
            f"No problem{place} was scored at every checkpoint of "
            f"{listed(apart or cells['series'].unique())}, so those cannot be "
            "compared. If these are training batches, draw their mean with "
            "learning_curve. If not, name the problems' id with problem=, or leave out "
            "the checkpoints that were scored on other problems."
        )
    if not shared.all():
        counts = cells.groupby(_UNIT, observed=True).size()
        name, step, _ = counts.index[int(counts.argmin())]
        every, kept = cells[PROBLEM].nunique(), cells[PROBLEM][shared].nunique()
        warn(
            f"Left out {every - kept:,} of {every:,} problems{place}, which were not "
            f"scored at every checkpoint; all are compared on the other {kept:,}. The "
            f"fewest, {counts.min():,}, are those of {name!r} at step {step}."
        )
    return cells[shared]


def _fill(grid: Grid, cells: pd.DataFrame, strata: int) -> None:
    # The cells are sorted, and every seed of every checkpoint has every problem.
    problems = cells[PROBLEM].unique()
    checkpoints: Any = cells.groupby(["series", "step"], observed=True)
    for (name, step), own in checkpoints:
        means = own["mean"].to_numpy().reshape(-1, len(problems))
        sizes, weights = own["size"].to_numpy().reshape(means.shape), None
        if strata:
            weights = 1 / np.bincount(problems % strata)[problems % strata]
            # A problem that is in several strata, as under each metric, is still one.
            _, starts = np.unique(problems // strata, return_index=True)
            totals = np.add.reduceat(means * weights, starts, axis=1)
            weights = np.add.reduceat(weights, starts)
            means, sizes = totals / weights, np.maximum.reduceat(sizes, starts, axis=1)
        seeds = tuple(own[SEED].unique())
        scored = Scored(means, seeds, weights, samples=sizes, problems=problems)
        grid.series.setdefault(name, {})[step] = scored
