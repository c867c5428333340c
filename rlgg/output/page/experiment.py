"""The parts of the page that only an experiment has, made by the public functions."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import pandas as pd

from ...analysis.health.answer import Outcome, setting_names
from ...analysis.health.wording import some_of
from ...charts.dashboard.panels import MOST_ENTRIES
from ...errors import InputError
from ...frame.experiment.groups import SHORT, SUPERSEDED
from ...frame.schema import label_numbers
from ...frame.select import select_rows
from ..recipe import Call, Variable
from .cards import Sketch
from .standings import Contest, Standings, standings_of

MOST_TASKS, MOST_AGAINST, MOST_ROWS, MOST_VALUES = 24, 6, 100, 12
# Of more settings than a legend can name, the curves show the best few.
BEST_FEW = 8
# The other settings get a line each if they are so few, and were tried as a grid.
MOST_LINES = 6
NAME_WIDTH = 22  # characters


def experiment_of(outcome: Outcome) -> tuple[dict[str, Any], dict[str, list[Sketch]]]:
    """What the page says of an experiment, and its figures. One run has neither."""
    nothing = {"answer": "", "standings": None}
    try:
        if not (standings := standings_of(outcome)):
            return nothing, {}
        parts = {"answer": standings.answer(), "standings": standings}
        parts |= {"varies": _what_varies(standings), "results": _results(standings)}
        against = list(islice(_against_settings(standings), MOST_AGAINST))
        return parts, {"curves": list(_curves(standings)), "settings": against}
    except InputError as error:
        return nothing | {"answer": f"The runs cannot be compared. {error}"}, {}


def _what_varies(standings: Standings) -> dict[str, str]:
    """The values of each task and setting, the seeds, and the runs that ended early."""
    outcome, design = standings.outcome, standings.outcome.design
    columns = *design.settings, *design.tasks
    facts = {c: some_of(design.labels([c]).categories, MOST_VALUES) for c in columns}
    groups = pd.Series(setting_names(design, [*design.tasks, *design.settings]))
    seeds = pd.Series(design.replicate).groupby(groups, observed=True).nunique()
    usual = seeds.mode().max()
    others = seeds[seeds != usual].items()
    odd = [f"{count} for {str(group).replace(', ', '/')}" for group, count in others]
    facts["Seeds"] = f"{usual} a group" + f", but {some_of(odd, 6)}" * bool(odd)
    titles = {SHORT: f"Runs that {standings.short}", SUPERSEDED: "Aborted tries"}
    for status, title in titles.items():
        if len(runs := outcome.runs.index[outcome.runs["status"] == status]):
            facts[title] = outcome.named(runs, MOST_VALUES)
    return facts


def _curves(standings: Standings) -> Iterator[Sketch]:
    """The score over training, with a figure for each task."""
    by, metric = standings.by, standings.metric
    contests = {contest.task: contest for contest in standings.by_task}
    methods = standings.rows.groupby("task", observed=True)["method"].unique()
    for task, where in list(standings.tasks.items())[:MOST_TASKS]:
        title, contest = task or metric, contests.get(task, standings.overall)
        names = [*methods[task]] if by else []
        options: dict[str, Any] = {"smooth": "auto", "facet": None}
        if len(names) > MOST_ENTRIES and contest:
            title = f"{title}: the best {BEST_FEW} of {len(names):,}"
            where, names = standings.best_runs(contest, BEST_FEW), names[:BEST_FEW]
        elif len(names) == 1:
            title, options["color"] = f"{title}: {names.pop()}", by[0]
        names = names[:BEST_FEW] if len(by) == 2 else names  # Dashes share the work.
        options["where"] = standings.where | where
        chart = Call("learning_curve", Variable.RUNS, metric, **options)
        yield _sketch(standings, title, chart)._replace(legend=names)


def _against_settings(standings: Standings) -> Iterator[Sketch]:
    """The final score against each setting, over all tasks or else on each."""
    contests = [standings.overall] if standings.overall else standings.by_task
    for contest, name in product(contests, standings.settings):
        if name != "run" and (sketch := _against(standings, contest, name)):
            yield sketch


def _against(standings: Standings, contest: Contest, name: str) -> Sketch | None:
    where = standings.tasks.get(contest.task, {})
    options: dict[str, Any] = {} if contest.task else {"normalize": standings.scale}
    scores = select_rows(standings.scores, where)
    if len(values := list(scores[name].dropna().unique())) < 2:
        return None
    if len(contest.means) < len(contest.seeds):  # Some settings lack a score.
        where = standings.best_runs(contest, len(contest.means))
    if label_numbers(values):
        chart, options["x"] = "sensitivity_plot", name
        groups = scores[standings.settings].drop_duplicates()
        lines = len(groups.drop(columns=name).drop_duplicates())
        if standings.settings[1:] and not lines <= min(MOST_LINES, len(groups) // 2):
            options["by"] = None
        if not contest.task and len(standings.design.tasks) == 1:
            options["task"] = standings.design.tasks[0]
    else:
        if len(values) > MOST_ENTRIES:
            where = standings.best_runs(contest, MOST_ENTRIES)
        values = list(select_rows(scores, where)[name].dropna().unique())
        long = {v: textwrap.fill(v, NAME_WIDTH) for v in values if v[NAME_WIDTH:]}
        chart = "score_intervals"
        options |= {"by": name, "statistics": "mean", "labels": long}
    title = " on ".join(filter(None, [f"By {name}", contest.task]))
    call = Call(chart, Variable.SCORES, where=where, **options)
    return _sketch(standings, title, call)


def _results(standings: Standings) -> dict[str, Any]:
    """The table of final scores, with its code. Unlike tasks get no average."""
    options: dict[str, Any] = {"statistics": [] if standings.scale else "mean"}
    options |= {"per_task": bool(standings.design.tasks), "format": "latex"}
    if standings.by and len(standings.by) < len(standings.design.settings):
        options["by"] = standings.by
    contest, note = standings.overall, ""
    if contest and len(contest.means) > MOST_ROWS:
        options["where"] = standings.best_runs(contest, MOST_ROWS)
        note = f"These are the best {MOST_ROWS} of {len(contest.means):,}."
    table = Call("score_table", Variable.SCORES, **options)
    code = f"scores = {standings.scoring}\nprint({table})"
    return {"text": table.run(standings.scores), "code": code, "note": note}


def _sketch(standings: Standings, title: str, chart: Call) -> Sketch:
    """A chart of the runs or of their scores, and its code."""
    of_scores = Variable.SCORES in chart.arguments
    plot = chart.run(standings.scores if of_scores else standings.outcome.log)
    code = f"scores = {standings.scoring}\n" * of_scores + f"plot = {chart}"
    every = list(standings.design.labels(standings.by).categories)
    is_partial = standings.design.group.max() + 1 < len(every) * len(standings.tasks)
    if is_partial and len(every) <= MOST_ENTRIES:
        # A setting keeps its colour on the tasks that lack others.
        roles = Call("scale_role", dict.fromkeys(every, ()), strict=False)
        plot, code = plot + roles.run(), f"{code}\nplot += {roles}"
    return Sketch(title, f"{title} {standings.metric}", plot, code, is_titled=False)
