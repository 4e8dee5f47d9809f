import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tacl import networks
from tacl.benchmarks.base import Arrays, Problem, Split, Task
from tacl.core import BatchSize, Count, TaskCount, Tensor, Width, torch
from tacl.model import Batch
from tacl.randomness import generator

_TRAIN, _VALIDATION, _TEST = 5000, 500, 100
_MAX_AMPLITUDE = 5.0


@dataclass(frozen=True)
class Sine:
    """Appendix B.2: y = A·sin(x + φ), with A ~ U[1, 5], φ ~ U[0, π] and x ~ U[−5, 5]."""

    tasks: TaskCount = 10
    iterations: Count = 1000
    batch_size: BatchSize = 128
    hidden: tuple[Width, ...] = (50, 50)
    activation: networks.Activation = "tanh"
    init: networks.Init = "truncated_normal"
    min_amplitude: Annotated[float, Field(ge=0, le=_MAX_AMPLITUDE)] = 1.0

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        architecture = networks.mlp(1, self.hidden, 1, self.activation)
        network = networks.build(architecture, self.init, generator(seed, "network"))
        tasks = [self._task(seed, index, split) for index in range(self.tasks)]
        low, high = self.min_amplitude, _MAX_AMPLITUDE
        predicting_zero = (low**2 + low * high + high**2) / 6  # E[A²]·E[sin²]
        return Problem(network, "mse", tasks, self.batch_size, self.iterations, predicting_zero)

    def _task(self, seed: int, index: int, split: Split) -> Task:
        u, v = torch.rand(2, generator=generator(seed, "curve", index)).tolist()
        amplitude, phase = self.min_amplitude + u * (_MAX_AMPLITUDE - self.min_amplitude), v * math.pi

        def points(count: int, *purpose: int | str) -> Batch:
            x: Tensor = torch.rand(count, 1, generator=generator(*purpose)) * 10 - 5
            return Batch(x, amplitude * torch.sin(x + phase))

        train = points(_TRAIN, seed, "train inputs", index)
        if split == "test":
            return Task(train, points(_TEST, "test inputs", index))
        return Task(train.take(slice(_VALIDATION, None)), train.take(slice(_VALIDATION)))
