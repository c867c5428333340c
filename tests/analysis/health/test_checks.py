import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import rlgg as rl
from rlgg.analysis.health.checks import CHECKS
from rlgg.analysis.health.checkup import Checkup
from rlgg.analysis.trace import Trace
from rlgg.frame.vocabulary import Meaning


def findings(traces):
    meanings = [Meaning(role, role, role) for role in traces]
    return Checkup("run", traces, meanings, "step").findings


def checker(finding, role):
    """The findings of one kind, for a curve in a role and others beside it."""

    def check(curve, **others):
        found = findings({role: curve, **others})
        return [one for one in found if (one.finding, one.metric) == (finding, role)]

    check.__name__ = f"{finding} in {role}"
    return check


reward_collapse = checker("reward collapse", "reward")
validation_collapse = checker("reward collapse", "eval_reward")
ceiling = checker("pinned at ceiling", "reward")
never_moves = checker("never moves", "reward")
entropy_collapse = checker("entropy collapse", "entropy")
entropy_explosion = checker("entropy explosion", "entropy")
kl_blow_up = checker("KL blow-up", "kl")
summed_kl_blow_up = checker("KL blow-up", "kl_sequence")
gradient_blow_up = checker("gradient blow-up", "grad_norm")
length_at_cap = checker("length at cap", "length")
mostly_cut_off = checker("length at cap", "truncation")
length_collapse = checker("length collapse", "length")
rising_truncation = checker("rising truncation", "truncation")
untrainable_groups = checker("untrainable groups", "untrainable")
no_spread = checker("untrainable groups", "advantage_std")

T = np.arange(200)
LEARNT = 1 - np.exp(-T / 30)
NOISE = np.random.RandomState(0).normal(size=200)
NAN = np.nan


def trace(y):
    return Trace(10.0 * np.arange(len(y)), np.asarray(y, dtype=float))


def spans(found):
    return [(finding.start, finding.end) for finding in found]


@pytest.mark.parametrize(
    ("check", "healthy", "faulty"),
    [
        (reward_collapse, 0.2 + 0.6 * LEARNT + 0.03 * NOISE, 0.1 + 0.03 * NOISE),
        (reward_collapse, 100 + 10 * LEARNT + 0.3 * NOISE, 100 + 0.3 * NOISE),
        (ceiling, 0.2 + 0.6 * LEARNT + 0.03 * NOISE, 1.0),
        (ceiling, 400 * LEARNT + 20 * NOISE, 500.0),
        (entropy_collapse, 1 - 0.7 * LEARNT + 0.01 * NOISE, 0.01),
        (kl_blow_up, 0.05 * LEARNT * np.exp(0.2 * NOISE), 0.8),
        (entropy_explosion, 0.3 * np.exp(0.1 * NOISE), 8.0),
        (gradient_blow_up, 0.5 * np.exp(0.3 * NOISE), 50.0),
        (length_at_cap, 300 + 30 * NOISE, 1024.0),
        (length_collapse, 300 + 30 * NOISE, 4.0),
        (no_spread, 0.4 + 0.05 * NOISE, 0.0),
        (untrainable_groups, 0.3 + 0.05 * NOISE, 1.0),
        (rising_truncation, 0.05 + 0.01 * NOISE, 0.6),
        (rising_truncation, 5 + NOISE, 60),
    ],
)
def test_a_fault_is_found_with_its_steps(check, healthy, faulty):
    assert check(trace(healthy)) == []
    assert spans(check(trace(np.where(T < 120, healthy, faulty)))) == [(1200, 1990)]
    passing = np.where((T < 120) | (T >= 150), healthy, faulty)
    assert spans(check(trace(passing))) == [(1200, 1490)]


@pytest.mark.parametrize(
    ("check", "y"),
    [
        (reward_collapse, np.interp(T, [0, 10, 25, 40, 80], [0, 0, -100, -100, 300])),
        (reward_collapse, np.where(T == 100, -5, LEARNT)),
        (reward_collapse, 1.0 * (NOISE > 1.6)),
        (ceiling, 1.0 * (NOISE > -1.3)),
        (ceiling, np.minimum(T / 100, 0.8)),
        (entropy_collapse, 1.4 - T / 100),
        (kl_blow_up, np.where(T == 150, 5, 0.02)),
        (kl_blow_up, 0.4 * (T / 200) ** 2),
        (summed_kl_blow_up, 10 * (T / 200) ** 2),
        (entropy_collapse, np.where((T > 50) & (T < 90), 11, 0.4)),
        (entropy_collapse, np.r_[1.5, np.where((T > 50) & (T < 90), 11, 0.4)]),
        (entropy_explosion, np.where((T > 50) & (T < 90), 0.1, 1.5)),
        (entropy_explosion, np.where(T < 100, 0.02, 0.1)),
        (gradient_blow_up, np.where(T == 150, 500, 0.5)),
        (gradient_blow_up, np.where(T < 100, 0, 3)),
        (length_at_cap, 1000 + 5 * NOISE),
        (length_at_cap, np.where(T < 20, 512, 300)),
        (length_collapse, 600 - 300 * LEARNT),
        (length_collapse, np.where((T > 50) & (T < 90), 4096, 300)),
        (no_spread, 1.0 * (NOISE > 0)),
        (untrainable_groups, np.where((T > 50) & (T < 55), 1, 0.3)),
        (rising_truncation, 0.6 - 0.5 * LEARNT),
        (never_moves, np.where(T == 7, 0.001, 0)),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_look_alikes_are_not_faults(check, y):
    assert check(trace(y)) == []


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([15.6, 40.8] + [0] * 9, (20, 100)),
        ([60, 61, 59, 62, 60, 20, 22, 21, 60, 61], (50, 70)),
        ([50] + [0] * 9, (10, 90)),
    ],
)
def test_a_fall_in_few_evaluations(y, expected):
    assert spans(validation_collapse(trace(y))) == [expected]


def test_less_of_a_fall_is_asked_of_validation():
    curve = trace(np.where(T < 120, 0.8, 0.65) + 0.01 * NOISE)
    assert reward_collapse(curve) == []
    assert spans(validation_collapse(curve)) == [(1200, 1990)]


def test_a_deeper_early_dip_does_not_hide_a_late_collapse():
    y = np.interp(T, [0, 10, 12, 30, 50, 149, 150], [0, 0, -3, -3, 1, 1, -1])
    assert spans(reward_collapse(trace(y)))[-1] == (1500, 1990)


def test_a_collapse_is_found_behind_two_larger_dips_that_do_not_matter():
    y = np.full(400, 10.0)
    y[60:130] = y[170:240] = 8
    y[300:310] = 2
    assert spans(reward_collapse(trace(y))) == [(3000, 3090)]


def test_a_smooth_curve_may_collapse_twice():
    y = np.interp(T, range(0, 201, 20), [0, 5, 10, 10, 1, 1, 10, 10, 1, 1, 10])
    assert reward_collapse(trace(y + 0.02 * NOISE))


@pytest.mark.parametrize("start", [1, 10])
def test_a_kl_that_climbs_early_and_stays_high(start):
    y = np.where(start > T, 0.005, 3) * np.exp(0.2 * NOISE)
    assert spans(kl_blow_up(trace(y))) == [(10 * start, 1990)]


@pytest.mark.parametrize("check", [kl_blow_up, gradient_blow_up])
def test_spikes_that_keep_coming(check):
    y = np.where(np.isin(T, [80, 130, 170]), 900, 0.1)
    assert spans(check(trace(y))) == [(800, 1700)]


def test_the_longest_response_gives_a_cap_that_the_mean_never_quite_hits():
    mean = trace(np.where(T < 120, 300, 1000) + 5 * NOISE)
    assert spans(length_at_cap(mean, max_length=trace([1024] * 200))) == [(1200, 1990)]


@pytest.mark.parametrize(
    "check", [reward_collapse, entropy_collapse, entropy_explosion, gradient_blow_up]
)
def test_steady_skewed_noise_is_no_fault(check):
    curves = np.random.RandomState(0).gamma(1, 0.5, (40, 200))
    assert sum(bool(check(trace(y))) for y in curves) <= 1


def test_a_smoothed_steady_reward_is_seldom_a_collapse():
    episodes = np.random.RandomState(0).gamma(1, 0.5, (60, 300))
    curves = lfilter([0.1], [1, -0.9], episodes)[:, 100:]
    assert np.mean([bool(reward_collapse(trace(y))) for y in curves]) <= 0.1


@pytest.mark.parametrize("points", [12, 30, 150])
def test_a_wandering_reward_is_seldom_a_collapse(points):
    shocks = np.random.RandomState(0).normal(0, 0.11, (100, points + 100))
    curves = 1 + lfilter([1], [1, -0.9], shocks)[:, 100:]
    assert np.mean([bool(reward_collapse(trace(y))) for y in curves]) <= 0.06


def test_a_fall_at_the_last_evaluation():
    scores = [0.05, 0.2, 0.35, 0.42, 0.5, 0.48, 0.5, 0.02]
    assert spans(validation_collapse(trace(scores))) == [(70, 70)]
    assert validation_collapse(trace([*scores[:-1], 0.42])) == []


def test_a_mean_length_that_sits_just_under_a_round_limit():
    y = np.where(T < 120, 300 + 30 * NOISE, 1023 - np.abs(NOISE))
    assert spans(length_at_cap(trace(y))) == [(1200, 1990)]


def test_a_cost_that_doubles_for_good_though_it_swings():
    y = np.interp(T, [0, 12], [-20, -400]) + 90 * np.sin(T / 8)
    assert spans(reward_collapse(trace(y)))[0][1] == 1990


def test_the_sentence_gives_the_numbers():
    (finding,) = reward_collapse(trace(np.where(T < 120, 0.8, 0.1)))
    assert finding.message == (
        "reward falls from about 0.8 to 0.1, beginning at step 1,200, and does not "
        "recover."
    )


@pytest.mark.parametrize(
    ("y", "strict", "lenient"),
    [
        ([1, 2, NAN, 4], [(20, 20)], [(20, 20)]),
        ([NAN, NAN, 3, 4], [(0, 10)], []),
        ([NAN, 1, np.inf, 4], [(0, 20)], [(20, 20)]),
        ([1, NAN] * 5, [(10, 90)], []),
        ([1, NAN] * 5 + [NAN] * 4, [(10, 130)], [(90, 130)]),
    ],
)
def test_nan_may_only_mean_that_no_episode_ended(y, strict, lenient):
    for key, expected in ("loss", strict), ("reward", lenient):
        found = rl.diagnose({"step": trace(y).x, key: y})
        found = found[found["finding"] == "non-finite values"]
        assert list(zip(found["start"], found["end"], strict=True)) == expected


levels = st.sampled_from([0, 1, 0.5, 1e-9, -3, 100, 1e30]) | st.floats(-2, 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("role", sorted({check.roles[0] for check in CHECKS}))
@given(st.lists(st.tuples(levels, st.integers(1, 40)), min_size=1, max_size=8))
def test_any_curve_gives_spans_of_its_own_steps(role, pieces):
    curve = trace([level for level, count in pieces for _ in range(count)])
    for finding in findings({role: curve}):
        assert finding.start <= finding.end
        assert {finding.start, finding.end} <= set(curve.x)
        assert "nan" not in finding.message


@pytest.mark.parametrize(
    ("check", "first", "rest"),
    [
        (reward_collapse, 0.7, 0.1),
        (reward_collapse, -100, -400),
        (entropy_collapse, 1, 0.02),
        (entropy_explosion, 0.4, 5),
        (length_collapse, 400, 10),
        (rising_truncation, 0.05, 0.5),
    ],
)
def test_a_run_that_breaks_after_its_first_point(check, first, rest):
    y = np.where(T == 0, first, rest) * np.exp(0.05 * NOISE)
    assert spans(check(trace(y))) == [(10, 1990)]


def test_the_first_point_of_a_running_mean_is_luck():
    assert reward_collapse(trace(np.where(T == 0, 1, 0.3 + 0.05 * np.sin(T / 9)))) == []


@pytest.mark.parametrize(("before", "after"), [(0.7, 0.1), (-100, -400)])
def test_a_steady_decline_under_slow_noise(before, after):
    slow = lfilter([0.05], [1, -0.9], np.random.RandomState(0).normal(size=(10, 200)))
    for y in np.linspace(before, after, 200) * np.exp(slow):
        assert reward_collapse(trace(y))


def test_truncation_that_climbs_slowly_from_a_high_start():
    y = np.minimum(np.interp(T[:50], [0, 16], [0.6, 1.05]) + 0.06 * NOISE[:50], 1)
    ((start, end),) = spans(rising_truncation(trace(y)))
    assert start < 160  # within the climb
    assert end == 490


def test_answers_of_a_fixed_length_are_not_cut_off_if_the_trainer_says_so():
    length = trace(np.where(T < 120, 17, 20))
    assert length_at_cap(length, truncation=trace(np.where(T < 120, 0, 1)))
    assert length_at_cap(length, truncation=trace([0] * 200)) == []


def test_most_responses_cut_off_throughout():
    assert spans(mostly_cut_off(trace(0.7 + 0.03 * NOISE))) == [(0, 1990)]
    assert mostly_cut_off(trace(0.3 + 0.03 * NOISE)) == []
    assert mostly_cut_off(trace(np.where(T < 80, 0.9, 0.1))) == []


@pytest.mark.parametrize(("after", "collapses"), [(100, False), (4, True)])
def test_learning_to_stop_is_no_length_collapse(after, collapses):
    length, cut = trace(np.where(T < 40, 510, after)), trace(np.where(T < 40, 0.95, 0))
    assert bool(length_collapse(length, truncation=cut)) == collapses


def test_a_length_that_returns_to_its_cap_is_there_to_the_end():
    y = np.where((T[:40] >= 18) & (T[:40] < 26), 420, 512)
    assert spans(length_at_cap(trace(y))) == [(0, 170), (260, 390)]


def test_a_return_that_starts_below_zero_and_loses_what_it_learnt():
    y = np.interp(T, [0, 20, 30, 50, 56, 100, 199], [-9, 160, 110, 300, 80, 140, 30])
    assert spans(reward_collapse(trace(y + NOISE)))[0][1] == 1990


def test_a_dip_that_is_over_just_before_the_end_has_recovered():
    y = np.interp(T, [180, 182, 191, 196], [500, 100, 100, 500])
    (finding,) = reward_collapse(trace(y))
    assert "stays low until step 1,930" in finding.message


def running_mean_of(episodes):
    sums = np.cumsum(episodes)
    return (sums - np.r_[np.zeros(100), sums[:-100]]) / np.minimum(T + 1, 100)


def test_luck_in_the_first_episodes_of_a_running_mean_is_no_collapse():
    lucky = np.r_[3, 1, 4, 1, 1 + 0.3 * NOISE[4:]]
    assert reward_collapse(trace(running_mean_of(lucky))) == []


def test_a_running_mean_that_only_falls_has_collapsed():
    worse = np.r_[-500, -2000, -3500, -5000 + 100 * NOISE[3:]]
    assert len(reward_collapse(trace(running_mean_of(worse)))) == 1
