"""Public sets of labelled images, under any scenario."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from tacl import networks
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, floats, labels
from tacl.benchmarks.datasets.mnist_files import read_mnist
from tacl.benchmarks.datasets.torchvision_sets import read_with_torchvision
from tacl.benchmarks.scenarios import Order, Outputs, Scenario, ScenarioName, refuse_separate_outputs
from tacl.core import BatchSize, Count, Positive, TaskCount, Width
from tacl.model import Batch
from tacl.randomness import generator

_PIXELS = {"fill": 0, "mean": 0, "spread": 255}


@dataclass(frozen=True)
class ImageSet:
    """The default is appendix B.3: each task shuffles the labels, so that no image tells which task it belongs to."""

    tasks: TaskCount = 5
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
        refuse_separate_outputs(self.scenario, self.outputs)
        self._scenario.check(self._class_names, self.shape)

    def read(self, data_dir: Path) -> list[np.ndarray]:
        """Training images and labels, then test images and labels."""
        raise NotImplementedError

    def architecture(self, outputs: int) -> networks.Architecture:
        return networks.mlp(self.shape[0], self.hidden, outputs)

    def load(self, data_dir: Path) -> Dataset:
        x, y, test_x, test_y = self.read(data_dir)
        x, test_x = (images.reshape(-1, *self.shape) for images in (x, test_x))
        cut = len(y) - round(self.validation_share * len(y))
        return Dataset(
            validation={"x": x[:cut], "y": y[:cut], "held_x": x[cut:], "held_y": y[cut:]},
            test={"x": x, "y": y, "held_x": test_x, "held_y": test_y},
            raw_form={"shape": list(self.shape), "classes": list(range(self.classes)), "scales": {"x": _PIXELS}},
        )

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        train, held_out = (Batch(floats(data[f"{part}x"]), labels(data[f"{part}y"])) for part in ("", "held_"))
        tasks = self._scenario.make(train, held_out, self._class_names, seed)
        outputs = self._scenario.output_count(self.classes)
        network = networks.build(self.architecture(outputs), self.init, generator(seed, "network"))
        return Problem(network, "cross_entropy", tasks, self.batch_size, self.iterations, 1 / outputs, self.epochs)

    @property
    def _scenario(self) -> Scenario:
        return Scenario(self.scenario, self.tasks, self.outputs, self.order)

    @property
    def _class_names(self) -> list[str]:
        return list(map(str, range(self.classes)))


class MNIST(ImageSet):
    def read(self, data_dir: Path) -> list[np.ndarray]:
        return read_mnist(data_dir)


class FashionMNIST(ImageSet):
    def read(self, data_dir: Path) -> list[np.ndarray]:
        return read_with_torchvision("FashionMNIST", data_dir)


@dataclass(frozen=True)
class CIFAR10(ImageSet):
    hidden: tuple[Width, ...] = (300,)
    channels: tuple[Width, ...] = (32, 32)
    kernel: Count = 5

    shape = (3, 32, 32)
    validation_share = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.architecture(self.classes)

    def read(self, data_dir: Path) -> list[np.ndarray]:
        return read_with_torchvision(f"CIFAR{self.classes}", data_dir)

    def architecture(self, outputs: int) -> networks.Architecture:
        return networks.cnn(self.shape, self.channels, self.kernel, self.hidden, outputs)


class CIFAR100(CIFAR10):
    classes = 100


LabelPermutedMNIST = MNIST
