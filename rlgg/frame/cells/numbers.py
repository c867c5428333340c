"""Numbers as people and programs spell them."""

from __future__ import annotations

import re

BLANKS = frozenset(
    ["", "-", "--", "–", "—", "?", "n/a", "na", "<na>", "#n/a", "none", "null", "nil"]
)
MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}

_WORDS = {"true": 1.0, "false": 0.0, "∞": float("inf"), "-∞": float("-inf")}
_PLAIN = re.compile(
    r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf|infinity)"
)
# How numpy and PyTorch print a scalar: np.float64(0.5), tensor(0.5, device='cuda:0').
_WRAPPED = re.compile(r"(?:np\.\w+|tensor|array)\(\[?([^,()\[\]]+)\]?(?:, ?\w+=.*)?\)")
_BOXED = re.compile(r"\[+ *([^,\[\] ]+) *\]+|\(([^,()]+),\)")  # [1.5] or (1.5,).
# How accountants write a negative number: (1.5) and 1.5-.
_OWED = re.compile(r"\(([0-9][^()]*)\)|([0-9][^-]*)-")
_TO_ASCII = {0x2212: "-", **{code + 0xFEE0: chr(code) for code in range(33, 127)}}
_GAPS = " '\u2019\u00a0\u202f\u2009"


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{3}})+"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    return re.compile(
        rf"([+-]?)(?=[{decimal}]?[0-9])({grouped}{lakhs}|[0-9]*)"
        rf"(?:[{decimal}]([0-9]*))?(?:e([+-]?[0-9]{{1,4}}))?\s?(%?)"
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def is_blank(text: str) -> bool:
    """Whether a cell says that there is no value."""
    return text.strip().casefold() in BLANKS


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The number that text spells, or None. A percentage is a fraction."""
    if len(text) > 400:
        return None
    text = (text if text.isascii() else text.translate(_TO_ASCII)).strip().lower()
    if _PLAIN.fullmatch(text) and (decimal == "." or "." not in text):
        return float(text)
    if text in _WORDS:
        return _WORDS[text]
    if spelled := _SPELLINGS[decimal].fullmatch(text):
        sign, whole, fraction, exponent, percent = spelled.groups()
        digits = re.sub("[^0-9]", "", whole)
        power = int(exponent or 0) - 2 * bool(percent)
        return float(f"{sign}0{digits}.{fraction or 0}e{power}")
    if inner := _WRAPPED.fullmatch(text) or _BOXED.fullmatch(text):
        return parse_number(inner[inner.lastindex or 0])
    if owed := _OWED.fullmatch(text):
        return parse_number(f"-{owed[1] or owed[2]}", decimal)
    return None
