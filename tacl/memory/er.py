"""Experience replay, which is also the base class of the other memories."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import BatchSize, Count, torch
from tacl.memory.reservoir import Reservoir
from tacl.model import Batch, Predictor
from tacl.objective import Term


@dataclass(frozen=True)
class ER:
    """Experience replay (Chaudhry et al. 2019): one mean loss over the new batch and a sample of stored examples.

    The other memories override `terms`, `store` or both.

    Args:
        capacity: The largest number of examples to store.
        replay_size: The number of stored examples in each step.
    """

    capacity: Count = 500
    replay_size: BatchSize = 32

    def terms(self, reservoir: Reservoir, batch: Batch, rng: torch.Generator) -> list[Term]:
        """Return the terms of one step's loss, which replace the loss on `batch` alone.

        Args:
            reservoir: The stored examples. It is never empty here.
            batch: The new examples.
            rng: The CPU generator for drawing from the reservoir.
        """
        replayed = Batch(*reservoir.draw(self.replay_size, rng))
        return [Term(Batch.joined([batch, replayed]))]

    def store(self, reservoir: Reservoir, batch: Batch, predict: Predictor, rng: torch.Generator) -> Reservoir:
        """Return the reservoir after it has been offered the new examples.

        Args:
            reservoir: The examples stored so far.
            batch: The new examples.
            predict: The learner's predictor from before it learned this batch.
            rng: The CPU generator for choosing which examples to keep.
        """
        return reservoir.offer(batch, self.capacity, rng)
