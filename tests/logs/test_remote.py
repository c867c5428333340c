"""Executors and URLs. The S3 server and the Dask cluster both run on loopback."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import fsspec
import pandas as pd
import pytest

import rlgg as rl

PATTERN = "sweep/{algo}/seed{seed}"


@pytest.fixture(scope="module")
def sweep(events):
    restarted = [(key, step, step) for step in (1, 2, 3, 2, 3, 4) for key in ("y", "z")]
    return {
        "sweep/ppo/seed1/events.out.tfevents.1": events(*restarted),
        "sweep/ppo/seed2/progress.csv": b"step,y,z\n1,1,1\n2,2,2,2\n3,3,3\n",
        "sweep/sac/seed1/metrics.jsonl": b'{"step": 1, "y": 5}\n',
        "sweep/sac/seed1/notes.txt": b"Went well.\n",
    }


@pytest.fixture
def serial(sweep, write):
    for name, content in sweep.items():
        write(name, content)
    return read_with_warnings(PATTERN)


def read_with_warnings(source, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        frame = rl.read(source, metrics="y", **options)
    ours = [str(w.message) for w in caught if w.category is rl.DataWarning]
    return frame, [message.rpartition("sweep/")[2] for message in ours]


def assert_same(found, serial):
    pd.testing.assert_frame_equal(found[0], serial[0])
    assert found[1] == serial[1]
    assert (len(serial[0]), len(serial[1])) == (7, 2)


@pytest.fixture(scope="module")
def s3(sweep):
    """The options that reach a bucket with the sweep in it."""
    from moto.server import ThreadedMotoServer

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", "")
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", "")
        patch.setenv("no_proxy", "127.0.0.1")
        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        try:
            options = {
                "key": "testing",
                "secret": "testing",
                "endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
                "client_kwargs": {"region_name": "eu-west-1"},
            }
            bucket = fsspec.filesystem("s3", **options)
            bucket.mkdir("bucket")
            bucket.pipe({f"bucket/{name}": content for name, content in sweep.items()})
            yield options
        finally:
            server.stop()


def test_threads_and_processes(serial):
    spawn = multiprocessing.get_context("spawn")
    for pool in ThreadPoolExecutor(2), ProcessPoolExecutor(1, spawn):
        with pool:
            assert_same(read_with_warnings(PATTERN, executor=pool), serial)


def test_an_error_comes_back_from_an_executor(write):
    with ThreadPoolExecutor(1) as pool, pytest.raises(rl.InputError, match="no header"):
        rl.read(write("a.csv", "1,2\n"), executor=pool)


def test_s3(s3, serial):
    assert_same(
        read_with_warnings(f"s3://bucket/{PATTERN}", storage_options=s3), serial
    )
    for source in "sweep/sac", "sweep/s*/**/*.jsonl", "sweep/sac/seed1/metrics.jsonl":
        assert rl.read(f"s3://bucket/{source}", storage_options=s3)["value"].item() == 5
    with pytest.raises(rl.InputError, match="No file matches"):
        rl.read("s3://bucket/nothing", storage_options=s3)


def test_dask_parses_beside_the_data(s3, serial):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
    }
    # With no dashboard the scheduler still serves its health page; keep that local.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, scheduler_kwargs=http, **local
        ) as cluster,
        Client(cluster) as client,
    ):
        executor = client.get_executor()
        url = f"s3://bucket/{PATTERN}"
        assert_same(
            read_with_warnings(url, storage_options=s3, executor=executor), serial
        )
        assert_same(read_with_warnings(PATTERN, executor=executor), serial)


def test_a_listing_of_more_than_one_page_is_whole(s3):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    # Straight into the server, which is far quicker than a thousand requests.
    server = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    for i in range(1050):
        server.put_object("bucket", f"big/a/frame{i}.png", b"")
    for run in "az":
        server.put_object("bucket", f"big/{run}/progress.csv", b"step,y\n1,1\n")
    assert rl.read("s3://bucket/big", storage_options=s3)["run"].tolist() == ["a", "z"]
