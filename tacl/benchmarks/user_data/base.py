"""The base class of the benchmarks on the user's data, which turns their examples into tasks and a network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from tacl import networks
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, float_tensor, long_tensor
from tacl.benchmarks.scenarios import (
    Order,
    Outputs,
    Scenario,
    ScenarioName,
    Tasks,
    check_has_spare_tasks,
    check_outputs,
    order_indices,
)
from tacl.benchmarks.user_data import preparation
from tacl.benchmarks.user_data.examples import Examples, ProblemKind
from tacl.benchmarks.user_data.preparation import Rows, RowsBySplit, Targets
from tacl.benchmarks.user_data.scaling import (
    Scaling,
    as_lists,
    fit_scale,
    outlier_warnings,
    rescale_late_features,
    scaled_by_classes,
    split_arrays,
)
from tacl.core import BatchSize, Count, InputError, Positive, SettingError, Share, Values, Width, counted, listed
from tacl.model import Batch
from tacl.randomness import generator

_DEFAULT_TASKS = 5


class _Partition(NamedTuple):
    """How the examples are divided into tasks and splits."""

    task_indices: np.ndarray | None  # of each example; zeros if the data names no tasks; None for one online pass
    rows: RowsBySplit
    notes: list[str]


@dataclass(frozen=True)
class UserDataBenchmark:
    """The base class of `Table`, `NpzArrays` and `Images`, with the settings that they share.

    The first of these cases that applies determines the stream:

    1. The data names a task for each example. Those tasks are streamed, in order of first appearance.
    2. `scenario` is set, and makes the tasks from the seed.
    3. The data has its own test set, and is one task.
    4. Otherwise the rows are streamed once, in order, and scored online.

    The split into training, validation and test data is the same for every seed. A regression target is standardised,
    so its MSE is in units of its training variance.

    Args:
        path: The file or folder to read. In a search-space file it is relative to that file.
        problem: "classification" or "regression". By default it is what the file declares, or else classification if
            the target is text, one-hot rows or at most 20 distinct integers.
        scenario: How to make tasks from data that names none. "permute_labels" shuffles the labels, "permute_inputs"
            shuffles the features, "split_classes" divides the classes among the tasks, and "rotate" rotates images by
            an angle in [0°, 180°).
        tasks: The number of tasks that `scenario` makes. The default is 5, or fewer if "split_classes" would leave a
            task with fewer than two classes. With "split_classes" it can also list how many classes each task has.
        outputs: With "split_classes", whether the tasks have "shared" network outputs (domain-incremental) or
            "separate" ones (class-incremental).
        iterations: The number of steps per task.
        batch_size: The number of examples per step.
        hidden: The widths of the MLP's hidden layers.
        activation: The MLP's activation: "relu" or "tanh".
        init: The weight initialisation: "glorot" or "truncated_normal".
        scaling: How to standardise the inputs: "per_feature", "overall" (one mean and standard deviation for all
            features) or "none". The statistics come from the training rows alone. In case 4, a feature that is
            constant in the tuning rows is divided by the largest deviation that it has shown so far.
        test_share: The fraction of each task that is test data, stratified by class.
        validation_share: The fraction of the remaining rows that is validation data.
        tuning_share: In case 4, the fraction of the rows, from the start, that search runs see. Final runs stream all
            rows, and are scored on the others.
        order: "sorted", or a list of all the data's tasks, or with "split_classes" of all its classes. With "rotate",
            "sorted" sorts the angles.
        epochs: The number of passes over each task, which replaces `iterations`.
        inputs: "numbers", or "indices" to pass the inputs unscaled as int64, for a custom network with an embedding.
    """

    path: str
    problem: ProblemKind | None = None
    scenario: ScenarioName | None = None
    tasks: Tasks | None = None
    outputs: Outputs = "shared"
    iterations: Count = 200
    batch_size: BatchSize = 32
    hidden: tuple[Width, ...] = (64, 64)
    activation: networks.Activation = "relu"
    init: networks.Init = "glorot"
    scaling: Scaling = "per_feature"
    test_share: Share = 0.2
    validation_share: Share = 0.2
    tuning_share: Share = 0.3
    order: Order = field(default=None, kw_only=True)
    epochs: Positive | None = field(default=None, kw_only=True)
    inputs: Literal["numbers", "indices"] = field(default="numbers", kw_only=True)

    def __post_init__(self) -> None:
        check_outputs(self.scenario, self.outputs)

    def read(self) -> Examples:
        """Read the examples at `path`, without splitting or scaling them. Subclasses implement this."""
        raise NotImplementedError

    def architecture(self, shape: tuple[int, ...], outputs: int) -> networks.Architecture:
        """Return the layers of the network, which is an MLP on the flattened input.

        Args:
            shape: The shape of one input.
            outputs: The number of network outputs.
        """
        layers = networks.mlp(int(np.prod(shape)), self.hidden, outputs, self.activation)
        return [["Flatten"], *layers] if len(shape) > 1 else layers

    def load(self, data_dir: Path, first_tasks: int | None = None) -> Dataset:
        """Read, split and scale the examples.

        Args:
            data_dir: Unused, because the data is at `path`.
            first_tasks: If the search streams only this many tasks, then only their rows decide how it scales the data.

        Returns:
            For each split, the training arrays "x" and "y", the held-out arrays "held_x" and "held_y", and "classes",
            the number of classes (0 for regression). Unless the stream is one online pass, "task" and "held_task" hold
            each example's task index. If a scenario has an `order`, "class_names" holds the names that it refers to.
            With `first_tasks` and split_classes, the seed decides which rows the search sees. The validation inputs
            are then left unscaled, and the entry "first_tasks" tells `build` to scale them.

        Raises:
            InputError: If the data can't be read, or doesn't fit the settings.
        """
        examples = self.read()
        targets = preparation.encode_targets(examples.y, self.problem, examples.problem)
        if self.inputs == "indices" and not ((examples.x % 1 == 0).all() and examples.x.min() >= 0):
            raise SettingError(
                "inputs", "indices must be non-negative integers, but x holds other values. Remove this setting."
            )
        partition = self._partition(examples, targets)
        is_online = partition.task_indices is None
        notes = [
            *examples.notes,
            f"{len(targets.y):,} examples. {targets.note}",
            *targets.warnings,
            *partition.notes,
            *preparation.notes_about_test_set(examples.x, targets, partition.rows["test"], is_online),
        ]

        class_info: Arrays = {"classes": np.array(len(targets.classes))}
        if self.order and self.scenario:
            class_info["class_names"] = np.array(targets.classes, str)
        columns = {"x": examples.x, "y": targets.y}
        if partition.task_indices is not None:
            columns["task"] = partition.task_indices

        test_scales = self._fit_scales(columns, targets, partition.rows["test"])
        test = split_arrays(columns, partition.rows["test"], test_scales)
        if "x" in test_scales and self.scaling == "per_feature":
            if is_online:
                test, test_scales["x"] = rescale_late_features(test, test_scales["x"])
            notes += outlier_warnings(test["held_x"], examples.input_names)
        validation = self._search_arrays(columns, targets, partition.rows["validation"], first_tasks)
        raw_form = examples.form | {
            "shape": list(examples.x.shape[1:]),
            "classes": targets.classes,
            "scales": {name: as_lists(scale) for name, scale in test_scales.items()},
        }
        return Dataset(class_info | validation, class_info | test, tuple(notes), raw_form)

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """Build the network and the tasks for one run.

        Args:
            seed: Determines the initial weights, and the tasks that `scenario` makes.
            split: The split that `data` belongs to.
            data: The arrays that `load` returned for `split`.
        """
        class_count = int(data["classes"])
        class_names = [str(name) for name in data.get("class_names", range(class_count))]
        if "first_tasks" in data:
            groups = self._scenario(class_count).class_groups(class_names, seed)[: int(data["first_tasks"])]
            data = scaled_by_classes(data, [int(index) for group in groups for index in group], self.scaling)
        train, held_out = self._examples(data)

        is_online = "task" not in data
        if is_online:
            # The held-out rows are streamed too, as the last task. Only the last task is scored.
            tasks = [Task(rows, rows) for rows in (train, held_out) if len(rows.y)]
        elif self.scenario:
            scenario = self._scenario(class_count)
            tasks = scenario.make_tasks(train, held_out, class_names, seed)
            class_count = scenario.output_count(class_count)
        else:
            tasks = _tasks_by_index(train, held_out, data)

        architecture = self.architecture(data["x"].shape[1:], class_count or data["y"].shape[1])
        network = networks.build(architecture, self.init, generator(seed, "network"))
        iterations = None if is_online else self.iterations
        if class_count:
            chance = 1 / class_count
            return Problem(network, "cross_entropy", tasks, self.batch_size, iterations, chance, self.epochs)
        scored_tasks = tasks[-1:] if is_online else tasks
        return Problem(network, "mse", tasks, self.batch_size, iterations, _baseline_mse(scored_tasks), self.epochs)

    def rows_by_split(self) -> RowsBySplit:
        """Read the examples, and return which of them each split trains on and holds out."""
        examples = self.read()
        return self._partition(examples, preparation.encode_targets(examples.y, self.problem, examples.problem)).rows

    def check_pretraining(self) -> None:
        """Raise an `InputError` if the settings leave no spare tasks."""
        check_has_spare_tasks(self.scenario)

    def spare_tasks(self, seed: int, split: Split, data: Arrays, count: int) -> list[Task]:
        """Return permutations or rotations that the stream of this seed lacks, for `pretrain`.

        Args:
            seed: The run's seed.
            split: The split that `data` belongs to.
            data: The arrays that `load` returned for `split`.
            count: The number of tasks.
        """
        self.check_pretraining()
        class_names = [str(label) for label in range(int(data["classes"]))]
        return self._scenario(len(class_names)).spare_tasks(*self._examples(data), class_names, seed, count)

    def _examples(self, data: Arrays) -> tuple[Batch, Batch]:
        """Return all the training examples, and all the held-out ones."""
        to_inputs = long_tensor if self.inputs == "indices" else float_tensor
        to_targets = long_tensor if data["classes"] else float_tensor
        train = Batch(to_inputs(data["x"]), to_targets(data["y"]))
        return train, Batch(to_inputs(data["held_x"]), to_targets(data["held_y"]))

    def _partition(self, examples: Examples, targets: Targets) -> _Partition:
        """Assign the examples to tasks and splits, by the four cases in the class docstring."""
        if examples.part is not None and not examples.part.any():
            raise InputError(
                "Your split has no usable validation or test rows. Give them a target, or remove the split."
            )
        task_indices = np.zeros(len(targets.y), np.int64)
        groups, group_names = task_indices, ["the data"]  # each group is split in the same proportions
        notes = []
        if examples.task is not None:
            if self.scenario or self.tasks:
                raise InputError("The data names its tasks, so `scenario` and `tasks` don't apply. Remove them.")
            task_indices, group_names = self._number_tasks(examples.task)
            groups = task_indices
            order = "this order" if self.order else "order of appearance"
            notes.append(f"{counted(len(group_names), 'task')}, in {order}: {listed(group_names)}.")
        elif self.scenario:
            class_names = [str(label) for label in targets.classes]
            scenario = self._scenario(len(class_names))
            scenario.check(class_names, examples.x.shape[1:])
            if self.scenario == "split_classes":
                groups, group_names = targets.y, class_names
            is_fixed = self.order and self.scenario == "split_classes"
            order = "in a fixed order" if is_fixed else "redrawn for each seed"
            notes.append(f"{counted(scenario.task_count, 'task')} by {self.scenario}, {order}.")
        elif self.tasks or self.order or (self.epochs and examples.part is None):
            raise InputError(
                "`tasks`, `order` and `epochs` need tasks. Name a column with `task`, or a `scenario` to make them: "
                f"{', '.join(get_args(ScenarioName))}."
            )
        elif examples.part is None:
            return self._online_partition(targets)

        labels = targets.y if targets.classes else None
        rows = preparation.stratified_split(
            groups, group_names, labels, self.test_share, self.validation_share, examples.part
        )
        heading = "Split" if examples.part is None else "With your own test set"
        train, validation = rows["validation"]
        notes.append(
            f"{heading}: {len(train):,} for training, {len(validation):,} for validation and "
            f"{len(rows['test'].held_out):,} for the test."
        )
        return _Partition(task_indices, rows, notes)

    def _online_partition(self, targets: Targets) -> _Partition:
        """Split examples that have no tasks, for one pass in row order."""
        rows = preparation.sequential_split(len(targets.y), self.tuning_share)
        tuned_on = len(rows["validation"].train)
        if not targets.classes and not np.ptp(targets.y[:tuned_on], axis=0).any():
            raise SettingError(
                "tuning_share",
                f"leaves {tuned_on:,} rows for tuning, in which the target is constant, so nothing can be tuned or "
                "scaled there. Raise it, or remove those rows.",
            )
        note = f"No tasks: one pass in row order, scored online. The first {tuned_on:,} are for tuning, not scored."
        return _Partition(None, rows, [note])

    def _scenario(self, class_count: int) -> Scenario:
        """Return the scenario, with the default number of tasks if `tasks` is not set."""
        assert self.scenario
        default_tasks = _DEFAULT_TASKS
        if self.scenario == "split_classes":
            default_tasks = min(_DEFAULT_TASKS, max(1, class_count // 2))
        return Scenario(self.scenario, self.tasks or default_tasks, self.outputs, self.order)

    def _number_tasks(self, task_values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Number the data's tasks in stream order. Return each example's task index, and each task's name."""
        distinct, first_rows, indices = np.unique(task_values, return_index=True, return_inverse=True)
        names = [str(value) for value in distinct]
        if self.order == "sorted":
            order = np.array(sorted(range(len(names)), key=lambda index: _natural_sort_key(names[index])))
        elif self.order:
            order = np.array(order_indices(self.order, names, "task"))
        else:
            order = first_rows.argsort()
        position_in_stream = order.argsort()
        return position_in_stream[indices], [names[index] for index in order]

    def _search_arrays(self, columns: Arrays, targets: Targets, rows: Rows, first_tasks: int | None) -> Arrays:
        """Return the arrays of the validation split, scaled by the rows that the search streams and by no others."""
        if first_tasks and self.scenario == "split_classes" and self.inputs != "indices":
            unscaled = {"x": columns["x"][rows.train], "held_x": columns["x"][rows.held_out]}
            labels = {name: values for name, values in columns.items() if name != "x"}
            return split_arrays(labels, rows, {}) | unscaled | {"first_tasks": np.array(first_tasks)}
        if first_tasks and "task" in columns:  # The tasks of the other scenarios all have the same rows.
            rows = Rows(*(part[columns["task"][part] < first_tasks] for part in rows))
        return split_arrays(columns, rows, self._fit_scales(columns, targets, rows))

    def _fit_scales(self, columns: Arrays, targets: Targets, rows: Rows) -> dict[str, Values]:
        """Fit a scale to the training rows of "x" unless it holds indices, and of "y" unless it holds classes."""
        scales = {}
        if self.inputs != "indices":
            scales["x"] = fit_scale(columns["x"][rows.train], self.scaling)
        if not targets.classes:
            scales["y"] = fit_scale(columns["y"][rows.train], "per_feature")
        return scales


def _tasks_by_index(train: Batch, held_out: Batch, data: Arrays) -> list[Task]:
    """Divide the examples into tasks by their indices in `data["task"]` and `data["held_task"]`."""
    train_task = long_tensor(data["task"])
    held_out_task = long_tensor(data["held_task"])
    count = int(train_task.max()) + 1
    return [Task(train.take(train_task == index), held_out.take(held_out_task == index)) for index in range(count)]


def _baseline_mse(tasks: Sequence[Task]) -> float:
    """Return the held-out MSE of predicting the training mean, which is 0 after standardising, but at least 1."""
    errors = [float(task.held_out.y.square().mean()) for task in tasks]
    return max(1.0, float(np.mean(errors)))


def _natural_sort_key(name: str) -> list[str | float]:
    """Return a sort key that compares the numbers in a name by value, so that "day 2" comes before "day 10"."""
    pieces = re.split(r"((?:^-)?\d+(?:\.\d+)?)", name)  # text and numbers alternate, starting with text
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
