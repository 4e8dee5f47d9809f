"""Describes a sweep's protocol in words: what was tuned on, how often, and what the intervals therefore cover."""

from collections import defaultdict
from collections.abc import Iterator

from sweeps.report.names import setting_symbol
from sweeps.report.prose import benchmark_name, join_sentences, join_with_and
from sweeps.results import Results
from sweeps.spec import Spec
from tacl.core import counted, rounded

_WHOLE_STREAM = "whole stream"


def tuning_share(spec: Spec) -> float | None:
    """Return the share of the rows that a search sees of data with no tasks, or None if there is no such setting."""
    share = spec.benchmark_values.get("tuning_share")
    return share if isinstance(share, float) and not spec.has_custom_benchmark else None


def tuning_name(results: Results) -> str:
    """Return a short name for what the search ran on, such as "first 2 tasks" or "rotated MNIST"."""
    part, spec = _part(results), results.spec
    if not spec.tune_on.benchmark:
        return part
    name = _search_benchmark_name(spec)
    return name if part == _WHOLE_STREAM else f"{part} of {name}"


def tuning_stream(results: Results) -> str:
    """Return what the search ran on in full, such as "the first 2 tasks of sine regression"."""
    return f"the {_part(results)} of {_search_benchmark_name(results.spec)}"


def _part(results: Results) -> str:
    """Return the part of its benchmark's stream that the search gets."""
    if first_tasks := results.spec.tune_on.first_tasks:
        return "first task" if first_tasks == 1 else f"first {first_tasks} tasks"
    stream = results.provenance.search_stream
    if stream.tasks if stream else not results.is_in_row_order:
        return _WHOLE_STREAM
    share = tuning_share(results.spec.with_search_benchmark())
    return f"first {_percent(share)} of the rows" if share else "first rows"


def describe_protocol(results: Results) -> str:
    """Say in a few sentences which stream was tuned on, and what was scored."""
    learners = results.spec.learners.values()
    if results.is_in_row_order:
        scored = "Each run saw the rows once, in order, and was scored on the last part of them."
        if share := tuning_share(results.spec):
            scored = f"Test runs saw all rows once, in order, and were scored on the last {_percent(1 - share)}."
    elif results.has_tuned:
        stream = "the whole stream, with " if results.spec.tune_on.first_tasks else ""
        scored = f"The scores are of {stream}test examples and other seeds."
    elif any(learner.earlier_searches for learner in learners):
        scored = "The scores are of test examples."
    else:
        scored = "Nothing was tuned, and the scores are of test examples."
    return join_sentences(_describe_tuning(results), *_describe_earlier_tuning(results), scored)


def _describe_tuning(results: Results) -> str:
    if not results.has_tuned:
        return ""
    spec = results.spec
    if spec.tune_on.benchmark:
        return f"Tuning used only another benchmark: {tuning_stream(results)}."
    if results.is_in_row_order:
        return f"Tuning saw only the {_part(results)}."
    only = "only " if spec.tune_on.first_tasks else ""
    return join_sentences(f"Tuning used {only}the {_part(results)} and validation examples.", describe_overlap(spec))


def _search_benchmark_name(spec: Spec) -> str:
    """Name the search's benchmark, with the settings that set it apart from the tested one if their names don't."""
    other = spec.with_search_benchmark()
    name = benchmark_name(other)
    if not spec.tune_on.benchmark or name != benchmark_name(spec):
        return name
    settings = other.settings_without_paths(has_data=True)
    differing = [f"{key} = {value}" for key, value in settings.items() if spec.benchmark_values.get(key) != value]
    return f"{name} (with {join_with_and(differing) or 'other data'})"


def describe_overlap(spec: Spec) -> str:
    """Say so if the data of one seed's first tasks is in the later tasks of other seeds. Otherwise return ""."""
    values = spec.benchmark_values
    if not spec.tune_on.first_tasks or spec.tune_on.benchmark or spec.has_custom_benchmark or values.get("order"):
        return ""
    if spec.benchmark != "omniglot" and values.get("scenario") != "split_classes":
        return ""
    return "Each seed draws its own classes, so those that were tuned on can be in the later tasks of a test run."


def _describe_earlier_tuning(results: Results) -> Iterator[str]:
    """Yield a sentence for each stream on which another sweep has tuned some of the learners."""
    names_by_stream = defaultdict(list)
    for learner in results.spec.learners.values():
        for stream in dict.fromkeys(search.stream for search in learner.earlier_searches):
            names_by_stream[stream].append(learner.proper_title)
    for stream, names in names_by_stream.items():
        yield f"{join_with_and(names)} had been tuned beforehand, on {stream}."


def describe_origins(results: Results) -> Iterator[str]:
    """Yield the sentences of the methods paragraph on the fixed values that another sweep's search has chosen."""
    for learner in results.spec.learners.values():
        for search in learner.earlier_searches:
            yield (
                f"For {learner.proper_title}, a search of {counted(search.configs, 'configuration')} on "
                f"{search.stream} had chosen {hyperparameter_names(list(search.values))}."
            )
        if changed := learner.values_changed_by_hand:
            yield f"For {learner.proper_title}, we changed {hyperparameter_names(changed)} by hand after a search."


def hyperparameter_names(keys: list[str]) -> str:
    """Return a list such as "the learning rate and σ₀"."""
    return join_with_and(["the learning rate" if key == "lr" else setting_symbol(key).proper for key in keys])


def describe_searches(results: Results) -> str:
    """Say how the repeated searches enter the intervals and the tests. With one search, return ""."""
    options = results.spec.options
    if options.searches == 1:
        return ""
    seeds = counted(options.final_seeds, "test seed")
    if not results.has_tuned:
        return f"Intervals and tests are over {options.searches} groups of {seeds}."
    return (
        f"Tuning was done {options.searches} times with different seeds, and each winner had {seeds} of its own. "
        "Intervals and tests are over the searches, so they include the luck of the search."
    )


def describe_what_is_left_out(results: Results) -> str:
    """Say what the intervals leave out if each learner's values come from a single search. Otherwise return ""."""
    was_tuned_earlier = any(learner.earlier_searches for learner in results.spec.learners.values())
    if not (was_tuned_earlier or (results.has_tuned and results.spec.options.searches == 1)):
        return ""
    return (
        "The intervals and tests leave out the luck of the search: they hold for the values that one search chose, "
        "and another may choose better or worse ones."
    )


def _percent(share: float) -> str:
    return f"{rounded(100 * share, 4)}%"
