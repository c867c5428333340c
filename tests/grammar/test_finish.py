"""Figures that need no touch-up: values, names, dashes, ticks, legends and scales."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.colors import to_hex

import rlgg as rl
from rlgg.grammar.style.numbers import in_one_notation, short_labels
from tests.drawn import assert_close, dashes, labels, legends, lines, log, rows, texts

ICML, NEURIPS = rl.theme_paper("icml"), rl.theme_paper("neurips")
THREE = log(a=[1, 2, 3], b=[2, 3, 5], c=[3, 5, 8])


def chart(data=THREE, metric="reward", **options):
    return rl.learning_curve(data, metric, **{"color": "run"} | options)


def bars(methods, tasks, **options):
    values = np.random.default_rng(0).uniform(0.2, 1, (methods, tasks, 1)).tolist()
    scores = {
        f"M{m}": {f"LongTaskName{t}": score for t, score in enumerate(own)}
        for m, own in enumerate(values)
    }
    return rl.score_bars(scores, by="method", task="task", interval=None, **options)


def rules(plot):
    return [problem.rule for problem in rl.lint(plot)]


def test_flipped_bars_get_the_height_for_their_values():
    figure = (bars(4, 5) + p9.coord_flip() + NEURIPS).draw()
    assert len(labels(figure)) == 20
    assert rules(figure) == []


def test_values_wider_than_their_bars_are_left_out():
    with pytest.warns(rl.DataWarning, match="48 labels were left out"):
        assert labels((bars(8, 6) + ICML).draw()) == []


def test_a_stacked_value_stays_on_its_own_bar():
    table = pd.DataFrame({"x": "a", "part": list("pqr"), "y": [2, 0.02, 3]})
    plot = p9.ggplot(table, p9.aes("x", "y", fill="part"))
    plot += [rl.stat_curve(geom="col", position="stack"), rl.geom_value()]
    with pytest.warns(rl.DataWarning, match="1 labels were left out"):
        assert [label.get_text() for label in labels(plot.draw())] == ["2.00", "3.00"]


def test_lint_sees_a_text_across_a_bar():
    plot = bars(1, 2, values=False)
    assert rules(plot + p9.annotate("text", x=1.4, y=0.1, label="astride")) == [
        "label-over-data"
    ]


@pytest.mark.parametrize(("theme", "side"), [(NEURIPS, "xaxis"), (ICML, "yaxis")])
def test_58_names_stand_upright_or_down_the_side(theme, side):
    figure = (bars(1, 58, values=False) + theme).draw()
    assert len(texts(getattr(figure.axes[0], side))) == 58
    assert rules(figure) == []


def test_names_that_cannot_fit_are_thinned_with_a_warning():
    plot = bars(1, 58, values=False) + rl.theme_paper("icml", height=2)
    with pytest.warns(rl.DataWarning, match="29 names on an axis"):
        assert rules(plot.draw()) == []
    [problem] = rl.lint(plot + p9.theme(axis_text_x=p9.element_text(angle=80)))
    assert "coord_flip()" in problem.fix


def test_noisy_lines_get_markers_in_place_of_dashes():
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 300))
    plot = chart(log(a=noise[0], b=noise[1] + 1)) + ICML
    a, b = lines(plot.draw()).values()
    assert dashes(a) == dashes(b)
    assert a.get_marker() != b.get_marker()
    assert rules(plot + rl.scale_role({"b": "reference"})) == ["noisy-line"]


@pytest.mark.parametrize(("last", "is_shared"), [(900, True), (200, False)])
def test_panels_over_much_the_same_steps_have_the_same_ticks(last, is_shared):
    runs = pd.concat([log("loss", a={1: 2, 1040: 1}), log("kl", a={50: 0, last: 1})])
    first, second = chart(runs, ["loss", "kl"], facet="metric").draw().axes
    assert (texts(first.xaxis) == texts(second.xaxis)) == is_shared


def test_lint_sees_uneven_ticks_two_notations_and_repeated_legends():
    odd = p9.scale_x_continuous(breaks=[0, 0.7, 2], labels=["0", "0.7", "2e0"])
    assert rules(chart() | chart() + odd) == ["uneven-ticks", "mixed-notation"]
    assert rules(rl.compose([chart()] * 4, legend="panel")) == ["repeated-legend"]


def test_an_axis_has_one_notation():
    assert short_labels([0, 1e-4, 1e-3]) == ["0", "1e−4", "1e−3"]
    assert short_labels([1e-3, 1, 1e3]) == ["0.001", "1", "1k"]
    assert in_one_notation(["1e-05", "0.001"]) == ["1e−5", "1e−3"]
    assert in_one_notation(["1e-05", "auto"]) == ["1e-05", "auto"]


def test_roles_take_their_colours_from_a_themes_palette(tmp_path):
    palette = ["#e69f00", "#bc5090", "#003f5c"]
    (path := tmp_path / "lab.toml").write_text(f"format = 1\npalette = {palette}")
    plot = chart() + rl.theme_rl(path) + rl.scale_role({"b": "ours", "c": "baseline"})
    drawn = rows(plot).groupby("series")["color"].first()
    assert [drawn[name] for name in "bca"] == list(map(to_hex, palette))


def test_legends_follow_the_order_of_scale_role_unless_labels_give_one():
    order = rl.scale_role({"c": {}, "b": {}, "a": {}}, strict=False)
    parts = chart(where={"run": ["a", "c"]}) | chart(where={"run": "b"})
    assert legends((parts & order).draw()) == [["c", "b", "a"]]
    named = chart(labels={"b": "B", "a": "A", "c": "C"})
    assert legends((named + order).draw()) == [["B", "A", "C"]]


def test_a_logit_scale_is_the_logit():
    shares = np.array([0.02, 0.5, 0.995])
    scale = p9.scale_y_continuous(trans="logit", limits=(0.01, 0.999))
    ax = (chart(log(a=shares)) + scale).draw().axes[0]
    assert_close(lines(ax)["a"].get_ydata(), np.log(shares / (1 - shares)))
    assert texts(ax.yaxis) == ["0.01", "0.1", "0.5", "0.9", "0.99", "0.999"]


def test_a_line_beyond_1_leaves_a_logit_scale_at_the_top():
    plot = chart(log(a=[0.2, 0.5, 1.1])) + p9.scale_y_continuous(trans="logit")
    with pytest.warns(rl.DataWarning, match="cannot show"):
        ax = plot.draw().axes[0]
    assert lines(ax)["a"].get_ydata()[-1] > ax.get_ylim()[1]


@pytest.mark.parametrize(
    "formula", [r"\frac{1}{" * 30 + "x" + "}" * 30, r"\left(" * 60 + r"\right)" * 60]
)
def test_deeply_nested_maths_is_refused(formula):
    with pytest.raises(rl.InputError, match="nested more than"):
        (chart() + rl.theme_rl(math=True) + p9.labs(y=f"${formula}$")).draw()


def test_end_labels_stand_above_flipped_lines():
    ax = (chart() + rl.geom_end_label() + p9.coord_flip()).draw().axes[0]
    for label, end in zip(labels(ax), (3, 5, 8), strict=True):
        box, (x, y) = label.get_window_extent(), ax.transData.transform((end, 2))
        assert box.x0 < x < box.x1
        assert y < box.y0 < box.y1 < ax.bbox.y1


def test_coord_fixed_holds_in_every_panel_of_a_chart():
    figure = (chart(facet="run") + p9.coord_fixed(0.05)).draw()
    for ax in figure.axes:
        x, y = np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0]
        assert y / x == pytest.approx(0.05, rel=0.01)
    assert figure.get_figheight() < 3
    with pytest.raises(rl.InputError, match="share both axes"):
        (chart(facet="run", limits={"a": (0, 1)}) + p9.coord_fixed()).draw()


def test_bars_on_a_log_axis_rise_from_its_floor():
    plot = rl.score_bars({"A": [100], "B": [1], "C": [0.01]}, by="method")
    ax = (plot + p9.scale_y_log10()).draw().axes[0]
    boxes = [path.get_extents() for own in ax.collections for path in own.get_paths()]
    assert_close([(box.y0, box.y1) for box in boxes], [(-3, 2), (-3, 0), (-3, -2)])


def test_wide_labels_get_the_headroom_to_keep_off_the_lines_of_a_small_panel():
    runs = rl.datasets.seeds()
    plot = chart(runs, "eval/reward", color="algo", where={"env": "countdown"})
    plot += [rl.geom_threshold(0.5), p9.theme(legend_position="none")]
    plot += [p9.labs(caption=""), p9.theme(figure_size=(2, 1.8))]
    assert rules(plot) == []
    assert rules(plot + p9.coord_cartesian(ylim=(0, 0.62))) == ["label-over-data"]
