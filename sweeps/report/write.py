"""Writes a report or a comparison: one self-contained page, and each table and figure as files of its own."""

import base64
import io
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import jinja2
import matplotlib

from sweeps.report import audit, latex, result_tables, style
from sweeps.report.across import Across
from sweeps.report.comparison import Comparison
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.report_table import ReportTable
from sweeps.report.result_figures import ResultFigures
from sweeps.report.search_figures import SearchFigures
from sweeps.store import Sweep
from tacl.core import InputError, write_atomically

_OURS = ["figures/*.png", "figures/*.pdf", "tables/*.csv", "tables/*.md", "tables/*.tex"]


def write_report(sweep: Sweep, comparison: Comparison) -> None:
    paragraph = methods_paragraph(comparison)
    tables = [
        result_tables.results(comparison),
        result_tables.recall(comparison),
        result_tables.differences(comparison),
        result_tables.summaries(comparison),
        result_tables.transfer(comparison),
        result_tables.matrix(comparison),
        result_tables.hyperparameters(comparison),
        audit.budget_table(sweep),
        audit.selection_table(sweep),
    ]
    _write(
        sweep.folder.report,
        "index.html.j2",
        [_from(sweep.spec.name, table) for table in tables],
        {"result_figures": ResultFigures(comparison), "search_figures": SearchFigures(sweep)},
        {"methods.tex": f"{latex.escaped(paragraph)}\n".encode()},
        title=sweep.folder.path.name,
        sweep=sweep,
        warnings=list(audit.warnings(sweep)),
        test_data_use=audit.test_data_use(sweep),
        remarks=comparison.remarks(),
        methods=paragraph,
    )


def write_comparison(across: Across, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not is_comparison(folder):
        raise InputError(f"{folder} holds other files, which a comparison would replace. Name a new one with --output.")
    sweeps = [column.sweep for column in across.columns]
    _write(
        folder,
        "comparison.html.j2",
        [_from(folder.name.removesuffix("comparison"), table) for table in (across.results(), across.differences())],
        {"figures": across},
        {},
        title=folder.name,
        columns=zip(across.headings, (sweep.folder.path.name for sweep in sweeps), strict=True),
        warnings=[f"{sweep.folder.path.name}, {warning}" for sweep in sweeps for warning in audit.warnings(sweep)],
    )


def is_comparison(folder: Path) -> bool:
    return (folder / "tables" / "comparison.csv").exists()


def _from(source: str, table: ReportTable) -> ReportTable:
    return replace(table, source=source, for_a_paper=table.for_a_paper and _from(source, table.for_a_paper))


def _write(
    folder: Path,
    template: str,
    tables: list[ReportTable],
    figures: dict[str, Iterable[style.Picture]],
    files: dict[str, bytes],
    **context: object,
) -> None:
    filled = {table.name: table for table in tables if table.rows}
    for name, table in filled.items():
        forms = {"csv": table.csv(), "md": table.markdown(), "tex": table.latex()}
        files |= {f"tables/{name}.{suffix}": text.encode() for suffix, text in forms.items()}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    context |= {name: _render(pictures, files) for name, pictures in figures.items()}
    page = templates.get_template(template).render(tables=filled, **context)
    outdated = {path for pattern in _OURS for path in folder.glob(pattern)} - {folder / name for name in files}
    for name, content in (files | {"index.html": page.encode()}).items():
        write_atomically(folder / name, content)
    for path in outdated:
        path.unlink()


def _render(pictures: Iterable[style.Picture], files: dict[str, bytes]) -> list[dict[str, str]]:
    """Adds each picture to `files`, and returns what the page needs of it."""
    shown = []
    with matplotlib.rc_context(style.SETTINGS), warnings.catch_warnings(action="ignore"):  # such as a missing glyph
        for name, caption, figure in pictures:
            for suffix, metadata in {"png": {}, "pdf": {"CreationDate": None}}.items():
                figure.savefig(content := io.BytesIO(), format=suffix, metadata=metadata)
                figure.set_layout_engine("none")  # the layout is the slow part, and holds for both
                files[f"figures/{name}.{suffix}"] = content.getvalue()
            png = base64.b64encode(files[f"figures/{name}.png"]).decode()
            shown.append({"name": name, "caption": caption, "png": png, "width": f"{figure.get_figwidth() * 100:.0f}"})
    return shown
