"""The table of scored samples from evaluation dumps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ..arguments import column_list
from ..errors import InputError, listed, warn_of_each, without_secrets
from ..frame.cells.dataframes import conform
from ..frame.schema import REQUIRED, STEP_NAME, natural_key
from ..frame.stacking import in_order
from .assemble.job import cannot_read
from .assemble.plan import NamedSource, Path, named_sources
from .find.checkpoints import SourceFile
from .find.sources import list_source
from .progress import run_all
from .samples.columns import FIRST_COLUMNS, NoSamples, measured, without_reducers
from .samples.dump import Dump, SampleRequest
from .samples.join import describe, join_dumps, take_benchmarks_from_paths
from .samples.scores import find_score, reduced
from .samples.writers import samples_table
from .tables.request import Request

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".xlsx", ".eval")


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
    notes: list[str] = []
    dumps = _dumps(named_sources(source), request, storage_options or {}, notes)
    take_benchmarks_from_paths(dumps)
    samples = join_dumps(dumps, request.run, notes)
    warn_of_each(notes)
    return samples


def mean_scores(
    sources: Sequence[NamedSource],
    options: Mapping[str, Any],
    notes: list[str],
    request: Request,
) -> pd.DataFrame | None:
    """For `read`: a tidy frame of each column's figure at each step, if there are any.

    With several benchmarks, a metric's key starts with its benchmark.
    """
    own = SampleRequest(
        decimal=request.decimal, columns=request.columns, encoding=request.encoding
    )
    own_notes: list[str] = []
    try:
        samples = join_dumps(_dumps(sources, own, options, own_notes), (), own_notes)
    except InputError as error:
        notes += [] if isinstance(error, NoSamples) else [str(error)]
        return None
    notes += own_notes
    metrics = measured(samples)
    for name in metrics:
        samples[name] = reduced(samples, name, "problem", FIRST_COLUMNS[:3])
    labels = without_reducers(samples).select_dtypes("category").columns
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
    sources: Sequence[NamedSource],
    request: SampleRequest,
    options: Mapping[str, Any],
    notes: list[str],
) -> list[Dump]:
    """The samples of each file of some sources. What is skipped goes to `notes`."""
    files: dict[tuple[str, str], SourceFile] = {}  # Two sources may reach one file.
    for given, source in sources:
        if not isinstance(source, str):
            raise InputError(
                f"{str(source)!r} is a tracker, from which only curves are read. "
                "Download its table of samples, and give that file."
            )
        listing = list_source(source, options, notes)
        for found in sorted(listing.files, key=lambda f: natural_key(f.file.path)):
            file = SourceFile(given, source, listing.root, found)
            if file.is_matched or found.file.suffix in _SUFFIXES:
                files.setdefault((given, found.file.absolute), file)
    used: set[str] = set()
    results = run_all(partial(_read, request, used), list(files.values()), None)
    if request.columns and "columns" not in used:
        raise InputError("No table without a header fits columns=. Leave it out.")
    dumps = [result for result in results if isinstance(result, Dump)]
    errors = [result for result in results if isinstance(result, InputError)]
    faults = [error for error in errors if not isinstance(error, NoSamples)]
    if not dumps:
        paths = listed([without_secrets(str(path)) for _, path in sources], most=3)
        cause, *_ = *faults, *errors, NoSamples("")
        raise type(cause)(f"No samples in {paths}. {cause}".strip())
    fruitful = {source for dump in dumps for source in dump.job.sources}
    for source in sorted({file.source for file in files.values()} - fruitful):
        notes.append(f"Skipped {without_secrets(source)!r}: it holds no samples.")
    notes += map(str, faults)
    return dumps


def _read(
    request: SampleRequest, used: set[str], file: SourceFile
) -> Dump | InputError:
    """A file's samples, or why it has none. One that the user named must have some."""
    log = request.opened(file.found.file)
    log.wanted, log.options_used = True, used
    dump = Dump(str(log), log.notes)
    try:
        dump.table = samples_table(log, dump, request)
        find_score(dump, request.score)
        describe(dump, file, request.step)
    except (InputError, OSError) as error:
        kind = NoSamples if isinstance(error, NoSamples) else InputError
        failure = kind(cannot_read(log, error))
        if log.named:
            raise failure from None
        return failure
    return dump
