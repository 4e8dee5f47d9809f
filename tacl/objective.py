"""The objective that a rule gets at each step: the loss on one batch, as a function of the meta parameters.

Like the closure of a torch optimizer, it lets the rule choose where to evaluate the loss and its gradient. This loss is
the *outer* loss, as opposed to the *inner* loss on the context, which task inference minimises.
"""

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
    """The settings that turn the losses of a batch into one gradient. They apply to every rule.

    Args:
        outer_reduction: `"mean"` or `"sum"` over the examples of the batch.
        clip: The largest norm of the mean loss's gradient, or None for no limit. A sum is scaled up after clipping.
    """

    outer_reduction: Reduction = "mean"
    clip: Positive | None = None


class Term(NamedTuple):
    """One term of a loss: `weight` times the mean loss over a batch. Replay memories build their losses from these.

    Attributes:
        batch: The examples.
        weight: The factor of this term.
        losses: A function from the outputs on `batch` to the loss of each example, `[batch]`. The default is the
            model's own loss.
    """

    batch: Batch
    weight: float = 1.0
    losses: Callable[[Tensor], Tensor] | None = None


def merge_terms(terms: Sequence[Term], default_loss: LossName) -> tuple[Batch, OutputLoss | None]:
    """Merge terms into one batch and one loss, so that they share an inner loop and a forward pass.

    Args:
        terms: The terms to add up.
        default_loss: The loss of the terms that have none of their own.

    Returns:
        The joined batch, and the total loss as a function of the outputs on it. The loss is None if it is simply the
        mean of `default_loss`.
    """
    if len(terms) == 1 and terms[0].weight == 1 and terms[0].losses is None:
        return terms[0].batch, None

    def total_loss(outputs: Tensor) -> Tensor:
        outputs_by_term = outputs.split([len(term.batch.y) for term in terms])
        weighted_means = []
        for term, term_outputs in zip(terms, outputs_by_term, strict=True):
            if term.losses:
                losses = term.losses(term_outputs)
            else:
                losses = example_losses(default_loss, term_outputs, term.batch.y)
            weighted_means.append(term.weight * losses.mean())
        return torch.stack(weighted_means).sum()

    return Batch.joined([term.batch for term in terms]), total_loss


@dataclass(frozen=True)
class Objective:
    """The loss on one batch as a function of the flat vector of meta parameters θ.

    A learner builds one for each step and passes it to its rule's `step`. Most rules only call `gradient`.

    Args:
        meta_model: The network and the What & How.
        outer: The reduction and the gradient clipping.
        context: The examples to infer the task from, usually the previous batch. None at the first step.
        batch: The examples to compute the loss on, including any that are replayed.
        noise: This step's noise, for a What & How that samples.
        loss: A function from the outputs on `batch` to a scalar. The default is the mean of the model's loss.
        incoming: How many examples of `batch` are new rather than replayed. The default is all. With
            `outer_reduction="sum"`, the gradient is that of the mean times this number.
        norms: A list to which `gradients` adds the norms of the mean loss's gradients, before they are clipped.

    Examples:
        >>> import torch
        >>> from tacl.model import Layout, Model
        >>> from tacl.what_how import Plain
        >>> model = Model(torch.nn.Linear(1, 1), "mse")
        >>> meta_model = MetaModel(model, Plain(), Layout(model.initial))
        >>> batch = Batch(x=torch.tensor([[1.0], [2.0]]), y=torch.tensor([[1.0], [2.0]]))
        >>> objective = Objective(meta_model, OuterLoss(), context=None, batch=batch)
        >>> theta = torch.zeros(2)  # the weight and the bias
        >>> objective.losses(theta)
        tensor([1., 4.])
        >>> objective.gradient(theta)
        tensor([-5., -3.])
    """

    meta_model: MetaModel
    outer: OuterLoss
    context: Batch | None
    batch: Batch
    noise: Params | None = None
    loss: OutputLoss | None = None
    incoming: int | None = None
    norms: list[Tensor] | None = None

    @property
    def examples(self) -> int:
        """The number of examples in the batch, including any that are replayed."""
        return len(self.batch.y)

    @property
    def chunk(self) -> int:
        """The largest number of samples to pass to `gradients` at once."""
        return self.meta_model.chunk(self.batch)

    def gradients(self, samples: Tensor) -> Tensor:
        """Return the meta gradient at each of several values of θ, each clipped on its own.

        Args:
            samples: One value of θ in each row, `[samples, parameters]`.

        Returns:
            The gradients, `[samples, parameters]`.
        """
        gradients = self.meta_model.gradients(samples, self.context, self.batch, self.noise, self.loss)
        scale = (self.incoming or self.examples) if self.outer.outer_reduction == "sum" else 1
        if self.outer.clip is None:
            if self.norms is not None:
                self._norms_of(gradients)
            return gradients if scale == 1 else gradients.mul_(scale)
        clip_factors = (self.outer.clip / self._norms_of(gradients)).clamp_(max=1)
        return gradients.mul_(clip_factors.mul_(scale))

    def gradient(self, meta: Tensor) -> Tensor:
        """Return the meta gradient `[parameters]`, clipped and reduced as `outer` says.

        Args:
            meta: The meta parameters θ, `[parameters]`.
        """
        return self.gradients(meta[None])[0]

    def outputs(self, meta: Tensor) -> Tensor:
        """Return the predictions on the batch, `[batch, ...]`, differentiable in `meta`.

        Args:
            meta: The meta parameters θ, `[parameters]`.
        """
        return self.meta_model.predictor(meta, self.context, self.noise)(self.batch.x)

    def losses(self, meta: Tensor) -> Tensor:
        """Return the model's own loss on each example, `[batch]`, differentiable in `meta`. It ignores `loss`.

        Args:
            meta: The meta parameters θ, `[parameters]`.
        """
        return example_losses(self.meta_model.model.loss, self.outputs(meta), self.batch.y)

    def _norms_of(self, gradients: Tensor) -> Tensor:
        """Return the norm of each row, `[samples, 1]`, and add it to `norms`."""
        norms: Tensor = torch.linalg.vector_norm(gradients, dim=1, keepdim=True)
        if self.norms is not None:
            self.norms.append(norms)
        return norms
