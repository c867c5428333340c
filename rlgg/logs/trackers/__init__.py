"""Sources that name runs in an experiment tracker, and not files."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING, Any

from ...errors import InputError

if TYPE_CHECKING:
    from .server import RunsOnServer

CacheChoice = bool | str | os.PathLike[str]


def tracker_source(source: Any) -> RunsOnServer | None:
    """The runs on a server that an address or a client's object stands for, if any."""
    # Whoever holds one of W&B's objects has imported its client.
    public = sys.modules.get("wandb.apis.public")
    is_own = public and isinstance(source, (public.Run, public.Runs))
    if not (is_own or (isinstance(source, str) and "://" in source)):
        return None
    from .mlflow_server import mlflow_source
    from .wandb_server import ClientRuns, wandb_source

    find = ClientRuns if is_own else wandb_source
    return find(source) or mlflow_source(source)


def database_path(address: str) -> str:
    """The file in MLflow's "sqlite:///mlflow.db", less the options of its driver."""
    found = re.fullmatch(r"sqlite:///([^?]+)(.*)", address)
    if not found or re.search(r"[?&](id|name|state|(config|tag)\.[^=]+)=", found[2]):
        raise InputError(
            f"Cannot read {address!r}. Write sqlite:///mlflow.db, with four slashes "
            "for an absolute path. Its runs are all read: choose with where=."
        )
    return found[1]
