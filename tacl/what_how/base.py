"""The inner loop, with which most What & How methods infer a task code by gradient descent on the context."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tacl.core import Positive, Reduction, Repeats, Tensor, torch
from tacl.meta_model import WhatHow
from tacl.model import Batch, Model, Params, Predictor

__all__ = ["InnerLoop", "WhatHow"]  # Both are public under these names.


@dataclass(frozen=True)
class InnerLoop:
    """Base class of the What & How methods that infer the task code c by gradient descent.

    Each inner step does:

        g = ∇_c (L(How(c), context) + penalty(c))
        c ← c − min(λ_in, inner_clip / ‖g‖)·g

    A subclass defines `init`, `how`, and a `what` that calls `descend`.

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit. He et al. have no such limit.
    """

    lambda_in: Positive = 0.05
    inner_steps: Repeats = 5
    inner_reduction: Reduction = "mean"
    first_order: bool = False
    # Keyword-only, so that the fields of a subclass directly follow `first_order` as positional arguments.
    inner_clip: Positive | None = field(default=None, kw_only=True)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the predictor for a task code. Subclasses must override this.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code.
        """
        raise NotImplementedError

    def descend(
        self,
        model: Model,
        meta: Params,
        code: Params,
        context: Batch | None,
        penalty: Callable[[Params], Tensor] | None = None,
    ) -> Params:
        """Return the code after `inner_steps` gradient steps on the context. It is differentiable in `meta` and `code`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The code to start from.
            context: The examples to adapt to. With None, `code` is returned unchanged.
            penalty: A function from the code to a scalar, which is added to the inner loss.
        """
        if context is None:
            return code

        def inner_loss(code: Params) -> Tensor:
            loss = model.batch_loss(self.how(model, meta, code), context, self.inner_reduction)
            return loss + penalty(code) if penalty else loss

        for _ in range(self.inner_steps):
            gradient = torch.func.grad(inner_loss)(code)
            if self.first_order:
                gradient = {name: tensor.detach() for name, tensor in gradient.items()}
            rate = step_size(self, gradient.values())
            code = {name: code[name] - rate * gradient[name] for name in code}
        return code


def step_size(loop: InnerLoop, gradient: Iterable[Tensor]) -> Tensor | float:
    """Return the step size of `loop` for one gradient, which may be split over several tensors."""
    if loop.inner_clip is None:
        return loop.lambda_in
    squared_norm = torch.stack([part.square().sum() for part in gradient]).sum()
    return clipped_step_size(loop, squared_norm)


def clipped_step_size(loop: InnerLoop, squared_norm: Tensor) -> Tensor:
    """Return min(λ_in, inner_clip / ‖g‖), given ‖g‖². The meta gradient treats it as a constant."""
    assert loop.inner_clip is not None
    length = loop.lambda_in * squared_norm.detach().sqrt()
    return loop.lambda_in * (loop.inner_clip / length).clamp(max=1)
