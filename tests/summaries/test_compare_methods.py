import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlgg as rl
from tests.drawn import rows

RUNS = {
    "base": [0.50, 0.53, 0.47, 0.52, 0.48],
    "clear": [0.70, 0.74, 0.66, 0.71],
    "near": [0.55, 0.45, 0.58, 0.49, 0.53],
}


def compared(scores, **options):
    return rl.compare_methods(scores, **options).set_index("method")


def welch(ours, theirs):
    return stats.ttest_ind(RUNS[ours], RUNS[theirs], equal_var=False)


def test_welchs_test_is_adjusted_by_holm():
    found = compared(RUNS, baseline="base")
    assert found["verdict"].to_dict() == {"clear": "better", "near": "unclear"}
    clear, near = welch("clear", "base"), welch("near", "base")
    assert found["p_value"].tolist() == pytest.approx([2 * clear.pvalue, near.pvalue])
    ends = [clear.confidence_interval(0.975), near.confidence_interval(0.95)]
    assert found[["low", "high"]].to_numpy() == pytest.approx(np.array(ends))


def test_against_the_best_every_pair_counts():
    found = compared(RUNS)
    assert set(found["baseline"]) == {"clear"}
    least = min(welch(name, "clear").pvalue for name in found.index)
    assert found["p_value"].min() == pytest.approx(3 * least)
    lowest = compared(RUNS, better="lower")
    assert lowest.loc["clear", ["baseline", "verdict"]].tolist() == ["base", "worse"]


def test_the_runs_needed_give_80_percent_power():
    pair = {name: RUNS[name] for name in ("base", "near")}
    runs = int(compared(pair, baseline="base")["runs_needed"].item())
    rng = np.random.default_rng(0)
    a, b = (
        rng.normal(np.mean(v), np.std(v, ddof=1), (runs, 4000)) for v in pair.values()
    )
    power = (stats.ttest_ind(a, b, equal_var=False).pvalue < 0.05).mean()
    assert power == pytest.approx(0.8, abs=0.025)


runs = st.lists(st.integers(0, 12), min_size=2, max_size=6)


@given(st.lists(runs, min_size=2, max_size=5), st.sampled_from([None, "0"]))
def test_the_interval_the_test_and_the_verdict_agree(methods, baseline):
    scores = {n: np.add(values, 3 * n) for n, values in enumerate(methods)}
    found = compared(scores, baseline=baseline, level=0.9)
    is_clear = found["verdict"] != "unclear"
    assert is_clear.equals((found["low"] > 0) | (found["high"] < 0))
    is_on_the_edge = np.isclose(found["p_value"], 0.1)
    assert (is_on_the_edge | (is_clear == (found["p_value"] < 0.1))).all()


def test_runs_that_all_tie_are_not_certain():
    found = compared({"all": [1, 1, 1], "none": [0, 0, 0]})
    assert found.loc["none", "p_value"] == pytest.approx(2 / 20)  # Of all the splits.


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"x": [9, 8]}, "no score for 'odd' on 'y'"),
        ({"x": [9, 8], "y": [9, np.nan]}, "not a finite number for 'odd' on 'y'"),
        ({"x": [0, 1], "y": [1]}, "only one run of 'odd' on 'y'"),
    ],
)
def test_a_method_that_cannot_be_judged_is_named(odd, message):
    whole = {"a": {"x": [1, 2], "y": [2, 1]}, "b": {"x": [5, 6], "y": [5.5, 5]}}
    with pytest.warns(rl.DataWarning, match=message):
        found = compared(whole | {"odd": odd})
    assert found["verdict"].to_dict() == {"a": "worse", "odd": "unclear"}
    assert found.loc["odd", ["low", "high", "p_value"]].isna().all()


@pytest.mark.parametrize(("short", "best"), [(1, "crashed"), (2, "good")])
def test_a_method_that_mostly_stopped_early_is_not_judged(short, best):
    scores = pd.DataFrame({"method": np.repeat(["bad", "good", "crashed"], 4)})
    scores["value"] = np.repeat([1, 5, 9], 4) + np.tile([0, 0.1, 0.2, 0.3], 3)
    scores["stopped_at"] = [np.nan] * (12 - short) + [100] * short
    with pytest.warns(rl.DataWarning) as said:
        found = compared(scores)
    assert set(found["baseline"]) == {best}
    assert found["verdict"].tolist() == ["worse", "worse" if short == 1 else "unclear"]
    assert ("no verdict on 'crashed'" in str(said[-1].message)) == (short == 2)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_task_of_large_scores_does_not_decide_alone(better):
    sign = 1 if better == "higher" else -1
    means = {"a": [10_000, 20, 2], "b": [9_500, 90, 9], "c": [1_000, 10, 1]}
    scores = {m: sign * np.outer([0.99, 1, 1.01], own) for m, own in means.items()}
    with pytest.warns(rl.DataWarning, match="each is scaled from its worst run"):
        found = compared(scores, better=better)
    assert found.loc["a", ["baseline", "verdict"]].tolist() == ["b", "worse"]
    assert -1 < found.loc["a", "difference"] < 0
    raw = compared(scores, better=better, normalize=dict.fromkeys(range(3), (0, 1)))
    assert set(raw["baseline"]) == {"a"}


def test_a_large_effect_on_a_shared_scale_is_not_scaled_away():
    means = {"a": [900, 900, 800, 700], "b": [300, 930, 830, 730]}
    scores = {m: np.add.outer([-10, 0, 10], own) for m, own in means.items()}
    found = compared(scores).loc["b"]
    assert found[["baseline", "difference"]].tolist() == ["a", pytest.approx(-127.5)]


@pytest.mark.filterwarnings("ignore:The tasks' scales")
def test_scaling_by_the_runs_gives_equal_methods_few_verdicts():
    draws = np.random.default_rng(0).normal(5, 1, (100, 2, 3, 3)) * [1, 30, 1000]
    verdicts = [compared({"a": a, "b": b})["verdict"].item() for a, b in draws]
    assert verdicts.count("unclear") >= 92


def test_there_must_be_two_methods_to_compare():
    with pytest.raises(rl.InputError, match="only method"):
        rl.compare_methods({"a": [1, 2]})
    with pytest.raises(rl.InputError, match=r"where=\{'task': 'y'\}"):
        rl.compare_methods({"a": {"x": [1, 2], "y": [1, 2]}, "b": {"y": [1, 2]}})


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    benchmarks = {"small": rng.normal(size=20), "large": rng.normal(size=100)}
    return pd.DataFrame(
        {"method": method, "benchmark": name, "qid": n, "correct": ease + skill > 0}
        for name, eases in benchmarks.items()
        for method, skill in (("base", 0), ("ours", 0.5))
        for n, ease in enumerate(eases)
    )


def test_samples_are_paired_as_checkpoints_are(samples):
    large = samples[samples["benchmark"] == "large"]
    options = {"problem": "qid", "by": "method", "baseline": "base"}
    found = compared(large, **options).loc["ours", ["low", "high", "p_value"]]
    expected = rl.compare_checkpoints(large, "correct", **options).iloc[1]
    columns = ["difference_low", "difference_high", "p_value"]
    assert found.tolist() == pytest.approx(expected[columns].tolist())


def test_each_benchmark_weighs_the_same_in_tables_and_bars(samples):
    means = samples.groupby(["method", "benchmark"])["correct"].mean().unstack()
    table = rl.score_table(samples, problem="qid", baseline="base").frame
    average = table[table["benchmark"].isna() & (table["statistic"] == "mean")]
    assert average["estimate"].tolist() == pytest.approx(means.mean(axis=1).tolist())
    gain = table.query("statistic == 'difference'")["estimate"].iloc[1]
    assert gain == pytest.approx(means.diff().iloc[1].mean())
    bars = rows(rl.score_bars(samples, problem="qid", overall="All"))
    cells = table.query("statistic == 'mean'")
    assert sorted(bars["ymax"][:6]) == pytest.approx(sorted(cells["high"]))
    scores = rl.final_scores(samples, "correct")
    assert sorted(scores["value"]) == pytest.approx(sorted(means.to_numpy().flat))


def test_scores_whose_spread_overflows_are_unclear():
    found = rl.compare_methods({"a": [1e300, 2e300, 3e300], "b": [1, 2, 3]})
    assert found["verdict"].tolist() == ["unclear"]
