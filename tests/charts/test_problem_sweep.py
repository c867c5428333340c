"""`checkpoint_sweep` with `problem=`, and `pass_at_k_curve`."""

from itertools import permutations
from statistics import mode

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from plotnine import facet_null
from scipy import stats

import rlgg as rl
from rlgg.testing import figure_test
from tests.drawn import assert_close, labels, rows
from tests.summaries.test_compare_checkpoints import A, B, samples

POOR, GOOD = [0, 1, 1] * 10, [3, 4] * 15
RUNS = pd.concat(
    [samples(POOR, run="base"), samples(POOR[::-1], GOOD, [2, 4, 4] * 10, run="rl")]
)
TASKS = pd.concat([samples(A, B, task="small"), samples(POOR, GOOD, task="large")])


def sweep(data, metric="score", **options):
    return rl.checkpoint_sweep(data, metric, problem="problem", **options)


def pass_curve(data, **options):
    return rl.pass_at_k_curve(data, "score", problem="problem", **options)


def test_points_and_bars_are_over_problems():
    plot = sweep(samples(A, B), interval="t")
    first = rows(plot).loc[0, ["x", "y", "ymin", "ymax", "n"]]
    assert_close(first, [0, 0.5625, 0.196208, 0.928792, 8], atol=1e-6)
    assert rl.describe(plot).startswith(
        "Mean of 8 problems with 4 samples each; bars are 95% t intervals over "
        "problems; diamonds mark each line's highest score; no other point can be told"
    )
    assert rows(sweep(samples(A, B), interval=None))["ymin"].isna().all()


@pytest.mark.parametrize("paired", [False, True])
def test_the_chart_draws_compare_checkpoints(paired):
    plot = sweep(RUNS, baseline="base", paired=paired, labels={"base": "Base"})
    table = rl.compare_checkpoints(RUNS, "score", problem="problem", baseline="base")[
        1:
    ]
    columns = ["estimate", "low", "high"]
    if paired:
        columns = ["difference", "difference_low", "difference_high"]
    assert_close(rows(plot)[["y", "ymin", "ymax"]], table[columns])
    assert rows(plot, "worse")["x"].tolist() == [0]
    assert rows(plot, "tied")["x"].tolist() == [10, 20]
    held_out = table["held_out"].max()
    label = f"held-out score {held_out:.3f}"
    if paired:
        label = f"held-out gain {held_out - 1 / 6:.3f}"
    assert rows(plot, "peak")[["x", "label"]].to_numpy().tolist() == [[10, label]]
    line = rows(plot, "reference").iloc[0]
    assert (line["label"], line["y"]) == (
        "Base (0.167)",
        pytest.approx((not paired) / 6),
    )


def test_a_worse_checkpoint_is_drawn_hollow():
    figure = sweep(RUNS, baseline="base").draw()
    (ax,) = figure.axes
    hollow = [
        line.get_xdata().tolist()
        for line in ax.get_lines() + ax.artists
        if isinstance(line, Line2D) and line.get_marker() == "o"
        if to_hex(line.get_markerfacecolor()) == "#ffffff"
    ]
    assert hollow == [[0]]
    assert any("held-out" in label.get_text() for label in labels(figure))


def test_limits_do_not_hide_the_held_out_score():
    figure = sweep(RUNS, baseline="base", limits=(0, 0.9)).draw()
    (label,) = (text for text in labels(figure) if "held-out" in text.get_text())
    assert label.get_visible()
    assert label.get_window_extent().y1 <= figure.axes[0].bbox.y1


def test_each_held_out_score_stands_at_its_own_bar():
    data = pd.concat([samples(POOR, GOOD, run="a"), samples(POOR, POOR, run="b")])
    plot = sweep(data)
    figure = plot.draw()
    (ax,) = figure.axes
    boxes = {label.get_text(): label.get_window_extent() for label in labels(figure)}
    best = rows(plot, "peak")[["series", "x", "label"]]
    for bar in best.merge(rows(plot)[["series", "x", "ymin", "ymax"]]).itertuples():
        low, high = ax.transData.transform([(0, bar.ymin), (0, bar.ymax)])[:, 1]
        box = boxes[bar.label]
        assert low - box.height < box.y1 and box.y0 < high + box.height


def test_a_best_checkpoint_that_is_not_drawn_has_no_label():
    data = pd.concat([samples(A, A, run="old"), samples(A, A, B, run="new")])
    with pytest.warns(rl.DataWarning, match="no checkpoint at the steps '20'"):
        figure = sweep(data, paired=True, baseline="old").draw()
    assert not any("held-out" in label.get_text() for label in labels(figure))


def test_series_at_a_single_step_stand_side_by_side():
    (ax,) = sweep(pd.concat([samples(A, run=run, step=5) for run in "ab"])).draw().axes
    lines = [line for line in ax.get_lines() + ax.artists if isinstance(line, Line2D)]
    diamonds = [line.get_xdata()[0] for line in lines if line.get_marker() == "D"]
    assert diamonds == pytest.approx([4.9, 5.1])


@pytest.mark.parametrize("problem", ["problem", None])
def test_models_with_no_steps_are_named_on_the_axis(problem):
    data = pd.concat([samples(A, run="sft"), samples(B, run="grpo")])
    if not problem:
        data = data.groupby(["run", "step"], as_index=False)["score"].mean()
    plot = rl.checkpoint_sweep(data, "score", problem=problem)
    assert set(rl.plot_data(plot)["layer"]) == {"curve"}
    drawn = rows(plot)[["series", "x", "y"]].to_numpy().tolist()
    assert drawn == [["grpo", 1, 0.6875], ["sft", 2, 0.5625]]
    assert not plot.labels.x


@pytest.mark.parametrize(
    "baseline, label, gains",
    [
        (None, "First checkpoint", [0, 0.125]),
        (0.5, "Baseline (0.500)", [0.0625, 0.1875]),
        ("old", "old, at the same step", [-0.125, 0.125]),
    ],
)
def test_what_a_paired_sweep_subtracts(baseline, label, gains):
    data = pd.concat([samples(A, B, run="new"), samples(B, A, run="old")])
    plot = sweep(data, paired=True, baseline=baseline)
    assert rows(plot).query("series == 'new'")["y"].tolist() == gains
    assert rows(plot, "reference")["label"].tolist() == [label]
    assert "paired difference" in plot.labels.y


def test_benchmarks_get_panels_and_baselines_of_their_own():
    plot = sweep(TASKS, paired=True, baseline={"small": 0.5, "large": 0})
    drawn = rows(plot).query("x == 10").set_index("benchmark")
    assert drawn["y"].to_dict() == {"large": 0.875, "small": 0.1875}
    assert rows(sweep(TASKS, facet=None))["n"].tolist() == [38, 38]


def test_one_panels_baseline_may_be_a_series_and_anothers_a_score():
    data = pd.concat([RUNS.assign(task="x"), RUNS.assign(task="y")])
    plot = sweep(data, paired=True, baseline={"x": "base", "y": 0.5})
    lines = rows(plot, "reference")["label"].tolist()
    assert lines == ["base (0.167)", "Baseline (0.500)"]


def test_a_list_of_baselines_may_name_another_columns_values():
    data = RUNS.assign(kind=RUNS["run"].map({"base": "untrained", "rl": "trained"}))
    lines = rows(sweep(data, color="run", baseline=["untrained", 0.5]), "reference")
    assert lines["label"].tolist() == ["untrained (0.167)", "Baseline (0.500)"]
    with pytest.raises(rl.InputError, match="names 'bsae', which is no series"):
        sweep(data, baseline=["bsae", 0.5])


def test_a_files_problems_may_have_any_name(tmp_path):
    path = tmp_path / "a.csv"
    samples(A).rename(columns={"problem": "qid"}).to_csv(path, index=False)
    assert rows(rl.checkpoint_sweep(path, "score", problem="qid"))["n"].tolist() == [8]


def test_overall_weighs_benchmarks_alike():
    drawn = rows(sweep(TASKS, overall="Average", interval="se")).query("x == 0")
    average, large, small = (row for _, row in drawn.iterrows())
    assert (average["benchmark"], average["n"]) == ("Average", 38)
    assert average["y"] == pytest.approx((1 / 6 + 0.5625) / 2)
    # It is no narrower than if each benchmark were resampled by itself.
    within = np.hypot(large["ymax"] - large["y"], small["ymax"] - small["y"]) / 2
    assert within <= average["ymax"] - average["y"] < 1.5 * within


def test_overall_of_metrics_counts_each_problem_once():
    data = samples(A).assign(other=samples(B)["score"])
    plot = sweep(data, ["score", "other"], overall="Average", interval="se")
    average, means = rows(plot).iloc[0], np.add(A, B) / 8
    assert (average["metric"], average["n"]) == ("Average", 8)
    assert_close(average[["y", "ymax"]], [0.625, 0.625 + stats.sem(means)])


@pytest.mark.parametrize("how", [{"color": "algo"}, {"color": None}, "labels"])
def test_runs_of_one_colour_are_seeds(how):
    data = pd.concat([samples(A, run="a", algo="rl"), samples(B, run="b", algo="rl")])
    plot = sweep(
        data,
        interval="t",
        **{"labels": {"a": "x", "b": "x"}} if how == "labels" else how,
    )
    (point,) = rows(plot).itertuples()
    problems = stats.t.ppf(0.975, 7) * stats.sem(np.add(A, B) / 8)
    seeds = stats.t.ppf(0.975, 1) * stats.sem([0.5625, 0.6875])
    assert (point.y, point.ymax) == pytest.approx(
        (0.625, 0.625 + np.hypot(problems, seeds))
    )
    assert "over problems and 2 seeds" in rl.describe(plot)


def test_a_run_can_be_the_baseline_of_methods():
    plot = sweep(RUNS.assign(algo="grpo"), color="algo", baseline="base")
    assert rows(plot, "reference")["label"].tolist() == ["base (0.167)"]
    assert rows(plot)["y"].round(3).tolist() == [0.167, 0.875, 0.833]


def test_metrics_x_and_where():
    data = samples(A, B).assign(short=1, tokens=lambda rows: 1000 * rows["step"])
    metrics = {"score": "Right", "short": "Short"}
    plot = sweep(data, metrics, x="tokens", where={"problem": ["p0", "p1"]})
    drawn = rows(plot)[["metric", "x", "y", "n"]].to_numpy().tolist()
    assert drawn[:2] == [["Right", 0, 0.125, 2], ["Right", 10_000, 0.25, 2]]
    assert (drawn[2][::2], plot.labels.x) == (["Short", 1], "Tokens")


def test_a_tidy_frame_with_a_problem_column():
    log = rl.tidy(samples(A, B).rename(columns={"problem": "qid"}))
    plot = rl.checkpoint_sweep(log, "score", problem="qid")
    assert rows(plot)[["y", "n"]].to_numpy().tolist() == [[0.5625, 8], [0.6875, 8]]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"problem": None, "paired": True}, "Name the column of problems"),
        ({"spread": "std"}, "spread= and problem="),
        ({"interval": "range"}, "Use one of 'auto', 't', 'se', None"),
        ({"paired": True, "baseline": ["base", "rl"]}, "needs one baseline"),
        ({"paired": True, "baseline": "rl", "where": {"run": "rl"}}, "can be paired"),
        ({"baseline": "bass"}, "Did you mean 'base'"),
        ({"color": "algo"}, "color='algo' is not a column"),
        ({"overall": "Average"}, "has a single panel"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.checkpoint_sweep(RUNS, "score", **{"problem": "problem"} | options)


def test_lines_are_not_pooled_after_their_intervals_are_made():
    with pytest.raises(rl.InputError, match="Give color= and facet= to the chart"):
        rl.plot_data(sweep(TASKS) + facet_null())


@figure_test
def test_two_methods_on_two_benchmarks():
    rng = np.random.default_rng(0)
    parts = []
    for task, size in ("aime", 30), ("math", 120):
        rates = rng.beta(1, 2, size)
        for run, powers in {
            "base": [1],
            "a": [0.9, 0.6, 0.5],
            "b": [0.8, 0.3, 0.3],
        }.items():
            counts = [rng.binomial(4, rates**power) for power in powers]
            parts.append(samples(*counts, run=run, task=task))
    return sweep(pd.concat(parts), baseline="base", paired=True)


def test_pass_at_k_and_its_band():
    plot = pass_curve(samples(A))
    drawn = rows(plot)
    expected = [[1, 0.5625, 8], [2, 0.666667, 8], [4, 0.75, 8]]
    assert_close(drawn[["x", "y", "n"]], expected, atol=1e-6)
    # On scores of 0 and 1 the resampling gives Jeffreys's interval.
    ends = stats.beta.ppf([0.025, 0.975], 6.5, 2.5)
    assert_close(drawn.loc[2, ["ymin", "ymax"]], ends, atol=0.02)
    assert stats.sem(rl.pass_at_k(4, A, 2)) == pytest.approx(0.157485, abs=1e-6)
    assert stats.sem(rl.pass_at_k(4, A, 4)) == pytest.approx(0.163663, abs=1e-6)
    assert "bands are 95% bootstrap intervals over problems" in rl.describe(plot)


def test_whole_problems_are_resampled():
    few, many = (rows(pass_curve(samples([0, n] * 15, each=n), k=[1])) for n in (1, 64))
    assert_close(few[["ymin", "ymax"]], many[["ymin", "ymax"]])


def test_one_sample_each_gives_no_curve():
    with pytest.warns(rl.DataWarning, match="Only pass@1"):
        assert rows(pass_curve(samples([0, 1], each=1)))["x"].tolist() == [1]


def test_pass_at_k_on_the_real_aime_results(real_logs):
    with pytest.warns(rl.DataWarning):
        data = rl.read_samples(real_logs / "evaluations/aime")
    drawn = rows(pass_curve(data, where={"run": "DeepSeek-R1"}))
    assert_close(drawn["y"], [0.75, 0.866667, 0.933333], atol=1e-6)


@pytest.mark.parametrize(
    "k, drawn", [(None, [1, 2, 4, 6]), (3, [1, 2, 3]), ([5, 2], [2, 5])]
)
def test_the_values_of_k(k, drawn):
    assert rows(pass_curve(samples(A, each=6), k=k))["x"].tolist() == drawn


def test_k_never_passes_the_fewest_samples():
    with pytest.warns(rl.DataWarning, match="stops at k=3"):
        assert rows(pass_curve(samples(A)[1:]))["x"].tolist() == [1, 2, 3]
    with pytest.raises(rl.InputError, match="k=8 cannot be estimated from 4 samples"):
        pass_curve(samples(A), k=[1, 8])


def test_each_checkpoint_is_a_line():
    names = rows(pass_curve(RUNS))["series"].unique().tolist()
    assert names == ["base", "rl, step 0", "rl, step 10", "rl, step 20"]
    drawn = rows(pass_curve(samples(A, B), labels={"step 0": "Base"})).query("x == 1")
    assert drawn[["series", "y"]].to_numpy().tolist() == [
        ["Base", 0.5625],
        ["step 10", 0.6875],
    ]


def test_pass_at_k_needs_right_or_wrong():
    data = samples(A)
    signed = rows(pass_curve(data.assign(score=2 * data["score"] - 1)))
    assert signed["y"].tolist() == rows(pass_curve(data))["y"].tolist()
    with pytest.raises(rl.InputError, match=r"has the values 0, 0\.5"):
        pass_curve(data.assign(score=data["score"] / 2))


def by_brute_force(answers, k, need):
    """The share of ordered draws that pass; the answers "y" and "Y" are right."""
    passes = []
    for drawn in permutations(answers, k):
        right = [answer in "yY" for answer in drawn]
        votes = [answer for answer in drawn if answer != "-"] or ["-"]
        rules = {"any": any(right), "all": all(right), "majority": mode(votes) in "yY"}
        passes.append(rules[need])
    return np.mean(passes)


@pytest.mark.parametrize("need", ["any", "all", "majority"])
def test_each_need_agrees_with_brute_force(need):
    rng = np.random.default_rng(0)
    problems = [*rng.choice(list("yyYaab-"), (12, 6)).tolist(), "------", "yyyyyy"]
    data = pd.DataFrame(
        {
            "problem": i,
            "pred": None if answer == "-" else answer,
            "score": answer in "yY",
        }
        for i, answers in enumerate(problems)
        for answer in answers
    )
    plot = pass_curve(data.sample(frac=1, random_state=0), k=range(1, 7), need=need)
    expected = [
        np.mean([by_brute_force(answers, k, need) for answers in problems])
        for k in range(1, 7)
    ]
    assert_close(rows(plot)["y"], expected)


def test_a_majority_needs_the_models_own_answers():
    with pytest.raises(rl.InputError, match="column 'answer', and there is none"):
        pass_curve(samples(A), need="majority")
    with pytest.raises(rl.InputError, match="the reference and not the model's"):
        pass_curve(samples(A, answer="4"), need="majority")
