"""Which legends a figure gets, and the rows and sizes that fit their room."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from matplotlib.colors import is_color_like, to_hex
from matplotlib.text import Text
from plotnine import element_text, ggplot, guide_legend, theme
from plotnine.scales.scale_discrete import scale_discrete

from ..compat import facet_names, guides, theme_value
from ..compat.figures import drawn_texts, inner_area, panel_grid_of
from ..compat.guides import Guide, GuideKey, move_legend
from ..compute.build import Built, in_order, listed_series
from ..compute.layer import Layer, curve_panels, rlgg_layers
from ..compute.settings import Names, Origin, PageHints, Roles
from ..draw.axes import title_categories
from ..draw.palette import assign_looks, color_levels
from ..style.size import AutoKey, Size
from ..style.style import SIDES, has_style, style_of
from ..style.text import Typefaces, em_of, extent_of, wrap_artist

# More series than this cannot be matched to their keys by eye, so a longer legend is
# cut to its room, and ends in a count of the rest.
TELLABLE_SERIES = 12
_MOST_KEYS = 48
# The share of a figure that such a legend may take, with room to spare in a quarter.
_SHARE = 0.22
# The share of a plot's width that a legend beside it may take.
_BESIDE = 0.35
# The keys in one column of a vertical legend, as in plotnine.
_COLUMN_LENGTH = 15


def choose_looks(built: Built) -> None:
    """Give each series its look, once, whether for the picture or for its numbers."""
    plots, lone = built.plots, plots_of_one_run(built.plots)
    # A figure with nothing of rlgg's in it keeps plotnine's colours.
    has_roles = any(Roles.of(plot) != Roles() for plot in plots)
    is_ours = has_roles or any(has_style(p) or any(rlgg_layers(p)) for p in plots)
    if is_ours and not built.has_looks:
        built.has_looks = True
        own = [p for p in plots if legend_place(p, built) == "panel"]
        own += [p for p in plots if _is_named_by_strips(p, "color")]
        assign_looks(lone, own)
        assign_looks([plot for plot in plots if plot not in lone], own)


def legend_place(plot: ggplot, built: Built) -> str:
    """The composition's wish comes first, then the theme's, then the chart's."""
    if theme_value(plot.theme, "legend_position") == "none":
        return "none"
    if built.sheet.legend != "shared":
        return built.sheet.legend
    wish = PageHints.of(plot).legend or "shared"
    if wish == "panel":
        panels = curve_panels(plot)
        keys = Counter(frozenset(one.name for one in p.series) for p in panels)
        # One legend serves better than the same one over and over.
        if max(keys.values()) >= min(len(panels), 3) > 1:
            wish = "shared"
    return style_of(plot).legend or wish


def _is_named_by_strips(plot: ggplot, aesthetic: str) -> bool:
    """Whether a chart's panel titles say all that an aesthetic's legend would."""
    is_facet = str(plot.mapping.get(aesthetic)) in facet_names(plot.facet)
    return is_facet and Origin.of(plot).is_chart


def plots_of_one_run(plots: Sequence[ggplot]) -> list[ggplot]:
    """The charts coloured by run, if the figure has one run, which needs no key."""
    by_run = (plot for plot in plots if plot.mapping.get("color") == "run")
    charts = [plot for plot in by_run if Origin.of(plot).is_chart]
    runs = {name for plot in charts for name in color_levels(plot)}
    others = {n for plot in plots if plot not in charts for n in color_levels(plot)}
    return charts if len(runs) == 1 and runs.isdisjoint(others) else []


def tidy_legends(plot: ggplot, colors_in_figure: int) -> None:
    """Give keys their titles, and drop the legends that would tell nothing."""
    is_chart = Origin.of(plot).is_chart
    for scale in plot.scales.non_position_scales():
        title_categories(scale, plot)
    is_named_in_panel = any(part.names_series for part in rlgg_layers(plot))
    for name in ("color", "fill", "linetype"):
        mapped = plot.scales.get_scales(name)
        is_alone = is_chart and name != "linetype" and colors_in_figure <= 1
        is_needless = is_alone or is_named_in_panel or _is_named_by_strips(plot, name)
        if is_needless and isinstance(mapped, scale_discrete):
            mapped.guide = None


def merged(plots: Iterable[Sequence[Guide]], lead: ggplot) -> list[Guide]:
    """The guides of several plots, with one for those that name the same things."""
    found: list[Guide] = []
    order = list(map(Names.of(lead).title, listed_series(lead)))
    for own in plots:
        earlier = dict(enumerate(found))
        for guide in own:
            at = next((i for i, g in earlier.items() if _are_one(g, guide)), None)
            if at is None:
                found.append(guide)
                continue
            # A line's key shows a bar's colour, and its dashes too.
            first, second = sorted([earlier.pop(at), guide], key=_lacks_lines)
            new = [key for key in second.keys if key.label not in first.labels]
            keys = in_order(first.keys + new, order if new else [], lambda k: k.label)
            found[at] = first._replace(keys=keys)
    return found


def _are_one(first: Guide, second: Guide) -> bool:
    if not (first.keys and second.keys):
        return first.stock.hash == second.stock.hash
    ours, theirs = _looks(first), _looks(second)
    if any(ours[label] != theirs[label] for label in ours.keys() & theirs.keys()):
        return False
    is_part = ours.keys() <= theirs.keys() or theirs.keys() <= ours.keys()
    return first.title == second.title or is_part


def _looks(guide: Guide) -> dict[str, Any]:
    """Each label's colour, or else whatever it is mapped to."""
    looks = {}
    for key in guide.keys:
        _, look = key.values.get("color") or key.values.get("fill") or ("", "")
        looks[key.label] = to_hex(look) if is_color_like(look) else str(key.values)
    return looks


def _lacks_lines(guide: Guide) -> bool:
    return not any(
        "color" in key.values and "linetype" in part.geom.DEFAULT_AES
        for key in guide.keys
        for part, _ in key.painters
    )


def for_panels(own: list[Guide], plot: ggplot, panels: Iterable[int]) -> list[Guide]:
    """The guides with only the keys that some panels show."""
    numbers = set(panels)

    def shows(part: Any, name: str, value: Any, look: Any) -> bool:
        if isinstance(part, Layer):
            series = (s for s in part.result.series if s.panel in numbers)
            return value in [s.aesthetics[name] for s in series if name in s.aesthetics]
        looks = part.data[part.data["PANEL"].isin(numbers)].get(name, ())
        return name in part.mapping and look in set(looks)

    def is_shown(key: GuideKey) -> bool:
        pairs = product(plot.layers, key.values.items())
        return any(shows(part, name, *both) for part, (name, both) in pairs)

    narrowed = ((guide, list(filter(is_shown, guide.keys))) for guide in own)
    return [g._replace(keys=keys) for g, keys in narrowed if keys or not g.keys]


def size_keys(plot: ggplot) -> None:
    """Make a line's key wide enough for its dashes, and a colour bar for its numbers.

    A theme has one size of key for both. Sizes that the user has set are left alone.
    """
    for scale, guide in guides.untrained_guides(plot):
        em = theme_value(guide.theme, "legend_key_size")
        if not isinstance(em, AutoKey):
            continue
        if isinstance(guide, guide_legend):
            sizes = {"legend_key_width": 2.2 * em}
        elif guide.elements.is_vertical:
            sizes = {"legend_key_width": em, "legend_key_height": 10 * em}
        else:
            labels = scale.get_labels(scale.get_bounded_breaks())
            widest = max((len(str(label)) for label in labels), default=0)
            length = max(12, (len(labels) + 1) * (0.62 * widest + 0.8)) * em
            sizes = {"legend_key_width": length, "legend_key_height": em}
            if theme_value(guide.theme, "legend_title", "va") is None:
                guide.theme += theme(legend_title=element_text(va="top"))
        own = {name: theme_value(guide.theme, name) for name in sizes}
        unset = {n: size for n, size in sizes.items() if isinstance(own[n], AutoKey)}
        guide.theme += theme(**unset)


@dataclass
class Legend:
    """Guides that plotnine draws in a plot's theme, no wider than their room."""

    host: ggplot
    guides: list[Guide]
    typefaces: Typefaces
    # That of the figure, if the legend shares it with the data.
    size: Size | None
    # Under a stock theme, a lone plot's legend stays as plotnine draws it.
    fits: bool = True
    room: float = 0
    # The boxes as they were last drawn, by their side.
    drawn: Any = None

    def for_panel(self, number: int) -> Legend | None:
        own = for_panels(self.guides, self.host, [number])
        return replace(self, guides=own) if own else None

    def draw(self, room: float, direction: str | None = None) -> list[Any]:
        """Its boxes for a width in pixels, in a direction unless the user set one."""
        styled, figure = self.host.theme, self.host.figure
        boxes = [self._shortened(guide, room, direction) for guide in self.guides]
        spacing = theme_value(styled, "legend_spacing", default=0)
        gaps = (len(boxes) - 1) * spacing * figure.dpi / 72
        is_wide = sum(extent_of(box).width for box in boxes) + gaps > room
        is_upright = "vertical" in (direction, self.guides[0].stock.elements.direction)
        asked, changes = theme_value(styled, "legend_box"), dict[str, Any]()
        if self.fits and asked != "horizontal" and (asked or is_wide or is_upright):
            side = theme_value(styled, "legend_box_just", default="left")
            spacing = spacing / 4 if isinstance(spacing, AutoKey) else spacing
            changes = {"box": "vertical", "box_just": side, "spacing": spacing}
        self.room = room
        self.drawn = guides.pack_legends(self.host, self.guides, boxes, **changes)
        return self.drawn.boxes

    def fit_beside(self) -> bool:
        """Draw it for plotnine's layout if its room has changed, and say if it has."""
        room = inner_area(self.host).width - 2 * self.host.figure.dpi / 72
        if abs(room - self.room) < 0.01 * room:
            return False
        self.draw(room)
        guides.attach_legends(self.host, self.drawn)
        return True

    def on(self, *sides: str) -> dict[str, Any]:
        """The parts that stand on some sides of the plot, each with a `box`."""
        return {side: own for side in sides if (own := getattr(self.drawn, side))}

    def align(self, under_title: bool) -> None:
        """Keep it in the figure, and in line with a title unless the theme says."""
        host, area = self.host, inner_area(self.host)
        for side, legend in self.on(*SIDES).items():
            extent = extent_of(legend.box)
            left, top = extent.x0, min(max(extent.y1, area.y0 + extent.height), area.y1)
            if side in ("top", "bottom"):
                asked = theme_value(host.theme, f"legend_justification_{side}")
                if under_title and asked is None:
                    left = area.x0
                elif extent.width > panel_grid_of(host).bbox.width:
                    left = area.x0 + legend.justification * (area.width - extent.width)
            move_legend(legend.box, (left, top), host.figure.transFigure)

    def _shortened(self, guide: Guide, room: float, direction: str | None) -> Any:
        """A guide with as many of its keys as leave the figure to the data."""
        if not self.fits:
            return self._drawn(guide, math.inf, 0)
        keys, count = guide.keys, min(len(guide.keys), _MOST_KEYS)
        while True:
            more = GuideKey(f"and {len(keys) - count:,} more", {}, [])
            rest = [more] if count < len(keys) else []
            kept = rest + keys[:count] if guide.stock.reverse else keys[:count] + rest
            box = self._in_rows(guide._replace(keys=kept), room, direction)
            if len(keys) <= TELLABLE_SERIES or count == 1 or self.size is None:
                return box
            inches = extent_of(box).size / self.host.figure.dpi
            across, down = inches / (self.size.width, self.size.height)
            # Unless its size is fixed, the figure grows by its legend.
            share = _SHARE if self.size.fixed else _SHARE / (1 - _SHARE)
            excess = max(across / share, down) if guide.is_beside else down / share
            if excess <= 1:
                return box
            count = max(1, min(count - 1, int(count / excess)))

    def _in_rows(self, guide: Guide, room: float, direction: str | None) -> Any:
        """A guide in the fewest rows that fit, or in columns if it runs down."""
        stock, styled, count, chosen = guide.stock, guide.theme, len(guide.keys), {}
        has_rows = not count or stock.nrow or stock.ncol
        has_direction = stock.direction or theme_value(styled, "legend_direction")
        if direction and not has_direction:
            chosen["direction"] = direction
        elif guide.is_beside:
            room *= _BESIDE
        if chosen.get("direction", stock.elements.direction) == "vertical":
            columns = 1 if has_rows or chosen else math.ceil(count / _COLUMN_LENGTH)
            return self._drawn(guide, room / columns, columns, **chosen)
        columns = 1 if has_rows else count
        box = self._drawn(guide, room, columns, **chosen)
        is_wide = extent_of(box).width > room
        if is_wide and guide.title and not theme_value(styled, "legend_title_position"):
            chosen["title_position"] = "top"
            box = self._drawn(guide, room, columns, **chosen)
        while columns > 1 and (excess := extent_of(box).width / room) > 1:
            columns = min(columns - 1, math.ceil(columns / excess))
            box = self._drawn(guide, room, columns, **chosen)
        return box

    def _drawn(self, guide: Guide, room: float, columns: int, **chosen: Any) -> Any:
        box = guide.draw(self.host.figure, columns, **chosen)
        for text in box.findobj(Text):
            self.typefaces.apply(text)
        key = theme_value(guide.theme, "legend_key_width", default=0)
        for text in drawn_texts(guide, "legend_text_legend"):
            taken = key * self.host.figure.dpi / 72 + em_of(text)
            wrap_artist(text, max(room - taken, 2 * taken))
            text.set_multialignment("left")
        for title in drawn_texts(guide, "legend_title"):
            wrap_artist(title, room)
        return box
