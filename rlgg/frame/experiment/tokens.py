"""What the words and numbers of runs' names say: a seed, a task, a label, or nothing.

A function that finds something in the names also gives them back with a GAP for it.
"""

from __future__ import annotations

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cache, lru_cache, reduce
from importlib.resources import files
from operator import and_
from typing import NamedTuple

from ..names import is_setting_name

Column = list[str | None]

GAP = "\0"  # Stands where something was cut out of a name.
START, END = r"(?<![^\W_])(?<!\d\.)", r"(?![^\W_]|\.\d)"  # Of a word or a number.
# A point or a sign within a number separates nothing: "lr1.5e-5", "bonus_-1".
TOKEN = re.compile(
    r"(?:[^\s_\-/.,=:\0]|(?<=\d)\.(?=\d)|(?:(?<=\de)|(?<=[_=]))-(?=\d))+"
)
# "MiniGrid-Empty-8x8-v1" and "maze-v0", but not "PPO-v2" or "reward-v2".
_ENV_ID = re.compile(
    rf"{START}(?:[A-Z]+[a-z][^\W_]*(?:-[^\W_]+){{0,6}}?-v\d+|[a-z]+-v0){END}"
)
_VERSION = re.compile(rf"[-_]v\d+{END}")
_MOST_WORDS = 4  # In a known task's name.

_YEAR, _MONTH, _DAY = r"20[1-4]\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTHS = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_MINUTE = r"(?:[01]\d|2[0-3])[-_:.h]?[0-5]\d"
_SECOND = rf"{_MINUTE}[-_:.m]?[0-5]\d(?:s|[-._](?!\d\d0000)\d{{6}}|\.\d+)?"
_DATE = (
    rf"{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}|{_YEAR}-\d\d?-\d\d?|{_DAY}[-_.]{_DAY}[-_.]{_YEAR}"
    rf"|(?:\d\d?[-_]?{_MONTHS}|{_MONTHS}[-_]?\d\d?)(?:[-_]?{_YEAR})?"
)
_EPOCH = r"1[4-9](?!\d{2}0{6})\d{8}(?:\d{3}|\.\d+)?"  # Seconds since 1970.
_STAMPS = (
    r"(?:offline-|dry)?run-\d{8}_\d{6}-[^/]+",  # W&B's folders.
    # Ray Tune's trials. Older ones end in random letters.
    r"[0-9a-f]{5}_0\d{4}(?:_\d+)?",
    rf"(?:{_DATE})_{_SECOND}[^\W_]\w{{5,7}}(?![^/])",
    rf"(?:{_DATE})(?:[-_T /.]{{0,3}}(?:{_SECOND}|{_MINUTE})(?:_?[AP]M)?Z?)?",
    # With a short year or none, only the time shows that it is a date.
    rf"(?:\d\d[-_.]?)?{_DAY}[-_.]?{_DAY}[-_T ]{{1,2}}{_SECOND}",
    rf"0[1-9]{_DAY}[-_]{_MINUTE}",
    r"[0-2]\d[-:][0-5]\d[-:][0-5]\d",
    _EPOCH,
    r"(?i:job|slurm)[-_]?(?:id)?[-_]?\d{5,12}",
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"(?=\d*[a-f])(?=[a-f]*\d)(?!\d+[be]\d*\b)[0-9a-f]{8,64}",  # Hashes.
)
STAMP = re.compile(rf"{START}(?:{'|'.join(_STAMPS)}){END}")
# What W&B, MLflow and trackio call a run that has no name: "brisk-river-12".
_MADE_UP = re.compile(r"(?<![^/])([a-z]+-[a-z]+)-(\d+)(?![^/])")
_RANDOM_ID = re.compile(r"(.*)(?:^|[-_/])([a-z0-9]{8})")
# Folders and files that hold a part of any run.
_CONTAINER = re.compile(
    r"(?<![^/])(?:(?:tb|tensorboard|eval|lightning|monitor)[-_]?logs?|tb|tensorboard"
    r"|logs?|info|wandb|events|summaries|monitor|evaluations|progress|metrics)(?![^/])"
)
# SB3 numbers each start in a folder of its own: "PPO_1", "PPO_2".
_SB3_START = re.compile(r"(?:^|/)(\w*(?:PPO|A2C|DQN|SAC|TD3|DDPG|TQC|TRPO))_\d+$")

_REPEAT = "(?<!action.)(?<!frame.)(?<!num.)(?:seed|rep|repeat|replicate|trial|fold)"
_SEED_WORD = rf"(?i:{START}(?:random|rand|rng)?[-_]?{_REPEAT}|(?<=[a-z0-9])seed)"
# CleanRL puts the seed before the time: "Hopper-v4__ppo__1__1700000000".
NAMED_SEED = re.compile(
    rf"(?:{_SEED_WORD}[-_=: ]{{0,2}}|__(?=\d+__{_EPOCH}))(\d{{1,20}})(?!\d|\.\d)"
)
# "s3", "sd3" and "3seed".
_SHORT_SEED = re.compile(
    rf"{START}(?:(?:[sS]|sd)[-_=]?|(?=\d+seed))(\d{{1,20}})(?:seed)?{END}"
)
_COUNTER = "(?P<word>(?i:run|exp|experiment|version|job|try|train))[-_ ]?"
_UNSIGNED = rf"{START}(?<!\de-)(?<![_=]-)"  # Not the 1 in "3e-1" or in "bonus_-1".
_NUMBER = re.compile(rf"{_UNSIGNED}(?:{_COUNTER})?(?P<number>\d{{1,10}}){END}")
# Beside one of these words, a number is a setting or a part: "depth_2", "3_agents".
_COUNTED = re.compile(
    "(actor|agent|bit|block|case|client|config|dim|env|epoch|episode|head|hidden"
    "|horizon|k|layer|len|length|level|model|n|node|noise|nstep|num|order|player|rank"
    "|scale|shot|size|stage|step|task|type|unit|update|v|variant|window|worker)s?"
)
_FAVOURITES = frozenset({42, 123, 1234, 12345, 1337, 3407})
_MOST_NUMBERS = 3  # How far from a name's end a bare seed is looked for.


class Token(NamedTuple):
    """A word or a number, and the separator before it."""

    before: str
    text: str


def follows(values: Iterable[Hashable], given: Iterable[Hashable]) -> bool:
    """Whether some values are the same wherever some others are."""
    seen: dict[Hashable, Hashable] = {}
    return all(seen.setdefault(g, v) == v for g, v in zip(given, values, strict=True))


def most(items: Sequence[object]) -> bool:
    """Whether at least half of some items are true."""
    return 2 * sum(map(bool, items)) >= len(items) > 0


def cut(found: re.Match[str]) -> str:
    """A name less what was found in it."""
    return found.string[: found.start()] + GAP + found.string[found.end() :]


def tokens_of(name: str) -> list[Token]:
    """The tokens of a name, less what each folder repeats of those above it."""
    found: list[Token] = []
    for folder in name.split("/"):
        gaps = ("_" if GAP in gap else gap for gap in TOKEN.split(folder)[1:])
        own = list(map(Token, ["/", *gaps], TOKEN.findall(folder)))
        seen = {token.text.casefold() for token in found}
        new = [t for t in own if t.text.casefold() not in seen]
        if new or all(t.text[0].isdigit() for t in own):  # "64/64" repeats nothing.
            new = [t for t in own if t in new or t.text[0].isdigit()]
            found += [new[0]._replace(before="/"), *new[1:]] if new else []
    return found


def short_labels(names: Sequence[Sequence[Token]]) -> list[str]:
    """Each name less what all share. Names with the same tokens get the same label."""
    keys = [tuple(token.text for token in name) for name in names]
    distinct = dict(zip(keys, names, strict=True))
    shared = reduce(and_, map(Counter, distinct))
    # "ppo" beside "ppo_rnd" keeps a word, and "64_32" beside "32_64" keeps all.
    plainest = min(distinct, key=len)
    for dropped in (shared, shared - Counter(plainest[-1:]), Counter[str]()):
        labels = {key: _label(name, dropped.copy()) for key, name in distinct.items()}
        are_distinct = len({*labels.values()}) == len(labels)
        if are_distinct and (all(labels.values()) or not plainest):
            break
    return [labels[key] or "default" for key in keys]


def _label(name: Sequence[Token], dropped: Counter[str]) -> str:
    """A name less some tokens. A setting's word stays with its number: "lr_0.1"."""
    kept: list[Token] = []
    has_number = False
    for token in reversed(name):
        dropped[token.text] -= 1
        is_own = dropped[token.text] < 0
        if is_own or (has_number and is_setting_name(token.text)):
            kept.append(token)
        has_number = is_own and token.text[-1].isdigit()
    return "".join([part for token in reversed(kept) for part in token][1:])


def take_tasks(names: Sequence[str]) -> tuple[Column, list[str]]:
    """Each name's task, and the rest of it. Tasks count only if most names have one."""
    found = [max(map(_task_in, name.split("/")), key=len) for name in names]
    if not most(found):
        return [None] * len(names), list(names)
    found = _extended(found, names)
    pairs = list(zip(found, names, strict=True))
    rests = [_spelling(task).sub(GAP, name) if task else "" for task, name in pairs]
    usual = {word for rest in rests for word in TOKEN.findall(rest)}
    for i in (i for i, (task, _) in enumerate(pairs) if not task):
        # Among "ppo_Hopper-v4" and "sac_Hopper-v4", "ppo_myenv" is on "myenv".
        own = [w for w in TOKEN.findall(names[i]) if not (w in usual or w.isdigit())]
        found[i] = "_".join(dict.fromkeys(own))
        rests[i] = TOKEN.sub(lambda w: GAP if w[0] in own else w[0], names[i])  # noqa: B023
    spellings = {_folded(task): task or None for task in reversed(found)}
    return [spellings[_folded(task)] for task in found], rests


def _extended(tasks: list[str], names: Sequence[str]) -> list[str]:
    """Take "cheetah-run-back" for a task, unless most tasks come with "back" too."""
    whole = [
        task and next(f for f in re.split("[/\0]", name) if task in f).strip("-_")
        for task, name in zip(tasks, names, strict=True)
    ]
    pairs = {(t, own.replace(t, "")) for t, own in zip(tasks, whole, strict=True) if t}
    known, extras = map(set, zip(*pairs, strict=True))
    is_sparse = 2 * len(pairs) <= len(known) * len(extras)
    return whole if is_sparse and most([(t, "") in pairs for t in known]) else tasks


def is_task(text: str) -> bool:
    """Whether text is an environment's id or a task of a known suite."""
    return bool(text) and _task_in(text) == text


@lru_cache(maxsize=4096)
def _task_in(folder: str) -> str:
    """An environment's id, or else the longest task of a known suite."""
    words = list(TOKEN.finditer(folder))
    known = [
        (first.start(), last.end())
        for i, first in enumerate(words)
        for last in words[i : i + _MOST_WORDS]
        if _folded(folder[first.start() : last.end()]) in _known_tasks()
    ]
    start, end = max(known, key=lambda span: span[1] - span[0], default=(0, 0))
    if known and (version := _VERSION.match(folder, end)):
        return folder[start : version.end()]
    return env_id[0] if (env_id := _ENV_ID.search(folder)) else folder[start:end]


@lru_cache(maxsize=1024)
def _spelling(task: str) -> re.Pattern[str]:
    """How a name may repeat its task: "hopper/nolimitHopper"."""
    words = "[-_]?".join(map(re.escape, TOKEN.findall(_VERSION.sub("", task))))
    start = "" if len(words) > 5 else START  # "ant" hides in "constant".
    return re.compile(rf"{start}{words}(?:{_VERSION.pattern}|{END})", re.IGNORECASE)


def _folded(text: str) -> str:
    return text.replace("-", "").replace("_", "").casefold()


@cache
def _known_tasks() -> frozenset[str]:
    text = (files("rlgg.frame.vocabulary") / "suites.toml").read_text()
    return frozenset(_folded(" ".join(tomllib.loads(text).values())).split())


def without_stamps(names: Sequence[str], configured: Sequence[bool]) -> list[str]:
    """Names less times and ids and, if a config speaks for them, made-up names."""
    names = [_CONTAINER.sub(GAP, STAMP.sub(GAP, name)) for name in names]
    made_up = [found for name in names for found in _MADE_UP.findall(name)[-1:]]
    # Their words and numbers seldom come twice, as in "walker-walk-1", "walker-walk-2".
    words, numbers = (len({found[i] for found in made_up}) for i in (0, 1))
    are_made_up = min(words, numbers) > max(1, min(0.8 * len(made_up), 100))
    ends = [_RANDOM_ID.fullmatch(name) for name in names]
    counts = Counter(end[2] for end in ends if end)
    # One that spells no word shows that its namesakes end in ids too: "ppo-x7f3kq2a".
    stems = {end[1] for end in ends if end and re.search(r"\d[a-z]", end[2])}
    for i, end in enumerate(ends):
        if configured[i] and end and end[1] in stems and counts[end[2]] == 1:
            names[i] = end[1]
        if configured[i] and are_made_up:
            names[i] = _MADE_UP.sub(GAP, names[i])
    return names


def take_named_seeds(names: Sequence[str]) -> tuple[Column, list[str]]:
    """The seed that each name spells out, as in "seed_3" or "s3", and the rest."""
    short = {int(n) for name in names for n in _SHORT_SEED.findall(name)}
    # "s64" and "s128" are sizes, and so is an "s8" that tells no two names apart.
    are_sizes = min(short, default=0) > 3 and all(n.bit_count() == 1 for n in short)
    stems = [STAMP.sub(GAP, name) for name in names]
    are_sizes |= follows(stems, [_SHORT_SEED.sub(GAP, stem) for stem in stems])
    seeds: Column = []
    rests = []
    for name in names:
        pattern = NAMED_SEED if are_sizes or NAMED_SEED.search(name) else _SHORT_SEED
        numbers = dict.fromkeys(str(int(n)) for n in pattern.findall(name))
        seeds.append("-".join(numbers) or None)
        rests.append(pattern.sub(GAP, name))
    return seeds, rests


def without_starts(names: Sequence[str], seeds: Column) -> list[str]:
    """Names less SB3's count of starts, where a seed says which run was started."""
    starts = {i: _SB3_START.search(names[i]) for i, seed in enumerate(seeds) if seed}
    found = {i: start for i, start in starts.items() if start}
    # The run's other logs lie outside this folder, and lack the algorithm's name.
    is_implied = follows([s[1] for s in found.values()], map(_rest, found.values()))
    ends = {i: s.start() if is_implied else s.end(1) for i, s in found.items()}
    return [name[: ends.get(i)] for i, name in enumerate(names)]


def take_bare_seeds(
    names: Sequence[str], known: Column, tasks: Column, configured: Sequence[bool]
) -> tuple[Column, list[str]]:
    """The seeds that are bare numbers, and the names less those and less counters.

    `known` has each run's seed, if anything else gave it.
    """
    numbers = [[*filter(_is_bare, _NUMBER.finditer(name))] for name in names]
    seeds, rests = list(known), list(names)
    for place in range(1, _MOST_NUMBERS + 1):
        found = {i: own[-place] for i, own in enumerate(numbers) if len(own) >= place}
        others = {i: (tasks[i], *_rest(number)) for i, number in found.items()}
        values = {i: int(number["number"]) for i, number in found.items()}
        series = defaultdict(set)  # The numbers that each name comes with.
        for i, value in values.items():
            series[others[i]].add(value)
        # SB3 ends each name with its count of starts, which is mostly 1.
        are_tries = most([own == {1} for own in series.values()])
        likely = _seeds_among([*series.values()], [*found.values()])
        likely = set() if are_tries or most(known) else likely
        are_echoes = most([str(values[i]) == known[i] for i in found])
        # A counter numbers runs. One that several seeds share names a setting.
        pairs = [(others[i], values[i]) for i in found]
        are_counters = follows([known[i] for i in found], pairs)
        are_round = _round({0, *values.values()})
        for i, number in found.items():
            own, word = series[others[i]], number["word"]
            is_seed = not known[i] and own <= likely
            is_counter = configured[i] and are_counters and (word or not are_round)
            may_count = are_tries or names[i].endswith(f"{GAP}_{number[0]}")
            may_count &= names[i][number.end() :][:1] in ("", "/")
            is_try = word == "version" or (may_count and max(own) == len(own))
            is_echo = are_echoes and str(values[i]) == known[i]
            if is_seed or is_counter or is_echo or (known[i] and is_try):
                seeds[i] = str(values[i]) if is_seed else known[i]
                rests[i] = cut(number)
        if rests != list(names):
            break
    return seeds, rests


def _rest(found: re.Match[str]) -> tuple[str, ...]:
    return tuple(TOKEN.findall(cut(found)))


def _is_bare(number: re.Match[str]) -> bool:
    """Whether no word beside a whole number explains it."""
    before = re.split(r"[/\0]", number.string[: number.start()])[-1]
    *_, first, second, word = "", "", "", *TOKEN.findall(before.casefold())
    after = re.match(r"[-_ ]([a-z]+s)(?![a-z])", number.string[number.end() :])
    # In "double_1_dueling_0", each number has its word.
    in_pairs = first.isalpha() and second[:1].isdigit() and word.isalpha()
    is_named = in_pairs or _COUNTED.fullmatch(word) or is_setting_name(word)
    is_count = after and _COUNTED.fullmatch(after[1])
    return bool(number["word"]) or not (is_named or is_count)


def _seeds_among(series: list[set[int]], numbers: list[re.Match[str]]) -> set[int]:
    """The numbers that are seeds, given those that each name comes with."""
    several = [own for own in series if len(own) > 1 and _look_like_seeds(own)]
    found = set[int]().union(*several)
    words = {number["word"].casefold() for number in numbers if number["word"]}
    if words - {"run"}:
        return set()  # "exp_1" and "version_2" differ in whatever was changed between.
    if words or any(_SB3_START.search(number.string) for number in numbers):
        # "PPO_1, PPO_2" are often one try after another, unless each name has as many.
        return found if series.count(found) == len(series) > 1 else set()
    counts = Counter(number for own in several for number in own)
    recur = sum(count > 1 for count in counts.values()) > 1
    from_zero = len(found) > 2 and found == {*range(len(found))}
    as_many = len(several) == len(series) > 1 and len({*map(len, several)}) == 1
    is_sure = recur or from_zero or found & _FAVOURITES or (as_many and min(found) > 99)
    return found if is_sure else set()


def _look_like_seeds(numbers: Collection[int]) -> bool:
    """0, 1, 2 and 17, 59, 83 do. 64, 128, 256 and 3, 5, 7 do not."""
    low, high = min(numbers), max(numbers)
    if low <= 1 and len(numbers) > 0.75 * (high - low + 1):
        return True
    in_a_row = len(numbers) == high - low + 1 > 2 and low > 9
    return in_a_row or (high > 20 and not _round(numbers))


def _round(numbers: Collection[int]) -> bool:
    """Whether these are numbers that people choose for a setting: 1, 4, 10, 64."""
    return max(numbers) > 3 and all(
        n < 3 or n % 5 == 0 or n % 8 == 0 or n in (4, 12) for n in numbers
    )
