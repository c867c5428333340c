"""What a table's columns are taken to be: step, clock, identifier or metric."""

import warnings

import pandas as pd
import pytest

import rlgg as rl
from rlgg.frame.names import is_problem_id, is_seed_column, problem_column
from rlgg.frame.schema import identifiers

UP, FAR, FLAT, ANY = [1, 2, 3, 4], [10, 20, 30, 40], [99] * 4, [37, 12, 55, 18]


@pytest.mark.parametrize(
    ("columns", "step"),
    [
        ({"_step": UP, "train/global_step": FAR}, "train/global_step"),
        ({"Epoch": UP, "Total Env-Interacts": FAR}, "Total Env-Interacts"),
        ({"total_steps": FLAT, "current_steps": UP}, "current_steps"),
        ({"total_timesteps": FLAT, "step": UP}, "step"),
        ({"epoch": UP, "STEP": FAR}, "STEP"),
        ({"timing_s/step": [0.5, 0.6, 0.7, 0.8], "iteration": UP}, "iteration"),
        ({"episode": UP, "steps": ANY}, "episode"),
        ({"checkpoint_step": ANY}, "checkpoint_step"),
        ({"epoch": [0.5, 1, 1.5, 2]}, "epoch"),
        ({"steps": ANY}, "row"),
        ({"num episodes": FAR, "loss_step": UP, "steps_per_second": UP}, "row"),
    ],
)
def test_which_column_is_the_step(columns, step):
    frame = rl.tidy({**columns, "y": [5, 6, 7, 8]})
    assert frame.attrs["step_name"] == step
    assert set(frame["metric"]) == {*columns, "y"} - {step}
    steps = frame.loc[frame["metric"] == "y", "step"]
    assert steps.tolist() == sorted(columns.get(step, range(4)))


def test_the_step_can_be_named():
    table = {"step": FAR, "Tokens Seen": UP}
    assert rl.tidy(table, step="tokens_seen")["step"].tolist() == UP
    assert set(rl.tidy(table, step="row")["step"]) == {0, 1, 2, 3}


def test_training_and_evaluation_counters_are_one_step():
    frame = rl.tidy([{"train/global_step": 5, "a": 1}, {"eval/global_step": 4, "b": 2}])
    assert frame.set_index("metric").loc[["a", "b"], "step"].tolist() == [5, 4]


def test_rows_without_a_step_are_not_lost_in_silence():
    records = [{"early": 0}, {"global_step": 7, "a": 1}, {"b": 2}]
    with pytest.warns(rl.DataWarning, match="1 set aside and 1 put at the step before"):
        assert rl.tidy(records)["step"].tolist() == [7, 7]


@pytest.mark.parametrize(
    "clock",
    [
        {"_timestamp": [1.7e9]},
        {"timestamp": [1.7e12]},
        {"Time": ["2023-11-14T22:13:20Z"]},
        {"date": [pd.Timestamp("2023-11-14 22:13:20")]},
    ],
)
def test_clocks(clock):
    frame = rl.tidy(pd.DataFrame({**clock, "y": [1]}))
    assert frame[["metric", "wall_time"]].to_numpy().tolist() == [["y", 1.7e9]]


def test_a_duration_is_a_metric():
    assert "wall_time" not in rl.tidy({"time": [0.2, 0.3]})


@pytest.mark.parametrize(
    ("columns", "runs", "labels"),
    [
        ({"seed": [1, 1, 2, 2]}, ["seed=1", "seed=2"], ["seed"]),
        ({"who": list("aabb"), "env": "x"}, ["a", "b"], ["who", "env"]),
        ({"run": [7, 7, 8, 8]}, ["7", "8"], []),
        ({"run": "ppo", "seed": [1, 1, 2, 2]}, ["seed=1", "seed=2"], ["seed"]),
        ({"lr": [0.1, 0.1, 0.2, 0.2]}, ["lr=0.1", "lr=0.2"], ["lr"]),
        (
            {"model": ["1.10", "1.10", "base", "base"]},
            ["model=1.10", "base"],
            ["model"],
        ),
        ({"algo": list("aabb"), "sample": list("wxyz")}, ["a", "b"], ["algo"]),
        (
            {"algo": list("aabb"), "eta": ["0:01:00", "0:00:30"] * 2},
            ["a", "b"],
            ["algo"],
        ),
    ],
)
def test_what_tells_stacked_runs_apart(columns, runs, labels):
    frame = rl.tidy(pd.DataFrame({"step": [0, 1, 0, 1], "y": ANY, **columns}))
    assert frame["run"].tolist() == [runs[0], runs[0], runs[1], runs[1]]
    assert frame["value"].tolist() == ANY
    assert identifiers(frame) == labels


def test_seeds_stacked_with_no_column_lose_nothing():
    with pytest.warns(rl.DataWarning, match="3 times over"):
        frame = rl.tidy({"step": [0, 1] * 3, "y": range(6)})
    assert frame["repeat"].tolist() == list("001122")


def test_phases_do_not_split_a_run():
    frame = rl.tidy(
        {"step": UP, "y": ANY, "stage": list("aabb"), "note": [None] * 3 + ["x"]}
    )
    assert frame["run"].nunique() == 1
    assert identifiers(frame) == ["stage"]
    assert frame["stage"].tolist() == list("aabb")


def test_run_names_the_columns_that_split():
    table = {"step": [0, 0, 1, 1], "y": ANY, "gpu": [3, 4, 3, 4]}
    assert rl.tidy(table, run="gpu")["run"].tolist() == ["gpu=3"] * 2 + ["gpu=4"] * 2


@pytest.mark.parametrize("name", ["y", "loss/policy", "reward_model"])
@pytest.mark.parametrize("numbers", [[1, 2, 3], [0, 0, 0]])
def test_one_stray_word_leaves_a_metric_a_metric(name, numbers):
    with pytest.warns(rl.DataWarning, match="'crashed' in row 4"):
        frame = rl.tidy(pd.DataFrame({name: [*map(str, numbers), "crashed"]}))
    assert frame["value"].tolist() == numbers


def test_labels_that_differ_by_a_slip_are_pointed_out():
    with pytest.warns(rl.DataWarning, match="both 'PPO' and 'ppo'"):
        rl.tidy({"algo": ["ppo", "PPO"], "y": [1, 2]})


def test_a_step_that_starts_again_each_epoch_is_no_restart():
    records = [
        {"epoch": e, "step": s, "y": 3 * e + s} for e in range(2) for s in range(3)
    ]
    with pytest.warns(rl.DataWarning, match="starts again with each 'epoch'"):
        frame = rl.tidy(records).query("metric == 'y'")
    assert frame["step"].tolist() == frame["value"].tolist() == list(range(6))


def test_a_base_model_with_no_checkpoint_is_kept():
    table = {"job": ["base", "a", "a", "Mean"], "checkpoint_step": [None, 1, 2, None]}
    with pytest.warns(rl.DataWarning, match="1 set aside and 1 put at step 0"):
        frame = rl.tidy({**table, "y": UP})
    assert frame[["job", "step"]].to_numpy().tolist() == [
        ["a", 1],
        ["a", 2],
        ["base", 0],
    ]


@pytest.mark.parametrize(
    ("cells", "steps"),
    [
        (["checkpoint-100", "checkpoint-2000"], [100, 2000]),
        (["v2/global_step_5.pt", "v2/global_step_10.pt"], [5, 10]),
        (["500", "1.1k", "2M"], [500, 1100, 2_000_000]),
    ],
)
def test_steps_written_as_text(cells, steps):
    frame = rl.tidy({"checkpoint": cells, "model": "a", "y": range(len(cells))})
    assert (frame.attrs["step_name"], frame["step"].tolist()) == ("checkpoint", steps)


def test_checkpoints_called_base_and_final():
    cells = ["base", "ckpt1", "ckpt2", "ckpt3", "final"]
    with pytest.warns(rl.DataWarning, match="1 set aside and 1 put at step 0"):
        assert rl.tidy({"checkpoint": cells, "y": range(5)})["step"].tolist() == [
            0,
            1,
            2,
            3,
        ]


def test_what_a_seed_column_is():
    seeds = ["seed", "env_seed", "Trial", "run name", "job_id", "start_time", "s"]
    others = ["n_seeds", "env_id", "model_version", "algo", "lr", "loss/run"]
    assert list(filter(is_seed_column, seeds + others)) == seeds


@pytest.mark.parametrize(("outer", "runs"), [("round", 1), ("iteration", 3)])
def test_a_counter_that_the_step_starts_again_with_loses_no_point(outer, runs):
    rows = [(i, step, 0.5) for i, size in enumerate([2, 5, 20]) for step in range(size)]
    with warnings.catch_warnings(action="ignore", category=rl.DataWarning):
        frame = rl.tidy(pd.DataFrame(rows, columns=[outer, "step", "y"]))
    assert (frame["run"].nunique(), (frame["metric"] == "y").sum()) == (runs, 27)


@pytest.mark.parametrize("about", ["question", "puzzle_id", "idx", "prediction"])
def test_verdicts_are_samples_and_no_curve(about):
    frame = rl.tidy(pd.DataFrame({about: range(5), "is_correct": [1, 1, 1, 1, 0]}))
    assert frame[["metric", "step"]].drop_duplicates().to_numpy().tolist() == [
        ["is_correct", 0]
    ]


def test_a_column_for_each_seed():
    table = pd.DataFrame(
        {"step": [5, 9], "Seed 0": [1, 2], "Seed 7": [3, 4], "mean": [2, 3]}
    )
    frame = rl.tidy(table, metric="y")
    assert frame[["seed", "metric", "value"]].to_numpy().tolist() == [
        ["0", "y", 1], ["0", "y", 2], ["7", "y", 3], ["7", "y", 4],
    ]  # fmt: skip


N = float("nan")


@pytest.mark.parametrize(
    ("columns", "nans"),
    [
        ({"loss": [1, 2, N, N], "reward": UP}, 2),
        ({"loss": [1, 2, N, N], "reward": [1, 2, N, N]}, 4),
        ({"loss": [1, N, 2, N], "reward": [1, N, 2, 3], "eval": [N, 5, N, N]}, 1),
        ({"loss": [1, N, 2, N], "reward": UP}, 0),
        ({"loss": [1, 2, N, N], "reward": UP, "kl": [N, N, 1, 2]}, 0),
    ],
    ids=["one turns", "all turn", "between other rows", "sparse", "a new phase"],
)
def test_a_metric_that_is_empty_to_the_end_turned_nan(tmp_path, columns, nans):
    table = pd.DataFrame({"step": UP, **columns})
    table.to_csv(tmp_path / "a.csv")
    for frame in rl.tidy(table), rl.read(tmp_path / "a.csv"):
        assert frame["value"].isna().sum() == nans


def test_a_counter_that_stands_still_ranks_below_a_sparser_one_that_moves():
    with pytest.warns(rl.DataWarning, match="1 set aside"):
        frame = rl.tidy({"epoch": FLAT, "iteration": [1, 2, 3, None], "y": ANY})
    assert frame.attrs["step_name"] == "iteration"


def test_a_setting_that_is_fixed_in_stacked_repeats_describes_them():
    table = {"lr": [1] * 6 + [3] * 6, "step": [0, 1] * 6, "y": range(12)}
    with pytest.warns(rl.DataWarning, match="6 times over"):
        frame = rl.tidy(pd.DataFrame(table))
    assert (set(frame["metric"]), set(frame["lr"])) == ({"y"}, {"1", "3"})


def test_what_numbers_the_problems():
    ids = ["qid", "doc_id", "problem_idx", "puzzle_id"]
    others = ["task_id", "model_id", "episode_id", "worker_id", "prompt"]
    assert list(filter(is_problem_id, ids + others)) == ids
    assert problem_column(["prompt", "Doc ID", "score"]) == "Doc ID"
