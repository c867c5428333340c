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


@pytest.fixture(scope="module")
def labelled():
    if not study.LABELLED.is_dir():
        pytest.skip("the labelled runs are not here")
    return study.read_labelled(study.LABELLED)


def test_real_faults_are_found_with_few_false_alarms(labelled):
    found, alarms = study.on_real_runs(labelled)
    assert np.mean([hit for hits in found.values() for hit in hits]) >= 0.9
    assert np.mean(alarms) <= 0.05


def test_real_noise_is_seldom_a_fault(labelled):
    alarms = study.on_resampled_noise(study.healthy_curves(labelled), trials=35)
    assert np.mean([alarm for some in alarms.values() for alarm in some]) <= 0.02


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
    assert table["message"][0].startswith(
        "−train/entropy_loss falls from about 1 to 0.01"
    )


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
    for vocabulary in path, {"reward": "points"}:
        assert found(data, vocabulary=vocabulary) == [
            ("reward collapse", "points", 60, 99)
        ]


def test_a_named_key_that_no_run_has_is_refused():
    with pytest.raises(rl.InputError, match="Did you mean 'points'"):
        rl.diagnose({"points": T}, vocabulary={"reward": "pionts"})


def test_a_dip_among_long_episodes_is_not_outnumbered_by_short_ones():
    lengths = np.r_[np.full(2000, 10), [1000] * 40, [300] * 20, [1000] * 40]
    data = {"step": np.cumsum(lengths), "reward": lengths / 2000}
    ((finding, _, start, end),) = found(data)
    assert finding == "reward collapse" and 60_000 <= start < end <= 66_000


@pytest.mark.filterwarnings("error")
def test_a_collapse_to_an_enormous_value():
    data = {"reward": np.where(T < 50, 0.5, -1e308)}
    assert found(data) == [("reward collapse", "reward", 50, 99)]


def test_tinkers_share_of_mixed_groups_is_passed_over_if_it_was_filtered():
    run = {"reward": T, "env/all/by_group/frac_mixed": np.ones(100)}
    assert [plot.labels.title for plot in rl.dashboard(run)] == ["Reward"]


def test_validation_may_fall_while_training_holds():
    data = {"reward": T / 100, "eval_acc": np.where(T < 50, 60, 45)}
    assert found(data) == [("reward collapse", "eval_acc", 50, 99)]


def test_an_unknown_key_that_is_never_a_number():
    assert found(long(points=np.nan)) == [("non-finite values", "points", 0, 99)]


@pytest.mark.parametrize("other", ["eval/episode_reward", "train/std"])
def test_a_continuous_actions_entropy_does_not_collapse(other):
    assert found({"train/entropy_loss": -np.exp(-T / 10), other: 2 + T}) == []


def test_a_reward_std_of_zero_means_tied_groups_only_in_a_language_model():
    data = {"reward_std": np.where(T < 50, 0.3 + T / 1000, 0)}
    assert found(data) == []
    data["completion_length"] = 200.5 + T
    assert found(data) == [("untrainable groups", "reward_std", 50, 99)]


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


@pytest.mark.parametrize("one_run", [True, False])
def test_a_column_may_say_which_rows_are_validation(one_run):
    rows = [(step, "train", 0.2 + step / 200) for step in range(100)]
    rows += [(step, "eval", 0.6 if step < 50 else 0.48) for step in range(0, 100, 10)]
    log = pd.DataFrame(rows, columns=["step", "split", "value"]).assign(metric="reward")
    log = rl.tidy(log).assign(run=pd.Categorical(["a"] * 110)) if one_run else log
    (found,) = rl.diagnose(log).itertuples()
    assert (found.run, found.start) == ("a (validation)" if one_run else "eval", 50)
    assert "; the validation score fell from 0.6 to 0.48" in repr(rl.report(log))


def test_a_log_in_epochs_is_described_in_epochs():
    log = {"epoch": np.arange(100) / 50, "reward": [0.8] * 60 + [0.1] * 40}
    assert "beginning at epoch 1.2," in rl.diagnose(log)["message"][0]


def test_a_length_at_its_cap_is_one_finding_though_two_keys_show_it():
    log = {"response_length": [512] * 40, "truncation": [1.0] * 40}
    assert rl.diagnose(log)["metric"].tolist() == ["response_length"]
    del log["response_length"]
    assert rl.diagnose(log)["finding"].tolist() == ["length at cap"]


@pytest.mark.parametrize(("longest", "is_cut"), [(7, False), (512, True)])
def test_verls_ties_with_the_longest_are_cut_off_only_at_a_limit(longest, is_cut):
    run = {
        "critic/score/mean": T / 200,
        "response_length/mean": 0.9 * longest + np.sin(T) / 10,
        "response_length/max": np.full(100, longest),
        "response_length/clip_ratio": np.full(100, 0.8),
    }
    assert [row[0] for row in found(run)] == ["length at cap"] * is_cut


def test_a_run_that_was_scored_on_two_tasks_is_checked_on_each():
    ant = long(reward=900 + T).assign(env="Ant")
    reacher = long(reward=np.where(T < 60, 0.8, 0.1)).assign(env="Reacher")
    table = rl.diagnose(pd.concat([ant, reacher]))
    assert table[["run", "start"]].to_numpy().tolist() == [["Reacher", 60]]
