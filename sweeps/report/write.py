"""Writes the report's folder: one self-contained page, and each table and figure as files of its own."""

import base64
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import jinja2
import matplotlib

from sweeps.report import audit, result_tables, style
from sweeps.report.comparison import Comparison
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.result_figures import ResultFigures
from sweeps.report.search_figures import SearchFigures
from sweeps.state import Sweep
from tacl.core import write_atomically

_OURS = ["figures/*.png", "figures/*.pdf", "tables/*.csv", "tables/*.md", "tables/*.tex"]


def write_report(sweep: Sweep, comparison: Comparison) -> None:
    files: dict[str, bytes] = {}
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
    for table in (table for table in tables if table.rows):
        forms = {"csv": table.csv(), "md": table.markdown(), "tex": table.latex()}
        files |= {f"tables/{table.name}.{suffix}": text.encode() for suffix, text in forms.items()}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("index.html.j2").render(
        sweep=sweep,
        tables={table.name: table for table in tables if table.rows},
        result_figures=_render(ResultFigures(comparison), files),
        search_figures=_render(SearchFigures(sweep), files),
        warnings=list(audit.warnings(sweep)),
        test_data_use=audit.test_data_use(sweep),
        remarks=comparison.remarks(),
        methods=methods_paragraph(comparison),
    )
    folder = sweep.folder.report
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
