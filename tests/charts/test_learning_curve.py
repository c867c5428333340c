import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlgg as rl
from rlgg.testing import figure_test
from tests.drawn import assert_close, legends, lines, log, rows, texts

SEEDS = rl.datasets.seeds()
THREE = log(a=[1, 1], b=[2, 2], c=[3, 3])


def test_the_numbers_are_those_of_pandas():
    plot = rl.learning_curve(
        SEEDS, "train/reward", color="algo", facet="env", smooth=0.9
    )
    points = SEEDS[SEEDS["metric"] == "train/reward"]
    by_run = points.groupby("run", observed=True)["value"]
    points = points.assign(value=by_run.transform(lambda y: y.ewm(alpha=0.1).mean()))
    expected = points.groupby(["env", "algo", "step"], observed=True)["value"]
    drawn = rows(plot)
    assert_close(drawn["y"], expected.mean())
    assert_close(drawn["ymax"] - drawn["y"], stats.t.ppf(0.975, 4) * expected.sem())
    assert set(drawn["n"]) == {5}
    assert rl.describe(plot) == "Mean of 5 runs with a 95% t interval; EMA 0.9."


@pytest.mark.parametrize(
    ("interval", "half"), [("sd", 1), ("se", 0.57735), ("auto", 1)]
)
def test_seeds_are_grouped(interval, half):
    first = rows(
        rl.learning_curve(THREE, "reward", color=None, interval=interval)
    ).iloc[0]
    assert_close(first[["y", "ymin", "ymax", "n"]], [2, 2 - half, 2 + half, 3], 1e-5)


def test_a_run_counts_once_however_many_points_share_a_step():
    many = [{"step": 0, "reward": value} for value in (0, 0, 0, 4)]
    runs = {"a": many, "b": [{"step": 0, "reward": 3}]}
    drawn = rows(rl.learning_curve(runs, "reward", color=None))
    assert drawn[["y", "n"]].to_numpy().tolist() == [[2, 2]]


def test_seeds_that_end_early_are_not_padded():
    plot = rl.learning_curve(
        log(a={0: 0, 10: 10}, b={0: 0, 5: 10}), "reward", color=None
    )
    drawn = rows(plot)
    assert drawn[["x", "y", "n"]].to_numpy().tolist() == [
        [0, 0, 2],
        [5, 7.5, 2],
        [10, 10, 1],
    ]
    assert np.isnan(drawn["ymin"].iloc[-1])
    assert "lighter" in rl.describe(plot)
    weak, strong = plot.draw().axes[0].lines
    assert weak.get_color()[3] < 0.5 < strong.get_color()[3]
    assert_close(weak.get_ydata(), [np.nan, 7.5, 10])


def test_auto_picks_one_interval_and_ends_it_with_the_runs():
    five = log(**{f"s{i}": [i, i, i][: 3 if i else 2] for i in range(5)})
    plot = rl.learning_curve(five, "reward", color=None)
    assert rows(plot)["ymin"].isna().tolist() == [False, False, True]
    median = rl.learning_curve(five, "reward", color=None, center="median")
    assert rl.describe(median).startswith("Median of 5 runs with a 95% confidence")
    uneven = SEEDS[(SEEDS["algo"] != "PPO") | (SEEDS["seed"].isin(["0", "1"]))]
    plot = rl.learning_curve(uneven, "eval/reward", color="algo", facet="env")
    assert rl.describe(plot) == "Mean of 2 to 5 runs with their range."


@pytest.mark.parametrize("interval", ["auto", "t", "bootstrap", "runs"])
def test_one_run_has_a_line_and_no_band(interval):
    drawn = rl.plot_data(rl.learning_curve(log(a=[1, 2]), "reward", interval=interval))
    assert drawn[["y", "n"]].to_numpy().tolist() == [[1, 1], [2, 1]]
    assert drawn["ymin"].isna().all()


def test_each_run_can_be_drawn_faint():
    raw = rows(rl.learning_curve(THREE, "reward", color=None, interval="runs"), "raw")
    assert raw.groupby("label")["y"].mean().to_dict() == {"a": 1, "b": 2, "c": 3}


def test_a_smoothed_line_covers_its_raw_one_without_a_shift():
    plot = rl.learning_curve(log(a=np.arange(200.0)), "reward", smooth=51)
    curve, raw = rows(plot), rows(plot, "raw")
    assert curve["x"].tolist() == raw["x"].tolist() == raw["y"].tolist()
    assert_close(curve["y"][25:-25], curve["x"][25:-25])


def test_a_nan_breaks_the_line_and_an_empty_run_is_named():
    runs = log(good=[1, 2, np.nan, 4, 5], broken=[np.nan, np.nan])
    with pytest.warns(rl.DataWarning, match="broken") as caught:
        figure = rl.learning_curve(runs, "reward").draw()
    assert [w.category for w in caught].count(rl.DataWarning) == 1
    assert_close(lines(figure)["good"].get_ydata(), [1, 2, np.nan, 4, 5])
    crosses = [
        line.get_xdata() for line in figure.axes[0].lines if line.get_marker() == "x"
    ]
    assert sorted(map(list, crosses)) == [[0, 1], [2]]
    assert "× marks non-finite values." in texts(figure)


def test_a_resumed_run_does_not_double_back():
    table = pd.DataFrame({"step": [1, 2, 3, 4, 3, 4, 5], "y": [1, 2, 3, 4, 30, 40, 50]})
    with pytest.warns(rl.DataWarning, match="2 points"):
        assert rows(rl.learning_curve(table, "y"))["y"].tolist() == [1, 2, 30, 40, 50]


@pytest.mark.parametrize("runs", ["a", "ab"])
def test_attempts_that_were_kept_are_not_averaged(runs):
    table = {"step": [1, 2, 3, 2, 3, 4], "y": [1, 2, 3, 20, 30, 40]}
    kept = rl.tidy(dict.fromkeys(runs, table), restarts="keep")
    plot = rl.learning_curve(kept, "y")
    assert rows(plot)["y"].tolist() == table["y"] * len(runs)
    assert "Attempt" in legends(plot.draw())[0]


def test_two_runs_with_one_name_are_two_runs():
    both = pd.concat([log(a=[1, 1]).assign(algo="x"), log(a=[3, 3]).assign(algo="y")])
    assert rows(rl.learning_curve(both, "reward"))["y"].tolist() == [1, 1, 3, 3]
    with pytest.warns(rl.DataWarning, match="differ in 'algo'"):
        assert set(rows(rl.learning_curve(both, "reward", color="run"))["n"]) == {2}


def test_a_logged_spread_is_paired_by_step():
    run = [{"step": 0, "r": 1}, {"step": 1, "r": 2, "sd": 0.5}, {"step": 2, "sd": 9}]
    run.append({"step": 3, "r": 4, "sd": 1})
    drawn = rows(rl.learning_curve(run, "r", spread="sd"))
    assert_close(drawn["ymax"], [np.nan, 2.5, 5])


def test_a_spread_belongs_to_one_metric():
    run = {"train": [1, 2], "test": [3, 4], "sd": [1, 1]}
    drawn = rows(
        rl.learning_curve(run, {"train": "A", "test": "B"}, spread={"A": "sd"})
    )
    assert_close(drawn["ymin"], [0, 1, np.nan, np.nan])


def test_time_counts_from_each_runs_start():
    def run(start):
        first = {"step": 0, "_timestamp": start, "other": 0}
        return [
            first,
            *({"step": i, "_timestamp": start + 3600 * i, "r": i} for i in (1, 3)),
        ]

    plot = rl.learning_curve(
        {"a": run(1.7e9), "b": run(1.8e9)}, "r", x="time", color=None
    )
    assert rows(plot)["x"].tolist() == [3600, 10_800]
    assert {"Time since start", "2 h"} <= set(texts(plot.draw()))


def test_any_metric_is_an_x_and_points_beyond_it_are_counted():
    run = [{"step": 0, "tokens": 0}, {"step": 1, "r": 5}]
    run += [{"step": 4, "tokens": 400, "r": 7}, {"step": 5, "r": 6}]
    with pytest.warns(rl.DataWarning, match="1 points .* left out"):
        plot = rl.learning_curve(run, "r", x="tokens")
    assert rows(plot)[["x", "y"]].to_numpy().tolist() == [[100, 5], [400, 7]]


def test_metrics_share_a_panel_for_one_run_and_not_for_several():
    run = {"a": [1, 2], "b": [3, 4]}
    assert set(rows(rl.learning_curve(run, ["a", "b"]))["panel"]) == {1}
    drawn = rows(rl.learning_curve({"x": run, "y": run}, "*"))
    assert drawn.groupby("panel")["metric"].first().tolist() == ["a", "b"]


def test_a_field_of_one_runs_keys_is_never_averaged():
    plot = rl.learning_curve({"r_hop": [1], "r_run": [3]}, "r_{env}", color=None)
    assert rows(plot).set_index("env")["y"].to_dict() == {"hop": 1, "run": 3}


def test_labels_rename_and_order_and_both_names_work():
    names = {"c": "Third", "a": "First"}
    for where in (["c", "a"], ["Third", "First"]):
        plot = rl.learning_curve(THREE, "reward", labels=names, where={"run": where})
        assert rows(plot)["series"].unique().tolist() == ["Third", "First"]
    figure = rl.learning_curve(THREE, "reward", labels=names).draw()
    assert legends(figure) == [["Third", "First", "b"]]


def test_runs_with_one_label_are_still_two_runs():
    drawn = rows(rl.learning_curve(THREE, "reward", labels={"a": "Ours", "b": "Ours"}))
    assert drawn[["series", "y", "n"]].iloc[0].tolist() == ["Ours", 1.5, 2]


def test_tasks_are_normalised_and_all_required():
    scores = rl.datasets.benchmark()
    options = {"center": "iqm", "task": "env", "interval": None}
    references = dict.fromkeys(scores["env"].unique(), (1, 3))
    raw = rows(rl.learning_curve(scores, "score", **options))
    scaled = rows(rl.learning_curve(scores, "score", normalize=references, **options))
    assert_close(scaled["y"], (raw["y"] - 1) / 2)
    task = scores["env"].iloc[0]
    lacking = scores[(scores["algo"] != "SAC") | (scores["env"] != task)]
    with pytest.raises(rl.InputError, match=f"'SAC' has no finite value on '{task}'"):
        rl.plot_data(rl.learning_curve(lacking, "score", **options))


def test_a_single_point_is_a_dot_at_a_whole_step():
    ax = rl.learning_curve(log(a={7: 0.5}), "reward").draw().axes[0]
    dots = [line.get_xydata().tolist() for line in ax.lines if line.get_marker() == "o"]
    assert dots == [[[7, 0.5]]]
    assert texts(ax.xaxis) == ["7"]


def test_the_users_frame_is_left_alone():
    before = SEEDS.copy()
    rl.learning_curve(SEEDS, "*", labels={"PPO": "Ours"}, x="train/entropy")
    pd.testing.assert_frame_equal(SEEDS, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": SEEDS.iloc[:0]}, "no points"),
        ({"data": "no/such/*.csv"}, r"no/such/\*\.csv"),
        ({"metric": "eval/rewrd"}, "Did you mean 'eval/reward'"),
        ({"color": "alg"}, "color='alg'.*Did you mean 'algo'"),
        ({"color": ["algo", "env"]}, "color= takes one column"),
        ({"facet": ["env", "value"]}, "facet='value'"),
        ({"x": "time"}, "needs a clock"),
        ({"x": "stpe"}, "Did you mean 'step'"),
        ({"smooth": 1.5}, "smooth=1.5"),
        ({"center": "mode"}, "'median'"),
        ({"interval": "ci"}, "'bootstrap'"),
        ({"level": 95}, "give 0.95"),
        ({"points": "blob"}, "points='blob'"),
        ({"labels": {"PP0": "x"}}, "Did you mean 'PPO'"),
        ({"where": {"env": "chess"}}, "chess"),
        ({"where": {"step": (0, 100)}}, "looks like a range"),
        ({"limits": (1, 0)}, "rising"),
        ({"metric": {"eval/reward": "R", "train/reward": "R"}}, "averaged together"),
        ({"metric": "*", "spread": "train/entropy"}, "which metric"),
        ({"spread": "train/entropy", "interval": "t"}, "Give one"),
        ({"normalize": {}}, "task="),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(arguments, message):
    with pytest.raises(rl.InputError, match=message):
        rl.learning_curve(**{"data": SEEDS, "metric": "eval/reward"} | arguments)


def test_real_seeds_with_the_task_in_the_key(real_logs):
    source = real_logs / "tensorboard/multiseed-td3/TD3"
    drawn = rows(
        rl.learning_curve(source, "step_rewards_{env}", color=None, facet="env")
    )
    counts = drawn.groupby("env", observed=True)["n"].agg(["max", "min"])
    assert counts.to_numpy().tolist() == [[3, 1], [3, 3], [3, 3]]


@figure_test
def test_seeds_that_end_early_and_break():
    runs = SEEDS[(SEEDS["metric"] == "train/reward") & (SEEDS["env"] == "countdown")]
    runs = runs[
        (runs["step"] < 130)
        | (runs["algo"] != "GRPO")
        | (runs["seed"].isin(["3", "4"]))
    ]
    runs = runs.assign(value=runs["value"].mask(runs["step"].between(60, 64)))
    return rl.learning_curve(runs, "train/reward", color="algo", smooth=0.8)


@figure_test
def test_more_series_than_colours():
    where = {"env": "arithmetic"}
    return rl.learning_curve(SEEDS, "eval/reward", color="run", where=where)


@figure_test
def test_metrics_by_task():
    metrics = ["eval/reward", "train/entropy"]
    return rl.learning_curve(SEEDS, metrics, color="algo", facet="env", center="iqm")


@pytest.mark.parametrize(
    ("better", "peaks"), [("auto", [3, 1]), ({"loss": "higher"}, [3, 3])]
)
def test_peaks_and_thresholds_know_which_way_is_better(better, peaks):
    run = {"acc": [2, 3, 1], "loss": [2, 3, 1]}
    plot = rl.learning_curve(run, {"acc": "A", "loss": "B"})
    plot += [rl.geom_peak(better), rl.geom_threshold(2.5, better=better)]
    assert rows(plot, "peak")["y"].tolist() == peaks
    assert rows(plot, "threshold")["x"].tolist() == [1, int(peaks[1] == 3)]


@pytest.mark.parametrize("unit", [1e-6, 1, 1e3, 1e9])
def test_value_labels_tell_apart_what_the_axis_does(unit):
    plot = rl.learning_curve(
        log(a=unit * np.array([4.20011, 4.20013, 4.2002])), "reward"
    )
    assert rows(plot + rl.geom_value(), "value")["label"].nunique() == 3
