"""Everything that a theme decides, as plain values, and the files that hold them."""

from __future__ import annotations

import os
import sys
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from matplotlib.colors import is_color_like, to_hex, to_rgba
from plotnine import ggplot

from ...errors import InputError, check_names, listed, suggest
from .. import compat

LegendPlace: TypeAlias = Literal["shared", "panel", "none"]
SIDES = ("top", "bottom", "left", "right")
FORMAT = 1

_PACKAGE = Path(__file__).resolve().parents[2]
# An installed package holds the files; a checkout has them beside it.
THEMES = _PACKAGE / "_themes"
if not THEMES.is_dir():
    THEMES = _PACKAGE.parent / "themes"


class Colors(NamedTuple):
    background: str
    text: str
    muted: str
    axis: str
    grid: str
    reference: str
    span: str


class Fonts(NamedTuple):
    family: tuple[str, ...]
    title_weight: str
    panel_title_weight: str


class Sizes(NamedTuple):
    """Text, lines and markers in points; figures and panels in inches."""

    title: float
    text: float
    small: float
    minimum: float
    line: float
    marker: float
    width: float
    height: float
    panel_width: float
    panel_height: float
    dpi: float


class Options(NamedTuple):
    greyscale: bool
    caption: bool


class SeriesStyle(NamedTuple):
    """What a theme file or `scale_role` says of one series."""

    roles: tuple[str, ...] = ()
    # Fields of a `Look`, which come after the roles'.
    look: Mapping[str, Any] = {}
    label: str | None = None


@dataclass(frozen=True)
class Style:
    palette: tuple[str, ...]
    colors: Colors
    fonts: Fonts
    sizes: Sizes
    options: Options
    roles: Mapping[str, Mapping[str, Any]]
    series: Mapping[str, SeriesStyle] = field(default_factory=dict)
    legend: LegendPlace | None = None
    # Whether `$...$` is set as maths in every text.
    math: bool = False
    # In inches. A page fixes the width; without one, a figure grows with its panels.
    page_width: float | None = None
    page_height: float | None = None

    def __deepcopy__(self, memo: dict[int, object]) -> Style:
        return self


def builtin_themes() -> list[str]:
    """The names that `theme_rl` knows."""
    return sorted(path.stem for path in THEMES.glob("*.toml") if path.stem != "venues")


def load_style(name_or_path: str | os.PathLike[str], **options: bool) -> Style:
    """Read a theme, with all that it extends. `options` replace the default theme's."""
    path = _locate(name_or_path, Path())
    table, *extending = _lineage(path)
    table["options"] |= options
    for own in extending:
        if "palette" in own:
            table = _merged(table, {"roles": _recolored_roles(table, own)})
        table = _merged(table, own)
    series = {name: _as_style(own) for name, own in table.get("series", {}).items()}
    for name, one in series.items():
        check_names(f"{path}: series.{name}.role", one.roles, table["roles"], "role")
    parts: Any = {name: kind(**table[name]) for name, kind in _PARTS.items()}
    return Style(**table | parts | {"series": series})


_load_once = cache(load_style)


def series_style(value: Any, where: str) -> SeriesStyle:
    """Read a role, several, or a table of what `[series]` takes."""
    return _as_style(_checked(value, _SERIES, where))


def _as_style(table: Mapping[str, Any]) -> SeriesStyle:
    look = {key: value for key, value in table.items() if key in _LOOK}
    return SeriesStyle(table.get("role", ()), look, table.get("label"))


def _locate(name_or_path: object, folder: Path) -> Path:
    if name_or_path in builtin_themes():
        return THEMES / f"{name_or_path}.toml"
    if isinstance(name_or_path, str | os.PathLike):
        path = folder / Path(name_or_path).expanduser()
        if path.is_file():
            return path
    raise InputError(
        f"There is no theme {str(name_or_path)!r}. Give the path of a TOML file, or "
        f"one of {listed(builtin_themes())}. For a venue, use theme_paper()."
    )


def _lineage(path: Path, extended_by: tuple[Path, ...] = ()) -> list[dict[str, Any]]:
    """The checked tables of a theme and of all that it extends, the default's first."""
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself. Make it extend 'light'.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 TOML: {error}.") from error
    try:
        if (version := table.pop("format", None)) is None:
            raise InputError(f"the key 'format' is missing. Add `format = {FORMAT}`.")
        if type(version) is not int or version != FORMAT:
            raise InputError(
                f"format = {version!r} is not known to this rlgg, which reads format "
                f"{FORMAT}. Correct the number, or upgrade rlgg."
            )
        parent = table.pop("extends", "light")
        table = _checked(table, _SCHEMA, "")
        if path == THEMES / "light.toml":
            return [table]
        parent_path = _locate(parent, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [*_lineage(parent_path, (*extended_by, path.resolve())), table]


def _recolored_roles(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Roles that had a colour of the palette take the first free ones of a new one."""
    roles = _merged(base["roles"], own.get("roles", {}))
    inherited = [
        name
        for name, look in base["roles"].items()
        if look.get("color") in base["palette"]
        and "color" not in own.get("roles", {}).get(name, {})
    ]
    taken = {look.get("color") for name, look in roles.items() if name not in inherited}
    free = [color for color in own["palette"] if color not in taken]
    return {name: {"color": c} for name, c in zip(inherited, free, strict=False)}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        is_table = isinstance(value, dict)
        merged[key] = _merged(base.get(key, {}), value) if is_table else value
    return merged


class _Rule(NamedTuple):
    """What a value must be: in words and as a test. `read` converts one that passes."""

    wanted: str
    holds: Callable[[Any], object]
    read: Callable[[Any], Any] = lambda value: value


def _checked(value: Any, schema: Any, where: str) -> Any:
    """Convert a value by its schema: a rule, a list of one, or a table of schemas."""
    if schema is _SERIES and not isinstance(value, Mapping):
        value = {"role": value}
    if isinstance(schema, _Rule) and schema.holds(value):
        return schema.read(value)
    if isinstance(schema, list) and isinstance(value, list) and value:
        items = enumerate(value)
        return tuple(_checked(item, schema[0], f"{where}[{i}]") for i, item in items)
    if not (isinstance(schema, dict) and isinstance(value, Mapping)):
        shape = "a list" if isinstance(schema, list) else f"a table, as in [{where}]"
        wanted = getattr(schema, "wanted", shape)
        raise InputError(f"{where} = {value!r} is wrong. Give {wanted}.")
    checked = {}
    for key, item in value.items():
        name = f"{where}.{key}".lstrip(".")
        if key not in schema and "*" not in schema:
            raise InputError(f"the key {name!r} is not known. {suggest(key, schema)}")
        checked[key] = _checked(item, schema.get(key, schema.get("*")), name)
    return checked


def _one_of(*choices: str) -> _Rule:
    return _Rule(f"one of {listed(choices, 20)}", choices.__contains__)


def _names(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _are_names(value: Any) -> bool:
    return all(isinstance(name, str) and name for name in _names(value))


def is_within(value: Any, most: float = sys.float_info.max) -> bool:
    """Whether a value is a number above 0, and no more than `most`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and 0 < value <= most


_SIZE, _WEIGHT = _Rule("a number above 0", is_within), _one_of("normal", "bold")
_FLAG = _Rule("true or false", lambda value: isinstance(value, bool))
_FAMILY = _Rule("a font's name, or a list", lambda v: v and _are_names(v), _names)
_COLOR = _Rule(
    "a colour such as '#0072B2' or 'teal'",
    lambda value: isinstance(value, str) and is_color_like(value),
    lambda value: to_hex(value, keep_alpha=value == "none"),
)
_LOOK = {
    "color": _COLOR,
    "linetype": _one_of("solid", "dashed", "dotted", "dashdot"),
    "marker": _one_of(*"os^v<>PpDdhHX*x+."),
    "alpha": _Rule("a number from 0 to 1", lambda value: is_within(value, 1)),
    "width": _SIZE,
}
_SERIES = _LOOK | {
    "role": _Rule("a role such as 'ours', or a list of roles", _are_names, _names),
    "label": _Rule("a text", lambda value: isinstance(value, str)),
}
_PARTS = {"colors": Colors, "fonts": Fonts, "sizes": Sizes, "options": Options}
_SCHEMA = {
    "palette": [_COLOR],
    "colors": dict.fromkeys(Colors._fields, _COLOR),
    "fonts": dict.fromkeys(Fonts._fields, _WEIGHT) | {"family": _FAMILY},
    "sizes": dict.fromkeys(Sizes._fields, _SIZE),
    "options": dict.fromkeys(Options._fields, _FLAG),
    "roles": {"*": _LOOK},
    "series": {"*": _SERIES},
}


def has_style(plot: ggplot) -> bool:
    """Whether a plot's theme is one of rlgg's."""
    return isinstance(getattr(plot.theme, "style", None), Style)


def style_of(plot: ggplot) -> Style:
    """The style of a plot's theme. Under a stock theme, the default palette."""
    theme: Any = plot.theme
    style = theme.style if has_style(plot) else _load_once("light")
    background = style.colors.background
    for name in ("plot_background", "panel_background"):
        fill = compat.theme_value(theme, name, "facecolor", "none")
        if not compat.is_blank(theme, name) and to_rgba(fill)[3] > 0:
            background = to_hex(fill)
    small = compat.theme_value(theme, "legend_text_legend", "size", style.sizes.small)
    text = to_hex(compat.theme_value(theme, "text", "color", style.colors.text))
    colors = style.colors._replace(background=background, text=text)
    return replace(style, colors=colors, sizes=style.sizes._replace(small=small))
