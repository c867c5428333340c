"""Drawing a test's plot, and comparing it with its baseline or storing it as one."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from PIL import Image
from plotnine import ggplot
from plotnine.composition import Compose
from pytest_mpl.plugin import ImageComparison

from ..atomic import write_whole
from ..errors import InputError
from ..grammar.compute.build import Built, Figurable, build
from ..grammar.compute.layer import rlgg_layers
from ..grammar.compute.record import numbers_of
from ..grammar.compute.settings import AxisHints
from ..grammar.page import export
from ..grammar.page.render import render
from ..grammar.plot import draw_plain, is_plain
from . import baseline
from .appearance import changed_appearance
from .baseline import REVISION, Baseline
from .case import Case
from .differences import differences, only_stored

_MOST_LINES = 12
# The default tolerance is one pixel that changes by this much, out of 255. A fixed RMS
# would let more through the larger the figure.
_ONE_PIXEL = 40
# What pytest-mpl calls the picture of a difference.
_DIFFERENCE = "result-failed-diff.png"


@dataclass(frozen=True)
class Drawn:
    png: bytes
    record: Baseline
    # What stands before a position on the x axis in a message.
    x_name: str


def check(test: Callable[[], Any], case: Case) -> str | None:
    """Run a figure test, and say why it fails if it does."""
    # A matplotlibrc on one machine must not decide the result.
    with matplotlib.style.context("default"):
        plot = test()
        if not isinstance(plot, ggplot | Compose | Figure):
            return (
                "A figure test must return a plot, a composition or the Figure that "
                f"its draw() gave, but this one returned {type(plot).__name__}."
            )
        drawn = _draw(plot, case.dpi)
    if case.updates:
        _update(drawn, case)
        return None
    if changes := _changes(drawn, case, case.is_strict):
        return _failure(changes, drawn, case)
    return None


def _draw(plot: Figurable | Figure, dpi: float) -> Drawn:
    # A Figure that plotnine drew by itself has no numbers to compare.
    is_bare = isinstance(plot, Figure) and not hasattr(plot, "source")
    built = build(ggplot() if is_bare else plot)
    numbers, x_name = numbers_of(built.plots), _x_name(built)
    if isinstance(plot, Figure):
        figure = plot
    else:
        figure = draw_plain(plot) if is_plain(plot) else render(built)
    png = export.to_bytes(figure, "png", dpi=dpi)
    return Drawn(png, baseline.of(numbers, figure), x_name)


def _x_name(built: Built) -> str:
    in_steps = (
        AxisHints.of(plot).x_unit == "step"
        if any(rlgg_layers(plot))
        else plot.mapping.get("x", "step") == "step"
        for plot in built.plots
    )
    return "step" if all(in_steps) else "x ="


def _update(drawn: Drawn, case: Case) -> None:
    with suppress(OSError, InputError):
        # A baseline that still passes is left alone, so a commit shows what changed.
        is_current = baseline.load(case.baseline("json")).revision == REVISION
        if is_current and not _changes(drawn, case, strict=True):
            return
    write_whole(image := case.baseline("png"), drawn.png)
    write_whole(case.baseline("json"), baseline.dumps(drawn.record).encode())
    case.note(f"wrote {os.path.relpath(image, case.item.config.rootpath)}")


def _failure(changes: list[str], drawn: Drawn, case: Case) -> str:
    """Keep the new image for the review page, and word the failure."""
    write_whole(result := case.results / "result.png", drawn.png)
    case.send_to_review(changes, result)
    if (more := len(changes) - _MOST_LINES - 1) > 1:
        changes = [*changes[:_MOST_LINES], f"and {more} more changes", changes[-1]]
    images = {
        "baseline": case.baseline("png"),
        "result": result,
        "difference": case.results / _DIFFERENCE,
    }
    paths = [f"  {name}: {path}" for name, path in images.items() if path.is_file()]
    accept = f"If the figure is right, run {case.command} and commit the baseline."
    return "\n".join([*changes, *paths, accept])


def _changes(drawn: Drawn, case: Case, strict: bool) -> list[str]:
    """Each way in which a figure differs from its baseline, in words."""
    image, numbers = case.baseline("png"), case.baseline("json")
    if missing := [path for path in (image, numbers) if not path.is_file()]:
        return [f"No baseline at {missing[0]}"]
    try:
        stored = baseline.load(numbers)
    except InputError as error:
        return [str(error)]
    now, is_same_revision = drawn.record, stored.revision == REVISION
    series = now.series if is_same_revision else only_stored(stored.series, now.series)
    lines = differences(stored.series, series, case.rtol, drawn.x_name)
    if is_same_revision:
        lines += changed_appearance(stored.appearance, now.appearance)
    if is_same_revision and stored.versions == now.versions:
        if pixels := _compare_images(drawn.png, case):
            lines = lines or ["same numbers, looks and texts, but different pixels"]
            if stored.fonts != now.fonts:
                old, new = ", ".join(stored.fonts), ", ".join(now.fonts)
                lines.append(f"the text is set in {new}, and was in {old}")
            return [*lines, pixels]
        return lines and [*lines, "The image is the same, within its tolerance."]
    if is_same_revision:
        cause = f"was made with {_versions(stored)}, but this is {_versions(now)}"
        passed = "the numbers, looks and texts are the same"
    else:
        revision = stored.revision and f"drawing revision {stored.revision}"
        cause = f"has {revision or 'no drawing revision'}, and this rlgg has {REVISION}"
        passed = "its stored numbers are the same. Renew it with pytest --rlgg-update"
    skipped = f"The baseline {cause}, so the image was not compared"
    if strict and is_same_revision:
        return [*lines, f"{skipped}. Strict mode needs the baseline's versions."]
    if not lines:
        case.note(f"{skipped}; {passed}.")
    return lines and [*lines, f"{skipped}."]


def _versions(record: Baseline) -> str:
    return " and ".join(f"{name} {number}" for name, number in record.versions.items())


class _Comparison(ImageComparison):
    """pytest-mpl's comparison, with a baseline of our own choosing."""

    def obtain_baseline_image(self, item: Any) -> Path:
        return item.baseline


def _compare_images(png: bytes, case: Case) -> str | None:
    """How an image differs from its baseline, if it does."""
    image = case.baseline("png")
    if image.read_bytes() == png:
        return None
    width, height = _size(BytesIO(png))
    try:
        old_width, old_height = _size(image)
    except (OSError, SyntaxError):
        return f"the baseline {image} cannot be read as a PNG"
    if (tolerance := case.tolerance) is None:
        tolerance = _ONE_PIXEL / math.sqrt(width * height)

    comparison, summary = _Comparison(case.item.config), dict[str, Any]()
    comparison.results_dir = folder = case.results
    folder.mkdir(parents=True, exist_ok=True)
    # On the test itself, pytest-mpl's marker would wait for --mpl.
    marker = SimpleNamespace(kwargs={"tolerance": tolerance, "deterministic": False})
    test = SimpleNamespace(baseline=image, get_closest_marker=lambda name: marker)
    figure = SimpleNamespace(savefig=lambda path, **_: Path(path).write_bytes(png))
    if not comparison.compare_image_to_baseline(test, figure, folder, summary):
        shutil.rmtree(folder)
        return None
    if "rms" not in summary:
        sizes = f"{width} x {height} pixels, and was {old_width} x {old_height}"
        return f"the image is {sizes}"
    return f"the images differ by RMS {summary['rms']:.3g} (tolerance {tolerance:.3g})"


def _size(source: Path | BytesIO) -> tuple[int, int]:
    with Image.open(source) as image:
        image.verify()
        return image.size
