"""Group a printed log's lines by their templates, each parsed once for all."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from ...frame.categories import grouped, members
from ...frame.cells.numbers import MULTIPLES, parse_number
from ..files import LogFile
from .printed import Field, Role, Template, parse
from .text import COLOR_CODE, TABLE_SUFFIXES, blocks, head_text

Array = np.ndarray

# Digits that hang on a word, as in "top5", "pass@1" and "llama-7b", are a part of it.
_DIGITS = (
    r"[-+.0-9](?:(?<=[ =].)|(?<![\w@.].)(?<![a-zA-Z][-/].))"
    r"[0-9.,_]{0,40}(?<=[0-9])(?:\.?[eE][-+]?\d+|)"
)
_SPELLED = re.compile(r"-?\b(?:nan|NaN|NAN|[iI]nf(?:inity)?|True|False)\b")
_NUMBER = re.compile(f"({_DIGITS})", re.ASCII)  # Thrice as quick as the next.
_NUMBER_OR_WORD = re.compile(f"({_DIGITS}|{_SPELLED.pattern})", re.ASCII)
_STEP_AND_PAIR = re.compile(
    r"(?i)(?:step|\bep|episode|epoch|\biter\w*|update|batch)s?[ :=#\[]+\d"
    r".*[a-z][ :=]+-?\d"
)
_DURATION = re.compile(r"(?<![\w.])(?:\d{1,4}[hm] ?){1,2}\d\d?(?:\.\d+)?[ms]\b")  # 1m5s
_LAST_PAIR = re.compile(
    r"""(?P<key>[\w/@.-]+['"]?[\s:=]+(?:[\w.]+\()?)(-?\d[\d.]*(?:e[-+]?\d*)?)$"""
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "m": 60, "min": 60}
_SECONDS |= {"mins": 60, "minutes": 60, "h": 3600, "hour": 3600, "hours": 3600}
_SECONDS |= {"s": 1, "sec": 1, "secs": 1, "seconds": 1}
_BYTES = {f"{prefix}B": 1000.0**power for power, prefix in enumerate("KMGT", 1)}
_BYTES |= {f"{prefix}iB": 1024.0**power for power, prefix in enumerate("KMGT", 1)}


@dataclass(eq=False)
class Lines:
    """The lines of one template: where they are, their numbers, and their words."""

    template: Template
    at: Array
    columns: dict[Field, Array]
    words: Array  # Of `Words`.

    def __len__(self) -> int:
        return len(self.at)

    def where(self, keep: Array) -> Lines:
        """Some of the lines."""
        columns = {field: values[keep] for field, values in self.columns.items()}
        return Lines(self.template, self.at[keep], columns, self.words[keep])

    def having(self, *roles: Role) -> dict[str, Array]:
        """The columns of some roles, by their keys."""
        return {f.key: values for f, values in self.columns.items() if f.role in roles}

    def counted(self, name: str, steps: Array) -> Lines:
        """The lines with one more counter."""
        return replace(self, columns=self.columns | {Field(name, "counter"): steps})


class TemplateReader:
    """Reads a log into `groups`, one for each template."""

    def __init__(self, log: LogFile, decimal: str) -> None:
        self.decimal = decimal
        self.lines = self.numbers = 0
        # The keys with commas or the like in their numbers, and whether any is unread.
        self.odd: dict[str, bool] = defaultdict(bool)
        self.notes: list[str] = []
        self._units: dict[str, str] = {}  # The first that each key was printed with.
        self._counters: dict[str, str] = {}  # "Episode" and "episode" are one.
        self._parse = lru_cache(maxsize=10_000)(parse)
        found, text = list[Lines](), ""
        for block in blocks(log):
            above, text = text, _plain(block.decode())
            text = without_cut_number(text, above, self.lines + 1, self.notes)
            found += self._lines(text)
        joined = map(_joined, grouped(found, lambda lines: lines.template).values())
        self.groups = [part for lines in joined for part in _keys_spelled_out(lines)]

    def _lines(self, text: str) -> Iterator[Lines]:
        numbers, codes, distinct = _masked(text, _NUMBER)
        if any(map(_SPELLED.search, distinct)):
            numbers, codes, distinct = _masked(text, _NUMBER_OR_WORD)
        layouts, words = zip(*map(self._parse, distinct), strict=True)
        counts = np.array([line.count("#") for line in distinct])[codes]
        firsts = counts.cumsum() - counts  # The place of each line's first number.
        kinds, found = pd.factorize(np.fromiter(layouts, object))
        said = np.fromiter(words, object)[codes]
        for (template, places), rows in zip(found, members(kinds[codes]), strict=True):
            columns = dict(
                self._column(field, unit, numbers[firsts[rows] + place])
                for field, (place, unit) in zip(template.fields, places, strict=True)
            )
            template = template._replace(fields=tuple(columns))
            yield Lines(template, rows + self.lines, columns, said[rows])
        self.lines += len(codes)
        self.numbers += len(numbers)

    def _column(self, field: Field, unit: str, texts: Array) -> tuple[Field, Array]:
        """A field's numbers, in the unit that its key was first printed with."""
        values = self._floats(field, texts)
        if field.role in ("counter", "total"):
            key = self._counters.setdefault(field.key.casefold(), field.key)
            field = field._replace(key=key)
        if unit == "%":
            return field, values / 100  # Division is exact where 0.01 is not.
        if multiple := MULTIPLES.get(unit.partition("/")[0]):
            return field, (values * multiple).round(6)  # 1.1k is a whole step.
        if not unit:
            return field, values
        first = self._units.setdefault(field.key, unit)
        for sizes in {first: 1.0}, _SECONDS, _BYTES:
            if unit in sizes and first in sizes:
                return field, values * (sizes[unit] / sizes[first])
        return field._replace(key=f"{field.key} ({unit})"), values

    def _floats(self, field: Field, texts: Array) -> Array:
        is_date = field.role == "date"  # Python's logging writes a second as "01,120".
        if self.decimal == "." or is_date:
            with suppress(ValueError):
                return texts.astype(float)
        decimal = "," if is_date else self.decimal
        values = [parse_number(text.replace("_", ""), decimal) for text in texts]
        if field.role == "value" and (None in values or "," in "".join(texts)):
            self.odd[field.key] |= None in values
        return np.array(values, dtype=float)


def is_mostly_pairs(log: LogFile) -> bool:
    """Whether much of a file's start is lines like "step 1: loss=2"."""
    if log.suffix in (*TABLE_SUFFIXES, ".json", ".md"):
        return False
    lines = [line[:500] for line in head_text(log, 30_000).split("\n") if line.strip()]
    count = sum(map(bool, map(_STEP_AND_PAIR.search, lines)))
    return count > 1 and 3 * count > len(lines)


def without_cut_number(
    text: str, above: str, line: int, notes: list[str], usual: str = ""
) -> str:
    """A last line, less a final number that is clearly shorter than its like above.

    If its key is not above, it is held against a `usual` number of the writer's.
    """
    if text.endswith("\n") or not (last := _LAST_PAIR.search(text[-200:])):
        return text
    at = above.rfind(last["key"])
    like = _NUMBER.match(above[at + len(last["key"]) :][:50]) if at >= 0 else None
    ours = len(last[2].partition(".")[2])
    theirs = len((like[0] if like else usual).partition(".")[2])
    # Python prints a float with as many digits as it needs, and a format with a few.
    is_short = theirs > 1 and ours < (theirs if theirs <= 6 else theirs - 3)
    if not (is_short or "(" in last["key"] or text.count("{") > text.count("}")):
        return text
    notes.append(f"Skipped {last[0]!r} at the end of line {line}: it may be cut off.")
    return text.removesuffix(last[0])


def _masked(text: str, number: re.Pattern[str]) -> tuple[Array, Array, Array]:
    """The numbers of some lines, each line's code, and the distinct masked lines."""
    pieces = number.split(text)
    masked = "#".join(pieces[::2]).removesuffix("\n").split("\n")
    return np.fromiter(pieces[1::2], object), *pd.factorize(np.fromiter(masked, object))


def _plain(text: str) -> str:
    """Text without colours or wide characters, in which "#" is free to be a number."""
    text = COLOR_CODE.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = re.sub(r"T(?<=\dT)(?=\d\d:)", " ", text)  # Between a date and its time.
    text = re.sub(r"checkpoint-(?=\d+[:,]? +[^\W\d])", "checkpoint ", text)
    if any(re.search(rf"{unit}(?<=\d.) ?\d", text) for unit in "hm"):  # A quick look.
        text = _DURATION.sub(_in_seconds, text)
    return text.replace("#", "*").replace("\0", "").replace("\b", "")


def _in_seconds(duration: re.Match[str]) -> str:
    parts = re.findall(r"([\d.]+)(\w)", duration[0])
    return f"{sum(float(number) * _SECONDS[unit] for number, unit in parts)}s"


def _joined(parts: list[Lines]) -> Lines:
    if len(parts) == 1:
        return parts[0]
    columns = {
        field: np.concatenate([part.columns.pop(field) for part in parts])
        for field in parts[0].template.fields
    }
    at = np.concatenate([part.at for part in parts])
    words = np.concatenate([part.words for part in parts])
    return Lines(parts[0].template, at, columns, words).where(at.argsort(kind="stable"))


def _keys_spelled_out(lines: Lines) -> Iterator[Lines]:
    """Put the numbers back into "mean of # games" and "agent # reward".

    Those take turns. The first number of "reward # eps: #" does not, and is a value.
    """
    inner = {f: values for f, values in lines.columns.items() if f.role == "in key"}
    if not inner:
        yield lines
        return
    codes = np.unique([*inner.values()], axis=1, return_inverse=True)[1].ravel()
    sizes = np.bincount(codes)
    are_names = len(sizes) == 1 or (sizes.min() > 1 and np.ptp(sizes) <= 1)
    for part in map(lines.where, members(codes)) if are_names else [lines]:
        columns, numbers = {}, list[Array]()
        for field, values in part.columns.items():
            if field.role == "in key":  # They come last first, just before their key.
                numbers.insert(0, values)
                continue
            key, *rest = re.sub(r"\n\d+", "", field.key).split("#")
            for text, number in zip(rest, numbers, strict=False):
                if are_names:
                    key += f"{number[0]:g}{text}"
                else:
                    columns[field._replace(key=key.strip(" -") or "value")] = number
                    key = text
            columns[field._replace(key=key.strip(" -") or "value")] = values
            numbers = []
        yield replace(part, columns=columns)
