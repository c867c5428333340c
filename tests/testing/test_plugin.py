"""figure_test as a user meets it: in a pytest session of their own."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from PIL import Image

import rlgg as rl
import rlgg.testing.plugin
from rlgg.testing import figure_test
from rlgg.testing.baseline import REVISION
from tests.testing.suite import HEADER, ONE

pytest_plugins = ["pytester"]

MUTANTS = """
def rewards(change):
    steps = np.arange(0, 200, 10)
    runs = pd.concat(
        pd.DataFrame({"algo": algo, "seed": seed, "step": steps, "reward": y})
        for algo, pace in [("PPO", 90), ("GRPO", 50)]
        for seed in range(3)
        for y in [1 - np.exp(-steps / pace) + 0.03 * np.sin(steps + seed)]
    ).reset_index(drop=True)
    late = (runs["algo"] == "GRPO") & (runs["step"] >= 120)
    runs.loc[late, "reward"] += {"line": 0.031, "hair": 1e-6}.get(change, 0)
    colors = ["#0072B2", "#D55E00"]
    return (
        rl.learning_curve(
            runs,
            "reward",
            color="algo",
            smooth={"weight": 0.61, "line": None, "hair": None}.get(change, 0.6),
            interval=None if change == "band" else "range",
        )
        + scale_color_manual(colors[::-1] if change == "colour" else colors)
        + labs(y="Rewerd" if change == "label" else "Reward", caption="")
    )

@pytest.mark.parametrize("change", ["colour", "band", "label", "weight"])
@figure_test
def test_smoothed(change):
    return rewards(CHANGE and change)

@pytest.mark.parametrize("change", ["line", "hair"])
@figure_test
def test_raw(change):
    plot = rewards(change)
    if not CHANGE:
        plot.data = rewards("weight").data
    return plot
"""


def test_each_mutation_is_caught_and_described(suite):
    suite.approve(MUTANTS)
    failures = suite.failures(change="yes")
    said = {re.search(r"\[(.*)\]", name)[1]: text for name, text in failures.items()}
    assert "series GRPO: y differs from step 120, by up to 0.031" in said["line"]
    assert "series PPO" not in said["line"]
    assert "series GRPO: y differs from step 120, by up to 1e-06" in said["hair"]
    assert "The image is the same" in said["hair"]
    assert "series PPO: ymin is gone; ymax is gone" in said["band"]
    assert "series PPO: y differs from step 10, by up to 0.00" in said["weight"]
    assert "has line GRPO (#d55e00, 1.6 pt), and had" in said["colour"]
    assert "text 'Rewerd' in #1f2328" in said["label"]
    for change in said.keys() - {"hair"}:
        with Image.open(re.search(r"difference: (.*)", said[change])[1]) as image:
            assert image.convert("RGB").getbbox() is not None


def test_repeats_never_fail(suite):
    source = """
@pytest.mark.parametrize("repeat", range(3 if CHANGE else 1))
@figure_test(tolerance=0)
def test_again(repeat):
    runs = rl.datasets.seeds()
    options = dict(color="algo", where={"env": "countdown"}, interval="bootstrap")
    return rl.learning_curve(runs, "eval/reward", **options) + rl.geom_threshold(0.4)
"""
    suite.approve(source)
    for first in list(suite.folder.iterdir()):
        for repeat in range(1, 3):
            shutil.copy(first, first.with_stem(f"test_again-{repeat}"))
    suite.run("--rlgg-strict", change="yes").assert_outcomes(passed=3)


def test_one_small_character_in_a_large_composition(suite):
    suite.approve("""
@figure_test
def test_large():
    caption = "Simulated" + ("," if CHANGE else ".")
    figure = rl.compose([small(), small()], caption=caption, size=(16, 12))
    return figure & rl.theme_rl() & theme(plot_caption=element_text(size=6))
""")
    assert "the images differ by" in suite.failures(change="yes")["test_large"]


def test_a_missing_baseline_fails_and_is_not_written(suite):
    [said] = suite.write(ONE).failures().values()
    assert "No baseline at" in said
    assert "--rlgg-update" in said
    assert Path(re.search(r"result: (.*)", said)[1]).is_file()
    assert not suite.folder.exists()


def test_an_update_writes_only_what_has_changed(suite):
    wrote = "wrote baseline_images*test_figures*test_one.png"
    suite.write(ONE).run("--rlgg-update").stdout.fnmatch_lines([wrote])
    suite.run("--rlgg-update").stdout.no_fnmatch_line(wrote)
    suite.run("--rlgg-update", change="yes").stdout.fnmatch_lines([wrote])
    assert (
        "line layer: y differs from x = 2, by up to 0.5" in suite.failures()["test_one"]
    )
    with Image.open(suite.folder / "test_one.png") as image:
        assert image.size == (200, 150)


@pytest.mark.parametrize("library", ["matplotlib", "FreeType"])
def test_under_other_versions_the_pixels_do_not_count(suite, pytester, library):
    suite.approve(ONE)
    versions = json.loads((suite.folder / "test_one.json").read_text())["versions"]
    assert versions["matplotlib"] == matplotlib.__version__
    suite.edit(versions=versions | {library: "1.0"})
    Image.new("RGB", (200, 150)).save(suite.folder / "test_one.png")

    result = suite.run("-W", "error", "-W", "ignore:Module already imported")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines([f"*{library} 1.0*but this is*image was not compared*"])
    assert "y differs" in suite.failures(change="yes")["test_one"]
    assert "Strict mode" in suite.failures("--rlgg-strict")["test_one"]
    pytester.makeini("[pytest]\nrlgg_strict = true")
    assert "Strict mode" in suite.failures()["test_one"]
    suite.run("--rlgg-update")
    suite.run().assert_outcomes(passed=1)


@pytest.mark.parametrize("revision", [None, REVISION + 1])
def test_under_another_revision_only_the_stored_numbers_count(suite, revision):
    suite.approve(ONE)
    suite.edit(revision=revision, versions={"matplotlib": "1.0"})
    Image.new("RGB", (200, 150)).save(suite.folder / "test_one.png")

    result = suite.run("--rlgg-strict")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*drawing revision*the image was not compared*"])
    assert "y differs" in suite.failures(change="yes")["test_one"]
    suite.run("--rlgg-update").stdout.no_fnmatch_line("*not compared*")
    suite.run("--rlgg-strict").stdout.no_fnmatch_line("*not compared*")


@pytest.mark.parametrize("folder", ["testing/format_1", "released/b65486c/figures"])
def test_the_baselines_of_releases_still_pass(suite, pytester, folder):
    sample = Path(__file__).parents[1] / folder
    shutil.copytree(sample, suite.folder)
    # These releases drew scores with the percentile bootstrap by default.
    source = (sample / "figures.py").read_text()
    source = source.replace("reps=200", 'reps=200, interval="bootstrap"')
    (pytester.path / "test_figures.py").write_text(source)
    result = suite.run("--rlgg-strict")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["The baseline has *drawing revision*(4 tests)"])


def test_baselines_that_cannot_be_used_say_why(suite):
    suite.approve(ONE)
    image, numbers = suite.folder / "test_one.png", suite.folder / "test_one.json"
    Image.new("RGB", (20, 10)).save(image)
    suite.edit(fonts=["Futura"])
    said = suite.failures()["test_one"]
    assert "the image is 200 x 150 pixels, and was 20 x 10" in said
    assert "and was in Futura" in said
    image.write_text("version https://git-lfs.github.com/spec/v1")
    assert "cannot be read as a PNG" in suite.failures()["test_one"]
    suite.edit(format=2)
    assert "has format 2, and this rlgg reads format 1" in suite.failures()["test_one"]
    numbers.write_text("<<<<<<< HEAD")
    assert "test_one.json is damaged" in suite.failures()["test_one"]
    suite.run("--rlgg-update")
    suite.run().assert_outcomes(passed=1)


def test_options(suite):
    suite.approve("""
@figure_test(tolerance=20, rtol=0.01, dpi=50)
def test_loose():
    bold = theme(axis_title=element_text(weight="bold" if CHANGE else "normal"))
    return small(2.001 if CHANGE else 2) + bold
""")
    suite.run(change="z").assert_outcomes(passed=1)
    with Image.open(suite.folder / "test_loose.png") as image:
        assert image.size == (100, 75)


def test_names_folders_fixtures_and_the_marker(suite, pytester):
    pytester.makeini("[pytest]\nrlgg_baseline_dir = approved")
    source = """
@pytest.fixture
def height():
    return 3

class TestPanels:
    @figure_test
    @pytest.mark.parametrize("key", ["a/b", "a b", "0.9"])
    def test_key(self, key, height):
        return small(height) + labs(y=key)

@pytest.fixture
def left():
    return test_plain()

@figure_test
def test_both(left):
    return left | test_plain()

@figure_test()
def test_plain():
    return small()

def test_other():
    assert isinstance(test_plain(), ggplot)
"""
    pytester.makepyfile(**{"tests/deep/test_more": HEADER + source})
    suite.run("--rlgg-update", "--strict-markers").assert_outcomes(passed=6)
    suite.run("-m", "not figure").assert_outcomes(passed=1, deselected=5)
    folder = pytester.path / "approved" / "tests" / "deep" / "test_more"
    assert [
        re.sub("-[0-9a-f]{8}", "", p.stem) for p in sorted(folder.glob("*.png"))
    ] == [
        "TestPanels.test_key-0.9",
        "TestPanels.test_key-a_b",
        "TestPanels.test_key-a_b",
        "test_both",
        "test_plain",
    ]


def test_it_works_with_xdist_and_pytest_mpls_own_options(suite, pytester):
    suite.approve(ONE)
    result = suite.run("--mpl", "--mpl-results-path=results", change="yes")
    result.assert_outcomes(failed=1)
    assert list(pytester.path.glob("results/test_figures/test_one/*diff.png"))
    result = suite.run("-n", "1", "--rlgg-update", change="yes")
    result.stdout.fnmatch_lines(["wrote *test_one.png", "*1 passed*"])


def test_warnings_while_drawing_are_the_tests_own(suite):
    suite.write("""
@figure_test
def test_gap():
    return small(np.nan)
""")
    result = suite.run("--rlgg-update")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*PlotnineWarning*Removed 1 rows*"])
    assert "Removed 1 rows" in suite.failures("-W", "error:geom_path")["test_gap"]


def test_matplotlibs_settings_do_not_reach_the_image(suite):
    suite.approve(ONE)
    with matplotlib.rc_context(
        {"lines.antialiased": False, "savefig.transparent": True}
    ):
        suite.run().assert_outcomes(passed=1)


def test_a_test_must_return_a_plot(suite):
    suite.write("@figure_test\ndef test_none():\n    small()")
    assert "returned NoneType" in suite.failures("--rlgg-update")["test_none"]


def test_it_cannot_pass_without_the_plugin(suite):
    suite.write(ONE).run("-p", "no:rlgg").assert_outcomes(errors=1)


def test_without_pytest_mpl_only_figure_tests_fail(suite, monkeypatch):
    monkeypatch.setattr(rlgg.testing.plugin, "find_spec", lambda name: None)
    suite.write(ONE + "\ndef test_other():\n    pass")
    result = suite.run("-p", "no:pytest_mpl")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*pip install pytest-mpl*"])


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, rlgg.testing.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"plotnine", "matplotlib", "pandas", "numpy", "PIL", "pytest_mpl"}
    assert "rlgg.testing.plugin" in loaded
    assert not heavy & set(loaded)


@pytest.mark.parametrize(
    ("args", "options", "said"),
    [
        ([2], {}, "Give options by name"),
        ([], {"tolerance": -1}, "tolerance=-1 is not a number from 0 to 255"),
        ([], {"rtol": 0}, "rtol=0"),
        ([], {"dpi": "high"}, "dpi='high'"),
    ],
)
def test_bad_options(args, options, said):
    with pytest.raises(rl.InputError, match=said):
        figure_test(*args, **options)
