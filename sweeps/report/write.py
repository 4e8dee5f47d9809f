"""Writes the report of one sweep, or the comparison of several.

Either is a folder with a self-contained index.html, each table as CSV, Markdown and LaTeX, and each figure as PNG and
PDF.
"""

import base64
import io
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import jinja2
import matplotlib

from sweeps.report import audit_tables, latex, result_tables, searches_tables, style
from sweeps.report.across import AcrossReport
from sweeps.report.across_figure import across_figure
from sweeps.report.answer import answer
from sweeps.report.diagnostics import diagnostics_figure, divergence_table
from sweeps.report.hyperparameter_tables import fixed_values_table, searched_values_table
from sweeps.report.main_table import main_table
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.remarks import remarks
from sweeps.report.report_table import ReportTable
from sweeps.report.result_figures import ResultFigures
from sweeps.report.scores_figure import scores_figure
from sweeps.report.search_figures import SearchFigures
from sweeps.report.style import ReportFigure
from sweeps.results import audit
from sweeps.results.comparison import Comparison
from sweeps.store.folder import FIGURES_OF_ROWS, PAGE_FOR_MLFLOW
from sweeps.store.generated_files import GeneratedFiles, written_together
from tacl.core import InputError

_PIXELS_PER_INCH = 100  # On the page.
_TEXT_SUFFIXES = (".csv", ".md", ".tex")

# The releases that kept no list of a report's files had this line in their page, and linked to all the other files.
_RELEASED_PAGE_STYLE = ".warning { background: #fff6e0; border-left: 4px solid #e69f00;"
_RELEASED_LINK = re.compile(r'<a href="((?:figures/|tables/)?\w+\.\w+)">(?:CSV|Markdown|LaTeX|PDF|PNG)</a>')
_SECONDS_TO_COPY = 2  # A copy of such a report may have written the page before the other files.


def report_tables(comparison: Comparison) -> list[ReportTable]:
    """Return the tables of a sweep's report. Those that would have no rows are left out."""
    results = comparison.results
    tables = [
        main_table(comparison),
        result_tables.recall_table(comparison),
        result_tables.differences_table(comparison),
        searches_tables.spread_table(comparison),
        searches_tables.chosen_values_table(comparison),
        result_tables.summaries_table(comparison),
        result_tables.transfer_table(comparison),
        result_tables.matrix_table(comparison),
        divergence_table(results),
        searched_values_table(results),
        fixed_values_table(results),
        audit_tables.budget_table(results),
        audit_tables.selection_table(comparison),
    ]
    return [table for table in tables if table.rows]


def comparison_tables(comparison: AcrossReport) -> list[ReportTable]:
    """Return the tables of the comparison of several sweeps. Those that would have no rows are left out."""
    tables = [
        comparison.main_table(),
        comparison.ranks_table(),
        comparison.differences_table(),
        comparison.costs_table(),
        comparison.sweeps_table(),
    ]
    return [table for table in tables if table.rows]


def write_report(comparison: Comparison) -> list[str]:
    """Write a sweep's report in place of any earlier one. Return a warning for each user's file that was renamed."""
    results = comparison.results
    report = _ReportFolder(results.folder.report, label_prefix=results.spec.name)
    tables = report.add_tables(report_tables(comparison))
    methods = methods_paragraph(comparison)
    report.add_text("methods.tex", f"{latex.escape(methods)}\n")
    figures = report.add_figures(
        chain(
            scores_figure(comparison), ResultFigures(comparison), diagnostics_figure(comparison), SearchFigures(results)
        )
    )
    if "results" in tables:
        tables["results"] = main_table(comparison, with_details=True)
    render_page = partial(
        _render,
        "index.html.j2",
        title=results.folder.path.name,
        results=results,
        answer=answer(comparison),
        warnings=list(audit.warnings(results)),
        tables=tables,
        remarks=remarks(comparison),
        test_data_use=audit_tables.describe_test_data_use(results),
        methods=methods,
    )
    data_notes = results.provenance.data_notes
    report.add_text("index.html", render_page(figures=figures, data_notes=data_notes, embedded_files=None))
    if results.spec.has_user_data:
        figures = {name: figure for name, figure in figures.items() if name not in FIGURES_OF_ROWS}
        data_notes = []
    report.add_text(PAGE_FOR_MLFLOW, render_page(figures=figures, data_notes=data_notes, embedded_files=report.texts()))
    return report.write()


def write_comparison(comparison: AcrossReport, folder: Path) -> list[str]:
    """Write the comparison of several sweeps into `folder`, which must be new, empty or an earlier comparison.

    Returns:
        A warning for each user's file that was renamed.
    """
    if any(not path.name.startswith(".") for path in folder.glob("*")) and not is_comparison(folder):
        raise InputError(f"{folder} holds other files, which a comparison would replace. Name a new one with --output.")
    sweeps = comparison.across.sweeps
    report = _ReportFolder(folder, label_prefix=folder.name.removesuffix("comparison"))
    page = _render(
        "comparison.html.j2",
        title=folder.name,
        answer=comparison.answer(),
        warnings=[f"{results.folder.path.name}, {text}" for results in sweeps for text in audit.warnings(results)],
        tables=report.add_tables(comparison_tables(comparison)),
        figures=report.add_figures(across_figure(comparison)),
        embedded_files=None,
    )
    report.add_text("index.html", page)
    return report.write()


def is_comparison(folder: Path) -> bool:
    """Return whether `write_comparison` has written this folder."""
    name = "tables/comparison.csv"
    return name in GeneratedFiles(folder).names() or (folder / name).exists()


def _files_of_earlier_release(folder: Path) -> list[str]:
    """Return the files of a report that an earlier release wrote, which kept no list of them."""
    path = folder / "index.html"
    page = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    if _RELEASED_PAGE_STYLE not in page:
        return []
    names = written_together(folder, [path.name, *_RELEASED_LINK.findall(page)])
    # The page was written last, so a later file has been edited.
    finished_at = path.stat().st_mtime + _SECONDS_TO_COPY
    return [name for name in names if (folder / name).stat().st_mtime <= finished_at]


def _render(template: str, **variables: object) -> str:
    """Return the page that a template of this package gives."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(**variables)


class _ReportFolder:
    """Collects a report's files in memory, so that an error while rendering leaves the earlier report as it was."""

    def __init__(self, path: Path, label_prefix: str) -> None:
        self._path = path
        self._label_prefix = label_prefix
        self._files: dict[str, bytes] = {}

    def add_text(self, name: str, text: str) -> None:
        self._files[name] = text.encode()

    def texts(self) -> dict[str, str]:
        """Return the tables and the LaTeX that have been added, by the names of their files."""
        return {name: content.decode() for name, content in self._files.items() if name.endswith(_TEXT_SUFFIXES)}

    def add_tables(self, tables: Iterable[ReportTable]) -> dict[str, ReportTable]:
        """Add each table in all its formats, and return the tables by name."""
        added = {table.name: replace(table, label_prefix=self._label_prefix) for table in tables}
        for name, table in added.items():
            self.add_text(f"tables/{name}.csv", table.csv())
            self.add_text(f"tables/{name}.md", table.markdown())
            self.add_text(f"tables/{name}.tex", table.latex())
        return added

    def add_figures(self, figures: Iterable[ReportFigure]) -> dict[str, dict[str, str]]:
        """Add each figure as PNG and PDF, and return what the page needs to embed it, by its name.

        `figures` must draw them while it is iterated, because the report's style applies only within this call.
        """
        embedded = {}
        # Matplotlib warns of things like a glyph of a user's label that its font lacks.
        with matplotlib.rc_context(style.RC_PARAMS), warnings.catch_warnings(action="ignore"):
            for name, caption, figure in figures:
                png = io.BytesIO()
                figure.savefig(png, format="png")
                figure.set_layout_engine("none")  # The layout is the slow part, and also holds for the PDF.
                pdf = io.BytesIO()
                figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
                self._files[f"figures/{name}.png"] = png.getvalue()
                self._files[f"figures/{name}.pdf"] = pdf.getvalue()

                encoded = base64.b64encode(png.getvalue()).decode()
                width = f"{figure.get_figwidth() * _PIXELS_PER_INCH:.0f}"
                embedded[name] = {"caption": caption, "png": encoded, "width": width}
        return embedded

    def write(self) -> list[str]:
        """Write the files, delete those that only an earlier report had, and return the warnings of `update`."""
        generated = GeneratedFiles(self._path, _files_of_earlier_release)
        return generated.update(dict.fromkeys(generated.names()) | self._files)
