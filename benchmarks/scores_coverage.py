"""How often 95% intervals hold the true value, and equal methods are called different.

    python benchmarks/scores_coverage.py [--trials 1000] [--interval bootstrap]

Prints the tables of docs/reference/rates.md. The scores are simulated: tasks differ in
ease, runs scatter lognormally around their task's level, and one run in ten fails to
learn. A shared run keeps its failure, and half of its luck, on every task.
"""

from __future__ import annotations

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

import rlgg as rl
from rlgg.analysis.intervals import IntervalRule, Sample
from rlgg.analysis.scores.statistics import STATISTICS, aggregates, improvement

SEEDS = (3, 5, 10)
RUNS_FOR_TRUTH = 50_000
EQUAL_METHODS = 6
RNG = np.random.default_rng(0)


class Design(NamedTuple):
    tasks: int
    is_shared: bool = False

    def __str__(self) -> str:
        return f"{self.tasks}{', shared runs' * self.is_shared}"

    def scores(self, runs: int) -> np.ndarray:
        """One method's (tasks, runs) scores."""
        ease = np.geomspace(0.2, 2, self.tasks + 2)[1:-1, None]
        luck = RNG.normal(0, 0.3, (self.tasks, runs))
        if self.is_shared:
            luck = (luck + RNG.normal(0, 0.3, runs)) / np.sqrt(2)
        fails = RNG.random((1 if self.is_shared else self.tasks, runs)) < 0.1
        return ease * np.where(fails, 0.1, 1) * np.exp(luck)

    def sample(self, runs: int, skill: float) -> Sample:
        values = skill * self.scores(runs)
        return Sample(
            np.sort(values).reshape(-1, 1),
            np.repeat(np.arange(self.tasks), runs) if self.tasks > 1 else None,
            values.argsort().ravel() if self.is_shared else None,
        )

    def estimates(self, runs: int, rule: IntervalRule) -> np.ndarray:
        """One experiment's rows of (estimate, low, high)."""
        ours, theirs = self.sample(runs, 1.15), self.sample(runs, 1)
        found = aggregates(ours, list(STATISTICS), rule)
        return np.array([*found, improvement(ours, theirs, rule)])

    def equal_methods(self, runs: int) -> pd.DataFrame:
        """A table that names seeds but no runs, so that any sharing must be found."""
        names = ["method", "task", "seed"]
        sizes = EQUAL_METHODS, self.tasks, runs
        index = pd.MultiIndex.from_product(list(map(range, sizes)), names=names)
        values = np.ravel([self.scores(runs) for _ in range(EQUAL_METHODS)])
        return pd.DataFrame({"value": values}, index).reset_index()


def coverage(trials: int, rule: IntervalRule) -> None:
    print("Coverage, and the median width\n")
    print(f"| Tasks | Seeds | {' | '.join(STATISTICS.values())} | Improvement |")
    print("|--:" * 7 + "|")
    for design in Design(1), Design(3), Design(8), Design(26), Design(8, True):
        truth = design.estimates(RUNS_FOR_TRUTH, IntervalRule(None))[:, 0]
        for runs in SEEDS:
            found = [design.estimates(runs, rule) for _ in range(trials)]
            _, low, high = np.transpose(found, (2, 0, 1))
            held = ((low <= truth) & (truth <= high)).mean(axis=0)
            widths = np.median(high - low, axis=0)
            cells = [f"{h:.1%} ({w:.2f})" for h, w in zip(held, widths, strict=True)]
            print(f"| {design} | {runs} | {' | '.join(cells)} |", flush=True)


def false_verdicts(trials: int) -> None:
    print(
        f"\nExperiments in which any of {EQUAL_METHODS} equal methods gets a verdict\n"
    )
    print("| Tasks | Seeds | Against the best | Against a baseline |")
    print("|--:" * 4 + "|")
    for design in Design(1), Design(8), Design(8, True):
        for runs in SEEDS:
            rates = [
                np.mean([errs(design.equal_methods(runs), name) for _ in range(trials)])
                for name in (None, "0")
            ]
            print(
                f"| {design} | {runs} | {rates[0]:.1%} | {rates[1]:.1%} |", flush=True
            )


def errs(scores: pd.DataFrame, baseline: str | None) -> bool:
    found = rl.compare_methods(scores, by="method", baseline=baseline)
    return (found["verdict"] != "unclear").any()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--interval", default="auto")
    parser.add_argument("--only", choices=["coverage", "verdicts"])
    arguments = parser.parse_args()
    if arguments.only != "verdicts":
        coverage(arguments.trials, IntervalRule(arguments.interval, reps=1000))
    if arguments.only != "coverage":
        false_verdicts(arguments.trials)


if __name__ == "__main__":
    main()
