"""A table of the report, which renders itself as CSV, Markdown and LaTeX. Each format escapes the text of users."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from sweeps.report import latex
from sweeps.report.names import Name
from tacl.core import rounded

Cell = str | float | None

# These are special anywhere, an underscore only at the edge of a word, and the last only at the start of a line.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]>|&~$]|<(?![\s\d])|(?<![^\W_])_|_(?![^\W_])|^#|^[-+](?=\s)")


class NumericText(str):
    """A cell that is text but is aligned and typeset like a number, such as a mean ± SD."""


class Formatted(float):
    """A number with its own text, in place of the table's rounding. The CSV file has it at full precision."""

    text: str

    def __new__(cls, value: float, text: str) -> Self:
        number = super().__new__(cls, value)
        number.text = text
        return number


@dataclass(frozen=True)
class ReportTable:
    """A table with its caption.

    Attributes:
        name: The name of its files, without a suffix.
        title: The first sentence of its caption, without the full stop.
        note: The rest of its caption.
        header: The column headings.
        rows: The cells. None is an empty cell.
        bold: The (row, column) of each bold cell.
        digits: The significant digits of floats. The CSV file has them at full precision.
        label_prefix: Sets its LaTeX label apart from those of other sweeps in the same paper.
        csv_version: The table to write as CSV instead, where scripts need another layout than readers do.
    """

    name: str
    title: str
    note: str
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    bold: set[tuple[int, int]] = field(default_factory=set)
    digits: int = 3
    label_prefix: str = ""
    csv_version: ReportTable | None = None

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.note}"

    def numeric_columns(self) -> list[bool]:
        """Return for each column whether it holds only numbers and empty cells, and so is aligned to the right."""
        return [
            all(isinstance(row[column], NumericText) or not isinstance(row[column], str) for row in self.rows)
            for column in range(len(self.header))
        ]

    def text_header(self) -> list[str]:
        """Return the headings as plain text, with nothing escaped."""
        return [self._text(heading) for heading in self.header]

    def text_rows(self) -> list[list[str]]:
        """Return the cells as plain text, with nothing escaped."""
        return [[self._text(cell) for cell in row] for row in self.rows]

    def csv(self) -> str:
        """Return the header and the rows as CSV, or those of the `csv_version`."""
        if self.csv_version:
            return self.csv_version.csv()
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        for row in [self.header, *self.rows]:
            writer.writerow(map(_csv_cell, row))
        return text.getvalue()

    def markdown(self, padding: str = "") -> str:
        """Return the table as Markdown, followed by its caption. `padding` is added to the end of each cell."""
        header = [escape_markdown(heading) for heading in self.text_header()]
        rule = ["---:" if is_numeric else "---" for is_numeric in self.numeric_columns()]
        rows = self._render_rows(lambda cell: escape_markdown(self._text(cell)), bold="**%s**")
        header, *rows = ([cell + padding for cell in row] for row in [header, *rows])
        lines = [f"| {' | '.join(row)} |" for row in [header, rule, *rows]]
        return "\n".join([*lines, "", escape_markdown(self.caption), ""])

    def latex(self) -> str:
        """Return the table as LaTeX."""
        header = [self._latex_cell(heading) for heading in self.header]
        rows = self._render_rows(self._latex_cell, bold=r"\textbf{%s}")
        alignment = "".join("r" if is_numeric else "l" for is_numeric in self.numeric_columns())
        label = re.sub(r"[^a-z0-9]+", "-", f"{self.label_prefix} {self.name}".lower()).strip("-")
        return latex.table(label, self.caption, alignment, header, rows)

    def _render_rows(self, render: Callable[[Cell], str], bold: str) -> list[list[str]]:
        """Render each cell, and put the bold ones into the %-template `bold`."""
        rows = [[render(cell) for cell in row] for row in self.rows]
        for row, column in self.bold:
            rows[row][column] = bold % rows[row][column]
        return rows

    def _latex_cell(self, cell: Cell) -> str:
        text = latex.escape(self._text(cell))
        return latex.typeset_numbers(text) if isinstance(cell, NumericText | float) else text

    def _text(self, cell: Cell) -> str:
        if cell is None:
            return ""
        if isinstance(cell, Formatted):
            return cell.text
        if isinstance(cell, Name):
            return cell.proper
        return rounded(cell, self.digits) if isinstance(cell, float) else str(cell)


def _csv_cell(cell: Cell) -> Cell:
    """Return a cell for a CSV file. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(cell, float):
        return cell + 0.0  # turns -0.0 into 0.0
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell


def escape_markdown(text: str) -> str:
    """Escape Markdown's special characters, as entities because renderers differ on what a backslash escapes."""
    return _MARKDOWN_SPECIAL.sub(lambda match: f"&#{ord(match[0])};", text)
