import json
from pathlib import Path

import pandas as pd
import pytest

import rlgg as rl


def test_the_table_is_that_of_python(rlgg):
    scores = rl.final_scores("data/safety", ["return", "cost"], last=2)
    expected = rl.score_table(scores, interval="sd", baseline="PPO", format="latex")
    line = "table data/safety -m return -m cost --last 2 --interval sd --baseline PPO"
    assert rlgg(line).out == expected.markdown + "\n"
    rlgg(f"{line} -o out/t.tex")
    assert Path("out/t.tex").read_text("utf-8") == expected + "\n"
    assert "'.md', '.tex', '.csv'" in rlgg(f"{line} -o t.png", code=1).err


def test_a_csv_table_holds_no_formula_and_replaces_no_log(rlgg):
    Path("r.csv").write_text("algo,seed,reward\n=1+1,0,1\n=1+1,1,2\nb,0,3\nb,1,5\n")
    rlgg("table r.csv --statistic mean -o t.csv")
    table = pd.read_csv("t.csv")
    assert table[["algo", "estimate"]].to_numpy().tolist() == [["'=1+1", 1.5], ["b", 4]]
    assert "replace a log" in rlgg("table r.csv -o r.csv", code=1).err


def test_saved_scores_keep_their_marks(rlgg):
    scores = rl.final_scores("data/safety", ["return", "cost"])
    scores["stopped_at"] = (scores["run"] == scores["run"][0]).map({True: 500})
    scores.to_csv("s.csv", index=False)
    assert rlgg("table s.csv").out == rl.score_table(scores) + "\n"
    cost = rl.score_table(scores, where={"metric": "cost"})
    assert "†" in cost
    assert rlgg("table s.csv -m cost").out == cost + "\n"


def test_compare_finds_the_score_and_names_it(rlgg):
    found = rlgg("compare data/runs")
    assert "'eval/reward'" in found.err
    assert [line.split()[:2] for line in found.out.splitlines()[1:]] == [
        ["GRPO", "DAPO"],
        ["PPO", "DAPO"],
    ]


@pytest.mark.parametrize(
    ("accuracy", "metric", "winner"),
    [(0.2, "eval/accuracy", "b"), (0, "eval/reward", "a")],
)
def test_every_command_ranks_by_the_score_of_the_report(rlgg, accuracy, metric, winner):
    rows = [
        (algo, seed, step, 9 - 5 * n + seed / 10, accuracy * (1 + n + seed / 10))
        for n, algo in enumerate("ab")
        for seed in range(3)
        for step in range(3)
    ]
    columns = ["algo", "seed", "step", "eval/reward", "eval/accuracy"]
    pd.DataFrame(rows, columns=columns).to_csv("r.csv", index=False)
    assert rlgg("report r.csv").out.startswith(f"{winner} is best: its final {metric}")
    for command in "compare", "table":
        assert rlgg(f"{command} r.csv").out == rlgg(f"{command} r.csv -m {metric}").out


def test_compare_ranks_by_the_validation_rows_as_the_report_does(rlgg):
    rows = [
        (algo, seed, split, step, sign * (n + seed / 10))
        for n, algo in enumerate("ab", 1)
        for split, sign in [("train", 1), ("val", -1)]
        for seed in range(3)
        for step in range(3)
    ]
    columns = ["algo", "seed", "split", "step", "reward"]
    pd.DataFrame(rows, columns=columns).to_csv("r.csv", index=False)
    assert rlgg("report r.csv").out.startswith("a is best")
    found = rlgg("compare r.csv")
    assert found.out.splitlines()[1].split()[:2] == ["b", "a"]
    assert "Only 'val' in 'split'" in found.err
    trained = rlgg("compare r.csv --where split=train")
    assert trained.out.splitlines()[1].split()[:2] == ["a", "b"]


def test_compare_pairs_samples(rlgg):
    source = "data/language/{model}/{benchmark}.csv"
    found = rlgg(f"compare {source} --problem problem_id --baseline Base --json")
    expected = rl.compare_methods(
        rl.read_samples(source), problem="problem", baseline="Base"
    )
    rows = json.loads(found.out)["comparisons"]
    assert [row["low"] for row in rows] == pytest.approx(expected["low"].tolist())
    assert rows[0]["runs_needed"] is None
