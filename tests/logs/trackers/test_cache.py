"""The cache's rules, with a tracker that lives in memory."""

import gc
import os
import stat
import tempfile
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl
from rlgg.logs.assemble import plan
from rlgg.logs.find.trackers import ListedRun
from rlgg.logs.formats.mlflow import POINT
from rlgg.logs.trackers import cache as cache_module
from rlgg.logs.trackers.server import RunsOnServer


class Tracker(RunsOnServer):
    tracker, address = "MLflow", "mlflow://sweep"

    def __init__(self):
        self.lengths, self.host = {"a": 3, "b": 2}, "one"
        self.config = {"lr": 1}
        self.fetched, self.failing, self.is_down = [], set(), False

    def server(self):
        return self.host

    def list_runs(self):
        if self.is_down:
            raise ConnectionError("no answer")
        return [(run, partial(self.download, run)) for run in self.runs()]

    def outage(self, error):
        return str(error)

    def runs(self):
        return [
            ListedRun(f"{self.address}/{name}", name, self.config, version=str(length))
            for name, length in self.lengths.items()
        ]

    def download(self, run):
        if run.name in self.failing:
            raise OSError("lost https://bucket.example/x?signature=secret")
        self.fetched.append(run.name)
        points = [(step, step / 2, step) for step in range(self.lengths[run.name])]
        return {"reward.bin": np.array(points, POINT).tobytes()}, ""


@pytest.fixture
def tracker(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tracker = Tracker()
    monkeypatch.setattr(plan, "tracker_source", lambda source: tracker)
    return tracker


def lengths(cache="cache"):
    frame = rl.read("any", cache=cache, config="lr")
    return frame.groupby("run", observed=True).size().to_dict()


def test_ctrl_c_does_not_wait_for_a_client_that_retries(tracker, monkeypatch):
    threads, fetch = [], tracker.download

    def noting(run):
        threads.append(threading.current_thread())
        return fetch(run)

    monkeypatch.setattr(tracker, "download", noting)
    lengths()
    assert [thread.daemon for thread in threads] == [True, True]


def test_only_what_changed_is_fetched_again(tracker):
    assert lengths() == {"a": 3, "b": 2}
    tracker.lengths["b"] = 5
    assert lengths() == {"a": 3, "b": 5}
    assert sorted(tracker.fetched) == ["a", "b", "b"]


def test_what_was_least_recently_used_goes_first(tracker, monkeypatch):
    def use(name):
        for path in Path("cache").rglob("*.*"):  # An hour passes.
            os.utime(path, (0, path.stat().st_mtime - 3600))
        tracker.lengths = {name: 1000}
        assert lengths() == {name: 1000}

    monkeypatch.setattr(cache_module, "MOST_BYTES", 60_000)  # Two runs fit.
    for name in "abacab":
        use(name)
        assert len(stored()) < 60_000
    assert tracker.fetched == [*"abcb"]
    monkeypatch.setattr(cache_module, "MOST_BYTES", 0)
    use("d")
    assert len([*Path("cache").rglob("*.zip")]) == 1


def test_a_run_with_no_points_yet_is_named(tracker):
    tracker.lengths["b"] = 0
    with pytest.warns(rl.DataWarning, match="sweep/b', where no scalars"):
        assert lengths() == {"a": 3}


def test_servers_do_not_share_entries(tracker):
    lengths()
    tracker.host = "another"
    lengths()
    assert len(tracker.fetched) == 4


@given(st.data())
def test_no_damage_gives_a_wrong_frame(tracker, data):
    expected = rl.read("any", cache="cache")
    path = data.draw(st.sampled_from(sorted(Path("cache").rglob("*.*"))))
    content = bytearray(path.read_bytes())
    at = int(data.draw(st.floats(0, 0.999)) * len(content))
    content[at] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content[:at] if data.draw(st.booleans()) else content)
    assert rl.read("any", cache="cache").equals(expected)
    path.unlink()  # Damage that changes nothing would pile up.


def test_a_server_that_is_down_and_a_cache_that_is_partly_lost(tracker):
    lengths()
    tracker.is_down = True
    min(Path("cache").rglob("*.zip"), key=lambda p: p.stat().st_size).write_text("")
    with pytest.warns(rl.DataWarning) as caught:
        assert lengths() == {"a": 3}
    old, lost = (str(warning.message) for warning in caught)
    assert old.endswith("which is under a minute old.")
    assert lost.startswith("Left out 'mlflow://sweep/b'")


def test_a_run_that_cannot_be_brought_up_to_date_says_how_old_it_is(tracker):
    lengths()
    tracker.lengths["b"], tracker.failing = 5, {"b"}
    with pytest.warns(rl.DataWarning, match=r"'b'.*/x\. Its cached copy .* old"):
        assert lengths() == {"a": 3, "b": 2}


def test_no_cache_leaves_nothing(tracker, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert lengths(False) == lengths(False) == {"a": 3, "b": 2}
    gc.collect()
    assert (len(tracker.fetched), list(tmp_path.iterdir())) == (4, [])


def test_a_folder_that_cannot_be_written(tracker):
    Path("file").write_text("")
    with pytest.warns(rl.DataWarning, match="Name another folder with cache="):
        assert lengths("file") == {"a": 3, "b": 2}


@pytest.mark.parametrize("cache", [None, 1, ""])
def test_cache_must_be_a_folder_or_a_bool(tracker, cache):
    with pytest.raises(rl.InputError, match="True, False or a folder"):
        lengths(cache)


def stored(folder="cache"):
    return b"".join(p.read_bytes() for p in Path(folder).rglob("*") if p.is_file())


def test_only_settings_that_reach_the_frame_are_stored(tracker):
    tracker.config |= {
        "judge": "MADEUP",
        "pin": 90817263,
        "argv": ["--login", "MADEUP"],
        "env": {"X": "MADEUP"},
        "hf_token": "MADEUP",
        "model": "small",
    }
    rl.read("any", cache="cache", config=["model", "hf_token"])
    rl.read("any", cache="cache", config="lr")
    assert b"MADEUP" not in stored()
    assert b"90817263" not in stored()
    tracker.is_down = True
    with pytest.warns(rl.DataWarning, match="cached copy"):
        frame = rl.read("any", cache="cache", config=["model", "lr"])
    assert (set(frame["model"]), set(frame["lr"])) == ({"small"}, {"1"})


def test_the_cache_is_its_owners_alone(tracker):
    lengths()
    modes = {
        p.is_dir(): stat.S_IMODE(p.stat().st_mode) for p in Path("cache").rglob("*")
    }
    assert modes == {True: 0o700, False: 0o600}


def test_a_cache_that_holds_whole_configs_is_deleted(tracker):
    (old := Path("cache/v1")).mkdir(parents=True)
    (old / f"{'a' * 32}.index.json").write_text('[{"config": {"judge": "MADEUP"}}]')
    (old / "notes.txt").write_text("mine")
    lengths()
    assert [path.name for path in old.iterdir()] == ["notes.txt"]


def test_a_trackers_runs_are_grouped_by_their_configs(tracker, monkeypatch):
    names = ["brisk-river-1", "calm-sky-2", "dry-oak-3", "odd-moon-4"]
    tracker.lengths = dict.fromkeys(names, 3)
    runs = [
        ListedRun(f"mlflow://sweep/{name}", name, {"lr": i % 2, "seed": i}, version="1")
        for i, name in enumerate(names)
    ]
    monkeypatch.setattr(tracker, "runs", lambda: runs)
    table = rl.list_runs(rl.read("any", cache=False))
    assert table["group"].tolist() == table["lr"].tolist() == ["0", "1", "0", "1"]
