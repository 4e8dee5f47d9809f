"""The sequential Omniglot benchmark, in which each task is an alphabet."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tacl import networks
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, float_tensor
from tacl.benchmarks.datasets.omniglot_files import SIDE, read_omniglot
from tacl.core import BatchSize, Count, SettingError, Width, torch
from tacl.model import Batch
from tacl.randomness import generator

_TRAIN_DRAWINGS = 15  # of each character's 20; the rest are test data
_VALIDATION_DRAWINGS = 3  # the last of the training drawings


@dataclass(frozen=True)
class Omniglot:
    """Classification of handwritten characters, with one alphabet per task (`name: omniglot`).

    The defaults are those of He et al. (2019), Appendix B.4. One output layer covers the characters of all tasks.
    Inputs have shape `[1, 28, 28]`, with ink at 1 and background at 0.

    Each character has 20 drawings. Final runs train on the first 15 and are scored on the last 5. Search runs train on
    the first 12 and are scored on the next 3.

    Args:
        tasks: The number of alphabets. At most 46, which is how many have 20 characters or more.
        characters: The number of characters taken from each alphabet, from 2 to 20.
        epochs: The number of passes over each task in a final run. Search runs take the same number of steps.
        batch_size: The number of examples per step.
        channels: The output channels of each convolution. Each is followed by a ReLU and a 2×2 max pool.
        kernel: The kernel size of the convolutions, which are unpadded.
        hidden: The widths of the hidden layers after the convolutions.
        init: The weight initialisation: "glorot" or "truncated_normal".
        order: "sorted" takes the first alphabets and their first characters, for every seed. By default each seed
            draws its own.
    """

    tasks: Annotated[int, Field(ge=1, le=46)] = 10
    characters: Annotated[int, Field(ge=2, le=20)] = 20
    epochs: Count = 200
    batch_size: BatchSize = 128
    channels: tuple[Width, ...] = (40, 40)
    kernel: Count = 5
    hidden: tuple[Width, ...] = (300,)
    init: networks.Init = "glorot"
    order: Literal["sorted"] | None = None

    def __post_init__(self) -> None:
        self._architecture()  # raises if the convolutions don't fit the images

    def load(self, data_dir: Path) -> Dataset:
        """Read Omniglot, and split the drawings of each character.

        Args:
            data_dir: The folder that holds the datasets. If Omniglot is missing, it is downloaded into it.

        Returns:
            For each split, "images" and "held_images" (`[characters, drawings, 28, 28]`), and "alphabet", the index of
            each character's alphabet (`[characters]`).

        Raises:
            InputError: If the dataset can be neither read nor downloaded.
        """
        images, alphabet = read_omniglot(data_dir)

        def hold_out(start: int, stop: int | None) -> Arrays:
            return {
                "images": images[:, :start].copy(),
                "held_images": images[:, start:stop].copy(),
                "alphabet": alphabet,
            }

        return Dataset(
            validation=hold_out(_TRAIN_DRAWINGS - _VALIDATION_DRAWINGS, _TRAIN_DRAWINGS),
            test=hold_out(_TRAIN_DRAWINGS, None),
        )

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """Build the network and the tasks for one run.

        Args:
            seed: Determines the alphabets, their characters and the initial weights.
            split: The split that `data` belongs to.
            data: The arrays that `load` returned for `split`.
        """
        tasks = self._make_tasks(seed, data, self.tasks)
        network = networks.build(self._architecture(), self.init, generator(seed, "network"))
        # Count all 15 drawings in either split, so that the search tunes for the length of the final runs.
        examples = self.characters * _TRAIN_DRAWINGS
        iterations = math.ceil(self.epochs * examples / min(self.batch_size, examples))
        chance = 1 / (self.tasks * self.characters)
        return Problem(network, "cross_entropy", tasks, self.batch_size, iterations, chance)

    def spare_tasks(self, seed: int, split: Split, data: Arrays, count: int) -> list[Task]:
        """Return alphabets that the stream of this seed lacks, for `pretrain`. They reuse its tasks' outputs in turn.

        Args:
            seed: The run's seed.
            split: The split that `data` belongs to.
            data: The arrays that `load` returned for `split`.
            count: The number of tasks.

        Raises:
            InputError: If too few alphabets are left.
        """
        spare = len(self._large_alphabets(data)) - self.tasks
        if count > spare:
            raise SettingError(
                "pretrain",
                f"asks for {count} tasks, but only {spare} alphabets are left beside the stream's. Lower it.",
            )
        return self._make_tasks(seed, data, self.tasks + count)[self.tasks :]

    def _make_tasks(self, seed: int, data: Arrays, count: int) -> list[Task]:
        """Return the seed's first tasks. The earlier ones are the same however many follow."""
        rng = generator(seed, "tasks")
        tasks = []
        for index, alphabet in enumerate(self._choose(self._large_alphabets(data), count, rng)):
            characters = self._choose(np.flatnonzero(data["alphabet"] == alphabet), self.characters, rng)
            first_output = index % self.tasks * self.characters
            outputs = range(first_output, first_output + self.characters)
            train = _labelled_batch(data["images"][characters], outputs)
            held_out = _labelled_batch(data["held_images"][characters], outputs)
            tasks.append(Task(train, held_out, outputs))
        return tasks

    def _large_alphabets(self, data: Arrays) -> np.ndarray:
        return np.flatnonzero(np.bincount(data["alphabet"]) >= self.characters)

    def _architecture(self) -> networks.Architecture:
        return networks.cnn((1, SIDE, SIDE), self.channels, self.kernel, self.hidden, self.tasks * self.characters)

    def _choose(self, candidates: np.ndarray, count: int, rng: torch.Generator) -> np.ndarray:
        """Return `count` of the candidates: the first ones if `order` is set, and random ones otherwise."""
        if not self.order:
            candidates = candidates[torch.randperm(len(candidates), generator=rng).numpy()]
        return candidates[:count]


def _labelled_batch(images: np.ndarray, labels: range) -> Batch:
    """Turn images of shape `[characters, drawings, 28, 28]` into a batch, given the label of each character."""
    x = float_tensor(images).view(-1, 1, SIDE, SIDE)
    y = torch.tensor(labels).repeat_interleave(images.shape[1])
    return Batch(x, y)
