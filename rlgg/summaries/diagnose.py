"""What went wrong in a run, in numbers. The dashboard shades the same findings."""

from __future__ import annotations

from typing import Any

import pandas as pd

from ..analysis.health.checkup import check_runs, curves_apart
from ..analysis.health.rules import Finding
from ..frame.vocabulary import OwnKeys, load
from ..logs.load import as_tidy


def diagnose(data: Any, *, vocabulary: OwnKeys | None = None) -> pd.DataFrame:
    """Check each run for the usual ways in which training fails.

    The findings are "non-finite values", "reward collapse", "pinned at ceiling",
    "never moves", "entropy collapse", "entropy explosion", "KL blow-up", "gradient
    blow-up", "length at cap", "length collapse", "rising truncation" and "untrainable
    groups". But for the first, a check needs a key whose meaning rlgg knows from a
    trainer or guesses from its words.

    Parameters
    ----------
    data
        Anything that `read` or `tidy` takes.
    vocabulary
        What your own keys mean: a dict such as `{"reward": "points"}`, or a TOML
        file. docs/reference/health.md lists the roles.

    Returns
    -------
    pandas.DataFrame
        One row a finding, or none: the `run`, the `finding`, the logged key as
        `metric`, the steps `start` and `end`, and a `message` with the numbers
        behind it. A fault that is still there ends at the key's last step.

    Examples
    --------
    >>> rl.diagnose(rl.datasets.single_run()).empty
    True
    >>> findings = rl.diagnose({"reward": [0.8] * 60 + [0.1] * 40})
    >>> print(*findings["message"])
    reward falls from about 0.8 to 0.1, beginning at step 60, and does not recover.
    """
    words, (frame, _) = load(vocabulary), curves_apart(as_tidy(data))
    rows = [found for run in check_runs(frame, words) for found in run.findings]
    table = pd.DataFrame(rows, columns=Finding._fields)
    return table.astype(dict.fromkeys(["start", "end"], frame["step"].dtype))
