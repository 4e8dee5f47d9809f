"""Benchmarks by name."""

from tacl.benchmarks.image_sets import CIFAR10, CIFAR100, MNIST, FashionMNIST, LabelPermutedMNIST
from tacl.benchmarks.omniglot import Omniglot
from tacl.benchmarks.sine import Sine
from tacl.benchmarks.user_data.arrays import NpzArrays
from tacl.benchmarks.user_data.images import Images
from tacl.benchmarks.user_data.table import Table

BENCHMARKS: dict[str, type] = {
    "sine": Sine,
    "mnist": MNIST,
    "fashion_mnist": FashionMNIST,
    "cifar10": CIFAR10,
    "cifar100": CIFAR100,
    "omniglot": Omniglot,
    "table": Table,
    "arrays": NpzArrays,
    "images": Images,
}
