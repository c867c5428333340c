"""What rlgg knows of a plot beyond plotnine's grammar: its `State`, and the parts.

Add a part to a plot with `+`, and read it back with `of`, as in `Names.of(plot)`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self, TypeAlias

import pandas as pd
from plotnine import ggplot, theme

from ...analysis.packing import Restart
from ...frame.direction import Way
from ..style.style import LegendPlace, SeriesStyle

Limits: TypeAlias = tuple[float | None, float | None]


@dataclass(frozen=True)
class _StatePart:
    @classmethod
    def of(cls, plot: ggplot) -> Self:
        return getattr(state_of(plot), _SLOTS[cls])

    def __radd__(self, plot: ggplot) -> ggplot:
        """Change only the fields that are given, and merge those that are dicts."""
        current, unset = self.of(plot), type(self)()
        changes: dict[str, Any] = {}
        for name in (f.name for f in fields(self)):
            old, new = getattr(current, name), getattr(self, name)
            if new != getattr(unset, name):
                merge = isinstance(old, Mapping) and isinstance(new, Mapping)
                changes[name] = {**old, **new} if merge else new
        set_state(plot, **{_SLOTS[type(self)]: replace(current, **changes)})
        return plot


@dataclass(frozen=True)
class Names(_StatePart):
    """What the user, the data and the figure each call a series or a panel."""

    # The labels that replaced names in the data, so that both can name a series.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # How the metric keys that were given no label are shown.
    titles: Mapping[str, str] = field(default_factory=dict)
    # The panels of all the pages of a tall grid, which any one page may name.
    elsewhere: tuple[str, ...] = ()

    def label(self, name: object) -> str:
        """What the data calls a series or panel that the user named."""
        return self.aliases.get(str(name), str(name))

    def title(self, name: str) -> str:
        """What the figure calls a series or panel."""
        return self.titles.get(name, name)

    def picks(self, given: object, names: Collection[str]) -> bool:
        """Whether the user means something that the data has these names for."""
        return self.label(given) in names or str(given) in map(self.title, names)


@dataclass(frozen=True)
class Roles(_StatePart):
    """Each series' roles, which the theme turns into its look."""

    given: Mapping[str, SeriesStyle] = field(default_factory=dict)
    # The methods of a whole paper, which need not all be in this figure.
    paper: Mapping[str, SeriesStyle] = field(default_factory=dict)
    # A chart's own choice. The user's comes first, and these need not match a series.
    suggested: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class AxisHints(_StatePart):
    """How a chart wants its axes, wherever the user's own scales do not say."""

    limits: Limits | Mapping[str, Limits] | Literal["visible"] | None = None
    # The word in "step 40", or "time" for seconds, or "" for any other number.
    x_unit: str = "step"
    x_ticks: Literal["round", "data"] = "round"
    y_percent: bool = False
    # The series whose name ends the title of x, which then follows its label.
    x_series: str = ""


@dataclass(frozen=True)
class PageHints(_StatePart):
    """How a chart wants its panels and its legend, unless the theme says."""

    columns: int | None = None
    # For a chart with a row for each of some things, which sets its height.
    rows: int | None = None
    legend: LegendPlace | None = None
    # What a caption calls a plot that shares its tag with others.
    name: str | None = None


@dataclass(frozen=True)
class Origin(_StatePart):
    """What a chart of runs saw in the whole log, of which the plot has only a part."""

    # A chart chose the mapping and the facets, so rlgg may tidy their legends.
    is_chart: bool = False
    # Columns whose values are different quantities, and so are never averaged.
    apart: tuple[str, ...] = ()
    # The x at which each run was resumed.
    restarts: Mapping[str, tuple[Restart, ...]] = field(default_factory=dict)
    # Which way is better for each metric, by its label.
    ways: Mapping[str, Way] = field(default_factory=dict)

    @property
    def quantities(self) -> tuple[str, ...]:
        """The columns across which nothing is averaged."""
        return tuple(dict.fromkeys(("metric", *self.apart)))


@dataclass(frozen=True)
class Export(_StatePart):
    """What a chart makes of its drawn numbers, before they become `plot_data`."""

    complete: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    def __deepcopy__(self, memo: dict[int, object]) -> Export:
        return self  # each `+` copies a plot, and this may hold a whole log


@dataclass(frozen=True)
class Sheet:
    """What `compose` was told about the figure as a whole."""

    title: str | None = None
    subtitle: str | None = None
    caption: str | None = None
    footer: str | None = None
    size: tuple[float, float] | None = None
    # "plot" leaves each plot its own legend, beside its panels.
    legend: LegendPlace | Literal["plot"] = "shared"
    # Whether the figure is its legend and nothing else.
    legend_only: bool = False
    # The themes that were added to the composition, for the titles and the legend.
    themes: tuple[theme, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class GridOptions:
    """What `compose` was told about one composition's own items."""

    # A part of a figure that was composed by itself keeps together, with one tag.
    is_unit: bool = False
    # A list of plots becomes a grid only when the theme, and so the width, is known.
    is_list: bool = False
    ncol: int | None = None
    widths: Sequence[float] | None = None
    heights: Sequence[float] | None = None


@dataclass(frozen=True)
class Excerpt:
    """The panels of a tall grid that one of its pages shows."""

    start: int
    # The panels and the columns of a full page.
    size: int
    columns: int
    # The range of each axis that all the pages share.
    ranges: Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Inset:
    """What a plot knows of a figure that plotnine draws it in."""

    inches: tuple[float, float] = (2.5, 2)
    # The caption that the figure has already.
    caption: str = ""


@dataclass(frozen=True)
class State:
    """All that rlgg keeps on a plot or a composition. Copies carry it along."""

    names: Names = field(default_factory=Names)
    roles: Roles = field(default_factory=Roles)
    axes: AxisHints = field(default_factory=AxisHints)
    page: PageHints = field(default_factory=PageHints)
    origin: Origin = field(default_factory=Origin)
    export: Export = field(default_factory=Export)
    excerpt: Excerpt | None = None
    inset: Inset = field(default_factory=Inset)
    sheet: Sheet = field(default_factory=Sheet)
    grid: GridOptions = field(default_factory=GridOptions)


def state_of(item: object) -> State:
    return getattr(item, "rlgg_state", _UNSET)


def set_state(item: Any, **parts: Any) -> None:
    """Replace some parts of the state of a plot or composition that is a fresh copy."""
    item.rlgg_state = replace(state_of(item), **parts)


_UNSET = State()
# The name that each kind of part has in `State`.
_SLOTS = {type(getattr(_UNSET, f.name)): f.name for f in fields(State)}
