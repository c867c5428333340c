import warnings

import numpy as np
import pandas as pd
import pytest

import rlgg as rl
from benchmarks import diagnose_study as study

T = np.arange(100)


def found(data, **options):
    table = rl.diagnose(data, **options)
    return list(
        table[["finding", "metric", "start", "end"]].itertuples(index=False, name=None)
    )


def long(**metrics):
    wide = pd.DataFrame({"step": T, **metrics})
    return wide.melt("step", var_name="metric").assign(run="a")


def test_few_healthy_runs_get_a_finding():
    share, _ = study.false_alarms(runs=80, seed=1)
    assert share <= 0.05


@pytest.mark.parametrize("fault", study.FAULTS)
def test_planted_faults_are_found_at_the_right_step(fault):
    _, timely = study.detection(fault, runs=20, seed=1)
    assert timely >= 0.9


@pytest.mark.parametrize("name", rl.datasets.__all__)
def test_the_datasets_are_healthy_but_for_the_run_that_dips(name):
    table = rl.diagnose(getattr(rl.datasets, name)())
    assert list(table) == ["run", "finding", "metric", "start", "end", "message"]
    assert set(table["run"]) <= {"candidate"}


def test_each_run_is_read_by_its_own_keys():
    falling = np.where(T < 50, 1.0, 0.01)
    runs = {
        "sb3": {"train/entropy_loss": -falling, "rollout/ep_rew_mean": T},
        "fine": {"entropy": 1 - T / 200},
        "verl": {"actor/entropy_loss": falling},
    }
    table = rl.diagnose(runs)
    assert table[["run", "metric", "start"]].to_numpy().tolist() == [
        ["sb3", "train/entropy_loss", 50],
        ["verl", "actor/entropy_loss", 50],
    ]
    assert table["message"][0].startswith("−train/entropy_loss falls from 1 to 0.01")


def test_a_ceiling_names_both_causes_and_spares_the_format_term():
    full = np.minimum(T / 50, 1)
    table = rl.diagnose({"env/all/correct": full, "env/all/format": full})
    assert table["metric"].tolist() == ["env/all/correct"]
    assert "solved, or the verifier is broken" in table["message"][0]


def test_ppo_clipping_is_not_truncation():
    rising = np.where(T < 50, 0.0, 0.7)
    data = {"actor/pg_clipfrac": rising, "response_length/clip_ratio": rising}
    assert found(data) == [("rising truncation", "response_length/clip_ratio", 50, 99)]


def test_unknown_keys_that_break_together_are_one_finding():
    broken = np.where(T < 70, 1 + T, np.nan)
    table = rl.diagnose(long(loss=broken, a=broken, b=broken, c=broken))
    assert table["metric"].tolist() == ["loss", "a"]
    assert "a (like 2 more keys) is NaN in 30 of its 100" in table["message"][1]


def test_a_reward_may_start_as_nan_but_not_stay_so():
    assert found(long(reward=np.where(T < 3, np.nan, T))) == []
    assert found(long(reward=np.nan)) == [("non-finite values", "reward", 0, 99)]


def test_a_users_vocabulary_brings_a_key_under_the_checks(tmp_path):
    path = tmp_path / "keys.toml"
    path.write_text('format = 1\n[trainers.mine]\nreward = ["points"]')
    data = {"points": np.where(T < 60, 0.8, 0.1)}
    assert found(data) == []
    assert found(data, vocabulary=path) == [("reward collapse", "points", 60, 99)]


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("tensorboard/verl-grpo-gsm8k", set()),
        ("tensorboard/verl-dapo-restarted", set()),
        ("tensorboard/sb3-ppo-pendulum", set()),
        ("tensorboard/rllib-impala", set()),
        ("jsonl/dreamer-metrics", set()),
        ("jsonl/dreamer-scores-tree", set()),
        ("sb3_monitor/acrobot", set()),
        ("console/baselines-box", set()),
        ("sb3_monitor/cartpole-vec", {"pinned at ceiling"}),
        ("trainer_state/kto-trl", set()),
        ("trainer_state/grpo-unsloth", {"never moves"}),
        (
            "jsonl/tinker-arithmetic",
            {"pinned at ceiling", "entropy collapse", "untrainable groups"},
        ),
    ],
)
def test_real_logs(real_logs, log, expected):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rl.DataWarning)  # restarts
        assert set(rl.diagnose(real_logs / log)["finding"]) == expected
