"""The report's tables of details on the test seeds. A table with no rows is left out of the report."""

from statistics import fmean

from sweeps.report import cells
from sweeps.report.cells import COUNT_HEADINGS, FINISHED_SEEDS
from sweeps.report.names import Name, entry_name
from sweeps.report.prose import describe_online_score, describe_score, join_sentences, join_with_and
from sweeps.report.protocol import describe_searches, describe_what_is_left_out
from sweeps.report.report_table import Cell, Formatted, ReportTable
from sweeps.report.score_format import ScoreFormat
from sweeps.results import statistics
from sweeps.results.comparison import Comparison
from sweeps.results.entry import Entry
from tacl.core import counted
from tacl.core.metrics import without_rounding_error
from tacl.experiment import RELEARNING_STEPS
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
    "replay_recovery_steps": Name("steps on replay", "steps to relearn"),
}


def recall_table(comparison: Comparison) -> ReportTable:
    """Tabulate the scores at the end on the earlier tasks, with and without a context batch, and on the last task."""
    # "Earlier" and "last" have a meaning only if the tasks were learned one after the other.
    is_sequential = any(result.task_scores("learned") for result in comparison.ok_runs)
    score_format = ScoreFormat.of(comparison)
    rows: list[list[Cell]] = []
    for entry in comparison.by_rank:
        with_context = [result.task_scores("end") for result in entry.ok_runs]
        without_context = [result.task_scores("end", adapted=False) for result in entry.ok_runs]
        if is_sequential and with_context and len(with_context[0]) > 1:
            earlier = _mean_and_sd_over_runs([scores[:-1] for scores in with_context])
            earlier_without = _mean_and_sd_over_runs([scores[:-1] for scores in without_context])
            last = _mean_and_sd_over_runs([scores[-1:] for scores in with_context])
            rows.append(
                [entry_name(entry), *cells.counts(entry), *map(score_format.cell, earlier + earlier_without + last)]
            )

    note = (
        '"Earlier" is the mean over the tasks before the last one, with a context batch, and "no context" is the same '
        f'without one. "Last" is the last task, with one. Cells are the arithmetic mean and SD over {FINISHED_SEEDS}.'
    )
    learners = [entry.learner for entry in comparison.entries]
    steps = {learner.proper_title: learner.traits.context_steps for learner in learners if learner.traits.context_steps}
    if steps:
        note += (
            f" A learner with no task inference ({', '.join(steps)}) takes {max(steps.values())} training steps on the "
            "context batch, in which it can relearn what it forgot."
        )
    header = ["learner", *COUNT_HEADINGS, "earlier", "SD earlier", "no context", "SD no context", "last", "SD last"]
    title = f"{comparison.metric.heading} at the end of the stream, on the earlier tasks and on the last"
    return ReportTable("recall", title, join_sentences(note, score_format.note(rows)), header, rows)


def summaries_table(comparison: Comparison) -> ReportTable:
    """Tabulate the mean of each summary statistic that the runs have, such as forgetting."""
    metric, results = comparison.metric, comparison.results
    measured = {key for result in comparison.ok_runs for key in result.summaries}
    measured.discard(f"{results.spec.options.score}_score")  # It would repeat the "score" column.
    headings = {key: heading for key, heading in _SUMMARY_HEADINGS.items() if key in measured}
    if "learned_score" in headings and not comparison.adapted:
        headings["learned_score"] += ", no context"  # Otherwise it reads as the counterpart of "end, context".

    score_format = ScoreFormat.of(comparison)
    rows: list[list[Cell]] = []
    for entry in comparison.by_rank:
        row: list[Cell] = [entry_name(entry), *cells.counts(entry), score_format.cell(entry.group.average)]
        for key in headings:
            mean = _mean_summary(comparison, entry, key)
            if mean is not None and key.endswith("_steps"):
                row.append(Formatted(mean, f"{mean:.1f}"))
            else:
                row.append(score_format.cell(mean))
        rows.append(row)

    explanations = _explain_summaries(comparison)
    note = join_sentences(
        f"Each score is the {metric.mean_name} over {FINISHED_SEEDS}, as in the main table.",
        f'"Score" is measured {describe_score(results)}.',
        *(explanations[key] for key in headings),
        score_format.note(rows),
    )
    header = ["learner", *COUNT_HEADINGS, "score", *headings.values()]
    return ReportTable("summaries", f"Further summaries of the runs, in {metric.heading}", note, header, rows)


def _explain_summaries(comparison: Comparison) -> dict[str, str]:
    """Return what each column of `summaries_table` means, by the key of its summary."""
    return {
        "learned_score": f'"Just learned" is each task right after it was learned, {context_phrase(comparison)}.',
        "adapted_score": '"End, context" is all tasks at the end of the stream, with a context batch.',
        "unadapted_score": '"End, no context" is all tasks at the end of the stream, without a context batch.',
        "anytime_score": '"Anytime" is the tasks seen so far, without a context batch, averaged along the stream.',
        "forgetting": join_sentences(
            '"Forgetting" is how much worse the earlier tasks are at the end than when just learned (arithmetic mean).',
            _blow_up_note(comparison, "It"),
        ),
        "online_score": f'"Online" is the mean along the stream: {describe_online_score(comparison.results)}.',
        "recovery_steps": (
            '"Steps to recover" is the mean number of training steps after a change of task until the online score '
            "has come 90% of the way from that of an untrained predictor to its final level on the new task."
        ),
        "replay_recovery_steps": (
            f'"Steps to relearn" is the same when each task is shown again for {RELEARNING_STEPS} steps after the '
            "stream, on the way to its score when just learned."
        ),
    }


def transfer_table(comparison: Comparison) -> ReportTable:
    """Tabulate backward and forward transfer, for the entries whose runs measured both."""
    scale, score_format = comparison.metric.baseline, ScoreFormat.of(comparison)
    rows: list[list[Cell]] = []
    for entry in comparison.by_rank:
        backward, forward = _summary_values(entry, "backward_transfer"), _summary_values(entry, "forward_transfer")
        if backward and forward and not entry.group.blow_ups(comparison.adapted):
            gains = [*_mean_and_sd(backward), *_mean_and_sd(forward)]
            cleaned = [None if gain is None else without_rounding_error(gain, scale) for gain in gains]
            rows.append([entry_name(entry), *cells.counts(entry), *map(score_format.cell, cleaned)])
    note = (
        f"As defined by Lopez-Paz and Ranzato (2017), {context_phrase(comparison)}. Backward transfer is the gain on a "
        "task from when it was learned to the end. Forward transfer is the gain from the start of the stream to just "
        f"before the task. Higher is better. Cells are the arithmetic mean and SD over {FINISHED_SEEDS}."
    )
    note = join_sentences(note, _blow_up_note(comparison, "Transfer"), score_format.note(rows))
    header = ["learner", *COUNT_HEADINGS, "backward", "SD backward", "forward", "SD forward"]
    title = f"Backward and forward transfer, in {comparison.metric.heading}"
    return ReportTable("transfer", title, note, header, rows)


def matrix_table(comparison: Comparison) -> ReportTable:
    """Tabulate the mean score on each task, before the stream and after each task."""
    rows: list[list[Cell]] = []
    tasks = 0
    score_format = ScoreFormat.of(comparison)
    for entry in comparison.by_rank:
        matrix = entry.mean_matrix()
        if matrix is not None:
            tasks = matrix.shape[1]
            for tasks_learned, scores in enumerate(matrix.tolist()):
                score_cells = [score_format.cell(finite_or_none(score)) for score in scores]
                rows.append([entry_name(entry), *cells.counts(entry), tasks_learned, *score_cells])
    header = ["learner", *COUNT_HEADINGS, "after task", *(str(task + 1) for task in range(tasks))]
    note = (
        f'Scored {context_phrase(comparison)}. "After task 0" is before the stream. Each cell is the arithmetic mean '
        f"over {FINISHED_SEEDS}."
    )
    title = f"{comparison.metric.heading} on each task, after each task"
    return ReportTable("matrix", title, join_sentences(note, score_format.note(rows)), header, rows)


def differences_table(comparison: Comparison) -> ReportTable:
    """Tabulate the paired comparisons between entries, with their p-values. Those with the best come first."""
    metric = comparison.metric
    rows: list[list[Cell]] = []
    position = comparison.by_rank.index
    for difference in sorted(comparison.differences, key=lambda pair: sorted(map(position, (pair.first, pair.second)))):
        first, second = difference.first, difference.second
        counts = [difference.seed_counts[0], first.group.diverged, second.group.diverged]
        test = [cells.p_value(difference.p_value), cells.verdict(difference)]
        effect = [cells.effect(metric, part) for part in difference.effect]
        rows.append([entry_name(first), entry_name(second), *effect, *counts, *test])
    unit = ", in percentage points," if metric.unit else ""
    note = (
        f"{metric.effect_heading} compares the {metric.mean_name}s{unit} over the n test seeds on which both A and B "
        f"finished. The p-values are from paired t-tests of {metric.cost_name}, Holm-corrected over all rows; the "
        f"intervals are not corrected. {cells.VERDICT_NOTE}"
    )
    note = join_sentences(note, describe_searches(comparison.results), describe_what_is_left_out(comparison.results))
    header = ["A", "B", metric.effect_heading, "95% low", "95% high", "n", *cells.DIVERGED_A_AND_B, "p", "verdict"]
    title = f"Paired {metric.effect_name} test {metric.name}"
    return ReportTable("differences", title, note, header, rows)


def context_phrase(comparison: Comparison) -> str:
    """Say whether the per-task scores that the report shows were measured with a context batch."""
    return "with a context batch" if comparison.adapted else "without a context batch"


def _summary_values(entry: Entry, key: str) -> list[float]:
    """Return a summary of each finished run, or [] if any lacks it, as it does where the value was not finite."""
    return statistics.finite_means([[run.summaries.get(key)] for run in entry.ok_runs])


def _blow_up_note(comparison: Comparison, statistic: str) -> str:
    """Return the sentence that says which entries lack a statistic because of `RunGroup.blow_ups`, or "" if none do."""
    affected = [
        f"{entry_name(entry).proper} on {counted(seeds, 'seed')}"
        for entry in comparison.entries
        if (seeds := entry.group.blow_ups(comparison.adapted))
    ]
    if not affected:
        return ""
    return (
        f"{statistic} is left out where a score blew up during the stream and recovered, since the recovery would "
        f"count as a gain: {join_with_and(affected)}."
    )


def _mean_summary(comparison: Comparison, entry: Entry, key: str) -> float | None:
    """Return a summary's mean over the finished runs. One that is a score is averaged as in the main table."""
    metric, values = comparison.metric, _summary_values(entry, key)
    if not values or (key == "forgetting" and entry.group.blow_ups(comparison.adapted)):
        return None
    if key.endswith("_score"):
        return metric.average(values)
    return without_rounding_error(fmean(values), metric.baseline)


def _mean_and_sd_over_runs(task_scores: list[list[float | None]]) -> tuple[float | None, float | None]:
    """Return the mean and SD over runs of each run's mean task score, or two Nones if any score was not finite."""
    run_means = statistics.finite_means(task_scores)
    return _mean_and_sd(run_means) if run_means else (None, None)


def _mean_and_sd(values: list[float]) -> tuple[float, float | None]:
    estimate = statistics.estimate(values)
    return estimate.mean, estimate.sd
