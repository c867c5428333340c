"""Bars of scores, and scores against settings."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from scipy import stats

import rlgg as rl
from rlgg.testing import figure_test
from tests.drawn import assert_close, labels, rows, texts

SCORES = rl.final_scores(rl.datasets.seeds(), "eval/reward")


def grid(rates, batches=(32,)):
    index = pd.MultiIndex.from_product(
        [rates, batches, range(2)], names=["lr", "n", "seed"]
    )
    values = np.random.default_rng(0).uniform(size=len(index))
    return pd.DataFrame({"value": values}, index).reset_index()


def test_bars_intervals_and_values():
    plot = rl.score_bars(SCORES, by="algo", task="env")
    groups = SCORES.groupby(["algo", "env"], observed=True)["value"]
    top = groups.mean() + stats.t.ppf(0.975, 4) * groups.sem()
    assert_close(rows(plot)[["y", "ymax"]][:6], np.c_[groups.mean(), top])
    figure = plot.draw()
    assert [x.get_text() for x in labels(figure)] == [f"{v:.3f}" for v in groups.mean()]
    assert_close([x.anchor.y for x in labels(figure)], top)
    assert figure.axes[0].get_ylim()[0] == 0


def test_the_average_weighs_each_task_the_same():
    scores = {"a": {"hop": [1, 1, 1, 1], "run": [2, 4]}}
    plot = rl.score_bars(scores, by="algo", task="env", overall="All", values="{:.1f}")
    assert rows(plot, "value").sort_values("x")["label"].tolist() == [
        "2.0",
        "1.0",
        "3.0",
    ]
    assert "All is the mean of 6 runs over 2 tasks" in rl.describe(plot)


def test_tasks_are_not_pooled_in_silence():
    with pytest.warns(rl.DataWarning, match="differ in 'env'"):
        rl.describe(rl.score_bars(SCORES, by="algo", task=None))


@figure_test
def test_narrow_bars_turn_their_values_and_slant_their_names():
    scores = rl.final_scores(rl.datasets.benchmark(), "score")
    plot = rl.score_bars(
        scores,
        by="algo",
        task="env",
        overall="Average",
        labels={"hop": "HalfCheetah"},
    )
    plot += rl.theme_paper("neurips", width=0.75)
    assert rl.lint(plot) == []
    return plot


@pytest.mark.parametrize(
    ("rates", "places"),
    [
        ([1e-5, 1e-3, 1e-4], [-5, -4, -3]),
        ([0.1, 0.2, 0.4, 0.5], [0.1, 0.2, 0.4, 0.5]),
        ([0, 1e-4, 1e-3, 1e-2], [1, 2, 3, 4]),
        ([0, 5, 10], [0, 5, 10]),
        (["relu", "tanh"], [1, 2]),
    ],
)
def test_the_axis_suits_the_spacing_of_the_values(rates, places):
    scores = grid(rates)
    plot = rl.sensitivity_plot(scores, x="lr")
    assert_close(rows(plot)["y"], scores.groupby("lr")["value"].mean())
    assert_close(plot.draw().axes[0].get_xticks(), places)


def test_a_heatmap_has_each_cells_mean_in_a_readable_ink():
    scores = grid([1e-5, 1e-4], [8, 128, 32])
    plot = rl.sensitivity_plot(scores, x="lr", y="n") + p9.scale_fill_cmap("gray")
    means = scores.groupby(["n", "lr"])["value"].mean()
    assert_close(rows(plot)["value"][:6], means)
    ax = plot.draw().axes[0]
    assert [t.get_text() for t in ax.get_yticklabels()] == ["8", "32", "128"]
    inks = {t.get_text(): to_hex(t.get_color()) for t in ax.texts}
    assert (inks[f"{means.min():.3f}"], inks[f"{means.max():.3f}"]) == (
        "#ffffff",
        "#000000",
    )
    assert "1e−5" in texts(ax)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rl.score_bars(SCORES, by="alg"), "Did you mean 'algo'"),
        (lambda: rl.score_bars(SCORES, by="algo", task="algo"), "different columns"),
        (lambda: rl.score_bars(SCORES, task=None, overall="All"), "task="),
        (lambda: rl.score_bars(rl.datasets.seeds(), by="algo"), "final_scores first"),
        (lambda: rl.score_bars({"a": [1, np.inf]}, by="algo"), "infinite"),
        (lambda: rl.score_bars(SCORES.drop(columns="value"), by="algo"), "'value'"),
        (
            lambda: rl.sensitivity_plot(grid([1]), x="lr", y="n", interval="t"),
            "no band",
        ),
    ],
)
def test_bad_scores_are_explained(make, message):
    with pytest.raises(rl.InputError, match=message):
        make()


def test_a_limit_clips_intervals_and_drops_none():
    plot = rl.score_intervals(
        SCORES, by="algo", task="env", statistics="mean", reps=200
    )
    whole = rl.plot_data(plot)
    middle = whole["x"].median()
    clipped = plot + p9.xlim(middle, middle + 0.01)
    pd.testing.assert_frame_equal(rl.plot_data(clipped), whole)
    assert len(clipped.draw().axes[0].findobj(LineCollection)) == 3


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([1, 4, 16, np.inf], ["1", "4", "16", "∞"]),
        ([0.9, 0.99, 0.999, 1], ["0.9", "0.99", "0.999", "1"]),
        ([0, 1e6, 1e8, 1e10], ["0", "1M", "100M", "10B"]),
    ],
)
def test_settings_that_no_axis_spreads_out_are_spaced_evenly(values, ticks):
    (ax,) = rl.sensitivity_plot(grid(values), x="lr").draw().axes
    assert ax.get_xticks().tolist() == [1, 2, 3, 4]
    assert [label.get_text() for label in ax.get_xticklabels()] == ticks


def test_a_heatmaps_numbers_shrink_to_their_tiles_or_are_left_out():
    def heatmap(columns):
        plot = rl.sensitivity_plot(grid(range(columns)), x="lr", y="n")
        return plot + rl.theme_paper("icml")

    assert "overlap" not in str(rl.lint(heatmap(12)))
    with pytest.warns(rl.DataWarning, match="do not fit"):
        (ax,) = heatmap(20).draw().axes
    assert [text.get_visible() for text in ax.texts] == [False] * 20


def test_values_need_a_field_and_zero_has_no_sign():
    with pytest.raises(rl.InputError, match="cannot format"):
        rl.score_bars({"a": [1]}, by="algo", values="%.2f")
    plot = rl.score_bars({"a": [-1e-9], "b": [0.5], "c": [0.5]}, by="algo")
    assert rows(plot, "value")["label"][0] == "0.000"


def test_a_level_that_no_interval_takes_gets_a_warning():
    plot = rl.score_bars({"a": [1, 2, 3]}, interval="sd", level=0.9)
    with pytest.warns(rl.DataWarning, match="level=0.9 changes nothing"):
        rl.describe(plot)


def test_a_figure_grows_for_the_names_down_its_side():
    scores = {"a": {f"Game {n}": [n + 1] for n in range(26)}}
    plot = rl.score_bars(scores, by="algo", task="game") + p9.coord_flip()
    assert rl.lint(plot + rl.theme_paper("icml")) == []


def test_an_event_on_an_evenly_spaced_axis_stands_at_its_value():
    plot = rl.sensitivity_plot(grid([0, 1e-4, 1e-3, 1e-2]), x="lr")
    assert rows(plot + rl.geom_event(1e-3), "event")["x"].tolist() == [3]
    span = rows(plot + rl.geom_span(0, 5.5e-3), "span")
    assert_close(span[["x", "xend"]], [[1, 3.5]])
    with pytest.raises(rl.InputError, match="Give one within"):
        rl.plot_data(plot + rl.geom_event(3))


@pytest.mark.filterwarnings("ignore:Scale for 'x' is already present")
@pytest.mark.parametrize(
    ("part", "message"),
    [(p9.coord_cartesian(xlim=(0, 1)), "zoomed"), (p9.xlim(1, 5), "holds names")],
)
def test_a_heatmaps_axis_takes_no_numbers(part, message):
    with pytest.raises(rl.InputError, match=message):
        rl.plot_data(rl.sensitivity_plot(grid([1, 10]), x="lr", y="n") + part)


@pytest.mark.parametrize("center", ["mean", "median", "iqm"])
@pytest.mark.parametrize("interval", ["auto", "se"])
def test_bars_have_the_intervals_of_the_table(center, interval):
    scores = {"a": [0.5, 0.62, 0.58, 0.91, 0.66], "b": [0.1, 0.2, 0.4]}
    bars = rows(rl.score_bars(scores, center=center, interval=interval))[:2]
    table = rl.score_table(scores, statistics=center, interval=interval).frame
    assert_close(bars[["y", "ymin", "ymax"]], table[["estimate", "low", "high"]])


def test_the_survivors_of_a_nan_get_no_bar():
    with pytest.warns(rl.DataWarning, match="not a finite number for 'b'"):
        plot = rl.score_bars({"a": [1, 2], "b": [9, np.nan]})
    assert set(rows(plot)["series"]) == {"a"}
    assert "a NaN score leaves no mean for 'b'" in rl.describe(plot)


def test_many_bars_lose_a_digit_that_their_error_bars_dwarf():
    def first_value(count, spread):
        scores = {f"m{n}": [0.634 - spread, 0.634 + spread] for n in range(count)}
        return rows(rl.score_bars(scores, interval="range"), "value")["label"].iloc[0]

    assert first_value(9, 0.1) == "0.63"
    assert first_value(9, 0.001) == first_value(3, 0.1) == "0.634"


def test_a_stray_run_that_gets_a_heatmap_of_its_own_is_named():
    scores = pd.DataFrame({"lr": [1, 1, 2, 2, 1], "beta": [1, 2, 1, 2, 1], "value": 1})
    scores["model"] = ["7B"] * 4 + ["1B"]
    with pytest.warns(rl.DataWarning, match="'1B' has under half"):
        rl.sensitivity_plot(scores, x="lr", y="beta")


def test_a_dict_of_columns_is_not_taken_for_methods_and_their_scores():
    with pytest.raises(rl.InputError, match="needs a DataFrame"):
        rl.sensitivity_plot({"lr": [0.1, 0.2], "value": [1, 2]}, x="lr")
