"""Finding installed fonts for a theme, and for every character in a figure."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text

from ...errors import listed, warn
from .text import check_formulas, plain_part, printable

_DEFAULT = "DejaVu Sans"
# matplotlib's Computer Modern has TeX's encoding, with other glyphs in these places.
_TEX_FACE, _TEX_BOLD, _WRONG_IN_TEX = "cmr10", "cmb10", frozenset('_<>{}|\\"^~`')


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
        suits_tex = usable[:1] == [_TEX_FACE] and _WRONG_IN_TEX.isdisjoint(
            "".join(words)
        )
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
    missing = {
        c for c in plain_part(text) if unicodedata.category(c) not in ("Cc", "Cf")
    }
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
