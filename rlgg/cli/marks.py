"""The flags that add lines and labels to a chart."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from .command import panel
from .recipe import Call
from .values import labelled_number, last_pair, one_or_list

flag = panel("Marks")


@dataclass(frozen=True)
class Marks:
    threshold: Annotated[
        list[str] | None,
        flag("Y[=LABEL]", "A line, and the step at which each series reaches it."),
    ] = None
    reference: Annotated[list[str] | None, flag("Y[=LABEL]", "A horizontal line.")] = (
        None
    )
    event: Annotated[
        list[str] | None, flag("X[=LABEL]", "A vertical line, as in 50k=resumed.")
    ] = None
    values: Annotated[bool, flag("", "Write values at points.", "--values")] = False
    values_on: Annotated[
        list[str] | None, flag("NAME", "Write values on this metric or series only.")
    ] = None
    end_labels: Annotated[
        bool, flag("", "Name lines at their ends, with no legend.", "--end-labels")
    ] = False
    role: Annotated[
        list[str] | None,
        flag("NAME=ROLE", "Draw a series as `ours`, `baseline`, `ours,faint` etc."),
    ] = None

    def calls(self, names: Mapping[str, str], better: str = "higher") -> list[Call]:
        """The layers. `names` gives the column of each name in the data."""
        calls = [
            Call("geom_threshold", *labelled_number("--threshold", y), better=better)
            for y in self.threshold or ()
        ]
        for y in self.reference or ():
            calls.append(Call("geom_reference", *labelled_number("--reference", y)))
        for x in self.event or ():
            calls.append(Call("geom_event", *labelled_number("--event", x)))
        if self.values or self.values_on:
            calls.append(Call("geom_value", where=self._valued(names) or None))
        if self.end_labels:
            calls.append(Call("geom_end_label"))
        if self.role:
            pairs = (last_pair("--role", text, "PPO=baseline") for text in self.role)
            roles = {name: one_or_list(role.split(",")) for name, role in pairs}
            calls.append(Call("scale_role", roles))
        return calls

    def _valued(self, names: Mapping[str, str]) -> dict[str, Any]:
        where: dict[str, list[str]] = {}
        for name in self.values_on or ():
            where.setdefault(names.get(name, "series"), []).append(name)
        return {column: one_or_list(own) for column, own in where.items()}
