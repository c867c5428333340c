import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import rlgg as rl
from rlgg.cli.look import contact_sheet
from rlgg.testing import figure_test

RUNS = "'data/runs/{algo}/{env}/seed{seed}'"


def drawn(rlgg, line):
    assert rlgg(f"{line} -o out/figure.svg --data").err == ""
    return pd.read_csv("out/figure.csv", dtype={"label": str})


def test_a_very_short_run_needs_no_flags(rlgg):
    line = "plot data/short_run --title Three -o new/a.png -o new/a.svg --data --code"
    script = rlgg(line, "--values-on", "reward/avg_raw_reward").out
    assert {path.name for path in Path("new").iterdir()} == {"a.png", "a.svg", "a.csv"}
    assert 'linetype="metric"' in script
    assert "points=True" in script
    numbers = pd.read_csv("new/a.csv", dtype={"label": str})
    assert numbers.query("layer == 'curve'")["series"].nunique() == 2
    assert numbers["label"].dropna().tolist() == ["0.215", "0.270", "0.256"]


def test_values_go_on_a_series_by_its_name_or_its_label(rlgg):
    Path("log.csv").write_text("step,a,b,c,d,e\n0,1,2,3,4,5\n")
    line = "plot log.csv --label a=First --values-on First --values-on c"
    assert drawn(rlgg, line).query("layer == 'value'")["y"].tolist() == [1, 3]


def test_a_short_runs_defaults_can_be_declined(rlgg):
    script = rlgg("plot data/short_run --no-points --linetype none --code").out
    assert "points" not in script
    assert "linetype" not in script


def test_unnamed_metrics_of_unlike_size_get_their_own_panels(rlgg):
    Path("log.csv").write_text(
        "step,reward,length,_runtime\n1,0.2,900,5\n2,0.4,800,9\n"
    )
    numbers = drawn(rlgg, "plot log.csv")
    assert numbers.groupby("panel")["y"].max().tolist() == [900, 0.4]


def test_a_wall_of_returns_is_smoothed_over_its_raw_line(rlgg):
    returns = np.random.default_rng(0).normal(np.arange(900), 300)
    log = pd.DataFrame({"return": returns, "epsilon": np.linspace(1, 0, 900)})
    log.to_csv("log.csv", index_label="episode")
    lines = drawn(rlgg, "plot log.csv").groupby(["layer", "metric"])["y"]
    assert set(lines.groups) - {("raw", "return")} == {("curve", c) for c in log}
    assert lines.get_group(("raw", "return")).tolist() == pytest.approx(returns)
    assert lines.get_group(("curve", "return")).diff().abs().max() < 50
    assert "smooth" not in rlgg("plot log.csv --smooth none --code").out


def test_seeds_are_averaged(rlgg):
    numbers = drawn(
        rlgg,
        f"plot {RUNS} -m eval/reward --color algo --where env=countdown "
        "--where algo=PPO --where algo=DAPO --label PPO=Ours --center median "
        "--interval range",
    )
    logs = Path("data/runs/PPO/countdown").glob("*/progress.csv")
    last = pd.Series([pd.read_csv(log)["eval/reward"].iloc[-1] for log in logs])
    assert numbers["series"].unique().tolist() == ["Ours", "DAPO"]
    end = numbers.query("series == 'Ours'").iloc[-1]
    assert [end.ymin, end.y, end.ymax] == pytest.approx(last.quantile([0, 0.5, 1]))


def test_marks(rlgg):
    Path("log.csv").write_text("step,loss\n0,9\n1000,4\n2000,-1\n")
    numbers = drawn(
        rlgg,
        "plot log.csv --threshold 5 --better lower --reference -0.5=y=floor "
        "--event 1.5k=resumed --values --end-labels",
    ).set_index("layer")
    assert numbers.loc["threshold", "x"] == 1000
    assert numbers.loc["reference", ["y", "label"]].tolist() == [-0.5, "y=floor"]
    assert numbers.loc["event", ["x", "label"]].tolist() == [1500, "resumed"]
    assert len(numbers.loc["value"]) == 3
    assert numbers.loc["end_label", "x"] == 2000


def test_a_name_and_its_label_may_both_hold_an_equals_sign(rlgg):
    for name in ("lr=1", "lr=2"):
        Path(f"{name}.csv").write_text("step,r\n0,1\n1,2\n")
    numbers = drawn(rlgg, "plot lr=1.csv lr=2.csv --label 'lr=2=Fast (lr=2)'")
    assert numbers["series"].unique().tolist() == ["Fast (lr=2)", "lr=1"]


def test_a_logged_spread_is_the_band_and_no_line(rlgg):
    Path("log.csv").write_text("step,mean,std\n0,1,0.5\n1,2,0.25\n")
    numbers = drawn(rlgg, "plot log.csv --spread std")
    assert numbers[["y", "ymax"]].to_numpy().tolist() == [[1, 1.5], [2, 2.25]]


@pytest.mark.parametrize(
    ("flags", "pixels"),
    [
        ("--size 5x2.5", (250, 500)),
        ("--venue icml --width text --height 2", (200, 675)),
    ],
)
def test_size(rlgg, flags, pixels):
    rlgg(f"plot data/short_run {flags} --theme neon --dpi 100 -o a.png")
    image = imread("a.png")
    assert image.shape[:2] == pixels
    assert image[1, 1, :3].max() < 0.1


def test_components(rlgg):
    Path("log.csv").write_text("step,r/a,r/b,sum\n0,1,2,5\n1,2,4,9\n")
    line = "components log.csv -m r/{term} --total sum --weight b=0.5 --kind stack"
    last = drawn(rlgg, line).query("x == 1").set_index("series")["y"]
    assert last.to_dict() == {"a": 2, "b": 2, "sum": 9, "Remainder": 5}


@pytest.mark.parametrize(("baseline", "score"), [("base", 0.1), ("0.25", 0.25)])
def test_a_sweeps_baseline_is_a_name_or_a_score(rlgg, baseline, score):
    rows = "base,0,0.1\na,10,0.5\na,20,0.3\na,30,0.4\n"
    Path("log.csv").write_text("job,step,loss\n" + rows)
    line = f"sweep log.csv --color job --better lower --baseline {baseline}"
    numbers = drawn(rlgg, line)
    assert numbers.query("layer == 'reference'")["y"].tolist() == [score]
    assert numbers.query("layer == 'peak' and series == 'a'")["x"].tolist() == [20]


def test_divergence_prints_the_spans_of_find_divergence(rlgg):
    line = f"divergence {RUNS} -m eval/reward --color algo --facet env --baseline PPO"
    spans = rl.find_divergence(
        RUNS.strip("'"), "eval/reward", by="algo", facet="env", baseline="PPO"
    )
    assert len(spans)
    assert json.loads(rlgg(line, "--json").out)["spans"] == spans.to_dict("records")


def test_divergence_prints_what_it_shades(rlgg):
    line = "divergence data/divergence -m env/all/correct --x _runtime --label run-a=A"
    line += " --baseline run-b"
    out = rlgg(line, "-o", "a.svg", "--data").out
    (shaded,) = pd.read_csv("a.csv").query("layer == 'divergence'").itertuples()
    printed = out.splitlines()[1].split()[1:4]
    assert printed == ["A", f"{shaded.x:,.0f}", f"{shaded.xend:,.0f}"]


def test_divergence_tells_nothing_found_from_nothing_known(rlgg):
    assert rlgg("divergence data/stability").out == "No divergence found.\n"
    assert rlgg("divergence data/short_run").out == "Too few points to judge.\n"


@pytest.mark.parametrize("flags", ["--baseline a", "--facet run"])
def test_divergence_says_when_only_some_series_are_too_short(rlgg, flags):
    rng, sizes = np.random.default_rng(0), {"a": 100, "b": 100, "c": 3}
    runs = {
        run: pd.DataFrame({"reward": rng.normal(size=n)}) for run, n in sizes.items()
    }
    pd.concat(runs, names=["run", "step"]).to_csv("log.csv")
    result = rlgg(f"divergence log.csv {flags}")
    assert result.out == "No divergence where it can be judged.\n"
    assert "too few points or runs" in result.err


def test_themes_draws_a_row_for_a_theme_file(rlgg):
    Path("lab.toml").write_text('format = 1\n[colors]\nbackground = "#FFFF00"\n')
    assert "neurips" in rlgg("themes lab.toml").out
    edge = imread("themes.png")[:, 2, :3]
    assert (edge == [1, 1, 0]).all(axis=1).mean() == pytest.approx(1 / 4, abs=0.05)


@figure_test
def test_contact_sheet():
    return contact_sheet(["light", "neon", "slides"])


@pytest.mark.parametrize(
    ("source", "flags", "series", "runs"),
    [
        (
            "benchmark/tdmpc2-dmc/results/{algo}/{task}.csv",
            "--metric reward --color algo --facet task",
            4,
            3,
        ),
        (
            "tensorboard/multiseed-td3",
            "--metric step_rewards_{task} --color none --facet task",
            1,
            3,
        ),
        (
            "jsonl/dreamer-scores-tree/logdir/dmc_{task}_{net:cnn|vit}_{loss:ae|mae}_*",
            "--color net --linetype loss --facet task",
            4,
            1,
        ),
    ],
)
def test_real_logs(rlgg, real_logs, source, flags, series, runs):
    numbers = drawn(rlgg, f"plot '{real_logs}/{source}' {flags}")
    assert numbers.groupby("task")["series"].nunique(False).tolist() == [series] * 3
    assert numbers["n"].max() == runs
