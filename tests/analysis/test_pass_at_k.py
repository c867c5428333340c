import tracemalloc
from fractions import Fraction
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl
from rlgg.analysis.pass_at_k import RESAMPLES, pass_rates


@given(st.data(), st.integers(1, 3000))
def test_it_is_the_exact_formula(data, n):
    correct, k = data.draw(st.integers(0, n)), data.draw(st.integers(1, n))
    exact = 1 - Fraction(comb(n - correct, k), comb(n, k))
    assert rl.pass_at_k(n, correct, k) == pytest.approx(float(exact), rel=1e-12, abs=0)


def test_it_is_unbiased():
    n, k, p = 8, 3, 0.2
    chances = [comb(n, c) * p**c * (1 - p) ** (n - c) for c in range(n + 1)]
    assert rl.pass_at_k(n, range(n + 1), k) @ chances == pytest.approx(1 - (1 - p) ** k)


def test_arguments_broadcast():
    table = rl.pass_at_k(pd.Series([4, 5]), np.array([1, 2]), [[1], [2]])
    assert table == pytest.approx(np.array([[0.25, 0.4], [0.5, 0.7]]))
    assert type(rl.pass_at_k(4, 0, 4)) is float
    assert rl.pass_at_k(4, [], 1).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((4, 0, 5), "k=5 .* n=4"),
        (([16, 3], [1, 1], 4), "k=4 .* n=3"),
        ((4, 1, 0), "k=0"),
        ((4, 5, 1), "correct=5"),
        ((4, 0.5, 1), "correct=0.5"),
        ((np.nan, 1, 1), "n=nan"),
        ((4, -1, 1), "correct=-1"),
        ((4, 1, "all"), "be a count.*'all'"),
        (([4, 4], [1, 1, 1], 1), "shape"),
    ],
)
def test_impossible_counts(arguments, message):
    with pytest.raises(rl.InputError, match=message):
        rl.pass_at_k(*arguments)


def test_the_bootstrap_does_not_hold_every_resample_at_once():
    chances = np.linspace(0, 1, 2000).reshape(1, -1, 1)
    tracemalloc.start()
    try:
        pass_rates(chances, 0.95)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < RESAMPLES * chances.nbytes / 2
