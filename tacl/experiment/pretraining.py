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
        head_outputs: The outputs of each of the oracle's heads: one for each task of the stream, and then any further
            ones that a spare task has.
    """

    def __init__(self, problem: Problem, spare_tasks: Sequence[Task], setting: Values, seed: int, device: str) -> None:
        self._seed = derive_seed(seed, "pretraining")
        self.head_outputs = [task.outputs for task in problem.tasks]
        self._heads = []
        for index, task in enumerate(spare_tasks):
            if task.outputs is None:  # The tasks share their outputs, so any head will do.
                self._heads.append(index % len(problem.tasks))
                continue
            if task.outputs not in self.head_outputs:  # A search on the first tasks lacks the later ones' heads.
                self.head_outputs.append(task.outputs)
            self._heads.append(self.head_outputs.index(task.outputs))
        self._problem = replace(problem, tasks=spare_tasks, iterations=1, epochs=None).to(torch.device(device))
        self._episodes = []
        for index, task in enumerate(spare_tasks):
            examples = {index: min(problem.batch_size, len(task.train.y))}
            for start in range(0, setting["iterations"], setting["episode"]):
                self._episodes.append(Segment(min(setting["episode"], setting["iterations"] - start), examples))
        np.random.default_rng(self._seed).shuffle(self._episodes)
        self.steps = sum(episode.steps for episode in self._episodes)

    def batches(self, start: int) -> Iterator[tuple[int, Batch]]:
        """Yield the oracle's head and the batch, for each step from `start` up to 0."""
        if start >= 0:
            return
        schedule = Schedule("recurring", self._episodes, evaluation_points=[])
        for task, batch in stream(self._problem, schedule, self._seed, self.steps + start):
            yield self._heads[task], batch
