"""Drawn text: its fonts, its measure and wrapping, and its formulas."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any
from unicodedata import category

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from ...errors import InputError, listed, warn
from ..compat.figures import measurer

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Where a line may break, from the best place to the worst.
_AT_SPACES, _AT_SEPARATORS = r"(?<= )(?! )", r"(?<=[/_-])"
_AT_CAPITALS, _ANYWHERE = r"(?<=[a-z])(?=[A-Z])", r"(?<=.)(?=\S)"
# The first of the characters that stand for formulas while a text is wrapped.
_PRIVATE_USE = 0x100000
_FORMULA = re.compile(r"(?<!\\)\$.*?(?<!\\)\$")
# matplotlib's parser recurses, and runs out of stack at about twice this depth.
_DEEPEST_FORMULA = 10
# The faces for which matplotlib ships a whole set of maths fonts.
_FONT_SETS = {
    "DejaVu Sans": "dejavusans",
    "DejaVu Serif": "dejavuserif",
    "STIXGeneral": "stix",
    "CMU Serif": "cm",
}
_DEFAULT = "DejaVu Sans"
# matplotlib's Computer Modern has TeX's encoding, with other glyphs in these places.
_TEX_FACE, _TEX_BOLD, _WRONG_IN_TEX = "cmr10", "cmb10", frozenset('_<>{}|\\"^~`')


def em_of(text: Any) -> float:
    """The size of a drawn text, in pixels."""
    return float(text.get_fontsize()) * text.figure.dpi / 72


def extent_of(artist: Any) -> Any:
    """The box of a drawn text or legend, in pixels."""
    return artist.get_window_extent(measurer(artist.figure.dpi))


def longest_word(text: Text) -> float:
    """The pixels that the widest unbreakable part of a text takes."""
    masked, _, width_of = _masked(text)
    return max(map(width_of, re.split(rf"\s|{_AT_SEPARATORS}", masked)))


def _masked(text: Any) -> tuple[str, dict[int, str], Callable[[str], float]]:
    """Words with one character for each formula, the formulas, and their measure."""
    words, font = unwrapped(text), text.get_fontproperties().copy()
    formulas = dict(enumerate(_formulas_of(text, words), start=_PRIVATE_USE))
    for code, formula in formulas.items():
        words = words.replace(formula, chr(code))

    def width_of(line: str) -> float:
        whole = line.translate(formulas)
        return _width(whole, font, whole != line, text.figure.dpi)

    return words, formulas, width_of


@lru_cache(4096)
def _width(line: str, font: FontProperties, is_maths: bool, dpi: float) -> float:
    return measurer(dpi).get_text_width_height_descent(line, font, is_maths)[0]


def printable(text: str) -> str:
    """A text without control characters, which no font has and SVG forbids."""
    return _CONTROLS.sub(" ", text)


def wrap(text: str, room: float, width_of: Callable[[str], float]) -> str:
    """Break lines at spaces, or else after a key's separators, or else anywhere."""
    lines = printable(text).split("\n")
    return "\n".join(part for line in lines for part in _broken(line, room, width_of))


def _broken(line: str, room: float, width_of: Callable[[str], float]) -> list[str]:
    if width_of(line) <= room:
        return [line]
    pieces = [line]
    for boundary in (_AT_SPACES, _AT_SEPARATORS, _AT_CAPITALS, _ANYWHERE):
        finer: list[str] = []
        for piece in pieces:
            is_long = width_of(piece.rstrip()) > room
            finer += re.split(boundary, piece) if is_long else [piece]
        pieces = finer
    filled = _fill(pieces, room, width_of)
    # Even lines read better than a full one and a lone word.
    even = min(1.15 * width_of(line) / len(filled), room)
    return min(_fill(pieces, even, width_of), filled, key=len)


def _fill(
    pieces: list[str], room: float, width_of: Callable[[str], float]
) -> list[str]:
    lines = [""]
    for piece in pieces:
        if width_of((lines[-1] + piece).rstrip()) > room:
            lines = [*(lines if lines[-1].strip() else lines[:-1]), ""]
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def unwrapped(text: Text) -> str:
    """A drawn text's words as they were before `wrap_artist`."""
    before, after = getattr(text, "rlgg_wrapping", ("", None))
    return before if after == text.get_text() else text.get_text()


def wrap_artist(text: Any, room: float) -> None:
    """Wrap a drawn text to a length in pixels, whatever it was wrapped to before."""
    masked, formulas, width_of = _masked(text)
    wrapped = wrap(masked, room, width_of).translate(formulas)
    text.rlgg_wrapping = unwrapped(text), wrapped
    text.set_text(wrapped)
    # STIXGeneral's own spacing is very loose. On one line it is kept, since with a
    # number matplotlib moves the baseline by the letters' heights.
    if "\n" in wrapped and getattr(text, "get_linespacing", str)() == "normal":
        text.set_linespacing(1.2)


def maths_params(family: str) -> dict[str, Any]:
    """matplotlib's settings for maths in a face. STIX gives the symbols it lacks."""
    if family in _FONT_SETS:
        return {"mathtext.fontset": _FONT_SETS[family]}
    fonts = {}
    for name in ("rm", "it", "bf", "bfit"):
        font = FontProperties(family=[family])
        font.set_style("italic" if "it" in name else "normal")
        font.set_weight("bold" if "bf" in name else "normal")
        fonts[name] = font.get_fontconfig_pattern()
    others = {"fontset": "custom", "fallback": "stix", "cal": "cmsy10"}
    return {f"mathtext.{name}": value for name, value in (fonts | others).items()}


def _formulas_of(text: Text, words: str) -> list[str]:
    """The formulas that a text would set: those on a line with paired dollar signs."""
    return [
        formula
        for line in words.split("\n")
        if text.get_parse_math() and (line.count("$") - line.count(r"\$")) % 2 == 0
        for formula in _FORMULA.findall(line)
    ]


def plain_part(text: Text) -> str:
    """A drawn text without the formulas that it sets as maths."""
    words = text.get_text()
    for formula in _formulas_of(text, words):
        words = words.replace(formula, "")
    return words


def check_formulas(text: Text) -> None:
    """Refuse a formula that cannot be set, before matplotlib fails on it."""
    for formula in _formulas_of(text, text.get_text()):
        brackets = re.findall(r"\\left\b|\\right\b|(?<!\\)[{}]", formula)
        depths = accumulate(1 if b in ("{", r"\left") else -1 for b in brackets)
        reason = f"it is nested more than {_DEEPEST_FORMULA} deep"
        try:
            if max(depths, default=0) <= _DEEPEST_FORMULA:
                MathTextParser("path").parse(formula, prop=text.get_fontproperties())
                continue
        except (ValueError, RecursionError) as error:
            reason = str(error).strip().splitlines()[-1].split(": ", 1)[-1]
        raise InputError(
            f"The text '{text.get_text()}' has a formula that matplotlib cannot set: "
            f"{reason.partition('  (at')[0]}. Correct it, or write \\$ for a dollar."
        )


def first_installed(families: Sequence[str]) -> str:
    """The first family that is installed, and that is right for any text."""
    for name in families:
        if name in _installed() and name != _TEX_FACE:
            return name
    warn(
        f"None of the fonts {listed(families)} is installed, so {_DEFAULT} is used. "
        "Install one, and delete matplotlib's font cache so that it is found."
    )
    return _DEFAULT


class Typefaces:
    """Gives a figure's texts the fonts that draw all their characters."""

    def __init__(self, words: Iterable[str], preferred: Sequence[str]) -> None:
        self.missing: set[str] = set()
        usable = [name for name in preferred if name in _installed()]
        is_tex = usable[:1] == [_TEX_FACE]
        suits_tex = is_tex and _WRONG_IN_TEX.isdisjoint("".join(words))
        self._stands_for_tex = usable[1:2] if suits_tex else None

    def apply(self, text: Text) -> None:
        text.set_text(printable(text.get_text()))
        families, missing = list(text.get_fontfamily()), missing_in(text)
        if families == self._stands_for_tex:
            is_bold = text.get_fontweight() == "bold"
            families.insert(0, _TEX_BOLD if is_bold else _TEX_FACE)
            text.set(fontweight="normal", math_fontfamily="cm")
        for family, path in _installed().items():
            if missing and missing & _characters_in(path):
                families.append(family)
                missing -= _characters_in(path)
        self.missing |= missing
        text.set_fontfamily(families)
        check_formulas(text)

    def report(self) -> None:
        if self.missing:
            warn(
                f"No installed font has {listed(sorted(self.missing))}, so PNG and PDF "
                "show boxes there. Install a font that does, such as Noto Sans CJK or "
                "Noto Emoji (Debian: fonts-noto), and delete matplotlib's font cache."
            )


def missing_in(text: Text) -> set[str]:
    """The characters of a text that none of its fonts has."""
    # Control and format characters, such as a joiner, do not show.
    missing = {c for c in plain_part(text) if category(c) not in ("Cc", "Cf")}
    font = text.get_fontproperties().copy()
    for family in text.get_fontfamily():
        font.set_family(family)
        missing = missing and missing - _characters_in(findfont(font))
    return missing


def is_embeddable(text: Text) -> bool:
    """Whether a PDF can hold a text's fonts. matplotlib mislabels CFF ones."""
    installed = _installed()
    files = (installed[name] for name in text.get_fontfamily() if name in installed)
    return not any(map(_has_cff_shapes, files))


def _installed() -> dict[str, str]:
    """Each family's plainest file, in the order in which they serve as fallbacks."""
    return _plainest_files(len(fontManager.ttflist))


@cache
def _plainest_files(font_count: int) -> dict[str, str]:
    fonts = sorted(
        fontManager.ttflist,
        key=lambda font: (font.style == "normal", font.weight in (400, "normal")),
    )
    files = {font.name: font.fname for font in fonts}
    # "Last Resort" claims every character, and draws a box for each.
    names = sorted(name for name in files if "LastResort" not in name.replace(" ", ""))
    return {name: files[name] for name in (_DEFAULT, "STIXGeneral", *names)}


@cache
def _has_cff_shapes(path: str) -> bool:
    from fontTools.ttLib import TTFont

    with TTFont(path, fontNumber=0, lazy=True) as font:
        return "glyf" not in font


@cache
def _characters_in(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, get_font(path).get_charmap()))
    except (OSError, RuntimeError):
        return frozenset()
