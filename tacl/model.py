"""A network as a pure function of its weights, and weights as one vector."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch
from tacl.core.losses import LossName, example_losses
from tacl.core.settings import Reduction

Params: TypeAlias = dict[str, Tensor]
Predictor: TypeAlias = Callable[[Tensor], Tensor]
OutputLoss: TypeAlias = Callable[[Tensor], Tensor]  # from the outputs on a batch to one number


class Batch(NamedTuple):
    x: Tensor
    y: Tensor

    def take(self, rows: Tensor | slice) -> Batch:
        return Batch(self.x[rows], self.y[rows])

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        return batches[0] if len(batches) == 1 else cls(*map(torch.cat, zip(*batches, strict=True)))


class Model:
    """A torch module and its loss. The module's own parameters serve as initial values and never change.

    `layers` names the fully connected layers in the order of their use, and says of each whether a BatchNorm takes
    its output. Without it they count in the order of the module's attributes.
    """

    def __init__(self, network: torch.nn.Module, loss: LossName, layers: Mapping[str, bool] | None = None) -> None:
        self.network, self.loss = network, loss
        dense = (name for name, module in network.named_modules() if isinstance(module, torch.nn.Linear))
        self.layers = dict.fromkeys(dense, False) if layers is None else dict(layers)
        self.initial: Params = {name: p.detach() for name, p in network.named_parameters() if p.requires_grad}
        if not self.initial:
            raise InputError("The network has no trainable parameters. Set requires_grad on those to learn.")
        self._ties = _ties(network)
        tables = [m for m in network.modules() if isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag)]
        for table in tables:
            table.sparse = False  # the same gradient, in the form that a flat vector takes
        renormed = {id(table.weight) for table in tables if table.max_norm is not None}
        self._overwritten = [name for name, weight in network.named_parameters() if id(weight) in renormed]

    def __call__(self, weights: Params, x: Tensor) -> Tensor:
        if self._overwritten:
            weights = weights | {name: weights[name].clone() for name in self._overwritten if name in weights}
        # The fused attention kernels have no second derivative.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            output: Tensor = torch.func.functional_call(self.network, self.tied(weights), x.clone(), tie_weights=False)
        return output

    def tied(self, weights: Params) -> Params:
        """With each shared tensor under all its owners. torch's own tying breaks a layer that has two names."""
        return (
            weights | {alias: weights[name] for alias, name in self._ties.items() if name in weights}
            if self._ties
            else weights
        )

    @property
    def any_weight(self) -> Tensor:
        """For its type and device."""
        return next(iter(self.initial.values()))

    def predictor(self, weights: Params) -> Predictor:
        return lambda x: self(weights, x)

    def batch_loss(self, predict: Predictor, batch: Batch, reduction: Reduction = "mean") -> Tensor:
        losses = example_losses(self.loss, predict(batch.x), batch.y)
        return losses.mean() if reduction == "mean" else losses.sum()

    def weights_in(self, meta: Params) -> Params:
        """The entries of `meta` that are the network's own."""
        return {name: meta[name] for name in self.initial if name in meta}

    def dense_layers(self) -> list[tuple[str, str]]:
        """The names of the weight and the bias of each trainable fully connected layer."""
        layers = [(f"{name}.weight".lstrip("."), f"{name}.bias".lstrip(".")) for name in self.layers]
        layers = [layer for layer in layers if set(layer) <= self.initial.keys()]
        if not layers:
            raise InputError("This method needs a trainable torch.nn.Linear layer with a bias. Add one, or use maml.")
        return layers

    def code_bias(self) -> str:
        """Where a task code can enter: the first bias that no BatchNorm would cancel."""
        biases = [bias for _, bias in self.dense_layers()]
        return next((bias for bias in biases if not self.layers[bias.rpartition(".")[0]]), biases[-1])

    def features(self, weights: Params, x: Tensor) -> Tensor:
        """What the last fully connected layer receives."""
        last = self.network.get_submodule(self.dense_layers()[-1][0].rpartition(".")[0])
        received: list[Tensor] = []
        with last.register_forward_pre_hook(lambda _, inputs: received.append(inputs[0])):
            self(weights, x)
        return received[-1]


def _ties(network: torch.nn.Module) -> dict[str, str]:
    first_names: dict[int, str] = {}
    owned = (
        (name, first_names.setdefault(id(tensor), name))
        for prefix, layer in network.named_modules()
        for name, tensor in [*layer.named_parameters(prefix, False, False), *layer.named_buffers(prefix, False, False)]
    )
    return {alias: name for alias, name in owned if alias != name}


class Layout:
    """Where each named tensor lies in a flat vector. Leading dimensions, such as samples, pass through."""

    def __init__(self, params: Mapping[str, Tensor]) -> None:
        self.shapes = {name: tuple(tensor.shape) for name, tensor in params.items()}
        self.sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(self.sizes)

    def flatten(self, params: Mapping[str, Tensor]) -> Tensor:
        return torch.cat([params[name].reshape(-1) for name in self.shapes])

    def unflatten(self, vector: Tensor) -> Params:
        leading = vector.shape[:-1]
        pieces = vector.split_with_sizes(self.sizes, -1)
        return {name: p.view((*leading, *shape)) for (name, shape), p in zip(self.shapes.items(), pieces, strict=True)}
