"""The sine regression benchmark, whose data is generated from the seed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tacl import networks
from tacl.benchmarks.base import Arrays, Problem, Split, Task
from tacl.core import BatchSize, Count, TaskCount, Tensor, Width, torch
from tacl.model import Batch
from tacl.randomness import generator

_TRAIN_POINTS = 5000
_VALIDATION_POINTS = 500  # the first of the training points
_TEST_POINTS = 100
_MAX_AMPLITUDE = 5.0


@dataclass(frozen=True)
class Sine:
    """Regression on a sequence of sine curves (`name: sine`).

    Each task is a curve y = A·sin(x + φ), with A ~ U[`min_amplitude`, 5], φ ~ U[0, π] and x ~ U[−5, 5]. The defaults
    are those of He et al. (2019), Appendix B.2.

    Final runs train on 5,000 points per task and are scored on 100 others. Search runs train on 4,500 of the training
    points and are scored on the remaining 500.

    Args:
        tasks: The number of curves.
        iterations: The number of steps per task.
        batch_size: The number of examples per step.
        hidden: The widths of the MLP's hidden layers.
        activation: The MLP's activation: "tanh" or "relu".
        init: The weight initialisation: "truncated_normal" or "glorot".
        min_amplitude: The lower bound of the amplitude A, from 0 to 5.

    Examples:
        >>> problem = Sine(tasks=3).build(seed=0, split="test", data={})
        >>> problem.task_steps
        [1000, 1000, 1000]
        >>> problem.tasks[0].train.x.shape, problem.tasks[0].held_out.y.shape
        (torch.Size([5000, 1]), torch.Size([100, 1]))
    """

    tasks: TaskCount = 10
    iterations: Count = 1000
    batch_size: BatchSize = 128
    hidden: tuple[Width, ...] = (50, 50)
    activation: networks.Activation = "tanh"
    init: networks.Init = "truncated_normal"
    min_amplitude: Annotated[float, Field(ge=0, le=_MAX_AMPLITUDE)] = 1.0

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """Build the network and the tasks for one run.

        Args:
            seed: Determines the curves, the training points and the initial weights. All seeds share the test inputs.
            split: Which points to hold out for scoring: "validation" or "test".
            data: Unused, because this benchmark reads no files.
        """
        architecture = networks.mlp(1, self.hidden, 1, self.activation)
        network = networks.build(architecture, self.init, generator(seed, "network"))
        tasks = [self._task(seed, index, split) for index in range(self.tasks)]
        low, high = self.min_amplitude, _MAX_AMPLITUDE
        baseline_mse = (low**2 + low * high + high**2) / 6  # always predicting 0 gives E[A²]·E[sin²]
        return Problem(network, "mse", tasks, self.batch_size, self.iterations, baseline_mse)

    def spare_tasks(self, seed: int, split: Split, data: Arrays, count: int) -> list[Task]:
        """Return further curves from the same distribution, for `pretrain`.

        Args:
            seed: The run's seed.
            split: Which points to hold out.
            data: Unused.
            count: The number of tasks.
        """
        return [self._task(seed, self.tasks + index, split) for index in range(count)]

    def _task(self, seed: int, index: int, split: Split) -> Task:
        """Draw the curve of task `index`, and sample its training and held-out points."""
        amplitude_draw, phase_draw = torch.rand(2, generator=generator(seed, "curve", index)).tolist()
        amplitude = self.min_amplitude + amplitude_draw * (_MAX_AMPLITUDE - self.min_amplitude)
        phase = phase_draw * math.pi

        def sample(count: int, rng: torch.Generator) -> Batch:
            x: Tensor = torch.rand(count, 1, generator=rng) * 10 - 5
            return Batch(x, amplitude * torch.sin(x + phase))

        train = sample(_TRAIN_POINTS, generator(seed, "train inputs", index))
        if split == "test":
            return Task(train, held_out=sample(_TEST_POINTS, generator("test inputs", index)))
        return Task(train.take(slice(_VALIDATION_POINTS, None)), held_out=train.take(slice(_VALIDATION_POINTS)))
