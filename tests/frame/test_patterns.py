import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl
from rlgg.frame.patterns import Pattern, is_pattern


@pytest.mark.parametrize(
    ("pattern", "name", "fields"),
    [
        ("{algo}/seed{seed}", "ppo/seed10", {"algo": "ppo", "seed": "10"}),
        ("{algo}", "ppo/seed1", None),
        ("*.csv", "a/b.csv", None),
        ("**/{n}.csv", "b.csv", {"n": "b"}),
        ("**/{n}.csv", "x/y/b.csv", {"n": "b"}),
        (
            "{task}_{net:cnn|vit}_{loss}",
            "a_b_cnn_ae",
            {"task": "a_b", "net": "cnn", "loss": "ae"},
        ),
        ("{env}/{env}_{seed}", "a_b/a_b_1", {"env": "a_b", "seed": "1"}),
        ("s[0-2]?", "s1x", {}),
        ("s[!0-2]", "s1", None),
        ("lr(1e-3)+{n}", "lr(1e-3)+x", {"n": "x"}),
    ],
)
def test_paths(pattern, name, fields):
    assert Pattern(pattern, path=True).match(name) == fields


def test_two_ways_to_split_are_both_shown():
    with pytest.raises(rl.InputError, match=r"'a', 'net': 'b_c'.*'a_b', 'net': 'c'"):
        Pattern("{task}_{net}").match("a_b_c")


def test_a_field_cannot_take_a_column_of_the_frame():
    with pytest.raises(rl.InputError, match="another name"):
        Pattern("ckpt{value}", path=True)


@pytest.mark.parametrize(
    ("pattern", "rest"),
    [
        ("step_rewards_{env}", "step_rewards"),
        ("eval/{dataset}/score", "eval/score"),
        ("{env}_reward", "reward"),
        ("val-core/{data}/acc/mean@{n}", "val-core/acc/mean"),
    ],
)
def test_what_is_left_without_the_fields(pattern, rest):
    assert Pattern(pattern).remainder() == rest


@given(st.text("ab.+(é ", min_size=1), st.text("01-", min_size=1))
def test_filled_fields_are_found_again(algo, seed):
    name = f"runs/{algo}/s={seed}"
    assert not is_pattern(name)
    found = Pattern("runs/{algo}/s={seed}", path=True).match(name)
    assert found == {"algo": algo, "seed": seed}
