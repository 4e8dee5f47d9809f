"""The check of a benchmark."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tacl.benchmarks.base import Dataset, Problem, Split, Task, private_copy
from tacl.benchmarks.datasets.folders import default_data_dir
from tacl.contracts.require import require
from tacl.core import InputError, Tensor, torch
from tacl.learners import input_checks, network_checks
from tacl.model import Model
from tacl.randomness import seeded_globally

_PROBE_ROWS = 8  # the examples of each task that are run through a benchmark's network


def check_benchmark(benchmark: Any, *, data_dir: Path | None = None) -> None:
    """Check that a benchmark is reproducible, that its network fits its data, and that no test example leaks.

    A test example leaks if it also appears in any task of the validation split, which the search tunes on. Data with
    few distinct values is allowed the duplicates that arise by chance. A task from `spare_tasks` must differ from
    the scored ones.

    Args:
        benchmark: An object with the method `build(seed, split, data)`, and optionally `load(data_dir)`.
        data_dir: The folder to pass to `load`. The default is the usual data folder.

    Raises:
        AssertionError: If a check fails.
        InputError: If the network can't take the inputs, or its outputs don't match the targets.

    Examples:
        >>> from tacl.benchmarks import Sine
        >>> check_benchmark(Sine(tasks=2))
    """
    data = benchmark.load(data_dir or default_data_dir()) if hasattr(benchmark, "load") else Dataset()

    def build(split: Split) -> Problem:
        with seeded_globally(0, "benchmark"):
            problem: Problem = benchmark.build(0, split, private_copy(data.arrays(split)))
        return problem

    validation = build("validation")
    test = build("test")
    require(
        all(map(torch.equal, _all_tensors(test), _all_tensors(build("test")))),
        "The same seed built two different problems.",
    )
    _check_network_fits_data(validation)
    _check_network_fits_data(test)
    _check_no_leak(validation, test)
    if hasattr(benchmark, "spare_tasks"):
        with seeded_globally(0, "spare tasks"), suppress(InputError):  # These settings may leave none to spare.
            _check_spare_task(benchmark.spare_tasks(0, "test", private_copy(data.test), 1)[0], test)


def _all_tensors(problem: Problem) -> list[Tensor]:
    """Return the initial weights and all the data of a problem."""
    tensors: list[Tensor] = list(problem.network.parameters())
    for task in problem.tasks:
        tensors += [*task.train, *task.held_out]
    return tensors


def _check_network_fits_data(problem: Problem) -> None:
    """Check that the network takes every task's inputs, and that the targets have the shape and dtype of its loss."""
    model = Model(problem.network, problem.loss)
    for task in problem.tasks:
        for x, y in (task.train, task.held_out):
            require(len(x) == len(y) > 0, "Each task needs training and held-out examples, with one y for each x.")
            outputs = network_checks.probe(model, x[:_PROBE_ROWS])
            targets = y[:_PROBE_ROWS]
            expected = input_checks.as_targets(model, targets, tuple(outputs.shape))
            require(
                expected.shape == targets.shape and expected.dtype == targets.dtype,
                f"y must have the shape and dtype of {expected[:2]}.",
            )


def _check_no_leak(validation: Problem, test: Problem) -> None:
    """Check that the test split's held-out examples appear in the validation split no more often than by chance."""
    training_hashes = [_example_hashes(task.train) for task in validation.tasks]
    held_out_hashes = [_example_hashes(task.held_out) for task in validation.tasks]
    seen_by_search = {example for hashes in training_hashes + held_out_hashes for example in hashes}
    # Data with few distinct values has duplicates by chance, and then has them within its training examples too.
    duplicate_share = max(1 - len(set(hashes)) / len(hashes) for hashes in training_hashes)

    for index, task in enumerate(test.scored_tasks, start=len(test.tasks) - len(test.scored_tasks)):
        hashes = _example_hashes(task.held_out)
        leaked = sum(example in seen_by_search for example in hashes)
        # A generous margin over the expected number, with a few more for small test sets.
        allowed = 4 * duplicate_share * len(hashes) + 3 if duplicate_share else 0
        all_leaked = leaked == len(hashes)
        mostly_duplicates = duplicate_share > 0.5
        require(
            leaked <= allowed and (mostly_duplicates or not all_leaked),
            f"{leaked} of the {len(hashes)} test examples of task {index} also appear in the validation split.",
        )


def _example_hashes(examples: Iterable[Tensor]) -> list[int]:
    inputs, targets = examples
    return [hash((x.tobytes(), y.tobytes())) for x, y in zip(inputs.numpy(), targets.numpy(), strict=True)]


def _check_spare_task(spare: Task, problem: Problem) -> None:
    """Check that a task for pretraining is none of the scored ones, and that it has none of their test examples."""
    hashes = set(_example_hashes(spare.train))
    for index, task in enumerate(problem.tasks):
        is_same = hashes == set(_example_hashes(task.train)) or hashes >= set(_example_hashes(task.held_out))
        require(not is_same, f"A spare task has the examples of task {index}. Pretraining needs other tasks.")
