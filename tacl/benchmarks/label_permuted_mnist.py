from dataclasses import dataclass
from pathlib import Path

from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, floats, labels
from tacl.benchmarks.datasets.mnist_files import read_mnist
from tacl.benchmarks.scenarios import permute_labels
from tacl.core import Batch, Count, generator, networks

_VALIDATION = 10_000
_CLASSES = 10


@dataclass(frozen=True)
class LabelPermutedMNIST:
    """Appendix B.3: each task shuffles the ten labels, so that no image tells which task it belongs to."""

    tasks: Count = 5
    iterations: Count = 1000
    batch_size: Count = 128
    hidden: tuple[Count, ...] = (300, 300)
    init: networks.Init = "glorot"

    def load(self, data_dir: Path) -> Dataset:
        x, y, test_x, test_y = read_mnist(data_dir)
        cut = len(y) - _VALIDATION
        return Dataset(
            validation={"x": x[:cut], "y": y[:cut], "held_x": x[cut:], "held_y": y[cut:]},
            test={"x": x, "y": y, "held_x": test_x, "held_y": test_y},
        )

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        whole = Task(Batch(floats(data["x"]), labels(data["y"])), Batch(floats(data["held_x"]), labels(data["held_y"])))
        tasks = permute_labels(whole, _CLASSES, self.tasks, generator(seed, "tasks"))
        architecture = networks.mlp(data["x"].shape[1], self.hidden, _CLASSES)
        network = networks.build(architecture, self.init, generator(seed, "network"))
        return Problem(network, "cross_entropy", tasks, self.batch_size, self.iterations, 1 / _CLASSES)
