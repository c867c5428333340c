"""The kinds of check. Each check is a row of one of these, and can state its rule."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ...frame.vocabulary import Meaning
from ..change.falls import FEW, FEWEST_POINTS, Fall, find_falls
from ..change.noise import RESOLUTION, is_smooth, usual_step
from ..trace import Floats, Trace
from .shapes import evenly_spaced, plateaus, starting_level
from .wording import number, step

# The odds of a change by chance, at which it is reported. It must be large too, which
# makes false alarms far rarer than this.
ALPHA = 0.08
# A dip that passes must take this share of a score's value.
PASSING_LOSS = 0.4
# A return's zero may be arbitrary, so losing this share of what was learnt also counts.
LOSS_OF_GAIN = 0.7
# Many runs dip while they explore, by little beside what they learn later. A fall must
# take this share of the curve's height.
OF_HEIGHT, PASSING_OF_HEIGHT = 1 / 4, 1 / 3
# A dip that is over within this share of the run is a stage of learning.
EXPLORING = 1 / 8
# A healthy reward may wander to half of its best, but seldom to a third.
DRASTIC_LOSS = 2 / 3
# Half is enough if it is lost for good, and by more usual steps than a wander spans.
FAR_LOSS, FAR_STEPS = 1 / 2, 13
# A few evaluations have little time to wander, so there fewer steps make a loss plain.
FEW_STEPS = 9
# No moving average usually moves by this share of its largest value in a step.
RAW_STEP = 0.1
# A score with this share of its points on each side of zero has no size to lose.
AROUND_ZERO = 0.1
# Rewards a little over 1 are a rate with a small bonus.
HIGHEST_RATE = 1.02

# The first and last step of a fault, and the rest of a sentence about the key.
Fault = tuple[float, float, str]


class Finding(NamedTuple):
    """A row of `diagnose`."""

    run: str
    finding: str
    metric: str
    start: float
    end: float
    message: str


class Subject(NamedTuple):
    """A key's finite points and meaning, within its run.

    `others` has the run's values in each role, and `found` its findings so far.
    """

    x: Floats
    y: Floats
    meaning: Meaning
    others: dict[str, Floats]
    found: list[Finding]


class Clause(NamedTuple):
    """A part of a rule, in code and in the manual's words."""

    of: Callable[[Subject], Any]
    words: str


RATE = Clause(lambda subject: subject.y, "its rate")


@dataclass(frozen=True, kw_only=True)
class Check(ABC):
    """A `finding` on the keys in some `roles`, whose `message` says what it means.

    The `condition` must hold. A key that already has this finding, or the one in
    `unless`, is not checked.
    """

    finding: str
    roles: tuple[str, ...]
    message: str = ""
    condition: Clause | None = None
    unless: str | None = None

    def run(self, subject: Subject) -> list[Fault]:
        earlier = {f.finding for f in subject.found if f.metric == subject.meaning.key}
        if earlier & {self.finding, self.unless}:
            return []
        why = f": {self.message}" if self.message else ""
        faults = [(start, end, what + why) for start, end, what in self.find(subject)]
        if faults and self.condition and not self.condition.of(subject):
            return []
        return faults

    @abstractmethod
    def find(self, subject: Subject) -> Iterator[Fault]: ...

    @abstractmethod
    def rule(self) -> str:
        """When a key gets the finding, for the manual."""


def during(start: float, end: float, account: str) -> Fault:
    if start == end:
        return start, end, f"{account} at step {step(start)}"
    return start, end, f"{account} from step {step(start)} to {step(end)}"


@dataclass(frozen=True, kw_only=True)
class Shift(Check):
    """A quantity that is never negative changes by a `factor`, for good or for long.

    It must also pass `beyond`, move by `least`, and end `from_start` times from where
    the run began: coming back from an explosion is no collapse.
    """

    direction: Literal["grows", "falls"]
    factor: float
    beyond: float | None = None
    least: float = 0
    from_start: float = 0
    floor: float = 0  # Values below it are alike.
    trusts_first: bool = True  # Its first point alone may be where it began.
    sudden: bool = False  # It comes after a tenth of the run, within another tenth.

    def find(self, subject: Subject) -> Iterator[Fault]:
        y = np.maximum(np.abs(subject.y), self.floor)
        # A batch whose rewards all tie has no gradient, which says nothing of others.
        x, y = subject.x[y > 0], y[y > 0]
        if not len(y) or y.max() < self.factor * y.min():
            return
        sign = 1 if self.direction == "falls" else -1

        def levels(fall: Fall) -> tuple[float, float]:
            return math.exp(sign * fall.before), math.exp(sign * fall.after)

        def matters(fall: Fall) -> bool:
            before, after = levels(fall)
            # One point is too noisy to say where a run began, unless it fell from it.
            at_once = self.trusts_first and math.isclose(before, y[0])
            start = before if at_once else starting_level(y)
            return (
                fall.depth > math.log(self.factor)
                and abs(after - before) >= self.least
                and (self.beyond is None or sign * (self.beyond - after) > 0)
                and (start / after) ** sign > self.from_start
            )

        def is_sudden(fall: Fall) -> bool:
            tenth = len(y) // 10
            lately = np.median(y[max(fall.start - tenth - 1, 0) : fall.start + 1])
            is_quick = fall.low.start - fall.start <= tenth <= fall.start
            return is_quick and (lately / levels(fall)[1]) ** sign > self.factor

        # On a log scale, skewed noise is even, and a spike does not outweigh a level.
        # No wander spans a factor of three, so all that a row asks for is drastic.
        for fall in find_falls(sign * np.log(y), ALPHA, matters, is_drastic=matters):
            if not self.sudden or is_sudden(fall):
                before, after = map(number, levels(fall))
                account = f"{self.direction} from about {before} to {after},"
                yield during(x[fall.start], x[fall.last], account)

    def rule(self) -> str:
        clauses = [f"{self.direction} {self.factor:g}-fold" + " suddenly" * self.sudden]
        if self.least:
            clauses.append(f"by {self.least:g} or more")
        if self.beyond is not None:
            side = "over" if self.direction == "grows" else "under"
            clauses.append(f"to {side} {self.beyond:g}")
        if self.from_start:
            clauses.append(f"and {self.from_start:g}-fold from its start")
        return ", ".join(clauses)


@dataclass(frozen=True, kw_only=True)
class Climb(Check):
    """A rate grows by `least` to `beyond`."""

    least: float
    beyond: float

    def find(self, subject: Subject) -> Iterator[Fault]:
        def matters(rise: Fall) -> bool:
            return rise.depth >= self.least and -rise.after >= self.beyond

        if np.ptp(subject.y) >= self.least:
            for rise in find_falls(-subject.y, ALPHA, matters, is_drastic=matters):
                account = f"rises from about {-rise.before:z.0%} to {-rise.after:.0%},"
                yield during(subject.x[rise.start], subject.x[rise.last], account)

    def rule(self) -> str:
        return f"rises by {100 * self.least:g} points, to {self.beyond:.0%} or more"


@dataclass(frozen=True, kw_only=True)
class Plateau(Check):
    """A `share` averages `level` for a `duration`, until it falls below `leave`.

    The duration is a share of the points, but at least five and at `most` so many. A
    plateau that is over within the `early` share of the run is a stage of learning.
    `account` is a template for the key's `mean`, its `share` and the `whole`.
    """

    share: Clause = RATE
    level: float
    leave: float
    duration: float
    most: float = math.inf
    early: float = 0
    account: str

    def find(self, subject: Subject) -> Iterator[Fault]:
        x, y, share = subject.x, subject.y, self.share.of(subject)
        if share.max() < self.level:
            return
        window = int(min(max(len(y) * self.duration, FEWEST_POINTS), self.most))
        spans = plateaus(share, self.level, self.leave, window)
        if spans and spans[0].start < len(y) / 10:
            spans = [] if spans[-1].stop - 1 < len(y) * self.early else spans
        for span in spans:
            mean, part = y[span].mean(), share[span].mean()
            numbers = {"mean": number(mean), "whole": number(mean / part)}
            account = self.account.format(share=f"{part:.0%}", **numbers)
            yield during(x[span.start], x[span.stop - 1], account)

    def rule(self) -> str:
        most = f", or {self.most:g} points" if self.most < math.inf else ""
        early = f", not only in its first {self.early:.0%}" if self.early else ""
        return (
            f"holds {self.share.words} at {self.level:.0%} for {self.duration:.0%} of "
            f"the run{most}{early}"
        )


@dataclass(frozen=True, kw_only=True)
class Spikes(Check):
    """`fewest` points or more are `beyond` a level and `factor` times the usual."""

    beyond: float
    factor: float = 100
    fewest: int = 3

    def find(self, subject: Subject) -> Iterator[Fault]:
        y = np.abs(subject.y)
        usual = np.median(y[y > 0]) if y.max() > self.beyond else math.inf
        at = subject.x[y > max(self.factor * usual, self.beyond)]
        if len(at) >= self.fewest:
            account = (
                f"spikes {len(at):,} times to over {self.factor:g} times its usual "
                f"{number(usual)}, and as high as {number(y.max())},"
            )
            yield during(at[0], at[-1], account)

    def rule(self) -> str:
        return (
            f"spikes {self.fewest} times to over {self.beyond:g} and {self.factor:g} "
            "times its median"
        )


@dataclass(frozen=True, kw_only=True)
class Collapse(Check):
    """A score loses the share `loss` of its value, or most of what it had gained.

    Each point of a `sparse` score is a whole evaluation, so the last one counts alone.
    """

    loss: float
    sparse: bool = False

    def find(self, subject: Subject) -> Iterator[Fault]:
        x, y = evenly_spaced(Trace(subject.x, subject.y))
        skipped = _warm_up(y)
        x, y = x[skipped:], y[skipped:]
        if len(y) < FEWEST_POINTS:
            return
        is_share, noise = y.min() >= 0 and y.max() <= 1, usual_step(y)

        def matters(fall: Fall) -> bool:
            depth, gain = fall.depth, fall.before - fall.earlier_low
            loss, of_height = self.loss, OF_HEIGHT
            if fall.recovers:
                loss, of_height = PASSING_LOSS, PASSING_OF_HEIGHT
            is_early = fall.recovers and fall.last < EXPLORING * len(y)
            if is_early or depth < of_height * fall.height:
                return False
            is_unlearnt = gain > 10 * noise and LOSS_OF_GAIN * gain < depth < 2 * gain
            return depth >= loss * abs(fall.before) or (is_unlearnt and not is_share)

        def is_drastic(fall: Fall) -> bool:
            keeps_sign = min((y < 0).mean(), (y > 0).mean()) < AROUND_ZERO
            size = max(fall.before, -fall.after)
            is_few = self.sparse and len(y) < 2 * FEW
            loss, far = (self.loss, FEW_STEPS) if is_few else (FAR_LOSS, FAR_STEPS)
            if fall.recovers or fall.depth <= far * noise:
                loss = DRASTIC_LOSS
            # A running mean cannot fall at once: its first point is one episode's luck.
            is_luck = fall.before == y[0] != y[1] and _is_running_mean(y[len(y) // 5 :])
            return keeps_sign and fall.depth > loss * size and not is_luck

        is_raw = noise > RAW_STEP * np.abs(y).max()
        for fall in find_falls(y, ALPHA, matters, is_drastic, self.sparse, is_raw):
            start, end = x[fall.start], x[fall.last]
            fell = f"falls from about {number(fall.before)} to {number(fall.after)}"
            began = f"{fell}, beginning at step {step(start)}"
            if start == x[-1]:
                yield start, end, f"{fell} at its last point, step {step(end)}"
            elif fall.recovers:
                yield start, end, f"{began}, and stays low until step {step(end)}"
            else:
                yield start, end, f"{began}, and does not recover"

    def rule(self) -> str:
        return (
            f"loses {self.loss:.0%} of its value ({PASSING_LOSS:.0%} if it recovers) "
            f"or {LOSS_OF_GAIN:.0%} of a return's gain, and {OF_HEIGHT:.0%} of the "
            "curve's height"
        )


def _warm_up(y: Floats) -> int:
    """How many first points are a running mean of too few episodes to trust.

    Such a log goes up and down at first, and is smooth later. Its first tenth is not
    judged. If its first points only fall, as in 9, 7, 6, 4, that is no luck.
    """
    tenth, moves = len(y) // 10, np.diff(y)
    if tenth < FEWEST_POINTS or moves[:10].max() <= 0:
        return 0
    turns = np.diff(moves) ** 2
    calms = turns[:9].mean() > 10 * turns[tenth:].mean()
    return tenth if calms and _is_running_mean(y[tenth:]) else 0


def _is_running_mean(y: Floats) -> bool:
    return len(y) >= FEW and bool(np.ptp(y)) and is_smooth(y)


@dataclass(frozen=True, kw_only=True)
class Ceiling(Check):
    """A score sits `within` a share of 1, or of a higher top that it keeps hitting."""

    within: float = 0.01

    def find(self, subject: Subject) -> Iterator[Fault]:
        x, y, top = subject.x, subject.y, subject.y.max()
        if len(y) < 3 or top < 1 - self.within:
            return
        is_accuracy = "accuracy" in subject.meaning.role
        is_rate = top <= HIGHEST_RATE or (is_accuracy and 99 <= top <= 100)
        window = min(max(len(y) // 4, 3), max(5, len(y) // 25))
        if is_rate:
            top = size = 1.0 if top <= HIGHEST_RATE else 100.0
        # A small test set repeats its best score, which is no limit.
        elif is_accuracy or (y == top).sum() < window or not (size := np.ptp(y)):
            return
        high, leave = top - self.within * size, top - 3 * self.within * size
        # A real limit is hit exactly, and more often than rounding would repeat a peak.
        spans = [
            span
            for span in plateaus(y, high, leave, window)
            if is_rate or (y[span] == top).sum() >= max(window, 0.4 * len(y[span]))
        ]
        if spans:
            first, stop = spans[0].start, spans[-1].stop
            account = f"averages {y[first:stop].mean():.4g} against a ceiling of"
            yield during(x[first], x[stop - 1], f"{account} {number(top)}")

    def rule(self) -> str:
        return (
            f"stays within {self.within:.0%} of 1 (or 100%), or of a higher top that "
            "it keeps hitting exactly"
        )


@dataclass(frozen=True, kw_only=True)
class Constant(Check):
    """Every logged value is the same, and there are at least `fewest`."""

    fewest: int

    def find(self, subject: Subject) -> Iterator[Fault]:
        x, y = subject.x, subject.y
        if len(y) >= self.fewest and np.ptp(y) <= RESOLUTION * abs(y[0]):
            account = f"is {number(y[0])} at all {len(y):,} logged points"
            yield during(x[0], x[-1], account)

    def rule(self) -> str:
        return f"has one value at {self.fewest} points or more, and no other"
