"""The interface of a replay memory, which chooses the examples to store and those to learn from again."""

from __future__ import annotations

from typing import Protocol

from tacl.core import Tensor, torch
from tacl.memory.reservoir import Reservoir
from tacl.model import Batch, Predictor
from tacl.objective import Term


class LearnerView(Protocol):
    """The learner as a memory sees it when it chooses what to replay. No call changes the learner."""

    def losses(self, batch: Batch) -> Tensor:
        """Return the loss of the learner's prediction for each example, `[batch]`.

        Args:
            batch: The examples.
        """

    def after_step(self, batch: Batch) -> LearnerView:
        """Return the learner as it would be after one step of its rule on `batch` alone, with nothing replayed.

        Args:
            batch: The examples to take the step on.
        """


class Memory(Protocol):
    """A replay memory. It holds only settings, and the learner keeps and saves the stored examples.

    Any object with these two methods will do. Check yours with `tacl.contracts.check_memory`.

    Examples:
        >>> class LatestBatch:
        ...     def store(self, reservoir, batch, predict, rng):
        ...         return Reservoir(examples=tuple(zip(batch.x, batch.y)))
        ...
        ...     def terms(self, reservoir, batch, rng):
        ...         return [Term(batch), Term(Batch(*reservoir.draw(8, rng)), weight=0.5)]
        >>> from tacl.contracts import check_memory
        >>> check_memory(LatestBatch())
    """

    def terms(self, reservoir: Reservoir, batch: Batch, rng: torch.Generator, learner: LearnerView) -> list[Term]:
        """Return the terms of one step's loss, which replace the loss on `batch` alone.

        Args:
            reservoir: The stored examples. It is never empty here.
            batch: The new examples.
            rng: The CPU generator for drawing from the reservoir.
            learner: The learner before this step. Leave this parameter out if you don't need it.
        """

    def store(self, reservoir: Reservoir, batch: Batch, predict: Predictor, rng: torch.Generator) -> Reservoir:
        """Return the reservoir after it has been offered the new examples.

        Args:
            reservoir: The examples stored so far. Its tensors must not be modified in place.
            batch: The new examples.
            predict: The learner's predictor from before it learned this batch.
            rng: The CPU generator for choosing which examples to keep.
        """
