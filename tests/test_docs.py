import doctest
import re
import shutil
from pathlib import Path

import pytest

import rlgg as rl
from docs import make_pages
from rlgg.testing import figure_test
from tests.test_gallery import NAMES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC = {name: getattr(rl, name) for name in rl.__all__} | {"figure_test": figure_test}
PUBLIC |= {name: getattr(rl.datasets, name) for name in rl.datasets.__all__}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:Set aside:rlgg.DataWarning")
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_a_pages_code_runs(page):
    shutil.copytree(ROOT / "examples/data", "examples/data")
    namespace = {}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, page.name, "exec"), namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example_that_runs(name):
    parser = doctest.DocTestParser()
    example = parser.get_doctest(PUBLIC[name].__doc__, {"rl": rl}, name, None, 0)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    result = doctest.DocTestRunner(optionflags=flags).run(example)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("name", make_pages.PAGES)
def test_written_pages_are_current(name):
    is_current = (ROOT / "docs" / name).read_text("utf-8") == make_pages.PAGES[name]()
    assert is_current, "Run `make docs`."


def test_the_gallery_and_the_reference_leave_nothing_out():
    assert sorted(make_pages.GALLERY) == NAMES
    assert sorted(" ".join(make_pages.REFERENCE.values()).split()) == sorted(rl.__all__)
