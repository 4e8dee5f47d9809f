"""The report's tables of results on the test seeds. A table with no rows is left out of the report."""

from statistics import fmean

from sweeps.report.names import entry_name, learner_name, setting_symbol
from sweeps.report.paper_table import decimals_needed, paper_table
from sweeps.report.report_table import Cell, NumericText, ReportTable
from sweeps.results import Results, statistics
from sweeps.results.comparison import Comparison, Difference
from sweeps.results.statistics import ALPHA, MIN_SEEDS
from sweeps.spec import Range
from tacl.catalog import paper
from tacl.experiment import SCORE_DESCRIPTIONS
from tacl.experiment.evaluation import finite_or_none

# The column heading for each key of `Result.summaries`.
_SUMMARY_HEADINGS = {
    "learned_score": "just learned",
    "adapted_score": "end, context",
    "unadapted_score": "end, no context",
    "anytime_score": "anytime",
    "forgetting": "forgetting",
    "online_score": "online",
    "recovery_steps": "steps to recover",
    "replay_recovery_steps": "steps on replay",
}
_OVER_OK_RUNS = "Means are over the n test seeds that did not diverge."


def main_table(comparison: Comparison) -> ReportTable:
    """Tabulate each entry's test score, with its confidence interval and its rank."""
    metric = comparison.metric
    header = ["learner", "values", "mean", "SD", "n", "95% low", "95% high", "diverged"]
    if metric.mean_heading:
        header.append(metric.mean_heading)
    header.append("rank")

    rows = []
    for entry in comparison.entries:
        group = entry.group
        kind = entry.kind if group.complete else f"{entry.kind} (unfinished)"
        row: list[Cell] = [learner_name(entry.learner), kind, *statistics.estimate(group.scores), group.diverged]
        if metric.mean_heading:
            row.append(metric.score_from_cost(group.cost))
        row.append(comparison.rank(entry))
        rows.append(row)

    return ReportTable(
        "results",
        f"Test {metric.name}",
        _main_note(comparison),
        header,
        rows,
        bold={(comparison.entries.index(entry), header.index("mean")) for entry in comparison.leaders()},
        number_format=f".{max(3, decimals_needed(comparison))}f",
        paper_version=paper_table(comparison),
    )


def _main_note(comparison: Comparison) -> str:
    entries = comparison.entries
    sentences = [
        f"Scored {SCORE_DESCRIPTIONS[comparison.score_name]}, on the test seeds, with a 95% t interval.",
        f"In the mean, a diverged run counts as the baseline score, {comparison.metric.baseline:.4g}.",
        comparison.metric.ranking_note,
    ]
    if comparison.has_enough_seeds:
        sentences.append(
            "Bold marks the best and those not significantly different from it (paired t-tests, Holm-corrected, "
            "5% level)."
        )
    else:
        sentences.append(f"There are too few seeds for significance tests, which need at least {MIN_SEEDS}.")
    if any(entry.is_published for entry in entries):
        sentences.append('"Table 2" marks the published values (He et al., Table 2).')
    if any(entry.learner.traits.uses_task_id for entry in entries):
        sentences.append("The oracle is given the task id, and is not ranked.")
    if any(entry.learner.traits.shuffled for entry in entries):
        sentences.append("The bound is trained on the shuffled stream, and is not ranked.")
    return " ".join(sentences)


def recall_table(comparison: Comparison) -> ReportTable:
    """Tabulate the scores at the end on the earlier tasks, with and without a context batch, and on the last task."""
    # "Earlier" and "last" have a meaning only if the tasks were learned one after the other.
    is_sequential = any(result.task_scores("learned") for result in comparison.ok_runs)
    rows: list[list[Cell]] = []
    for entry in comparison.entries:
        with_context = [result.task_scores("end") for result in entry.ok_runs]
        without_context = [result.task_scores("end", adapted=False) for result in entry.ok_runs]
        if is_sequential and with_context and len(with_context[0]) > 1:
            earlier = _mean_and_sd_over_runs([scores[:-1] for scores in with_context])
            earlier_without = _mean_and_sd_over_runs([scores[:-1] for scores in without_context])
            last = _mean_and_sd_over_runs([scores[-1:] for scores in with_context])
            rows.append([entry_name(entry), len(with_context), *earlier, *earlier_without, *last])

    note = f"The tasks before the last one, with and without a context batch, and then the last task. {_OVER_OK_RUNS}"
    learners = [entry.learner for entry in comparison.entries]
    steps = {learner.proper_title: learner.traits.context_steps for learner in learners if learner.traits.context_steps}
    if steps:
        note += (
            f" A learner with no task inference ({', '.join(steps)}) takes {max(steps.values())} training steps on the "
            "context batch, in which it can relearn what it forgot."
        )
    header = ["learner", "n", "earlier", "SD earlier", "no context", "SD no context", "last", "SD last"]
    title = f"Test {comparison.metric.name} at the end, with and without a context batch"
    return ReportTable("recall", title, note, header, rows, number_format=".3g")


def summaries_table(comparison: Comparison) -> ReportTable:
    """Tabulate the mean of each summary statistic that the runs have, such as forgetting."""
    measured = {key for result in comparison.ok_runs for key in result.summaries}
    measured.discard(f"{comparison.results.spec.options.score}_score")  # It would repeat the "score" column.
    keys = [key for key in _SUMMARY_HEADINGS if key in measured]
    rows: list[list[Cell]] = []
    for entry in comparison.entries:
        runs = entry.ok_runs
        columns = [[run.score for run in runs]]
        columns += [[run.summaries[key] for run in runs if key in run.summaries] for key in keys]
        rows.append([entry_name(entry), len(runs), *(fmean(column) if column else None for column in columns)])

    header = ["learner", "n", "score", *(_SUMMARY_HEADINGS[key] for key in keys)]
    title = f"Mean forgetting and recovery, in {comparison.metric.name}"
    note = f"{_OVER_OK_RUNS} Divergence is judged at the end, so those include any run that blew up and recovered."
    if "replay_recovery_steps" in keys:
        note += ' "Steps on replay" are the steps to recover during relearning, when all tasks are shown again.'
    return ReportTable("summaries", title, note, header, rows, number_format=".3g")


def transfer_table(comparison: Comparison) -> ReportTable:
    """Tabulate backward and forward transfer, for the entries whose runs measured both."""
    rows: list[list[Cell]] = []
    for entry in comparison.entries:
        runs = [run for run in entry.ok_runs if {"backward_transfer", "forward_transfer"} <= run.summaries.keys()]
        if runs:
            backward = statistics.estimate([run.summaries["backward_transfer"] for run in runs])
            forward = statistics.estimate([run.summaries["forward_transfer"] for run in runs])
            rows.append([entry_name(entry), len(runs), backward.mean, backward.sd, forward.mean, forward.sd])
    note = (
        f"As defined by Lopez-Paz and Ranzato (2017), {context_phrase(comparison)}. Backward transfer is the gain on a "
        "task from when it was learned to the end. Forward transfer is the gain from the start of the stream to just "
        f"before the task. {_OVER_OK_RUNS}"
    )
    header = ["learner", "n", "backward", "SD backward", "forward", "SD forward"]
    title = f"Backward and forward transfer, in {comparison.metric.name}"
    return ReportTable("transfer", title, note, header, rows, number_format=".3g")


def matrix_table(comparison: Comparison) -> ReportTable:
    """Tabulate the mean score on each task, before the stream and after each task."""
    rows: list[list[Cell]] = []
    tasks = 0
    for entry in comparison.entries:
        matrix = entry.mean_matrix()
        if matrix is not None:
            tasks = matrix.shape[1]
            for tasks_learned, scores in enumerate(matrix.tolist()):
                rows.append([entry_name(entry), tasks_learned, *map(finite_or_none, scores)])
    header = ["learner", "after task", *(str(task + 1) for task in range(tasks))]
    note = (
        f'Scored {context_phrase(comparison)}. "After task 0" is before the stream. Means are over the test seeds that '
        "did not diverge."
    )
    title = f"Test {comparison.metric.name} on each task, after each task"
    return ReportTable("matrix", title, note, header, rows, number_format=".3g")


def differences_table(comparison: Comparison) -> ReportTable:
    """Tabulate the paired comparisons between entries, with their p-values."""
    metric = comparison.metric
    rows: list[list[Cell]] = []
    for difference in comparison.differences:
        names = [entry_name(difference.first), entry_name(difference.second)]
        rows.append([*names, *comparison.effect(difference), difference.p_value, _verdict(difference)])
    note = (
        f"A and B ran on the same seeds. {metric.ranking_note} The p-values are from paired t-tests, Holm-corrected "
        'over all rows; the intervals are not corrected. "Can\'t tell" means not significantly different.'
    )
    header = ["A", "B", metric.effect_heading, "95% low", "95% high", "p", "verdict"]
    title = f"Paired {metric.effect_name} test {metric.name}"
    return ReportTable("differences", title, note, header, rows, number_format=".3g")


def hyperparameters_table(results: Results) -> ReportTable:
    """Tabulate each winner's searched values, and the fixed values in which it differs from its reference."""
    spec = results.spec
    rows: list[list[Cell]] = []
    for learner in spec.learners.values():
        winner = results.final(learner) or results.best(results.searched(learner))
        if winner is None:
            continue
        origins = {
            key: NumericText(dimension) if isinstance(dimension, Range) else str(dimension)
            for key, dimension in learner.space.items()
        }
        reference = spec.reference_values(learner) or {}
        for key in spec.fixed_unlike_reference(learner):
            origins[key] = f"fixed; the reference has {reference[key]}"
        published = paper.published_values(spec.benchmark, learner.method)
        for key, origin in origins.items():
            value = winner.config.values[key]
            cell = value if type(value) in (int, float) else str(value)
            rows.append([learner_name(learner), setting_symbol(key), cell, published.get(key), origin])
    note = "The published values (He et al. 2019, Table 2) are for the stream lengths and networks of that paper."
    header = ["learner", "hyperparameter", "found", "published", "searched"]
    return ReportTable("hyperparameters", "Hyperparameters", note, header, rows, number_format=".6g")


def context_phrase(comparison: Comparison) -> str:
    """Say whether the per-task scores that the report shows were measured with a context batch."""
    return "with a context batch" if comparison.adapted else "without a context batch"


def _verdict(difference: Difference) -> str:
    if difference.p_value is None:
        return "too few seeds to tell"
    if difference.p_value >= ALPHA:
        return "can't tell"
    return "A is better" if difference.estimate.mean < 0 else "B is better"


def _mean_and_sd_over_runs(task_scores: list[list[float | None]]) -> tuple[float | None, float | None]:
    """Return the mean and SD over runs of each run's mean task score, or two Nones if any score was not finite."""
    run_means = []
    for scores in task_scores:
        finite = [score for score in scores if score is not None]
        if len(finite) < len(scores):
            return None, None
        run_means.append(fmean(finite))
    estimate = statistics.estimate(run_means)
    return estimate.mean, estimate.sd
