"""Which jobs some sources make, their reading, and an account of what gave nothing."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import pandas as pd

from ...errors import InputError, listed
from ...frame.categories import as_label, grouped
from ...frame.decisions import LEFT_OUT, Decision, record
from ...frame.runs import ROW
from ...frame.schema import natural_key
from ..find import layout
from ..find.layout import Job, is_trainer_file, without_numbers
from ..find.sources import Found, Listing, list_source
from ..formats.eval_results import with_steps
from ..progress import run_all
from ..tables.request import Request
from ..trackers import CacheChoice, database_path, tracker_source
from .job import NAME_IT, THE_FILE, Outcome, read_job

Path = str | os.PathLike[str]

_NEEDS = "It needs a log or a table with a column of numbers."
_BY_CHECKPOINT = "For one result file a checkpoint, put {step} in the path."
_BY_NAME = Decision(LEFT_OUT, THE_FILE, "by its name and place, it is no log", NAME_IT)
_STRAY = Decision(LEFT_OUT, THE_FILE, "it lies among logs, and has no step", NAME_IT)


def named_sources(source: Any, name: str = "") -> list[tuple[str, Any]]:
    """Each path or tracker in `read`'s first argument, with the name given to it."""
    if tracker := tracker_source(source):
        return [(name, tracker)]
    if isinstance(source, str | os.PathLike):
        path = os.fsdecode(source)
        return [(name, database_path(path) if path.startswith("sqlite:") else path)]
    if not isinstance(source, Iterable) or isinstance(source, bytes | pd.DataFrame):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a list of paths or "
            "{run name: path}; for data in memory, use rl.tidy."
        )
    if isinstance(source, Mapping):
        above = f"{name}/" if name else ""
        inner = [(item, above + as_label(key)) for key, item in source.items()]
    else:
        is_ordered = isinstance(source, Sequence)
        items = source if is_ordered else sorted(source, key=natural_key)
        inner = [(item, name) for item in items]
    if not inner:
        raise InputError("A list of sources is empty. Give a file, folder or pattern.")
    return [found for item, given in inner for found in named_sources(item, given)]


def plan_jobs(
    sources: Any, options: Mapping[str, Any], cache: CacheChoice, notes: list[str]
) -> tuple[list[Listing], list[Job]]:
    """Each source's listing, and the jobs of them all. A run is read only once."""
    jobs: dict[Hashable, Job] = {}
    listings = []
    for given, source in named_sources(sources):
        if isinstance(source, str):
            listing = list_source(source, options, notes)
            found = layout.group_files(with_steps(listing))
        else:
            listing, found = Listing((), []), []
            for run in source.fetch(cache, notes):
                listing.files.append(Found(run, (), 0, {}))
                place = tuple(str(run).partition("://")[2].split("/"))
                found.append(Job(place, 1, {"run": run.listed.name}, files=[(run, "")]))
        listings.append(listing._replace(source=source, given=given))
        for new in found:
            key = (given, new.place, *new.fields.values(), new.log.fs)
            job = jobs.setdefault(key, replace(new, given=given, files=[]))
            job.sources.append(str(listings[-1]))
            known = {file.absolute: file for file, _ in job.files}
            for file, phase in new.files:
                if file.absolute in known:
                    known[file.absolute].matched |= file.matched
                    known[file.absolute].named |= file.named
                else:
                    job.files.append((file, phase))
    return listings, list(jobs.values())


def read_jobs(
    jobs: list[Job], request: Request, executor: Executor | None
) -> list[Outcome]:
    """Read the jobs. For a run that has no trainer's log, try every kind of file."""
    work = partial(read_job, request=request)
    outcomes = run_all(work, jobs, executor)
    again = {}
    for own in _by_source(outcomes).values():
        for out in _runs_with_no_log(own):
            files = [(replace(log, wanted=True), phase) for log, phase in out.job.files]
            again[id(out)] = replace(out.job, files=files)
    second = dict(zip(again, run_all(work, [*again.values()], executor), strict=True))
    outcomes = [second.get(id(outcome), outcome) for outcome in outcomes]
    for own in grouped(outcomes, lambda outcome: outcome.job.sources[0]).values():
        _drop_strays(own)
    return outcomes


def _by_source(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    found = defaultdict(list)
    for outcome in outcomes:
        for source in outcome.job.sources:
            found[source].append(outcome)
    return found


def _runs_with_no_log(outcomes: list[Outcome]) -> Iterator[Outcome]:
    """Those that are one more run, and do not merely lie among a source's logs.

    Such a one is named as the logs are, or has a folder to itself as deep as theirs.
    """
    logs = [out.job for out in outcomes if out.is_log or out.frames]
    names, homes = {job.series for job in logs}, {job.home for job in logs}
    depths = set(map(len, homes))
    above = {home[:depth] for home in homes for depth in range(len(home) + 1)}
    for out in (out for out in outcomes if out.passed_over and not out.is_log):
        home = out.job.home
        is_inside = any(home[:depth] in homes for depth in range(len(home)))
        is_apart = len(home) in depths and not (is_inside or home in above)
        if not logs or is_apart or out.job.series in names:
            yield out


def _drop_strays(outcomes: list[Outcome]) -> None:
    """Leave out the tables and stored frames that merely lie among a source's logs."""
    logs = [out for out in outcomes if out.is_log]
    logged = {key for out in logs for key in out.metrics}
    run_folders = {o.job.place for o in logs for run in o.runs if run.step_name != ROW}
    kinds = Counter(frozenset(out.metrics) for out in outcomes)
    for out in (out for out in outcomes if logs and not out.job.log.named):
        file = str(out.job.log)
        if out.frames:
            out.notes.append(f"Skipped a stored frame at or beside {file!r}.")
            out.frames, out.metrics = [], out.metrics if out.runs else set()
        if out.is_log or not out.metrics:
            continue
        is_curve = any(len(p) > 1 for run in out.runs for p in run.metrics.values())
        is_summary = len(out.runs) > 1 and not is_curve
        is_rare = kinds[frozenset(out.metrics)] <= len(logs)
        is_unlike = is_rare and out.metrics.isdisjoint(logged)
        if is_summary or is_unlike or out.job.home in run_folders:
            note = f"Skipped {file!r}: {_STRAY.why}. To read it, {NAME_IT}."
            out.notes = [note] if is_summary or is_curve else []  # Else it is one row.
            out.runs, out.metrics, out.decisions = [], set(), [(file, _STRAY)]


def account_for(
    sources: list[Listing], outcomes: list[Outcome], notes: list[str]
) -> None:
    """Refuse if no source has a metric, and else note all that gave nothing."""
    notes += [note for outcome in outcomes for note in outcome.notes]
    record(pair for outcome in outcomes for pair in outcome.decisions)
    taken = {file.path for outcome in outcomes for file, _ in outcome.job.files}
    listings = {str(listing): listing for listing in sources}
    files = (own.file for listing in listings.values() for own in listing.files)
    record((str(file), _BY_NAME) for file in files if file.path not in taken)

    if not any(outcome.metrics or outcome.frames for outcome in outcomes):
        advice = [text for outcome in outcomes for text in outcome.advice]
        general = [_NEEDS, _BY_CHECKPOINT] if len(outcomes) != 1 else [_NEEDS]
        causes = " ".join(notes[:3] or advice[:2] or general)
        raise InputError(f"No metrics in {listed(listings, most=3)}. {causes}")

    heard = [out for out in outcomes if out.metrics or out.frames or out.notes]
    known = _with_folders(file.absolute for out in heard for file, _ in out.job.files)
    by_source = _by_source(heard)
    silent = listings.keys() - by_source
    for source, own in by_source.items():
        if own[0].job.files:  # The means of samples come with no files.
            silent.update(_silent_paths(listings[source], known, taken))
    if silent:
        notes.append(
            f"Skipped {listed(sorted(silent), most=5)}, where no scalars were found. "
            "rl.explain says what became of each file."
        )


def _with_folders(paths: Iterable[str]) -> set[str]:
    """Some paths, and all the folders that they lie in."""
    return set().union(*(accumulate(p.split("/"), "{}/{}".format) for p in paths))


def _silent_paths(listing: Listing, known: set[str], taken: set[str]) -> Iterator[str]:
    """The folders and files that should have given something, and are not `known` to.

    A pattern matched them, or they are named as a log or as those that did give.
    """
    alike = set(map(without_numbers, known))
    # MLflow makes a folder for its default experiment, which is mostly empty.
    spare = {f.parts[:-1] for f in listing.files if f.file.name == "meta.yaml"}
    files = [found for found in listing.files if found.file.path in taken]
    folders, named = sorted(listing.folders, key=lambda f: f.parts), set[str]()
    for file, parts, matched, *_ in folders + files:
        path = file.absolute
        if path in known or named & _with_folders([path]):
            continue
        is_spare = parts in spare or layout.INNER_FOLDER.fullmatch(file.name)
        is_alike = not is_spare and without_numbers(path) in alike
        if is_alike or len(parts) == matched or is_trainer_file(file):
            named.add(path)
            yield str(file)
