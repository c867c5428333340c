"""Where runs part, as a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..analysis.curve import check_pools, one_run_a_seed
from ..analysis.divergence import Span, search_panels
from ..analysis.intervals import check_level
from ..analysis.packing import RunPoints, pack_runs
from ..frame.categories import grouped
from ..frame.direction import Better, check_better, directions, stated_directions
from ..frame.select import Metrics
from .encoding import choose_rivals
from .points import Facet, MetricRows, load


def find_divergence(
    data: Any,
    metric: Metrics,
    *,
    by: str | None = "auto",
    facet: Facet = "auto",
    baseline: str | None = None,
    level: float = 0.95,
    better: Better = "auto",
    where: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Find the ranges of steps in which runs differ by more than their noise.

    These are the spans that `divergence_shading` shades.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes with no options.
    metric
        A key, a glob, a `{field}` pattern, or a list of those.
    by
        The column whose values are compared. By default settings are, over their seeds.
    facet
        A column, or a list, within whose values to compare. By default each task.
    baseline
        The series that the others are held against. Required with more than two.
    level
        Where nothing differs, the chance that a comparison finds no span.
    better
        For a lone series, `"higher"` looks for a fall and `"lower"` for a rise. By
        default the log or the metric's name says which. Also `{metric: way}`.
    where
        `{column: value, list or function}` keeps those rows.

    Returns
    -------
    DataFrame
        A row for each span, and empty if there is none: `metric`, the facet columns,
        `series`, `start`, `end`, `effect` (the series less its baseline, in the
        metric's units) and `p_value`. A span that is still open ends at the last step.

    Examples
    --------
    >>> spans = rl.find_divergence(rl.datasets.diverging(), "reward")
    >>> len(spans), list(spans.columns)
    (1, ['metric', 'series', 'start', 'end', 'effect', 'p_value'])
    """
    level, better = check_level(level), check_better(better)
    baseline = None if baseline is None else str(baseline)
    log = load(data)
    points = MetricRows(log, metric, where)
    ways = directions(points.levels("metric"), better, stated_directions(log))
    if by not in ("auto", None):
        points.column("by", by)
    color, linetype, facets = choose_rivals(points, by, None, facet)
    rivals = [name for name in (color, linetype) if name] or ["metric"]
    apart = [name for name in points.apart() if name not in rivals]
    facets = [n for n in dict.fromkeys([*(facets or ()), *apart]) if n != "metric"]
    # Compared with each other, metrics share a panel.
    shares_panel = rivals == ["metric"] and baseline is not None
    panels = _panels(points, facets if shares_panel else ["metric", *facets], rivals)
    check_pools(runs for panel in panels.values() for runs in panel.values())
    named = []
    for key, panel in panels.items():
        first = next(iter(panel.values()))[0]
        named.append((" ".join(key), panel, ways[str(first.columns["metric"])]))
    searches = search_panels(named, baseline, level)
    rows = [
        (*([span.series] if shares_panel else []), *key, *span)
        for key, found in zip(panels, searches, strict=True)
        for span in found.spans
    ]
    spans = pd.DataFrame(rows, columns=["metric", *facets, *Span._fields])
    return spans.astype(dict.fromkeys(Span._fields[1:], float))


def _panels(
    points: MetricRows, facets: list[str], rivals: list[str]
) -> dict[tuple[str, ...], dict[str, list[RunPoints]]]:
    """The runs of each series of each panel, in the order of their categories."""
    frame, columns = points.frame, list(dict.fromkeys([*facets, *rivals, "run"]))
    values = frame[["step", "value", "run"]].set_axis(["x", "y", "run"], axis=1)
    runs = pack_runs(frame, values, [frame[n] for n in columns], points.design())
    heads = frame.iloc[[run.first_row for run in runs]].reset_index(drop=True)
    runs = [runs[index] for index in heads.sort_values(columns).index]

    def labels(run: RunPoints, names: list[str]) -> tuple[str, ...]:
        return tuple(str(run.columns[name]) for name in names)

    panels = {}
    for key, own in grouped(runs, lambda run: labels(run, facets)).items():
        series = grouped(own, lambda run: ", ".join(labels(run, rivals)))
        panels[key] = {name: one_run_a_seed(one)[0] for name, one in series.items()}
    return panels
