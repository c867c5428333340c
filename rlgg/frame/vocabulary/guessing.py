"""The role of a key that no trainer's entry covers, from the words in it.

A key has a role if it names the quantity, and none of its other words makes it
something else, such as a std, a maximum, a coefficient or a time.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..names import word_set, words

_REWARD = r"(?:(?:ep)?(?:rewards?|rews?|rwd|returns?)|ep ?ret)"
_LENGTH = r"(?:len|lens|lengths?)"
_RESPONSE = r"(?:responses?|resp|completions?|gen|generated|generation|output)"
_STD = r"(?:std|stdev|stddev)"
_ADVANTAGE = r"(?:adv|advantages?)"
_REFERENCE = r"(?:ref|reference)"

# The phrases that name each quantity. The first that fits a key decides.
QUANTITIES = {
    "untrainable": r"(?:reward )?zero (?:std|var|variance|adv|advantage)(?: groups?)?",
    "advantage_std": rf"{_ADVANTAGE} {_STD}|{_STD} {_ADVANTAGE}",
    "reward_std": rf"{_REWARD} {_STD}|{_STD} {_REWARD}",
    "grad_norm": r"(?:grad(?:ient)?s? ?|g)norm(?: (?:pre|before) clip)?",
    "truncation": r"trunc|truncated|truncation",
    "kl_update": r"approx ?kl",
    "kl_reference": rf"{_REFERENCE} kl|kl (?:to )?{_REFERENCE}",
    "kl": r"kl(?: div| divergence)?(?: loss)?",
    "entropy": r"(?:token )?entropy(?: per token)?",
    "length": rf"{_RESPONSE} (?:mean |avg )?(?:(?:token )?{_LENGTH}|tokens)"
    rf"|tokens per {_RESPONSE}",
    "episode_length": rf"(?:ep|episodes?|episodic) {_LENGTH}",
    "accuracy": r"(?:answer )?(?:acc|accuracy)|success|exact match"
    r"|(?:frac|fraction|pct|percent|percentage)(?: of)? correct(?: answers| examples)?"
    r"|(?:win|solve|pass|correct) rates?|(?:battles? )?won|pass (?:at )?1",
    "reward": rf"{_REWARD}|scores?",
}
_ANY_QUANTITY = rf"\b(?:{'|'.join(QUANTITIES.values())})\b"

# Words that leave the quantity what it is.
NEUTRAL = word_set(
    """
    mean avg ave average averaged total sum summed cumulative cum running moving
    smoothed raw true task final overall all undiscounted per of the
    ep eps episode episodes episodic epoch batch step iter iteration sample last
    train training rollout rollouts env environment policy actor dist
    metrics charts stats data info log rate ratio frac fraction pct percent
    """
)
HELD_OUT = word_set("eval evaluation evaluate val valid validation test dev")
# Words that make it something else, wherever in the key they stand.
OTHER_THING = word_set(
    """
    std stdev stddev sd var variance se sem stderr ci err error
    max maximum min minimum best worst maj top low high upper lower quantile percentile
    coef coeff coefficient weight scale beta alpha lr target threshold limit
    clip clipped time times timing timer sec secs second seconds ms duration
    fps perf count counts num n hist histogram loss losses penalty bonus
    adv advantage advantages value critic baseline estimate pred predicted
    norm normalized normalised intrinsic chosen rejected margin margins diff delta
    prompt token non cost discriminator
    """
)
# Terms that are added to a task's reward, and are never the whole of it.
SHAPING = word_set("format length len kl entropy truncation shaping shaped aux")


class _Reading(NamedTuple):
    """A key as a quantity, with the words that are left in its folders and its name."""

    key: str
    role: str
    folders: list[str]
    name: list[str]


def guess_roles(
    keys: Iterable[str], taken: set[str], ignored: Callable[[str], bool]
) -> Iterator[tuple[str, str, str, str]]:
    """Keys with a role that is not `taken`, a term's name and a dataset's.

    The plainest keys come first.
    """
    readings = [r for key in keys if (r := _read(key)) and not ignored(key)]
    readings.sort(
        key=lambda r: (len(r.name), "score" in words(r.key), len(r.folders), len(r.key))
    )
    totals = [r.key for r in readings if r.role == "reward" and _could_be_total(r)]
    for key, role, folders, name in readings:
        term = dataset = ""
        if role.startswith("eval_"):
            dataset = " ".join(folders + name)
        elif name and (totals != [key] or "reward" in taken):
            if role != "reward" or "score" in words(key):
                continue
            role, term = "possible_component", "_".join(name)
        if role not in taken:
            yield key, role, term, dataset


def likely_rewards(keys: Iterable[str]) -> list[str]:
    """The keys that could be a reward, first those whose words hint at one."""
    hint = re.compile(r"rew|ret|score|acc|succ|win|won|point|fitness|correct", re.I)
    unlike = OTHER_THING | {"entropy", "kl", "grad", "length", "len", "epsilon"}
    keys = list(keys)
    possible = [key for key in keys if unlike.isdisjoint(words(key))] or keys
    return sorted(possible, key=lambda key: not hint.search(key))


def _read(key: str) -> _Reading | None:
    parts = [words(part) for part in key.split("/")]
    text = " ".join(word for part in parts for word in part)
    if not re.search(_ANY_QUANTITY, text):
        return None
    found = {r: re.search(rf"\b(?:{said})\b", text) for r, said in QUANTITIES.items()}
    role, match = next((role, match) for role, match in found.items() if match)
    at = text[: match.start()].count(" ")
    # Whole parts of the key before the quantity are folders, as in "Environment/".
    folders: list[str] = []
    for part in parts:
        if len(folders) + len(part) > at:
            break
        folders += part
    name = f"{text[: match.start()]} {text[match.end() :]}".split()[len(folders) :]
    # Many trainers file everything that the optimiser computes under "losses/".
    folders = [word for word in folders if word not in ("loss", "losses")]
    others = folders + name
    if any(word in OTHER_THING or re.fullmatch(r"[pq]\d+", word) for word in others):
        return None
    if role == "reward" and re.search(rf"\b{_REWARD}\b", " ".join(folders)):
        folders, name = [], folders + name  # "rewards/format/score" is a term
    if HELD_OUT.intersection(others):
        if role not in ("reward", "accuracy") or SHAPING.intersection(others):
            return None
        role = f"eval_{role}"
    elif not role.startswith("reward") and re.search(rf"\b{_REWARD}\b", " ".join(name)):
        role, name = "reward", match[0].split()  # "accuracy_reward" is a term too
    return _Reading(key, role, _telling(folders), _telling(name))


def _telling(found: Sequence[str]) -> list[str]:
    """The words that say more than the quantity does. A number is a window's size."""
    plain = [word for word in found if word not in NEUTRAL and word not in HELD_OUT]
    return [w for w in plain if not re.fullmatch(rf"\d+|{QUANTITIES['reward']}", w)]


def _could_be_total(reading: _Reading) -> bool:
    says_reward = "score" not in words(reading.key)
    return not reading.name or (says_reward and SHAPING.isdisjoint(reading.name))
