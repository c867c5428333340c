"""trackio's layouts, from files that it wrote: see tests/clients/write_trackio.py."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rlgg as rl

PPO = {
    "done": [(10 * i, float(i == 5)) for i in range(6)],
    "eval/score": [(10, math.nan), (30, -math.inf), (50, 0.5)],
    "log_id": [(10 * i, float(i * i)) for i in range(6)],
    "loss/policy": [(10 * i, float(-i)) for i in range(6)],
    "reward": [(10 * i, i / 2) for i in range(6)],
}


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trackio")
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/trackio.zip", folder)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(written, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(written, tmp_path / "copy"))


def series(frame, run):
    groups = frame[frame["run"] == run].groupby("metric", observed=True)
    return {
        key: list(zip(rows["step"].tolist(), rows["value"].tolist(), strict=True))
        for key, rows in groups
    }


@pytest.mark.parametrize(
    "source",
    [
        "synced",
        "synced/myproject.db",
        "sqlite:///synced/myproject.db",
        "synced/myproject.parquet",
        "export",
        "export/metrics.parquet",
        "inbox_only",
        "inbox_only/inbox",
        "inbox_only/inbox/*/*.jsonl",
    ],
)
def test_each_layout_gives_what_was_logged(source):
    frame = rl.read(source, config="lr")
    ppo, first, second = frame["run"].cat.categories
    assert (ppo, first[:5], second[:5]) == ("ppo", "twin-", "twin-")
    assert repr(series(frame, ppo)) == repr(PPO)
    assert series(frame, second) == {"reward": [(0, 0), (1, 0.3), (2, 0.6)]}
    assert frame.drop_duplicates("run")["lr"].tolist() == ["0.1", "0.2", "0.3"]
    assert list(frame) == ["run", "metric", "step", "value", "wall_time", "lr"]
    assert frame["wall_time"].min() > 1.7e9


@pytest.mark.parametrize("source", ["both", "both/myproject.db"])
def test_the_inbox_and_the_database_give_each_point_once(source):
    frame = rl.read(source, metrics="reward")
    assert series(frame, "ppo") == {"reward": [(10 * i, i / 2) for i in range(8)]}
    assert len(frame) == 8 + 3 + 3


@pytest.mark.parametrize("source", ["synced", "export", "inbox_only"])
def test_nested_and_clashing_settings(source):
    with pytest.warns(rl.DataWarning, match="in the config of 'twin"):
        frame = rl.read(source, config=["net.width", "id"])
    assert frame.loc[0, ["net.width", "id"]].tolist() == ["64", "7"]


def test_a_field_tells_folders_apart():
    shutil.copytree("inbox_only", "all/a")
    shutil.copytree("synced", "all/b")
    frame = rl.read("all/{machine}", metrics="reward")
    assert frame.groupby("machine", observed=True).size().tolist() == [12, 12]
    assert frame["run"].nunique() == 6


def test_rows_still_in_the_write_ahead_log_and_a_resumed_run():
    row = "INSERT INTO metrics (run_id, timestamp, run_name, step, metrics) "
    row += "SELECT run_id, '2099-01-01T00:00:00+00:00', run_name, 40, ? "
    row += "FROM metrics WHERE run_name = 'ppo' LIMIT 1"
    with closing(sqlite3.connect("synced/myproject.db")) as writer:
        writer.execute(row, [b'{"reward": 9}'])
        writer.commit()
        assert Path("synced/myproject.db-wal").stat().st_size
        with pytest.warns(rl.DataWarning, match="restart"):
            frame = rl.read("synced", metrics="reward")
    assert series(frame, "ppo")["reward"][-2:] == [(30, 1.5), (40, 9)]


def test_an_old_database_with_a_run_imported_from_a_table():
    with closing(sqlite3.connect("old.db")) as writer:
        writer.executescript("""
            CREATE TABLE metrics (id INTEGER, timestamp, run_name, step, metrics);
            INSERT INTO metrics VALUES (1, '2025-08-01T12:00:00', 'a', 3, '{"x": 1}');
            INSERT INTO metrics VALUES (2, '', 'b', 4, '{"x": 2}');
        """)
    frame = rl.read("old.db")
    assert [series(frame, run) for run in "ab"] == [{"x": [(3, 1)]}, {"x": [(4, 2)]}]


def test_a_fragment_with_other_kinds_and_a_damaged_line():
    fragment = max(Path("inbox_only").rglob("*.jsonl"), key=lambda p: p.stat().st_size)
    lines = fragment.read_text().splitlines()
    system = json.loads(lines[0]) | {"kind": "system_metric", "metrics": {"gpu": 1}}
    Path("copied.jsonl").write_text(
        "\n".join([json.dumps(system, sort_keys=True), *lines, "{,\n"])
    )
    with pytest.warns(rl.DataWarning, match="damaged record, .*jsonl', line 8"):
        assert repr(series(rl.read("copied.jsonl"), "ppo")) == repr(PPO)


@pytest.mark.parametrize("name", ["synced/myproject.db", "export/metrics.parquet"])
def test_a_file_that_was_cut_off(name):
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) // 20])
    with pytest.raises(rl.InputError, match=r"cannot be read|damaged"):
        rl.read(name)
