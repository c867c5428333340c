"""A run's health at a glance."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from plotnine.composition import Compose

from ...analysis.health.answer import Outcome
from ...analysis.health.checkup import RATES
from ...analysis.health.wording import first_few, number, some_of, step
from ...analysis.spikes import spike_limits
from ...errors import warn
from ...frame.vocabulary import OwnKeys, load
from ...grammar.compose import compose
from ...grammar.compute.settings import AxisHints, Export
from ...grammar.layers.annotations import geom_event, geom_reference, geom_span
from ...grammar.layers.component import geom_component
from ...grammar.layers.curve import geom_curve
from ...grammar.layers.measures import geom_restart
from ...grammar.style.style import style_of
from ...grammar.themes import scale_role
from ...logs.load import as_tidy
from ..base import chart, themed_plot
from ..chart_data import ChartData
from ..component_split import component_split
from ..learning_curve import learning_curve
from .panels import MOST_LINES, SCORE_PANELS, TRAINING, Board, KeyLine, PanelPlan

# The column with each point's legend entry, and the metric of the logged spreads.
ENTRY, SPREAD = "legend entry", "logged spread"
SHARE = (-0.03, 1.03)
MOST_MARKERS, MOST_SHADED, MOST_KEYS = 40, 3, 2
# Lighter than a plain span, so that labels still read where three overlap.
RUN_ALPHA = 0.07
# Each of several labels gets this share of the curves' height above them.
LABEL_ROOM = 0.25
GREY = "#777777"  # It shows on light and dark themes alike.


def dashboard(
    data: Any,
    *,
    panels: str | Iterable[str] | None = None,
    title: str | None = None,
    vocabulary: OwnKeys | None = None,
) -> Compose:
    """The panels that a trainer's keys allow, with `diagnose`'s findings shaded.

    It opens with whether the reward and the validation score rose by more than noise.
    Each panel names the keys behind it, and says if their role was guessed or a lone
    spike is off its scale. A log with no known reward also gets its other metrics, as
    small multiples. Seeds are averaged, settings differ in colour, and each task has
    its own panels.

    Its `plot_data` names each row's `metric`, and has every run's logged values as the
    layer `"raw"`, with the run in `label`.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes with no options.
    panels
        The panels wanted, in order: `"reward"`, `"accuracy"`, `"components"`,
        `"untrainable"`, `"kl"`, `"entropy"`, `"length"`, `"turns"`, `"truncation"`,
        `"grad_norm"`, `"rollout_shape"` (turns over truncation), `"loss"`,
        `"value_loss"`, `"clip_fraction"`, `"explained_variance"`, `"learning_rate"`,
        or any logged key. One with no data says which keys were looked for.
    title
        By default, the name of the run or the number of runs.
    vocabulary
        What your own keys mean: a dict such as `{"reward": "points"}`, or a TOML file.

    Examples
    --------
    >>> figure = rl.dashboard(rl.datasets.single_run(), panels=["reward", "kl"])
    >>> rl.save(figure, "health.png")
    """
    return figure_of(Board(Outcome(as_tidy(data), load(vocabulary)), panels), title)


def figure_of(board: Board, title: str | None) -> Compose:
    """The figure, with a warning of any panels that no report shows beside it."""
    if board.left_out:
        each = " for each task" if board.panels[0].task else ""
        warn(
            f"The dashboard shows {len(board.panels)} panels and leaves out "
            f"{board.left_out} more{each}. Choose with panels=, or see all with "
            "report()."
        )
    places: list[Any] = []
    for panel, plot in zip(board.panels, plots_of(board), strict=True):
        places.append(places.pop() / plot if panel.is_under else plot)
    verdict = f"{board.outcome.answer()}\n{board.outcome.summary()}".strip()
    title = board.title if title is None else title
    return compose(places, title=title, subtitle=verdict)


def plots_of(board: Board) -> list[p9.ggplot]:
    """A plot for each panel, whose series keep their colours if it is drawn alone."""
    plots = [_Drawing(board, p).plot() if p.lines else _blank(p) for p in board.panels]
    notes = [str(plot.labels.subtitle).splitlines() for plot in plots]
    depth = min(max(map(len, notes)), 2)
    for panel, plot, own in zip(board.panels, plots, notes, strict=True):
        own += [" "] * (depth - len(own))  # This keeps the titles of a row level.
        title = f"{panel.title}: {panel.task}" if panel.task else panel.title
        plot += p9.labs(title=title, subtitle="\n".join(own), y="")
        if not board.has_legend:
            plot += p9.guides(color="none", fill="none")
        elif len(board.legend) > 1:
            plot += scale_role(dict.fromkeys(board.legend, ()), strict=False)
    return plots


def _blank(panel: PanelPlan) -> p9.ggplot:
    """An empty panel that says which keys were looked for."""
    lines = (textwrap.fill(line, 46) for line in panel.missing.splitlines())
    words = pd.DataFrame({"x": [0], "y": [0], "text": ["\n".join(lines)]})
    plot = themed_plot(words, p9.aes("x", "y", label="text"))
    plot += p9.geom_text(size=style_of(plot).sizes.small - 1, lineheight=1.4)
    # Scales, unlike theme elements, outlast a theme that is added later.
    plot += [p9.scale_x_continuous(breaks=[]), p9.scale_y_continuous(breaks=[])]
    return plot + p9.labs(x="", subtitle="No data")


class geom_off_scale(p9.geom_point):
    """A triangle at the edge of a panel. Its name keeps it out of `plot_data`."""


class _Drawing:
    """A panel's `points`, in which each line's metric is the name of its series."""

    def __init__(self, board: Board, panel: PanelPlan) -> None:
        self.board, self.panel = board, panel
        self.is_alone = not board.outcome.has_several
        spreads = [KeyLine(k.run, k.spread, SPREAD) for k in panel.lines if k.spread]
        self.spread = SPREAD if spreads else None
        self.points = _points(board, [*panel.lines, *spreads])
        self.logged = _points(board, panel.lines) if spreads else self.points
        self.notes = _sources(panel)  # The lines under the title.

    def plot(self) -> p9.ggplot:
        panel, values = self.panel, self.logged["value"]
        plot = self._curves() + Export(self._with_logged)
        finite = values[np.isfinite(values)]
        # A zero line that is far from the data would flatten the curves.
        is_near_zero = finite.abs().min() <= finite.max() - finite.min()
        if panel.kind in ("reward", "components") and is_near_zero:
            plot += geom_reference(0, linetype="solid")
        if panel.kind == "untrainable":
            plot += geom_reference(1)
        if panel.title == self.board.panels[0].title and "attempt" in self.points:
            plot += geom_restart(where={"metric": panel.series[0]})
        clipping, shading = self._clipping(), self._shading()
        return plot + shading + clipping + p9.labs(subtitle="\n".join(self.notes))

    def _curves(self) -> p9.ggplot:
        panel, points = self.panel, self.points
        if self.is_alone and panel.kind == "components":
            return component_split(points, {n: n for n in panel.series}, smooth="auto")
        if self.is_alone and panel.kind in SCORE_PANELS:
            return self._training_and_validation()
        is_rate = panel.lines[0].meaning.role in RATES
        is_share = is_rate and points["value"].dropna().between(0, 1).all()
        plot = learning_curve(
            points,
            {panel.series[0]: panel.title},
            # The mean of very many runs is smooth as it is.
            smooth="auto" if len(panel.lines) <= MOST_LINES else None,
            spread=self.spread,
            # Runs that are no seeds of one another get no confidence interval.
            interval="quartiles" if self.board.is_pooled else "auto",
            color=None if self.is_alone else ENTRY,
            limits=SHARE if is_share else None,
        )
        if self.is_alone and panel.kind == "untrainable":
            plot += geom_component(kind="stack", smooth="auto", alpha=0.2)
        return plot

    def _training_and_validation(self) -> p9.ggplot:
        """Validation is dashed, with markers unless it is dense."""
        series, spread = self.panel.series, {TRAINING: SPREAD} if self.spread else None
        table = ChartData(self.points, series, spread=spread)
        plot = chart(table, color="metric", linetype=None, facet=None, limits=None)
        if TRAINING in series:
            where = {"metric": TRAINING}
            plot += geom_curve(smooth="auto", spread=table.spread, where=where)
        if held_out := [name for name in series if name != TRAINING]:
            most = self.points["metric"].value_counts()[held_out].max()
            look: Any = {"smooth": "auto"} if most > MOST_MARKERS else {"points": "o"}
            plot += geom_curve(linetype="dashed", where={"metric": held_out}, **look)
        return plot

    def _shading(self) -> list[Any]:
        """Shade the longest findings. Only lines with the very same span share one."""
        board, outcome = self.board, self.board.outcome
        findings = {checkup.run: checkup.findings for checkup in outcome.checkups}
        spans: dict[tuple[float, float, str], list[KeyLine]] = {}
        for line in self.panel.lines:
            for _, finding, key, start, end, _ in findings[line.run]:
                if key == line.meaning.key:
                    spans.setdefault((start, end, finding), []).append(line)
        is_named = outcome.has_several or len(self.panel.series) > 1
        is_mixed = len({finding for _, _, finding in spans}) > 1
        longest = sorted(spans, key=lambda span: span[0] - span[1])
        if rest := sum(len(spans[span]) for span in longest[MOST_SHADED:]):
            self.notes.append(f"Findings that are not shaded: {rest:,}")
        layers: list[Any] = []
        for start, end, label in sorted(longest[:MOST_SHADED]):
            lines = spans[start, end, label]
            entries = {board.entries[line.run] for line in lines}
            if is_named:
                runs, series = (k.run for k in lines), (k.series for k in lines)
                names = some_of(series, 2) if self.is_alone else outcome.named(runs, 2)
                label += f":\n{textwrap.fill(names, 30)}"
            elif is_mixed and start < end:
                # A narrow span's label stands beside it, and may be over another span.
                label += f"\n{step(start)} to {step(end)}"
            if start == end:
                layers.append(geom_event(start, label))
            elif outcome.has_several and len(entries) == 1:
                # Where spans overlap, only colour says whose edge is whose.
                table = pd.DataFrame({ENTRY: pd.Categorical([*entries], board.legend)})
                table = table.assign(x=start, xend=end, label=label)
                mapping = p9.aes(x="x", xend="xend", label="label", color=ENTRY)
                layers.append(geom_span(mapping, data=table, alpha=RUN_ALPHA))
            else:
                layers.append(geom_span(start, end, label))
        if (is_named or is_mixed) and len(layers) > 1:
            headroom = LABEL_ROOM * len(layers)
            layers.append(p9.scale_y_continuous(expand=(0.05, 0, headroom, 0)))
        return layers

    def _clipping(self) -> list[Any]:
        """End the y axis at the other values, with a triangle there for each spike."""
        kind, values = self.panel.kind, self.logged["value"]
        # Rates have fixed limits, terms have scales of their own, and in the mean of
        # very many runs the spike of one is lost.
        if kind in (*RATES, "components") or len(self.panel.lines) > MOST_LINES:
            return []
        curves = self.logged.groupby(["run", "metric"], observed=True)["value"]
        arrays = [curve.to_numpy() for _, curve in curves]
        low, high = spike_limits(arrays, keep_ends=kind in SCORE_PANELS)
        spikes = values[np.isfinite(values) & ~values.between(low, high)]
        if spikes.empty:
            return []
        edges = spikes.clip(low, high)
        count = f"{len(spikes):,} spikes," if len(spikes) > 1 else "a spike"
        extreme = number(spikes[(spikes - edges).abs().idxmax()])
        self.notes.append(f"Off the scale: {count} to {extreme}")
        at = pd.DataFrame({"x": self.logged["step"], "y": edges}).drop_duplicates()
        look: Any = {"mapping": p9.aes("x", "y"), "inherit_aes": False, "color": GREY}
        marks = [
            geom_off_scale(data=side, shape="^" if y == high else "v", size=2, **look)
            for y, side in at.groupby("y")
        ]
        limits: Any = tuple(e if (edges == e).any() else None for e in (low, high))
        return [AxisHints(limits), *marks]

    def _with_logged(self, drawn: pd.DataFrame) -> pd.DataFrame:
        """The drawn numbers, with the logged ones in the place of the faint lines."""
        drawn, logged = drawn[~drawn["layer"].isin(["raw", "off_scale"])], self.logged
        runs, names = logged["run"].astype(str), logged["metric"].astype(str)
        keys = {(k.run, k.series): k.meaning.formula for k in self.panel.lines}
        raw = pd.DataFrame({"x": logged["step"], "y": logged["value"], "label": runs})
        raw = raw.assign(layer="raw", n=1, panel=drawn["panel"].iloc[0])
        raw["metric"] = [keys[line] for line in zip(runs, names, strict=True)]
        raw["series"] = names if self.is_alone else logged[ENTRY].astype(str)
        if self.is_alone and len(keys) == 1 and drawn["series"].notna().any():
            raw["series"] = drawn["series"].dropna().iloc[0]
        raw["color"] = raw["series"].map(drawn.groupby("series")["color"].first())
        own_keys = raw.groupby("series")["metric"].unique().map(", ".join)
        named = drawn["series"].map(own_keys).fillna(", ".join(raw["metric"].unique()))
        return pd.concat([raw, drawn.assign(metric=named)], ignore_index=True)


def _points(board: Board, lines: Sequence[KeyLine]) -> pd.DataFrame:
    frame = board.outcome.frame
    rows = [board.rows[line.run, line.meaning.key] for line in lines]
    logged, sizes = frame["value"].to_numpy(), [len(at) for at in rows]
    values = [k.meaning.convert(logged[at]) for k, at in zip(lines, rows, strict=True)]
    names = [line.series for line in lines]
    entries = pd.Categorical([board.entries[line.run] for line in lines], board.legend)
    points = frame.iloc[np.concatenate(rows)].reset_index(drop=True)
    points["value"] = np.concatenate(values)
    points["metric"] = pd.Categorical(names, list(dict.fromkeys(names))).repeat(sizes)
    points[ENTRY] = entries.remove_unused_categories().repeat(sizes)
    return points


def _sources(panel: PanelPlan) -> list[str]:
    """The keys behind a panel. Of many, a star stands for the part that differs."""
    if panel.kind == "key" and not panel.lines[0].meaning.guessed:
        return []  # its title is the key
    keys = {
        " ± ".join(own.formula for own in (meaning, spread) if own): meaning
        for _, meaning, _, spread in panel.lines
    }
    names = []
    for key, meaning in keys.items():
        for part in filter(None, (meaning.name, meaning.dataset)):
            key = "*".join(key.rsplit(part, 1)) if len(keys) > MOST_KEYS else key
        names.append(f"{key} (guessed)" if meaning.guessed else key)
    return first_few(list(dict.fromkeys(names)), MOST_KEYS)
