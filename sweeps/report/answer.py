"""Says in plain sentences who won, with what values, and how surely, for the report, the terminal and MLflow."""

from collections.abc import Iterator

from sweeps.report import cells
from sweeps.report.names import describe_values, entry_name, main_values
from sweeps.report.prose import join_with_and
from sweeps.report.result_tables import context_phrase
from sweeps.report.score_format import ScoreFormat
from sweeps.results.comparison import Comparison, Verdict
from sweeps.results.difference import Difference
from sweeps.results.entry import Entry
from sweeps.results.statistics import MIN_SEEDS
from tacl.core import counted

_MAX_NAMES = 4  # In a longer list, only learners are named, and the other rows are counted.


def answer(comparison: Comparison) -> list[str]:
    """Return a few short paragraphs: the winner, how sure its lead is, and what to compare its score with."""
    best = comparison.best
    if best is None:
        if not comparison.entries:
            return ["No config has run on the test seeds yet."]
        return ["There is no winner, because no learner that competes has a result on all its test seeds."]
    score_format = ScoreFormat.of(comparison)
    paragraphs = [
        _winner(comparison, best, score_format),
        _certainty(comparison, best, score_format),
        _context(comparison, score_format),
        _baselines(comparison, score_format),
    ]
    texts = (" ".join(sentences) for sentences in paragraphs)
    return [text for text in texts if text]


def _winner(comparison: Comparison, best: Entry, score_format: ScoreFormat) -> Iterator[str]:
    metric, group = comparison.metric, best.group
    assert group.average is not None
    outcome = "ranks first, with" if len(comparison.ranked) > 1 else "has"
    yield (
        f"{_name(best)} {outcome} a test {metric.name} of {score_format.with_unit(group.average)} "
        f"({metric.direction}) over {counted(len(group.scores), 'seed')}, {_when_scored(comparison)}."
    )
    if group.diverged:
        yield f"It diverged on {group.diverged} more."
    if values := describe_values(main_values(best)):
        yield f"The search chose {values}." if best.kind == "tuned" else f"It ran untuned, with {values}."


def _when_scored(comparison: Comparison) -> str:
    """Return a short form of `describe_score`, which the table's caption has in full."""
    score = "online" if comparison.results.is_in_row_order else comparison.results.spec.options.score
    if score in ("online", "anytime"):
        return "averaged along the stream"
    if comparison.context_reveals_task:
        return f"at the end of the stream and {context_phrase(comparison)}"
    return "at the end of the stream"


def _certainty(comparison: Comparison, best: Entry, score_format: ScoreFormat) -> Iterator[str]:
    """Yield the sentences on the nearest other learner, and on what the tests say of all the other rows."""
    others = [entry for entry in comparison.by_rank if entry in comparison.ranked and entry is not best]
    if rival := next((entry for entry in others if entry.learner is not best.learner), None):
        yield _lead(comparison, best, rival, score_format)

    def names(verdict: Verdict) -> str:
        entries = [entry for entry in comparison.by_rank if comparison.verdict(entry) == verdict]
        named = entries if len(entries) <= _MAX_NAMES else [entry for entry in entries if entry.is_main][:_MAX_NAMES]
        rest = [counted(len(entries) - len(named), "other row")] if named != entries else []
        return join_with_and([*map(_name, named), *rest])

    if close := names("not significantly worse"):
        yield f"The lead over {close} is not significant, so it may be chance."
    if beaten := names("significantly worse"):
        yield f"{_name(best)} is significantly better than {beaten}."
    if names("too few seeds to tell"):
        yield f"The lead may be chance: a significance test needs {MIN_SEEDS} finished test seeds."
    if unstable := names("diverged more often"):
        yield f"It diverged less often than {unstable}, which counts before the score."


def _lead(comparison: Comparison, best: Entry, rival: Entry, score_format: ScoreFormat) -> str:
    """Say how far the best entry is ahead of the next learner."""
    metric = comparison.metric
    assert rival.group.average is not None
    sentence = f"The next learner is {_name(rival)}, at {score_format.with_unit(rival.group.average)}"
    effect = Difference.paired(best, rival).effect
    if effect.value is None or effect.low is None or effect.high is None:
        return f"{sentence}."
    details = f"95% interval {metric.format_effect(effect.low)} to {metric.format_effect(effect.high)}"
    if (p := comparison.p_against_best(rival)) is not None:
        details += f"; {cells.describe_p(p)}"
        if (tests := sum(difference.p_value is not None for difference in comparison.differences)) > 1:
            details += f" after correcting for all {tests} tests"
    lead = metric.describe_effect(effect.value, "that")
    return f"{sentence}. Seed by seed, the winner's {metric.name} is {lead} ({details})."


def _context(comparison: Comparison, score_format: ScoreFormat) -> Iterator[str]:
    """Yield who leads with a context batch and without one, if it gives the task away."""
    if not comparison.context_reveals_task:
        return
    yield "A context batch, which is one batch of a task's training examples, gives the task away."
    for adapted, condition in ((True, "With"), (False, "Without")):
        if leader := next(iter(comparison.ranking_at_end(adapted)), None):
            score = score_format.with_unit(comparison.metric.average(leader.scores_at_end(adapted)))
            yield f"{condition} one, {_name(leader)} ends best, at {score}."


def _baselines(comparison: Comparison, score_format: ScoreFormat) -> Iterator[str]:
    """Yield what a predictor that learns nothing scores."""
    metric = comparison.metric
    yield f"For scale, {cells.baseline_name(comparison.results)} scores {score_format.with_unit(metric.baseline)}."
    no_change = comparison.results.provenance.no_change_score
    if no_change is None:
        return
    sentence = (
        f"Repeating the previous row's target (the no-change baseline) scores {score_format.with_unit(no_change)}"
    )
    if all(metric.as_error(no_change) < entry.group.rank_key.error for entry in comparison.ranked):
        sentence += ", which beats every learner"
    yield f"{sentence}."
    batch_size = comparison.results.spec.benchmark_values.get("batch_size")
    if isinstance(batch_size, int) and batch_size > 1:
        yield f"It gets each target at once, whereas the learners get them in batches of {batch_size}."


def _name(entry: Entry) -> str:
    return entry_name(entry).proper
