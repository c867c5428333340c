"""One description of a figure, which can be both run and written as a script."""

import importlib
import inspect
import math
from collections.abc import Sequence
from enum import Enum
from typing import Any

import rlgg

from ..errors import without_secrets

_WIDTH = 88
_INDENT = "    "


class Variable(Enum):
    """The result of an earlier line of the script."""

    RUNS = "runs"
    SCORES = "scores"
    PLOT = "plot"


class Call:
    """A call of one of rlgg's public names, or else of plotnine's, with literals."""

    def __init__(self, name: str, /, *arguments: Any, **options: Any) -> None:
        self.name, self.is_ours = name, hasattr(rlgg, name)
        module = rlgg if self.is_ours else importlib.import_module("plotnine")
        self.function = getattr(module, name)
        self.arguments = arguments
        # What the function would do anyway is left unsaid, as is an empty dict.
        known = inspect.signature(self.function).parameters
        given = {name: value for name, value in options.items() if value != {}}
        self.options = {k: v for k, v in given.items() if v != known[k].default}

    def __str__(self) -> str:
        return code_of(self)

    def run(self, earlier: Any = None, **options: Any) -> Any:
        """Make the call, with `earlier` in the place of its variable."""

        def value(argument: Any) -> Any:
            if isinstance(argument, Call):
                return argument.run(earlier)
            return earlier if isinstance(argument, Variable) else argument

        return self.function(*map(value, self.arguments), **self.options, **options)


def script_of(read: Call, chart: Call, additions: Sequence[Call], save: Call) -> str:
    stock = sorted({part.name for part in additions if not part.is_ours})
    lines = [f"from plotnine import {', '.join(stock)}", ""] if stock else []
    lines += ["import rlgg as rl", ""]
    lines += map(without_secrets, _lines(read, before="runs = "))
    lines += _lines(chart, before="plot = ")
    for addition in additions:
        lines += _lines(addition, before="plot += ")
    return "\n".join([*lines, *_lines(save, before=""), ""])


def _lines(value: Any, before: str, indent: str = "", after: str = "") -> list[str]:
    """A value on one line if it fits, and else with a line for each of its items."""
    line = indent + before + code_of(value) + after
    opening, items, closing = _parts(value)
    if len(line) <= _WIDTH or not items:
        return [line]
    lines = [indent + before + opening]
    for name, item in items:
        lines += _lines(item, name, indent + _INDENT, ",")
    return [*lines, indent + closing + after]


def code_of(value: Any) -> str:
    """A call or a literal, on one line."""
    opening, items, closing = _parts(value)
    return opening + ", ".join(name + code_of(item) for name, item in items) + closing


def _parts(value: Any) -> tuple[str, list[tuple[str, Any]], str]:
    """A value's opening, its items with the text before each, and its closing."""
    match value:
        case Call():
            items = [("", item) for item in value.arguments]
            items += [(f"{name}=", item) for name, item in value.options.items()]
            return f"{'rl.' * value.is_ours}{value.name}(", items, ")"
        case dict():
            return "{", [(f"{code_of(k)}: ", item) for k, item in value.items()], "}"
        case list():
            return "[", [("", item) for item in value], "]"
        case (_, _, *_):
            return "(", [("", item) for item in value], ")"
        case Variable():
            return value.value, [], ""
        case str() if "'" not in value and '"' not in value:
            return f'"{repr(str(value))[1:-1]}"', [], ""
        case float() if not math.isfinite(value):
            return f'float("{value}")', [], ""
    return repr(value), [], ""
