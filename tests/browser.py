"""Headless Chromium, driven through the pipe of its DevTools protocol."""

import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

PATIENCE = 60  # seconds
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--remote-debugging-pipe"),
    # As when memory is short: Back loads a page afresh, and fills in its inputs.
    "--disable-features=BackForwardCache",
]


class Tab:
    def __init__(self, commands, replies):
        self._commands, self._replies = commands, replies
        self._unread, self._sent, self._session = b"", 0, {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        self.send("Page.enable")

    def send(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params}
        os.write(self._commands, json.dumps(message | self._session).encode() + b"\0")
        reply = self._until("id", self._sent)
        assert "error" not in reply, reply
        return reply["result"]

    def _until(self, field, value):
        while True:
            while b"\0" not in self._unread:
                assert select.select([self._replies], [], [], PATIENCE)[0], "no reply"
                more = os.read(self._replies, 1 << 20)
                assert more, "Chromium has ended"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            if (message := json.loads(text)).get(field) == value:
                return message

    def open(self, page, width=1280, scheme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": scheme}
        self.send("Emulation.setEmulatedMedia", features=[scheme])
        self.go(f"{page.as_uri()}?{self._sent}")

    def go(self, url):
        self.send("Page.navigate", url=url)
        self.wait_for_load()

    def wait_for_load(self):
        self._until("method", "Page.loadEventFired")

    def leave_and_come_back(self):
        self.go("data:text/html,elsewhere")
        # A page hears of its restored inputs at `pageshow`, which follows `load`.
        shown = "var shown = new Promise((done) => addEventListener('pageshow', done))"
        self.send("Page.addScriptToEvaluateOnNewDocument", source=shown)
        self.run("setTimeout(() => history.back())")
        self.wait_for_load()
        self.run("shown.then(() => null)")

    def run(self, script):
        """The value of a script, which runs as if the user had just clicked."""
        options = {"returnByValue": True, "awaitPromise": True, "userGesture": True}
        reply = self.send("Runtime.evaluate", expression=f"{{{script}}}", **options)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def type(self, query, text):
        self.run(f"const input = document.querySelector({query!r}); input.select()")
        self.send("Input.insertText", text=text)


@contextmanager
def chromium(folder):
    """A tab of a new browser, whose profile is in `folder`."""
    names = ("chromium", "chromium-browser", "google-chrome")
    browser = next(filter(None, map(shutil.which, names)), None)
    if browser is None or os.name != "posix":
        pytest.skip("there is no Chromium on the PATH")
    flags = [*FLAGS, f"--user-data-dir={folder / 'profile'}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it
    # It reads commands from descriptor 3, and replies on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", browser, *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes) as process:
        try:
            yield Tab(process.stdin.fileno(), process.stdout.fileno())
        finally:
            process.terminate()
