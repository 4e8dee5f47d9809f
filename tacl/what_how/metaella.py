"""MetaELLA, which adapts to a task by mixing several sets of weights."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import NonNegative, Positive, Repeats, Tensor, torch
from tacl.model import Batch, Layout, Model, Params, Predictor
from tacl.what_how.base import InnerLoop


@dataclass(frozen=True)
class MetaELLA(InnerLoop):
    """MetaELLA (He et al. 2019, section 3.3): the task code s mixes a dictionary of k sets of weights.

    The meta parameters are the dictionary D. The paper calls it L, which here is the loss.

        What:  s ← s − λ_in·∇_s (L(f(·; Ds), context) + μ‖s‖₁), from s = 1/k
        How:   f(·; Ds)

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit.
        mu: The weight μ of the L1 penalty on the code.
        components: The number k of weight sets in the dictionary.
        dictionary_scale: Multiplies the spread of the initial components. He et al. have no such factor.
        keep_weights: Shift the initial components so that Ds starts at the network's own weights. Use it for a
            pretrained network.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 2), "cross_entropy")
        >>> metaella = MetaELLA(components=5)
        >>> meta = metaella.init(model, torch.Generator())
        >>> context = Batch(torch.ones(4, 3), torch.tensor([0, 1, 1, 1]))
        >>> code = metaella.what(model, meta, context)
        >>> meta["dictionary"].shape, code["s"].shape
        (torch.Size([5, 8]), torch.Size([5]))
    """

    lambda_in: Positive = 0.1
    mu: NonNegative = 0.01
    components: Repeats = 10
    dictionary_scale: Positive = 1.0
    keep_weights: bool = False

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the meta parameters: `dictionary`, `[components, weights]`, with one flat set of weights in each row.

        Args:
            model: The network and its loss.
            rng: The CPU generator for the components.
        """

        def redraw(weight: Tensor) -> Tensor:
            # Shuffling the initial weights is a new draw from their distribution, whatever initialised them.
            order = torch.randperm(weight.numel(), generator=rng, device="cpu").to(weight.device)
            shuffled = weight.flatten()[order]
            return weight.mean() + self.dictionary_scale * (shuffled - weight.mean())

        components = [torch.cat([redraw(weight) for weight in model.initial.values()]) for _ in range(self.components)]
        dictionary = torch.stack(components)
        if self.keep_weights:
            dictionary += Layout(model.initial).flatten(model.initial) - dictionary.mean(0)
        return {"dictionary": dictionary}

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the code after the inner steps: `s`, `[components]`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: The examples to adapt to, or None to return the initial code.
        """

        def l1_penalty(code: Params) -> Tensor:
            return self.mu * code["s"].abs().sum()

        initial_code = {"s": meta["dictionary"].new_full((self.components,), 1 / self.components)}
        return self.descend(model, meta, initial_code, context, l1_penalty)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network whose weights are the components mixed by the code.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        weights = Layout(model.initial).unflatten(code["s"] @ meta["dictionary"])
        return model.predictor(weights)
