"""The real W&B client, against the stand-in."""

import json
import math
import time
from itertools import product
from types import SimpleNamespace

import pandas as pd
import pytest
import wandb

import rlgg as rl
from rlgg.logs.trackers import server as fetching
from tests.clients.offline import KEY
from tests.clients.wandb_stand_in import SIGNATURE, StandIn

PROJECT = "wandb://team/proj"


@pytest.fixture
def server(monkeypatch):
    server = StandIn()
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    yield server
    server.stop()


@pytest.fixture
def impatient(monkeypatch):
    """The client gives up on a server after a second, as with WANDB_HTTP_TIMEOUT=1."""
    return lambda: monkeypatch.setattr(wandb.Api, "_HTTP_TIMEOUT", 1)


def history(count, stride=1):
    """Rows with two keys that are never logged together."""
    return [
        {"_step": i * stride, "_timestamp": 1.7e9 + i, "ab"[i % 2]: i / 4}
        for i in range(count)
    ]


def assert_every_point(frame, rows):
    logged = [(key, r["_step"], r[key]) for key in "ab" for r in rows if key in r]
    found = frame[["metric", "step", "value"]].itertuples(index=False, name=None)
    assert list(found) == logged


def names(source, **options):
    return list(rl.read(source, **options)["run"].cat.categories)


@pytest.mark.parametrize("exports", [(), (1500,), (700, 1500), (1200, 2500)])
def test_exports_and_the_live_tail_give_every_point(server, exports, capfd):
    run = server.add("r", history(2500), exports=exports)
    assert_every_point(rl.read(PROJECT, metrics=["a", "b"]), run.rows)
    assert ("HistoryPage" in server.requests) == bool(run.live)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("stride", [5_000, 10**8])
def test_rows_that_are_far_apart_take_few_pages(server, stride):
    run = server.add("r", history(200, stride))
    assert_every_point(rl.read(PROJECT), run.rows)
    assert server.requests["HistoryPage"] <= 10


def start(server, **about):
    quiet = wandb.Settings(
        base_url=server.url,
        silent=True,
        console="off",
        disable_git=True,
        x_disable_stats=True,
        x_disable_meta=True,
        x_save_requirements=False,
    )
    return wandb.init("team", "proj", settings=quiet, **about)


def test_the_frame_is_that_of_the_runs_own_file(server, tmp_path):
    config = {"lr": 3e-4, "net": {"width": 64}}
    about = {"id": "r", "name": "calm sky", "config": config, "dir": tmp_path}
    with start(server, **about) as run:
        run.define_metric("eval/*", step_metric="eval_at")
        run.define_metric("speed", step_metric="tokens")
        for i in range(40):
            row = {"global_step": 10 * i, "loss": {"policy": -i}, "done": i > 30}
            run.log(row | {"speed": i / 3, "v1.5": i, "tokens": 512 * i})
            if i % 10 == 0:
                score = {10: math.nan, 30: math.inf}.get(i, i / 8)
                weights = wandb.Histogram([1, 2, 3], num_bins=2)
                run.log({"eval/score": score, "eval_at": 7 * i, "weights": weights})
    options = {"config": ["lr", "net.width"], "cache": False}
    local = rl.read(next(tmp_path.glob("wandb/run-*/*.wandb")), **options)
    assert local.query("metric == 'eval/score'")["step"].tolist() == [0, 70, 140, 210]
    stored = server.runs["r"]
    sent = stored.rows
    # W&B's own bug reports show nested keys both as they were sent and joined by dots.
    joined = [pd.json_normalize(row).to_dict("records")[0] for row in sent]
    for rows, exports in product([sent, joined], [(), (25,), (44,)]):
        stored.rows, stored.exports, stored.files = rows, exports, {}
        fetched = rl.read(PROJECT, **options)
        # The client times the row that it sends apart from the one that it stores.
        for frame in (fetched, local):
            frame.loc[frame["metric"] == "_runtime", "value"] = 0
        pd.testing.assert_frame_equal(fetched, local, check_exact=True)
        assert fetched.attrs == local.attrs


def test_openrlhf_s_evaluations_are_at_their_steps(server, tmp_path):
    with start(server, dir=tmp_path) as run:
        run.define_metric("train/*", step_metric="train/global_step", step_sync=True)
        run.define_metric("eval/*", step_metric="eval/epoch", step_sync=True)
        for step in range(7):
            if step:
                run.log({"train/reward": step / 8, "train/global_step": step})
            if step % 3 == 0:
                run.log({"eval/pass1": step / 16, "eval/global_step": step})
    for source in (PROJECT, tmp_path / "wandb"):
        found = rl.read(source, metrics="eval/*")[["step", "value"]]
        assert found.to_numpy().tolist() == [[s, s / 16] for s in (0, 3, 6)]


def test_columns_of_json(server):
    cells = [b"0.5", None, b'"NaN"', b'{"mean": 2}', b'{"_type": "image", "size": 9}']
    rows = [{"_step": i, "a": cell} for i, cell in enumerate([*cells, b"\xff", b"7"])]
    server.add("r", rows, exports=(7,))
    with pytest.warns(rl.DataWarning, match="text in place of a number in 1 of"):
        found = rl.read(PROJECT)[["metric", "step", "value"]].to_numpy().tolist()
    assert repr(found) == repr(
        [["a", 0, 0.5], ["a", 2, math.nan], ["a", 6, 7.0], ["a/mean", 3, 2.0]]
    )


def forked(parent, step):
    return {"_wandb": {"branch_point": {"run_id": parent, "step": step}}}


@pytest.mark.parametrize("exports", [(), (3,), (20,)])
@pytest.mark.parametrize("first_stored", [0, 5, 6])
def test_a_fork_begins_with_its_ancestors_rows(server, exports, first_stored):
    rows, others = history(12), [row | {"a": -1.0} for row in history(20)]
    server.add("root", rows[:6] + others[6:], exports=exports)
    server.add("fork", rows[first_stored:9] + others[9:], config=forked("root", 5))
    server.add("leaf", rows[9:], "leaf", config=forked("fork", 8))
    for source in (f"{PROJECT}/leaf", f"{PROJECT}?name=leaf"):
        assert_every_point(rl.read(source, cache=False), rows)


def test_a_fork_inherits_what_its_parent_s_export_gives(server):
    rows = [row | {"c": {"d": 1.5}, "e": math.nan} for row in history(8)]
    server.add("root", rows, "root", exports=(8,))
    server.add("fork", rows[6:], "fork", config=forked("root", 5))
    root, fork = (
        rl.read(f"{PROJECT}/{key}").drop(columns="run") for key in ("root", "fork")
    )
    assert fork.equals(root)


def test_a_fork_whose_parent_is_not_at_hand_says_so(server, tmp_path):
    server.add("r", history(12)[6:], config=forked("gone", 5))
    with pytest.warns(rl.DataWarning, match="up to step 5 are missing.*'gone'"):
        rl.read(PROJECT)
    with start(server, dir=tmp_path, mode="offline", fork_from="gone?_step=5") as run:
        run.log({"a": 1})
    with pytest.warns(rl.DataWarning, match="forked from the run 'gone'.*step 5"):
        rl.read(tmp_path / "wandb")


def test_all_pages_of_runs_come_a_few_at_a_time(server):
    for i in range(110):
        server.add(f"id{i}", history(2), f"run {i}", (2,), {"seed": i})
    server.delay = 0.02
    frame = rl.read(PROJECT, config="seed").drop_duplicates("run")
    assert frame["run"].tolist() == [f"run {seed}" for seed in frame["seed"]]
    assert (len(frame), server.requests["Runs"], server.requests["Run"]) == (110, 3, 0)
    assert 1 < server.most_at_once <= fetching.AT_A_TIME


def test_each_way_to_name_runs(server):
    server.add("x", history(2), "lr=0.1", config={"lr": 0.1}, group="g", tags=["new"])
    server.add("y", history(2), "twin", config={"lr": 1e-5}, group="g")
    server.add("z", history(2), "twin", config={"lr": "auto"}, tags=["old"])
    api = wandb.Api()
    every = ["lr=0.1", "y/twin", "z/twin"]
    for source, expected in [
        (PROJECT, every),
        (f"{PROJECT}/x", ["lr=0.1"]),
        ([f"{PROJECT}/x", PROJECT], every),
        ([f"{PROJECT}/y", f"{PROJECT}/z"], every[1:]),
        ({"ours": f"{PROJECT}/y"}, ["ours"]),
        (f"{PROJECT}?group=g", ["lr=0.1", "twin"]),
        (f"{PROJECT}?group=g&tag=new&tag=old", ["lr=0.1"]),
        (f"{PROJECT}?config.lr=1e-5&config.lr=auto", every[1:]),
        ("https://wandb.ai/team/proj/runs/x/overview?nw=me", ["lr=0.1"]),
        ("https://forge.coreweave.com/wandb/team/proj/workspace", every),
        (api.run("team/proj/x").url, ["lr=0.1"]),
        (api.run("team/proj/x"), ["lr=0.1"]),
        (api.runs("team/proj", {"group": "g"}), ["lr=0.1", "twin"]),
        (list(api.runs("team/proj")), every),
    ]:
        assert names(source) == expected, source


def test_a_chart_takes_a_run_that_grew_since_it_was_listed(server):
    stored = server.add("r", history(4), state="running")
    run = wandb.Api().run("team/proj/r")
    rl.read(run)
    stored.rows = history(8)
    assert rl.plot_data(rl.learning_curve(run, "a"))["x"].max() == 6


def test_a_finished_run_is_fetched_once_and_a_growing_one_anew(server):
    done = server.add("done", history(30), exports=(30,))
    live = server.add("live", history(20), exports=(15,), state="running")
    rl.read(PROJECT)
    done.name, live.rows, live.exports = "renamed", history(40), (25,)
    frame = rl.read(PROJECT)
    assert_every_point(frame[frame["run"] == "renamed"], done.rows)
    assert_every_point(frame[frame["run"] == "live"], live.rows)
    assert server.requests["GET done"] == 1


def test_cached_runs_are_read_while_the_server_is_down(server, impatient, monkeypatch):
    server.add("r", history(9), "name", (5,), {"algo": "ppo"})
    before = rl.read(PROJECT, config="algo")
    server.stop()
    impatient()
    later = time.time() + 3.5 * 86_400
    monkeypatch.setattr(fetching, "time", SimpleNamespace(time=lambda: later))
    for source in (PROJECT, f"{PROJECT}/r"):
        with pytest.warns(rl.DataWarning, match=r"Cannot reach W&B.* 3 days old"):
            assert rl.read(source, config="algo").equals(before)
    with pytest.raises(rl.InputError, match=r"Cannot reach W&B.*has no copy"):
        rl.read(PROJECT, cache=False)


def test_the_cache_holds_no_secret(server, cache):
    config = {"hf_token": "hf_short", "command": f"--key {KEY}", "tokenizer": "gpt2"}
    config["_wandb"] = {"e": {"git": "https://me:hunter2@host/repo"}}
    server.add("r", history(9), exports=(5,), config=config)
    rl.read(PROJECT, config="tokenizer")
    content = b"".join(p.read_bytes() for p in cache.rglob("*") if p.is_file())
    for secret in (KEY, SIGNATURE, "hf_short", "hunter2"):
        assert secret.encode() not in content
    assert b"gpt2" in content


@pytest.mark.parametrize(
    "failures",
    [
        {"Runs": [429], "HistoryPage": [429]},
        {"RunParquetHistory": [500]},
        {"GET r": [403]},  # The link expired.
        {"GET r": [200]},  # It gave an error's page as if it were the file.
    ],
    ids=str,
)
def test_a_passing_failure_costs_no_point(server, failures):
    run = server.add("r", history(20), exports=(10,))
    server.failures = failures
    assert_every_point(rl.read(PROJECT), run.rows)
    assert not any(failures.values())


def test_one_run_that_fails_is_named_and_fetched_the_next_time(server):
    for name in ("good", "bad"):
        server.add(name, history(4), f"{name} one", (4,))
    server.failures = {"GET bad": [403, 403]}
    with pytest.warns(rl.DataWarning, match=r"'bad one'.*403.*left out") as caught:
        assert names(PROJECT) == ["good one"]
    assert SIGNATURE not in str(caught[0].message)
    assert names(PROJECT) == ["good one", "bad one"]


def test_too_few_rows_are_reported_each_time(server):
    server.add("r", history(10), exports=(10,), uncounted=5)
    for _ in range(2):
        with pytest.warns(rl.DataWarning, match="gave 10 of the 15 rows"):
            rl.read(PROJECT)


def test_a_run_with_no_rows_yet(server):
    server.add("empty", [], state="running")
    server.add("r", history(2))
    with pytest.warns(rl.DataWarning, match="team/proj/empty.*no scalars"):
        assert names(PROJECT) == ["r"]


@pytest.mark.parametrize(
    ("source", "key", "message"),
    [
        (PROJECT, "f" * 40, "refused the login .*`wandb login --relogin`"),
        ("wandb://team/prj", KEY, "no project 'team/prj'.*Check the spelling"),
        (f"{PROJECT}/name", KEY, "no run 'team/proj/name'.*by its id"),
        (f"{PROJECT}?group=none", KEY, "No run matches.*Check the filters"),
    ],
)
def test_a_mistake_gets_one_short_line(server, rlgg, monkeypatch, source, key, message):
    server.add("r", history(2), "name")
    rl.read(PROJECT)  # The cache must not hide it.
    monkeypatch.setenv("WANDB_API_KEY", key)
    with pytest.raises(rl.InputError, match=message):
        rl.read(source)
    (line,) = rlgg("ls", source, code=1).err.splitlines()
    assert len(line) < 200
    assert key not in line


def test_a_client_that_loses_points_is_refused(server, monkeypatch):
    monkeypatch.setattr(wandb, "__version__", "0.27.2")
    with pytest.raises(rl.InputError, match=r"pip install 'wandb>=0\.28'"):
        rl.read(PROJECT)


def test_the_commands(server, rlgg, cache):
    server.add("r", history(30), "name", (20,))
    listed = json.loads(rlgg(f"ls {PROJECT} --json --no-cache -j 2").out)
    assert [series["points"] for series in listed["series"]] == [15, 15]
    rlgg(f"tidy {PROJECT} --cache kept -o runs.csv")
    assert not cache.exists()
    assert rl.read("runs.csv").equals(rl.read(PROJECT))
    rlgg(f"plot {PROJECT} -m a -o a.svg --data")
    assert f"{PROJECT}/r" in rlgg(f"ls {PROJECT} --explain").out
    rlgg(f"dashboard {PROJECT} --panel a")
    rlgg(f"report {PROJECT} --panel a")
    assert server.requests["HistoryPage"] == 3


@pytest.mark.parametrize("options", ["", "--no-cache"])
def test_watching_fetches_only_the_run_that_grew(server, watch, options):
    def start():
        server.add("idle", history(4), exports=(4,), state="running")
        server.add("busy", history(4), exports=(2,), state="running")

    def grow():
        server.runs["busy"].rows = history(9)

    line = f"plot {PROJECT} -m a -o a.svg --data {options}"
    result = watch(line, start, lambda: None, grow)
    assert result.err.startswith("Waiting: No run matches")
    assert pd.read_csv("a.csv")["x"].max() == 8
    assert (server.requests["GET idle"], server.requests["HistoryPage"]) == (1, 2)


def test_watching_does_not_wait_for_a_wrong_key(server, watch, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "f" * 40)
    assert "refused the login" in watch(f"report {PROJECT}", code=1).err
