import json
import re
from math import lcm

import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlgg as rl

NAMES = {"by": "algo", "task": "env"}


def aggregate(scores, reps=10, **options):
    return rl.aggregate_scores(scores, **NAMES, reps=reps, **options)


def estimates(tasks, **options):
    found = aggregate({"a": dict(enumerate(tasks))}, interval=None, **options)
    return dict(zip(found["statistic"], found["estimate"], strict=True))


def plain_aggregates(tasks):
    """The definitions, with runs repeated until every task has as many."""
    n, copies = sum(map(len, tasks)), lcm(*map(len, tasks))
    pooled = np.concatenate([np.repeat(t, n * copies // len(t)) for t in tasks])
    cut = n // 4 * len(pooled) // n
    means = [np.mean(task) for task in tasks]
    return {
        "iqm": np.sort(pooled)[cut : len(pooled) - cut].mean(),
        "median": np.median(means),
        "mean": np.mean(means),
        "optimality_gap": 1 - np.minimum(pooled, 1).mean(),
    }


def plain_improvement(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return np.mean(
        [np.sign(np.subtract.outer(x, y)).mean() / 2 + 0.5 for x, y in pairs]
    )


def frame(tasks=("hop", "run"), seeds=3):
    index = pd.MultiIndex.from_product(
        [["PPO", "SAC"], tasks, range(seeds)], names=["algo", "env", "seed"]
    )
    values = np.random.default_rng(0).random(len(index))
    return pd.DataFrame({"value": values}, index).reset_index()


task_scores = st.lists(st.integers(-8, 16).map(lambda v: v / 4), min_size=2, max_size=5)
tasks = st.lists(task_scores, min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("values", "iqm"),
    [([1, 2, 3, 4, 100], 3), ([0, 0, 9], 3), ([1, 2, 3, 4, 5, 6, 100], 4)],
)
def test_known_iqms(values, iqm):
    assert estimates([values])["iqm"] == pytest.approx(iqm)


@given(tasks)
def test_aggregates_follow_their_definitions(tasks):
    assert estimates(tasks) == pytest.approx(plain_aggregates(tasks), abs=1e-12)


def test_iqm_of_equal_tasks_is_the_trimmed_mean():
    values = np.random.default_rng(0).lognormal(size=(7, 5))
    values[0, 0] = 1e30
    expected = stats.trim_mean(values, 0.25, axis=None)
    assert estimates(values)["iqm"] == pytest.approx(expected, rel=1e-12)


def test_a_task_with_many_runs_weighs_no_more():
    assert estimates([[0.0] * 2, [1.0] * 50]) == pytest.approx(
        dict.fromkeys(["iqm", "median", "mean", "optimality_gap"], 0.5)
    )


@given(st.lists(st.tuples(task_scores, task_scores), min_size=1, max_size=5))
def test_improvement_counts_wins_and_half_the_ties(pairs):
    ours, theirs = zip(*pairs, strict=True)
    scores = {"ours": dict(enumerate(ours)), "theirs": dict(enumerate(theirs))}
    found = rl.probability_of_improvement(scores, **NAMES, baseline="theirs", reps=10)
    assert found["algo"].tolist() == ["ours"]
    assert found["estimate"][0] == pytest.approx(plain_improvement(ours, theirs))


def test_intervals_match_a_plain_stratified_bootstrap():
    rng = np.random.default_rng(0)
    ours = [rng.normal(i / 3, 0.3, runs) for i, runs in enumerate([4, 8, 4, 8, 8])]
    theirs = [rng.normal(i / 3, 0.3, 6) for i in range(5)]

    def resampled():
        a, b = ([rng.choice(t, len(t)) for t in side] for side in (ours, theirs))
        return [*plain_aggregates(a).values(), plain_improvement(a, b)]

    expected = np.quantile([resampled() for _ in range(2000)], [0.1, 0.9], axis=0).T
    scores = {"ours": dict(enumerate(ours)), "theirs": dict(enumerate(theirs))}
    options = {"interval": "bootstrap", "level": 0.8, "reps": 20_000}
    found = pd.concat(
        [
            aggregate(scores, **options)[:4],
            rl.probability_of_improvement(
                scores, **NAMES, baseline="theirs", **options
            ),
        ]
    )
    error = np.abs(found[["low", "high"]].to_numpy() - expected)
    assert (error < 0.06 * np.diff(expected)).all()


def test_tasks_are_not_resampled():
    found = aggregate({"a": {"hop": [0, 0], "run": [1, 1, 1]}}, interval="bootstrap")
    assert found[["estimate", "low", "high"]].to_numpy() == pytest.approx(0.5)


def test_only_the_seed_changes_an_interval():
    scores = frame(seeds=6)
    found = aggregate(scores, reps=200)
    shuffled = scores.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(aggregate(shuffled, reps=200), found)
    alone = aggregate(scores[scores["algo"] == "SAC"], reps=200)
    assert alone["low"].tolist() == found["low"][4:].tolist()
    assert aggregate(scores, reps=200, seed=1)["low"].tolist() != found["low"].tolist()


def test_methods_keep_their_order_and_unused_categories_do_not_count():
    scores = frame()
    scores["algo"] = pd.Categorical(scores["algo"], ["SAC", "gone", "PPO"])
    scores["env"] = pd.Categorical(scores["env"], ["run", "gone", "hop"])
    found = aggregate(scores)
    assert list(found) == ["algo", "statistic", "estimate", "low", "high"]
    assert found["algo"].unique().tolist() == ["SAC", "PPO"]


def test_polars():
    scores = polars.DataFrame(frame().to_dict("list"))
    pd.testing.assert_frame_equal(aggregate(scores), aggregate(frame()))


def test_a_method_that_lacks_a_task_is_named():
    scores = frame().query("algo == 'PPO' or env == 'hop'")
    with pytest.raises(rl.InputError, match="no score for 'SAC' on 'run'"):
        aggregate(scores)
    with pytest.raises(rl.InputError, match="no score for 'SAC' on 'run'"):
        rl.probability_of_improvement(scores, **NAMES, baseline="PPO")


def test_pooling_two_settings_is_named():
    scores = frame(seeds=4).astype({"seed": "category"})
    scores["lr"] = pd.Categorical(["low", "high"] * 8)
    with pytest.warns(rl.DataWarning, match="differ in 'lr'"):
        aggregate(scores)


def test_single_runs_get_a_warning_and_no_interval():
    with pytest.warns(rl.DataWarning, match="only one run of 'PPO' on 'hop', 'run'"):
        found = aggregate(frame(seeds=1))
    assert found["estimate"].notna().all()
    assert found[["low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (frame().drop(columns="env"), {}, "task= names 'env', which is no col"),
        (frame().drop(columns="value"), {}, "need a column 'value'"),
        (frame().assign(env=None), {}, "'env' is empty for 12"),
        (frame()[:0], {}, "no scores"),
        (frame().assign(value=[np.nan] + [1] * 11), {}, "for 'PPO' on 'hop'\\."),
        (frame().assign(value="high"), {}, "not a finite number"),
        (rl.datasets.benchmark(), {}, "final_scores"),
        ({"hop": [1, 2]}, {}, "'hop' holds no tasks"),
        ({"a": {}}, {}, "'a' has no scores"),
        ([1, 2], {}, "not list"),
        (frame(), {"level": 95}, "level=95"),
        (frame(), {"reps": 0}, "reps=0"),
        (frame(), {"reps": 10**12}, "past the limit of 1,000,000 resamples"),
        (frame(), {"seed": None}, "seed=None"),
    ],
)
def test_bad_scores(scores, options, message):
    with pytest.raises(rl.InputError, match=message):
        aggregate(scores, **options)


def test_bad_baselines():
    with pytest.raises(rl.InputError, match="Did you mean 'PPO'"):
        rl.probability_of_improvement(frame(), **NAMES, baseline="ppo")
    with pytest.raises(rl.InputError, match="only method"):
        rl.probability_of_improvement(frame()[:6], **NAMES, baseline="PPO")


@pytest.mark.parametrize(
    "references",
    [
        {"hop": (10, 20), "cost": [8, 4], "unused": None},
        pd.DataFrame({"high": [20, 4], "low": [10, 8], "env": ["hop", "cost"]}),
        pd.DataFrame({"Human": [20, 4], "Random": [10, 8]}, index=["hop", "cost"]),
    ],
)
def test_references(references):
    found = aggregate({"a": {"hop": [15, 25], "cost": [7, 7]}}, normalize=references)
    assert found["estimate"][2] == pytest.approx((1 + 0.25) / 2)


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ({"dmc_hop": (0, 1)}, "task 'hop', 'run'. Did you mean 'dmc_hop'"),
        ({"hop": (1, 1), "run": (0, 1)}, "task 'hop'.*two different"),
        ({"hop": (0, 1), "run": 5}, "task 'run'.*two different"),
        (pd.DataFrame({"a": [0], "b": [1]}), "'low' and 'high'"),
        (pd.DataFrame({"low": [0], "high": [1]}), "column 'env'"),
        (pd.DataFrame({"low": 0, "high": 1}, ["hop", "hop"]), "several rows for 'hop'"),
        (True, "not bool"),
    ],
)
def test_bad_references(references, message):
    with pytest.raises(rl.InputError, match=message):
        aggregate(frame(), normalize=references)


def test_diamond_on_atari_100k(real_logs):
    folder = real_logs / "benchmark"
    games = json.loads((folder / "diamond-atari100k/DIAMOND.json").read_text())
    gamer = (folder / "atari-baselines/baselines.yaml").read_text().split("\n\n")[0]
    references = {
        name.replace("_", ""): json.loads(pair)
        for name, pair in re.findall(r"atari_(\w+): (\[.*\])", gamer)
    }
    scores = {"DIAMOND": {game.lower(): seeds for game, seeds in games.items()}}
    assert aggregate(scores, normalize=references)[
        "estimate"
    ].tolist() == pytest.approx(
        [0.6407874597037998, 0.3734144796647372, 1.459023657572432, 0.4801955365276838],
        abs=1e-12,
    )


def test_without_task_there_is_one_task():
    one = frame().query("env == 'hop'")
    expected = rl.aggregate_scores(one, **NAMES, reps=50)
    lists = {name: list(rows) for name, rows in one.groupby("algo")["value"]}
    for scores in (one, one.drop(columns="env"), lists):
        found = rl.aggregate_scores(scores, by="algo", reps=50)
        medians = found["statistic"] == "median"
        pd.testing.assert_frame_equal(found[~medians], expected[~medians])
        assert found["estimate"][medians].tolist() == [*map(np.median, lists.values())]
    for chart in (rl.score_intervals, rl.performance_profile):
        assert "from 3 runs, with" in rl.describe(chart(one, by="algo", reps=50))
    assert len(
        rl.plot_data(rl.improvement_plot(one, by="algo", baseline="PPO", reps=9))
    )


def test_tasks_are_not_pooled_in_silence():
    with pytest.warns(rl.DataWarning, match="differ in 'env'"):
        rl.aggregate_scores(frame(), by="algo", task=None)
    with pytest.raises(rl.InputError, match="normalize= needs task="):
        rl.aggregate_scores(frame(), task=None, normalize={"hop": (0, 1)})


def test_of_steps_to_a_threshold_fewer_win():
    curves = {"a1": [0, 1, 1], "a2": [0, 1, 1], "b1": [0, 0, 1], "b2": [0, 1, 1]}
    runs = rl.tidy(curves, metric="r")
    steps = rl.final_scores(runs, "r", summary="first_reach", threshold=1)
    steps["algo"] = ["a", "a", "b", "b"]
    found = rl.probability_of_improvement(steps, by="algo", baseline="b", reps=10)
    assert found["estimate"].item() == 0.75
    chart = rl.score_intervals(steps, by="algo", reps=10)
    assert chart.labels.x == "Steps to the threshold"
    with pytest.raises(rl.InputError, match="never reached a threshold"):
        rl.aggregate_scores(steps.replace({"value": {2: np.inf}}), by="algo")


def test_the_mean_has_satterthwaites_interval():
    a, b = [1, 2, 6], [3, 4, 9, 11, 12]
    found = aggregate({"m": {"a": a, "b": b}}).set_index("statistic").loc["mean"]
    twice = stats.ttest_ind(a, np.negative(b), equal_var=False).confidence_interval()
    assert [2 * found["low"], 2 * found["high"]] == pytest.approx(list(twice))


@pytest.mark.parametrize("told_by", ["run", "seed", "place"])
def test_runs_that_were_scored_on_every_task_count_once(told_by):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.1, (8, 4)) + np.array([5, 6, 8, 5.5])
    scores = {"m": values.T}
    if told_by != "place":
        scores = pd.DataFrame(values).rename_axis("env").reset_index()
        scores = scores.melt("env", var_name=told_by).astype({told_by: str})
        scores["algo"] = "m"
    found = aggregate(scores).set_index("statistic").loc["mean", ["low", "high"]]
    expected = stats.ttest_1samp(values.mean(axis=0), 0).confidence_interval()
    assert found.tolist() == pytest.approx(list(expected))


def test_no_loss_in_a_few_runs_is_no_certainty():
    found = rl.probability_of_improvement(
        {"a": [1, 2, 3], "b": [4, 5, 6]}, baseline="a"
    )
    wilson = stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert found[["low", "high"]].iloc[0].tolist() == pytest.approx(list(wilson))


def test_a_seeds_tries_count_once():
    scores = {"run": list("abcd"), "seed": [0, 0, 1, 2], "value": [1, 3, 5, 8]}
    table = rl.score_table(pd.DataFrame(scores), interval="sd", digits=0)
    assert "5 ± 3" in table
    assert "tries are averaged first" in table.note


def test_phases_that_ran_side_by_side_are_not_tries():
    scores = pd.concat([frame(["hop"]).assign(phase=p) for p in ("train", "test")])
    assert rl.aggregate_scores(scores)["method"].nunique() == 4
    with pytest.warns(rl.DataWarning, match="differ in 'phase'"):
        aggregate(scores)


@pytest.mark.parametrize("name", ["aggregate_scores", "score_table", "score_bars"])
def test_color_is_answered_with_by(name):
    with pytest.raises(rl.InputError, match="by='algo'"):
        getattr(rl, name)(frame(), color="algo")
