"""The batches of a run. They depend only on the problem, the schedule and the seed, and never on the learner."""

from collections.abc import Iterator

from tacl.benchmarks.base import Problem
from tacl.core import Tensor, torch
from tacl.experiment.schedule import Schedule
from tacl.model import Batch
from tacl.randomness import generator

_ROWS_PER_TRANSFER = 8192  # row indices are copied to the device in chunks of about this size, not at every step


def stream(problem: Problem, schedule: Schedule, seed: int, start: int = 0) -> Iterator[tuple[int, Batch]]:
    """Yield `(task, batch)` for each step from `start` on. A batch that mixes tasks comes with the lowest of them."""
    samplers = [_TaskSampler(problem, task, seed, "stream") for task in range(len(problem.tasks))]
    step = 0
    for segment_steps, examples in schedule.segments:
        for _ in range(segment_steps):
            if step >= start:
                batch = Batch.joined([samplers[task].peek(size) for task, size in examples.items()])
                if len(examples) > 1:
                    # Shuffle the rows, so that their order does not reveal their tasks.
                    batch = batch.take(torch.randperm(len(batch.y), generator=generator(seed, "mixture", step)))
                yield min(examples), batch
            for task, size in examples.items():
                samplers[task].position += size
            step += 1


def batches(problem: Problem, task: int, seed: int, purpose: str = "stream") -> Iterator[Batch]:
    """Yield training batches of one task without end. Each `purpose` shuffles them differently."""
    sampler = _TaskSampler(problem, task, seed, purpose)
    while True:
        yield sampler.peek(sampler.batch_size)
        sampler.position += sampler.batch_size


def context_batch(problem: Problem, task: int, seed: int, size: int) -> Batch:
    """Return the `size` random training examples that a learner is given before it is evaluated on `task`."""
    train = problem.tasks[task].train
    rows = torch.randperm(len(train.y), generator=generator(seed, "context", task))[:size]
    return train.take(rows.to(train.y.device))


class _TaskSampler:
    """A task's training examples as one long sequence, which can be read from any `position`.

    The sequence is made of chunks. A chunk is one or more shuffled epochs, cut to a multiple of the batch size. Each
    chunk has its own seed, so a resumed run need not generate the earlier ones. Data with no tasks is not shuffled, and
    is read once in row order.
    """

    def __init__(self, problem: Problem, task: int, seed: int, purpose: str) -> None:
        self.train = problem.tasks[task].train
        self.in_row_order = problem.iterations is None
        row_count = len(self.train.y)
        self.batch_size = min(problem.batch_size, row_count)
        self.position = 0
        self._seed_parts = (seed, purpose, task)
        self._epochs_per_chunk = max(1, _ROWS_PER_TRANSFER // row_count)
        self._chunk_size = self._epochs_per_chunk * row_count // self.batch_size * self.batch_size
        self._cached_chunk: dict[int, Tensor] = {}  # only the latest, by its index

    def peek(self, size: int) -> Batch:
        """Return the next `size` examples, without advancing `position`."""
        if self.in_row_order:
            return self.train.take(slice(self.position, self.position + size))
        index, start = divmod(self.position, self._chunk_size)
        rows = self._chunk(index)[start : start + size]
        while len(rows) < size:
            index += 1
            rows = torch.cat([rows, self._chunk(index)[: size - len(rows)]])
        return self.train.take(rows)

    def _chunk(self, index: int) -> Tensor:
        """Return the row indices of chunk number `index`, on the data's device."""
        if index not in self._cached_chunk:
            rng = generator(*self._seed_parts, index)
            rows = torch.cat([torch.randperm(len(self.train.y), generator=rng) for _ in range(self._epochs_per_chunk)])
            self._cached_chunk = {index: rows[: self._chunk_size].to(self.train.y.device, non_blocking=True)}
        return self._cached_chunk[index]
