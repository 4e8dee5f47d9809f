from __future__ import annotations

from dataclasses import dataclass, replace

from tacl.core import Tensor, example_losses, torch
from tacl.memory.er import ER
from tacl.memory.reservoir import Reservoir
from tacl.model import Batch, Predictor
from tacl.objective import Term


@dataclass(frozen=True)
class ERACE(ER):
    """ER with an asymmetric cross-entropy, Caccia et al. 2022. In regression it is ER.

    The incoming batch's softmax leaves out the earlier classes that it lacks, so that it does not push them down.
    """

    def terms(self, kept: Reservoir, batch: Batch, rng: torch.Generator) -> list[Term]:
        if not (absent := kept.classes - _classes(batch)):
            return super().terms(kept, batch, rng)
        drawn, left_out = Batch(*kept.draw(self.replay_size, rng)), batch.y.new_tensor(sorted(absent))

        def among_the_rest(logits: Tensor) -> Tensor:
            return example_losses("cross_entropy", logits.index_fill(1, left_out, -torch.inf), batch.y)

        share = len(batch.y) / (len(batch.y) + len(drawn.y))
        return [Term(batch, share, among_the_rest), Term(drawn, 1 - share)]

    def store(self, kept: Reservoir, batch: Batch, predict: Predictor, rng: torch.Generator) -> Reservoir:
        return replace(super().store(kept, batch, predict, rng), classes=kept.classes | _classes(batch))


def _classes(batch: Batch) -> set[int]:
    return set() if batch.y.is_floating_point() else set(batch.y.tolist())
