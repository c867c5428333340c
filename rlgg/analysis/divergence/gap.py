"""Where two curves differ by more than their step-to-step noise explains."""

from __future__ import annotations

import numpy as np

from rlgg.analysis.divergence.noise import measure_noise
from rlgg.analysis.divergence.scan import Evidence, Intervals, searched_p
from rlgg.analysis.trace import Floats

# Set by simulation: see benchmarks/divergence_study.py.
TRIES = 12.0


def gap_evidence(gap: Floats, resolution: float) -> Evidence:
    """Test each interval of a difference between two curves against zero."""
    noise = measure_noise(gap, resolution)
    signal = noise.calm(gap) / noise.sd
    intervals = Intervals.over(len(gap))
    score = intervals.means(signal) * np.sqrt(noise.worth(intervals.length))
    p_value = searched_p(np.abs(score), intervals, noise.df, TRIES)
    return Evidence(gap, signal, noise.inflation, intervals, score, p_value)
