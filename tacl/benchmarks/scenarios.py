"""Scenarios, which make a sequence of tasks from one set of examples.

- permute_labels: each task has all the examples, with its own permutation of the labels.
- permute_inputs: each task has all the examples, with its own permutation of the input features.
- rotate: each task has all the images, rotated by its own angle in [0°, 180°).
- split_classes: each task has the examples of its own group of classes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from tacl import networks
from tacl.benchmarks.base import RearrangedBatch, Task
from tacl.core import Count, InputError, SettingError, TaskCount, Tensor, listed, torch, torchvision
from tacl.model import Batch
from tacl.randomness import generator

ScenarioName = Literal["permute_labels", "permute_inputs", "split_classes", "rotate"]
Outputs = Literal["shared", "separate"]
Tasks = TaskCount | Annotated[tuple[Count, ...], Field(min_length=1)]
Order = Literal["sorted"] | tuple[int | str, ...] | None

_MAX_DEGREES = 180
_ANGLES_PER_SPARE_TASK = 100  # how many are tried at most
_MIN_IMAGE_SIDE = 4  # a shorter flat input is not taken for a square image
_MAX_FACTORIAL = 12  # no stream has 12! tasks, so larger factorials need not be computed


@dataclass(frozen=True)
class Scenario:
    """A scenario with its settings.

    Args:
        name: Which scenario this is.
        tasks: The number of tasks or, for split_classes, the number of classes in each.
        outputs: Whether the tasks of split_classes share the network's outputs.
        order: The order of the classes (split_classes) or the angles (rotate). With `None`, each seed draws its own.
    """

    name: ScenarioName
    tasks: Tasks
    outputs: Outputs = "shared"
    order: Order = None

    @property
    def task_count(self) -> int:
        """The number of tasks."""
        return self.tasks if isinstance(self.tasks, int) else len(self.tasks)

    def check(self, class_names: Sequence[str], input_shape: Sequence[int]) -> None:
        """Raise an `InputError` if the settings don't fit the data. `class_names` is empty for regression."""
        if self.name in ("permute_labels", "split_classes") and not class_names:
            raise InputError(f"{self.name} needs classes. Set `problem: classification`, or use permute_inputs.")
        max_tasks = len(class_names) // 2
        if not isinstance(self.tasks, int):
            self._check_task_sizes(self.tasks, len(class_names))
        elif self.name == "split_classes" and self.tasks > max_tasks:
            raise SettingError(
                "tasks", f"{len(class_names)} classes make at most {max_tasks} tasks of two or more classes. Lower it."
            )
        if self.name == "rotate":
            _image_size(input_shape)  # raises if the inputs are not images
        if not self.order:
            return
        if self.name == "split_classes":
            order_indices(self.order, class_names, "class")  # raises unless each class is named once
        elif self.name != "rotate" or self.order != "sorted":
            raise SettingError(
                "order", "can only order the classes of split_classes, or sort the angles of rotate. Remove it."
            )

    def output_count(self, classes: int) -> int:
        """Return the number of network outputs that data with this many classes needs."""
        if self.name == "split_classes" and self.outputs == "shared":
            return math.ceil(classes / self.tasks) if isinstance(self.tasks, int) else max(self.tasks)
        return classes

    def make_tasks(self, train: Batch, held_out: Batch, class_names: Sequence[str], seed: int) -> list[Task]:
        """Make the tasks of one seed from all the training and held-out examples."""
        if self.name == "split_classes":
            groups = self.class_groups(class_names, seed)
            return list(_tasks_by_class(train, held_out, groups, shared_outputs=self.outputs == "shared"))
        rng = generator(seed, "tasks")
        if self.name == "permute_labels":
            permutations = islice(_permutations(len(class_names), rng), self.task_count)
            return [_relabelled_task(train, held_out, new_labels) for new_labels in permutations]
        sources = self._input_sources(train.x.shape[1:], rng)
        return [Task(RearrangedBatch(train, source), RearrangedBatch(held_out, source)) for source in sources]

    def spare_tasks(
        self, train: Batch, held_out: Batch, class_names: Sequence[str], seed: int, count: int
    ) -> list[Task]:
        """Make `count` further tasks, whose permutations or rotations differ from those of `make_tasks`."""
        if self.name == "rotate":
            streamed = self._input_sources(train.x.shape[1:], generator(seed, "tasks"))
            sources = _other_rotations(train.x.shape[1:], streamed, generator(seed, "spare tasks"), count)
            return [Task(RearrangedBatch(train, source), RearrangedBatch(held_out, source)) for source in sources]
        size = len(class_names) if self.name == "permute_labels" else train.x[0].numel()
        spare = max(0, math.factorial(min(size, _MAX_FACTORIAL)) - self.task_count)
        if count > spare:
            raise SettingError("pretrain", f"asks for {count} tasks, but {self.name} has only {spare} to spare here.")
        longer = replace(self, tasks=self.task_count + count)
        return longer.make_tasks(train, held_out, class_names, seed)[self.task_count :]

    def class_groups(self, class_names: Sequence[str], seed: int) -> Sequence[Tensor]:
        """Return the class indices of each task that split_classes makes for a seed.

        If the classes don't divide evenly by a number of `tasks`, the first tasks have one class more.
        """
        if self.order:
            order = torch.tensor(order_indices(self.order, class_names, "class"))
        else:
            order = torch.randperm(len(class_names), generator=generator(seed, "tasks"))
        return order.tensor_split(self.tasks) if isinstance(self.tasks, int) else order.split(list(self.tasks))

    def _check_task_sizes(self, sizes: Sequence[int], class_count: int) -> None:
        """Raise a `SettingError` unless `sizes` divides the classes among the tasks."""
        if self.name != "split_classes":
            raise SettingError(
                "tasks",
                "can list the classes of each task only with `scenario: split_classes`. Give one number, or try "
                "several with `vary: {benchmark.tasks: [a, b]}`.",
            )
        if sum(sizes) != class_count:
            raise SettingError("tasks", f"adds up to {sum(sizes)} classes. Make it add up to the data's {class_count}.")
        if min(sizes) < 2 and self.outputs == "shared":
            raise SettingError("tasks", "has a task of one class, which is trivial unless you set `outputs: separate`.")

    def _input_sources(self, input_shape: Sequence[int], rng: torch.Generator) -> Iterable[Tensor]:
        """Return the `RearrangedBatch.source` of each task, for permute_inputs or rotate."""
        if self.name != "rotate":
            return islice(_permutations(math.prod(input_shape), rng), self.task_count)
        angles = (_MAX_DEGREES * torch.rand(self.task_count, generator=rng)).tolist()
        if self.order:
            angles.sort()
        return [_rotation(input_shape, angle) for angle in angles]


def check_outputs(scenario: ScenarioName | None, outputs: Outputs) -> None:
    """Raise a `SettingError` if separate outputs are requested for a scenario that doesn't split the classes."""
    if outputs == "separate" and scenario != "split_classes":
        raise SettingError("outputs", "separate outputs need `scenario: split_classes`.")


def check_has_spare_tasks(scenario: ScenarioName | None) -> None:
    """Raise a `SettingError` unless the scenario can make further tasks for `pretrain`."""
    if scenario in (None, "split_classes"):
        cause = "split_classes streams every class" if scenario else "all of the data is streamed"
        raise SettingError(
            "pretrain",
            f"needs tasks that are not scored, but {cause}. Remove it, or use a `scenario` that can make more: "
            "permute_labels, permute_inputs or rotate.",
        )


def order_indices(order: Order, names: Sequence[str], kind: str) -> list[int]:
    """Translate an `order` setting into indices into `names`.

    Args:
        order: "sorted", or all the names in the order wanted.
        names: The names of the classes or tasks, already sorted.
        kind: "class" or "task", for the error message.

    Raises:
        SettingError: If `order` does not list each name exactly once.
    """
    ordered = list(names) if order == "sorted" else [str(name) for name in order or ()]
    if sorted(ordered) != sorted(names):
        raise SettingError("order", f"must be `sorted`, or name each {kind} once: {listed(names)}.")
    return [names.index(name) for name in ordered]


def _permutations(size: int, rng: torch.Generator) -> Iterator[Tensor]:
    """Yield random permutations of `range(size)` forever, and repeat none until all have been used."""
    possible = math.factorial(min(size, _MAX_FACTORIAL))
    used: set[tuple[int, ...]] = set()
    while True:
        permutation = torch.randperm(size, generator=rng)
        key = tuple(permutation.tolist())
        if key in used:
            continue
        used.add(key)
        if len(used) == possible:
            used.clear()
        yield permutation


def _relabelled_task(train: Batch, held_out: Batch, new_labels: Tensor) -> Task:
    """Return the task in which class `c` has the label `new_labels[c]`."""
    return Task(
        Batch(train.x, new_labels[train.y]),
        Batch(held_out.x, new_labels[held_out.y]),
        classes=dict(enumerate(new_labels.argsort().tolist())),
    )


def _tasks_by_class(train: Batch, held_out: Batch, groups: Sequence[Tensor], shared_outputs: bool) -> Iterator[Task]:
    """Yield one task for each group of class indices.

    With shared outputs the labels of every task start at 0. Otherwise they continue from those of the task before.
    """
    class_count = sum(len(group) for group in groups)
    first_label = 0
    for group in groups:
        new_labels = torch.full((class_count,), -1)
        new_labels[group] = torch.arange(len(group)) + first_label
        yield Task(
            _select_classes(train, new_labels),
            _select_classes(held_out, new_labels),
            outputs=None if shared_outputs else range(first_label, first_label + len(group)),
            classes=dict(enumerate(group.tolist(), first_label)),
        )
        if not shared_outputs:
            first_label += len(group)


def _select_classes(batch: Batch, new_labels: Tensor) -> Batch:
    """Relabel class `c` as `new_labels[c]`, and drop the examples whose new label is negative."""
    y = new_labels[batch.y]
    return Batch(batch.x, y).take(y >= 0)


def _rotation(input_shape: Sequence[int], degrees: float) -> Tensor:
    """Return the `RearrangedBatch.source` that rotates every channel of an image, to the nearest pixel.

    Pixels that would come from outside the image are read from its top left pixel, which is assumed to be background.
    """
    height, width = _image_size(input_shape)
    positions = torch.arange(height * width).view(1, height, width)
    source: Tensor = torchvision.transforms.functional.rotate(positions, degrees).flatten()
    channel_starts = torch.arange(0, math.prod(input_shape), height * width)
    return (channel_starts[:, None] + source).flatten()


def _other_rotations(
    input_shape: Sequence[int], streamed: Iterable[Tensor], rng: torch.Generator, count: int
) -> list[Tensor]:
    """Return `count` random rotations that are not `streamed`. Close angles give the same rotation of a small image."""
    taken = {tuple(source.tolist()) for source in streamed}
    angles = _MAX_DEGREES * torch.rand(_ANGLES_PER_SPARE_TASK * count, generator=rng)
    rotations = (_rotation(input_shape, angle) for angle in angles.tolist())
    others = list(islice((source for source in rotations if tuple(source.tolist()) not in taken), count))
    if len(others) < count:
        raise SettingError("pretrain", "the stream takes nearly every rotation of images this small. Lower `tasks`.")
    return others


def _image_size(input_shape: Sequence[int]) -> tuple[int, int]:
    """Return the height and width of an input. A flat input must be a square image."""
    networks.refuse_channels_last(input_shape)
    if len(input_shape) > 1:
        return input_shape[-2], input_shape[-1]
    features = input_shape[0]
    side = math.isqrt(features)
    if side**2 != features or side < _MIN_IMAGE_SIDE:
        raise SettingError(
            "scenario",
            f"rotate needs images, but {features} features don't form a square image of at least "
            f"{_MIN_IMAGE_SIDE}×{_MIN_IMAGE_SIDE} pixels. Give x a height and a width, or use permute_inputs.",
        )
    return side, side
