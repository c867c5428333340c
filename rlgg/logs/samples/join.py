"""Each file's step, benchmark and run, and then all files' samples as one table."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed
from ...frame import names
from ...frame.categories import (
    as_categorical,
    constant,
    drop_unused,
    from_codes,
    recode,
)
from ...frame.direction import BETTER, Way, direction
from ...frame.experiment.tokens import GAP, take_tasks
from ...frame.runs import Run, ordered
from ..find.checkpoints import (
    SourceFile,
    run_parts,
    step_in,
    step_of_path,
    without_step,
)
from ..find.layout import Job
from ..run_labels import label_runs
from ..tables.request import Request
from . import columns
from .columns import FIRST_COLUMNS, PART
from .dump import Dump, stacked
from .scores import add_score


def describe(dump: Dump, file: SourceFile, asked_step: str | None) -> None:
    """Add what a file and its path say of its problems, step, benchmark and run."""
    table, parts = dump.table, file.parts()
    table["problem"] = _without_repeat_numbers(table["problem"].array, dump.notes)
    parts[len(parts) - len(dump.path_ending) :] = dump.path_ending
    in_path: float | None = step_of_path(parts)
    if (field := file.found.fields.get("step")) is not None:
        table["step"] = in_path = columns.step_of(field)
        if in_path is None:
            raise InputError(f"The path's {{step}} is {field!r}, which is no number.")
    elif asked_step is not None:
        table["step"] = columns.asked_steps(table, asked_step, "step")
    else:
        outer = step_in(dump.model) if in_path is None else in_path
        # A harness has no column for the step: any such column is a problem's own.
        logged = table[[]] if dump.path_ending else table
        table["step"] = columns.find_steps(logged, outer)
    steps = table["step"].dropna().unique()
    dump.step = steps[0] if len(steps) == 1 else None

    if benchmark := names.first_named(table.columns, columns.BENCHMARKS):
        table["benchmark"] = as_categorical(table[benchmark])
    # A file's lists or sheets are runs, or else benchmarks, unless each is one problem.
    if PART in table and not columns.tells_runs_apart(table, "problem", PART):
        titles = columns.run_labels(table.pop(PART))
        if not benchmark and 1 < len(titles.categories) < table["problem"].nunique():
            table["benchmark"] = titles
    parts = run_parts(parts, dump.step if field is None else None)
    # A path that gives the step has said which files are one run, whatever the model.
    _place(dump, file, parts, dump.model if in_path is None else "")


def _place(dump: Dump, file: SourceFile, parts: list[str], model: str) -> None:
    """Give a dump the job of its run, and a column for each field of its path."""
    fields = {k: v for k, v in file.found.fields.items() if k != "step"}
    for name in (name for name in fields if name != "run"):
        if name in ("problem", "score"):
            raise InputError(f"The path's {{{name}}} is taken. Give it another name.")
        dump.table[name] = constant(fields[name], len(dump.table))
    if "run" not in fields or step_in(model) is None:
        parts = [*parts, without_step(model)]
    is_named = file.is_matched and {*fields} - {"benchmark"} == {"run"}
    if is_named and not dump.path_ending:
        parts = [*file.root, fields["run"]]  # What a * matches are shards or repeats.
    own = max(1, sum(map(bool, parts[len(file.root) :])))
    place, files = tuple(filter(None, parts)), [(file.found.file, "")]
    dump.job = Job(place, own, fields, file.given, [file.source], files)


def _without_repeat_numbers(problems: Any, notes: list[str]) -> pd.Categorical:
    """Join "7", "7.1" and "7.2", as pandas renames repeats, if all ids are so."""
    labels = list(problems.categories)
    whole = [re.sub(r"\.\d+$", "", label) for label in labels]
    firsts = list(dict.fromkeys(whole))
    endings = ["", *(f".{i}" for i in range(1, len(labels) // len(firsts)))]
    expected = {first + ending for first in firsts for ending in endings}
    if min(len(firsts), len(endings)) == 1 or set(labels) != expected:
        return problems
    notes.append(
        f"Ids such as '{firsts[0]}' and '{firsts[0]}.1' are taken as samples of one "
        "problem. If they are different problems, give them ids without a dot."
    )
    return recode(problems.codes, whole, firsts)


def take_benchmarks_from_paths(dumps: list[Dump]) -> None:
    """Make one run of "grpo/aime24" and "grpo/gsm8k", whose ids may well clash."""
    dumps = [d for d in dumps if not (d.benchmark or "benchmark" in d.table)]
    jobs = [dump.job for dump in dumps if not dump.job.fields]
    tasks, rests = take_tasks(["/".join(job.place[-job.own :]) for job in jobs])
    if len(jobs) < len(dumps) or None in tasks or len({*tasks}) < 2:
        return
    # On the same problems, "sft_gsm8k" and "sft_math500" say what was trained on.
    problems = {frozenset(dump.table["problem"].cat.categories) for dump in dumps}
    if len(problems) == 1 and not {*tasks} <= {p for job in jobs for p in job.place}:
        return
    for dump, job, task, rest in zip(dumps, jobs, tasks, rests, strict=True):
        parts = (re.sub(f"[-_]*{GAP}[-_]*", "_", p).strip("_") for p in rest.split("/"))
        own = tuple(filter(None, parts))
        job.place, job.own = job.place[: -job.own] + own, max(1, len(own))
        dump.benchmark = str(task)


def join_dumps(dumps: list[Dump], run: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """The samples of some dumps, whose tables are emptied. Remarks go to `notes`."""
    # Of an evaluation that failed and was tried again, only one try counts.
    tries = _groups(dumps, lambda d: (d.attempt or d.file, d.place, d.step))
    dumps = [max(own, key=lambda dump: dump.rank) for own in tries]
    places = _groups(dumps, lambda dump: dump.place)
    dumps = [dump for own in places for dump in sorted(own, key=lambda d: d.step or 0)]
    _add_benchmarks(dumps)
    for own in _groups(dumps, lambda dump: (dump.place, dump.terms[0])):
        # A reward that varies in any of a run's batches is one in all of them.
        terms = max((dump.terms for dump in own), key=len)
        for dump in own:
            dump.terms = [name for name in terms if name in dump.table]
            add_score(dump)
    notes += _notes(dumps)

    better = _stated_ways(dumps)
    sizes = [sum(len(dump.table) for dump in own) for own in places]
    table = stacked([dump.table for dump in dumps])
    table["problem"] = drop_unused(columns.with_subjects(table, "problem"))
    fields = [name for dump in dumps for name in dump.job.fields]
    splitting = _run_columns(table, sizes, run, fields)
    _add_runs(table, [own[0].job for own in places], sizes, splitting, notes)
    order = dict.fromkeys([*FIRST_COLUMNS, *fields, *table.columns])
    kept = {name: table[name] for name in order if name not in columns.ADDED}
    table = pd.DataFrame(kept, copy=False)
    table.attrs[BETTER] = better
    files = pd.Categorical([dump.file for dump in dumps])
    files = files.repeat([len(dump.table) for dump in dumps])
    return columns.without_unusable(table, "problem", "score", files, notes)


def _groups(dumps: Iterable[Dump], key: Callable[[Dump], Hashable]) -> list[list[Dump]]:
    found = defaultdict(list)
    for dump in dumps:
        found[key(dump)].append(dump)
    return list(found.values())


def _add_benchmarks(dumps: list[Dump]) -> None:
    """A harness's task, with the arguments in which its files differ."""
    for own in _groups(dumps, lambda dump: dump.benchmark):
        shared = set.intersection(*({*dump.variant.items()} for dump in own))
        for dump in own:
            table, task = dump.table, dump.benchmark
            if "benchmark" in dump.job.fields or ("benchmark" in table and not task):
                continue
            rest = [f"{k}={v}" for k, v in dump.variant.items() if (k, v) not in shared]
            name = f"{task} ({', '.join(rest)})" if rest else task or "all"
            table["benchmark"] = constant(name, len(table))


def _stated_ways(dumps: list[Dump]) -> dict[str, Way]:
    """The ways by `benchmark/column`, and by column where all benchmarks agree."""
    ways: dict[str, set[Way]] = defaultdict(set)
    for dump in dumps:
        # The column `score` has lost the name that may tell its way.
        main = direction(dump.terms[0], stated=dump.better)
        for name, way in (dump.better | {"score": main}).items():
            ways[name].add(way)
            ways[f"{dump.table['benchmark'].iloc[0]}/{name}"].add(way)
    return {key: found.pop() for key, found in ways.items() if len(found) == 1}


def _run_columns(
    table: pd.DataFrame, sizes: list[int], asked: Sequence[str], fields: list[str]
) -> list[str]:
    """The columns that tell runs apart at any one place, of so many rows each."""
    if asked:
        return [names.find_column(list(table.columns), name, "run") for name in asked]
    found = [names.first_named(table.columns, names.RUN_KEYS)]
    others = table.columns.difference([*FIRST_COLUMNS, *fields], sort=False)
    for start, end in pairwise(np.cumsum([0, *sizes])):
        own = table.iloc[start:end]
        found += [c for c in others if columns.tells_runs_apart(own, "problem", c)]
    return list(dict.fromkeys(filter(None, found)))


def _add_runs(
    table: pd.DataFrame,
    jobs: list[Job],
    sizes: list[int],
    splitting: list[str],
    notes: list[str],
) -> None:
    """Name and label the runs as `read` does. Each job has so many rows in turn."""
    labels = {name: columns.run_labels(table[name]) for name in splitting}
    inner = columns.joined(list(labels.values()), len(table))
    places = np.arange(len(jobs), dtype=np.int32).repeat(sizes)
    codes = pd.factorize(places * len(inner.categories) + inner.codes, size_hint=1)[0]
    told = [name for name in splitting if name not in ("run", *columns.ADDED)]
    by_job: list[tuple[Job, list[Run]]] = [(job, []) for job in jobs]
    # Runs are numbered as they first appear.
    for row in np.searchsorted(np.maximum.accumulate(codes), range(codes.max() + 1)):
        own = {name: labels[name][row].removeprefix(f"{name}=") for name in told}
        by_job[places[row]][1].append(Run({}, name=inner[row], labels=own))
    orders = label_runs(by_job, Request(), notes)
    runs = [run for _, own_runs in by_job for run in own_runs]
    known = {*told, *(name for job in jobs for name in job.fields)}
    for name in dict.fromkeys(name for run in runs for name in run.labels):
        if name not in known:
            values = [run.labels.get(name) for run in runs]
            order = ordered(filter(None, values), orders.get(name, ()))
            column = f"other_{name}" if name in table else name
            table[column] = recode(codes, values, order)
    table["run"] = from_codes(codes, [run.name for run in runs])


def _notes(dumps: list[Dump]) -> Iterator[str]:
    """Each file's remarks, once for all that have them, and those on files together."""
    for note in dict.fromkeys(note for dump in dumps for note in dump.notes):
        yield f"In {listed([d.file for d in dumps if note in d.notes], most=1)}: {note}"
    for own in _groups(dumps, _checkpoint):
        problems = [{*dump.table["problem"].cat.categories} for dump in own]
        if len(set().union(*problems)) < sum(map(len, problems)):
            yield (
                f"{listed([dump.file for dump in own], most=2)} score one checkpoint "
                "on the same problems, and are taken as more samples. If they are not, "
                "tell them apart with a field in the path, such as {run} or {seed}."
            )
            break
    for own in _groups(dumps, lambda dump: dump.table["benchmark"].iloc[0]):
        kinds = [same[0] for same in _groups(own, lambda dump: str(dump.terms))]
        if len(kinds) > 1:
            each = (f"{' + '.join(dump.terms)!r} in {dump.file!r}" for dump in kinds)
            yield (
                f"The score is {', but '.join(each)}. To compare like with like, give "
                "read_samples a score=."
            )


def _checkpoint(dump: Dump) -> Hashable:
    """What the files of one evaluation share, be they shards, copies or reruns."""
    labels = dump.table.select_dtypes("category").items()
    constants = {name: own.iloc[0] for name, own in labels if own.nunique() == 1}
    return dump.place, dump.file if dump.step is None else dump.step, str(constants)
