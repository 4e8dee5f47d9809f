"""Tables as a paper prints them. A user's text stays text."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Self

_SPECIAL = {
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
    "†": r"$^\dagger$",
    "\u00a0": "~",
}
_GREEK = "αβγδεηθλμσφω"
_SUBSCRIPTED = {"λ_in": r"$\lambda_{in}$", "σ₀": r"$\sigma_0$"}
_SYMBOLS = {"lambda_in": "λ_in", "sigma_0": "σ₀", "eta": "η", "gamma": "γ", "mu": "μ", "alpha": "α", "beta": "β"}
# The characters that fit across the 345 points of an article, by font size.
_FONTS = {"small": 66, "footnotesize": 72, "scriptsize": 80}
_ROWS_ON_A_PAGE = 36


class Named(str):
    """A name as files and commands have it, which a paper prints as `proper`."""

    proper: str

    def __new__(cls, plain: str, proper: str = "") -> Self:
        (named := super().__new__(cls, plain)).proper = proper or plain
        return named


def symbol(key: str) -> Named:
    return Named(key, _SYMBOLS.get(key, key))


def escaped(text: str) -> str:
    def one(match: re.Match[str]) -> str:
        if special := (_SUBSCRIPTED | _SPECIAL).get(character := match[0]):
            return special
        if character in _GREEK:
            return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
        # pdfLaTeX knows ASCII and Western accents without further packages.
        accented = character <= "ÿ" and unicodedata.normalize("NFD", character)[0].isascii()
        return character if accented or character in "ßøØæÆ" else f"{{[}}U+{ord(character):04X}]"

    return re.sub("|".join([*_SUBSCRIPTED, "."]), one, text)


def number(text: str) -> str:
    text = re.sub(r"(-?[\d.]+)e([-+])0*(\d+)", lambda m: rf"${m[1]}\times10^{{{m[2].strip('+')}{m[3]}}}$", text)
    return re.sub("^-", "$-$", text.replace(r"$1\times", "$"))


def table(label: str, caption: str, alignment: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """From cells that are LaTeX already. A long table goes on in further floats, and a wide one is set smaller."""
    width = _width([header, *rows])
    if width > max(_FONTS.values()):
        halves = [cell.rsplit(" ", 1) if "$" not in cell else [cell] for cell in header]
        width = _width([[max(lines, key=len) for lines in halves], *rows])
        header = [r"\shortstack{" + r"\\".join(lines) + "}" for lines in halves]
    font = next((font for font, most in _FONTS.items() if width <= most), "tiny")
    lines = [r"% Needs \usepackage{booktabs}. With graphicx it also shrinks to a narrower column."]
    for start in range(0, len(rows), _ROWS_ON_A_PAGE):
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{'Continued.' if start else escaped(caption)}}}" + rf"\label{{tab:{label}}}" * (not start),
            rf"\sbox0{{\{font}\setlength{{\tabcolsep}}{{{2 if font == 'tiny' else 4}pt}}%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows[start : start + _ROWS_ON_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def _width(rows: Sequence[Sequence[str]]) -> int:
    """In characters, roughly: a command counts as two."""
    printed = ([re.sub(r"\\textbf|[${}^]|(?<=\\\w\w)[a-z]+|\\", "", cell) for cell in row] for row in rows)
    return sum(max(map(len, column)) + 2 for column in zip(*printed, strict=True))
