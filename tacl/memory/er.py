from __future__ import annotations

from dataclasses import dataclass

from tacl.core import BatchSize, Count, torch
from tacl.memory.reservoir import Reservoir
from tacl.model import Batch, Predictor
from tacl.objective import Term


@dataclass(frozen=True)
class ER:
    """Experience replay, Chaudhry et al. 2019: one mean loss over the batch and a draw from a reservoir.

    The other memories change one or both of its methods.
    """

    capacity: Count = 500
    replay_size: BatchSize = 32

    def terms(self, kept: Reservoir, batch: Batch, rng: torch.Generator) -> list[Term]:
        """What is learned in place of the batch alone. `kept` is never empty here."""
        return [Term(Batch.joined([batch, Batch(*kept.draw(self.replay_size, rng))]))]

    def store(self, kept: Reservoir, batch: Batch, predict: Predictor, rng: torch.Generator) -> Reservoir:
        """`predict` is the learner as it was before this batch."""
        return kept.offer(batch, self.capacity, rng)
