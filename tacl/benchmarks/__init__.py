"""Benchmarks by name."""

from tacl.benchmarks.label_permuted_mnist import LabelPermutedMNIST
from tacl.benchmarks.omniglot import Omniglot
from tacl.benchmarks.sine import Sine
from tacl.benchmarks.user_data.arrays import NpzArrays
from tacl.benchmarks.user_data.images import Images
from tacl.benchmarks.user_data.table import Table

BENCHMARKS: dict[str, type] = {
    "sine": Sine,
    "mnist": LabelPermutedMNIST,
    "omniglot": Omniglot,
    "table": Table,
    "arrays": NpzArrays,
    "images": Images,
}
