"""What a rule is handed at each step: the meta loss on one batch, to evaluate wherever it likes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tacl.core.lazy import Tensor, torch
from tacl.core.losses import LossName, example_losses
from tacl.core.settings import Positive, Reduction
from tacl.meta_model import MetaModel
from tacl.model import Batch, OutputLoss, Params


@dataclass(frozen=True)
class OuterLoss:
    """How the losses of a batch become one gradient. `clip` caps the norm of the mean loss's gradient."""

    outer_reduction: Reduction = "mean"
    clip: Positive | None = None


class Term(NamedTuple):
    """`weight` times the mean of `losses(outputs)`, or else of the model's own loss, over a batch."""

    batch: Batch
    weight: float = 1.0
    losses: Callable[[Tensor], Tensor] | None = None


def merged(terms: Sequence[Term], usual: LossName) -> tuple[Batch, OutputLoss | None]:
    """One batch, so that all terms share an inner loop and a pass. A lone ordinary term needs no loss of its own."""
    if len(terms) == 1 and terms[0][1:] == (1, None):
        return terms[0].batch, None

    def loss(outputs: Tensor) -> Tensor:
        parts = outputs.split([len(term.batch.y) for term in terms])
        means = [
            weight * (losses(part) if losses else example_losses(usual, part, batch.y)).mean()
            for (batch, weight, losses), part in zip(terms, parts, strict=True)
        ]
        return torch.stack(means).sum()

    return Batch.joined([term.batch for term in terms]), loss


@dataclass(frozen=True)
class Objective:
    """`batch` includes any replayed examples. A sum is the mean times `incoming`, the rows that the stream brought."""

    meta_model: MetaModel
    outer: OuterLoss
    context: Batch | None
    batch: Batch
    noise: Params | None = None
    loss: OutputLoss | None = None
    incoming: int | None = None

    @property
    def examples(self) -> int:
        return len(self.batch.y)

    @property
    def chunk(self) -> int:
        """The most samples that `gradients` should be given at once."""
        return self.meta_model.chunk(self.batch)

    def gradients(self, samples: Tensor) -> Tensor:
        """The meta gradient at each row of `samples`, each clipped on its own."""
        g = self.meta_model.gradients(samples, self.context, self.batch, self.noise, self.loss)
        scale = (self.incoming or self.examples) if self.outer.outer_reduction == "sum" else 1
        if self.outer.clip is None:
            return g if scale == 1 else g.mul_(scale)
        return g.mul_((self.outer.clip / torch.linalg.vector_norm(g, dim=1, keepdim=True)).clamp_(max=1).mul_(scale))

    def gradient(self, meta: Tensor) -> Tensor:
        return self.gradients(meta[None])[0]

    def outputs(self, meta: Tensor) -> Tensor:
        """The predictions on the batch, differentiable in `meta`."""
        return self.meta_model.predictor(meta, self.context, self.noise)(self.batch.x)

    def losses(self, meta: Tensor) -> Tensor:
        """The loss of each example, differentiable in `meta`."""
        return example_losses(self.meta_model.model.loss, self.outputs(meta), self.batch.y)
