"""The inner loop that most instances share."""

from collections.abc import Callable
from dataclasses import dataclass

from tacl.core import Batch, Model, Params, Positive, Predictor, Reduction, Repeats, Tensor, WhatHow, torch

__all__ = ["InnerLoop", "WhatHow"]


@dataclass(frozen=True)
class InnerLoop:
    """Task inference by gradient descent on the code: c ← c − λ_in·∇_c (L(How(c), context) + penalty(c))."""

    lambda_in: Positive = 0.05
    inner_steps: Repeats = 5
    inner_reduction: Reduction = "mean"
    first_order: bool = False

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
        if context is None:
            return code

        def inner_loss(code: Params) -> Tensor:
            loss = model.batch_loss(self.how(model, meta, code), context, self.inner_reduction)
            return loss + penalty(code) if penalty else loss

        for _ in range(self.inner_steps):
            gradient = torch.func.grad(inner_loss)(code)
            if self.first_order:
                gradient = {name: tensor.detach() for name, tensor in gradient.items()}
            code = {name: code[name] - self.lambda_in * gradient[name] for name in code}
        return code
