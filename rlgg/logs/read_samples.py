"""The table of scored samples: each file's step, benchmark and run, and their join."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import column_list
from ..errors import InputError, listed, warn_of_each, without_secrets
from ..frame import categories, names
from ..frame.categories import as_categorical, constant, grouped, recode
from ..frame.direction import BETTER, Way, direction
from ..frame.experiment.tokens import GAP, take_tasks
from ..frame.patterns import Pattern
from ..frame.runs import Run, conform, in_order, ordered
from ..frame.schema import REQUIRED, STEP_NAME, natural_key
from .assemble.job import cannot_read, check_used
from .assemble.plan import Path, named_sources
from .find.checkpoints import run_parts, step_in, without_step
from .find.layout import Job
from .find.sources import Listing, list_source
from .progress import run_all
from .run_labels import label_runs
from .samples import columns
from .samples.columns import FIRST_COLUMNS, PART, NoSamples
from .samples.dump import Dump, SampleRequest, stacked
from .samples.scores import add_score, find_score, reduced
from .samples.writers import samples_table
from .tables.request import Request

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".xlsx", ".eval")
_NEARBY = 4  # A step is looked for in this many last parts of a path.
_JOB = "\0job"  # Each sample's, until the runs are named.


def read_samples(
    source: Path | Iterable[Path] | Mapping[str, Any],
    *,
    problem: str | None = None,
    score: str | None = None,
    step: str | None = None,
    run: str | Sequence[str] | None = None,
    decimal: str | None = None,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Read per-sample evaluation results: one row for each scored sample.

    It reads the files of verl, TRL, lm-eval, inspect and lighteval, and any table or
    JSON that names a problem, with a score, a list of rollouts or a count of right
    ones. Files are streamed, and no prompt or completion is kept.

    Parameters
    ----------
    source
        A file, a folder, a glob, a pattern such as ``"evals/{run}/{step}.jsonl"`` or a
        URL; a list of them; or ``{run name: source}``. Each ``{field}`` becomes a
        column.
    problem, score
        The fields that hold a problem's id or text, and a sample's score, if they are
        not found by their names. A problem's text is replaced by its hash.
    step, run
        The column that holds the step, and those that tell runs apart, likewise.
    decimal, columns, encoding, storage_options
        How text files are written, and what fsspec needs for a URL, as for `read`.

    Returns
    -------
    pandas.DataFrame
        `run`, `step`, `benchmark`, `problem` and `score`; then the path's fields, and
        the log's other numbers and short labels. `characters` is a completion's
        length, and `answer` a hash of its answer. A sample that has no score is left
        out and counted in a warning.

    Examples
    --------
    >>> from pathlib import Path
    >>> rows = "step,qid,correct\\n50,a,1\\n50,a,0\\n50,b,1\\n"
    >>> _ = Path("grpo.csv").write_text(rows)
    >>> rl.read_samples("grpo.csv")
        run  step benchmark problem  score  correct
    0  grpo    50       all       a    1.0      1.0
    1  grpo    50       all       a    0.0      0.0
    2  grpo    50       all       b    1.0      1.0
    """
    for argument, name in ("problem", problem), ("score", score):
        if name is not None and not (isinstance(name, str) and name):
            raise InputError(f"{argument}={name!r} must be the name of a field.")
    request = SampleRequest(
        step=step,
        run=column_list("run", run),
        decimal=decimal,
        columns=column_list("columns", columns),
        encoding=encoding,
        problem=problem,
        score=score,
    )
    listings, notes = [], list[str]()
    for given, path in named_sources(source):
        if not isinstance(path, str):
            raise InputError(
                f"{str(path)!r} is a tracker, from which only curves are read. "
                "Download its table of samples, and give that file."
            )
        listing = list_source(path, storage_options or {}, notes)
        listings.append(listing._replace(source=path, given=given))
    dumps = _dumps(listings, request, notes)
    _take_benchmarks_from_paths(dumps)
    samples = _joined(dumps, request.run, notes)
    warn_of_each(notes)
    return samples


def mean_scores(
    listings: list[Listing], request: Request, notes: list[str]
) -> pd.DataFrame | None:
    """For `read`: a tidy frame of each column's figure at each step, if there are any.

    With several benchmarks, a metric's key starts with its benchmark.
    """
    own = SampleRequest(
        decimal=request.decimal, columns=request.columns, encoding=request.encoding
    )
    try:
        samples = _joined(_dumps(listings, own, notes), (), notes)
    except InputError as error:
        notes += [] if isinstance(error, NoSamples) else [str(error)]
        return None
    metrics = columns.measured(samples)
    for name in metrics:
        samples[name] = reduced(samples, name, "problem", FIRST_COLUMNS[:3])
    labels = columns.without_reducers(samples).select_dtypes("category").columns
    labels = labels.difference([*FIRST_COLUMNS, "answer"], sort=False)
    distinct = samples.groupby("run", observed=True)[list(labels)].nunique(dropna=False)
    of_runs = [name for name in labels if distinct[name].max() == 1]
    keys = ["run", *of_runs, "benchmark", "step"]
    problems = samples.groupby([*keys, "problem"], observed=True, dropna=False)
    means = problems[metrics].mean().groupby(keys, observed=True, dropna=False).mean()
    means = means.rename(columns={"value": "logged_value"})
    long = means.melt(var_name="metric", ignore_index=False).dropna().reset_index()
    if long["benchmark"].nunique() > 1:
        long["metric"] = long["benchmark"].astype(str) + "/" + long["metric"]
    long["metric"] = pd.Categorical(long["metric"], long["metric"].unique())
    frame = conform(in_order(long)[[*REQUIRED, *of_runs]])
    frame.attrs = samples.attrs | {STEP_NAME: "step"}
    return frame


def _dumps(
    sources: list[Listing], asked: SampleRequest, notes: list[str]
) -> list[Dump]:
    """The samples of each file of some sources. What is skipped goes to `notes`."""
    files: dict[tuple[str, str], Dump] = {}  # Two sources may reach one file.
    for listing in sources:
        found = sorted(listing.files, key=lambda own: natural_key(own.file.path))
        for file, parts, matched, fields, _ in found:
            if matched == len(parts) or file.suffix in _SUFFIXES:
                job = Job(listing.root + parts, len(parts), dict(fields), listing.given)
                job.sources, job.files = [listing.source], [(file, "")]
                dump = Dump(str(file), job, is_matched=matched == len(parts))
                files.setdefault((job.given, file.absolute), dump)
    used: set[str] = set()
    results = run_all(partial(_read, asked, used), list(files.values()), None)
    check_used(asked, used)
    dumps = [result for result in results if isinstance(result, Dump)]
    errors = [result for result in results if isinstance(result, InputError)]
    faults = [error for error in errors if not isinstance(error, NoSamples)]
    if not dumps:
        cause, *_ = *faults, *errors, NoSamples("")
        raise type(cause)(f"No samples in {listed(sources, most=3)}. {cause}".strip())
    fruitful = {dump.job.sources[0] for dump in dumps}
    for source in sorted({dump.job.sources[0] for dump in files.values()} - fruitful):
        notes.append(f"Skipped {without_secrets(source)!r}: it holds no samples.")
    notes += map(str, faults)
    return dumps


def _read(request: SampleRequest, used: set[str], dump: Dump) -> Dump | InputError:
    """A file's samples, or why it has none. One that the user named must have some."""
    log = request.opened(dump.job.log)
    log.wanted, log.options_used, log.notes = True, used, dump.notes
    try:
        dump.table = samples_table(log, dump, request)
        find_score(dump, request.score)
        _describe(dump, request.step)
    except (InputError, OSError) as error:
        kind = NoSamples if isinstance(error, NoSamples) else InputError
        failure = kind(cannot_read(log, error))
        if log.named:
            raise failure from None
        return failure
    return dump


def _describe(dump: Dump, asked_step: str | None) -> None:
    """Add what a file and its path say of its problems, step, benchmark and run."""
    table, parts = dump.table, _path(dump.job)
    _join_repeats(dump)
    parts[len(parts) - len(dump.path_ending) :] = dump.path_ending
    nearby = "/".join(parts[-_NEARBY:])
    in_path: float | None = int(parts[-1]) if parts[-1].isdecimal() else step_in(nearby)
    if (field := dump.job.fields.pop("step", None)) is not None:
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
    _place(dump, parts, dump.model if in_path is None else "")


def _path(job: Job) -> list[str]:
    """A file's whole path, less its suffix and a pattern's {step} and {benchmark}."""
    parts, dropped = list(job.place), {"step", "benchmark"}
    for piece in re.findall(r"[^/]*\{(?:step|benchmark)[:}][^/]*", job.sources[0]):
        pattern = Pattern(piece, path=True)
        own = {name: job.fields.get(name) for name in pattern.fields}
        for i in range(-job.own, 0):
            if pattern.match(parts[i]) == own:
                parts[i] = "_".join(job.fields[n] for n in own if n not in dropped)
                break
    return [*parts[:-1], job.log.stem] if parts[-1] == job.place[-1] else parts


def _place(dump: Dump, parts: list[str], model: str) -> None:
    """Move a dump's job to its run, and add a column for each field of its path."""
    job, fields, root = dump.job, dump.job.fields, dump.job.place[: -dump.job.own]
    for name in (name for name in fields if name != "run"):
        if name in ("problem", "score"):
            raise InputError(f"The path's {{{name}}} is taken. Give it another name.")
        dump.table[name] = constant(fields[name], len(dump.table))
    if "run" not in fields or step_in(model) is None:
        parts = [*parts, without_step(model)]
    is_named = dump.is_matched and {*fields} - {"benchmark"} == {"run"}
    if is_named and not dump.path_ending:
        parts = [*root, fields["run"]]  # What a * matches are shards or repeats.
    job.own = max(1, sum(map(bool, parts[len(root) :])))
    job.place = tuple(filter(None, parts))


def _join_repeats(dump: Dump) -> None:
    """Join "7", "7.1" and "7.2", as pandas renames repeats, if all ids are so."""
    problems = dump.table["problem"].cat
    whole = [re.sub(r"\.\d+$", "", label) for label in problems.categories]
    firsts = list(dict.fromkeys(whole))
    endings = ["", *(f".{i}" for i in range(1, len(whole) // len(firsts)))]
    expected = {first + ending for first in firsts for ending in endings}
    if len(firsts) > 1 and len(endings) > 1 and set(problems.categories) == expected:
        dump.table["problem"] = recode(problems.codes.to_numpy(), whole, firsts)
        dump.notes.append(
            f"Ids such as '{firsts[0]}' and '{firsts[0]}.1' are taken as samples of "
            "one problem. If they are different problems, give them ids without a dot."
        )


def _take_benchmarks_from_paths(dumps: list[Dump]) -> None:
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


def _joined(dumps: list[Dump], run: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """The samples of some dumps, whose tables are emptied. Remarks go to `notes`."""
    # Of an evaluation that failed and was tried again, only one try counts.
    tries = grouped(dumps, lambda d: (d.attempt or d.file, d.place, d.step))
    dumps = [max(own, key=lambda dump: dump.rank) for own in tries.values()]
    by_place = grouped(dumps, lambda dump: dump.place).values()
    places = [sorted(own, key=lambda dump: dump.step or 0) for own in by_place]
    dumps = [dump for own in places for dump in own]
    _add_benchmarks(dumps)
    for own in grouped(dumps, lambda dump: (dump.place, dump.terms[0])).values():
        # A reward that varies in any of a run's batches is one in all of them.
        terms = max((dump.terms for dump in own), key=len)
        for dump in own:
            dump.terms = [name for name in terms if name in dump.table]
            add_score(dump)
    notes += _notes(dumps)

    better, table = _stated_ways(dumps), stacked([dump.table for dump in dumps])
    sizes = [sum(len(dump.table) for dump in own) for own in places]
    table[_JOB] = np.arange(len(places), dtype=np.int32).repeat(sizes)
    files = pd.Categorical([dump.file for dump in dumps])
    files = files.repeat([len(dump.table) for dump in dumps])
    # Before the runs are found, or a file's line of totals would be one of them.
    table = columns.without_unusable(table, "problem", "score", files, notes)
    table["problem"] = categories.drop_unused(columns.with_subjects(table, "problem"))
    _add_runs(table, [own[0].job for own in places], run, notes)
    first = [*FIRST_COLUMNS, *(name for dump in dumps for name in dump.job.fields)]
    order = [name for name in (*first, *table.columns) if name not in columns.ADDED]
    table = pd.DataFrame({name: table[name] for name in order}, copy=False)
    table.attrs[BETTER] = better
    return table


def _add_benchmarks(dumps: list[Dump]) -> None:
    """A harness's task, with the arguments in which its files differ."""
    for task, own in grouped(dumps, lambda dump: dump.benchmark).items():
        shared = set.intersection(*({*dump.variant.items()} for dump in own))
        for dump in own:
            rest = [f"{k}={v}" for k, v in dump.variant.items() if (k, v) not in shared]
            name = f"{task} ({', '.join(rest)})" if rest else task or "all"
            if "benchmark" not in (dump.job.fields if task else dump.table):
                dump.table["benchmark"] = constant(name, len(dump.table))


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


def _add_runs(
    table: pd.DataFrame, jobs: list[Job], run: Sequence[str], notes: list[str]
) -> None:
    """Name and label the runs as `read` does. Each job's rows stand together."""
    job_of = table.pop(_JOB).to_numpy()
    fields = [name for job in jobs for name in job.fields]
    apart = [names.find_column(list(table.columns), name, "run") for name in run]
    apart = apart or _run_columns(table, job_of, fields)
    labels = {name: columns.run_labels(table[name]) for name in apart}
    inner = columns.joined(list(labels.values()), len(table))
    codes = pd.factorize(job_of * len(inner.categories) + inner.codes, size_hint=1)[0]
    told = [name for name in apart if name not in ("run", *columns.ADDED)]
    by_job = defaultdict(list)
    # Runs are numbered as they first appear.
    for row in np.searchsorted(np.maximum.accumulate(codes), range(codes.max() + 1)):
        own = {name: labels[name][row].removeprefix(f"{name}=") for name in told}
        by_job[job_of[row]].append(Run({}, name=inner[row], labels=own))
    orders = label_runs([(jobs[i], by_job[i]) for i in by_job], Request(), notes)
    runs = [run for own_runs in by_job.values() for run in own_runs]
    for name in dict.fromkeys(name for run in runs for name in run.labels):
        if name not in (*told, *fields):
            values = [run.labels.get(name) for run in runs]
            order = ordered(filter(None, values), orders.get(name, ()))
            column = f"other_{name}" if name in table else name
            table[column] = recode(codes, values, order)
    table["run"] = categories.from_codes(codes, [run.name for run in runs])


def _run_columns(table: pd.DataFrame, jobs: np.ndarray, fields: list[str]) -> list[str]:
    """The columns that tell runs apart in any one job. `jobs` has each row's."""
    found = [names.first_named(table.columns, names.RUN_KEYS)]
    others = table.columns.difference([*FIRST_COLUMNS, *fields], sort=False)
    for start, end in pairwise([0, *np.flatnonzero(np.diff(jobs)) + 1, len(jobs)]):
        own = table.iloc[start:end]
        found += [c for c in others if columns.tells_runs_apart(own, "problem", c)]
    return list(dict.fromkeys(filter(None, found)))


def _notes(dumps: list[Dump]) -> Iterator[str]:
    """Each file's remarks, once for all that have them, and those on files together."""
    for note in dict.fromkeys(note for dump in dumps for note in dump.notes):
        yield f"In {listed([d.file for d in dumps if note in d.notes], most=1)}: {note}"
    for own in grouped(dumps, _checkpoint).values():
        problems = [{*dump.table["problem"].cat.categories} for dump in own]
        if len(set().union(*problems)) < sum(map(len, problems)):
            yield (
                f"{listed([dump.file for dump in own], most=2)} score one checkpoint "
                "on the same problems, and are taken as more samples. If they are not, "
                "tell them apart with a field in the path, such as {run} or {seed}."
            )
            break
    for own in grouped(dumps, lambda dump: dump.table["benchmark"].iloc[0]).values():
        if len(kinds := grouped(own, lambda dump: " + ".join(dump.terms))) > 1:
            each = (f"{score!r} in {same[0].file!r}" for score, same in kinds.items())
            yield (
                f"The score is {', but '.join(each)}. To compare like with like, give "
                "read_samples a score=."
            )


def _checkpoint(dump: Dump) -> Hashable:
    """What the files of one evaluation share, be they shards, copies or reruns."""
    labels = dump.table.select_dtypes("category").items()
    constants = {name: own.iloc[0] for name, own in labels if own.nunique() == 1}
    return dump.place, dump.file if dump.step is None else dump.step, str(constants)
