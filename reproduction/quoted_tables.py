"""Fills in the tables of results in the README and in docs/reproduction.md from the records in reproduction/tables/.

    python -m reproduction.quoted_tables

A comment above such a table gives the source of each of its last columns, as FOLDER/TABLE:COLUMN, or `-` for a column
that is written by hand. The columns before those name the row, as the source's first columns do:

    <!-- from: mnist_table2/results:With context | mnist_table2/recall:last -->

    | Method | All tasks | The last task |
    |---|---|---|
    | MetaBGD | | |
"""

import re
from functools import cache

from reproduction.records import REPRODUCTION, TABLES, rebuilt_tables

PAGES = [REPRODUCTION.parent / "README.md", REPRODUCTION.parent / "docs" / "reproduction.md"]

_QUOTED_TABLE = re.compile(r"(?P<top><!-- from: (?P<sources>[^>]+?) -->\n\n\|.*\n\|.*\n)(?P<rows>(?:\|.*\n)+)")
_tables_of = cache(rebuilt_tables)


def filled(page: str) -> str:
    """Return a page of Markdown with the cells of its quoted tables as the records give them."""
    return _QUOTED_TABLE.sub(_filled_table, page)


def _filled_table(match: re.Match[str]) -> str:
    sources = [source.strip() for source in match["sources"].split("|")]
    lines = []
    for line in match["rows"].splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        row_name = cells[: -len(sources)]
        for column, source in enumerate(sources, start=len(row_name)):
            if source != "-":
                cells[column] = _cell(source, row_name)
        lines.append(f"| {' | '.join(cells)} |\n")
    return match["top"] + "".join(lines)


def _cell(source: str, row_name: list[str]) -> str:
    """Return one cell as the report prints it."""
    path, _, heading = source.partition(":")
    table = _tables_of(path.partition("/")[0])[TABLES / f"{path}.csv"]
    column = table.text_header().index(heading)
    for number, row in enumerate(table.text_rows()):
        if [cell.removesuffix(" (unfinished)") for cell in row[: len(row_name)]] == row_name:
            return f"**{row[column]}**" if (number, column) in table.bold else row[column]
    raise LookupError(f"{path} has no row {row_name}. Name it as that table does.")


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
