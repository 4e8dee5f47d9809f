"""Answers what a reviewer would ask of a sweep: its budgets, the optimism of selection, and its use of test data.

The counts include stale runs and the configs of earlier ranges, because those also shaped the result.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sweeps.results.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import LearnerSpec, Range
from tacl.core import counted, duration
from tacl.core.metrics import without_rounding_error

_EDGE_SHARE = 0.03  # A value this close to an end of its range, as a share of the width, is at the edge.
_MIN_RANGE_SIZE = 4  # In a range with fewer values, most of them are at an edge.


class SearchEffort(NamedTuple):
    """What a learner's search has used. `model_based` and `dropped` count configs; `diverged` and `failed`, runs."""

    configs: int
    model_based: int
    dropped: int
    runs: int
    diverged: int
    failed: int
    seconds: float


class Selection(NamedTuple):
    """A winner's runs in the search and on the test seeds.

    `optimism` is how much worse the latter's mean score is, or None if no test seed finished.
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
    """Count the configs, the runs and the time of a learner's search."""
    configs = results.configs_proposed(learner)
    runs = results.recorded_runs(learner, "search")
    return SearchEffort(
        configs=len(configs),
        model_based=sum(config.origin == "model" for config in configs),
        dropped=sum(group.dropped for group in results.searched(learner)),
        runs=len(runs),
        diverged=sum(run.status == "diverged" for run in runs),
        failed=sum(run.status == "failed" for run in runs),
        seconds=sum(run.seconds for run in runs),
    )


def selection(results: Results, learner: LearnerSpec) -> Selection | None:
    """Compare the winner's scores before and after its selection. Return None if it has no test result yet."""
    final = results.final(learner)
    if final is None or not final.results:
        return None
    search = results.group(final.config, "search")
    optimism = None
    if search.average is not None and final.average is not None:
        optimism = without_rounding_error(results.metric.as_error(final.average - search.average), search.average)
    return Selection(search, final, optimism, winners_tested=len(results.configs_run(learner, "final")))


def test_data_use(results: Results) -> TestDataUse:
    """Count the configs and the runs that have used test data."""
    learners = results.spec.learners.values()
    return TestDataUse(
        winners=sum(len(results.configs_run(learner, "final")) for learner in learners),
        references=sum(len(results.configs_run(learner, "reference")) for learner in learners),
        runs=sum(job.stage != "search" for job in results.records.runs),
    )


def repeated_tests(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Yield a phrase such as "2 successive winners" for each stage in which several configs have used test data."""
    if (winners := len(results.configs_run(learner, "final"))) > 1:
        yield f"{winners} successive winners"
    if (references := len(results.configs_run(learner, "reference"))) > 1:
        yield f"{references} successive versions"


def warnings(results: Results) -> Iterator[str]:
    """Yield a warning for each reason to distrust a learner's results, with what to do about it."""
    if imbalance := imbalance_warning(results):
        yield imbalance
    for learner in results.spec.learners.values():
        for check in (_check_changes, _check_progress, _check_winner, _check_budget, _check_ranges, _check_test_runs):
            for problem in check(results, learner):
                yield f"{learner.title}: {problem}"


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
    if kept := results.kept_runs(learner):
        yield f"its results include {kept}. If that can affect the scores, give it a new label to recompute them."


def _check_progress(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of failed runs, of a search with no winner, and of runs that are still to do."""
    searched, progress = results.searched(learner), results.progress(learner)
    is_complete = results.is_complete(learner)
    if progress.failed:
        outcome = "Their configs count as worse than any other" if is_complete else "The same command retries them"
        yield f"{counted(progress.failed, 'run')} failed, with no score. {outcome}. runs.parquet has their values."
    if searched and not progress.best and all(group.is_finished for group in searched):
        endings = sorted({"failed" if group.failed else "diverged" for group in searched})
        hint = "Lower the ranges of its step sizes." if "diverged" in endings else "records.jsonl has the tracebacks."
        yield f"every config {' or '.join(endings)}, so there is no winner. {hint}"
    elif not is_complete:
        yield f"unfinished, with {counted(progress.remaining, 'run')} to go. The same command resumes it."


def _check_winner(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of a winner that has been overtaken, or that won only because no config was stable."""
    best, final = results.progress(learner).best, results.final(learner)
    if best is None:
        return
    if final and best.config != final.config:
        yield f"config {best.config.number} now ranks first, but the results are those of config {final.config.number}."
    if best.diverged and all(group.is_finished for group in results.searched(learner)):
        yield (
            f"every config diverged or failed on some validation seed, the winner on {best.diverged} of "
            f"{len(best.seeds)}. Lower the ranges of its step sizes."
        )


def _check_budget(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of a search that the time limit has shortened."""
    budget, full = results.budget(learner), results.full_budget(learner)
    if learner.space and budget != full:
        yield (
            f"the time limit cut its search to {budget.configs} of {counted(full.configs, 'config')} and "
            f"{budget.seeds} of {counted(full.seeds, 'validation seed')}, with "
            f"{duration(search_effort(results, learner).seconds)} of runs. A longer `time_limit` resumes the search."
        )


def _check_ranges(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of a finished search that had no choice, or whose best value may lie outside its range."""
    progress = results.progress(learner)
    if progress.best is None or progress.configs < progress.budget:
        return
    if not results.is_tuned(learner):
        yield "it tried only one config, so it is not tuned."
        return
    for key, dimension in learner.space.items():
        if not isinstance(dimension, Range) or dimension.size < _MIN_RANGE_SIZE:
            continue
        value = progress.best.config.values[key]
        if not _EDGE_SHARE < dimension.position(value) < 1 - _EDGE_SHARE:
            yield (
                f"the best {key}, {value:.3g}, is at the edge of its range ({dimension}). Widen it and raise `configs`."
            )


def _check_test_runs(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Warn of a winner that diverged on test seeds, and of repeated uses of the test data."""
    final = results.final(learner)
    if final and final.diverged:
        yield (
            f"the winner diverged on {final.diverged} of {counted(len(final.results), 'test seed')}. "
            "Raise `seeds`, so that the search can tell which configs are stable."
        )
    for configs in repeated_tests(results, learner):
        yield f"{configs} have been run on test data. The methods paragraph says so."
