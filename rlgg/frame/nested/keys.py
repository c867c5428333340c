"""What the keys of nested data say: a seed, a step, a metric, a method, a setting."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .. import names
from ..categories import as_label
from ..cells.records import flatten, is_sequence
from ..secrets import is_secret

Node = dict[str, Any]


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()), re.IGNORECASE)


SEED = re.compile(r"(?:seed|run|rep|repeat|trial|fold|s)[-_= ]?([0-9]{1,20})", re.I)
CONFIG = _any_of(r"configs? cfg args \w*params \w*parameters settings meta\w*")
CURVE = re.compile("curve|history|per_episode", re.IGNORECASE)
# Keys that only hold the rest.
WRAPPER = _any_of("results? data runs? (per_)?seeds? trials? curves? histor.* logs?")
# Keys that hold a part of one run.
PART = _any_of(
    r"train(ing)? eval(uation)? val(id|idation)? test dev actor critic generator "
    r"discriminator (agent|player|layer)[-_]?\d+"
)

_RESULTS = _any_of(
    "(ep)?(rewards?|returns?|rews?) scores? acc(s|uracy|uracies)? success(es)? wins? "
    "rates?"
)
_METRICS = _any_of(
    "loss(es)? len lengths? errors? costs? regrets? entrop(y|ies) kl norms? values? "
    "ys? epsilons? perplexity ppl f1 auc mse"
)
_SUFFIX = re.compile(r"[_ ](per[_ ]\w+|history|list|curves?|all|mean|avg|std)$", re.I)
_AROUND_STEPS = re.compile("(?i)^(all|millions?|thousands?)_|_(per_run|per_seed|list)$")
_METHODS = _any_of(
    r"[a-z]{0,2}(ppo|sac|dqn|ddpg|td3|a2c) trpo a3c grpo dapo dpo rloo reinforce sarsa "
    r"qmix vdn coma [ic]ql rainbow impala dreamer.* (td)?mpc\d? drq.*"
)
_OF_SEEDS = _any_of(".*(per|by)_(seed|run) seeds? runs trials")
_ASSIGNMENT = re.compile(r"([A-Za-z_]+)=[^=,]+")
_COUNT = re.compile(r"[0-9]+(\.0|[kK]|e\+?[0-9]+)?")


def _last_word(key: str) -> str:
    return names.last_word(_SUFFIX.sub("", key))


def is_result(key: str) -> bool:
    """Whether a key is named like what episodes or samples are scored by."""
    return bool(_RESULTS.fullmatch(_last_word(key))) and "hist_" not in key


def is_metric(key: str) -> bool:
    """Whether a key is named like something measured, and not like a run."""
    return is_result(key) or bool(_METRICS.fullmatch(_last_word(key)))


def is_axis(key: str) -> bool:
    """Whether a key is named like steps: "epoch", "million_steps", "steps_per_run"."""
    bare = _AROUND_STEPS.sub("", key)
    return names.is_step_name(bare) or names.leaf(bare) in ("x", "xs", "episodes")


def is_own_step(key: str) -> bool:
    """Whether a single number is its record's step, and not a budget or a length."""
    return names.is_step_name(key) and not key.endswith("s")


def is_of_settings(key: str) -> bool:
    """Whether a joined key lies under one such as "config"."""
    return any(map(CONFIG.fullmatch, key.split("/")[:-1]))


def config_among(values: dict[str, Any], asked: Collection[str]) -> dict[str, Any]:
    """The single values that may tell runs apart, as a final score must not."""
    ends = tuple(f".{name}".replace("/", ".") for name in asked)
    return {
        key: value
        for key, value in values.items()
        if f".{key}".replace("/", ".").endswith(ends)
        or (is_of_settings(key) and not key.startswith("meta"))
        or names.is_setting_name(key)
        or is_identifier(names.leaf(key), value)
    }


def scope(key: str) -> tuple[str, ...]:
    """What a curve shares with its own steps: "eval" for "eval_loss" or "eval/loss"."""
    *parents, leaf = key.split("/")
    return (*parents, *filter(PART.fullmatch, names.words(leaf)))


def is_identifier(key: str, value: Any) -> bool:
    """Whether a single value says which run this is, as `algo` and `seed` do."""
    if isinstance(value, str):
        named = names.names_runs(key) or names.folded(key) in ("label", "tag", "legend")
        return named and not is_secret(key, value)
    return isinstance(value, int | float) and names.numbers_runs(key)


def is_score(key: str) -> bool:
    """Whether a problem's number is measured, and is not its id or a counter."""
    is_id = names.is_bookkeeping(key) or names.names_samples(key)
    return not is_id and _last_word(key) not in names.ANSWERS


def is_scored_problem(record: Iterable[Any]) -> bool:
    """Whether keys are a problem's with its score or answer, or a bare verdict's."""
    keys = list(map(str, record))
    last_words = set(map(_last_word, keys))
    has_verdict = not last_words.isdisjoint(names.VERDICTS)
    if names.problem_column(keys):
        return has_verdict or "match" in last_words or any(map(is_result, keys))
    has_answer = "id" in last_words and not last_words.isdisjoint(names.ANSWERS)
    return (has_verdict or has_answer) and not any(map(is_axis, keys))


def is_task(key: str) -> bool:
    """Whether a key is an environment's id."""
    return bool(re.fullmatch(".+-v[0-9]+", key))


def is_method(key: str) -> bool:
    """Whether a key has the name of a well-known algorithm in it."""
    return any(map(_METHODS.fullmatch, re.split(r"[\W_]+", key)))


def name_of_level(level: Collection[str]) -> str:
    """What some keys tell apart, which is "lr" for "lr=0.1" and "lr=0.2"."""
    assigned = {found and found[1] for found in map(_ASSIGNMENT.fullmatch, level)}
    if len(assigned) == 1 and (name := assigned.pop()):
        return name
    other = "task" if all(map(is_task, level)) else "variant"
    return "method" if any(map(is_method, level)) else other


def is_list(value: Any) -> bool:
    """Whether a value is a list or an array, and can be gone through again."""
    return is_sequence(value) and hasattr(value, "__len__")


def is_vector(value: Any) -> bool:
    """Whether a value is a list of single values."""
    return is_list(value) and is_single(next(iter(value), None))


def is_single(value: Any) -> bool:
    """Whether a value is neither a list nor a dict."""
    return not (is_sequence(value) or isinstance(value, Mapping))


def by_rows(node: Node) -> Node:
    """pandas' {column: {row: cell}} as {row: {column: cell}}; any other as it is."""
    for column in node.values():
        cells = column.items() if isinstance(column, Mapping) else ()
        if not (cells and all(str(row).isdigit() and is_single(v) for row, v in cells)):
            return node
    index = dict.fromkeys(row for column in node.values() for row in column)
    return {as_label(row): {k: c.get(row) for k, c in node.items()} for row in index}


def records_in(node: Node) -> list[Any]:
    """The rows of pandas' "split" form, or of a dict of scored problems."""
    rows: Any = node.get("data")
    if "columns" in node and is_list(rows) and {*map(type, rows)} == {list}:
        return [dict(zip(node["columns"], row, strict=False)) for row in rows]
    for record in node.values():
        if not (isinstance(record, Mapping) and is_scored_problem(record)):
            return []
        # {"ppo": {"correct": 80}, "sac": {"correct": 70}} counts problems.
        is_marked = any(isinstance(cell, bool) for cell in record.values())
        if not (is_marked or names.problem_column(map(str, record))):
            return []
    return [{"problem_id": key, **node[key]} for key in node if len(node) > 1]


def steps_in(node: Node, in_memory: bool) -> tuple[str, dict[str, float]]:
    """The word and the steps of keys such as "step_3" or "100", if most are so."""
    spelled = {key: at for key in node if (at := names.spelled_step(key))}
    steps = {key: at for key, at in spelled.items() if names.is_step_name(at[0])}
    if not steps and all(map(_COUNT.fullmatch, node)):
        # The longer side is the steps: {"0": [...], "1": [...]} is two runs.
        most = 0 if in_memory and not names.steps_in_header(node) else len(node)
        for key, value in flatten(node).items():
            if is_list(value) and (len(value) > most or is_axis(key) or _is_log(value)):
                return "", {}
        steps = spelled
    if not steps or 2 * len(steps) < len(node):
        return "", {}
    word = next(iter(steps.values()))[0].strip("-_= ")
    return word, {key: at for key, (_, at) in steps.items()}


def _is_log(items: Any) -> bool:
    first = next(iter(items), None)
    return isinstance(first, Mapping) and not is_scored_problem(first)


def step_records(node: Node, word: str, steps: dict[str, float]) -> list[Node]:
    """A record for each key. "step_3" only numbers one that has a step of its own."""
    rows: list[Any] = [node[k] if isinstance(node[k], Mapping) else {} for k in steps]
    first = map(str, rows[0])
    own = [k for k in first if is_own_step(k) or names.folded(k) in names.TRAINER_STEPS]
    is_index = own and not (word or names.steps_in_header(node))  # As pandas writes it.
    if is_index or (word in ("", "step") and "step" in " ".join(own).lower()):
        return rows
    pairs = zip(steps.values(), rows, strict=True)
    return [{word or "step": step, **row} for step, row in pairs]


def seeds_in(node: Node) -> dict[str, str]:
    """The number of each key that is a seed: "seed_0", "run3", or "7" over curves."""
    is_numbered = all(map(str.isdigit, node)) and not names.steps_in_header(node)
    if is_numbered and any(map(is_list, flatten(node).values())):
        return {key: key for key in node}
    return {key: seed[1] for key in node if (seed := SEED.fullmatch(key))}


def with_seeds_named(node: Node) -> Node:
    """A dict whose lists and dicts of seeds have keys such as "seed=0".

    Those are the lists that a list "seeds" fits, and what is under "per_seed".
    """
    seeds: Any = node.get("seeds")
    are_named = is_vector(seeds) and all(str(seed).isdigit() for seed in seeds)
    labels = list(dict.fromkeys(f"seed={seed}" for seed in seeds)) if are_named else []
    steps = {len(v) for key, v in node.items() if is_vector(v) and is_axis(key)}
    named = dict(node)
    for key, value in node.items():
        rows = list(value) if labels and is_list(value) else []
        if len(rows) != len(labels) and all(map(is_vector, rows)):
            rows = [*zip(*rows, strict=True)] if len({*map(len, rows)}) == 1 else []
        is_curve = is_vector(value) and len(value) in steps
        fits = rows and len(rows) == len(labels)
        if fits and not (is_curve or names.SETTING_LIST.fullmatch(key)):
            named[key] = dict(zip(labels, rows, strict=True))
            named.pop("seeds", None)
        elif _OF_SEEDS.fullmatch(key) and isinstance(value, Mapping):
            seeded = (f"seed={k}" if str(k).isdigit() else k for k in value)
            named[key] = dict(zip(seeded, value.values(), strict=True))
        elif _OF_SEEDS.fullmatch(key) and is_vector(value) and "per" in key:
            named[key] = {f"seed={place}": cell for place, cell in enumerate(value)}
    return named
