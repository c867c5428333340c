"""Which columns get the colours, dashes and panels of curves, and so are kept apart."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InputError
from ..frame.experiment.groups import Design
from ..frame.names import names_runs
from .points import Facet, MetricRows

# More colours or kinds of dashes than this cannot be matched to their keys.
_MOST_COLORS, MOST_DASHES = 8, 4
# With more panels, a setting's values can no longer be compared at a glance.
_MOST_PANELS = 6
# Settings are crossed if this share of their combinations was tried.
_TRIED = 0.6
# On a shared axis, a metric this many times smaller than another is a flat line.
_UNLIKE = 10


def choose_encoding(
    table: MetricRows,
    color: str | None,
    linetype: str | None,
    facet: Facet,
    *,
    task: str | None = None,
    has_overall: bool = False,
) -> tuple[str | None, str | None, list[str] | None]:
    """Pool seeds, give tasks panels, and keep settings apart, as far as left to us.

    It returns `color`, `linetype` and `facet`, with nothing left on "auto". `task` is
    averaged over, and so is the last panel's column if `has_overall`.
    """
    for argument, name in (("color", color), ("linetype", linetype)):
        if isinstance(name, list):
            raise InputError(f"{argument}= takes one column. facet= takes a list.")
    panels = table.facets(facet)
    if has_overall and facet == "auto":
        quantities = [name for name in table.apart() if name != "attempt"]
        tasks = [task] if task else _unshown_tasks(table.design(), [])
        panels = (tasks or quantities)[-1:]
    task = averaged_column(panels) if has_overall else task
    design = table.design(task)
    # A line for each run pools nothing, so it needs no panels to keep tasks apart.
    if (facet == "auto" or panels == ["metric"]) and color != "run":
        tasks = _unshown_tasks(design, [color, linetype, task, *panels])
        panels = [*tasks, *panels] if has_overall else [*panels, *tasks]
    if color != "auto":
        return color, linetype, None if facet is None else panels

    shown = [linetype, task, *panels]
    quantities = [name for name in table.apart() if name not in (task, *panels)]
    columns = design.telling_settings(shown)
    columns += _unshown_tasks(design, [*shown, *columns])
    are_panels_free = facet == "auto" and not (panels or quantities)
    if are_panels_free and (spare := _spare_setting(design, columns, _MOST_PANELS)):
        panels = [spare]
        columns.remove(spare)
    if linetype is None and (spare := _spare_setting(design, columns, MOST_DASHES)):
        linetype = spare
        columns.remove(spare)
    color = _series_column(table, design, columns, task)
    if color is None and quantities:
        color = _colored_quantity(table, quantities, facet)
    if color is None and len(table.levels("run")) == 1:
        color = "run"
    return color, linetype, None if facet is None else panels


def choose_rivals(
    table: MetricRows, color: str | None, linetype: str | None, facet: Facet
) -> tuple[str | None, str | None, list[str] | None]:
    """Likewise for a comparison, in which one run's metrics are not rivals."""
    is_alone = color == "auto" and len(table.levels("run")) == 1 and not table.fields
    return choose_encoding(table, "run" if is_alone else color, linetype, facet)


def averaged_column(panels: list[str] | None) -> str:
    """The column of panels that `overall=` averages over."""
    if not panels:
        raise InputError(
            "overall= averages a chart's panels, and this one has a single panel. Name "
            "the column of tasks, as in facet='env'."
        )
    return panels[-1]


def group_panels(
    table: MetricRows, shown: list[str | None], settings: bool
) -> list[str]:
    """The columns that give each task a panel, and each setting if `settings`."""
    design = table.design()
    tasks = [] if "run" in shown else _unshown_tasks(design, shown)
    columns = design.telling_settings([*shown, *tasks])
    column = _series_column(table, design, columns, None) if settings else None
    return [column, *tasks] if column and column not in shown else tasks


def are_unlike(points: pd.DataFrame, column: str = "metric") -> bool:
    """Whether quantities, spikes aside, are too unlike in size to share an axis."""
    finite = points["value"].abs().replace(np.inf, np.nan)
    sizes = finite.groupby(points[column], observed=True).quantile(0.9, "higher")
    return bool(sizes.max() > _UNLIKE * sizes[sizes > 0].min())


def _unshown_tasks(design: Design, shown: list[str | None]) -> list[str]:
    """The fewest columns of tasks that keep apart what the shown ones do not."""
    needed: list[str] = []
    for name in sorted(design.tasks, key=lambda name: -design.runs[name].nunique()):
        if name in design.pooled([*shown, *needed]):
            needed.append(name)
    return [name for name in design.tasks if name in needed]


def _spare_setting(design: Design, columns: list[str], most: int) -> str | None:
    """The setting, of `most` values or fewer, that should leave the colours to others.

    It was tried in combination with them. Methods are compared best in one panel.
    """

    def count(*names: str) -> int:
        return len(design.runs[list(names)].drop_duplicates())

    if len(columns) < 2 or (len(columns) > 2 and count(*columns) <= _MOST_COLORS):
        return None
    tried, crossed = count(*columns), []
    for name in reversed(columns):
        own, others = count(name), count(*{*columns} - {name})
        if own <= most and tried > max(own, others) and tried >= _TRIED * own * others:
            crossed.append(name)
    return min(crossed, key=lambda name: (names_runs(name), count(name)), default=None)


def _series_column(
    table: MetricRows, design: Design, columns: list[str], task: str | None
) -> str | None:
    """A column that tells apart what `columns` do, and runs that are no seeds."""
    if task is not None and task not in table.apart():
        # A line over tasks is made of several runs, so their names cannot name it.
        columns = [name for name in columns if name != "run"]
        lone = np.zeros(len(design.runs), bool)
    else:
        lone = design.alone & (np.bincount(design.group)[design.group] > 1)
    if lone.all() or "run" in columns or table.has_labelled_runs:
        return "run"
    if len(columns) <= 1 and not lone.any():
        return columns[0] if columns else None
    labels = design.labels(columns)
    if lone.any():
        names = np.array(labels, object)
        for row in np.flatnonzero(lone):
            label, run = names[row], design.runs["run"].iloc[row]
            names[row] = run if label in run or not columns else f"{label} ({run})"
        order = list(dict.fromkeys(names[np.argsort(labels.codes, kind="stable")]))
        labels = pd.Categorical(names, order)
    return table.add("setting", design.for_rows(labels))


def _colored_quantity(
    table: MetricRows, quantities: list[str], facet: Facet
) -> str | None:
    """What gets the colours where no setting does, such as one run's metrics."""
    last = quantities[-1]
    if facet is None or last == "attempt":
        return last
    if len(table.levels("run")) == 1:
        return None if are_unlike(table.frame, last) else last
    return None if last == "metric" else last
