"""The list of commands."""

import typer

from .charts import components, divergence, plot, sweep
from .command import as_command, flag
from .health import dashboard, report
from .look import themes
from .ls import ls, tidy
from .samples import passk
from .scores import bars, compare, sensitivity, table

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
