"""How often `diagnose` is right: on labelled real runs, and on their resampled noise.

Usage: python -m benchmarks.diagnose_study [TRIALS] [FOLDER]

The folder has a wide `ID.csv.gz` for each run, and `labels.json`: a list of runs, each
with its `id` and `labels` of `finding`, `metric`, `start`, `end` and `certainty`.
"""

from __future__ import annotations

import json
import sys
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.optimize import isotonic_regression
from scipy.signal import lfilter

import rlgg as rl
from rlgg.analysis.health.checkup import check_runs
from rlgg.analysis.health.shapes import course
from rlgg.analysis.trace import Floats, Trace
from rlgg.frame.vocabulary import KLS, load, pick

LABELLED = Path(__file__).parents[2] / "shared" / "health"
# The key that a simulation logs a real curve's role under.
KEYS = {
    "reward": "reward",
    "eval_reward": "eval_reward",
    "entropy": "entropy",
    **dict.fromkeys(KLS, "kl"),
    "grad_norm": "grad_norm",
    "length": "response_length",
}
# Each fault's key, and the level that it leads to from the healthy trend.
FAULTS = {
    "reward collapse": ("reward", lambda trend: trend.min() - 0.7 * abs(trend).max()),
    "entropy collapse": ("entropy", lambda trend: trend.min() / 30),
    "entropy explosion": ("entropy", lambda trend: 5 * trend.max() + 2),
    "KL blow-up": ("kl", lambda trend: 20 * trend.max() + 2),
    "gradient blow-up": ("grad_norm", lambda trend: 30 * trend.max() + 2),
    "length collapse": ("response_length", lambda trend: trend.min() / 10),
}

Labelled = list[tuple[pd.DataFrame, list[dict[str, Any]]]]
Outcomes = dict[str, list[bool]]


class Curve(NamedTuple):
    """A real curve without a fault, as a trend and what is left around it."""

    key: str
    trend: Floats
    residuals: Floats

    def resampled(self, random: RandomState, trend: Floats) -> Floats:
        """A trend with noise made of blocks of the residuals, each a tenth long."""
        n = len(trend)
        size = max(n // 10, 3)
        starts = random.randint(n - size + 1, size=n // size + 1)
        noise = self.residuals[(starts[:, None] + np.arange(size)).ravel()[:n]]
        if "reward" not in self.key:
            return trend * (1 + noise)
        # A lowest or highest value that the real run keeps hitting is a bound.
        logged = (self.trend + self.residuals).round(9)
        low, high = (
            end if np.sum(logged == end) >= 3 else unbounded
            for end, unbounded in ((logged.min(), -np.inf), (logged.max(), np.inf))
        )
        return np.clip(trend + noise, low, high)


def read_labelled(folder: Path) -> Labelled:
    """Each run with its labels. A validation score that falls is a reward collapse."""
    text = (folder / "labels.json").read_text(encoding="utf-8")
    runs = json.loads(text.replace("validation falls", "reward collapse"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rl.DataWarning)
        return [
            (rl.read(folder / f"{run['id']}.csv.gz", step="step"), run["labels"])
            for run in runs
        ]


def on_real_runs(runs: Labelled) -> tuple[Outcomes, list[bool]]:
    """Whether each clear label is found, and whether each run has a false alarm."""
    found, alarms = defaultdict(list), []
    for frame, labels in runs:
        said = rl.diagnose(frame)
        alarms.append(bool(set(said["finding"]) - {k["finding"] for k in labels}))
        for label in labels:
            if label["certainty"] == "clear":
                alike = said[said["finding"] == label["finding"]]
                overlap = (alike["start"] <= label["end"]) & (
                    alike["end"] >= label["start"]
                )
                found[label["finding"]].append(bool(overlap.any()))
    return found, alarms


def healthy_curves(runs: Labelled) -> list[Curve]:
    """The checked curves of thirty points or more that have no label of any kind."""
    curves = []
    for frame, labels in runs:
        (checkup,) = check_runs(frame, load())
        faulty = {label["metric"] for label in labels}
        for role, key in KEYS.items():
            for meaning in pick(checkup.meanings, role):
                y = checkup.quantity(meaning).y
                if meaning.key not in faulty and len(y) >= 30 and np.ptp(y) > 0:
                    curves.append(_split(key, y))
    return curves


def _split(key: str, y: Floats) -> Curve:
    if "reward" in key:
        # Against a trend that only rises, every dip of the real run is noise.
        trend = isotonic_regression(uniform_filter1d(y, len(y) // 10)).x
        return Curve(key, trend, y - trend)
    y = np.abs(y)
    trend = median_filter(y, len(y) // 3, mode="mirror")
    trend = np.maximum(trend, y.mean() / 4)
    return Curve(key, trend, y / trend - 1)


def on_resampled_noise(curves: list[Curve], trials: int) -> Outcomes:
    """For each key, whether each healthy simulation gets a finding."""
    random, alarms = RandomState(0), defaultdict(list)
    for key in dict.fromkeys(KEYS.values()):
        some = [curve for curve in curves if curve.key == key]
        for trial in range(trials):
            curve = some[trial % len(some)]
            said = rl.diagnose({key: curve.resampled(random, curve.trend)})
            alarms[key].append(not said.empty)
    return alarms


def on_planted_faults(curves: list[Curve], trials: int) -> Outcomes:
    """Whether each fault is found, and its start within a twentieth of the run."""
    random, found = RandomState(1), defaultdict(list)
    for fault, (key, target) in FAULTS.items():
        some = [curve for curve in curves if curve.key == key]
        for trial in range(trials):
            curve = some[trial % len(some)]
            n, trend = len(curve.trend), curve.trend
            start = int(n * random.uniform(0.35, 0.7))
            width = int(n * random.choice([0, 0.02, 0.08, 0.15]))
            weight = np.clip((np.arange(n) - start + 1) / (width + 1), 0, 1)
            trend = trend + weight * (target(trend) - trend)
            said = rl.diagnose({key: curve.resampled(random, trend)})
            starts, slack = said.loc[said["finding"] == fault, "start"], max(3, n // 20)
            found[fault].append(
                starts.between(start - slack, start + width + slack).any()
            )
    return found


def on_flat_rewards(curves: list[Curve], trials: int) -> Outcomes:
    """Whether a reward that is all noise is said to rise or fall."""
    random, rewards = RandomState(2), [c for c in curves if "reward" in c.key]
    moved = []
    for trial in range(trials):
        curve = rewards[trial % len(rewards)]
        y = curve.resampled(random, np.full_like(curve.trend, curve.trend.mean()))
        moved.append(course(Trace(np.arange(len(y)), y)).shape != "flat")
    return {"reward": moved}


def on_wandering_rewards(trials: int) -> Outcomes:
    """Whether a reward that wanders (AR 0.9) by a quarter is called a collapse."""
    random, alarms = RandomState(3), {}
    for key, points in product(("reward", "eval_reward"), (12, 30, 100, 300)):
        shocks = random.normal(0, 0.25 * 0.19**0.5, (trials, points + 100))
        curves = 1 + lfilter([1], [1, -0.9], shocks)[:, 100:]
        said = rl.diagnose({f"run{i}": {key: y} for i, y in enumerate(curves)})
        failed = set(said.loc[said["finding"] == "reward collapse", "run"])
        alarms[f"{key}, {points} points"] = [f"run{i}" in failed for i in range(trials)]
    return alarms


def show(title: str, outcomes: Outcomes) -> None:
    print(f"\n| {title} | | |\n|---|--:|--:|")
    for name, results in outcomes.items():
        print(f"| {name} | {sum(results)} of {len(results)} | {np.mean(results):.1%} |")


def main(trials: str = "500", folder: str | Path = LABELLED) -> None:
    if not Path(folder).is_dir():
        print(f"There are no labelled runs in {folder}.\n\n{__doc__}")
        return
    runs = read_labelled(Path(folder))
    found, alarms = on_real_runs(runs)
    show("Real runs", {**found, "runs with a false alarm": alarms})
    curves = healthy_curves(runs)
    print(f"\nThe noise of {len(curves)} real curves is resampled.")
    show("Healthy, with a finding", on_resampled_noise(curves, int(trials)))
    show("Planted, and found in time", on_planted_faults(curves, int(trials)))
    show("Wandering, and called a collapse", on_wandering_rewards(int(trials)))
    show("Flat, and said to move", on_flat_rewards(curves, int(trials)))


if __name__ == "__main__":
    main(*sys.argv[1:])
