"""W&B and MLflow, from files that their own libraries wrote."""

import gzip
import sqlite3
import struct
import zlib
from contextlib import closing

import numpy as np
import pytest

import rlgg as rl
from rlgg.frame.cells.records import records_table
from rlgg.frame.runs import Run
from rlgg.logs.files import LogFile
from rlgg.logs.formats.wandb import history_runs
from rlgg.logs.tables.request import Request


@pytest.fixture
def binary(fixtures):
    return (fixtures / "run-abc123.wandb").read_bytes()


def test_a_wandb_run(fixtures, points):
    frame = rl.read(fixtures / "run-abc123.wandb", config=["lr", "net.width", "seed"])
    found = points(frame)
    assert set(found) == {"_runtime", "_step", "eval/score", "loss/policy", "reward"}
    assert found["reward"] == [(10 * i, i / 8) for i in range(200)]
    assert (
        repr(found["eval/score"])
        == "[(0, 0.0), (500, 12.5), (1000, nan), (1500, 37.5)]"
    )
    labels = frame[["run", "lr", "net.width", "seed"]].drop_duplicates()
    assert labels.to_numpy().tolist() == [["calm-sky-7", "0.0003", "64", "3"]]
    assert frame["wall_time"].min() > 1e9


def test_an_unknown_config_key(fixtures):
    with pytest.raises(rl.InputError, match="Did you mean 'algo'"):
        rl.read(fixtures / "run-abc123.wandb", config="alg")


def test_a_wandb_folder_is_read_once(write, binary):
    path = write("wandb/offline-run-20250101_120000-abc123/run-abc123.wandb", binary)
    write(path.parent / "files/output.log", "{'loss': 0.5, 'epoch': 0.25}\n")
    (path.parents[1] / "latest-run").symlink_to(path.parent.name)
    assert rl.read("wandb").equals(rl.read(path))


def test_a_resumed_wandb_run_is_one_run(write, binary):
    write("wandb/run-20250101_120000-abc123/run-abc123.wandb", binary[:20_000])
    write("wandb/run-20250102_120000-abc123/run-abc123.wandb", binary)
    with pytest.warns(rl.DataWarning, match="restart"):
        frame = rl.read("wandb", metrics="reward")
    assert (len(frame), set(frame["attempt"])) == (200, {1})


def test_damage_in_a_wandb_file_costs_one_record(write, binary):
    at = binary.index(b"12.375")
    with pytest.warns(rl.DataWarning, match="1 damaged record, at byte"):
        frame = rl.read(
            write("a.wandb", binary[:at] + b"9" + binary[at + 1 :]), metrics="reward"
        )
    assert len(frame) >= 199
    assert (frame["value"] == frame["step"] / 80).all()


@pytest.mark.parametrize("store", ["mlruns", "mlflow.db.gz", "unpacked"])
def test_mlflow(fixtures, write, points, store):
    path = fixtures / store
    if store == "unpacked":
        path = write(
            "mlflow.db", gzip.decompress((fixtures / "mlflow.db.gz").read_bytes())
        )
    with pytest.warns(rl.DataWarning) as caught:
        frame = rl.read(path, config="lr")
    deleted, restart = (str(warning.message) for warning in caught)
    assert ("'mistake'" in deleted, "3 points" in restart) == (True, True)
    ppo, sac = (frame[frame["run"] == name] for name in ("ppo", "sac"))
    assert len(ppo) + len(sac) == len(frame)
    assert points(ppo)["train/reward"] == [(0, 0), (1, 0.5), (2, 1), (3, 1.5)]
    assert repr(points(ppo)["odd"]) == repr([(4, np.nan), (5, -np.inf)])
    assert points(sac)["train/reward"] == [(0, 0), (1, 1), (2, 4), (3, 5), (4, 6)]
    assert "eval" not in points(sac)
    assert (set(sac["lr"]), sac["wall_time"].min()) == ({"0.2"}, 1.7e9)
    if store == "unpacked":
        assert list(path.parent.iterdir()) == [path]


def test_a_database_that_fails_halfway_has_no_metrics(fixtures, write):
    content = gzip.decompress((fixtures / "mlflow.db.gz").read_bytes())
    with closing(sqlite3.connect(write("runs/mlflow.db", content))) as db, db:
        db.execute("UPDATE metrics SET value = 'x' WHERE rowid = 2")
    with pytest.raises(rl.InputError, match="The database cannot be read"):
        rl.read("runs")


@pytest.mark.parametrize("store", ["mlruns", "mlflow.db"])
def test_nested_mlflow_runs_with_no_steps(fixtures, write, store):
    parent, runs = "f" * 32, {"a" * 32: "seed0", "b" * 32: "seed1"}
    points = [(1_700_000_000_000 + i, -i) for i in range(3)]
    if store == "mlruns":
        for key, name in (runs | {parent: "small"}).items():
            write(f"mlruns/1/{key}/meta.yaml", "lifecycle_stage: active\n")
            write(f"mlruns/1/{key}/tags/mlflow.runName", name)
        write(f"mlruns/1/{parent}/params/lr", "0.5")
        for key in runs:
            write(f"mlruns/1/{key}/tags/mlflow.parentRunId", parent)
            lines = "".join(f"{time} {value} 0\n" for time, value in points)
            write(f"mlruns/1/{key}/metrics/y", lines)
    else:
        content = gzip.decompress((fixtures / "mlflow.db.gz").read_bytes())
        with closing(sqlite3.connect(write(store, content))) as db, db:
            db.execute("DELETE FROM runs")
            add_run = "INSERT INTO runs (run_uuid, name) VALUES (?, ?)"
            db.executemany(add_run, (runs | {parent: "small"}).items())
            db.execute("INSERT INTO params VALUES ('lr', '0.5', ?)", [parent])
            for key in runs:
                tag = "INSERT INTO tags VALUES ('mlflow.parentRunId', ?, ?)"
                db.execute(tag, [parent, key])
                db.executemany(
                    "INSERT INTO metrics (key, timestamp, value, run_uuid, step, "
                    f"is_nan) VALUES ('y', ?, ?, '{key}', 0, 0)",
                    points,
                )
    found = rl.read(store, config="lr")[["run", "lr", "step", "value"]]
    assert found.to_numpy().tolist() == [
        [f"small/{name}", "0.5", i, -i] for name in runs.values() for i in range(3)
    ]


@pytest.mark.parametrize(
    ("evaluations", "expected"),
    [
        ([{"eval/epoch": 0, "eval/global_step": s} for s in (10, 20)], [10, 20]),
        ([{"eval/global_step": s} for s in (10, 20)], [10, 20]),
        ([{"eval/epoch": 3}, {"eval/epoch": 3}], [5, 6]),
        ([{"eval/epoch": 0}], [5]),
        ([{"eval/epoch": 3}], [3]),
    ],
)
def test_an_axis_that_never_moves_is_none(evaluations, expected):
    rows = []
    for i, row in enumerate([*evaluations, {}]):
        rows += [{"train/global_step": 5 + i, "loss": 1}, row | {"eval/y": 1}]
    table = records_table(row | {"_step": i} for i, row in enumerate(rows[:-1]))
    axes = {"eval/*": "eval/epoch"}
    (run,) = history_runs(table, axes, Run({}), LogFile("a"), Request())
    assert run.metrics["eval/y"].step.tolist() == expected


def test_wandb_files_in_one_folder_are_different_runs(write, binary):
    write("run-a.wandb", binary)
    write("run-b.wandb", binary)
    assert rl.read(".")["run"].nunique() == 2


def test_wandb_items_with_flat_keys_and_typed_values(write, points):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    items = {
        b"int": b"\x28\x05",
        b"bool": b"\x20\x01",
        b"real": b"\x31" + struct.pack("<d", 0.5),
    }
    history = b"".join(field(1, field(1, key) + value) for key, value in items.items())
    record = b"\x01" + field(2, history + field(2, b"\x08\x07"))
    header = b":W&B\xe1\xbe\0" + struct.pack("<IH", zlib.crc32(record), len(record) - 1)
    found = points(rl.read(write("a.wandb", header + record)))
    assert found == {"int": [(7, -3)], "bool": [(7, 1)], "real": [(7, 0.5)]}
