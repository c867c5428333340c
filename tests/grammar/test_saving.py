"""plotnine's ways of saving and showing, on charts and on their compositions."""

import base64
import gc
import threading
from io import BytesIO

import matplotlib
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox
from pdfminer.high_level import extract_text
from PIL import Image

import rlgg as rl
from rlgg.grammar.draw.artists import Ink, SeriesLine
from rlgg.testing import figure_test
from tests.drawn import labels, log, texts

CHART = rl.learning_curve(log(first=[1, 2, 2], second=[2, 3, 3]), "reward")
PAPER = CHART + rl.theme_paper("icml")
TILES = pd.DataFrame({"x": [1, 2, 1, 2], "y": [1, 1, 2, 2], "z": [1e4, 3e4, 6e4, 8e4]})
HEAT = p9.ggplot(TILES, p9.aes("x", "y", fill="z")) + p9.geom_tile()
BOTH = pytest.mark.parametrize("plot", [CHART, CHART | CHART], ids=["chart", "row"])


@BOTH
def test_the_options_of_save(plot, tmp_path):
    size = {"width": 12.7, "height": 7.62, "units": "cm", "dpi": 40}
    plot.save("a", format="png", path=tmp_path, metadata={"Title": "Mine"}, **size)
    picture = Image.open(tmp_path / "a")
    assert (picture.size, picture.info["Title"]) == ((200, 120), "Mine")
    with pytest.raises(p9.exceptions.PlotnineError, match="exceed 25 inches"):
        plot.save(tmp_path / "b.png", width=30, height=3)
    with pytest.warns(p9.exceptions.PlotnineWarning):
        plot.save(tmp_path / "b.png", dpi=20, verbose=True)


@pytest.mark.parametrize("plot", [PAPER, PAPER / PAPER], ids=["chart", "column"])
def test_tight_saving_keeps_the_legend(plot, tmp_path):
    figure = plot.draw()
    (legend,) = figure.findobj(AnchoredOffsetbox)
    tight = figure.get_tightbbox().transformed(figure.dpi_scale_trans)
    assert all(tight.contains(*p) for p in legend.get_window_extent().corners())
    plot.save(tmp_path / "a.png", bbox_inches="tight", pad_inches=1, dpi=20)
    assert Image.open(tmp_path / "a.png").width == pytest.approx(20 * 5.25, abs=1)


@pytest.mark.parametrize("fonttype", [3, 42])
def test_pdf_pages_have_true_type_text_or_outlines(fonttype, tmp_path):
    with matplotlib.rc_context({"pdf.fonttype": fonttype}):
        p9.save_as_pdf_pages([PAPER], tmp_path / "a.pdf", verbose=False)
    assert ("second" in extract_text(tmp_path / "a.pdf")) == (fonttype == 42)
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


@BOTH
def test_a_failed_save_leaves_the_old_file(plot, tmp_path, monkeypatch):
    (path := tmp_path / "a.pdf").write_text("old")
    monkeypatch.setattr(SeriesLine, "draw", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        plot.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_theme_can_ask_for_an_svg_without_fonts(tmp_path):
    rl.save(CHART + p9.theme(svg_usefonts=False), tmp_path / "a.svg")
    assert "<text" not in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("kind", "mime", "start"),
    [("jpeg", "image/jpeg", b"\xff\xd8"), ("pdf", "application/pdf", b"%PDF")],
)
def test_a_notebook_gets_the_format_asked_for(kind, mime, start, monkeypatch):
    monkeypatch.setattr(p9.options, "figure_format", kind)
    content, _ = CHART._repr_mimebundle_()
    assert base64.b64decode(content[mime]).startswith(start)


@pytest.mark.parametrize(
    "theme",
    [rl.theme_rl("slides"), rl.theme_rl(legend="right"), rl.theme_paper("acl")],
    ids=["slides", "beside", "paper"],
)
def test_a_colour_bar_keeps_its_size_at_any_resolution(theme):
    figure = (HEAT + theme).draw()
    (bar,) = figure.findobj(AuxTransformBox)
    assert texts(bar) == ["20k", "40k", "60k", "80k"]
    assert rl.lint(figure) == []
    inches = []
    # A PDF is drawn at 72 dots an inch.
    for figure.dpi in (72, 200):
        figure.draw(RendererAgg(*figure.bbox.size.astype(int), figure.dpi))
        box = bar.get_window_extent()
        assert not box.overlaps(figure.axes[0].bbox)
        inches.append(box.size / figure.dpi)
    assert inches[0] == pytest.approx(inches[1], abs=0.02)
    assert max(inches[0]) > 1


def test_a_touched_up_figure_is_saved_and_linted_as_it_stands(tmp_path):
    plot = CHART + None
    figure = plot.draw()
    plot += rl.geom_reference(9)
    figure.axes[0].text(0.5, 2, "touched", size=3)
    rl.save(figure, tmp_path / "a.svg", data=True)
    assert [problem.rule for problem in rl.lint(figure)] == ["small-text"]
    rl.save(figure, tmp_path / "b.svg")
    assert "touched" in (svg := (tmp_path / "a.svg").read_text())
    assert svg == (tmp_path / "b.svg").read_text()
    assert pd.read_csv(tmp_path / "a.csv")["y"].tolist() == [1, 2, 2, 2, 3, 3]


def test_a_figure_of_plotnines_own_is_saved_but_has_no_numbers(tmp_path):
    figure = HEAT.draw()
    rl.save(figure, tmp_path / "a.png", dpi=20)
    assert Image.open(tmp_path / "a.png").size == (128, 96)
    with pytest.raises(rl.InputError, match="did not draw this"):
        rl.save(figure, tmp_path / "a.png", data=True)


@figure_test(dpi=60)
def test_a_touched_up_heatmap():
    figure = (HEAT + rl.theme_rl()).draw()
    figure.axes[0].axvline(1.5, color="white")
    return figure


def test_threads_write_the_same_bytes_and_leave_no_trace(tmp_path):
    before = dict(matplotlib.rcParams)
    jobs = [(plot, tmp_path / f"{i}.svg") for i, plot in enumerate([CHART, PAPER] * 2)]
    threads = [threading.Thread(target=rl.save, args=job) for job in jobs]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    files = [path.read_bytes() for _, path in jobs]
    assert files[:2] == files[2:]
    assert dict(matplotlib.rcParams) == before


def test_no_picture_of_a_panel_outlives_the_placing_of_its_labels():
    def pictures():
        gc.collect()
        kept = (item for item in gc.get_objects() if type(item) in (Ink, RendererAgg))
        return sum(isinstance(item, Ink) or item.width > 1 for item in kept)

    before = pictures()
    plot = CHART + [p9.facet_wrap("run"), p9.annotate("text", x=1, y=2, label="note")]
    figure = (plot + rl.geom_threshold(2)).draw()
    assert len(labels(figure)) == 4
    assert pictures() <= before


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"figure_size": (800, 600)}, {}, "200 inches a side"),
        ({"figure_size": (6, float("nan"))}, {}, "not a width and height"),
        ({"dpi": 100_000}, {}, "from 10 to 2400"),
        ({}, {"dpi": 1e5}, "from 10 to 2400"),
        ({"figure_size": (150, 150), "dpi": 2400}, {}, "limit is 400 million"),
        ({"figure_size": (20, 20)}, {"dpi": 2000}, "limit is 400 million"),
    ],
)
def test_a_figure_past_the_limits_is_refused(settings, options, message, tmp_path):
    plot = CHART + p9.theme(**settings)
    with pytest.raises(rl.InputError, match=message):
        rl.save(plot, tmp_path / "a.png", **options)
    with pytest.raises(rl.InputError, match=message):
        (plot | plot).save(BytesIO(), "png", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("values", [[1, 1.7e308], [-1e308, 1e308]])
def test_values_too_large_for_an_axis_are_refused(values):
    plot = rl.learning_curve({"loss": values}, "loss")
    with pytest.raises(rl.InputError):
        plot.draw()
