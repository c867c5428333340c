"""The command beside importing pandas: `python -m benchmarks.command`.

Each figure is the CPU time of a whole process, the least of several taken in turn.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples" / "data"
REPEATS = 9

PEER = "import pandas"
COMMANDS = {
    PEER: ["-c", PEER],
    "`rlgg --help`": ["-m", "rlgg", "--help"],
    "`rlgg plot --help`": ["-m", "rlgg", "plot", "--help"],
    "`rlgg ls`, a small CSV": ["-m", "rlgg", "ls", str(EXAMPLES / "comparison")],
    "`rlgg ls`, a small event file": ["-m", "rlgg", "ls", str(EXAMPLES / "health")],
}


def cpu_seconds(arguments: list[str], environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, *arguments]
    subprocess.run(command, env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # Both sides get compiled bytecode, as after `pip install`.
        environment = os.environ | {
            "PYTHONPYCACHEPREFIX": cache,
            "PYTHONDONTWRITEBYTECODE": "",
        }
        rounds = [
            {work: cpu_seconds(line, environment) for work, line in COMMANDS.items()}
            for _ in range(1 + REPEATS)
        ]
    least = {work: min(times[work] for times in rounds[1:]) for work in COMMANDS}
    peer = least.pop(PEER)
    print("| Work | Beside | Share of its time | rlgg | The peer |")
    print("|---|---|---|---|---|")
    for work, ours in least.items():
        print(
            f"| {work} | `{PEER}` | {ours / peer:.2f} | {ours:.2f} s | {peer:.2f} s |"
        )


if __name__ == "__main__":
    main()
