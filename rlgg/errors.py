"""The one error and the one warning that rlgg gives about its input."""

from __future__ import annotations

import difflib
import inspect
import re
import warnings
from collections.abc import Collection, Iterable
from typing import TypeVar

T = TypeVar("T")

_LOGIN = re.compile(r"(?<=://)[^\s/]*@|(?<=://)[^\s/:@]+:(?![0-9]+/)[^\s@]*@")
# A tracker's query is a filter; any other may hold a signature or a token.
_QUERY = re.compile(
    r"\b((?!wandb|mlflow)[a-z][a-z0-9]*://[^\s?]*)\?[^\s'\"=/]*=[^\s'\"]*"
)


class InputError(ValueError):
    """Input that rlgg cannot use. The message names the cause and the fix.

    Examples
    --------
    >>> try:
    ...     rl.read("no/such/folder")
    ... except rl.InputError:
    ...     print("nothing to read")
    nothing to read
    """

    __module__ = "rlgg"


class SetupError(InputError):
    """A missing package or a refused login, which waiting for logs will not mend."""


class DataWarning(UserWarning):
    """Something in the data was skipped or set aside, or is seldom meant.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", rl.DataWarning)
    ...     runs = rl.tidy({"reward": [0.1, 0.4]})
    """

    __module__ = "rlgg"


def warn(message: str) -> None:
    """Give a DataWarning that points at the user's own line."""
    level, frame = 1, inspect.currentframe()
    while frame is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("rlgg", "plotnine"):
            break
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)


def warn_of_each(notes: list[str], most: int = 10) -> None:
    """Give a DataWarning for each of the first notes, and one that counts the rest."""
    for note in notes[:most]:
        warn(note)
    if rest := notes[most:]:
        warn(f"There are {len(rest):,} more such warnings. The last: {rest[-1]}")


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, and count those that do not fit."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def suggest(name: object, known: Iterable[object]) -> str:
    """One sentence that offers the known names nearest to a wrong one."""
    wrong = str(name).casefold()
    by_folded = {str(option).casefold(): str(option) for option in known}
    near = difflib.get_close_matches(wrong, by_folded, n=3, cutoff=0.6)
    near += [option for option in by_folded if wrong in option and option not in near]
    if near:
        return f"Did you mean {listed((by_folded[n] for n in near), most=5)}?"
    if by_folded:
        return f"Choose from {listed(by_folded.values())}."
    return "There are none to choose from."


def check_names(
    argument: str, names: Iterable[object], known: Collection[object], kind: str
) -> None:
    """Refuse a name in an argument that is not among the known ones."""
    for name in names:
        if name not in known:
            raise InputError(
                f"{argument}= names {name!r}, which is no {kind}. "
                f"{suggest(name, known)}"
            )


def one_of(argument: str, value: T, choices: Iterable[object]) -> T:
    """Return an argument's value if it is among its choices."""
    choices = list(choices)
    if not any(type(value) is type(c) and value == c for c in choices):
        options = ", ".join(map(repr, choices))
        raise InputError(f"{argument}={value!r} is not known. Use one of {options}.")
    return value


def without_secrets(text: str) -> str:
    """Text whose URLs have no user, password or query."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))
