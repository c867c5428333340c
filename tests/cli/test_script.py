import ast
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlgg.output.recipe import code_of

RUNS = "'data/runs/{algo}/{env}/seed{seed}'"


@pytest.mark.parametrize(
    "line",
    [
        "plot data/short_run --values-on reward/avg_raw_reward --size 5x3 --log-y",
        f"plot {RUNS} -m eval/reward --color algo --facet env --smooth 0.6 --level 0.9 "
        "--interval bootstrap --limits countdown=0: --threshold 0.5=Goal --event 1M "
        "--role DAPO=ours,strong --label PPO=Base --venue neurips --legend bottom",
        "components data/health --total rollout_reward/_mean --kind stack --theme neon "
        "--x-limits :50",
        f"sweep {RUNS} -m eval/reward --color env --where algo=PPO --baseline 0.1",
        f"bars {RUNS} -m eval/reward --by algo --task env --overall Mean --last 3",
        "sensitivity data/tuning/grid.csv -m accuracy --x lr --y batch_size",
        "divergence data/divergence -m env/all/correct --span 10:20 --outline-text",
        "dashboard data/health --panel reward --panel turns --title Health --size 7x3",
    ],
    ids=lambda line: line.split()[0],
)
def test_the_script_writes_the_same_bytes(rlgg, line):
    Path("draw.py").write_text(rlgg(f"{line} -o out/a.pdf --data --code").out)
    Path("out").rename("by_command")
    runpy.run_path("draw.py")
    for name in ("a.pdf", "a.csv"):
        assert Path("out", name).read_bytes() == Path("by_command", name).read_bytes()


def test_the_script_says_only_what_was_asked(rlgg):
    flags = "-m eval/reward --color algo --facet env --y-title Reward --threshold 0.5"
    assert rlgg(f"plot {RUNS} {flags} --code").out == (
        "from plotnine import labs\n"
        "\n"
        "import rlgg as rl\n"
        "\n"
        'runs = rl.read("data/runs/{algo}/{env}/seed{seed}", metrics=["eval/reward"])\n'
        'plot = rl.learning_curve(runs, "eval/reward", color="algo", facet="env")\n'
        "plot += rl.geom_threshold(0.5)\n"
        'plot += labs(y="Reward")\n'
        'rl.save(plot, "figure.pdf")\n'
    )
    assert not Path("figure.pdf").exists()


def test_a_script_that_would_fail_is_not_printed(rlgg):
    assert rlgg("plot data/short_run --values-on nothing --code", code=1).out == ""


def test_names_stay_text_in_the_script(rlgg):
    title = 'It\'s "5$" \\ {x}\n\x1b[1m 报酬'
    script = rlgg("plot data/short_run --code --title", title).out
    assert "\x1b" not in script
    nodes = ast.walk(ast.parse(script))
    assert title in [node.value for node in nodes if isinstance(node, ast.Constant)]


scalars = (
    st.text() | st.integers() | st.floats(-1e300, 1e300) | st.booleans() | st.none()
)


@given(
    st.recursive(
        scalars,
        lambda inner: (
            st.lists(inner)
            | st.tuples(inner, inner)
            | st.dictionaries(st.text(), inner)
        ),
        max_leaves=6,
    )
)
def test_literals_read_back_equal(value):
    assert ast.literal_eval(code_of(value)) == value
