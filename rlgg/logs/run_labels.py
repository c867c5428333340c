"""Name the runs that were read, and label them by their names and configs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..errors import InputError, listed, suggest
from ..frame.categories import grouped
from ..frame.cells.numbers import parse_number
from ..frame.experiment.discovery import Evidence, add_name_fields, describe_runs
from ..frame.experiment.groups import kind_of
from ..frame.experiment.settings import column_of
from ..frame.runs import Run, distinct_names
from .configs import Config, config_files, read_config
from .find.layout import Job
from .find.trackers import FetchedRun
from .tables.request import Request

Jobs = Sequence[tuple[Job, list[Run]]]

# All that SB3's Monitor writes above its table. The run's other logs lack it.
_MONITOR_HEADER = {"t_start", "env_id"}
_NUMBER = re.compile(r"(\d{1,20}(?:\.\d+)?(?:e-?\d{1,2})?)")


def label_runs(jobs: Jobs, request: Request, notes: list[str]) -> dict[str, list[str]]:
    """Give each run its name, the columns that the user named, and those found.

    Returns the order of the variants: that of named sources, or else by their numbers.
    """
    evidence = [
        [Evidence(run, "/".join(filter(None, (path, run.name)))) for run in runs]
        for (_, runs), path in zip(jobs, _telling_paths(jobs), strict=True)
    ]
    _name_runs(jobs)
    runs = [run for _, own in jobs for run in own]
    if len(runs) > 1 or request.config:
        _add_configs([job for job, _ in jobs], evidence, request, notes)
    for key in request.config:
        _add_setting(runs, key, notes)
    add_name_fields(runs, request.names)
    describe_runs([one for own in evidence for one in own])
    for job, (run, *_) in jobs:
        if isinstance(job.log, FetchedRun):  # For a day when its server is down.
            job.log.keep_settings(run.labels)
    variants = [run.labels["variant"] for run in runs if "variant" in run.labels]
    if not any(job.given for job, _ in jobs):
        are_alike = len({_NUMBER.sub("", variant) for variant in variants}) == 1
        variants = sorted({*variants}, key=_numbers) if are_alike else []
    return {"variant": variants}


def _name_runs(jobs: Jobs) -> None:
    """Give each run the fields of its path, and a short name that no other has."""
    paths = _paths([job for job, _ in jobs])
    sharing = Counter(job.given for job, _ in jobs)
    own_names = Counter(run.name for _, runs in jobs for run in runs)
    matched = Counter(job.fields.get("run") for job, _ in jobs)
    for (job, runs), path in zip(jobs, paths, strict=True):
        field = job.fields.get("run", "")
        for run in runs:
            _add_fields(run, job)
            inner = run.name if len(runs) > 1 else ""
            if job.given and sharing[job.given] == 1:
                parts = [job.given, inner]
            elif field and matched[field] == 1:
                parts = [job.given, field, inner]
            elif len(jobs) == 1 or (own_names[run.name] == 1 and "=" not in run.name):
                parts = [job.given, run.name or path]
            else:
                parts = [job.given, path, run.name]
            run.name = "/".join(filter(None, parts))
    every = [run for _, runs in jobs for run in runs]
    for run, name in zip(every, distinct_names([r.name for r in every]), strict=True):
        run.name = name


def _paths(jobs: Sequence[Job]) -> list[str]:
    """Each job's own path, with as many parent folders as tell the jobs apart."""
    most = len({(job.given, job.place) for job in jobs})
    for extra in range(max((len(job.place) for job in jobs), default=0) + 1):
        paths = ["/".join(job.place[-job.own - extra :]) or "run" for job in jobs]
        if len({(job.given, p) for job, p in zip(jobs, paths, strict=True)}) == most:
            break
    repeats = Counter((job.given, p) for job, p in zip(jobs, paths, strict=True))
    # Runs in one folder, like `{seed}.monitor.csv`, differ only in their fields.
    return [
        "/".join([path, *job.fields.values()]) if repeats[job.given, path] > 1 else path
        for job, path in zip(jobs, paths, strict=True)
    ]


def _add_fields(run: Run, job: Job) -> None:
    fields = {name: value for name, value in job.fields.items() if name != "run"}
    for name, value in fields.items():
        logged = run.labels.pop(name, value)
        number = parse_number(value)
        same_number = number is not None and number == parse_number(logged)
        if logged.casefold() != value.casefold() and not same_number:
            raise InputError(
                f"The field {{{name}}} is {value!r} in the path {str(job.log)!r}, but "
                f"the file's own {name!r} is {logged!r}. Give the field another name."
            )
    run.labels = fields | run.labels


def _numbers(label: str) -> tuple[list[float], str]:
    """A sort key that puts "lr3e-5" before "lr1e-4"."""
    return list(map(float, _NUMBER.findall(label))), label


def _telling_paths(jobs: Jobs) -> list[str]:
    """What each job's place may say of its runs, beyond what the user has said."""
    shared = {}  # How many first parts the places under each given name have in common.
    for given, own in grouped((job for job, _ in jobs), lambda job: job.given).items():
        levels = zip(*(job.place for job in own), strict=False)
        shared[given] = [*(len({*level}) > 1 for level in levels), True].index(True)
    are_distinct = len({(j.given, *j.fields.items()) for j, _ in jobs}) == len(jobs)
    paths = []
    for job, _ in jobs:
        kinds = {*map(kind_of, job.fields)}
        is_told = are_distinct and "seed" in kinds and len(kinds) > 1
        is_fetched = isinstance(job.log, FetchedRun)
        parts = () if is_told or is_fetched else job.place[shared[job.given] :]
        paths.append("/".join(filter(None, (job.given, *parts))))
    return paths


def _add_configs(
    jobs: list[Job], evidence: list[list[Evidence]], request: Request, notes: list[str]
) -> None:
    files = config_files(jobs)
    uses = ((file, job) for job, own in zip(jobs, files, strict=True) for file in own)
    parsed: dict[str, Config | None] = {}
    own_configs = set()
    for path, users in grouped(uses, lambda use: use[0].path).items():
        try:
            # What all runs share tells none apart.
            is_needed = len(users) < len(jobs) or request.config
            parsed[path] = read_config(users[0][0]) if is_needed else {}
        except InputError as error:
            notes.append(f"{error} Its run is kept apart.")
            parsed[path] = None
        # A config above the folders "3" and "5" cannot say how those differ.
        if parsed[path] and len({job.series for _, job in users}) == len(users):
            own_configs.add(path)
    for own_files, own in zip(files, evidence, strict=True):
        paths = [file.path for file in own_files]
        config: Config = {}
        for path in paths:
            config |= parsed[path] or {}
        has_file = len(own) == 1 and not own_configs.isdisjoint(paths)
        logged = Counter(id(one.run.config) for one in own)
        for one in own:
            run = one.run
            if run.config.keys() <= _MONITOR_HEADER and "env_id" not in request.config:
                env = str(run.config.get("env_id")).removesuffix("None")
                one.name = f"{env}/{one.name}"
                run.config = {}
            # One value that a log happened to print is no config.
            is_logged = len(run.config) > 1 and logged[id(run.config)] == 1
            one.configured = is_logged or has_file
            one.apart = run.name if any(parsed[path] is None for path in paths) else ""
            run.config = config | run.config if run.config else config


def _add_setting(runs: Sequence[Run], key: str, notes: list[str]) -> None:
    """Label the runs with a key that `config=` names, with dots or slashes."""
    known = {name for run in runs for name in run.config}
    names = [name for name in known if name.replace("/", ".") == key.replace("/", ".")]
    ends = [name for name in known if name.replace("/", ".").endswith(f".{key}")]
    for name in sorted(names) or ends * (len(ends) == 1):
        values = column_of([run.config for run in runs], name)
        for run, value in zip(runs, values, strict=True):
            if name in run.config and value is not None:
                run.labels.setdefault(key, value)
    lacking = [run.name for run in runs if key not in run.labels]
    if lacking and len(lacking) == len(runs):
        known.update(name for run in runs for name in run.labels)
        raise InputError(f"No run's config has {key!r}. {suggest(key, sorted(known))}")
    if lacking:
        notes.append(f"There is no {key!r} in the config of {listed(lacking, most=3)}.")
