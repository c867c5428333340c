import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from rlgg.analysis.centers import center_of, resampled_centers
from rlgg.analysis.curve import Aggregation, Band
from rlgg.analysis.intervals import _t_quantile
from rlgg.analysis.thinning import thin_band, thin_line
from rlgg.analysis.trace import Trace, with_shared_ends
from tests.drawn import assert_close

REFERENCES = {
    "mean": np.mean,
    "median": np.median,
    "iqm": lambda values: stats.trim_mean(values, 0.25),
}
cells = st.floats(-100, 100) | st.just(np.nan)
matrices = arrays(
    float, st.tuples(st.integers(1, 9), st.integers(1, 4)), elements=cells
)


def summarize(runs, **options):
    return Aggregation(**options).of_traces(runs)


def traces(matrix):
    return [Trace.from_points(range(len(row)), row) for row in matrix]


@pytest.mark.parametrize("center", REFERENCES)
@given(matrices, st.data())
def test_a_resampled_centre_is_the_centre_of_the_drawn_runs(center, matrix, data):
    counts = data.draw(arrays(int, len(matrix), elements=st.integers(0, 3)))
    columns = [c[~np.isnan(c)] for c in np.repeat(matrix, counts, axis=0).T]
    expected = [REFERENCES[center](c) if len(c) else np.nan for c in columns]
    actual = resampled_centers(matrix, counts[None].astype(float), center)[0]
    assert_close(actual, expected, atol=1e-9)


def test_every_task_weighs_the_same_and_none_may_be_missing():
    values = np.array([[1, 1], [3, 3], [5, 5], [10, np.nan], [100, 100.0]])
    tasks = np.array([0, 0, 0, 1, 2])
    assert_close(center_of(values, "mean", tasks), [113 / 3, np.nan])
    assert_close(center_of(values, "median", tasks), [10, np.nan])
    assert np.isnan(center_of(values, "iqm", tasks)[1])


def test_formula_bands_match_scipy():
    matrix = np.random.default_rng(0).normal(size=(6, 5))
    mean, sem, sd = matrix.mean(0), stats.sem(matrix), matrix.std(0, ddof=1)
    expected = {
        "t": stats.t.interval(0.9, 5, mean, sem),
        "se": (mean - sem, mean + sem),
        "sd": (mean - sd, mean + sd),
        "range": (matrix.min(0), matrix.max(0)),
    }
    for interval, edges in expected.items():
        band = summarize(traces(matrix), interval=interval, level=0.9).band
        assert_close(band[1:], edges)


@pytest.mark.parametrize("center", REFERENCES)
def test_the_bootstrap_is_near_scipys_and_seeded(center):
    sample = np.random.default_rng(1).normal(size=40)
    runs = traces(sample[:, None])
    band = summarize(runs, center=center, interval="bootstrap").band
    theirs = stats.bootstrap(
        (sample,),
        REFERENCES[center],
        method="percentile",
        n_resamples=3000,
        random_state=0,
    )
    assert_close(np.ravel(band[1:]), theirs.confidence_interval, atol=0.06)
    assert_close(band, summarize(runs, center=center, interval="bootstrap").band)


def test_the_bootstrap_resamples_whole_runs():
    offsets = np.random.default_rng(2).normal(size=(8, 1))
    band = summarize(traces(offsets + np.arange(20)), interval="bootstrap").band
    assert np.ptp(band.high - band.low) < 1e-9


def test_a_stratified_bootstrap_keeps_the_tasks_fixed():
    runs, tasks = traces([[0], [0], [9], [9]]), np.array([0, 0, 1, 1])
    band = summarize(runs, interval="bootstrap", tasks=tasks).band
    assert_close(band[1:], [[4.5], [4.5]])


@given(
    st.lists(
        st.dictionaries(st.integers(0, 30), st.floats(-9, 9), min_size=1), min_size=2
    )
)
def test_runs_are_interpolated_and_held_for_less_than_a_stride(runs):
    curve = summarize([Trace.from_points(list(r), list(r.values())) for r in runs])
    held = with_shared_ends(
        [Trace.from_points(list(r), list(r.values())) for r in runs]
    )
    for run, (x, _) in zip(runs, held, strict=True):
        stride = np.diff(sorted(run)).max(initial=1)
        assert (
            min(run) - stride
            < x[0]
            <= min(run)
            <= max(run)
            <= x[-1]
            < max(run) + stride
        )
    assert curve.x.tolist() == sorted({step for run in runs for step in run})
    for x, y, n in zip(curve.x, curve.y, curve.n, strict=True):
        alive = [
            sorted(r.items())
            for r, t in zip(runs, held, strict=True)
            if t.x[0] <= x <= t.x[-1]
        ]
        values = [np.interp(x, *zip(*run, strict=True)) for run in alive]
        assert_close([y, n], [np.mean(values), len(values)], atol=1e-9)


def test_a_coarser_grid_keeps_ends_and_spikes(monkeypatch):
    monkeypatch.setattr("rlgg.analysis.trace._MOST_CELLS", 100)
    runs = [Trace.from_points(np.arange(50) + i / 9, np.zeros(50)) for i in range(9)]
    runs[4].y[17] = 90
    curve = summarize(runs)
    assert curve.regridded
    assert len(curve.x) < 100
    assert (curve.y.max(), curve.x[0], curve.x[-1]) == (10, 0, runs[-1].x[-1])


@given(arrays(float, st.integers(50, 300), elements=cells), st.integers(2, 9))
def test_thinning_keeps_each_bins_extremes_and_breaks(y, bins):
    x = np.arange(len(y), dtype=float)
    edges = np.linspace(0, len(y), bins + 1)
    kept = thin_line(x, y, edges)
    assert len(kept) <= 5 * bins + 2
    for index in range(bins):
        inside = np.flatnonzero(np.digitize(x, edges) == index + 1)
        thinned = y[np.intersect1d(kept, inside)]
        for extreme in (np.fmin.reduce, np.fmax.reduce, np.min):
            assert_close(extreme(thinned), extreme(y[inside]))


def test_a_thinned_band_keeps_its_envelope():
    x = np.arange(10_000.0)
    low, high = np.zeros(10_000), np.ones(10_000)
    low[1234], high[9876] = -5, 7
    band = thin_band(Band(x, low, high), np.linspace(-10, 10_010, 51))
    assert len(band.x) <= 52
    assert (band.low.min(), band.high.max(), band.x[0], band.x[-1]) == (-5, 7, 0, 9999)


@given(st.floats(0.501, 0.9999), st.lists(st.integers(-1, 52), min_size=1))
def test_t_quantiles_are_scipys(share, freedom):
    freedom = np.array(freedom, float)
    found = np.broadcast_to(_t_quantile(share, freedom), freedom.shape)
    assert_close(found, stats.t.ppf(share, freedom))
