"""What a plot gives: its files, its numbers, and the sentence on its method."""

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
from ..grammar.compute.build import Built, Figurable, build
from ..grammar.compute.record import COLUMNS, method_of, numbers_of
from ..grammar.page import export
from ..grammar.page.legend import choose_looks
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


def plot_data(plot: Figurable) -> pd.DataFrame:
    """The numbers that a plot or composition draws, in data units, before thinning.

    Parameters
    ----------
    plot
        A plot, a composition, or the Figure that its `draw` gave.

    Returns
    -------
    DataFrame
        A row for each point or mark, with `layer` (its name without `geom_` or `stat_`,
        or `"raw"` for unsmoothed and single runs), `panel` (from 1), `series`, `x`,
        `xend`, `y`, `ymin`, `ymax`, `n` (the runs behind the point), `label`, the facet
        columns, `color` (as drawn) and `value` (what a continuous colour or fill
        shows). A discrete x is its position from 1, and a curve has the category in
        `label`. Stock plotnine layers are included with their positions.

    Examples
    --------
    >>> runs = {"a": {"reward": [1, 2]}, "b": {"reward": [3, 6]}}
    >>> plot = rl.learning_curve(runs, "reward", color=None)
    >>> rl.plot_data(plot)[["x", "y", "ymin", "ymax", "n"]]
         x    y  ymin  ymax    n
    0  0.0  2.0   1.0   3.0  2.0
    1  1.0  4.0   2.0   6.0  2.0
    """
    return drawn_numbers(build(plot))


def describe(plot: Figurable) -> str:
    """Say in a sentence what was done to the data, for a paper's caption.

    Parameters
    ----------
    plot
        A plot, a composition, or the Figure that its `draw` gave.

    Examples
    --------
    >>> runs = rl.datasets.seeds()
    >>> options = {"color": "algo", "facet": "env", "smooth": 0.9}
    >>> plot = rl.learning_curve(runs, "train/reward", **options)
    >>> rl.describe(plot)
    'Mean of 5 runs with a 95% t interval; EMA 0.9.'
    """
    return method_of(build(plot).plots) or "Values as logged, with no smoothing."


def drawn_numbers(built: Built) -> pd.DataFrame:
    """`plot_data` for plots that are built and not yet drawn."""
    choose_looks(built)
    return numbers_of(built.plots)
