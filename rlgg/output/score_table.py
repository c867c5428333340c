"""Scores as a table for a paper or a README."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, Literal, NamedTuple

import numpy as np

from ..analysis.intervals import Estimate, Interval, IntervalRule, check_whole
from ..analysis.scores.benchmark import MISSING, Benchmark
from ..analysis.scores.references import References
from ..analysis.scores.score_frame import Columns, takes_scores
from ..analysis.scores.statistics import GAP, STATISTICS
from ..arguments import Labels, as_labels, as_list
from ..charts import score_base
from ..charts.titles import key_titles
from ..errors import InputError, check_names, one_of
from ..frame.categories import as_label
from ..frame.direction import Better
from ..grammar.style.numbers import COMPACT_FROM, SUFFIXES
from ..summaries.benchmarks import benchmarks, result_frame
from .table_text import Cell, Column, Table, TableText

_Groups = dict[str, list[str]]
_GAIN, _IMPROVEMENT = "difference", "improvement"
_PLUS_MINUS = ("sd", "se")
_ARROWS, _SHORT = {"higher": "↑", "lower": "↓"}, "†"
# More fit on no page.
_MOST_TASK_COLUMNS = 10
# With fewer, as for scores in the hundreds, every probability would read 0 or 1.
_PROBABILITY_DIGITS = 2
# Rows that differ by less than this share of their column's range may print the same.
_TIE = 1e-3
# A number gets at most so many more digits than its size asks for.
_MOST_EXTRA_DIGITS = 6


@takes_scores
def score_table(
    scores: Any,
    *,
    by: Columns = "auto",
    task: str | None = "auto",
    per_task: bool = False,
    groups: Mapping[str, Iterable[str]] | None = None,
    format: str = "markdown",
    statistics: str | Iterable[str] | None = None,
    baseline: str | None = None,
    problem: str | None = None,
    labels: Labels = None,
    escape: bool = True,
    percent: bool = False,
    digits: int | Literal["auto"] = "auto",
    note: bool = True,
    where: Mapping[str, Any] | None = None,
    normalize: References | None = None,
    better: Better = "auto",
    interval: Interval | None = "auto",
    level: float | None = 0.95,
    reps: int = 50_000,
    seed: int = 0,
) -> TableText:
    """Tabulate methods' scores in Markdown or LaTeX, with each column's best in bold.

    Parameters
    ----------
    scores, by, task, where, normalize, better, interval, reps, seed
        As in `aggregate_scores`. ``"sd"`` and ``"se"`` give ``20.0 ± 1.3``.
    per_task
        Whether to give each task a column, as is done anyway if a method lacks one.
    groups
        ``{name: tasks}`` adds a column with the average of each group of tasks.
    format
        ``"markdown"``, or ``"latex"`` for a ``tabular`` that needs ``booktabs``.
    statistics
        Any of ``"iqm"``, ``"median"``, ``"mean"`` and ``"optimality_gap"``. By default
        all that suit the scores, or only the mean beside tasks, metrics or a ``±``.
    baseline
        A method. Adds each other's difference from it, and chance of beating it.
    problem
        The column of problems, if `scores` has a row for each sample.
    labels
        ``{name: label}`` for methods, tasks, metrics, and `by` and `task` themselves,
        in the order wanted, or a function of the name.
    escape
        False passes names and labels through as they are, so they can be LaTeX.
    percent
        Whether to multiply scores by 100: of several metrics, those from 0 to 1.
    digits
        Decimal places. By default, enough to tell the rows apart.
    note
        Whether a last line says what a cell is.
    level
        The confidence level. None leaves the intervals out.

    Returns
    -------
    str
        A notebook shows it as a table. Its attribute `frame` has the numbers, and
        `note` the text for a caption.

    Examples
    --------
    >>> scores = {"PPO": [0.2, 0.3, 0.4], "SAC": [0.75, 0.8, 0.85]}
    >>> print(rl.score_table(scores, by="Method", interval="sd", percent=True))
    | Method |           Mean |
    | :----- | -------------: |
    | PPO    |    30.0 ± 10.0 |
    | SAC    | **80.0** ± 5.0 |
    <BLANKLINE>
    Score ↑ (%): means from 3 runs, ± one standard deviation; bold is the best.
    """
    one_of("format", format, ("markdown", "latex"))
    if digits != "auto":
        check_whole("digits", digits, least=0)
    if level is None:
        interval, level = None, IntervalRule.level
    rule = IntervalRule(interval, level, reps, seed)
    shared = by, task, where, normalize, better
    found = benchmarks(scores, rule, *shared, problem=problem)
    first, by, task = found[0], found[0].scores.by, found[0].scores.task
    if (per_task or groups) and not task:
        raise InputError("per_task= and groups= need task=, the column of tasks.")
    if statistics is None:
        per_task |= bool(task and (problem or any(0 in one.runs for one in found)))
        is_wide = per_task or groups or len(found) > 1
        statistics = "mean" if is_wide or interval in _PLUS_MINUS else None
    chosen = [] if per_task and statistics in ([], ()) else first.statistics(statistics)
    methods, subtotals = score_base.method_labels(first, labels), _groups(groups, found)
    if baseline is not None:
        baseline = score_base.baseline_of(first, baseline, methods)

    by_metric = {benchmark.metric: benchmark for benchmark in found}
    titles = key_titles(by_metric)
    if len(found) == 1:
        titles[first.metric] = score_base.score_title(first.scores, first.metric)
    titles |= as_labels(labels, [by, *by_metric])
    columns, rows = [Column(titles.get(by, by), list(map(Cell, methods.values())))], []
    for metric in score_base.labelled(by_metric, labels):
        benchmark = by_metric[metric]
        benchmark.warn_of_single_runs()
        tasks = score_base.labelled(benchmark.tasks, labels) if per_task else {}
        results = list(_results(benchmark, tasks, subtotals, chosen))
        if baseline is not None:
            results += _against(benchmark, baseline, methods[baseline])
        rows += [result.row(method) for result in results for method in methods]
        in_percent = percent and (len(found) == 1 or benchmark.on_unit_scale)
        unit = " (%)" if in_percent else ""
        title = f"{titles[metric]} {_ARROWS[benchmark.way]}{unit}"
        own = list(_columns(results, methods, digits, in_percent))
        if len(found) == 1:
            columns += own
        elif [column.heading for column in own] == ["Mean"]:
            columns.append(own[0]._replace(heading=title))
        else:
            columns += [column._replace(group=title) for column in own]

    subject = "means" if {*chosen} <= {"mean"} else "estimates"
    subject = f"{title}: {subject}" if len(found) == 1 else subject.capitalize()
    table = Table(columns, _note(subject, found, baseline, labels), escape, note)
    if task and per_task and len(first.tasks) > max(_MOST_TASK_COLUMNS, len(methods)):
        summaries = 0 if found[1:] else sum(r.place is None for r in results)
        table = table.turned(as_labels(labels, [task]).get(task, task), summaries)
    return table.text(format, result_frame(found, rows))


class Notation(NamedTuple):
    """Decimal places of a unit, such as 1e6 with the suffix "M"."""

    digits: int
    unit: float = 1
    suffix: str = ""

    def text(self, value: float) -> str:
        # So that 0.375 and 0.37499999999999994 print the same.
        rounded = float(f"{value / self.unit:.14g}")
        return f"{rounded:z.{self.digits}f}"


class Result(NamedTuple):
    """A column's numbers, for the methods that have one on its `benchmark`."""

    heading: str
    statistic: str
    benchmark: Benchmark
    estimates: dict[str, Estimate]
    # The task or the group of tasks, if it is not of all.
    place: str | None = None

    def row(self, method: str) -> dict[str, Any]:
        """One cell as a row of the table's `frame`."""
        row = {"method": method, "metric": self.benchmark.metric, "task": self.place}
        estimate = self.estimates.get(method, Estimate(math.nan))
        return row | {"statistic": self.statistic} | estimate._asdict()

    def cells(self, notation: Notation, methods: Collection[str]) -> Iterator[Cell]:
        """The best score that finished is bold, as are all that print the same."""
        benchmark, is_score = self.benchmark, self.statistic in STATISTICS
        printed = {m: float(notation.text(e.value)) for m, e in self.estimates.items()}
        rivals = {m: printed[m] for m in printed if m not in benchmark.unfinished}
        pick = min if benchmark.way == "lower" or self.statistic == GAP else max
        best = pick(rivals.values(), default=math.nan)
        for method in methods:
            if (estimate := self.estimates.get(method)) is None:
                yield Cell(benchmark.flaws[method] if is_score else "")
                continue
            text, low, high = map(notation.text, estimate)
            if benchmark.rule.kind is None or math.isnan(estimate.low):
                interval = ""
            elif is_score and benchmark.rule.kind in _PLUS_MINUS:
                interval = f"± {notation.text(estimate.high - estimate.value)}"
            else:
                interval = f"[{low}, {high}]"
            sign = "+" if self.statistic == _GAIN and printed[method] > 0 else ""
            is_best = is_score and len(methods) > 1 and rivals.get(method) == best
            mark = _SHORT if is_score and method in benchmark.short else ""
            yield Cell(sign + text + notation.suffix, interval, is_best, True, mark)


def _results(
    benchmark: Benchmark, tasks: dict[str, str], groups: _Groups, statistics: list[str]
) -> Iterator[Result]:
    """The labelled `tasks`, with each group's followed by its mean, then statistics."""

    def over(own: Benchmark, heading: str, name: str, place: Any = None) -> Result:
        estimates = {method: own.estimates(method, [name])[0] for method in own.samples}
        return Result(heading, name, own, estimates, place)

    is_average = statistics == ["mean"] and bool(tasks or groups)
    for group, members in groups.items():
        for task in [task for task in members if task in tasks]:
            yield over(benchmark.on([task]), tasks.pop(task), "mean", task)
        if {*members} & {*benchmark.tasks}:
            yield over(benchmark.on(members), group, "mean", group)
    for task, label in tasks.items():
        yield over(benchmark.on([task]), label, "mean", task)
    for name in statistics:
        yield over(benchmark, "Average" if is_average else STATISTICS[name], name)


def _against(benchmark: Benchmark, baseline: str, label: str) -> Iterator[Result]:
    gains = {
        method: Estimate(found.difference, found.low, found.high)
        for method, found in benchmark.verdicts(baseline).items()
        if not math.isnan(found.difference)
    }
    yield Result(f"Δ vs {label}", _GAIN, benchmark, gains)
    if not benchmark.problems:
        kind: Interval = "bootstrap" if benchmark.rule.kind == "bootstrap" else "auto"
        judge = replace(benchmark, rule=replace(benchmark.rule, kind=kind))
        odds = {method: judge.improvement(method, baseline) for method in gains}
        yield Result(f"P(beats {label})", _IMPROVEMENT, benchmark, odds)


def _columns(
    results: list[Result], methods: Collection[str], digits: Any, percent: bool
) -> Iterator[Column]:
    """One metric's results, to so many `digits` or else to those that they need."""
    given = 0 if digits == "auto" else digits
    notation = unit = Notation(given, 0.01 if percent else 1)
    if (scores := results[0].benchmark.scores).counts_steps:
        notation = unit = _step_unit(scores.rows["value"].to_numpy(), given)
    # A difference needs none, since it is written as the statistic before it is.
    needs = [_digits(r, unit) for r in results if r.statistic in STATISTICS]
    for result, need in zip_longest(results, needs):
        if result.statistic == _IMPROVEMENT:
            notation = Notation(max(given, _PROBABILITY_DIGITS))
        elif need and digits == "auto":
            # Columns of one size get the same digits, so that a row can be read across.
            alike = [enough for usual, enough in needs if usual == need[0]]
            notation = unit._replace(digits=max(alike))
        yield Column(result.heading, list(result.cells(notation, methods)))


def _digits(result: Result, unit: Notation) -> tuple[int, int]:
    """The decimals that a column's size asks for, and those that its rows need.

    The first give three significant digits, or two below 1. The second tell 0.801
    from 0.804 and 0.001 from 0, and show that a typical interval is not 0 wide.
    """
    estimates = np.reshape([*result.estimates.values()], (-1, 3))
    values, lows, highs = estimates.T / unit.unit
    sizes = np.abs(values if values.any() else np.nan_to_num(highs))
    power = math.floor(math.log10(np.median(sizes[sizes > 0]))) if sizes.any() else 2
    usual = max(2 - power if power >= 0 else 1 - power, 0)
    span = np.ptp(values) if len(values) else 0
    halves = ((highs - lows) / 2)[highs - lows > _TIE * 10.0**-usual]

    def merit(digits: int) -> tuple[bool, int]:
        can_tell = digits == usual or 10.0**-digits >= _TIE * span
        is_shown = not len(halves) or round(np.median(halves), digits) > 0
        return is_shown, len(set(map(Notation(digits).text, [0, *values]))) * can_tell

    return usual, max(range(usual, usual + _MOST_EXTRA_DIGITS + 1), key=merit)


def _step_unit(steps: np.ndarray, digits: int) -> Notation:
    """The largest unit in which the fewest steps still show two digits."""
    steps = steps[np.isfinite(steps) & (steps > 0)]
    if len(steps) and steps.max() >= COMPACT_FROM:
        for size, suffix in SUFFIXES:
            if steps.min() * 10**digits >= 10 * size and steps.max() * 10 >= size:
                return Notation(digits, size, suffix)
    return Notation(digits)


def _note(
    subject: str, found: list[Benchmark], baseline: str | None, labels: Labels
) -> str:
    """What a cell is, and what its marks mean."""
    scores, rule = found[0].scores, found[0].rule
    early = score_base.stopped_early(scores, labels)
    best = "the best that finished" if any(b.unfinished for b in found) else "the best"
    marks = {
        f"bold is {best}": len(found[0].methods) > 1,
        f"Δ has a {100 * rule.level:g}% confidence interval, adjusted for the number "
        "of methods": baseline is not None and rule.kind,
        f"{MISSING} lacks a score": any(0 in one.runs for one in found),
        "one run gives no interval": any(one.has_single_runs for one in found),
        f"{_SHORT} {early}": early,
    }
    clauses = [f"{subject} from {score_base.basis(*found)}", *scores.notes]
    return "; ".join(clauses + [text for text in marks if marks[text]]) + "."


def _groups(groups: Any, found: list[Benchmark]) -> _Groups:
    """Read the `groups=` argument."""
    if not isinstance(groups or {}, Mapping):
        raise InputError(f"groups={groups!r} must be a dict of names and their tasks.")
    read = {str(n): [*map(as_label, as_list(own))] for n, own in (groups or {}).items()}
    known = [task for benchmark in found for task in benchmark.tasks]
    check_names("groups", chain(*read.values()), known, "task")
    return read
