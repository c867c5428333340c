import gzip
import sys

import pytest

import rlgg as rl
from rlgg.logs.trackers import tracker_source
from rlgg.logs.trackers.wandb_server import _server_filters


@pytest.mark.filterwarnings("ignore::rlgg.DataWarning")
def test_an_sqlite_address_is_its_file(fixtures, write):
    path = write("mlflow.db", gzip.decompress((fixtures / "mlflow.db.gz").read_bytes()))
    for address in ("sqlite:///mlflow.db", f"sqlite:///{path.resolve()}?timeout=5"):
        assert rl.read(address).equals(rl.read(path))
    with pytest.raises(rl.InputError, match=r"Write sqlite:///mlflow\.db"):
        rl.read("sqlite://mlflow.db")


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("wandb://e/p/", "wandb://e/p"),
        ("wandb://e/p/runs/id", "wandb://e/p/id"),
        ("wandb://e/p?tag=b&group=a%20b&tag=a", "wandb://e/p?group=a%20b&tag=a&tag=b"),
        ("https://wandb.ai/e/my%20p?nw=me&accessToken=secret#x", "wandb://e/my p"),
        ("https://wandb.ai/e/p/table?config.lr=1", "wandb://e/p?config.lr=1"),
        ("https://wandb.ai/e/p/runs/id/logs", "wandb://e/p/id"),
        ("https://wandb.ai/e/p/groups/g/workspace", "wandb://e/p?group=g"),
        ("https://wandb.ai/e/p/sweeps/s/runs/id", "wandb://e/p/id"),
        ("https://forge.coreweave.com/wandb/e/p/runs/id", "wandb://e/p/id"),
        ("http://127.0.0.1:9/e/p/runs/id", "wandb://e/p/id"),
        ("mlflow+https://me:secret@host:5/a/b/", "mlflow+https://host:5/a/b"),
        ("mlflow:///Users/me/x?name=a", "mlflow:///Users/me/x?name=a"),
        ("https://me:secret@host/a/#/experiments/7?x=1", "mlflow+https://host/a/7"),
        ("http://127.0.0.1:9/files/e/p/log.csv", "None"),
        ("https://wandb.ai.example/e/p", "None"),
        ("wandb/latest-run", "None"),
    ],
)
def test_what_an_address_names(given, address, monkeypatch):
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    assert str(tracker_source(given)) == address


def test_filters_reach_the_server_with_their_types():
    query = 'config.a=1e+3&config.b=True&config.c="7"&config.d=x&name=7&tag=t'
    assert _server_filters(tracker_source(f"wandb://e/p?{query}").filters) == {
        "config.a": 1000,
        "config.b": True,
        "config.c": "7",
        "config.d": "x",
        "displayName": "7",
        "tags": {"$in": ["t"]},
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("wandb://project", "Write wandb://entity/project"),
        ("wandb://", "Write wandb://entity/project"),
        ("wandb://e/p/id?tag=a", "either /run_id or filters"),
        ("wandb://e/p?lr=1", "filter by 'lr'.*'config.KEY'"),
        ("wandb://e/p?config.lr>=1", "can only name values"),
        ("sqlite:///mlflow.db?name=a", "runs are all read"),
        ("wandb://e/p?group", "filter by 'group'"),
        ("https://wandb.ai/e/p/reports/x", "a link to a project"),
        ("mlflow+http://127.0.0.1:9", r"Write mlflow\+https://host/experiment"),
        ("mlflow+127.0.0.1://x", r"Write mlflow\+https://host/experiment"),
        ("mlflow://sweep", "Set MLFLOW_TRACKING_URI"),
        ("wandb://e/p", r"pip install '\.\[wandb\]'"),
        ("mlflow+http://127.0.0.1:9/sweep", r"pip install '\.\[mlflow\]'"),
    ],
)
def test_a_mistake_says_what_to_do(source, message, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for client in ("wandb", "mlflow"):
        monkeypatch.setitem(sys.modules, client, None)
    with pytest.raises(rl.InputError, match=message):
        rl.read(source, cache=False)
