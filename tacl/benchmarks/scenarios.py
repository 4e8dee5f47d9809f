"""Ways to make a sequence of tasks from one set of examples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tacl import networks
from tacl.benchmarks.base import RearrangedBatch, Task
from tacl.core import InputError, SettingError, Tensor, listed, torch, torchvision
from tacl.model import Batch
from tacl.randomness import generator

ScenarioName = Literal["permute_labels", "permute_inputs", "split_classes", "rotate"]
Outputs = Literal["shared", "separate"]
Order = Literal["sorted"] | tuple[int | str, ...] | None

_SMALLEST_SIDE = 4


def _permutations(size: int, rng: torch.Generator) -> Iterator[Tensor]:
    """Random permutations, none repeated until all have been used."""
    possible = int(torch.arange(1, min(size, 12) + 1).prod())
    used: set[tuple[int, ...]] = set()
    while True:
        permutation = torch.randperm(size, generator=rng)
        if (key := tuple(permutation.tolist())) not in used:
            used = set() if len(used) + 1 == possible else used | {key}
            yield permutation


@dataclass(frozen=True)
class Scenario:
    """`order` is that of the classes or the angles. Without it each seed draws its own."""

    name: ScenarioName
    tasks: int
    outputs: Outputs = "shared"
    order: Order = None

    def check(self, classes: Sequence[str], shape: Sequence[int]) -> None:
        """`classes` are their names, and `shape` is that of one input."""
        if self.name in ("permute_labels", "split_classes") and not classes:
            raise InputError(f"{self.name} needs classes. Set `problem: classification`, or use permute_inputs.")
        if self.name == "split_classes" and self.tasks > (most := len(classes) // 2):
            raise SettingError("tasks", f"{len(classes)} classes make at most {most} tasks of two or more. Lower it.")
        if self.name == "rotate":
            _plane(shape)
        if self.order and self.name == "split_classes":
            in_order(self.order, classes, "class")
        elif self.order and (self.name, self.order) != ("rotate", "sorted"):
            raise SettingError(
                "order", "orders the classes of split_classes, or sorts the angles of rotate. Remove it."
            )

    def output_count(self, classes: int) -> int:
        return -(-classes // self.tasks) if (self.name, self.outputs) == ("split_classes", "shared") else classes

    def make(self, train: Batch, held_out: Batch, classes: Sequence[str], seed: int) -> list[Task]:
        rng, shape = generator(seed, "tasks"), train.x.shape[1:]
        if self.name == "split_classes":
            drawn = torch.randperm(len(classes), generator=rng)
            order = torch.tensor(in_order(self.order, classes, "class")) if self.order else drawn
            return list(_split(train, held_out, order.tensor_split(self.tasks), self.outputs == "shared"))
        if self.name == "permute_labels":
            relabellings = islice(_permutations(len(classes), rng), self.tasks)
            return [
                Task(
                    Batch(train.x, new[train.y]),
                    Batch(held_out.x, new[held_out.y]),
                    None,
                    dict(enumerate(new.argsort().tolist())),
                )
                for new in relabellings
            ]
        sources: Iterable[Tensor] = islice(_permutations(math.prod(shape), rng), self.tasks)
        if self.name == "rotate":
            angles = (180 * torch.rand(self.tasks, generator=rng)).tolist()
            sources = (_rotation(shape, angle) for angle in (sorted(angles) if self.order else angles))
        return [Task(RearrangedBatch(train, source), RearrangedBatch(held_out, source)) for source in sources]


def refuse_separate_outputs(scenario: ScenarioName | None, outputs: Outputs) -> None:
    if outputs == "separate" and scenario != "split_classes":
        raise SettingError("outputs", "separate outputs need `scenario: split_classes`.")


def in_order(order: Order, names: Sequence[str], kind: str) -> list[int]:
    """Indices into `names`, which are sorted."""
    given = list(names if order == "sorted" else map(str, order or ()))
    if sorted(given) != sorted(names):
        raise SettingError("order", f"must be `sorted`, or name each {kind} once: {listed(names)}.")
    return [names.index(name) for name in given]


def _split(train: Batch, held_out: Batch, groups: Sequence[Tensor], shared_outputs: bool) -> Iterator[Task]:
    """Where the classes don't divide evenly, the first tasks have one more."""
    offset = 0
    for group in groups:
        relabel = torch.full((sum(map(len, groups)),), -1)
        relabel[group] = torch.arange(len(group)) + offset
        its_train, its_held_out = (Batch(x, relabel[y]).take(relabel[y] >= 0) for x, y in (train, held_out))
        outputs = None if shared_outputs else range(offset, offset + len(group))
        yield Task(its_train, its_held_out, outputs, dict(enumerate(group.tolist(), offset)))
        offset += 0 if shared_outputs else len(group)


def _rotation(shape: Sequence[int], degrees: float) -> Tensor:
    """To the nearest pixel. What comes from outside the image takes its top left pixel, as the background."""
    height, width = _plane(shape)
    pixels = torch.arange(height * width).view(1, height, width)
    source: Tensor = torchvision.transforms.functional.rotate(pixels, degrees).flatten()
    return (torch.arange(0, math.prod(shape), height * width)[:, None] + source).flatten()


def _plane(shape: Sequence[int]) -> tuple[int, int]:
    networks.refuse_channels_last(shape)
    if len(shape) > 1:
        return shape[-2], shape[-1]
    if (side := math.isqrt(shape[0])) ** 2 != shape[0] or side < _SMALLEST_SIDE:
        problem = f"rotate needs images, and {shape[0]} features are no square of pixels."
        raise SettingError("scenario", f"{problem} Give x a height and a width, or use permute_inputs.")
    return side, side
