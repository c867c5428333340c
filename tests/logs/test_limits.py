import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import rlgg as rl

CAPPED = """
import resource, sys
import psutil
import rlgg as rl

rl.read(sys.argv[1])
room = psutil.Process().memory_info().vms + (500 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[2:]:
    try:
        rl.read(path)
    except rl.InputError as error:
        print(error)
print(sorted({"matplotlib", "plotnine", "rich", "scipy", "fsspec"} & set(sys.modules)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_refusals_fit_in_capped_memory_and_time(write):
    files = {
        "bomb.csv.gz": gzip.compress(b"step,y\n")
        + gzip.compress(b"1,2\n" * 2**20) * 70,
        "line.jsonl": b'{"step": 1, "y": 1}\n{"a": "' + b"x" * (70 << 20),
        "deep.jsonl": (b'{"a":' * 60 + b"1" + b"}" * 60 + b"\n") * 2,
        "deeper.json": b'[{"a":' * 100_000,
        "wide.csv": ",".join(f"m{i}" for i in range(200_001))
        + "\n"
        + "1," * 200_000
        + "1\n",
    }
    paths = [write("a.csv", "y\n1\n"), *(write(*item) for item in files.items())]
    command = [sys.executable, "-c", CAPPED, *(path.absolute() for path in paths)]
    checkout = Path(rl.__file__).parents[1]
    done = subprocess.run(
        command, cwd=checkout, capture_output=True, text=True, check=True
    )
    causes = [
        "unpacks to more",
        "longer than 64 MB",
        "50 levels",
        "50 levels",
        "200,000 columns",
        "[]",
    ]
    for cause, line in zip(causes, done.stdout.splitlines(), strict=True):
        assert cause in line


def test_a_record_that_holds_itself():
    record = {"y": 1}
    record["again"] = record
    with pytest.raises(rl.InputError, match="50 levels"):
        rl.tidy([record])
