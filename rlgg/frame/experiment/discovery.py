"""Find the seed, the task and the settings that the user did not name.

Runs are pooled only where their names and their configs both agree.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress
from operator import add

import numpy as np

from ...errors import InputError, listed, warn
from ..categories import grouped
from ..cells.numbers import parse_number
from ..decisions import IDENTIFIER, LEFT_OUT, Decision, record
from ..names import words
from ..patterns import Pattern
from ..runs import Points, Run
from . import tokens
from .groups import Kind, kind_of
from .settings import Settings, find_settings
from .tokens import GAP, TOKEN, Column, Token, follows, most, short_labels, tokens_of

Columns = dict[str, Column]
Row = tuple[str | None, ...]

_LONGEST_VARIANT = 40  # Beyond this, the config's own values make the better label.
_LONGEST_NAME = 1000  # A longer one is prose, and its run is kept apart unread.
_FLOAT32 = 1e-5  # Event files round to this.
_MOST_TRIES = 20  # With more runs of one seed than this, they are no copies.
_ASSIGNMENT = re.compile(
    r"(?<![^/,_\0])([A-Za-z][\w.]*?)=([^/,=\0]+?)(?=[/,\0]|_?$|_\0|_\w+=)"
)
_WHY = {
    "task": "the names hold an environment's id or a known task",
    "variant": "the names differ in this, less their seeds, tasks, times and ids",
    "condition": "a second level of folders differs in this",
    "seed": "the names or the configs hold a seed",
    "trial": "the names hold another seed",
    "repeat": "runs with no seed are alike in name and config",
}


@dataclass
class Evidence:
    """What is known of a run beside its labels and its config.

    `name` is its whole path or name, and `configured` says that it has a config of its
    own. `apart` is a name that it must keep, because its config could not be read.
    """

    run: Run
    name: str
    configured: bool = False
    apart: str = ""


def add_name_fields(runs: Sequence[Run], names: str | None) -> None:
    """Label runs with the fields that the pattern `names=` finds in their names."""
    if names is None:
        return
    if not isinstance(names, str) or not (pattern := Pattern(names, deep=True)).fields:
        raise InputError(f"names={names!r} needs a field, as in '{{algo}}_s{{seed}}'.")
    if not runs:
        raise InputError("A stored frame is read as it is. Give names= to rl.tidy.")
    unfit = [run.name for run in runs if not pattern.fits(run.name)]
    if len(unfit) == len(runs):
        raise InputError(
            f"No run's name fits names={names!r}, which must match all of a name. They "
            f"are {listed(unfit, most=3)}."
        )
    if unfit:
        warn(f"names={names!r} does not fit {listed(unfit, 3)}, which lack its fields.")
    for run in runs:
        run.labels |= pattern.match(run.name) or {}


def describe_runs(evidence: Sequence[Evidence]) -> None:
    """Add what tells the runs apart to their labels, and merge copies of one run."""
    runs = [own.run for own in evidence]
    if len(runs) < 2:
        return
    labels = dict.fromkeys(name for run in runs for name in run.labels)
    given = {name: [run.labels.get(name) for run in runs] for name in labels}
    for name in (name for name in labels if kind_of(name) != "seed"):
        if most([tokens.NAMED_SEED.search(value or "") for value in given[name]]):
            del given[name]  # "ppo_seed1" is taken apart like any name.
    settings = find_settings([run.config for run in runs], given)
    found = _from_names(evidence, given, settings)
    groups = _rows(given | found, len(runs), "task", "setting")
    seeds = _rows(given | found, len(runs), "seed")
    for tries in grouped(range(len(runs)), lambda i: (groups[i], seeds[i])).values():
        if len(tries) <= _MOST_TRIES:
            _merge_copies([runs[i] for i in tries], any(seeds[tries[0]]))
    if not any(settings.seeds):
        found["repeat"] = _repeats(evidence, groups, seeds)

    taken = {name for run in runs for p in run.metrics.values() for name in p.extra}
    found = {n: v for n, v in found.items() if len({*v}) > 1 and n not in taken}
    if not given and found == {"variant": [run.name for run in runs]}:
        return
    for name, values in found.items():
        for run, value in zip(runs, values, strict=True):
            if value is not None:
                run.labels.setdefault(name, value)
        if name not in settings.columns and name not in given:
            why = _WHY.get(name.removeprefix("other_"), "the names set it")
            record([("", Decision(IDENTIFIER, f"{name!r} is found", why, "names="))])


def _from_names(
    evidence: Sequence[Evidence], given: Columns, settings: Settings
) -> Columns:
    """The configs' columns, with the task, variant and seed that the names add."""
    size, configured = len(evidence), [own.configured for own in evidence]
    names = [_without_labels(own, given) for own in evidence]
    for hints in settings.hints:  # They go first, as a seed is looked for at the end.
        pairs = zip(hints, names, strict=True)
        names = [f"{h}/{name}" if h and h not in name else name for h, name in pairs]
    names = [n if len(n) <= _LONGEST_NAME else f"long{i}x" for i, n in enumerate(names)]
    named, names = tokens.take_named_seeds(names)
    names = tokens.without_stamps(names, configured)
    logged = ["-".join(filter(None, row)) or None for row in _rows(given, size, "seed")]
    seeds = [a or b for a, b in zip(named, logged, strict=True)]
    if len({*seeds}) < 2 < len({*settings.seeds, None}):
        seeds = settings.seeds
    seeds = [a or b for a, b in zip(seeds, settings.seeds, strict=True)]

    columns = dict(settings.columns)
    names = _take_assignments(names, given, columns)
    tasks, names = tokens.take_tasks(names)
    if not follows(tasks, _rows(given | columns, size, "task")):
        columns = {_free("task", given | columns): tasks, **columns}
    names = tokens.without_starts(names, seeds)
    seeds, names = tokens.take_bare_seeds(names, seeds, tasks, configured)
    # Beside "dqn_seed1" and "dqn_seed2", a plain "dqn" may be a pilot or their mean.
    seeded = {(*TOKEN.findall(name),) for name in compress(names, seeds)}
    for i, name in enumerate(names):
        if not (seeds[i] or configured[i]) and (*TOKEN.findall(name),) in seeded:
            names[i] += "_unseeded"
    for name, values in _variants(evidence, names, given, columns).items():
        columns[_free(name, given | columns)] = values
    if seeds != logged:
        columns["seed" if None in given.get("seed", [None]) else "trial"] = seeds
    return columns


def _without_labels(own: Evidence, given: Collection[str]) -> str:
    """A run's name less its numbered labels, and its metric if it is named for that."""
    name = own.name
    for column, value in own.run.labels.items():
        if column not in given:
            name = name if value in name else f"{value}/{name}"
        elif value[-1:].isdigit() and kind_of(column):
            places = [*_spelling(value, column).finditer(name)][::-1]
            longest = max(places, key=lambda place: len(place[0]), default=None)
            name = tokens.cut(longest) if longest else name
    if len(own.run.metrics) == 1:
        name = _spelling(next(iter(own.run.metrics))).sub(GAP, name)
    return name


@lru_cache(maxsize=4096)
def _spelling(value: str, column: str = "") -> re.Pattern[str]:
    """How a name may spell a label: "ppo", "seed=3", "seed3" or "k3"."""
    word = f"(?:{re.escape(column)}[-_=]?|[a-z]{{1,4}})?" if value[:1].isdigit() else ""
    return re.compile(tokens.START + word + re.escape(value) + tokens.END)


def _take_assignments(names: list[str], given: Columns, columns: Columns) -> list[str]:
    """Move each `lr=0.1` that most names hold to a column, unless a config has it."""
    pairs = [dict(_ASSIGNMENT.findall(name)) if "=" in name else {} for name in names]
    for key in dict.fromkeys(chain(*pairs)):
        values: Column = [own.get(key) for own in pairs]
        if most(values) and kind_of(key) and key not in given:
            if not follows(values, _rows(columns, len(names), "task", "setting")):
                columns[_free(key, columns)] = values
            named = zip(names, values, strict=True)
            names = [name.replace(f"{key}={value}", GAP) for name, value in named]
    return names


def _variants(
    evidence: Sequence[Evidence], names: list[str], given: Columns, columns: Columns
) -> Columns:
    """What is left of the names, if it says more than the other columns do."""
    size, keys = len(names), frozenset(chain(*map(words, columns)))
    told = _rows(given, size, "task", "setting")
    fixed = list(map(add, told, _rows(columns, size, "task")))
    known = list(map(add, fixed, _rows(columns, size, "setting")))
    # Each name less what the user and the task say, and less what the configs say too.
    whole, rest = (
        [
            tokens_of(own.apart) if own.apart else _unexplained(name, values, keys)
            for own, name, values in zip(evidence, names, rows, strict=True)
        ]
        for rows in (fixed, known)
    )
    labels, longer = short_labels(rest), short_labels(whole)
    seeds = _rows(given, size, "seed")
    # Where the user's settings and seeds tell all runs apart, unique names are ids.
    are_ids = len({*labels}) == len({*zip(told, seeds, strict=True)}) == size
    if follows(labels, told) or (are_ids and len({*told}) > 1 and len({*seeds}) > 1):
        return {}
    if follows(labels, known) and not follows(known, fixed):
        # "ppo" says more than the rate that it was run with, but "lr3e-4" does not.
        plain = [(*(t.text for t in n if not t.text[-1].isdigit()),) for n in rest]
        if follows(plain, fixed) or max(map(len, labels)) > _LONGEST_VARIANT:
            return {}
    if follows(known, zip(labels, fixed, strict=True)) and follows(longer, labels):
        labels = longer  # No column of the configs will stand beside it.
    return _crossed(rest) or {"variant": list(labels)}


@lru_cache(maxsize=4096)
def _unexplained(name: str, values: Row, keys: frozenset[str]) -> list[Token]:
    """The tokens of a name, less the values of its columns and the keys before them."""
    texts = [text for value in values if value for text in TOKEN.findall(value)]
    explained = {parse_number(text) or text.casefold() for text in texts}
    kept: list[Token] = []
    for token in tokens_of(name):
        if (parse_number(token.text) or token.text.casefold()) not in explained:
            kept.append(token)
            continue
        while kept and kept[-1].text.casefold() in keys:
            kept.pop()
    return kept


def _crossed(names: Sequence[list[Token]]) -> Columns:
    """Two levels of folders as two columns, if most of their pairs were run."""
    folders = [[i for i, t in enumerate(name) if t.before == "/"] for name in names]
    if min(map(len, folders)) < 2:
        return {}
    halves = [(n[: own[1]], n[own[1] :]) for n, own in zip(names, folders, strict=True)]
    levels = map(short_labels, zip(*halves, strict=True))
    more, fewer = sorted(levels, key=lambda labels: -len({*labels}))
    share = len({*zip(more, fewer, strict=True)}) / len({*more}) / len({*fewer})
    is_crossed = len({*fewer}) > 1 and share >= 0.75
    return {"variant": [*more], "condition": [*fewer]} if is_crossed else {}


def _merge_copies(tries: list[Run], has_seed: bool) -> None:
    """Empty each log into one that it repeats, as SB3's evaluations do its events."""
    tries.sort(key=lambda run: -sum(map(len, run.metrics.values())))
    for i, run in enumerate(tries):
        if hosts := [host for host in tries[:i] if _is_copy(run, host, has_seed)]:
            # Of several tries, the one that shares most metrics wrote this log.
            host = max(hosts, key=lambda host: len(host.metrics.keys() & run.metrics))
            for key, points in run.metrics.items():
                if len(points) > len(host.metrics.get(key, ())):
                    host.metrics[key] = points
            run.metrics = {}
            why = "it is the same run as another of its seed, which has its points"
            record([(run.name, Decision(LEFT_OUT, "the run", why, "read it alone"))])


def _is_copy(run: Run, host: Run, has_seed: bool) -> bool:
    """Whether two logs agree wherever they overlap."""
    pairs = [(p, host.metrics[k]) for k, p in run.metrics.items() if k in host.metrics]
    if not host.metrics or not all(_agree(*pair) for pair in pairs):
        return False
    # Two runs that never leave zero agree too.
    return has_seed or any(len(np.unique(one.value)) > 2 for one, _ in pairs)


def _agree(one: Points, other: Points) -> bool:
    size = min(len(one), len(other))
    return np.array_equal(one.step[:size], other.step[:size]) and np.allclose(
        one.value[:size], other.value[:size], _FLOAT32, 0, equal_nan=True
    )


def _repeats(
    evidence: Sequence[Evidence], groups: list[Row], seeds: list[Row]
) -> Column:
    """Number the runs that have no seed, if their configs agree or groups are even.

    Otherwise they may be one try after another, with something changed between. So may
    those of a group that is much larger than most.
    """
    unseeded = [i for i, seed in enumerate(seeds) if not any(seed)]
    unseeded = [i for i in unseeded if evidence[i].run.metrics]
    sizes = Counter(groups[i] for i in unseeded)
    usual, count = (Counter(sizes.values()).most_common(1) or [(0, 0)])[0]
    is_even = count > 1 and count >= (len(sizes) * 2 / 3 if usual > 2 else len(sizes))
    numbers: Column = [None] * len(groups)
    counts = Counter[Row]()
    for i in unseeded:
        if (is_even and sizes[groups[i]] < 1.5 * usual) or evidence[i].configured:
            counts[groups[i]] += 1
            numbers[i] = str(counts[groups[i]])
    return numbers if max(counts.values(), default=0) > 1 else []


def _rows(columns: Mapping[str, Column], size: int, *kinds: Kind) -> list[Row]:
    """Each run's values in the columns of some kinds."""
    chosen = [values for name, values in columns.items() if kind_of(name) in kinds]
    return list(zip(*chosen, strict=True)) if chosen else [()] * size


def _free(name: str, taken: Iterable[str]) -> str:
    return f"other_{name}" if name in taken else name
