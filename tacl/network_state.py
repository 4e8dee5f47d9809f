"""Networks that act differently while they learn, as with BatchNorm and dropout, as pure functions all the same.

Buffers are explicit state, and masks follow from a seed. Within one meta gradient both are fixed.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

from tacl.core.lazy import Tensor, torch
from tacl.meta_model import MetaModel
from tacl.model import Batch, Model, Params, Predictor
from tacl.randomness import seeded_torch

_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


@contextmanager
def in_training(network: torch.nn.Module, layers: Set[torch.nn.Module] = frozenset()) -> Iterator[None]:
    """Only `layers` are in training mode meanwhile."""
    before = {layer: layer.training for layer in network.modules()}
    for layer in before:
        if layer.training != (layer in layers):  # a module's attributes are slow to set
            layer.training = not layer.training
    try:
        yield
    finally:
        for layer, was_training in before.items():
            if layer.training != was_training:  # a user's code may have switched it too
                layer.training = was_training


class Modes:
    """The ways to call one network. A layer that came in eval mode, such as a frozen backbone's, stays in it."""

    def __init__(self, model: Model) -> None:
        self.model, layers, batchnorm = model, dict(model.network.named_modules()), torch.nn.modules.batchnorm
        batch_norms = {name: layer for name, layer in layers.items() if isinstance(layer, batchnorm._BatchNorm)}
        self._batch_norms = set(batch_norms.values())
        # These keep no statistics, and would take them from the rows to predict. They get the last batch's.
        self._untracked = {name: layer for name, layer in batch_norms.items() if layer.running_mean is None}
        self._training = {layer for layer in layers.values() if layer.training} | set(self._untracked.values())
        self._norms = {name: layer for name, layer in layers.items() if isinstance(layer, batchnorm._NormBase)}
        self._initial = dict(model.network.named_buffers())
        for name, layer in self._untracked.items():
            ones = model.any_weight.new_ones(layer.num_features)
            self._initial |= {_joined(name, "running_mean"): 0 * ones, _joined(name, "running_var"): ones}
        self._differ: bool | None = None

    def differ(self, x: Tensor) -> bool:
        """Whether learning differs from predicting at all. The first inputs settle that."""
        if self._differ is None:
            rows, before = torch.cat([x[:1], x[-1:]]), self._initial
            with torch.no_grad():
                predicted, after = self.predicting({})(self.model.initial, rows), self._copies({})
                with seeded_torch(0, x.device) as rng:
                    unused = rng.get_state()
                    learning = self._call(self._training, after, self.model.initial, rows)
                    drew = not torch.equal(unused, rng.get_state())
            same = all(torch.equal(before[name], after[name]) for name in before)
            self._differ = drew or not same or not torch.allclose(predicted, learning, 1e-3, 1e-4, equal_nan=True)
        return self._differ

    def predicting(self, buffers: Params) -> Model:
        return _InMode(self.model, lambda weights, x: self._call(set(), self._initial | buffers, weights, x))

    def inferring(self, buffers: Params) -> Model:
        """For a What that serves a prediction: a context is normalised as in learning, and nothing is dropped."""
        return _InMode(self.model, partial(self._fixed, self._training & set(self._norms.values()), buffers, 0))

    def learning(self, buffers: Params, seed: int) -> Model:
        return _InMode(self.model, partial(self._fixed, self._training, buffers, seed))

    def tracking(self, buffers: Params, seed: int) -> tuple[Model, Params]:
        """As `learning`, with the copies of `buffers` that its calls update."""
        return self._noting(self._training, self._untracked, buffers, seed)

    def measuring(self, buffers: Params) -> tuple[Model, Params]:
        """As `inferring`, with copies of `buffers` in which each BatchNorm gets the statistics of its call alone."""
        learning = {name: layer for name, layer in self._norms.items() if layer in self._training & self._batch_norms}
        return self._noting(set(learning.values()), learning, buffers, 0)

    def _noting(
        self, layers: Set[torch.nn.Module], noted: Mapping[str, torch.nn.Module], buffers: Params, seed: int
    ) -> tuple[Model, Params]:
        updated, latest = self._copies(buffers), Params()

        def note_statistics(name: str, _: object, inputs: tuple[Tensor]) -> None:
            variance, mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), 1, correction=0)
            latest.update({_joined(name, "running_mean"): mean, _joined(name, "running_var"): variance})

        def call(weights: Params, x: Tensor) -> Tensor:
            with seeded_torch(seed, x.device), ExitStack() as hooks:
                for name, layer in noted.items() if len(x) > 1 else ():
                    hooks.enter_context(layer.register_forward_pre_hook(partial(note_statistics, name)))
                output = self._call(self._able(layers, x), updated, weights, x)
            updated.update(latest)
            return output

        return _InMode(self.model, call), updated

    def _fixed(self, layers: Set[torch.nn.Module], buffers: Params, seed: int, weights: Params, x: Tensor) -> Tensor:
        layers = self._able(layers, x)
        # With no statistics to write, a norm layer can be batched over samples. Any other writes into a copy.
        unused = {_joined(name, key) for name, layer in self._norms.items() if layer in layers for key in _STATISTICS}
        given: Any = {name: None if name in unused else t.clone() for name, t in (self._initial | buffers).items()}
        with seeded_torch(seed, x.device):
            return self._call(layers, given, weights, x)

    def _able(self, layers: Set[torch.nn.Module], x: Tensor) -> Set[torch.nn.Module]:
        return layers if len(x) > 1 else layers - self._batch_norms  # one row has no statistics of its own

    def _copies(self, buffers: Params) -> Params:
        return {name: tensor.clone() for name, tensor in (self._initial | buffers).items()}

    def _call(self, layers: Set[torch.nn.Module], buffers: Params, weights: Params, x: Tensor) -> Tensor:
        with in_training(self.model.network, layers):
            output = self.model(given := buffers | weights, x)
        buffers.update({name: given[name] for name in buffers})  # a layer may assign a buffer, not write into it
        return output


class _InMode(Model):
    def __init__(self, model: Model, call: Callable[[Params, Tensor], Tensor]) -> None:
        vars(self).update(vars(model), call=call)

    def __call__(self, weights: Params, x: Tensor) -> Tensor:
        output: Tensor = vars(self)["call"](weights, x)
        return output


def _joined(layer: str, key: str) -> str:
    return f"{layer}.{key}".lstrip(".")


class StatefulMetaModel(MetaModel):
    """The definition for such a network, at one step's buffers and masks."""

    def __init__(self, defined: MetaModel) -> None:
        super().__init__(defined.model, defined.what_how, defined.layout)
        self.modes, self.buffers, self.seed = Modes(defined.model), Params(), 0

    def at(self, buffers: Params, seed: int) -> Self:
        now = copy.copy(self)
        now.buffers, now.seed, now.model = buffers, seed, self.modes.predicting(buffers)
        return now

    def predictor(self, meta: Tensor, context: Batch | None, noise: Params | None = None) -> Predictor:
        of_what, of_how = (self.modes.learning(self.buffers, self.seed + part) for part in (0, 1))
        return self._composed(of_what, of_how, meta, context, noise)

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        """A code changes the weights from batch to batch, so statistics that fit them must come from its context."""
        named, code = self._inferred(self.modes.inferring(self.buffers), meta, context, None)
        if context is None or not code:
            return self.what_how.how(self.model, named, code)
        of_context, measured = self.modes.measuring(self.buffers)
        with torch.no_grad():
            self.what_how.how(of_context, named, code)(context.x)
        return self.what_how.how(self.modes.predicting(measured), named, code)

    def buffers_after(self, meta: Tensor, context: Batch | None, x: Tensor) -> Params:
        """Running statistics are those of the weights that predict: the ones that How makes from the context."""
        of_how, updated = self.modes.tracking(self.buffers, self.seed + 1)
        with torch.no_grad():
            if updated:
                self._composed(self.modes.learning(self.buffers, self.seed), of_how, meta, context, None)(x)
        return updated
