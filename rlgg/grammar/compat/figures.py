"""Drawing on a figure of rlgg's own, and running plotnine's layout and themes there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpecBase
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from plotnine import element_blank, element_text, ggplot, guides, theme, theme_gray
from plotnine._mpl.gridspec import p9GridSpec
from plotnine._mpl.layout_manager import PlotnineLayoutEngine
from plotnine._utils.ipython import get_ipython
from plotnine.composition import Beside, Compose
from plotnine.options import get_option

from . import IS_0_15, insets_of, plots_in, recast, theme_value

if TYPE_CHECKING or IS_0_15:
    from plotnine._mpl.layout_manager._layout_tree import LayoutTree
    from plotnine._mpl.layout_manager._spaces import LayoutSpaces
    from plotnine.composition._plotspec import plotspec

    _Figure = Figure
else:
    from plotnine._mpl.figure import p9Figure as _Figure

# Whether the margins above and below a title are shares of the figure's width. Later
# versions convert those in points rightly.
MARGINS_FOLLOW_WIDTH = IS_0_15


class PlotnineFigure(_Figure):
    """A figure on which plotnine draws, and which no plot owns."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, **({} if IS_0_15 else {"owner": None}))  # type: ignore[arg-type]

    def add_subplot(self, *args: Any, **options: Any) -> Any:
        return super().add_subplot(*args, **options or {"axes_class": _LeanAxes})

    def _get_renderer(self) -> RendererAgg:
        # The layout only measures, for which the canvas would fill a whole picture.
        return measurer(self.dpi)


@cache
def measurer(dpi: float) -> RendererAgg:
    """What measures text at a resolution, whichever canvas its figure is on now."""
    return RendererAgg(1, 1, dpi)


class SetupHook(theme_gray):
    """A complete theme that is told when a built plot is about to be drawn with it."""

    def before_drawing(self, plot: ggplot) -> None:
        raise NotImplementedError

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        if plot.theme is self:
            self.before_drawing(plot)

    def _setup(self, owner: Any) -> None:
        super()._setup(owner)  # type: ignore[misc]
        if isinstance(owner, ggplot) and owner.theme is self:
            # 0.16 has built a copy, whose parts 0.15 keeps on the plot itself.
            names = ("layers", "scales", "layout", "facet")
            parts = {name: getattr(owner.built, name) for name in names}  # type: ignore[attr-defined]
            self.before_drawing(recast(owner, type(owner), **parts))


class _PutOff(guides):
    """Guides that wait for `guides_of`, since a legend must fit its figure."""

    def _setup(self, plot: ggplot) -> None:
        pass

    def draw(self) -> None:
        pass


def draw_on(figure: Figure, drawing: Any) -> None:
    """Draw a draft, or a composition of drafts, without its legends."""
    drawing.figure = figure
    for plot in plots_in(drawing):
        plot.guides = recast(plot.guides, _PutOff)
    if isinstance(drawing, ggplot):
        drawing._gridspec = p9GridSpec(1, 1, figure)
    elif IS_0_15:
        drawing.plotspecs = list(_place(figure, drawing, None))
    else:
        # The margins and the background are those of rlgg's frame.
        bare = theme_gray() + theme(plot_margin=0, plot_background=element_blank())
        size = theme_value(drawing.last_plot.theme, "figure_size")
        for group in drawing.iter_compositions_all():
            group.theme = bare + theme(figure_size=size, dpi=figure.dpi)
            group.layout.guides = None
    drawing.draw()


def _place(figure: Figure, group: Any, cell: Any) -> Iterator[Any]:
    group._create_gridspec(figure, cell)
    for child, spec in zip(group, group.gridspec, strict=False):
        area = p9GridSpec(1, 1, figure, nest_into=spec)
        if isinstance(child, Compose):
            yield from _place(figure, child, area[0])
        else:
            yield plotspec(child, figure, group.gridspec, spec, area)


def confine(group: Any, edges: Any) -> None:
    """Keep a drawn composition within four edges, as shares of the figure."""
    grid = group.gridspec if IS_0_15 else group._gridspec
    grid._subplot_params.update(*edges)
    grid._update_artists()


def lay_out(drawing: Any) -> bool:
    """Have plotnine place panels, texts and legends. False if there is no room."""
    plots = list(plots_in(drawing))
    if IS_0_15:
        # The strips are still stretched to the tallest of the last layout.
        for strip in (s for p in plots for s in drawn_texts(p, "strip_text_[xy]")):
            strip.patch.expand = 1
    try:
        if IS_0_15 and isinstance(drawing, Compose):
            _lay_out_in_shares(drawing)
        else:
            # 0.16's layout of a composition must start from equal rows and columns.
            _forget_ratios(drawing)
            PlotnineLayoutEngine(drawing).execute(drawing.figure)
        if all(min(ax.bbox.size) > 0 for plot in plots for ax in plot.axs):
            return True
    except Exception as error:
        if not re.search("cannot be >=|regular rectangle", str(error)):
            raise
    # A grid whose edges have crossed would fail the next layout too.
    for plot in plots:
        panel_grid_of(plot)._subplot_params.update(0, 0, 1, 1, 0, 0)
    _forget_ratios(drawing)
    return False


def _forget_ratios(item: Any) -> None:
    if isinstance(item, Compose):
        grid = getattr(item, "gridspec" if IS_0_15 else "_sub_gridspec")
        # plotnine's own setters would move the panels at once.
        GridSpecBase.set_width_ratios(grid, None)
        GridSpecBase.set_height_ratios(grid, None)
        for child in item:
            _forget_ratios(child)


def _lay_out_in_shares(group: Compose) -> None:
    """0.15's layout of a composition, which would give every item the same room."""
    spaces = {spec.plot: LayoutSpaces(spec.plot) for spec in group.plotspecs}
    tree = LayoutTree.create(group, spaces)
    tree.align_axis_titles()
    tree.align()
    _resize(group, tree)
    for plot, space in spaces.items():
        plot.facet._panels_gridspec.layout(space.get_gridspec_params())
        space.items._adjust_positions(space)


def _resize(group: Any, tree: Any) -> None:
    side = "width" if isinstance(group, Beside) else "height"
    wholes = np.array(getattr(tree, f"plot_{side}s"))
    panels = np.array(getattr(tree, f"panel_{side}s"))
    shares = np.array(group.rlgg_shares, float)
    sizes = wholes - panels + panels.sum() * shares / shares.sum()
    getattr(tree.gridspec, f"set_{side}_ratios")(sizes)
    for child, subtree in zip(group, tree.nodes, strict=True):
        if isinstance(child, Compose):
            _resize(child, subtree)


def plot_area(plot: ggplot) -> Any:
    """A plot's share of the figure, as a box in pixels."""
    return plot._gridspec.bbox


def margins_of(styled: theme) -> np.ndarray:
    """How far a theme's margins move a box's four edges, in widths of the figure."""
    sides = ("left", "bottom", "right", "top")
    shares = [theme_value(styled, f"plot_margin_{side}", default=0) for side in sides]
    return np.multiply(shares, (1, 1, -1, -1))


def inner_area(plot: ggplot) -> Bbox:
    """A plot's share of the figure within its margins, in pixels."""
    margins = margins_of(plot.theme) * plot.figure.bbox.width
    return Bbox.from_extents(*plot_area(plot).extents + margins)


def panel_grid_of(plot: Any) -> Any:
    """The grid of a drawn plot's panels, whose `bbox` is in pixels."""
    return plot.facet._panels_gridspec if IS_0_15 else plot._sub_gridspec


def panel_shape(plot: Any) -> float:
    """A finished panel's height over its width, or 0 if nothing fixes that."""
    return plot.facet._aspect_ratio() or 0


def drawn_texts(owner: Any, name: str) -> list[Any]:
    """A plot's or guide's visible texts of one theme element, on all sides."""
    texts: list[Text] = []
    for key, target in vars(owner.theme.targets).items():
        if re.fullmatch(f"({name})(_top|_bottom|_left|_right)?", key):
            texts += target if isinstance(target, list) else [target]
    return [text for text in texts if text and text.figure and text.get_visible()]


def strip_axes(strip: Any) -> Any:
    """The panel that a strip's text belongs to."""
    return strip.draw_info.ax if IS_0_15 else strip.ax


def notebook_format(plot: Any) -> str:
    """The format that the plot's theme, plotnine's options or IPython's ask for."""
    shell, has_own = get_ipython(), plot is not None and not IS_0_15
    kind = has_own and theme_value(plot.theme, "figure_format")
    kind = kind or get_option("figure_format")
    kind = kind or (shell and shell.config.InlineBackend.get("figure_format"))
    return str(kind or "retina").lower().replace("jpg", "jpeg")


def far_axis_margins(text: float, title: float) -> theme:
    """The gaps, in points, for an axis at the top or right, which 0.15 lacks."""
    elements: dict[str, Any] = {
        f"axis_{part}_{axis}": element_text(margin={side: gap})  # type: ignore[dict-item]
        for part, gap in (("text", text), ("title", title))
        for axis, side in (("x_top", "b"), ("y_right", "l"))
    }
    return theme() if IS_0_15 else theme(**elements)


def scale_theme_numbers(of: theme, kind: type, factor: float) -> None:
    """Multiply those of a theme's plain settings and margins that are of one class."""
    for themeable in dict.values(of.themeables):
        properties = themeable._properties
        margin = vars(properties["margin"]) if "margin" in properties else {}
        for numbers in (properties, margin):
            for name, value in numbers.items():
                if isinstance(value, kind):
                    numbers[name] = kind(value * factor)  # type: ignore[operator]


def change_drawn_theme(plot: ggplot, **values: Any) -> None:
    """Change spacing or size for the next run of plotnine's layout."""
    plot.theme.add_theme(theme(**values))
    plot.theme.T.setup(plot.theme)
    for inset in insets_of(plot):
        if "figure_size" in values and isinstance(inset.obj, ggplot):
            change_drawn_theme(inset.obj, **values)


def widen(plot: ggplot, name: str, pixels: float) -> None:
    """Add to a gap of a drawn plot, which its theme holds as a share of the width."""
    gap = theme_value(plot.theme, name, default=0)
    change_drawn_theme(plot, **{name: gap + pixels / plot.figure.bbox.width})


def make_room_under_axis(plot: Any, pixels: float) -> None:
    """Move all that is under a drawn plot's x axis down."""
    if getattr(plot.theme.targets.legends, "bottom", None):
        widen(plot, "legend_box_spacing", pixels)
    elif drawn_texts(plot, "plot_caption"):
        old, figure = plot.theme.get_margin("plot_caption"), plot.figure
        new = old.fig if MARGINS_FOLLOW_WIDTH else old.inch
        new.t += pixels / (figure.bbox.width if MARGINS_FOLLOW_WIDTH else figure.dpi)
        change_drawn_theme(plot, plot_caption=element_text(margin=new))
    else:
        widen(plot, "plot_margin_bottom", pixels)


class _LeanAxis:
    """Skips what plotnine never shows, which is a fifth of a grid's time."""

    def set_tick_params(self: Any, *args: Any, **options: Any) -> None:
        with self._no_new_ticks():
            super().set_tick_params(*args, **options)  # type: ignore[misc]

    def set_clip_path(self: Any, *args: Any) -> None:
        with self._no_new_ticks():
            super().set_clip_path(*args)  # type: ignore[misc]

    @contextmanager
    def _no_new_ticks(self) -> Iterator[None]:
        """matplotlib would make a tick just to restyle it, and then throw it away."""
        unmade = {"majorTicks", "minorTicks"} - vars(self).keys()
        vars(self).update({name: [] for name in unmade})
        try:
            yield
        finally:
            for name in unmade:
                vars(self).pop(name, None)

    def get_minorticklocs(self: Any) -> Any:
        places = self.minor.locator()
        return super().get_minorticklocs() if len(places) else places  # type: ignore[misc]

    def get_minor_ticks(self: Any, numticks: int | None = None) -> Any:
        has_any = numticks or len(self.minor.locator())
        return super().get_minor_ticks(numticks) if has_any else []  # type: ignore[misc]

    def draw(self: Any, renderer: Any) -> None:
        # matplotlib measures each tick label twice, to place these two texts.
        if self.label.get_text() or self.major.formatter.get_offset():
            super().draw(renderer)  # type: ignore[misc]
        elif self.get_visible():
            for tick in self._update_ticks():
                tick.draw(renderer)


class _LeanXAxis(_LeanAxis, XAxis):
    pass


class _LeanYAxis(_LeanAxis, YAxis):
    pass


class _LeanAxes(Axes):
    def _init_axis(self) -> None:
        self.xaxis = _LeanXAxis(self, clear=False)
        self.yaxis = _LeanYAxis(self, clear=False)
        for side, spine in self.spines.items():
            spine.register_axis(self.yaxis if side in ("left", "right") else self.xaxis)
