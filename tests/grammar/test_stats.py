"""rlgg's statistics under stock geoms, and a user's own."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from plotnine import aes, after_stat, ggplot
from scipy import stats

import rlgg as rl
from tests.drawn import assert_close, dashes, labels, log, rows, texts

SCORES = pd.DataFrame(
    {
        "env": np.repeat(["walk", "hop"], 10),
        "algo": np.tile(np.repeat(["a", "b"], 5), 2),
        "run": [f"r{i}" for i in range(20)],
        "value": np.random.default_rng(0).uniform(1, 100, 20),
    }
)
BY_TASK = ggplot(SCORES, aes("env", "value", color="algo"))
GROUPS = SCORES.groupby(["algo", "env"])["value"]
RUNS = log(a=[1, 2, 9], b=[3, 6, 11]).assign(algo="ppo")
WITH_INTERVAL = ("pointrange", "errorbar", "linerange", "crossbar", "ribbon", "smooth")
CHART = rl.learning_curve(RUNS, "reward", color="algo")


class stat_last(rl.Stat):
    caption = "dots mark the ends."

    def compute_series(self, curve, runs):
        return curve.tail(1).assign(spread=runs.groupby("run").y.last().std())


@pytest.mark.parametrize(
    "geom",
    ["line", "point", "col", "area", "step", *WITH_INTERVAL],
)
def test_any_geom_gets_the_mean_and_its_interval(geom):
    plot = BY_TASK + rl.stat_curve(geom=geom, position=p9.position_dodge(0.5))
    drawn = rows(plot)
    half = stats.t.ppf(0.975, 4) * GROUPS.sem()
    assert_close(drawn[["y", "ymax"]], np.c_[GROUPS.mean(), GROUPS.mean() + half])
    assert (
        drawn[["x", "n", "label"]].values.tolist()
        == [[1, 5, "hop"], [2, 5, "walk"]] * 2
    )
    assert ("interval" in rl.describe(plot)) == (geom in WITH_INTERVAL)


@settings(max_examples=10)
@given(
    st.lists(
        st.lists(st.floats(-50, 50), min_size=1, max_size=6), min_size=1, max_size=6
    ),
    st.sampled_from([p9.scale_y_log10(), p9.ylim(0, 1), p9.scale_y_reverse()]),
    st.sampled_from(["mean", "median"]),
)
def test_no_scale_makes_it_differ_from_geom_curve(values, scale, center):
    plot = ggplot(
        log(**{f"r{i}": v for i, v in enumerate(values)}), aes("step", "value")
    )
    columns = ["x", "y", "ymin", "ymax", "n"]
    stock = plot + rl.stat_curve(geom="pointrange", center=center, smooth=0.5) + scale
    ours = plot + rl.geom_curve(center=center, smooth=0.5)
    assert_close(rows(stock)[columns], rows(ours)[columns])


def test_a_dodge_moves_the_marks_and_what_measures_them():
    dodge = p9.position_dodge(0.4)
    for layer in (
        rl.stat_curve(geom="point", position=dodge),
        rl.geom_curve(position=dodge),
    ):
        plot = BY_TASK + layer + rl.geom_peak()
        best = GROUPS.mean().unstack().to_numpy().argmax(axis=1) + 1
        assert rows(plot, "peak")["x"].tolist() == list(best)
        peaks = [x for x in plot.draw().axes[0].lines if x.get_marker() == "D"]
        assert_close(
            [peak.get_xdata()[0] for peak in peaks], best + np.array([-0.1, 0.1])
        )


def test_a_limit_clips_a_stock_geom_and_drops_none_of_it():
    plot = CHART + rl.stat_curve(geom="linerange") + p9.ylim(2, 10)
    *_, ranges = plot.draw().axes[0].collections
    assert [list(s[:, 1]) for s in ranges.get_segments()] == [[1, 3], [2, 6], [9, 11]]


def test_a_lone_run_keeps_its_point_without_an_interval():
    plot = ggplot(SCORES[4:7], aes("algo", "value")) + rl.stat_curve(geom="pointrange")
    *_, points = plot.draw().axes[0].collections
    assert sum(len(c.get_offsets()) for c in points.axes.collections[1::2]) == 2
    assert rl.describe(plot) == "Mean of 1 to 2 runs with a 95% t interval."


def test_rows_serve_as_runs_where_there_is_no_run_column():
    plot = ggplot(SCORES.drop(columns="run"), aes("env", "value", color="algo"))
    drawn = rows(plot + rl.stat_curve(geom="errorbar", interval="sd"))
    assert_close(drawn["ymax"], GROUPS.mean() + GROUPS.std())
    assert set(drawn["n"]) == {5}


def test_nothing_is_interpolated_between_categories():
    table = pd.DataFrame(
        {"run": list("aaabb"), "env": list("xyzxz"), "value": [1, 1, 1, 5, 5]}
    )
    plot = ggplot(table, aes("env", "value")) + rl.geom_curve()
    assert rows(plot)[["y", "n"]].values.tolist() == [[3, 2], [1, 1], [3, 2]]
    reordered = rows(plot + p9.scale_x_discrete(limits=["y", "x"]))
    assert reordered[["x", "y", "label"]].values.tolist() == [[1, 1, "y"], [2, 3, "x"]]


def test_a_bootstrap_at_a_category_resamples_its_own_runs():
    together = rows(BY_TASK + rl.stat_curve(interval="bootstrap"))
    alone = rows(BY_TASK + rl.stat_curve(interval="bootstrap", where={"env": "hop"}))
    assert_close(together.query("label == 'hop'")["ymin"], alone["ymin"])


def test_after_stat_reaches_any_aesthetic():
    plot = CHART + rl.stat_curve(
        aes(y=after_stat("ymax"), label=after_stat("n")), geom="text"
    )
    drawn = plot.draw().axes[0].texts
    assert [(t.get_text(), t.get_position()[1]) for t in drawn] == [
        ("2", 3),
        ("2", 6),
        ("2", 11),
    ]
    assert rl.describe(plot) == "Mean of 2 runs with their range."


def test_geom_curve_takes_after_stat_for_a_whole_line_and_else_says_what_to_write():
    plot = ggplot(RUNS, aes("step", "value"))
    assert set(rows(plot + rl.geom_curve(aes(color=after_stat("n"))))["value"]) == {2}
    with pytest.warns(rl.DataWarning, match=r"stat_curve\(aes\(color=after_stat\('y'"):
        rl.plot_data(plot + rl.geom_curve(aes(color=after_stat("y"))))


def test_roles_and_measuring_layers_apply_to_stock_lines():
    plot = ggplot(RUNS, aes("step", "value", color="run")) + rl.stat_curve()
    plot += [rl.stat_curve(geom="point"), rl.geom_threshold(6), rl.theme_rl()]
    plot += rl.scale_role({"a": "historical", "b": "ours"})
    assert rows(plot, "threshold")["x"].tolist() == [2, 1]
    first, second, *_ = plot.draw().axes[0].lines
    assert [to_hex(x.get_color()) for x in (first, second)] == ["#858c96", "#0072b2"]
    assert dashes(first) != dashes(second)


def test_a_stock_geom_may_name_the_stat():
    plot = CHART + p9.geom_point(stat=rl.stat_curve(center=np.max))
    assert rows(plot)["y"].tolist() == [2, 4, 10, 3, 6, 11]
    with pytest.raises(rl.InputError, match=r"write stat_curve\(geom="):
        (
            ggplot(RUNS, aes("step", "value")) + p9.geom_point(stat=rl.stat_curve())
        ).draw()


def test_a_users_stat_sees_the_drawn_line_and_the_raw_runs():
    smoothed = rl.learning_curve(RUNS, "reward", color="algo", smooth=3)
    plot = smoothed + stat_last(
        aes(size=after_stat("spread"), label="algo"), geom="text"
    )
    last = rows(plot + p9.scale_y_log10(), "last")
    assert last[["series", "x", "y", "n", "label"]].values.tolist() == [
        ["ppo", 2, 7, 2, "ppo"]
    ]
    assert last["color"].tolist() == ["#0072b2"]
    assert rl.describe(plot).endswith("3 points; dots mark the ends.")
    spread = stat_last(aes(y=after_stat("spread")))
    assert_close(rows(smoothed + spread, "last")["y"], [np.std([9, 11], ddof=1)])


def test_a_users_stat_with_no_curve_layer_gets_the_runs_mean():
    plot = ggplot(RUNS, aes("step", "value")) + stat_last() + p9.facet_wrap("algo")
    assert rows(plot, "last")[["y", "ymin", "algo"]].values.tolist() == [[10, 9, "ppo"]]
    assert rl.describe(plot) == "Dots mark the ends."
    split = CHART + stat_last(aes(shape="run"))
    assert rows(split, "last")["y"].tolist() == [9, 11]


def test_a_users_stat_has_parameters_and_may_draw_nothing():
    class stat_above(rl.Stat):
        DEFAULT_PARAMS = {"score": 0, "geom": "text"}  # noqa: RUF012

        def compute_series(self, curve, runs):
            return curve[curve.y > self.params["score"]].assign(label="high")

    assert texts((CHART + stat_above(score=3)).draw().axes[0]).count("high") == 2
    assert "high" not in texts((CHART + stat_above(score=99)).draw())


def test_a_users_stat_cannot_change_what_others_see():
    class stat_careless(rl.Stat):
        def compute_series(self, curve, runs):
            curve["y"] *= 0
            runs.loc[:, "y"] = 0.0
            return curve

    plot = CHART + stat_careless() + rl.geom_peak() + rl.geom_stability()
    assert rows(plot, "peak")["y"].tolist() == [10]
    assert_close(rows(plot, "stability")["y"], [16 / 3])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rl.stat_curve(geom="dot"), "not one of plotnine's geoms"),
        (lambda: rl.stat_curve(smoth=3), "Did you mean 'smooth'"),
        (lambda: rl.stat_curve(interval="runs"), "group='run'"),
        (lambda: rl.stat_curve(geom="text"), "needs label"),
        (lambda: rl.stat_curve(aes(size=after_stat("m"))), "after_stat"),
        (lambda: rl.stat_curve(aes(label="value"), geom="text"), r"after_stat\('y'"),
        (lambda: rl.Stat(), "has no compute_series"),
        (lambda: rl.geom_curve(position="fill"), "kind='share'"),
    ],
)
def test_a_mistake_is_explained(make, message):
    with pytest.raises(rl.InputError, match=message):
        rl.plot_data(CHART + make())


def test_fill_colours_the_band_alone():
    ax = (ggplot(RUNS, aes("step", "value")) + rl.geom_curve(fill="red")).draw().axes[0]
    assert to_hex(ax.collections[0].get_facecolor()[0]) == "#ff0000"
    assert to_hex(ax.lines[0].get_color()) == "#0072b2"


@pytest.mark.parametrize("flip", [None, p9.coord_flip()])
def test_values_stand_at_the_ends_of_stock_bars(flip):
    means = GROUPS.mean().reset_index()
    plot = ggplot(means, aes("env", "value", fill="algo")) + p9.geom_col(
        position="dodge"
    )
    drawn = labels((plot + rl.geom_value() + flip + rl.theme_rl()).draw())
    ends = np.array([(label.anchor.x, label.anchor.y) for label in drawn])
    expected = np.c_[[0.775, 1.775, 1.225, 2.225], means["value"]]
    assert_close(ends[:, ::-1] if flip else ends, expected)


def test_a_geoms_own_parameters_reach_it():
    text = stat_last(geom="text", label="end", nudge_x=0.5, nudge_y=-1)
    assert (CHART + text).draw().axes[0].texts[0].get_position() == (2.5, 9)


def test_categories_with_no_finite_value_leave_an_empty_panel():
    plot = ggplot(SCORES.assign(value=np.nan), aes("env", "value"))
    with pytest.warns(rl.DataWarning, match="No value is finite"):
        figure = (plot + rl.stat_curve(geom="col") + rl.geom_value()).draw()
    assert {"hop", "walk"} <= set(texts(figure))


def test_a_users_stat_follows_curves_that_an_expression_colours():
    plot = ggplot(
        RUNS.assign(k=[1, 1, 1, 2, 2, 2]), aes("step", "value", color="factor(k)")
    )
    drawn = rl.plot_data(plot + rl.geom_curve() + stat_last()).query("x == 2")
    assert drawn["color"].tolist() == ["#0072b2", "#d55e00"] * 2


def test_true_and_false_are_categories_and_a_missing_one_is_counted():
    plot = (
        ggplot(SCORES, aes("algo == 'a'", "value")) + p9.geom_point() + rl.stat_curve()
    )
    assert set(rl.plot_data(plot)["x"]) == {1, 2}
    gaps = SCORES.assign(env=SCORES["env"].mask(SCORES.index < 3))
    with pytest.warns(rl.DataWarning, match="3 rows that have no 'env'"):
        rl.describe(ggplot(gaps, aes("env", "value")) + rl.stat_curve())


def test_where_knows_an_identifier_that_a_scale_has_made_a_number():
    runs = log(a=[1, 2], b=[3, 4])
    runs["lr"] = runs["run"].map({"a": "1e-4", "b": "1e-3"})
    plot = rl.learning_curve(runs, "reward", color="lr") + p9.scale_color_cmap()
    assert rows(plot + rl.geom_peak(where={"lr": "1e-4"}), "peak")["y"].tolist() == [2]
    dots = rl.stat_curve(geom="point", where={"lr": "1e-3"})
    assert rows(plot + dots)["y"].tolist()[4:] == [3, 4]


def test_a_look_that_a_stat_returns_goes_through_no_scale():
    class stat_red(rl.Stat):
        def compute_series(self, curve, runs):
            return curve.tail(1).assign(color="red")

    plot = rl.learning_curve(log(a=[1, 2], b=[3, 4]), "reward") + stat_red()
    assert rows(plot, "red")["color"].tolist() == ["#ff0000"] * 2
    figure = plot.draw()
    assert figure.axes[0].collections[-1].get_facecolor()[0].tolist() == [1, 0, 0, 1]
    assert "red" not in texts(figure)


def test_a_stat_draws_a_line_from_its_slope():
    class stat_trend(rl.Stat):
        def compute_series(self, curve, runs):
            return pd.DataFrame({"slope": [2], "intercept": [1]})

    plot = rl.learning_curve(log(a=[1, 3]), "reward") + stat_trend(geom="abline")
    (line,) = plot.draw().axes[0].collections[-1].get_segments()
    assert_close(line[:, 1], 2 * line[:, 0] + 1)


def test_a_rule_takes_the_mean_of_the_plot_s_y():
    rule = rl.stat_curve(aes(yintercept=after_stat("y")), geom="hline")
    figure = (ggplot(SCORES, aes("algo", "value")) + rule).draw()
    heights = [s[0, 1] for c in figure.axes[0].collections for s in c.get_segments()]
    assert_close(heights, SCORES.groupby("algo")["value"].mean())


@pytest.mark.parametrize("geom", ["violin", "dotplot", "histogram"])
def test_a_geom_of_distributions_is_refused(geom):
    with pytest.raises(rl.InputError, match=f"Add geom_{geom}"):
        rl.stat_curve(geom=geom)


def test_what_a_curve_cannot_do_is_said():
    plot = rl.learning_curve(log(a=[1, 3]), "reward") + p9.aes(weight="step")
    with pytest.warns(rl.DataWarning, match="same weight"):
        rl.plot_data(plot)
    scores = pd.DataFrame({"lr": [1, 2], "n": [1, 1], "value": [0.1, 0.2]})
    with pytest.raises(rl.InputError, match="y axis holds names"):
        rl.plot_data(rl.sensitivity_plot(scores, x="lr", y="n") + rl.geom_peak())


def test_stock_points_take_the_marker_of_their_role():
    plot = p9.ggplot(log(a=[1], b=[2]), p9.aes("step", "value", color="run"))
    plot += [rl.stat_curve(geom="point"), rl.scale_role({"a": {"marker": "^"}})]
    paths = [points.get_paths()[0] for points in plot.draw().axes[0].collections]
    assert min(len(path.vertices) for path in paths) == 4


def test_a_colour_may_mix_numbers_and_words():
    table = pd.DataFrame({"step": 1, "value": [1, 2], "entropy": ["auto", 0.2]})
    plot = ggplot(table, aes("step", "value", color="entropy")) + rl.geom_curve()
    assert rows(plot)["series"].tolist() == ["0.2", "auto"]
