"""What the benchmarks on a user's data share: from examples to tasks and a network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from tacl.benchmarks import scenarios
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, floats, labels
from tacl.benchmarks.user_data import preparation
from tacl.benchmarks.user_data.examples import Examples
from tacl.core import Batch, Count, InputError, SettingError, Share, generator, listed, networks

_DEFAULT_TASKS = 5


@dataclass(frozen=True)
class OwnData:
    path: str
    problem: Literal["regression", "classification"] | None = None
    scenario: Literal["permute_labels", "permute_inputs", "split_classes"] | None = None
    tasks: Count | None = None
    outputs: Literal["shared", "separate"] = "shared"
    iterations: Count = 200
    batch_size: Count = 32
    hidden: tuple[Count, ...] = (64, 64)
    activation: networks.Activation = "relu"
    init: networks.Init = "glorot"
    scaling: preparation.Scaling = "per_feature"
    test_share: Share = 0.2
    validation_share: Share = 0.2
    tuning_share: Share = 0.3

    def __post_init__(self) -> None:
        if self.outputs == "separate" and self.scenario != "split_classes":
            raise SettingError("outputs", "separate outputs need `scenario: split_classes`.")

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
            task, names = preparation.in_order_of_appearance(examples.task)
            notes.append(f"{len(names)} tasks, in order of appearance: {listed(names)}.")
            parts = preparation.split_within_tasks(
                task, names, y if classes else None, self.test_share, self.validation_share
            )
        elif self.scenario:
            task = np.zeros(len(y), np.int64)
            notes.append(f"{self._scenario_tasks(len(classes))} tasks by {self.scenario}, drawn anew for each seed.")
            groups, names = (y, classes) if self.scenario == "split_classes" else (task, ["the data"])
            parts = preparation.split_within_tasks(
                groups, names, y if classes else None, self.test_share, self.validation_share
            )
        elif self.tasks:
            raise InputError(
                "`tasks` needs a `scenario` to make them: permute_labels, permute_inputs or split_classes."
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
        return Dataset(arrays["validation"], arrays["test"], tuple(notes))

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        classes = int(data["classes"])
        target = labels if classes else floats
        whole = Task(Batch(floats(data["x"]), target(data["y"])), Batch(floats(data["held_x"]), target(data["held_y"])))
        if "task" not in data:
            tasks = [Task(rows, rows) for rows in (whole.train, whole.held_out) if len(rows.y)]
        elif self.scenario:
            tasks = self._scenario(whole, classes, seed)
        else:
            of_train, of_held_out = labels(data["task"]), labels(data["held_task"])
            count = int(of_train.max()) + 1
            tasks = [Task(whole.train.take(of_train == t), whole.held_out.take(of_held_out == t)) for t in range(count)]
        if self.scenario == "split_classes" and self.outputs == "shared":
            classes = -(-classes // len(tasks))
        architecture = self.architecture(data["x"].shape[1:], classes or data["y"].shape[1])
        network = networks.build(architecture, self.init, generator(seed, "network"))
        iterations = self.iterations if "task" in data else None
        if classes:
            return Problem(network, "cross_entropy", tasks, self.batch_size, iterations, 1 / classes)
        predicting_the_mean = np.mean(
            [float(task.held_out.y.square().mean()) for task in tasks[-1 if iterations is None else 0 :]]
        )
        return Problem(network, "mse", tasks, self.batch_size, iterations, max(1.0, float(predicting_the_mean)))

    def _scenario_tasks(self, classes: int) -> int:
        if self.scenario != "permute_inputs" and not classes:
            raise InputError(f"{self.scenario} needs classes. Set `problem: classification`, or use permute_inputs.")
        most = classes // 2 if self.scenario == "split_classes" else None
        tasks = self.tasks or min(_DEFAULT_TASKS, most or _DEFAULT_TASKS)
        if most is not None and tasks > most:
            raise InputError(f"{classes} classes make at most {most} tasks of two or more classes. Lower `tasks`.")
        return tasks

    def _scenario(self, whole: Task, classes: int, seed: int) -> list[Task]:
        tasks, rng = self._scenario_tasks(classes), generator(seed, "tasks")
        if self.scenario == "permute_labels":
            return scenarios.permute_labels(whole, classes, tasks, rng)
        if self.scenario == "permute_inputs":
            return scenarios.permute_inputs(whole, tasks, rng)
        return scenarios.split_classes(whole, classes, tasks, self.outputs == "shared", rng)
