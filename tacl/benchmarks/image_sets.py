"""Benchmarks on public image classification datasets: MNIST, Fashion-MNIST, CIFAR-10 and CIFAR-100."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from tacl import networks
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, float_tensor, long_tensor
from tacl.benchmarks.datasets.mnist_files import read_mnist
from tacl.benchmarks.datasets.torchvision_sets import read_with_torchvision
from tacl.benchmarks.scenarios import (
    Order,
    Outputs,
    Scenario,
    ScenarioName,
    Tasks,
    check_has_spare_tasks,
    check_outputs,
)
from tacl.core import BatchSize, Count, Positive, Width
from tacl.model import Batch
from tacl.randomness import generator

# Division by 255, written as the scale that `Learner.raw` applies to new images.
_PIXEL_SCALE = {"fill": 0, "mean": 0, "spread": 255}


@dataclass(frozen=True)
class ImageSet:
    """The base class of the benchmarks that turn a public dataset of labelled images into a sequence of tasks.

    The defaults are those of He et al. (2019), Appendix B.3: each task permutes the labels, so an image alone does not
    reveal its task. Pixels are scaled to [0, 1].

    Args:
        tasks: The number of tasks. With "split_classes" it can also list how many classes each has, as in (6, 2, 2).
        iterations: The number of steps per task.
        batch_size: The number of examples per step.
        hidden: The widths of the MLP's hidden layers.
        init: The weight initialisation: "glorot" or "truncated_normal".
        scenario: How the tasks differ. "permute_labels" shuffles the labels, "permute_inputs" shuffles the pixels,
            "split_classes" divides the classes among the tasks, and "rotate" rotates the images by an angle in
            [0°, 180°).
        outputs: With "split_classes", whether the tasks have "shared" network outputs (domain-incremental) or
            "separate" ones (class-incremental).
        order: With "split_classes", "sorted" or a list of all the classes. With "rotate", "sorted" sorts the angles.
            By default each seed draws its own order.
        epochs: The number of passes over each task, which replaces `iterations`.

    Attributes:
        classes: The number of classes in the dataset.
        shape: The shape of one input.
        validation_share: The fraction of the training set, taken from its end, that search runs are scored on.
    """

    tasks: Tasks = 5
    iterations: Count = 1000
    batch_size: BatchSize = 128
    hidden: tuple[Width, ...] = (300, 300)
    init: networks.Init = "glorot"
    scenario: ScenarioName = "permute_labels"
    outputs: Outputs = "shared"
    order: Order = None
    epochs: Positive | None = None

    classes: ClassVar[int] = 10
    shape: ClassVar[tuple[int, ...]] = (28 * 28,)
    validation_share: ClassVar[float] = 1 / 6

    def __post_init__(self) -> None:
        check_outputs(self.scenario, self.outputs)
        self._scenario.check(self._class_names, self.shape)

    def read(self, data_dir: Path) -> list[np.ndarray]:
        """Read the dataset, and download it first if it is missing. Subclasses implement this.

        Args:
            data_dir: The folder that holds the datasets.

        Returns:
            The training images, training labels, test images and test labels. Images are uint8 arrays.
        """
        raise NotImplementedError

    def architecture(self, outputs: int) -> networks.Architecture:
        """Return the layers of the network, which is an MLP with ReLUs.

        Args:
            outputs: The number of network outputs.
        """
        return networks.mlp(self.shape[0], self.hidden, outputs)

    def load(self, data_dir: Path) -> Dataset:
        """Read the dataset, and set aside the end of its training set for validation.

        Args:
            data_dir: The folder that holds the datasets. A missing dataset is downloaded into it.

        Returns:
            For each split, the training arrays "x" (`[examples, *shape]`) and "y" (`[examples]`), and the held-out
            arrays "held_x" and "held_y".

        Raises:
            InputError: If the dataset can be neither read nor downloaded.
        """
        x, y, test_x, test_y = self.read(data_dir)
        x = x.reshape(-1, *self.shape)
        test_x = test_x.reshape(-1, *self.shape)
        cut = len(y) - round(self.validation_share * len(y))
        return Dataset(
            validation={"x": x[:cut], "y": y[:cut], "held_x": x[cut:], "held_y": y[cut:]},
            test={"x": x, "y": y, "held_x": test_x, "held_y": test_y},
            raw_form={"shape": list(self.shape), "classes": list(range(self.classes)), "scales": {"x": _PIXEL_SCALE}},
        )

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """Build the network and the tasks for one run.

        Args:
            seed: Determines the tasks and the initial weights.
            split: The split that `data` belongs to.
            data: The arrays that `load` returned for `split`.
        """
        tasks = self._scenario.make_tasks(*self._examples(data), self._class_names, seed)
        outputs = self._scenario.output_count(self.classes)
        network = networks.build(self.architecture(outputs), self.init, generator(seed, "network"))
        chance = 1 / outputs
        return Problem(network, "cross_entropy", tasks, self.batch_size, self.iterations, chance, self.epochs)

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
        return self._scenario.spare_tasks(*self._examples(data), self._class_names, seed, count)

    def _examples(self, data: Arrays) -> tuple[Batch, Batch]:
        """Return all the training examples, and all the held-out ones."""
        train = Batch(float_tensor(data["x"]), long_tensor(data["y"]))
        return train, Batch(float_tensor(data["held_x"]), long_tensor(data["held_y"]))

    @property
    def _scenario(self) -> Scenario:
        return Scenario(self.scenario, self.tasks, self.outputs, self.order)

    @property
    def _class_names(self) -> list[str]:
        return [str(label) for label in range(self.classes)]


class MNIST(ImageSet):
    """Tasks made from MNIST's handwritten digits, as flat inputs of 784 pixels (`name: mnist`).

    The default is the label-permuted MNIST of He et al. (2019), Appendix B.3. Search runs are scored on the last
    10,000 training images. The settings are documented on the base class, `tacl.benchmarks.image_sets.ImageSet`.

    Examples:
        Blank images take the place of `benchmark.load(data_dir).test` here, to avoid the download.

        >>> x, y = np.zeros((100, 784), np.uint8), np.arange(100) % 10
        >>> benchmark = MNIST(scenario="split_classes", outputs="separate", order="sorted")
        >>> problem = benchmark.build(seed=0, split="test", data={"x": x, "y": y, "held_x": x, "held_y": y})
        >>> [task.train.y.unique().tolist() for task in problem.tasks]
        [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]
    """

    def read(self, data_dir: Path) -> list[np.ndarray]:
        """Read MNIST from `data_dir`, as `ImageSet.read` describes."""
        return read_mnist(data_dir)


class FashionMNIST(ImageSet):
    """Tasks made from Fashion-MNIST's pictures of clothing, as flat inputs of 784 pixels (`name: fashion_mnist`).

    Search runs are scored on the last 10,000 training images. The settings are documented on the base class,
    `tacl.benchmarks.image_sets.ImageSet`.
    """

    def read(self, data_dir: Path) -> list[np.ndarray]:
        """Read Fashion-MNIST from `data_dir`, as `ImageSet.read` describes."""
        return read_with_torchvision("FashionMNIST", data_dir)


@dataclass(frozen=True)
class CIFAR10(ImageSet):
    """Tasks made from CIFAR-10's colour images of shape `[3, 32, 32]`, with a CNN (`name: cifar10`).

    Search runs are scored on the last 5,000 training images. The other settings are documented on the base class,
    `tacl.benchmarks.image_sets.ImageSet`.

    Args:
        hidden: The widths of the hidden layers after the convolutions.
        channels: The output channels of each convolution. Each is followed by a ReLU and a 2×2 max pool.
        kernel: The kernel size of the convolutions, which are unpadded.
    """

    hidden: tuple[Width, ...] = (300,)
    channels: tuple[Width, ...] = (32, 32)
    kernel: Count = 5

    shape = (3, 32, 32)
    validation_share = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.architecture(self.classes)  # raises if the convolutions don't fit the images

    def read(self, data_dir: Path) -> list[np.ndarray]:
        """Read CIFAR from `data_dir`, as `ImageSet.read` describes."""
        return read_with_torchvision(f"CIFAR{self.classes}", data_dir)

    def architecture(self, outputs: int) -> networks.Architecture:
        """Return the layers of the network: convolutions, and then an MLP.

        Args:
            outputs: The number of network outputs.
        """
        return networks.cnn(self.shape, self.channels, self.kernel, self.hidden, outputs)


class CIFAR100(CIFAR10):
    """Tasks made from the 100 fine classes of CIFAR-100 (`name: cifar100`). It has the settings of `CIFAR10`."""

    classes = 100


# A second public name for `MNIST`, whose default scenario permutes the labels.
LabelPermutedMNIST = MNIST
