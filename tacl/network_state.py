"""Support for networks that behave differently in training mode, such as those with BatchNorm or dropout.

A meta gradient calls the network many times, and needs it to be a pure function of its weights. So buffers are explicit
state, which the learner keeps and passes in, and random draws such as dropout masks follow from a seed. Within one meta
gradient both are fixed, and a separate forward pass updates the buffers once for each step.

`Modes` offers the network as a `Model` in each mode that this takes, and `StatefulMetaModel` picks the mode for each
part of a What & How.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

from tacl.core import global_generators
from tacl.core.lazy import Tensor, torch
from tacl.meta_model import MetaModel
from tacl.model import Batch, Model, Params, Predictor

_RUNNING_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


@contextmanager
def in_training(network: torch.nn.Module, layers: Set[torch.nn.Module] = frozenset()) -> Iterator[None]:
    """Put `layers` in training mode and the rest of `network` in eval mode, and restore their modes afterwards."""
    was_training = {layer: layer.training for layer in network.modules()}
    for layer in was_training:
        if layer.training != (layer in layers):  # setting a module's attribute is slow, so skip it where possible
            layer.training = not layer.training
    try:
        yield
    finally:
        for layer, training in was_training.items():
            if layer.training != training:  # checks every layer, since user code may have switched some too
                layer.training = training


class Modes:
    """Offers one network as a pure `Model` in each of the modes that a learner needs.

    | Method       | Normalisation uses | Dropout | Buffers                                |
    |--------------|--------------------|---------|----------------------------------------|
    | `predicting` | the buffers        | off     | fixed                                  |
    | `inferring`  | the batch          | off     | fixed                                  |
    | `learning`   | the batch          | seeded  | fixed                                  |
    | `tracking`   | the batch          | seeded  | updated as in ordinary training        |
    | `measuring`  | the batch          | off     | set to the statistics of the batch     |

    Each method takes the `buffers` that have changed so far, and uses the network's own for the rest. A layer that the
    user passed in eval mode, such as one of a frozen backbone, stays in eval mode throughout.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        layers = dict(model.network.named_modules())
        batchnorm = torch.nn.modules.batchnorm
        batch_norms = {name: layer for name, layer in layers.items() if isinstance(layer, batchnorm._BatchNorm)}
        self._batch_norms = set(batch_norms.values())
        # BatchNorm and InstanceNorm.
        self._norms = {name: layer for name, layer in layers.items() if isinstance(layer, batchnorm._NormBase)}
        # A BatchNorm without running statistics would take them from the batch to predict, so that a prediction would
        # depend on the other rows. It gets buffers here, which hold the statistics of the last training batch.
        self._untracked_norms = {name: layer for name, layer in batch_norms.items() if layer.running_mean is None}
        self._training_layers = {layer for layer in layers.values() if layer.training}
        self._training_layers.update(self._untracked_norms.values())
        self._initial_buffers = dict(model.network.named_buffers())
        for name, layer in self._untracked_norms.items():
            self._initial_buffers[_buffer_name(name, "running_mean")] = model.any_weight.new_zeros(layer.num_features)
            self._initial_buffers[_buffer_name(name, "running_var")] = model.any_weight.new_ones(layer.num_features)
        self._modes_differ: bool | None = None

    def differ(self, x: Tensor) -> bool:
        """Return whether training mode differs from eval mode at all. The answer is cached until `compare_again`."""
        if self._modes_differ is None:
            self._modes_differ = self._compare_modes(torch.cat([x[:1], x[-1:]]))
        return self._modes_differ

    def compare_again(self) -> None:
        """Forget that the modes were the same. Modes that have once differed count as different from then on."""
        if not self._modes_differ:
            self._modes_differ = None

    def predicting(self, buffers: Params) -> Model:
        """Return the model with every layer in eval mode."""
        return _ModelInMode(
            self.model, lambda weights, x: self._run(set(), self._initial_buffers | buffers, weights, x)
        )

    def inferring(self, buffers: Params) -> Model:
        """Return the model for the What of a prediction: it normalises a context as in training, with no dropout."""
        norms = self._training_layers & set(self._norms.values())
        return _ModelInMode(self.model, partial(self._run_pure, norms, buffers, 0))

    def learning(self, buffers: Params, seed: int) -> Model:
        """Return the model in training mode. Every call draws its masks from `seed`, and changes no buffer."""
        return _ModelInMode(self.model, partial(self._run_pure, self._training_layers, buffers, seed))

    def tracking(self, buffers: Params, seed: int) -> tuple[Model, Params]:
        """Return a model like `learning`, and a copy of the buffers that its calls update."""
        return self._updating(self._training_layers, self._untracked_norms, buffers, seed)

    def measuring(self, buffers: Params) -> tuple[Model, Params]:
        """Return a model like `inferring`, and a copy of the buffers that gets the statistics of its latest call."""
        training_batch_norms = self._training_layers & self._batch_norms
        measured = {name: layer for name, layer in self._norms.items() if layer in training_batch_norms}
        return self._updating(set(measured.values()), measured, buffers, 0)

    def _compare_modes(self, x: Tensor) -> bool:
        """Return whether training mode draws random numbers, changes a buffer, or gives other outputs on `x`."""
        weights = self.model.initial
        with torch.no_grad():
            eval_output = self.predicting({})(weights, x)
            buffers = self._copy_buffers({})
            with global_generators.seeded(0):
                rng_states = global_generators.states()
                training_output = self._run(self._training_layers, buffers, weights, x)
                drew_random_numbers = global_generators.states() != rng_states
        same_buffers = all(torch.equal(initial, buffers[name]) for name, initial in self._initial_buffers.items())
        if drew_random_numbers or not same_buffers:
            return True
        return not torch.allclose(eval_output, training_output, rtol=1e-3, atol=1e-4, equal_nan=True)

    def _updating(
        self, layers: Set[torch.nn.Module], measured: Mapping[str, torch.nn.Module], buffers: Params, seed: int
    ) -> tuple[Model, Params]:
        """Return a model with `layers` in training mode, and a copy of the buffers that its calls update.

        The BatchNorms in `measured` get the mean and variance of their latest input in place of a running average.
        """
        updated = self._copy_buffers(buffers)
        statistics: Params = {}

        def record_statistics(name: str, layer: object, inputs: tuple[Tensor]) -> None:
            by_channel = inputs[0].transpose(0, 1).flatten(1)
            variance, mean = torch.var_mean(by_channel, 1, correction=0)
            statistics[_buffer_name(name, "running_mean")] = mean
            statistics[_buffer_name(name, "running_var")] = variance

        def forward(weights: Params, x: Tensor) -> Tensor:
            with global_generators.seeded(seed), ExitStack() as hooks:
                if len(x) > 1:
                    for name, layer in measured.items():
                        hooks.enter_context(layer.register_forward_pre_hook(partial(record_statistics, name)))
                output = self._run(self._trainable_on(layers, x), updated, weights, x)
            updated.update(statistics)
            return output

        return _ModelInMode(self.model, forward), updated

    def _run_pure(self, layers: Set[torch.nn.Module], buffers: Params, seed: int, weights: Params, x: Tensor) -> Tensor:
        """Run the network with `layers` in training mode and with seeded masks, leaving `buffers` unchanged."""
        layers = self._trainable_on(layers, x)
        # A norm layer in training mode gets None for its running statistics: with nothing to write, vmap can batch it
        # over samples. Any other layer writes into a copy.
        omitted = {
            _buffer_name(name, statistic)
            for name, layer in self._norms.items()
            if layer in layers
            for statistic in _RUNNING_STATISTICS
        }
        scratch: Any = {
            name: None if name in omitted else buffer.clone()
            for name, buffer in (self._initial_buffers | buffers).items()
        }
        with global_generators.seeded(seed):
            return self._run(layers, scratch, weights, x)

    def _trainable_on(self, layers: Set[torch.nn.Module], x: Tensor) -> Set[torch.nn.Module]:
        """Return those of `layers` that can run in training mode on `x`. A BatchNorm needs at least two rows."""
        return layers if len(x) > 1 else layers - self._batch_norms

    def _copy_buffers(self, buffers: Params) -> Params:
        return {name: buffer.clone() for name, buffer in (self._initial_buffers | buffers).items()}

    def _run(self, layers: Set[torch.nn.Module], buffers: Params, weights: Params, x: Tensor) -> Tensor:
        """Run the network with `layers` in training mode. Whatever it does to its buffers ends up in `buffers`."""
        tensors = buffers | weights
        with in_training(self.model.network, layers):
            output = self.model(tensors, x)
        # A layer may assign a new tensor to a buffer rather than write into it. `functional_call` puts it in `tensors`.
        buffers.update({name: tensors[name] for name in buffers})
        return output


class _ModelInMode(Model):
    """A shallow copy of a model whose calls go to `forward`."""

    def __init__(self, model: Model, forward: Callable[[Params, Tensor], Tensor]) -> None:
        vars(self).update(vars(model))
        self._forward = forward

    def __call__(self, weights: Params, x: Tensor) -> Tensor:
        return self._forward(weights, x)


def _buffer_name(layer: str, buffer: str) -> str:
    return f"{layer}.{buffer}".lstrip(".")


class StatefulMetaModel(MetaModel):
    """The autograd meta model for a network whose modes differ. `at` fixes the buffers and the masks of one step.

    The What draws its masks from `seed`, and the How from `seed + 1`.

    Args:
        base: The meta model whose network, What & How and layout to use.
    """

    def __init__(self, base: MetaModel) -> None:
        super().__init__(base.model, base.what_how, base.layout)
        self.path_log = base.path_log
        self.modes = Modes(base.model)
        self.buffers: Params = {}
        self.seed = 0

    def at(self, buffers: Params, seed: int) -> Self:
        """Return a shallow copy that uses `buffers`, and draws its masks from `seed`."""
        fixed = copy.copy(self)
        fixed.buffers = buffers
        fixed.seed = seed
        fixed.model = self.modes.predicting(buffers)
        return fixed

    def predictor(self, meta: Tensor, context: Batch | None, noise: Params | None = None) -> Predictor:
        """Return the predictor for learning, with both the What and the How in training mode."""
        what_model = self.modes.learning(self.buffers, self.seed)
        how_model = self.modes.learning(self.buffers, self.seed + 1)
        return self._compose(what_model, how_model, meta, context, noise)

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        """Return the predictor for evaluation, in eval mode.

        A task code changes the weights from batch to batch, so running statistics would not fit them. Where there is a
        code, each BatchNorm uses the statistics of the context under the adapted weights instead.
        """
        meta_by_name, code = self._infer(self.inferring_model, meta, context, None)
        if context is None or not code:
            return self.what_how.how(self.model, meta_by_name, code)
        measuring_model, context_statistics = self.modes.measuring(self.buffers)
        with torch.no_grad():
            self.what_how.how(measuring_model, meta_by_name, code)(context.x)
        return self.what_how.how(self.modes.predicting(context_statistics), meta_by_name, code)

    @property
    def inferring_model(self) -> Model:
        """The model that normalises a context as in training, with no dropout."""
        return self.modes.inferring(self.buffers)

    def buffers_after(self, meta: Tensor, context: Batch | None, x: Tensor) -> Params:
        """Return the buffers after one forward pass on `x` in training mode.

        The pass uses the weights that predict, which are those that the How makes from the context.
        """
        how_model, updated = self.modes.tracking(self.buffers, self.seed + 1)
        if updated:
            what_model = self.modes.learning(self.buffers, self.seed)
            with torch.no_grad():
                self._compose(what_model, how_model, meta, context, None)(x)
        return updated
