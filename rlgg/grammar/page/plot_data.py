"""A figure's numbers and its method, without drawing it."""

from __future__ import annotations

import pandas as pd

from ..compute.build import Built, Figurable, build
from ..compute.record import method_of, numbers_of
from .legend import choose_looks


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
