"""The terms of a reward."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd
from plotnine import ggplot, labs

from ..analysis.smoothing import SmoothOne
from ..arguments import Labels
from ..errors import InputError, listed
from ..frame import vocabulary
from ..frame.categories import used_names
from ..frame.select import Metrics, match_metrics
from ..grammar.compute.settings import AxisHints
from ..grammar.layers.component import Kind, geom_component
from ..summaries.encoding import group_panels
from ..summaries.points import Facet, load
from .base import PanelLimits, chart
from .chart_data import ChartData
from .titles import is_key


def component_split(
    data: Any,
    components: Metrics | None = None,
    *,
    total: str | None = None,
    weights: Mapping[str, float] | None = None,
    kind: Kind = "lines",
    smooth: SmoothOne = None,
    color: str | None = "auto",
    linetype: str | None = None,
    facet: Facet = "auto",
    x: str = "step",
    where: Mapping[str, Any] | None = None,
    labels: Labels = None,
    limits: PanelLimits = None,
) -> ggplot:
    """Each term of a reward in its own colour: as lines, a stack or shares.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes with no options.
    components
        The terms' keys, in any form that `metric` takes; `"rewards/{name}/mean"` names
        each term by its field. By default they are found among trainers' known keys.
    total
        The key of the logged sum. It is drawn too, with whatever the weighted terms
        leave of it as "Remainder".
    weights
        `{term: weight}`, for terms that were logged unweighted. The default is 1.
    kind
        `"lines"`; `"stack"`, in which penalties stack below zero; or `"share"`, which
        stacks each term over the sum of the terms' sizes.
    smooth
        One way of smoothing for all the terms: an EMA weight (0.9), a window of points
        (50), `"auto"`, or a function of a run's `(x, y)`.
    color
        The terms have the colours, so this names a column whose groups get a panel, in
        which runs are averaged. By default each setting does; None pools them all.
    linetype
        With `kind="lines"`, the column whose values get a line type each.
    facet, x, where, labels, limits
        As in `learning_curve`.

    Examples
    --------
    >>> run = rl.datasets.single_run()
    >>> terms = "rewards/{name}/mean"
    >>> plot = rl.component_split(run, terms, total="reward", kind="stack")
    >>> rl.save(plot, "terms.png")
    """
    if linetype is not None and kind in ("stack", "share"):
        raise InputError(f"The areas of kind={kind!r} have no linetype. Use facet=.")
    log = load(data)
    names, titles, fields = _terms(log, components, total)
    if isinstance(where, Mapping):
        # The field that names the terms is another name for `metric`.
        where = {"metric" if name in fields else name: v for name, v in where.items()}
    table = ChartData(log, names, x=x, where=where, labels=labels)
    table.titles = {n: titles[n] for n in table.levels("metric") if n in titles}
    if linetype not in (None, *fields):
        table.column("linetype", linetype)
    names_groups = color not in ("auto", None, "metric", *fields)
    panels = [table.column("color", color)] if names_groups else []
    panels += table.facets(facet)
    if facet == "auto":
        panels += group_panels(table, [*panels, linetype], settings=color == "auto")
    for field in fields:
        table.frame[field] = table.frame["metric"]
    plot = chart(
        table,
        color="metric",
        linetype=linetype,
        facet=list(dict.fromkeys(panels)) or None,
        limits=limits,
        paints="color" if kind == "lines" else "fill",
    )
    plot += geom_component(total=total, weights=weights, kind=kind, smooth=smooth)
    plot += labs(y="Share of reward" if kind == "share" else "Reward")
    plot += AxisHints(y_percent=kind == "share")
    return plot


def _terms(
    log: pd.DataFrame, components: Metrics | None, total: str | None
) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """Each key's series name, each name's title, and the field that names the terms."""
    keys = used_names(log["metric"].array)
    sums = [match.key for match in match_metrics(keys, total)] if total else []
    if len(sums) > 1:
        raise InputError(f"total={total!r} matches {listed(sums)}. Name one key.")
    fields: list[str] = []
    if components is None:
        names, titles = vocabulary.reward_components(keys), {}
    else:
        matches = [m for m in match_metrics(keys, components) if m.key not in sums]
        fields = list(dict.fromkeys(field for m in matches for field in m.fields))
        names = {m.key: ", ".join(m.fields.values()) or m.key for m in matches}
        if len(set(names.values())) < len(names):
            names = {key: key for key in names}
        titles = _titles(list(names.values()))
        if isinstance(components, Mapping):
            names |= {key: str(components[key]) for key in names if key in components}
    names = {key: name for key, name in names.items() if key not in sums}
    if not names:
        raise InputError(
            "No reward terms were found. Name them with components=, such as "
            f"'rewards/{{name}}/mean'. The keys are {listed(keys)}."
        )
    names |= {key: key for key in sums}
    titles |= dict.fromkeys(sums, "Total")
    return names, titles, fields if len(fields) == 1 else []


def _titles(names: list[str]) -> dict[str, str]:
    """Readable names, without the parts of their keys that all of them share."""
    parts = [name.split("/") for name in names]
    shared = set.intersection(*map(set, parts)) if len(parts) > 1 else set()
    own = ["_".join(p for p in name if p not in shared) or name[-1] for name in parts]
    titles = [vocabulary.readable(name) if is_key(name) else name for name in own]
    are_distinct = len(set(titles)) == len(titles)
    return dict(zip(names, titles, strict=True)) if are_distinct else {}
