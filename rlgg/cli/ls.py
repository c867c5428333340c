"""`rlgg ls` and `rlgg tidy`, which show and store logs as they are."""

import math
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import counted, listed
from ..frame.schema import STEP_NAME, identifiers
from .flags import JSON, Texts, flag, refuse
from .output import protect_logs
from .reading import Reading
from .terminal import number_text, range_text, say, say_json, say_table, tell_written

if TYPE_CHECKING:
    import pandas as pd

Entry = dict[str, Any]
ONLY_METRICS = flag("KEY", "Keep only this key or glob. Repeatable.")


def ls(
    reading: Reading,
    metric: Texts = ONLY_METRICS,
    json: bool = JSON,
    explain: bool = flag("", "Add what was guessed or left out, and why.", False),
) -> None:
    """List the groups, runs and metrics in logs, with counts, steps and last values.

    With one metric, as after `--metric KEY`, each run's last value is shown.
    """
    from ..frame.categories import grouped, used_names
    from ..frame.select import without_twins
    from ..logs.explain import Explanation, list_groups

    reasons = Explanation.of(lambda: reading.read(metric).runs) if explain else None
    frame = reasons.frame if reasons else reading.read(metric).runs
    frame = frame if metric else without_twins(frame)
    entries, step_name = _entries(frame), frame.attrs.get(STEP_NAME, "step")
    found: list[Any] = list_groups(frame).to_dict("records")
    if json:
        more = {"decisions": reasons.decisions.to_dict("records")} if reasons else {}
        say_json({"step_name": step_name, "groups": found, "series": entries, **more})
        return
    counts = {name: frame[name].nunique() for name in ("run", "metric")}
    counts["point"] = len(frame)
    say(", ".join(counted(count, noun) for noun, count in counts.items()), "bold")
    say(f"step: {step_name}")
    for name in identifiers(frame):
        values = frame[name].dropna().drop_duplicates().sort_values()
        say(f"{name}: {listed(values, most=12)}")
    if found:
        say()
        cells = [{name: str(cell) for name, cell in row.items()} for row in found]
        say_table(cells, right=("runs", "unfinished"))
    for column, other in (("run", "metric"), ("metric", "run")):
        own = grouped(entries, itemgetter(column))
        order = used_names(frame[column].array)
        if rows := [{column: n} | _cells(own[n], other, counts) for n in order]:
            say()
            say_table(rows, right=("runs", "metrics", "points", "last"))
    for line in ("", *reasons.lines()) if reasons else ():
        say(line, "" if line.startswith(" ") else "bold")


def _entries(frame: "pd.DataFrame") -> list[Entry]:
    """A record for each metric of each run."""
    keys = ["run", "metric"]
    steps = frame.groupby(keys, observed=True)["step"]
    table = steps.agg(points="size", first_step="min", last_step="max")
    ends = frame[frame["step"] == steps.transform("max")]
    ends = ends.drop_duplicates(keys, keep="last").set_index(keys).reindex(table.index)
    table["last_value"] = ends["value"]
    entries: list[Any] = table.reset_index().to_dict("records")
    columns = {name: ends[name].tolist() for name in identifiers(frame)}
    return [
        entry | {"identifiers": {name: own[row] for name, own in columns.items()}}
        for row, entry in enumerate(entries)
    ]


def _cells(entries: list[Entry], other: str, counts: dict[str, int]) -> Entry:
    """One run over its metrics, or one metric over its runs: those are the `other`."""
    cells: Entry = {f"{other}s": len(entries)} if counts[other] > 1 else {}
    cells["points"] = sum(entry["points"] for entry in entries)
    steps = [entry[end] for entry in entries for end in ("first_step", "last_step")]
    cells["steps"] = range_text(min(steps), max(steps))
    if other == "run" or counts["metric"] == 1:
        cells["last"] = _span([entry["last_value"] for entry in entries])
    return cells


def _span(values: list[float]) -> str:
    """The range of the finite values, and each kind of value that is not finite."""
    finite = [value for value in values if math.isfinite(value)]
    others = {number_text(value) for value in values if not math.isfinite(value)}
    span = [range_text(min(finite), max(finite))] if finite else []
    return ", ".join(span + sorted(others))


def tidy(
    reading: Reading,
    output: str = flag("FILE", "A .parquet or .csv file.", ...),
    metric: Texts = ONLY_METRICS,
) -> None:
    """Store logs as one tidy table, which every command reads back."""
    from ..logs.formats.stored import write_tidy

    if Path(output).suffix.lower() not in (".parquet", ".csv"):
        refuse("-o", output, "a .parquet or .csv file")
    protect_logs(Path(output), reading.source)
    write_tidy(reading.read(metric).runs, output)
    tell_written([output])
