import csv
import stat

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlgg as rl
from rlgg.atomic import open_whole, write_whole
from rlgg.logs.formats import stored
from rlgg.logs.formats.stored import write_tidy

both = pytest.mark.parametrize("suffix", [".csv", ".parquet"])


def sample():
    def labels(values, order):
        return pd.Categorical(values, pd.Index(order, dtype=str))

    frame = pd.DataFrame(
        {
            "run": labels(["=z", "=z", "007"], ["=z", "007"]),
            "metric": labels(["a", "b, é", "a"], ["b, é", "a"]),
            "step": np.array([0, 2**53 + 1, 5]),
            "value": [0.1 + 0.2, np.nan, -np.inf],
            "wall_time": [1700000000.125, 1700000001.0, np.nan],
            "attempt": np.array([0, 1, 0], dtype=np.int32),
            "seed": labels(["10", "10", "2"], ["10", "2"]),
            "algo": labels(["NA", "NA", None], ["NA"]),
        }
    )
    frame.attrs["step_name"] = "total_timesteps"
    return frame


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert found.attrs == expected.attrs


@both
def test_version_1_files_still_open(fixtures, suffix):
    assert_same(rl.read(fixtures / f"stored-v1{suffix}"), sample())


@both
@pytest.mark.parametrize("rows", [slice(None), slice(0), slice(None, None, -1)])
def test_a_stored_frame_reads_back_equal(tmp_path, suffix, rows):
    frame = sample()[rows].reset_index(drop=True)
    write_tidy(frame, path := tmp_path / "new" / f"runs{suffix}")
    found = rl.read(path)
    assert found.shape == frame.shape
    if len(frame):
        assert_same(found, frame)


@both
@settings(max_examples=25)
@given(
    names=st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1),
        min_size=1,
        unique=True,
    ),
    value=st.floats(),
    step=st.sampled_from([3, 0.5]),
)
def test_any_names_survive(tmp_path, suffix, names, value, step):
    frame = rl.tidy({name: {"step": [step], "y": [value]} for name in names})
    write_tidy(frame, path := tmp_path / f"runs{suffix}")
    assert_same(rl.read(path), frame)


def test_the_csv_is_plain_and_holds_no_formula(tmp_path):
    write_tidy(sample(), path := tmp_path / "runs.csv")
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))
    assert rows[0][:4] == ["run", "metric", "step", "value"]
    assert [row[0] for row in rows[1:]] == ["'=z", "'=z", "007"]


@both
def test_a_newer_version_is_refused(tmp_path, monkeypatch, suffix):
    with monkeypatch.context() as patch:
        patch.setattr(stored, "VERSION", 2)
        write_tidy(sample(), path := tmp_path / f"runs{suffix}")
    with pytest.raises(rl.InputError, match=r"version 2.*Upgrade"):
        rl.read(path)


def test_stored_frames_take_names_and_metrics(fixtures):
    source = {"x": fixtures / "stored-v1.csv", "y": fixtures / "stored-v1.parquet"}
    frame = rl.read(source, metrics="a")
    assert frame["run"].tolist() == ["x/=z", "x/007", "y/=z", "y/007"]


def test_a_stored_copy_among_its_logs_is_not_counted_again(write):
    write("runs/a.csv", "step,y\n0,1\n")
    write_tidy(rl.read("runs"), "runs/all.parquet")
    with pytest.warns(rl.DataWarning, match="stored frame"):
        assert len(rl.read("runs")) == 1


@pytest.mark.parametrize("metrics", [None, "*"])
def test_a_stored_frame_of_other_metrics_is_not_skipped_in_silence(write, metrics):
    write("runs/a.csv", "step,y\n0,1\n")
    write_tidy(sample(), "runs/old.parquet")
    with pytest.warns(rl.DataWarning, match="stored frame"):
        assert len(rl.read("runs", metrics=metrics)) == 1


def test_any_parquet_table(tmp_path, points):
    pd.DataFrame({"Step": [1, 2], "a": [1.0, None], "b": [3, 4]}).to_parquet(
        tmp_path / "t"
    )
    assert points(rl.read(tmp_path / "t")) == {"a": [(1, 1)], "b": [(1, 3), (2, 4)]}


def test_bad_targets(write):
    with pytest.raises(rl.InputError, match=r"\.parquet or \.csv"):
        write_tidy(sample(), "runs.xlsx")
    with pytest.raises(rl.InputError, match="Cannot write"):
        write_tidy(sample(), write("file", "") / "runs.csv")


def test_a_failed_write_leaves_the_old_file_whole(write):
    (path := write("a", "old")).chmod(0o640)
    with pytest.raises(KeyError), open_whole(path) as file:
        file.write(b"half")
        raise KeyError
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])
    write_whole(path, b"new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)


def test_a_name_that_lost_one_apostrophe_is_still_one_run(tmp_path):
    frame = rl.tidy({"=a": [1, 2]}, metric="reward")
    write_tidy(frame, path := tmp_path / "runs.csv")
    path.write_bytes(path.read_bytes().replace(b"'=a", b"=a", 1))
    assert rl.read(path)["run"].tolist() == ["=a", "=a"]
