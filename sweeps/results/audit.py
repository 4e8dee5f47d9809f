"""Answers what a reviewer would ask of a sweep: its budgets, the optimism of selection, and its use of test data.

The counts include stale runs and the configs of earlier ranges, because those also shaped the result.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sweeps.results.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import LearnerSpec, Range
from tacl.catalog import published_defaults
from tacl.core import counted, duration, listed
from tacl.core.metrics import without_rounding_error

_EDGE_SHARE = 0.03  # A value this close to an end of its range, as a share of the width, is at the edge.
_MIN_RANGE_SIZE = 4  # In a range with fewer values, most of them are at an edge.


class SearchEffort(NamedTuple):
    """What a learner's searches have used. `model_based` and `dropped` count configs; `diverged` and `failed`, runs."""

    configs: int
    model_based: int
    dropped: int
    runs: int
    diverged: int
    failed: int
    seconds: float


class Selection(NamedTuple):
    """A winner's runs in the search and on the test seeds.

    `optimism` is how much worse the latter's mean score is, or None if no test seed finished or the streams differ.
    """

    search: RunGroup
    test: RunGroup
    optimism: float | None
    winners_tested: int


class TestDataUse(NamedTuple):
    """How many winners and reference configs have been run on test data, and in how many runs."""

    winners: int
    references: int
    runs: int


def search_effort(results: Results, learner: LearnerSpec) -> SearchEffort:
    """Count the configs, the runs and the time of all of a learner's searches."""
    configs = results.configs_proposed(learner)
    runs = results.recorded_runs(learner, "search")
    return SearchEffort(
        configs=len(configs),
        model_based=sum(config.origin == "model" for config in configs),
        dropped=sum(group.dropped for search in results.searches(learner) for group in search),
        runs=len(runs),
        diverged=sum(run.status == "diverged" for run in runs),
        failed=sum(run.status == "failed" for run in runs),
        seconds=sum(run.seconds for run in runs),
    )


def selections(results: Results, learner: LearnerSpec) -> Iterator[Selection]:
    """Compare each search's winner before and after its selection, if it has a test result."""
    tested = [results.records.configs[learner.label][number] for number in results.configs_run(learner, "final")]
    for final in results.finals(learner):
        if not final.results:
            continue
        search = results.group(final.config, "search")
        optimism = None
        # Scores on two different streams differ for other reasons than selection.
        if search.average is not None and final.average is not None and results.spec.tune_on.is_default:
            optimism = without_rounding_error(results.metric.as_error(final.average - search.average), search.average)
        winners_tested = sum(config.search_number == final.config.search_number for config in tested)
        yield Selection(search, final, optimism, winners_tested)


def test_data_use(results: Results) -> TestDataUse:
    """Count the configs and the runs that have used test data."""
    learners = results.spec.learners.values()
    return TestDataUse(
        winners=sum(len(results.configs_run(learner, "final")) for learner in learners),
        references=sum(len(results.configs_run(learner, "reference")) for learner in learners),
        runs=sum(job.is_test for job in results.records.runs),
    )


def repeated_tests(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Yield a phrase such as "2 successive winners" for each stage in which several configs have used test data."""
    if (winners := results.most_configs_run(learner, "final")) > 1:
        yield f"{winners} successive winners"
    if (others := _searches_left_out(results, learner)) > 0:
        yield f"the winners of {others} unreported {'search' if others == 1 else 'searches'}"
    if (references := len(results.configs_run(learner, "reference"))) > 1:
        yield f"{references} successive versions"


def _searches_left_out(results: Results, learner: LearnerSpec) -> int:
    """Count the searches whose winners were tested before `searches` was lowered."""
    configs = results.records.configs[learner.label]
    tested = {configs[number].search_number for number in results.configs_run(learner, "final")}
    return len(tested - set(results.spec.searches))


def warnings(results: Results) -> Iterator[str]:
    """Yield a warning for each reason to distrust a learner's results, with what to do about it."""
    if imbalance := imbalance_warning(results):
        yield imbalance
    for learner in results.spec.learners.values():
        problems = [*_check_changes(results, learner), *_check_progress(results, learner)]
        problems += [*_check_published_values(results, learner), *_check_searches(results, learner)]
        for configs in repeated_tests(results, learner):
            problems.append(f"{configs} have been run on test data. The methods paragraph says so.")
        yield from (f"{learner.title}: {problem}" for problem in problems)


def imbalance_warning(results: Results) -> str | None:
    """Return a warning if the sweep scores imbalanced classes by accuracy. It names no class, so it may be uploaded."""
    provenance = results.provenance
    if provenance.majority_accuracy is None or provenance.metric_key != "accuracy":
        return None
    return (
        f"The classes are imbalanced: always predicting a task's largest class has an accuracy of "
        f"{provenance.majority_accuracy:.0%}. With `metric: balanced_accuracy`, every class counts the same."
    )


def _check_changes(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of runs that were computed before a change of the library or the machine."""
    if reasons := results.sweep.outdated_because(learner):
        yield f"its results are stale because {' and '.join(reasons)}. Run the sweep again to recompute them."
    if kept := results.possibly_stale_runs(learner):
        yield f"its results include {kept}. If that can affect the scores, give it a new label to recompute them."


def _check_progress(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of failed runs, and of runs that are still to do."""
    progress, is_complete = results.progress(learner), results.is_complete(learner)
    if progress.failed:
        outcome = "Their configs count as worse than any other" if is_complete else "The same command retries them"
        yield f"{counted(progress.failed, 'run')} failed, with no score. {outcome}. runs.parquet has their values."
    if not is_complete and not any(_ended_without_winner(results, search) for search in results.searches(learner)):
        yield f"unfinished, with {counted(progress.remaining, 'run')} to go. The same command resumes it."


def _check_published_values(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn if a learner whose search must not know the whole stream has fixed values that were tuned on it."""
    published = published_defaults(results.spec.benchmark, learner.method)
    keys = [key for key, value in published.items() if learner.fixed.get(key) == value]
    if keys and learner.space and not results.spec.tune_on.is_default:
        yield (
            f"it has the published {listed(keys)}, which He et al. tuned on the whole stream, despite `tune_on`. "
            "Search those values too."
        )


def _check_searches(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Yield the warnings of each of the learner's searches. One that holds for all of them is given once."""
    searches_by_problem = defaultdict(list)
    for search in results.spec.searches:
        for check in (_check_winner, _check_budget, _check_ranges, _check_test_runs):
            for problem in check(results, learner, search):
                searches_by_problem[problem].append(str(search))
    for problem, searches in searches_by_problem.items():
        if len(searches) == len(results.spec.searches):
            yield problem
        else:
            yield f"in {'searches' if len(searches) > 1 else 'search'} {listed(searches)}, {problem}"


def _ended_without_winner(results: Results, searched: list[RunGroup]) -> bool:
    return bool(searched) and not results.best(searched) and all(group.needs_no_more_runs for group in searched)


def _check_winner(results: Results, learner: LearnerSpec, search: int) -> Iterator[str]:
    """Warn of a search with no winner, and of a winner that has been overtaken or won though it was not stable."""
    searched, final = results.searched(learner, search), results.final(learner, search)
    if _ended_without_winner(results, searched):
        endings = sorted({"failed" if group.failed else "diverged" for group in searched})
        hint = "Lower the ranges of its step sizes." if "diverged" in endings else "records.jsonl has the tracebacks."
        yield f"every config {' or '.join(endings)}, so there is no winner. {hint}"
    best = results.best(searched)
    if best is None:
        return
    if final and best.config != final.config:
        yield f"config {best.config.number} now ranks first, but the results are those of config {final.config.number}."
    if best.diverged and all(group.needs_no_more_runs for group in searched):
        yield (
            f"every config diverged or failed on some validation seed, the winner on {best.diverged} of "
            f"{len(best.seeds)}. Lower the ranges of its step sizes."
        )


def _check_budget(results: Results, learner: LearnerSpec, search: int) -> Iterator[str]:
    """Warn of a search that the time limit has shortened."""
    budget, full = results.budget(learner, search), results.full_budget(learner)
    if learner.space and budget != full:
        runs = results.recorded_runs(learner, "search")
        seconds = sum(run.seconds for run in runs if results.spec.seeds.search_of(run.job.seed) == search)
        yield (
            f"the time limit cut its search to {budget.configs} of {counted(full.configs, 'config')} and "
            f"{budget.seeds} of {counted(full.seeds, 'validation seed')}, with {duration(seconds)} of runs. A longer "
            "`time_limit` resumes the search."
        )


def _check_ranges(results: Results, learner: LearnerSpec, search: int) -> Iterator[str]:
    """Warn of a finished search that had no choice, or whose best value may lie outside its range."""
    searched = results.searched(learner, search)
    best = results.best(searched)
    ended = sum(group.has_run_all_that_is_due for group in searched)
    if best is None or ended < results.budget(learner, search).configs:
        return
    if not results.is_tuned(learner):
        yield "it tried only one config, so it is not tuned."
        return
    for key, dimension in learner.space.items():
        if not isinstance(dimension, Range) or dimension.size < _MIN_RANGE_SIZE:
            continue
        value = best.config.values[key]
        if not _EDGE_SHARE < dimension.position(value) < 1 - _EDGE_SHARE:
            yield (
                f"the best {key}, {value:.3g}, is at the edge of its range ({dimension}). Widen it and raise `configs`."
            )


def _check_test_runs(results: Results, learner: LearnerSpec, search: int) -> Iterator[str]:
    """Warn of a winner that diverged on test seeds."""
    final = results.final(learner, search)
    if final and final.diverged:
        hint = "Raise `seeds`, so that the search can tell which configs are stable."
        if not results.spec.tune_on.is_default:
            hint = "It was tuned on another stream, so that may be a cost of the protocol."
        yield f"the winner diverged on {final.diverged} of {counted(len(final.results), 'test seed')}. {hint}"
