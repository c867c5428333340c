"""The sources and flags of every command that reads logs."""

import signal
import time
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

from ..errors import InputError
from ..output.recipe import Call
from .flags import Texts, one_or_list, panel
from .watching import executor_over, is_first_update

if TYPE_CHECKING:
    import pandas as pd

flag = panel("Reading")


class Log(NamedTuple):
    """The runs that were read, and the call that reads them."""

    runs: "pd.DataFrame"
    call: Call


@dataclass(frozen=True)
class Reading:
    source: list[str] = typer.Argument(
        metavar="SOURCE",
        help="Files, folders, globs, URLs, wandb://entity/project, "
        "mlflow://experiment, or quoted patterns such as "
        "'runs/{algo}/seed{seed}', whose fields become columns.",
        show_default=False,
    )
    step: str | None = flag("COLUMN", "The column that holds the step, or `row`.")
    run: Texts = flag("COLUMN", "A column that tells a table's runs apart. Repeatable.")
    config: Texts = flag("KEY", "A setting of the runs to add as a column. Repeatable.")
    names: str | None = flag(
        "PATTERN", "Fields of the runs' names, as in '{algo}_s{seed}'."
    )
    restarts: Literal["auto", "latest", "keep", "longest"] = flag(
        "WHICH",
        "Of steps logged again, take the `latest` or the `longest` attempt, or "
        "`keep` all. By default (`auto`) a rerun that gets no further is a run.",
        "auto",
    )
    decimal: Literal[".", ","] | None = flag(
        "MARK", "A point or a comma, if a table's numbers read both ways."
    )
    columns: str | None = flag("A,B", "The columns' names, for a table with no header.")
    line: Texts = flag(
        "TEMPLATE", "A log's line, with a {field} for each number. Repeatable."
    )
    encoding: str | None = flag("NAME", "The encoding of text files, such as `gbk`.")
    jobs: int = flag("N", "Read runs in this many processes.", 1, min=1)
    cache: str | None = flag("FOLDER", "Where to keep runs fetched from W&B or MLflow.")
    no_cache: bool = flag("", "Fetch every run anew, and keep none.", False)

    def call(self, metrics: Texts = None) -> Call:
        if self.cache and self.no_cache:
            raise InputError("--cache and --no-cache disagree. Give one.")
        own = {k: v for k, v in vars(self).items() if k not in ("jobs", "no_cache")}
        own |= {k: one_or_list(v) for k, v in own.items() if isinstance(v, list)}
        own["columns"] = self.columns and [n.strip() for n in self.columns.split(",")]
        own["cache"] = self.cache or not self.no_cache
        keys = list(dict.fromkeys(metrics)) if metrics else None
        return Call("read", own.pop("source"), metrics=keys, **own)

    def read(self, metrics: Texts = None) -> Log:
        call = self.call(metrics)
        # After the first update of --watch, too little is read to pay for processes.
        is_pooled = self.jobs > 1 and is_first_update()
        with _workers(self.jobs) if is_pooled else nullcontext() as pool:
            return Log(call.run(executor=executor_over(pool)), call)


def _workers(count: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # A remote file system does not survive a fork.
    pool = ProcessPoolExecutor(count, get_context("spawn"))
    # Started now, workers inherit the ignoring of Ctrl-C and finish the run at hand.
    # One that died while sending its result would hang the pool.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        for _ in range(count):
            pool.submit(time.sleep, 0.1)
    finally:
        signal.signal(signal.SIGINT, usual)
    return pool
