"""Says in plain sentences who won, with what values, and how surely, for the report, the terminal and MLflow."""

from collections.abc import Iterator

from sweeps.report import cells
from sweeps.report.names import describe_values, entry_name, main_values
from sweeps.report.prose import join_with_and
from sweeps.report.protocol import describe_what_is_left_out, tuning_stream
from sweeps.report.result_tables import context_phrase
from sweeps.report.score_format import ScoreFormat
from sweeps.results.comparison import Comparison, Verdict
from sweeps.results.difference import Difference
from sweeps.results.entry import Entry
from sweeps.results.statistics import MIN_SEARCHES, MIN_SEEDS
from tacl.core import counted

_MAX_NAMES = 4  # In a longer list, only learners are named, and the other entries are counted.

# The verdicts that leave the first rank in doubt, each with the clause that says so.
_DOUBTS: dict[Verdict, str] = {
    "tied": "it is tied with {}",
    "not significantly worse": "its lead over {} is not significant",
    "too few seeds to tell": f"there are too few seeds to test its lead over {{}} (a test needs {MIN_SEEDS})",
    "too few searches to tell": f"there are too few searches to test its lead over {{}} (a test needs {MIN_SEARCHES})",
    "better on shared seeds": "it is worse than {} on the seeds that both finished",
    "unfinished": "the results of {} are unfinished, and not ranked",
}


def answer(comparison: Comparison) -> list[str]:
    """Return a few short paragraphs: who is first and how surely, its score and values, and what to compare it with."""
    best = comparison.best
    if best is None:
        return [_why_nobody_is_first(comparison)]
    score_format = ScoreFormat.of(comparison)
    paragraphs = [
        _certainty(comparison, best),
        _scores(comparison, best, score_format),
        _luck(comparison, best, score_format),
        _context(comparison, best, score_format),
        _baselines(comparison, best, score_format),
    ]
    texts = (" ".join(sentences) for sentences in paragraphs)
    return [text for text in texts if text]


def _why_nobody_is_first(comparison: Comparison) -> str:
    competing = [entry for entry in comparison.entries if not entry.learner.traits.is_bound]
    if not comparison.entries:
        return "There are no results on the test seeds."
    if not competing:
        return "No learner ranks first, because only upper bounds have results."
    if all(entry.group.complete for entry in competing):
        return "No learner ranks first, because all of them diverged on every test seed."
    return "No learner ranks first, because test seeds have failed or are still to run."


def _certainty(comparison: Comparison, best: Entry) -> Iterator[str]:
    """Yield who is first, and what the tests say of its lead over each other entry."""
    others = [
        entry for entry in comparison.by_rank if not entry.learner.traits.is_bound and not _is_same_config(entry, best)
    ]

    def names(verdict: Verdict) -> str:
        return _list_names([entry for entry in others if comparison.verdict(entry) == verdict])

    doubts = [clause.format(names(verdict)) for verdict, clause in _DOUBTS.items() if names(verdict)]
    beaten = names("significantly worse")
    if doubts:
        yield f"{_name(best)} ranks first, but {', and '.join(doubts)}."
        if beaten:
            yield f"It is significantly better than {beaten}."
    elif beaten:
        yield f"{_name(best)} ranks first, and is significantly better than {beaten}."
    elif others:
        yield f"{_name(best)} ranks first."
    if unstable := names("diverged more often"):
        yield f"Whatever the scores, it ranks above {unstable}, which diverged on more seeds."


def _scores(comparison: Comparison, best: Entry, score_format: ScoreFormat) -> Iterator[str]:
    """Yield the best entry's score and values, and how far it is ahead of the next learner."""
    metric, group = comparison.metric, best.group
    assert group.average is not None
    searches = f" of {len(best.parts)} searches" if len(best.parts) > 1 else ""
    yield (
        f"{_name(best)} has a test {metric.name} of {score_format.with_unit(group.average)} ({metric.direction}) over "
        f"{counted(len(group.scores), 'seed')}{searches}, {_when_scored(comparison)}."
    )
    if group.diverged:
        yield f"It diverged on {group.diverged} more."
    if values := describe_values(main_values(best)):
        yield _origin(comparison, best, values)

    rivals = [entry for entry in comparison.by_rank if entry in comparison.ranked and entry.learner is not best.learner]
    if rivals and (rival := rivals[0]).group.average is not None:
        yield f"The next learner is {_name(rival)}, at {score_format.with_unit(rival.group.average)}."
        if (p := comparison.p_against_best(rival)) is not None and comparison.verdict(rival) != "tied":
            yield _lead(comparison, Difference.paired(best, rival), p)


def _origin(comparison: Comparison, best: Entry, values: str) -> str:
    """Say which values the best entry has, and where they come from."""
    if best.kind == "tuned earlier":
        streams = dict.fromkeys(search.stream for search in best.learner.earlier_searches)
        return f"It ran with {values}, after tuning on {join_with_and(list(streams))}."
    if best.kind != "tuned":
        return f"It ran untuned, with {values}."
    results = comparison.results
    search = "The first search" if comparison.units.are_searches else "The search"
    stream = "" if results.spec.tune_on.is_default else f", on {tuning_stream(results)},"
    return f"{search}{stream} chose {values}."


def _luck(comparison: Comparison, best: Entry, score_format: ScoreFormat) -> Iterator[str]:
    """Yield how far the best entry's searches differ, or else what the intervals leave out."""
    means = sorted(best.search_means)
    if len(means) > 1 and (interval := best.interval()):
        lowest, highest, low, high = map(score_format.with_unit, (means[0], means[-1], *interval))
        yield (
            f"The searches of {_name(best)} ended between {lowest} and {highest}. Its 95% interval, {low} to {high}, "
            "is over the searches, as the tests are."
        )
    if left_out := describe_what_is_left_out(comparison.results):
        yield left_out
        if comparison.results.has_tuned and not comparison.units.are_searches:
            yield "To include that luck, set searches: 5."


def _when_scored(comparison: Comparison) -> str:
    """Return a short form of `describe_score`, which the table's caption has in full."""
    if comparison.results.is_in_row_order or comparison.results.spec.options.score in ("online", "anytime"):
        return "averaged along the stream"
    return f"at the end of the stream and {context_phrase(comparison)}"


def _lead(comparison: Comparison, difference: Difference, p: float) -> str:
    """Say what the paired test of the best entry and the next learner has found."""
    metric = comparison.metric
    value, low, high = (part for part in difference.effect if part is not None)  # With a p-value, it has all three.
    interval = f"95% interval {metric.format_effect(low)} to {metric.format_effect(high)}"
    details = f"{interval}, {cells.describe_p(p)}"
    if (tests := sum(other.p_value is not None for other in comparison.differences)) > 1:
        details = f"uncorrected {interval}; {cells.describe_p(p)} after correcting for all {tests} tests"
    lead = metric.describe_effect(value, "that")
    pairing = "Search by search" if comparison.units.are_searches else "Seed by seed"
    return f"{pairing}, the {metric.name} of {_name(difference.first)} is {lead} ({details})."


def _context(comparison: Comparison, best: Entry, score_format: ScoreFormat) -> Iterator[str]:
    """Yield who ends best with a context batch or without one, where the ranks do not show that and it matters."""
    if not (comparison.context_reveals_task or comparison.context_changes_ranking()):
        return
    yield "A context batch is one batch of a task's training examples, so it gives the task away."
    for score, condition in (("adapted", "With"), ("unadapted", "Without")):
        ranking = list(comparison.ranking_at_end(adapted=score == "adapted"))
        if ranking and score != comparison.results.spec.options.score:
            shown = [entry for entry in ranking if entry in (ranking[0], best)]
            first, *others = (
                score_format.with_unit(comparison.metric.average(entry.scores_at_end(adapted=score == "adapted")))
                for entry in shown
            )
            sentence = f"{condition} one, {_name(ranking[0])} ends best, at {first}"
            yield f"{sentence}, and {_name(best)} at {others[0]}." if others else f"{sentence}."


def _baselines(comparison: Comparison, best: Entry, score_format: ScoreFormat) -> Iterator[str]:
    """Yield what a predictor that learns nothing scores."""
    metric, results = comparison.metric, comparison.results
    errors = [entry.group.rank_key.error for entry in comparison.entries if not entry.learner.traits.is_bound]

    def scores(score: float) -> str:
        text = f"scores {score_format.with_unit(score)}"
        if metric.as_error(score) < min(errors):
            return f"{text}, which beats every learner"
        return f"{text}, which beats {_name(best)}" if metric.as_error(score) < best.group.rank_key.error else text

    yield f"For scale, {metric.baseline_name} {scores(metric.baseline)}."
    if (no_change := results.provenance.no_change_score) is not None:
        yield f"Repeating the previous row's target (the no-change baseline) {scores(no_change)}."
        batch_size = results.spec.benchmark_values.get("batch_size")
        if isinstance(batch_size, int) and batch_size > 1:
            yield f"It gets each target at once, whereas the learners get them in batches of {batch_size}."
    elif results.is_in_row_order:
        yield "The no-change baseline was not recorded. Run the sweep again to add it."


def _is_same_config(first: Entry, second: Entry) -> bool:
    """Return whether two entries are one, or a winner and the reference values that its search chose."""
    return first.learner is second.learner and all(first.has_only(part.config.values) for part in second.parts)


def _list_names(entries: list[Entry]) -> str:
    named = entries if len(entries) <= _MAX_NAMES else [entry for entry in entries if entry.is_main][:_MAX_NAMES]
    rest = [entry for entry in entries if entry not in named]
    if not rest:
        return join_with_and([_name(entry) for entry in named])
    noun = "other method" if any(entry.is_main for entry in rest) else "untuned config"
    return join_with_and([*map(_name, named), counted(len(rest), noun)])


def _name(entry: Entry) -> str:
    return entry_name(entry).proper
