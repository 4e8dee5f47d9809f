"""What the benchmarks on a user's data share: from examples to tasks and a network."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, floats, labels
from tacl.benchmarks.scenarios import Order, Outputs, Scenario, ScenarioName, in_order, refuse_separate_outputs
from tacl.benchmarks.user_data import preparation
from tacl.benchmarks.user_data.examples import Examples
from tacl.core import Batch, Count, InputError, Positive, Share, generator, listed, networks

_DEFAULT_TASKS = 5


@dataclass(frozen=True)
class OwnData:
    path: str
    problem: Literal["regression", "classification"] | None = None
    scenario: ScenarioName | None = None
    tasks: Count | None = None
    outputs: Outputs = "shared"
    iterations: Count = 200
    batch_size: Count = 32
    hidden: tuple[Count, ...] = (64, 64)
    activation: networks.Activation = "relu"
    init: networks.Init = "glorot"
    scaling: preparation.Scaling = "per_feature"
    test_share: Share = 0.2
    validation_share: Share = 0.2
    tuning_share: Share = 0.3
    order: Order = field(default=None, kw_only=True)
    epochs: Positive | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        refuse_separate_outputs(self.scenario, self.outputs)

    def read(self) -> Examples:
        raise NotImplementedError

    def architecture(self, shape: tuple[int, ...], outputs: int) -> networks.Architecture:
        flatten = [["Flatten"]] if len(shape) > 1 else []
        return [*flatten, *networks.mlp(int(np.prod(shape)), self.hidden, outputs, self.activation)]

    def load(self, data_dir: Path) -> Dataset:
        examples = self.read()
        y, classes, described = preparation.targets(examples.y, self.problem)
        notes = [*examples.notes, f"{len(y):,} examples. {described}"]
        if examples.task is not None and (self.scenario or self.tasks):
            raise InputError("The data names its tasks, so `scenario` and `tasks` have nothing to do. Remove them.")
        if examples.task is not None:
            task, names = self._tasks_in_order(examples.task)
            notes.append(
                f"{len(names)} tasks, in {'this order' if self.order else 'order of appearance'}: {listed(names)}."
            )
            parts = preparation.split_within_tasks(
                task, names, y if classes else None, self.test_share, self.validation_share
            )
        elif self.scenario:
            task = np.zeros(len(y), np.int64)
            (scenario := self._scenario(len(classes))).check(classes, examples.x.shape[1:])
            drawn = (
                "in a fixed order" if self.order and self.scenario == "split_classes" else "drawn anew for each seed"
            )
            notes.append(f"{scenario.tasks} tasks by {self.scenario}, {drawn}.")
            groups, names = (y, classes) if self.scenario == "split_classes" else (task, ["the data"])
            parts = preparation.split_within_tasks(
                groups, names, y if classes else None, self.test_share, self.validation_share
            )
        elif self.tasks or self.order or self.epochs:
            raise InputError(
                "`tasks`, `order` and `epochs` need tasks. Name a column with `task`, or a `scenario` to make them: "
                f"{', '.join(get_args(ScenarioName))}."
            )
        else:
            task, parts = None, preparation.split_in_order(len(y), self.tuning_share)
            first = len(parts["validation"][0])
            notes.append(
                f"No tasks: one pass in row order, scored online. Tuned on the first {first:,} rows, "
                "tested on the rest."
            )
        arrays = {
            split: preparation.arrays(examples.x, y, task, len(classes), train, held_out, self.scaling)
            for split, (train, held_out) in parts.items()
        }
        if self.order and self.scenario:
            arrays = {split: each | {"class_names": np.array(classes)} for split, each in arrays.items()}
        return Dataset(arrays["validation"], arrays["test"], tuple(notes))

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        classes = int(data["classes"])
        target = labels if classes else floats
        train, held_out = (Batch(floats(data[f"{part}x"]), target(data[f"{part}y"])) for part in ("", "held_"))
        if "task" not in data:
            tasks = [Task(rows, rows) for rows in (train, held_out) if len(rows.y)]
        elif self.scenario:
            scenario, names = self._scenario(classes), list(map(str, data.get("class_names", range(classes))))
            tasks, classes = scenario.make(train, held_out, names, seed), scenario.output_count(classes)
        else:
            of_train, of_held_out = labels(data["task"]), labels(data["held_task"])
            count = int(of_train.max()) + 1
            tasks = [Task(train.take(of_train == t), held_out.take(of_held_out == t)) for t in range(count)]
        architecture = self.architecture(data["x"].shape[1:], classes or data["y"].shape[1])
        network = networks.build(architecture, self.init, generator(seed, "network"))
        iterations = self.iterations if "task" in data else None
        if classes:
            return Problem(network, "cross_entropy", tasks, self.batch_size, iterations, 1 / classes, self.epochs)
        predicting_the_mean = np.mean(
            [float(task.held_out.y.square().mean()) for task in tasks[-1 if iterations is None else 0 :]]
        )
        return Problem(
            network, "mse", tasks, self.batch_size, iterations, max(1.0, float(predicting_the_mean)), self.epochs
        )

    def _scenario(self, classes: int) -> Scenario:
        assert self.scenario
        most = max(1, classes // 2) if self.scenario == "split_classes" else _DEFAULT_TASKS
        return Scenario(self.scenario, self.tasks or min(_DEFAULT_TASKS, most), self.outputs, self.order)

    def _tasks_in_order(self, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        levels, first, indices = np.unique(values, return_index=True, return_inverse=True)
        names = list(map(str, levels))
        order = np.array(in_order(self.order, names, "task")) if self.order else first.argsort()
        return order.argsort()[indices], [names[index] for index in order]
