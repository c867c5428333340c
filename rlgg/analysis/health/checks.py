"""Every check, as a row. The manual's table is made from these.

Of the rows for one finding, a key gets the first that finds something.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from ...frame.vocabulary import KLS, SCORES
from ..trace import Floats, Trace
from . import rules
from .rules import Clause, Subject
from .shapes import starting_level

# An entropy below this many nats is rounding error.
NEGLIGIBLE_ENTROPY = 1e-3
# That of a million equally likely tokens. A higher entropy is a sum of many.
MOST_ENTROPY = 14
# A KL of this many nats a token or action is high, however early or slowly it came.
HIGH_KL = 0.5
# Growth that stays below this, which is about what PPO aims at, says nothing.
SMALL_KL = 0.01
# A KL that is summed over a response has no level that is high in itself.
KLS_A_TOKEN = tuple(role for role in KLS if role != "kl_sequence")
# A format term at its ceiling is normal. A term with one of these names is the task.
TASK_TERM = re.compile(r"correct|accura|success|solved", re.IGNORECASE)
# Answers that are always this short have a fixed form, and were not cut off.
SHORTEST_CAP = 16
# Above this, a longest response that recurs is a limit even if the number is odd, as
# one is that is the context less the prompt.
SHORTEST_ODD_CAP = 128
# A mean that comes this near to a round number, and never passes it, is held there.
NEAR = 0.995
# A limit is reached again and again, and a mere record is not.
RECURS = 3
_BINARY_CAPS = np.outer([2, 3], 2 ** np.arange(6, 17))
ROUND_CAPS = np.union1d(_BINARY_CAPS, np.outer([1, 2, 3, 4, 5, 8], [100, 1000, 10_000]))


def _is_discrete(subject: Subject) -> bool:
    """Only a continuous action's entropy goes negative, and its zero is arbitrary."""
    return subject.y.max() > 0 and subject.y.min() > -0.02 * subject.y.max()


def _can_explode(subject: Subject) -> bool:
    """The first point of a sum over tokens may be of a part batch."""
    y = subject.y
    is_sum = np.median(y) > MOST_ENTROPY and y.max() < 2 * starting_level(y)
    return _is_discrete(subject) and not is_sum


def _began_whole(subject: Subject) -> bool:
    cut_off = subject.others.get("truncation")
    return cut_off is None or starting_level(cut_off) < 0.5


def _of_cap(subject: Subject) -> Floats:
    """A mean length as a share of its limit, which logs show but do not state."""
    mean, cut_off = subject.y, subject.others.get("truncation")
    longest = subject.others.get("max_length", mean)
    cap = _recurring_top(longest)
    if cap and (_is_plausible(cap) if cut_off is None else cut_off.max() >= 0.5):
        return mean / cap
    # Some trainers end a cut response with the end token, and count none as cut off.
    cap = ROUND_CAPS[longest.max() - 1 <= ROUND_CAPS].astype(float).min(initial=np.inf)
    return mean / cap if (mean >= NEAR * cap).sum() >= RECURS else np.zeros_like(mean)


def _recurring_top(lengths: Floats) -> float | None:
    """The greatest length, if it is a whole number that keeps being reached."""
    top = float(lengths.max())
    is_whole = top >= SHORTEST_CAP and top == round(top)
    return top if is_whole and (lengths == top).sum() >= RECURS else None


def _is_plausible(cap: float) -> bool:
    """Whether somebody may have set a length as the limit."""
    return cap >= SHORTEST_ODD_CAP or cap % 16 == 0 or cap % 50 == 0


def cut_share(tied: Trace, longest: Trace | None, mean: Trace | None) -> Trace | None:
    """The share that is cut off, from the share that ties with a batch's longest.

    verl's `clip_ratio` is the second, so it counts only where the longest is the limit.
    """
    if longest is None:
        return tied if mean is None or mean.y.max() >= SHORTEST_CAP else None
    cap = _recurring_top(longest.y)
    if not (cap and _is_plausible(cap)):
        return None
    return Trace(tied.x, tied.y * (np.interp(tied.x, *longest) == cap))


def _shows_ties_best(subject: Subject) -> bool:
    return subject.meaning.role == tie_role(subject.others)


def tie_role(roles: Collection[str]) -> str | None:
    """The role that shows best whether groups of rollouts had tied rewards."""
    # Only a language model's rollouts come in groups. Episodes may well all tie.
    of_groups = ["reward_std"] if "length" in roles else []
    candidates = ["untrainable", "advantage_std", *of_groups]
    return next((role for role in candidates if role in roles), None)


_DISCRETE = Clause(_is_discrete, "it is not negative")
_SOLVED = "the task is solved, or the verifier is broken"
_EXPLORING = "the policy has all but stopped exploring"
_TRYING = "the policy may have stopped trying"

# fmt: off
CHECKS = (
    rules.Collapse(finding="reward collapse", roles=("reward", "accuracy"), loss=0.25),
    # Less is asked of a held-out score, since that is what training is for.
    rules.Collapse(
        finding="reward collapse", roles=("eval_reward", "eval_accuracy"), loss=0.15,
        sparse=True,
    ),
    rules.Ceiling(finding="pinned at ceiling", roles=SCORES, message=_SOLVED),
    rules.Ceiling(
        finding="pinned at ceiling", roles=("component",), message=_SOLVED,
        condition=Clause(
            lambda s: TASK_TERM.search(s.meaning.name), "it is named for correctness"
        ),
    ),
    rules.Constant(
        finding="never moves", roles=(*SCORES, "component"), fewest=8,
        message="nothing shows that the policy learns from it",
        unless="pinned at ceiling",
    ),
    rules.Shift(
        finding="entropy collapse", roles=("entropy",), direction="falls", factor=10,
        from_start=2, floor=NEGLIGIBLE_ENTROPY / 10, message=_EXPLORING,
        condition=_DISCRETE,
    ),
    rules.Shift(
        finding="entropy collapse", roles=("entropy",), direction="falls", factor=5,
        from_start=2, floor=NEGLIGIBLE_ENTROPY / 10, sudden=True, message=_EXPLORING,
        condition=_DISCRETE,
    ),
    rules.Shift(
        finding="entropy explosion", roles=("entropy",), direction="grows", factor=3,
        least=0.5, from_start=2, floor=NEGLIGIBLE_ENTROPY,
        message="the policy is turning to noise",
        condition=Clause(_can_explode, _DISCRETE.words),
    ),
    rules.Shift(
        finding="KL blow-up", roles=KLS_A_TOKEN, direction="grows", factor=10,
        beyond=HIGH_KL, floor=SMALL_KL,
    ),
    # A healthy KL rises from zero, so at first any factor is normal.
    rules.Shift(
        finding="KL blow-up", roles=KLS, direction="grows", factor=5,
        beyond=HIGH_KL / 5, floor=SMALL_KL, sudden=True,
    ),
    rules.Spikes(finding="KL blow-up", roles=KLS, beyond=10 * HIGH_KL),
    # A norm may be near zero at the first step, before any advantage.
    rules.Shift(
        finding="gradient blow-up", roles=("grad_norm",), direction="grows", factor=10,
        beyond=1, from_start=5, trusts_first=False,
    ),
    rules.Spikes(finding="gradient blow-up", roles=("grad_norm",), beyond=1),
    # Many models begin by rambling, and soon learn to stop.
    rules.Plateau(
        finding="length at cap", roles=("length",),
        share=Clause(_of_cap, "its share of the limit"),
        level=0.95, leave=0.85, duration=1 / 25, most=20, early=1 / 3,
        account="averages {mean} against a limit of {whole}",
        message="most responses are cut off",
    ),
    rules.Climb(
        finding="rising truncation", roles=("truncation",), least=0.15,
        beyond=0.2, message="more rollouts are cut off at the length limit",
    ),
    rules.Plateau(
        finding="length at cap", roles=("truncation",),
        level=0.5, leave=0.35, duration=1 / 3, early=1 / 2,
        account="shows that {share} of responses are cut off at the length limit",
        unless="rising truncation",
        condition=Clause(
            lambda s: all(found.finding != "length at cap" for found in s.found),
            "the length does not show it",
        ),
    ),
    rules.Shift(
        finding="length collapse", roles=("length",), direction="falls", factor=4,
        from_start=2, floor=1, message=_TRYING,
        condition=Clause(_began_whole, "most responses were not cut off at first"),
    ),
    # A model that rambled may only have learnt to stop, unless next to nothing is left.
    rules.Shift(
        finding="length collapse", roles=("length",), direction="falls", factor=4,
        from_start=2, beyond=SHORTEST_CAP, floor=1, message=_TRYING,
    ),
    rules.Plateau(
        finding="untrainable groups", roles=("untrainable",),
        level=0.85, leave=0.7, duration=1 / 2, most=10,
        account="shows that {share} of groups have tied rewards",
        message="a tied group gives no gradient",
    ),
    rules.Plateau(
        finding="untrainable groups", roles=("advantage_std", "reward_std"),
        share=Clause(lambda s: 1.0 * (s.y == 0), "the share of zeros"),
        level=0.85, leave=0.7, duration=1 / 4, most=20,
        account="is 0 in {share} of batches", message="tied rewards give no gradient",
        condition=Clause(_shows_ties_best, "no better key shows tied groups"),
    ),
)
# fmt: on
