"""The file beside a baseline image: the figure's numbers, looks and texts."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import font_manager, ft2font
from matplotlib.figure import Figure
from matplotlib.text import Text

from ..errors import InputError
from ..grammar.compute.record import COLUMNS, PAINTS
from .appearance import appearance_of

FORMAT = 1
# Raise this whenever a change to rlgg changes the pixels of a figure. A baseline's
# image, looks and texts are compared only under the revision that drew it.
REVISION = 2
# The columns of `plot_data` that are stored. Colours are part of the appearance.
NUMBERS = ("x", "xend", "y", "ymin", "ymax", "n", "value")
# A longer column is kept as a summary of each of its blocks.
MOST_VALUES = 2000
_BLOCKS = 200
_DIGITS = 10


@dataclass(frozen=True)
class StoredSeries:
    """The rows of `plot_data` that share a panel, a layer and a series."""

    panel: int
    layer: str
    name: str | None
    facets: dict[str, str]
    count: int
    # Columns that are empty throughout are left out.
    numbers: dict[str, Any]
    labels: list[str]

    @property
    def key(self) -> tuple[int, str, str | None]:
        return self.panel, self.layer, self.name


@dataclass(frozen=True)
class Baseline:
    # None in a baseline from before revisions were recorded.
    revision: int | None
    versions: dict[str, str]
    fonts: list[str]
    series: list[StoredSeries]
    # Empty in a baseline from before revision 2.
    appearance: dict[str, list[str]]


def of(numbers: pd.DataFrame, figure: Figure) -> Baseline:
    versions = {
        "matplotlib": matplotlib.__version__,
        "FreeType": ft2font.__freetype_version__,
    }
    groups = numbers.groupby(["panel", "layer", "series"], dropna=False, sort=False)
    series = [_series(rows) for _, rows in groups]
    return Baseline(REVISION, versions, _fonts(figure), series, appearance_of(figure))


def dumps(baseline: Baseline) -> str:
    """JSON with a line for each series, so that a diff shows which one changed."""
    head = {name: getattr(baseline, name) for name in ("revision", "versions", "fonts")}
    series = (
        vars(one) | {"numbers": {name: _pack(v) for name, v in one.numbers.items()}}
        for one in baseline.series
    )
    lines = ",\n".join(json.dumps(one, separators=(",", ":")) for one in series)
    opening = json.dumps({"format": FORMAT} | head).removesuffix("}")
    appearance = json.dumps(baseline.appearance, indent=0)
    return f'{opening}, "series": [\n{lines}\n], "appearance": {appearance}}}\n'


def load(path: Path) -> Baseline:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] == FORMAT:
            series = [_unpacked(**fields) for fields in stored["series"]]
            versions, fonts = dict(stored["versions"]), list(stored["fonts"])
            appearance = dict(stored.get("appearance", {}))
            return Baseline(stored.get("revision"), versions, fonts, series, appearance)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"The baseline {path} is damaged ({error!r}). Restore it, or write it "
            "again with pytest --rlgg-update."
        ) from error
    raise InputError(
        f"The baseline {path} has format {stored['format']!r}, and this rlgg reads "
        f"format {FORMAT}. Upgrade rlgg, or write it again with pytest --rlgg-update."
    )


def _unpacked(numbers: dict[str, Any], count: int, **fields: Any) -> StoredSeries:
    columns = {name: _unpack(packed, count) for name, packed in numbers.items()}
    return StoredSeries(numbers=columns, count=count, **fields)


def _series(rows: pd.DataFrame) -> StoredSeries:
    first = rows.iloc[0]
    facets = first.iloc[len(COLUMNS) : -len(PAINTS)].dropna()
    numbers = rows.filter(NUMBERS).select_dtypes("number").dropna(axis=1, how="all")
    labels = [str(label) for label in rows["label"].dropna()]
    if len(set(labels)) == 1:
        labels = labels[:1]
    elif len(labels) > MOST_VALUES:
        digest = hashlib.sha256(json.dumps(labels).encode()).hexdigest()[:16]
        labels = [f"{len(labels)} labels with the digest {digest}"]
    return StoredSeries(
        panel=int(first["panel"]),
        layer=str(first["layer"]),
        name=None if pd.isna(first["series"]) else str(first["series"]),
        facets={str(name): str(value) for name, value in facets.items()},
        count=len(rows),
        numbers={str(name): values.to_numpy(float) for name, values in numbers.items()},
        labels=labels,
    )


def _fonts(figure: Figure) -> list[str]:
    """The faces that the theme's wishes come to on this machine."""
    texts = [t for t in figure.findobj(Text) if t.get_visible() and t.get_text()]
    paths = {font_manager.findfont(text.get_fontproperties()) for text in texts}
    return sorted({font_manager.get_font(path).family_name for path in paths})


@dataclass(frozen=True)
class Blocks:
    """What is known of each stretch of a long column."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    # A sum with weights of alternate sign, in which one changed value shows undiluted.
    checksum: np.ndarray
    # Changes with the places of the values that are NaN or infinite.
    gaps: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Blocks:
        starts = block_starts(len(values))
        sizes = np.diff(starts, append=len(values))
        place = np.arange(len(values)) - np.repeat(starts, sizes)
        is_finite = np.isfinite(values)
        finite = np.where(is_finite, values, 0)
        weights = (1 + place / sizes.max()) * np.where(place % 2, -0.5, 0.5)
        kinds = np.isnan(values) + 2 * np.isposinf(values) + 3 * np.isneginf(values)
        counts = np.add.reduceat(is_finite.astype(int), starts)
        return cls(
            np.fmin.reduceat(np.where(is_finite, values, np.nan), starts),
            np.fmax.reduceat(np.where(is_finite, values, np.nan), starts),
            np.add.reduceat(finite, starts) / np.maximum(counts, 1),
            np.add.reduceat(finite * weights, starts),
            np.add.reduceat(kinds * (place + 1.0), starts),
        )


def block_starts(count: int) -> np.ndarray:
    return np.arange(0, count, math.ceil(count / _BLOCKS))


def _pack(values: np.ndarray) -> Any:
    """A column as JSON: an even progression, all its values, or blocks."""
    if len(values) > 2 and np.isfinite(values).all():
        start, step = float(values[0]), float(values[1] - values[0])
        if np.array_equal(values, start + step * np.arange(len(values))):
            return {"start": start, "step": step}
    digits = _digits(values)
    if len(values) <= MOST_VALUES:
        return _rounded(values, digits)
    blocks = vars(Blocks.of(values))
    return {name: _rounded(part, digits) for name, part in blocks.items()}


def _unpack(packed: Any, count: int) -> np.ndarray | Blocks:
    if isinstance(packed, list):
        return np.array(packed, dtype=float).reshape(count)
    if "start" in packed:
        return packed["start"] + packed["step"] * np.arange(count, dtype=float)
    shape = block_starts(count).shape
    return Blocks(**{k: np.array(v, float).reshape(shape) for k, v in packed.items()})


def _digits(values: np.ndarray) -> int:
    finite = values[np.isfinite(values)]
    if not len(finite) or not (spread := np.ptp(finite)):
        return _DIGITS
    shared = math.log10(max(np.abs(finite).max() / spread, 1))
    return min(_DIGITS + round(shared), 17)


def _rounded(values: np.ndarray, digits: int) -> list[Any]:
    def short(value: float) -> float | str:
        if not math.isfinite(value):
            return str(value)
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        rounded = float(f"{value:.{digits}g}")
        return rounded if math.isfinite(rounded) else value

    return [short(value) for value in values.tolist()]
