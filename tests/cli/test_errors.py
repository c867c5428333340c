import sys
import warnings
from pathlib import Path

import pytest
from plotnine.exceptions import PlotnineError

import rlgg as rl
from rlgg.cli.terminal import in_flags

SHORT = "plot data/short_run -o a.svg"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ls nowhere", "No file matches 'nowhere'"),
        ("plot data/short_run", "-o figure.pdf"),
        ("plot nowhere -o a.jpg", "'a.jpg' is not a .png"),
        ("plot data/health -o a.svg", "metrics with --metric: 'rollout/num_turns"),
        ("plot data/short_run -o data/README.md/a.svg", "Cannot write"),
        (f"{SHORT} -m reward/avg_raw", "Did you mean 'reward/avg_raw_reward'"),
        (f"{SHORT} --smooth 1.5", "--smooth 1.5 is not"),
        (f"{SHORT} --color algo", "--color 'algo' is not a column"),
        (f"{SHORT} --step t", "--step 't' is not a column"),
        (f"{SHORT} --where run", "--where 'run' is not a pair"),
        (f"{SHORT} --label a=b", "--label names 'a'"),
        (f"{SHORT} --limits 1:0", "rising range"),
        (f"{SHORT} --limits 0:1 --limits 0:2", "need their panels"),
        (f"{SHORT} --limits 0:1 --limits kl=0:2", "names a panel only at times"),
        (f"{SHORT} --threshold nan", "'nan' is not a number"),
        (f"{SHORT} --where run=none", "--where asks for run 'none'"),
        (f"{SHORT} --values-on reward", "--values-on names 'reward'"),
        (f"{SHORT} --role a=ours", "--role names 'a'"),
        (f"{SHORT} --size 800x600", "in inches"),
        (f"{SHORT} --venue nips", "Did you mean 'neurips'"),
        (f"{SHORT} --venue icml --size 4x3", "Use --width and --height"),
        (f"{SHORT} --width text", "go with --venue"),
        ("sweep data/sweep --baseline 0.1 --baseline 0.2 --code", "only one score"),
        ("divergence data/divergence --span 40:", "--span '40:' is not a range"),
        ("dashboard data/health --code --json", "Give one"),
        ("report data/health -o a.pdf", "not an .html file"),
        ("tidy data/health -o a.txt", "not a .parquet or .csv file"),
        ("themes nothing.toml", "There is no theme"),
    ],
)
def test_a_mistake_gets_one_line(rlgg, line, words):
    _, out, err = rlgg(line, code=1)
    assert out == ""
    assert err.startswith("Error: ")
    assert err.count("\n") == 1
    assert words in err
    assert [path.name for path in Path().iterdir()] == ["data"]


def test_a_missing_extra_is_named(rlgg, monkeypatch):
    frame = rl.read("data/short_run")
    monkeypatch.setattr(rl, "read", stand_in(lambda: frame))
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in rlgg("tidy data/short_run -o a.parquet", code=1).err


def stand_in(action):
    """A `read` that does something else."""

    def read(*args, **kwargs):
        return action()

    read.__wrapped__ = rl.read
    return read


def raising(error):
    def action():
        raise error

    return stand_in(action)


@pytest.mark.parametrize(
    ("error", "code", "err"),
    [
        (PlotnineError("No such\n   aesthetic."), 1, "Error: No such aesthetic.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_other_endings(rlgg, monkeypatch, error, code, err):
    monkeypatch.setattr(rl, "read", raising(error))
    assert rlgg("ls data", code=code).err == err


def test_a_bug_keeps_its_traceback(rlgg, monkeypatch):
    monkeypatch.setattr(rl, "read", raising(ZeroDivisionError()))
    with pytest.raises(ZeroDivisionError):
        rlgg("ls data")


def test_a_warning_is_one_line_and_comes_once(rlgg):
    filters = list(warnings.filters)
    err = rlgg("divergence data/short_run -o a.svg").err
    assert err.startswith("Warning: There are too few points")
    assert err.count("\n") == 1
    assert warnings.filters == filters


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Use x='step' or color=None.", "Use --x 'step' or --color none."),
        ("A run's labels= is in 'a x=1'.", "A run's --label is in 'a x=1'."),
        ("Skipped runs/x=1 and size=2.", "Skipped runs/x=1 and size=2."),
        ("Skipped x=low/log.csv.", "Skipped x=low/log.csv."),
        ("As in where={'env': 'door-v0'}.", "As in --where env=door-v0."),
        ("As in where={'env': 'a b'}.", "As in --where 'env=a b'."),
    ],
)
def test_only_arguments_become_flags(message, expected):
    assert in_flags(message, ["x", "color", "label", "where"]) == expected


@pytest.mark.parametrize(
    "line",
    [
        "plot data/short_run/metrics.csv -o data/short_run/metrics.png --data",
        "plot data/short_run -o data/short_run/metrics.png --data",
        "tidy data/{run}/metrics.csv -o data/short_run/metrics.csv",
    ],
)
def test_a_log_is_never_written_over(rlgg, line):
    log = Path("data/short_run/metrics.csv")
    before = log.read_bytes()
    assert "would replace a log" in rlgg(line, code=1).err
    assert log.read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "plot data/short_run --data -o data/short_run/out.svg",
        "tidy data/short_run -o data/short_run/out.csv",
    ],
)
def test_output_among_the_logs_can_be_renewed(rlgg, line):
    rlgg(line)
    first = Path("data/short_run/out.csv").read_bytes()
    rlgg(line)
    assert Path("data/short_run/out.csv").read_bytes() == first
