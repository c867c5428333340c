"""Which keys of the runs' configs become columns, and what each is called."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import listed
from .. import names
from ..categories import as_label
from ..decisions import IDENTIFIER, LEFT_OUT, Decision, record
from ..schema import label_numbers
from ..secrets import is_secret
from .groups import kind_of
from .tokens import STAMP, Column, follows

Config = Mapping[str, Any]

_NONE = "None"
_WORDS = {"true": "True", "false": "False", "null": _NONE, "none": _NONE, "~": _NONE}
_LONGEST = 60  # A longer value is no label for a legend.
_MOST_COLUMNS = 12  # Past these, a key is added only if it splits a group.

# Keys that say where, when and how a run was recorded, as words joined by "_": by any
# of their words, by their last, and by the whole.
_BOOKKEEPING = re.compile(
    r"(^|_)(wandb|tensorboard|mlflow|comet|neptune|hydra|slurm|git|logger|logging|host"
    r"|hostname|devices?|gpus?|cuda|verbose|verbosity|render|video|resume|save|saving"
    r"|print|log(?!_(std|alpha|prob|sigma|var|scale))"
    r"|(eval|evaluation|test|val|validation|checkpoint|ckpt|snapshot|report|plot)"
    r"_(\w+_)?(interval|freq|frequency|every|period|steps|n?episodes?))(_|$)"
    r"|(^|_)(port|pid|notes?|comments?|description|desc|command|cmd|argv|uu?id|commit"
    r"|timestamp|date|datetime|url|uri|ip|addr|address|user|username|overwrite|cwd|job"
    r"|(local|global|node)_rank|(start|end|wall|train|training|total|run)_time|t_start"
    r"|(created|started|finished)(_at)?|unique_token"
    r"|(run|job|trial|exp|experiment|sweep|process|worker)_(id|idx|index))$"
    r"|^(time|id|hash|track|elapsed|duration|runtime"
    r"|(machine|node|server|cluster|partition|entity|project)(_name)?)$"
)
_RUN_NAME = re.compile(
    r"((run|exp|experiment|job|trial)_?)?(name|tag|label|prefix|suffix|group)"
    r"|exp|run|experiment"
)
_PLACE = re.compile(r"(dir|directory|path|folder|file|filename|root|output|out)s?$")
_FOLDER = re.compile(r"(dir|directory|folder|root|out|model_path)s?$|output|result")
_INPUT = re.compile(r"model|data|env|pretrained|teacher|expert|demo|prompt")
_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")  # "Qwen/Qwen3-8B", "ALE/Pong-v5".
_OPAQUE = re.compile(r"(?=[^\W_]{20})(?:[a-zA-Z]{1,20}\d{1,9}){4}")  # A key or an id.
_FOLLOW = "they follow from other columns"
_NAMES, _PATHS, _PROSE = "they name the run", "they are paths", "they are free text"


class Settings(NamedTuple):
    """What the configs say of each run.

    `hints` holds what is no column but may tell runs apart, as a part of their names.
    """

    seeds: Column
    columns: dict[str, Column]
    hints: list[Column]


def find_settings(configs: Sequence[Config], given: Mapping[str, Column]) -> Settings:
    """The keys whose values vary, and that add to the columns already given."""
    varying = _varying(configs)
    keys = sorted(filter(_is_seed, set().union(*configs)), key=lambda k: (len(k), k))
    seeds = max((column_of(configs, k) for k in keys), key=_distinct, default=[])
    # -1 and None ask for a random seed.
    seeds = [s if s and s.isdigit() else None for s in seeds] or [None] * len(configs)
    by_reason: dict[str, dict[str, Column]] = defaultdict(dict)
    for key, values in varying.items():
        if not (key in keys and follows(values, seeds)):
            by_reason[_why_no_setting(key, values)][key] = values
    candidates = by_reason.pop("", {})
    kept = _independent(candidates, given)
    by_reason[_FOLLOW] = {k: v for k, v in candidates.items() if k not in kept}

    named = by_reason[_NAMES].values()
    hints = [[None if value == _NONE else value for value in own] for own in named]
    # Runs with other data or prompts differ, though these are no columns.
    rows = list(zip(*kept.values(), strict=True)) or [()] * len(configs)
    for key, values in (by_reason[_PATHS] | by_reason[_PROSE]).items():
        if not (_is_output(key, values) or follows(values, rows)):
            hints.append(_stand_ins(key, values, key in by_reason[_PATHS]))
    for why, lost in by_reason.items():
        what = f"the configs' {listed(lost, most=5)}"
        record([("", Decision(LEFT_OUT, what, why, "config="))] if lost else [])
    return Settings(seeds, _named(kept, given), hints)


def _varying(configs: Sequence[Config]) -> dict[str, Column]:
    keys: dict[str, Any] = {}
    constant = dict(next(filter(None, configs), {}))
    for config in filter(None, configs):
        keys |= config
        if not constant.items() <= config.items():
            constant = {k: v for k, v in constant.items() if (k, v) in config.items()}
    columns = {key: column_of(configs, key) for key in keys if key not in constant}
    return {key: values for key, values in columns.items() if _distinct(values) > 1}


def _distinct(values: Column) -> int:
    return len({*values} - {None})


def _named(columns: Mapping[str, Column], given: Collection[str]) -> dict[str, Column]:
    """The columns under their keys' last parts, where those are free and unique."""
    counts = Counter(map(_short_name, columns))
    found = {}
    for key, values in columns.items():
        dotted = key.replace("/", ".")
        name = dotted if counts[_short_name(key)] > 1 else _short_name(key)
        # Under its own name, `stage` or `repeat` would not be taken for a setting.
        is_plain = kind_of(name) not in ("seed", None) and not names.names_samples(name)
        if name in {*given, "seed"} or not (is_plain or _is_seed(key)):
            name = f"config.{key}" if dotted == name else dotted
        found[name] = values
        why = f"the configs differ in {key!r}"
        record([("", Decision(IDENTIFIER, f"{name!r} is found", why, "color="))])
    return found


def column_of(configs: Sequence[Config], key: str) -> Column:
    """A key's value in each config as text, the same for `1e-4` and `0.0001`."""
    texts = [str(config.get(key)) if config else None for config in configs]
    examples = dict(zip(texts, configs, strict=True))
    labels = {text: _label(c.get(key)) if c else None for text, c in examples.items()}
    return [labels[text] for text in texts]


def _label(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = list(map(_label, value))
        return items[0] if len(items) == 1 else f"[{', '.join(items)}]"
    text = re.sub(r" at 0x[0-9a-f]+", "", as_label(value))  # An object's address.
    # As a number, the model "3.10" would be the model "3.1".
    if label_numbers([text]) and re.search(r"[eE]|\.0*$|^0\.", text):
        return as_label(float(text))
    return _WORDS.get(text.casefold()) or text or _NONE


def _is_seed(key: str) -> bool:
    """Fewer names pass than in a table: here `repeat` counts frames."""
    name = _short_name(key)
    return kind_of(name) == "seed" and bool(re.search("(?i)seed|^(trial|fold)$", name))


def _snake(key: str) -> str:
    return "_".join(names.words(key))


def _why_no_setting(key: str, values: Column) -> str:
    """Why a key must not become a column, if it must not."""
    name, texts = _snake(key), {value for value in values if value and value != _NONE}
    longest, are_numbers = max(map(len, texts)), bool(label_numbers(texts))
    if any(is_secret(part, text) for part in key.split("/") for text in texts):
        return "they may hold a secret"
    is_private = key.startswith("_") and not re.search("target|name_or", key)
    are_ids = all(STAMP.fullmatch(text) or _OPAQUE.search(text) for text in texts)
    if is_private or are_ids or _BOOKKEEPING.search(name):
        return "they say where, when or how a run was logged"
    if _RUN_NAME.fullmatch(name):
        return _NAMES
    is_place = _PLACE.search(name) and "name_or" not in name and not are_numbers
    on_hub = _INPUT.search(name) and all(map(_HUB_ID.fullmatch, texts))
    if is_place or (re.search(r"[/\\]", "".join(texts)) and not on_hub):
        return _PATHS
    if longest > _LONGEST or any(t.count(" ") > 3 + t.count(",") for t in texts):
        return _PROSE
    is_measure = names.is_metric_name(name) or re.search("best|final|time$", name)
    # A sentence is what a log printed once: "Time to load the model".
    if (is_measure and are_numbers and longest > 6) or key.count(" ") > 2:
        return "they are results"
    return ""


def _is_output(key: str, values: Column) -> bool:
    """A path that each run has to itself is where it wrote, and so are most folders."""
    name, texts = _snake(key), list(filter(None, values))
    signs = len({*texts}) == len(texts), _FOLDER.search(name)
    return all(signs) if _INPUT.search(name) else any(signs)


def _stand_ins(key: str, values: Column, are_paths: bool) -> Column:
    """Paths by their last part if that tells them apart, or else as "prompt#1"."""
    ends = {text: re.split(r"[/\\]", text.rstrip("/"))[-1] for text in values if text}
    if not are_paths or len({*ends.values()}) < len(ends):
        ends = {text: f"{_short_name(key)}#{i + 1}" for i, text in enumerate(ends)}
    return [value and ends[value] for value in values]


def _independent(
    columns: Mapping[str, Column], given: Mapping[str, Column]
) -> dict[str, Column]:
    """The keys that follow from no other, with tasks and methods preferred."""

    def merits(key: str) -> tuple[bool, bool, bool]:
        name, are_numbers = _short_name(key), label_numbers(filter(None, columns[key]))
        is_method = names.names_runs(name) and not are_numbers
        return kind_of(name) == "task", is_method, names.is_setting_name(name)

    kept: dict[str, Column] = {}
    known: list[Sequence[Any]] = [v for n, v in given.items() if kind_of(n) != "seed"]
    for key in sorted(columns, key=lambda k: (merits(k), -k.count("/")), reverse=True):
        others = known
        if len(kept) >= _MOST_COLUMNS:
            others = [list(zip(*known, strict=True))]
        elif any(merits(key)):
            # In a random search, everything follows from a rate that is never repeated.
            others = [own for own in known if len({*own}) < max(len(own), 4)]
        if not any(follows(columns[key], other) for other in others):
            kept[key] = columns[key]
            known += [] if _is_seed(key) else [columns[key]]
    return kept


def _short_name(key: str) -> str:
    """A key's last part, or the one before a part like "name": `env/name` is `env`."""
    *above, last = re.split(r"[/.]", key)
    is_generic = last.strip("_") in ("name", "id", "type", "target", "class", "enabled")
    return (above[-1] if above and is_generic else last) or key
