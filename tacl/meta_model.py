"""The What & How contract, and the definition of its meta gradient: by autograd, for any network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from tacl.core.differentiation import autograd_gradient, explained
from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch
from tacl.model import Batch, Layout, Model, OutputLoss, Params, Predictor

# On a CPU, batching the samples pays only while a step is bound by overhead rather than arithmetic.
_CPU_CHUNK_FLOATS = 16_000_000
_GPU_CHUNK_FLOATS = 500_000_000
# Tensors that a second-order step keeps for each activation and each meta parameter, over five inner steps.
_COPIES = 20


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


@dataclass
class _Findings:
    """What is found out once about a network. Copies of a meta model share it."""

    activations_per_example: int | None = None
    can_batch: bool = True
    can_transform: bool = True


class MetaModel:
    """f̂ = How(What(context; θ_meta)), as a function of the flat vector θ_meta."""

    def __init__(self, model: Model, what_how: WhatHow, layout: Layout) -> None:
        self.model, self.what_how, self.layout = model, what_how, layout
        self._found = _Findings()

    def predictor(self, meta: Tensor, context: Batch | None, noise: Params | None = None) -> Predictor:
        return self._composed(self.model, self.model, meta, context, noise)

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        """For predicting: no gradients, no noise, and a network with state in eval mode."""
        return self.predictor(meta, context)

    def gradients(
        self,
        samples: Tensor,
        context: Batch | None,
        batch: Batch,
        noise: Params | None = None,
        loss: OutputLoss | None = None,
    ) -> Tensor:
        """∇ of `loss`, or else the mean loss, on `batch` at each row of `samples`. Each row runs its own inner loop."""

        def outer_loss(meta: Tensor) -> Tensor:
            predict = self.predictor(meta, context, noise)
            return loss(predict(batch.x)) if loss else self.model.batch_loss(predict, batch)

        gradient = torch.func.grad(outer_loss)
        if len(samples) > 1 and self._found.can_batch:
            try:
                batched: Tensor = torch.func.vmap(gradient, randomness="same")(samples)
                return batched
            except (RuntimeError, InputError):
                # vmap refuses some networks, and a chunk may not fit. Any other error comes again from the loop.
                self._found.can_batch = False
        if self._found.can_transform:
            try:
                return gradient(samples[0])[None] if len(samples) == 1 else torch.stack(list(map(gradient, samples)))
            except (RuntimeError, InputError):
                self._found.can_transform = False  # as with checkpoints. With no inner loop, autograd is enough
        with explained(self.model.network):
            return torch.stack([autograd_gradient(outer_loss, sample) for sample in samples])

    def chunk(self, batch: Batch) -> int:
        """How many samples to give `gradients` at once. It depends on sizes alone, so that runs repeat."""
        room = _CPU_CHUNK_FLOATS if batch.x.is_cpu else _GPU_CHUNK_FLOATS
        return max(1, room // (_COPIES * self.floats_per_pass(batch)))

    def floats_per_pass(self, batch: Batch) -> int:
        if self._found.activations_per_example is None:
            self._found.activations_per_example = self._count_activations(batch.x) // len(batch.x)
        return self.layout.size + self._found.activations_per_example * len(batch.x)

    def _composed(
        self, of_what: Model, of_how: Model, meta: Tensor, context: Batch | None, noise: Params | None
    ) -> Predictor:
        return self.what_how.how(of_how, *self._inferred(of_what, meta, context, noise))

    def _inferred(
        self, model: Model, meta: Tensor, context: Batch | None, noise: Params | None
    ) -> tuple[Params, Params]:
        """The meta parameters by name, and the task code."""
        named = self.layout.unflatten(meta.to(model.any_weight.dtype)) | (noise or {})
        with explained(model.network):
            return named, self.what_how.what(model, named, context)

    def _count_activations(self, x: Tensor) -> int:
        sizes: list[int] = []
        hooks = [
            module.register_forward_hook(lambda _, __, out: sizes.append(out.numel() if torch.is_tensor(out) else 0))
            for module in self.model.network.modules()
        ]
        try:
            self.model(self.model.initial, x)
        finally:
            for hook in hooks:
                hook.remove()
        return sum(sizes)
