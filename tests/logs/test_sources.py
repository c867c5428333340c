import os
from pathlib import Path

import pandas as pd
import pytest

import rlgg as rl
from rlgg.logs.load import as_tidy
from rlgg.logs.tables import request

TABLE = "step,y\n0,1\n"


def names(source, **options):
    return list(rl.read(source, **options)["run"].cat.categories)


@pytest.fixture
def sweep(write):
    for run in "ppo/seed10", "ppo/seed2", "sac/seed2":
        write(f"runs/{run}/logs/progress.csv", TABLE)


ALL = ["ppo/seed2", "ppo/seed10", "sac/seed2"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("runs", ALL),
        ("runs/", ALL),
        ("./runs/*/*", ALL),
        ("runs/**/*.csv", ALL),
        ("runs/{algo}/seed{seed}/logs/progress.csv", ALL),
        ("runs/{algo:sac}/*", ["sac/seed2"]),
        ("runs/{run}/seed2", ["ppo", "sac"]),
        (Path("runs/sac/seed2"), ["seed2"]),
        (["runs/sac/seed2", "runs/ppo/seed2"], ["sac/seed2", "ppo/seed2"]),
        (["runs/sac/seed2", "runs/sac/../sac/seed2"], ["seed2"]),
        ({"Z": "runs/sac", "A": "runs/ppo"}, ["Z", "A/seed2", "A/seed10"]),
        ({"Z": "runs/sac", "A": "runs/sac"}, ["Z", "A"]),
    ],
)
def test_run_names_and_their_order(sweep, source, expected):
    assert names(source) == expected


def test_fields_become_columns_in_natural_order(sweep):
    frame = rl.read("runs/{algo}/seed{seed}")
    assert frame["algo"].tolist() == ["ppo", "ppo", "sac"]
    assert list(frame["seed"].cat.categories) == ["2", "10"]


def test_a_field_must_agree_with_the_files_own_column(write):
    write("seed01.csv", "step,y,seed\n0,1,1\n")
    assert rl.read("seed{seed}.csv")["seed"].tolist() == ["01"]
    write("seed02.csv", "step,y,seed\n0,1,1\n")
    with pytest.raises(rl.InputError, match="'02' in the path"):
        rl.read("seed{seed}.csv")


def test_a_real_name_is_no_pattern(write):
    write("lr[0.1]/{a}.csv", TABLE)
    assert names("lr[0.1]/{a}.csv") == names("lr[0.1]/*.csv") == ["{a}"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("runs/ppoo/*", "no 'ppoo' in 'runs'. Did you mean 'ppo'"),
        ("runs/{algo}/s_{seed}", "It holds 'seed10', 'seed2'"),
        ("runs/{a}/{b}e{c}", "two ways"),
        ([], "empty"),
        ("", "empty"),
        (3, "rl.tidy"),
        ("nosuch://bucket/a", "Cannot list"),
    ],
)
def test_sources_that_name_nothing(sweep, source, message):
    with pytest.raises(rl.InputError, match=message):
        rl.read(source)


def test_what_is_not_a_log_is_passed_over(sweep, write):
    strays = {
        "README.md": "# Runs\n| a | 1 |\n",
        "notes.txt": "Tried 3 seeds\nand 2 more\n",
        "requirements.txt": "numpy 2\n",
        "sac/seed2/settings.json": '{"lr": 0.1, "steps": 5, "betas": [0.9, 0.99]}',
        "sac/seed2/checkpoints.jsonl": '{"batch": 20}\n{"batch": 40}\n',
        "sac/seed2/dump/1.jsonl": '{"input": "2+2", "score": 1, "step": 1}\n' * 2,
        "sac/seed2/prices.csv": "item,price\na,1\n",
        "sac/seed2/model.weights": os.urandom(8) + bytes(range(32)) * 9,
        "sac/seed2/empty.log": "",
        "figure.csv": "layer,panel,series,x,y\ncurve,,a,0,1\n",
        ".cache/old.csv": TABLE,
    }
    for name, content in strays.items():
        write(f"runs/{name}", content)
    os.mkfifo("runs/pipe.csv")
    assert names("runs") == ALL


def test_one_unreadable_log_is_named_and_the_rest_are_read(sweep, write):
    path = write("runs/bad/events.out.tfevents.1", bytes(range(256)))
    with pytest.warns(rl.DataWarning, match="runs/bad/events") as caught:
        assert names("runs") == ALL
    assert (len(caught), caught[0].filename) == (1, __file__)
    with pytest.raises(rl.InputError, match="runs/bad/events"):
        rl.read(path)


def test_links_are_followed_and_loops_end(sweep, write):
    write("elsewhere/progress.csv", TABLE)
    Path("runs/linked").symlink_to("../elsewhere")
    Path("runs/ppo/up").symlink_to("..")
    Path("runs/a_latest").symlink_to("sac/seed2")
    Path("runs/self").symlink_to("self")
    assert names("runs") == ["linked", *ALL]


@pytest.mark.parametrize("ending", [".csv", "/progress.csv"])
def test_the_halves_of_a_run_keep_their_metrics_apart(write, points, ending):
    write(f"run/train{ending}", "step,reward,loss\n0,1,5\n")
    write(f"run/eval{ending}", "step,reward\n0,1\n")
    assert set(points(rl.read("run"))) == {"train/reward", "eval/reward", "loss"}


def test_a_run_may_be_called_test(write):
    write("runs/test/progress.csv", TABLE)
    write("runs/real/progress.csv", TABLE)
    assert names("runs") == ["real", "test"]


def test_files_that_disagree_are_both_kept(write, points):
    write("run/metrics.csv", TABLE)
    write("run/results.csv", "step,y\n0,2\n")
    assert points(rl.read("run")) == {"y": [(0, 1)], "results/y": [(0, 2)]}


def test_config_from_a_file_beside_the_log_or_a_column(write):
    write("runs/a/metrics.csv", "step,y,width\n0,1,64\n")
    write("runs/a/config.json", '{"optim": {"lr": 0.1}}')
    write("runs/b/metrics.csv", "step,y,width\n0,1,32\n")
    with pytest.warns(rl.DataWarning, match="no 'optim/lr' in the config of 'b'"):
        frame = rl.read("runs", config=["width", "optim/lr"])
    assert frame["width"].tolist() == ["64", "32"]
    assert frame["optim/lr"].iloc[0] == "0.1"


@pytest.mark.parametrize("kind", ["events", "csv", "jsonl"])
def test_chosen_metrics_are_what_a_whole_read_has(write, events, monkeypatch, kind):
    monkeypatch.setattr(request, "SIFT_AFTER", 10)
    steps = [*range(300), *range(250, 400)]
    rows = [
        {"step": s, "a": i, "b": -i, "eval": i if i in (100, 280, 440) else None}
        for i, s in enumerate(steps)
    ]
    content = {
        "events": lambda: events(
            *(
                (k, r["step"], r[k])
                for r in rows
                for k in list(r)[1:]
                if r[k] is not None
            )
        ),
        "csv": lambda: pd.DataFrame(rows).to_csv(index=False),
        "jsonl": lambda: pd.DataFrame(rows).to_json(orient="records", lines=True),
    }
    path = write("log", content[kind]())
    with pytest.warns(rl.DataWarning, match="Set aside 1 point "):
        assert rl.read(path, metrics="ev*")["value"].tolist() == [100, 440]
    with pytest.raises(rl.InputError, match="Did you mean 'eval'"):
        rl.read(path, metrics=["a", "evil"])


def test_an_option_that_cannot_apply_is_not_ignored(write, events):
    with pytest.raises(rl.InputError, match="x="):
        rl.read(write("log", events(("epoch", 1, 1))), step="epoch")


def test_charts_take_paths_or_data(sweep):
    assert (
        len(as_tidy("runs")) == len(as_tidy({"x": ["runs/ppo", Path("runs/sac")]})) == 3
    )
    assert len(as_tidy({"algo": ["a", "b"], "y": [1, 2]})) == 2
    assert as_tidy({"a": "runs/sac", "b": {"y": [1]}})["run"].tolist() == ["a", "b"]


def test_a_long_table_with_no_step_is_not_passed_over_in_silence(sweep, write):
    write("runs/returns.csv", "return\n" + "1\n" * 11)
    with pytest.warns(rl.DataWarning, match="returns.csv"):
        assert names("runs") == ALL


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        (["a/scalars/timers_total.csv", "a/scalars/eval_reward_max.csv"], 1),
        (["a/reward.txt", "a/best_q_loss.txt", "a/fps.txt"], 1),
        (["loss_0.csv", "fps_0.csv", "loss_1.csv", "fps_1.csv"], 2),
    ],
)
def test_bare_files_are_each_a_metric(write, files, runs):
    for i, name in enumerate(files):
        write(f"bare/{name}", f"10 {i}.5\n20 {i}.25\n")
    frame = rl.read("bare")
    assert (frame["run"].nunique(), frame["metric"].nunique()) == (
        runs,
        len(files) / runs,
    )
    assert frame["step"].tolist() == [10, 20] * len(files)


def test_the_exact_format_is_believed_before_a_console(write):
    box = "-------------------\n| step | {} |\n| loss | 0.123 |\n-------------------\n"
    write("run/log.txt", box.format(1) + box.format(2) + box.format(3))
    write("run/progress.csv", "step,loss\n1,0.1234\n2,0.1231\n")
    assert rl.read("run")["value"].tolist() == [0.1234, 0.1231, 0.123]


def test_a_file_on_another_axis_is_no_copy_if_its_values_differ(write):
    write("run/progress.csv", "step,y\n100,1\n200,2\n")
    write("run/results.csv", "epoch,y\n1,7\n2,8\n")
    assert sorted(rl.read("run")["value"]) == [1, 2, 7, 8]


def test_counted_rows_never_share_an_axis_with_steps_in_silence(write):
    write("runs/a/progress.csv", "step,y\n100,1\n200,2\n")
    write("runs/a/final.csv", "y\n2\n")
    write("runs/b/progress.csv", "y\n3\n4\n")
    with pytest.warns(rl.DataWarning, match="'b' logged no step"):
        frame = rl.read("runs")
    assert (frame.attrs["step_name"], frame["value"].tolist()) == ("step", [1, 2, 3, 4])


def test_most_of_a_folder_s_tables_are_no_strays(write):
    write("runs/train.csv", "step,y\n100,1\n")
    for name in "ab":
        write(f"runs/{name}.csv", "wait\n3\n4\n")
    assert (rl.read("runs")["metric"] == "wait").sum() == 4


def test_every_seed_is_read_or_named(write):
    write("runs/seed0/progress.csv", "step,y\n1,2\n")
    write("runs/seed1/job.out", "".join(f"step={s} y={s}\n" for s in range(3)))
    write("runs/seed2/progress.csv", "")
    write("runs/seed3/model.pt", "")
    with pytest.warns(rl.DataWarning, match="'runs/seed2', 'runs/seed3', where no"):
        assert list(rl.read("runs")["seed"].unique()) == ["0", "1"]


def test_a_source_of_tables_may_lie_within_one_of_logs(write):
    write("runs/a/progress.csv", TABLE)
    write("runs/extra/x.csv", "acc\n1\n2\n")
    assert set(rl.read(["runs/extra", "runs"])["metric"]) == {"acc", "y"}
