"""The interface of a benchmark, and the types that it works with.

A `Benchmark` works in two steps. The optional `load` reads files into a `Dataset`, once per sweep. Then, for each run,
`build` turns a seed and the arrays of one split into a `Problem`: a network and a sequence of `Task`s.

There are two splits. Search runs are scored on "validation", and final runs on "test".
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from tacl.core import InputError, LossName, Metric, Tensor, Values, default_metric, torch
from tacl.core.settings import MAX_STEPS
from tacl.model import Batch

Split = Literal["validation", "test"]
Arrays: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class Dataset:
    """The NumPy arrays that a benchmark has loaded, separately for each split.

    A run receives the arrays of one split, which hold both its training and its held-out examples. The benchmark
    chooses the names of the arrays.

    Args:
        validation: The arrays for search runs, by name. They must contain no test example.
        test: The arrays for final runs, by name.
        notes: Sentences on how the data was read, which the plan and the report show.
        raw_form: How raw rows were encoded and scaled into the `test` arrays. A saved learner stores it, so that
            `Learner.raw` can prepare new rows in the same way. A custom benchmark leaves it as `None`.

    Examples:
        >>> x = np.arange(10.0)
        >>> dataset = Dataset(validation={"train": x[:6], "held_out": x[6:8]}, test={"train": x[:8], "held_out": x[8:]})
        >>> dataset.arrays("validation")["held_out"].tolist()
        [6.0, 7.0]
        >>> dataset.digest("validation") == dataset.digest("test")
        False
    """

    validation: Arrays = field(default_factory=dict)
    test: Arrays = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    raw_form: Values | None = None

    def arrays(self, split: Split) -> Arrays:
        """Return the arrays of one split, by name.

        Args:
            split: "validation" or "test".
        """
        return self.validation if split == "validation" else self.test

    def digest(self, split: Split = "test") -> str:
        """Return 16 hexadecimal digits that hash the names, dtypes, shapes and values of one split's arrays.

        Args:
            split: "validation" or "test".
        """
        content = hashlib.sha256()
        for name, array in sorted(self.arrays(split).items()):
            content.update(f"{name} {array.dtype} {array.shape}".encode())
            content.update(np.ascontiguousarray(array).reshape(-1).data)
        return content.hexdigest()[:16]


@dataclass(frozen=True)
class RearrangedBatch:
    """A view of a `Batch` in which the values of each input are rearranged, as by a permutation or a rotation.

    Rows are rearranged only when they are read, so all tasks can share one copy of the data.

    Args:
        original: The examples before rearranging.
        source: For each position in a flattened input, the position in the original that it is read from. Shape
            `[features]`.
    """

    original: Batch
    source: Tensor

    @property
    def x(self) -> Tensor:
        """All rearranged inputs, computed on each access."""
        return self.take(slice(None)).x

    @property
    def y(self) -> Tensor:
        """The targets, which are those of the original."""
        return self.original.y

    def take(self, rows: Tensor | slice) -> Batch:
        """Return the given rows as an ordinary `Batch`, with their inputs rearranged."""
        x, y = self.original.take(rows)
        rearranged = x.flatten(1).gather(1, self.source.expand(len(x), -1))
        return Batch(rearranged.view_as(x), y)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.take(slice(None)))


@dataclass(frozen=True)
class Task:
    """The examples of one task.

    In both batches `x` has shape `[examples, *input_shape]`. `y` holds class indices of shape `[examples]` for
    classification, or values of shape `[examples, outputs]` for regression.

    Args:
        train: The examples that the stream and the context batches are drawn from.
        held_out: The examples that the task is scored on.
        outputs: The network outputs that belong to this task alone, or `None` if all tasks share the outputs.
        classes: Maps each label of this task to the index of its class in the data, if a scenario has relabelled the
            classes.
    """

    train: Batch | RearrangedBatch
    held_out: Batch | RearrangedBatch
    outputs: range | None = None
    classes: dict[int, int] | None = None


@dataclass(frozen=True)
class Problem:
    """The network and the sequence of tasks for one seed.

    Args:
        network: The network, with its initial weights.
        loss: "mse" for regression, or "cross_entropy" for classification.
        tasks: The tasks, in the order in which they are streamed.
        batch_size: The number of examples per step.
        iterations: The number of steps per task. With `None`, each task is streamed once in row order, and the score
            is the online score on the last task.
        trivial_score: The baseline score of a predictor that has learned nothing: chance, or a constant prediction. A
            run whose MSE is above ten times this score has diverged.
        epochs: The number of passes over each task, which replaces `iterations`. Ignored if `iterations` is `None`.
        chosen_metric: The metric that the search-space file names. A run sets it, and a benchmark leaves it as `None`.

    Raises:
        InputError: If a run would take more than 100 million steps.

    Examples:
        >>> x = torch.linspace(-1, 1, 100)[:, None]
        >>> tasks = [Task(train=Batch(x[::2], a * x[::2]), held_out=Batch(x[1::2], a * x[1::2])) for a in (1, -1)]
        >>> problem = Problem(torch.nn.Linear(1, 1), "mse", tasks, batch_size=10, iterations=200, trivial_score=1 / 3)
        >>> problem.task_steps
        [200, 200]
    """

    network: torch.nn.Module
    loss: LossName
    tasks: Sequence[Task]
    batch_size: int
    iterations: int | None
    trivial_score: float
    epochs: float | None = None
    chosen_metric: Metric | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        steps = sum(self.task_steps)
        if steps > MAX_STEPS:
            raise InputError(
                f"A run would take {steps:,} steps, and the limit is {MAX_STEPS:,}. Lower `iterations` or `epochs`."
            )

    @property
    def metric(self) -> Metric:
        """The metric that scores this problem."""
        return self.chosen_metric or default_metric(self.loss, float(self.trivial_score))

    @property
    def has_tasks(self) -> bool:
        """False for data that is streamed once in row order, and has only an online score."""
        return self.iterations is not None

    @property
    def scored_tasks(self) -> Sequence[Task]:
        """The tasks that count in the score. Of data in row order that is the last part, which no search has seen."""
        return self.tasks if self.has_tasks else self.tasks[-1:]

    @property
    def task_steps(self) -> list[int]:
        """The number of steps that each task is streamed for."""
        return [self._steps_for(task) for task in self.tasks]

    def class_counts(self) -> Tensor:
        """Return the number of training examples of each label, over all tasks of a classification problem."""
        parts = [part for task in self.tasks for part in (task.train, task.held_out) if len(part.y)]
        classes = 1 + max(int(part.y.max()) for part in parts)
        return torch.cat([task.train.y for task in self.tasks]).bincount(minlength=classes)

    def last_task_form(self) -> Values:
        """Describe the relabelling and the rearrangement of inputs that are in effect at the end of the stream.

        A saved learner stores this with `Dataset.raw_form`.

        Returns:
            A dict with two keys. "outputs" lists (network output, class index in the data) pairs, and is empty if no
            task relabels the classes. "source" is the last task's `RearrangedBatch.source` as a list, or `None`.
        """
        class_of_output: dict[int, int] = {}
        for task in self.tasks:
            class_of_output.update(task.classes or {})
        last = self.tasks[-1].train
        return {
            "outputs": sorted(class_of_output.items()),
            "source": last.source.tolist() if isinstance(last, RearrangedBatch) else None,
        }

    def to(self, device: torch.device) -> Problem:
        """Return this problem on another device. The network is moved in place, as `torch.nn.Module.to` does.

        Args:
            device: The device for the network and all examples.
        """
        moved: dict[int, Tensor] = {}  # by id, so that a tensor that several tasks share is copied only once

        def move(batch: Any) -> Any:
            if isinstance(batch, RearrangedBatch):
                return RearrangedBatch(move(batch.original), batch.source.to(device))
            for tensor in batch:
                if id(tensor) not in moved:
                    moved[id(tensor)] = tensor.to(device)
            return Batch(moved[id(batch.x)], moved[id(batch.y)])

        tasks = [replace(task, train=move(task.train), held_out=move(task.held_out)) for task in self.tasks]
        return replace(self, network=self.network.to(device), tasks=tasks)

    def _steps_for(self, task: Task) -> int:
        if self.iterations and not self.epochs:
            return self.iterations
        batches_per_epoch = len(task.train.y) / self.batch_size
        if self.iterations and self.epochs:
            return max(1, int(self.epochs * max(1, batches_per_epoch)))
        return math.ceil(batches_per_epoch)


class Benchmark(Protocol):
    """The interface of a benchmark: a dataclass whose fields are its settings, with a `build` method.

    A benchmark that needs files also defines `load(data_dir) -> Dataset`. That runs once, and `build` receives the
    arrays of one split as `data`. One that allows `pretrain` also defines `spare_tasks(seed, split, data, count)`,
    which returns a list of `count` tasks that `build` does not return for that seed. Test a custom benchmark with
    `tacl.contracts.check_benchmark`.

    Examples:
        >>> from tacl.randomness import generator
        >>> @dataclass(frozen=True)
        ... class Lines:
        ...     tasks: int = 3
        ...
        ...     def build(self, seed, split, data):
        ...         def points(slope, purpose):
        ...             x = torch.randn(100, 1, generator=generator(seed, purpose))
        ...             return Batch(x, slope * x)
        ...
        ...         slopes = torch.randn(self.tasks, generator=generator(seed, "slopes"))
        ...         tasks = [Task(points(slope, "train"), points(slope, split)) for slope in slopes]
        ...         return Problem(torch.nn.Linear(1, 1), "mse", tasks, batch_size=10, iterations=50, trivial_score=1)
        >>> Lines().build(seed=0, split="validation", data={}).task_steps
        [50, 50, 50]
    """

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """Build the network and the tasks for one run.

        Args:
            seed: The run's seed. The same seed must give the same problem.
            split: Which examples to hold out for scoring: "validation" in a search run, and "test" in a final run.
            data: The arrays that `load` returned for `split`. They are this call's own, and may be changed in place.
                Empty if the benchmark has no `load`.
        """


def private_copy(data: Arrays) -> Arrays:
    """Return a copy of the arrays, which user code may write to. The originals are shared by all the runs of a node."""
    return {name: array.copy() for name, array in data.items()}


def float_tensor(array: np.ndarray) -> Tensor:
    """Copy an array into a float32 tensor. A uint8 array is treated as pixels, and scaled to [0, 1]."""
    tensor = torch.from_numpy(array.astype(np.float32))
    return tensor.div_(255) if array.dtype == np.uint8 else tensor


def long_tensor(array: np.ndarray) -> Tensor:
    """Copy an array into an int64 tensor."""
    return torch.from_numpy(array.astype(np.int64))
