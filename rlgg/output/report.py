"""One HTML page that says whether a run worked."""

from __future__ import annotations

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from html import escape
from itertools import cycle, zip_longest
from pathlib import Path
from typing import Any

import jinja2

from ..analysis.health.answer import Outcome, Score
from ..analysis.health.checkup import OF_VALIDATION
from ..analysis.health.shapes import UNMOVED
from ..analysis.health.wording import number, some_of, step
from ..arguments import as_list
from ..atomic import write_whole
from ..charts.dashboard.figure import plots_of
from ..charts.dashboard.panels import Board, PanelPlan, parts_of
from ..errors import DataWarning, InputError
from ..frame.categories import grouped
from ..frame.schema import STEP_NAME
from ..frame.vocabulary import OwnKeys, load
from ..grammar.style.numbers import value_text
from ..grammar.style.style import load_style
from ..logs.load import as_tidy
from ..logs.rollouts import sources_of, summaries_beside, summarize_rollouts
from .page.cards import Sketch, draw_sections, portable
from .page.experiment import experiment_of
from .page.metrics import other_metrics
from .page.standings import seed_count
from .recipe import Call, Variable

# Every small chart repeats the code that reads the runs, unless it is longer than this.
LONGEST_PREAMBLE, READ_ABOVE = 500, "# Read the runs as the first figure's code does."
SHORTEST_PAUSE = 3.0  # A page that reloads more often cannot be read.
HTML = (".html", ".htm")
MOST_ROWS, MOST_FINDINGS = 5000, 500
COURSES = dict.fromkeys(UNMOVED, "no clear move") | {"unjudged": "too few points"}


class Report:
    """A finished page. A notebook shows it, and it prints as its opening sentences."""

    def __init__(self, html: str, answer: str) -> None:
        self._html, self._answer = html, answer

    def __repr__(self) -> str:
        return self._answer

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            f'<iframe srcdoc="{escape(self._html)}" title="Report" '
            'style="width: 100%; height: 800px; border: 0"></iframe>'
        )


def report(
    data: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    panels: str | Iterable[str] | None = None,
    title: str | None = None,
    vocabulary: OwnKeys | None = None,
    rollouts: str | os.PathLike[str] | None = None,
) -> Report:
    """Make one HTML page, which works offline, on how a run or an experiment went.

    On an experiment it opens with which setting won, followed by the curves and the
    table. On one run it opens with whether the score rose. Then come the findings of
    `diagnose`, the `dashboard`, the runs, any rollout dump, and the other metrics. Each
    figure offers its SVG, its CSV and the code that draws it.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes with no options.
    path
        The file to write, ending in `.html`. Its folder is made if need be. Without
        one, nothing is written.
    panels
        The dashboard's panels, by name or by logged key. By default, the usual ones.
    title
        The page's heading. By default, the name of the run or the number of runs.
    vocabulary
        What your own keys mean: a dict such as `{"reward": "points"}`, or a TOML file.
    rollouts
        A dump for `summarize_rollouts`. By default, any in the folders of `data`.

    Returns
    -------
    Report
        The page, which shows in a notebook and prints as its opening sentence.

    Examples
    --------
    >>> rl.report({"reward": [0.2] * 50 + [0.8] * 50}, "report.html")
    The reward rose from 0.2 to 0.8, by more than noise; no validation score was recognised.
    """  # noqa: E501
    is_page = isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in HTML
    if not (path is None or is_page):
        raise InputError(f"A report is an HTML file. End {str(path)!r} in '.html'.")
    if rollouts is None:
        summaries = summaries_beside(data)
    else:
        summaries = {"": summarize_rollouts(rollouts)}
    reading = "rl.tidy(data)  # the data that this report was made from"
    if sources_of(data):
        reading = str(Call("read", portable(data, path)))
    outcome = Outcome(as_tidy(data), load(vocabulary))
    options = {"panels": panels, "title": title, "vocabulary": vocabulary}
    page, winner = write_report(outcome, options, summaries, reading, path)
    return Report(page, winner or outcome.answer())


def stop_reloading(path: str) -> None:
    """Leave a written page as it would be had nobody watched."""
    with suppress(FileNotFoundError):
        page = Path(path).expanduser().read_bytes()
        write_whole(path, re.sub(rb'(?s)<script id="reload" .*?</script>\n', b"", page))


def write_report(
    outcome: Outcome,
    options: Mapping[str, Any],
    summaries: Mapping[str, Mapping[str, Any]],
    reading: str,
    path: str | os.PathLike[str] | None,
    pause: float | None = None,
) -> tuple[str, str]:
    """The page, which is written to any `path`, and the sentences on what won.

    `options` are those of `dashboard`, and `reading` is code such as `rl.read(...)`.
    With a `pause`, the page reloads itself.
    """
    panels = options["panels"]
    if panels is not None:  # The page stacks no two in one place.
        panels = [part for name in as_list(panels) for part in parts_of(name)]
    board = Board(outcome, panels)
    vocabulary = portable(options["vocabulary"], path)
    call = Call("dashboard", Variable.RUNS, panels=panels, vocabulary=vocabulary)
    with warnings.catch_warnings():
        # The page itself tells of the short runs, single seeds and pooling.
        warnings.simplefilter("ignore", DataWarning)
        experiment, sections = experiment_of(outcome)
        wanted, standings = board.panels, experiment["standings"]
        if standings and panels is None and not standings.unscored:
            wanted = [p for p in wanted if _adds_to_curves(board, p, standings.metric)]
        sections["dashboard"] = list(_sketches(board, wanted, call)) if wanted else []
        drawn = draw_sections(sections)
    palette = dict(zip(board.legend, cycle(load_style("light").palette)))
    colors = {run: palette[entry] for run, entry in board.entries.items()}
    shown = board.twins.union(*(panel.keys for panel in wanted))
    rows = list(_run_rows(outcome))
    if len(rows) > MOST_ROWS:
        rows.sort(key=lambda row: not row["findings"])
    dumps = portable(list(summaries), path)
    preamble = f"import plotnine as p9\nimport rlgg as rl\n\nruns = {reading}"
    page = _template().render(
        title=options["title"] or board.title,
        outcome=outcome,
        experiment=experiment,
        pause=pause and max(pause, SHORTEST_PAUSE),
        groups=_findings_by_group(outcome),
        finding_counts=Counter(found.finding for found in outcome.findings),
        drawn=drawn,
        runs=rows[:MOST_ROWS],
        row_count=len(rows),
        sides=_sides(outcome),
        colors=colors,
        rollouts=list(zip(dumps, summaries.values(), strict=True)),
        metrics=other_metrics(outcome.checkups, shown, colors),
        step_name=outcome.frame.attrs.get(STEP_NAME, "step"),
        preamble=preamble,
        card_preamble=preamble if len(preamble) <= LONGEST_PREAMBLE else READ_ABOVE,
    )
    if path is not None:
        write_whole(path, page.encode(errors="replace"))
    return page, experiment["answer"]


def _adds_to_curves(board: Board, panel: PanelPlan, metric: str) -> bool:
    """Whether an experiment's page is to show a panel of the dashboard.

    Several tasks have too many. A mean of unlike settings only serves to show findings.
    """
    is_new = panel.keys != [metric] and not board.is_pooled
    return not panel.task and (is_new or not board.flagged.isdisjoint(panel.keys))


def _sketches(board: Board, wanted: list[PanelPlan], call: Call) -> Iterator[Sketch]:
    """Panels of the dashboard, each a figure of its own, so that they can stack."""
    for index, plot in enumerate(plots_of(board)):
        if (panel := board.panels[index]) in wanted:
            names = {board.entries[line.run] for line in panel.lines}
            names = names if board.outcome.has_several else set(panel.series)
            is_named = len(names) > 1 and board.has_legend
            rows = sum(len(board.rows[k.run, k.meaning.key]) for k in panel.lines)
            title, code = str(plot.labels.title), f"plot = {call}[{index}]"
            key = " ".join([title, *panel.keys])
            yield Sketch(title, key, plot, code, [*names] * is_named, rows)


def _run_rows(outcome: Outcome) -> Iterator[dict[str, Any]]:
    """A row for each run, and one more for each further set that it is validated on."""
    frame, ends = outcome.frame, outcome.runs["last_step"]
    restarts: Any = {}
    if "attempt" in frame:
        restarts = frame.groupby("run", observed=True)["attempt"].max().fillna(0)
    # Validation that was set apart as a run goes back in the row that it came from.
    row_of = {run: run for run in ends.index}
    row_of |= {run + OF_VALIDATION: run for run in ends.index}
    training = grouped(outcome.training, lambda score: score.run)
    validation = grouped(outcome.validation, lambda score: row_of[score.run])
    findings = grouped(outcome.findings, lambda found: row_of[found.run])
    for run in dict.fromkeys(row_of[checkup.run] for checkup in outcome.checkups):
        told = ", ".join(dict.fromkeys(f.finding for f in findings.get(run, ())))
        row = {"run": run, "last_step": step(ends[run]), "findings": told}
        row["restarts"] = int(restarts.get(run, 0))
        for scores in zip_longest(training.get(run, [None]), validation.get(run, ())):
            yield row | {"training": _cells(scores[0]), "validation": _cells(scores[1])}


def _cells(score: Score | None) -> list[str]:
    """A score's start, peak and end, the peak's step, its course and its key."""
    if score is None:
        return ["–"] * 6
    first, peak, last, peak_step, shape, _ = score.course
    numbers = ["–"] * 4
    if shape != "never finite":
        numbers = [*map(value_text, (first, peak, last)), step(peak_step)]
    return [*numbers, COURSES.get(shape, shape), score.meaning.formula]


def _sides(outcome: Outcome) -> dict[str, str]:
    """Training and validation, where there are any, each with its key if it has one."""
    sides = {"training": outcome.training, "validation": outcome.validation}
    keys = {name: {s.meaning.formula for s in own} for name, own in sides.items()}
    return {name: k.pop() if len(k) == 1 else "" for name, k in keys.items() if k}


def _findings_by_group(outcome: Outcome) -> list[dict[str, Any]]:
    """Each task and setting that has findings. Runs that are no experiment are one."""
    runs = outcome.runs.sort_values(["task", "setting"], kind="stable")
    settings = runs["setting"].astype(str)
    settings = settings.mask(settings == runs.index, "")
    names = (runs["task"].astype(str) + ": " + settings).str.strip(": ")
    found = grouped(outcome.findings[:MOST_FINDINGS], lambda one: names[one.run])
    sizes = names[names.isin(found)].value_counts(sort=False)
    return [{"name": k, "runs": sizes[k], "findings": found[k]} for k in sizes.index]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlgg.output", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
    environment.filters |= {f.__name__: f for f in (number, seed_count, some_of)}
    return environment.get_template("report.html.jinja")
