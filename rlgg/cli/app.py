"""The commands, each made from a function so that shared flags are defined once.

A parameter whose type is a dataclass stands for that class's fields: Typer sees a flag
for each, and the function gets the instance.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any

import typer

from .charts import components, divergence, plot, sweep
from .flags import flag
from .health import dashboard, report
from .look import themes
from .ls import ls, tidy
from .samples import passk
from .scores import bars, compare, sensitivity, table
from .terminal import plain_problems
from .watching import Watcher

_SHORT = {"jobs": ["-j"], "k": ["-k"], "metric": ["-m"], "output": ["-o"]}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("rlgg", version("rlgg"))
        raise typer.Exit


_VERSION = flag("", "Show the version and exit.", False, callback=_print_version)


@app.callback()
@as_command
def rlgg(version: bool = _VERSION) -> None:
    """Figures from reinforcement-learning logs. Start with `rlgg ls FOLDER`."""


for job in (
    ls,
    plot,
    components,
    sweep,
    bars,
    sensitivity,
    table,
    compare,
    passk,
    divergence,
    dashboard,
    report,
    tidy,
    themes,
):
    app.command()(as_command(job))
