"""A whole network of hand-derived layers: its prediction, its loss's gradient, and Hessian-vector products.

`plan_layers` translates an architecture into layers. A `LayerStack` holds that plan, and has no state of its own.
A `GradientPass` runs the stack on one batch, and keeps the activations for a later Hessian-vector product.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from tacl.core import LossName, Reduction, Tensor, autograd_gradient, torch
from tacl.fast.hand_derived.dense_layers import Dense, FirstDense, Layer, ReLU, Tanh, Weights
from tacl.fast.hand_derived.fourier import FourierConv
from tacl.fast.hand_derived.image_layers import Flatten, PairMax, PooledFirstConv, extract_patches
from tacl.model import Batch, Layout, OutputLoss
from tacl.networks import Architecture

LayerFactory: TypeAlias = Callable[[], Layer]  # a layer serves one batch, so each pass creates its own

# Every pass of a `FourierConv` builds a dense layer for each frequency, and their number grows with the image.
_MAX_FOURIER_PIXELS = 16 * 16


class PreparedBatch(NamedTuple):
    """A batch in the layout that the layers use.

    Attributes:
        x: The first layer's input: [features, N], or the patches of a convolution.
        target: [outputs, N]. Class labels are one-hot.
        example_weight: The factor on each example's loss: 1/N for the mean, and 1 for the sum.
        custom_loss: Replaces the network's own loss. It supports gradients, but not Hessian-vector products.
    """

    x: Tensor
    target: Tensor
    example_weight: float
    custom_loss: OutputLoss | None = None


class LayerStack:
    """A sequential network of hand-derived layers, with its loss and the layout of its flat weights."""

    def __init__(self, layer_factories: Sequence[LayerFactory], layout: Layout, loss: LossName) -> None:
        self.layer_factories = layer_factories
        self.layout = layout
        self.loss = loss
        self._shapes = list(layout.shapes.values())
        self._has_weights = [make_layer().has_weights for make_layer in layer_factories]

    def split(self, w: Tensor) -> list[Weights]:
        """Split `w` [K, P] into views of each layer's weight and bias. A layer without weights gets ()."""
        views = iter(self.layout.unflatten(w).values())
        return [(next(views), next(views)) if has_weights else () for has_weights in self._has_weights]

    def prepare(self, batch: Batch, reduction: Reduction = "mean") -> PreparedBatch:
        """Convert `batch` from torch's layout, where the examples are the first axis, to that of the layers."""
        examples = len(batch.y)
        if self.loss == "mse":
            target = batch.y.reshape(examples, -1).T
        else:
            classes = self._shapes[-1][0]
            target = batch.x.new_zeros(classes, examples).scatter_(0, batch.y[None], 1)
        example_weight = 1 / examples if reduction == "mean" else 1
        return PreparedBatch(self._prepare_inputs(batch.x), target, example_weight)

    def predict(self, w: Tensor, x: Tensor) -> Tensor:
        """Return the outputs [N, outputs] for a single set of weights `w` [1, P] and the inputs `x` [N, ...]."""
        y = self._prepare_inputs(x)
        for make_layer, weights in zip(self.layer_factories, self.split(w), strict=True):
            y = make_layer().forward(weights, y)
        return y[0].T.contiguous()

    def _prepare_inputs(self, x: Tensor) -> Tensor:
        if self.layer_factories[0] is PooledFirstConv:
            return extract_patches(x, kernel_size=self._shapes[0][2])
        return x.flatten(1).T


class GradientPass:
    """One forward and backward pass over a batch, for K sets of weights. The constructor runs both.

    Args:
        stack: The network.
        w: The weights, [K, P]. They are not copied, and must not change before `hessian_vector_product` is called.
        batch: The examples.
        out: Where to write the gradient. By default it is a new tensor.

    Attributes:
        gradient: The gradient g of the loss with respect to the weights, [K, P].
        dx: The gradient with respect to the input. It is meaningful only if the stack starts with a hidden layer.
    """

    def __init__(self, stack: LayerStack, w: Tensor, batch: PreparedBatch, out: Tensor | None = None) -> None:
        self.stack = stack
        self.layers = [make_layer() for make_layer in stack.layer_factories]
        y = batch.x
        for layer, weights in zip(self.layers, stack.split(w), strict=True):
            y = layer.forward(weights, y)

        # For both losses, dy = scale·(prediction − target).
        self.probabilities: Tensor | None = None
        if stack.loss == "mse":
            prediction = y
            self.scale = batch.example_weight * (2 / y.shape[1])
        else:
            prediction = self.probabilities = y.softmax(1)
            self.scale = batch.example_weight
        if batch.custom_loss:
            dy = autograd_gradient(partial(_sum_over_samples, batch.custom_loss), y).contiguous()
        else:
            dy = (prediction - batch.target).mul_(self.scale)

        self.gradient = w.new_empty(w.shape) if out is None else out
        for layer, g in zip(reversed(self.layers), reversed(stack.split(self.gradient)), strict=True):
            dy = layer.backward(g, dy)
        self.dx = dy

    def hessian_vector_product(
        self, v: Tensor, x_dot: Tensor | None = None, out: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the derivatives of `gradient` and of `dx` along a direction. Without `x_dot`, the first is Hv.

        Args:
            v: The direction of the weights, [K, P].
            x_dot: The direction of the input, if the stack starts with a hidden layer.
            out: Where to write the first result. By default it is a new tensor.
        """
        y_dot = v if x_dot is None else x_dot  # `v` is a placeholder: a layer on the data ignores its x_dot
        for layer, direction in zip(self.layers, self.stack.split(v), strict=True):
            y_dot = layer.tangent(direction, y_dot)

        p = self.probabilities
        if p is not None:
            y_dot = p * (y_dot - (p * y_dot).sum(1, keepdim=True))  # the Jacobian of the softmax, times y_dot
        dy_dot = y_dot * self.scale

        g_dot = v.new_empty(v.shape) if out is None else out
        for layer, g in zip(reversed(self.layers), reversed(self.stack.split(g_dot)), strict=True):
            dy_dot = layer.tangent_backward(g, dy_dot)
        return g_dot, dy_dot


def _sum_over_samples(loss: OutputLoss, y: Tensor) -> Tensor:
    """Return the sum of `loss` over the samples of `y` [K, outputs, N]. Its gradient is each sample's own."""
    return torch.stack([loss(sample.T) for sample in y]).sum()


def plan_layers(architecture: Architecture, shape: tuple[int, ...]) -> list[LayerFactory] | None:
    """Return the hand-derived layers that compute `architecture`, or None if they don't support it.

    Args:
        architecture: The network's layers, each as its torch class name followed by its arguments.
        shape: The shape of one input: (features,) or (channels, height, width).
    """
    flat_shape = (-1,)  # the length of a vector is never needed
    if architecture[0] == ["Flatten"]:
        architecture = architecture[1:]
        shape = flat_shape
    if architecture[-1][0] != "Linear" or architecture[0][0] not in ("Linear", "Conv2d"):
        return None

    layers: list[LayerFactory] = []
    # `PooledFirstConv` includes its pool, so only a ReLU may come between the first convolution and a pool.
    expects_first_pool = architecture[0][0] == "Conv2d"
    for kind, *arguments in architecture:
        is_first = not layers
        is_image = len(shape) == 3
        if expects_first_pool and not is_first and kind not in ("ReLU", "MaxPool2d"):
            return None
        if kind == "Linear" and len(shape) == 1:
            layers.append(FirstDense if is_first else Dense)
        elif kind == "Conv2d" and is_image:
            _, height, width = shape
            _, out_channels, kernel_shape = arguments
            is_square = len(set(kernel_shape)) == 1
            if not is_square or (not is_first and height * width > _MAX_FOURIER_PIXELS):
                return None
            layers.append(PooledFirstConv if is_first else FourierConv)
            shape = (out_channels, height - kernel_shape[0] + 1, width - kernel_shape[0] + 1)
        elif kind == "MaxPool2d" and is_image and arguments == [2] and layers[-1] is not Tanh:
            if not expects_first_pool:
                # Pooling before a ReLU gives the same result, and leaves the ReLU a quarter of the work.
                position = len(layers) - 1 if layers[-1] is ReLU else len(layers)
                layers[position:position] = [partial(PairMax, 1), partial(PairMax, 2)]
            expects_first_pool = False
            shape = (shape[0], shape[1] // 2, shape[2] // 2)
        elif kind in ("ReLU", "Tanh"):
            if layers[-1] in (ReLU, Tanh, Flatten):
                return None  # activations work in place, and could overwrite an output that an earlier one has saved
            layers.append(ReLU if kind == "ReLU" else Tanh)
        elif kind == "Flatten" and is_image:
            layers.append(Flatten)
            shape = flat_shape
        else:
            return None
    return layers
