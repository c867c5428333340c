import base64
import gzip
import html
import io
import re
import shutil
import warnings
from html.parser import HTMLParser
from pathlib import Path
from urllib.request import urlopen
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import rlgg as rl
from rlgg.analysis.trace import Trace
from rlgg.output.page.cards import portable, table_downloads
from rlgg.output.page.metrics import as_csv, sparkline
from tests.browser import chromium

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"
MARKUP = '</script><b id="mine">"&'
T = np.arange(100)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.text, self.tags = path, path.read_text("utf-8"), []
        self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        self.tags.append({"tag": tag, **dict(attrs)})

    def values(self, attribute):
        return [tag[attribute] for tag in self.tags if attribute in tag]

    def file(self, name):
        (link,) = (tag for tag in self.tags if tag.get("download") == name)
        assert link["href"].startswith("data:")
        return urlopen(link["href"]).read()

    def texts(self, tag):
        found = re.findall(rf"<{tag}>(.*?)</{tag}>", self.text, re.DOTALL)
        return [*map(plain, found)]

    def rows(self, section):
        body = re.search(
            rf'id="{section}".*?<tbody>(.*?)</tbody>', self.text, re.DOTALL
        )
        cells = (
            re.findall("<t[dh].*?>(.*?)</t[dh]>", r) for r in body[1].split("</tr>")
        )
        return [[*map(plain, row)] for row in cells if row]


def plain(markup):
    return html.unescape(re.sub("<.*?>", "", markup))


def report(data, folder, **options):
    rl.report(data, folder / "new" / "report.html", **options)
    return Page(folder / "new" / "report.html")


@pytest.fixture
def undrawn(monkeypatch):
    """Leave out the figures, which take nearly all of a small report's time."""
    monkeypatch.setattr(
        "rlgg.output.report.draw_sections", lambda parts: dict.fromkeys(parts, ())
    )


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    metrics = {
        "step": T,
        "reward": np.where(T < 60, 0.2 + T / 100, 0.1),
        "time/step": T / 7,
        "time/save": T % 3,
        "perf/speed": 1 + T,
        MARKUP: T,
        "=sum": -T,
    }
    pd.DataFrame(metrics).to_csv(folder / "progress.csv", index=False)
    shutil.copy(EXAMPLES / "health" / "rollout_samples.jsonl", folder)
    return report({MARKUP: folder}, folder)


def test_findings_come_first(page):
    sections = [tag["id"] for tag in page.tags if tag["tag"] == "section"]
    assert sections == ["findings", "dashboard", "runs", "rollouts", "metrics"]
    assert "Reward collapse" in page.texts("li")[0]


def test_the_page_opens_with_whether_training_worked(page):
    opening = page.text.split("</h1>")[1].split("</p>")[0]
    assert "rose from 0.2 to 0.77 at step 57, and then fell to 0.1;" in opening


@pytest.mark.usefixtures("undrawn")
def test_a_page_with_no_reward_does_not_say_that_all_is_well(tmp_path):
    text = report({"points": T % 7, "kl": T / 1e4}, tmp_path).text
    assert "Likely keys: points." in text and "No findings" not in text


@pytest.mark.usefixtures("undrawn")
def test_a_notebook_shows_the_page_and_no_file_is_needed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = rl.report({MARKUP: {"reward_avg": T}})._repr_html_()
    assert not list(tmp_path.iterdir())
    Path("cell.html").write_text(shown, "utf-8")
    (frame,) = Page(Path("cell.html")).tags
    assert frame["srcdoc"].startswith("<!DOCTYPE html>")
    assert "Guessed from their words: reward_avg as reward." in frame["srcdoc"]


@pytest.mark.usefixtures("undrawn")
def test_what_does_not_fit_the_page_is_counted_or_named(tmp_path, monkeypatch):
    monkeypatch.setattr("rlgg.output.page.metrics.MOST_CARDS", 3)
    monkeypatch.setattr("rlgg.output.report.MOST_ROWS", 2)
    monkeypatch.setattr("rlgg.output.report.MOST_FINDINGS", 1)
    others = dict.fromkeys(["a/1", "a/2", "a/3", "b/1"], T)
    runs = {f"run{i}": {"reward": T * (i < 30), **others} for i in range(32)}
    page = report(runs, tmp_path)
    assert page.values("data-key")[-3:] == ["a/1", "a/2", "b/1"]
    assert page.texts("pre")[-1] == "a/3"
    assert [row[0] for row in page.rows("runs")] == ["run30", "run31"]
    for words in "16 of 32 runs", "These are 2 of 32 runs", "never moves: 2":
        assert words in page.text
    assert pd.read_csv(io.BytesIO(page.file("a_1.csv")))["run"].nunique() == 32


def test_the_table_gives_steps_and_rewards(page):
    scores = ["0.200", "0.770", "0.100", "57", "rose, then fell"]
    assert page.texts("td") == [MARKUP, *scores, "99", "reward collapse"]


@pytest.mark.usefixtures("undrawn")
def test_training_and_validation_have_their_own_columns(tmp_path):
    runs = {"a": {"reward": [1, 2]}, "b": {"eval_reward": [3, 4]}}
    cells = np.array(report(runs, tmp_path).rows("runs"))
    assert cells[:, [3, 8]].tolist() == [["2.00", "–"], ["–", "4.00"]]


@pytest.mark.usefixtures("undrawn")
def test_restarts_are_counted(tmp_path):
    with pytest.warns(rl.DataWarning, match="restart"):
        rows = report(EXAMPLES / "long_runs", tmp_path, panels="reward").rows("runs")
    assert [row[-2] for row in rows] == ["0", "1", "2"]


def test_the_page_needs_no_other_file_and_names_stay_text(page):
    assert all(
        url.startswith("data:") for url in page.values("href") + page.values("src")
    )
    assert "mine" not in page.values("id")
    assert MARKUP in page.values("data-key")


def test_each_figure_offers_its_svg_and_its_numbers(page):
    names = page.values("download")
    assert len(names) == 2 * 6
    for name in names[::2]:
        assert ElementTree.fromstring(page.file(name)).tag.endswith("svg")
    table = pd.read_csv(io.BytesIO(page.file("time_step.csv")))
    np.testing.assert_allclose(table["time/step"], T / 7)
    assert page.file("sum.csv").startswith(b"step,'=sum\n")
    assert "reward collapse" in page.file("Reward.csv").decode()


def test_the_code_that_is_offered_runs(page, tmp_path, monkeypatch):
    folder = page.path.parents[1]
    assert str(folder.parent) not in page.text
    shutil.copytree(folder, tmp_path / folder.name)
    monkeypatch.chdir(tmp_path)
    for code in page.texts("pre"):
        exec(code, {})
    for name in "Reward.svg", "Reward.csv":
        assert Path(name).read_bytes() == page.file(name)


@pytest.mark.parametrize(
    ("source", "shared"),
    [
        ("logs/a", "logs/a"),
        ("CWD/logs/{algo}/*", "logs/{algo}/*"),
        ("/home/me/out/tb", "tb"),
        (["/data/me/a/x.csv", "/data/me/b/x.csv"], ["a/x.csv", "b/x.csv"]),
        ({"ours": "/data/me/runs/s{seed}"}, {"ours": "runs/s{seed}"}),
        ("sqlite:////data/me/mlflow.db", "sqlite:///mlflow.db"),
    ],
)
def test_code_has_no_absolute_path(source, shared):
    source = source.replace("CWD", str(Path.cwd())) if "CWD" in source else source
    assert portable(source, "/home/me/out/report.html") == shared


def test_many_long_metrics_stay_under_5_mb_and_keep_their_spikes(tmp_path):
    random = np.random.RandomState(0)
    run = {f"actor/metric_{i}": random.normal(size=3000) for i in range(300)}
    run["actor/metric_7"][1234] = 99
    page = report(run | {"reward": np.arange(3000)}, tmp_path)
    assert page.path.stat().st_size < 5e6
    assert b"\n1234,99.0\n" in page.file("actor_metric_7.csv")
    assert "of 3,000 points)</a>" in page.text


def test_a_dashboard_of_very_many_lines_is_a_picture(tmp_path, monkeypatch):
    monkeypatch.setattr("rlgg.output.page.cards.ROOM", 1000)
    noise = np.random.RandomState(0).rand(5, 1500)
    runs = {name: {"kl": y} for name, y in zip("abcde", noise, strict=True)}
    page = report(runs, tmp_path)
    assert page.file("KL.png").startswith(b"\x89PNG")
    assert "too many for this page" in page.text


def test_a_large_table_is_compressed():
    table = b"1,2\n" * 300_000
    (link,) = table_downloads("a", table, 600_000)
    assert gzip.decompress(urlopen(link.href).read()) == table


@pytest.mark.filterwarnings("error")
@given(st.text(), st.lists(st.floats(), min_size=1, max_size=8))
def test_any_curve_gives_a_valid_sparkline_and_exact_numbers(key, values):
    traces = {"a": Trace(np.arange(len(values), dtype=float), np.array(values))}
    svg = ElementTree.fromstring(sparkline(key, traces, {"a": "#000"}))
    assert not any("nan" in part.get("d", "") for part in svg)
    back = [float(row.split(",")[1]) for row in as_csv("k", traces).split()[1:]]
    np.testing.assert_allclose(back, values, rtol=1e-7, atol=1e-44)


def test_rounding_error_is_drawn_flat():
    trace = Trace(np.arange(3.0), np.array([-1.5, -1.5000001, -1.5]))
    line = ElementTree.fromstring(sparkline("k", {"a": trace}, {"a": "#000"}))[2]
    assert len(set(re.findall(r" ([\d.]+)", line.get("d")))) == 1


def test_the_path_must_be_a_page(tmp_path):
    with pytest.raises(rl.InputError, match=r"\.html"):
        rl.report({"reward": [1, 2]}, tmp_path / "progress.csv")


@pytest.mark.usefixtures("undrawn")
def test_a_damaged_dump_costs_only_its_summary(tmp_path):
    (tmp_path / "progress.csv").write_text("step,reward\n1,2\n2,3\n")
    (tmp_path / "rollout_samples.jsonl").write_text('{"prompt": "a"}\n')
    with pytest.warns(rl.DataWarning, match="rollout summary is left out"):
        assert "rollouts" not in report(tmp_path, tmp_path).values("id")


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    rows = [
        {"algo": algo, "lr": lr, "env": env, "seed": seed, "step": t, "reward": y}
        for algo, lr, level in [(MARKUP, 0.1, 9), (MARKUP, 0.2, 5), ("sac", 0.1, 1)]
        for env, scale in [("Ant", 100), ("Hopper", 1)]
        for seed in range(3)
        for t, y in enumerate(np.linspace(0, scale * (level + seed / 4), 5))
        if (env, lr) != ("Ant", 0.2)
    ]
    pd.DataFrame(rows).to_csv(folder / "runs.csv", index=False)
    return report(folder / "runs.csv", folder)


def test_an_experiment_s_page(experiment):
    sections = [tag["id"] for tag in experiment.tags if tag["tag"] == "section"]
    assert sections[:5] == ["design", "curves", "results", "settings", "findings"]
    assert "mine" not in experiment.values("id")
    table = [
        [cell.split(" [")[0] for cell in row] for row in experiment.rows("results")
    ]
    assert [row[1:] for row in table] == [
        ["925", "9.25"],
        ["– ", "5.25"],
        ["125", "1.25"],
    ]
    assert any(text.count(r"\toprule") for text in experiment.texts("pre"))


def test_each_figure_s_code_draws_that_very_figure(experiment, monkeypatch, capsys):
    monkeypatch.chdir(experiment.path.parents[1].parent)
    assert str(Path.cwd()) not in experiment.text
    monkeypatch.chdir(experiment.path.parents[1])
    codes = [text for text in experiment.texts("pre") if text.startswith("import")]
    with warnings.catch_warnings(action="ignore", category=rl.DataWarning):
        for code in codes:
            exec(code, {})
    assert capsys.readouterr().out.strip() in experiment.texts("pre")
    for name in "Ant.svg", "Hopper.svg", "Hopper.csv", "By_algo.svg", "By_lr.svg":
        assert Path(name).read_bytes() == experiment.file(name)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as tab:
        yield tab


SHOWN = "all('.card').filter((c) => c.checkVisibility()).map((c) => c.dataset.key)"


def test_the_filter_finds_every_figure_and_is_in_step_after_back(page, tab):
    tab.open(page.path)
    assert tab.run("performance.getEntriesByType('resource').length") == 0
    assert tab.run("all('h1')[0].textContent") == MARKUP
    for words, keys in (
        ("([", []),
        ("rew", ["Reward reward"]),
        ("TIME sa", ["time/save"]),
    ):
        tab.type("#filter", words)
        assert tab.run(SHOWN) == keys
    tab.leave_and_come_back()
    assert tab.run("[box.value, all('#count')[0].textContent]") == ["TIME sa", "1 of 6"]
    assert tab.run(SHOWN) == ["time/save"]


def test_code_can_be_copied(page, tab):
    tab.open(page.path)
    tab.run("all('.offer details')[0].open = true; all('.copy')[0].click()")
    tab.run(
        "document.onpaste = (e) => (window.pasted = e.clipboardData.getData('text'))"
    )
    tab.run("box.focus()")
    tab.send("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])
    assert tab.run("pasted") == page.texts("pre")[0]


@pytest.mark.parametrize(("scheme", "grey"), [("light", 255), ("dark", 26)])
def test_the_page_and_its_figures_follow_the_system_theme(page, tab, scheme, grey):
    tab.open(page.path, scheme=scheme)
    corner = tab.run("all('img')[0].getBoundingClientRect().toJSON()")
    shot = base64.b64decode(tab.send("Page.captureScreenshot")["data"])
    pixels = np.asarray(Image.open(io.BytesIO(shot)).convert("L"))
    in_figure = pixels[int(corner["top"]) + 3, int(corner["left"]) + 3]
    assert [pixels[2, 2], in_figure] == pytest.approx([grey, grey], abs=1)


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    ends = {"a-long-name-" * 5: -1500, "b": 20, "c10": 3, "c9": -2}
    runs = {n: {"reward": np.linspace(0, y, 9), "kl": T[:9]} for n, y in ends.items()}
    return report(runs, tmp_path_factory.mktemp("several"))


def test_tables_sort(several, tab):
    tab.open(several.path)

    def sorted_by(column):
        return tab.run(
            f"all('#runs thead tr:last-child button')[{column}].click();"
            "all('#runs tbody tr').map((row) => row.cells[0].textContent.slice(0, 3))"
        )

    assert sorted_by(3) == ["b", "c10", "c9", "a-l"]
    assert sorted_by(3) == ["a-l", "c9", "c10", "b"]
    assert sorted_by(0) == ["c10", "c9", "b", "a-l"]


def test_on_a_phone_figures_stack_and_names_stay_beside_their_scores(several, tab):
    tab.open(several.path, width=390)
    assert tab.run("document.documentElement.scrollWidth") <= 390
    boxes = "all({!r}).map((e) => e.getBoundingClientRect().toJSON())".format
    figures = pd.DataFrame(tab.run(boxes("img")))
    assert len(figures) > 1 and figures["left"].nunique() == 1
    assert (
        figures["width"] / tab.run("all('img').map((i) => i.naturalWidth)") > 0.9
    ).all()
    tab.run("all('#runs .wide')[0].scrollLeft = 1000")
    name, *_, last = tab.run(boxes("#runs tbody tr:first-child td"))
    assert 0 <= name["left"] < name["right"] < 200 < last["right"] <= 390


def test_the_code_of_a_stacked_panel_draws_that_panel(tmp_path):
    page = report(EXAMPLES / "health", tmp_path, panels="rollout_shape")
    code = 'rl.dashboard(runs, panels=["turns", "truncation"])[1]'
    assert code in page.texts("pre")[1]
    assert page.values("data-key")[1].startswith("Truncation rate")


@pytest.mark.parametrize("key", ["reward", "kl"])
def test_a_key_that_is_never_a_number_gets_a_page(key, tmp_path):
    log = pd.DataFrame({"run": "a", "step": T, "metric": key, "value": np.nan})
    assert "is NaN in 100 of its 100" in report(log, tmp_path).texts("li")[0]


@pytest.mark.parametrize("runs", ["a", "ab"])
def test_a_panel_that_draws_nothing_gets_its_figure(runs, tmp_path):
    reward = pd.DataFrame({"step": T, "metric": "reward", "value": T / 100})
    empty = reward.assign(metric="episode_length", value=np.nan)
    log = pd.concat([own.assign(run=run) for run in runs for own in (reward, empty)])
    keys = report(log, tmp_path).values("data-key")
    assert "Episode length episode_length" in keys


def test_the_code_spells_panels_from_an_array_as_text():
    page = rl.report({"reward": [0.1, 0.2]}, panels=np.array(["reward"]))._repr_html_()
    assert "str_" not in page
