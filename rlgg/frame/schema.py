"""The columns of the tidy frame."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

REQUIRED = ("run", "metric", "step", "value")
OPTIONAL = ("wall_time", "attempt")

# The key in `frame.attrs` for what the log called its step, as in "total_timesteps".
STEP_NAME = "step_name"


def identifiers(frame: pd.DataFrame) -> list[str]:
    """The columns that describe runs, such as `algo` and `seed`."""
    return [name for name in frame.columns if name not in REQUIRED + OPTIONAL]


def natural_key(name: object) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts `seed2` before `seed10`."""
    parts = re.split(r"([0-9]{1,100})", str(name).casefold())
    return tuple(int(p) if i % 2 else p for i, p in enumerate(parts)), str(name)
