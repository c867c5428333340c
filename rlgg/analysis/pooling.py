"""The runs behind one line: a run for each seed, and a word on what else is mixed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..errors import listed, warn
from ..frame.categories import grouped
from ..frame.experiment import groups
from .curve import Aggregation
from .packing import RunPoints


def one_run_a_seed(
    runs: Sequence[RunPoints], is_pointwise: bool = False
) -> tuple[list[RunPoints], set[str]]:
    """Runs with each seed's tries made one, and a caption's clauses that say so."""

    def seed_of(run: RunPoints) -> object:
        seed = run.member.replicate if run.member and run.is_usable else run
        # Where each x stands alone, a seed's runs at two of them are no tries.
        return (seed, *run.trace.x) if is_pointwise else seed

    seeds, clauses = [], set()
    for tries in grouped(runs, seed_of).values():
        whole = [run for run in tries if run.member and not run.member.is_superseded]
        if whole and len(whole) < len(tries):
            tries = whole
            clauses.add("a seed's aborted tries are left out")
        # One run may also come in pieces, as when `where=` lists its stages.
        if len({run.member.number for run in tries if run.member}) > 1:
            tries = [_averaged(tries)]
            clauses.add("a seed's tries are averaged first")
        seeds += tries
    return seeds, clauses


def _averaged(tries: Sequence[RunPoints]) -> RunPoints:
    mean = Aggregation().curve(tries)
    restarts = tuple(restart for run in tries for restart in run.restarts)
    run = replace(tries[0], x=mean.x, y=mean.y, step=None, restarts=restarts)
    return replace(run, spread=mean.edges()[1] - mean.y)


def check_pools(pools: Iterable[Sequence[RunPoints]]) -> str:
    """Warn of empty runs and of unlike ones in a pool, and give a caption's clause."""
    empty: set[str] = set()
    mixed: dict[str, dict[str, None]] = {}
    for runs in pools:
        empty |= {_full_name(run) for run in runs if not run.is_usable}
        own = [run.member.group for run in runs if run.member and run.is_usable]
        for name in dict.fromkeys(name for group in own for name in group):
            if len(values := dict.fromkeys(group[name] for group in own)) > 1:
                mixed.setdefault(name, {}).update(values)
    if empty:
        warn(f"No value is finite in {listed(sorted(empty))}, so it is left out.")
    sentence = groups.warn_of_pooling(mixed)
    return sentence[:1].lower() + sentence[1:].removesuffix(".")


def _full_name(run: RunPoints) -> str:
    parts = (run.name, run.columns.get("metric"))
    return ": ".join(dict.fromkeys(str(part) for part in parts if part)) or "the data"


def warn_if_sorted(runs: Iterable[RunPoints], subject: str) -> None:
    """For a statistic that has to take the points in the order of x."""
    if names := dict.fromkeys(run.name for run in runs if run.goes_back):
        warn(
            f"x goes back and forth during {listed(names)}, and {subject} takes the "
            "points in the order of x, not of training. Use the step for x, or a "
            "quantity that only grows."
        )
