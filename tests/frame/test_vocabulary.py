import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl
from rlgg.frame.vocabulary import load, pick, readable, reward_components


def roles(*keys, vocabulary=None):
    return {m.key: m.role for m in load(vocabulary).explain(keys)}


@pytest.mark.parametrize(
    ("key", "role"),
    [
        ("reward", "reward"),
        ("Eval Reward", "eval_reward"),
        ("frac_reward_zero_std", "untrainable"),
        ("completions/clipped_ratio", "truncation"),
        ("clip_ratio/region_mean", "clip_fraction"),
        ("critic/score/mean", "reward"),
        ("response_length/clip_ratio", "truncation"),
        ("val-core/openai/gsm8k/acc/mean@1", "eval_accuracy"),
        ("rollout/reward_mean", "reward"),
        ("eval/eval_gsm8k_pass1", "eval_reward"),
        ("loss/avg_final_rewards", "reward"),
        ("rollout_reward/_std", "reward_std"),
        ("reward/_mean", "reward"),
        ("reward/_std", "reward_std"),
        ("reward/group_zero_std_frac/mean", "untrainable"),
        ("truncation_rate/mean", "truncation"),
        ("num_turns/mean", "turns"),
        ("agg/effective/solver/reward/mean", "reward"),
        ("env/all/reward/total", "reward"),
        ("rollout_ep_rew_mean", "reward"),
        ("charts/episodic_return", "reward"),
        ("learners/default_policy/entropy", "entropy"),
        ("actor/kl_loss", "kl_reference"),
        ("actor/ppo_kl", "kl_update"),
        ("optim/kl_sample_train_v1", "kl_sampler"),
        ("kl", "kl"),
        ("val-core/gsm8k/acc/mean_at_1", "eval_accuracy"),
        ("rollout/raw_reward", "reward"),
        ("ppo_actor/update/entropy/avg", "entropy"),
        ("eval-rollout/reward", "eval_reward"),
        ("gen_kl_error", "kl_sampler"),
        ("agg/all/solver/solved_some", "untrainable"),
    ],
)
@pytest.mark.parametrize("prefix", ["", "train/", "ray/tune/"])
def test_a_key_has_its_role_under_any_prefix(key, role, prefix):
    assert roles(prefix + key) == {prefix + key: role}


@pytest.mark.parametrize(
    "key",
    [
        "train/std",
        "rewards/format/std",
        "rewards/chosen",
        "prompt_length/clip_ratio",
        "rollout/rewards",
        "return_max",
        "cost_return",
        "Evaluation/MaxReturn",
        "train/entropy_coef",
        "kl_coef",
        "timing_s/reward",
        "reward_time",
        "reward_model/loss",
        "rewards_p90",
        "intrinsic_reward",
        "val-core/gsm8k/acc/best@8/mean",
        "val-aux/gsm8k/acc/std@8",
        "env/all/max_tokens_reached",
        "env/all/total_episodes",
        "metrics/speed",
        "val/ratio",
        "mean_token_accuracy",
        "filtered_reward",
        "r",
    ],
)
def test_look_alikes_have_no_role(key):
    assert roles(key) == {}


@pytest.mark.parametrize(
    ("others", "logged", "entropy"),
    [
        (["rollout/ep_rew_mean"], [-1.4, 0.2], [1.4, -0.2]),
        (["train/actor_lr", "train/reward"], [0.7, 0.3], [0.7, 0.3]),
        ([], [-0.7, -0.3], [0.7, 0.3]),
    ],
)
def test_the_sign_of_entropy_loss_follows_the_trainer(others, logged, entropy):
    (meaning,) = pick(load().explain(["train/entropy_loss", *others]), "entropy")
    assert meaning.convert(np.array(logged)).tolist() == entropy


@pytest.mark.parametrize(
    ("key", "role"),
    [
        ("reward_avg", "reward"),
        ("episode_rewards", "reward"),
        ("TotalReward", "reward"),
        ("Metrics/EpRet", "reward"),
        ("Environment/Cumulative Reward", "reward"),
        ("mean_reward_100", "reward"),
        ("step_rewards_CartPole-v1", "reward"),
        ("Evaluation/AverageReturn", "eval_reward"),
        ("test_return_mean", "eval_reward"),
        ("val/gsm8k/accuracy", "eval_accuracy"),
        ("return_std", "reward_std"),
        ("format_reward_avg", "possible_component"),
        ("Loss/entropy", "entropy"),
        ("avg_response_len", "length"),
        ("Environment/Episode Length", "episode_length"),
        ("policy/gradnorm", "grad_norm"),
        ("grad_norm_pre_clip", "grad_norm"),
        ("token_entropy", "entropy"),
        ("avg_response_token_length", "length"),
        ("std_advantage", "advantage_std"),
        ("reference_kl", "kl_reference"),
        ("answer_accuracy", "accuracy"),
        ("eval/exact_match", "eval_accuracy"),
        ("pct_truncated", "truncation"),
        ("kl_reward", "possible_component"),
        ("response_length_reward", "possible_component"),
    ],
)
def test_a_role_is_guessed_from_words(key, role):
    (meaning,) = load().explain([key])
    assert (meaning.role, meaning.guessed) == (role, True)


def test_the_entropy_of_rl_games_continuous_agents_has_no_floor():
    found = roles("losses/entropy", "losses/bounds_loss")
    assert found == {"losses/entropy": "differential_entropy"}


def test_a_known_key_leaves_nothing_to_guess():
    assert roles("reward_avg", "critic/score/mean") == {"critic/score/mean": "reward"}


def test_the_plainest_guess_is_the_reward_and_named_ones_are_terms():
    assert roles("speed_reward", "accuracy_reward", "reward_avg") == {
        "reward_avg": "reward",
        "speed_reward": "possible_component",
        "accuracy_reward": "possible_component",
    }


def test_slimes_evaluations_are_told_from_their_statistics():
    keys = ["eval/aime", "eval/step", "eval/aime-truncated_ratio", "eval/aime/x/mean"]
    found = roles("rollout/raw_reward", *keys)
    assert [key for key in keys if found.get(key) == "eval_reward"] == ["eval/aime"]


def test_a_dict_names_keys_as_a_file_does():
    own = {"reward": "points", "entropy": [{"key": "logp", "transform": "negate"}]}
    meanings = load(own).explain(["reward", "points", "logp"])
    assert [m.formula for m in meanings] == ["points", "−logp", "reward"]
    with pytest.raises(rl.InputError, match="Did you mean 'reward'"):
        load({"rewad": "points"})


def test_tinker_logs_the_complement_of_the_untrainable_share():
    (meaning,) = load().explain(["env/all/by_group/frac_mixed"])
    assert meaning.convert(np.array([0.25])).tolist() == [0.75]
    assert meaning.formula == "1 − env/all/by_group/frac_mixed"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            ["reward", "rewards/xml_count/mean", "rewards/xml_count/std", "kl"],
            {"rewards/xml_count/mean": "XML count"},
        ),
        (
            ["train/rewards/correctness_reward_func"],
            {"train/rewards/correctness_reward_func": "Correctness"},
        ),
        (
            ["env/all/format", "env/all/brevity", "env/all/turns_per_episode"],
            {"env/all/format": "Format", "env/all/brevity": "Brevity"},
        ),
        (
            ["agg/all/a/rewards/tests/mean", "agg/effective/a/rewards/tests/mean"],
            {"agg/all/a/rewards/tests/mean": "Tests"},
        ),
        (
            [f"val-aux/x/y/{name}/mean@1" for name in ("reward", "score", "style")],
            {"val-aux/x/y/style/mean@1": "Style"},
        ),
        (["rewards/step", "rewards/iter", "rewards/time"], {}),
        (
            ["Episode/rew_height", "Episode_Reward/speed"],
            {"Episode/rew_height": "Height", "Episode_Reward/speed": "Speed"},
        ),
        (["rewards/chosen", "rewards/rejected", "rewards/margins"], {}),
    ],
)
def test_reward_components(keys, expected):
    assert reward_components(keys) == expected


def test_terms_whose_names_read_alike_are_both_kept():
    labels = reward_components(["rewards/format/mean", "rewards/format_reward/mean"])
    assert len(set(labels.values())) == 2


@given(st.text(min_size=1))
def test_any_name_gets_a_label_and_any_key_can_be_looked_up(name):
    assert readable(name)
    assert set(roles(name)) <= {name}


def test_a_users_file_comes_before_the_built_in_keys(tmp_path):
    path = tmp_path / "keys.toml"
    path.write_text(
        'format = 1\nprefixes = ["lab/"]\nignore = ["kl"]\n[trainers.mine]\n'
        'reward = "points"\nloss = ["score"]\ncomponent = ["terms/{name}"]\n'
    )
    keys = ["reward", "lab/points", "score", "terms/speed", "kl", "lab/entropy"]
    assert roles(*keys, vocabulary=path) == {
        "lab/points": "reward",
        "reward": "reward",
        "score": "loss",
        "terms/speed": "component",
        "lab/entropy": "entropy",
    }
    assert pick(load(path).explain(keys), "reward")[0].key == "lab/points"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "format = 1"),
        ("format = 2", "format = 1"),
        ("format = ", "Invalid value"),
        ("format = 1\nprefix = []", "Did you mean 'prefixes'"),
        ("format = 1\nignore = 'a'", "list of strings"),
        ("format = 1\n[trainers]\nreward = ['a']", r"\[trainers.mine\]"),
        ("format = 1\n[trainers.a]\nrewad = ['a']", "Did you mean 'reward'"),
        ("format = 1\n[trainers.a]\nreward = [1]", "Give reward as"),
        ("format = 1\n[trainers.a]\nkl = [{key='a', transform='log'}]", "transform"),
        ("format = 1\n[trainers.a]\nkl = ['{a}/{a}']", "repeats a field"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, complaint):
    path = tmp_path / "keys.toml"
    path.write_text(text)
    with pytest.raises(rl.InputError, match=rf"keys\.toml.*{complaint}"):
        load(path)


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(rl.InputError, match="No such file"):
        load(tmp_path / "keys.toml")


def test_a_trainers_other_keys_say_which_kl_it_logs():
    slime = roles("rollout/raw_reward", "train/kl_loss")
    brax = roles("eval/episode_reward", "training/kl_mean")
    assert slime["train/kl_loss"] == "kl_reference"
    assert brax["training/kl_mean"] == "kl_update"


def test_a_rescaled_reward_is_no_term():
    assert roles("rewards/step", "shaped_rewards/step") == {"rewards/step": "reward"}
