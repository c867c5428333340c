"""Choose metrics and rows from a tidy frame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arguments import as_list
from ..errors import InputError, check_names, listed, suggest
from .categories import among, as_categorical, as_label, drop_unused, recode, used_names
from .patterns import Pattern, is_pattern
from .schema import TWINS, label_numbers, sorted_labels

Metrics = str | Iterable[str] | Mapping[str, str]


class Match(NamedTuple):
    """A logged key, the metric that it stands for, and the fields found in it."""

    key: str
    name: str
    fields: dict[str, str]


def metric_requests(metric: Metrics) -> list[str]:
    """The keys and patterns in any form of the `metric` argument."""
    requests = as_list(metric)
    if not requests or not all(isinstance(request, str) for request in requests):
        raise InputError(
            f"{metric!r} names no metric. Give a key, a pattern such as 'eval/*', a "
            "list of them, or {key: label}."
        )
    return list(map(str, requests))


def match_metrics(
    known: Sequence[str], metric: Metrics, twins: Mapping[str, str] | None = None
) -> list[Match]:
    """The known keys that `metric` asks for, in the order asked, each once.

    A pattern that fits both of two `twins` gives only the second.
    """
    matches: dict[str, Match] = {}
    for request in metric_requests(metric):
        found = _match(known, request)
        if not found:
            cause = "No metric matches" if is_pattern(request) else "There is no metric"
            raise InputError(f"{cause} {request!r}. {suggest(request, known)}")
        keys = {match.key for match in found}
        for match in found:
            if (twins or {}).get(match.key) not in keys:
                matches.setdefault(match.key, match)
    return list(matches.values())


def _match(known: Sequence[str], request: str) -> list[Match]:
    if request in known:
        return [Match(request, request, {})]
    for deep in (False, True):
        pattern = Pattern(request, deep=deep)
        if keys := list(filter(pattern.fits, known)):
            return [_split(pattern, key) for key in keys]
    return []


def _split(pattern: Pattern, key: str) -> Match:
    if not pattern.fields:
        return Match(key, key, {})
    fields, name = pattern.match(key) or {}, pattern.remainder()
    if is_pattern(name):
        # Keys that differ under a wildcard are different metrics, and must stay so.
        name = key
        for field, value in fields.items():
            name = name.replace(value, f"{{{field}}}", 1)
        name = Pattern(name).remainder()
    return Match(key, name or "value", fields)


def without_twins(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame for listings, in which a metric with two names is there once."""
    has_twins = frame.attrs.get(TWINS) and len(frame)
    return select_metrics(frame, "*") if has_twins else frame


def select_metrics(frame: pd.DataFrame, metric: Metrics) -> pd.DataFrame:
    """The rows of some metrics, with the fields of their keys as identifiers."""
    if frame.empty:
        raise InputError("The data has no points, so there is no metric to choose.")
    logged = as_categorical(frame["metric"])
    matches = match_metrics(used_names(logged), metric, frame.attrs.get(TWINS))
    chosen = _take(frame, among(logged, [match.key for match in matches]))
    keys = as_categorical(chosen["metric"])

    def spread(by_key: dict[str, str], order: Sequence[str]) -> pd.Categorical:
        return recode(keys.codes, [by_key.get(key) for key in keys.categories], order)

    names = {match.key: match.name for match in matches}
    chosen["metric"] = spread(names, list(dict.fromkeys(names.values())))
    for field in dict.fromkeys(field for match in matches for field in match.fields):
        values = {m.key: m.fields[field] for m in matches if field in m.fields}
        found = spread(values, sorted_labels(values.values()))
        if field in chosen:
            found = _reconcile(field, as_categorical(chosen[field]), found)
        chosen[field] = found
    return chosen


def _reconcile(field: str, old: pd.Categorical, new: pd.Categorical) -> pd.Categorical:
    """Join a field of the keys with the column of the same name."""
    order = list(dict.fromkeys([*old.categories, *new.categories]))
    ours, theirs = old.set_categories(order).codes, new.set_categories(order).codes
    clash = (ours != theirs) & (ours >= 0) & (theirs >= 0)
    if clash.any():
        row = int(clash.argmax())
        raise InputError(
            f"The field {{{field}}} is {new[row]!r} in a metric's key, but the column "
            f"{field!r} says {old[row]!r} for that run. Give the field another name."
        )
    return recode(np.maximum(ours, theirs), order, order)


def select_rows(frame: pd.DataFrame, where: Mapping[str, Any] | None) -> pd.DataFrame:
    """The rows that have a given value, or pass a given test, in each given column."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where={where!r} must be a dict, as in {{'env': 'Hopper'}}.")
    if not where:
        return frame
    check_names("where", where, frame.columns, "column")
    keep = np.ones(len(frame), dtype=bool)
    for name, wanted in where.items():
        if name in ("step", "value") and isinstance(wanted, tuple) and len(wanted) == 2:
            raise InputError(
                f"where= lists values, and {wanted!r} looks like a range of {name!r}. "
                "For a range, add xlim() or give a function such as lambda step: step "
                "< 100; for two values, give a list."
            )
        keep &= rows_where(frame[name], wanted)
    if not keep.any():
        raise InputError(f"No row has all of where={dict(where)!r}. Ask for less.")
    return frame if keep.all() else _take(frame, keep)


def rows_where(column: pd.Series, wanted: Any) -> NDArray[np.bool_]:
    """Which rows have a value, one of several, or one that a function accepts."""
    if not callable(wanted):
        return _rows_with(column, as_list(wanted))
    if column.dtype.kind in "iufb":
        return _passing(column, wanted)
    labels = as_categorical(column)
    names = pd.Series(used_names(labels), name=column.name)
    kept = None
    with suppress(InputError):
        kept = _passing(names, wanted)
    # Such identifiers are text, but `lambda seed: seed < 3` means their numbers.
    if (numbers := label_numbers(names)) and (kept is None or len({*kept}) == 1):
        with suppress(InputError):
            kept = _passing(pd.Series(numbers, name=column.name), wanted)
    return among(labels, list(names[_passing(names, wanted) if kept is None else kept]))


def _passing(values: pd.Series, test: Callable[[pd.Series], Any]) -> NDArray[np.bool_]:
    try:
        kept = np.asarray(test(values))
        if kept.dtype != bool or kept.shape != values.shape:
            raise TypeError("it is no test")
    except Exception as error:
        raise InputError(
            f"where='s function for {values.name!r} failed: {error}. It gets the "
            "column as a Series, and must return True or False for each value, as "
            "lambda step: step < 100 does."
        ) from error
    return kept


def _rows_with(column: pd.Series, values: list[Any]) -> NDArray[np.bool_]:
    if column.dtype.kind in "iuf":
        try:
            return np.isin(column.to_numpy(), [float(value) for value in values])
        except (TypeError, ValueError):
            message = f"{column.name!r} holds numbers, not where='s {listed(values)}."
            raise InputError(message) from None
    labels = as_categorical(column)
    known, names = used_names(labels), []
    present = set(known)
    for value in values:
        found = list(present & {as_label(value)})
        if not found and isinstance(value, int | float | np.number):
            # A folder may spell 0.0003 as 3e-4, or 1 as 01.
            numbers = pd.to_numeric(np.array(known, dtype=object), errors="coerce")
            close = np.isclose(numbers, value, rtol=1e-14, atol=0)
            found = [known[i] for i in np.flatnonzero(close)]
        if not found:
            raise InputError(
                f"where= asks for {column.name} {as_label(value)!r}, which no row has. "
                f"{suggest(as_label(value), known)}"
            )
        names += found
    return among(labels, names)


def _take(frame: pd.DataFrame, keep: NDArray[np.bool_]) -> pd.DataFrame:
    """Some rows, without unused categories. To keep all rows copies nothing."""
    columns, rows = {}, slice(None) if keep.all() else keep
    for name, column in frame.items():
        is_plain = isinstance(column.dtype, np.dtype)
        values: Any = (column.to_numpy() if is_plain else column.array)[rows]
        is_labels = isinstance(values, pd.Categorical)
        columns[name] = drop_unused(values) if is_labels else values
    taken = pd.DataFrame(columns, copy=False)
    taken.attrs.update(frame.attrs)
    return taken
