"""Runs as plain arrays, and tidy frames: assembled from runs, or from one another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import listed, warn
from .categories import as_categorical, code_type, drop_unused, from_codes, recode
from .direction import BETTER
from .schema import GROUPS, OPTIONAL, REQUIRED, STEP_NAME, identifiers, sorted_labels

ROW = "row"


@dataclass(slots=True)
class Points:
    """One metric of one run.

    `order` is each point's place in the log, counted across all of the run's
    metrics; it is dropped once restarts are settled. `extra` holds `wall_time`,
    `attempt` and any identifier that changes within the run.
    """

    step: np.ndarray
    value: np.ndarray
    order: np.ndarray
    extra: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.step)

    def take(self, rows: np.ndarray | slice) -> Points:
        """The points at a mask, an index or a slice."""
        order = self.order[rows] if len(self.order) else self.order
        extra = {name: values[rows] for name, values in self.extra.items()}
        return Points(self.step[rows], self.value[rows], order, extra)

    def by_step(self) -> Points:
        """The points sorted by step; those at one step stay in logged order."""
        if (self.step[1:] >= self.step[:-1]).all():
            return self
        return self.take(np.argsort(self.step, kind="stable"))

    @staticmethod
    def join(parts: Sequence[Points]) -> Points:
        """Several stretches of one metric, end to end."""
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.extra)
        return Points(
            np.concatenate([part.step for part in parts]),
            np.concatenate([part.value for part in parts]),
            np.concatenate([part.order for part in parts]),
            {name: np.concatenate([p.column(name) for p in parts]) for name in names},
        )

    def column(self, name: str, label: str | None = None) -> np.ndarray:
        """An extra column, or its default or a `label` where these points have none."""
        if name in self.extra:
            return self.extra[name]
        return np.full(len(self), {"wall_time": np.nan, "attempt": 0}.get(name, label))


@dataclass(slots=True)
class Run:
    """One run on its way to the frame.

    `name` is empty while the run is the only one in its source. `sessions` maps each
    place in the log where a new writer began to the step that it said it resumed
    from, if it did. A writer that worked beside the one before is `simultaneous`
    instead. `started` is when the log was opened, and `set_aside` counts each
    metric's points lost to restarts. `reruns` are the later attempts that are runs of
    their own, under this one's name and labels. `twins` maps a key to another with the
    same points, `better` to the way that the log says is better, and `groups` to the
    key of the total that it is part of.
    """

    metrics: dict[str, Points]
    step_name: str = "step"
    name: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    sessions: dict[int, int | None] = field(default_factory=dict)
    simultaneous: set[int] = field(default_factory=set)
    started: float = 0.0
    set_aside: dict[str, int] = field(default_factory=dict)
    reruns: list[Run] = field(default_factory=list)
    twins: dict[str, str] = field(default_factory=dict)
    better: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)


def whole_if_possible(steps: np.ndarray) -> np.ndarray:
    """Steps as int64, unless some are fractional."""
    is_whole = steps.dtype.kind != "f" or (
        (steps == np.rint(steps)).all() and (np.abs(steps) < 2.0**63).all()
    )
    return steps.astype(np.int64 if is_whole else np.float64, copy=False)


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken, repeats, result = set(names), Counter[str](), []
    for name in names:
        repeats[name] += 1
        unique = name
        while repeats[name] > 1 and unique in taken:
            unique = f"{name} ({repeats[name]})"
            repeats[name] += unique in taken
        taken.add(unique)
        result.append(unique)
    return result


def shared_step_name(names: Iterable[str]) -> str:
    """What to call the step of runs whose logs may each have their own word."""
    found = list(dict.fromkeys(names))
    found = [name for name in found if name != ROW] or found
    if len(found) == 1:
        return found[0]
    kinds = ("step" if "step" in name.casefold() else name for name in found)
    return " or ".join(dict.fromkeys(kinds)) or "step"


def ordered(names: Iterable[str], given: Iterable[str] = ()) -> list[str]:
    """Distinct names: those that the user gave in that order, the rest naturally."""
    found = set(names)
    first = [name for name in dict.fromkeys(given) if name in found]
    return first + sorted_labels(found.difference(first))


def assemble(runs: Sequence[Run], orders: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The tidy frame of some runs, which are emptied as they are copied.

    `orders` holds the category order of any column for which the user gave one.
    """
    runs = [replace(r, metrics=one.metrics) for r in runs for one in (r, *r.reruns)]
    runs = [run for run in runs if any(map(len, run.metrics.values()))]
    _warn_of_counted_rows(runs)
    held = (key for run in runs for key, points in run.metrics.items() if len(points))
    keys = ordered(held, orders.get("metric", ()))
    sizes = [sum(map(len, run.metrics.values())) for run in runs]

    def per_run(name: str, labels: list[Any], given: Sequence[str]) -> pd.Categorical:
        order = ordered({*labels} - {None}, orders.get(name, given))
        return recode(np.arange(len(runs)), labels, order).repeat(sizes)

    names = distinct_names([run.name for run in runs])
    data: dict[str, Any] = {"run": per_run("run", names, names)}
    data |= _point_columns(runs, keys, sum(sizes))
    data["metric"] = from_codes(data["metric"], keys)
    for name in [name for name in data if data[name].dtype == object]:
        codes, found = pd.factorize(data[name])
        data[name] = recode(codes, found, ordered(found, orders.get(name, ())))
    for name in dict.fromkeys(name for run in runs for name in run.labels):
        if name not in data:
            data[name] = per_run(name, [run.labels.get(name) for run in runs], ())
    each = [{STEP_NAME: r.step_name, BETTER: r.better, GROUPS: r.groups} for r in runs]
    return _frame(data, each)


def _frame(columns: dict[str, Any], attrs: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """A frame with the `attrs` of all its parts."""
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs[STEP_NAME] = shared_step_name(a.get(STEP_NAME, "step") for a in attrs)
    for name in BETTER, GROUPS:
        if stated := {k: v for own in attrs for k, v in own.get(name, {}).items()}:
            frame.attrs[name] = stated
    return frame


def _warn_of_counted_rows(runs: Sequence[Run]) -> None:
    """Beside curves with steps, one whose rows were counted is on another axis."""
    stepped = {key for run in runs if run.step_name != ROW for key in run.metrics}
    counted = [
        run.name
        for run in runs
        if run.step_name == ROW
        if any(p.step.any() for key, p in run.metrics.items() if key in stepped)
    ]
    if counted:
        warn(
            f"{listed(counted, most=3)} logged no step, unlike the other runs, so rows "
            "were counted from 0. To count them in all runs, use step='row'."
        )


def _point_columns(runs: list[Run], keys: list[str], size: int) -> dict[str, Any]:
    """All that changes within a run, with each metric as its place among the keys."""
    extras = {n: object for run in runs for p in run.metrics.values() for n in p.extra}
    is_whole = all(p.step.dtype.kind != "f" for r in runs for p in r.metrics.values())
    types: dict[str, Any] = {"metric": code_type(len(keys))}
    types |= {"step": np.int64 if is_whole else float, "value": float}
    optional = zip(OPTIONAL, (float, np.int32), strict=True)
    types |= {name: kind for name, kind in optional if extras.pop(name, None)} | extras
    columns = {name: np.empty(size, kind) for name, kind in types.items()}
    place, rows = {key: i for i, key in enumerate(keys)}, slice(0)
    for run in runs:
        for key in sorted(run.metrics.keys() & place, key=place.__getitem__):
            points = run.metrics.pop(key)
            rows = slice(rows.stop, rows.stop + len(points))
            columns["metric"][rows] = place[key]
            columns["step"][rows], columns["value"][rows] = points.step, points.value
            for name in columns.keys() - REQUIRED:
                columns[name][rows] = points.column(name, run.labels.get(name))
    return columns


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tidy frames end to end, with their categories joined in order."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) < 2:
        return frames[0] if frames else assemble([], {})
    present = dict.fromkeys(name for frame in frames for name in frame.columns)
    names = [*(name for name in REQUIRED + OPTIONAL if name in present), *present]
    data = {name: _stacked(frames, name) for name in dict.fromkeys(names)}
    return _frame(data, [frame.attrs for frame in frames])


def _stacked(frames: Sequence[pd.DataFrame], name: str) -> Any:
    given = [frame[name] for frame in frames if name in frame]
    if not all(isinstance(part.dtype, pd.CategoricalDtype) for part in given):
        blank = np.int32(0) if name == "attempt" else np.nan
        return np.concatenate([f.get(name, np.full(len(f), blank)) for f in frames])
    parts = [pd.Categorical(f.get(name, np.full(len(f), np.nan))) for f in frames]
    order = list(dict.fromkeys(label for part in parts for label in part.categories))
    codes = [recode(part.codes, list(part.categories), order).codes for part in parts]
    return from_codes(np.concatenate(codes), order)


def renamed(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A tidy frame whose run has a given name, or whose runs are named under it."""
    if not name:
        return frame
    is_alone = len(drop_unused(frame["run"].array).categories) == 1
    return _with_runs(frame, lambda run: name if is_alone else f"{name}/{run}")


def kept_apart(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Tidy frames with a number after each run name that is taken already."""
    each = (drop_unused(frame["run"].array).categories for frame in frames)
    new = iter(distinct_names([name for own in each for name in own]))
    return [_with_runs(frame, lambda _: next(new)) for frame in frames]


def _with_runs(frame: pd.DataFrame, rename: Callable[[str], str]) -> pd.DataFrame:
    result = frame.copy(deep=False)
    result["run"] = drop_unused(frame["run"].array).rename_categories(rename)
    return result


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """A tidy frame sorted by run, metric and step."""
    return frame.sort_values(list(REQUIRED[:3]), kind="stable", ignore_index=True)


def is_tidy(data: Any) -> bool:
    """Whether data is a frame as `read` and `tidy` make them, perhaps since edited."""
    return (
        isinstance(data, pd.DataFrame)
        and data.columns.is_unique
        and set(REQUIRED) <= set(data.columns)
        and all(isinstance(data[n].dtype, pd.CategoricalDtype) for n in REQUIRED[:2])
        and all(data[name].dtype.kind in "iufb" for name in REQUIRED[2:])
        and not any(data[name].hasnans for name in REQUIRED[:3])
    )


def conform(frame: pd.DataFrame) -> pd.DataFrame:
    """A tidy frame with each column in its proper type; itself if all of them are."""
    changed: dict[str, Any] = {}
    for name in ("run", "metric", *identifiers(frame)):
        column = frame[name]
        if column.dtype.kind in "fmM" and column.iloc[:10_000].nunique() > 1000:
            continue  # A measurement that the user added, not an identifier.
        if (labels := as_categorical(column)) is not column.array:
            changed[name] = labels
    if frame["value"].dtype != np.float64:
        changed["value"] = frame["value"].to_numpy(dtype=float, na_value=np.nan)
    steps = whole_if_possible(frame["step"].to_numpy())
    if steps.dtype != frame["step"].dtype:
        changed["step"] = steps
    result = frame.copy(deep=False) if changed else frame
    for name, values in changed.items():
        result[name] = values
    return result
