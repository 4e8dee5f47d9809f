from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tacl import networks
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, floats
from tacl.benchmarks.datasets.omniglot_files import SIDE, read_omniglot
from tacl.core import BatchSize, Count, Width, torch
from tacl.model import Batch
from tacl.randomness import generator

# Of each character's 20 drawings, the last 5 are test data and the 3 before them are validation data.
_TRAIN, _VALIDATION = 15, 3


@dataclass(frozen=True)
class Omniglot:
    """Appendix B.4: each task is an alphabet, and one output layer covers the characters of all of them."""

    tasks: Annotated[int, Field(ge=1, le=46)] = 10  # 46 alphabets have at least 20 characters
    characters: Annotated[int, Field(ge=2, le=20)] = 20
    epochs: Count = 200
    batch_size: BatchSize = 128
    channels: tuple[Width, ...] = (40, 40)
    kernel: Count = 5
    hidden: tuple[Width, ...] = (300,)
    init: networks.Init = "glorot"
    order: Literal["sorted"] | None = None  # the first alphabets and their first characters, for every seed

    def __post_init__(self) -> None:
        self._architecture()

    def load(self, data_dir: Path) -> Dataset:
        images, alphabet = read_omniglot(data_dir)

        def cut(start: int, stop: int | None) -> Arrays:
            train, held_out = images[:, :start].copy(), images[:, start:stop].copy()
            return {"images": train, "held_images": held_out, "alphabet": alphabet}

        return Dataset(validation=cut(_TRAIN - _VALIDATION, _TRAIN), test=cut(_TRAIN, None))

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        rng = generator(seed, "tasks")
        large_enough = np.flatnonzero(np.bincount(data["alphabet"]) >= self.characters)
        tasks = []
        for index, alphabet in enumerate(self._choose(large_enough, self.tasks, rng)):
            characters = self._choose(np.flatnonzero(data["alphabet"] == alphabet), self.characters, rng)
            outputs = range(index * self.characters, (index + 1) * self.characters)
            train, held_out = (_examples(data[part][characters], outputs) for part in ("images", "held_images"))
            tasks.append(Task(train, held_out, outputs))
        network = networks.build(self._architecture(), self.init, generator(seed, "network"))
        # Counted on all 15 drawings for either split, so that the search tunes for the length of the final runs.
        examples = self.characters * _TRAIN
        iterations = math.ceil(self.epochs * examples / min(self.batch_size, examples))
        chance = 1 / (self.tasks * self.characters)
        return Problem(network, "cross_entropy", tasks, self.batch_size, iterations, chance)

    def _architecture(self) -> networks.Architecture:
        return networks.cnn((1, SIDE, SIDE), self.channels, self.kernel, self.hidden, self.tasks * self.characters)

    def _choose(self, candidates: np.ndarray, count: int, rng: torch.Generator) -> np.ndarray:
        ordered = candidates if self.order else candidates[torch.randperm(len(candidates), generator=rng).numpy()]
        return ordered[:count]


def _examples(images: np.ndarray, outputs: range) -> Batch:
    return Batch(floats(images).view(-1, 1, SIDE, SIDE), torch.tensor(outputs).repeat_interleave(images.shape[1]))
