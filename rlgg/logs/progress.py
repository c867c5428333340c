"""Run jobs, here or on an executor, with a progress bar if that takes a while."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 1.0  # Seconds before the bar is shown.


def run_all(
    work: Callable[[T], R], jobs: Sequence[T], executor: Executor | None
) -> list[R]:
    """The result of each job, in order."""
    futures = [executor.submit(work, job) for job in jobs] if executor else []
    results = (future.result() for future in futures) if executor else map(work, jobs)
    done: list[R] = []
    finished = threading.Event()
    # The bar comes from a timer, so that a quick read does not even import rich.
    bar = threading.Timer(PATIENCE, _show_bar, (done, len(jobs), finished))
    bar.start()
    try:
        for result in results:
            done.append(result)
    finally:
        finished.set()
        bar.cancel()
        for future in futures[len(done) :]:
            future.cancel()
        bar.join()
    return done


def _show_bar(done: list[Any], total: int, finished: threading.Event) -> None:
    """One long job has no fraction to show, so its bar pulses."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        # rich's bar would need ipywidgets in a notebook.
        shown = ipython.display.display({}, raw=True, display_id=True)
        while not finished.is_set():
            share = f' value="{len(done)}" max="{total}"' if total > 1 else ""
            html = f"Reading <progress{share}></progress>"
            shown.update({"text/html": html}, raw=True)
            finished.wait(0.5)
        shown.update({"text/plain": ""}, raw=True)
    elif sys.stderr and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        options: Any = {"redirect_stdout": False, "redirect_stderr": False}
        with Progress(console=Console(stderr=True), transient=True, **options) as bar:
            task = bar.add_task("Reading", total=total if total > 1 else None)
            while not finished.wait(0.1):
                bar.update(task, completed=len(done))
