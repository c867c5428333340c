"""One finding of the linter."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

LARGER = "make the figure larger with theme(figure_size=...)"
MOVE_LEGEND = (
    'Move the legend with theme(legend_position="top"), or let '
    'theme_rl(legend="panel") find room for it.'
)


@dataclass(frozen=True)
class Problem:
    """Something that a reader would see, and what to do about it."""

    rule: str
    element: str
    # What is wrong, in words that follow the element's name.
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.element} {self.message}. {self.fix}"


def merged(found: Iterable[tuple[Hashable, Problem]]) -> Iterator[Problem]:
    """The first of the problems that have one cause, with a count of the rest."""
    by_cause: dict[Hashable, list[Problem]] = {}
    for cause, problem in found:
        by_cause.setdefault(cause, []).append(problem)
    for first, *rest in by_cause.values():
        more = f" ({len(rest)} more like it)" if rest else ""
        yield replace(first, message=first.message + more)
