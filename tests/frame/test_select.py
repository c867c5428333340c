import numpy as np
import pandas as pd
import pytest

import rlgg as rl
from rlgg.frame.select import match_metrics, select_metrics, select_rows

KEYS = ["a[0]", "a0", "eval/x/acc", "eval/x/loss", "eval/y/z/acc", "r_cart", "r_hop"]


@pytest.fixture
def frame():
    table = {"iteration": [0, 0], "seed": [1, 2], "lr": "3e-4x", "r_hop": [1, 2]}
    return rl.tidy(pd.DataFrame({**table, "r_cart": [3, np.nan], "loss": [5, 6]}))


@pytest.mark.parametrize(
    ("metric", "names"),
    [
        ("a[0]", ["a[0]"]),
        ("eval/*", ["eval/x/acc", "eval/x/loss", "eval/y/z/acc"]),
        (["r_hop", "r_*"], ["r_hop", "r_cart"]),
        ({"a0": "Label"}, ["a0"]),
        ("r_{env}", ["r", "r"]),
        ("eval/{data}/acc", ["eval/acc"]),
        ("eval/{data:x}/*", ["eval/acc", "eval/loss"]),
    ],
)
def test_names(metric, names):
    assert [match.name for match in match_metrics(KEYS, metric)] == names


def test_a_field_crosses_slashes_only_when_it_must():
    (match,) = match_metrics(["eval/openai/gsm8k/acc"], "eval/{data}/acc")
    assert match.fields == {"data": "openai/gsm8k"}


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("r_hopp", "Did you mean 'r_hop'"),
        ("x*y", "No metric matches"),
        ([], "no metric"),
    ],
)
def test_unknown_metrics(metric, message):
    with pytest.raises(rl.InputError, match=message):
        match_metrics(KEYS, metric)


def test_fields_become_columns(frame):
    chosen = select_metrics(frame, ["loss", "r_{env}"])
    assert list(chosen["metric"].cat.categories) == ["loss", "r"]
    assert chosen.groupby("env", observed=True)["value"].sum().to_dict() == {
        "cart": 3,
        "hop": 3,
    }
    assert chosen.attrs == {"step_name": "iteration"}
    assert "env" not in frame


def test_unused_categories_are_dropped(frame):
    assert list(select_metrics(frame, "r_cart")["seed"].cat.categories) == ["1"]


def test_a_field_must_agree_with_its_column(frame):
    frame["env"] = pd.Categorical(["hop"] * len(frame))
    assert set(select_metrics(frame, "r_{env:hop}")["env"]) == {"hop"}
    with pytest.raises(rl.InputError, match=r"'cart'.*'hop'"):
        select_metrics(frame, "r_{env}")


def test_keeping_everything_copies_nothing(frame):
    kept = select_metrics(frame, "*")
    assert np.shares_memory(kept["value"].to_numpy(), frame["value"].to_numpy())
    assert select_rows(frame, {"seed": [1, "2"]}) is frame


def test_rows_by_text_or_number(frame):
    assert select_rows(frame, {"seed": 2.0})["value"].tolist() == [2, 6]
    assert select_rows(frame, {"value": [5, 6], "seed": 1})["value"].tolist() == [5]
    frame["lr"] = frame["lr"].cat.rename_categories(["3e-4"])
    assert len(select_rows(frame, {"lr": 0.0003})) == len(frame)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"sead": 1}, "Did you mean 'seed'"),
        ({"seed": 3}, "Choose from '1', '2'"),
        ({"seed": 2, "metric": "r_cart"}, "No row"),
        ("seed", "must be a dict"),
    ],
)
def test_rows_that_are_not_there(frame, where, message):
    with pytest.raises(rl.InputError, match=message):
        select_rows(frame, where)
