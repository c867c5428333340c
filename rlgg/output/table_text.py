"""A table of text and numbers, written as Markdown or as LaTeX that fits its page."""

# ruff: noqa: RUF001

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from ..errors import warn

# In Markdown, an underscore within a word is text.
_MARKUP = r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])"
# Python reads "\beta" as a backspace and "eta", unless the string is raw.
_LOST_BACKSLASH = r"\$[^$]*[\a\b\f\n\r\t\v][a-z][^$]*\$"

# pdfLaTeX stops at these characters, which it has only in formulas.
_FORMULAS = r"""
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta
    ϑ\vartheta ι\iota κ\kappa λ\lambda μ\mu ν\nu ξ\xi οo π\pi ρ\rho σ\sigma ς\varsigma
    τ\tau υ\upsilon φ\varphi ϕ\phi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda
    Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega −- ≤\leq ≥\geq ≠\neq ≈\approx ∼\sim
    ∞\infty ∈\in ∇\nabla ∂\partial ∆\Delta ⋅\cdot ∗\ast ★\star ℓ\ell ′' ↔\leftrightarrow
"""
_SPELLED_OUT = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "|": "bar"}
_SPELLED_OUT |= {"<": "less", ">": "greater", "`": "asciigrave"}
_ESCAPES = (
    {char: f"\\{char}" for char in "&%$#_{}"}
    # At the start of a row, these would be read as an argument of the line break.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {char: f"\\text{name}{{}}" for char, name in _SPELLED_OUT.items()}
    | {entry[0]: f"${entry[1:]}$" for entry in _FORMULAS.split()}
    | {up: f"$^{c}$" for up, c in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)}
    | {down: f"$_{n}$" for n, down in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
)
# The signs that rlgg itself puts in a table, which are replaced even in users' LaTeX.
_SIGNS = {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "±": r"$\pm$", "†": r"$^\dagger$"}
_SIGNS |= {"Δ": r"$\Delta$", "–": "--"}

# NeurIPS's 5.5 inches, in points. No common page is narrower.
_PAGE = 397
# A note under a narrow table may stand out from it.
_NARROWEST_NOTE = 150
# Widths in Computer Modern, which is wider than Times: each size's em in points, the
# characters' share of an em, and what bold adds. Styles differ on \footnotesize, and
# NeurIPS's \tiny has 6 points.
_NORMAL, _SMALL, _EIGHT = "", r"\small", r"\fontsize{8}{9.5}\selectfont"
_SCRIPT, _TINY = r"\scriptsize", r"\tiny"
_EMS = {_NORMAL: 10, _SMALL: 9.25, _EIGHT: 8.5, _SCRIPT: 8, _TINY: 6.8}
_SHARES = {0.28: ".,:[]il'", 0.34: " fjI", 0.4: "rst()", 0.5: "0123456789acegoz/k"}
_SHARES |= {0.56: "bdhnpquvxySJ", 0.84: "mw%M", 1.03: "W"}
_SHARE_OF = {char: share for share, chars in _SHARES.items() for char in chars}
_OTHER_SHARE, _BOLD = 0.78, 1.15
# Ever narrower ways to set a table in one block. The first that fits is used.
_LAYOUTS = [(_NORMAL, 6, ""), (_SMALL, 3, ""), (_SMALL, 3, _SCRIPT)]
_LAYOUTS += [(_EIGHT, 2, _SCRIPT), (_EIGHT, 2, _TINY), (_SCRIPT, 2, _TINY)]


class Cell(NamedTuple):
    """A text or a number, and the interval that follows it."""

    text: str
    interval: str = ""
    is_bold: bool = False
    is_number: bool = False
    mark: str = ""


class Column(NamedTuple):
    heading: str
    cells: Sequence[Cell]
    # A heading above this and its neighbours.
    group: str = ""

    @property
    def title(self) -> str:
        return f"{self.group} {self.heading}".strip()


class TableText(str):
    """A table's source, which a notebook shows as a table. `frame` has its numbers."""

    markdown: str
    note: str
    frame: pd.DataFrame
    table: Table

    def _repr_markdown_(self) -> str:
        return self.markdown


class Table(NamedTuple):
    """Columns, of which the first names the rows."""

    columns: Sequence[Column]
    note: str
    escape: bool
    has_note: bool = True
    # In LaTeX, a rule sets off so many last rows.
    summaries: int = 0

    def turned(self, corner: str, summaries: int) -> Table:
        """The table with a row for each of its columns."""
        names, *rest = self.columns
        columns = [Column(corner, [Cell(column.title) for column in rest])]
        for row, name in enumerate(names.cells):
            columns.append(Column(name.text, [column.cells[row] for column in rest]))
        return self._replace(columns=columns, summaries=summaries)

    def text(self, format: str, frame: pd.DataFrame) -> TableText:
        names = [cell.text for cell in self.columns[0].cells]
        for label in *names, *(column.title for column in self.columns):
            if not self.escape and re.search(_LOST_BACKSLASH, label):
                warn(
                    f"The label {label!r} has a control character where LaTeX would "
                    'have a backslash. Write it as a raw string, such as r"$\\beta$".'
                )
        markdown = self._markdown()
        text = TableText(self._latex() if format == "latex" else markdown)
        text.markdown, text.note = markdown, self.note
        text.frame, text.table = frame, self
        return text

    def _markdown(self) -> str:
        def plain(text: str) -> str:
            # A bar would end the cell, even in a label that is Markdown already.
            special = _MARKUP if self.escape else r"(?<!\\)\|"
            return re.sub(special, r"\\\g<0>", _one_line(text))

        def written(cell: Cell) -> str:
            text = f"**{cell.text}**" if cell.is_bold else plain(cell.text)
            return f"{text}{cell.mark} {cell.interval}".strip()

        columns = [[plain(c.title), *map(written, c.cells)] for c in self.columns]
        head, *body = _padded(list(zip(*columns, strict=True)))
        rule = [":".rjust(len(title), "-") for title in head]
        rule[0] = rule[0][::-1]  # Names are flush left.
        lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
        return "\n".join([*lines, "", plain(self.note)] if self.has_note else lines)

    def _latex(self) -> str:
        layouts = [_Layout(*whole, 1) for whole in _LAYOUTS]
        layouts += [_Layout(_EIGHT, 3, "", n) for n in range(2, len(self.columns))]
        for layout in layouts:
            blocks = layout.split(self.columns)
            places = zip(*blocks, strict=True)
            if (width := sum(max(map(layout.width, own)) for own in places)) <= _PAGE:
                break
        count = len(blocks[0])
        lines = [rf"\begin{{tabular}}{{l{'r' * (count - 1)}}}", r"\toprule"]
        for block in (self._replace(columns=own) for own in blocks):
            lines += [*block._latex_groups(), *block._latex_rows(layout.below)]
            lines.append(r"\midrule")
        lines[-1] = r"\bottomrule"
        if self.has_note:
            room = max(width - 2 * layout.gap, _NARROWEST_NOTE)
            size = _SCRIPT if layout.size else r"\footnotesize"
            note = f"{size} {self._latex_text(self.note)}"
            lines.append(rf"\multicolumn{{{count}}}{{p{{{room:.0f}pt}}}}{{{note}}} \\")
        text = "\n".join([*lines, r"\end{tabular}"])
        narrow = rf"{layout.size}\setlength{{\tabcolsep}}{{{layout.gap}pt}}"
        return f"{{{narrow}%\n{text}}}" if layout.size else text

    def _latex_groups(self) -> list[str]:
        """The row of headings that span columns, and the rules under them."""
        cells, rules, first = [], "", 1
        for group, own in groupby(column.group for column in self.columns):
            span = len(list(own))
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{self._latex_text(group)}}}")
            rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if group else ""
            first += span
        return [" & ".join(cells) + r" \\", rules] if rules else []

    def _latex_rows(self, below: str) -> list[str]:
        """`below` is the size of intervals that stand under their numbers."""
        rows, breaks = [[self._latex_text(c.heading) for c in self.columns]], [r"\\"]
        for n, cells in enumerate(zip(*(c.cells for c in self.columns), strict=True)):
            if n in (0, len(self.columns[0].cells) - self.summaries):
                breaks[-1] += "\n\\midrule"
            texts = list(map(self._latex_cell, cells))
            ends = [_latex_number(cell.interval) for cell in cells]
            if below and any(ends):
                rows += [texts, [end and f"{{{below} {end}}}" for end in ends]]
                breaks += [r"\\[-2pt]", r"\\"]
            else:
                pairs = zip(texts, ends, strict=True)
                rows.append([f"{text} {end}".strip() for text, end in pairs])
                breaks.append(r"\\")
        ended = zip(_padded(rows), breaks, strict=True)
        return [f"{' & '.join(row)} {end}" for row, end in ended]

    def _latex_cell(self, cell: Cell) -> str:
        text = (_latex_number if cell.is_number else self._latex_text)(cell.text)
        return (rf"\textbf{{{text}}}" if cell.is_bold else text) + _signs(cell.mark)

    def _latex_text(self, text: str) -> str:
        text = _one_line(text)
        if not self.escape:
            return _signs("{}" + text if text.startswith(("[", "*")) else text)
        text = "".join(_ESCAPES.get(char, char) for char in text)
        return _signs(re.sub("-(?=-)", "-{}", text))  # Two would become a dash.


class _Layout(NamedTuple):
    """A way to set a table in LaTeX. Widths are in points, on a 10 pt page."""

    size: str
    gap: int  # To each side of a column.
    below: str  # The size of the intervals, if they stand under their numbers.
    blocks: int  # They stand one under another.

    def split(self, columns: Sequence[Column]) -> list[list[Column]]:
        names, *rest = columns
        size = math.ceil(len(rest) / self.blocks)
        rest += [Column("", [Cell("")] * len(names.cells))] * (-len(rest) % size)
        return [[names, *rest[at : at + size]] for at in range(0, len(rest), size)]

    def width(self, column: Column) -> float:
        size, widths = self.size, [_text_width(column.heading, self.size)]
        for cell in column.cells:
            text = _text_width(cell.text + cell.mark, size)
            text *= _BOLD if cell.is_bold else 1
            if self.below:
                widths += [text, _text_width(cell.interval, self.below)]
            else:
                widths.append(text + _text_width(f" {cell.interval}".rstrip(), size))
        return max(widths) + 2 * self.gap


def _text_width(text: str, size: str) -> float:
    """About how many points wide a text is set. A command counts as one sign."""
    text = re.sub(r"\\[A-Za-z]+", "#", text)
    text = re.sub("(?<=[A-Za-z0-9])-", "f", re.sub("[${}]", "", text))  # A hyphen.
    return sum(_SHARE_OF.get(char, _OTHER_SHARE) for char in text) * _EMS[size]


def _signs(text: str) -> str:
    return re.sub(r"(?<!\\)%", r"\\%", text).translate(str.maketrans(_SIGNS))


def _latex_number(text: str) -> str:
    return _signs(text).replace("-", "$-$")


def _one_line(text: str) -> str:
    """Text with a space for each line break or control character, which stop LaTeX."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _padded(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    first, *rest = (max(4, *map(len, column)) for column in zip(*rows, strict=True))
    return [[name.ljust(first), *map(str.rjust, cells, rest)] for name, *cells in rows]
