"""The report's audit section: the search budgets, the optimism of selection, and the use of the test data."""

from sweeps.report.names import Name, learner_name
from sweeps.report.protocol import tuning_stream
from sweeps.report.report_table import Cell, ReportTable
from sweeps.report.score_format import ScoreFormat
from sweeps.results import Results, audit
from sweeps.results.comparison import Comparison
from tacl.core import counted


def budget_table(results: Results) -> ReportTable:
    """Tabulate what each learner's searches have run."""
    rows: list[list[Cell]] = []
    for learner in results.spec.learners.values():
        effort = audit.search_effort(results, learner)
        configs = [effort.configs, effort.model_based, effort.dropped]
        runs = [effort.runs, effort.diverged, effort.failed]
        rows.append([learner_name(learner), *configs, *runs, round(effort.seconds / 60, 2)])
    header = [
        "learner",
        "configs",
        "model-based",
        "dropped",
        Name("seed runs", "runs"),
        "diverged",
        "failed",
        "minutes",
    ]
    note = (
        "All runs on validation data, including those that a later edit has made stale. Model-based configs were "
        "proposed from the scores of earlier ones. Dropped configs did not get all their seeds. A failed run ended "
        "with an error."
    )
    return ReportTable("budget", "Search budget", note, header, rows)


def selection_table(comparison: Comparison) -> ReportTable:
    """Tabulate each winner's score in the search and on the test seeds."""
    results, score_format = comparison.results, ScoreFormat.of(comparison)
    rows: list[list[Cell]] = []
    for learner in results.spec.learners.values():
        for selection in audit.selections(results, learner):
            config = selection.test.config
            search = [config.search_number] if comparison.units.are_searches else []
            row: list[Cell] = [learner_name(learner), *search, config.number]
            for group in (selection.search, selection.test):
                row += [score_format.cell(group.average), len(group.scores), group.diverged]
            rows.append([*row, score_format.cell(selection.optimism), selection.winners_tested])
    title = f"{results.metric.heading} of the winners, before and after selection"
    note = (
        f"Each score is the {results.metric.mean_name} over the n seeds that finished without diverging. Optimism is "
        "how much worse that is on the test seeds and the test data than in the search. It includes the selection "
        'bias, and also the effect of the other seeds and data. "Winners tested" is above 1 if a resumed search found '
        "a new winner."
    )
    if not results.spec.tune_on.is_default:
        note += f" Here the search ran on {tuning_stream(results)}, so its scores say nothing of optimism."
    in_search = ["in the search", "search n", "search diverged"]
    on_test_seeds = ["on test seeds", "test n", "test diverged"]
    winner = ["learner", "search", "config"] if comparison.units.are_searches else ["learner", "config"]
    header = [*winner, *in_search, *on_test_seeds, "optimism", "winners tested"]
    return ReportTable("selection", title, note, header, rows)


def describe_test_data_use(results: Results) -> str:
    """Say for how many configs and runs the test data has been used."""
    use = audit.test_data_use(results)
    return (
        f"Test data has been used for {counted(use.winners + use.references, 'config')} in this sweep "
        f"({counted(use.winners, 'winner')} and {use.references} untuned), in {counted(use.runs, 'run')}. "
        "The search never sees it."
    )
