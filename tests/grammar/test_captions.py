"""Captions and marks say what was done, also where the data is irregular."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from plotnine import aes, ggplot
from scipy import stats

import rlgg as rl
from tests.drawn import assert_close, lines, log, rows

VALUES = np.random.default_rng(1).normal(size=(3, 8))
SAMPLES = pd.DataFrame({"step": np.repeat([0, 1, 2], 8), "reward": VALUES.ravel()})


def test_runs_are_counted_at_a_point():
    table = pd.DataFrame({"lr": np.repeat([1, 2, 3], 3), "value": np.arange(9.0)})
    plot = (
        ggplot(table.assign(run=list("abcdefghi")), aes("lr", "value"))
        + rl.geom_curve()
    )
    assert rl.describe(plot) == "Mean of 3 runs with a 95% t interval."
    assert rows(plot)["y"].tolist() == [1, 4, 7]
    in_turn = log(a={0: 1, 1: 1}, b={2: 2, 3: 2})
    assert "runs" not in rl.describe(rl.learning_curve(in_turn, "reward", color=None))


def test_a_run_that_is_scored_on_two_tasks_is_one_run():
    run = {"eval/a/acc": [0.1, 0.2], "eval/b/acc": [0.3, 0.4]}
    plot = rl.learning_curve(run, "eval/{bench}/acc", task="bench")
    assert rl.describe(plot) == "Mean over 2 tasks."
    assert rows(plot)["ymin"].isna().all()
    runs = {"x": run, "y": run}
    both = rl.learning_curve(runs, "eval/{bench}/acc", task="bench", color=None)
    assert rl.describe(both).startswith("Mean of 2 runs over 2 tasks with")


def test_values_that_share_a_step_are_counted():
    assert (
        rl.describe(rl.learning_curve(SAMPLES, "reward"))
        == "Mean of 8 values at each step."
    )
    seeds = rl.learning_curve({"a": SAMPLES, "b": SAMPLES[1:]}, "reward", color=None)
    assert "a run's 7 to 8 values at one step are averaged first" in rl.describe(seeds)


def test_one_runs_samples_take_an_interval_and_a_centre():
    plot = rl.learning_curve(SAMPLES[:-2], "reward", interval="t")
    groups = SAMPLES[:-2].groupby("step")["reward"]
    half = stats.t.ppf(0.975, groups.count() - 1) * groups.sem()
    assert_close(rows(plot)[["ymax", "n"]], np.c_[groups.mean() + half, [8, 8, 6]])
    assert (
        rl.describe(plot) == "Mean of 6 to 8 values at each step with a 95% t interval."
    )
    median = rl.learning_curve(SAMPLES, "reward", center="median", interval=None)
    assert_close(rows(median)["y"], np.median(VALUES, axis=1))


def test_an_interval_that_cannot_be_drawn_is_not_passed_over():
    assert "no interval" in rl.describe(
        rl.learning_curve(log(a=[1, 2]), "reward", interval="t")
    )
    with pytest.warns(rl.DataWarning, match="color=None"):
        rl.describe(rl.learning_curve(log(a=[1, 2], b=[2, 3]), "reward", interval="t"))


def test_an_x_that_goes_back_is_drawn_in_training_order():
    first = {"acc": [0.2, 0.5, 0.7, 0.8], "len": [150, 130, 150, 120]}
    second = {"acc": [0.4, 0.5, 0.9, 1.0], "len": [110, 120, 130, 140]}
    plot = rl.learning_curve(first, "acc", x="len") + rl.geom_threshold(0.5)
    assert rows(plot)[["x", "y"]].values.T.tolist() == [first["len"], first["acc"]]
    assert rows(plot, "threshold")["x"].tolist() == [130]
    assert list(lines(plot.draw())["run"].get_xdata()) == first["len"]
    both = rl.learning_curve({"a": first, "b": second}, "acc", x="len", color=None)
    expected = [[130, 125, 140, 130], [0.3, 0.5, 0.8, 0.9], [0.4, 0.5, 0.9, 1]]
    assert_close(rows(both)[["x", "y", "ymax"]].T, expected)
    assert "order of training" in rl.describe(both)
    with pytest.warns(rl.DataWarning, match="order of x"):
        rl.describe(rl.component_split(first, ["acc"], x="len"))
    with pytest.warns(rl.DataWarning, match="unlike geom_path"):
        rl.describe(plot + rl.stat_curve())


def test_a_long_path_is_thinned_and_keeps_its_extremes():
    turns = np.linspace(0, 20, 50_000)
    run = {"x": turns * np.cos(turns), "y": turns * np.sin(turns)}
    line = lines(rl.learning_curve(run, "y", x="x").draw())["run"]
    assert len(line.get_xdata()) < 5000
    assert (line.get_xdata().min(), line.get_ydata().max()) == (
        min(run["x"]),
        max(run["y"]),
    )


@pytest.mark.parametrize("smooth", [None, 3])
@pytest.mark.parametrize("kind", ["stack", "lines"])
def test_a_term_logged_now_and_then_is_not_invented(kind, smooth):
    records = [{"step": s, "gen": 10, "total": 11} for s in range(11)]
    for record in records[::5]:
        record.update(test=50, total=61)
    plot = rl.component_split(
        records, ["gen", "test"], total="total", kind=kind, smooth=smooth
    )
    drawn = rows(plot, "component").dropna(subset="y")
    assert drawn.query("series == 'test'")["x"].tolist() == [0, 5, 10]
    assert_close(drawn.query("series == 'Remainder'")["y"], [1] * 11)
    assert "Test counts only at the steps that logged it" in rl.describe(plot)


def test_terms_at_different_steps_are_interpolated_and_that_is_said():
    records = [{"step": s, "ab"[s % 2]: s} for s in range(8)]
    plot = rl.component_split(records, ["a", "b"], kind="stack")
    assert_close(rows(plot, "component").query("x == 3")["ymax"], [3, 6])
    assert "interpolated" in rl.describe(plot)


def test_the_x_axis_ends_with_the_line():
    run = {"a/acc": [1.0] * 100, "b/acc": [1.0] * 10}
    assert (
        rl.learning_curve(run, "{task}/acc", task="task").draw().axes[0].get_xlim()[1]
        < 10
    )


def test_plot_data_has_colours_and_what_they_show():
    table = pd.DataFrame({"x": [1, 2], "y": 1, "z": [10, 1000], "color": "left"})
    heat = ggplot(table, aes("x", "y", fill="z")) + p9.geom_tile()
    heat += p9.scale_fill_gradient(low="black", high="white", trans="log10")
    assert_close(rl.plot_data(heat)["value"], [10, 1000])
    assert rl.plot_data(heat)["color"].tolist() == ["#000000", "#ffffff"]
    faceted = rl.plot_data(heat + p9.facet_wrap("color"))
    assert faceted[["color", "color (drawn)"]].values[0].tolist() == ["left", "#000000"]


def test_an_identifier_becomes_a_number_for_a_continuous_scale():
    runs = log(**{rate: [1, 2] for rate in ("1e-5", "1e-4", "1e-3")})
    chart = rl.learning_curve(
        runs.assign(lr=runs["run"], algo="ppo"), "reward", color="lr"
    )
    drawn = rows(chart + p9.scale_color_cmap("gray", trans="log10")).query("x == 0")
    assert_close(drawn["value"], [1e-5, 1e-4, 1e-3])
    assert drawn["color"].tolist() == ["#000000", "#808080", "#ffffff"]
    with pytest.raises(rl.InputError, match="needs numbers, but 'algo' holds 'ppo'"):
        rl.plot_data(chart + aes(color="algo") + p9.scale_color_cmap())


def test_a_value_beyond_any_axis_is_refused():
    with pytest.raises(rl.InputError, match="an axis ends at"):
        rl.learning_curve({"loss": [1.0, 1.7e308]}, "loss").draw()


def test_a_column_of_problems_does_not_split_a_run():
    samples = SAMPLES.assign(qid=list("abcdefgh") * 3)
    assert rl.describe(rl.learning_curve(samples, "reward")).startswith(
        "Mean of 8 values"
    )


def test_only_a_step_is_called_one():
    plot = rl.learning_curve(log(a={0: 0, 2000: 1}), "reward") + rl.geom_threshold(1)
    assert "step 2,000" in set(rows(plot, "threshold")["label"])
    assert "at 2" in set(rows(plot + aes(x="step / 1000"), "threshold")["label"])


def test_a_symlog_axis_has_true_labels():
    plot = rl.learning_curve(log(a={0: 0, 2e6: 1}), "reward") + p9.scale_x_symlog()
    ticks = [text.get_text() for text in plot.draw().axes[0].get_xticklabels()]
    assert ticks == ["0", "10", "100", "1k", "10k", "100k", "1M"]


def test_a_run_with_no_finite_x_is_named():
    table = pd.DataFrame({"x": [1, 2, np.inf], "y": 1, "run": list("abc")})
    plot = ggplot(table, aes("x", "y")) + rl.stat_curve() + rl.geom_peak()
    with pytest.warns(rl.DataWarning, match="'c', so it is left out"):
        assert rows(plot)["x"].tolist() == [1, 2]


def test_a_tag_over_several_plots_is_not_given_the_first_ones_method():
    runs = log(a=[1, 2, 3])
    a, b, c = (rl.learning_curve(runs, "reward", smooth=n) for n in (2, 3, 4))
    assert rl.describe(rl.compose([a | b, c], tags="a")) == (
        "(a) plot 1: centred mean of 2 points. (a) plot 2: centred mean of 3 points. "
        "(b): centred mean of 4 points."
    )


def test_a_layer_kept_to_one_panel_by_its_data_names_that_panel():
    runs = rl.datasets.seeds().query("metric == 'eval/reward'")
    both = pd.concat([runs.assign(part="Average"), runs.assign(part="Rest")])
    plot = ggplot(both, aes("step", "value", color="algo")) + p9.facet_wrap("part")
    plot += p9.geom_blank()
    plot += rl.geom_curve(data=runs.assign(part="Average"), task="env")
    assert rl.describe(plot).startswith("Average is the mean of")


def seeds_in_panels():
    table = pd.DataFrame({"run": list("aabb"), "x": [0, 1] * 2, "y": [1, 2, 3, 4]})
    table = table.assign(seed=[0, 0, 1, 1], is_old=[True, True, False, False])
    return p9.ggplot(table, aes("x", "y")) + p9.facet_wrap("run")


@pytest.mark.parametrize(
    "where", [{"seed": lambda seed: seed != 0}, {"is_old": lambda old: ~old}]
)
def test_a_layers_where_tests_only_the_values_that_runs_have(where):
    plot = seeds_in_panels() + rl.geom_curve() + rl.geom_reference(2, where=where)
    assert rows(plot, "reference")["run"].tolist() == ["b"]


def test_a_layers_where_refuses_each_number_that_no_run_has():
    with pytest.raises(rl.InputError, match="9, which matches nothing in 'seed'"):
        rl.plot_data(seeds_in_panels() + rl.geom_curve(where={"seed": [0, 9]}))


def test_a_layers_where_takes_any_spelling_of_a_number():
    runs = log(a=[1, 2], b=[3, 4])
    runs["lr"] = runs["run"].map({"a": "0.0001", "b": "0.01"})
    plot = rl.learning_curve(runs, "reward", color="lr")
    peaks = rows(plot + rl.geom_peak(where={"lr": "1e-4"}), "peak")
    assert peaks["y"].tolist() == [2]
