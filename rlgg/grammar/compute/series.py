"""What layers pass to each other: series, panels, looks and marks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...analysis.curve import Curve
from ...analysis.packing import RunPoints
from ...analysis.trace import Floats
from ..style.looks import Look
from ..style.style import Style

# The aesthetics that make runs into different series.
LOOKS = ("color", "fill", "linetype", "shape", "alpha", "size", "group")
NUMBERS = ("x", "xend", "y", "ymin", "ymax", "n")


@dataclass(frozen=True, eq=False)
class Series:
    """The runs that share a look and a panel, or one row of an annotation's table.

    A statistic returns a copy with its curve, which counts as the same series.
    """

    name: str
    panel: int
    aesthetics: Mapping[str, Any]
    runs: tuple[RunPoints, ...] = ()
    # The line that is drawn, which thresholds, peaks and labels measure.
    curve: Curve | None = None
    # Whether it is the sum of the other series, and so not one of the parts.
    is_total: bool = False
    identity: object = field(default_factory=object, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and self.identity is other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def with_runs(self, runs: Iterable[RunPoints]) -> Series:
        """The same series with other runs, less those that have no point left."""
        return replace(self, runs=tuple(run for run in runs if len(run.trace.x)))

    @cached_property
    def usable_runs(self) -> list[RunPoints]:
        return [run for run in self.runs if run.is_usable]

    @property
    def columns(self) -> Mapping[str, Any]:
        """The first row of its data, if it has any."""
        return self.runs[0].columns if self.runs else {}

    @property
    def metric(self) -> str:
        return str(self.columns.get("metric", ""))

    @property
    def color_name(self) -> str | None:
        """The value that is mapped to colour."""
        value = self.aesthetics.get("color", self.aesthetics.get("fill"))
        return None if value is None else str(value)

    @property
    def names(self) -> set[str]:
        """Every name that picks out this series."""
        names = {self.name, *map(str, self.aesthetics.values())}
        for column in ("run", "metric"):
            values = {str(r.columns[column]) for r in self.runs if column in r.columns}
            names |= values if len(values) == 1 else set()
        return names


@dataclass(frozen=True, eq=False)
class Panel:
    number: int
    # The facet columns' values.
    columns: Mapping[str, Any]
    series: tuple[Series, ...] = ()
    # Where x is discrete, the category at each position.
    categories: Mapping[float, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.columns.values()))

    @property
    def names(self) -> set[str]:
        """Every name that picks out this panel."""
        names = {self.name, *map(str, self.columns.values())}
        metrics = {series.metric for series in self.series if series.runs}
        return (names | metrics if len(metrics) == 1 else names) - {""}


class Looks(NamedTuple):
    """The look that each series of a plot was given, and the style behind them."""

    style: Style
    by_series: Mapping[Series, Look]


class Shift(NamedTuple):
    """How far a position such as a dodge moves a series, in its scales' own units."""

    # Increasing, and in data units.
    x: Floats
    across: Floats
    up: Floats

    def at(self, x: Floats) -> tuple[Floats, Floats]:
        return np.interp(x, self.x, self.across), np.interp(x, self.x, self.up)


class Extent(NamedTuple):
    """Places that the axes must cover. A line across the panel lacks one of the two."""

    x: ArrayLike | None
    y: ArrayLike | None
    # A band may run off a log axis unremarked, but a line may not.
    is_edge: bool = False


@dataclass(frozen=True, eq=False)
class Mark:
    """Something to draw, in data units. Each kind of mark adds its own fields."""

    panel: int
    series: Series | None

    # Whether `plot_data` has it, and under which layer if not its geom's.
    is_recorded: ClassVar[bool] = True
    layer: ClassVar[str | None] = None

    def numbers(self) -> dict[str, Any]:
        """Its columns of `plot_data`: by default, the fields that have their names."""
        own = {name: getattr(self, name, None) for name in (*NUMBERS, "label")}
        return {name: values for name, values in own.items() if values is not None}

    def extents(self) -> list[Extent]:
        numbers = self.numbers()
        x = numbers.get("x")
        edges = [Extent(x, numbers[n], True) for n in ("ymin", "ymax") if n in numbers]
        return [Extent(x, numbers.get("y")), Extent(numbers.get("xend"), None), *edges]


def in_order_of(column: pd.Series, values: list[Any], others: Iterable[Any]) -> Any:
    """Values in a column's type, and so in its legend order. New ones come last.

    A scale takes its order from the last layer that it is trained on, so the values
    that other layers draw stay among the categories.
    """
    if column.dtype.kind in "iuf":
        return values
    known = column.astype("category").cat.categories
    present = dict.fromkeys(value for value in values if not pd.isna(value))
    drawn = present.keys() | set(others)
    order = [v for v in known if v in drawn] + [v for v in present if v not in known]
    return pd.Categorical(values, categories=order)
