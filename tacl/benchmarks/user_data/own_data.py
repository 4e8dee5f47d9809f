"""What the benchmarks on a user's data share: from examples to tasks and a network."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from tacl import networks
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, floats, labels
from tacl.benchmarks.scenarios import Order, Outputs, Scenario, ScenarioName, in_order, refuse_separate_outputs
from tacl.benchmarks.user_data import preparation
from tacl.benchmarks.user_data.examples import Examples
from tacl.core import BatchSize, Count, InputError, Positive, SettingError, Share, TaskCount, Width, counted, listed
from tacl.model import Batch
from tacl.randomness import generator

_DEFAULT_TASKS = 5


@dataclass(frozen=True)
class OwnData:
    path: str
    problem: Literal["regression", "classification"] | None = None
    scenario: ScenarioName | None = None
    tasks: TaskCount | None = None
    outputs: Outputs = "shared"
    iterations: Count = 200
    batch_size: BatchSize = 32
    hidden: tuple[Width, ...] = (64, 64)
    activation: networks.Activation = "relu"
    init: networks.Init = "glorot"
    scaling: preparation.Scaling = "per_feature"
    test_share: Share = 0.2
    validation_share: Share = 0.2
    tuning_share: Share = 0.3
    order: Order = field(default=None, kw_only=True)
    epochs: Positive | None = field(default=None, kw_only=True)
    inputs: Literal["numbers", "indices"] = field(default="numbers", kw_only=True)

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
        if self.inputs == "indices" and not ((examples.x % 1 == 0).all() and examples.x.min() >= 0):
            raise SettingError(
                "inputs", "indices are whole numbers from 0 on, and x holds others. Remove this setting."
            )
        notes = [*examples.notes, f"{len(y):,} examples. {described}"]
        task, parts = self._divided(examples, y, list(map(str, classes)), notes)
        if repeated := preparation.repeated_rows(examples.x, y, *parts["test"]):
            among = f"{repeated:,} of the {len(parts['test'][1]):,} test rows also stand among the training rows"
            notes.append(f"Warning: {among}. If they are copies, the scores are too good: remove them.")
        trained, tested = (set(y[rows].tolist() if classes else ()) for rows in parts["test"])
        if unseen := [str(classes[index]) for index in sorted(tested - trained)]:
            notes.append(f"Warning: these classes are only in the test data: {listed(unseen)}. Are they spelt alike?")
        shared: Arrays = {"classes": np.array(len(classes))}
        shared |= {"class_names": np.array(classes, str)} if self.order and self.scenario else {}
        arrays: dict[Split, Arrays] = {}
        for split in ("validation", "test"):
            train, held_out = parts[split]
            scales = (
                {} if self.inputs == "indices" else {"x": preparation.fitted_scale(examples.x[train], self.scaling)}
            )
            scales |= {} if classes else {"y": preparation.fitted_scale(y[train], "per_feature")}
            columns = {"x": examples.x, "y": y} | ({} if task is None else {"task": task})
            arrays[split] = shared | {
                prefix + name: preparation.scaled(values[rows], scales[name])
                if name in scales
                else values[rows].astype(int)
                for name, values in columns.items()
                for prefix, rows in (("", train), ("held_", held_out))
            }
        plain = {
            name: {key: np.asarray(value).tolist() for key, value in scale.items()} for name, scale in scales.items()
        }
        form = examples.form | {"shape": list(examples.x.shape[1:]), "classes": classes, "scales": plain}
        return Dataset(arrays["validation"], arrays["test"], tuple(notes), form)

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        classes = int(data["classes"])
        inputs, target = labels if self.inputs == "indices" else floats, labels if classes else floats
        train, held_out = (Batch(inputs(data[f"{part}x"]), target(data[f"{part}y"])) for part in ("", "held_"))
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

    def _divided(
        self, examples: Examples, y: np.ndarray, classes: list[str], notes: list[str]
    ) -> tuple[np.ndarray | None, preparation.Parts]:
        """Each example's task, unless it is one stream, and the rows of each split. It adds to `notes`."""
        task = groups = np.zeros(len(y), np.int64)
        names, own = ["the data"], examples.part
        if own is not None and not own.any():
            raise InputError(
                "Your split has no usable validation or test rows. Give them a target, or remove the split."
            )
        if examples.task is not None:
            if self.scenario or self.tasks:
                raise InputError("The data names its tasks, so `scenario` and `tasks` have nothing to do. Remove them.")
            task, names = self._tasks_in_order(examples.task)
            groups, order = task, "this order" if self.order else "order of appearance"
            notes.append(f"{counted(len(names), 'task')}, in {order}: {listed(names)}.")
        elif self.scenario:
            (scenario := self._scenario(len(classes))).check(classes, examples.x.shape[1:])
            groups, names = (y, classes) if self.scenario == "split_classes" else (groups, names)
            drawn = (
                "in a fixed order" if self.order and self.scenario == "split_classes" else "drawn anew for each seed"
            )
            notes.append(f"{counted(scenario.tasks, 'task')} by {self.scenario}, {drawn}.")
        elif self.tasks or self.order or (self.epochs and own is None):
            raise InputError(
                "`tasks`, `order` and `epochs` need tasks. Name a column with `task`, or a `scenario` to make them: "
                f"{', '.join(get_args(ScenarioName))}."
            )
        elif own is None:
            parts = preparation.split_in_order(len(y), self.tuning_share)
            first = len(parts["validation"][0])
            notes.append(
                f"No tasks: one pass in row order, scored online. Tuned on the first {first:,}, tested on the rest."
            )
            return None, parts
        labels = y if classes else None
        parts = preparation.split_within_tasks(groups, names, labels, self.test_share, self.validation_share, own)
        sizes = (len(rows) for rows in (*parts["validation"], parts["test"][1]))
        whose = "Split" if own is None else "With your own test set"
        notes.append("{}: {:,} for training, {:,} for validation and {:,} for the test.".format(whose, *sizes))
        return task, parts

    def _scenario(self, classes: int) -> Scenario:
        assert self.scenario
        most = max(1, classes // 2) if self.scenario == "split_classes" else _DEFAULT_TASKS
        return Scenario(self.scenario, self.tasks or min(_DEFAULT_TASKS, most), self.outputs, self.order)

    def _tasks_in_order(self, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        levels, first, indices = np.unique(values, return_index=True, return_inverse=True)
        names = list(map(str, levels))
        if self.order == "sorted":
            order = np.array(sorted(range(len(names)), key=lambda index: _naturally(names[index])))
        else:
            order = np.array(in_order(self.order, names, "task")) if self.order else first.argsort()
        return order.argsort()[indices], [names[index] for index in order]


def _naturally(name: str) -> list[str | float]:
    """Sorts day 2 before day 10."""
    return [float(part) if index % 2 else part for index, part in enumerate(re.split(r"((?:^-)?\d+(?:\.\d+)?)", name))]
