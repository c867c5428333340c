"""Tables, arrays and JSON as people save them by themselves."""

import io
import json
import os
import pickle
import tarfile
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest

import rlgg as rl

FOUR = pd.DataFrame(
    {"algo": list("aabb"), "step": [100, 200] * 2, "y": [0.1, 0.2, 0.3, 0.4]}
)
PIVOT = FOUR.pivot(index="step", columns="algo")


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def curves(frame, metric):
    rows = frame[frame["metric"] == metric].groupby("run", observed=True)
    return [list(zip(own["step"], own["value"], strict=True)) for _, own in rows]


FORMS = {
    "a.md": "# Results\n\n| algo | step | y |\n|:--|--:|--:|\n| a | 100 | .1 |\n"
    "| a | 200 | **.2** |\n| b | 100 | .3 |\n| b | 200 | `.4` |\n\nSee 3 | 4.\n",
    "headings.md": "## a\nstep | y\n--|--\n100 | .1\n200 | .2\n"
    "## b\nstep | y\n--|--\n100 | .3\n200 | .4\n",
    "printed.txt": FOUR.to_string() + "\n",
    "ruled.txt": "algo  step    y\n----  ----  ---\n"
    + FOUR.to_string(header=False, index=False)
    + "\n",
    "boxed.txt": "  Results\n┏━━━━━━┳━━━━━━┳━━━━┓\n┃ algo ┃ step ┃ y  ┃\n"
    "┡━━━━━━╇━━━━━━╇━━━━┩\n│ a │ 100 │ .1 │\n│ a │ 200 │ .2 │\n"
    "│ b │ 100 │ .3 │\n│ b │ 200 │ .4 │\n└───┴─────┴────┘\n",
    "grid.txt": "+--+--+\n|  | algo | step | y |\n+==+==+\n"
    + "".join(
        f"| {i} | {a} | {s} | {y} |\n+--+--+\n" for i, a, s, y in FOUR.itertuples()
    ),
    "jira.txt": "||algo||step||y||\n"
    + "".join(f"|{a}|{s}|{y}|\n" for _, a, s, y in FOUR.itertuples()),
    "pivot.csv": PIVOT.to_csv(),
    "quoted.csv": PIVOT.to_csv(quoting=1),
    "powers.csv": "model,metric,1e2,2.0E+02\na,y,.1,.2\nb,y,.3,.4\n",
    "titled.csv": "Results\n\n" + PIVOT.to_csv().replace(",", ", "),
    "pivot.xlsx": saved(PIVOT.to_excel),
    "table.xlsx": saved(FOUR.to_excel, startrow=2, startcol=1),
    "errors.csv": FOUR.assign(y=FOUR["y"].astype(str) + " ± 0.03").to_csv(),
    "notes.csv": "algo,step,y,note\na,100,.1,ok\na,200,.2,ok\nb,100,.3,slow\nb,200,.4,",
    "steps.csv": "model,metric,100,200\na,y,.1,.2\nb,y,.3,.4\n",
    "named.csv": "model,metric,step_100,step_200\na,y,.1,.2\nb,y,.3,.4\n",
    "versions.csv": "model,step,y\n3.1,100,.1\n3.10,100,.3\n3.1,200,.2\n3.10,200,.4\n",
    "split.json": FOUR.to_json(orient="split"),
    "seeds.json": '{"steps": [[100, 200], [100, 200]], '
    '"y": [[0.1, 0.2], [0.3, 0.4]], "lr": 1}',
    "named.json": '{"seeds": [5, 6], "step": [100, 200], '
    '"y": [[0.1, 0.2], [0.3, 0.4]]}',
}


@pytest.mark.parametrize("name", FORMS)
def test_the_same_four_points(write, name):
    expected = [[(100, 0.1), (200, 0.2)], [(100, 0.3), (200, 0.4)]]
    assert curves(rl.read(write(name, FORMS[name])), "y") == expected


def test_levels_with_no_name_make_the_key(write, points):
    table = FOUR.groupby("step").agg({"y": ["min", "max"]})
    assert points(rl.read(write("a.csv", table.to_csv()))) == {
        "y/max": [(100, 0.3), (200, 0.4)],
        "y/min": [(100, 0.1), (200, 0.2)],
    }


@pytest.mark.parametrize("form", ["{line},{text}\n", "{text},{line}\n"])
def test_an_added_column_of_text_names_no_level(write, form):
    lines = FOUR.groupby("step").agg({"y": ["min", "max"]}).to_csv().splitlines()
    texts = ["machine"] + ["gpu"] * (len(lines) - 1)
    rows = (form.format(line=x, text=y) for x, y in zip(lines, texts, strict=True))
    frame = rl.read(write("a.csv", "".join(rows)))
    assert curves(frame, "y/min") == [[(100, 0.1), (200, 0.2)]]
    assert set(frame["machine"]) == {"gpu"}


def test_a_row_with_a_name_alone_is_no_header(write):
    path = write("a.csv", "algo,step,y\nppo,1,2\nbaseline,,\nsac,1,3\n")
    assert rl.read(path)["value"].tolist() == [2, 3]


@pytest.mark.parametrize(
    "cell", ["0.52 ± 0.03", "0.52+/-0.03", "52 ± 3%", "0.52 (0.03)", "$0.52 \\pm 0.03$"]
)
def test_an_error_is_a_metric_for_spread(points, cell):
    assert points(rl.tidy({"step": [1], "y": [cell]})) == {
        "y": [(1, 0.52)],
        "y_error": [(1, 0.03)],
    }


def test_units_are_read_but_sizes_stay_names(points):
    frame = rl.tidy(
        {"tokens": ["900", "1.5k", "2M"], "took": ["1 s", "2 s", "3.5 s"], "size": "7B"}
    )
    assert frame["value"].tolist() == [900, 1500, 2e6, 1, 2, 3.5]
    assert set(frame["size"]) == {"7B"}


def test_summary_rows_are_no_seeds(write):
    path = write("a.csv", "seed,step,y\n0,1,1\n1,1,3\nmean,1,2\nstd,1,1\n")
    with pytest.warns(rl.DataWarning, match="2 rows, 'mean', 'std' in 'seed'"):
        assert rl.read(path)["value"].tolist() == [1, 3]


def test_columns_name_a_table_with_no_header(write, points):
    write("runs/a.txt", "1\t0.5\t\n2\t1.5\t7\n3\t2.5\t8\n")
    found = points(rl.read("runs", columns=["episode", "y", "z"]))
    assert found == {"y": [(1, 0.5), (2, 1.5), (3, 2.5)], "z": [(2, 7), (3, 8)]}
    with pytest.raises(rl.InputError, match="columns="):
        rl.read("runs")
    with pytest.raises(rl.InputError, match="no table without a header"):
        rl.read(write("b.csv", "step,y\n1,2\n2,3\n"), columns=["a", "b"])


def test_each_sheet_is_a_run(write):
    with pd.ExcelWriter("a.xlsx") as book:
        FOUR[:2].to_excel(book, sheet_name="ppo", index=False)
        FOUR[2:].to_excel(book, sheet_name="sac", index=False)
        pd.DataFrame({"about": ["words"]}).to_excel(
            book, sheet_name="notes", index=False
        )
    assert rl.read("a.xlsx")["sheet"].tolist() == ["ppo", "ppo", "sac", "sac"]


def test_json_that_mixes_settings_lists_and_records(write, points):
    content = {
        "config": {"lr": 0.5, "hidden": [64, 64, 64]},
        "step": [10, 20],
        "loss": [1, 2],
        "eval": {"step": [20], "acc": [3]},
        "pairs": [[5, 0.5], [6, 0.25], [8, 0.125]],
        "stats": [{"step": 7, "drops": 4}],
    }
    frame = rl.read(write("a.json", json.dumps(content)), config="config/lr")
    assert points(frame) == {
        "drops": [(7, 4)],
        "eval/acc": [(20, 3)],
        "loss": [(10, 1), (20, 2)],
        "pairs": [(5, 0.5), (6, 0.25), (8, 0.125)],
    }
    assert (frame["run"].nunique(), set(frame["config/lr"])) == (1, {"0.5"})


def test_arrays(write, points):
    write("a/rewards.npy", saved(np.save, [1.0, 2.0]))
    write("a/losses.npy", saved(np.save, [[3], [4]]))
    write("a/steps.npy", saved(np.save, [10, 20]))
    assert points(rl.read("a")) == {
        "losses": [(10, 3), (20, 4)],
        "rewards": [(10, 1), (20, 2)],
    }
    path = write(
        "b.npz", saved(np.savez, steps=[1, 2, 3], y=np.arange(6).reshape(2, 3), lr=0.1)
    )
    assert curves(rl.read(path), "y") == [
        [(1, 0), (2, 1), (3, 2)],
        [(1, 3), (2, 4), (3, 5)],
    ]
    tall = write("c.npy", saved(np.save, np.arange(12).reshape(4, 3)))
    assert points(rl.read(tall, columns=["step", "y", "z"]))["z"][-1] == (9, 11)
    with pytest.warns(rl.DataWarning, match="3 columns .* runs"):
        assert rl.read(tall)["run"].nunique() == 3


def test_pickled_arrays_are_never_loaded(write):
    with pytest.raises(rl.InputError, match="never loaded"):
        rl.read(write("a.npy", saved(np.save, np.array([{"y": 1}]))))


def test_what_lies_beside_a_log_is_no_run(write):
    write("run/train.log", "".join(f"step={s} y={s}\n" for s in range(3)))
    write("run/hyperparameters.txt", "epochs: 10\nlr: 0.1\nsteps: 100\n")
    write("run/settings.json", '{"lr": 0.1, "betas": [0.9, 0.99], "gamma": 1}')
    write("run/freeze.txt", "numpy==1.26.0\npandas==2.2.0\ntorch==2.1\n")
    write("run/README.md", FORMS["a.md"])
    write("run/final.npy", saved(np.save, np.ones((8, 4))))
    write("run/bias.npy", saved(np.save, np.ones(64)))
    write("run/net.npz", saved(np.savez, W1=np.ones((8, 4)), b1=np.ones(4)))
    frame = rl.read("run")
    assert (set(frame["metric"]), frame["run"].nunique()) == ({"y"}, 1)


def test_beside_trainers_logs_other_files_are_read_on_request(write):
    write("runs/a/progress.csv", "step,y\n1,2\n")
    write("runs/job.out", "".join(f"step={s} y={s}\n" for s in range(3)))
    assert len(rl.read("runs")) == 1
    assert "runs/job.out" in str(rl.explain("runs"))
    assert len(rl.read(["runs", "runs/*.out"])) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps([1]), "a pickle.*rl.tidy"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 5\n", "git lfs pull"),
        (b"We won 3 games.\n", "line="),
    ],
)
def test_an_unknown_format_is_not_called_damaged(write, content, message):
    with pytest.raises(rl.InputError, match=message) as error:
        rl.read(write("a.dat", content))
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "gbk"])
def test_long_text_with_no_byte_order_mark(write, encoding):
    text = "step,奖励\n" + "".join(f"{i},{i}\n" for i in range(3000))
    given = {"encoding": encoding} if encoding == "gbk" else {}
    frame = rl.read(write("a.csv", text.encode(encoding)), **given)
    assert (set(frame["metric"]), len(frame)) == ({"奖励"}, 3000)


def test_one_file_a_checkpoint(write, points):
    for run in "ab":
        for step in 100, 20:
            write(
                f"evals/{run}/step{step}.json",
                json.dumps({"acc": step, "ids": [1, 2]}),
            )
    frame = rl.read("evals/{run}/step{step}.json")
    assert frame["run"].tolist() == list("aabb")
    assert frame["step"].tolist() == frame["value"].tolist() == [20, 100] * 2
    write("ckpt-5/log.csv", "step,y\n1,2\n2,3\n")
    with pytest.raises(rl.InputError, match="steps of its own"):
        rl.read("ckpt-{step}/log.csv")


@pytest.mark.parametrize(
    ("task", "scores", "key"),
    [
        ("piqa", ("acc,none", "acc_stderr,none"), "piqa/acc"),
        ("gsm8k", ("em,strict", "em_stderr,strict"), "gsm8k/strict/em"),
        ("aime24|0", ("pass@1", "pass@1_stderr"), "aime24|0/pass@1"),
    ],
)
def test_results_of_evaluation_harnesses(write, points, task, scores, key):
    for step in 1, 2:
        results = {task: {"alias": task, scores[0]: step / 4, scores[1]: 0.125}}
        content = {
            "config_general": {"batch_size": 8},
            "results": results,
            "versions": {task: 1},
        }
        write(
            f"m/checkpoint-{step}/results_{step}T1.json", json.dumps(content, indent=1)
        )
    frame = rl.read("m/checkpoint-{step}")
    assert set(frame["run"]) == {"m"}
    assert points(frame) == {
        key: [(1, 0.25), (2, 0.5)],
        f"{key}_stderr": [(1, 0.125), (2, 0.125)],
    }


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes")
def test_a_named_pipe_is_read_and_one_in_a_folder_hangs_nothing(write):
    write("run/progress.csv", "step,y,lr\n1,2,3\n")
    os.mkfifo("run/config.json")
    os.mkfifo("run/pipe.csv")
    assert len(rl.read("run", config="lr")) == 1
    threading.Thread(
        target=write, args=("run/pipe.csv", "step,y\n1,2\n2,3\n"), daemon=True
    ).start()
    assert rl.read("run/pipe.csv")["value"].tolist() == [2, 3]


def test_a_folder_whose_name_is_not_utf8(write):
    write(os.fsdecode(b"runs/r\xe9/progress.csv"), "step,y\n1,2\n")
    assert rl.read("runs/{algo}")["algo"].tolist() == ["r\\xe9"]


def test_what_unpacks_beyond_the_limit_is_refused(write, monkeypatch):
    from rlgg.frame.infer import reshape
    from rlgg.logs import files

    monkeypatch.setattr(files, "UNPACKED_FLOOR", 4000)
    zeros = pd.DataFrame({"y": np.zeros(200_000)})
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/workbook.xml", " " * 5000)
    write("a.npz", saved(np.savez_compressed, y=zeros["y"]))
    write("a.parquet", saved(zeros.to_parquet))
    for name in "a.xlsx", "a.npz", "a.parquet":
        with pytest.raises(rl.InputError, match="unpacks to more"):
            rl.read(name)
    monkeypatch.setattr(reshape, "MAX_COLUMNS", 2)
    with pytest.raises(rl.InputError, match="different keys"):
        rl.tidy({"metric": list("abc"), "value": [1, 2, 3]})


def test_one_number_a_line(write, points):
    for seed in 0, 1:
        write(f"runs/rewards_{seed}.txt", saved(np.savetxt, np.arange(5) / 4))
    write("runs/pid.txt", "4242\n")
    assert curves(rl.read("runs"), "rewards") == [[(i, i / 4) for i in range(5)]] * 2


def test_seeds_by_steps_beside_timesteps(write):
    path = write("a.npz", saved(np.savez, timesteps=[1, 2, 3], ppo=np.ones((2, 3))))
    assert curves(rl.read(path), "ppo") == [[(1, 1), (2, 1), (3, 1)]] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"128": {"value": 1}, "256": {"value": 2}}'),
        ("a.json", '{"value": {"128": 1, "256": 2}}'),
        ("a.csv", "model,128,256\nppo,1,2\n"),
        ("a.csv", "step=128, value=1\nstep=256, value=2\n"),
    ],
)
def test_steps_in_other_places(write, name, content):
    assert curves(rl.read(write(name, content)), "value") == [[(128, 1), (256, 2)]]


def curves_by_run(frame, metric):
    rows = frame[frame["metric"] == metric].groupby("run", observed=True)
    return {run: own[["step", "value"]].to_numpy().tolist() for run, own in rows}


def test_records_that_are_each_a_run(write):
    records = [
        {
            "algo": algo,
            "seed": seed,
            "final": 3,
            "config": {"lr": 0.1},
            "timesteps": [5, 10],
            "returns": [1, seed],
        }
        for algo, seed in [("a", 0), ("b", 7)]
    ]
    frame = rl.read(write("a.json", json.dumps({"runs": records})), config="lr")
    assert curves_by_run(frame, "returns") == {
        "a/seed=0": [[5, 1], [10, 0]],
        "b/seed=7": [[5, 1], [10, 7]],
    }
    assert (set(frame["metric"]), set(frame["lr"])) == ({"final", "returns"}, {"0.1"})


def test_records_that_each_hold_a_history(write):
    lines = (
        json.dumps({"log": [{"epoch": e, "loss": i} for e in (1, 2)]}) for i in (3, 4)
    )
    assert curves_by_run(rl.read(write("a.jsonl", "\n".join(lines))), "log/loss") == {
        "seed=0": [[1, 3], [2, 3]],
        "seed=1": [[1, 4], [2, 4]],
    }


@pytest.mark.parametrize("own", [{"step": 1}, {"env": "a"}])
def test_the_samples_in_a_log_s_records_are_no_curves(write, own):
    lines = (json.dumps({**own, "mean": i, "rewards": [1, 0, 1]}) for i in (1, 2))
    frame = rl.read(write("a.jsonl", "\n".join(lines)))
    assert frame["run"].nunique() == 1
    assert frame["value"].tolist() == pytest.approx([1, 2, 2 / 3, 2 / 3])


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_merged_cells_label_the_rows_below(tmp_path, suffix):
    index = pd.MultiIndex.from_product(
        [["a", "b"], [0, 1], [10, 20]], names=["algo", "seed", "step"]
    )
    pd.DataFrame({"y": range(8)}, index).to_excel(book := tmp_path / "a.xlsx")
    pd.read_excel(book).to_csv(tmp_path / "a.csv", index=False)
    assert curves_by_run(rl.read(tmp_path / f"a.{suffix}"), "y") == {
        f"{algo}/seed={seed}": [[10, 4 * i + 2 * seed], [20, 4 * i + 2 * seed + 1]]
        for i, algo in enumerate("ab")
        for seed in (0, 1)
    }


@pytest.mark.parametrize(
    ("name", "text", "metric"),
    [
        ("a.csv", "epoch,1,2\ny,0.5,1\nz,3,4\n", "y"),
        ("a.csv", "model,epoch_1,epoch_2\na,0.5 ± 0.1,1 ± 0.2\n", "value"),
        ("a.log", "Results\n| step | y |\n|---|---|\n| 1 | 0.5 |\n| 2 | 1 |\n", "y"),
        ("a.log", "step=1 mode=greedy y=0.5\nstep=2 z: None y=1\n", "y"),
        (
            "a.log",
            "Jan 12 10:00:01 n: step=1 y=.5\nJan 12 10:00:02 n: step=2 y=1\n",
            "y",
        ),
    ],
    ids=["on its side", "only errors", "a titled table", "words", "syslog"],
)
def test_the_same_two_points(write, points, name, text, metric):
    found = points(rl.read(write(name, text)))
    assert found[metric] == [(1, 0.5), (2, 1)]
    assert found.keys() <= {metric, "z", "value_error"}


def test_round_steps_are_a_header_under_any_title(write, points):
    found = points(rl.read(write("a.csv", "Modèle,100,200,300\na,1.5,2,3\n")))
    assert found == {"value": [(100, 1.5), (200, 2), (300, 3)]}


def test_round_steps_over_cells_with_errors(write, points):
    found = points(rl.read(write("a.csv", "model,100,200\na,1 ± 0.5,2 ± 0.25\n")))
    assert found == {
        "value": [(100, 1), (200, 2)],
        "value_error": [(100, 0.5), (200, 0.25)],
    }


@pytest.mark.parametrize("text", ["[0, 1, 2.0, 3, 4]", "0,1,2,3,4\n", "0 1 2 3 4"])
def test_a_curve_on_one_line(write, points, text):
    found = points(rl.read(write("rewards.txt", text)))
    assert found == {"rewards": [(i, i) for i in range(5)]}


def test_a_heading_names_the_seed(write):
    text = "".join(f"Running seed {s}\nstep=1 y={s}\nstep=2 y=9\n" for s in (3, 4))
    assert curves_by_run(rl.read(write("a.log", text)), "y") == {
        "seed=3": [[1, 3], [2, 9]],
        "seed=4": [[1, 4], [2, 9]],
    }


def test_a_tar_of_logs_is_no_table(write, tmp_path):
    with tarfile.open(tmp_path / "logs.tar.gz", "w:gz") as archive:
        archive.add(write("a.csv", "step,y\n" + "1,2\n" * 200), "a.csv")
    with pytest.raises(rl.InputError, match=r"tar archive\. Unpack"):
        rl.read(tmp_path / "logs.tar.gz")


def test_a_setting_of_none_is_a_value(write, tmp_path):
    for run, clip in ("a", None), ("b", 0.2):
        write(f"{run}/progress.csv", "step,y\n1,2\n")
        write(f"{run}/config.json", json.dumps({"clip": clip}))
    assert rl.read(tmp_path, config="clip")["clip"].tolist() == ["None", "0.2"]


@pytest.mark.parametrize("index", [True, False])
def test_a_printed_name_may_hold_a_space(tmp_path, index):
    table = pd.DataFrame({"step": [10, 20, 30], "mean reward": [0.5, 1.5, 2.5]})
    (tmp_path / "a.txt").write_text(table.to_string(index=index) + "\n")
    frame = rl.read(tmp_path / "a.txt")
    assert set(frame["metric"]) == {"mean reward"}
    assert curves(frame, "mean reward") == [[(10, 0.5), (20, 1.5), (30, 2.5)]]


def test_a_box_side_in_a_csv_is_part_of_the_name(tmp_path):
    (tmp_path / "a.csv").write_text("step,a│b\n1,2\n2,3\n", encoding="utf-8")
    assert set(rl.read(tmp_path / "a.csv")["metric"]) == {"a│b"}


def test_unreadable_steps_are_named_and_spare_the_curve(write):
    write("run/rewards.npy", saved(np.save, np.arange(5.0)))
    write("run/steps.npy", saved(np.save, np.array([1, 2, None, 4, 5])))
    with pytest.warns(rl.DataWarning, match="'steps.npy'. It holds pickled"):
        assert len(rl.read("run")) == 5


def test_an_array_with_a_garbled_header(write):
    content = saved(np.save, np.arange(5.0)).replace(b"}", b" ", 1)
    with pytest.raises(rl.InputError, match="no whole array"):
        rl.read(write("a.npy", content))


def test_steps_in_half_precision(points):
    frame = rl.tidy({"x": np.float16([2, 4]), "loss": [0.5, 0.25]})
    assert points(frame) == {"loss": [(2, 0.5), (4, 0.25)]}
