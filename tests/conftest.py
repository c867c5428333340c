import runpy
import warnings
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from matplotlib import get_data_path
from matplotlib.font_manager import fontManager

import rlgg as rl

settings.register_profile(
    "rlgg",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
# `pytest --hypothesis-profile=search` looks further, from a new seed each time.
settings.register_profile(
    "search", settings.get_profile("rlgg"), derandomize=False, max_examples=1000
)
settings.load_profile("rlgg")

ROOT = Path(__file__).parents[1]
REAL_LOGS = ROOT.parent / "shared" / "logs"


@pytest.fixture(scope="session", autouse=True)
def bundled_fonts_only():
    """Figures must not depend on the fonts that a machine happens to have."""
    bundled = [f for f in fontManager.ttflist if f.fname.startswith(get_data_path())]
    with mock.patch.object(fontManager, "ttflist", bundled):
        yield


@pytest.fixture(scope="session")
def real_logs():
    """Public training logs, which are kept beside the repository and not in it."""
    if not REAL_LOGS.is_dir():
        pytest.skip("the collection of real logs is not beside this checkout")
    return REAL_LOGS


@pytest.fixture(scope="session")
def gallery_figure():
    """Run a script of the gallery without saving, and give its figure."""

    @cache
    def run(name):
        with mock.patch.object(rl, "save"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Set aside", rl.DataWarning)
            return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["figure"]

    return run
