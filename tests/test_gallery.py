import ast
from pathlib import Path

import pytest

from rlgg.testing import figure_test
from tests.drawn import rows

ROOT = Path(__file__).parents[1]
NAMES = sorted(p.stem for p in ROOT.glob("examples/*.py") if "simulate" not in p.stem)


@pytest.mark.parametrize("name", NAMES)
@figure_test(dpi=120)
def test_gallery(name, gallery_figure):
    return gallery_figure(name)


@pytest.mark.parametrize("name", NAMES)
def test_a_script_is_short_and_plain(name):
    code = (ROOT / "examples" / f"{name}.py").read_text(encoding="utf-8")
    loops = ast.For | ast.While | ast.comprehension
    assert not any(isinstance(node, loops) for node in ast.walk(ast.parse(code)))
    assert "matplotlib" not in code
    assert "pandas" not in code
    assert sum(bool(line) for line in code.splitlines()) <= 23


def test_the_divergence_is_found_in_each_panel(gallery_figure):
    spans = rows(gallery_figure("divergence"), "divergence")
    assert spans["panel"].tolist() == [1, 2]
    assert (abs(spans[["x", "xend"]] - [40, 90]) <= 3).all(axis=None)


def test_three_resumptions_are_marked_in_each_panel(gallery_figure):
    assert rows(gallery_figure("long_runs"), "restart").groupby(
        "panel"
    ).size().tolist() == [3, 3]
