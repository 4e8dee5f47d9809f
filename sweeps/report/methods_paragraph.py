"""Writes the methods paragraph, which says in sentences for a paper how the results were obtained.

It describes the records, which may show more than the present spec does, such as the configs of earlier ranges.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from sweeps.report import protocol
from sweeps.report.cells import describe_cell
from sweeps.report.names import describe_values, switched_on
from sweeps.report.prose import describe_benchmark, describe_score, join_sentences, join_with_and, seed_counts
from sweeps.report.score_format import ScoreFormat
from sweeps.results import Results, audit
from sweeps.results.comparison import Comparison
from sweeps.results.entry import BUFFER_SETTINGS
from sweeps.results.statistics import ALPHA
from sweeps.spec import LearnerSpec
from sweeps.store import Config
from tacl.core import Values, counted

# By a config's sampler, or else by its origin.
_HOW_PROPOSED = {
    "gp": "proposed by Gaussian-process Bayesian optimisation",
    "tpe": "proposed by a tree-structured Parzen estimator",
    "model": "proposed by a model-based sampler",  # Format 1 did not record which.
    "random": "drawn at random",
    "grid": "taken from a grid",
    "start": "set to the reference values",
    "corner": "set to the ends of the ranges",
}
_PRECISIONS = {"float32": "float32", "tf32": "float32 with TF32 products on GPUs"}


def methods_paragraph(comparison: Comparison) -> str:
    """Describe the benchmark, the tuning, the testing and the software of a sweep."""
    results = comparison.results
    sentences = [describe_benchmark(results), *_tuning(results), *_fixed_values(results), *_testing(comparison)]
    return join_sentences(*sentences, _software(results))


def _fixed_values(results: Results) -> Iterator[str]:
    """Yield the sentences on the values that were not searched. One that the learners share is stated once."""
    learners = results.spec.learners.values()
    fixed = [results.fixed_values(learner) for learner in learners]
    shared = {}
    for key, value in switched_on({key: value for values in fixed for key, value in values.items()}).items():
        others = [values[key] for values in fixed if key in values]
        is_searched = any(key in learner.space for learner in learners)
        if len(others) > 1 and all(other == value for other in others) and not is_searched:
            shared[key] = value
    if shared:
        yield f"Where they apply, all methods had {_describe_fixed(shared)}."
    for learner, values in zip(learners, fixed, strict=True):
        stated = shared | (results.spec.fixed_unlike_reference(learner) if results.is_tuned(learner) else {})
        if own := {key: value for key, value in switched_on(values).items() if key not in stated}:
            yield f"{learner.proper_title} had {_describe_fixed(own)}."


def _describe_fixed(values: Values) -> str:
    """Return a list such as "a buffer of 500 examples and lr = 0.1"."""
    buffers = [f"a buffer of {values[key]} examples" for key in BUFFER_SETTINGS if key in values]
    others = [describe_values({key: value}) for key, value in values.items() if key not in BUFFER_SETTINGS]
    return join_with_and(buffers + others)


def _tuning(results: Results) -> Iterator[str]:
    """Yield the sentences on which learners were tuned, and how."""
    learners = results.spec.learners.values()
    tuned = [learner for learner in learners if results.is_tuned(learner)]
    if tuned:
        yield _budgets(results, tuned)
        yield _samplers(results, tuned)
        yield from _selection(results, tuned)
    for learner in tuned:
        if settings := results.spec.fixed_unlike_reference(learner):
            listed = _describe_fixed(settings)
            yield f"Unlike its reference, {learner.proper_title} was tuned with {listed}."
    for learner in tuned:
        if not learner.space:  # It was searched under an earlier spec.
            yield f"The values of {learner.proper_title} were then fixed by hand."
    yield from protocol.describe_origins(results)
    if untuned := [each.proper_title for each in learners if not (results.is_tuned(each) or each.tuned_on)]:
        yield f"{join_with_and(untuned)} {_was_or_were(len(untuned))} not tuned."


def _budgets(results: Results, tuned: list[LearnerSpec]) -> str:
    """Say how many configs of which hyperparameters each learner tried. Learners with the same answer are merged."""
    names_by_budget = defaultdict(list)
    for learner in tuned:
        configs = _configs_tried(results, learner)
        counts = Counter(config.search_number for config in configs).values()
        budget = counted(max(counts), "configuration")
        if min(counts) < max(counts):
            budget = f"{min(counts)} to {budget}"
        if keys := _searched_hyperparameters(learner, configs):
            budget += f" of {protocol.hyperparameter_names(keys)}"
        names_by_budget[budget].append(learner.proper_title)
    budgets = [
        f"{budget} for each of {join_with_and(names)}" if len(names) > 1 else f"{budget} for {names[0]}"
        for budget, names in names_by_budget.items()
    ]
    data = "validation data held out from the training data"
    if not results.spec.tune_on.is_default:
        data = protocol.tuning_stream(results)
    elif results.is_in_row_order:
        data = "the first part of the stream"
    searches = results.spec.options.searches
    who = f"each of {searches} independent searches" if searches > 1 else "we"
    return f"On {data}, {who} tried {'; '.join(budgets)}."


def _samplers(results: Results, tuned: list[LearnerSpec]) -> str:
    """Say how many of the configs each sampler proposed."""
    configs = [config for learner in tuned for config in _configs_tried(results, learner)]
    counts = Counter(_HOW_PROPOSED[config.sampler or config.origin] for config in configs)
    if len(counts) == 1:
        return f"All were {next(iter(counts))}."
    shares = [f"{count} {_was_or_were(count)} {how}" for how, count in counts.most_common()]
    opening = "Over all searches" if results.spec.options.searches > 1 else "Of these"
    return f"{opening}, {join_with_and(shares)}."


def _configs_tried(results: Results, learner: LearnerSpec) -> list[Config]:
    """Return the proposed configs that have at least one run, in the searches that are reported."""
    numbers = results.configs_run(learner, "search")
    configs = results.configs_proposed(learner)
    return [config for config in configs if config.number in numbers and config.search_number in results.spec.searches]


def _searched_hyperparameters(learner: LearnerSpec, configs: list[Config]) -> list[str]:
    """Return the hyperparameters that are searched now, or that varied under an earlier spec."""
    keys = list(learner.space)
    for key, value in configs[0].values.items():
        if key not in keys and any(config.values.get(key) != value for config in configs):
            keys.append(key)
    return keys


def _selection(results: Results, tuned: list[LearnerSpec]) -> Iterator[str]:
    """Yield the sentences on racing, and on how the winners were chosen."""
    searches = [search for learner in tuned for search in results.searches(learner)]
    groups = [group for search in searches for group in search]
    rounds = sorted({len(group.costs) for group in groups if group.costs and group.is_healthy})
    if len(rounds) > 1 and any(group.dropped for group in groups):
        first_seeds = "seed" if rounds[0] == 1 else counted(rounds[0], "seed")
        later_seeds = join_with_and([str(seeds) for seeds in rounds[1:]])
        all_configs = "All those of a search" if results.spec.options.searches > 1 else "All"
        promoted = f"the more promising ones were promoted to {later_seeds} seeds"
        yield f"{all_configs} ran on the same {first_seeds}, and {promoted}."
    if winners := [winner for winner in map(results.best, searches) if winner]:
        seeds = seed_counts([len(winner.results) for winner in winners])
        yield f"The winner had the best {results.metric.mean_name} {results.metric.name} over {seeds}."
    if any(group.diverged for group in groups):
        yield (
            "A configuration that diverged on any seed could win only if all configurations did, and was then judged "
            "by its number of diverged seeds and its mean on the others."
        )


def _testing(comparison: Comparison) -> Iterator[str]:
    """Yield the sentences on the test runs and the significance tests, if there are any runs."""
    results, metric = comparison.results, comparison.metric
    if not comparison.entries:
        return
    seeds = seed_counts([len(entry.group.results) for entry in comparison.entries])
    yield f"We measured test {metric.name} {describe_score(results)}."
    yield f"We report its {describe_cell(metric)} over {seeds} that no search used, the same for every method."
    yield protocol.describe_protocol(results)
    yield protocol.describe_searches(results)
    if (no_change := results.provenance.no_change_score) is not None:
        score = ScoreFormat.of(comparison).with_unit(no_change)
        yield f"Predicting that each row has the target of the row before it scores {score} on the same rows."
    has_diverged = any(entry.group.diverged for entry in comparison.entries)
    if has_diverged:
        yield (
            "Runs that diverged are counted separately and left out of all statistics. Methods are ranked by their "
            f"share of diverged runs, and then by the {metric.mean_name} of the others."
        )
    for learner in results.spec.learners.values():
        for configs in audit.repeated_tests(results, learner):
            yield f"In all, {configs} of {learner.proper_title} were run on test data."
    if any(difference.p_value is not None for difference in comparison.differences):
        pairs = ", on the seeds that both methods finished" if has_diverged else ""
        yield (
            f"Methods were compared by two-sided paired t-tests of {metric.cost_name} at the {ALPHA:.0%} level, with "
            f"Holm's correction{pairs}."
        )
    yield protocol.describe_what_is_left_out(results)


def _software(results: Results) -> str:
    """Name the versions and the precision. Optuna is named only if there was a search."""
    versions = results.provenance.versions
    packages = [f"tacl-sweeps {versions['tacl-sweeps']}"]
    if any(results.configs_proposed(learner) for learner in results.spec.learners.values()):
        packages.append(f"Optuna {versions['optuna']}")
    packages.append(f"PyTorch {versions['torch']}")
    return f"All runs used {join_with_and(packages)}, in {_PRECISIONS[results.spec.options.precision]}."


def _was_or_were(count: int) -> str:
    return "was" if count == 1 else "were"
