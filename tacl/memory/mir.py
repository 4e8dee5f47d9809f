"""MIR, a form of experience replay that chooses the examples which the new batch would harm most."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import BatchSize, torch
from tacl.memory.base import LearnerView
from tacl.memory.er import ER
from tacl.memory.reservoir import Reservoir
from tacl.model import Batch
from tacl.objective import Term


@dataclass(frozen=True)
class MIR(ER):
    """Maximally interfered retrieval (Aljundi et al. 2019).

    It draws candidates from the reservoir, tries a step on the new batch alone, and replays the candidates whose loss
    that step raises most. The loss is the sum of two means:

        L(batch) + L(replayed)

    Args:
        capacity: The largest number of examples to store.
        replay_size: The number of stored examples in each step.
        candidates: The number of stored examples that they are chosen from. It counts as at least `replay_size`.
    """

    replay_size: BatchSize = 10
    candidates: BatchSize = 50

    def terms(  # type: ignore[override]
        self, reservoir: Reservoir, batch: Batch, rng: torch.Generator, learner: LearnerView
    ) -> list[Term]:
        """Return the mean loss on the new batch and that on the most harmed candidates, each with weight 1."""
        candidates = Batch(*reservoir.draw(max(self.candidates, self.replay_size), rng))
        harm = learner.after_step(batch).losses(candidates) - learner.losses(candidates)
        most_harmed = harm.argsort(descending=True, stable=True)[: self.replay_size]
        return [Term(batch), Term(candidates.take(most_harmed))]
