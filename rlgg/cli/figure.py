"""The flags and the steps that the commands for curves share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..errors import InputError, listed
from ..output.recipe import Call, Variable
from .flags import Texts, gathered, number, one_or_list, or_none, pairs, panel, ranges
from .look import Look
from .output import Output
from .reading import Log, Reading

if TYPE_CHECKING:
    import pandas as pd

FEW_METRICS = 6
Options = dict[str, Any]

flag, mark = panel("Series and panels"), panel("Marks")


@dataclass(frozen=True)
class SeriesFlags:
    metric: Texts = flag("KEY", "A key, glob or {field} pattern to draw. Repeatable.")
    color: str = flag(
        "COLUMN", "Colour by this; by default settings. `run` pools nothing.", "auto"
    )
    linetype: str | None = flag("COLUMN", "Dash lines by this, or `none`.")
    facet: Texts = flag("COLUMN", "A panel for each value, or `none`. Repeatable.")
    x: str = flag("KEY", "`step` (default), `time`, `progress` or a metric.", "step")
    where: Texts = flag("COLUMN=VALUE", "Keep these rows. Repeatable.")
    label: Texts = flag(
        "NAME=LABEL", "Rename a series or panel. Repeat in the order wanted."
    )
    limits: Texts = flag(
        "LOW:HIGH", "Limits of y; leave out either. Repeat as PANEL=LOW:HIGH."
    )

    def options(self, runs: "pd.DataFrame") -> Options:
        """The arguments that the four charts share."""
        return {
            "color": or_none(self.color),
            "linetype": or_none(self.linetype),
            "facet": one_or_list([or_none(name) for name in self.facet or ["auto"]]),
            "x": self.x,
            "where": where_of(self.where, runs),
            "labels": labels_of(self.label, runs),
            "limits": limits_of(self.limits),
        }


def where_of(texts: Texts, runs: "pd.DataFrame") -> dict[str, Any]:
    return gathered(pairs("--where", texts, "env=Hopper", runs.columns))


def labels_of(texts: Texts, runs: "pd.DataFrame") -> dict[str, str]:
    return dict(pairs("--label", texts, "ppo=PPO", names_in(runs)))


def limits_of(texts: Texts) -> Any:
    """The `limits=` argument."""
    if texts == ["visible"]:
        return "visible"
    given = dict(ranges("--limits", texts))
    if texts and "" in given and len(texts) > 1:
        raise InputError("Several --limits need their panels, as in kl=0:0.1.")
    return given.get("", given)


def names_in(runs: "pd.DataFrame") -> dict[str, str]:
    """Each metric, run and identifier's value, and the column that holds it."""
    columns = ["run", *runs.select_dtypes("category").columns.drop("run")]
    return {name: c for c in columns for name in runs[c].cat.categories}


@dataclass(frozen=True)
class Marks:
    threshold: Texts = mark(
        "Y[=LABEL]", "A line, and the step at which each series reaches it."
    )
    reference: Texts = mark("Y[=LABEL]", "A horizontal line.")
    event: Texts = mark("X[=LABEL]", "A vertical line, as in 50k=resumed.")
    values: bool = mark("", "Write values at points.", False)
    values_on: Texts = mark("NAME", "Write values on this metric or series only.")
    end_labels: bool = mark("", "Name lines at their ends, with no legend.", False)
    role: Texts = mark(
        "NAME=ROLE", "Draw a series as `ours`, `baseline`, `ours,faint` etc."
    )

    def calls(self, names: Mapping[str, str], better: str) -> list[Call]:
        """The layers. `names` gives the column of each name in the data."""
        calls = _lines("threshold", self.threshold, better=better)
        calls += _lines("reference", self.reference) + _lines("event", self.event)
        if self.values or self.values_on:
            where = gathered((names.get(n, "series"), n) for n in self.values_on or ())
            calls.append(Call("geom_value", where=where))
        if self.end_labels:
            calls.append(Call("geom_end_label"))
        if given := list(pairs("--role", self.role, "PPO=baseline")):
            roles = {name: one_or_list(role.split(",")) for name, role in given}
            calls.append(Call("scale_role", roles))
        return calls


def _lines(kind: str, texts: Texts, **options: Any) -> list[Call]:
    """A layer for each text such as `0.4` or `0.4=Target`."""
    parts = (text.split("=", 1) for text in texts or ())
    places = ((number(f"--{kind}", place), *label) for place, *label in parts)
    return [Call(f"geom_{kind}", *place, **options) for place in places]


@dataclass(frozen=True)
class FigureFlags:
    """Every flag that the four charts share."""

    series: SeriesFlags
    output: Output
    marks: Marks
    look: Look
    reading: Reading

    def read(self, *others: str, optional: bool = False) -> Log:
        """Read the metrics to draw, and `others`. The figure may be `optional`."""
        self.output.check(self.reading, optional=optional)
        # Time counts from a run's first point of any metric.
        keys = self.series.metric if self.series.x == "step" else None
        return self.reading.read(keys and [*keys, *others])

    def arguments(self, log: Log, *besides: str) -> tuple[list[str], Options]:
        """The metrics, by default all but `besides`, and the shared arguments."""
        from ..frame.names import step_rank

        logged = list(log.runs["metric"].cat.categories)
        # Counters, and the logger's own keys such as `_runtime`, measure nothing.
        measures = (key for key in logged if step_rank(key) is None and key[:1] != "_")
        keys = [k for k in measures if k not in (self.series.x, *besides)] or logged
        if len(keys) > FEW_METRICS and not self.series.metric:
            raise InputError(
                f"Choose among the {len(keys):,} metrics with --metric: "
                f"{listed(keys, most=20)}. `rlgg ls` shows them all."
            )
        return self.series.metric or keys, self.series.options(log.runs)

    def draw(
        self, log: Log, chart: str, keys: Texts, options: Options, better: str = "auto"
    ) -> Any:
        """Write the figure and print its script, as asked, and return it as built."""
        metrics = [one_or_list(keys)] if keys else []
        names, labels = names_in(log.runs), options["labels"]
        names |= {label: names[name] for name, label in labels.items() if name in names}
        additions = [*self.marks.calls(names, better), *self.look.calls()]
        call = Call(chart, Variable.RUNS, *metrics, **options)
        return self.output.deliver(log, call, additions)
