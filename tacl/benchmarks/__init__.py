"""Benchmarks by name."""

from tacl.benchmarks.label_permuted_mnist import LabelPermutedMNIST
from tacl.benchmarks.omniglot import Omniglot
from tacl.benchmarks.sine import Sine

BENCHMARKS: dict[str, type] = {"sine": Sine, "mnist": LabelPermutedMNIST, "omniglot": Omniglot}
