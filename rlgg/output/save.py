"""Writing figures and their numbers to files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ..atomic import write_whole
from ..errors import InputError, listed
from ..frame.csv_text import escape_formulas
from ..grammar.compute.build import Figurable, build
from ..grammar.compute.record import COLUMNS
from ..grammar.page import export
from ..grammar.page.plot_data import drawn_numbers
from ..grammar.page.render import render
from ..grammar.style.size import check_dpi


def save(
    plot: Figurable | Figure | Sequence[Figurable],
    *paths: str | os.PathLike[str],
    data: bool = False,
    dpi: float | None = None,
    outline_text: bool = False,
) -> None:
    """Write a plot or composition as PNG, PDF or SVG, at exactly its size.

    Fonts are embedded and never Type 3, SVG text stays text, and the same figure gives
    the same bytes. Folders are made. If anything fails, existing files stay whole.

    Parameters
    ----------
    plot
        Any ggplot or composition, rlgg's or not, or the Figure that its `draw` gave. A
        list, such as that of `pages`, becomes the pages of one PDF.
    *paths
        Each one's ending gives its format.
    data
        Whether to write `plot_data` too, as a CSV beside the first path.
    dpi
        The resolution of a PNG, from 10 to 2400. By default it is the theme's.
    outline_text
        Whether to draw text as shapes, so that a PDF or SVG needs no fonts at all.

    Examples
    --------
    >>> plot = rl.learning_curve(rl.datasets.diverging(), "reward")
    >>> rl.save(plot, "figures/reward.pdf", "figures/reward.png", data=True)
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "save() takes the plot and then one or more paths, as in "
            "save(plot, 'reward.pdf', 'reward.png')."
        )
    kinds = {path: path.suffix.lower()[1:] for path in map(Path, paths)}
    for path, kind in kinds.items():
        if kind not in export.FORMATS:
            endings = listed(f".{kind}" for kind in export.FORMATS)
            raise InputError(
                f"Cannot tell a figure's format from '{path}'. End it in {endings}."
            )
    if dpi is not None:
        check_dpi(dpi)
    parts: list[Any] = list(plot) if isinstance(plot, list | tuple) else [plot]
    if len(parts) != 1 and (not parts or set(kinds.values()) != {"pdf"}):
        raise InputError(
            f"save() got a list of {len(parts)} plots, which it writes as the pages of "
            "one PDF. End each path in .pdf, or save the plots one by one."
        )
    tables: list[pd.DataFrame] = []
    table_path = _csv_beside(Path(paths[0])) if data else None

    def figure_of(part: Figurable | Figure) -> Figure:
        if isinstance(part, Figure) and not data:
            return part
        built = build(part)
        if data:
            tables.append(drawn_numbers(built))
        return part if isinstance(part, Figure) else render(built)

    if len(parts) > 1:
        pdf = export.to_pdf_pages(map(figure_of, parts), outline_text=outline_text)
        files = dict.fromkeys(kinds, pdf)
    else:
        figure = figure_of(parts[0])
        files = {
            path: export.to_bytes(figure, kind, dpi=dpi, outline_text=outline_text)
            for path, kind in kinds.items()
        }
    if table_path:
        files[table_path] = numbers_csv(tables)
    # Nothing is written until everything has been drawn.
    for path, content in files.items():
        write_whole(path, content)


def numbers_csv(pages: list[pd.DataFrame]) -> bytes:
    """The numbers of all pages, whose panels are counted on from page to page."""
    for before, page in pairwise(pages):
        page["panel"] += before["panel"].max() if len(before) else 0
    table = escape_formulas(pd.concat(pages, ignore_index=True).astype({"n": "Int64"}))
    return table.to_csv(index=False, lineterminator="\n").encode()


def _csv_beside(figure: Path) -> Path:
    """The path for a figure's numbers, which must not be that of some other table."""
    path = figure.expanduser().with_suffix(".csv")
    header = ",".join(COLUMNS).encode()
    if path.is_file():
        with path.open("rb") as file:
            if not header.startswith(file.read(len(header))):
                raise InputError(
                    f"data=True would replace {str(path)!r}, which is not a figure's "
                    "numbers. Give the figure another name or folder."
                )
    return path
