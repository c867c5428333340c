"""Read the files of one run. This is the unit of work that an executor is given."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed, without_secrets
from ...frame.decisions import FORMAT, Decision
from ...frame.infer.restarts import settle_restarts
from ...frame.names import is_bookkeeping
from ...frame.runs import ROW, Run, shared_step_name, whole_if_possible
from ..configs import config_of
from ..decode.text import looks_like
from ..files import LogFile
from ..find.layout import Job, is_trainer_file
from ..find.metric_files import CURVE_FILE, HPARAMS
from ..formats.known import FORMATS, Format, format_of
from ..tables.request import Request
from .merging import Part, join_checkpoints, merge_parts

THE_FILE, NAME_IT = "the file", "name it"
_LOG_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".wandb")
_ON_REQUEST = "beside trainers' logs, other files are read only on request"
_ASK_FOR_IT = "name it, or match its extension"
# The name of a file that says what it holds, and not whose it is.
_PART = re.compile(
    rf"{CURVE_FILE.pattern}|((train|training|eval|evaluation|test|episode|update)_)?"
    r"(episodes|updates|evals?|metrics|stats|log|history|results)",
    re.IGNORECASE,
)


@dataclass
class Outcome:
    """What a job found, with nothing in it but the metrics that were asked for."""

    job: Job
    runs: list[Run] = field(default_factory=list)
    frames: list[pd.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    metrics: set[str] = field(default_factory=set)
    decisions: list[tuple[str, Decision]] = field(default_factory=list)  # By file.
    advice: list[str] = field(default_factory=list)  # For if nothing else is found.
    options_used: set[str] = field(default_factory=set)
    passed_over: bool = False  # Whether a file might be read if it were asked for.
    is_log: bool = False  # Unlike a table with no step, which may lie beside logs.


def read_job(job: Job, request: Request) -> Outcome:
    """Read a job's files. One that the user named must be readable."""
    beside = config_of(job) if request.config else {}
    request = replace(request, beside=beside, seen=set(), unasked=set())
    outcome = Outcome(job)
    # By their format, phase and place, the files whose runs are sessions of one.
    writers: dict[tuple[Format, str, str], list[tuple[Run, LogFile]]] = {}
    tables, checkpoints = [], []
    for file, request.phase in job.files:
        log = request.opened(file)
        kind, found = _read_file(log, request, outcome)
        runs = [run for run in found if run.metrics]
        if log.branch == HPARAMS:
            request.beside |= found[0].config if found else {}
        elif log.step is not None:
            checkpoints += runs
        elif len(runs) > 1:
            tables += runs
        elif runs and kind:
            # Each folder of `add_scalars` has a writer of its own.
            folder = log.path.rpartition("/")[0] if log.branch else ""
            place = folder if kind.join else log.path
            writers.setdefault((kind, request.phase, place), []).append((runs[0], log))

    runs, parts = tables + join_checkpoints(checkpoints, outcome.notes), []
    # Exact formats are believed before those that round, and then by rank.
    for key in sorted(writers, key=lambda key: (key[0].rounds, FORMATS.index(key[0]))):
        (kind, phase, _), (run, log) = key, writers[key][0]
        run = kind.join([own for own, _ in writers[key]]) if kind.join else run
        outcome.notes += kind.annotate(run, log, request) if kind.annotate else []
        parts.append(Part(run, phase, log.stem, kind.rounds))
    for run in [*runs, *(part.run for part in parts)]:
        settle_restarts(run, request.restarts)
    outcome.runs = [merge_parts(parts), *runs] if parts else runs
    for run in outcome.runs:
        _keep_requested(run, request, outcome)
    outcome.metrics |= request.seen
    is_known = any(is_trainer_file(file) for file, _ in job.files)
    outcome.is_log = any(is_known or run.step_name != ROW for run in outcome.runs)
    return outcome


def _read_file(
    log: LogFile, request: Request, outcome: Outcome
) -> tuple[Format | None, list[Run]]:
    """A file's format and runs. All else that it gives is added to the outcome."""
    seen = set(request.seen)
    try:
        kind = format_of(log)
        found = kind.read(log, request) if kind else _pass_over(log)
        if log.step is not None and isinstance(found, list):
            _put_at_step(found, log.step)
    except Exception as error:
        # Each remote file system has errors of its own.
        if not (log.fs or isinstance(error, InputError | OSError)):
            raise
        if log.named:
            raise InputError(cannot_read(log, error)) from None
        outcome.notes.append(cannot_read(log, error))
        request.seen = seen  # A file that failed halfway has no metrics.
        return None, []
    if kind and len(found):
        log.decisions.insert(0, Decision(FORMAT, kind.name, "its content"))
    elif not log.decisions:
        why = "it holds settings, samples or no numbers"
        log.leave_out(THE_FILE, why, "" if log.named else _ASK_FOR_IT)
    if isinstance(found, pd.DataFrame):
        outcome.frames.append(found)
        found = []
    elif not found:
        outcome.passed_over |= not log.asked_for
    elif not any(run.metrics for run in found):
        log.advice = "it holds no scalars."
    elif request.metrics is None:
        log.note_losses(sum(len(p) for run in found for p in run.metrics.values()))
    outcome.notes += [f"In {str(log)!r}: {note}" for note in log.notes]
    outcome.decisions += [(str(log), decision) for decision in log.decisions]
    outcome.advice += [f"Of {str(log)!r}: {log.advice}"] if log.advice else []
    outcome.options_used |= log.options_used
    return kind, found


def _put_at_step(runs: list[Run], step: float) -> None:
    """Move a file's points to the step that its path gives."""
    for run in runs:
        for points in run.metrics.values():
            if run.step_name != ROW and np.ptp(points.step):
                raise InputError(
                    f"It has steps of its own, in {run.step_name!r}, so {{step}} "
                    "cannot apply. Put * in its place, or give step='row'."
                )
            points.step = whole_if_possible(np.full(len(points), step))
        run.step_name = "step"


def check_used(request: Request, used: set[str]) -> None:
    """Refuse an option for text that no file had a use for."""
    if request.templates and "line" not in used:
        raise InputError(
            f"No line fits line={listed(request.templates)}. Copy a line of the "
            "log, and put a {field} in the place of each number."
        )
    if request.columns and "columns" not in used:
        raise InputError(
            f"columns= has {len(request.columns)} names, but no table without a "
            "header has that many columns. Give one name for each, or leave it out."
        )


def cannot_read(log: LogFile, error: Exception) -> str:
    """The message for a file that failed, with no secret in it."""
    cause = getattr(error, "strerror", None) or error
    stop = "" if isinstance(error, InputError) else "."
    return without_secrets(f"Cannot read {str(log)!r}. {cause}{stop}")


def _pass_over(log: LogFile) -> list[Run]:
    """Say why no format took a file, as an error if it should have been a log."""
    if not log.head.strip():
        log.leave_out(THE_FILE, "it is empty")
        return []
    expected = log.named or is_trainer_file(log) or log.suffix in _LOG_SUFFIXES
    if not log.asked_for:
        if not expected:
            log.leave_out(THE_FILE, _ON_REQUEST, _ASK_FOR_IT)
            return []
        if format_of(replace(log, wanted=True, notes=[])):
            log.notes.append(f"It was skipped: {_ON_REQUEST}. To read it, {NAME_IT}.")
            return []
    kind, advice = looks_like(log)
    if expected or log.matched:
        raise InputError(
            f"It is in no format that rlgg reads, and looks like {kind}. {advice}"
        )
    log.leave_out(THE_FILE, f"it looks like {kind}", advice)
    log.advice = f"it looks like {kind}. {advice}"
    return []


def _keep_requested(run: Run, request: Request, outcome: Outcome) -> None:
    if request.beside:
        run.config = request.beside | run.config
    for one in (run, *run.reruns):
        outcome.metrics.update(one.metrics)
        if request.metrics is not None:
            # Copies, as a view would keep the other metrics' memory.
            wanted = ((k, p) for k, p in one.metrics.items() if request.wants(k))
            one.metrics = {key: p.take(np.arange(len(p))) for key, p in wanted}
    run.set_aside = {k: n for k, n in run.set_aside.items() if request.wants(k)}


def with_parts_joined(outcomes: list[Outcome]) -> list[tuple[Job, list[Run]]]:
    """Each job's runs. A folder's `rewards.csv` and `losses.csv` are one run.

    Files that share a metric stay apart, as they may hold two runs of it.
    """
    folders: dict[tuple[Any, ...], list[Outcome]] = defaultdict(list)
    for out in (out for out in outcomes if out.runs):
        job, stem = out.job, out.job.log.stem
        is_part = job.own > 1 and stem == job.place[-1] and _PART.fullmatch(stem)
        place = job.place[:-1] if is_part else job.place
        folders[place, job.given, *job.fields.values()].append(out)
    jobs = []
    for (place, *_), own in folders.items():
        keys = [key for out in own for key in out.metrics if not is_bookkeeping(key)]
        parts = [Part(r, "", o.job.place[-1], False) for o in own for r in o.runs]
        part = next((out.job for out in own if out.job.place != place), None)
        if part and len(parts) == len(own) > 1 and len(keys) == len({*keys}):
            run = merge_parts(parts)
            run.step_name = shared_step_name(part.run.step_name for part in parts)
            jobs.append((replace(part, place=place, own=part.own - 1), [run]))
        else:
            jobs += [(out.job, out.runs) for out in own]
    return jobs
