"""The tidy frame from log files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from ..arguments import column_list
from ..errors import InputError, warn_of_each
from ..frame.categories import constant, used_names
from ..frame.decisions import FORMAT, Decision
from ..frame.infer.restarts import warn_of_restarts
from ..frame.runs import assemble, kept_apart, renamed, stack
from ..frame.schema import TWINS, natural_key
from ..frame.select import Metrics, match_metrics, metric_requests, select_metrics
from .assemble.job import Outcome, check_used, with_parts_joined
from .assemble.merging import shared_twins
from .assemble.plan import Path, account_for, plan_jobs, read_jobs
from .find.layout import Job
from .find.sources import Listing
from .formats.consoles import compile_template
from .run_labels import label_runs
from .tables.request import Request
from .trackers import CacheChoice

_SAMPLES = Decision(
    FORMAT, "samples, averaged at each step", "there is no log", "rl.read_samples"
)


def read(
    source: Path | Iterable[Path] | Mapping[str, Any],
    *,
    metrics: Metrics | None = None,
    step: str | None = None,
    run: str | Sequence[str] | None = None,
    config: str | Sequence[str] | None = None,
    restarts: str = "auto",
    executor: Executor | None = None,
    decimal: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    cache: CacheChoice = True,
    columns: Sequence[str] | None = None,
    line: str | Sequence[str] | None = None,
    encoding: str | None = None,
    names: str | None = None,
) -> pd.DataFrame:
    """Read training logs into the tidy frame: one row a logged number.

    Each file's format is found from its content. `explain` shows what was decided.

    Parameters
    ----------
    source
        A file, a folder, a glob, a pattern such as ``"runs/{algo}/seed{seed}"`` or a
        URL; a tracker's runs, such as ``"wandb://entity/project"``;
        a list of them; or ``{run name: source}``. Each ``{field}`` becomes a
        column, ``{field:a|b}`` lists its choices, ``{run}`` names the run, and
        ``{step}`` makes one curve of one file a checkpoint.
    metrics
        Keys or patterns of the metrics to keep. By default all are kept.
    step
        The column that holds the step, if it is not found by its name, or ``"row"``
        to count rows.
    run
        The column or columns that tell a table's runs apart.
    config
        Settings to add as columns, beside those that vary and are found: keys of the
        runs' configs, or a table's columns of numbers.
    restarts
        What to keep where a run went back and logged steps again. With ``"auto"`` a
        resume replaces the steps after its first, and an attempt that starts over is
        a run of its own unless it gets clearly further than the one before.
        ``"latest"`` always takes the later attempt, ``"longest"`` not if it ends
        before an earlier one did, and ``"keep"`` keeps them all in one run.
    executor
        A `concurrent.futures.Executor` on which to parse the runs, such as a process
        pool or Dask's ``client.get_executor()``.
    decimal
        ``"."`` or ``","``, for a table whose numbers can be read both ways.
    storage_options
        Passed to fsspec with a URL, as in ``{"anon": True}``.
    cache
        The folder that keeps runs fetched from W&B or an MLflow server. By default
        it is in the user's cache folder, and ``False`` keeps nothing.
    columns
        The names of the columns of a table or a matrix that has no header.
    line
        A template for the lines of a text log, or a list of them, as in
        ``"best reward {reward} at episode {step}"``. ``*`` stands for any text.
    encoding
        The encoding of text files, if it is not UTF-8, -16, -32 or Windows-1252.
    names
        A pattern for the runs' names, such as ``"sweep_{lr}_k{seed}"``, for trackers
        and tables. Each field becomes a column.

    Returns
    -------
    pandas.DataFrame
        The columns `run`, `metric`, `step` and `value`; `wall_time` and `attempt`
        where there are any; and a categorical column for each identifier.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("ppo_1.csv").write_text("step,reward\\n0,0.5\\n100,2.0\\n")
    >>> rl.read("{algo}_{seed}.csv")
         run  metric  step  value algo seed
    0  ppo_1  reward     0    0.5  ppo    1
    1  ppo_1  reward   100    2.0  ppo    1
    """
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor={executor!r} is no concurrent.futures executor.")
    request = Request(
        metrics=None if metrics is None else metric_requests(metrics),
        step=step,
        run=column_list("run", run),
        config=column_list("config", config),
        names=names,
        restarts=restarts,
        decimal=decimal,
        columns=column_list("columns", columns),
        templates=column_list("line", line),
        encoding=encoding,
    )
    for template in request.templates:
        compile_template(template)  # A wrong one is refused before any file is read.
    notes: list[str] = []
    listings, jobs = plan_jobs(source, storage_options or {}, cache, notes)
    outcomes = read_jobs(jobs, request, executor)
    check_used(request, {option for out in outcomes for option in out.options_used})
    if not (step or run or config):
        outcomes += _sample_means(listings, outcomes, request, notes)
    account_for(listings, outcomes, notes)
    frame = _frame(outcomes, request, notes)
    warn_of_each(notes)
    warn_of_restarts(run for outcome in outcomes for run in outcome.runs)
    return frame


def _sample_means(
    listings: list[Listing], outcomes: list[Outcome], request: Request, notes: list[str]
) -> list[Outcome]:
    """The mean score by step, of the sources that hold scored samples and no log."""
    fruitful = {s for o in outcomes if o.metrics or o.frames for s in o.job.sources}
    paths = [listing for listing in listings if isinstance(listing.source, str)]
    paths = [listing for listing in paths if str(listing) not in fruitful]
    if not paths:
        return []
    from .read_samples import mean_scores  # Most reads never need these modules.

    if (frame := mean_scores(paths, request, notes)) is None:
        return []
    job = Job((), 0, {}, sources=list(map(str, paths)))
    for outcome in outcomes:
        if outcome.job.sources[0] in job.sources:
            outcome.decisions.clear()  # They say that the samples were left out.
    decisions = [(source, _SAMPLES) for source in job.sources]
    return [Outcome(job, frames=[frame], decisions=decisions)]


def _frame(outcomes: list[Outcome], request: Request, notes: list[str]) -> pd.DataFrame:
    """The frame of all runs and stored frames, with the metrics that were asked for."""
    stored = [_labelled(frame, out.job) for out in outcomes for frame in out.frames]
    held = [set(used_names(frame["metric"].array)) for frame in stored]
    known = set[str]().union(*held, *(outcome.metrics for outcome in outcomes))
    keys = sorted(known, key=natural_key)
    twins = shared_twins([run for outcome in outcomes for run in outcome.runs])
    if request.metrics is not None:
        keys = [match.key for match in match_metrics(keys, request.metrics, twins)]
        stored = [
            select_metrics(frame, [key for key in keys if key in own])
            for frame, own in zip(stored, held, strict=True)
            if own.intersection(keys)
        ]
    jobs = with_parts_joined(outcomes)
    orders = label_runs(jobs, request, notes) | {"metric": keys}
    runs, wanted = [run for _, own in jobs for run in own], set(keys)
    for run in [*runs, *(rerun for first in runs for rerun in first.reruns)]:
        run.metrics = {key: p for key, p in run.metrics.items() if key in wanted}
    frames = [assemble(runs, orders), *stored] if runs else stored
    if twins := {key: other for key, other in twins.items() if {key, other} <= wanted}:
        frames[0].attrs[TWINS] = twins
    return stack(kept_apart(frames)) if frames[1:] else frames[0]


def _labelled(frame: pd.DataFrame, job: Job) -> pd.DataFrame:
    """A stored frame, with the name and the fields that its source gives it."""
    frame = renamed(frame, job.given or job.fields.get("run", ""))
    for name, value in job.fields.items():
        if name not in frame:
            frame[name] = constant(value, len(frame))
    return frame
