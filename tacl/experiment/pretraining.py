"""Pretraining: an unscored stream of other tasks that comes before a run's own. Its steps have negative numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tacl.benchmarks.base import Problem, Task
from tacl.core import Values, torch
from tacl.experiment.schedule import Schedule, Segment
from tacl.experiment.stream import stream
from tacl.model import Batch
from tacl.randomness import derive_seed


class Pretraining:
    """The batches of the spare tasks, in shuffled episodes. An episode is a few batches in a row from one task.

    Learners infer the task from the previous batch, so they could learn nothing about that from single batches.

    Args:
        problem: The run's own tasks, which give the batch size.
        spare_tasks: The tasks to stream. With none there is no pretraining.
        setting: The benchmark's `pretrain` setting.
        seed: The run's seed.
        device: The torch device of the run.

    Attributes:
        steps: The number of batches.
    """

    def __init__(self, problem: Problem, spare_tasks: Sequence[Task], setting: Values, seed: int, device: str) -> None:
        self._seed = derive_seed(seed, "pretraining")
        self._heads = len(problem.tasks)
        self._problem = replace(problem, tasks=spare_tasks, iterations=1, epochs=None).to(torch.device(device))
        self._episodes = []
        for index, task in enumerate(spare_tasks):
            examples = {index: min(problem.batch_size, len(task.train.y))}
            for start in range(0, setting["iterations"], setting["episode"]):
                self._episodes.append(Segment(min(setting["episode"], setting["iterations"] - start), examples))
        np.random.default_rng(self._seed).shuffle(self._episodes)
        self.steps = sum(episode.steps for episode in self._episodes)

    def batches(self, start: int) -> Iterator[tuple[int, Batch]]:
        """Yield `(task, batch)` for each step from `start` up to 0. Spare tasks take turns at the oracle's heads."""
        if start >= 0:
            return
        schedule = Schedule("recurring", self._episodes, evaluation_points=[])
        for task, batch in stream(self._problem, schedule, self._seed, self.steps + start):
            yield task % self._heads, batch
