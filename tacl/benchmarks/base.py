"""The contract of a benchmark."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from tacl.core import InputError, LossName, Metric, Tensor, Values, default_metric, torch
from tacl.core.settings import MOST_STEPS
from tacl.model import Batch

Split = Literal["validation", "test"]
Arrays: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class Dataset:
    """What runs may see, by the split that scores them. The arrays for validation hold no test example."""

    validation: Arrays = field(default_factory=dict)
    test: Arrays = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # how the data was read, for the plan
    raw_form: Values | None = None  # how raw rows became the test split's arrays, for a saved learner to carry

    def arrays(self, split: Split) -> Arrays:
        return self.validation if split == "validation" else self.test

    def digest(self, split: Split = "test") -> str:
        content = hashlib.sha256()
        for name, array in sorted(self.arrays(split).items()):
            content.update(f"{name} {array.dtype} {array.shape}".encode())
            content.update(np.ascontiguousarray(array).reshape(-1).data)
        return content.hexdigest()[:16]


@dataclass(frozen=True)
class RearrangedBatch:
    """Acts as a `Batch` whose inputs have their values moved, as by a rotation. Tasks so share one copy of the data."""

    original: Batch
    source: Tensor  # for each value of a flat input, where it comes from

    @property
    def x(self) -> Tensor:
        return self.take(slice(None)).x

    @property
    def y(self) -> Tensor:
        return self.original.y

    def take(self, rows: Tensor | slice) -> Batch:
        x, y = self.original.take(rows)
        return Batch(x.flatten(1).gather(1, self.source.expand(len(x), -1)).view_as(x), y)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.take(slice(None)))


@dataclass(frozen=True)
class Task:
    """`outputs` are the network's outputs that belong to this task alone, where tasks do not share them.

    `classes` says which of the data's classes each of its labels stands for, where a scenario has relabelled them.
    """

    train: Batch | RearrangedBatch
    held_out: Batch | RearrangedBatch
    outputs: range | None = None
    classes: dict[int, int] | None = None


@dataclass(frozen=True)
class Problem:
    """One seed's network and tasks. Each task is streamed for `iterations` batches, or for `epochs` if that is set.

    With `iterations=None` each task is streamed once in row order, and the score is the online score on the last.
    `trivial_score` is what a diverged run counts as: the score of a predictor that has learned nothing.
    """

    network: torch.nn.Module
    loss: LossName
    tasks: Sequence[Task]
    batch_size: int
    iterations: int | None
    trivial_score: float
    epochs: float | None = None

    def __post_init__(self) -> None:
        if (steps := sum(self.task_steps)) > MOST_STEPS:
            raise InputError(
                f"A run would take {steps:,} steps, and the limit is {MOST_STEPS:,}. Lower `iterations` or `epochs`."
            )

    @property
    def metric(self) -> Metric:
        """The metric that scores this problem."""
        return default_metric(self.loss, float(self.trivial_score))

    @property
    def task_steps(self) -> list[int]:
        if self.iterations and self.epochs:
            return [max(1, int(self.epochs * max(1, len(task.train.y) / self.batch_size))) for task in self.tasks]
        return [self.iterations or math.ceil(len(task.train.y) / self.batch_size) for task in self.tasks]

    def last_task_form(self) -> Values:
        """Which class each output stands for, and where each input comes from, by the end of the stream."""
        outputs = {label: original for task in self.tasks for label, original in (task.classes or {}).items()}
        last = self.tasks[-1].train
        return {
            "outputs": sorted(outputs.items()),
            "source": last.source.tolist() if isinstance(last, RearrangedBatch) else None,
        }

    def to(self, device: torch.device) -> Problem:
        moved: dict[int, Tensor] = {}  # tasks often share their inputs

        def move(batch: Any) -> Any:
            if isinstance(batch, RearrangedBatch):
                return RearrangedBatch(move(batch.original), batch.source.to(device))
            for tensor in batch:
                if id(tensor) not in moved:
                    moved[id(tensor)] = tensor.to(device)
            return Batch(moved[id(batch.x)], moved[id(batch.y)])

        tasks = [replace(task, train=move(task.train), held_out=move(task.held_out)) for task in self.tasks]
        return replace(self, network=self.network.to(device), tasks=tasks)


class Benchmark(Protocol):
    """One that needs files also has `load(data_dir) -> Dataset`, which runs once and feeds `data`."""

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """The tasks of `seed`, with the examples of `split` held out."""


def floats(array: np.ndarray) -> Tensor:
    """A float32 copy. Bytes are pixels, and go to [0, 1]."""
    tensor = torch.from_numpy(array.astype(np.float32))
    return tensor.div_(255) if array.dtype == np.uint8 else tensor


def labels(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.astype(np.int64))
