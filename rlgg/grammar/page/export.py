"""A finished figure as the bytes of a file, or on a screen."""

from __future__ import annotations

import base64
import logging
import os
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import patheffects, rc_context, rcParams
from matplotlib.figure import Figure
from matplotlib.text import Text
from plotnine import theme

from ...atomic import write_whole
from ..compat import figures, plotnine_state, theme_value
from ..style.size import check_dpi, check_pixels
from ..style.text import is_embeddable

# How each format is written. Without dates, the same figure gives the same bytes.
FORMATS: dict[str, dict[str, Any]] = {
    # Runs of one colour pack a plot as tightly as a search would, in less time.
    "png": {"pil_kwargs": {"compress_type": zlib.Z_RLE}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}
_SCREEN_DPI = 96
_VECTOR_FORMATS = ("pdf", "svg", "svgz", "eps", "ps", "pgf")

# Text stays text, fonts are never Type 3, and the same figure gives the same bytes.
OUTPUT_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    # Hinted text changes size with the resolution, which would undo the layout.
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "rlgg",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "hatch.linewidth": 0.5,
    "savefig.bbox": "standard",
    "savefig.dpi": "figure",
    "savefig.facecolor": "auto",
}


@contextmanager
def output_context(params: Mapping[Any, Any] | None = None) -> Iterator[None]:
    """The settings under which rlgg draws and writes figures, one thread at a time."""
    settings = OUTPUT_PARAMS | dict(params or {})
    with plotnine_state(), rc_context(settings), warnings.catch_warnings():
        # rlgg gives one warning for all missing glyphs, with the remedy.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        # fontTools remarks on the dates in the fonts that matplotlib ships.
        remarks = logging.getLogger("fontTools.ttLib.tables._h_e_a_d")
        was_disabled, remarks.disabled = remarks.disabled, True
        try:
            yield
        finally:
            remarks.disabled = was_disabled


def params_of(styled: theme) -> dict[str, Any]:
    """Those of a theme's settings that still matter once a plot has been drawn."""
    own = styled.rcParams if hasattr(styled, "style") else {}
    params = {k: v for k, v in own.items() if k.startswith(("mathtext.", "text.parse"))}
    if not theme_value(styled, "svg_usefonts", default=True):
        params["svg.fonttype"] = "path"
    return params


class PageFigure(figures.PlotnineFigure):
    """A drawn figure, which is saved and shown as the plot that it came from is."""

    params: Mapping[str, Any]
    # The plot whose `draw` gave this figure, and the working copies that drew it.
    source: Any
    plots: list[Any]

    def draw(self, renderer: Any) -> None:
        with output_context(self.params):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        """matplotlib's, with embedded fonts. A failure leaves an old file whole."""
        path = Path(fname) if isinstance(fname, str | os.PathLike) else None
        named = path and path.suffix[1:]
        kind = (options.get("format") or named or rcParams["savefig.format"]).lower()
        dpi = options.get("dpi")
        dpi = self.dpi if dpi in (None, "figure") else dpi
        check_dpi(dpi)
        if kind not in _VECTOR_FORMATS:
            check_pixels(self.get_size_inches(), dpi)
        for name, usual in FORMATS.get(kind, {}).items():
            options[name] = usual | (options.get(name) or {})
        # `PdfPages` embeds its fonts when it is closed, in the way that is set then.
        is_page = hasattr(fname, "get_pagecount")
        would_be_type_3 = is_page and rcParams["pdf.fonttype"] != 42
        with output_context(self.params), _outlined(self, kind, would_be_type_3):
            if path is None or (path.exists() and not path.is_file()):
                super().savefig(fname, **options)
                return
            if not (path.suffix or options.get("format")):
                path = path.with_name(f"{path.name}.{kind}")
            buffer, options["format"] = BytesIO(), kind
            super().savefig(buffer, **options)
        write_whole(path, buffer.getvalue())

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return mimebundle(self)


@contextmanager
def _outlined(figure: Figure, kind: str, everything: bool) -> Iterator[None]:
    """Draw all text as shapes, or else only that whose font a PDF cannot hold."""
    texts = figure.findobj(Text) if everything or kind == "pdf" else []
    texts = [t for t in texts if everything or not is_embeddable(t)]
    texts = [text for text in texts if not text.get_path_effects()]
    for text in texts:
        # Any path effect makes matplotlib draw a text as shapes.
        text.set_path_effects([patheffects.Normal()])
    try:
        yield
    finally:
        for text in texts:
            text.set_path_effects([])


def to_bytes(
    figure: Figure, kind: str, *, dpi: float | None = None, outline_text: bool = False
) -> bytes:
    buffer = BytesIO()
    _write(figure, buffer, kind, dpi, outline_text)
    return buffer.getvalue()


def to_pdf_pages(figures: Iterable[Figure], *, outline_text: bool = False) -> bytes:
    """One PDF with a page for each figure."""
    from matplotlib.backends.backend_pdf import PdfPages

    buffer = BytesIO()
    with output_context(), PdfPages(buffer, **FORMATS["pdf"]) as pages:
        for figure in figures:
            _write(figure, pages, "pdf", None, outline_text)
    return buffer.getvalue()


def _write(figure: Figure, file: Any, kind: str, dpi: Any, outline_text: bool) -> None:
    engine, usual = figure.get_layout_engine(), deepcopy(FORMATS.get(kind, {}))
    with output_context(), _outlined(figure, kind, outline_text):
        if engine is not None and isinstance(figure, PageFigure):
            engine.execute(figure)
            # The layout is done. With an engine in place, matplotlib would draw twice.
            figure.set_layout_engine(None)
        try:
            figure.savefig(file, format=kind, dpi=dpi, **usual)
        finally:
            figure.set_layout_engine(engine)


def mimebundle(figure: Figure) -> tuple[dict[str, str], dict[str, Any]]:
    """What a notebook shows: the figure at its true size and shape."""
    kind = figures.notebook_format(getattr(figure, "source", None))
    if kind == "svg":
        return {"image/svg+xml": to_bytes(figure, "svg").decode()}, {}
    width, height = (round(side * _SCREEN_DPI) for side in figure.get_size_inches())
    dpi = _SCREEN_DPI * (2 if kind == "retina" else 1)
    kind = "png" if kind == "retina" else kind
    content = base64.b64encode(to_bytes(figure, kind, dpi=dpi)).decode()
    mime = "application/pdf" if kind == "pdf" else f"image/{kind}"
    return {mime: content}, {mime: {"width": width, "height": height}}


def show(figure: Figure) -> None:
    """Hand a figure to pyplot, which opens a window or displays it in a notebook."""
    from matplotlib import pyplot

    pyplot.figure(FigureClass=lambda *args, **kwargs: figure)  # type: ignore[arg-type]
    with output_context():
        pyplot.show()
