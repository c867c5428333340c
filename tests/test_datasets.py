from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlgg as rl

every_dataset = pytest.mark.parametrize("name", rl.datasets.__all__)


@every_dataset
def test_is_a_tidy_frame(name):
    frame = getattr(rl.datasets, name)()
    assert list(frame.columns[:4]) == ["run", "metric", "step", "value"]
    assert (frame["step"].dtype, frame["value"].dtype) == (np.int64, np.float64)
    assert all(
        kind == "category" for kind in frame.drop(columns=["step", "value"]).dtypes
    )
    assert np.isfinite(frame["value"]).all()
    assert not frame.duplicated(["run", "metric", "step"]).any()


@every_dataset
def test_each_call_gives_a_new_frame_with_the_same_numbers(name):
    make = getattr(rl.datasets, name)
    first = make()
    kept = first.copy()
    first["value"] = 0.0
    pd.testing.assert_frame_equal(make(), kept)


def test_the_reward_is_the_sum_of_its_terms():
    wide = rl.datasets.single_run().pivot(
        index="step", columns="metric", values="value"
    )
    terms = wide.filter(like="rewards/")
    np.testing.assert_allclose(terms.sum(axis=1), wide["reward"], atol=1e-9)
    assert (terms["rewards/length_penalty/mean"] < 0).all()


def test_the_example_logs_are_what_the_simulation_writes(tmp_path):
    from examples import simulate

    for write in simulate.WRITERS:
        write(tmp_path / write.__name__)
    committed = Path(__file__).parents[1] / "examples" / "data"
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(written) > 40
    for path in written:
        name = path.relative_to(tmp_path)
        assert path.read_bytes() == (committed / name).read_bytes(), name
