"""A sequence of hand-written layers with its loss: the gradient, and the Hessian times a vector."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tacl.core import LossName, Reduction, Tensor, autograd_gradient, torch
from tacl.fast.hand_derived.dense_layers import Dense, FirstDense, Layer, ReLU, Tanh, Weights
from tacl.fast.hand_derived.fourier import FourierConv
from tacl.fast.hand_derived.image_layers import Flatten, PairMax, PooledFirstConv, patches
from tacl.model import Batch, Layout, OutputLoss
from tacl.networks import Architecture

# Every pass builds a dense layer for each frequency, and their number grows with the image.
_LARGEST_FOURIER_AREA = 16 * 16


class LaidOutBatch(NamedTuple):
    """A batch in the layers' layout. `weight` is what each example's loss counts for.

    `loss` replaces the ordinary one where no Hessian is needed.
    """

    x: Tensor
    target: Tensor
    weight: float
    loss: OutputLoss | None = None


class Stack:
    def __init__(self, layers: Sequence[Callable[[], Layer]], layout: Layout, loss: LossName) -> None:
        self.layers, self.layout, self.loss = layers, layout, loss
        self.shapes = list(layout.shapes.values())
        self._has_weights = [make().has_weights for make in layers]

    def split(self, w: Tensor) -> list[Weights]:
        """Views of the rows of `w`, for each layer."""
        views = iter(self.layout.unflatten(w).values())
        return [(next(views), next(views)) if has_weights else () for has_weights in self._has_weights]

    def inputs(self, x: Tensor) -> Tensor:
        return patches(x, self.shapes[0][2]) if self.layers[0] is PooledFirstConv else x.flatten(1).T

    def examples(self, batch: Batch, reduction: Reduction = "mean") -> LaidOutBatch:
        if self.loss == "mse":
            target = batch.y.reshape(len(batch.y), -1).T
        else:
            target = batch.x.new_zeros(self.shapes[-1][0], len(batch.y)).scatter_(0, batch.y[None], 1)
        return LaidOutBatch(self.inputs(batch.x), target, 1 / len(batch.y) if reduction == "mean" else 1)

    def predict(self, w: Tensor, x: Tensor) -> Tensor:
        y = self.inputs(x)
        for make, weights in zip(self.layers, self.split(w), strict=True):
            y = make().forward(weights, y)
        return y[0].T.contiguous()


class Pass:
    """The loss at each row of `w`, differentiated. `w` must stay as it is until `hessian_times` has been called."""

    def __init__(self, stack: Stack, w: Tensor, examples: LaidOutBatch, out: Tensor | None = None) -> None:
        self.stack, self.layers = stack, [make() for make in stack.layers]
        y = examples.x
        for layer, weights in zip(self.layers, stack.split(w), strict=True):
            y = layer.forward(weights, y)
        # For both losses dy = scale·(prediction − target).
        self.probabilities = None if stack.loss == "mse" else y.softmax(1)
        self.scale = examples.weight * (2 / y.shape[1] if stack.loss == "mse" else 1)
        if examples.loss:
            dy = autograd_gradient(partial(_summed, examples.loss), y).contiguous()
        else:
            dy = ((y if self.probabilities is None else self.probabilities) - examples.target).mul_(self.scale)
        self.gradient = w.new_empty(w.shape) if out is None else out
        for layer, g in zip(reversed(self.layers), reversed(stack.split(self.gradient)), strict=True):
            dy = layer.backward(g, dy)
        self.dx = dy

    def hessian_times(self, v: Tensor, x_dot: Tensor | None = None, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """How `gradient` and `dx` change along `v`, and along `x_dot` where the input is not data."""
        y_dot = v if x_dot is None else x_dot  # a first layer ignores it
        for layer, direction in zip(self.layers, self.stack.split(v), strict=True):
            y_dot = layer.tangent(direction, y_dot)
        if (p := self.probabilities) is not None:
            y_dot = p * (y_dot - (p * y_dot).sum(1, keepdim=True))
        dy_dot, g_dot = y_dot * self.scale, v.new_empty(v.shape) if out is None else out
        for layer, g in zip(reversed(self.layers), reversed(self.stack.split(g_dot)), strict=True):
            dy_dot = layer.tangent_backward(g, dy_dot)
        return g_dot, dy_dot


def _summed(loss: OutputLoss, y: Tensor) -> Tensor:
    return torch.stack([loss(sample.T) for sample in y]).sum()


def plan(architecture: Architecture, shape: tuple[int, ...]) -> list[Callable[[], Layer]] | None:
    """The layers for inputs of `shape`, or None where the network is not of a form that they cover."""
    if architecture[0] == ["Flatten"]:
        architecture, shape = architecture[1:], (-1,)
    if architecture[-1][0] != "Linear" or architecture[0][0] not in ("Linear", "Conv2d"):
        return None
    layers: list[Callable[[], Layer]] = []
    unpooled = architecture[0][0] == "Conv2d"
    for kind, *arguments in architecture:
        if unpooled and layers and kind not in ("ReLU", "MaxPool2d"):
            return None
        if kind == "Linear" and len(shape) == 1:
            layers.append(Dense if layers else FirstDense)
        elif kind == "Conv2d" and len(shape) == 3 and len(set(arguments[2])) == 1:
            if layers and shape[1] * shape[2] > _LARGEST_FOURIER_AREA:
                return None
            layers.append(FourierConv if layers else PooledFirstConv)
            shape = (arguments[1], *(side - arguments[2][0] + 1 for side in shape[1:]))
        elif kind == "MaxPool2d" and len(shape) == 3 and arguments == [2] and layers[-1] is not Tanh:
            at = len(layers) - (layers[-1] is ReLU)  # pooling first leaves the ReLU a quarter of the work
            layers[at:at] = [] if unpooled else [partial(PairMax, 1), partial(PairMax, 2)]
            unpooled = False
            shape = (shape[0], shape[1] // 2, shape[2] // 2)
        elif kind in ("ReLU", "Tanh") and layers[-1] not in (ReLU, Tanh, Flatten):  # they work in place
            layers.append(ReLU if kind == "ReLU" else Tanh)
        elif kind == "Flatten" and len(shape) == 3:
            layers.append(Flatten)
            shape = (-1,)
        else:
            return None
    return layers
