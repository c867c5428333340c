"""Flags, and the notations in their values: `50k`, `0:1`, `8x3` and `NAME=VALUE`."""

import functools
import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NoReturn, TypeAlias

import typer

from ..errors import InputError

# The values of a flag that may be repeated.
Texts: TypeAlias = list[str] | None
Range = tuple[float | None, float | None]

_EXPONENTS = {"k": 3, "K": 3, "M": 6, "B": 9}
MOST_INCHES = 100


def flag(metavar: str, help: str, default: Any = None, **options: Any) -> Any:
    """An option, which takes its parameter's name. A switch has an empty metavar."""
    options["show_default"] = False  # Most defaults mean "not given".
    return typer.Option(default, metavar=metavar, help=help, **options)


def panel(title: str) -> Callable[..., Any]:
    """`flag`, for options that stand together under a title in the help."""
    return functools.partial(flag, rich_help_panel=title)


JSON = flag("", "Print JSON, for scripts.", False)


def refuse(flag: str, text: str, wanted: str) -> NoReturn:
    raise InputError(f"{flag} {text!r} is not {wanted}.")


def as_number(text: str) -> float | None:
    """The finite number that a text spells, if any: `50` is an int, `50.0` a float."""
    exponent = _EXPONENTS.get(text[-1:], 0)
    try:
        value = float(Decimal(text[:-1] if exponent else text).scaleb(exponent))
    except (ArithmeticError, ValueError):
        return None
    if not math.isfinite(value):
        return None
    is_whole = value.is_integer() and abs(value) < 1e15
    return int(value) if is_whole and (exponent or "." not in text) else value


def number(flag: str, text: str) -> float:
    if (value := as_number(text)) is None:
        refuse(flag, text, "a number, such as 0.4 or 50k")
    return value


def number_or_word(text: str) -> float | str | None:
    """For arguments such as `smooth=`, whose words the library checks."""
    value = as_number(text)
    return or_none(text) if value is None else value


def or_none(text: str | None) -> str | None:
    return None if text == "none" else text


def one_or_list(items: Sequence[Any] | None) -> Any:
    """The only item, a list of several, or None for none."""
    return None if not items else items[0] if len(items) == 1 else list(items)


def gathered(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Each name's value, or its list of them."""
    found: dict[str, list[Any]] = {}
    for name, value in pairs:
        found.setdefault(name, []).append(value)
    return {name: one_or_list(own) for name, own in found.items()}


def pairs(
    flag: str, texts: Texts, example: str, names: Container[str] | None = None
) -> Iterator[tuple[str, str]]:
    """Each `NAME=VALUE`, split after the longest name, or else at the first `=`."""
    for text in texts or ():
        if not (cuts := [at for at, letter in enumerate(text) if letter == "="]):
            refuse(flag, text, f"a pair such as {example}")
        named = [at for at in cuts if names is None or text[:at] in names]
        cut = max(named, default=cuts[0])
        yield text[:cut], text[cut + 1 :]


def ranges(flag: str, texts: Texts, open_ended: bool = True) -> list[tuple[str, Range]]:
    """Each `PANEL=LOW:HIGH`. What is left out is "" for a panel and None for an end."""
    found = []
    for text in texts or ():
        name, _, both = text.rpartition("=")
        start, colon, end = both.partition(":")
        if not colon or not (open_ended or (start and end)):
            refuse(flag, text, "a range such as 0:1")
        low, high = (number(flag, side) if side else None for side in (start, end))
        if low is not None and high is not None and low >= high:
            refuse(flag, text, "a rising range such as 0:1")
        found.append((name, (low, high)))
    if "" in dict(found) and len(dict(found)) > 1:
        raise InputError(f"{flag} names a panel only at times. Do so always or never.")
    return found


def inches(flag: str, text: str) -> tuple[float, float]:
    """`8x3`, as a width and a height."""
    width, _, height = text.lower().replace("×", "x").partition("x")
    size = as_number(width) or 0, as_number(height) or 0
    if not all(1 <= side <= MOST_INCHES for side in size):
        refuse(flag, text, f"a size such as 8x3, in inches from 1 to {MOST_INCHES}")
    return size
