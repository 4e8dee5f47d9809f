"""The findings that the console and the report point out below the main table."""

from sweeps.results.comparison import Comparison, Difference, Entry


def remarks(comparison: Comparison) -> list[str]:
    """Return what tuning gained for each learner, and a remark if the context batch changes the ranking."""
    sentences = [
        _gain_from_tuning(comparison, difference)
        for difference in comparison.differences
        if difference.first.learner is difference.second.learner and difference.first.kind == "tuned"
    ]
    if comparison.context_changes_ranking():
        with_context = _listed(comparison.ranking_at_end(adapted=True))
        without_context = _listed(comparison.ranking_at_end(adapted=False))
        sentences.append(
            f"The context batch changes the ranking at the end. With it: {with_context}. Without it: {without_context}."
        )
    return sentences


def _gain_from_tuning(comparison: Comparison, difference: Difference) -> str:
    """Compare a learner's tuned config with its reference values."""
    metric = comparison.metric
    title = difference.first.learner.title
    tuned, reference = difference.first.group, difference.second.group
    values = "the published values (He et al., Table 2)" if difference.second.is_published else "the reference values"
    if tuned.config.values == reference.config.values:
        return f"{title}: the search found nothing better than {values}."

    effect = comparison.effect(difference)
    remark = f"{title}: the tuned {metric.name} is {metric.describe_effect(effect.value, f'that of {values}')}"
    if effect.low is not None and effect.high is not None:
        remark += f", 95% interval {metric.format_effect(effect.low)} to {metric.format_effect(effect.high)}"
    remark += "."
    if not (tuned.is_healthy and reference.is_healthy):
        remark += f" Diverged runs: {tuned.diverged} tuned, {reference.diverged} untuned."
    return remark


def _listed(ranking: dict[Entry, float]) -> str:
    return ", ".join(f"{entry.learner.title} {mean:.3g}" for entry, mean in ranking.items())
