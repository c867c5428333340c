"""What a figure shows, as numbers and as a sentence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import is_color_like, to_hex
from plotnine import geom_blank, ggplot
from plotnine.layer import Layers, layer
from plotnine.scales.scale_discrete import scale_discrete

from ..compat import is_numeric
from ..style.style import style_of
from .intake import panels_in
from .layer import Layer, rlgg_layers
from .series import NUMBERS, Panel
from .settings import Export, PageHints

COLUMNS = ("layer", "panel", "series", *NUMBERS, "label")
# These come last, after the facets' columns.
PAINTS = ("color", "value")

_VALUE = "rlgg value"
# What the record calls a stock geom's columns. Of two with one name, the later wins.
_POSITIONS = {"xmin": "x", "xintercept": "x", "xmax": "xend", "yintercept": "y"}
_POSITIONS |= {name: name for name in ("x", "xend", "y", "ymin", "ymax")}


class RecordingLayers(Layers):
    """Notes what a continuous colour shows, before the scale turns it into a colour."""

    def train(self, scales: Any) -> None:
        for name in ("color", "fill"):
            scale = scales.get_scales(name)
            for rows in (part.data for part in self if name in part.data):
                if is_numeric(scale) and rows[name].dtype.kind in "iuf":
                    rows[_VALUE] = scale.inverse(rows[name].to_numpy())
        super().train(scales)


def caption_of(plots: Sequence[ggplot]) -> str:
    """The method of those built plots whose theme wants it under the figure."""
    return method_of([plot for plot in plots if style_of(plot).options.caption])


def method_of(plots: Sequence[ggplot]) -> str:
    """One sentence if built plots agree, and else one for each, under its title."""
    titles: dict[str, list[str]] = {}
    names, is_of_all = list(map(_name, plots)), True
    for number, (plot, name) in enumerate(zip(plots, names, strict=True), start=1):
        if sentence := _sentence(plot):
            title = name if name and names.count(name) == 1 else f"Plot {number}"
            titles.setdefault(sentence, []).append(title)
        elif any(rlgg_layers(plot)):
            is_of_all = False
    if len(titles) == 1 and is_of_all:
        sentence = next(iter(titles))
        return sentence[0].upper() + sentence[1:]
    # Clauses with which every plot's sentence ends are said once.
    backwards = [sentence.split("; ")[:0:-1] for sentence in titles]
    alike = takewhile(lambda each: len(set(each)) == 1, zip(*backwards, strict=False))
    shared = [each[0] for each in alike] if is_of_all else []
    ending = "".join(f"; {clause}" for clause in reversed(shared))
    sentences = [
        f"{', '.join(names)}: {text.removesuffix(ending)}{'.' if shared else ''}"
        for text, names in titles.items()
    ]
    return " ".join([*sentences, f"In each,{ending[1:]}"] if shared else sentences)


def numbers_of(plots: Sequence[ggplot]) -> pd.DataFrame:
    """`plot_data` for plots that are built."""
    panels = [{p.number: p for p in panels_in(plot.layout)} for plot in plots]
    # A facet column may have the name of one of the record's own.
    facets = {
        name: f"{name} (facet)" if name in COLUMNS else name
        for own in panels
        for name in own[1].columns
    }
    paints = {name: f"{name} (drawn)" if name in facets else name for name in PAINTS}
    columns = [*COLUMNS, *facets.values(), *paints.values()]
    tables, offset = [], 0
    for plot, own in zip(plots, panels, strict=True):
        frames = []
        for part in plot.layers:
            for number, rows in _records(part, plot):
                frame = _frame(rows, own[number]).rename(columns=paints)
                place = {facets[name]: v for name, v in own[number].columns.items()}
                frames.append(frame.assign(**place, panel=number + offset))
        if frames and (complete := Export.of(plot).complete):
            drawn = pd.concat(frames, ignore_index=True).reindex(columns=columns)
            frames = [complete(drawn)]
            columns += [name for name in frames[0].columns if name not in columns]
        tables += frames
        if not all(isinstance(part.geom, geom_blank) for part in plot.layers):
            offset += len(own)
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    types = dict.fromkeys((*NUMBERS, paints["value"]), float) | {"panel": int}
    return table.reindex(columns=columns).astype(types)


def positions_in(rows: pd.DataFrame) -> dict[str, Any]:
    """The columns of a stock geom's rows that the record has, by their names there."""
    found = {name: rows[own] for own, name in _POSITIONS.items() if own in rows}
    if "xmin" in rows and "xmax" in rows:
        found["x"] = rows["xmin"]
    return {name: values.to_numpy(float) for name, values in found.items()}


def paint_of(part: layer, rows: pd.DataFrame) -> dict[str, Any]:
    """The `color` and `value` of a stock geom's finished rows."""
    present = [n for n in ("fill", "color") if n in rows and rows[n].notna().any()]
    is_outlined = bool(part.geom.DEFAULT_AES.get("color"))
    mapped = [name for name in present if name in part.mapping]
    paints: dict[str, Any] = {}
    if present:
        name = (mapped or present)[-1 if is_outlined else 0]
        known = {color: as_hex(color) for color in set(rows[name])}
        paints["color"] = np.array([known[color] for color in rows[name]], object)
    if _VALUE in rows:
        paints["value"] = rows[_VALUE].to_numpy()
    return paints


def as_hex(color: Any) -> str | None:
    is_paint = isinstance(color, str | tuple) and color != "none"
    return to_hex(color) if is_paint and is_color_like(color) else None


def _name(plot: ggplot) -> str:
    labels = plot.labels
    own = labels.title or PageHints.of(plot).name or labels.tag
    return str(own or labels.y or labels.x or "")


def _sentence(plot: ggplot) -> str:
    measures = [part for part in rlgg_layers(plot) if part.statistic.source != "runs"]
    layers = sorted(plot.layers, key=lambda part: part in measures)
    said = [c for part in layers for c in getattr(part, "caption", ()) if c]

    def in_full(clause: str) -> str:
        """Bars say "mean of 5 runs", and their error bars go on from there."""
        starts = f"{clause} with ", f"{clause} ± "
        return next((other for other in said if other.startswith(starts)), clause)

    clauses = dict.fromkeys(map(in_full, said))
    return "; ".join(clauses) + "." if clauses else ""


def _records(part: layer, plot: ggplot) -> Iterator[tuple[int, dict[str, Any]]]:
    if isinstance(part, Layer):
        name = part.name.removeprefix("geom_").removeprefix("stat_")
        for panel, rows in part.records(plot):
            yield panel, {"layer": name} | rows
    elif not isinstance(part.geom, geom_blank) and len(part.data):
        name = type(part.geom).__name__.removeprefix("geom_")
        for _, rows in part.data.groupby("PANEL", observed=True):
            record = {"layer": name} | _stock_rows(rows, plot) | paint_of(part, rows)
            yield int(rows["PANEL"].iloc[0]), record


def _frame(rows: dict[str, Any], panel: Panel) -> pd.DataFrame:
    arrays = [np.atleast_1d(rows.get(name, np.nan)) for name in NUMBERS]
    numbers = dict(zip(NUMBERS, np.broadcast_arrays(*arrays), strict=True))
    rest = {k: v for k, v in rows.items() if k not in NUMBERS and v is not None}
    frame = pd.DataFrame(numbers | rest)
    # A discrete x is recorded as its position, so its category goes in the label.
    if panel.categories and rest["layer"] == "curve" and "label" not in rest:
        frame["label"] = frame["x"].map(dict(panel.categories))
    return frame


def _stock_rows(data: pd.DataFrame, plot: ggplot) -> dict[str, Any]:
    """A stock layer's positions, taken back through the scales."""
    rows: dict[str, Any] = {"n": np.full(len(data), np.nan)}
    for name, values in positions_in(data).items():
        scale: Any = plot.scales.get_scales(name[0])
        rows[name] = np.asarray(scale.inverse(values)) if is_numeric(scale) else values
    if "label" in data:
        rows["label"] = data["label"].astype(str).to_numpy()
    for name in ("fill", "color"):
        scale = plot.scales.get_scales(name)
        if name in data and isinstance(scale, scale_discrete):
            levels = list(scale.final_limits)
            names = dict(zip(scale.map(levels), map(str, levels), strict=True))
            if any(color in names for color in data[name]):
                rows["series"] = [names.get(color) for color in data[name]]
    return rows
