"""How colours look to readers, as sRGB triples from 0 to 1."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from .trace import Floats

RGB: TypeAlias = tuple[float, float, float]

# Two thin lines nearer than this in CIELAB are easily taken for each other.
TELLABLE_DISTANCE = 12.0

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
_VISIONS: dict[str, Any] = {
    "normal vision": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
}
_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)


def contrast(first: RGB, second: RGB) -> float:
    """The WCAG contrast ratio, from 1 to 21."""
    dark, light = sorted(float(_TO_XYZ[1] @ _linear(c)) for c in (first, second))
    return (light + 0.05) / (dark + 0.05)


def blend(color: RGB, other: RGB, share: float) -> RGB:
    """Move a colour some share of the way to another."""
    red, green, blue = (a + (b - a) * share for a, b in zip(color, other, strict=True))
    return red, green, blue


@cache
def confused_under(
    first: RGB, second: RGB, distance: float = TELLABLE_DISTANCE
) -> str | None:
    """The first kind of colour vision that cannot tell two colours apart, if any."""
    for vision, matrix in _VISIONS.items():
        one, other = (_lab(np.clip(matrix @ _linear(c), 0, 1)) for c in (first, second))
        if np.linalg.norm(one - other) < distance:
            return vision
    return None


def _linear(color: RGB) -> Floats:
    rgb = np.asarray(color, dtype=float)
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def _lab(linear: Floats) -> Floats:
    xyz = _TO_XYZ @ linear / _TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 216 / 24389, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])
