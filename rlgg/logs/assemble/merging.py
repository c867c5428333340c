"""Make one run of what several files say about it, with no point counted twice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import listed
from ...frame.runs import ROW, Points, Run, distinct_names, shared_step_name

# Consoles round to three digits.
_ROUNDING = 0.01
# A part that ends this many times further counts frames where another counts updates.
_OTHER_AXIS = 100
_RLLIB = "ray/tune/"


class Part(NamedTuple):
    """A run as one file, or one set of files, has it."""

    run: Run
    phase: str
    stem: str
    rounds: bool  # Its format does, as a console's.


def merge_parts(parts: Sequence[Part]) -> Run:
    """One run from its parts, which come most trusted first.

    A part that has fewer attempts than another, as it was written anew or too seldom,
    adds each to the attempt that ends nearest to it.
    """
    attempts = [[part.run, *part.run.reruns] for part in parts]
    most = max(attempts, key=len)
    ends = np.array([_last_step(run) for run in most])
    groups: list[list[Part]] = [[] for _ in ends]
    for part, own in zip(parts, attempts, strict=True):
        for i, run in enumerate(own):
            if len(own) < len(ends):
                i = len(ends) - 1 - int(np.abs(ends - _last_step(run))[::-1].argmin())
            groups[i].append(part._replace(run=run))
    first, *first.reruns = map(_merged, groups)
    return first


def _last_step(run: Run) -> float:
    return max((p.step[-1] for p in run.metrics.values() if len(p)), default=0)


def _merged(parts: Sequence[Part]) -> Run:
    if len(parts) == 1:
        return parts[0].run
    _drop_rllib_iterations(parts)
    merged = Run({}, _step_name([part.run for part in parts if part.run.metrics]))
    for part in reversed(parts):
        merged.name = part.run.name or merged.name
        merged.labels |= part.run.labels
        merged.config |= part.run.config
        merged.better |= part.run.better
        merged.groups |= part.run.groups
        merged.set_aside |= part.run.set_aside
    for key in dict.fromkeys(key for part in parts for key in part.run.metrics):
        holders = [part for part in parts if key in part.run.metrics]
        for name, points in _versions(key, holders):
            if name in merged.metrics:
                name = distinct_names([*merged.metrics, name])[-1]
            merged.metrics[name] = points
    merged.twins = _trainer_twins(merged)
    return merged


def _step_name(runs: list[Run]) -> str:
    """The most trusted part's name for the step, unless another counts other things."""
    ends = [_last_step(run) for run in runs if run.step_name != ROW]
    if not runs or (ends and max(ends) > _OTHER_AXIS * min(ends) > 0):
        return shared_step_name(run.step_name for run in runs)
    return runs[0].step_name


def _versions(key: str, holders: list[Part]) -> list[tuple[str, Points]]:
    """The different metrics that parts hold under one key, each with a name."""
    has_phases = len({part.phase for part in holders}) > 1
    kept: list[tuple[str, Part, Points]] = []
    for part in holders:
        points = part.run.metrics[key]
        for i, (name, first, known) in enumerate(kept):
            if first.phase == part.phase and _is_copy(points, part, known, first):
                if _same_axis(part, first):
                    kept[i] = name, first, _extended(known, points)
                break
        else:
            prefix = part.phase if has_phases else ""
            if any(first.phase == part.phase for _, first, _ in kept):
                prefix = part.stem
            kept.append((f"{prefix}/{key}" if prefix else key, part, points))
    return [(name, points) for name, _, points in kept]


def _drop_rllib_iterations(parts: Sequence[Part]) -> None:
    """RLlib's event file repeats its other files, but may count in iterations."""
    others = {k: p for part in parts for k, p in part.run.metrics.items()}
    for run in (part.run for part in parts):
        copies = {key for key in run.metrics if key.startswith(_RLLIB)}
        both = ((run.metrics[k], others.get(k.removeprefix(_RLLIB))) for k in copies)
        pairs = [(copy, own) for copy, own in both if own is not None]
        if pairs and not any(np.isin(a.step, b.step).all() for a, b in pairs):
            run.metrics = {k: p for k, p in run.metrics.items() if k not in copies}


def _trainer_twins(run: Run) -> dict[str, str]:
    """The Trainer's state has `loss`, where its event files have `train/loss`."""
    twins: dict[str, str] = {}
    for key, points in run.metrics.items():
        is_scored = key.startswith(("eval_", "test_"))
        other = key.replace("_", "/", 1) if is_scored else f"train/{key}"
        if (copy := run.metrics.get(other)) is not None:
            agrees = _agreement(points, copy)
            if len(agrees) and agrees.all():
                # The state in a checkpoint may lag behind the events, or outlast them.
                is_whole = np.isin(points.step, copy.step).all()
                twins |= {key: other} if is_whole else {other: key}
    return twins


def shared_twins(runs: list[Run]) -> dict[str, str]:
    """The keys that have the same twin in every run that has them."""
    twins = {key: other for run in runs for key, other in run.twins.items()}
    for run in runs:
        for key in twins.keys() & run.metrics:
            if run.twins.get(key) != twins[key]:
                del twins[key]
    return twins


def _same_axis(one: Part, other: Part) -> bool:
    names = one.run.step_name.casefold(), other.run.step_name.casefold()
    return names[0] == names[1] or all("step" in name for name in names)


def _is_copy(points: Points, part: Part, known: Points, first: Part) -> bool:
    """Whether two files hold the same metric, and not two under one name."""
    if not _same_axis(part, first):
        count = min(len(points), len(known))
        close = _close(points.value[:count], known.value[:count])
        return part.rounds or bool(2 * close.sum() > count)
    agrees = _agreement(points, known)
    return _same_values(points, known) or bool(2 * agrees.sum() >= len(agrees))


def _agreement(one: Points, other: Points) -> NDArray[np.bool_]:
    """At which of the steps that two curves share they have the same value."""
    _, ours, theirs = np.intersect1d(one.step, other.step, return_indices=True)
    return _close(one.value[ours], other.value[theirs])


def _close(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.bool_]:
    with np.errstate(all="ignore"):
        return np.isclose(one, other, rtol=_ROUNDING, atol=5e-4, equal_nan=True)


def _same_values(one: Points, other: Points) -> bool:
    """Two loggers may count the same points' steps differently."""
    return len(one) == len(other) and bool(_close(one.value, other.value).all())


def _extended(known: Points, other: Points) -> Points:
    """The known points, and those of a copy that they lack."""
    if len(known) and _same_values(known, other):
        return known
    lacking = ~np.isin(other.step, known.step)
    if len(known) and lacking.all():
        lacking = (other.step < known.step[0]) | (other.step > known.step[-1])
    elif len(known) and "attempt" in known.extra:
        # The copy may still hold what a restart replaced.
        lacking &= other.step < known.step[0]
    if lacking.any():
        known = Points.join([known, other.take(lacking)]).by_step()
    return known


def join_checkpoints(runs: Sequence[Run], notes: list[str]) -> list[Run]:
    """One run for each name and set of identifiers in the files."""
    joined: dict[str, Run] = {}
    parts: dict[tuple[str, str], list[Points]] = {}
    for run in runs:
        first = joined.setdefault(run.name, run)
        first.groups |= run.groups
        first.better |= run.better
        # An identifier such as the model's name may change with each checkpoint.
        first.labels = {k: v for k, v in first.labels.items() if run.labels.get(k) == v}
        for key, points in run.metrics.items():
            parts.setdefault((run.name, key), []).append(points)
    twice = set()
    for (name, key), found in parts.items():
        if len({points.step[0] for points in found}) < len(found):
            twice.add(key)
        joined[name].metrics[key] = Points.join(found).by_step()
    if twice:
        notes.append(
            f"Several files give {listed(sorted(twice), most=3)} at one step, and all "
            "were kept. If they are different runs, add a {field} to the pattern."
        )
    return list(joined.values())
