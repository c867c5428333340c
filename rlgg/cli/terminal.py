"""Printing. Names from logs stay text: no markup or control character acts."""

import json
import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TextIO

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


def say_table(rows: Sequence[Mapping[str, str]], right: Collection[str] = ()) -> None:
    """Print aligned columns under their keys. No cell is ever cut short or wrapped."""
    from rich.cells import cell_len

    header = list(rows[0])
    lines = [
        [_visible(cell) for cell in cells]
        for cells in (header, *(row.values() for row in rows))
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, cells in enumerate(lines):
        padded = []
        for name, cell, width in zip(header, cells, widths, strict=True):
            gap = " " * (width - cell_len(cell))
            padded.append(gap + cell if name in right else cell + gap)
        say("  ".join(padded).rstrip(), "" if number else "bold")


def say_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    print(json.dumps(_finite(document), indent=2), flush=True)


def say_code(source: str) -> None:
    """Print Python source, which is UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.write(source.encode())
    sys.stdout.buffer.flush()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number_text(value: float) -> str:
    """A measured value to four digits, or a whole or large one in full."""
    is_whole = abs(value) >= 1000 or float(value).is_integer()
    return f"{value:,.0f}" if is_whole and abs(value) < 1e15 else f"{value:.4g}"


def range_text(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(map(number_text, (low, high))))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _visible(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _JOINERS else repr(c)[1:-1] for c in text
    )


def _write(stream: TextIO, line: str, style: str) -> None:
    encoding = stream.encoding or "utf-8"
    line = _visible(line).encode(encoding, "backslashreplace").decode(encoding)
    if style and stream.isatty():
        from rich.console import Console

        Console(file=stream).out(line, style=style, highlight=False)
    else:
        print(line, file=stream, flush=True)
