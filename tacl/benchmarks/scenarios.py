"""Ways to make a sequence of tasks from one set of examples."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from tacl.benchmarks.base import Task
from tacl.core import Batch, Tensor, torch


def _permutations(size: int, rng: torch.Generator) -> Iterator[Tensor]:
    """Random permutations, none repeated until all have been used."""
    possible = int(torch.arange(1, min(size, 12) + 1).prod())
    used: set[tuple[int, ...]] = set()
    while True:
        permutation = torch.randperm(size, generator=rng)
        if (key := tuple(permutation.tolist())) not in used:
            used = set() if len(used) + 1 == possible else used | {key}
            yield permutation


def permute_labels(whole: Task, classes: int, tasks: int, rng: torch.Generator) -> list[Task]:
    train, held_out = whole.train, whole.held_out
    return [
        Task(Batch(train.x, relabel[train.y]), Batch(held_out.x, relabel[held_out.y]))
        for relabel in islice(_permutations(classes, rng), tasks)
    ]


def permute_inputs(whole: Task, tasks: int, rng: torch.Generator) -> list[Task]:
    def permuted(examples: Batch, order: Tensor) -> Batch:
        return Batch(examples.x.flatten(1)[:, order].view_as(examples.x), examples.y)

    return [
        Task(permuted(whole.train, order), permuted(whole.held_out, order))
        for order in islice(_permutations(whole.train.x[0].numel(), rng), tasks)
    ]


def split_classes(whole: Task, classes: int, tasks: int, shared_outputs: bool, rng: torch.Generator) -> list[Task]:
    """Deals the classes out to the tasks. Where they don't divide evenly, the first tasks get one more."""
    result, offset = [], 0
    for group in torch.randperm(classes, generator=rng).tensor_split(tasks):
        relabel = torch.full((classes,), -1)
        relabel[group] = torch.arange(len(group)) + offset
        train, held_out = (Batch(x, relabel[y]).take(relabel[y] >= 0) for x, y in (whole.train, whole.held_out))
        result.append(Task(train, held_out, None if shared_outputs else range(offset, offset + len(group))))
        offset += 0 if shared_outputs else len(group)
    return result
