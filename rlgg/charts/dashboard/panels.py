"""Which panels a dashboard has, their keys, and which runs share a line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...analysis.health.answer import Outcome
from ...analysis.health.checkup import Checkup
from ...analysis.health.wording import first_few
from ...arguments import as_list
from ...errors import InputError, suggest
from ...frame import vocabulary
from ...frame.categories import grouped
from ...frame.names import folded
from ...frame.schema import natural_key
from ...frame.select import without_twins
from ...frame.vocabulary import ROLES, Meaning, component_labels, pick

TRAINING, VALIDATION = "Training", "Validation"
SCORE_PANELS = ("reward", "accuracy")
# The roles that each panel draws. Those of the first table are shown unasked.
USUAL: dict[str, Sequence[str]] = {
    "reward": ("reward", "eval_reward"),
    "accuracy": ("accuracy", "eval_accuracy"),
    "components": vocabulary.COMPONENTS,
    "untrainable": ("untrainable",),
    "kl": vocabulary.KLS,
    "entropy": vocabulary.ENTROPIES,
    "length": ("length", "episode_length"),
    "turns": ("turns",),
    "truncation": ("truncation",),
    "grad_norm": ("grad_norm",),
}
ON_REQUEST = (
    "loss",
    "value_loss",
    "clip_fraction",
    "explained_variance",
    "learning_rate",
)
PANELS = USUAL | {role: [role] for role in ON_REQUEST}
NAMES = [*PANELS, "rollout_shape"]
TITLES = ROLES | {"components": "Reward components"}
KINDS = {folded(name): kind for kind in PANELS for name in (kind, TITLES[kind])}
MOST_PANELS, MOST_SPREADS, MOST_NAMED = 16, 3, 9
POOLED = "All runs"
# The most lines of a panel that a legend can name, and that can be seen at all.
MOST_ENTRIES, MOST_LINES = 16, 100


class KeyLine(NamedTuple):
    """One run's key, the series that it is drawn as, and any logged spread."""

    run: str
    meaning: Meaning
    series: str = TRAINING
    spread: Meaning | None = None


class PanelPlan(NamedTuple):
    """A panel's lines. If it has none, `missing` says what was looked for."""

    kind: str
    title: str
    lines: Sequence[KeyLine] = ()
    missing: str = ""
    task: str = ""
    is_under: bool = False  # It shares the place of the panel before it.

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(line.series for line in self.lines))

    @property
    def keys(self) -> list[str]:
        meanings = (own for k in self.lines for own in (k.meaning, k.spread) if own)
        return list(dict.fromkeys(meaning.key for meaning in meanings))


class Board:
    """A dashboard before it is drawn: its `panels`, and each run's legend entry."""

    def __init__(self, outcome: Outcome, names: str | Iterable[str] | None) -> None:
        self.outcome, frame, runs = outcome, outcome.frame, outcome.runs
        self.title = f"{len(runs):,} runs" if outcome.has_several else runs.index[0]
        self.rows = frame.groupby(["run", "metric"], observed=True).indices
        # A Hugging Face folder has each key under two names, and one is enough.
        self.twins = {*outcome.traces} - {*without_twins(frame)["metric"].unique()}
        self.flagged = {found.metric for found in outcome.findings} - {""}
        wanted = self._usual() if names is None else self._asked(names)
        room = max(MOST_PANELS // runs["task"].nunique(), 1) if names is None else None
        kept = sorted(wanted, key=self._dispensability)[:room]
        self.panels = [p for one in wanted if one in kept for p in self._by_task(one)]
        self.left_out = len(wanted) - len(kept)
        settings = runs.groupby("task", observed=True)["setting"].nunique().max()
        self.is_pooled = settings > MOST_LINES
        self.entries = self._entries()
        self.legend = list(dict.fromkeys(self.entries.values()))
        self.has_legend = len(self.legend) <= MOST_ENTRIES

    def _entries(self) -> dict[str, str]:
        """An entry for each setting, or for each run that has no second seed."""
        runs, design = self.outcome.runs, self.outcome.design
        if self.is_pooled:
            return dict.fromkeys(runs.index, POOLED)
        tries = runs.groupby(["task", "setting"], observed=True).transform("size")
        is_own = runs.index.isin(design.runs["run"][design.alone]) & (tries > 1)
        names = runs["setting"].sort_values(kind="stable").astype(str)
        entries = names.replace("", POOLED).mask(is_own, names.index.to_series())
        return dict(zip(entries.index, entries, strict=True))

    def _usual(self) -> list[PanelPlan]:
        """The panels that the keys allow, and one for each other key with a finding.

        Keys that say nothing of a reward are no account of a run, so all others follow,
        but for clocks and counters, unless those are all that there is.
        """
        outcome = self.outcome
        turns = (c.quantity(m) for c in outcome.checkups for m in c.overall("turns"))
        has_turns = any((trace.y != 1).any() for trace in turns)
        kinds = (kind for kind in USUAL if has_turns or kind != "turns")
        panels = [panel for kind in kinds for panel in self._of_kind(kind)]
        keys = [found.metric for found in outcome.findings if found.metric]
        if not any(panel.kind in (*SCORE_PANELS, "components") for panel in panels):
            rest = [meaning.key for meaning in outcome.meanings]
            rest += sorted(outcome.unknown, key=natural_key)
            rest = rest if keys or rest else list(outcome.traces)
            keys += [key for key in rest if key not in self.twins]
        drawn = {line.meaning.key for panel in panels for line in panel.lines}
        return panels + [self._of_key(k) for k in dict.fromkeys(keys) if k not in drawn]

    def _dispensability(self, panel: PanelPlan) -> tuple[bool, bool]:
        """Those of one term, dataset or other key give way first, then healthy ones."""
        is_detail = len(panel.series) == 1 and (
            panel.kind in ("components", "key") or bool(panel.lines[0].meaning.dataset)
        )
        return is_detail, self.flagged.isdisjoint(panel.keys)

    def _asked(self, names: str | Iterable[str]) -> list[PanelPlan]:
        asked = as_list(names)
        if not asked or not all(isinstance(name, str) for name in asked):
            raise InputError(f"panels={names!r} must list panels, among {NAMES}.")
        return [
            panel._replace(is_under=row > 0)
            for name in dict.fromkeys(map(str, asked))
            for row, part in enumerate(parts_of(name))
            for panel in self._named(part)
        ]

    def _named(self, name: str) -> list[PanelPlan]:
        """The panels of a kind or a key, or a placeholder if there is no data."""
        outcome, kind = self.outcome, KINDS.get(folded(name))
        if kind and (found := self._of_kind(kind)):
            return found
        if name in outcome.traces:
            return [self._of_key(name)]
        if kind:
            keys = outcome.vocabulary.keys_for(PANELS[kind], outcome.meanings)
            text = "\n".join(["Looked for", *first_few(keys, MOST_NAMED)])
            return [PanelPlan(kind, TITLES[kind], missing=text)]
        text = f"Looked for {name}\n{suggest(name, [*NAMES, *outcome.traces])}"
        return [PanelPlan("key", name, missing=text)]

    def _of_kind(self, kind: str) -> list[PanelPlan]:
        checkups, is_split = self.outcome.checkups, self.outcome.has_several
        has_spread = kind == "reward" and len(checkups) <= MOST_SPREADS
        lines = [line for run in checkups for line in _lines(kind, run, has_spread)]
        if kind in ("kl", "length"):  # Their roles are different quantities.
            parts = grouped(lines, lambda line: line.meaning.role)
        else:  # Where colour tells runs apart, it cannot also tell series apart.
            parts = grouped(lines, lambda line: line.series if is_split else "")
        return [PanelPlan(kind, _title(kind, p, is_split), p) for p in parts.values()]

    def _of_key(self, key: str) -> PanelPlan:
        """A key as it was logged, with its role only if that is a guess to mark."""
        guesses = (m for m in self.outcome.meanings if m.guessed and m.key == key)
        meaning = next(guesses, Meaning(key, role="", label=key))
        runs = (one.run for one in self.outcome.checkups if key in one.traces)
        return PanelPlan("key", meaning.label, [KeyLine(run, meaning) for run in runs])

    def _by_task(self, panel: PanelPlan) -> list[PanelPlan]:
        """A panel for each task, since their scores are on scales of their own."""
        task_of, parts = self.outcome.runs["task"].to_dict(), []
        for task in filter(None, self.outcome.runs["task"].sort_values().unique()):
            if lines := [line for line in panel.lines if task_of[line.run] == task]:
                parts.append(PanelPlan(panel.kind, panel.title, lines, task=task))
        return parts or [panel]


def _lines(kind: str, checkup: Checkup, has_spread: bool) -> list[KeyLine]:
    run, meanings, roles = checkup.run, checkup.meanings, PANELS[kind]
    if kind == "components":
        labels = component_labels(terms := pick(meanings, *roles))
        return [KeyLine(run, term, labels[term.key]) for term in terms]
    if kind not in SCORE_PANELS:
        return [KeyLine(run, meaning) for meaning in pick(meanings, *roles)[:1]]
    spread = next(iter(pick(meanings, "reward_std")), None) if has_spread else None
    lines = [KeyLine(run, m, spread=spread) for m in pick(meanings, roles[0])[:1]]
    for meaning in (held_out := checkup.overall(roles[1])):
        name = f"{VALIDATION} ({meaning.dataset})" if held_out[1:] else VALIDATION
        lines.append(KeyLine(run, meaning, name))
    return lines


def _title(kind: str, lines: Sequence[KeyLine], is_split: bool) -> str:
    meaning, series = lines[0].meaning, lines[0].series
    if kind == "components":
        return f"Reward term: {series}" if is_split else TITLES[kind]
    if is_split and series != TRAINING:
        return series.replace(VALIDATION, f"{VALIDATION} {meaning.label.lower()}", 1)
    labels = {line.meaning.label for line in lines if line.series == series}
    return meaning.label if len(labels) == 1 else ROLES[meaning.role]


def parts_of(name: str) -> list[str]:
    """The panels that share the place of one name, from the top."""
    return ["turns", "truncation"] if folded(str(name)) == "rolloutshape" else [name]
