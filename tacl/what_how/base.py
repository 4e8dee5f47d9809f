"""The inner loop that most instances share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tacl.core import Positive, Reduction, Repeats, Tensor, torch
from tacl.meta_model import WhatHow
from tacl.model import Batch, Model, Params, Predictor

__all__ = ["InnerLoop", "WhatHow"]


@dataclass(frozen=True)
class InnerLoop:
    """Task inference by gradient descent on the code c.

        g = ∇_c (L(How(c), context) + penalty(c))
        c ← c − min(λ_in, inner_clip / ‖g‖)·g

    Args:
        lambda_in: The step size λ_in.
        inner_steps: The number of steps.
        inner_reduction: Whether L is the mean or the sum of the context's losses.
        first_order: Treat g as a constant in the meta gradient.
        inner_clip: The greatest length of one step, or None for no limit. The paper has no such limit.
    """

    lambda_in: Positive = 0.05
    inner_steps: Repeats = 5
    inner_reduction: Reduction = "mean"
    first_order: bool = False
    inner_clip: Positive | None = field(default=None, kw_only=True)  # a subclass's own fields keep their positions

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        raise NotImplementedError

    def descend(
        self,
        model: Model,
        meta: Params,
        code: Params,
        context: Batch | None,
        penalty: Callable[[Params], Tensor] | None = None,
    ) -> Params:
        """Return the code after `inner_steps` steps on the context, or unchanged where there is no context."""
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
    """Return the factor by which `loop` steps along the gradient that has these parts."""
    if loop.inner_clip is None:
        return loop.lambda_in
    return clipped_step_size(loop, torch.stack([part.square().sum() for part in gradient]).sum())


def clipped_step_size(loop: InnerLoop, squared_norm: Tensor) -> Tensor:
    """Return min(λ_in, inner_clip / ‖g‖), given ‖g‖². The meta gradient treats it as a constant."""
    assert loop.inner_clip is not None
    length = loop.lambda_in * squared_norm.detach().sqrt()
    return loop.lambda_in * (loop.inner_clip / length).clamp(max=1)
