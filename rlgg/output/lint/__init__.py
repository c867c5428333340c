"""What a reviewer would object to in a drawn figure."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import dataclass

from matplotlib.figure import Figure

from ...grammar.compute.build import Figurable, build
from ...grammar.page.export import output_context
from ...grammar.page.render import render
from ...grammar.plot import draw_plain, is_plain
from . import colors, panels, texts
from .drawing import Drawing

RULES = {
    "overlap": texts.overlaps,
    "cut-off": texts.cut_off,
    "legend-over-data": panels.legends_over_data,
    "label-over-data": panels.labels_over_data,
    "repeated-legend": panels.repeated_legends,
    "small-panel": panels.small_panels,
    "empty-panel": panels.empty_panels,
    "squeezed-series": panels.squeezed_series,
    "few-labels": panels.few_labels,
    "uneven-ticks": panels.uneven_ticks,
    "mixed-notation": texts.mixed_notation,
    "raw-maths": texts.raw_maths,
    "small-text": texts.small_text,
    "missing-glyph": texts.missing_glyphs,
    "low-contrast": colors.low_contrast,
    "noisy-line": colors.noisy_lines,
    "many-series": colors.many_series,
    "confusable-series": colors.confusable_series,
}


@dataclass(frozen=True)
class Problem:
    """Something that a reader would see, and what to do about it."""

    rule: str
    element: str
    # What is wrong, in words that follow the element's name.
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.element} {self.message}. {self.fix}"


def lint(plot: Figurable | Figure) -> list[Problem]:
    """Draw a plot or composition, and list what a reader would find wrong with it.

    The rules cover texts that overlap, are cut off or are too small, legends and labels
    over data, axes that are hard to read, and series that cannot be told apart.

    Parameters
    ----------
    plot
        Any ggplot or composition, rlgg's or not. It is drawn as its own `save`
        would draw it. The Figure that its `draw` gave is checked as it stands.

    Returns
    -------
    list
        Empty if there are no problems. Each has a `rule`, the `element` at fault, a
        `message` and a `fix`, and prints as one line.

    Examples
    --------
    >>> from plotnine import element_text, theme
    >>> plot = rl.learning_curve(rl.datasets.diverging(), "reward")
    >>> rl.lint(plot)
    []
    >>> [problem] = rl.lint(plot + theme(axis_title_x=element_text(size=4)))
    >>> problem.rule, problem.element
    ('small-text', "x axis title 'Step'")
    """
    # Unlike rlgg, plotnine's own `save` sets maths.
    with output_context({"text.parse_math": is_plain(plot)}):
        # Missing glyphs are a problem in the list, and need no warning as well.
        warnings.filterwarnings("ignore", "No installed font has")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        if not isinstance(plot, Figure):
            plot = draw_plain(plot) if is_plain(plot) else render(build(plot))
        drawing, by_cause = Drawing(plot), defaultdict(list)
        for name, rule in RULES.items():
            for finding in rule(drawing):
                by_cause[name, finding.cause].append(finding)
    problems = []
    for (name, _), (first, *rest) in by_cause.items():
        more = f" ({len(rest)} more like it)" if rest else ""
        problems.append(Problem(name, first.element, first.message + more, first.fix))
    return list(dict.fromkeys(problems))
