"""What the user asked of `read`, as each format's reader needs it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ...errors import InputError, listed, one_of
from ...frame import names
from ...frame.cells.records import Records, Sift, flatten, records_table
from ...frame.cells.table import Table, TableBuilder, recurs
from ...frame.decisions import Account
from ...frame.infer.reshape import table_runs
from ...frame.infer.restarts import RESTARTS
from ...frame.nested.leaves import Leaf, Walk
from ...frame.nested.runs import runs_of_leaves
from ...frame.patterns import Pattern
from ...frame.runs import Run
from ...frame.schema import OPTIONAL, REQUIRED
from ..files import LogFile

# Up to this many points of a file are all held, wanted or not.
SIFT_AFTER = 200_000

Config = Mapping[str, Any] | None


@dataclass
class Request:
    """The options of `read`, and the state of choosing one run's metrics.

    A restart may show only in a metric that nobody asked for. So beside the wanted
    ones, the densest of the rest is held, as `unasked`, until restarts are settled.
    """

    metrics: Sequence[str] | None = None
    step: str | None = None
    run: Sequence[str] = ()
    config: Sequence[str] = ()
    names: str | None = None
    decimal: str | None = None
    restarts: str = "auto"
    encoding: str | None = None
    columns: Sequence[str] = ()
    templates: Sequence[str] = ()
    beside: dict[str, Any] = field(default_factory=dict)  # From config files.
    phase: str = ""  # Of the file being read; it may come before a key.
    seen: set[str] = field(default_factory=set)
    unasked: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        one_of("decimal", self.decimal, (None, ".", ","))
        one_of("restarts", self.restarts, RESTARTS)
        if self.step is not None and not isinstance(self.step, str):
            raise InputError(f"step={self.step!r} must be the name of a column.")
        if taken := listed(set(self.config) & {*REQUIRED, *OPTIONAL}):
            raise InputError(f"config= cannot add {taken}: the frame has that column.")
        try:
            "a".encode(self.encoding or "ascii")
        except (LookupError, TypeError):
            raise InputError(
                f"encoding={self.encoding!r} is not known. Use a name such as 'gbk'."
            ) from None

    @cached_property
    def _patterns(self) -> list[Pattern]:
        return [Pattern(text, deep=True) for text in self.metrics or ()]

    def opened(self, file: LogFile) -> LogFile:
        """A file to be read afresh, with the options that say how to take its text."""
        log = replace(file, notes=[], cache={}, decisions=[], options_used=set())
        log.encoding, log.columns = self.encoding, self.columns
        log.templates = self.templates
        return log

    def whole(self) -> Request:
        """The request for all metrics, to read columns whose keys are not yet known."""
        return replace(self, metrics=None)

    def wants(self, key: str) -> bool:
        """Whether a metric was asked for."""
        is_named = self.metrics is None or key in self.metrics
        return is_named or any(pattern.fits(key) for pattern in self._patterns)

    def unwanted(self, counts: Mapping[str, int]) -> list[str]:
        """Of the metrics in a stretch of log, with their counts, those to let go."""
        self.seen.update(counts)
        free = (key for key in counts if key not in self.unasked)
        prefix = f"{self.phase}/" if self.phase else ""
        rest = [k for k in free if not (self.wants(k) or self.wants(prefix + k))]
        if rest:
            densest = max(rest, key=counts.__getitem__)
            held = max((counts[key] for key in counts.keys() - rest), default=0)
            if held < counts[densest]:
                self.unasked.add(densest)
                rest.remove(densest)
        return rest

    def builder(self, header: Sequence[str]) -> TableBuilder:
        """What collects the cells of a table with some columns."""
        return TableBuilder()

    def sifter(self, keep: Iterable[str] = ()) -> Sift:
        """A step to run after each block of a table, which drops unwanted metrics.

        `keep` names more columns to hold, and may grow while the table is read.
        """
        named = {names.folded(n) for n in (self.step or "", *self.run, *self.config)}
        tests = names.may_shape_table, names.names_runs, names.names_samples
        dropped: set[str] = set()

        def may_go(name: str) -> bool:
            is_settled = name in dropped or name in keep or names.folded(name) in named
            is_step = names.spelled_step(name) and not name[0].isalpha()
            return not (is_settled or is_step or any(test(name) for test in tests))

        def sift(builder: TableBuilder) -> None:
            counts = {n: len(builder.numbers[n]) for n in builder.numbers if may_go(n)}
            if dropped or sum(counts.values()) > SIFT_AFTER:
                # Numbers that recur may be the setting that tells runs apart.
                for name in self.unwanted(counts):
                    if not recurs(builder.numbers[name].arrays()[1][-10_000:]):
                        dropped.add(name)
            for name in dropped:
                builder.texts.pop(name, None)
                builder.numbers.pop(name, None)

        return (lambda _: None) if self.metrics is None else sift

    def refuse_columns(self) -> None:
        """Stop a format that has no columns from ignoring an option that names one."""
        if self.run:
            raise InputError("It is not a table, so it has no column for run= to name.")
        if self.step is not None and "step" not in self.step.casefold():
            raise InputError(
                f"Its format fixes the step, so step={self.step!r} cannot apply. To "
                "plot against a metric, give that to the chart as x=."
            )

    def runs_of_table(
        self, table: Table, log: LogFile, config: Config = None
    ) -> list[Run]:
        """The runs in a file's table, given any config of its writer."""
        config = flatten(config or {})
        # A learning rate may be both a setting and, as it decays, a metric.
        settings = [n for n in self.config if n not in config and n not in self.beside]
        runs = table_runs(table, self.step, self.run, settings)
        log.notes += table.notes
        log.decisions += table.decisions
        for run in runs:
            run.config = config
        return runs

    def runs_of_records(
        self, records: Records, log: LogFile, config: Config = None, step: str = ""
    ) -> list[Run]:
        """The runs in a file's records. `config` may fill up as they are read."""
        table = records_table(records, after_block=self.sifter())
        table.step = step or None
        return self.runs_of_table(table, log, config)

    def walk(self, account: Account) -> Walk:
        """What takes nested data apart."""
        walk = Walk(step=self.step, run=self.run, config=self.config, account=account)
        walk.settings = [name for name in self.config if name not in self.beside]
        return walk

    def runs_of_leaves(self, leaves: list[Leaf], log: LogFile) -> list[Run]:
        """The runs in a file's nested data, once it is taken apart."""
        return runs_of_leaves(leaves, self.walk(log), self.restarts, log.metric)

    def runs_of_data(self, data: Any, log: LogFile) -> list[Run]:
        """The runs in lists, arrays or dicts that are known to be a log."""
        return self.runs_of_leaves(self.walk(log).leaves(data), log)
