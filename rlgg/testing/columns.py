"""A column of a figure's numbers, in the few bytes that a baseline keeps of it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

# A longer column is kept as a summary of each of its blocks.
MOST_VALUES = 2000
_BLOCKS = 200
_DIGITS = 10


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


def pack(values: np.ndarray) -> Any:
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


def unpack(packed: Any, count: int) -> np.ndarray | Blocks:
    if isinstance(packed, list):
        return np.array(packed, dtype=float).reshape(count)
    if "start" in packed:
        return packed["start"] + packed["step"] * np.arange(count, dtype=float)
    shape = block_starts(count).shape
    return Blocks(**{k: np.array(v, float).reshape(shape) for k, v in packed.items()})


def allowance(values: np.ndarray, rtol: float) -> np.ndarray:
    """How far each value may move.

    That is a share of its size, or of the column's range if the values lie close
    together far from zero. A value near zero is often a difference of larger ones,
    and gets some of their allowance.
    """
    finite = values[np.isfinite(values)]
    if not len(finite):
        return np.zeros(len(values))
    size = np.where(np.isfinite(values), np.abs(values), 0)
    scale = np.minimum(
        size + 0.01 * np.median(np.abs(finite)), np.ptp(finite) or np.inf
    )
    return rtol * scale + 1e-12 * size + 1e-15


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
