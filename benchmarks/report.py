"""A report on a real experiment, and on very many runs or keys.

`python -m benchmarks.report [--experiment FOLDER] [--beside CHECKOUT]` sets each beside
another checkout of rlgg, or else the simulated ones beside a tenth of their size.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rlgg as rl

from .measure import Cost, measure

LARGEST_PAGE, STEPS = 10e6, 100
# The numbers of runs, and of keys beside the usual four: in all, and in a tenth.
WORK = {
    "5,000 runs": [(5000, 4), (500, 4)],
    "20,000 keys": [(1, 20_000), (1, 2000)],
}


def simulated(runs: int, other_keys: int) -> pd.DataFrame:
    """Runs that learn, of which one in ten collapses."""
    random, t = np.random.default_rng(0), np.linspace(0, 1, STEPS)
    keys = ["reward", "entropy", "kl", "grad_norm"]
    keys += [f"layer{i % 50}/statistic{i}" for i in range(other_keys)]
    values = random.lognormal(0, 0.1, (runs, len(keys), STEPS))
    values[:, 0] *= 0.2 + 0.6 * t
    values[::10, 0, 60:] /= 10
    index = pd.MultiIndex.from_product(
        [[f"run{i}" for i in range(runs)], keys, range(STEPS)],
        names=["run", "metric", "step"],
    )
    return rl.tidy(pd.DataFrame({"value": values.ravel()}, index).reset_index())


def page_size(runs: pd.DataFrame | str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        rl.report(runs, page)
        return page.stat().st_size


def warm_up() -> None:
    rl.report(simulated(1, 1))


def cost(runs: pd.DataFrame | str, checkout: str | None = None) -> Cost:
    """A new process finds its packages where this one would look for them."""
    path = sys.path
    sys.path = [checkout, *path] if checkout else path
    try:
        return measure(page_size, runs, warm_up=warm_up, digest=int)
    finally:
        sys.path = path


def false_moves(trials: int = 300) -> None:
    """Print how often a score with no trend is said to have moved."""
    from rlgg.analysis.health.shapes import UNMOVED, course
    from rlgg.analysis.trace import Trace

    random, lengths = np.random.default_rng(0), (12, 30, 100, 1000)
    kinds = {
        "Independent": lambda n: random.normal(1, 0.2, n),
        "Means of 20 wins and losses": lambda n: np.convolve(
            random.random(n + 19) < 0.3, np.ones(20) / 20, "valid"
        ),
    }
    print(f"| Points | {' | '.join(f'{n:,}' for n in lengths)} |\n|---|{'--:|' * 4}")
    for name, draw in kinds.items():
        shapes = [
            [course(Trace(np.arange(n), draw(n))).shape for _ in range(trials)]
            for n in lengths
        ]
        rates = np.isin(shapes, UNMOVED, invert=True).mean(axis=1)
        print(f"| {name} | {' | '.join(f'{rate:.0%}' for rate in rates)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiment", help="a folder of runs, read within the time")
    parser.add_argument("--beside", help="a folder that holds another rlgg/")
    parser.add_argument("--rates", action="store_true", help="count false moves")
    args = parser.parse_args()
    if args.rates:
        false_moves()
        return 0
    peer = "The other rlgg" if args.beside else "A tenth of it"
    print(f"| A report on | Time | {peer} | Ratio | Page |\n|---|--:|--:|--:|--:|")
    sizes = []

    def show(name: str, ours: Cost, other: Cost | None) -> None:
        sizes.append(ours.result)
        beside = "– | –"
        if other:
            beside = f"{other.seconds:.1f} s | {ours.seconds / other.seconds:.2f}×"
        print(
            f"| {name} | {ours.seconds:.1f} s | {beside} | {ours.result / 1e6:.1f} MB |"
        )

    if folder := args.experiment:
        show(Path(folder).name, cost(folder), args.beside and cost(folder, args.beside))
    for name, (whole, tenth) in WORK.items():
        runs = simulated(*whole)
        other = cost(runs, args.beside) if args.beside else cost(simulated(*tenth))
        show(name, cost(runs), other)
    return 0 if max(sizes) < LARGEST_PAGE else 1


if __name__ == "__main__":
    sys.exit(main())
