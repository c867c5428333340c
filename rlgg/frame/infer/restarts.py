"""Put a run's sessions in order, find where it went back, and decide what to keep.

A fall in one metric's steps proposes a restart if the metric then walks over the
same ground again, or if a new writer began there. The run's other metrics can veto
it, because a metric on an axis of its own falls while the run goes on.

    loss  1 2 3 4 3 4 5              a resume: it replaces the first 3 and 4
    loss  1 2 3 4 1 2                a start-over, which gets no further: a second run
    loss  1 2       3 4              no restart: each evaluation counts its episodes
    eval      0 1 2     0 1 2
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from ...errors import counted, listed, warn
from ..runs import Points, Run

RESTARTS = ("auto", "latest", "keep", "longest")

# An attempt that ends within this share of a later one's steps was a false start.
_FALSE_START = 0.8
_NO_ORDER = np.empty(0, dtype=np.int64)
# A metric that goes back to its first step more often than this counts within episodes.
_MOST_FRESH_STARTS = 200
# How many points must overlap to show a restart when no step is logged twice.
_CLEAR_OVERLAP = 5

Array = np.ndarray


def join_sessions(runs: Sequence[Run]) -> Run:
    """One run from its sessions, which are put in the order in which they began."""
    if len(runs) == 1:
        return runs[0]
    if all(run.started for run in runs):
        runs = sorted(runs, key=lambda run: int(run.started))
    joined = Run({}, runs[-1].step_name)
    parts: dict[str, list[Points]] = defaultdict(list)
    offset, previous = 0, None
    for run in runs:
        # Two processes of one run log different keys, beside those of their logger.
        apart = not any(key in parts and key[:1] != "_" for key in run.metrics)
        apart &= "_runtime" in run.metrics and "_step" not in run.metrics
        for key, points in run.metrics.items():
            points.order = points.order.astype(np.int64) + offset
            parts[key].append(points)
        if previous is not None and (apart or _side_by_side(previous, run)):
            joined.simultaneous.add(offset)
        elif previous is not None:
            joined.sessions[offset] = None
        joined.sessions |= {offset + at: step for at, step in run.sessions.items()}
        joined.name = run.name or joined.name
        joined.labels |= run.labels
        joined.config |= run.config
        offset = 1 + max(int(points.order[-1]) for points in run.metrics.values())
        previous = run
    joined.metrics = {key: Points.join(parts.pop(key)) for key in list(parts)}
    return joined


def _clock_span(run: Run) -> tuple[float, float]:
    ends = [points.column("wall_time")[[0, -1]] for points in run.metrics.values()]
    times = np.nan_to_num(ends)
    return float(times.min()), float(times.max())


def _side_by_side(one: Run, other: Run) -> bool:
    """Whether two writers were at work together, as the ranks of one job are."""
    (first, last), (other_first, _) = _clock_span(one), _clock_span(other)
    true_clocks = one.started < first and 1e9 < other.started < other_first != first
    return true_clocks and other_first < last


def order_by_clock(run: Run) -> None:
    """Find the order of logging across metrics that were each stored apart."""
    every = list(run.metrics.values())
    if not every:
        return
    clocks = [np.maximum.accumulate(points.extra["wall_time"]) for points in every]
    falls = [np.cumsum(np.diff(p.step, prepend=p.step[0]) < 0) for p in every]
    keys = [np.concatenate(key) for key in ([p.step for p in every], falls, clocks)]
    places = np.argsort(np.lexsort(keys))
    ends = np.cumsum([len(points) for points in every])
    for points, own in zip(every, np.split(places, ends[:-1]), strict=True):
        points.order = own


def settle_restarts(run: Run, restarts: str) -> None:
    """Number a run's attempts, set aside what they replaced, and sort by step.

    With "auto", attempts that are runs of their own go to `run.reruns`.
    """
    fall = np.less_equal if run.sessions else np.less
    steps = (points.step for points in run.metrics.values())
    if any(run.sessions.values()) or any(fall(s[1:], s[:-1]).any() for s in steps):
        _cut_attempts(run, restarts)
    for one in (run, *run.reruns):
        for key, points in one.metrics.items():
            points.order = _NO_ORDER
            one.metrics[key] = points.by_step()


def warn_of_restarts(runs: Iterable[Run]) -> None:
    """Give one warning for all that restarts set aside, or made runs of."""
    runs, said = list(runs), []
    if hit := [run.name for run in runs if any(run.set_aside.values())]:
        total = sum(sum(run.set_aside.values()) for run in runs)
        said.append(
            f"Set aside {counted(total, 'point')} that a restart replaced, in "
            f'{listed(hit, most=5)}. Use restarts="keep" to keep every attempt, or '
            '"longest" to spare one that got further.'
        )
    if again := [run.name for run in runs if run.reruns]:
        said.append(
            f"{listed(again, most=5)} started over and got no clearly further, so each "
            f"attempt is a run, as in {f'{again[0]} (2)'!r}. For the last alone, use "
            'restarts="latest".'
        )
    if said:
        warn(" ".join(said))


def _cut_attempts(run: Run, restarts: str) -> None:
    log = _Log(run)
    if not (found := dict(log.restarts())):
        return
    densest, starts = run.metrics[log.keys[0]], np.array(list(found))
    # A row for each attempt and a column for each metric: the first step replaced.
    cuts = np.array([*found.values(), np.full(len(log.keys), np.inf)])
    reach = np.full(len(cuts), -np.inf)
    np.maximum.at(reach, starts.searchsorted(densest.order, "right"), densest.step)
    short = (reach < np.maximum.accumulate(reach)) & (restarts == "longest")
    cuts[:-1][short[1:] | (restarts == "keep")] = np.inf
    reruns = _reruns(log, found, reach) if restarts == "auto" else []
    run.reruns = [Run({}, run.step_name) for _ in reruns]
    metrics, run.metrics = run.metrics, {}

    spans = pairwise([0, *reruns, len(cuts)])
    for one, (first, stop) in zip((run, *run.reruns), spans, strict=True):
        cuts[stop - 1] = np.inf
        limits = np.minimum.accumulate(cuts[stop - 1 :: -1])[::-1]
        limits[short[:stop]] = -np.inf
        for key, limit in zip(log.keys, limits.T, strict=True):
            attempts = starts.searchsorted(metrics[key].order, "right").astype(np.int32)
            own = (attempts >= first) & (attempts < stop)
            points, attempts = metrics[key].take(own), attempts[own]
            kept = points.step < limit[attempts]
            # A false start's evaluation of the untrained model is kept, if no other is.
            untrained = np.flatnonzero(points.step <= densest.step.min())
            is_sparse = 2 * len(metrics[key]) <= len(densest)
            if restarts == "auto" and is_sparse and not kept[untrained].any():
                kept[untrained[-1:]] = True
            if stop - first > 1:
                points.extra["attempt"] = attempts - first
            if kept.any():
                one.metrics[key] = points.take(kept)
            if lost := int((~kept).sum()):
                run.set_aside[key] = run.set_aside.get(key, 0) + lost


def _reruns(log: _Log, found: dict[int, Array], reach: Array) -> list[int]:
    """The attempts that start over, and get no clearly further than the one before."""
    latest = latest_start(steps := log.step[: log.ends[0]])
    anew = [c[0] <= latest and not log.counts_on(at, c) for at, c in found.items()]
    fresh = np.flatnonzero(anew) + 1
    lengths = np.maximum.reduceat(reach - steps.min(), [0, *fresh])
    later = np.maximum.accumulate(lengths[::-1])[::-1][1:]
    return fresh[lengths[:-1] >= _FALSE_START * later].tolist()


class _Log:
    """All of a run's points, metric after metric from the densest, as flat arrays.

    One search then finds where every metric stood at a place in the log.
    """

    def __init__(self, run: Run) -> None:
        self.sessions = run.sessions
        keys = [key for key, points in run.metrics.items() if len(points)]
        self.keys = sorted(keys, key=lambda key: -len(run.metrics[key]))
        every = [run.metrics[key] for key in self.keys]
        sizes = np.array([len(points) for points in every], dtype=np.intp)
        self.ends = sizes.cumsum()
        self.starts = self.ends - sizes
        # One more element, so that the index after a metric's last point is valid.
        self.step = np.concatenate([*(points.step for points in every), [0]])
        self.place = np.concatenate([*(points.order for points in every), [0]])
        self.writers = sorted({*run.sessions, *run.simultaneous})
        self.span = max([int(self.place.max()), *self.writers]) + 1
        self.metric = np.repeat(np.arange(len(every)), sizes)
        self.index = self.metric * self.span + self.place[:-1]
        fallen = (self.step[1:-1] < self.step[:-2]) & (np.diff(self.metric) == 0)
        falls = np.flatnonzero(fallen) + 1
        self.stretches = np.union1d(self.starts, falls)  # Each rises throughout.
        writer = np.searchsorted(self.writers, self.place[[falls - 1, falls]], "right")
        self.falls = falls[writer[0] == writer[1]]  # Those within one writer's file.
        self.fall_counts = np.bincount(self.metric[self.falls], minlength=len(every))
        self.replaced = np.full(len(every), -1)  # Each metric's last lost point.
        self.own_axis = np.zeros(len(every), bool)  # As seen at the last restart.
        self.replaying = cache(self._replaying)

    def at(self, place: int) -> Array:
        """Each metric's first point at or after a place."""
        return self.index.searchsorted(np.arange(len(self.keys)) * self.span + place)

    def restarts(self) -> Iterator[tuple[int, Array]]:
        """Where each later attempt began, and each metric's step that it replaces."""
        proposals = [(place, -1) for place in self.sessions]
        proposals += [(int(self.place[i]), i) for i in self.falls.tolist()]
        tried = -1
        for place, i in sorted(proposals):
            is_new = i >= 0 and self.place[i - 1] >= tried
            if i >= 0 and not (is_new and i in self.replaying(self.metric[i])):
                continue
            tried = place
            if restart := self._restart_at(place):
                last = self.at(restart[0]) - 1
                lost = self.step[last] >= restart[1]
                self.replaced = np.where(lost, last, self.replaced)
                yield restart

    def counts_on(self, place: int, cuts: Array) -> bool:
        """Whether a dense metric goes on past a restart: the run was resumed there."""
        sizes = self.ends - self.starts
        goes_on = np.isinf(cuts) & (self.at(place) < self.ends)
        return bool((goes_on & (2 * sizes > sizes[0])).any())

    def _replaying(self, metric: int) -> set[int]:
        """A metric's falls after which it walks over the same ground, if most are."""
        start, end = self.starts[metric], self.ends[metric]
        falls = self.falls[slice(*self.falls.searchsorted([start, end]))]
        fresh = (self.step[falls] <= self.step[start]).sum()
        if fresh > _MOST_FRESH_STARTS or 3 <= len(falls) > (end - start) / 4:
            return set()  # These are out of order, or on an axis of their own.
        inner = self.stretches[slice(*self.stretches.searchsorted([start, end]))]
        parts = [self.step[a:b] for a, b in pairwise([*inner, end])]
        # A short attempt may lie wholly within one before the last.
        is_new = np.zeros(end - start, bool)
        is_new[np.unique(self.step[start:end], return_index=True)[1]] = True
        replays, own = set(), set(falls.tolist())
        for i, (old, new) in zip(inner[1:].tolist(), pairwise(parts), strict=True):
            is_within = new[-1] < old[0] and len(new) > 1 and not is_new[i - start]
            if i in own and (is_within or _replays(old, new)):
                replays.add(i)
        return replays if 2 * len(replays) > len(falls) else set()

    def _around(self, place: int) -> tuple[Array, Array, Array]:
        """Each metric's next point, the end of this writer's, and whether it is live.

        A live metric has points that a restart here could replace.
        """
        at = self.at(place)
        end = self.at(next((p for p in self.writers if p > place), self.span))
        return at, end, (at > self.starts) & (at - 1 != self.replaced)

    def _restart_at(self, place: int) -> tuple[int, Array] | None:
        """The restart at a place, unless the run went on there."""
        step, (at, end, live) = self.step, self._around(place)
        declared = self.sessions.get(place)
        if declared and (live & (step[at - 1] >= declared)).any():
            return place, np.full(len(at), float(declared))
        new_writer = place in self.sessions
        is_back = np.less_equal if new_writer else np.less
        if not (fallen := live & (at < end) & is_back(step[at], step[at - 1])).any():
            return None
        lead, densest = int(fallen.argmax()), int(live.argmax())
        resumed, first_steps = step[at[lead]], step[self.starts]
        if not new_writer:
            # A resumed run may log an evaluation before the metric that shows the fall.
            early = at > self.starts + (resumed <= first_steps[lead])
            early &= step[at - 1] == resumed
            early &= self.place[at - 1] > self.place[at[lead] - 1]
            place = int(self.place[at - 1][early].min(initial=place))
        starts_over = new_writer and resumed <= first_steps[densest]
        if not starts_over and self._only_evaluates(place, lead, densest):
            return None
        cuts = self._cuts(place, lead)
        return None if cuts is None else (place, cuts)

    def _only_evaluates(self, place: int, lead: int, densest: int) -> bool:
        """Whether the run's checkpoints are scored here, with no step trained again."""
        at, end, _ = self._around(place)
        steps, trained = self.step[at[lead] : end[lead]], self.step[at[densest] - 1]
        if lead == densest:
            return place in self.sessions and bool((steps == trained).all())
        return bool(at[densest] < end[densest] or steps.max() <= trained)

    def _cuts(self, place: int, lead: int) -> Array | None:
        """Each metric's first step that is replaced; None if the lead fell alone.

        The `lead` is the densest metric that fell.
        """
        step, (at, end, live) = self.step, self._around(place)
        i = at[lead]
        resumed, from_scratch = step[i], step[i] <= step[self.starts[lead]]
        goes_back = live & (at < end) & (step[at] <= step[at - 1])
        goes_on = live & (at < end) & ~goes_back

        # A metric that was past the lead when that logged `resumed` has its own axis.
        top = self.stretches[self.stretches.searchsorted(i - 1, "right") - 1]
        first = min(top + step[top:i].searchsorted(resumed), i - 1)
        then = self.at(self.place[first])
        ahead = (then > self.starts) & (step[then - 1] > step[first])
        ahead = np.where(then - 1 > self.replaced, ahead, self.own_axis)
        ahead[lead] = False
        # The lead counts the episodes of one evaluation after another.
        bursts = goes_on | (self.at(self.place[top]) == self.at(self.place[i - 1]))
        denser = at - self.starts > i - self.starts[lead]
        vetoes = live & ahead & ~goes_back & (denser | (from_scratch & bursts))
        if from_scratch and place not in self.sessions:
            # The lead counts batches, and another metric counts epochs.
            beside = top + self.place[top:i].searchsorted(self.place[at - 1]) - 1
            vetoes |= goes_on & (beside >= top) & (step[at - 1] < step[beside])
        if vetoes.any():
            return None

        self.own_axis = ahead
        # A metric that skips what it logged twice or more since then never went back.
        skips = np.minimum(step[at - 2], step[at - 1]) >= resumed
        spared = goes_on & (at - 1 > self.starts) & skips
        cuts = np.where(ahead | spared, np.inf, resumed)
        # The fall of a metric that falls all the time says nothing.
        own = goes_back & (self.fall_counts <= self.fall_counts[lead] + 1)
        return np.where(own, np.minimum(cuts, step[at]), cuts)


def latest_start(steps: Array) -> float:
    """The last step at which a run may begin that logs steps like these, in order.

    One that logs step 0 may skip it the next time. Episodes end at uneven steps, so
    the first may end somewhat later than the longest lasts.
    """
    strides = np.diff(steps)
    first, strides = steps.min(), strides[strides > 0]
    if not len(strides):
        return first
    if 2 * (strides == np.median(strides)).sum() < len(strides):
        return max(first, 2 * strides.max())
    return first or strides[0]


def _replays(earlier: Array, later: Array) -> bool:
    """Whether rising steps walk again over ground that earlier ones covered."""
    low, high = max(earlier[0], later[0]), min(earlier[-1], later[-1])
    if low > high:
        return False
    old, new = (np.unique(s[(s >= low) & (s <= high)]) for s in (earlier, later))
    if len(new) and 2 * np.isin(new, old).sum() >= len(new):
        return 2 * len(new) > len(old)
    # Episodes end at other steps the second time, so there are no repeats to see.
    if min(len(old), len(new)) < max(_CLEAR_OVERLAP, len(old) / 4):
        return False
    fills_gaps = not np.ptp(np.diff(np.union1d(old, new)))
    starts_over = later[0] <= latest_start(earlier) and not fills_gaps
    return starts_over or bool((later > earlier[-1]).sum() > 1)
