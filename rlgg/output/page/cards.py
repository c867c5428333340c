"""A figure as the page shows it, with its files and the code that draws it."""

from __future__ import annotations

import base64
import gzip
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from plotnine import ggplot, theme

from ...errors import InputError, without_secrets
from ...grammar.compute.build import build
from ...grammar.page.export import to_bytes
from ...grammar.page.render import render
from ...logs.rollouts import sources_of
from ..save import drawn_numbers, numbers_csv

MEDIA = {
    "png": "image/png",
    "svg": "image/svg+xml",
    "csv": "text/csv",
    "csv.gz": "application/gzip",
}
# The bytes that all figures share for their pictures, and again for their numbers.
ROOM = 1_000_000
# A compressed row of a CSV takes about this many bytes.
ROW_BYTES = 10
# In inches. A figure fills a phone's screen at its own size, so its text can be read.
WIDTH, HEIGHT, LINE = 3.8, 3.0, 0.19
# The letters in a row of a legend, and those that a key takes the room of.
LEGEND_LETTERS, KEY_LETTERS = 50, 7
PNG_DPI = 160
_DATABASE = "sqlite:///"
# A path from its first part that has a field or a star.
_PATTERN = re.compile(r"/[^/]*[{*?].*")


class Download(NamedTuple):
    """A link that saves a file."""

    label: str
    file_name: str
    href: str


class Card(NamedTuple):
    """A figure, which the filter finds by `key`. Its first file is its picture."""

    name: str
    key: str
    downloads: list[Download]
    code: str
    note: str = ""
    is_titled: bool = False  # Whether its picture has its name in it.
    svg: str = ""  # A small chart is part of the page, and not an image in it.


class Sketch(NamedTuple):
    """A plot to be drawn, with its code, its legend, and the rows of its numbers."""

    name: str
    key: str
    plot: ggplot
    code: str
    legend: Sequence[str] = ()
    rows: int = 0
    is_titled: bool = True


def draw_sections(sections: Mapping[str, Sequence[Sketch]]) -> dict[str, list[Card]]:
    """Draw figures, at one size in each section, and within the room of the page."""
    room = ROOM // max(sum(map(len, sections.values())), 1)
    return {
        name: [_draw(one, (WIDTH, max(map(_height, own))), room) for one in own]
        for name, own in sections.items()
    }


def _draw(sketch: Sketch, size: tuple[float, float], room: int) -> Card:
    """A figure of very many lines is smaller as pixels."""
    built = build(sketch.plot + theme(figure_size=size))
    try:
        figure = render(built)
    except InputError:  # Its text leaves no room for the panel.
        if size[0] > 2 * WIDTH:
            raise
        return _draw(sketch, (2 * size[0], 2 * size[1]), room)
    tables = []
    if sketch.rows * ROW_BYTES <= room:
        tables = table_downloads(sketch.name, numbers_csv([drawn_numbers(built)]), room)
    picture, dpi = download(sketch.name, "svg", to_bytes(figure, "svg")), ""
    if len(picture.href) > room:
        pixels = download(sketch.name, "png", to_bytes(figure, "png", dpi=PNG_DPI))
        if len(pixels.href) < len(picture.href):
            picture, dpi = pixels, f", dpi={PNG_DPI}"
    code = f"{sketch.code}\nplot += p9.theme(figure_size={size})\n"
    code += f"rl.save(plot, {picture.file_name!r}, data=True{dpi})"
    note = "" if tables else "Its numbers are too many for this page: run its code."
    files = [picture, *tables]
    return Card(sketch.name, sketch.key, files, code, note, sketch.is_titled)


def download(name: str, kind: str, content: bytes, note: str = "") -> Download:
    """A link to `content`, saved under a name that any file system takes."""
    text = ";base64," + base64.b64encode(content).decode()
    if kind == "csv":  # Digits are shorter as they are.
        text = min(text, "," + quote(content, safe=",./:=-_"), key=len)
    stem = re.sub(r"[^\w@-]+", "_", name).strip("_-")[:100] or "figure"
    href = f"data:{MEDIA[kind]}{text}"
    return Download(f"{kind.upper()} {note}".strip(), f"{stem}.{kind}", href)


def table_downloads(name: str, csv: bytes, room: int, note: str = "") -> list[Download]:
    """A CSV, compressed if it is large, and left out if it would swamp the page."""
    if len(csv) <= room:
        return [download(name, "csv", csv, note)]
    packed = gzip.compress(csv, compresslevel=6, mtime=0)
    return [download(name, "csv.gz", packed, note)] if len(packed) <= room else []


def _height(sketch: Sketch) -> float:
    """Room for the panel, under its subtitle and its legend."""
    longest = max(map(len, sketch.legend), default=0)
    columns = max(LEGEND_LETTERS // (longest + KEY_LETTERS), 1)
    lines = len(str(sketch.plot.labels.subtitle or "").splitlines())
    return round(HEIGHT + LINE * (lines - (-len(sketch.legend) // columns)), 1)


def portable(value: Any, page: str | os.PathLike[str] | None) -> Any:
    """A source or an option, with no password and no path that names this machine.

    Absolute paths start from the working folder, or else from the page's, if that
    holds them all. Failing that, they start from the nearest folder that does.
    """
    paths = [path for text in sources_of(value) if (path := _absolute(text))]
    parents = [Path(_PATTERN.sub("", path.as_posix())).parent for path in paths]
    starts = [Path.cwd(), Path(page or "").expanduser().absolute().parent]
    holders = (s for s in starts if s.name and all(p.is_relative_to(s) for p in paths))
    start = next(holders, None) or Path(os.path.commonpath(parents or [Path()]))

    def literal(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {name: literal(part) for name, part in item.items()}
        if isinstance(item, list | tuple | set):
            return [literal(part) for part in item]
        if not isinstance(item, str | os.PathLike):
            return item
        text = os.fspath(item)
        if (path := _absolute(text)) not in paths:
            return without_secrets(text)
        scheme = _DATABASE if text.startswith(_DATABASE) else ""
        return scheme + path.relative_to(start).as_posix()

    return literal(value)


def _absolute(text: str) -> Any:
    path = Path(text.removeprefix(_DATABASE).removeprefix("file://"))
    return path if path.is_absolute() else None
