"""A method looks the same in every figure of a paper."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea

import rlgg as rl
from tests.drawn import colors, dashes, legends, lines, log, rows, texts

METHODS = {
    "ours": {"role": "ours", "label": "Ours"},
    "ppo": "baseline",
    "sac": "baseline",
    "td3": {},
}
THEME = """
format = 1

[series]
ours = { role = "ours", label = "Ours" }
ppo = "baseline"
sac = ["baseline"]
td3 = {}
"""


def chart(names, **options):
    return rl.learning_curve(
        log(**{n: [i, i + 1] for i, n in enumerate(names)}), "reward", **options
    )


def looks(plot):
    figure = plot.draw()
    markers = [
        x.get_marker() for x in figure.axes[0].lines if x.get_linestyle() == "None"
    ]
    return {
        name: (to_hex(line.get_color()), dashes(line), marker)
        for (name, line), marker in zip(lines(figure).items(), markers, strict=True)
    }


@pytest.fixture(scope="module")
def everyone():
    plot = chart(METHODS, points=True) + rl.scale_role(METHODS, strict=False)
    return looks(plot + rl.theme_paper("icml"))


@settings(max_examples=5)
@given(st.lists(st.sampled_from([*METHODS, "other"]), min_size=1, unique=True))
def test_whichever_others_are_there(everyone, names):
    plot = chart(names, points=True) + rl.scale_role(METHODS, strict=False)
    found = looks(plot + rl.theme_paper("icml"))
    other = found.pop("other", None)
    assert found == {name: everyone[name] for name in found}
    assert other is None or other[0] not in {look[0] for look in everyone.values()}


def test_a_theme_file_does_the_same(tmp_path, everyone):
    (tmp_path / "paper.toml").write_text(THEME)
    theme = rl.theme_paper("icml", theme=tmp_path / "paper.toml")
    plot = chart(["sac", "ours"], points=True) + theme
    assert looks(plot) == {name: everyone[name] for name in ("sac", "ours")}
    assert legends(plot.draw()) == [["Ours", "sac"]]
    bars = rl.score_bars({"td3": [1, 2], "ours": [2, 3]}, by="algo") + theme
    assert rows(bars)["color"][:2].tolist() == [everyone[n][0] for n in ("td3", "ours")]
    assert "Ours" in texts(bars.draw())
    odds = rl.improvement_plot(
        {"td3": [1, 2], "ours": [2, 3]}, by="algo", baseline="ours"
    )
    assert "Probability of beating Ours" in texts((odds + theme).draw())
    overruled = plot + rl.scale_role({"ours": "bugged"})
    assert colors(overruled.draw())["ours"] == "#C1272D"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('ppo = "best"', "series.ppo.role= names 'best'"),
        ("ppo = { colour = 1 }", "Did you mean 'color'"),
    ],
)
def test_a_wrong_entry_is_explained(tmp_path, line, message):
    (tmp_path / "bad.toml").write_text(f"format = 1\n[series]\n{line}")
    with pytest.raises(rl.InputError, match=message):
        rl.theme_rl(tmp_path / "bad.toml")


def test_a_marker_with_no_face_is_drawn_in_its_lines_colour():
    _, marks = chart(["a"], points="x").draw().axes[0].lines
    assert to_hex(marks.get_markeredgecolor()) == "#0072b2"
    assert marks.get_markeredgewidth() > 0


@pytest.mark.parametrize("points", [False, True])
def test_a_star_is_larger_than_a_square_in_the_panel_and_the_legend(points):
    roles = rl.scale_role({"a": {"marker": "s"}, "b": {"marker": "*"}})
    figure = (chart("ab", points=points) + roles).draw()
    keys = [x for area in figure.findobj(DrawingArea) for x in area.findobj(Line2D)]
    for drawn in (figure.axes[0].lines, keys):
        sizes = {line.get_marker(): line.get_markersize() for line in drawn}
        assert sizes["*"] > 1.5 * sizes["s"]


def test_keys_of_line_types_have_the_colour_of_their_lines():

    figure = chart("ab", color=None, linetype="run").draw()
    keys = [x for area in figure.findobj(DrawingArea) for x in area.findobj(Line2D)]
    assert [to_hex(key.get_color()) for key in keys] == ["#0072b2"] * 2
