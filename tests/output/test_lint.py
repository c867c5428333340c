import dataclasses
import warnings

import pandas as pd
import pytest
from matplotlib import pyplot
from plotnine import (
    aes,
    annotate,
    coord_cartesian,
    element_blank,
    element_rect,
    element_text,
    facet_wrap,
    geom_col,
    geom_label,
    geom_line,
    geom_point,
    geom_text,
    geom_tile,
    ggplot,
    labs,
    scale_color_manual,
    scale_fill_gradient,
    scale_fill_manual,
    theme,
    theme_bw,
)
from plotnine.exceptions import PlotnineWarning

import rlgg as rl

RISING = {"a": {"r": [0, 1, 2, 3]}, "b": {"r": [0, 2, 3, 4]}}
TABLE = pd.DataFrame(
    {"x": [0, 1, 2, 3] * 2, "y": [0, 1, 2, 3, 0, 2, 3, 4], "g": list("aaaabbbb")}
)
# Far apart to most readers, and nearly one colour to a deuteranope.
RED_AND_GREEN = ["#d62728", "#2ca02c"]
BLUE_AND_ORANGE = ["#0072B2", "#D55E00"]
# A private-use character, which no ordinary font has.
NO_GLYPH = "\U0010fffd"


def chart(**options):
    return rl.learning_curve(RISING, "r", **options)


def plain(*layers, data=TABLE, **mapping):
    return ggplot(data, aes("x", "y", **mapping)) + list(layers or [geom_line()])


def only(plot, rule):
    [problem] = rl.lint(plot)
    assert problem.rule == rule
    assert problem.fix.endswith(".")
    return problem


def note(words, x, y, **options):
    return annotate("text", label=words, x=x, y=y, **options)


def inside(x, y):
    return theme(legend_position=(x, y), legend_justification=(x, y))


class TestOverlap:
    def test_two_texts(self):
        plot = plain() + note("first", 1, 3) + note("second", 1.1, 3)
        problem = only(plot, "overlap")
        assert problem.element == "text 'first'"
        assert problem.message == "overlaps text 'second'"

    def test_texts_a_line_apart(self):
        assert rl.lint(plain() + note("first", 1, 3) + note("second", 1, 3.17)) == []

    def test_a_text_drawn_many_times_in_one_place_is_one(self):
        assert rl.lint(plain(geom_line(), geom_text(x=1, y=3, label="same"))) == []

    def test_tick_labels_until_they_are_turned_as_advised(self):
        names = [f"a rather long name {n}" for n in range(8)]
        plot = plain(geom_col(), data=pd.DataFrame({"x": names, "y": range(8)}))
        plot += theme(plot_margin=0.08)
        problem = only(plot, "overlap")
        assert problem.element == "x tick label 'a rather long name 0'"
        assert "6 more like it" in problem.message
        assert "element_text(angle=45, ha='right')" in problem.fix
        # Their upright boxes still overlap, but their letters do not.
        turned = theme(axis_text_x=element_text(angle=45, ha="right"))
        assert rl.lint(plot + turned) == []

    def test_an_rlgg_label_and_a_stock_text(self):
        plot = chart() + rl.geom_end_label() + rl.theme_rl()
        assert rl.lint(plot) == []
        crowded = plot + note("a note", 3.1, 4)
        assert any(
            "label 'b'" in str(p) and "a note" in str(p) for p in rl.lint(crowded)
        )

    def test_a_text_is_not_where_its_panel_has_cut_it(self):
        only(plain() + note("a long note that is cut", 0, 2), "cut-off")

    def test_a_label_under_a_stock_legend(self):
        plot = chart() + rl.geom_reference(3.6, "target")
        said = [str(problem) for problem in rl.lint(plot + inside(0, 1))]
        assert any("label 'target' runs into the legend" in line for line in said)

    def test_a_title_that_runs_into_a_panel(self):
        lowered = element_text(margin={"b": -30})
        plot = plain() + labs(title="Reward") + theme(plot_title=lowered)
        problem = only(plot + theme(plot_margin_top=0.1), "overlap")
        assert problem.element == "title 'Reward'"


class TestCutOff:
    TITLE = "A title that goes on and on, " * 5

    def test_a_title_that_plotnine_does_not_wrap(self):
        problem = only(plain() + labs(title=self.TITLE), "cut-off")
        assert problem.element.startswith("title 'A title that goes on")
        assert "edge of the figure" in problem.message

    def test_the_same_title_wrapped_by_rlgg(self):
        assert rl.lint(plain() + labs(title=self.TITLE) + rl.theme_rl()) == []

    @pytest.mark.parametrize("base", [plain, chart])
    def test_a_text_at_the_edge_of_its_panel(self, base):
        problem = only(base() + note("the last point", 3, 1), "cut-off")
        assert problem.message == "is cut off at the right edge of the panel"
        assert rl.lint(base() + note("the last point", 3, 1, ha="right")) == []

    def test_a_text_that_a_zoom_leaves_out_is_not_cut_off(self):
        zoomed = plain() + note("far", 3, 1) + coord_cartesian(xlim=(0, 1))
        assert rl.lint(zoomed) == []

    def test_a_legend_too_tall_for_the_figure_is_one_problem_a_side(self):
        table = pd.DataFrame({"x": range(15), "y": 1, "g": list("abcdefghijklmno")})
        plot = plain(geom_point(), data=table, fill="g") + theme(figure_size=(4, 2))
        sides = [p.message.split()[5] for p in rl.lint(plot) if p.rule == "cut-off"]
        assert sorted(sides) == ["bottom", "top"]


class TestLegendOverData:
    @pytest.mark.parametrize("base", [lambda: plain(color="g"), chart])
    def test_lines(self, base):
        plot = base() + scale_color_manual(BLUE_AND_ORANGE)
        assert only(plot + inside(1, 1), "legend-over-data").element == "legend"
        assert rl.lint(plot + inside(0, 1)) == []

    def test_points_in_the_second_panel(self):
        plot = plain(geom_point(), shape="g") + facet_wrap("g") + inside(1, 1)
        assert only(plot, "legend-over-data").element == "legend in panel 2"

    def test_a_band_is_data(self):
        runs = {"a": {"r": [0, 0, 0], "sd": [0.1, 1, 1]}, "b": {"r": [0.1, 0.1, 0.1]}}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rl.DataWarning)
            plot = rl.learning_curve(runs, "r", spread="sd") + inside(1, 1)
            only(plot, "legend-over-data")

    def test_a_shaded_span_is_not(self):
        assert rl.lint(chart() + rl.geom_span(0, 1) + inside(0, 1)) == []

    def test_legends_that_rlgg_places(self):
        assert rl.lint(chart() + rl.theme_rl(legend="panel")) == []


class TestLabelOverData:
    FLAT = rl.tidy({str(n): {"r": [n, n]} for n in range(9)})

    def plot(self, inches):
        plot = rl.learning_curve(self.FLAT, "r", color="run") + rl.geom_reference(
            4.5, "the target"
        )
        return plot + theme(figure_size=(3, inches), legend_position="none")

    def test_a_label_with_no_room_between_the_lines(self):
        plot = self.plot(1.4)
        plot += coord_cartesian(ylim=(0, 8), expand=False)
        problem = only(plot, "label-over-data")
        assert problem.element == "label 'the target'"
        assert problem.message.startswith("hides part of series '")

    def test_the_same_label_with_room(self):
        assert rl.lint(self.plot(4)) == []


def test_panels_that_a_legend_has_squeezed():
    table = TABLE.assign(name=TABLE.g + " and a long name for it")
    plot = plain(data=table, linetype="name") + facet_wrap("g")
    problems = rl.lint(plot + theme(figure_size=(2.7, 2), axis_text_x=element_blank()))
    assert [(p.rule, p.element) for p in problems] == [("small-panel", "panel 1")]
    assert rl.lint(plot + theme(figure_size=(5, 2))) == []


class TestSmallText:
    def test_tick_labels_are_one_problem(self):
        plot = chart() + theme(axis_text_x=element_text(size=6.9))
        problem = only(plot, "small-text")
        assert "is 6.9 pt, under the theme's minimum of 7 pt" in problem.message
        assert problem.fix == "Add theme(axis_text_x=element_text(size=7))."
        assert rl.lint(chart() + theme(axis_text_x=element_text(size=7))) == []

    def test_the_minimum_is_the_venues(self):
        eight = note("note", 1, 3.5, size=8)
        assert rl.lint(chart() + eight + rl.theme_paper("icml")) == []
        problem = only(chart() + eight + rl.theme_paper("aaai"), "small-text")
        assert problem.fix == "Give its layer size=9."

    def test_in_one_plot_of_a_composition(self):
        small = (
            plain() + labs(caption="Source") + theme(plot_caption=element_text(size=5))
        )
        for figure in (plain() | small, rl.compose([chart(), small], title="Both")):
            assert only(figure, "small-text").element == "caption 'Source'"


class TestMissingGlyph:
    @pytest.mark.filterwarnings("error::UserWarning")
    @pytest.mark.parametrize("base", [plain, chart])
    def test_is_a_problem_and_not_a_warning(self, base):
        problem = only(base() + labs(title=f"Reward {NO_GLYPH}"), "missing-glyph")
        assert problem.element.startswith("title 'Reward")
        assert repr(NO_GLYPH) in problem.message

    def test_a_fallback_font_counts(self):
        # Computer Modern has neither, but DejaVu Sans does.
        title = labs(title="λ ≥ 1")
        assert rl.lint(chart() + title + rl.theme_paper("tmlr")) == []
        only(
            plain() + title + theme(title=element_text(family="cmtt10")),
            "missing-glyph",
        )

    def test_a_formula_has_its_own_fonts(self):
        assert rl.lint(plain() + labs(title=r"$\lambda \geq 1$")) == []


class TestLowContrast:
    def test_text(self):
        # On white, WCAG gives #999999 a ratio of 2.85 and #949494 one of 3.03.
        pale = chart() + theme(axis_title_x=element_text(color="#999999"))
        problem = only(pale, "low-contrast")
        assert problem.message.startswith("is #999999 on #ffffff, a contrast of 2.84")
        assert (
            rl.lint(chart() + theme(axis_title_x=element_text(color="#949494"))) == []
        )

    def test_text_is_judged_on_what_lies_under_it(self):
        bars = plain(geom_col(fill="navy"))
        only(bars + note("dark", 3, 2), "low-contrast")
        assert rl.lint(bars + note("light", 3, 2, color="white")) == []
        assert rl.lint(bars + geom_label(x=3, y=2, label="boxed")) == []

    def test_a_dark_stock_line_on_the_dark_theme(self):
        problem = only(
            plain(geom_line(color="navy")) + rl.theme_rl("neon"), "low-contrast"
        )
        assert problem.element == "#000080 line"
        assert "lighter" in problem.fix
        assert rl.lint(plain(geom_line(color="white")) + rl.theme_rl("neon")) == []

    def test_a_series_is_named(self):
        plot = chart() + scale_color_manual(["yellow", "navy"])
        assert only(plot, "low-contrast").element == "series 'a'"
        assert (
            rl.lint(plot + theme(panel_background=element_rect(fill="#888888"))) == []
        )

    def test_points_and_bars_unless_they_have_an_edge(self):
        for geom in (geom_point, geom_col):
            only(plain(geom(color="white", fill="white")) + theme_bw(), "low-contrast")
            assert rl.lint(plain(geom(color="black", fill="white")) + theme_bw()) == []

    def test_white_points_on_dark_bars(self):
        points = geom_point(aes(y="y / 2"), TABLE.query("y > 0"), color="white")
        assert rl.lint(plain(geom_col(), points) + theme_bw()) == []

    def test_a_white_line_is_not_saved_by_bars_that_it_misses(self):
        line = geom_line(aes(y="y + 20"), color="white")
        only(plain(geom_col(), line) + theme_bw(), "low-contrast")

    def test_faint_is_a_choice_until_nothing_shows(self):
        assert rl.lint(chart(smooth=0.5) + rl.scale_role({"a": "faint"})) == []
        assert (
            "opacity 0.02" in only(plain(geom_line(alpha=0.02)), "low-contrast").message
        )

    def test_a_gradient_may_end_in_the_background(self):
        tiles = plain(geom_tile(), fill="y") + scale_fill_gradient("white", "navy")
        assert rl.lint(tiles + theme_bw()) == []


class TestConfusableSeries:
    @pytest.mark.parametrize(
        "base",
        [chart, lambda: plain(color="g"), lambda: plain(geom_point(), color="g")],
    )
    def test_red_and_green(self, base):
        problem = only(base() + scale_color_manual(RED_AND_GREEN), "confusable-series")
        assert problem.element == "series 'a' and 'b'"
        assert problem.message == "cannot be told apart with deuteranopia"
        assert rl.lint(base() + scale_color_manual(BLUE_AND_ORANGE)) == []

    def test_bars(self):
        bars = plain(geom_col(), fill="g")
        only(bars + scale_fill_manual(RED_AND_GREEN), "confusable-series")

    @pytest.mark.parametrize(
        "base",
        [
            lambda: chart(linetype="run"),
            lambda: chart(points=True),
            lambda: chart(points=True) + theme(legend_position="none"),
            lambda: chart() + rl.scale_role({"a": "faint"}),
            lambda: chart() + rl.geom_end_label(),
            lambda: plain(color="g", linetype="g"),
            lambda: plain(geom_point(), color="g", shape="g"),
        ],
    )
    def test_anything_else_tells_them_apart(self, base):
        assert rl.lint(base() + scale_color_manual(RED_AND_GREEN)) == []

    def test_one_colour_for_two(self):
        plot = chart() + scale_color_manual(["navy", "navy"])
        assert only(plot, "confusable-series").message == "cannot be told apart"

    def test_lines_with_no_legend_only_if_they_share_a_panel(self):
        plot = (
            chart() + scale_color_manual(RED_AND_GREEN) + theme(legend_position="none")
        )
        assert only(plot, "confusable-series").element == "series 'a' and 'b'"
        assert rl.lint(plot + facet_wrap("run")) == []

    def test_layers_of_fixed_colours(self):
        red, green = RED_AND_GREEN
        plot = plain(geom_line(color=red), geom_line(aes(y="y + 1"), color=green))
        assert only(plot, "confusable-series").element == f"series {red} and {green}"

    def test_scales_of_numbers_are_not_series(self):
        assert rl.lint(plain(geom_point(), size="y", color="x")) == []

    def test_the_palette_keeps_many_series_apart(self):
        runs = {f"run {n}": {"r": [0, n, n]} for n in range(20)}
        assert rl.lint(rl.learning_curve(runs, "r")) == []


def test_a_problem_is_a_frozen_value_that_prints_as_a_line():
    plot = chart() + theme(axis_title_x=element_text(size=4))
    problem = only(plot, "small-text")
    assert str(problem) == (
        "small-text: x axis title 'Index' is 4 pt, under the theme's minimum of 7 pt. "
        "Add theme(axis_title_x=element_text(size=7))."
    )
    assert repr(problem).startswith("Problem(rule='small-text', element=")
    assert {problem} == set(rl.lint(plot))
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.rule = "other"


def test_the_plot_and_pyplot_are_left_as_they_were():
    plot, open_figures = plain(), pyplot.get_fignums()
    assert rl.lint(plot) == rl.lint(plot | plot) == rl.lint(ggplot()) == []
    assert "figure" not in vars(plot)
    assert pyplot.get_fignums() == open_figures


def test_a_plain_plot_that_was_drawn_is_not_drawn_over():
    for plot in (plain(), plain() | plain()):
        figure = plot.draw()
        artists = len(figure.findobj())
        assert rl.lint(plot) == []
        assert len(figure.findobj()) == artists


def test_other_warnings_are_still_raised():
    gappy = plain(geom_point(), data=TABLE.assign(y=TABLE.y.where(TABLE.x > 0)))
    with pytest.warns(PlotnineWarning, match="Removed 2 rows"):
        rl.lint(gappy)


def test_anything_else_is_refused():
    with pytest.raises(rl.InputError, match="Expected a plot"):
        rl.lint(TABLE)


def test_a_text_that_an_artist_keeps_to_itself_is_passed_over():
    figure = chart().draw()
    figure.axes[0].table([["cell"]], loc="upper left", colWidths=[0.2])
    assert rl.lint(figure) == []
