"""Time of finding the groups of many runs with large configs, beside reading them.

    python -m benchmarks.groups [--runs 5000] [--suffix json]

The runs are simulated: 200 steps of 4 metrics, and a config of 300 keys.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

import rlgg as rl
from benchmarks.measure import measure
from rlgg.logs import run_labels

SEEDS, TASKS, KEYS = 5, 10, 300


def write_runs(folder: Path, count: int, suffix: str) -> None:
    rng = np.random.default_rng(0)
    for i in range(count):
        seed, task, setting = i % SEEDS, i // SEEDS % TASKS, i // SEEDS // TASKS
        run = folder / f"2031-01-02_10-{i // 60 % 60:02}-{i % 60:02}_{i + 1}"
        run.mkdir()
        rows = np.column_stack([np.arange(200), rng.random((200, 4))])
        header = "step,reward,loss,kl,entropy"
        np.savetxt(run / "progress.csv", rows, "%g", ",", header=header, comments="")
        config = {
            "seed": seed,
            "env": f"Task{task}-v0",
            "algo": f"algo{setting % 4}",
            "lr": (1 + setting // 4) * 1e-5,
            "logdir": str(run),
            # A tenth of the keys go with the algorithm, and the rest never change.
            "own": {f"key{k}": setting % 4 + k for k in range(KEYS // 10)},
            "shared": {f"key{k}": k / 2 for k in range(KEYS - KEYS // 10 - 5)},
        }
        dump = json.dumps if suffix == "json" else _as_yaml
        (run / f"config.{suffix}").write_text(dump(config))


def _as_yaml(config: dict[str, Any]) -> str:
    return yaml.dump(config, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


def read(folder: Path) -> dict[str, float]:
    """The CPU seconds of a read, and of its parts."""
    seconds: dict[str, float] = Counter()

    def timed(part: str, work: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any) -> Any:
            start = time.process_time()
            result = work(*args)
            seconds[part] += time.process_time() - start
            return result

        return run

    run_labels.read_config = timed("configs", run_labels.read_config)
    for name in ("config_files", "describe_runs"):
        setattr(run_labels, name, timed("finding", getattr(run_labels, name)))
    frame = timed("read", rl.read)(folder)
    seconds["read"] -= seconds["finding"]
    table = timed("finding", rl.list_runs)(frame)
    assert (table["group"].value_counts() == SEEDS).all()
    return dict(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--suffix", choices=["json", "yaml"], default="json")
    options = parser.parse_args()
    print("| Runs | Reading | Of that, configs | Finding the groups | Share |")
    print("|--:|--:|--:|--:|--:|")
    for count in (options.runs // 10, options.runs):
        with tempfile.TemporaryDirectory() as name:
            write_runs(Path(name), count, options.suffix)
            imports = ["rlgg.logs.read", "rlgg.logs.explain"]
            took = measure(read, Path(name), imports=imports, digest=dict).result
        times = " | ".join(f"{took[k]:.2f} s" for k in ("read", "configs", "finding"))
        print(f"| {count:,} | {times} | {took['finding'] / took['read']:.2f} |")


if __name__ == "__main__":
    main()
