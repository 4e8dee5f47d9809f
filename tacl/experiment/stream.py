"""The batches of a run. They follow from the seed alone, so every learner sees the same ones."""

from collections.abc import Iterator
from itertools import count

from tacl.benchmarks.base import Problem
from tacl.core import Tensor, torch
from tacl.experiment.schedule import Schedule
from tacl.model import Batch
from tacl.randomness import generator

_ROWS_PER_TRANSFER = 1 << 13  # row numbers go to the device in blocks, not at every step


def stream(problem: Problem, schedule: Schedule, seed: int, start: int = 0) -> Iterator[tuple[int, Batch]]:
    """From step `start` on: each batch, with its task or the first of its tasks."""
    sources, steps = [_Source(problem, task, seed, "stream") for task in range(len(problem.tasks))], count()
    for length, examples in schedule.segments:
        for _, step in zip(range(length), steps, strict=False):
            if step >= start:
                batch = Batch.joined([sources[task].peek(size) for task, size in examples.items()])
                if len(examples) > 1:  # or the order of its rows would tell the tasks apart
                    batch = batch.take(torch.randperm(len(batch.y), generator=generator(seed, "mixture", step)))
                yield min(examples), batch
            for task, size in examples.items():
                sources[task].position += size


def batches(problem: Problem, task: int, seed: int, purpose: str = "stream") -> Iterator[Batch]:
    """Those of one task, without end."""
    source = _Source(problem, task, seed, purpose)
    while True:
        yield source.peek(source.batch_size)
        source.position += source.batch_size


def context_batch(problem: Problem, task: int, seed: int, size: int) -> Batch:
    """The training examples that cue a learner before it is tested on `task`."""
    train = problem.tasks[task].train
    rows = torch.randperm(len(train.y), generator=generator(seed, "context", task))[:size]
    return train.take(rows.to(train.y.device))


class _Source:
    """A task's examples: one shuffled epoch after another, cut to full batches, or all rows in order."""

    def __init__(self, problem: Problem, task: int, seed: int, purpose: str) -> None:
        self.train, self.in_order = problem.tasks[task].train, problem.iterations is None
        self.batch_size, self.position = min(problem.batch_size, len(self.train.y)), 0
        self._purpose, self._epochs = (seed, purpose, task), max(1, _ROWS_PER_TRANSFER // len(self.train.y))
        self._block_size = self._epochs * len(self.train.y) // self.batch_size * self.batch_size
        self._latest: dict[int, Tensor] = {}

    def peek(self, size: int) -> Batch:
        if self.in_order:
            return self.train.take(slice(self.position, self.position + size))
        block, start = divmod(self.position, self._block_size)
        rows = self._block(block)[start : start + size]
        while len(rows) < size:
            rows = torch.cat([rows, self._block(block := block + 1)[: size - len(rows)]])
        return self.train.take(rows)

    def _block(self, number: int) -> Tensor:
        if number not in self._latest:
            rng = generator(*self._purpose, number)
            rows = torch.cat([torch.randperm(len(self.train.y), generator=rng) for _ in range(self._epochs)])
            self._latest = {number: rows[: self._block_size].to(self.train.y.device, non_blocking=True)}
        return self._latest[number]
