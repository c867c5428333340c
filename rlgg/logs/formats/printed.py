"""What a training script prints: pairs and dicts, or prose through `line=`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from ...errors import InputError, listed
from ...frame.cells.numbers import parse_number
from ...frame.nested.keys import config_among
from ...frame.runs import ROW, Run
from ..decode.templates import TemplateReader
from ..decode.text import console_lines, head_text
from ..files import LogFile
from ..tables.printed import PrintedTable
from ..tables.request import Request

_FEWEST_STEPS = 3  # In a folder, what is printed less often is no curve.
_FEWEST_ROWS = 10  # The same, where no line has a step.

_TOKEN = re.compile(r"\{([^\W\d][\w/.@-]*)(?::([^{}]+))?\}|\*+")
_NUMBER = (
    r"[-+−]?(?:\.?\d{1,40}(?:[.,]\d{1,40}){0,6}(?:\.?[eE][-+]?\d{1,4})?%?|nan|inf)"
)
_WORD = r"[^\s,;|]{1,200}"


def is_printed(log: LogFile) -> bool:
    """A template that recurs. Settings give each key once."""
    if not (start := head_text(log, 100)) or "\0" in start:
        return False
    reader, printed = log.cache["printed"] = _read(log, ".", None)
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
        reader, printed = _read(log, request.decimal or ".", request.step)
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


def _read(
    log: LogFile, decimal: str, step: str | None
) -> tuple[TemplateReader, PrintedTable]:
    reader = TemplateReader(log, decimal)
    return reader, PrintedTable(reader.groups, step)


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
                for key, text in record.items() if decimal == "," else ():
                    number = parse_number(text, ",")
                    record[key] = text if number is None else number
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
