"""Files that lm-eval and inspect wrote themselves: see fixtures/make_fixtures.py."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import rlgg as rl

FIXTURES = Path(__file__).parent / "fixtures"
ARCHIVE = next((FIXTURES / "inspect").glob("*.eval"))
NAMED = FIXTURES / "lm-eval-named"  # From --output_path out.json, with every metric.
RESULTS = [json.loads(f.read_text())["results"] for f in sorted(NAMED.glob("out_*"))]


def means(samples):
    return samples.groupby("step")["score"].mean().to_dict()


@pytest.mark.parametrize("used", ["strict", "flexible"])
def test_lm_eval_gives_the_scores_that_it_reported(used):
    key = f"exact_match,{used}"
    samples = rl.read_samples(FIXTURES / "lm-eval", score=key)
    files = sorted(FIXTURES.glob("lm-eval/*/results_*.json"))
    reported = [json.loads(file.read_text())["results"]["sums"] for file in files]
    table = rl.compare_checkpoints(samples, "score", problem="problem", interval="se")
    assert table[["series", "step", "n"]].to_numpy().tolist() == [
        ["grpo", 100, 6],
        ["grpo", 200, 6],
    ]
    assert table["estimate"].tolist() == pytest.approx([r[key] for r in reported])
    errors = [r[f"exact_match_stderr,{used}"] for r in reported]
    assert (table["high"] - table["estimate"]).tolist() == pytest.approx(errors)


@pytest.mark.parametrize("score", [None, "exact_match"])
def test_lm_evals_filters_are_not_samples(score):
    with pytest.warns(rl.DataWarning, match="The score is 'exact_match,strict'"):
        samples = rl.read_samples(FIXTURES / "lm-eval", score=score)
    assert (len(samples), set(samples["benchmark"])) == (12, {"sums"})
    assert means(samples) == pytest.approx({100: 1 / 6, 200: 3 / 6})
    assert samples["exact_match,flexible"].sum() == 6


def test_lm_evals_samples_without_its_results(tmp_path):
    skip = shutil.ignore_patterns("results_*")
    shutil.copytree(FIXTURES / "lm-eval", tmp_path / "out", ignore=skip)
    samples = rl.read_samples(tmp_path / "out", score="exact_match,flexible")
    assert set(samples["run"]) == {"grpo"}
    assert means(samples) == pytest.approx({100: 2 / 6, 200: 4 / 6})


@pytest.fixture(scope="module")
def every_metric():
    with pytest.warns(rl.DataWarning) as caught:
        samples = rl.read_samples(NAMED)
    return samples, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    "task, metric, best",
    [
        ("lastword", "perplexity", 200),
        ("lastword", "acc", 200),
        ("prose", "word_perplexity", 200),
        ("prose", "byte_perplexity", 200),
        ("prose", "bits_per_byte", 200),
        ("own", "slips", 200),  # Only the results say that fewer are better.
        ("own", "rules", 200),
    ],
)
def test_each_kind_of_metric_is_lm_evals_own(every_metric, task, metric, best):
    samples = every_metric[0].query("benchmark == @task")
    table = rl.compare_checkpoints(samples, metric, problem="problem")
    assert table["step"].tolist() == [100, 200]
    reported = [results[task][f"{metric},none"] for results in RESULTS]
    assert table["estimate"].tolist() == pytest.approx(reported)
    assert table["step"][table["best"]].tolist() == [best]


def test_a_metric_that_is_no_mean_is_named(every_metric):
    samples, said = every_metric
    assert "'f1', 'mcc' is no mean" in said
    assert "'typical' is no mean" in said
    assert {"f1", "mcc", "typical"}.isdisjoint(samples)
    with pytest.raises(rl.InputError, match="'mcc' is no mean"):
        rl.read_samples(min(NAMED.glob("samples_parity_*")), score="mcc")


@pytest.mark.parametrize("folder", ["lm-eval", "lm-eval-named"])
def test_a_folder_of_results_is_one_run_with_steps(folder):
    frame = rl.read(FIXTURES / folder)
    assert (frame["run"].nunique(), set(frame["step"])) == (1, {100, 200})


def test_results_say_which_way_is_better():
    plot = rl.checkpoint_sweep(NAMED, "own/slips")
    assert rl.plot_data(plot).query("layer == 'peak'")["x"].tolist() == [200]


@pytest.mark.parametrize("metric", ["*/acc", "{task}/acc"])
def test_a_group_stands_for_its_subtasks_in_an_average(metric):
    frame = rl.read(NAMED)
    frame.loc[frame["metric"] == "quiz/acc", "value"] = 0.125
    drawn = rl.plot_data(rl.checkpoint_sweep(frame, metric, overall="Average"))
    assert set(drawn.query("layer == 'curve' and panel == 1")["y"]) == {0.125}
    assert drawn["panel"].nunique() == 4


def header_of(path):
    """The header of an archive, unpacked apart from the reader under test."""
    import zstandard

    member = zipfile.ZipFile(path).getinfo("header.json")
    packed = path.read_bytes()[member.header_offset :]
    packed = packed[packed.index(b"\x28\xb5\x2f\xfd") :][: member.compress_size]
    return json.loads(zstandard.ZstdDecompressor().stream_reader(packed).read())


def inspects_accuracy(header):
    return header["results"]["scores"][0]["metrics"]["accuracy"]["value"]


def test_each_way_to_reduce_epochs_is_inspects_own():
    headers = map(header_of, (FIXTURES / "inspect-reducers").iterdir())
    reported = {h["eval"]["model"]: inspects_accuracy(h) for h in headers}
    samples = rl.read_samples(FIXTURES / "inspect-reducers")
    table = rl.compare_checkpoints(samples, "score", problem="problem", by="run")
    assert len(set(reported.values())) > 3
    assert dict(table[["series", "estimate"]].to_numpy()) == pytest.approx(reported)


def test_a_retry_counts_once_and_arguments_tell_tasks_apart():
    headers = map(header_of, sorted((FIXTURES / "inspect-retry").iterdir()))
    reported = [inspects_accuracy(h) for h in headers if h["status"] == "success"]
    scores = rl.read_samples(FIXTURES / "inspect-retry").groupby(
        "benchmark", observed=True
    )["score"]
    assert scores.size().to_dict() == {"sums (solved=1)": 4, "sums (solved=3)": 4}
    assert scores.mean().tolist() == reported


def lighteval(write, step, rows):
    time = "2031-01-02T03-04-05.000000"
    name = f"details/lab/checkpoint-{step}/{time}/details_sums|0_{time}.parquet"
    return write(name, pd.DataFrame(rows).to_parquet())


def test_lightevals_details(write):
    for step in 100, 200:
        rows = [
            {"doc": {"id": str(i)}, "metric": {"em": i < step // 100}} for i in range(4)
        ]
        lighteval(write, step, rows)
    samples = rl.read_samples("details")
    assert (set(samples["run"]), set(samples["benchmark"])) == ({"lab"}, {"sums"})
    assert means(samples) == {100: 0.25, 200: 0.5}
    assert rl.read_samples("details", problem="problem").equals(samples)


@pytest.mark.parametrize("read", [rl.read_samples, rl.read])
@pytest.mark.parametrize(
    "name, content, expected",
    [
        ("samples_a_2031-01-02T03-04-05.0.jsonl", '{"id": 1, "acc": 1}', "'doc_id'"),
        (
            "a.json",
            '{"version": 9, "status": "success", "eval": {}, "samples": [3]}',
            "'id' and 'scores'",
        ),
        ("details_a|0_2031-01-02T03-04-05.0.parquet", None, "'doc.id' and 'metric'"),
    ],
)
def test_a_harnesss_file_of_another_layout_is_refused(
    write, read, name, content, expected
):
    write(
        f"out/{name}",
        content or pd.DataFrame({"example": ["q"], "acc": 1}).to_parquet(),
    )
    with pytest.raises(rl.InputError) as caught:
        read("out")
    assert name in str(caught.value)
    assert expected in str(caught.value)


def test_inspects_json_and_zstd_logs():
    assert zipfile.ZipFile(ARCHIVE).getinfo("summaries.json").compress_type == 93
    samples = rl.read_samples(FIXTURES / "inspect")
    assert set(samples["run"]) == {"mockllm/grpo"}
    assert set(samples["benchmark"]) == {"sums"}
    assert samples["problem"].value_counts().to_dict() == {
        f"sum{n}": 4 for n in range(6)
    }
    assert means(samples) == pytest.approx({100: 5 / 12, 200: 9 / 12})


def test_read_gives_inspects_mean_scores(points):
    found = points(rl.read(FIXTURES / "inspect", metrics="score"))
    assert found == {"score": [(100, pytest.approx(5 / 12)), (200, 0.75)]}


def test_an_unfinished_deflated_log_with_grades(tmp_path):
    values = ["C", "P", "I", "N", True, 0.25]
    summaries = [{"id": i, "scores": {"s": {"value": v}}} for i, v in enumerate(values)]
    start = {"eval": {"task": "evals/gpqa", "model": "m", "metadata": {"step": 40}}}
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps(start))
        failed = {"id": 9, "scores": {}, "error": "timed out"}
        archive.writestr("_journal/summaries/1.json", json.dumps([*summaries, failed]))
    with pytest.warns(rl.DataWarning) as caught:
        samples = rl.read_samples(tmp_path)
    assert samples["score"].tolist() == [1, 0.5, 0, 0, 1, 0.25]
    assert samples.iloc[0, :3].tolist() == ["m", 40, "gpqa"]
    assert ["started" in str(w.message) for w in caught] == [True, False]
    assert "1 of 7 samples" in str(caught[1].message)


def test_a_problems_metadata_gives_no_step(write):
    scores = {"s": {"value": "C"}}
    rows = [{"id": n, "scores": scores, "metadata": {"step": n}} for n in (1, 2)]
    log = {"version": 2, "status": "success", "eval": {"model": "m"}, "samples": rows}
    assert rl.read_samples(write("a.json", json.dumps(log)))["step"].tolist() == [0, 0]


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_archive_is_refused(tmp_path, damage):
    content = bytearray(ARCHIVE.read_bytes())
    content[zipfile.ZipFile(ARCHIVE).getinfo("summaries.json").header_offset + 200] ^= 9
    (tmp_path / "a.eval").write_bytes(content[:9000] if damage == "cut" else content)
    with pytest.raises(rl.InputError, match=r"a\.eval.*(damaged|not valid)"):
        rl.read_samples(tmp_path / "a.eval")


def test_real_lm_eval_samples(real_logs):
    with pytest.warns(rl.DataWarning, match="holds 10 of the harness's 5,000 samples"):
        samples = rl.read_samples(real_logs / "evaluations/lm-eval")
    assert samples["problem"].tolist() == list("0123456789")
    assert set(samples["benchmark"]) == {"math_perturbed_full"}
    assert set(samples["score"]) == {0}


def test_a_real_inspect_log(real_logs):
    (path,) = (real_logs / "evaluations/inspect").iterdir()
    reported = json.loads(path.read_text())["results"]["scores"][0]["metrics"]
    samples = rl.read_samples(path)
    assert samples.iloc[0, :3].tolist() == ["ollama/qwen2.5:0.5b", 0, "arc_easy"]
    assert len(samples) == 3
    assert samples["score"].mean() == pytest.approx(reported["accuracy"]["value"])


def test_totals_are_not_samples(real_logs):
    with pytest.raises(rl.InputError, match=r"No samples in.*--log_samples"):
        rl.read_samples(real_logs / "evaluations/pythia-160m")
