"""The runs of an experiment on an MLflow tracking server, through MLflow's client."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ...errors import InputError, SetupError, suggest, without_secrets
from ..find.trackers import ListedRun, unique_names
from ..formats.mlflow import PARENT_TAG, POINT, RunInfo, with_parents
from .server import Download, Filters, RunsOnServer, cause_of, import_client

FILTERS = ("id", "name", "state", "config.KEY", "tag.KEY")
RUNS_A_PAGE = 1_000

_ADDRESS = re.compile(
    r"mlflow(?:\+(?P<uri>https?://[^/?]*)/|://)(?P<name>[^?]+?)/*(?:\?(?P<query>.*))?"
)
_LINK = re.compile(
    r"(?:mlflow\+)?(?P<uri>https?://[^?#]*?)/?#/experiments/(?P<experiment>\d+)"
    r"(?:/runs/(?P<run>[0-9a-f]{32}))?"
)
_NUMBER = re.compile(r"-?\d*\.?\d+(e[-+]?\d{1,3})?", re.IGNORECASE)
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


def mlflow_source(source: str) -> ExperimentRuns | None:
    """The runs on an MLflow server that a source names, if it is of that kind."""
    if link := _LINK.match(source):
        query = f"id={link['run']}" if link["run"] else ""
        return ExperimentRuns(link["uri"], link["experiment"], query)
    if found := _ADDRESS.fullmatch(source):
        uri, name, query = found.groups("")
        return ExperimentRuns(uri, unquote(name), query)
    if re.match(r"mlflow(\+.*)?://", source):
        raise InputError(
            f"Cannot read {without_secrets(source)!r}. Write mlflow+https://host/"
            "experiment, or mlflow://experiment with MLFLOW_TRACKING_URI set."
        )
    return None


class ExperimentRuns(RunsOnServer):
    """The runs of an experiment, which goes by its name or id."""

    tracker = "MLflow"

    def __init__(self, uri: str, experiment: str, query: str) -> None:
        self.uri = uri or os.environ.get("MLFLOW_TRACKING_URI", "")
        self.experiment, self.filters = experiment, Filters.parse(query, FILTERS)
        site = f"mlflow+{without_secrets(uri)}/" if uri else "mlflow://"
        self.path = site + experiment
        self.address = self.path + str(self.filters)

    def server(self) -> str:
        if not self.uri:
            raise SetupError(
                f"{self.address!r} needs a server. Set MLFLOW_TRACKING_URI, or write "
                f"mlflow+https://host/{self.experiment}."
            )
        database = self.uri.removeprefix("sqlite:///").partition("?")[0]
        if self.uri.startswith("sqlite:") and not Path(database).is_file():
            # The client would make an empty one.
            raise InputError(f"MLFLOW_TRACKING_URI names no file: {self.uri!r}.")
        return without_secrets(self.uri).rstrip("/")

    def list_runs(self) -> Iterator[tuple[ListedRun, Download]]:
        client = import_client("mlflow", "mlflow").MlflowClient(self.uri)
        with _impatience():
            experiment = self._experiment_id(client)
        order = ["attributes.start_time ASC"]
        search = partial(client.search_runs, max_results=RUNS_A_PAGE, order_by=order)
        pages = [search([experiment])]
        while token := pages[-1].token:
            pages.append(search([experiment], page_token=token))
        runs = {run.info.run_id: run for page in pages for run in page}
        own = {
            key: RunInfo(r.info.run_name, r.data.params, r.data.tags.get(PARENT_TAG))
            for key, r in runs.items()
        }
        infos = {key: with_parents(info, own.get) for key, info in own.items()}
        names = unique_names({key: info.name for key, info in infos.items()})
        parents = {info.parent for info in own.values()}
        for key, run in runs.items():
            if (run.data.metrics or key not in parents) and self._passes(run, infos):
                # It gets no version. A point that is logged at an earlier step changes
                # nothing in this list, even in a finished run.
                listed = ListedRun(f"{self.path}/{key}", names[key], infos[key].params)
                yield listed, partial(_download, client, run)

    def outage(self, error: Exception) -> str:
        code, cause = getattr(error, "error_code", ""), cause_of(error)
        if code in ("UNAUTHENTICATED", "PERMISSION_DENIED", "CUSTOMER_UNAUTHORIZED"):
            raise SetupError(
                f"MLflow at {self.server()} refused the login. Set "
                "MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and _PASSWORD."
            )
        if isinstance(error.__context__, OSError):  # As all errors of `requests` are.
            return type(error.__context__).__name__
        if status := re.search(r"error code (429|5\d\d)", cause):  # From a proxy.
            return f"status {status[1]}"
        raise InputError(
            f"Cannot list {self.address!r}: {cause}. If the server's address has a "
            "path, put it in MLFLOW_TRACKING_URI and write mlflow://experiment."
        )

    def _experiment_id(self, client: Any) -> str:
        if found := client.get_experiment_by_name(self.experiment):
            return found.experiment_id
        known = {e.experiment_id: e.name for e in client.search_experiments()}
        if self.experiment in known:
            return self.experiment
        raise InputError(
            f"MLflow at {self.server()} has no experiment {self.experiment!r}. "
            + suggest(self.experiment, known.values())
        )

    def _passes(self, run: Any, infos: dict[str, RunInfo]) -> bool:
        """A nested run also goes by its parent's id and name."""
        info = infos[run.info.run_id]
        parent = infos.get(info.parent or "", info)
        facts = {
            "id": [run.info.run_id, info.parent or ""],
            "name": [run.info.run_name, info.name, parent.name],
            "state": [run.info.status],
            **{f"config.{key}": [value] for key, value in info.params.items()},
            **{f"tag.{key}": [value] for key, value in run.data.tags.items()},
        }
        return all(
            {_comparable(key, fact) for fact in facts.get(key, ())}
            & {_comparable(key, text) for text in texts}
            for key, texts in self.filters.items()
        )


def _download(client: Any, run: Any) -> tuple[dict[str, bytes], str]:
    """An array for each metric. The client follows the pages of a history by itself."""
    members = {}
    for key in sorted(run.data.metrics):
        history = client.get_metric_history(run.info.run_id, key)
        points = [(point.step, point.value, point.timestamp) for point in history]
        members[f"{quote(key, safe='')}.bin"] = np.array(points, POINT).tobytes()
    return members, ""


def _comparable(name: str, text: str) -> str | Decimal:
    """MLflow keeps a setting as text, in which 1e-6 has become "1e-06"."""
    if name.startswith("config.") and _NUMBER.fullmatch(text):
        return Decimal(text)
    return text.lower() if name == "state" or text in ("True", "False") else text


@contextmanager
def _impatience() -> Iterator[None]:
    """By default, the client takes four minutes to find that a server is down."""
    unset = {name: text for name, text in _IMPATIENT.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)
