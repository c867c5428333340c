"""Numbers, steps and names as parts of a sentence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
MOST_NAMED, LONG_NAME = 3, 30  # names, characters


def number(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"


def told_apart(*values: float) -> list[str]:
    """Three digits, or five if that would hide the change from first to last."""
    texts = [number(value) for value in values]
    finer = [f"{value:,.5g}" for value in values]
    return finer if texts[0] == texts[-1] and finer[0] != finer[-1] else texts


def step(value: float) -> str:
    """A step to be read at a glance: 1,250, 250k or 49.98M. Tables have it in full."""
    if abs(value) < 100_000:
        return f"{value:,.0f}" if value == round(value) else f"{value:,.5g}"
    rounded = float(f"{value:.4g}")
    unit, suffix = next(each for each in SUFFIXES if abs(rounded) >= each[0])
    return f"{rounded / unit:,g}{suffix}"


def some_of(names: Iterable[str], most: int = MOST_NAMED) -> str:
    """Names as part of a sentence: "a, b, c and 4 more". Of long ones, fewer."""
    names = list(names)
    if names and len(names[0]) > LONG_NAME:
        most = max(most // 2, 1)
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return joined(names)


def first_few(lines: list[str], most: int) -> list[str]:
    """Lines of a list, of which the last may count the rest."""
    rest = len(lines) - most
    return [*lines[:most], f"and {rest:,} more"] if rest > 1 else lines


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
