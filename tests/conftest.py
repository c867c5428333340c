from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "rlgg",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("rlgg")

REAL_LOGS = Path(__file__).parents[2] / "shared" / "logs"


@pytest.fixture(scope="session")
def real_logs():
    """Public training logs, which are kept beside the repository and not in it."""
    if not REAL_LOGS.is_dir():
        pytest.skip("the collection of real logs is not beside this checkout")
    return REAL_LOGS
