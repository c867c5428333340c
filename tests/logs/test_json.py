import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl

RECORDS = [{"step": 1, "a": {"b": 0.5}}, {"step": 2, "a": {"b": 1.5}, "c": None}]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "content",
    [
        lines(*RECORDS),
        lines(*RECORDS).rstrip(),
        lines(*RECORDS) + '{"step": 3, "a": {"b": 2',
        lines(*RECORDS).replace("\n", "\r\n\r\n").encode("utf-16"),
        lines(*({"step": r["step"], "data": {"a/b": r["a"]["b"]}} for r in RECORDS)),
        lines(*({**r, "image": {"_type": "images", "width": 32}} for r in RECORDS)),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps([*RECORDS, {"step": 3}], indent=2)[:-6],
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps({"name": "x", "history": RECORDS}),
        json.dumps({"step": [1, 2], "a": {"b": [0.5, 1.5]}}, indent=1),
        pd.DataFrame({"step": [1, 2], "a/b": [0.5, 1.5]}).to_json(),
        json.dumps(
            {"global_step": 2, "log_history": RECORDS, "max_steps": 9}, indent=2
        ),
    ],
)
def test_every_form_gives_the_same_points(write, points, content):
    assert points(rl.read(write("a.json", content))) == {"a/b": [(1, 0.5), (2, 1.5)]}


def test_rllib_results(write):
    shared = {
        "config": {"lr": 0.01},
        "hostname": "h",
        "done": False,
        "hist": {"r": [1, 2]},
    }
    results = (
        {**shared, "training_iteration": i, "timesteps_total": 100 * i, "r": r}
        for i, r in enumerate([None, float("nan"), 2.5], 1)
    )
    frame = rl.read(write("PPO/result.json", lines(*results)), config="lr", metrics="r")
    assert repr(frame.to_numpy().tolist()) == repr(
        [["PPO", "r", 200, float("nan"), "0.01"], ["PPO", "r", 300, 2.5, "0.01"]]
    )


def test_a_resumed_writer_appends_to_half_a_line(write):
    content = '{"step": 1, "y": 1}\n{"step": 2, "y{"step": 3, "y": 3}\n'
    content += 'Oops\n{"step": 4, "y": 4}\n'
    with pytest.warns(rl.DataWarning, match="2 damaged records, at lines 2, 3"):
        assert rl.read(write("a.jsonl", content))["value"].tolist() == [1, 3, 4]


def test_a_damaged_record_in_a_list(write):
    content = json.dumps([{"step": s, "y": s} for s in range(3)], indent=1)
    with pytest.warns(rl.DataWarning, match="at line 6"):
        frame = rl.read(write("a.json", content.replace('"y": 1', '"y": ?')))
    assert frame["value"].tolist() == [0, 2]


def test_dreamer_scores(write):
    curves = [
        {"task": "pong", "method": "d", "seed": s, "xs": [4, 9], "ys": [s, 7]}
        for s in (0, 1)
    ]
    frame = rl.read(write("scores.json", json.dumps(curves)))
    assert frame[["seed", "task", "step", "value"]].to_numpy().tolist()[1:3] == [
        ["0", "pong", 9, 7],
        ["1", "pong", 4, 1],
    ]


def test_checkpoints_give_the_history_once(write, points):
    for last in 2, 10:
        history = [{"step": step, "loss": step} for step in range(1, last + 1)]
        write(
            f"out/checkpoint-{last}/trainer_state.json",
            json.dumps({"log_history": history}),
        )
        write(f"out/checkpoint-{last}/config.json", '{"layers": 12}')
    write("out/all_results.json", '{"train_loss": 1, "epoch": 1}')
    frame = rl.read("out")
    assert set(frame["run"]) == {"out"}
    assert points(frame) == {"loss": [(step, step) for step in range(1, 11)]}


@given(st.lists(st.floats() | st.booleans() | st.integers(-(2**53), 2**53), min_size=2))
def test_written_lines_read_back_exactly(write, values):
    path = write("a.jsonl", lines(*({"step": i, "y": y} for i, y in enumerate(values))))
    assert repr(rl.read(path)["value"].tolist()) == repr([float(y) for y in values])


def test_a_setting_that_is_also_logged_stays_a_metric(write, points):
    records = ({"step": s, "lr": 1 / s, "config": {"lr": 1}} for s in (1, 2))
    frame = rl.read(write("a.jsonl", lines(*records)), config="lr")
    assert points(frame) == {"lr": [(1, 1), (2, 0.5)]}
    assert frame["lr"].tolist() == ["1", "1"]


def test_the_fields_of_a_damaged_record_are_no_records(write, points):
    content = '[{"step": 1, "y": 1}, "step": 2, "eval": {"y": 9}}, {"step": 3, "y": 3}]'
    with pytest.warns(rl.DataWarning, match="1 damaged record"):
        assert points(rl.read(write("a.json", content))) == {"y": [(1, 1), (3, 3)]}


@pytest.mark.parametrize("around", ["// exported\n{}", "```json\n{}\n```\n"])
def test_json_under_a_remark_or_in_a_fence_is_no_printed_log(write, points, around):
    history = [{"epoch": step / 4, "loss": step, "step": step} for step in (1, 2, 3)]
    curves = {"loss": {"steps": [1, 2, 3], "values": [1, 2, 3]}}
    for data in curves, history, {"epoch": 1.0, "log_history": history}:
        path = write("a.json", around.format(json.dumps(data, indent=2)))
        found = points(rl.read(path))
        assert found["loss"] == [(1, 1), (2, 2), (3, 3)]
    assert found["epoch"] == [(1, 0.25), (2, 0.5), (3, 0.75)]


def test_a_trainer_state_under_prose(write, points):
    history = [{"epoch": step / 4, "loss": step, "step": step} for step in (1, 2, 3)]
    state = json.dumps({"epoch": 1.0, "log_history": history}, indent=2)
    path = write("trainer_state.json", f"From the cluster\n{state}")
    assert points(rl.read(path))["epoch"] == [(1, 0.25), (2, 0.5), (3, 0.75)]
