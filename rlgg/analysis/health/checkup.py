"""Which checks apply to which of a run's keys."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...errors import counted
from ...frame.categories import among, used_names
from ...frame.experiment.groups import Design
from ...frame.schema import STEP_NAME, identifiers
from ...frame.vocabulary import ENTROPIES, KLS, Meaning, Vocabulary, pick
from ...frame.vocabulary.guessing import HELD_OUT
from ..change.noise import is_broken
from ..trace import Floats, Trace
from .checks import CHECKS, cut_share
from .rules import Fault, Finding, Subject, during

# What the optimiser computes at every update has no excuse for a NaN.
COMPUTED = (*KLS, *ENTROPIES, "grad_norm", "loss", "value_loss")
RATES = ("untrainable", "truncation")
# Values beyond this are cut to it, so that their squares and sums stay finite.
LARGEST = 1e100
# A log may use one key for training and validation, and say which in such a column.
SPLIT_COLUMNS = ("split", "phase", "stage", "mode", "type", "kind", "event")
OF_VALIDATION = " (validation)"
# The role that a key then has.
EVAL = {role: f"eval_{role}" for role in ("reward", "reward_std", "accuracy")}


class Checkup:
    """One run's curves by key, what the keys mean, and its findings, earliest first."""

    def __init__(
        self, run: str, traces: dict[str, Trace], meanings: list[Meaning], unit: str
    ) -> None:
        self.run, self.traces, self.meanings, self.unit = run, traces, meanings, unit
        checked = {m: t for m in meanings if (t := self._checked(m)) is not None}
        self.meanings, self._quantities = list(checked), checked

    @cached_property
    def findings(self) -> list[Finding]:
        checked, found = self._quantities, list(self._check_finite())
        logged = [meaning for meaning in checked if len(checked[meaning].y)]
        by_role = {role: pick(logged, role) for role in {m.role for m in logged}}
        others = {role: checked[own[0]].y for role, own in by_role.items()}
        for check in CHECKS:
            for meaning in (m for role in check.roles for m in by_role.get(role, ())):
                subject = Subject(*checked[meaning], meaning, others, found)
                about = check.finding, meaning.key, meaning.formula
                found += [self._finding(*about, fault) for fault in check.run(subject)]
        return sorted(found, key=attrgetter("start"))

    def quantity(self, meaning: Meaning) -> Trace:
        """The finite points of a key, as the quantity that it stands for."""
        x, y = self.traces[meaning.key].finite()
        return Trace(x, np.clip(meaning.convert(y), -LARGEST, LARGEST))

    def overall(self, role: str) -> list[Meaning]:
        """The key for all datasets in a role, or else the key for each."""
        found = pick(self.meanings, role)
        return [meaning for meaning in found if not meaning.dataset] or found

    def _checked(self, meaning: Meaning) -> Trace | None:
        """A key's quantity, or None where its trainer makes it meaningless."""
        trace = self.quantity(meaning)
        if meaning.role in RATES and trace.y.max(initial=0) > 1.5:
            trace = Trace(trace.x, trace.y / 100)  # Some logs give a percentage.
        match meaning.trainer, meaning.role:
            case "tinker", "untrainable":
                # It may drop tied groups before it counts them, and so count none.
                return trace if trace.y.any() else None
            case "verl", "truncation":
                logged = {m.role: self.quantity(m) for m in reversed(self.meanings)}
                logged = {role: own for role, own in logged.items() if len(own.y)}
                return cut_share(trace, logged.get("max_length"), logged.get("length"))
        return trace

    def _check_finite(self) -> Iterator[Finding]:
        roles = {meaning.key: meaning.role for meaning in self.meanings}
        broken: dict[str | float, list[tuple[str, Fault]]] = {}
        for key in sorted(self.traces, key=lambda key: key not in roles):
            role, (x, y) = roles.get(key), self.traces[key]
            if not (bad := ~np.isfinite(y)).any():
                continue
            never_a_number = role in ("reward", None) and bad.all()
            if role in COMPUTED or never_a_number or (bad := is_broken(y)).any():
                # One broken update spoils dozens of unknown keys, and is one finding.
                fault = _non_finite(x[bad], y[bad], len(y))
                broken.setdefault(key if role else fault[0], []).append((key, fault))
        for (key, fault), *rest in broken.values():
            more = f" (like {counted(len(rest), 'more key')})"
            subject = key + more if rest else key
            yield self._finding("non-finite values", key, subject, fault)

    def _finding(self, name: str, key: str, subject: str, fault: Fault) -> Finding:
        start, end, account = fault
        message = f"{subject} {account.replace('step', self.unit)}."
        return Finding(self.run, name, key, start, end, message)


def _non_finite(x: Floats, y: Floats, total: int) -> Fault:
    kinds = np.unique(np.where(np.isnan(y), "NaN", "infinite"))
    account = f"is {' or '.join(kinds)} in {len(y):,} of its {total:,} logged points,"
    return during(x[0], x[-1], account)


def check_runs(frame: pd.DataFrame, vocabulary: Vocabulary) -> list[Checkup]:
    """Check each run by its own keys, in a frame that has its `curves_apart`."""
    vocabulary.check_named(used_names(frame["metric"].array))
    held_out = set(frame["run"][_is_validation(frame)].unique())
    # A console log of a Hugging Face trainer counts in epochs, and not in steps.
    unit = "epoch" if frame.attrs.get(STEP_NAME) == "epoch" else "step"
    xs, values = frame["step"].to_numpy(), frame["value"].to_numpy()
    rows: dict[Any, Any] = frame.groupby(["run", "metric"], observed=True).indices
    runs: dict[str, dict[str, Trace]] = {r: {} for r in used_names(frame["run"].array)}
    for (run, key), at in rows.items():
        runs[run][key] = Trace.from_points(xs[at], values[at])
    explain, checkups = cache(vocabulary.explain), []
    for run, traces in runs.items():
        meanings = explain(tuple(traces))
        if run in held_out:
            meanings = [replace(m, role=EVAL.get(m.role, m.role)) for m in meanings]
        checkups.append(Checkup(run, traces, meanings, unit))
    return checkups


def curves_apart(frame: pd.DataFrame) -> tuple[pd.DataFrame, Design]:
    """A frame and its design. A run's validation and its tasks each become a run."""
    runs, held_out = pd.Categorical(frame["run"]), _is_validation(frame)
    if held_out.any():
        is_mixed = held_out & np.isin(runs.codes, runs.codes[~held_out])
        names = [f"{r}{end}" for r in runs.categories for end in ("", OF_VALIDATION)]
        codes = 2 * runs.codes.astype(np.int64) + is_mixed
        apart = pd.Categorical(names, list(dict.fromkeys(names)))[codes]
        frame = frame.assign(run=apart.remove_unused_categories())
    design = Design.of(frame)
    if design.runs["run"].duplicated().any():
        labels = design.labels(["run", *design.pooled(["run"])])
        frame = frame.assign(run=design.for_rows(labels))
        design = Design.of(frame)
    return frame, design


def validation_labels(frame: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that mark some rows as validation, and the labels that do."""
    found = {
        name: [x for x in used_names(column) if str(x).lower() in HELD_OUT]
        for name in identifiers(frame)
        if str(name).lower() in SPLIT_COLUMNS
        and isinstance(column := frame[name].array, pd.Categorical)
    }
    return {name: labels for name, labels in found.items() if labels}


def _is_validation(frame: pd.DataFrame) -> NDArray[np.bool_]:
    held_out = np.zeros(len(frame), dtype=bool)
    for name, labels in validation_labels(frame).items():
        held_out |= among(frame[name].array, labels)
    return held_out
