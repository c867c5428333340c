"""What a log's keys mean: a trainer's exact keys first, then a guess from words."""

from __future__ import annotations

import fnmatch
import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, check_names, suggest
from ..categories import grouped
from .guessing import guess_roles
from .guessing import likely_rewards as likely_rewards

FORMAT = 1
# What `vocabulary=` takes: the path of a TOML file, or a dict from roles to keys.
OwnKeys = str | os.PathLike[str] | Mapping[str, Any]
# The trainer of the entries in such a dict, which is written for the runs at hand.
NAMED = ""
_check = partial(check_names, "vocabulary")

ROLES = {
    "reward": "Reward",
    "reward_std": "Reward std",
    "eval_reward": "Reward",
    "eval_reward_std": "Reward std",
    "accuracy": "Accuracy",
    "eval_accuracy": "Accuracy",
    "component": "Reward term",
    # Logged by an environment: drawn with the terms, but not known to be one.
    "possible_component": "Reward term",
    "advantage_std": "Advantage std",
    "untrainable": "Untrainable groups",
    "kl_reference": "KL to the reference policy",
    "kl": "KL",
    "kl_sequence": "KL of a whole response",
    "kl_update": "KL between updates",
    "kl_sampler": "KL between sampler and trainer",
    "entropy": "Entropy",
    # That of a continuous action, which has no floor and may be negative.
    "differential_entropy": "Entropy",
    "length": "Response length",
    "max_length": "Longest response",
    "episode_length": "Episode length",
    "turns": "Turns per rollout",
    "truncation": "Truncation rate",
    "grad_norm": "Gradient norm",
    "loss": "Loss",
    "value_loss": "Value loss",
    "clip_fraction": "Clip fraction",
    "explained_variance": "Explained variance",
    "learning_rate": "Learning rate",
}
COMPONENTS = ("component", "possible_component")
SCORES = ("reward", "eval_reward", "accuracy", "eval_accuracy")
KLS = ("kl_reference", "kl_sequence", "kl", "kl_update", "kl_sampler")
ENTROPIES = ("entropy", "differential_entropy")

# How to get a role's quantity from the logged one, and how to say so.
TRANSFORMS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "negate": (np.negative, "−{}"),
    "complement": (lambda values: 1 - values, "1 − {}"),
    "absolute": (np.abs, "|{}|"),
}


@dataclass(frozen=True)
class Meaning:
    """The role of one logged key, which is `guessed` if only its words gave it."""

    key: str
    role: str
    label: str
    name: str = ""
    dataset: str = ""
    transform: str | None = None
    trainer: str = ""
    guessed: bool = False

    @property
    def formula(self) -> str:
        """The key, with what is done to it: "1 − frac_mixed"."""
        form = TRANSFORMS[self.transform][1] if self.transform else "{}"
        return form.format(self.key)

    def convert(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn logged values into the role's quantity."""
        return TRANSFORMS[self.transform][0](values) if self.transform else values


@dataclass(frozen=True)
class Entry:
    """One line of a vocabulary file."""

    trainer: str
    role: str
    key: str
    label: str | None = None
    transform: str | None = None
    needs: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def meaning(self, key: str, name: str = "", dataset: str = "") -> Meaning:
        """What it says of a logged key, with the fields that were found in that."""
        role, own = self.role, key.removesuffix("/mean").rpartition("/")[2]
        name = (name or own) if role in COMPONENTS else ""
        label = self.label or readable(name) or ROLES[role]
        return Meaning(key, role, label, name, dataset, self.transform, self.trainer)


@dataclass(frozen=True)
class Vocabulary:
    """Entries in order of preference, and the prefixes that change no meaning.

    No role is guessed for a key that fits a glob in `ignore`.
    """

    entries: tuple[Entry, ...]
    prefixes: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def explain(self, keys: Iterable[str]) -> list[Meaning]:
        """The meanings of one run's keys, the preferred ones first."""
        bare = {key: self._bare(key) for key in map(str, keys)}
        found: dict[str, Meaning] = {}
        for entry, key, fields in self._matches(bare):
            if key not in found and not self._is_ignored(key, entry):
                name, dataset = fields.get("name", ""), fields.get("dataset", "")
                found[key] = entry.meaning(key, name, dataset)
        taken = {meaning.role for meaning in found.values()}
        # These stand in for one another, so that a known key leaves nothing to guess.
        taken.update(*(own for own in (KLS, ENTROPIES, COMPONENTS) if taken & {*own}))
        unknown = [key for key in bare if key not in found]
        for key, role, name, dataset in guess_roles(unknown, taken, self._is_ignored):
            meaning = Entry("", role, key).meaning(key, name, dataset)
            found[key] = replace(meaning, guessed=True)
        return list(found.values())

    def check_named(self, keys: Sequence[str]) -> None:
        """Refuse a key in a user's dict that fits none of the logged `keys`."""
        for entry in (entry for entry in self.entries if entry.trainer == NAMED):
            alone = Vocabulary((entry,), self.prefixes)
            if all(meaning.guessed for meaning in alone.explain(keys)):
                raise InputError(
                    f"vocabulary= gives {entry.key!r} as {entry.role}, but no run has "
                    f"that key. {suggest(entry.key, keys)}"
                )

    def keys_for(self, roles: Sequence[str], seen: Iterable[Meaning]) -> list[str]:
        """The keys that stand for some roles, first those of the trainers `seen`."""
        uses = Counter(meaning.trainer for meaning in seen)
        entries = [entry for entry in self.entries if entry.role in roles]
        entries.sort(key=lambda e: (-uses[e.trainer], e.trainer != "plain"))
        return list(dict.fromkeys(entry.key for entry in entries))

    def _matches(self, bare: dict[str, str]) -> Iterator[tuple[Entry, str, Any]]:
        """Each entry with each key that fits it, and the fields in that key."""
        spellings = grouped(bare, lambda key: _folded(bare[key]))
        for entry in self.entries:
            needs = {_folded(self._bare(key)) for key in entry.needs}
            if needs and needs.isdisjoint(spellings):
                continue
            if "{" in (wanted := self._bare(entry.key)):
                fit = map(_key_pattern(wanted).fullmatch, bare.values())
                pairs = zip(bare, fit, strict=True)
                yield from ((entry, key, m.groupdict()) for key, m in pairs if m)
            else:
                yield from ((entry, k, {}) for k in spellings.get(_folded(wanted), ()))

    @cached_property
    def _prefix(self) -> re.Pattern[str]:
        stems = "|".join(re.escape(prefix.rstrip("/")) for prefix in self.prefixes)
        return re.compile(f"^(?:(?:{stems})[/_.])+(?=.)", re.IGNORECASE)

    def _bare(self, key: str) -> str:
        return self._prefix.sub("", key)

    def _is_ignored(self, key: str, entry: Entry | None = None) -> bool:
        name, globs = self._bare(key), (entry or self).ignore
        return any(fnmatch.fnmatchcase(name, self._bare(glob)) for glob in globs)


def _folded(key: str) -> str:
    """Loggers and exports swap one separator for another, and change the case."""
    return re.sub(r"[\s/_.-]+", "/", key.strip().casefold())


@cache
def _key_pattern(pattern: str) -> re.Pattern[str]:
    """A field is one part of a key, but `{dataset}` may be "openai/gsm8k"."""
    parts = re.split(r"\{([A-Za-z_]\w*)\}", pattern)
    if len(fields := parts[1::2]) > len(set(fields)):
        raise InputError(f"{pattern!r} repeats a field.")
    # MLflow allows no @ in a key, so verl spells it out there.
    parts[::2] = [re.escape(text).replace("@", "(?:@|_at_)") for text in parts[::2]]
    parts[1::2] = [f"(?P<{f}>{'.+' if f == 'dataset' else '[^/]+'})" for f in fields]
    return re.compile("".join(parts))


def load(own: OwnKeys | None = None) -> Vocabulary:
    """The built-in vocabulary, after the user's own entries if there are any."""
    if own is None:
        return _built_in()
    if not isinstance(own, str | os.PathLike | Mapping):
        raise InputError(
            f"vocabulary={own!r} must be the path of a TOML file, or a dict such as "
            "{'reward': 'points'}."
        )
    try:
        if isinstance(own, Mapping):
            return _parse({"format": FORMAT, "trainers": {NAMED: own}}, _built_in())
        text = Path(own).expanduser().read_text(encoding="utf-8-sig")
        return _parse(tomllib.loads(text), _built_in())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot use the vocabulary {own}: {cause}") from error


@cache
def _built_in() -> Vocabulary:
    text = Path(__file__).with_name("trainers.toml").read_text(encoding="utf-8")
    return _parse(tomllib.loads(text), Vocabulary(()))


def _parse(table: dict[str, Any], rest: Vocabulary) -> Vocabulary:
    """A file's vocabulary, followed by another."""
    _check(table, ("format", "prefixes", "ignore", "trainers"), "setting")
    if table.get("format") != FORMAT:
        raise InputError(f"It must start with `format = {FORMAT}`.")
    trainers, entries = table.get("trainers", {}), []
    for name, roles in trainers.items() if isinstance(trainers, dict) else [("", None)]:
        if not isinstance(roles, Mapping):
            raise InputError("Put the roles under a heading such as [trainers.mine].")
        _check(roles, ROLES, "role")
        for role, given in roles.items():
            items = given if isinstance(given, list | tuple) else [given]
            entries += [_entry(name, role, item) for item in items]
    prefixes, ignore = _strings(table, "prefixes"), _strings(table, "ignore")
    both = [replace(e, ignore=(*ignore, *e.ignore)) for e in (*entries, *rest.entries)]
    return Vocabulary(tuple(both), prefixes + rest.prefixes, ignore + rest.ignore)


def _entry(trainer: str, role: str, item: Any) -> Entry:
    fields = item if isinstance(item, dict) else {"key": item}
    texts = {name: fields[name] for name in fields if name not in ("needs", "ignore")}
    _check(texts, ("key", "label", "transform"), "field of a key")
    if "key" not in texts or not all(isinstance(text, str) for text in texts.values()):
        raise InputError(f'Give {role} as "a/b" or {{ key = "a/b" }}, not {item!r}.')
    _check(filter(None, [texts.get("transform")]), TRANSFORMS, "transform")
    if "{" in texts["key"]:  # Compiling every plain key too would slow each start.
        _key_pattern(texts["key"])
    needs, ignore = _strings(fields, "needs"), _strings(fields, "ignore")
    return Entry(trainer, role, needs=needs, ignore=ignore, **texts)


def _strings(table: dict[str, Any], name: str) -> tuple[str, ...]:
    value = table.get(name, [])
    if not isinstance(value, list) or not all(isinstance(v, str) for v in value):
        raise InputError(f"{name} must be a list of strings, not {value!r}.")
    return tuple(value)


def pick(meanings: Iterable[Meaning], *roles: str) -> list[Meaning]:
    """The meanings in some roles, without second spellings of the same thing."""
    by_role = grouped(meanings, lambda meaning: meaning.role)
    chosen = (meaning for role in roles for meaning in by_role.get(role, ()))
    return [same[0] for same in grouped(chosen, lambda m: (m.name, m.dataset)).values()]


def readable(name: str) -> str:
    """A label for a name from code: "correctness_reward_func" is "Correctness"."""
    words = [word for word in re.split(r"[\s_]+", name) if word]
    while len(words) > 1 and words[-1].lower() in ("reward", "func", "function", "fn"):
        words.pop()
    if len(words) > 1 and words[0].lower() == "reward":
        words.pop(0)
    acronyms = ("kl", "xml", "json", "sql", "llm", "rm", "f1", "em", "bleu")
    text = " ".join(word.upper() if word in acronyms else word for word in words)
    return text[:1].upper() + text[1:] or name


def reward_components(keys: Sequence[str]) -> dict[str, str]:
    """The keys that a trainer logs as terms of the reward, each with a label."""
    known = [meaning for meaning in load().explain(keys) if not meaning.guessed]
    return component_labels(pick(known, *COMPONENTS))


def component_labels(terms: Sequence[Meaning]) -> dict[str, str]:
    """Label each term, with as much of its key as it takes to tell it apart."""
    labels = {term.key: term.label for term in terms}
    if len({term.dataset for term in terms}) > 1:
        labels |= {t.key: f"{t.label} ({t.dataset})" for t in terms if t.dataset}
    uses = Counter(labels.values())
    return {key: label if uses[label] == 1 else key for key, label in labels.items()}
