"""A table, and its forms as CSV, Markdown and LaTeX. In each of them a user's text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sweeps.report import latex

Cell = str | float | None


class Numbers(str):
    """A cell of our own that holds several numbers, such as a mean ± SD."""


@dataclass(frozen=True)
class ReportTable:
    name: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    bold: set[tuple[int, int]] = field(default_factory=set)  # row, column
    number_format: str = ".4g"
    source: str = ""  # sets its LaTeX label apart from those of other sweeps
    for_a_paper: ReportTable | None = None  # the form that LaTeX gets, where papers print another

    def text_rows(self, escape: Callable[[str], str] = str, embolden: str = "%s") -> list[list[str]]:
        return [
            [(embolden if (r, c) in self.bold else "%s") % escape(self._text(cell)) for c, cell in enumerate(row)]
            for r, row in enumerate(self.rows)
        ]

    def is_numeric(self, column: int) -> bool:
        return all(isinstance(row[column], Numbers) or not isinstance(row[column], str) for row in self.rows)

    def csv(self) -> str:
        def inert(cell: Cell) -> Cell:
            """A spreadsheet would run text that starts like a formula."""
            return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
            map(inert, row) for row in [self.header, *self.rows]
        )
        return text.getvalue()

    def markdown(self) -> str:
        rule = ["---:" if self.is_numeric(column) else "---" for column in range(len(self.header))]
        rows = [list(map(_markdown, self.header)), rule, *self.text_rows(_markdown, "**%s**")]
        return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", _markdown(f"{self.title}. {self.note}"), ""])

    def latex(self) -> str:
        if self.for_a_paper:
            return self.for_a_paper.latex()

        def typeset(cell: Cell) -> str:
            if isinstance(cell, Numbers | float):
                return latex.number(latex.escaped(self._text(cell)))
            return latex.escaped(cell.proper if isinstance(cell, latex.Named) else self._text(cell))

        rows = [
            [rf"\textbf{{{typeset(cell)}}}" if (r, c) in self.bold else typeset(cell) for c, cell in enumerate(row)]
            for r, row in enumerate(self.rows)
        ]
        alignment = "".join("r" if self.is_numeric(column) else "l" for column in range(len(self.header)))
        label = re.sub(r"[^a-z0-9]+", "-", f"{self.source} {self.name}".lower()).strip("-")
        return latex.table(label, f"{self.title}. {self.note}", alignment, list(map(typeset, self.header)), rows)

    def _text(self, cell: Cell) -> str:
        return "" if cell is None else format(cell, self.number_format) if isinstance(cell, float) else str(cell)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
