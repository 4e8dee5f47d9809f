"""The online scores of a run: those of the predictions that the learner makes at each step, before it learns."""

from __future__ import annotations

import math
from collections import deque
from itertools import accumulate

import numpy as np

from tacl.benchmarks.base import Problem
from tacl.core import Tensor, describe_error, example_losses, torch
from tacl.model import Params

_RECENT_STEPS = 100  # A loss can overflow some steps before the learner's state does.
_EXAMPLES_PER_POINT = 1000  # of a pooled curve


class OnlineScores:
    """The score of each step, for a metric that is a mean over examples.

    Attributes:
        by_step: The scores, which stay on the run's device until it ends.
        error: The latest exception of a custom metric, in words, or "".
    """

    def __init__(self, problem: Problem, device: str) -> None:
        self._problem = problem
        self._metric = problem.metric
        self._recent: deque[tuple[Tensor, Tensor]] = deque(maxlen=_RECENT_STEPS)
        self.error = ""
        self.by_step = torch.zeros(sum(problem.task_steps), device=device)

    @staticmethod
    def of(problem: Problem, device: str) -> OnlineScores:
        """Return empty scores of the kind that the problem's metric needs."""
        kind = OnlineScores if problem.metric.is_mean_over_examples else PooledOnlineScores
        return kind(problem, device)

    def add(self, step: int, outputs: Tensor, y: Tensor) -> None:
        """Score the predictions of a step, which counts from 0."""
        self._recent.append((outputs, y))
        self.by_step[step] = self._metric.score(outputs, y)

    def for_mean(self, steps: int) -> np.ndarray:
        """Return a value for each of the first `steps` steps, such that their mean is the online score."""
        return self.by_step[:steps].double().cpu().numpy()

    def for_curve(self, steps: int) -> np.ndarray:
        """Return the value to plot for each of the first `steps` steps."""
        return self.for_mean(steps)

    def last_finite_loss(self) -> float | None:
        """Return the latest loss of the recent predictions that is finite, if any is."""
        losses = (float(example_losses(self._problem.loss, *pair).mean()) for pair in reversed(self._recent))
        return next(filter(math.isfinite, losses), None)

    def tensors(self) -> Params:
        """Return the scores so far, for a checkpoint."""
        return {"online_scores": self.by_step}

    def restore(self, tensors: Params) -> None:
        """Load what `tensors()` returned."""
        self.by_step.copy_(tensors["online_scores"])


class PooledOnlineScores(OnlineScores):
    """The scores of a metric such as balanced accuracy, which would be biased on single batches.

    The predictions are pooled over each *block*, the steps that one task takes in a sequential schedule. Every step
    of a block gets the block's score. The curve pools fewer predictions, so that it has more points.
    """

    def __init__(self, problem: Problem, device: str) -> None:
        super().__init__(problem, device)
        self.by_step = self.by_step.double().fill_(math.nan)
        self._curve = self.by_step.clone()
        self._block_ends = set(accumulate(problem.task_steps))
        self._block: list[tuple[Tensor, Tensor]] = []

    def add(self, step: int, outputs: Tensor, y: Tensor) -> None:
        """Keep the predictions of a step, and score its block if that has ended."""
        self._recent.append((outputs, y))
        self._block.append((outputs.detach().reshape(len(y), -1), y))
        if step + 1 not in self._block_ends:
            return
        first = step + 1 - len(self._block)
        self.by_step[first : step + 1] = self._score(self._block)
        points = sum(len(y) for _, y in self._block) // _EXAMPLES_PER_POINT
        for steps in np.array_split(range(len(self._block)), min(max(1, points), len(self._block))):
            self._curve[first + steps[0] : first + steps[-1] + 1] = self._score([self._block[i] for i in steps])
        self._block = []

    def for_curve(self, steps: int) -> np.ndarray:
        """Return the value to plot for each of the first `steps` steps. It is NaN in a block that has not ended."""
        return self._curve[:steps].cpu().numpy()

    def tensors(self) -> Params:
        """Return the scores so far and the predictions of the present block, for a checkpoint."""
        tensors = super().tensors() | {"online/curve": self._curve}
        if self._block:
            outputs, targets = zip(*self._block, strict=True)
            sizes = torch.tensor([len(y) for y in targets], device="cpu")
            tensors |= {"online/outputs": torch.cat(outputs), "online/y": torch.cat(targets), "online/sizes": sizes}
        return tensors

    def restore(self, tensors: Params) -> None:
        """Load what `tensors()` returned."""
        super().restore(tensors)
        self._curve.copy_(tensors["online/curve"])
        if "online/sizes" in tensors:
            sizes = tensors["online/sizes"].tolist()
            outputs, targets = (tensors[f"online/{name}"].to(self._curve.device) for name in ("outputs", "y"))
            self._block = list(zip(outputs.split(sizes), targets.split(sizes), strict=True))

    def _score(self, predictions: list[tuple[Tensor, Tensor]]) -> float:
        outputs, targets = zip(*predictions, strict=True)
        try:
            return float(self._metric.score(torch.cat(outputs), torch.cat(targets)))
        except Exception as error:  # A custom metric may fail here yet work on whole tasks, which may be enough.
            self.error = describe_error(error)
            return math.nan
