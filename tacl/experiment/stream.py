"""The batches of a task. They follow from the seed alone, so every learner sees the same ones."""

from collections.abc import Iterator
from itertools import count

from tacl.benchmarks.base import Problem
from tacl.core import Batch, generator, torch

_ROWS_PER_TRANSFER = 1 << 13  # row numbers go to the device in blocks, not at every step


def batches(problem: Problem, task: int, seed: int, start: int = 0, purpose: str = "stream") -> Iterator[Batch]:
    """Batches from step `start` on: full ones, cut from one shuffled epoch after another, or all rows in order."""
    train = problem.tasks[task].train
    examples = len(train.y)
    size = min(problem.batch_size, examples)
    if problem.iterations is None:
        yield from (train.take(slice(row, row + size)) for row in range(start * size, examples, size))
        return
    epochs = max(1, _ROWS_PER_TRANSFER // examples)
    steps_per_block = epochs * examples // size
    first_block, skip = divmod(start, steps_per_block)
    for block in count(first_block):
        rng = generator(seed, purpose, task, block)
        rows = torch.cat([torch.randperm(examples, generator=rng) for _ in range(epochs)])
        rows = rows[: steps_per_block * size].view(steps_per_block, size).to(train.y.device, non_blocking=True)
        yield from (train.take(batch_rows) for batch_rows in rows[skip:])
        skip = 0


def context_batch(problem: Problem, task: int, seed: int) -> Batch:
    """The training examples that cue a learner before it is tested on `task`."""
    train = problem.tasks[task].train
    rows = torch.randperm(len(train.y), generator=generator(seed, "context", task))[: problem.batch_size]
    return train.take(rows.to(train.y.device))
