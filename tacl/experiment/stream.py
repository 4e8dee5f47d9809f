"""The batches of a run. They depend only on the problem, the schedule and the seed, and never on the learner."""

from __future__ import annotations

from collections.abc import Iterator

from tacl.benchmarks.base import Problem, RearrangedBatch
from tacl.core import Tensor, torch
from tacl.experiment.schedule import Schedule
from tacl.model import Batch
from tacl.randomness import generator

_ROWS_PER_TRANSFER = 8192  # row indices are copied to the device in chunks of about this size, not at every step


def stream(problem: Problem, schedule: Schedule, seed: int, start: int = 0) -> Iterator[tuple[int, Batch]]:
    """Yield `(task, batch)` for each step from `start` on. A batch that mixes tasks comes with the lowest of them."""
    samplers = [_Sampler(problem, task.train, (seed, "stream", index)) for index, task in enumerate(problem.tasks)]
    return _scheduled_batches(samplers, schedule, (seed, "mixture"), start)


def held_out_stream(problem: Problem, schedule: Schedule, seed: int, start: int = 0) -> Iterator[Batch]:
    """Yield, for each step from `start` on, held-out examples of the same tasks and in the same numbers as `stream`."""
    samplers = [_Sampler(problem, task.held_out, (seed, "online", index)) for index, task in enumerate(problem.tasks)]
    for _, batch in _scheduled_batches(samplers, schedule, (seed, "online mixture"), start):
        yield batch


def batches(problem: Problem, task: int, seed: int, purpose: str = "stream") -> Iterator[Batch]:
    """Yield training batches of one task without end. Each `purpose` shuffles them differently."""
    sampler = _Sampler(problem, problem.tasks[task].train, (seed, purpose, task))
    while True:
        yield sampler.peek(sampler.batch_size)
        sampler.position += sampler.batch_size


def context_batch(problem: Problem, task: int, seed: int, size: int) -> Batch:
    """Return the `size` random training examples that a learner is given before it is evaluated on `task`."""
    train = problem.tasks[task].train
    rows = torch.randperm(len(train.y), generator=generator(seed, "context", task), device="cpu")[:size]
    return train.take(rows.to(train.y.device))


def _scheduled_batches(
    samplers: list[_Sampler], schedule: Schedule, purpose: tuple[int | str, ...], start: int
) -> Iterator[tuple[int, Batch]]:
    """Yield `(task, batch)` for each step from `start` on, taking each task's examples from its sampler."""
    step = 0
    for segment_steps, examples in schedule.segments:
        for _ in range(segment_steps):
            if step >= start:
                batch = Batch.joined([samplers[task].peek(size) for task, size in examples.items()])
                if len(examples) > 1:
                    # Shuffle the rows, so that their order does not reveal their tasks.
                    batch = batch.take(torch.randperm(len(batch.y), generator=generator(*purpose, step), device="cpu"))
                yield min(examples), batch
            for task, size in examples.items():
                samplers[task].position += size
            step += 1


class _Sampler:
    """Some examples as one long sequence, which can be read from any `position`.

    The sequence is made of chunks. A chunk is one or more shuffled epochs, cut to a multiple of the batch size. Each
    chunk has its own seed, so a resumed run need not generate the earlier ones. Data with no tasks is not shuffled, and
    is read once in row order.
    """

    def __init__(self, problem: Problem, examples: Batch | RearrangedBatch, purpose: tuple[int | str, ...]) -> None:
        self.examples = examples
        self.in_row_order = not problem.has_tasks
        row_count = len(examples.y)
        self.batch_size = min(problem.batch_size, row_count)
        self.position = 0
        self._purpose = purpose
        self._epochs_per_chunk = max(1, _ROWS_PER_TRANSFER // row_count)
        self._chunk_size = self._epochs_per_chunk * row_count // self.batch_size * self.batch_size
        self._cached_chunk: dict[int, Tensor] = {}  # only the latest, by its index

    def peek(self, size: int) -> Batch:
        """Return the next `size` examples, without advancing `position`."""
        if self.in_row_order:
            return self.examples.take(slice(self.position, self.position + size))
        index, start = divmod(self.position, self._chunk_size)
        rows = self._chunk(index)[start : start + size]
        while len(rows) < size:
            index += 1
            rows = torch.cat([rows, self._chunk(index)[: size - len(rows)]])
        return self.examples.take(rows)

    def _chunk(self, index: int) -> Tensor:
        """Return the row indices of chunk number `index`, on the data's device."""
        if index not in self._cached_chunk:
            rng = generator(*self._purpose, index)
            rows = torch.cat(
                [
                    torch.randperm(len(self.examples.y), generator=rng, device="cpu")
                    for _ in range(self._epochs_per_chunk)
                ]
            )
            self._cached_chunk = {index: rows[: self._chunk_size].to(self.examples.y.device, non_blocking=True)}
        return self._cached_chunk[index]
