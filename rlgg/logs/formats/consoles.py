"""What verl, the Trainer, SB3, baselines and Spinning Up print, and lines of `line=`.

Their forms are known, so nothing is guessed. All is matched as text, never evaluated.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, pairwise

import numpy as np

from ...errors import InputError
from ...frame.cells.numbers import parse_number
from ...frame.runs import Run
from ..decode.templates import is_mostly_pairs, without_cut_number
from ..decode.text import console_lines, head_text, lines_with, note_skipped
from ..files import LogFile
from ..tables.request import Request

Record = dict[str, float]
_Bar = tuple[int, int]  # A progress bar's count and total.

_PAIR = re.compile(  # Of a printed dict.
    r"'([^']*)': (?:'([^']*)'|([\w.]+\([^()]*\)|\[[^\[\]]*\]|[^,}]*))(?:, ?|\}|$)"
)

_VERL_LINE = re.compile(r"(?<![^\s)\]])step:([0-9]{1,18}) - (?=[^:]{1,500}:\S)")
# What Ray and a progress bar may print after the last value.
_TRAILER = re.compile(r"(\[repeated \d+x|Training Progress|\(\w+ pid=).*")
_DEVICE = re.compile(r", ?device='[^']*'")  # In a printed tensor. It has a colon.
# pprint breaks a long message into quoted pieces, one a line.
_PIECE = re.compile(r"""(?:\(\w+ pid=[^()]*\))?\s*\(?(['"])(?P<text>.*)\1\)?""")

# The Trainer's dict is flat, has an epoch, and follows only a bar or a logger's prefix.
_DICT = re.compile(r"(?<!: )\{(?=[^{}]*'epoch': '?[0-9])('[^{}]*)\}")
_WHOLE_DICT = re.compile(f"(?>{_PAIR.pattern})*+")
_LOSS = re.compile(r"'(?:eval_)?loss': ")
_BAR = re.compile(r"%\|[^|]*\| *([0-9]{1,18})/([0-9]{1,18})")

_ROW = re.compile(r"^[^|]*\|( ++)([^|]*[^|\s]) *\| ([^|]*)\|\s*$")
_NUMBER_ROW = re.compile(r"^[^|]*+\| ++([A-Za-z][^|]*+)\| +-?[0-9][-+.0-9e]* *\|\s*$")
_RULE = re.compile(r"^[^|]*?(?<![-+])-{10,}\s*$")

_TOKEN = re.compile(r"\{([^\W\d][\w/.@-]*)(?::([^{}]+))?\}|\*+")
_DIGITS = r"\.?\d{1,40}(?:[.,]\d{1,40}){0,6}(?:\.?[eE][-+]?\d{1,4})?"
_NUMBER = f"[-+−]?(?:{_DIGITS}%?|nan|inf)"
_WORD = r"[^\s,;|]{1,200}"


def is_verl(log: LogFile) -> bool:
    """A line such as `step:1 - key:value - key:value`."""
    return any(map(_VERL_LINE.search, lines_with(log, b"step:")))


def read_verl(log: LogFile, request: Request) -> list[Run]:
    """The lines' pairs, and the validation before and after them."""
    return request.runs_of_records(_verl_records(log), log, step="step")


def _verl_records(log: LogFile) -> Iterator[Record]:
    damaged: set[int] = set()
    shown: dict[str, float] = {"step": 0}  # At the latest step.
    previous = validation = ""  # The last is a message whose pieces are being joined.
    for number, line in console_lines(log):
        if not ("step:" in line and (found := _VERL_LINE.search(line))):
            if "Initial validation" in line and validation:  # The script began again.
                yield _unshown(validation, shown["step"], shown)
                validation = ""
            is_open = validation and "}" not in validation[-100:]
            if is_open or "validation metrics: {" in line:
                piece = _PIECE.fullmatch(line.rstrip())
                validation += piece["text"] if piece else ""
            continue
        record = {"step": (step := float(found[1]))}
        shown = shown if shown["step"] == step else record.copy()
        line = without_cut_number(line, previous, number, log.notes, "0.000")
        previous = line
        for pair in _TRAILER.sub("", line[found.end() :]).rstrip(" -\t\n").split(" - "):
            key, _, text = _DEVICE.sub("", pair[:2000]).rpartition(":")
            value = parse_number(text) if (key := key.strip()) else None
            if value is None and line.endswith("\n"):
                damaged.add(number)
            elif value is not None and repr(shown.get(key)) != repr(value):
                shown[key] = record[key] = value  # Ray may print a line twice.
        if validation:
            yield _unshown(validation, max(0, step - 1), record)
            validation = ""
        yield record
    if validation:
        yield _unshown(validation, shown["step"], shown)
    note_skipped(log, "value", sorted(damaged), "line")


def _unshown(message: str, step: float, shown: Container[str]) -> Record:
    """The validation scores that no line with a step repeats."""
    new = {key: value for key, value in _numbers(message).items() if key not in shown}
    return {"step": step, **new}


def _numbers(printed_dict: str) -> Record:
    pairs = ((key, parse_number(a or b)) for key, a, b in _PAIR.findall(printed_dict))
    return {key: value for key, value in pairs if value is not None}


@dataclass
class _Printed:
    """One of the Trainer's dicts, and the progress bars drawn around it."""

    record: Record
    before: _Bar | None
    after: _Bar | None = None


def is_trainer(log: LogFile) -> bool:
    """Dicts with an epoch and a loss, which are more than a script's own summaries."""
    dicts = (body for line in lines_with(log, b"{'") for body in _DICT.findall(line))
    first = list(islice(filter(_LOSS.search, dicts), 2))
    is_sure = any("'learning_rate'" in body for body in first)
    return len(first) == 2 and (is_sure or not is_mostly_pairs(log))


def read_trainer(log: LogFile, request: Request) -> list[Run]:
    """The dicts. Their epoch is rounded to two decimals, so many may share one."""
    redraws: list[_Bar] = []
    printed = list(_trainer_dicts(log, redraws))
    epochs = [one.record.get("epoch") for one in printed if "loss" in one.record]
    has_step = request.step or any("step" in one.record for one in printed)
    if not has_step and any(a == b for a, b in pairwise(epochs)):
        _add_steps(printed, redraws, log)
    return request.runs_of_records((one.record for one in printed), log)


def _trainer_dicts(log: LogFile, redraws: list[_Bar]) -> Iterator[_Printed]:
    """The dicts. Bars that were wiped for a message are added to `redraws`."""
    damaged, bar, last, wiped = [], None, None, False
    for number, line in console_lines(log):
        head, brace, _ = line.partition("{'")
        wiped |= line.startswith("    ") and line.isspace()
        for found in _BAR.finditer(head):
            bar = int(found[1]), int(found[2])
            redraws += [bar] * wiped
            wiped = False
            if last and not last.after:
                last.after = bar
        bodies = [*filter(_WHOLE_DICT.fullmatch, _DICT.findall(line) if brace else [])]
        if not bodies and line.endswith("\n") and "{'loss': " in line:
            damaged.append(number)
        for body in bodies:
            yield (last := _Printed(_numbers(body), bar))
    note_skipped(log, "record", damaged, "line")


def _add_steps(printed: list[_Printed], redraws: list[_Bar], log: LogFile) -> None:
    """tqdm may lag before a message, but draws its bar anew right after one."""
    training = [one for one in printed if "loss" in one.record]
    bars = [bar for one in training for bar in (one.before, one.after) if bar]
    totals = Counter(total for _, total in bars)
    total = max(totals, key=totals.__getitem__, default=None)
    redrawn = any(one.before == one.after for one in training)

    def count(one: _Printed) -> int | None:
        bars = (one.after, one.before) if redrawn else (one.before,)
        return next((bar[0] for bar in bars if bar and bar[1] == total), None)

    steps = list(map(count, training))
    in_turn = None not in steps and all(a != b for a, b in pairwise(steps))
    if not in_turn:
        # Where output was buffered, the dicts come in bursts, long after their bars.
        counts = list(dict.fromkeys(bar[0] for bar in redraws if bar[1] == total))
        if not _fit_epochs(counts := counts[: len(training)], training):
            log.notes.append(
                "Several of its lines have the same rounded epoch, and no progress bar "
                "gives their steps. Read trainer_state.json, or give step='row'."
            )
            return
        steps = [*counts]
    own, step = iter(steps), 0
    for one in printed:
        found = next(own) if "loss" in one.record else in_turn and count(one)
        one.record["step"] = step = found or step


def _fit_epochs(steps: list[int], training: list[_Printed]) -> bool:
    """Whether there is a step for each dict, in proportion to its rounded epoch."""
    epochs = np.array([one.record.get("epoch", np.nan) for one in training])
    if len(steps) < len(epochs) or not steps[-1]:
        return False
    return np.allclose(epochs, np.multiply(steps, epochs[-1] / steps[-1]), 0, 0.0101)


def is_boxed(log: LogFile) -> bool:
    """Rows with a name and a number, in boxes. One alone may list settings."""
    if not any(map(_RULE.search, lines_with(log, b"-----"))):
        return False
    rows = filter(None, map(_NUMBER_ROW.match, lines_with(log, b"|")))
    keys = [row[1].strip() for row in islice(rows, 500)]
    return len(set(keys)) < len(keys) or bool(keys and not is_mostly_pairs(log))


def read_boxed(log: LogFile, request: Request) -> list[Run]:
    """One row a box. Keys under a section such as `rollout/` get it as a prefix."""
    return request.runs_of_records(_boxes(log), log)


def _boxes(log: LogFile) -> Iterator[dict[str, str]]:
    box: dict[str, str] = {}
    section, damaged = "", []
    for number, line in console_lines(log):
        if row := _ROW.match(line):
            indent, key, value = row[1], row[2], row[3].strip()
            if key.endswith("/") and not value:
                section = key
                continue
            key = section + key if len(indent) > 1 else key
            if key in box:  # The rule between two boxes was lost.
                yield box
                box = {}
            box[key] = value
        elif "-----" in line and _RULE.match(line):
            if box:
                yield box
            box, section = {}, ""
        elif box and line.startswith("|") and line.endswith("\n"):
            damaged.append(number)
    note_skipped(log, "row", damaged, "line")


def fits_template(log: LogFile) -> bool:
    """Text with a line that fits a template of `line=`."""
    return bool(log.templates and head_text(log, 2000) and next(_matches(log), None))


def read_template(log: LogFile, request: Request) -> list[Run]:
    """One record for each match. Other lines are passed over."""
    log.options_used.add("line")
    return request.runs_of_records(_matches(log, request.decimal), log)


def _matches(log: LogFile, decimal: str | None = None) -> Iterator[dict[str, object]]:
    forms = [compile_template(template) for template in log.templates]
    for _, line in console_lines(log):
        for form, fields in forms:
            for match in form.finditer(line):
                record = dict(zip(fields, match.groups(), strict=True))
                if decimal == ",":
                    numbers = {k: parse_number(text, ",") for k, text in record.items()}
                    record |= {k: n for k, n in numbers.items() if n is not None}
                yield record


@cache
def compile_template(template: str) -> tuple[re.Pattern[str], list[str]]:
    """The pattern of a template, and its fields. A field is a number or a word.

    Each field with the text after it, and each stretch after a `*`, is an atomic group:
    once it fits, it is never tried another way, so time is linear in a line's length.
    """
    literal, *rest = _TOKEN.split(template.strip(" *"))
    stretches, fields = [_literal(literal)], []
    for name, choices, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if name is None:
            # In "a * b" the two gaps may be one.
            stretches.append(r"(?<=\s)" * text[:1].isspace() + _literal(text.lstrip()))
            continue
        fields.append(name)
        choices = choices and "|".join(map(re.escape, choices.split("|")))
        whole = "" if text or name != rest[-3] else r"(?!\w)"
        # After a wildcard, a field must not start in the middle of a number.
        start = r"\s{0,200}+" if stretches[-1] else r"(?<![\w.+-])"
        value = choices or f"{_NUMBER}{whole}|{_WORD}"
        stretches[-1] += f"(?>{start}({value}){_literal(text)})"
    if not fields or len(set(fields)) < len(fields):
        raise InputError(
            f"line={template!r} needs a field for each number, each named once, as in "
            "'reward {reward} at episode {step}'."
        )
    later = "".join(f"(?>.{{0,500}}?{stretch})" for stretch in stretches[1:])
    return re.compile(stretches[0] + later), fields


def _literal(text: str) -> str:
    """Text as a pattern in which any gap fits any other."""
    return r"\s{1,200}+".join(map(re.escape, re.split(r"\s+", text)))
