"""What rlgg knows of a plot or composition beyond plotnine's grammar.

Add a setting to a plot with `+`, and read it back with `of`, as in `Names.of(plot)`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import pandas as pd
from plotnine import ggplot, theme

from ...analysis.packing import Restart
from ...frame.direction import Way
from ..style.style import LegendPlace, SeriesStyle

Limits: TypeAlias = tuple[float | None, float | None]


class _Setting:
    """A frozen dataclass, which all copies of its plot or composition share."""

    @classmethod
    def of(cls, item: object) -> Self:
        return getattr(item, "rlgg_settings", {}).get(cls) or cls()

    @classmethod
    def change(cls: Any, item: Any, **changes: Any) -> None:
        """Replace some fields for a plot or composition that is a fresh copy."""
        new = replace(cls.of(item), **changes)
        item.rlgg_settings = getattr(item, "rlgg_settings", {}) | {cls: new}

    def __radd__(self, plot: ggplot) -> ggplot:
        """Change only the fields that are given, and merge those that are dicts."""
        current, unset = vars(self.of(plot)), vars(type(self)())
        given = {name: new for name, new in vars(self).items() if new != unset[name]}
        for name, new in given.items():
            if isinstance(current[name], Mapping) and isinstance(new, Mapping):
                given[name] = {**current[name], **new}
        self.change(plot, **given)
        return plot

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self


@dataclass(frozen=True)
class Names(_Setting):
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
class Roles(_Setting):
    """Each series' roles, which the theme turns into its look."""

    given: Mapping[str, SeriesStyle] = field(default_factory=dict)
    # The methods of a whole paper, which need not all be in this figure.
    paper: Mapping[str, SeriesStyle] = field(default_factory=dict)
    # A chart's own choice. The user's comes first, and these need not match a series.
    suggested: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class AxisHints(_Setting):
    """How a chart wants its axes, wherever the user's own scales do not say."""

    limits: Limits | Mapping[str, Limits] | Literal["visible"] | None = None
    # The word in "step 40", or "time" for seconds, or "" for any other number.
    x_unit: str = "step"
    x_ticks: Literal["round", "data"] = "round"
    y_percent: bool = False
    # The series whose name ends the title of x, which then follows its label.
    x_series: str = ""


class Excerpt(NamedTuple):
    """The panels of a tall grid that one of its pages shows."""

    start: int
    # The panels and the columns of a full page.
    size: int
    columns: int
    # The range of each axis that all the pages share.
    ranges: Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class PageHints(_Setting):
    """How a chart wants its panels and its legend, unless the theme says."""

    columns: int | None = None
    # For a chart with a row for each of some things, which sets its height.
    rows: int | None = None
    legend: LegendPlace | None = None
    # What a caption calls a plot that shares its tag with others.
    name: str | None = None
    excerpt: Excerpt | None = None
    # In a figure that plotnine draws: its inches there, and that figure's caption.
    inches: tuple[float, float] = (2.5, 2)
    figure_caption: str = ""


@dataclass(frozen=True)
class Origin(_Setting):
    """What a chart of runs saw in the whole log, of which the plot has only a part."""

    # A chart chose the mapping and the facets, so rlgg may tidy their legends.
    is_chart: bool = False
    # Columns whose values are different quantities, and so are never averaged.
    apart: tuple[str, ...] = ()
    # The x at which each run was resumed.
    restarts: Mapping[str, tuple[Restart, ...]] = field(default_factory=dict)
    # The key behind each metric's label, and which way the log says that it is better.
    keys: Mapping[str, str] = field(default_factory=dict)
    ways: Mapping[str, Way] = field(default_factory=dict)

    @property
    def quantities(self) -> tuple[str, ...]:
        """The columns across which nothing is averaged."""
        return tuple(dict.fromkeys(("metric", *self.apart)))


@dataclass(frozen=True)
class Export(_Setting):
    """What a chart makes of its drawn numbers, before they become `plot_data`."""

    complete: Callable[[pd.DataFrame], pd.DataFrame] | None = None


@dataclass(frozen=True)
class Sheet(_Setting):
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
class GridOptions(_Setting):
    """What `compose` was told about one composition's own items."""

    # A part of a figure that was composed by itself keeps together, with one tag.
    is_unit: bool = False
    # A list of plots becomes a grid only when the theme, and so the width, is known.
    is_list: bool = False
    ncol: int | None = None
    widths: Sequence[float] | None = None
    heights: Sequence[float] | None = None
