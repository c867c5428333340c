"""The flags that say where a figure goes, which is never over a log."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..output.recipe import Call, Variable, script_of
from .flags import Texts, panel, refuse
from .reading import Log, Reading
from .terminal import tell_written

flag = panel("Output")


@dataclass(frozen=True)
class Watch:
    """The flags by which `as_command` runs a command again and again."""

    watch: bool = flag("", "Update as the logs grow, until Ctrl-C.", False)
    every: float | None = flag(
        "SECONDS", "How often --watch looks: 1 for files, 10 for a server."
    )

    def __post_init__(self) -> None:
        if self.every is not None and not self.watch:
            raise InputError("--every says how often --watch looks. Give --watch too.")
        if self.every is not None and not 0 < self.every <= 86_400:
            refuse("--every", f"{self.every:g}", "a number of seconds, up to a day")


@dataclass(frozen=True, kw_only=True)
class Output:
    output: Texts = flag("FILE", "A .png, .pdf or .svg file. Repeatable.")
    data: bool = flag("", "Write the drawn numbers as a CSV beside the first.", False)
    code: bool = flag("", "Print a Python script that draws the figure.", False)
    dpi: int | None = flag("N", "The resolution of a PNG.")
    outline_text: bool = flag("", "Draw text as shapes, with no fonts.", False)
    watching: Watch

    def check(self, reading: Reading, *, optional: bool = False) -> None:
        """Refuse, before the logs are read, what could not be written afterwards."""
        if not (self.output or self.code) and (self.data or not optional):
            raise InputError("Say where the figure goes, as in -o figure.pdf.")
        if self.code and self.watching.watch:
            raise InputError("--code prints a script once. Leave out it or --watch.")
        for path in self.output or ():
            if Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
                refuse("-o", path, "a .png, .pdf or .svg file")
        for table in self._tables():
            protect_logs(table, reading.source)

    def refuse_code_with(self, as_json: bool) -> None:
        if self.code and as_json:
            raise InputError("--code and --json both print. Give one.")

    def deliver(self, log: Log, chart: Call, more: list[Call], plot: Any = None) -> Any:
        """Write the chart with `more` added, print its script, and return it as built.

        `plot` is what the chart's call would give, if that is at hand.
        """
        from ..grammar.compute.build import build

        options = {"dpi": self.dpi, "outline_text": self.outline_text}
        save = Call("save", Variable.PLOT, *self._paths(), data=self.data, **options)
        # Built even for a script, so that one which would fail is not printed.
        plot = chart.run(log.runs) if plot is None else plot
        built = build(sum((part.run() for part in more), plot))
        if self.output:
            save.run(built)
            tell_written([*self.output, *self._tables()])
        if self.code:
            # Python source is UTF-8, whatever the terminal's encoding.
            sys.stdout.buffer.write(script_of(log.call, chart, more, save).encode())
            sys.stdout.buffer.flush()
        return built

    def _paths(self) -> list[str]:
        return self.output or ["figure.pdf"]

    def _tables(self) -> list[Path]:
        return [Path(self._paths()[0]).with_suffix(".csv")] if self.data else []


def protect_logs(target: Path, sources: Iterable[str]) -> None:
    """Refuse a target among the sources' files, but for rlgg's own earlier output."""
    from ..logs.find.sources import list_source

    target = target.expanduser()
    if not target.is_file():
        return
    for source in (source for source in sources if "://" not in source):
        try:
            files = [found.file for found in list_source(source, {}, []).files]
        except InputError:
            continue  # Reading it will say why, or with --watch wait for it.
        same = [f for f in files if Path(f.path).exists() and target.samefile(f.path)]
        if any(file.named or not _is_output(target) for file in same):
            raise InputError(
                f"Writing {str(target)!r} would replace a log that is being read. "
                "Give -o another name or folder."
            )


def _is_output(path: Path) -> bool:
    from ..logs.formats import stored
    from ..logs.formats.delimited_table import DRAWN_NUMBERS

    if path.suffix.lower() == ".parquet":
        try:
            schema = stored.import_pyarrow().parquet.read_schema(path)
        except ValueError:
            return False
        return stored.PARQUET_KEY in (schema.metadata or {})
    with path.open(encoding="utf-8", errors="replace") as file:
        header = file.readline(100_000).strip().split(",")
    return stored.CSV_COLUMN in header or header[:3] == DRAWN_NUMBERS
