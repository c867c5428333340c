"""Choosing one look for each series of a figure, over all its plots."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, product
from typing import Any

import pandas as pd
from matplotlib.colors import to_rgb
from mizani.palettes import hue_pal
from plotnine import geom_text, ggplot, scale_color_discrete, scale_fill_discrete
from plotnine.scales.scale_discrete import scale_discrete

from ...analysis.color import TELLABLE_DISTANCE, confused_under
from ...errors import InputError, check_names, suggest
from ...frame.categories import grouped
from .. import compat
from ..compute.layer import Layer, curve_layers, rlgg_layers
from ..compute.series import Looks, Series
from ..compute.settings import Names, Roles
from ..style.looks import LINETYPES, MARKERS, Look, blurs_dashes, with_aesthetics
from ..style.style import SeriesStyle, Style, has_style, style_of
from .axes import on_scale

_SHARED_LEGEND = "shared legend"
# A palette colour that a role has taken is not followed by its nearest neighbour, as
# orange would be by vermilion.
_CLEAR_OF_A_ROLE = 20
# The colours that stock geoms have when nothing sets them.
_STOCK_INKS = ("black", "#333333", "#595959")


class _RoleBook:
    """What the theme and `scale_role` have said of each series, by its names."""

    def __init__(self, plot: ggplot) -> None:
        roles = Roles.of(plot)
        self._style, self._names = style_of(plot), Names.of(plot)
        self._given = roles.given
        # The methods of a whole paper, in their order.
        self._paper = {**self._style.series, **roles.paper}
        self._suggested = {n: SeriesStyle(own) for n, own in roles.suggested.items()}

    def fixed(self, names: Collection[str]) -> dict[str, Any]:
        """The parts of its look that are settled for a series with these names."""
        for styles in (self._given, self._paper, self._suggested):
            if meant := self._meant(styles, names):
                return self._look_of(styles[name] for name in meant)
        return {}

    def in_paper(self, name: str) -> list[str]:
        """A series' name among the paper's methods, unless it has a role here."""
        has_role = self._meant(self._given, [name])
        return [] if has_role else self._meant(self._paper, [name])

    def paper_looks(self, dashes: bool) -> dict[str, Look]:
        """The looks of a paper's methods, chosen as if all were in one panel."""
        fixed = {name: self._look_of([own]) for name, own in self._paper.items()}
        entries = {name: _Entry({_SHARED_LEGEND}, own) for name, own in fixed.items()}
        return _choose(entries, self._style, dashes)

    def _look_of(self, styles: Iterable[SeriesStyle]) -> dict[str, Any]:
        look: dict[str, Any] = {}
        for series in styles:
            check_names("role", series.roles, self._style.roles, "role of the theme")
            for role in series.roles:
                look |= self._style.roles[role]
            look |= series.look
        # A marker that was asked for is shown.
        return look | {"marked": True} if "marker" in look else look

    def _meant(self, styles: Mapping[str, Any], names: Collection[str]) -> list[str]:
        label = self._names.label
        return [n for n, s in styles.items() if label(n) in names or s.label in names]


@dataclass
class _Entry:
    """A value that is mapped to colour somewhere in the figure."""

    # The panels and legends in which it must be told from the others.
    places: set[Any] = field(default_factory=set)
    # What its role or the user's scale has fixed already.
    fixed: dict[str, Any] = field(default_factory=dict)
    user_colored: bool = False
    # Whether its line type is taken by another column.
    dashes_taken: bool = False
    is_area: bool = False
    # Whether its look is the same in every figure of a paper.
    is_of_paper: bool = False


def assign_looks(plots: Sequence[ggplot], own_legends: Collection[ggplot] = ()) -> None:
    """Colour built plots. `own_legends` are those with a legend in each panel."""
    by_style = grouped(plots, lambda p: (style_of(p).palette, style_of(p).options))
    for members in by_style.values():
        entries, paper = defaultdict[str, _Entry](_Entry), dict[str, Look]()
        dashes = not _have_noisy_series(members)
        for plot in members:
            paper |= _RoleBook(plot).paper_looks(dashes)
            _collect(plot, plot in own_legends, entries, paper)
        reserved = [look.color for look in paper.values()]
        looks = _choose(entries, style_of(members[0]), dashes, reserved)
        for plot in members:
            _replace_hues(plot, looks)
            if has_style(plot):
                _restyle_stock_layers(plot)
            _give_looks(plot, looks)


def color_levels(plot: ggplot) -> list[str]:
    """The values that are mapped to a discrete colour or fill, in legend order."""
    names = (str(level) for _, levels in _color_scales(plot) for level in levels)
    return list(dict.fromkeys(names))


def check_roles(plots: Sequence[ggplot]) -> None:
    """Refuse a role for a series that is in none of these built plots."""
    known = [name for plot in plots for name in color_levels(plot)]
    for plot in plots:
        for series in (s for part in rlgg_layers(plot) for s in part.result.series):
            known += sorted(_role_names(series, plot))
    for name in {name for plot in plots for name in Roles.of(plot).given}:
        if not any(Names.of(plot).label(name) in known for plot in plots):
            raise InputError(
                f"scale_role() names {name!r}, which is not a series of this figure. "
                f"{suggest(name, dict.fromkeys(known))}"
            )


def _role_names(series: Series, plot: ggplot) -> set[str]:
    """With several colours, roles follow the legend. With one, any name will do."""
    if len(color_levels(plot)) > 1:
        return {series.name, *map(str, series.aesthetics.values())}
    return series.names


def _have_noisy_series(plots: Sequence[ggplot]) -> bool:
    """Whether dashes would blur a third of some series' lines."""
    verdicts = defaultdict(list)
    for plot in plots:
        # A stock geom has no markers to put in their place.
        own = (part for part in curve_layers(plot) if not part.is_stock)
        for panel in (panel for part in own for panel in part.result.panels):
            scale = plot.layout.get_scales(panel.number).y
            lines = {s: on_scale(scale, s.curve.y) for s in panel.series if s.curve}
            for series, is_noisy in blurs_dashes(lines).items():
                verdicts[series.color_name].append(is_noisy)
    return any(3 * sum(own) >= len(own) for own in verdicts.values())


def _collect(
    plot: ggplot, own_legends: bool, entries: dict[str, _Entry], paper: dict[str, Look]
) -> None:
    book, levels = _RoleBook(plot), color_levels(plot)
    for name in levels:
        entry, method = entries[name], book.in_paper(name)
        entry.fixed |= vars(paper[method[0]]) if method else book.fixed([name])
        entry.is_of_paper |= bool(method)
        entry.places |= set() if own_legends else {_SHARED_LEGEND}
    for scale, own in _color_scales(plot):
        for level, color in zip(own, scale.map(own), strict=True):
            if isinstance(color, str | tuple) and not _is_default(scale):
                entry = entries[str(level)]
                entry.fixed["color"], entry.user_colored = color, True
    by_stock_layers = set(levels)
    for part in rlgg_layers(plot):
        for series in (s for s in part.result.series if s.color_name in entries):
            entry = entries[str(series.color_name)]
            by_stock_layers -= {series.color_name}
            entry.places.add((id(plot), series.panel))
            entry.is_area |= part.draws_areas and not series.is_total
            entry.dashes_taken |= "linetype" in series.aesthetics
            if len(levels) == 1:
                entry.fixed = book.fixed(series.names) | entry.fixed
    for name in by_stock_layers:
        entries[name].places |= {(id(plot), p) for p in plot.layout.layout["PANEL"]}


def _choose(
    entries: dict[str, _Entry], style: Style, dashes: bool, reserved: Sequence[str] = ()
) -> dict[str, Look]:
    """Colours first, and then dashes and markers where the colours leave a doubt."""
    uses, looks = Counter(reserved), dict[str, Look]()
    taken = [entry.fixed.get("marker") for entry in entries.values()]
    free = [marker for marker in MARKERS if marker not in taken] or MARKERS
    unmarked = (name for name in entries if "marker" not in entries[name].fixed)
    markers = dict(zip(unmarked, cycle(free), strict=False))

    def in_turn(part: str) -> Iterator[tuple[str, _Entry, dict[str, _Entry]]]:
        """Each entry, and the earlier ones that share a panel or legend with it."""
        # What a role has fixed goes first, so that the rest can keep clear of it.
        order = sorted(entries.items(), key=lambda item: part not in item[1].fixed)
        for at, (name, entry) in enumerate(order):
            yield name, entry, {n: e for n, e in order[:at] if e.places & entry.places}

    for name, entry, beside in in_turn("color"):
        color = entry.fixed.get("color") or _free_color(beside, looks, uses, style)
        uses[color] += 1
        looks[name] = replace(Look(color, marker=markers.get(name, "o")), **entry.fixed)
    for name, entry, beside in in_turn("linetype"):
        if entry.is_of_paper and entry.dashes_taken:
            looks[name] = replace(looks[name], linetype="solid")
        is_free = entry.dashes_taken or not entry.is_of_paper
        if is_free and (not entry.user_colored or style.options.greyscale):
            rivals = [looks[n] for n, e in beside.items() if e.is_area == entry.is_area]
            looks[name] = _set_apart(looks[name], entry, rivals, style, dashes)
    return looks


def _free_color(
    rivals: dict[str, _Entry], looks: dict[str, Look], uses: Counter[str], style: Style
) -> str:
    """The palette's first colour among those that are least in the way."""
    beside = Counter(looks[name].color for name in rivals)
    reserved = [e.fixed["color"] for e in rivals.values() if "color" in e.fixed]

    def is_near(color: str, role: Any) -> bool:
        distance = _CLEAR_OF_A_ROLE if role in style.palette else TELLABLE_DISTANCE
        return _confusable(color, role, distance)

    def cost(color: str) -> tuple[int, bool, int]:
        return beside[color], any(is_near(color, r) for r in reserved), uses[color]

    return min(style.palette, key=cost)


def _set_apart(
    look: Look, entry: _Entry, rivals: list[Look], style: Style, dashes: bool
) -> Look:
    """Add dashes, and then markers, where colour alone does not tell series apart."""
    rivals = [rival for rival in rivals if abs(rival.alpha - look.alpha) < 0.3]
    of_its_color = [rival for rival in rivals if _confusable(rival.color, look.color)]
    linetypes: Sequence[Any] = LINETYPES[: 8 if entry.is_area else 6]
    if entry.dashes_taken or "linetype" in entry.fixed or not (dashes or entry.is_area):
        linetypes = [look.linetype]
    # Areas have hatches but no markers.
    markers = [None] if entry.is_area else [None, look.marker, *MARKERS]
    # Once every pattern is taken in greyscale, colour has to serve after all.
    for alike in (rivals if style.options.greyscale else of_its_color, of_its_color):
        taken = {(r.linetype, r.marker if r.marked else None) for r in alike}
        for marker, linetype in product(markers, linetypes):
            if (linetype, marker) not in taken:
                look = replace(look, linetype=linetype)
                return replace(look, marker=marker, marked=True) if marker else look
    return look


def _confusable(first: Any, second: Any, distance: float = TELLABLE_DISTANCE) -> bool:
    return confused_under(to_rgb(first), to_rgb(second), distance) is not None


def _give_looks(plot: ggplot, by_name: dict[str, Look]) -> None:
    style = style_of(plot)
    book, looks = _RoleBook(plot), {}
    for part in rlgg_layers(plot):
        for series, mapped in part.mapped_looks():
            look = by_name.get(series.color_name or "") or part.plain_look(style)
            role = book.fixed(_role_names(series, plot))
            look = with_aesthetics(replace(look, **role), mapped, style)
            if "fill" in series.aesthetics and pd.isna(mapped.get("color")):
                look = replace(look, color=look.area_color)
            looks[series] = look
    for part in rlgg_layers(plot):
        part.take_looks(Looks(style, looks), plot)


def _color_scales(plot: ggplot) -> Iterator[tuple[scale_discrete, list[Any]]]:
    """The discrete scales of colour and fill that have levels, each with those."""
    for name in ("color", "fill"):
        scale = plot.scales.get_scales(name)
        if not isinstance(scale, scale_discrete) or scale.is_empty():
            continue
        if levels := [level for level in scale.final_limits if not pd.isna(level)]:
            yield scale, levels


def _is_default(scale: scale_discrete) -> bool:
    """Whether a scale has plotnine's default hues, or rlgg's in their place."""
    if type(scale) not in (scale_color_discrete, scale_fill_discrete):
        return False
    return not isinstance(scale.palette, hue_pal) or scale.palette == hue_pal()


def _replace_hues(plot: ggplot, looks: Mapping[str, Look]) -> None:
    """Replace plotnine's default hues, in the scales and in the layers' rows."""
    for scale, levels in _color_scales(plot):
        if not _is_default(scale):
            continue
        new = {level: looks[str(level)].color for level in levels}
        swaps = dict(zip(scale.map(levels), new.values(), strict=True))
        compat.set_palette(scale, new)
        for part in plot.layers:
            for name in {"color", "fill"} & set(part.data) & set(part.mapping):
                part.data[name] = [swaps.get(color, color) for color in part.data[name]]


def _restyle_stock_layers(plot: ggplot) -> None:
    style = style_of(plot)
    for part in plot.layers:
        if isinstance(part, Layer) and not part.is_stock:
            continue
        geom, defaults = part.geom, dict[str, Any]()
        unset = geom.DEFAULT_AES.keys() - part.mapping.keys() - geom.aes_params.keys()
        for name, ink in (("color", style.colors.text), ("fill", style.colors.muted)):
            if name in unset and geom.DEFAULT_AES[name] in _STOCK_INKS:
                defaults[name] = ink
            elif name in unset and geom.DEFAULT_AES[name] == "white":
                defaults[name] = style.colors.background
        if isinstance(geom, geom_text) and "size" in unset:
            defaults["size"] = style.sizes.small
        part.data = part.data.assign(**defaults)
        # The legend's keys take their unmapped values from here.
        geom.DEFAULT_AES = geom.DEFAULT_AES | defaults
