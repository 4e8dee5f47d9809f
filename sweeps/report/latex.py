"""Typesets text, numbers and tables for pdfLaTeX. Text from a user is escaped, so it can never run as a command."""

import re
import unicodedata
from collections.abc import Sequence

_REPLACEMENTS = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    **{opener: f"{{{opener}}}" for opener in "[*"},  # After \\, they would be read as its arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "÷": r"$\div$",
    "−": "$-$",
    "†": r"$^\dagger$",
    "\u00a0": "~",
}
_SUBSCRIPTED = {"λ_in": r"$\lambda_{in}$", "σ₀": r"$\sigma_0$"}
_TOKEN = re.compile("|".join([*_SUBSCRIPTED, "."]))
_GREEK = "αβγδεηθλμσφω"
# The number of characters that fit across the 345 points of an article, by font size.
_LINE_WIDTHS = {"small": 66, "footnotesize": 72, "scriptsize": 80}
_ROWS_PER_PAGE = 36


def escape(text: str) -> str:
    """Return LaTeX that prints `text`. A character that pdfLaTeX lacks is printed as its code point."""
    return _TOKEN.sub(lambda match: _escape_token(match[0]), text)


def _escape_token(token: str) -> str:
    """Escape a single character, or one of the subscripted symbols."""
    if token in _SUBSCRIPTED:
        return _SUBSCRIPTED[token]
    if token in _REPLACEMENTS:
        return _REPLACEMENTS[token]
    if token in _GREEK:
        letter = unicodedata.name(token).split()[-1].lower().replace("lamda", "lambda")  # Unicode's spelling
        return f"$\\{letter}$"
    # Without further packages, pdfLaTeX knows ASCII and Western European letters.
    is_ascii_or_accented = token <= "ÿ" and unicodedata.normalize("NFD", token)[0].isascii()
    if is_ascii_or_accented or token in "ßøØæÆ":
        return token
    return f"{{[}}U+{ord(token):04X}]"


def typeset_numbers(text: str) -> str:
    """Return escaped text with 2e-05 written as a power of ten, and with a leading hyphen as a minus sign."""

    def power_of_ten(match: re.Match[str]) -> str:
        mantissa, sign, exponent = match.groups()
        return rf"${mantissa}\times10^{{{sign.strip('+')}{exponent}}}$"

    text = re.sub(r"(-?[\d.]+)e([-+])0*(\d+)", power_of_ten, text)
    text = text.replace(r"$1\times", "$")
    return re.sub("^-", "$-$", text)


def table(label: str, caption: str, alignment: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a booktabs table. A long table continues in further floats, and a wide one gets a smaller font.

    Args:
        label: The LaTeX label, without "tab:".
        caption: The caption, as plain text.
        alignment: "l" or "r" for each column.
        header: The headings, as LaTeX.
        rows: The cells, as LaTeX.
    """
    caption = re.sub(r'"([^"]*)"', r"``\1''", escape(caption))  # A straight quote always prints as a closing one.
    width = _width([header, *rows])
    if width > max(_LINE_WIDTHS.values()):
        wrapped = [_wrap(heading) for heading in header]
        width = _width([[max(lines, key=len) for lines in wrapped], *rows])
        header = [r"\shortstack{" + r"\\".join(lines) + "}" for lines in wrapped]
    font = next((font for font, line_width in _LINE_WIDTHS.items() if width <= line_width), "tiny")
    column_gap = 2 if font == "tiny" else 4

    lines = [r"% Needs \usepackage{booktabs}. With graphicx it also shrinks to a narrower column."]
    for start in range(0, len(rows), _ROWS_PER_PAGE):
        lines += [
            r"\begin{table}",
            r"\centering",
            r"\caption{Continued.}" if start else rf"\caption{{{caption}}}\label{{tab:{label}}}",
            r"\smallskip",  # The standard classes leave no room under a caption.
            rf"\sbox0{{\{font}\setlength{{\tabcolsep}}{{{column_gap}pt}}%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows[start : start + _ROWS_PER_PAGE]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _wrap(heading: str) -> list[str]:
    """Break a heading before its last word, unless it contains mathematics."""
    return [heading] if "$" in heading else heading.rsplit(" ", 1)


def _width(rows: Sequence[Sequence[str]]) -> int:
    """Estimate a table's width in characters. A command counts as two, and so does the gap after a column."""
    markup = r"\\textbf|[${}^]|(?<=\\\w\w)[a-z]+|\\"
    printed = [[re.sub(markup, "", cell) for cell in row] for row in rows]
    return sum(max(map(len, column)) + 2 for column in zip(*printed, strict=True))
