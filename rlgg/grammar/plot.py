"""The plot and composition classes that rlgg's charts, layers and themes give."""

from __future__ import annotations

from copy import copy, deepcopy
from functools import cache
from typing import Any, TypeGuard

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from plotnine import ggplot, theme, theme_gray
from plotnine.composition import Beside, Compose, Stack

from ..errors import InputError
from .compat import Draft, insets_of, plots_in, recast, undrawn
from .compute.build import Figurable, build
from .compute.settings import GridOptions, Sheet
from .page import export
from .page.render import draw_in_foreign_composition, render
from .style.size import AutoSize, chosen_size


class Drawable:
    """Draws a copy, so that the object can be drawn again, and composes to its kind."""

    def draw(self: Any, *, show: bool = False) -> Figure:
        figure = render(build(self))
        figure.source = deepcopy(self)
        if show:
            export.show(figure)
        return figure

    def show(self) -> None:
        self.draw(show=True)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return export.mimebundle(self.draw())

    def __or__(self: Any, other: Figurable) -> PlotRow:
        return _join(PlotRow, self, other)

    def __truediv__(self: Any, other: Figurable) -> PlotColumn:
        return _join(PlotColumn, self, other)

    def __sub__(self: Any, other: Figurable) -> PlotRow:
        return _join(PlotRow, self, other, flatten=False)

    def __ror__(self: Any, other: Figurable) -> PlotRow:
        return _join(PlotRow, other, self)

    def __rtruediv__(self: Any, other: Figurable) -> PlotColumn:
        return _join(PlotColumn, other, self)


class Plot(Drawable, ggplot):
    """A ggplot that sizes itself and places its labels when it is drawn."""

    def draw(self, *, show: bool = False) -> Figure:
        if hasattr(self, "figure"):
            return draw_in_foreign_composition(self)
        return super().draw(show=show)

    def __add__(self, other: Any) -> Any:
        return adopted(super().__add__(other))

    def __and__(self, other: Any) -> ggplot:
        """As `+`, so that code need not know a lone plot from a composition."""
        if insets_of(self):
            return super().__and__(other)  # type: ignore[misc]
        return self + other

    def save(
        self, filename: Any = None, format: Any = None, *args: Any, **options: Any
    ) -> None:
        """plotnine's `save`, with embedded fonts and no date."""
        options = {"verbose": False} | options
        with export.output_context():
            super().save(filename, format, *args, **options)


class _Composition(Drawable):
    def __add__(self: Any, other: Any) -> Compose:
        # A complete theme on the last plot alone is never what is meant.
        if isinstance(other, theme) and other.complete:
            return self & other
        added = adopted(super().__add__(other))  # type: ignore[misc]
        if isinstance(other, theme):
            Sheet.change(added, themes=(*Sheet.of(added).themes, other))
        return added

    def __and__(self: Any, other: Any) -> Compose:
        added = super().__and__(other)  # type: ignore[misc]
        if isinstance(other, theme) and (themes := Sheet.of(added).themes):
            Sheet.change(added, themes=() if other.complete else (*themes, other))
        return added

    def save(
        self: Any, filename: Any, format: Any = None, dpi: Any = None, **options: Any
    ) -> None:
        """A ggplot's `save`, with all its options, embedded fonts and no date."""
        _StandIn(self).save(filename, format, dpi=dpi, **options)


class _StandIn(Plot):
    """A plot that draws a composition, at the size and resolution that it is given."""

    def __init__(self, composition: Compose) -> None:
        super().__init__()
        self.composition = composition
        self.theme = theme_gray() + theme(figure_size=AutoSize((1, 1)))

    def draw(self, *, show: bool = False) -> Figure:
        sized = deepcopy(self.composition)
        if size := chosen_size(self.theme, composed=False):
            Sheet.change(sized, size=size)
        return sized.draw()

    def save_helper(self, *args: Any, dpi: Any = None, **options: Any) -> Any:
        view = super().save_helper(*args, **options)
        view.kwargs["dpi"] = dpi
        return view


class PlotRow(_Composition, Beside):
    """Plots side by side, or a list of plots that becomes a grid."""


class PlotColumn(_Composition, Stack):
    """Plots one above the other."""


def promote(plot: ggplot) -> ggplot:
    """Make a ggplot, which `+` has just copied, one that rlgg draws."""
    if not isinstance(plot, Plot | Draft):
        undrawn(plot)
        # plotnine's `+` ignores what `__radd__` returns, so no new object will do.
        plot.__class__ = Plot if type(plot) is ggplot else _mixed(Plot, type(plot))  # type: ignore[arg-type]
    return plot


def adopted(made: Any) -> Any:
    """A stock composition as one that rlgg draws, and anything else as it is."""
    if isinstance(made, Compose) and not isinstance(made, Drawable):
        kind: Any = type(made)
        known: dict[type, Any] = {Beside: PlotRow, Stack: PlotColumn}
        return recast(made, known.get(kind) or _mixed(_Composition, kind))
    return made


@cache
def _mixed(ours: type, stock: type) -> Any:
    return type(stock.__name__, (ours, stock), {})


def _join(kind: Any, left: Any, right: Any, flatten: bool = True) -> Any:
    if not all(isinstance(side, ggplot | Compose) for side in (left, right)):
        return NotImplemented
    if flatten and isinstance(left, kind) and GridOptions.of(left) == GridOptions():
        # A copy keeps what `plot_layout` and `plot_annotation` have said.
        joined = copy(left)
        joined.items = kind([*left, right]).items
    else:
        joined = kind([left, right])
    Sheet.change(joined, **vars(joint_sheet([left, right])))
    return joined


def joint_sheet(items: list[Figurable]) -> Sheet:
    """A figure has one title, legend and size, which one of its parts may bring."""
    given = set(map(Sheet.of, items)) - {Sheet()}
    if any(sheet.legend_only for sheet in given):
        raise InputError(
            "legend_of() is a whole figure, and cannot be joined to another. Save it "
            "as a file of its own."
        )
    if len(given) > 1:
        raise InputError(
            "Two compositions that each have a title, caption, size or legend cannot "
            "be joined. Join their plots with | and /, and call compose() once on "
            "the whole."
        )
    return given.pop() if given else Sheet()


def is_plain(plot: object) -> TypeGuard[Figurable]:
    """Whether this is a plot or composition that plotnine draws without rlgg."""
    return isinstance(plot, ggplot | Compose) and not isinstance(plot, Drawable)


def draw_plain(plot: Figurable) -> Figure:
    """Have plotnine draw a copy, on a figure that pyplot has let go of."""
    from matplotlib import pyplot

    # A plot that was drawn before would be drawn again on the user's own figure.
    drawn = undrawn(deepcopy(plot))
    plots = [undrawn(one) for one in plots_in(drawn)]
    figure: Any = drawn.draw()
    figure.plots = plots
    pyplot.close(figure)
    FigureCanvasAgg(figure)
    return figure
