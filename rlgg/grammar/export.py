"""A finished figure as the bytes of a file, or on a screen."""

from __future__ import annotations

import base64
import logging
from io import BytesIO
from typing import Any

from matplotlib import patheffects
from matplotlib.figure import Figure
from matplotlib.text import Text
from plotnine.options import get_option

from .layout.fonts import is_embeddable
from .render import output_context

# Without dates, the same figure gives the same bytes.
METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
_SCREEN_DPI = 96


def to_bytes(
    figure: Figure, kind: str, *, dpi: float | None = None, outline_text: bool = False
) -> bytes:
    buffer, engine = BytesIO(), figure.get_layout_engine()
    texts = figure.findobj(Text) if outline_text or kind == "pdf" else []
    outlined = [text for text in texts if outline_text or not is_embeddable(text)]
    for text in outlined:
        # Any path effect makes matplotlib draw a text as shapes.
        text.set_path_effects([patheffects.Normal()])
    # The layout is done. With an engine in place, matplotlib would draw twice.
    figure.set_layout_engine(None)
    # fontTools remarks on the dates in the fonts that matplotlib ships.
    remarks = logging.getLogger("fontTools.ttLib.tables._h_e_a_d")
    was_disabled, remarks.disabled = remarks.disabled, True
    try:
        with output_context():
            figure.savefig(buffer, format=kind, dpi=dpi, metadata=METADATA.get(kind))
    finally:
        remarks.disabled = was_disabled
        figure.set_layout_engine(engine)
        for text in outlined:
            text.set_path_effects([])
    return buffer.getvalue()


def mimebundle(figure: Figure) -> tuple[dict[str, str], dict[str, Any]]:
    """What a notebook shows: the figure at its true size and shape."""
    if get_option("figure_format") == "svg":
        return {"image/svg+xml": to_bytes(figure, "svg").decode()}, {}
    width, height = (round(side * _SCREEN_DPI) for side in figure.get_size_inches())
    png = base64.b64encode(to_bytes(figure, "png", dpi=2 * _SCREEN_DPI)).decode()
    return {"image/png": png}, {"image/png": {"width": width, "height": height}}


def show(figure: Figure) -> None:
    """Hand a figure to pyplot, which opens a window or displays it in a notebook."""
    from matplotlib import pyplot

    adopt: Any = lambda *args, **kwargs: figure  # noqa: E731
    pyplot.figure(FigureClass=adopt)
    with output_context():
        pyplot.show()
