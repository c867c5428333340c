"""The runs of a W&B project, through its client, which handles keys and retries."""

from __future__ import annotations

import json
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

from ...errors import InputError, SetupError, without_secrets
from ...frame.cells.records import flatten
from ..find.trackers import FetchedRun, ListedRun
from ..formats.stored import import_pyarrow
from .server import Download, Filters, RunsOnServer, cause_of, import_client

Row = dict[str, Any]

FILTERS = ("group", "tag", "name", "job_type", "state", "sweep", "user", "config.KEY")
_ON_SERVER = {
    "tag": "tags",
    "name": "displayName",
    "job_type": "jobType",
    "user": "username",
}
# Earlier clients repeat or drop steps, or give none for a run with no export.
OLDEST_CLIENT = (0, 28)
# The fields of a MetricRecord, as a run's config holds it.
_NAME, _GLOB, _STEP, _STEP_INDEX = "1", "2", "4", "5"
_NO_ANSWER = re.compile("respond in time|deadline exceeded|giving up|dial tcp")
_SITES = r"https?://(?:(?:www\.|app\.)?wandb\.ai|forge\.coreweave\.com/wandb)/"
_ADDRESS = re.compile(
    r"wandb://([^/?@]+/[^/?]+)(?:/(?:runs/)?([^/?]+)/?|/?(?:\?(.*))?)"
)
_PAGE = re.compile(
    r"(?P<project>[^/]+/[^/]+)(?:/(?P<subset>group|sweep)s/(?P<name>[^/]+))?"
    r"(?:/runs/(?P<run>[^/]+))?(?P<tab>.*)"
)
_TABS = ("", "workspace", "table", "overview", "runs")  # These show a project's runs.
_ROWS_A_PAGE = 1_000
_WIDEST_PAGE = 2**31 - 1  # The client also sends a page's width as a GraphQL Int.


def wandb_source(source: str) -> ProjectRuns | None:
    """The runs in W&B that a source names, if it is of that kind."""
    if found := _ADDRESS.fullmatch(source):
        project, run_id, query = found.groups("")
        return ProjectRuns(project, run_id, Filters.parse(query, FILTERS))
    site = re.match(_SITES, source)
    home = site[0] if site else os.environ.get("WANDB_BASE_URL", "").rstrip("/") + "/"
    if source.startswith(home) and (runs := _of_link(source.removeprefix(home))):
        return runs
    if site or source.startswith("wandb://"):
        raise InputError(
            f"Cannot read {without_secrets(source)!r}. Write wandb://entity/project, "
            "followed by either /run_id or filters such as ?group=ppo; or give a link "
            "to a project, group, sweep or run."
        )
    return None


def _of_link(link: str) -> ProjectRuns | None:
    path, _, query = link.partition("#")[0].partition("?")
    if not (page := _PAGE.fullmatch(path)):
        return None
    if page["run"]:
        return ProjectRuns(page["project"], page["run"], Filters())
    # The rest of a link's query is the state of the page.
    filters = Filters.parse(query, FILTERS, strict=False)
    if page["subset"]:
        filters[page["subset"]] = [unquote(page["name"])]
    elif page["tab"].strip("/") not in _TABS:
        return None
    return ProjectRuns(page["project"], "", filters)


class ProjectRuns(RunsOnServer):
    """The runs of "entity/project" that pass some filters, or the one with an id."""

    tracker = "W&B"

    def __init__(self, project: str, run_id: str, filters: Filters) -> None:
        self.path = unquote(f"{project}/{run_id}" if run_id else project)
        self.run_id, self.filters = run_id, filters
        self.address = f"wandb://{self.path}{filters}"

    def fetch(self, choice: Any, notes: list[str]) -> list[FetchedRun]:
        # The client would print a line for each download, over the progress bar.
        settings = _import_wandb().setup().settings
        was_silent, settings.silent = settings.silent, True
        try:
            return super().fetch(choice, notes)
        finally:
            settings.silent = was_silent

    def server(self) -> str:
        settings = _import_wandb().setup().settings
        url = os.environ.get("WANDB_BASE_URL") or settings.base_url
        return without_secrets(url).rstrip("/")

    def list_runs(self) -> Iterable[tuple[ListedRun, Download]]:
        runs = {run.id: run for run in self._runs()}  # Pages shift as runs are added.
        return [(_listed(run), partial(_download, run)) for run in runs.values()]

    def outage(self, error: Exception) -> str:
        cause, status = cause_of(error), _http_status(error)
        if cause.startswith("Could not find") or status == 404:
            kind = "run" if self.run_id else "project"
            hint = " A run goes by its id, not its name." if self.run_id else ""
            raise InputError(
                f"W&B has no {kind} {self.path!r} that this key may see. Check the "
                f"spelling against its web address.{hint}"
            )
        if _NO_ANSWER.search(cause) or status == 429 or status >= 500:
            return f"status {status}" if status else "it gave no answer"
        errors = _import_wandb().errors
        is_login = isinstance(error, errors.AuthenticationError | errors.UsageError)
        if is_login or status in (401, 403):
            raise SetupError(
                f"W&B at {self.server()} refused the login ({cause}). Run `wandb login "
                "--relogin`, or set WANDB_API_KEY."
            )
        raise InputError(f"W&B refused to list {self.address!r}: {cause}.")

    def _runs(self) -> Iterator[Any]:
        api = _import_wandb().Api()  # A new one, since it remembers what it listed.
        if self.run_id:
            yield api.run(self.path)
            return
        # A lazy list would cost one more request for each run's config.
        runs = api.runs(self.path, _server_filters(self.filters), lazy=False)
        for run in runs:
            # The list drops the part of each config that has the declared axes.
            page = (e["node"] for e in runs.last_response["project"]["runs"]["edges"])
            config = next(node["config"] for node in page if node["name"] == run.id)
            own = json.loads(config or "{}", strict=False).get("_wandb", {})
            run.rawconfig["_wandb"] = own.get("value", own)
            yield run


class ClientRuns(ProjectRuns):
    """A `Run` or `Runs` of the client, which keeps its own server and key."""

    def __init__(self, given: Any) -> None:
        self.given = given
        run_id = "" if isinstance(given, Iterable) else given.id
        filters = {} if run_id else given.filters
        query = {"filters": [json.dumps(filters, sort_keys=True)]} if filters else {}
        super().__init__(f"{given.entity}/{given.project}", run_id, Filters(query))

    def server(self) -> str:
        return without_secrets(self.given._service_api._settings.base_url).rstrip("/")

    def _runs(self) -> Iterator[Any]:
        for run in [self.given] if self.run_id else self.given:
            run.load_full_data(force=True)  # It may have grown since it was listed.
            yield run


def _import_wandb() -> Any:
    wandb = import_client("wandb", "wandb")
    import_client("pyarrow", "wandb")
    if tuple(map(int, re.findall(r"\d+", wandb.__version__)[:2])) < OLDEST_CLIENT:
        raise SetupError(
            f"wandb {wandb.__version__} loses points of a history. Run: pip install "
            "'wandb>={}.{}'".format(*OLDEST_CLIENT)
        )
    return wandb


def _http_status(error: BaseException | None) -> int:
    """The status behind one of the client's errors, or 0 if there was no response."""
    status = getattr(getattr(error, "response", None), "http_status", 0)
    return status or (_http_status(error.__cause__) if error else 0)


def _server_filters(filters: Filters) -> dict[str, Any]:
    query: dict[str, Any] = {}
    for name, texts in filters.items():
        values = list(map(_setting, texts)) if name.startswith("config.") else texts
        is_plain = len(values) == 1 and name != "tag"
        query[_ON_SERVER.get(name, name)] = values[0] if is_plain else {"$in": values}
    return query


def _setting(text: str) -> Any:
    """A config's value from its text: the server tells 3 from "3"."""
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    return text


def _listed(run: Any) -> ListedRun:
    # An id can be used again, and a finished run can be resumed or rewound.
    version = [run.created_at, run.state, run.heartbeat_at, run.history_line_count]
    version += [_last_step(run), run.summary_metrics.get("_timestamp")]
    return ListedRun(
        f"wandb://{run.entity}/{run.project}/{run.id}",
        run.name or run.id,
        flatten(run.config),
        _declared_axes(_recorded(run, "m") or []),
        {".".join(p): "/".join(p) for p in _paths(run.summary_metrics) if len(p) > 1},
        json.dumps(version),
    )


def _recorded(run: Any, key: str) -> Any:
    """What the client itself put in a run's config."""
    return (run.rawconfig.get("_wandb") or {}).get(key)


def _last_step(run: Any) -> int:
    return (run.history_keys or {}).get("lastStep", 0)


def _paths(summary: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each value of a summary, but for those inside media."""
    for key, value in summary.items():
        if isinstance(value, Mapping) and "_type" not in value:
            yield from ((key, *rest) for rest in _paths(value))
        else:
            yield (key,)


def _declared_axes(records: list[Mapping[str, Any]]) -> dict[str, str]:
    """The step of each key or glob. A record may point at its step, counting from 1."""
    names = dict(enumerate((r.get(_NAME) or r.get(_GLOB) for r in records), start=1))
    steps = [r.get(_STEP) or names.get(r.get(_STEP_INDEX, 0)) for r in records]
    pairs = zip(names.values(), steps, strict=True)
    return {name: step for name, step in pairs if name and step}


def _download(run: Any) -> tuple[dict[str, bytes], str]:
    """A run's files, with a fork's inherited rows, held to the count of its rows."""
    try:
        members, steps = _history(run)
    except Exception:  # A signed link may expire. Asking again gives new links.
        members, steps = _history(run)
    rows, shortfall = _inherited(run, steps)
    members["inherited.jsonl"] = "\n".join(map(json.dumps, rows)).encode()
    count, expected = len(steps) + len(rows), run.history_line_count or 0
    note = f"W&B gave {count:,} of the {expected:,} rows; points may be missing."
    return members, shortfall or (note if count < expected else "")


def _history(run: Any) -> tuple[dict[str, bytes], list[int]]:
    """The Parquet exports and the live tail after them, and the steps of their rows."""
    with tempfile.TemporaryDirectory() as folder:
        result = run.download_history_exports(folder, require_complete_history=False)
        if result.errors:
            raise OSError(next(iter(result.errors.values())))
        exports = sorted(path.read_bytes() for path in result.paths)
    members = {f"{i}.parquet": content for i, content in enumerate(exports)}
    arrow, expected = import_pyarrow(), run.history_line_count or 0
    files = map(arrow.parquet.ParquetFile, map(arrow.BufferReader, exports))
    steps = [step for file in files for step in file.read(["_step"])[0].to_pylist()]
    if result.contains_live_data or len(steps) < expected or not exports:
        tail = _scan(run, int(max(steps, default=-1)) + 1, len(steps))
        members["tail.jsonl"] = "\n".join(map(json.dumps, tail)).encode()
        steps += [row["_step"] for row in tail]
    return members, steps


def _scan(run: Any, start: int, before: int) -> list[Row]:
    """The rows from a step on, given how many come before it."""
    count = max(1, (run.history_line_count or 0) - before)
    # A page is a range of steps, so it must widen where rows are far apart.
    stride = max(1, math.ceil((_last_step(run) + 1 - start) / count))
    width = min(_ROWS_A_PAGE * stride, _WIDEST_PAGE)
    # With `keys`, the server would drop each row that lacks one of them. The client's
    # own cache keeps old and failed downloads.
    return list(run.scan_history(min_step=start, page_size=width, use_cache=False))


def _inherited(run: Any, steps: list[int]) -> tuple[list[Row], str]:
    """The rows that a fork's ancestors have before its `steps`, and what is missing."""
    rows, end, seen = list[Row](), math.inf, {run.id, None}
    while fork := _recorded(run, "branch_point"):
        key, step = fork.get("run_id"), fork.get("step", 0)
        # A run that was rewound names itself, and a server may have copied the rows.
        if key in seen or min(steps, default=step) < step:
            break
        seen.add(key)
        end = min(end, step + 1, *steps)
        try:
            run = type(run)(run._service_api, run.entity, run.project, key, lazy=False)
            own = [row for row in _scan(run, 0, 0) if row["_step"] < end]
        except Exception as error:  # The client's errors share no class.
            lost = f"its points up to step {step:,.0f} are missing"
            return rows, f"{lost}. They are in its parent {key!r} ({cause_of(error)})."
        rows, steps = own + rows, [row["_step"] for row in own]
    return rows, ""
