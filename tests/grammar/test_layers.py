import numpy as np
import pandas as pd
import pytest
from plotnine import aes, facet_wrap, geom_line, ggplot, scale_y_log10, xlim

import rlgg as rl
from rlgg.testing import figure_test
from tests.drawn import assert_close, colors, dashes, labels, legends, lines, log, rows

RUNS = log(fast=[0.1, 0.4, 0.9, 0.7], slow=[0.1, 0.2, 0.3, 0.3])
CHART = rl.learning_curve(RUNS, "reward")
PLAIN = ggplot(RUNS, aes("step", "value", color="run")) + geom_line()
either_plot = pytest.mark.parametrize("plot", [CHART, PLAIN], ids=["chart", "plain"])


def drawn(plot, layer, columns):
    """A layer's rows, once the plot has been drawn with each of their labels."""
    found = rows(plot, layer)
    assert set(found["label"].dropna()) <= {
        t.get_text() for t in labels(plot.draw())
    } | {"not reached"}
    return found[columns].astype(object).where(found.notna(), None).to_numpy().tolist()


@either_plot
def test_threshold(plot):
    assert drawn(
        plot + rl.geom_threshold(0.4), "threshold", ["series", "x", "y", "label"]
    ) == [
        ["fast", 1, 0.4, "step 1"],
        ["slow", None, 0.4, "not reached"],
    ]


def test_a_threshold_that_no_series_reaches_says_so_once():
    plot = CHART + rl.geom_threshold(1, label="")
    assert [label.get_text() for label in labels(plot.draw())] == ["not reached"]
    assert rows(plot, "threshold")["series"].tolist() == ["fast", "slow"]


def test_where_refuses_a_number_that_no_run_has():
    plot = ggplot(RUNS.assign(lr=0.1), aes("step", "value", color="run"))
    with pytest.raises(rl.InputError, match="matches nothing in 'lr'"):
        rl.plot_data(plot + rl.geom_curve(where={"lr": 0.2}))


def test_a_threshold_measures_the_strong_line_in_any_order_of_layers():
    plot = ggplot(log(a=[0, 9, 0, 6, 6, 6]), aes("step", "value"))
    parts = [rl.geom_curve(smooth=3), rl.geom_threshold(6), scale_y_log10()]
    for order in (parts, parts[::-1]):
        assert rows(plot + order, "threshold")["x"].tolist() == [4]
    assert rows(plot + rl.geom_threshold(6), "threshold")["x"].tolist() == [1]


def test_a_threshold_where_lower_is_better_on_a_long_run():
    plot = rl.learning_curve(log(a={0: 3, 1_500_000: 1, 2_000_000: 0}), "reward")
    assert (
        rows(plot + rl.geom_threshold(1, better="lower"), "threshold")["label"][0]
        == "step 1.5M"
    )


@either_plot
def test_reference_event_and_span(plot):
    plot = plot + [
        rl.geom_reference(2, "goal"),
        rl.geom_event(1, "then"),
        rl.geom_span(1, 2, "odd"),
    ]
    assert drawn(plot, "reference", ["y", "label"]) == [[2, "goal"]]
    assert drawn(plot, "event", ["x", "label"]) == [[1, "then"]]
    assert drawn(plot, "span", ["x", "xend", "label"]) == [[1, 2, "odd"]]
    assert plot.draw().axes[0].get_ylim()[1] > 2


def test_annotations_from_a_table_keep_to_their_panels():
    table = pd.DataFrame(
        {"run": ["fast", "slow"], "best": [0.9, 0.3], "text": ["A", "B"]}
    )
    plot = (
        CHART
        + facet_wrap("run")
        + rl.geom_reference(aes(y="best", label="text"), data=table)
    )
    assert drawn(plot, "reference", ["run", "y", "label"]) == [
        ["fast", 0.9, "A"],
        ["slow", 0.3, "B"],
    ]


@either_plot
def test_stability_uses_the_population_deviation_of_a_range(plot):
    found = rows(plot + rl.geom_stability(1, 3, k=3), "stability").iloc[0]
    mean, half = 2 / 3, 3 * np.std([0.4, 0.9, 0.7])
    assert_close(
        found[["x", "xend", "y", "ymin", "ymax"]],
        [1, 3, mean, mean - half, mean + half],
    )
    assert found["label"] == "0.667 ± 0.616 (3σ)"


def test_stability_ignores_smoothing_and_warns_of_an_empty_range():
    smoothed = rl.learning_curve(RUNS, "reward", smooth=0.9)
    both = [rows(plot + rl.geom_stability(), "stability") for plot in (smoothed, CHART)]
    pd.testing.assert_frame_equal(*both)
    with pytest.warns(rl.DataWarning, match="fewer than two"):
        assert rows(CHART + rl.geom_stability(start=50), "stability").empty


@either_plot
def test_peak_value_and_end_label(plot):
    assert drawn(plot + rl.geom_peak(), "peak", ["x", "y"]) == [[2, 0.9], [2, 0.3]]
    values = plot + rl.geom_value(where={"run": "fast"})
    assert drawn(values, "value", ["label"]) == [
        ["0.100"],
        ["0.400"],
        ["0.900"],
        ["0.700"],
    ]
    ends = drawn(plot + rl.geom_end_label(), "end_label", ["x", "y", "label"])
    assert ends == [[3, 0.7, "fast"], [3, 0.3, "slow"]]


def test_marks_ignore_a_tail_that_is_one_seeds():
    runs = log(a=[1, 2], b=[1, 2], c=[1, 2, 9])
    plot = rl.learning_curve(runs, "reward", color=None)
    plot += [rl.geom_peak(), rl.geom_threshold(5), rl.geom_value(), rl.geom_end_label()]
    marks = rl.plot_data(plot).groupby("layer")["x"].max().fillna(-1).to_dict()
    assert marks == {"curve": 2, "peak": 1, "value": 1, "end_label": 1, "threshold": -1}
    assert "lighter" in rl.describe(plot)


def test_a_crossing_beyond_the_limits_is_still_told():
    figure = (CHART + rl.geom_threshold(0.8) + xlim(0, 1)).draw()
    assert "fast: step 2" in [label.get_text() for label in labels(figure)]


def test_end_labels_replace_the_legend():
    assert legends((CHART + rl.geom_end_label()).draw()) == []


def test_a_long_line_gets_a_few_values_that_include_its_last():
    plot = rl.learning_curve(log(a=np.arange(101.0)), "reward") + rl.geom_value()
    assert rows(plot, "value")["x"].tolist() == [0, 20, 40, 60, 80, 100]


def test_a_restart_is_marked_where_any_metric_resumed():
    steps = [0, 1, 2, 3, 4, 3, 4, 5, 6]
    run = [{"step": s, "train": s} | ({"eval": s} if s % 6 == 0 else {}) for s in steps]
    with pytest.warns(rl.DataWarning, match="restart"):
        run = rl.tidy(run)
    plain = ggplot(run, aes("step", "value", color="metric")) + geom_line()
    for plot in (rl.learning_curve(run, "eval"), plain):
        assert drawn(plot + rl.geom_restart(), "restart", ["x", "y"])[0] == [3, 3]
    assert rows(CHART + rl.geom_restart(), "restart").empty


def test_components_and_divergence_on_a_plain_ggplot():
    stacked = ggplot(RUNS, aes("step", "value", fill="run")) + rl.geom_component(
        kind="stack"
    )
    assert_close(rows(stacked, "component")["ymax"][4:], [0.2, 0.6, 1.2, 1.0])
    pair = rl.datasets.diverging()
    plot = (
        ggplot(pair, aes("step", "value", color="run"))
        + geom_line()
        + rl.geom_divergence()
    )
    expected = rl.find_divergence(pair, "reward")[["start", "end"]]
    assert_close(rows(plot, "divergence")[["x", "xend"]], expected)


def test_where_keeps_to_a_panel_by_name_or_label():
    plot = rl.learning_curve({"a": [1], "b": [2]}, {"a": "A", "b": "B"}, facet="metric")
    for name in "bB":
        assert rows(plot + rl.geom_event(0, where={"metric": name}), "event")[
            "panel"
        ].tolist() == [2]
    for where, message in [
        ({"metric": "c"}, "which no row has"),
        ({"metrc": "a"}, "'metric'"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            rl.plot_data(plot + rl.geom_peak(where=where))


def test_roles_give_the_themes_looks_to_lines_and_keys():
    plot = rl.learning_curve(log(a=[1, 2], b=[2, 3], c=[3, 4], d=[4, 5]), "reward")
    figure = (
        plot + rl.scale_role({"b": "ours", "c": ("ours", "faint"), "d": "historical"})
    ).draw()
    a, b, c, d = (lines(figure)[name] for name in "abcd")
    assert (
        colors(figure)["b"] == colors(figure)["c"] == "#0072B2" != colors(figure)["a"]
    )
    assert c.get_color()[3] < b.get_color()[3]
    assert dashes(d) != dashes(a) == dashes(b) == dashes(c)
    keys = figure.artists[-1].findobj(type(a).__base__)
    assert [key.get_color() for key in keys] == [
        line.get_color() for line in (a, b, c, d)
    ]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"fsat": "ours"}, "Did you mean 'fast'"),
        ({"fast": "mine"}, "'mine', which is no"),
    ],
)
def test_a_wrong_role_or_series_is_an_error(roles, message):
    with pytest.raises(rl.InputError, match=message):
        (CHART + rl.scale_role(roles)).draw()


@pytest.mark.parametrize(
    "make",
    [
        lambda: rl.geom_threshold("high"),
        lambda: rl.geom_threshold(1, better="best"),
        lambda: rl.geom_reference(),
        lambda: rl.geom_reference(1, side="top"),
        lambda: rl.geom_span(2, 1),
        lambda: rl.geom_stability(k=0),
        lambda: rl.geom_value(format_string="{:q}"),
        lambda: rl.geom_peak(where="env"),
        lambda: rl.geom_peak(position="dodge"),
        lambda: rl.scale_role(["ours"]),
    ],
)
def test_bad_arguments_are_refused_at_once(make):
    with pytest.raises(rl.InputError):
        make()


@figure_test
def test_all_the_annotations():
    runs = rl.datasets.seeds()
    return rl.learning_curve(
        runs, "eval/reward", color="algo", where={"env": "countdown"}
    ) + [
        rl.geom_threshold(0.4, "target"),
        rl.geom_span(0, 30, "warm-up"),
        rl.geom_event(60, "new prompts"),
        rl.geom_peak(),
        rl.geom_end_label(),
    ]


@pytest.mark.parametrize("name", ["my env", "1/0", "class"])
def test_a_facets_name_is_never_run_as_code(name):
    runs = log(a=[1, 3], b=[2, 4])
    runs[name] = runs["run"]
    plot = rl.learning_curve(runs, "reward", facet=name) + rl.geom_threshold(2)
    plot += rl.geom_reference(aes(y="y"), data=pd.DataFrame({"y": [3]}))
    assert rows(plot, "threshold")["x"].tolist() == [1, 0]
    assert rows(plot, "reference")[name].tolist() == ["a", "b"]
