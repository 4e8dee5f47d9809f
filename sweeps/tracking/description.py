"""Writes the description of a sweep's experiment, which is Markdown: the answer, the results, and the views."""

from collections.abc import Sequence

from sweeps.report.answer import answer
from sweeps.report.main_table import main_table
from sweeps.report.report_table import escape_markdown
from sweeps.results import audit
from sweeps.results.comparison import Comparison
from sweeps.tracking import links
from sweeps.tracking.saved_views import SavedView
from tacl.core import counted

_CELL_PADDING = "&emsp;"  # The UI leaves no room between columns.
_MAX_LENGTH = 19_000  # MLflow rejects an experiment tag of more than 20,000 characters.


def description(comparison: Comparison, views: Sequence[SavedView], experiment_id: str, report_id: str | None) -> str:
    """Return the description, with as many of its parts as fit.

    Args:
        comparison: The sweep's entries.
        views: The experiment's saved views.
        experiment_id: The experiment's id, for the links.
        report_id: The id of the run that has the report, once there is one.
    """
    parts = [escape_markdown(paragraph) for paragraph in answer(comparison)]
    if not comparison.results.complete:
        parts.insert(0, "**The sweep is not complete.**")
    elif warnings := list(audit.warnings(comparison.results)):
        parts.append(f"**The report has {counted(len(warnings), 'warning')} on these results.**")
    if comparison.entries:
        parts.append(main_table(comparison, with_details=True).markdown(_CELL_PADDING))
    parts.append(_guide(views, experiment_id, report_id))
    while len(text := "\n\n".join(parts)) > _MAX_LENGTH:
        parts.remove(max(parts, key=len))
    return text


def _guide(views: Sequence[SavedView], experiment_id: str, report_id: str | None) -> str:
    """Return a link to each view and to the report, and a word on each."""

    def link(view: SavedView) -> str:
        return f"[{escape_markdown(view.name)}]({view.link(experiment_id)})"

    lines = [f"{link(view)}: {view.summary}" for view in views if view.summary]
    if searches := [link(view) for view in views if not view.summary]:
        lines.append(
            f"{', '.join(searches)}: Each config's hyperparameters against `search_score`, its validation score on "
            "the seeds that all configs share. One that diverged or failed there is drawn at the worst end."
        )
    if report_id:
        page = links.artifact_link(experiment_id, report_id, "report/index.html")
        lines.append(f"[Report]({page}): The significance tests, all figures, and the tables as LaTeX.")
    return "\n\n".join(lines)
