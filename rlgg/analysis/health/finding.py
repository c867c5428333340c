"""What a check reports."""

from __future__ import annotations

from typing import NamedTuple


class Finding(NamedTuple):
    """A fault from step `start` to step `end`.

    `account` is the rest of a sentence whose subject is the logged key.
    """

    name: str
    start: float
    end: float
    account: str


def number(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"


def step(value: float) -> str:
    """A step in full, so that it can be found in the log."""
    return f"{value:,.0f}" if value == round(value) else f"{value:,.6g}"


def steps(start: float, end: float) -> str:
    """A span of steps as part of a sentence."""
    if start == end:
        return f"at step {step(start)}"
    return f"from step {step(start)} to {step(end)}"
