"""A file of samples as a table, which keeps a text's length or hash, but no text."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import orjson
import pandas as pd
from pandas.api.types import is_numeric_dtype, union_categoricals

from ...errors import InputError
from ...frame import names
from ...frame.categories import as_categorical, as_label
from ...frame.cells.numbers import is_blank, parse_number
from ...frame.cells.records import check_depth, flatten
from ...frame.cells.table import Table, TableBuilder, add_labels
from ...frame.direction import Way
from ...frame.infer.layouts import drop_secrets, settle_mixed_columns, straighten
from ..find.layout import Job
from ..tables.request import Request
from . import columns
from .columns import NoSamples

Record = dict[str, Any]

MOST_COLUMNS = 1000
_BATCH = 500  # Records whose text is held at once.
# Text that is longer or more varied than this is prose, and is not kept.
_LONGEST_LABEL, _LONGEST_NAME, _MOST_LABELS = 60, 300, 1000
_LONGEST_ID = 100
# Beside a record's own score, these list the parts of one sample.
_WITHIN_A_SAMPLE = names.word_set(
    "turns steps trajectory messages history rewards tests criteria rubric"
)
_OF_A_PROBLEM = frozenset((*columns.SCORES, *columns.ANSWERS, *columns.RIGHT_COUNTS))


@dataclass
class Dump:
    """A file's samples, and all that is known of them."""

    file: str
    job: Job  # Its place is the file's path, and then its run's, which has no step.
    is_matched: bool  # Whether its source names it, and not just a folder above it.
    notes: list[str] = field(default_factory=list)
    table: pd.DataFrame = field(init=False)

    # What a known writer says.
    scores: list[str] = field(default_factory=list)  # The main one comes first.
    # Its own figures for each score, by their names, and the samples behind those.
    reported: dict[str, Record] = field(default_factory=dict)
    reported_size: int = 0
    better: dict[str, Way] = field(default_factory=dict)
    model: str = ""
    benchmark: str = ""
    variant: dict[str, str] = field(default_factory=dict)  # The task's arguments.
    # What takes the place of a harness's last parts of the path, which name no run.
    path_ending: list[str] = field(default_factory=list)
    # The tries of one evaluation share an id, and the one of the highest rank counts.
    attempt: Hashable = None
    rank: tuple[Any, ...] = ()

    # What is found out later.
    step: float | None = None  # If its samples share one.
    terms: list[str] = field(default_factory=list)  # The columns that sum to the score.
    lacks_total: bool = False  # Whether those were told from TRL's `advantage`.

    @property
    def place(self) -> tuple[str, ...]:
        """What the files of one run share."""
        return self.job.given, *self.job.place


@dataclass
class SampleRequest(Request):
    """The options of `read_samples`."""

    problem: str | None = None
    score: str | None = None

    def builder(self, header: Sequence[str]) -> SampleBuilder:
        return SampleBuilder(header, self)

    def frame_of_records(
        self, records: Iterable[Record], notes: list[str], problem: str | None = None
    ) -> pd.DataFrame:
        """A row for each sample in some records. A known writer names their problem."""
        scores = [names.folded(self.score)] if self.score else columns.SCORES
        samples = chain.from_iterable(samples_in(record, scores) for record in records)
        request = replace(self, problem=self.problem or problem)
        builder, size = None, 0
        while batch := list(islice(samples, _BATCH)):
            keys = list(dict.fromkeys(chain.from_iterable(batch)))
            builder = builder or request.builder(keys)
            rows = np.arange(size, size := size + len(batch))
            for key in keys:
                builder.add(key, rows, [sample.get(key) for sample in batch])
            if len(builder.numbers) + len(builder.texts) > MOST_COLUMNS:
                raise InputError(f"It has over {MOST_COLUMNS:,} fields, the limit.")
        if builder is None:
            raise NoSamples(
                "It has no record with a problem's id or text. Name that field with "
                "problem=. If it holds only totals, evaluate again and keep the "
                "samples (lm-eval's --log_samples)."
            )
        return self.frame_of(builder.finish(size, appended=True), notes, bool(problem))

    def frame_of(self, table: Table, notes: list[str], is_known: bool) -> pd.DataFrame:
        """A column of numbers or of labels for each of a table's."""
        labels = ["problem", "answer", columns.CHECKPOINT_MODEL, *self.run]
        if is_known:
            drop_secrets(table, labels)
            settle_mixed_columns(table, labels)
        else:
            # Checkpoints such as "base" and "grpo/step50" also name their models.
            if step := next(filter(columns.is_step, table.texts), None):
                table.texts[columns.CHECKPOINT_MODEL] = table.texts[step]
            table = straighten(table, self.step, labels)
        notes += table.notes
        found: dict[str, Any] = {}
        for name in table.names:
            is_name = names.is_identifier_name(name) and not names.numbers_runs(name)
            if is_name or name in table.texts:
                found[name] = table.labels(name)
            else:
                found[name] = table.numbers[name].dense(table.size)
        return pd.DataFrame(found, copy=False)


class SampleBuilder(TableBuilder):
    """Makes the columns `problem`, `answer` and `characters`, and drops all prose."""

    def __init__(self, header: Sequence[str], request: SampleRequest) -> None:
        super().__init__()
        self._problem = columns.problem_column(header, request.problem)
        asked = filter(None, (request.score, request.step, *request.run))
        self._asked = set(map(names.folded, asked))
        free = [name for name in filter(self._is_text, header) if name != self._problem]
        self._answer = names.first_named(free, columns.ANSWERS)
        texts = () if "characters" in header else columns.COMPLETIONS
        self._completion = names.first_named(free, texts)
        self._labels: dict[str, set[str]] = defaultdict(set)
        self._prose: set[str] = set()

    def is_verbatim(self, name: str) -> bool:
        return self._is_text(name) or super().is_verbatim(name)

    def add(self, name: str, rows: np.ndarray, values: Any) -> None:
        if not self._is_text(name):
            super().add(name, rows, values)
        elif name == self._completion:
            self.add_text(name, rows, np.arange(len(rows)), values)
        elif name in (self._problem, self._answer):
            texts = np.array(list(map(_as_text, values)), dtype=object)
            self.add_text(name, rows, *pd.factorize(texts))

    def add_text(
        self, name: str, rows: np.ndarray, codes: np.ndarray, found: Any
    ) -> None:
        if name in (self._problem, self._answer):
            is_id = name == self._problem
            labels = [_id(name, t) if is_id else _answer_hash(t) for t in found]
            if any(labels):
                column = self.texts["problem" if is_id else "answer"]
                add_labels(column, rows, codes, labels)
        elif name == self._completion:
            lengths = np.array(list(map(_length, found)))[codes]
            super().add("characters", rows[lengths >= 0], lengths[lengths >= 0])
        elif not self._is_text(name):
            super().add_text(name, rows, codes, found)
            if name in self.texts and self._is_prose(name):
                self._prose.add(name)
                del self.texts[name]

    def finish(self, size: int, *, appended: bool = False) -> Table:
        table = super().finish(size, appended=appended)
        if "problem" not in table.texts:
            raise NoSamples(f"Its column {self._problem!r} is empty.")
        for name in self._prose & table.numbers.keys():
            if 2 * len(table.numbers[name].rows) < size:
                del table.numbers[name]  # Some prose happens to spell a number.
        return table

    def _is_text(self, name: str) -> bool:
        key = names.folded(name)
        is_unasked = key in columns.TEXTS and key not in self._asked
        return is_unasked or name == self._problem

    def _is_prose(self, name: str) -> bool:
        if name in self._prose or names.last_word(name) in columns.PROSE:
            return names.folded(name) not in self._asked
        self._labels[name].update(new := self.texts[name][-1].values.categories)
        is_name = names.names_runs(name) or names.is_step_name(name)
        is_name |= names.folded(name) in self._asked
        longest = _LONGEST_NAME if is_name else _LONGEST_LABEL
        return len(self._labels[name]) > _MOST_LABELS or max(map(len, new)) > longest


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):  # Messages.
        return orjson.dumps(value, str, orjson.OPT_SORT_KEYS).decode()
    return "" if value is None or value != value else as_label(value)


def _length(completion: Any) -> int:
    """The characters of a text, or of all that some messages say; -1 for none."""
    if isinstance(completion, str):
        return len(completion)
    if isinstance(completion, dict):
        return _length(completion.get("content") or completion.get("text") or "")
    return sum(map(_length, completion)) if isinstance(completion, list) else -1


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=7).hexdigest()


def _id(column: str, text: str) -> str:
    """A problem's id as it is, or else the hash of its text."""
    text, key = text.strip(), names.folded(names.leaf(column))
    if text.endswith(".0") and text[:-2].isdecimal():
        text = text[:-2]  # pandas writes whole numbers so if any is missing.
    is_prose = key in names.PROMPTS or (key in columns.TEXTS and text.count(" ") > 1)
    return _hash(text) if text and (is_prose or len(text) > _LONGEST_ID) else text


def _answer_hash(text: str) -> str:
    """The same for "4" and "4.0", and empty for no answer."""
    # A float holds 15 digits, and "1,234" may be a pair.
    number = parse_number(text) if len(text) < 16 and "," not in text else None
    answer = text.strip() if number is None else as_label(number)
    return "" if is_blank(text) else _hash(answer)


def samples_in(
    record: Record, scores: Sequence[str], depth: int = 0
) -> Iterator[Record]:
    """A record, or the samples that it lists: as records, or in lists side by side."""
    if {dict, list}.isdisjoint(map(type, record.values())):
        yield record
        return
    check_depth(depth)
    record = flatten(record)
    lists = {key: v for key, v in record.items() if v and isinstance(v, list)}
    if names.first_named(record.keys() - lists.keys(), scores):
        lists = {k: v for k, v in lists.items() if k not in _WITHIN_A_SAMPLE}
    if not (samples := _nested(lists, scores, depth) or _side_by_side(lists, scores)):
        yield record
        return
    # The problem's own totals and its reference answer are no sample's.
    shared = {k: v for k, v in record.items() if names.folded(k) not in _OF_A_PROBLEM}
    problem = names.first_named(record, columns.PROBLEMS)
    ids = {problem: record[problem]} if problem else {}
    yield from (shared | sample | ids for sample in samples)


def _nested(lists: Record, scores: Sequence[str], depth: int) -> list[Record]:
    for items in lists.values():
        if set(map(type, items)) == {dict}:
            samples = [s for item in items for s in samples_in(item, scores, depth + 1)]
            if columns.named(set().union(*samples), scores):
                return samples
    return []


def _side_by_side(lists: Record, scores: Sequence[str]) -> list[Record]:
    size = len(lists.get(names.first_named(lists, scores) or "", ()))
    own = {key: items for key, items in lists.items() if len(items) == size}
    return [{key: items[i] for key, items in own.items()} for i in range(size)]


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables one below another. They are emptied as it goes, to save memory."""
    data: dict[str, Any] = {}
    for name in dict.fromkeys(name for table in tables for name in table.columns):
        pieces = [
            table.pop(name) if name in table else pd.Series(np.nan, table.index)
            for table in tables
        ]
        if all(map(is_numeric_dtype, pieces)):
            data[name] = np.concatenate(pieces)
        else:
            data[name] = union_categoricals(list(map(as_categorical, pieces)))
    return pd.DataFrame(data, copy=False)
