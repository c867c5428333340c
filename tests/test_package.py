import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, **options
    )


def test_names_load_lazily():
    script = """
import sys, rlgg as rl
print(sorted({"numpy", "pandas"} & set(sys.modules)))
rl.read("examples/data/short_run")
print(sorted({"matplotlib", "plotnine", "scipy"} & set(sys.modules)))
rl.learning_curve, rl.theme_paper, rl.save
print(sorted({"scipy"} & set(sys.modules)))
"""
    assert python("-c", script, cwd=ROOT).stdout.split() == ["[]"] * 3


def test_a_wheel_is_whole_and_draws_with_the_theme(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("rlgg", "themes"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=lambda *_: ["__pycache__"]
        )
    wanted = {
        p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        held = {name.replace("rlgg/_themes", "themes") for name in wheel.namelist()}
    assert wanted - held == set()

    script = """
import rlgg as rl
rl.save(rl.learning_curve({"reward": [1, 2]}, "reward") + rl.theme_rl("neon"), "a.svg")
print(rl.__file__)
"""
    result = python(
        "-c", script, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    )
    assert result.stdout.startswith(str(site))
    assert "#00d4ff" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("collects", [True, False])
def test_loading_a_name_leaves_the_garbage_collector_as_it_was(collects):
    script = (
        f"import gc, rlgg; gc.{'enable' if collects else 'disable'}(); rlgg.InputError;"
        "print(gc.isenabled(), hasattr(rlgg, 'no_such_name'), gc.isenabled())"
    )
    assert python("-c", script).stdout.split() == [
        str(collects),
        "False",
        str(collects),
    ]
