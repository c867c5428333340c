"""The metrics that the dashboard leaves out, as cards grouped by prefix.

Each is a small SVG, of which hundreds are drawn in the time of one plotnine panel.
"""

from __future__ import annotations

import csv
import io
import math
from bisect import bisect
from collections.abc import Collection, Mapping, Sequence
from html import escape
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from ...analysis.health.checkup import Checkup
from ...analysis.health.wording import step, told_apart
from ...analysis.thinning import thin_line
from ...analysis.trace import Floats, Trace
from ...frame import csv_text
from ...frame.schema import natural_key
from ..recipe import Call, Variable
from .cards import Card, Download, download, table_downloads

# How many points all cards may draw, and may hold as CSV. They bound the page's size.
DRAWN_POINTS, STORED_POINTS = 36_000, 52_000
# So do the numbers of cards, of curves on one, of curves on all, and of listed keys.
MOST_CARDS, MOST_RUNS, MOST_CURVES, MOST_LISTED = 800, 16, 3000, 25_000
# A curve of fewer points would say nothing, and a card has no pixels for more.
FEWEST_POINTS, MOST_DRAWN = 16, 600
ROW_ROOM = 40  # A CSV with longer rows, which long names make, is compressed.
UNGROUPED = "other"
WIDTH, HEIGHT = 280, 120
LEFT, RIGHT, TOP, BOTTOM = 56, 274, 8, 100
INK, AXIS, ALARM = "#555", "#ccc", "#c62828"

Curves = Mapping[str, Trace]  # by run


def other_metrics(
    checkups: Sequence[Checkup], shown: Collection[str], colors: Mapping[str, str]
) -> dict[str, Any]:
    """Cards by prefix for the keys not in `shown`, and those that find no room."""
    by_key: dict[str, dict[str, Trace]] = {}
    for checkup in checkups:
        for key, trace in checkup.traces.items():
            if key not in shown and len(trace.x):
                by_key.setdefault(key, {})[checkup.run] = trace
    prefixes = _prefixes(sorted(by_key, key=natural_key))
    # Prefixes take turns, so that a large one hides no other.
    turns = prefixes.groupby(prefixes).cumcount().sort_values(kind="stable")
    chosen = {key: by_key[key] for key in turns.index[:MOST_CARDS]}
    some = {key: _some_runs(curves) for key, curves in chosen.items()}
    # A CSV has every run, so where the runs are very many, not every card has one.
    drawn, stored = _fit(some, DRAWN_POINTS, MOST_DRAWN), _fit(chosen, STORED_POINTS)
    groups: dict[str, list[Card]] = {}
    for key in filter(drawn.__contains__, prefixes.index):
        card = _card(key, drawn[key], len(by_key[key]), colors)
        if key in stored:
            card.downloads.extend(_table(key, stored[key], by_key[key]))
        groups.setdefault(prefixes[key], []).append(card)
    groups = dict(sorted(groups.items(), key=lambda group: group[0] == UNGROUPED))
    left_out = [key for key in prefixes.index if key not in drawn]
    return {"groups": groups, "left_out": left_out, "listed": left_out[:MOST_LISTED]}


def _some_runs(curves: Curves) -> Curves:
    return dict(list(curves.items())[:: math.ceil(len(curves) / MOST_RUNS)])


def _fit(cards: Mapping[str, Curves], points: int, most: int = 0) -> dict[str, Curves]:
    """The first cards, thinned to so many points. Short curves leave more to others."""
    counts = accumulate(map(len, cards.values()))
    kept = [key for key, n in zip(cards, counts, strict=True) if n <= MOST_CURVES]
    sizes = [len(trace.x) for key in kept for trace in cards[key].values()]
    limits = range(1, (most or points) + 1)
    limit = bisect(limits, points, key=lambda limit: np.minimum(sizes, limit).sum())
    limit = max(limit, FEWEST_POINTS)
    return {k: {run: _thinned(t, limit) for run, t in cards[k].items()} for k in kept}


def _card(key: str, drawn: Curves, runs: int, colors: Mapping[str, str]) -> Card:
    """The raw lines of some of a key's runs."""
    options: dict[str, Any] = {"color": "run", "facet": None} if runs > 1 else {}
    svg, note = sparkline(key, drawn, colors), ""
    if len(drawn) < runs:
        options["where"], note = {"run": list(drawn)}, f"{len(drawn)} of {runs:,} runs"
    code = f"plot = {Call('learning_curve', Variable.RUNS, key, **options)}"
    return Card(key, key, [download(key, "svg", svg.encode())], code, note, svg=svg)


def _table(key: str, stored: Curves, logged: Curves) -> list[Download]:
    some, every = (sum(len(t.x) for t in own.values()) for own in (stored, logged))
    note = f"({some:,} of {every:,} points)" if some < every else ""
    content = as_csv(key, stored).encode(errors="replace")
    return table_downloads(key, content, ROW_ROOM * max(some, FEWEST_POINTS), note)


def _prefixes(keys: Sequence[str]) -> pd.Series:
    """Each key's first part, or its next where that is RLlib's, which all share."""
    names = pd.Series(keys, pd.Index(keys), dtype=object)
    prefixes = names.str.extract(r"^((?:ray/tune/)?[^/]+(?=/)|[^_.]+)", expand=False)
    is_group = names.str.contains("/") | prefixes.duplicated(keep=False)
    return prefixes.where(is_group & prefixes.notna(), UNGROUPED)


def _thinned(trace: Trace, most: int) -> Trace:
    """At most about `most` points, among them every peak, trough and gap."""
    if len(trace.x) <= most:
        return trace
    edges = np.linspace(trace.x[0], np.nextafter(trace.x[-1], np.inf), most // 4 + 1)
    keep = thin_line(trace.x, np.where(np.isfinite(trace.y), trace.y, np.nan), edges)
    return Trace(trace.x[keep], trace.y[keep])


def sparkline(key: str, traces: Curves, colors: Mapping[str, str]) -> str:
    """Each run's raw line, with the ends of both axes and a mark at each NaN."""
    xs = np.concatenate([trace.x for trace in traces.values()])
    ys = np.concatenate([trace.finite().y for trace in traces.values()])
    if len(ys) and np.allclose(ys / 2, ys[0] / 2, rtol=1e-5, atol=0):
        ys = ys[:1]  # rounding error is not to fill the chart
    parts = [_stroke(f"M{LEFT} {TOP}V{BOTTOM}H{RIGHT}", AXIS, 1)]
    for run, (x, y) in traces.items():
        across, finite = _placed(x, xs, LEFT + 3, RIGHT), np.isfinite(y)
        if finite.any():
            path = _line(across, _placed(y, ys, BOTTOM - 3, TOP), finite)
            parts.append(_stroke(path, colors[run], 4 if finite.sum() == 1 else 1.2))
        if ticks := [f"M{c:g} {BOTTOM}v-7" for c in np.unique(across[~finite].round())]:
            parts.append(_stroke("".join(ticks), ALARM))
    for value, text in _ends(ys):
        parts.append(_text(LEFT - 4, _placed(value, ys, BOTTOM, TOP + 3), text, "end"))
    for (value, text), anchor in zip(_ends(xs), ("start", "end"), strict=False):
        parts.append(_text(_placed(value, xs, LEFT, RIGHT), HEIGHT - 7, text, anchor))
    if not len(ys):
        parts.append(_text(WIDTH / 2 + 20, HEIGHT / 2, "no finite value", "middle"))
    title = escape("".join(c for c in key if c.isprintable()))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        f'role="img" font-family="sans-serif" font-size="10" fill="{INK}" '
        'stroke-linejoin="round" stroke-linecap="round">'
        f"<title>{title}</title>{''.join(parts)}</svg>"
    )


def as_csv(key: str, traces: Curves) -> str:
    """The points as a table that `read` takes back."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    several = len(traces) > 1
    writer.writerow(["run"] * several + ["step", csv_text.escape(key)])
    for run, (x, y) in traces.items():
        steps = x.astype(np.int64) if (x == x.round()).all() else x
        # TensorBoard's 32-bit numbers would show nine digits that were never logged.
        with np.errstate(over="ignore"):
            single = y.astype(np.float32)
        values = map(str, single if np.array_equal(single, y, equal_nan=True) else y)
        name = [csv_text.escape(run)] * several
        rows = zip(steps.tolist(), values, strict=True)
        writer.writerows([*name, *row] for row in rows)
    return text.getvalue()


def _placed(values: Any, among: Floats, first: float, last: float) -> Any:
    low, high = among.min() / 2, among.max() / 2  # halved, so that no range overflows
    if low == high:
        return np.full(np.shape(values), (first + last) / 2)
    return first + (values / 2 - low) / (high - low) * (last - first)


def _ends(values: Floats) -> list[tuple[float, str]]:
    """The least and the greatest value, with texts that fit the margin."""
    if not len(values):
        return []
    ends = sorted({float(values.min()), float(values.max())})
    texts = map(step, ends) if max(map(abs, ends)) >= 1e5 else told_apart(*ends)
    return list(zip(ends, texts, strict=True))


def _line(x: Floats, y: Floats, finite: np.ndarray) -> str:
    """A path that breaks at each gap. "h0" shows a lone point as a dot."""
    opens = finite & ~np.r_[False, finite[:-1]]
    points = zip(x[finite], y[finite], opens[finite], strict=True)
    move, line = "M{:.1f} {:.1f}h0", "L{:.1f} {:.1f}"
    return "".join((move if first else line).format(*at) for *at, first in points)


def _stroke(path: str, color: str, width: float = 1.2) -> str:
    return f'<path d="{path}" fill="none" stroke="{color}" stroke-width="{width}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'
