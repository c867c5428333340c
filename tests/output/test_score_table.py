import re

import pytest
from markdown_it import MarkdownIt

import rlgg as rl

NAMES = {"by": "algo", "task": "env", "reps": 200}


def cells(table):
    rows = [line.strip("|").split("|") for line in table.splitlines()]
    return [[cell.strip() for cell in row] for row in rows[2:]]


def steady(**values):
    return {name: {"hop": [value, value]} for name, value in values.items()}


def test_the_numbers_are_those_of_aggregate_scores():
    scores = rl.final_scores(rl.datasets.benchmark(), "score")
    table = cells(rl.score_table(scores, **NAMES, digits=4, baseline="PPO", seed=3))
    found = rl.aggregate_scores(scores, **NAMES, seed=3)
    beats = rl.probability_of_improvement(scores, **NAMES, baseline="PPO", seed=3)
    assert [row[0] for row in table] == ["PPO", "TD3", "SAC"]
    for name, *row in table:
        expected = [
            number
            for frame in (found, beats)
            for number in frame[frame["algo"] == name].iloc[:, -3:].to_numpy().flat
        ]
        printed = [float(n) for n in re.findall(r"\d\.\d+", " ".join(row))]
        assert printed == pytest.approx(expected, abs=5.1e-5)


def test_the_best_is_the_highest_score_and_the_lowest_gap_with_its_ties():
    table = cells(rl.score_table(steady(a=0.2, b=0.801, c=0.8), **NAMES))
    bold = [["**" in cell for cell in row[1:]] for row in table]
    assert bold == [[False] * 4, [True] * 4, [True] * 4]


def test_latex():
    scores = steady(**{"[a]_1 & 5%": -0.5, r"\b{$#}^~<": -0.001})
    table = rl.score_table(scores, **NAMES, format="latex", statistics="mean", digits=1)
    assert re.sub(" +", " ", table).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"algo & Mean \\",
        r"\midrule",
        r"{[}a{]}\_1 \& 5\% & $-$0.5 [$-$0.5, $-$0.5] \\",
        r"\textbackslash{}b\{\$\#\}\textasciicircum{}\textasciitilde{}\textless{}"
        r" & \textbf{0.0} [0.0, 0.0] \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    "name",
    ["a|b", "<b>&amp;", "*x* _y_ `z`", "[a](b)", "cost $5 to $6", "a\\|b", "~~x~~"],
)
def test_markdown_shows_names_as_typed(name):
    table = rl.score_table(steady(**{name: 1}), **NAMES)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(table)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert len(inline) == 10
    assert [(part.type, part.content) for part in inline[5]] == [("text", name)]


def test_single_runs_have_no_interval():
    with pytest.warns(rl.DataWarning, match="only one run"):
        table = rl.score_table({"a": {"hop": 0.5}}, **NAMES, statistics="iqm")
    assert cells(table) == [["a", "0.50"]]


@pytest.mark.parametrize(
    "options",
    [{"format": "html"}, {"statistics": "max"}, {"statistics": []}, {"digits": -1}],
)
def test_bad_options(options):
    with pytest.raises(rl.InputError, match=next(iter(options))):
        rl.score_table(steady(a=1), **NAMES, **options)


def test_labels_rename_and_order_the_rows():
    options = {"labels": {"b": "Ours"}, "baseline": "b", "statistics": "mean"}
    table = rl.score_table(steady(a=1, b=2), **options, **NAMES)
    assert table.index("| Ours") < table.index("| a ")
    assert "P(beats Ours)" in table
