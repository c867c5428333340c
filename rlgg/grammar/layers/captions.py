"""The clauses that say how curves were made."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from ...analysis.smoothing import RollingPastSpikes, Smoother, rolling
from ...arguments import function_name
from ..compute.series import Mark, Series
from ..compute.statistic import Context
from ..style.numbers import position_text
from .lines import NEARLY_ALL, CurveLine, NonFinite


def counted(counts: Collection[int], noun: str = "runs") -> str:
    """A count such as "5 runs" or "3 to 5 runs"."""
    least, most = min(counts), max(counts)
    return f"{most:,} {noun}" if least == most else f"{least:,} to {most:,} {noun}"


def aggregation(
    lines: Sequence[CurveLine], shown: str, context: Context, has_bars: bool
) -> list[str]:
    """What each point of these lines rests on, and what its interval is."""
    curves = [line.curve for line in lines]
    of_samples = [line for line in lines if line.curve.samples is not None]
    of_runs = [line for line in lines if line.curve.samples is None]
    clauses = []
    if of_runs and (runs := _runs_behind(of_runs, shown)):
        clauses.append(_estimate(of_runs, runs, shown))
    if of_samples:
        counts = np.unique(np.concatenate([line.curve.counts for line in of_samples]))
        place = "" if of_samples[0].curve.is_pointwise else f" at each {_x(context)}"
        values = f" of {counted(counts, 'values')}{place}"
        clauses.append(_estimate(of_samples, values, shown))
    clauses.append(within_runs([line.series for line in of_runs], context, not clauses))
    if shown != "center" and any(c.band and not c.method.interval for c in curves):
        subject = "the bars are" if has_bars else "the band is"
        clauses.append(f"{subject} ± the logged spread")
    if cuts := [curve.x[-1] for curve in curves if curve.is_cut]:
        end = position_text(min(cuts), context.x_unit).removeprefix("at ")
        clauses.append(f"cut at {end}, where the shortest task ends")
    if any(curve.regridded for curve in curves):
        clauses.append("runs are compared at an even subset of steps")
    if shown == "all" and any(curve.is_path for curve in curves):
        clauses.append("points are joined in the order of training")
    return clauses


def _runs_behind(lines: Sequence[CurveLine], shown: str) -> str:
    """Such as " of 5 runs over 3 tasks", or "" where nothing was pooled."""
    runs: set[int] = set()
    tasks = set()
    for line in lines:
        n, codes = line.curve.n[line.curve.n > 0], line.curve.method.tasks
        if codes is not None:
            # One run may have been scored on every task.
            runs.add(min(len({run.name for run in line.series.usable_runs}), n.max()))
            tasks.add(len(set(codes)))
            continue
        # rlgg's own line is lighter where runs are missing, and says so.
        is_plain = line.curve.is_pointwise or shown != "all"
        is_seldom_whole = np.quantile(n, 0.75) < NEARLY_ALL * n.max()
        runs |= {n.min() if is_plain or is_seldom_whole else n.max(), n.max()}
    of_runs = f" of {counted(runs)}" if max(runs) > 1 else ""
    has_tasks = max(tasks, default=1) > 1
    return f"{of_runs} over {counted(tasks, 'tasks')}" if has_tasks else of_runs


def _estimate(lines: Sequence[CurveLine], basis: str, shown: str) -> str:
    """The lines' centre, what it rests on, and their interval if that is drawn."""
    center = lines[0].curve.method.center
    if callable(center):
        subject = (function_name(center) or "custom centre") + basis
    else:
        subject = ("interquartile mean" if center == "iqm" else center) + basis
    asked = (line.curve for line in lines if line.curve.method.interval)
    drawn = [c.method for c in asked if c.band or c.method.interval == "runs"]
    if shown == "center" or not drawn:
        return subject
    method = drawn[0]
    level = f"{100 * method.level:g}%"
    level = f"an {level}" if level.startswith("8") else f"a {level}"
    is_stratified = method.tasks is not None and method.owners is None
    of_mean = "" if center == method.around else " around the mean"
    plus = "±" if center == "mean" else "with ±"
    words = {
        "auto": f"with {level} {'t' if center == 'mean' else 'confidence'} interval",
        "t": f"with {level} t interval{of_mean}",
        "bootstrap": f"with {level} {'stratified ' * is_stratified}bootstrap interval",
        "se": f"{plus} 1 standard error{of_mean}",
        "sd": f"{plus} 1 standard deviation{of_mean}",
        "range": "with their range",
        "quartiles": "with their interquartile range",
        "runs": "with each run drawn faint",
    }
    return f"{subject} {words[str(method.interval)]}"


def within_runs(series: Sequence[Series], context: Context, is_lone: bool) -> str:
    """That values which a run logged at one x were averaged, if any were."""
    by_x = (one for one in series if not (one.curve and one.curve.is_path))
    samples = (run.samples for one in by_x for run in one.usable_runs)
    if not (counts := [np.unique(own) for own in samples if own is not None]):
        return ""
    values = counted(np.concatenate(counts), "values")
    if is_lone:
        return f"mean of {values} at each {_x(context)}"
    return f"a run's {values} at one {_x(context)} are averaged first"


def smoothing(smoothers: Collection[Smoother | None], asked: object = None) -> str:
    """What was used, where "auto" may have chosen differently for each series."""
    used = [smoother for smoother in smoothers if smoother is not None]
    if isinstance(asked, rolling) and set(smoothers) - {asked}:
        return f"{asked} of the densest metric, and of as long a stretch of the rest"
    if not used:
        return ""
    windows = {smoother.n for smoother in used if isinstance(smoother, rolling)}
    clause = str(used[0])
    if len(windows) > 1:
        clause = f"centred mean of {counted(windows, 'points')}"
    if len(used) < len(smoothers):
        clause += " on the noisy series"
    has_spikes = any(isinstance(smoother, RollingPastSpikes) for smoother in used)
    return clause + " that leaves spikes as logged" * has_spikes


def notes_on(marks: Sequence[Mark]) -> list[str]:
    """What a reader needs in order to read these lines."""
    notes = []
    if any(_is_visibly_weak(mark) for mark in marks if isinstance(mark, CurveLine)):
        notes.append("the line is lighter where runs are missing")
    if any(isinstance(mark, NonFinite) for mark in marks):
        notes.append("× marks non-finite values")
    return notes


def _is_visibly_weak(line: CurveLine) -> bool:
    weak, x = line.weak, line.curve.x
    at = np.flatnonzero(weak[1:] | weak[:-1])
    is_long = len(at) > 0 and np.abs(x[at + 1] - x[at]).sum() > 0.03 * np.ptp(x)
    return line.curve.firm is not line.curve.y or bool(is_long)


def _x(context: Context) -> str:
    return "step" if context.x_column == "step" else "x"
