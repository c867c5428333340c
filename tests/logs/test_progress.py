import io
import sys
import time

import pytest

from rlgg.logs import progress


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_read_shows_a_bar_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")

    def work(job):
        for _ in range(500 if terminal else 5):
            time.sleep(0 if screen.getvalue() else 0.01)
        return -job

    assert progress.run_all(work, [1, 2], None) == [-1, -2]
    assert "Reading" in screen.getvalue() if terminal else not screen.getvalue()
