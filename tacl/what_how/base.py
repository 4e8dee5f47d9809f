"""The What & How contract, and the inner loop that most instances share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from tacl.lazy import Tensor, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.settings import Count, Positive, Reduction


class WhatHow(Protocol):
    """Infers a task code from a context batch (What), and turns the code into a predictor (How).

    An instance that samples may also have `noise(model, rng) -> Params`. While learning, those entries are added
    to `meta`; while predicting, they are absent.
    """

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """The meta parameters, which a rule will learn."""

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """The task code. Without a context it is the code that inference starts from."""

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """The predictor for the task that `code` stands for."""


@dataclass(frozen=True)
class InnerLoop:
    """Task inference by gradient descent on the code: c ← c − λ_in·∇_c (L(How(c), context) + penalty(c))."""

    lambda_in: Positive = 0.05
    inner_steps: Count = 5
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
