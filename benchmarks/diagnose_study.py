"""How often `diagnose` cries wolf, and how often it finds a planted fault.

Usage: python benchmarks/diagnose_study.py [RUNS] [SEED]

Runs are simulated, and differ in length, shape, scale, batch size and noise. A fault
counts as found if a finding of its kind starts while it sets in, give or take 5% of
the run (at least three points).
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.signal import lfilter

import rlgg as rl

LENGTHS = (40, 60, 100, 200, 400, 1000, 3000)
# Offset and height: a share, ±1, a sum of terms, a game's score, a cost.
SCALES = ((0, 1), (0, 1), (-1, 2), (0, 3.5), (0, 4000), (-1400, 1300))
TERM = "rewards/format/mean"


class Run:
    """A healthy run. Faults change its true levels, before noise is added."""

    def __init__(self, random: RandomState) -> None:
        self.random = random
        self.n = n = int(random.choice(LENGTHS))
        self.steps = np.arange(1, n + 1) * int(random.choice([1, 10, 2048]))
        first = random.uniform(0.02, 0.6)
        final = random.uniform(first, 0.93)
        self.levels = {
            "reward": self.between(first, final),
            TERM: self.between(random.uniform(0.1, 0.8), random.uniform(0.8, 1)),
            "entropy": random.uniform(0.3, 3)
            * self.between(1, random.uniform(0.12, 0.9)),
            "kl": self.between(0, 10 ** random.uniform(-2.3, -0.3)),
            "frac_reward_zero_std": self.between(*random.uniform(0, 0.65, 2)),
            "completions/clipped_ratio": self.between(
                random.uniform(0, 0.3), random.uniform(0, 0.12)
            ),
            "grad_norm": self.between(*random.uniform(0.1, 2, 2)),
        }
        self.offset, self.height = SCALES[random.randint(len(SCALES))]
        self.exact: dict[str, tuple[slice, float]] = {}

    def between(self, first: float, final: float) -> np.ndarray:
        t, random = np.linspace(0, 1, self.n), self.random
        shapes = (
            t,
            np.sqrt(t),
            t**2,
            1 - np.exp(-t / random.uniform(0.05, 0.5)),
            1
            / (1 + np.exp((random.uniform(0.2, 0.6) - t) / random.uniform(0.07, 0.15))),
        )
        shape = shapes[random.randint(len(shapes))]
        return first + (final - first) * (shape - shape[0]) / np.ptp(shape)

    def wander(self, size: float) -> np.ndarray:
        memory = self.random.choice([0, 0.5, 0.9])
        shocks = self.random.normal(0, size * np.sqrt(1 - memory**2), self.n)
        return lfilter([1], [1, -memory], shocks)

    def logged(self) -> pd.DataFrame:
        random, values = self.random, {}
        batch = int(random.choice([16, 64, 256, 1024]))
        for key, level in self.levels.items():
            if key in ("entropy", "kl", "grad_norm"):
                size = random.uniform(0.02, 0.12 if key == "entropy" else 0.5)
                values[key] = level * np.exp(self.wander(size))
            else:
                drift = self.wander(random.uniform(0, 0.08)) * level * (1 - level)
                trials = max(batch // 8, 8) if key == "frac_reward_zero_std" else batch
                rate = np.clip(level + drift, 0, 1)
                values[key] = random.binomial(trials, rate) / trials
        if random.uniform() < 0.3:  # lone spikes are common and harmless
            values["kl"][random.randint(self.n)] *= 20
        values["reward"] = self.offset + self.height * values["reward"]
        for key, (where, value) in self.exact.items():
            values[key][where] = value
        return pd.DataFrame({"step": self.steps, **values})

    def bend(self, key: str, target: np.ndarray | float) -> tuple[int, int]:
        """Move a level to a target, at once or over up to 15% of the run."""
        start = int(self.n * self.random.uniform(0.35, 0.7))
        width = int(self.n * self.random.choice([0, 0.02, 0.08, 0.15]))
        weight = np.clip((np.arange(self.n) - start + 1) / (width + 1), 0, 1)
        self.levels[key] = self.levels[key] * (1 - weight) + target * weight
        return start, start + width


def non_finite(run: Run) -> tuple[int, int]:
    start = run.random.randint(1, run.n)
    key = run.random.choice(["reward", "grad_norm", "kl"])
    where = slice(start, run.random.choice([start + 1, run.n]))
    run.exact[key] = (where, run.random.choice([np.nan, np.inf]))
    return start, start


def reward_collapse(run: Run) -> tuple[int, int]:
    run.levels["reward"] = 0.35 + 0.6 * run.levels["reward"]
    return run.bend("reward", run.random.uniform(0, 0.15))


def entropy_collapse(run: Run) -> tuple[int, int]:
    return run.bend(
        "entropy", run.levels["entropy"][0] * run.random.uniform(0.002, 0.03)
    )


def kl_blow_up(run: Run) -> tuple[int, int]:
    kl = run.levels["kl"]
    return run.bend("kl", max(kl[-1], 0.02) * 10 ** run.random.uniform(1, 2.5))


def untrainable_groups(run: Run) -> tuple[int, int]:
    start, end = run.bend("frac_reward_zero_std", run.random.uniform(0.95, 1))
    if run.n - end < 12:  # leave the ten batches that make it "sustained"
        run.levels["frac_reward_zero_std"][start:] = 1
    return start, end


def rising_truncation(run: Run) -> tuple[int, int]:
    return run.bend("completions/clipped_ratio", run.random.uniform(0.5, 0.95))


def ceiling(run: Run) -> tuple[int, int]:
    run.offset, run.height = SCALES[run.random.randint(5)]
    return run.bend("reward", 1.0)


def never_moves(run: Run) -> tuple[int, int]:
    run.exact[TERM] = (slice(None), run.random.choice([0, 0.5, 1]))
    return 0, 0


FAULTS: dict[str, Callable[[Run], tuple[int, int]]] = {
    "non-finite values": non_finite,
    "reward collapse": reward_collapse,
    "entropy collapse": entropy_collapse,
    "KL blow-up": kl_blow_up,
    "untrainable groups": untrainable_groups,
    "rising truncation": rising_truncation,
    "pinned at ceiling": ceiling,
    "never moves": never_moves,
}


def diagnose(run: Run) -> pd.DataFrame:
    # Long, because in a wide table a NaN is an empty cell.
    rows = run.logged().melt("step", var_name="metric")
    return rl.diagnose(rows.assign(run="simulated"))


def false_alarms(runs: int, seed: int) -> tuple[float, Counter[str]]:
    """The share of healthy runs with any finding, and the count of each kind."""
    found = [diagnose(Run(RandomState([seed, i]))) for i in range(runs)]
    kinds = Counter(kind for findings in found for kind in findings["finding"])
    return float(np.mean([len(findings) > 0 for findings in found])), kinds


def detection(fault: str, runs: int, seed: int) -> tuple[float, float]:
    """The shares of runs in which a fault is found at all, and at the right step."""
    found = timely = 0
    for i in range(runs):
        run = Run(RandomState([seed, i, 1]))
        first, last = FAULTS[fault](run)
        findings = diagnose(run)
        starts = findings.loc[findings["finding"] == fault, "start"]
        points, slack = np.searchsorted(run.steps, starts), max(3, run.n // 20)
        found += len(points) > 0
        timely += any(first - slack <= point <= last + slack for point in points)
    return found / runs, timely / runs


def main(runs: int = 500, seed: int = 0) -> None:
    share, kinds = false_alarms(4 * runs, seed)
    print(f"Healthy runs with any finding: {share:.1%} of {4 * runs} {dict(kinds)}\n")
    print(f"| Planted fault ({runs} runs each) | Found | At the right step |")
    print("|---|---|---|")
    for fault in FAULTS:
        found, timely = detection(fault, runs, seed)
        print(f"| {fault} | {found:.1%} | {timely:.1%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
