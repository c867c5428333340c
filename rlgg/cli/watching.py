"""`--watch`: run a command again whenever its logs change.

A command that takes `Output` or `Watch` is watched with no code of its own. To print
a thing only once, it asks `is_first_update` or `not_yet_printed`.
"""

import gc
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError, SetupError, warn
from .terminal import in_flags, message_of, tell

T = TypeVar("T")

# Seconds between looks. Servers limit how often they may be asked.
LOCAL_PAUSE, REMOTE_PAUSE = 1.0, 10.0

_WATCHER: ContextVar["Watcher | None"] = ContextVar("watcher", default=None)
current_watcher = _WATCHER.get


class Watcher:
    """What a watched command keeps from one update to the next."""

    def __init__(self, flags: dict[str, Any]) -> None:
        from ..logs.assemble.plan import named_sources
        from ..logs.changes import RememberingExecutor

        self.flags, self.sources = flags, named_sources(flags["source"])
        is_remote = any(re.match(r"(?!sqlite:).+://", s) for s in flags["source"])
        self.pause = flags["every"] or (REMOTE_PAUSE if is_remote else LOCAL_PAUSE)
        self.executor = RememberingExecutor()
        self.has_read = self.has_updated = self._is_interrupted = False
        self.printed = Counter[Hashable]()
        self.at_exit = ExitStack()
        self._last_problem = ""

    def run(self, command: Callable[[dict[str, Any]], None]) -> None:
        """Give `command` the flags at each change, until Ctrl-C."""
        with self.at_exit:
            self.at_exit.callback(_WATCHER.reset, _WATCHER.set(self))
            self._notice_lost_interrupts()
            if self.flags["no_cache"] and not self.flags["cache"]:
                folder = self.at_exit.enter_context(tempfile.TemporaryDirectory())
                self.flags |= {"cache": folder, "no_cache": False}
            drawn = None
            while True:
                if (state := self._state()) != drawn:
                    drawn = state
                    self._update(command)
                if self._is_interrupted:
                    raise KeyboardInterrupt
                time.sleep(self.pause)

    def _state(self) -> Any:
        """A value that changes when the logs do."""
        from ..logs.changes import stamps_of
        from ..logs.files import LogFile

        notes: list[str] = []
        stamps: dict[str, Hashable] = {}
        try:
            for _, source in self.sources:
                stamps |= stamps_of(source, self.flags["cache"] or True, notes)
        except SetupError:
            raise
        except InputError as error:
            return str(error)
        for note in notes:
            warn(note)
        if self.flags.get("data") and self.flags["output"]:
            # The drawn numbers may be written among the logs.
            numbers = Path(self.flags["output"][0]).expanduser().with_suffix(".csv")
            stamps.pop(LogFile(numbers.as_posix()).absolute, None)
        return stamps

    def _update(self, command: Callable[[dict[str, Any]], None]) -> None:
        try:
            command(self.flags)
        except (BrokenPipeError, SetupError):
            raise
        except Exception as error:
            # What fails before any reading is a flag, and no log will mend it.
            if (message := message_of(error)) is None or not self.has_read:
                raise
            if message != self._last_problem:
                tell(f"Waiting: {in_flags(message, self.flags)}", "yellow")
            self._last_problem = message
        else:
            self.has_updated = True
            self._last_problem = ""
        self.executor.forget_the_rest()
        gc.collect()  # A figure is full of cycles, and the command seldom collects.

    def _notice_lost_interrupts(self) -> None:
        """Python drops a Ctrl-C that lands in a finalizer, and a figure has many."""
        report = sys.unraisablehook

        def notice(lost: Any) -> None:
            if lost.exc_type is KeyboardInterrupt:
                self._is_interrupted = True
            else:
                report(lost)

        sys.unraisablehook = notice
        self.at_exit.callback(setattr, sys, "unraisablehook", report)


def is_first_update() -> bool:
    """Whether the command has yet to succeed. Without --watch, that is always so."""
    watcher = current_watcher()
    return watcher is None or not watcher.has_updated


def executor_over(pool: Executor | None) -> Any:
    """The executor for `read`, which under --watch passes over unchanged runs."""
    if (watcher := current_watcher()) is None:
        return pool
    watcher.has_read, watcher.executor.pool = True, pool
    return watcher.executor


def not_yet_printed(findings: Sequence[T], kind: Callable[[T], Hashable]) -> list[T]:
    """The findings that no earlier update gave. Those of a kind come in order.

    A finding's steps and numbers move as its run grows, so it is new only if there
    are now more of its kind than ever before.
    """
    if (watcher := current_watcher()) is None:
        return list(findings)
    counts, new = Counter[Hashable](), []
    for finding in findings:
        counts[kind(finding)] += 1
        if counts[kind(finding)] > watcher.printed[kind(finding)]:
            new.append(finding)
    watcher.printed |= counts
    return new
