"""Looks inside the steps of a What & How and a rule, for the diagnostics and for the cause of a divergence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tacl.core import Tensor, torch
from tacl.meta_model import WhatHow
from tacl.model import Batch, Model, Params


def gradient_diagnostics(norms: list[Tensor], clip: float | None) -> dict[str, Any]:
    """Return the median of some meta gradients' norms, and the share of them that was clipped."""
    if not norms:
        return {}
    all_norms = torch.cat(norms)
    diagnostics = {"gradient_norm": all_norms.median()}
    if clip is not None:
        diagnostics["clipped_share"] = (all_norms > clip).float().mean()
    return diagnostics


@dataclass(frozen=True)
class Inference:
    """One inference of a task from a context batch. `known_code` is its result, if a faster way has given that."""

    model: Model
    what_how: WhatHow
    meta: Params
    context: Batch
    known_code: Params | None = None

    @cached_property
    def code(self) -> Params:
        """The task code. It is empty for a learner that infers no task."""
        if self.known_code is not None:
            return self.known_code
        return self.what_how.what(self.model, self.meta, Batch(self.context.x.clone(), self.context.y.clone()))

    @cached_property
    def initial_code(self) -> Params:
        """The code that inference starts from."""
        return self.what_how.what(self.model, self.meta, None)

    def loss(self, code: Params) -> Tensor:
        """Return the mean loss on the context under a task code."""
        return self.model.batch_loss(self.what_how.how(self.model, self.meta, code), self.context)

    def changes(self) -> Params:
        """Return how far each tensor of the code has moved. One that the initial code lacks is left out."""
        code = float_tensors(self.code)
        return {
            name: code[name] - initial
            for name, initial in float_tensors(self.initial_code).items()
            if name in code and code[name].shape == initial.shape
        }

    def diagnostics(self) -> dict[str, Any]:
        """Return the loss before and after inference, the distance that the code moves, and the What & How's own."""
        diagnostics: dict[str, Any] = {}
        if float_tensors(self.code):
            diagnostics = {"inner_loss/before": self.loss(self.initial_code), "inner_loss/after": self.loss(self.code)}
        if changes := self.changes():
            diagnostics["code_distance"] = torch.stack([change.float().norm() for change in changes.values()]).norm()
        if callable(own := getattr(self.what_how, "diagnostics", None)):
            diagnostics |= own(self.model, self.meta, self.code)
        return diagnostics


def float_tensors(code: Any) -> Params:
    """Return the floating-point tensors of a task code. Only the What & How reads its code, so that may be anything."""
    named = code if isinstance(code, Mapping) else {"code": code}
    return {name: value for name, value in named.items() if torch.is_tensor(value) and value.is_floating_point()}
