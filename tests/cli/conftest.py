import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from rlgg.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def rlgg(tmp_path, monkeypatch, capsys):
    """Run a command line in a fresh folder, which has the example logs in data/."""
    shutil.copytree(EXAMPLES, tmp_path / "data")
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        with pytest.raises(SystemExit) as stop:
            main([*shlex.split(line), *more])
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run
