"""Every use of plotnine's private and undocumented names, for 0.15 and 0.16.

This is the package to review for a new plotnine. rlgg builds a plot before it draws it,
so that sizes, colours and ticks can be chosen with the whole figure in view. What the
building needs is here, and `figures` and `guides` have what the drawing needs.
"""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import fields
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, TypeVar

import pandas as pd
import plotnine
from plotnine import (
    aes,
    composition,
    coord_flip,
    facet_grid,
    facet_wrap,
    ggplot,
    stage,
    theme,
)
from plotnine._utils.registry import Registry
from plotnine.composition import Beside, Compose
from plotnine.exceptions import PlotnineError
from plotnine.facets.layout import Layout
from plotnine.geoms.geom import geom
from plotnine.layer import layer
from plotnine.mapping import Environment
from plotnine.mapping.evaluation import evaluate
from plotnine.scales.scale_continuous import scale_continuous

from ...errors import InputError, suggest

IS_0_15 = plotnine.__version__.startswith("0.15.")
T = TypeVar("T")
# The texts that a whole figure can have.
ANNOTATIONS = ("title", "subtitle", "caption", *([] if IS_0_15 else ["footer"]))
_ONE_AT_A_TIME = threading.RLock()


def before_stat(mapping: Any) -> dict[str, Any]:
    """The expressions of an `aes()` that are evaluated on the data."""
    return dict(mapping._starting)


def after_stat_of(mapping: Any) -> dict[str, Any]:
    """The expressions of an `aes()` that are evaluated on a statistic's result."""
    return dict(mapping._calculated)


def with_start(mapping: Any, name: str, start: Any) -> aes:
    """A mapping whose `after_stat` aesthetic also has a column to start from."""
    changed, staged = mapping.copy(), mapping[name]
    changed[name] = stage(start, staged.after_stat, staged.after_scale)
    return changed


def geom_named(name: object) -> type[geom] | None:
    """The class that a stat's `geom=` means, if there is one."""
    if isinstance(name, str):
        with suppress(PlotnineError):
            name = Registry[f"geom_{name.removeprefix('geom_')}"]
    return name if isinstance(name, type) and issubclass(name, geom) else None


def parameters_of(kind: type[geom]) -> set[str]:
    """The names of a geom's parameters, some of which it inherits on 0.16."""
    return set(getattr(kind, "default_params", kind.DEFAULT_PARAMS))


def layer_data(part: Any) -> Any:
    """What a layer was given as `data=`, before it is set up."""
    return part._data


def set_layer_data(part: Any, data: Any) -> None:
    part._data = data


def recast(stock: object, kind: type[T], **attributes: Any) -> T:
    """An object of our own class, with the attributes of one that plotnine made."""
    new = object.__new__(kind)
    vars(new).update(vars(stock), **attributes)
    return new


@contextmanager
def plotnine_state() -> Iterator[None]:
    """The state in which plotnine builds and draws.

    pandas' options, matplotlib's settings and the warning filters belong to the whole
    process, so threads take turns.
    """
    with _ONE_AT_A_TIME, ExitStack() as state:
        if pd.__version__.startswith("2."):
            state.enter_context(pd.option_context("mode.copy_on_write", True))
        yield


def layer_of(geom: Any) -> layer:
    """The stock layer that adding a geom to a plot would make."""
    return layer.from_geom(geom) if IS_0_15 else layer(geom=geom)


def undrawn(plot: T) -> T:
    """Make a copy forget the figure that the original was drawn on."""
    for name in ("figure", "axs", "_gridspec"):
        vars(plot).pop(name, None)
    return plot


class Draft(ggplot):
    """The working copy of a plot, which is computed once and then drawn once."""

    layout: _DraftLayout

    @classmethod
    def of(cls, plot: ggplot) -> Draft:
        return cls.view_of(undrawn(deepcopy(plot)))

    @classmethod
    def view_of(cls, plot: ggplot) -> Draft:
        """A draft that shares the plot's attributes, and so builds that very plot."""
        draft = object.__new__(cls)
        draft.__dict__ = vars(plot)
        draft._build_objs = SimpleNamespace()
        return draft

    def compute(
        self, choose_columns: Callable[[int], int | None], panels: slice | None = None
    ) -> None:
        """Compute the layers in some or all panels. Axes wait for `finish_axes`."""
        self.layout = _DraftLayout(choose_columns, panels)
        self.labels.add_defaults(self.mapping.labels)
        super()._build()

    def _build(self) -> None:
        pass

    def __deepcopy__(self, memo: dict[Any, Any]) -> Draft:
        # plotnine copies a plot as it starts to draw, which a built one does
        # not survive.
        return self


class _DraftLayout(Layout):
    def __init__(
        self, choose_columns: Callable[[int], int | None], panels: slice | None
    ) -> None:
        self.choose_columns, self.panels = choose_columns, panels
        # plotnine searches its table for each panel's scales, and is asked often.
        self.get_scales = cache(self.get_scales)  # type: ignore[method-assign]

    def setup(self, layers: Any, plot: ggplot) -> None:
        facet: Any = plot.facet
        more = [] if IS_0_15 else [plot.scales]
        known = [name for part in layers for name in part.data]
        for name in facet_names(facet):
            if name.isidentifier() and name not in known:
                hint = suggest(name, getattr(plot.data, "columns", known))
                raise InputError(f"The facet {name!r} is not a column. {hint}")
        if facet_names(facet):
            table = facet.compute_layout([part.data for part in layers], *more)
            columns = self.choose_columns(len(table))
            if isinstance(facet, facet_wrap) and not (facet._nrow or facet._ncol):
                facet._ncol = columns
        super().setup(layers, plot)
        if self.panels and facet_names(facet):
            self._keep_to(self.panels, layers, more)

    def _keep_to(self, panels: slice, layers: Any, more: list[Any]) -> None:
        """Drop the other panels, once every row has been given its own."""
        facet: Any = self.facet
        kept, columns = self.layout.iloc[panels], facet.ncol
        stock = facet_wrap if isinstance(facet, facet_wrap) else facet_grid
        facet.drop, facet.margins, facet._nrow = True, False, None
        table = stock.compute_layout(facet, [kept[facet_names(facet)]], *more)
        self.layout, facet.ncol = self.coord.setup_layout(table), columns
        numbers = dict(zip(kept["PANEL"], table["PANEL"], strict=True))
        for part in layers:
            rows = part.data[part.data["PANEL"].isin(numbers)].reset_index(drop=True)
            own = rows["PANEL"].astype(int).map(numbers)
            part.data = rows.assign(PANEL=own.astype(table["PANEL"].dtype))

    def setup_panel_params(self, coord: Any) -> None:
        pass

    @cached_property
    def panel_params(self) -> Any:  # type: ignore[override]
        """0.16 asks for the panels' ranges while it builds, to place `I()` values."""
        super().setup_panel_params(self.coord)
        return self.panel_params


def finish_axes(plot: ggplot) -> None:
    """Work out each panel's range, ticks and tick labels from its trained scales."""
    Layout.setup_panel_params(plot.layout, plot.coordinates)


def axis_on(side: str, plot: ggplot) -> str:
    """The aesthetic on the horizontal ("x") or upright ("y") axis, and the reverse."""
    is_flipped = isinstance(plot.coordinates, coord_flip)
    return "x" if (side == "x") != is_flipped else "y"


def zoom_of(plot: ggplot, axis: str) -> Any:
    """The limits that the plot's coordinates give x or y, if any."""
    return getattr(getattr(plot.coordinates, "limits", None), axis, None)


def facet_names(facet: object) -> list[str]:
    """The columns or expressions that a facet splits by."""
    sides = (getattr(facet, side, ()) for side in ("vars", "rows", "cols"))
    return [name for side in sides for name in side]


def take_wrap_shape(facet: Any) -> tuple[int | None, int | None]:
    """The rows and columns that `facet_wrap` was given, which it then forgets."""
    if not isinstance(facet, facet_wrap):
        return None, None
    shape, facet._nrow, facet._ncol = (facet._nrow, facet._ncol), None, None
    return shape


def is_numeric(scale: Any) -> bool:
    return isinstance(scale, scale_continuous) and scale.domain_is_numerical


def set_palette(scale: Any, values: dict[Any, Any]) -> None:
    scale.palette = lambda count: values


def trained_range(scale: Any) -> tuple[float, float] | None:
    """The extent of the numbers that a scale has seen, transformed."""
    is_trained = is_numeric(scale) and not scale._range.is_empty()
    return scale._range.range if is_trained else None


def transform_of(scale: Any) -> Any:
    return getattr(scale, "_trans", None)


def set_transform(scale: Any, transform: Any) -> None:
    """Replace a scale's transform. Its limits are kept in transformed units."""
    old, scale._trans = scale._trans, transform
    if isinstance(scale.limits, tuple):
        ends = (end if end is None else old.inverse(end) for end in scale.limits)
        scale.limits = scale._prep_limits(tuple(ends))


def evaluate_mapping(mapping: Any, data: pd.DataFrame, plot: ggplot) -> pd.DataFrame:
    """A column for each aesthetic, or for each expression of a plain dict."""
    wanted = getattr(mapping, "_starting", mapping)
    plain = {name: c for name, c in wanted.items() if isinstance(c, str) and c in data}
    if plain and len(plain) == len(wanted):
        # plotnine would copy every column.
        return pd.DataFrame({name: data[c] for name, c in plain.items()}, copy=False)
    return evaluate(wanted, data, plot.environment)


def caller_environment() -> Environment:
    """The user's variables, in which plotnine evaluates their `aes()`."""
    frame: Any = inspect.currentframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rlgg."):
        frame = frame.f_back
    return Environment([frame.f_locals, frame.f_globals])


def theme_value(of: theme, name: str, key: str = "value", default: Any = None) -> Any:
    """A theme's setting, or a property of one of its elements."""
    value = of.getp((name, key))
    return default if value is None else value


def is_blank(of: theme, name: str) -> bool:
    return of.T.is_blank(name)


def plots_in(item: Any) -> Iterator[Any]:
    """The plots of a composition in their order, or a lone plot."""
    if isinstance(item, Compose):
        for child in item:
            yield from plots_in(child)
    else:
        yield item


def regrouped(items: list[Any], kind: type[Compose], like: Any = None) -> Compose:
    """A stock composition of these very items, with the layout of another."""
    stock = next(c for c in kind.__mro__ if Compose in c.__bases__)
    # Given to the constructor, each plot would be copied again.
    group: Any = stock([])
    group.items = items
    if like is not None and not IS_0_15:
        group._layout = deepcopy(like.layout)
    return group


def annotation_of(node: Any, themes: Sequence[theme]) -> dict[str, Any]:
    """What `plot_annotation` and `plot_layout` change in a figure's `Sheet`."""
    if IS_0_15 or isinstance(node, ggplot):
        return {}
    said = {name: getattr(node.annotation, name) for name in ANNOTATIONS}
    said["legend"] = "plot" if node.layout.guides == "keep" else None
    said["themes"] = node.annotation.theme, *themes
    return {name: value for name, value in said.items() if value is not None}


def grid_shape(node: Any) -> tuple[int, int]:
    """The rows and columns in which a composition puts its items."""
    if IS_0_15:
        return node.nrow, node.ncol
    layout = deepcopy(node.layout)
    layout._setup(node)
    return layout.nrow, layout.ncol


def set_shares(node: Any, widths: Sequence[float], heights: Sequence[float]) -> None:
    """Share the room for panels among a composition's columns and rows.

    What `plot_layout` was told comes first.
    """
    if IS_0_15:
        node.rlgg_shares = widths if isinstance(node, Beside) else heights
    elif node.layout.design is None:
        node.layout.widths = node.layout.widths or widths
        node.layout.heights = node.layout.heights or heights


def insets_of(plot: object) -> list[Any]:
    """Each `inset_element` of a plot, whose `obj` is a plot or a picture."""
    return list(getattr(plot, "_insets", ()))


def is_guide_area(plot: object) -> bool:
    return not IS_0_15 and isinstance(plot, composition.guide_area)  # type: ignore[attr-defined]


def wrapped(node: Any, columns: int) -> Compose | None:
    """A list of plots as `plot_layout` arranges it, if that was added to it."""
    if IS_0_15:
        return None
    layout = node.layout
    if not any(getattr(layout, f.name) for f in fields(layout) if f.init):
        return None
    group: Any = regrouped(list(node), composition.Wrap, like=node)  # type: ignore[attr-defined]
    if not (layout.nrow or layout.ncol or layout.design):
        group.layout.nrow = layout.heights and len(layout.heights)
        if layout.widths or not layout.heights:
            group.layout.ncol = len(layout.widths or ()) or min(columns, len(node))
    return group
