"""Printing results, and errors and warnings as short lines that speak of flags.

Names from logs stay text: no markup or control character acts.
"""

import json
import math
import os
import re
import shlex
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any, TextIO

import typer

from ..errors import DataWarning, InputError

# Some scripts and emoji need these, though Python does not call them printable.
_JOINERS = "\u200c\u200d"


def say(line: str = "", style: str = "") -> None:
    """Print a line of the result."""
    _write(sys.stdout, line, style)


def tell(line: str, style: str = "") -> None:
    """Print a line about the work, apart from the result."""
    _write(sys.stderr, line, style)


def tell_written(paths: Iterable[object]) -> None:
    """Name the new files to a person. A script hears nothing."""
    if sys.stderr.isatty():
        tell(f"Wrote {', '.join(map(str, paths))}", "dim")


def say_table(rows: Sequence[Mapping[str, Any]], right: Collection[str]) -> None:
    """Print aligned columns under their keys. No cell is ever cut short or wrapped."""
    from rich.cells import cell_len

    columns = []
    for name in rows[0]:
        cells = [_visible(name), *(_cell_text(row[name]) for row in rows)]
        width = max(map(cell_len, cells))
        pad = str.rjust if name in right else str.ljust
        columns.append([pad(c, width + len(c) - cell_len(c)) for c in cells])
    for number, line in enumerate(zip(*columns, strict=True)):
        say("  ".join(line).rstrip(), "" if number else "bold")


def say_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    strict = json.loads(json.dumps(document), parse_constant=lambda _: None)
    print(json.dumps(strict, indent=2), flush=True)


def number_text(value: float) -> str:
    """A measured value to four digits, or a whole or large one in full."""
    is_whole = abs(value) >= 1000 or float(value).is_integer()
    return f"{value:,.0f}" if is_whole and abs(value) < 1e15 else f"{value:.4g}"


def range_text(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(map(number_text, (low, high))))


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return _visible(value)
    return "–" if math.isnan(value) else number_text(value)


def _visible(text: str) -> str:
    shown = (c if c.isprintable() or c in _JOINERS else repr(c)[1:-1] for c in text)
    return text if text.isprintable() else "".join(shown)


def _write(stream: TextIO, line: str, style: str) -> None:
    encoding = stream.encoding or "utf-8"
    line = _visible(line).encode(encoding, "backslashreplace").decode(encoding)
    if style and stream.isatty():
        from rich.console import Console

        Console(file=stream).out(line, style=style, highlight=False)
    else:
        print(line, file=stream, flush=True)


# Python arguments whose flag has another name.
_FLAGS = {f"{name}s": name for name in ("label", "metric", "panel", "weight")}
_FLAGS |= {"components": "metric", "score": "metric"}
# A flag is the only way to reach these calls from the command line.
_OPENINGS = {r"scale_role\(\)": "--role", "where= asks for series": "--values-on names"}
# Quoted text is the user's own, and is matched only so that it is passed over.
_ARGUMENT = re.compile(
    r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """
    r"""|(?<![^ (])(?P<name>[a-z_]+)=(?:(?P<value>None\b|(?=[-\d'"({\[]))|(?!\w))""",
    re.VERBOSE,
)
_QUOTED_OR_NUMBER = re.compile(r"('[^']*')|\d[\d,.]*")
_CLOSED_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.


@contextmanager
def plain_problems(flags: Mapping[str, Any]) -> Iterator[None]:
    """Print each warning once, and exit on a user's mistake but not on a bug."""
    seen = set()

    def show(message: Warning | str, *details: object, **more: object) -> None:
        text = str(message)
        # Under --watch, the counts in a warning grow and do not make it a new one.
        kind = _QUOTED_OR_NUMBER.sub(r"\1", text) if flags.get("watch") else text
        if kind not in seen:
            seen.add(kind)
            tell(f"Warning: {in_flags(text, flags)}", "yellow")

    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = show
        try:
            yield
        except BrokenPipeError:
            # Python flushes again at exit, which must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_CLOSED_PIPE) from None
        except Exception as error:
            if (message := message_of(error)) is None:
                raise
            tell(f"Error: {in_flags(message, flags)}", "red")
            raise typer.Exit(1) from None


def in_flags(message: str, flags: Collection[str]) -> str:
    """A library message on one line, with `--color 'x'` in the place of `color='x'`."""

    def reword(match: re.Match[str]) -> str:
        name = _FLAGS.get(match["name"], match["name"])
        if name not in flags:
            return match[0]
        value = "" if match["value"] is None else " " + match["value"].lower()
        return f"--{name.replace('_', '-')}{value}"

    for opening, words in _OPENINGS.items():
        message = re.sub(f"^{opening}", words, message)
    if "where" in flags:
        message = re.sub(r"\bwhere=\{'([^']+)': '([^']+)'\}", _where_flag, message)
    message = message.replace("give read_samples a score=", "give score=")
    return _ARGUMENT.sub(reword, re.sub(r"\s*\n\s*", " ", message.strip()))


def _where_flag(match: re.Match[str]) -> str:
    return "--where " + shlex.quote(f"{match[1]}={match[2]}")


def message_of(error: Exception) -> str | None:
    """What to tell the user of an error; None if it is a bug."""
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Read less, with --metric or fewer runs."
    if isinstance(error, BrokenExecutor):
        return "A reading process died, perhaps for lack of memory. Use fewer --jobs."
    plotnine = sys.modules.get("plotnine.exceptions")
    if plotnine and isinstance(error, plotnine.PlotnineError):
        return error.message
    return None
