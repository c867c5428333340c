"""What a training script prints: a row for each line with the step and its fellows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import listed
from ...frame import names
from ...frame.cells.table import Cells, Table
from ...frame.decisions import STEP
from ...frame.nested.keys import config_among
from ...frame.runs import ROW, Run
from ..decode.printed import is_label
from ..decode.templates import Array, Lines, TemplateReader
from ..decode.text import head_text
from ..files import LogFile
from ..tables.printed_steps import find_step, goes_up, measures
from ..tables.request import Request

# Some lines, and for each its owner: the place, among the lines with the step, of the
# one that it belongs to. An evaluation before the first step has the owner -1.
Placed = tuple[Lines, Array]

_FEWEST_STEPS = 3  # In a folder, what is printed less often is no curve.
_FEWEST_ROWS = 10  # The same, where no line has a step.


def is_printed(log: LogFile) -> bool:
    """A template that recurs. Settings give each key once."""
    if not (start := head_text(log, 100)) or "\0" in start:
        return False
    reader = TemplateReader(log, ".")
    printed = PrintedTable(reader.groups, None)
    log.cache["printed"] = reader, printed
    if log.step is not None:
        return any(lines.having("value") for lines in reader.groups)
    columns = printed.table.numbers
    most = max((len(columns[k].rows) for k in {*columns} - {printed.step}), default=0)
    fewest = _FEWEST_ROWS if printed.step == ROW else _FEWEST_STEPS
    # Rows with an answer and no step are printed samples, and no curve.
    is_dump = printed.step == ROW and any(k.lower().endswith("answer") for k in columns)
    return most > 0 if log.named else most >= fewest and not is_dump


def read_printed(log: LogFile, request: Request) -> list[Run]:
    """The runs in the lines that recur. In one checkpoint's file, all is one record."""
    reader, printed = log.cache.pop("printed")
    if request.decimal == "," or request.step:
        reader = TemplateReader(log, request.decimal or ".")
        printed = PrintedTable(reader.groups, request.step)
    log.notes += reader.notes
    if log.step is not None:
        columns = (item for g in reader.groups for item in g.having("value").items())
        return request.runs_of_records([{k: values[-1] for k, values in columns}], log)
    table = printed.table
    recurring = (g for g in reader.groups if len(g) > 2 and g.at[-1] >= printed.at[0])
    lists = {key for lines in recurring for key in lines.having("list")}
    commas = [k for k, odd in reader.odd.items() if odd and k in table.numbers]
    if commas and not request.decimal:  # Beside "0,5", the "1,125" is in doubt too.
        commas = [*(reader.odd.keys() & table.numbers.keys()) - {printed.step}]
    for key in commas:
        del table.numbers[key]
    if keys := sorted({*lists, *commas} - {""}):
        hint = " For numbers such as 0,5 give decimal=','." if commas else ""
        log.notes.append(
            f"Skipped {listed(keys, most=5)}, whose values are not single numbers. To "
            f"pick one out, give line=.{hint}"
        )
    if printed.settings:
        what = f"{listed(printed.settings, most=5)}, which do not go with the steps"
        log.leave_out(what, "they are settings or prose", "config=")
    if reader.numbers > sum(len(cells.rows) for cells in table.numbers.values()):
        why = "they are in prose, or are totals, times or copies"
        log.leave_out("the other numbers in its lines", why, "line=")
    if not request.step and printed.step != ROW:
        request = replace(request, step=printed.step)
    unused = {k: v for k, v in printed.settings.items() if k not in table.texts}
    config = config_among(unused, request.config)
    return request.runs_of_table(table, log, config)


class PrintedTable:
    """The `table` of some lines, the name of its `step`, and their `settings`."""

    def __init__(self, groups: list[Lines], asked: str | None) -> None:
        self.table, self.step = Table(appended=True), ROW
        self.settings: dict[str, float] = {}
        self.at: Array = np.zeros(1, int)  # The lines with the step.
        groups = [_without_copies(lines) for lines in groups]
        if not (step := find_step(groups, asked)):
            return
        if step.why:
            self.table.decide(STEP, f"{step.name!r} is worked out", step.why, "step=")
        self.step, (self.at, self.steps) = step.name, step.cells
        # A visit is a stretch of lines with one step. A gap lies before each line with
        # the step, and the last after them all; `starts` marks those between runs.
        self.visits = np.r_[0, (self.steps[1:] != self.steps[:-1]).cumsum(), -1]
        self.starts = np.r_[True, self.steps[1:] < self.steps[:-1], True]
        self.labels: dict[str, list[Cells]] = defaultdict(list)
        self.size = 1 + max(lines.at[-1] for lines in groups)
        has_step = np.zeros(self.size, bool)
        has_step[self.at] = True
        placed = [(lines, self.at.searchsorted(lines.at)) for lines in step.groups]
        rest = filter(len, (lines.where(~has_step[lines.at]) for lines in groups))
        for lines in self._scoped(list(rest), groups):
            if self._is_curve(lines):
                placed.append(self._placed(lines))
            else:
                self._take_settings(lines)
        self._fill([self._last_drawings(*one) for one in placed if len(one[0])])

    def _scoped(self, rest: list[Lines], groups: list[Lines]) -> Iterator[Lines]:
        """Give a line the scope above it, if it is indented or has two uses.

        step 9
        acc: 0.5
        Evaluating
        acc: 0.4     This one is "eval/acc".
        """
        scoped = [(g.at, g.template.scope) for g in groups if g.template.scope]
        heads = [Cells(at, np.full(len(at), scope, object)) for at, scope in scoped]
        every = Cells.join([Cells(np.array([-1]), np.array(["eval"], object)), *heads])
        of_tests = every.where(np.isin(every.values, ["eval", "val", "test"]))
        for lines in rest:
            at, scopes = every if lines.template.indented else of_tests
            gaps, head = self.at.searchsorted(lines.at), at.searchsorted(lines.at) - 1
            comes_twice = 1 < len(lines) / len(np.unique(self.visits[gaps - 1])) <= 2
            # A scope ends at the next step, and where the same line comes again.
            holds = self.at.searchsorted(at[head], "right") == gaps
            holds &= np.diff(head, prepend=0) > 0
            if lines.template.scope or not (comes_twice or lines.template.indented):
                yield lines
                continue
            own = np.where(holds & (len(np.unique(gaps[holds])) > 1), scopes[head], "")
            for scope in dict.fromkeys(own):
                part = lines.where(own == scope)
                fields = [f._replace(scope=scope or f.scope) for f in part.columns]
                part.columns = dict(zip(fields, part.columns.values(), strict=True))
                yield part

    def _is_curve(self, lines: Lines) -> bool:
        """Whether lines with no step recur as the run goes on, unlike its settings."""
        gaps, values = np.unique(self.at.searchsorted(lines.at)), lines.having("value")
        if len(gaps) < 2 or (self.starts[gaps].all() and not self.starts.all()):
            return False
        if not values:
            return any(map(goes_up, lines.having("counter").values()))
        if any(map(names.is_metric_name, values)):
            return True
        if all(names.numbers_runs(key) or names.is_outcome(key) for key in values):
            return False
        # What is left may be a model's arithmetic, or settings that a resume printed.
        strides = np.diff(self.visits[self.at.searchsorted(lines.at[1:]) - 1])
        is_regular = len(gaps) > 2 and np.ptp(strides) == 0
        if lines.template.is_equation and not is_regular:
            return False
        varies = any(len(pd.unique(numbers)) > 1 for numbers in values.values())
        if 2 * len(gaps) > self.visits[-2]:
            is_once = 2 * len(lines) < 3 * len(gaps) and not lines.having("counter")
            is_everywhere = len(gaps) > self.visits[-2]
            return measures(lines) or (is_once and (varies or is_everywhere))
        return sum([is_regular, varies, measures(lines)]) > 1

    def _placed(self, lines: Lines) -> Placed:
        """Lines belong to the step above them, unless records end with their step."""
        below = self.at.searchsorted(lines.at)
        inside = (below > 0) & (below < len(self.at))
        ahead = self.at[below[inside]] - lines.at[inside]
        behind = lines.at[inside] - self.at[below[inside] - 1]
        leads = below[0] == 0 and 2 * len(np.unique(below)) > self.visits[-2]
        if leads and below[1] == 0:  # Many a step, as if the step summed them up.
            return lines, below.clip(max=len(self.at) - 1)
        leads &= below[-1] < len(self.at) or ahead.sum() < behind.sum()
        if leads or not lines.having("value"):
            return lines.where(below < len(self.at)), below[below < len(self.at)]
        # An evaluation before the first step is at step 0, but a setting is at none.
        is_score = any(map(names.is_metric_name, lines.having("value")))
        keep = (below > 0) | (is_score and self.steps[0] > 0)
        self._take_settings(lines.where(~keep))
        return lines.where(keep), below[keep] - 1

    def _last_drawings(self, lines: Lines, owners: Array) -> Placed:
        """Of a progress bar, only the last drawing for each step."""
        if not lines.template.is_bar:
            return lines, owners
        last = np.diff(self.visits[owners], append=-2) != 0
        return lines.where(last), owners[last]

    def _take_settings(self, lines: Lines) -> None:
        """Note settings. Those that head each run, such as its seed, are its labels."""
        is_heading = lines.template.is_heading
        for key, values in lines.having("counter", "value").items():
            self.settings.update((key, value) for value in values[-1:])
        gaps = self.at.searchsorted(lines.at)
        begins = self.steps[gaps - 1] >= self.steps[gaps % len(self.at)]
        heads = lines.where((begins | (self.step == ROW)) & (gaps < len(self.at)))
        for key, values in heads.having("counter", "value").items():
            if is_heading or names.numbers_runs(key) or names.is_setting_name(key):
                texts = np.array([f"{value:.15g}" for value in values], object)
                self.labels[key].append(Cells(heads.at, texts))
        for key, texts in _word_columns(heads).items():
            if is_label(key) or (is_heading and not key):
                self.labels[key].append(Cells(heads.at, texts).where(texts != ""))

    def _fill(self, placed: list[Placed]) -> None:
        """Make the table. A line joins its owner's row, unless its like do so too."""
        placed.sort(key=lambda one: -len(one[0]))
        homes = [
            self.at[owners] if (np.diff(owners, prepend=-1) > 0).all() else lines.at
            for lines, owners in placed
        ]
        taken = np.zeros(self.size, bool)
        taken[np.concatenate(homes)] = True
        row_of, at = taken.cumsum() - 1, np.flatnonzero(taken)
        table, steps, rows = self.table, np.zeros(len(at)), [row_of[h] for h in homes]
        for (_, owners), own in zip(placed, rows, strict=True):
            steps[own] = np.where(owners < 0, 0, self.steps[owners])
        table.size = len(at)
        if self.step != ROW:
            table.numbers[self.step] = Cells(np.arange(len(at)), steps)
        counters = {key for lines, _ in placed for key in lines.having("counter")}
        for key, cells in self._columns(placed, rows).items():
            # "Step [600/600]" says nothing, but "steps=200" is an episode's length.
            if key in counters and key[-1] != "s" and len(pd.unique(cells.values)) == 1:
                self.settings[key] = cells.values[0]
                continue
            if key in counters:  # It is logged once a step, by whichever line.
                cells = cells.where(np.diff(steps[cells.rows], prepend=np.nan) != 0)
            if len(cells.rows):
                table.numbers[key] = cells
        self._add_words([lines for lines, _ in placed], rows, steps)
        self._add_labels(at)

    def _columns(self, placed: list[Placed], rows: list[Array]) -> dict[str, Cells]:
        """Each metric's cells. The commonest template of a key has that name.

        step=9 reward=1         If another gives the key at the same steps, it is a
        Best: step=9 reward=3   copy, or a lone summary, or else "Best/reward".
        """
        scopes: dict[str, set[str]] = defaultdict(set)
        for lines, _ in placed:
            for field in lines.columns:
                if len(lines) > 1 or lines.template.scope or not scopes[field.key]:
                    scopes[field.key].add(field.scope)
        columns: dict[str, list[Cells]] = defaultdict(list)
        commonest: dict[str, Cells] = {}
        for (lines, owners), own in zip(placed, rows, strict=True):
            visits, words = self.visits[owners], dict(lines.words[0])
            title = words.pop("", next(iter(lines.having("counter")), "other"))
            is_labelled = words or any(map(names.numbers_runs, lines.having("value")))
            for (key, role, scope), values in lines.columns.items():
                if role not in ("counter", "value") or key == self.step:
                    continue
                key = f"{scope}/{key}" if scope and scopes[key] != {scope} else key
                cells = Cells(own, values)
                seen, known = commonest.setdefault(key, Cells(visits, values))
                if role == "value" and seen is not visits and len(seen) > 1:
                    near = seen.searchsorted(visits).clip(max=len(seen) - 1)
                    twice = (seen[near] == visits) & (not is_labelled)
                    if len(lines) == 1 or (known[near] == values)[twice].all():
                        cells = cells.where(~twice)
                    elif twice.mean() > 0.5:
                        key = f"{title}/{key}"
                columns[key].append(cells)
            if date := lines.having("date"):
                columns["timestamp"].append(_times(own, **date))
        return {key: _one_a_row(parts) for key, parts in columns.items()}

    def _add_words(self, groups: list[Lines], rows: list[Array], steps: Array) -> None:
        """Words tell runs apart if so named, or if they vary where steps repeat."""
        columns = defaultdict(list)
        for lines, own in zip(groups, rows, strict=True):
            for key, texts in _word_columns(lines).items():
                codes, found = pd.factorize(texts)
                distinct = len(pd.unique(steps[own]))
                told = len(pd.unique(steps[own] + 1j * codes)) - distinct
                tells = 2 * len(found) <= len(own) and 2 * told > len(own) - distinct
                if is_label(key) or (tells and not names.is_outcome(key)):
                    texts = texts if key else _differences(found)[codes]
                    cells = Cells(own, texts).where(texts != "")
                    columns[key or "condition"].append(cells)
        for key, parts in columns.items():
            at, texts = _one_a_row(parts)
            # Values that lie in blocks hold for the other lines of their blocks.
            if 0 < 1 + (texts[1:] != texts[:-1]).sum() <= len(set(texts)):
                self._fill_down(key, at, texts, np.arange(len(steps)))
            elif len(at) and key not in self.table.numbers:
                self.table.texts[key] = Cells(at, pd.Categorical(texts))

    def _add_labels(self, rows: Array) -> None:
        """A label holds for the rows below it. Titles name runs if no label does."""
        named = any(len(c.values.categories) > 1 for c in self.table.texts.values())
        for key in sorted(self.labels, key=lambda key: not key):
            at, texts = Cells.join(self.labels[key])
            gaps = self.at.searchsorted(at)
            if not key:  # Of the headings above a run, those that are not above all.
                counts = Counter(text for _, text in set(zip(gaps, texts, strict=True)))
                runs = len(set(gaps))
                own = np.array([counts[text] < runs for text in texts], bool)
                at, texts, gaps = at[own], texts[own], gaps[own]
            last = np.diff(gaps, append=-1) != 0
            at, texts, varies = at[last], texts[last], len(set(texts[last])) > 1
            is_known = is_label(key) or names.numbers_runs(key)
            if not len(at) or at[0] > self.at[0] or key in self.table.texts:
                continue
            if key and (varies or is_known):
                self._fill_down(key, at, texts, rows)
                named |= varies and not names.numbers_runs(key)
            elif varies and not named:
                self._fill_down("variant", at, _differences(texts), rows)

    def _fill_down(self, key: str, at: Array, texts: Array, rows: Array) -> None:
        if key not in self.table.numbers:
            above = np.maximum(at.searchsorted(rows, "right") - 1, 0)
            labels = pd.Categorical(texts)[above]
            self.table.texts[key] = Cells(np.arange(len(rows)), labels)


def _without_copies(lines: Lines) -> Lines:
    """A logger with two handlers prints each line twice, with one time."""
    if not (lines.having("date") and lines.having("value")):
        return lines
    same = [values[1:] == values[:-1] for values in lines.columns.values()]
    same += [lines.words[1:] == lines.words[:-1]]
    return lines.where(np.r_[True, ~np.all(same, axis=0)])


def _times(rows: Array, year: Array, month: Array, **rest: Array) -> Cells:
    """Seconds since 1970. A date that does not start with its year is ambiguous."""
    known = (year >= 1970) & (year < 2200) & (month <= 12)
    months = np.where(known, (year - 1970) * 12 + month - 1, 0).astype(int)
    hours = (rest["day"] - 1) * 24 + rest["hour"]
    within = (hours * 60 + rest["minute"]) * 60 + rest["second"]
    starts = months.astype("datetime64[M]").astype("datetime64[s]").astype(int)
    return Cells(rows, starts + within).where(known & np.isfinite(within))


def _one_a_row(parts: list[Cells]) -> Cells:
    cells = Cells.join(parts)
    return cells.where(np.diff(cells.rows, append=-1) != 0)


def _word_columns(lines: Lines) -> dict[str, Array]:
    """Each key's word on each line, or ""."""
    codes, wordings = pd.factorize(lines.words)
    columns: dict[str, Array] = defaultdict(lambda: np.full(len(wordings), "", object))
    for i, words in enumerate(wordings):
        for key, word in words:
            # A model's answers have keys without end, each on a few lines.
            if key in columns or len(columns) < 50 or is_label(key):
                columns[key][i] = word
    return {key: texts[codes] for key, texts in columns.items()}


def _differences(texts: Array) -> Array:
    """Texts without the words that all of them share."""
    shared = set.intersection(*(set(text.split()) for text in texts))
    kept = [" ".join(w for w in text.split() if w not in shared) for text in texts]
    return np.array(kept, dtype=object)
