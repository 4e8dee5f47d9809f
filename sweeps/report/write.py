"""Writes the report of one sweep, or the comparison of several.

Either is a folder with a self-contained index.html, each table as CSV, Markdown and LaTeX, and each figure as PNG and
PDF.
"""

import base64
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import jinja2
import matplotlib

from sweeps.report import audit_tables, latex, result_tables, style
from sweeps.report.across import AcrossReport
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.remarks import remarks
from sweeps.report.report_table import ReportTable
from sweeps.report.result_figures import ResultFigures
from sweeps.report.search_figures import SearchFigures
from sweeps.report.style import ReportFigure
from sweeps.results import audit
from sweeps.results.comparison import Comparison
from tacl.core import InputError, write_atomically

# A file that matches one of these, but is not part of the new report, is left over from an earlier one.
_GENERATED_FILES = ["figures/*.png", "figures/*.pdf", "tables/*.csv", "tables/*.md", "tables/*.tex"]
_PIXELS_PER_INCH = 100  # On the page.


def write_report(comparison: Comparison) -> None:
    """Write a sweep's report into its folder, in place of any earlier one."""
    results = comparison.results
    report = _ReportFolder(results.folder.report, label_prefix=results.spec.name)
    tables = report.add_tables(
        result_tables.main_table(comparison),
        result_tables.recall_table(comparison),
        result_tables.differences_table(comparison),
        result_tables.summaries_table(comparison),
        result_tables.transfer_table(comparison),
        result_tables.matrix_table(comparison),
        result_tables.hyperparameters_table(results),
        audit_tables.budget_table(results),
        audit_tables.selection_table(results),
    )
    methods = methods_paragraph(comparison)
    report.add_text("methods.tex", f"{latex.escape(methods)}\n")
    report.add_page(
        "index.html.j2",
        title=results.folder.path.name,
        results=results,
        warnings=list(audit.warnings(results)),
        tables=tables,
        remarks=remarks(comparison),
        result_figures=report.add_figures(ResultFigures(comparison)),
        search_figures=report.add_figures(SearchFigures(results)),
        test_data_use=audit_tables.describe_test_data_use(results),
        methods=methods,
    )
    report.write()


def write_comparison(comparison: AcrossReport, folder: Path) -> None:
    """Write the comparison of several sweeps into `folder`, which must be new, empty or an earlier comparison."""
    if folder.exists() and any(folder.iterdir()) and not is_comparison(folder):
        raise InputError(f"{folder} holds other files, which a comparison would replace. Name a new one with --output.")
    sweeps = comparison.across.sweeps
    report = _ReportFolder(folder, label_prefix=folder.name.removesuffix("comparison"))
    report.add_page(
        "comparison.html.j2",
        title=folder.name,
        warnings=[f"{results.folder.path.name}, {text}" for results in sweeps for text in audit.warnings(results)],
        tables=report.add_tables(comparison.main_table(), comparison.differences_table()),
        figures=report.add_figures(comparison.figures()),
        columns=zip(comparison.headings, [results.folder.path.name for results in sweeps], strict=True),
    )
    report.write()


def is_comparison(folder: Path) -> bool:
    """Return whether `write_comparison` has written this folder."""
    return (folder / "tables" / "comparison.csv").exists()


class _ReportFolder:
    """Collects a report's files in memory, so that an error while rendering leaves the earlier report as it was."""

    def __init__(self, path: Path, label_prefix: str) -> None:
        self._path = path
        self._label_prefix = label_prefix
        self._files: dict[str, bytes] = {}

    def add_text(self, name: str, text: str) -> None:
        self._files[name] = text.encode()

    def add_tables(self, *tables: ReportTable) -> dict[str, ReportTable]:
        """Add each table that has rows in all its formats, and return those tables by name."""
        added = {table.name: table.with_label_prefix(self._label_prefix) for table in tables if table.rows}
        for name, table in added.items():
            self.add_text(f"tables/{name}.csv", table.csv())
            self.add_text(f"tables/{name}.md", table.markdown())
            self.add_text(f"tables/{name}.tex", table.latex())
        return added

    def add_figures(self, figures: Iterable[ReportFigure]) -> list[dict[str, str]]:
        """Add each figure as PNG and PDF, and return what the page needs to embed it.

        `figures` must draw them while it is iterated, because the report's style applies only within this call.
        """
        embedded = []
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
                embedded.append({"name": name, "caption": caption, "png": encoded, "width": width})
        return embedded

    def add_page(self, template: str, **variables: object) -> None:
        """Render a template of this package as index.html."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
        )
        self.add_text("index.html", environment.get_template(template).render(**variables))

    def write(self) -> None:
        """Write the files, and delete the tables and figures that only an earlier report had."""
        earlier = {path for pattern in _GENERATED_FILES for path in self._path.glob(pattern)}
        for name, content in self._files.items():
            write_atomically(self._path / name, content)
        for path in earlier - {self._path / name for name in self._files}:
            path.unlink()
