import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlgg as rl
from rlgg.testing import figure_test

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"
FOUR = ["reward", "components", "untrainable", "rollout_shape"]
T = np.arange(100)


def headings(figure):
    """Each panel's title, and the keys under it."""
    return {p.labels.title: (p.labels.subtitle or "").strip() for p in figure}


def drawn(figure, layer="curve"):
    return rl.plot_data(figure).query("layer == @layer")


def test_the_panels_follow_the_keys_and_name_them():
    assert headings(rl.dashboard(rl.datasets.single_run())) == {
        "Reward": "reward ± reward_std\neval_reward",
        "Reward components": "rewards/*/mean",
        "Untrainable groups": "frac_reward_zero_std",
        "KL to the reference policy": "kl",
        "Entropy": "entropy",
        "Response length": "completions/mean_length",
        "Truncation rate": "completions/clipped_ratio",
        "Gradient norm": "grad_norm",
    }


def test_older_torchtitan_keys_give_the_same_numbers():
    new = rl.read(EXAMPLES / "health")
    old = new.assign(
        metric=new["metric"].cat.rename_categories(
            lambda k: re.sub("^rollout[_/]", "", k)
        )
    )
    before, now = (rl.plot_data(rl.dashboard(run, panels=FOUR)) for run in (old, new))
    pd.testing.assert_frame_equal(*(t.drop(columns="metric") for t in (before, now)))


def test_the_spread_is_paired_by_step():
    rows = [{"step": 0, "reward": 1}, {"step": 1, "reward": 2, "reward_std": 0.5}]
    rows += [{"step": 2, "reward": 3, "reward_std": 0.25}]
    band = drawn(rl.dashboard(rows)).dropna(subset="ymin")
    assert band[["x", "ymin", "ymax"]].to_numpy().tolist() == [
        [1, 1.5, 2.5],
        [2, 2.75, 3.25],
    ]


def test_sb3_entropy_is_drawn_with_its_sign_put_right():
    run = {"rollout/ep_rew_mean": [1, 2], "train/entropy_loss": [-1.4, -1.1]}
    figure = rl.dashboard(run, panels="entropy")
    assert headings(figure) == {"Entropy": "−train/entropy_loss"}
    assert drawn(figure)["y"].tolist() == [1.4, 1.1]


def test_different_kinds_of_kl_never_share_a_panel():
    runs = {"a": {"actor/kl_loss": [0.1, 0.2]}, "b": {"losses/approx_kl": [0.01, 0.02]}}
    assert headings(rl.dashboard(runs, panels=["kl"])) == {
        "KL to the reference policy": "actor/kl_loss",
        "KL between updates": "losses/approx_kl",
    }


def test_findings_of_several_kinds_on_one_curve_give_their_steps():
    figure = rl.dashboard({"entropy": np.select([T < 40, T < 70], [1, 8], 0.01)})
    assert drawn(figure, "span")["label"].tolist() == [
        "entropy explosion\n40 to 69",
        "entropy collapse\n70 to 99",
    ]


def test_findings_are_shaded_even_on_keys_with_no_usual_panel():
    wide = pd.DataFrame(
        {
            "step": T,
            "reward": np.where(T < 60, 0.8, 0.1),
            "loss": np.where(T < 70, 1, np.inf),
        }
    )
    figure = rl.dashboard(wide)
    assert list(headings(figure)) == ["Reward", "loss"]
    assert drawn(figure, "span")[["x", "xend", "label"]].to_numpy().tolist() == [
        [60, 99, "reward collapse"],
        [70, 99, "non-finite values"],
    ]


def test_a_finding_among_several_runs_names_its_run():
    spans = drawn(rl.dashboard(EXAMPLES / "verifier"), "span")
    assert set(spans["label"]) == {"pinned at ceiling:\nbugged"}


def test_each_run_is_shaded_over_its_own_span():
    runs = {
        name: {"reward": np.where(at > T, 0.8, 0.1)}
        for name, at in (("a", 30), ("b", 70))
    }
    figure = rl.dashboard(runs)
    spans = drawn(figure, "span")
    assert spans["color"].tolist() == drawn(figure)["color"].unique().tolist()
    assert spans[["x", "xend", "label"]].to_numpy().tolist() == [
        [30, 99, "reward collapse:\na"],
        [70, 99, "reward collapse:\nb"],
    ]


def test_findings_that_would_crowd_a_panel_are_counted():
    runs = {f"r{i}": {"reward": np.where(30 + i > T, 0.8, 0.1)} for i in range(6)}
    figure = rl.dashboard(runs)
    assert len(drawn(figure, "span")) == 3
    assert headings(figure)["Reward"].endswith("not shaded: 3")


def test_a_guess_is_marked():
    assert headings(rl.dashboard({"reward_avg": T, "kl": T / 1e4})) == {
        "Reward": "reward_avg (guessed)",
        "KL": "kl",
    }


def test_a_lone_spike_is_clipped_in_the_picture_alone():
    norm = np.where(T == 40, 4800, 0.5 + 0.1 * np.sin(T))
    figure = rl.dashboard({"grad_norm": norm})
    assert drawn(figure, "raw")["y"].tolist() == norm.tolist()
    assert set(rl.plot_data(figure)["layer"]) == {"raw", "curve"}
    assert figure.draw().axes[0].get_ylim()[1] < 0.7
    note = "Off the scale: a spike to 4,800"
    assert headings(figure) == {"Gradient norm": f"grad_norm\n{note}"}
    assert rl.lint(figure) == []


@pytest.mark.parametrize("seeds", [1, 3])
def test_the_numbers_hold_every_run_as_it_was_logged(seeds):
    keys = ["reward", "eval_reward", "rewards/a/mean", "num_turns", "kl"]
    random = np.random.RandomState(0)
    wide = pd.DataFrame(random.rand(seeds * 60, len(keys)), columns=keys)
    runs = rl.tidy(wide.assign(seed=np.arange(len(wide)) // 60, step=wide.index % 60))
    panels = ["reward", "components", "rollout_shape", "kl"]
    table = rl.plot_data(rl.dashboard(runs, panels=panels))
    raw = table.query("layer == 'raw'")
    assert sorted(raw[["label", "metric", "x", "y"]].to_numpy().tolist()) == sorted(
        runs[["run", "metric", "step", "value"]].to_numpy().tolist()
    )
    lines = table.query("layer in ('curve', 'component')")
    what = ["panel", "series", "metric", "color"]
    assert {*map(tuple, lines[what].to_numpy())} == {*map(tuple, raw[what].to_numpy())}


@pytest.mark.parametrize(
    "reward",
    [
        np.r_[0.2, 0.9 + 0.001 * np.sin(T)],
        1.0 * (T == 50),
        np.where(abs(T - 50) < 2, -9, np.sin(T)),
    ],
    ids=["before training", "sparse", "lasting"],
)
def test_what_is_no_spike_is_left_whole(reward):
    assert headings(rl.dashboard({"reward": reward})) == {"Reward": "reward"}


def test_the_fallback_has_no_clocks_or_counters():
    others = {"time/fps": T % 5, "elapsed": T, "num_tokens": 9 * T, "n_updates": T}
    figure = rl.dashboard({"step": T, "speed": T, "num_agents": T % 3, **others})
    assert list(headings(figure)) == ["num_agents", "speed"]


def test_seeds_of_one_setting_are_averaged():
    rows = [
        {"seed": s, "step": t, "reward": s + t} for s in range(10) for t in range(3)
    ]
    lines = drawn(rl.dashboard(rows))
    assert lines[["y", "n"]].to_numpy().tolist() == [[4.5, 10], [5.5, 10], [6.5, 10]]
    assert (lines["ymax"] - lines["y"]).round(2).tolist() == [2.17] * 3


def test_a_panel_with_no_data_says_what_was_looked_for():
    run = {"rollout_reward/_mean": [0.1, 0.2]}
    _, tied, typo = rl.dashboard(
        run, panels=["reward", "Untrainable groups", "entropi"]
    )
    assert "Looked for\nrollout_reward/group_zero_std_frac/mean" in tied.data["text"][0]
    assert "Did you mean 'entropy'?" in typo.data["text"][0]


def test_unknown_keys_become_small_multiples():
    figure = rl.dashboard({"m10": [1, 2], "m2": [2, 1], "$a_{b}$ [*]": [0, 1]})
    assert list(headings(figure)) == ["$a_{b}$ [*]", "m2", "m10"]
    assert drawn(figure)["y"].tolist() == [0, 1, 2, 1, 1, 2]


def test_small_multiples_that_are_left_out_are_counted():
    with pytest.warns(rl.DataWarning, match="shows 16 panels and leaves out 4 more"):
        rl.dashboard({f"m{i}": [0, i] for i in range(20)})


def test_many_terms_of_several_runs_do_not_crowd_out_the_rest():
    run = {"reward": T, "entropy": 2 - T / 100} | {
        f"rewards/t{i}": T for i in range(20)
    }
    with pytest.warns(rl.DataWarning, match="leaves out 6 more"):
        titles = list(
            headings(rl.dashboard({"a": run, "b": run | {"rewards/t19": 0 * T}}))
        )
    assert titles[-2:] == ["Reward term: T19", "Entropy"]


def test_settings_get_colours_and_tasks_get_panels():
    runs = rl.datasets.seeds()
    lines = drawn(rl.dashboard(runs, panels="eval/reward")).query("x == 200")
    last = runs.query("metric == 'eval/reward' and step == 200")
    means = last.groupby(["env", "algo"], observed=True)["value"].mean()
    np.testing.assert_allclose(lines["y"], means)
    assert lines["panel"].tolist() == [1, 1, 1, 2, 2, 2]


def test_a_run_that_was_scored_on_two_tasks_is_not_averaged_over_them():
    rows = [
        {"run": "a", "env": env, "step": t, "metric": "reward", "value": level}
        for env, level in (("Ant", 900), ("Reacher", -10))
        for t in range(3)
    ]
    assert drawn(rl.dashboard(rows))["y"].tolist() == [900] * 3 + [-10] * 3


@pytest.mark.parametrize("panels", [[], [1], 3])
def test_panels_must_be_names(panels):
    with pytest.raises(rl.InputError, match="must list panels"):
        rl.dashboard({"reward": [1, 2]}, panels=panels)


@pytest.mark.filterwarnings("ignore::rlgg.DataWarning")  # restarts
@pytest.mark.parametrize(
    ("log", "key"),
    [
        ("tensorboard/verl-grpo-gsm8k", "critic/score/mean"),
        ("tensorboard/verl-dapo-restarted", "val-core/math_dapo/acc/mean@32"),
        ("trainer_state/grpo-unsloth", "reward ± reward_std"),
        ("jsonl/tinker-arithmetic", "1 − env/all/by_group/frac_mixed"),
        ("tensorboard/sb3-ppo-pendulum", "−train/entropy_loss"),
        ("tensorboard/rllib-impala", "ray/tune/episode_reward_mean"),
    ],
)
def test_real_logs_need_no_options(real_logs, log, key):
    assert key in "\n".join(headings(rl.dashboard(real_logs / log)).values())


@pytest.mark.filterwarnings("ignore::rlgg.DataWarning")
def test_a_real_log_with_restarts_lints_clean(real_logs):
    assert rl.lint(rl.dashboard(real_logs / "tensorboard/verl-dapo-restarted")) == []


@figure_test
def test_two_runs_and_a_placeholder():
    return rl.dashboard(EXAMPLES / "verifier", panels=["accuracy", "components", "kl"])
