"""Turn a function into a command, so that shared flags are defined once.

A parameter whose type is a dataclass stands for that class's fields: Typer sees a flag
for each, and the function gets the instance.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any

import typer

from .terminal import plain_problems
from .watching import Watcher

_SHORT = {"jobs": ["-j"], "k": ["-k"], "metric": ["-m"], "output": ["-o"]}


def flag(metavar: str, help: str, default: Any = None, **options: Any) -> Any:
    """An option, which takes its parameter's name. A switch has an empty metavar."""
    options["show_default"] = False  # Most defaults mean "not given".
    return typer.Option(default, metavar=metavar, help=help, **options)


def panel(title: str) -> Callable[..., Any]:
    """`flag`, for options that stand together under a title in the help."""
    return functools.partial(flag, rich_help_panel=title)


def as_command(job: Callable[..., None]) -> Callable[..., None]:
    flags = list(_flags(job))

    def command(**given: Any) -> None:
        with plain_problems(given):
            if given.get("watch"):
                Watcher(given).run(functools.partial(_call, job))
            else:
                _call(job, given)

    command.__name__, command.__doc__ = job.__name__, job.__doc__
    command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in flags}
    return command


def _flags(function: Any) -> Iterator[inspect.Parameter]:
    for name, parameter in inspect.signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            yield from _flags(parameter.annotation)
            continue
        if isinstance(option := parameter.default, typer.models.OptionInfo):
            can_turn_off = not option.metavar and option.default is not False
            spelling = f"--{name}/--no-{name}" if can_turn_off else f"--{name}"
            option.param_decls = [spelling.replace("_", "-"), *_SHORT.get(name, ())]
        yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Any, given: dict[str, Any]) -> Any:
    arguments = {
        name: _call(p.annotation, given) if is_dataclass(p.annotation) else given[name]
        for name, p in inspect.signature(function).parameters.items()
    }
    return function(**arguments)
