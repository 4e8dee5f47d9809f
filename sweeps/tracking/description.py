"""Writes the description of a sweep's experiment, which is Markdown: the answer, the results, and the views."""

from collections.abc import Iterator

from sweeps.report.answer import answer
from sweeps.report.main_table import main_table
from sweeps.report.prose import seed_counts
from sweeps.report.report_table import escape_markdown
from sweeps.results import Results, audit
from sweeps.results.comparison import Comparison
from sweeps.spec import LearnerSpec
from sweeps.tracking import links
from sweeps.tracking.saved_views import SavedView, curves_view, diagnostics_view, results_view, search_view
from tacl.core import counted

_CELL_PADDING = "&emsp;"  # The UI leaves no room between columns.
_MAX_LENGTH = 19_000  # MLflow rejects an experiment tag of more than 20,000 characters.


def description(comparison: Comparison, experiment_id: str, report_id: str | None) -> str:
    """Return the description, with as many of its parts as fit.

    Args:
        comparison: The sweep's entries.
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
    parts += _guide(comparison.results, experiment_id, report_id)
    while len(text := "\n\n".join(parts)) > _MAX_LENGTH:
        parts.remove(max(parts, key=len))
    return text


def _guide(results: Results, experiment_id: str, report_id: str | None) -> Iterator[str]:
    """Yield a paragraph for each view and for the report, with a link to it."""

    def link(view: SavedView) -> str:
        return f"[{escape_markdown(view.name)}]({view.link(experiment_id)})"

    metric = results.metric
    yield (
        f"{link(results_view(results))}: One row for each learner, best first. `test_score` is the {metric.mean_name} "
        f"{metric.name} of the `n` test seeds that did not diverge, and `verdict` compares it with the best."
    )
    yield f"{link(curves_view(results))}: Each learner's median score along the stream, and as it relearns each task."
    if diagnostics := diagnostics_view(results):
        yield f"{link(diagnostics)}: What happens inside each learner along the stream, as the median over test seeds."
    if searched := [learner for learner in results.spec.learners.values() if learner.space]:
        views = [link(search_view(results, learner)) + _winner(results, learner) for learner in searched]
        shared_seeds = seed_counts([results.scheduler(learner).shared_seeds for learner in searched])
        paragraph = (
            f"{', '.join(views)}: Each config's hyperparameters against `search_score`, its validation score on the "
            f"{shared_seeds} that all configs share. One that diverged or failed there gets a penalty in its place."
        )
        if any(len(results.scheduler(learner).rounds()) > 1 for learner in searched):
            paragraph += " The winner is chosen on more seeds, so it need not have the best line."
        if results.spec.options.searches > 1:
            paragraph += f" These are the configs of the first of {results.spec.options.searches} searches."
        yield paragraph
    yield "Across sweeps: The results of several sweeps in one table. `python -m sweeps ui` prints the links to it."
    if report_id:
        page = links.artifact_link(experiment_id, report_id, "report/index.html")
        yield f"[Report]({page}): The significance tests, all figures, and the tables as LaTeX."


def _winner(results: Results, learner: LearnerSpec) -> str:
    final = results.final(learner)
    return f" (won by config {final.config.number})" if final else ""
