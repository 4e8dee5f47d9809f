"""A table, and its forms as CSV, Markdown and LaTeX. In each of them a user's text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

Cell = str | float | None

_LATEX = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    **{opener: f"{{{opener}}}" for opener in "[*"},  # after \\ they would be read as its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
}
_GREEK = "αβγδεηθλμσφω"


@dataclass(frozen=True)
class ReportTable:
    name: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    bold: set[tuple[int, int]] = field(default_factory=set)  # row, column
    number_format: str = ".4g"

    def text_rows(self, escape: Callable[[str], str] = str, embolden: str = "%s") -> list[list[str]]:
        return [
            [(embolden if (r, c) in self.bold else "%s") % escape(self._text(cell)) for c, cell in enumerate(row)]
            for r, row in enumerate(self.rows)
        ]

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str) for row in self.rows)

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
        columns = "".join("r" if self.is_numeric(column) else "l" for column in range(len(self.header)))
        header, *rows = (
            " & ".join(row) + r" \\"
            for row in [list(map(_latex, self.header)), *self.text_rows(_latex, r"\textbf{%s}")]
        )
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}",
                r"\begin{table}",
                r"\centering\small",
                rf"\caption{{{_latex(f'{self.title}. {self.note}')}}}",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                header,
                r"\midrule",
                *rows,
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
        )

    def _text(self, cell: Cell) -> str:
        return "" if cell is None else format(cell, self.number_format) if isinstance(cell, float) else str(cell)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _latex(text: str) -> str:
    def escape(character: str) -> str:
        if character in _LATEX:
            return _LATEX[character]
        if character in _GREEK:
            return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
        # pdfLaTeX knows ASCII and Western accents without further packages.
        accented = character <= "ÿ" and unicodedata.normalize("NFD", character)[0].isascii()
        return character if accented or character in "ßøØæÆ" else f"{{[}}U+{ord(character):04X}]"

    return "".join(map(escape, text))
