import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rlgg as rl
from rlgg.testing import figure_test
from tests.drawn import assert_close, legends, rows, texts

PATTERN = "rewards/{name}/mean"
RUN = {
    "rewards/correct/mean": [0.5, 0.8],
    "rewards/correct/std": [9, 9],
    "rewards/format/mean": [0.2, 0.4],
    "rewards/length/mean": [-0.1, 0.2],
    "reward": [0.5, 1.5],
}


def values(plot, column="y"):
    drawn = rows(plot, "component")
    return {name: list(y) for name, y in drawn.groupby("series", sort=False)[column]}


def test_every_term_is_found_with_or_without_a_pattern():
    assert list(values(rl.component_split(RUN, PATTERN))) == [
        "correct",
        "format",
        "length",
    ]
    assert list(values(rl.component_split(RUN))) == ["Correct", "Format", "Length"]
    figure = rl.component_split(RUN, "rewards/*/mean", total="reward").draw()
    assert legends(figure) == [["Correct", "Format", "Length", "Total", "Remainder"]]


def test_a_measuring_layer_can_keep_to_the_remainder():
    plot = rl.component_split(RUN, PATTERN, total="reward")
    peaks = rows(plot + rl.geom_peak(where={"series": "Remainder"}), "peak")
    assert peaks[["series", "x"]].values.tolist() == [["Remainder", 1]]


@pytest.mark.parametrize("name", ["format", "Format", "rewards/format/mean"])
def test_the_remainder_is_what_the_weighted_terms_leave(name):
    drawn = values(
        rl.component_split(RUN, PATTERN, total="reward", weights={name: 0.5})
    )
    assert_close(drawn["format"], [0.1, 0.2])
    assert_close(drawn["reward"], [0.5, 1.5])
    assert_close(drawn["Remainder"], [0, 0.3])


def test_terms_that_add_up_leave_no_remainder():
    run = {"a": [0.1], "b": [0.2], "sum": [np.float32(0.3)]}
    assert list(values(rl.component_split(run, "*", total="sum"))) == ["a", "b", "sum"]


def test_penalties_stack_below_zero():
    plot = rl.component_split(RUN, PATTERN, kind="stack")
    assert_close(list(values(plot, "ymin").values()), [[0, 0], [0.5, 0.8], [-0.1, 1.2]])
    assert_close(
        list(values(plot, "ymax").values()), [[0.5, 0.8], [0.7, 1.2], [0, 1.4]]
    )
    assert_close(values(plot)["length"], [-0.1, 0.2])


@settings(max_examples=15)
@given(arrays(float, (3, 4), elements=st.floats(-5, 5).filter(lambda v: abs(v) > 1e-3)))
def test_shares_keep_their_sign_and_fill_one(parts):
    plot = rl.component_split(dict(zip("abc", parts, strict=True)), "*", kind="share")
    drawn = rows(plot, "component")
    assert_close(drawn["y"], (parts / np.abs(parts).sum(axis=0)).ravel())
    assert_close(
        drawn.groupby("x")["ymax"].max() - drawn.groupby("x")["ymin"].min(), [1] * 4
    )


def test_a_term_that_is_not_logged_yet_is_missing_and_not_zero():
    run = [{"step": 0, "a": 1}, {"step": 1, "a": 1, "b": 2}]
    assert_close(values(rl.component_split(run, "*", kind="stack"))["b"], [np.nan, 2])


def test_runs_get_a_panel_each_or_are_averaged():
    runs = {"x": {"a": [1], "b": [2]}, "y": {"a": [3], "b": [6]}}
    assert rows(rl.component_split(runs, "*"), "component")["run"].tolist() == list(
        "xxyy"
    )
    assert values(rl.component_split(runs, "*", color=None)) == {"a": [2], "b": [4]}
    grouped = rl.tidy(runs).assign(algo="PPO")
    assert values(rl.component_split(grouped, "*", facet="algo"), "n") == {
        "a": [2],
        "b": [2],
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": {"loss": [1]}, "components": None}, "components="),
        ({"weights": {"formt": 2}}, "Did you mean 'format'"),
        ({"weights": {"format": "half"}}, "Give a number"),
        ({"total": "rewards/*"}, "Name one key"),
        ({"kind": "pie"}, "'stack'"),
        ({"kind": "stack", "linetype": "run"}, "no linetype"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(rl.InputError, match=message):
        rl.plot_data(
            rl.component_split(**{"data": RUN, "components": PATTERN} | arguments)
        )


@pytest.mark.parametrize("kind", ["lines", "stack", "share"])
def test_terms_with_no_finite_value_are_named(kind):
    broken = dict.fromkeys(["format", "answer"], [float("nan")] * 3)
    plot = rl.component_split(broken, "*", kind=kind)
    with pytest.warns(rl.DataWarning, match="No value is finite.*answer.*format"):
        figure = plot.draw()
    assert any("× marks non-finite values" in text for text in texts(figure))


@pytest.mark.parametrize("kind", ["lines", "stack", "share"])
@figure_test
def test_kinds(kind):
    run = rl.datasets.single_run()
    return rl.component_split(
        run, total="reward", weights={"Format": 0.8}, kind=kind, smooth=15
    )


@pytest.mark.parametrize("options", [{"smooth": 0.8}, {"color": None}])
def test_terms_that_apply_in_turn_add_up_when_smoothed_or_pooled(options):
    a, b = np.tile([0.5, np.nan], 5), np.tile([np.nan, 0.8], 5)
    runs = {"x": {"a": a, "b": b}, "y": {"a": a[::-1], "b": b[::-1]}}
    runs = {n: run | {"sum": np.fmax(run["a"], run["b"])} for n, run in runs.items()}
    drawn = values(rl.component_split(runs, "*", total="sum", kind="stack", **options))
    assert list(drawn) == ["a", "b", "sum"]
    assert_close(np.add(drawn["a"], drawn["b"]), drawn["sum"])


def test_an_unknown_colour_is_blamed_on_its_own_argument():
    with pytest.raises(rl.InputError, match="color='alg'"):
        rl.component_split(rl.datasets.single_run(), "rewards/*/mean", color="alg")


@pytest.mark.parametrize("argument", ["x", "linetype"])
def test_a_list_in_the_place_of_one_name_is_refused(argument):
    run = {"a": [1, 2], "b": [2, 3]}
    with pytest.raises(rl.InputError, match=rf"^{argument}=\['a'\]"):
        rl.component_split(run, ["a", "b"], **{argument: ["a"]})


def test_the_field_that_names_the_terms_can_give_their_line_types():
    run = {"r/a": [1, 2], "r/b": [2, 3]}
    drawn = rl.plot_data(rl.component_split(run, "r/{name}", linetype="name"))
    assert drawn.query("layer == 'component'")["y"].tolist() == [1, 2, 2, 3]
