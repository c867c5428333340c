"""What trainers and loggers do that is easily misread."""

import json
import ntpath
import struct
import zlib
from types import SimpleNamespace

import pytest
from tensorboardX import SummaryWriter

import rlgg as rl
from rlgg.frame.select import select_metrics, without_twins
from rlgg.logs import files

EVENTS = "events.out.tfevents.1.host"


def test_add_scalars_and_add_hparams(tmp_path, points):
    with SummaryWriter(str(tmp_path / "seed0")) as writer:
        for step in range(3):
            writer.add_scalar("reward", step, step)
            writer.add_scalars("loss", {"policy": 0, "value": 10}, step)
        writer.add_hparams({"lr": 0.5, "net": "mlp"}, {"reward": 99})
    frame = rl.read(tmp_path, config=["lr", "net"])
    assert frame[["run", "lr", "net"]].drop_duplicates().to_numpy().tolist() == [
        ["seed0", "0.5", "mlp"]
    ]
    assert points(frame)["reward"] == [(0, 0), (1, 1), (2, 2)]
    assert rl.read(tmp_path, metrics="loss/value")["value"].tolist() == [10] * 3


def test_pytorch_s_folders_are_keys_but_other_folders_are_runs(write, events, points):
    write(f"run/{EVENTS}", events(("y", 1, 1)))
    write(f"run/a_b_train/{EVENTS}", events(("a/b", 1, 2)))
    write(f"run/other/{EVENTS}", events(("y", 1, 3)))
    frame = rl.read("run")
    assert points(frame[frame["run"] == "run"]) == {
        "a/b/train": [(1, 2)],
        "y": [(1, 1)],
    }
    assert set(frame["run"]) == {"run", "other"}


def test_each_wandb_key_is_on_its_declared_axis(fixtures, points):
    found = points(rl.read(fixtures / "run-axes.wandb"))
    assert found["rollout/reward"] == [(i, i / 4) for i in range(4)]
    assert found["train/loss"] == [(k, -k) for k in range(8)]
    assert found["eval/aime"] == [(1, 0.125), (3, 0.375)]
    assert found["free"] == [(6, 1), (13, 1)]


def test_verl_s_score_before_training(fixtures, points):
    assert points(rl.read(fixtures / "run-verl.wandb"))["val/acc"] == [
        (0, 0.25),
        (2, 0.75),
    ]


def test_a_copied_latest_run_is_no_second_run(write, fixtures):
    content = (fixtures / "run-verl.wandb").read_bytes()
    path = write("wandb/run-20250101_120000-verl/run-verl.wandb", content)
    write("wandb/latest-run/run-verl.wandb", content)
    assert rl.read("wandb").equals(rl.read(path))


def wandb_file(rows):
    def field(key, data):
        return key + bytes([len(data)]) + data

    content = b":W&B\xe1\xbe\0"
    for row in rows:
        items = (
            field(b"\x0a", k.encode()) + field(b"\x82\1", str(v).encode())
            for k, v in row.items()
        )
        record = b"\1" + field(
            b"\x12", b"".join(field(b"\x0a", item) for item in items)
        )
        content += struct.pack("<IH", zlib.crc32(record), len(record) - 1) + record
    return content


def test_two_processes_in_wandb_s_shared_mode_are_one_run(write, points):
    for second, key in enumerate(["reward", "loss"]):
        rows = (
            {"step": s, key: s, "_runtime": s, "_timestamp": 1.7e9 + s}
            for s in range(4)
        )
        write(f"wandb/run-20250101_12000{second}-id/run-id.wandb", wandb_file(rows))
    found = points(rl.read("wandb"))
    assert found["reward"] == found["loss"] == [(s, s) for s in range(4)]


def test_null_is_nan_in_verl_s_file(write):
    path = write("a.jsonl", '{"step":1,"data":{"y":1}}\n{"step":2,"data":{"y":null}}\n')
    assert repr(rl.read(path)["value"].tolist()) == "[1.0, nan]"


def test_rllib_s_events_by_iteration_are_not_counted_twice(write, events, points):
    header = "r,num_env_steps_sampled_lifetime,training_iteration\n"
    write("PPO/progress.csv", header + "5,4000,1\n6,8000,2\n")
    write(f"PPO/{EVENTS}", events(("ray/tune/r", 1, 5), ("ray/tune/r", 2, 6)))
    found = points(rl.read("PPO"))
    assert (set(found), found["r"]) == (
        {"r", "training_iteration"},
        [(4000, 5), (8000, 6)],
    )


def test_the_trainer_s_two_names_both_work_and_a_glob_gives_one(write, events):
    history = [{"step": 1, "loss": 0.5}, {"step": 1, "eval_loss": 0.25}]
    write("out/trainer_state.json", json.dumps({"log_history": history}))
    write(
        f"out/runs/May1/{EVENTS}",
        events(("train/loss", 1, 0.5), ("eval/loss", 1, 0.25)),
    )
    frame = rl.read("out")
    for name in "loss", "train/loss":
        assert select_metrics(frame, name)["value"].tolist() == [0.5]
    for listing in without_twins(frame), rl.read("out", metrics="*loss"):
        assert set(listing["metric"]) == {"train/loss", "eval/loss"}


def test_mlflow_s_keys_with_windows_paths(fixtures, monkeypatch):
    from rlgg.logs.formats.mlflow import _locate

    monkeypatch.setattr(files, "os", SimpleNamespace(path=ntpath, sep="\\"))
    path = next(fixtures.glob("mlruns/*/*/metrics/train/reward"))
    assert _locate(files.LogFile(str(path)))[1] == "train/reward"


def test_a_metric_that_never_went_back_loses_nothing(write, events):
    for part in 0, 1:
        scalars = [
            x
            for s in range(1, 6)
            for x in (("loss", s, part), ("reward", 5 * part + s, 1))
        ]
        write(
            f"run/events.out.tfevents.{part + 1}.host",
            events(*scalars, ("loss", 6, part)),
        )
    with pytest.warns(rl.DataWarning, match="6 points"):
        frame = rl.read("run")
    assert frame.query("metric == 'reward'")["step"].tolist() == list(range(1, 11))


def test_each_of_sacred_s_keys_has_its_own_steps(fixtures, points):
    frame = rl.read(fixtures / "sacred")
    assert set(frame["run"]) == {"1"}
    assert points(frame) == {
        "loss": [(step, 1 / step) for step in (10, 20, 30, 40)],
        "test": [(20, 2.5), (40, 5)],
        "won": [(21, 0.25), (41, 0.5)],
    }


def test_files_that_differ_a_little_are_not_taken_for_copies(write):
    write("run/progress.csv", "step,y\n1,100\n2,200\n")
    write("run/results.csv", "step,y\n1,105\n2,210\n")
    assert set(rl.read("run")["metric"]) == {"y", "results/y"}
