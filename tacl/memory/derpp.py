from __future__ import annotations

from dataclasses import dataclass

from tacl.core import NonNegative, example_losses, torch
from tacl.memory.er import ER
from tacl.memory.reservoir import Reservoir
from tacl.model import Batch, Predictor
from tacl.objective import Term


@dataclass(frozen=True)
class DERPP(ER):
    """Dark experience replay++, Buzzega et al. 2020. It also keeps the outputs z that each example got when it came.

    L(batch) + α·mean (f(x′) − z′)² + β·L(x″, y″), over two independent draws
    """

    alpha: NonNegative = 0.5
    beta: NonNegative = 0.5

    def terms(self, kept: Reservoir, batch: Batch, rng: torch.Generator) -> list[Term]:
        (*first, z), (*second, _) = (kept.draw(self.replay_size, rng) for _ in range(2))
        to_outputs = Term(Batch(*first), self.alpha, lambda outputs: example_losses("mse", outputs, z))
        return [Term(batch), to_outputs, Term(Batch(*second), self.beta)]

    def store(self, kept: Reservoir, batch: Batch, predict: Predictor, rng: torch.Generator) -> Reservoir:
        return kept.offer([*batch, predict(batch.x).detach()], self.capacity, rng)
