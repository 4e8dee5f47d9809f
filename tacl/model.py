"""A network as a pure function of its weights, and the types that go with it.

Meta learning evaluates one network at many sets of weights, and differentiates through their updates. So weights live
outside the module: `Model` takes them as a dict of named tensors (`Params`), and `Layout` converts between such a dict
and the flat vector that a rule updates.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch
from tacl.core.losses import LossName, example_losses
from tacl.core.settings import Reduction

Params: TypeAlias = dict[str, Tensor]
"""Tensors by name, like a module's `state_dict()`."""

Predictor: TypeAlias = Callable[[Tensor], Tensor]
"""A function from inputs `[batch, ...]` to outputs `[batch, ...]`."""

OutputLoss: TypeAlias = Callable[[Tensor], Tensor]
"""A function from the outputs on a batch to a scalar loss."""


class Batch(NamedTuple):
    """A batch of labelled examples.

    Attributes:
        x: The inputs, `[batch, ...]`.
        y: The targets: class indices `[batch]` for classification, or values `[batch, outputs]` for regression.

    Examples:
        >>> import torch
        >>> batch = Batch(torch.zeros(4, 3), torch.tensor([0, 1, 2, 3]))
        >>> batch.take(slice(2)).y
        tensor([0, 1])
        >>> Batch.joined([batch, batch]).x.shape
        torch.Size([8, 3])
    """

    x: Tensor
    y: Tensor

    def take(self, rows: Tensor | slice) -> Batch:
        """Return a subset of the examples.

        Args:
            rows: A slice, a tensor of indices, or a boolean mask `[batch]`.
        """
        return Batch(self.x[rows], self.y[rows])

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        """Concatenate batches into one.

        Args:
            batches: At least one batch. A single batch is returned as it is, without a copy.
        """
        if len(batches) == 1:
            return batches[0]
        inputs, targets = zip(*batches, strict=True)
        return cls(torch.cat(inputs), torch.cat(targets))


class Model:
    """A torch module and its loss, called as a pure function: `model(weights, x)`.

    The module's own parameters serve as initial values and never change.

    Args:
        network: The module. Only its parameters with `requires_grad` are learned.
        loss: `"mse"` or `"cross_entropy"`.
        layers: The names of the `Linear` layers in the order in which `forward` calls them, each mapped to whether its
            output goes into a BatchNorm. The default is the order of the module's attributes, with no BatchNorm.

    Attributes:
        initial: The trainable parameters by name, detached. They share memory with the module's.

    Raises:
        InputError: If the network has no trainable parameters.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 1), "mse")
        >>> list(model.initial)
        ['weight', 'bias']
        >>> weights = {"weight": torch.ones(1, 3), "bias": torch.zeros(1)}
        >>> batch = Batch(x=torch.ones(1, 3), y=torch.ones(1, 1))
        >>> model(weights, batch.x)
        tensor([[3.]])
        >>> model.batch_loss(model.predictor(weights), batch)
        tensor(4.)
    """

    def __init__(self, network: torch.nn.Module, loss: LossName, layers: Mapping[str, bool] | None = None) -> None:
        self.network = network
        self.loss = loss
        if layers is None:
            layers = {name: False for name, module in network.named_modules() if isinstance(module, torch.nn.Linear)}
        self.layers = dict(layers)
        self.initial: Params = {name: p.detach() for name, p in network.named_parameters() if p.requires_grad}
        if not self.initial:
            raise InputError("The network has no trainable parameters. Set requires_grad on those to learn.")
        self._aliases = _shared_tensor_aliases(network)
        self._is_recurrent = any(isinstance(layer, torch.nn.RNNBase) for layer in network.modules())

        embeddings = [m for m in network.modules() if isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag)]
        for embedding in embeddings:
            embedding.sparse = False  # the same gradient, but dense, so that it fits into a flat vector
        # An embedding with `max_norm` rescales its weight in place, so each call must get a copy of it.
        rescaled = {id(embedding.weight) for embedding in embeddings if embedding.max_norm is not None}
        self._modified_in_place = [name for name, weight in network.named_parameters() if id(weight) in rescaled]

    def __call__(self, weights: Params, x: Tensor) -> Tensor:
        """Run the network with the given weights. Neither argument is modified.

        Args:
            weights: Tensors to use in place of the module's parameters and buffers of the same names. The module's own
                are used for any that are left out.
            x: The inputs, `[batch, ...]`.

        Returns:
            The outputs, `[batch, ...]`, differentiable in `weights`. Of an output that has `logits`, only those.
        """
        if self._modified_in_place:
            weights = weights | {name: weights[name].clone() for name in self._modified_in_place if name in weights}
        with _twice_differentiable_kernels(self._is_recurrent):
            output = torch.func.functional_call(self.network, self.tied(weights), x.clone(), tie_weights=False)
        return _logits_of(output)

    def tied(self, weights: Params) -> Params:
        """Return `weights` with each tensor that several layers share listed under every one of those layers.

        This replaces the `tie_weights` of `functional_call`, which breaks a layer that is registered under two names.

        Args:
            weights: Tensors by name, with each shared one under its first name, as in `initial`.
        """
        if not self._aliases:
            return weights
        return weights | {alias: weights[name] for alias, name in self._aliases.items() if name in weights}

    @property
    def any_weight(self) -> Tensor:
        """One of the initial weights, from which new tensors can take their dtype and device."""
        return next(iter(self.initial.values()))

    def predictor(self, weights: Params) -> Predictor:
        """Return the function `x -> self(weights, x)`.

        Args:
            weights: The network's weights by name.
        """
        return lambda x: self(weights, x)

    def batch_loss(self, predict: Predictor, batch: Batch, reduction: Reduction = "mean") -> Tensor:
        """Return the loss of a predictor on a batch, as a scalar tensor.

        Args:
            predict: The function that maps `batch.x` to outputs.
            batch: The examples.
            reduction: `"mean"` or `"sum"` over the examples. An example's MSE is always the mean over its outputs.
        """
        losses = example_losses(self.loss, predict(batch.x), batch.y)
        return losses.mean() if reduction == "mean" else losses.sum()

    def weights_in(self, meta: Params) -> Params:
        """Return the entries of `meta` that are weights of the network.

        Args:
            meta: Meta parameters by name, which may include others, such as those of an encoder.
        """
        return {name: meta[name] for name in self.initial if name in meta}

    def dense_layers(self) -> list[tuple[str, str]]:
        """Return the names `(weight, bias)` of each `Linear` layer that has both trainable, in the order of `layers`.

        Raises:
            InputError: If there is no such layer.
        """
        names = [(f"{layer}.weight".lstrip("."), f"{layer}.bias".lstrip(".")) for layer in self.layers]
        trainable = [(weight, bias) for weight, bias in names if weight in self.initial and bias in self.initial]
        if not trainable:
            raise InputError("This method needs a trainable torch.nn.Linear layer with a bias. Add one, or use maml.")
        return trainable

    def code_bias(self) -> str:
        """Return the name of the bias through which a task code can enter the network.

        That is the first bias in `dense_layers` that no BatchNorm follows, since a BatchNorm would subtract the code
        again. If a BatchNorm follows each of them, it is the last.
        """
        biases = [bias for _, bias in self.dense_layers()]
        for bias in biases:
            feeds_batch_norm = self.layers[_layer_name(bias)]
            if not feeds_batch_norm:
                return bias
        return biases[-1]

    def features(self, weights: Params, x: Tensor) -> Tensor:
        """Return the input of the last layer in `dense_layers`, `[batch, features]`.

        Args:
            weights: The network's weights by name.
            x: The network's inputs, `[batch, ...]`.
        """
        last_weight, _ = self.dense_layers()[-1]
        last_layer = self.network.get_submodule(_layer_name(last_weight))
        layer_inputs: list[Tensor] = []
        with last_layer.register_forward_pre_hook(lambda _, inputs: layer_inputs.append(inputs[0])):
            self(weights, x)
        return layer_inputs[-1]


@contextmanager
def _twice_differentiable_kernels(is_recurrent: bool) -> Iterator[None]:
    """Switch off what has no second derivative: fused attention, `torch.compile`, and cuDNN's recurrent layers."""
    with ExitStack() as stack:
        stack.enter_context(torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH))
        if "torch._dynamo" in sys.modules:  # It is slow to import, and without it nothing has been compiled.
            with suppress(RuntimeError):  # The caller's own `torch.compile` is running, and decides.
                stack.enter_context(torch.compiler.set_stance("force_eager"))
        if is_recurrent:
            # `cudnn.flags` would reset TF32 and the other settings too.
            stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
            torch.backends.cudnn.enabled = False
        yield


def _logits_of(output: Any) -> Tensor:
    """Return a network's output if it is a tensor, or else its `logits`, as of a Hugging Face model."""
    if torch.is_tensor(output):
        return output
    logits = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", None)
    if not torch.is_tensor(logits):
        raise InputError(
            f"The network returns a {type(output).__name__} with no `logits`. Wrap it in a module that returns one "
            "tensor, in training mode too."
        )
    return logits


def _layer_name(parameter_name: str) -> str:
    return parameter_name.rpartition(".")[0]


def _shared_tensor_aliases(network: torch.nn.Module) -> dict[str, str]:
    """Map each further name of a shared parameter or buffer to its first name."""
    first_names: dict[int, str] = {}
    aliases: dict[str, str] = {}
    for prefix, layer in network.named_modules():
        parameters = layer.named_parameters(prefix, recurse=False, remove_duplicate=False)
        buffers = layer.named_buffers(prefix, recurse=False, remove_duplicate=False)
        for name, tensor in [*parameters, *buffers]:
            first_name = first_names.setdefault(id(tensor), name)
            if name != first_name:
                aliases[name] = first_name
    return aliases


class Layout:
    """Converts between named tensors and one flat vector.

    Args:
        params: Tensors that define the names, the shapes and the order. Their values are not used.

    Attributes:
        shapes: The shape of each tensor, by name.
        sizes: The number of elements of each tensor, in order.
        size: The length of the vector.

    Examples:
        >>> import torch
        >>> params = {"weight": torch.ones(2, 3), "bias": torch.zeros(2)}
        >>> layout = Layout(params)
        >>> layout.flatten(params)
        tensor([1., 1., 1., 1., 1., 1., 0., 0.])
        >>> layout.unflatten(torch.zeros(10, layout.size))["weight"].shape
        torch.Size([10, 2, 3])
    """

    def __init__(self, params: Mapping[str, Tensor]) -> None:
        self.shapes = {name: tuple(tensor.shape) for name, tensor in params.items()}
        self.sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(self.sizes)

    def flatten(self, params: Mapping[str, Tensor]) -> Tensor:
        """Concatenate named tensors into a new vector, `[size]`.

        Args:
            params: A tensor for each name in `shapes`, in any order.
        """
        return torch.cat([params[name].reshape(-1) for name in self.shapes])

    def unflatten(self, vector: Tensor) -> Params:
        """Split a vector into named tensors, which are views of it.

        Args:
            vector: `[..., size]`. Leading dimensions, such as one for samples, become those of every tensor.
        """
        leading = vector.shape[:-1]
        pieces = vector.split_with_sizes(self.sizes, -1)
        return {name: p.view((*leading, *shape)) for (name, shape), p in zip(self.shapes.items(), pieces, strict=True)}
