"""Which way is better for a metric: what the user says, the log states, or its name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from ..errors import check_names, one_of
from .names import word_set, words
from .vocabulary import SCORES, load

Way: TypeAlias = Literal["higher", "lower"]
Better: TypeAlias = Literal["auto", "higher", "lower"] | Mapping[str, Way]
Stated: TypeAlias = Mapping[str, Way] | None  # From `stated_directions`.
WAYS = ("higher", "lower")

# The key in a frame's attrs under which a reader puts the {metric: way} that its log
# states. A table of scores has a column of this name instead, which a CSV file keeps.
BETTER = "better"

_FALLS = word_set(
    """
    loss losses cost costs error errors err regret perplexity ppl nll bpb bpc bits
    mse rmse mae mape wer cer ece brier violation violations collision collisions
    failure failures latency
    """
)
_RISES = word_set("acc accuracy success correct f1 auc win")
# These rise too, but a word that falls outranks them: "cost_return", "error_score".
_TOTALS = word_set("reward rewards rew return returns score scores")
_NEGATIONS = word_set("neg negative minus")


def check_better(better: Any) -> Better:
    """Read the `better=` argument."""
    if not isinstance(better, Mapping):
        return one_of("better", better, ("auto", *WAYS))
    return {str(key): one_of(f"better[{key!r}]", better[key], WAYS) for key in better}


def direction(metric: str, better: Better = "auto", stated: Stated = None) -> Way:
    """Which way is better for a metric."""
    if isinstance(better, Mapping):
        better = better.get(metric, "auto")
    if better != "auto":
        return better
    return (stated or {}).get(metric) or _by_name(metric)


def directions(
    metrics: Iterable[object], better: Better = "auto", stated: Stated = None
) -> dict[str, Way]:
    """Each metric's way. A dict in `better` may name only these metrics."""
    names, better = list(map(str, metrics)), check_better(better)
    if isinstance(better, Mapping):
        check_names("better", better, names, "metric here")
    return {name: direction(name, better, stated) for name in names}


def stated_directions(data: Any) -> dict[str, Way]:
    """The ways that a frame's log states, by metric."""
    return dict(getattr(data, "attrs", {}).get(BETTER, {}))


def _by_name(metric: str) -> Way:
    """The last part of a key that says a way decides: "error_finding/acc" rises."""
    known = {m.role for m in load().explain([metric]) if not m.guessed}
    if known & {*SCORES, "component"}:
        return "higher"  # A term of the reward is a reward, even "action_cost".
    parts = metric.split("/")
    if known - {"loss", "value_loss"}:
        parts = parts[-1:]  # Trainers file the entropy and much else under "losses/".
    for part in map(words, reversed(parts)):
        if telling := [word for word in part if word in _FALLS or word in _RISES]:
            falls = telling[-1] in _FALLS and "win" not in part
            return "lower" if falls and _NEGATIONS.isdisjoint(part) else "higher"
        if _TOTALS.intersection(part):
            break
    return "higher"
