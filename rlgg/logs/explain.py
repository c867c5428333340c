"""The runs and groups that `read` or `tidy` made of a source, and why."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import pandas as pd

from ..errors import DataWarning, counted, listed
from ..frame.categories import used_names
from ..frame.decisions import IDENTIFIER, RESTART, TOPICS, Decision, Record, recording
from ..frame.experiment.groups import FINISHED, Design
from ..frame.schema import STEP_NAME, identifiers
from ..frame.secrets import is_secret
from ..frame.select import without_twins
from ..frame.tidy import tidy
from .load import as_tidy, is_source
from .read import read

_MOST_ROWS = 40  # Of each table that is shown. The attributes hold them all.


def list_runs(data: Any) -> pd.DataFrame:
    """List the runs, with the group of seeds that each belongs to.

    Parameters
    ----------
    data
        A tidy frame, or anything that `read` or `tidy` takes.

    Returns
    -------
    pandas.DataFrame
        A row for each run: its identifiers, `group`, `last_step` and `status`. A run is
        `superseded` by a longer try of its seed, `short` if it ends well before the
        others on its task, and else `finished`.

    Examples
    --------
    >>> runs = {"ppo_s1": [0, 1, 2], "ppo_s2": [0, 2, 3], "sac_s1": [1, 2]}
    >>> table = rl.list_runs(rl.tidy(runs, metric="reward"))
    >>> table[["run", "seed", "group", "last_step", "status"]]
          run seed group  last_step    status
    0  ppo_s1    1   ppo          2  finished
    1  ppo_s2    2   ppo          2  finished
    2  sac_s1    1   sac          1     short
    """
    frame = as_tidy(data)
    return _runs(Design.of(frame)).astype({"last_step": frame["step"].dtype})


def list_groups(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each group, or none if only their names tell the runs apart."""
    design = Design.of(frame)
    runs = _runs(design)
    is_seeded = runs[[*design.seeds]].notna().any(axis=1)
    runs["seeds"] = pd.Series(design.labels(design.seeds)).where(is_seeded)
    rows = []
    if len(runs) > 1 and design.settings != ("run",):
        for group, own in runs.groupby("group", observed=True):
            seeds = listed(own["seeds"].dropna().sort_values().unique(), 6)
            unfinished = int((own["status"] != FINISHED).sum())
            rows.append((group, len(own), seeds.replace("'", ""), unfinished))
    return pd.DataFrame(rows, columns=["group", "runs", "seeds", "unfinished"])


def _runs(design: Design) -> pd.DataFrame:
    return design.runs.assign(
        group=design.labels([*design.tasks, *design.settings]),
        last_step=design.last_step,
        status=design.status,
    )


def explain(source: Any, **options: Any) -> Explanation:
    """Show what `read` or `tidy` makes of a source, and how to overrule each guess.

    Parameters
    ----------
    source
        Anything that `read` or `tidy` takes.
    **options
        The options of that function, such as ``step=`` or ``run=``.

    Returns
    -------
    Explanation
        It prints as text, and shows as tables in a notebook. These are its attributes
        `groups`, `runs`, `metrics` and `decisions`: the formats, the step, the
        identifiers, restarts, and all that was left out. `frame` is the tidy frame.
        Warnings are listed among the decisions, and not given.

    Examples
    --------
    >>> table = {"lr": [1, 2, 1, 2], "step": [0, 0, 5, 5], "score": [3, 4, 5, 6]}
    >>> rl.explain(table).decisions["what"].tolist()
    ["'step'", "'lr' tells runs apart", "'lr' is '1', '2'"]
    """
    load: Any = read if is_source(source) else tidy if options else as_tidy
    return Explanation.of(lambda: load(source, **options))


class Explanation:
    """A tidy frame, with its runs, its metrics and the decisions that led to it."""

    def __init__(self, frame: pd.DataFrame, decisions: Record) -> None:
        self.frame, listing = frame, without_twins(frame)
        self.groups = list_groups(listing)
        self.runs = _listing(listing, "run", "metric")
        self.metrics = _listing(listing, "metric", "run")
        self.decisions = _grouped([*decisions, *_columns(frame), *_restarts(frame)])

    @classmethod
    def of(cls, load: Callable[[], pd.DataFrame]) -> Explanation:
        """Explain the reading that a function does."""
        with recording() as decisions, warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always", DataWarning)
            frame = load()
        ours = [str(w.message) for w in said if w.category is DataWarning]
        return cls(frame, decisions + [("", Decision("warning", x)) for x in ours])

    def lines(self) -> Iterator[str]:
        """The decisions as text."""
        for topic, rows in self.decisions.groupby("topic", sort=False):
            yield f"{topic}:"
            for _, what, why, overrule, where in rows[:_MOST_ROWS].to_numpy():
                reason = f": {why}" if why else ""
                yield f"  {what}{reason}" + (f"  [{overrule}]" if overrule else "")
                if where:
                    yield f"      in {where}"
            if len(rows) > _MOST_ROWS:
                yield f"  and {len(rows) - _MOST_ROWS:,} more"

    def _heading(self) -> str:
        points = self.runs["points"].sum()
        counts = {"run": len(self.runs), "metric": len(self.metrics), "point": points}
        parts = map(counted, counts.values(), counts)
        return f"{', '.join(parts)}; step: {self.frame.attrs.get(STEP_NAME, 'step')}"

    def __repr__(self) -> str:
        both = self.runs, self.metrics
        tables = (table.to_string(index=False, max_rows=_MOST_ROWS) for table in both)
        return "\n\n".join([self._heading(), *tables, "\n".join(self.lines())])

    def _repr_html_(self) -> str:
        tables = filter(len, (self.groups, self.runs, self.metrics, self.decisions))
        shown = (table.to_html(index=False, max_rows=_MOST_ROWS) for table in tables)
        with pd.option_context("display.max_colwidth", None):
            return f"<p>{escape(self._heading())}</p>{''.join(shown)}"


def _listing(frame: pd.DataFrame, column: str, other: str) -> pd.DataFrame:
    groups = frame.groupby(column, observed=True)
    table = groups["step"].agg(points="size", first_step="min", last_step="max")
    table.insert(0, f"{other}s", groups[other].nunique())
    return table.reset_index()


def _columns(frame: pd.DataFrame) -> Iterator[tuple[str, Decision]]:
    """Each identifier's values, also of those that a path or a config gave."""
    for name in identifiers(frame):
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            labels = used_names(frame[name].array)
            hidden = any(is_secret(name, label) for label in labels)
            values = "not shown" if hidden else listed(labels, most=6)
            yield "", Decision(IDENTIFIER, f"{name!r} is {values}")


def _restarts(frame: pd.DataFrame) -> Iterator[tuple[str, Decision]]:
    if "attempt" in frame:
        later = frame[frame["attempt"] > 0]
        starts = later.groupby(["run", "attempt"], observed=True)["step"].min()
        for run, steps in starts.groupby("run", observed=True):
            what = f"from step {listed(steps, most=5)}".replace("'", "")
            why = "steps were logged again"
            yield str(run), Decision(RESTART, what, why, "restarts=")


def _grouped(decisions: Record) -> pd.DataFrame:
    """One row for each decision, with all the files of which it holds."""
    places: dict[Decision, dict[str, None]] = {}
    for where, decision in decisions:
        places.setdefault(decision._replace(numbers=0), {})[where] = None
    order = (*TOPICS, "warning")
    found = sorted(places, key=lambda decision: order.index(decision.topic))
    rows = [(*one[:-1], listed(filter(None, places[one]), most=2)) for one in found]
    return pd.DataFrame(rows, columns=[*Decision._fields[:-1], "where"])
