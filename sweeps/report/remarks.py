"""The findings that the console and the report point out below the main table."""

from sweeps.report.names import entry_name
from sweeps.report.prose import finished_and_diverged
from sweeps.report.score_format import ScoreFormat
from sweeps.results.comparison import Comparison
from sweeps.results.difference import Difference
from tacl.core import counted


def remarks(comparison: Comparison) -> list[str]:
    """Return what tuning gained for each learner, and a remark if the context batch changes the ranking."""
    sentences = [
        _gain_from_tuning(comparison, difference)
        for difference in comparison.differences
        if difference.first.learner is difference.second.learner and difference.first.kind == "tuned"
    ]
    if comparison.context_changes_ranking() and not comparison.context_reveals_task:  # Else the main table shows it.
        metric = comparison.metric
        sentences.append(
            f"The context batch changes the ranking by {metric.mean_name} {metric.name} at the end. "
            f"With it: {_ranking(comparison, adapted=True)}. Without it: {_ranking(comparison, adapted=False)}."
        )
    return sentences


def _gain_from_tuning(comparison: Comparison, difference: Difference) -> str:
    """Compare a learner's tuned config with its reference values."""
    metric = comparison.metric
    title = difference.first.learner.proper_title
    tuned, reference = difference.first.group, difference.second.group
    values = "the published values" if difference.second.is_published else "the reference values"
    if difference.first.has_only(reference.config.values):
        return f"{title}: the search found nothing better than {values}."

    findings = []
    if tuned.diverged or reference.diverged:
        finding = (
            f"the tuned config diverged on {tuned.diverged} of {counted(len(tuned.seeds), 'test seed')}, and the "
            f"untuned on {reference.diverged}"
        )
        if difference.less_stable:
            finding += f", so tuning ranks {'lower' if difference.less_stable is difference.first else 'higher'}"
        findings.append(finding)
    effect = difference.effect
    if effect.value is not None:
        finding = (
            f"on the {counted(difference.seed_counts[0], 'seed')} that both finished, the tuned {metric.mean_name} "
            f"{metric.name} is {metric.describe_effect(effect.value, f'that of {values}')}"
        )
        if effect.low is not None and effect.high is not None:
            finding += f", 95% interval {metric.format_effect(effect.low)} to {metric.format_effect(effect.high)}"
        findings.append(finding)
    return f"{title}: {'; '.join(findings)}."


def _ranking(comparison: Comparison, adapted: bool) -> str:
    """List the learners with their scores at the end, best first."""
    score_format = ScoreFormat.of(comparison)
    items = []
    for entry, key in comparison.ranking_at_end(adapted).items():
        score = comparison.metric.as_error(key.error)  # The change of sign is its own inverse.
        item = f"{entry_name(entry).proper} {score_format.with_unit(score)}"
        items.append(f"{item} ({finished_and_diverged(entry.group)})" if entry.group.diverged else item)
    return ", ".join(items)
