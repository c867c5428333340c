import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl

NAN = float("nan")


def rows(frame, columns=("metric", "step", "value")):
    return list(frame[list(columns)].itertuples(index=False, name=None))


WIDE = {"step": [1, 2], "a": [0.5, None], "b": [None, 2.0]}
LONG = {"step": [1, 2], "metric": ["a", "b"], "value": [0.5, 2.0]}


@pytest.mark.parametrize(
    "data",
    [
        WIDE,
        LONG,
        pd.DataFrame(WIDE),
        pd.DataFrame(WIDE).set_index("step"),
        pd.DataFrame(WIDE).convert_dtypes(),
        pd.DataFrame(WIDE).melt("step"),
        pd.DataFrame(LONG).rename(columns={"metric": "tag"}),
        pl.DataFrame(WIDE),
        pl.DataFrame(LONG).lazy(),
        [{"step": 1, "a": 0.5}, {"step": 2, "b": np.float32(2), "list": [1]}],
        iter([{"step": 1, "a": np.array(0.5), "b": None}, {"step": 2, "b": "2"}]),
    ],
)
def test_every_shape_gives_the_same_frame(data):
    frame = rl.tidy(data)
    assert rows(frame) == [("a", 1, 0.5), ("b", 2, 2.0)]
    assert frame.dtypes.astype(str).to_dict() == {
        "run": "category",
        "metric": "category",
        "step": "int64",
        "value": "float64",
    }


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([3, 4], [("run", 0, 3), ("run", 1, 4)]),
        (np.array([[3], [4]]), [("0", 0, 3), ("1", 0, 4)]),
        ({"z": [3], "a": (None, 4), "none": []}, [("z", 0, 3), ("a", 1, 4)]),
        ({"ppo": [[3], [4]]}, [("ppo/0", 0, 3), ("ppo/1", 0, 4)]),
        (pd.Series([3, 4], index=[10, 20]), [("run", 10, 3), ("run", 20, 4)]),
    ],
)
def test_bare_numbers(data, expected):
    frame = rl.tidy(data, metric="reward")
    assert rows(frame, ["run", "step", "value"]) == expected
    assert list(frame["run"].cat.categories) == list(
        dict.fromkeys(r[0] for r in expected)
    )


def test_bare_numbers_with_their_steps():
    assert rl.tidy([1, 2], metric="y", step=[0.5, 1])["step"].tolist() == [0.5, 1]


def test_models_may_lack_keys_or_have_nothing():
    frame = rl.tidy(
        {"b": [{"kl": 1, "n": {"x": True}}, {"kl": 2}], "c": [], "a": [{"kl": 3}]}
    )
    assert rows(frame, ["run", "metric", "value"]) == [
        ("b", "kl", 1),
        ("b", "kl", 2),
        ("b", "n/x", 1),
        ("a", "kl", 3),
    ]


@pytest.mark.parametrize(
    ("data", "count"),
    [
        ({"y": [1, NAN, None, np.inf]}, 3),
        (pd.DataFrame({"y": [1, 2, NAN, 4, 5]}), 5),
        (pd.DataFrame({"y": [1, NAN, NAN, 4, NAN]}), 2),
        (pd.DataFrame({"y": [1, 2, NAN], "z": [1, 2, 3]}), 6),
        (pd.DataFrame({"metric": "y", "value": [1, NAN, NAN]}), 3),
        (pl.DataFrame({"y": [1.0, NAN, None], "z": [1.0, None, None]}), 3),
    ],
)
def test_a_logged_nan_has_a_row_and_an_empty_cell_has_none(data, count):
    assert len(rl.tidy(data)) == count


def test_episodes_of_one_evaluation_are_one_point():
    assert rl.tidy({"step": [5, 9], "y": [[1, 3], [2, 4]]})["value"].tolist() == [2, 3]


def test_a_tidy_frame_passes_through():
    frame = rl.tidy({"b": {"y": [1]}, "a": {"y": [2]}})
    assert rl.tidy(frame) is frame
    edited = frame.assign(lr=[0.1, 0.01])
    again = rl.tidy(edited)
    assert list(again["lr"].cat.categories) == ["0.01", "0.1"]
    assert list(again["run"].cat.categories) == ["b", "a"]
    assert again.attrs == frame.attrs == {"step_name": "row"}
    assert edited["lr"].dtype == float


def test_concatenated_tidy_frames_keep_their_runs():
    parts = [rl.tidy({name: {"y": [1, NAN], "z": [3]}}) for name in "ab"]
    assert rows(rl.tidy(pd.concat(parts)), ["run", "metric", "step"]) == rows(
        rl.tidy(parts), ["run", "metric", "step"]
    )


def test_a_list_of_frames_never_mixes_two_runs():
    one, other = rl.tidy({"y": [1]}), rl.tidy({"z": [2]})
    assert rl.tidy([one, other])["run"].tolist() == ["run", "run"]
    assert rl.tidy([one, one])["run"].tolist() == ["run", "run (2)"]


def test_categories_keep_the_given_order_or_the_natural_one():
    algo = pd.Categorical(["a", "z"], categories=["z", "a"])
    frame = rl.tidy(pd.DataFrame({"algo": algo, "env": ["e10", "e2"], "y": [1, 2]}))
    assert list(frame["algo"].cat.categories) == ["z", "a"]
    assert list(frame["env"].cat.categories) == ["e2", "e10"]
    assert list(frame["run"].cat.categories) == ["z/e2", "a/e10"]


@pytest.mark.parametrize(
    "data", [[], {}, pd.DataFrame(), pd.DataFrame(columns=["step", "y"])]
)
def test_nothing_gives_an_empty_frame(data):
    assert rl.tidy(data).shape == (0, 4)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([1, 2], {}, "metric="),
        (["a", "b"], {"metric": "y"}, "text"),
        ("runs.csv", {}, "rl.read"),
        (3, {}, "Cannot make"),
        (None, {}, "Cannot make"),
        ([{"y": 1}, 2], {}, "every row"),
        ({"step": [1, 2], "y": [1]}, {}, "1 values for 2 steps"),
        ({"y": [1]}, {"step": "yy"}, "Did you mean 'y'"),
        ({"y": [1]}, {"run": "job"}, "not a column"),
        ({"y": [1]}, {"restarts": "all"}, "'latest'"),
        ([1], {"metric": "y", "step": [1, 2]}, "2 steps for 1"),
        (pd.DataFrame({"a": ["x"]}), {}, "no column of numbers"),
        (pd.DataFrame([[1, 2]], columns=["y", "y"]), {}, "Two columns"),
    ],
)
def test_mistakes_are_explained(data, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.tidy(data, **options)


@given(
    st.lists(
        st.dictionaries(st.sampled_from(["a", "b/c", "=d"]), st.floats(), min_size=1),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([1, 70]),
)
def test_each_logged_number_has_one_row(records, times):
    records = [{"step": i, **record} for i, record in enumerate(records * times)]
    expected = [
        (k, r["step"], repr(v)) for r in records for k, v in r.items() if k != "step"
    ]
    found = [(key, step, repr(value)) for key, step, value in rows(rl.tidy(records))]
    assert sorted(found) == sorted(expected)


def test_a_dict_may_mix_frames_with_other_data():
    table = pd.DataFrame({"y": [1]})
    frame = rl.tidy({"c": table, "b": rl.tidy(table), "a": {"y": [1]}, "none": None})
    assert frame["run"].tolist() == list(frame["run"].cat.categories) == list("cba")


def test_rows_with_no_step_are_warned_of_though_none_is_left():
    frame = pd.DataFrame({"step": [np.inf, np.inf], "y": [1, 2]})
    with pytest.warns(rl.DataWarning, match="set aside"), pytest.raises(rl.InputError):
        rl.tidy(frame)


def test_a_sparse_index_is_no_metric_where_rows_are_counted():
    data = pd.DataFrame({"loss": [3.0, 2.0]}, index=[100, 200])
    assert rows(rl.tidy(data)) == [("loss", 100, 3), ("loss", 200, 2)]
    assert rows(rl.tidy(data, step="row")) == [("loss", 0, 3), ("loss", 1, 2)]


def test_metric_renames_value_in_all_runs_or_in_none():
    bare = pd.DataFrame({"run": "a", "step": [1, 2], "value": [3.0, 4.0]})
    critic = bare.assign(run="b", loss=[5.0, 6.0])
    for mixed in pd.concat([bare, critic]), {"a": bare, "b": critic}:
        assert set(rl.tidy(mixed, metric="reward")["metric"]) == {"value", "loss"}
    with pytest.warns(UserWarning, match="'b' logged no step"):
        frame = rl.tidy({"a": bare, "b": [1, 2]}, metric="reward")
    assert list(frame["metric"].cat.categories) == ["reward"]
    assert frame["metric"].tolist() == ["reward"] * 4
