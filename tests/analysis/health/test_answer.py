import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import rlgg as rl
from rlgg.analysis.health.answer import Outcome
from rlgg.analysis.health.shapes import UNMOVED, course
from rlgg.analysis.health.wording import step
from rlgg.analysis.trace import Trace
from rlgg.frame.vocabulary import load

UP = np.repeat([0.2, 0.8], 50)
HUMP = np.interp(np.arange(20), [0, 1, 4, 12], [0.03, 0.3, 0.34, 0.23])


def progress(y):
    found = course(Trace(np.arange(len(y)), y))
    return found.first, found.last, found.shape


def said(data):
    return Outcome(rl.tidy(data), load()).answer()


@pytest.mark.parametrize(
    ("data", "sentence"),
    [
        (
            {"reward": UP, "eval_acc": 100 * UP[::-1]},
            "The reward rose from 0.2 to 0.8, by more than noise; the validation score "
            "fell from 80 to 20, by more than noise.",
        ),
        (
            {"reward": [0.4, 0.6] * 50},
            "The reward did not move by more than noise (0.5 at both ends); no "
            "validation score was recognised.",
        ),
        (
            {"eval_acc": [0.1, 0.3]},
            "No training reward was recognised; the validation score went from 0.1 to "
            "0.3, in too few points to judge.",
        ),
        (
            {"a": {"reward": UP}, "b": {"reward": UP}, "c": {"reward": UP[::-1]}},
            "The reward rose by more than noise in 2 of 3 runs (a and b) and fell in 1 "
            "(c); no validation score was recognised.",
        ),
        (
            {"a": {"reward": UP}, "b": {"reward": UP + 0.1}},
            "The reward rose by more than noise in both runs (median from 0.25 to "
            "0.85); no validation score was recognised.",
        ),
        (
            {"step": np.arange(20) * 1_234_567, "reward": HUMP},
            "The reward rose from 0.03 to 0.34 at step 4.938M, and then fell to 0.23; "
            "no validation score was recognised.",
        ),
        (
            {"reward": UP, "eval_reward": UP / 2},
            "The reward rose from 0.2 to 0.8, by more than noise; the validation score "
            "rose from 0.1 to 0.4, by more than noise. Validation ends far below "
            "training: 0.4 against 0.8.",
        ),
        (
            {"eval_acc": [0.1, 0.6, 0.3]},
            "No training reward was recognised; the validation score went from 0.1 to "
            "0.3, with a peak of 0.6 at step 1, in too few points to judge.",
        ),
    ],
)
def test_the_answer(data, sentence):
    assert said(data) == sentence


def test_with_no_reward_the_likely_keys_are_listed():
    others = {"loss": UP, "time/fps": UP, "n_updates": np.arange(100), "speed": UP}
    sentence = said({**others, "points": UP})
    assert sentence.startswith("No reward was recognised")
    assert "Likely keys: points, speed." in sentence


@pytest.mark.parametrize(("points", "memory"), [(8, 0), (30, 0), (300, 0), (300, 0.8)])
def test_noise_is_seldom_called_progress(points, memory):
    shocks = np.random.RandomState(0).gamma(2, 1, (200, points + 50))
    curves = lfilter([1], [1, -memory], shocks)[:, 50:]
    shapes = [course(Trace(np.arange(points), y)).shape for y in curves]
    assert np.mean([shape != "flat" for shape in shapes]) <= 0.1


@pytest.mark.parametrize("points", [30, 100])
def test_a_smoothed_log_is_seldom_said_to_move_unless_it_learns(points):
    def moved(chance):
        wins = np.random.RandomState(0).rand(200, points + 19) < chance
        curves = (np.convolve(own, np.ones(20) / 20, "valid") for own in wins)
        return np.mean([progress(y)[2] not in UNMOVED for y in curves])

    assert moved(0.3) <= 0.25
    assert moved(np.linspace(0, 1, points + 19) ** 2) >= 0.9


@pytest.mark.parametrize("knots", [[200, 380, 300, 165], [220, 390, 230, 300, 120]])
def test_a_slow_hump_is_no_fall_and_no_noise(knots):
    y = np.interp(np.linspace(0, len(knots) - 1, 80), range(len(knots)), knots)
    y += np.random.RandomState(0).normal(0, 10, 80)
    assert course(Trace(np.arange(80), y)).shape == "rose, then fell"


def test_a_run_that_learns_at_once_and_often_dips_rose():
    y = np.where(np.random.RandomState(0).rand(200) < 0.1, 60.0, 1000)
    y[:3] = 50
    found = course(Trace(np.arange(200), y))
    assert (found.first, found.shape) == (50, "rose")


def test_one_last_win_is_not_where_a_rare_reward_ends():
    wins = np.where(np.arange(1, 1001) % 50 == 0, 1.0, 0.0)
    assert progress(wins) == pytest.approx((0.02, 0.02, "flat"))


def test_runs_that_stop_early_are_never_all_clear():
    def outcome(*lengths):
        rows = [
            {"seed": seed, "step": t, "reward": t}
            for seed, length in enumerate(lengths)
            for t in range(length)
        ]
        return Outcome(rl.tidy(rows), load())

    assert outcome(100, 100, 95).summary() == "No findings."
    (found,) = outcome(100, 10, 100).findings
    assert found.message == "It ends at step 9, where others go on to 99."
    assert outcome(*[10] * 9, 100).summary().startswith("Runs end anywhere from step 9")


def test_a_score_that_fell_is_never_all_clear():
    runs = {"up": {"reward": UP}, "down": {"reward": np.linspace(0.8, 0.7, 100)}}
    runs["idle"] = {"reward": [0.4, 0.6] * 50}
    assert Outcome(rl.tidy(runs), load()).summary() == (
        "The score ends clearly below its peak in down. The score shows no clear rise "
        "in idle."
    )


def test_steps_can_be_read():
    values = [1250, 2.5, 250_000, 999_999, 49_987_584, 1234567.8]
    assert [*map(step, values)] == ["1,250", "2.5", "250k", "1M", "49.99M", "1.235M"]


def test_a_plain_rise_in_a_short_noisy_run_is_progress():
    curves = np.linspace(0.5, 1.4, 25) + np.random.RandomState(0).normal(
        0, 0.2, (100, 25)
    )
    assert np.mean([progress(y)[2] == "rose" for y in curves]) >= 0.85


def test_the_score_before_training_is_not_averaged_away():
    assert progress(np.array([0.2] + [0.9] * 21)) == pytest.approx((0.2, 0.9, "rose"))


@given(st.lists(st.integers(-100, 100), min_size=1, max_size=60))
def test_a_shape_never_contradicts_its_numbers(values):
    own = course(Trace(np.arange(len(values)), np.array(values, dtype=float)))
    assert own.peak >= max(own.first, own.last)
    assert own.shape != "rose" or own.last > own.first
    assert own.shape != "fell" or own.last < own.first
    assert own.shape != "rose, then fell" or own.peak > max(own.first, own.last)
