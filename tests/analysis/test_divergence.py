import gzip
import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import rlgg as rl
from benchmarks import divergence_study as study
from rlgg.analysis.change.noise import is_smooth
from rlgg.analysis.change.scan import _t_test, intervals_of
from rlgg.analysis.divergence import find_spans
from rlgg.analysis.trace import Trace


def run(seed, *gaps, steps=range(400), offset=0.0):
    """A rising run with unit noise, shifted by `size` on each (start, end, size)."""
    x = np.array(steps, dtype=float)
    y = 30 * (1 - np.exp(-x / 30)) + np.random.default_rng(seed).normal(size=len(x))
    for start, end, size in gaps:
        y[(x >= start) & (x <= end)] += size
    return Trace(x, y + offset)


def ranges(found):
    return [(span.start, span.end) for span in found.spans]


def near(*expected, by=4):
    return [pytest.approx(pair, abs=by) for pair in expected]


@pytest.mark.parametrize("design", study.DESIGNS)
@pytest.mark.parametrize(
    ("points", "correlation", "tails", "trials"),
    [(150, 0.6, "t4", 60), (2000, 0.6, "t4", 20)],
)
def test_error_rates_on_simulated_runs(design, points, correlation, tails, trials):
    case = replace(
        study.DESIGNS[design], points=points, correlation=correlation, tails=tails
    )
    assert study.false_alarms(case, trials) <= 0.05
    # A short, correlated log is now and then taken for a smoothed one.
    is_hard = design == "one run" and correlation and points < 500
    assert study.located(case, trials // 2) >= (0.7 if is_hard else 0.9)


def test_several_spans_with_their_signs_and_one_open_at_the_end():
    a, b = run(0), run(1, (100, 170, -8), (300, 399, 8))
    found = find_spans({"a": [a], "b": [b]})
    assert ranges(found) == near((100, 170), (300, 399))
    assert found.spans[1].end == 399
    for span in found.spans:
        inside = (a.x >= span.start) & (a.x <= span.end)
        assert span.series == "b"
        assert span.effect == pytest.approx((b.y - a.y)[inside].mean())
        assert 0 <= span.p_value < 0.05


def test_naming_the_other_baseline_turns_the_effect_round():
    panel = {"a": [run(0)], "b": [run(1, (100, 250, -8))]}
    (forward,), (back,) = (find_spans(panel, baseline=b).spans for b in "ab")
    assert back == pytest.approx(forward._replace(series="a", effect=-forward.effect))


def test_runs_at_different_steps_are_compared_where_both_exist():
    a = run(0, steps=range(0, 600, 2))
    b = run(1, (250, 500, -8), steps=range(3, 400, 5))
    assert ranges(find_spans({"a": [a], "b": [b]})) == near((250, 398), by=6)


@pytest.mark.parametrize("height", [10, 40, 1000])
def test_thirty_evaluations_show_a_smooth_gap(height):
    a, b = (run(seed, steps=range(0, 146, 5)) for seed in (0, 1))
    b.y[:] -= height * np.sin(np.pi * np.clip((b.x - 40) / 50, 0, 1))
    found = find_spans({"a": [a], "b": [b]}, sparse=True)
    assert ranges(found) == near((42, 88), by=8)


def test_a_spike_is_no_span():
    assert find_spans({"a": [run(0)], "b": [run(1, (200, 201, -500))]}).spans == []
    assert find_spans({"b": [run(1, (200, 201, 500))]}).spans == []


def test_a_fork_is_judged_by_the_noise_after_it():
    def forked(seed, *gaps):
        return Trace(run(0).x, np.r_[run(0).y[:300], run(seed, *gaps).y[300:]])

    assert find_spans({"a": [run(0)], "b": [forked(1)]}).spans == []
    found = find_spans({"a": [run(0)], "b": [forked(1, (300, 399, 6))]})
    assert ranges(found) == near((300, 399))


def test_runs_without_noise():
    x = np.arange(100.0)
    one = Trace(x, np.ones(100))
    assert find_spans({"a": [one], "b": [one]}) == ([], [])
    assert find_spans({"a": [one]}) == ([], [])
    assert find_spans({"a": [Trace(x, x**2)]}) == ([], [])
    assert find_spans({"a": [one], "b": [Trace(x, one.y + 1e-12)]}) == ([], [])
    fallen = Trace(x, 1.0 * (x < 60))
    assert ranges(find_spans({"a": [one], "b": [fallen]})) == [(60, 99)]
    assert ranges(find_spans({"b": [fallen]})) == [(60, 99)]


def test_rare_failures_in_a_log_of_successes_are_noise():
    rng = np.random.default_rng(0)
    for _ in range(10):
        y = 1.0 * (rng.random(1500) < 0.9)
        assert find_spans({"a": [Trace(np.arange(1500.0), y)]}).spans == []


def test_a_gap_that_the_seeds_explain_is_no_span():
    def group(first, offsets):
        return [run(first + i, offset=offset) for i, offset in enumerate(offsets)]

    wide = {"a": group(0, [-20, -5, 0, 5, 20]), "b": group(5, [-12, 3, 8, 13, 28])}
    tight = {"a": group(0, [-1, 0, 0, 0, 1]), "b": group(5, [7, 8, 8, 8, 9])}
    assert find_spans(wide) == ([], [])
    assert ranges(find_spans(tight)) == [(0, 399)]


def test_one_run_against_a_group():
    panel = {"a": [run(seed) for seed in range(4)], "b": [run(9, (200, 320, -6))]}
    assert ranges(find_spans(panel)) == near((200, 320))


def test_a_seed_that_ends_early_neither_makes_a_span_nor_hides_one():
    def panel(*gaps):
        a = [run(seed) for seed in range(4)] + [run(4, steps=range(150), offset=-3)]
        return {"a": a, "b": [run(seed, *gaps) for seed in range(5, 9)]}

    assert find_spans(panel()).spans == []
    (span,) = find_spans(panel((250, 399, -6))).spans
    assert (span.start, span.end, span.effect) == pytest.approx((250, 399, -6), abs=1)


def test_many_series_need_a_baseline():
    panel = {"a": [run(0)], "b": [run(1)], "c": [run(2, (100, 250, 6))]}
    with pytest.raises(rl.InputError, match=r"baseline=.*'a', 'b', 'c'"):
        find_spans(panel)
    with pytest.raises(rl.InputError, match="'d', which is no series"):
        find_spans(panel, baseline="d")
    (among_many,) = find_spans(panel, baseline="a").spans
    (alone,) = find_spans({"a": panel["a"], "c": panel["c"]}).spans
    assert among_many.series == "c"
    assert among_many.p_value / alone.p_value == pytest.approx(2)


@pytest.mark.parametrize("options", [{"level": 95}, {"better": "up"}])
def test_bad_options(options):
    with pytest.raises(rl.InputError, match=next(iter(options))):
        rl.find_divergence({"reward": run(0).y}, "reward", **options)


def test_one_run_falls_from_its_level():
    (span,) = find_spans({"a": [run(0, (220, 330, -6))]}).spans
    assert (span.start, span.end, span.effect) == pytest.approx((220, 330, -6), abs=1)


def test_a_steep_rise_before_a_fall_does_not_move_its_start():
    x, y = run(0, (220, 330, -6))
    found = find_spans({"a": [Trace(x, y + 2 * np.minimum(x, 150))]})
    assert ranges(found) == near((220, 330))


def test_a_loss_diverges_upward():
    def loss(*gaps):
        x, y = run(0, *gaps)
        return {"a": [Trace(x, 40 - y)]}

    assert find_spans(loss(), better="lower").spans == []
    (span,) = find_spans(loss((250, 399, -6)), better="lower").spans
    assert (span.start, span.end) == pytest.approx((250, 399), abs=2)
    assert span.effect == pytest.approx(6, abs=0.5)


def test_a_loss_that_blows_up():
    x, y = run(0)
    y = 40 - y + np.where(x > 300, 10 ** ((x - 300) / 4), 0)
    assert ranges(find_spans({"a": [Trace(x, y)]}, better="lower")) == near((305, 399))


def test_one_series_falls_by_its_mean_but_not_because_a_run_ended():
    ended = [run(0), run(1), run(2, steps=range(200), offset=30)]
    assert find_spans({"a": ended}).spans == []
    fallen = [run(0), run(1), run(2, (250, 399, -15))]
    (span,) = find_spans({"a": fallen}).spans
    assert (span.start, span.end, span.effect) == pytest.approx((250, 399, -5), abs=1)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_turning_non_finite_is_a_span(bad):
    broken = run(1, (300, 399, bad))
    for panel in {"b": [broken]}, {"a": [run(0)], "b": [broken]}:
        (span,) = find_spans(panel).spans
        assert (span.series, span.start, span.end, span.p_value) == ("b", 300, 399, 0)
        assert math.isnan(span.effect)


def test_a_fall_that_ends_in_nan_is_one_span():
    (span,) = find_spans({"a": [run(0, (200, 399, -8), (300, 399, np.nan))]}).spans
    assert (span.start, span.end, span.effect) == pytest.approx((200, 399, -8), abs=1)


def test_nan_for_no_episode_yet_is_no_span():
    x, y = run(0, (0, 20, np.nan))
    y[np.random.default_rng(0).random(len(y)) < 0.3] = np.nan
    assert find_spans({"a": [Trace(x, y)]}) == ([], [])


def test_too_little_is_untested():
    short, empty = run(0, steps=range(8)), run(0, (0, 399, np.nan))
    later = run(1, steps=range(500, 900))
    assert find_spans({}) == ([], [])
    assert find_spans({"a": [short]}) == ([], ["a"])
    for b in [short], [empty], [later], [], [run(1), run(2)]:
        assert find_spans({"a": [run(0)], "b": b}) == ([], ["b"])


def test_a_million_points():
    x = np.arange(1_000_000.0)
    a, b = np.random.default_rng(0).normal(size=(2, len(x)))
    b[600_000:800_000] += 0.5
    found = find_spans({"a": [Trace(x, a)], "b": [Trace(x[:-999], b[:-999])]})
    assert ranges(found) == near((600_000, 800_000), by=2000)


@given(st.floats(-200, 200), st.floats(-1000, 1000), st.sampled_from([1, 2]))
def test_units_do_not_matter(power, shift, count):
    runs = [run(0), run(1, (200, 300, -8))][-count:]
    scaled = [Trace(x * 1000, (y + shift) * 10**power) for x, y in runs]
    plain, other = (
        find_spans({str(i): [r] for i, r in enumerate(v)}) for v in (runs, scaled)
    )
    assert ranges(other) == [(1000 * a, 1000 * b) for a, b in ranges(plain)] != []


values = arrays(float, st.integers(0, 60), elements=st.floats(width=32))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.lists(values, min_size=1, max_size=3), min_size=1, max_size=2))
def test_any_values_give_orderly_spans(groups):
    panel = {
        str(i): [Trace(np.arange(len(y), dtype=float), y) for y in group]
        for i, group in enumerate(groups)
    }
    found = find_spans(panel)
    assert repr(found) == repr(find_spans(panel))
    assert ranges(found) == sorted(ranges(found))
    for span in found.spans:
        assert 0 <= span.start <= span.end < 60
        assert 0 <= span.p_value <= 0.05 + 1e-12


@given(st.integers(12, 300))
def test_interval_means(n):
    y, intervals = np.sin(np.arange(n)), intervals_of(n)
    expected = [y[a:b].mean() for a, b in zip(*intervals, strict=True)]
    assert intervals.means(y) == pytest.approx(expected)


def test_the_seeds_t_test_is_students():
    a, b = np.random.default_rng(0).normal(size=(2, 4, 20))
    assert _t_test(a, b) == pytest.approx(stats.ttest_ind(a, b).pvalue)


def test_real_methods_part(real_logs):
    def seeds(method):
        folder = real_logs / "benchmark/tdmpc2-dmc/results" / method
        table = pd.read_csv(folder / "walker-run.csv")
        return [Trace.from_points(g.step, g.reward) for _, g in table.groupby("seed")]

    (span,) = find_spans({name: seeds(name) for name in ("sac", "tdmpc2")}).spans
    assert span.start <= 200_000
    assert span.end == 4_000_000
    assert 150 < span.effect < 350


def test_real_seeds_of_one_method_seldom_part(real_logs):
    (path,) = (real_logs / "benchmark/dreamerv3-atari100k-curves").iterdir()
    games = {}
    for log in json.loads(gzip.decompress(path.read_bytes())):
        games.setdefault(log["task"], []).append(
            Trace.from_points(log["xs"], log["ys"])
        )
    parted = [find_spans({"a": v[:2], "b": v[2:]}).spans for v in games.values()]
    assert len(parted) == 26
    assert sum(map(bool, parted)) <= 2


def test_a_short_raw_pair_shows_its_noise_where_the_runs_agree():
    case = replace(study.PAIR, points=30, correlation=0, place=(0.5, 0.85))
    assert study.located(case, 40) >= 0.6


def test_a_gap_that_opens_gradually_is_found():
    assert study.gradual_found(replace(study.GRADUAL, correlation=0.3), 40) >= 0.9


def test_runs_on_the_same_batches_may_part_slowly():
    rng, x = np.random.default_rng(0), np.arange(105.0)
    batches, drift = rng.normal(0, 3, 105), np.cumsum(rng.normal(0, 0.5, 105))
    gap = np.interp(x, [25, 45], [0, 10]) + drift - np.linspace(0, drift[-1], 105)
    found = find_spans({"a": [Trace(x, batches)], "b": [Trace(x, batches + gap)]})
    assert [span.end for span in found.spans] == [104]


@pytest.mark.parametrize("name", study.SMOOTHED)
@pytest.mark.parametrize("runs", [(1, 1), (1,)])
def test_a_smoothed_log_seldom_gets_a_span(name, runs):
    cases = [replace(study.SMOOTHED[name], points=n, runs=runs) for n in (20, 60, 300)]
    assert np.mean([study.false_alarms(case, 30) for case in cases]) <= 0.05


@pytest.mark.parametrize("drift", [0.3, 0.7, 3])
def test_a_walk_is_smooth_whatever_its_drift(drift):
    walks = np.random.default_rng(0).normal(drift, size=(20, 2, 300)).cumsum(axis=-1)
    assert all(is_smooth(*pair) for pair in walks)


def test_a_short_log_that_turns_nan():
    x = np.arange(24.0)
    a, b = np.random.default_rng(0).normal(size=(2, 24))
    b[20:] = np.nan
    found = find_spans({"a": [Trace(x, a + x**3)], "b": [Trace(x, b + x**3)]})
    assert ranges(found) == [(20, 23)]
