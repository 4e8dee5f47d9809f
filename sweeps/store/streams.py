"""Loads the two streams of a sweep: the one that its test runs get, and the one that its search gets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sweeps.spec import Spec, Stage, split_of
from sweeps.spec.streams import too_many_first_tasks
from tacl.benchmarks.base import Problem
from tacl.catalog import BenchmarkChoice, MetricChoice
from tacl.core import InputError
from tacl.core.losses import PROBLEM_KINDS


class Streams:
    """A sweep's benchmarks with their data, checked against each other.

    Attributes:
        test: The benchmark of the test runs.
        search: The benchmark of the search's runs, which ends after its `first_tasks`.
        dataset: The arrays for both: "validation" for the search, and "test" for the test runs.
        test_problem: The test runs' problem for one seed. The report describes this one.
        search_problem: The same for the search, or None if nothing is searched and `tune_on` is not set.
        search_tasks: How many tasks the search's benchmark has in all, or 0 if its data has none.
    """

    def __init__(self, spec: Spec, metric: MetricChoice | None, data_dir: Path | None) -> None:
        tune_on = spec.tune_on
        self.test = spec.benchmark_choice()
        whole = spec.with_search_benchmark().benchmark_choice() if tune_on.benchmark else self.test
        self.search = replace(whole, first_tasks=tune_on.first_tasks)
        self._metric = metric

        # `first_tasks` has no effect on the test arrays, so one benchmark is loaded only once.
        search_data = self.search.load(data_dir)
        self.dataset = self.test.load(data_dir) if tune_on.benchmark else search_data
        self.test_problem = self._problem(self.test, "final")
        whole_problem = self.test_problem
        if tune_on.benchmark:
            whole_problem = whole.build(0, "test", search_data.test)
            self._check_other_benchmark(whole_problem)
            notes = (*self.dataset.notes, *(f"For tuning: {note}" for note in search_data.notes))
            self.dataset = replace(self.dataset, validation=search_data.validation, notes=notes)
        self.search_tasks = len(whole_problem.tasks) if whole_problem.has_tasks else 0
        self._check_first_tasks()

        has_search = not tune_on.is_default or any(learner.space for learner in spec.learners.values())
        self.search_problem = self._problem(self.search, "search") if has_search else None

    def of(self, stage: Stage) -> BenchmarkChoice:
        return self.search if stage == "search" else self.test

    def _problem(self, benchmark: BenchmarkChoice, stage: Stage) -> Problem:
        data = self.dataset.arrays(split_of(stage))
        problem = benchmark.build(0, split_of(stage), data)
        benchmark.spare_tasks(0, split_of(stage), data)  # It raises if there are too few.
        return self._metric.applied_to(problem) if self._metric else problem

    def _check_first_tasks(self) -> None:
        first_tasks = self.search.first_tasks
        if first_tasks and not self.search_tasks:
            raise InputError(
                "`tune_on.first_tasks` needs tasks, and this data has none. Remove it: the search already sees only "
                "the first rows, and the benchmark's `tuning_share` says how many."
            )
        if first_tasks and first_tasks >= self.search_tasks:
            raise InputError(f"`tune_on.first_tasks` {too_many_first_tasks(self.search_tasks)}")

    def _check_other_benchmark(self, problem: Problem) -> None:
        """Raise an InputError unless the benchmark of `tune_on` has the same metric, and none of the test rows."""
        if problem.loss != self.test_problem.loss:
            tuned, tested = PROBLEM_KINDS[problem.loss], PROBLEM_KINDS[self.test_problem.loss]
            raise InputError(
                f"`tune_on.benchmark` is a {tuned}, and `benchmark` is a {tested}. "
                "One metric scores both, so choose two of the same kind."
            )
        if _has_test_rows_of(self.search, self.test):
            raise InputError(
                "`tune_on.benchmark` reads a file that holds test rows of `benchmark`, and does not hold those out, so "
                "the search could see test rows. Give it data of its own, or use `first_tasks`."
            )


def _has_test_rows_of(search: BenchmarkChoice, test: BenchmarkChoice) -> bool:
    """Return whether a search on the user's data would read some of the test rows from the same file."""
    if any(each.component.is_user_code or "path" not in each.values for each in (search, test)):
        return False
    searched, tested = search.instance(), test.instance()
    if test_path := getattr(tested, "test_path", None):
        return Path(searched.path).samefile(test_path)
    if not Path(searched.path).samefile(tested.path):
        return False
    search_rows, test_rows = searched.rows_by_split(), tested.rows_by_split()
    # If either drops rows that the other keeps, the same index does not mean the same row.
    has_same_rows = sum(map(len, search_rows["test"])) == sum(map(len, test_rows["test"]))
    return not has_same_rows or bool(
        np.isin(np.concatenate(search_rows["validation"]), test_rows["test"].held_out).any()
    )
