import copy
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import rlgg as rl

NAMES = {"by": "algo", "task": "env", "reps": 200}


def cells(table):
    rows = [line.strip("|").split("|") for line in table.splitlines()[:-2]]
    return [[cell.strip() for cell in row] for row in rows[2:]]


def steady(**values):
    return {name: {"hop": [value, value]} for name, value in values.items()}


def test_the_numbers_are_those_of_aggregate_scores():
    scores = rl.final_scores(rl.datasets.benchmark(), "score")
    table = cells(rl.score_table(scores, **NAMES, digits=4, baseline="PPO", seed=3))
    found = rl.aggregate_scores(scores, **NAMES, seed=3)
    gains = rl.compare_methods(scores, baseline="PPO").iloc[:, :5]
    beats = rl.probability_of_improvement(scores, **NAMES, baseline="PPO", seed=3)
    assert [row[0] for row in table] == ["PPO", "TD3", "SAC"]
    for name, *row in table:
        expected = [
            number
            for frame in (found, gains, beats)
            for number in frame[frame["algo"] == name].iloc[:, -3:].to_numpy().flat
        ]
        printed = [float(n) for n in re.findall(r"\d\.\d+", " ".join(row))]
        assert printed == pytest.approx(expected, abs=5.1e-5)


def test_the_best_is_the_highest_score_and_the_lowest_gap_with_its_ties():
    table = cells(rl.score_table(steady(a=0.2, b=0.801, c=0.8), **NAMES, digits=2))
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
        r"\multicolumn{2}{p{150pt}}{\footnotesize Score $\uparrow$: means from 2 runs, "
        r"with 95\% confidence intervals; bold is the best.} \\",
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
    assert len(inline) == 11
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


def test_a_function_of_labels_is_not_asked_about_a_task_that_there_is_not():
    asked = []
    rl.score_table({"a": [1, 2], "b": [3, 4]}, labels=asked.append)
    assert {"a", "b"} <= set(asked)
    assert "None" not in asked


def test_per_task_gives_each_tasks_mean_and_their_average():
    scores = rl.final_scores(rl.datasets.benchmark(), "score").iloc[1:]
    table = rl.score_table(scores, **NAMES, per_task=True, digits=4, level=None)
    means = scores.pivot_table("value", "algo", "env", observed=True)
    means["Average"] = means.mean(axis=1)
    assert re.findall(r"\w+", table.splitlines()[0]) == ["algo", *means.columns]
    rows = np.array([row[1:] for row in cells(table)])
    assert np.char.strip(rows, "*").astype(float) == pytest.approx(
        means.to_numpy(), abs=5.1e-5
    )
    assert (np.char.startswith(rows, "**") == (means == means.max())).all(axis=None)


def test_a_tasks_interval_is_that_of_its_own_runs():
    scores = {"a": {"run": [1, 2, 6], "hop": [3, 4, 9]}}
    options = {"per_task": True, "labels": {"hop": "Hopper"}, "statistics": "iqm"}
    table = rl.score_table(scores, **NAMES, **options)
    assert re.findall(r"\w+", table.splitlines()[0]) == ["algo", "Hopper", "run", "IQM"]
    alone = rl.score_table({"a": [3, 4, 9]}, by="algo", statistics="mean", reps=200)
    assert cells(table)[0][1] == cells(alone)[0][1]
    assert cells(table)[0][1].startswith("5.33 [")


def test_runs_that_never_reach_are_counted_and_the_fewest_steps_are_bold():
    scores = {
        "a": {"hop": [1, 1, 1], "run": [5, np.inf, np.inf]},
        "b": {"hop": [2, 2, 2], "run": [8, 8, 8]},
    }
    table = rl.score_table(scores, **NAMES, per_task=True, digits=0, level=None)
    assert cells(table) == [
        ["a", "**1**", "not reached (2 of 3)", "not reached (2 of 6)"],
        ["b", "2", "**8**", "**5**"],
    ]


@pytest.mark.parametrize(
    "options", [{"summary": "first_reach", "threshold": 0.4}, {"better": "lower"}]
)
def test_the_lowest_is_bold_where_lower_is_better(options):
    scores = rl.final_scores(rl.datasets.benchmark(), "score", **options)
    scores = scores[(scores["env"] == "balance") & np.isfinite(scores["value"])]
    table = cells(rl.score_table(scores, **NAMES, statistics="mean"))
    [bold] = [name for name, cell in table if "**" in cell]
    assert bold == scores.groupby("algo", observed=True)["value"].mean().idxmin()


def test_labels_may_be_latex():
    options = NAMES | {"format": "latex", "escape": False}
    table = rl.score_table(steady(a=1), **options, labels={"a": r"$\beta_1$"})
    assert r"$\beta_1$ &" in table
    with pytest.warns(rl.DataWarning, match="raw string"):
        rl.score_table(steady(a=1), **options, labels={"a": "$\beta_1$"})


@pytest.mark.parametrize("escape", [True, False])
def test_control_characters_never_reach_latex(escape, tmp_path):
    name = "[a" + "".join(map(chr, [*range(32), 0x7F, 0x85, 0x200B, 0xFEFF])) + "b"
    scores = {name: {name: [1, 2]}, "c": {name: [1, np.inf]}}
    table = rl.score_table(
        scores, by=name, per_task=True, format="latex", escape=escape
    )
    assert all(line.isprintable() for line in table.split("\n"))
    if shutil.which("pdflatex"):
        head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        (tmp_path / "t.tex").write_text(head + table + r"\end{document}")
        command = ["pdflatex", "-interaction=batchmode", "t.tex"]
        subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize("format", ["markdown", "latex"])
def test_a_notebook_shows_a_table_and_it_is_still_a_string(format):
    table = rl.score_table(steady(a=1), **NAMES, format=format)
    assert isinstance(table, str)
    shown = copy.deepcopy(table)._repr_markdown_()
    assert "<td" in MarkdownIt().enable("table").render(shown)


def test_one_set_of_labels_serves_every_table_and_chart():
    scores = steady(a=1, b=2)
    labels = {"hop": "Hopper", "b": "Ours"}
    assert cells(rl.score_table(scores, **NAMES, labels=labels))[0][0] == "Ours"
    chart = rl.score_intervals(scores, **NAMES, labels=labels)
    assert set(rl.plot_data(chart)["series"]) == {"Ours", "a"}
    table = rl.score_table(scores, **NAMES, per_task=True, labels=labels.get)
    assert "Hopper" in table
    assert [row[0] for row in cells(table)] == ["a", "Ours"]
    with pytest.raises(rl.InputError, match="Did you mean 'hop'"):
        rl.score_table(scores, **NAMES, labels={"hopp": "Hopper"})


def test_a_lower_cost_beats_a_higher_one_and_has_no_optimality_gap():
    costs = {"a": [1, 2], "b": [2.5, 3], "c": [0, 1.5]}
    log = [
        {"algo": name, "seed": seed, "step": 0, "cost": cost}
        for name, own in costs.items()
        for seed, cost in enumerate(own)
    ]
    scores = rl.final_scores(log, "cost", better="lower")
    table = rl.score_table(scores, by="algo", baseline="a", digits=0, level=None)
    assert [row[-1] for row in cells(table)] == ["", "0.00", "0.75"]
    assert "gap" not in table
    chart = rl.score_intervals(scores, by="algo", reps=10)
    assert set(rl.plot_data(chart)["statistic"]) == {"iqm", "median", "mean"}


@pytest.mark.parametrize(
    ("steps", "digits", "cell"),
    [
        ([100_000, 240_000], 2, "0.17M [0.10, 0.24]"),
        ([100_000, 240_000], 0, "170k [100, 240]"),
        ([2000, 4_000_000], 2, "2001.00k [2.00, 4000.00]"),
        ([100, 240], 0, "170 [100, 240]"),
    ],
)
def test_many_steps_are_written_in_thousands_or_millions(steps, digits, cell):
    runs = pd.DataFrame({"run": ["a", "b"], "metric": "reward", "step": steps})
    runs["value"] = 1
    scores = rl.final_scores(runs, "reward", summary="first_reach", threshold=1)
    options = {"by": "algo", "statistics": "mean", "digits": digits}
    options["interval"] = "range"
    assert cells(rl.score_table(scores.assign(algo="a"), **options)) == [["a", cell]]


def test_greek_letters_and_signs_become_formulas():
    table = rl.score_table(steady(**{"λ ≥ 0.9, β₁": 1}), **NAMES, format="latex")
    assert r"$\lambda$ $\geq$ 0.9, $\beta$$_1$ &" in table


def test_many_tasks_get_a_row_each():
    scores = {m: {f"t{n}": [n + k] * 2 for n in range(11)} for k, m in enumerate("ab")}
    options = {"per_task": True, "level": None, "digits": 0, "labels": {"env": "Game"}}
    table = rl.score_table(scores, **NAMES, **options, format="latex")
    lines = re.sub(" +", " ", table).splitlines()
    assert lines[2:5] == [r"Game & a & b \\", r"\midrule", r"t0 & 0 & \textbf{1} \\"]
    assert lines[-5:-3] == [r"\midrule", r"Average & 5 & \textbf{6} \\"]


def test_each_metric_has_its_own_way_through_a_csv_file(tmp_path):
    log = [
        {"algo": name, "seed": seed, "step": 0, "win": win + seed / 10, "q": q + seed}
        for name, win, q in (("safe", 0.2, 5), ("bold", 0.5, 90))
        for seed in range(3)
    ]
    scores = rl.final_scores(log, ["win", "q"], better={"q": "lower"})
    scores.to_csv(tmp_path / "scores.csv", index=False)
    scores = pd.read_csv(tmp_path / "scores.csv")
    table = rl.score_table(scores, interval="sd", percent=True, digits=0)
    assert table.split()[3:10] == ["Win", "↑", "(%)", "|", "Q", "↓", "|"]
    assert cells(table) == [
        ["bold", "**60** ± 10", "91 ± 1"],
        ["safe", "30 ± 10", "**6** ± 1"],
    ]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.2, 0.8], ["0.20", "0.80"]),
        ([0.2, 0.801, 0.8], ["0.200", "0.801", "0.800"]),
        ([0.0012, 0.5, 0.6], ["0.001", "0.500", "0.600"]),
        ([1000.01, 1000.02], ["1000.01", "1000.02"]),
        ([100, 5000.01, 5000.02], ["100", "5000", "5000"]),
        ([0.1 + 0.2, 0.3], ["0.30", "0.30"]),
    ],
)
def test_digits_tell_rows_apart(values, texts):
    table = rl.score_table(dict(enumerate(values)), interval=None)
    assert [cell.strip("*") for _, cell in cells(table)] == texts


def test_what_is_missing_failed_or_short_is_marked():
    scores = pd.DataFrame(
        {
            "algo": list("aaaabbbbcc"),
            "env": list("xxyyxxyyxx"),
            "value": [1, 3, 5, 7, 2, np.nan, 8, 8, 4, 4],
            "stopped_at": [np.nan] * 9 + [12_000],
        }
    )
    table = rl.score_table(scores, interval=None, digits=0)
    assert cells(table) == [
        ["a", "**2**", "6", "**4**"],
        ["b", "NaN (1 of 2)", "**8**", "NaN (1 of 4)"],
        ["c", "4†", "–", "–"],
    ]
    assert table.note.endswith("† 1 run of c stopped early, at step 12k.")
    assert rl.score_table(scores, interval=None, note=False).endswith("|")


def test_an_infinite_score_does_not_overrule_the_way_asked():
    scores = {"a": [1, np.inf], "b": [1, 2], "c": [5, 6]}
    for better, best in ("auto", "b"), ("higher", "c"):
        table = cells(rl.score_table(scores, better=better))
        assert [row[0] for row in table if "**" in row[1]] == [best]


def test_scores_may_be_indexed_or_melted():
    wide = pd.DataFrame({"algo": list("aabb"), "seed": [0, 1] * 2})
    wide = wide.assign(reward=[1, 3, 5, 7], cost=[10, 30, 50, 70])
    melted = wide.melt(["algo", "seed"])
    renamed = melted.rename(columns={"variable": "Metric"})
    for scores in melted, renamed, melted.set_index(["algo", "seed"]):
        table = rl.score_table(scores, interval=None, digits=0)
        assert cells(table) == [["a", "2", "**20**"], ["b", "**6**", "60"]]
    costs = rl.score_table(melted, where={"variable": "cost"}, statistics="mean")
    assert costs.frame["estimate"].tolist() == [20, 60]
    with pytest.raises(rl.InputError, match=r"not \(runs, tasks\)"):
        rl.score_table({"a": np.ones((3, 2, 5))})


def test_groups_have_the_average_of_their_tasks():
    scores = {"a": {"walk": [10], "maze": [60], "run": [20]}}
    options = {"groups": {"Legs": ["walk", "run"]}, "interval": None, "digits": 0}
    assert cells(rl.score_table(scores, **options)) == [["a", "15", "30"]]
    table = rl.score_table(scores, per_task=True, statistics=[], **options)
    assert cells(table) == [["a", "10", "20", "15", "60"]]
    with pytest.raises(rl.InputError, match="Did you mean 'walk'"):
        rl.score_table(scores, groups={"Legs": ["wakl"]})


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("name", "blocks"), [("{}-v4", 1), ("{} with a long name", 4)])
def test_ten_methods_on_six_tasks_fit_the_page(tmp_path, name, blocks):
    rng = np.random.default_rng(0)
    tasks = ["HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid", "Swimmer"]
    scores = {
        f"Method no. {n}": {name.format(t): rng.normal(6000, 2000, 5) for t in tasks}
        for n in range(10)
    }
    table = rl.score_table(scores, per_task=True, format="latex")
    assert table.count("Method no. 9") == blocks
    (tmp_path / "t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\textwidth=5.5in"
        rf"\begin{{document}}\noindent{table}\end{{document}}"
    )
    subprocess.run(
        ["pdflatex", "-interaction=batchmode", "t.tex"], cwd=tmp_path, check=True
    )
    assert "Overfull" not in (tmp_path / "t.log").read_text(errors="replace")


def test_latex_that_no_layout_fits_is_split_into_blocks():
    scores = {"a": {f"A long task name {n}": [n] for n in range(9)}}
    table = rl.score_table(scores, per_task=True, format="latex", interval=None)
    rows = [line.split("&") for line in table.splitlines() if line.startswith("a ")]
    assert len(rows) > 1
    numbers = [cell.strip(" \\") for row in rows for cell in row[1:]]
    assert [float(n) for n in numbers if n] == [*range(9), 4]


def test_each_task_adds_little_work_to_a_table(monkeypatch):
    calls, real = [], pd.DataFrame.groupby
    monkeypatch.setattr(
        pd.DataFrame, "groupby", lambda *a, **k: calls.append(1) or real(*a, **k)
    )
    rl.score_table({"a": np.ones((2, 57)), "b": np.eye(2, 57)}, per_task=True)
    assert len(calls) < 20


def test_a_dict_of_scores_takes_no_task_and_any_name():
    table = rl.score_table({None: [1, 2], "b": [3, 5]}, task=None, statistics="mean")
    assert table.frame["method"].tolist() == ["None", "b"]


@pytest.mark.parametrize("names", [{"by": "seed"}, {"by": "task"}, {"task": "method"}])
def test_a_dict_of_scores_needs_names_of_its_own_for_its_columns(names):
    with pytest.raises(rl.InputError, match="need two names"):
        rl.score_table({"a": {"hop": [1, 2]}}, **names)
