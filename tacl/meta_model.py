"""The What & How interface (He et al. 2019), and its meta gradient by autograd.

A What & How splits a prediction in two. The *What* infers a task code c from a *context*, a batch of recent examples.
The *How* turns that code into a predictor. Both depend on the meta parameters θ, which all tasks share:

    c = What(context; θ)        ŷ = How(c; θ)(x)

The *meta gradient* is the gradient of the loss of ŷ with respect to θ, taken through both. `MetaModel` computes it for
any network, and is the reference against which the faster subclasses in `tacl.fast` are tested.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from tacl.core.differentiation import autograd_gradient, explain_differentiation_errors
from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch
from tacl.core.step_path import StepPathLog
from tacl.model import Batch, Layout, Model, OutputLoss, Params, Predictor

# How many floats one chunk of samples may hold. On a CPU, batching the samples pays only while a step is bound by
# overhead rather than arithmetic.
_CPU_CHUNK_FLOATS = 16_000_000
_GPU_CHUNK_FLOATS = 500_000_000
# The floats that a second-order gradient through five inner steps keeps for each activation and each meta parameter.
_COPIES_PER_FLOAT = 20
# vmap and torch.func.grad are given up after this many failures in a row. One alone may be a passing lack of memory.
_FAILURES_TO_GIVE_UP = 3


class WhatHow(Protocol):
    """Infers a task code from a context batch (What), and turns the code into a predictor (How).

    Any object with these three methods will do. They must not modify their arguments. Check yours with
    `tacl.contracts.check_what_how`.

    A What & How that samples may also have a method `noise(model, rng) -> Params`. While learning, its entries are
    added to `meta`. While predicting, they are absent.

    It may also have a method `diagnostics(model, meta, code)` that returns numbers by name. A run draws them as curves.
    """

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the initial meta parameters by name, which a rule will learn.

        Args:
            model: The network and its loss. `model.initial` holds the network's initial weights.
            rng: A CPU generator, for any random initialisation.
        """

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the task code, as tensors by name.

        Take any gradients with `torch.func.grad`, so that the meta gradient can pass through them.

        Args:
            model: The network and its loss.
            meta: The current meta parameters, with the names and shapes that `init` gave them.
            context: Examples of the task. With None, return the code that inference starts from.
        """

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the predictor for a task, a function from inputs `[batch, ...]` to outputs `[batch, ...]`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """


@dataclass
class _NetworkProfile:
    """What earlier calls have shown about a network. Shallow copies of a meta model share one profile."""

    activations_per_example: int | None = None
    vmap_failures: int = 0
    func_grad_failures: int = 0


class MetaModel:
    """A network and a What & How together, as a function of one flat vector of meta parameters θ.

        f̂ = How(What(context; θ); θ)

    Args:
        model: The network and its loss.
        what_how: The What & How.
        layout: The layout of the meta parameters that `what_how.init` returns. θ has the shape `[layout.size]`.

    Attributes:
        path_log: Where it notes how it computes its gradients, and why not in a faster way.

    Examples:
        >>> import torch
        >>> from tacl.what_how import MAML
        >>> model, maml = Model(torch.nn.Linear(3, 2), "cross_entropy"), MAML()
        >>> meta = maml.init(model, torch.Generator())
        >>> layout = Layout(meta)
        >>> meta_model = MetaModel(model, maml, layout)
        >>> theta = layout.flatten(meta)
        >>> context = Batch(torch.ones(4, 3), torch.tensor([0, 1, 0, 1]))
        >>> batch = Batch(torch.ones(2, 3), torch.tensor([1, 0]))
        >>> meta_model.predictor(theta, context)(batch.x).shape
        torch.Size([2, 2])
        >>> meta_model.gradients(torch.stack([theta, 2 * theta, 3 * theta]), context, batch).shape
        torch.Size([3, 8])
    """

    def __init__(self, model: Model, what_how: WhatHow, layout: Layout) -> None:
        self.model = model
        self.what_how = what_how
        self.layout = layout
        self.path_log = StepPathLog()
        self._profile = _NetworkProfile()

    def predictor(self, meta: Tensor, context: Batch | None, noise: Params | None = None) -> Predictor:
        """Return the predictor for the task of `context`, as used while learning. It is differentiable in `meta`.

        Args:
            meta: The meta parameters θ, `[layout.size]`.
            context: The examples to infer the task from, or None to use the initial code.
            noise: The result of `what_how.noise`, for a What & How that samples.
        """
        return self._compose(self.model, self.model, meta, context, noise)

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        """Return the predictor for the task of `context`, as used for evaluation.

        It uses no noise, and need not be differentiable. For a network with layers such as BatchNorm or dropout,
        learners use a subclass that runs them in eval mode here.

        Args:
            meta: The meta parameters θ, `[layout.size]`.
            context: The examples to infer the task from, or None to use the initial code.
        """
        return self.predictor(meta, context)

    def gradients(
        self,
        samples: Tensor,
        context: Batch | None,
        batch: Batch,
        noise: Params | None = None,
        loss: OutputLoss | None = None,
    ) -> Tensor:
        """Return the meta gradient at each of several values of θ. Each value infers its own task code.

        Args:
            samples: One value of θ in each row, `[samples, layout.size]`.
            context: The examples to infer the task from, or None to use the initial code.
            batch: The examples to compute the loss on.
            noise: The result of `what_how.noise`, which all samples share.
            loss: A function from the outputs on `batch` to a scalar. The default is the mean of the model's loss.

        Returns:
            The gradients, `[samples, layout.size]`.

        Raises:
            InputError: If task inference needs a second derivative that one of the network's layers does not have.
        """

        def outer_loss(meta: Tensor) -> Tensor:
            predict = self.predictor(meta, context, noise)
            return loss(predict(batch.x)) if loss else self.model.batch_loss(predict, batch)

        profile = self._profile
        if len(samples) == 1 or profile.vmap_failures >= _FAILURES_TO_GIVE_UP:
            gradients = self._gradients_in_a_loop(outer_loss, samples)
        else:
            gradients = self._batched_gradients(outer_loss, samples)
        self.path_log.latest = "autograd loop" if profile.vmap_failures else "autograd"
        return gradients

    def chunk(self, batch: Batch) -> int:
        """Return how many samples to pass to `gradients` at once.

        The number depends on sizes alone, and not on free memory or timings, so that runs are reproducible.

        Args:
            batch: The batch that the gradients will be taken on.
        """
        budget = _CPU_CHUNK_FLOATS if batch.x.is_cpu else _GPU_CHUNK_FLOATS
        return max(1, budget // (_COPIES_PER_FLOAT * self.floats_per_pass(batch)))

    def floats_per_pass(self, batch: Batch) -> int:
        """Estimate the size of one forward pass, as the number of meta parameters plus the number of activations.

        Args:
            batch: The batch of that pass. The first call runs the network on it to count the activations.
        """
        if self._profile.activations_per_example is None:
            self._profile.activations_per_example = self._count_activations(batch.x) // len(batch.x)
        return self.layout.size + self._profile.activations_per_example * len(batch.x)

    @property
    def inferring_model(self) -> Model:
        """The model with which a prediction infers its task."""
        return self.model

    def _batched_gradients(self, function: Callable[[Tensor], Tensor], samples: Tensor) -> Tensor:
        """Return the gradient at each sample, all at once if vmap supports the layers and the memory suffices."""
        try:
            gradients: Tensor = torch.func.vmap(torch.func.grad(function), randomness="same")(samples)
        except (RuntimeError, InputError) as error:
            cause = str(error)  # Keeping the error would keep its frames' tensors in memory.
        else:
            self._profile.vmap_failures = 0
            return gradients
        gradients = self._gradients_in_a_loop(function, samples)  # If this raises too, vmap was not to blame.
        self._profile.vmap_failures += 1
        if self._profile.vmap_failures == _FAILURES_TO_GIVE_UP:
            self.path_log.fall_back("The step takes its samples one at a time", cause)
        return gradients

    def _gradients_in_a_loop(self, function: Callable[[Tensor], Tensor], samples: Tensor) -> Tensor:
        """Return the gradient at each sample by `torch.func.grad`, or else by plain autograd.

        The former fails on activation checkpointing, for one. The latter is enough where there is no inner loop.
        """
        if self._profile.func_grad_failures < _FAILURES_TO_GIVE_UP:
            with suppress(RuntimeError, InputError):
                rows = [torch.func.grad(function)(sample) for sample in samples]
                self._profile.func_grad_failures = 0
                return rows[0][None] if len(rows) == 1 else torch.stack(rows)  # Stacking makes a copy.
        with explain_differentiation_errors(self.model.network):
            gradients = torch.stack([autograd_gradient(function, sample) for sample in samples])
        self._profile.func_grad_failures += 1
        return gradients

    def _compose(
        self, what_model: Model, how_model: Model, meta: Tensor, context: Batch | None, noise: Params | None
    ) -> Predictor:
        """Run the What and then the How, each with its own model, so that their modes or dropout masks can differ."""
        meta_by_name, code = self._infer(what_model, meta, context, noise)
        return self.what_how.how(how_model, meta_by_name, code)

    def _infer(self, model: Model, meta: Tensor, context: Batch | None, noise: Params | None) -> tuple[Params, Params]:
        """Return the meta parameters by name, with the noise among them, and the task code."""
        meta_by_name = self.layout.unflatten(meta.to(model.any_weight.dtype)) | (noise or {})
        with explain_differentiation_errors(model.network):
            return meta_by_name, self.what_how.what(model, meta_by_name, context)

    def _count_activations(self, x: Tensor) -> int:
        """Return the total size of the outputs of all modules in one forward pass on `x`."""
        sizes: list[int] = []

        def record_size(module: torch.nn.Module, inputs: object, output: object) -> None:
            if torch.is_tensor(output):
                sizes.append(output.numel())

        hooks = [module.register_forward_hook(record_size) for module in self.model.network.modules()]
        try:
            self.model(self.model.initial, x)
        finally:
            for hook in hooks:
                hook.remove()
        return sum(sizes)
