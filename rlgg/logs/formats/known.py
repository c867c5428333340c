"""The formats that rlgg reads. A new one needs two functions, and a row here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ...frame.infer.restarts import join_sessions
from ...frame.runs import Run
from ..decode.templates import is_mostly_pairs
from ..files import LogFile
from ..tables.request import Request
from . import (
    arrays,
    consoles,
    delimited_table,
    eval_results,
    grids,
    json_files,
    mlflow,
    printed,
    sb3,
    stored,
    tensorboard,
    trackio,
    wandb,
    wandb_binary,
)


@dataclass(frozen=True)
class Format:
    """How to tell a format by a file's content, and how to read it."""

    name: str
    claims: Callable[[LogFile], object]
    # The file's runs with their points in logged order, or a finished frame.
    read: Callable[..., list[Run] | pd.DataFrame]
    # Puts together the several files of one run.
    join: Callable[[Sequence[Run]], Run] | None = None
    # Adds what lies beside those files, and returns notes.
    annotate: Callable[[Run, LogFile, Request], list[str]] | None = None
    on_request: bool = False  # Such files often lie beside logs, and must be asked for.
    rounds: bool = False  # It is believed only after the formats that are exact.


def format_of(log: LogFile) -> Format | None:
    """The format of a file's content, if it is one that is known."""
    tried = (kind for kind in FORMATS if log.asked_for or not kind.on_request)
    return next((kind for kind in tried if kind.claims(log)), None)


def _read_any(log: LogFile, request: Request) -> list[Run] | pd.DataFrame:
    return kind.read(log, request) if (kind := format_of(log)) else []


def _is_plainly_printed(log: LogFile) -> bool:
    """Such a log is no table, whatever its first lines look like."""
    has_pairs = is_mostly_pairs(log) and not consoles.is_boxed(log)
    return has_pairs and printed.is_printed(log)


_read_grids = partial(grids.read, _read_any)
_in_sessions = partial(Format, join=join_sessions)
_optional = partial(Format, on_request=True)
_console = partial(Format, rounds=True)
_printed = partial(_optional, "printed log", read=printed.read_printed, rounds=True)

# The first that claims a file reads it. Where two files of one run hold the same
# points, the earlier is believed.
FORMATS = (
    _console("line template", consoles.fits_template, consoles.read_template),
    Format("wandb history", wandb.is_fetched, wandb.read_fetched),
    Format("trackio", trackio.claims, trackio.read),
    Format("mlflow store", mlflow.is_store, mlflow.read_store),
    _in_sessions("tensorboard", tensorboard.is_events, tensorboard.read_events),
    _in_sessions("wandb binary", wandb_binary.claims, wandb_binary.read),
    Format(
        "mlflow files",
        mlflow.is_metric_file,
        mlflow.read_metric_file,
        mlflow.join_metric_files,
        mlflow.annotate,
    ),
    Format("sample dump", eval_results.is_samples, lambda log, request: []),
    Format("sb3 evaluations", sb3.is_evaluations, sb3.read_evaluations),
    Format("parquet", stored.is_parquet, stored.read_parquet),
    Format("stored csv", stored.is_stored_csv, stored.read_stored_csv),
    _optional("numpy arrays", arrays.is_numpy, arrays.read_numpy),
    _optional("workbook", grids.is_workbook, _read_grids),
    _optional("eval results", eval_results.claims, eval_results.read),
    Format("sacred", json_files.is_sacred, json_files.read_sacred),
    Format(
        "trainer state",
        json_files.is_trainer_state,
        json_files.read_trainer_state,
        json_files.furthest_checkpoint,
    ),
    Format("json lines", json_files.is_lines, json_files.read_lines),
    Format("sb3 monitor", sb3.is_monitor, sb3.read_monitor, sb3.join_monitors),
    Format("tensorboard download", tensorboard.is_download, tensorboard.read_download),
    Format("json document", json_files.is_document, json_files.read_document),
    Format("wandb chart", wandb.is_chart, wandb.read_chart),
    _console("verl console", consoles.is_verl, consoles.read_verl),
    _console("trainer console", consoles.is_trainer, consoles.read_trainer),
    _printed(_is_plainly_printed),
    Format("pandas levels", delimited_table.levels_of, delimited_table.read_levels),
    Format("markdown", grids.is_markdown, _read_grids),
    _console("boxed console", consoles.is_boxed, consoles.read_boxed),
    _optional("number lines", arrays.is_number_lines, arrays.read_number_lines),
    Format("delimited table", delimited_table.claims, delimited_table.read),
    _printed(printed.is_printed),
)
