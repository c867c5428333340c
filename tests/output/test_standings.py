"""The sentences with which the report on an experiment opens."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlgg as rl
from rlgg.analysis.health.answer import Outcome
from rlgg.frame.vocabulary import load
from rlgg.output.page.experiment import experiment_of
from rlgg.output.page.standings import standings_of

pytestmark = pytest.mark.filterwarnings("ignore::rlgg.DataWarning")


def standings(scores, key="reward", steps=None, **columns):
    """Runs that rise to their scores, which are by "algo" or by "algo env"."""
    rows = [
        dict(zip(["algo", "env"], name.split(), strict=False))
        | {"seed": seed, "step": t, key: score if t else 0, **columns}
        for name, own in scores.items()
        for seed, score in enumerate(own)
        for t in range((steps or {}).get((name, seed), 10))
    ]
    return standings_of(Outcome(rl.tidy(rows), load()))


def test_the_lead_and_its_interval_are_welch_s():
    a, b = [50, 53, 47], [70, 74, 66]
    low, high = stats.ttest_ind(b, a, equal_var=False).confidence_interval()
    assert standings({"a": a, "b": b}).answer() == (
        "b is best: its final reward is 70 against 50 for a. The lead is 20 (95% "
        f"interval {low:.3g} to {high:.3g}): 3 seeds each tell it from a."
    )


def test_so_many_more_seeds_do_show_such_a_lead():
    answer = standings({"a": [8, 10, 12], "b": [10, 12, 14]}).answer()
    needed, more = map(
        int, re.search(r"(\d+) seeds each \((\d+) more", answer).groups()
    )
    a, b = np.random.default_rng(0).normal(0, 2, (2, 2000, needed))
    power = (stats.ttest_ind(a, b + 2, axis=1, equal_var=False).pvalue < 0.05).mean()
    assert (more, power) == (needed - 3, pytest.approx(0.8, abs=0.04))
    assert answer.startswith("b leads") and "cannot tell it from a" in answer


def test_the_best_of_many_equal_settings_is_not_told_from_the_worst():
    draws = np.random.default_rng(0).normal(size=(6, 10, 4))
    found = [standings(dict(zip("abcdefghij", d, strict=True))) for d in draws]
    assert sum(len(one.overall.unclear) < 9 for one in found) <= 1
    assert "allowing for luck in the best of 10" in found[0].answer()


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        # Unscaled, the large task alone would decide.
        (
            {
                "a X": [1010],
                "b X": [1000],
                "c X": [10],
                "a Y": [1],
                "b Y": [9],
                "c Y": [2],
            },
            "b leads, and is first on 1 of 2 tasks (Y): its scaled final reward is 0.9",
        ),
        ({"a": [3], "b": [5]}, "The lead is 2, but with one seed each nothing can"),
        ({"a": [3, 4], "b": [5]}, "with one seed of b nothing"),
        (
            {"a": [1, 1], "b": [1, 1], "c": [0, 1]},
            "a and b tie: their final reward is 1.",
        ),
        ({"a": [1, 2], "b": [3, np.inf]}, "No setting can be called best"),
        ({"8": [1, 2], "64": [3, 4]}, "algo=64 leads"),
        (
            {"a X": [1, 2], "b X": [9, 8], "c Y": [1, 3], "d Y": [2, 4]},
            "b leads on X (by 7, over a); d leads on Y (by 1, over c). The seeds tell "
            "the leader from all the others on 1 of 2 tasks (X); the unclear leads",
        ),
        (
            {"a X": [1], "b X": [1], "none Y": [2], "d Y": [1]},
            "there is a tie on X; none leads on Y",
        ),
        (
            {"a X": [0.9, 0.91], "b X": [0.1, 0.11]}
            | {"a Y": [0.5, 0.51], "b Y": [0.7, 0.71]},
            "tell it from b. It is clearly behind b on Y.",
        ),
    ],
)
def test_the_answer(scores, words):
    assert words in standings(scores).answer()


def test_what_the_answer_leaves_out_or_rests_on_is_said():
    scores = {"a": [5, 6, 7], "b": [9, 8, 0], "c": [99, np.nan, 99], "d": [1]}
    found = standings(scores, steps={("b", 2): 2, ("d", 0): 2})
    assert found.answer().startswith("a leads")
    assert found.answer().endswith(
        "Not ranked, since a run has no score: c. The steps are unequal: half or more "
        "runs of d stopped early. Without the runs that stopped early, b leads."
    )
    assert found.caveats() == (
        "There is no final reward for c/seed=1. Runs that stopped early count as far "
        "as they got."
    )


@pytest.mark.parametrize(
    ("key", "others"),
    [("loss", {"grad_norm": 3}), ("eval/loss", {"train/loss": 1, "speed": 2})],
)
def test_with_no_reward_the_lowest_loss_wins(key, others):
    found = standings({"a": [2], "b": [1]}, key, **others)
    assert found.answer().startswith(f"b leads: its final {key} is 1 against 2")
    assert "lower is better" in found.caveats()
    assert "vocabulary" not in found.outcome.answer()


@pytest.mark.parametrize("other", ["value_loss", "q_values"])
def test_the_loss_of_an_agent_ranks_nothing(other):
    runs = {n: {"loss": [9, y], other: [1, y]} for n, y in [("a", 1), ("b", 2)]}
    assert standings_of(Outcome(rl.tidy(runs), load())) is None


def test_under_watch_nothing_says_that_a_run_has_stopped():
    steps = {"a": range(20), "b": range(5)}
    runs = rl.tidy({run: {"reward": own} for run, own in steps.items()})
    parts = experiment_of(Outcome(runs, load(), is_live=True))[0]
    assert "Runs that are behind" in parts["standings"].caveats()
    assert "stopped" not in f"{parts} {parts['results']['text']}"


def test_a_setting_that_adds_nothing_is_in_no_name():
    grid = {"lr": [1, 1, 2, 2], "batch_size": [8, 8, 8, 16], "gamma": [4, 5, 6, 7]}
    runs = rl.tidy({run: {"reward": [0, i]} for i, run in enumerate("abcd")})
    for name, values in grid.items():
        runs[name] = pd.Categorical([*map(str, values)])[runs["run"].cat.codes]
    found = standings_of(Outcome(runs, load()))
    assert found.by == ["gamma"] and found.answer().startswith("gamma=7 leads")


def test_validation_decides_where_most_runs_have_it():
    def run(training, *validation):
        keys = (f"val-core/{name}/acc/mean@1" for name in ("aime", "math"))
        held_out = {k: [0, v] for k, v in zip(keys, validation, strict=False)}
        return {"critic/score/mean": [0, training], **held_out}

    runs = {"a": run(0.9, 0.1, 0.5), "b": run(0.2, 0.3, 0.6)}
    answer = standings_of(Outcome(rl.tidy(runs), load())).answer()
    assert answer.startswith("b leads, and is first on both tasks")
    assert "is 0.45 against 0.3 for a, as a mean of the tasks." in answer
    runs |= {"c": run(0.5), "d": run(0.4), "e": run(0.3)}
    assert standings_of(Outcome(rl.tidy(runs), load())).answer().startswith("a leads")


def test_a_named_score_decides_and_so_does_the_only_metric():
    runs = {
        "a": {"eval_acc": [0, 1], "gold": [0, 1]},
        "b": {"eval_acc": [0, 0], "gold": [0, 2]},
    }
    guessed = {
        name: {"eval_acc": [0, y], "reward_avg": [0, -y]}
        for name, y in zip("ab", [1, 0], strict=True)
    }
    assert "eval_acc" in standings_of(Outcome(rl.tidy(guessed), load())).answer()
    named = Outcome(rl.tidy(runs), load({"reward": "gold"}))
    assert standings_of(named).answer().startswith("b leads: its final gold is 2")
    assert standings({"a": [1], "b": [2]}, "regret").answer().startswith("a leads")
    costs = {"a X": [10], "b X": [200], "a Y": [1], "b Y": [3]}
    assert "regret is 1 against 0 for b" in standings(costs, "regret").answer()


def test_a_key_with_its_task_s_name_is_one_score():
    rows = [
        {"algo": algo, "env": env, "step": t, f"reward_{env}": t * y}
        for algo, y in [("a", 0.2), ("b", 0.4)]
        for env in ("Ant-v4", "Hopper-v4")
        for t in range(2)
    ]
    answer = standings_of(Outcome(rl.tidy(rows), load())).answer()
    assert answer.startswith("b leads, and is first on both tasks")


@pytest.mark.parametrize("start", [0, 1])
def test_a_key_on_which_all_runs_end_alike_does_not_decide(start):
    runs = {
        n: {"eval_acc": [start, 1], "reward": [0, y]} for n, y in [("a", 1), ("b", 2)]
    }
    assert standings_of(Outcome(rl.tidy(runs), load())).answer().startswith("b leads")


def test_a_run_and_its_false_start_are_no_experiment():
    runs = rl.tidy({"step": [*range(50), 0, 1], "reward": range(52)})
    assert standings_of(Outcome(runs, load())) is None


def test_validation_rows_of_a_shared_key_decide():
    rows = [
        {"run": run, "split": split, "step": t, "reward": t * y}
        for run, split, y in [
            ("a", "train", 9),
            ("a", "val", 1),
            ("b", "train", 3),
            ("b", "val", 2),
        ]
        for t in range(2)
    ]
    answer = standings_of(Outcome(rl.tidy(rows), load())).answer()
    assert answer.startswith("b leads: its final reward is 2 against 1 for a.")
