import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import rlgg as rl

# Correct samples of four, on eight problems.
A = [0, 1, 4, 2, 4, 0, 3, 4]
B = [1, 1, 4, 4, 4, 0, 4, 4]


def samples(*checkpoints, each=4, **columns):
    rows = [
        {"step": 10 * step, "problem": f"p{i}", "score": float(sample < correct)}
        for step, counts in enumerate(checkpoints)
        for i, correct in enumerate(counts)
        for sample in range(each)
    ]
    return pd.DataFrame(rows).assign(**columns)


def compare(data, **options):
    return rl.compare_checkpoints(data, "score", **{"problem": "problem"} | options)


def close(*values):
    return pytest.approx(values if len(values) > 1 else values[0], abs=1e-6)


def test_the_t_interval_and_the_paired_test():
    table = compare(samples(A, B), interval="t")
    assert list(table) == [
        *("series", "step", "estimate", "low", "high", "n", "difference"),
        *("difference_low", "difference_high", "p_value", "best", "tied_with_best"),
        *("held_out", "gained", "lost"),
    ]
    a, b = table.itertuples()
    assert (a.estimate, a.low, a.high, a.n) == close(0.5625, 0.196208, 0.928792, 8)
    assert (b.difference, b.p_value) == close(0.125, 0.103552)
    known = stats.ttest_rel(np.divide(B, 4), np.divide(A, 4)).confidence_interval()
    assert (b.difference_low, b.difference_high) == close(*known)
    assert (a.difference, a.difference_low, a.difference_high) == (0, 0, 0)


def test_standard_errors_over_problems_clusters_and_samples():
    data = samples(A, B)
    data = data.assign(pair=data.index % 32 // 8, row=data.index % 32)
    for problem, error in ("problem", 0.154905), ("pair", 0.165359), ("row", 0.089098):
        a, _ = compare(data, problem=problem, interval="se").itertuples()
        assert a.high - a.estimate == close(error)
    a, b = compare(data, interval="se").itertuples()
    assert b.difference_high - b.difference == close(0.066815)
    assert np.hypot(a.high - a.estimate, b.high - b.estimate) == close(0.219069)


def test_problems_that_were_gained_and_lost():
    data = samples([0] * 8 + [1] * 22, [1] * 8 + [0] * 2 + [1] * 20, each=1)
    assert compare(data)[["gained", "lost"]].to_numpy().tolist() == [[0, 0], [8, 2]]
    assert compare(data, better="lower")["gained"].tolist() == [0, 2]
    assert compare(data, baseline=0.5)["gained"].isna().all()


def test_the_metrics_name_says_which_way_is_better():
    data = samples(A, B).assign(error=lambda rows: rows["score"])
    table = rl.compare_checkpoints(data, ["score", "error"], problem="problem")
    assert table.query("best")["step"].tolist() == [10, 0]


def test_seeds_are_pooled_and_settings_are_not():
    runs = [("a", 0, A), ("a", 1, B), ("b", 0, A), ("b", 1, A)]
    data = pd.concat(samples(c, algo=algo, seed=seed) for algo, seed, c in runs)
    table = compare(data)[["series", "estimate"]]
    assert table.to_numpy().tolist() == [["a", 0.625], ["b", 0.5625]]
    with pytest.warns(rl.DataWarning, match="differ in 'algo'"):
        compare(data, by="seed")


def test_the_real_aime_results(real_logs):
    with pytest.warns(rl.DataWarning) as caught:
        data = rl.read_samples(real_logs / "evaluations/aime")
    assert len(caught) == 2  # A column is a model, and "1.1" is a sample of "1".
    table = compare(data, baseline="DeepSeek-R1", interval="se").set_index("series")
    r1, o3 = table.loc["DeepSeek-R1"], table.loc["o3-mini (high)"]
    assert (len(table), r1.n, r1.estimate, r1.high - 0.75) == close(
        19, 15, 0.75, 0.084515
    )
    error = o3.difference_high - o3.difference
    assert (o3.difference, error, o3.p_value) == close(0.183333, 0.075066, 0.028463)
    assert np.hypot(r1.high - r1.estimate, o3.high - o3.estimate) == close(0.092796)
    own = data.query("run == 'DeepSeek-R1'").assign(row=range(60))
    assert compare(own, problem="row", interval="se")["high"][0] == close(0.806373)
    default = compare(data, baseline="DeepSeek-R1")
    holds_zero = default["difference_low"] * default["difference_high"] <= 0
    assert (default["p_value"] > 0.05).equals(holds_zero)


def test_failing_a_few_problems_does_not_rule_out_a_low_score():
    table = compare(samples([0] * 10, each=1), baseline=0.05)
    deviations = 0.05 / np.sqrt(0.05 * 0.95 / 10)
    assert table["p_value"][0] == close(2 * stats.norm.sf(deviations))


def test_the_best_is_the_earliest_and_clear_losers_are_ruled_out():
    good = [3, 4] * 15
    table = compare(samples([0, 1, 1] * 10, good, good[::-1], [2, 4, 4] * 10))
    assert table["best"].tolist() == [False, True, False, False]
    assert table["tied_with_best"].tolist() == [False, True, True, True]
    assert table["held_out"].notna().tolist() == table["best"].tolist()
    assert 0.75 < table["held_out"][1] < table["estimate"][1]
    lowest = compare(samples([0, 1, 1] * 10, good), better="lower")
    assert lowest["best"].tolist() == lowest["tied_with_best"].tolist() == [True, False]
    assert lowest["held_out"][0] == close(1 / 6)


def test_a_baseline_is_a_series_a_score_or_one_for_each_panel():
    runs = [samples(A, run="base"), samples(B, B, run="rl"), samples(A, B, run="old")]
    data = pd.concat(runs)
    gains = compare(data, baseline="base").set_index(["series", "step"])["difference"]
    assert gains["rl"].tolist() == [0.125, 0.125]
    gains = compare(data, baseline="old", by="run").query("series == 'rl'")
    assert gains["difference"].tolist() == [0.125, 0]
    both = pd.concat([data.assign(task="x"), data.assign(task="y")])
    table = compare(both, facet="task", baseline={"x": "base", "y": 0.5})
    assert table.query("series == 'base'")["difference"].tolist() == [0, 0.0625]


def test_a_baseline_that_lacks_a_step():
    data = pd.concat([samples(A, A, run="old"), samples(B, B, B, run="rl")])
    with pytest.warns(rl.DataWarning, match="no checkpoint at the steps '20'"):
        table = compare(data, baseline="old")
    assert table["difference"].isna().tolist() == [False] * 4 + [True]


def test_checkpoints_are_compared_on_the_problems_that_they_share():
    with pytest.warns(rl.DataWarning, match="Left out 2 of 8 problems.*at step 10"):
        table = compare(samples(A, B[:6]))
    assert table["n"].tolist() == [6, 6]
    assert table["estimate"].tolist() == close(11 / 24, 14 / 24)


def test_series_on_different_problems():
    other = samples(B, run="b").assign(problem=lambda rows: rows["problem"] + "b")
    data = pd.concat([samples(A, run="a"), other])
    with pytest.warns(rl.DataWarning, match="share no problem"):
        assert compare(data)["estimate"].tolist() == [0.5625, 0.6875]
    with pytest.raises(rl.InputError, match="No problem was scored at every"):
        compare(data, baseline="a")


def test_the_series_of_training_batches_is_named():
    batches = samples(A, B, run="train").assign(problem=range(64))
    with pytest.raises(rl.InputError, match="every checkpoint of 'train', so"):
        compare(pd.concat([samples(A, B, run="val"), batches]))


@pytest.mark.parametrize("samples_a_seed", [1, 4])
@pytest.mark.parametrize("columns", [{}, {"run": "run"}])
def test_a_seed_of_each_problem_or_sample_is_no_training_seed(samples_a_seed, columns):
    data = samples(A, B, **columns)
    seeded = data.assign(seed=data.index % 32 // samples_a_seed)
    pd.testing.assert_frame_equal(compare(seeded), compare(data))


def test_two_benchmarks_may_use_one_id():
    data = pd.concat([samples(A, benchmark="x"), samples(B, benchmark="y")])
    assert compare(data, facet=None)["n"].tolist() == [16]
    assert compare(data)["estimate"].tolist() == [0.5625, 0.6875]


def test_a_missing_score_is_not_a_zero():
    data = samples([4, 1])
    data.loc[[0, 1, 2], "score"] = np.nan
    with pytest.warns(rl.DataWarning, match="3 of 8 samples, which have no score"):
        assert compare(data)["estimate"].tolist() == [(1 + 1 / 4) / 2]


def test_seeds_widen_the_interval_by_their_own_t_interval():
    counts = [A, B, [0, 0, 1, 0, 2, 0, 1, 4]]
    data = pd.concat(samples(A, c, algo="rl", seed=i) for i, c in enumerate(counts))
    seeds = compare(data, by="algo", interval="t").iloc[1]
    pooled = compare(data.drop(columns="seed"), interval="t").iloc[1]
    margin = stats.t.ppf(0.975, 2) * stats.sem(np.mean(counts, axis=1) / 4)
    assert seeds.estimate == close(pooled.estimate)
    assert seeds.high - seeds.estimate == close(
        np.hypot(pooled.high - seeds.estimate, margin)
    )
    assert seeds.difference_high > pooled.difference_high
    assert seeds.p_value > pooled.p_value
    with pytest.warns(rl.DataWarning, match="fewer than its 3 seeds at the steps '10'"):
        compare(data.query("seed < 2 or step == 0"), by="algo")


def test_scores_on_another_scale_give_the_same_answer():
    data = samples(A, B)
    usual, signed = compare(data), compare(data.assign(score=2 * data["score"] - 1))
    for column in "estimate", "low", "high":
        assert signed[column].tolist() == close(*(2 * usual[column] - 1))
    assert signed["difference_low"].tolist() == close(*(2 * usual["difference_low"]))


def test_a_small_steady_gain_in_graded_scores_is_found():
    rng = np.random.default_rng(0)
    before = rng.normal(0.6, 0.1, 30)
    after = before + rng.normal(0.02, 0.01, 30)
    data = {"step": [0] * 30 + [1] * 30, "problem": [*range(30)] * 2}
    table = compare(data | {"score": [*before, *after]})
    assert 0.01 < table["difference_low"][1] < 0.02 < table["difference_high"][1] < 0.03


def test_every_form_of_data_gives_one_table(tmp_path):
    data = samples(A, B)
    data.to_csv(tmp_path / "run.csv", index=False)
    long = data.rename(columns={"score": "value"}).assign(metric="score")
    forms = [
        tmp_path / "run.csv",
        rl.read_samples(tmp_path),
        data.to_dict("records"),
        {"run": data},
        pl.from_pandas(data),
        data.set_index(["step", "problem"]),
        data.rename(columns={"step": "global_step"}),
        data.rename(columns={"step": "train_iter"}),
        data.astype({"step": str}),
        data.assign(messages=[[{"role": "user"}]] * len(data)),
        long,
    ]
    for form in forms:
        pd.testing.assert_frame_equal(compare(form), compare(data))
    assert list(data) == ["step", "problem", "score"]


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1))
def test_the_order_of_rows_does_not_matter(seed):
    data = samples(*np.random.default_rng(seed).integers(0, 5, (3, 9)))
    shuffled = data.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(compare(shuffled), compare(data))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"problem": "problme"}, "Did you mean 'problem'"),
        ({"by": "algo"}, "by= names 'algo', which is no column"),
        ({"facet": "step"}, "facet= names 'step', which is no column"),
        ({"baseline": "base"}, "baseline='base' is not a series"),
        ({"baseline": [0.1, 0.2]}, "must be one series, or a score"),
        ({"baseline": {"aime": 0.5}}, "names 'aime', which is no panel"),
        ({"interval": "bootstrap"}, "Use one of 'auto', 't'"),
        ({"level": 95}, "give 0.95"),
        ({"better": "more"}, "'higher', 'lower'"),
        ({"by": ["run"]}, "must be one column"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(rl.InputError, match=message):
        compare(samples(A, B), **options)
