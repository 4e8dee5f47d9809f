"""The interface of a hand-derived layer, and the dense layers and activations.

A layer handles K sets of weights at once, and has four passes. The first two give the gradient g. The other two are
their derivatives along a direction v in weight space, and give the Hessian-vector product Hv (forward-over-reverse
differentiation, also known as Pearlmutter's R-operator):

    forward:           x → y
    backward:          dy → dx, and writes the weights' gradient g
    tangent:           x_dot → y_dot
    tangent_backward:  dy_dot → dx_dot, and writes g_dot = Hv

Here x is the layer's input and y its output. The prefix d marks a gradient of the loss, as in dy = ∂loss/∂y, and the
suffix _dot marks a derivative along v.

Unlike in torch, the N examples are the last axis: vectors are [K, features, N], and images are
[K, height, width, channels, N].
"""

from collections.abc import Sequence
from typing import TypeAlias

from tacl.core import Tensor, torch

# A layer's weight [K, outputs, inputs, ...] and bias [K, outputs], or nothing for a layer without weights.
# The gradients `g` and `g_dot` and the direction `v` have the same form.
Weights: TypeAlias = Sequence[Tensor]


class Layer:
    """A layer with explicit first and second derivatives.

    An instance serves one batch. Its passes run in the order below, and each saves what the later ones need.
    A pass may overwrite the tensor that it receives.

    The default second-order passes suit a layer that is linear in x alone, or in its weights alone.
    """

    has_weights = False

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        """Return the output y for the weights `w` and the input `x`."""
        raise NotImplementedError

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        """Write the weights' gradient into `g`, and return the input's gradient dx."""
        raise NotImplementedError

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        """Return y_dot: how the output changes as the weights move along `v` and the input along `x_dot`."""
        return self.forward(v, x_dot)

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        """Write this layer's part of Hv into `g_dot`, and return dx_dot."""
        return self.backward(g_dot, dy_dot)


class Dense(Layer):
    """A fully connected layer, y = Wx + b. With (V, c) the direction of (W, b):

    y_dot  = V·x + c + W·x_dot
    dx_dot = Wᵀ·dy_dot + Vᵀ·dy
    g_dot  = dy_dot·xᵀ + dy·x_dotᵀ for W, and Σ dy_dot for b
    """

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.x = x
        self.weight = w[0]
        return affine(w, x)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dy = dy
        write_gradient(g, dy, self.x)
        return matmul(self.weight.mT, dy)

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.x_dot = x_dot
        self.direction = v[0]
        return add_matmul_(affine(v, self.x), self.weight, x_dot)

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        write_gradient(g_dot, dy_dot, self.x, extra_term=(self.dy, self.x_dot))
        return add_matmul_(matmul(self.weight.mT, dy_dot), self.direction.mT, self.dy)


class FirstDense(Layer):
    """A fully connected layer whose input is the data, [features, N], which all samples share.

    The data is constant and needs no gradient, so `tangent` ignores x_dot, and `backward` returns dy as a placeholder.
    """

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.x = x.expand(len(w[0]), -1, -1)
        return affine(w, self.x)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        write_gradient(g, dy, self.x)
        return dy

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return affine(v, self.x)


class ReLU(Layer):
    """y = max(x, 0), in place. Each of the other passes zeroes its argument where y is 0."""

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.y = x.relu_()
        return self.y

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        dx: Tensor = torch.ops.aten.threshold_backward.grad_input(dy, self.y, 0, grad_input=dy)
        return dx

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return self.backward(v, x_dot)


class Tanh(Layer):
    """y = tanh x, in place. Its derivative is y' = 1 − y², so dx_dot = dy_dot·y' − 2·y·dx·x_dot."""

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        # tanh x = 2σ(2x) − 1, which takes less than half the time of torch's tanh.
        self.y = x.add_(x).sigmoid_().add_(x).sub_(1)
        return self.y

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dx = self._times_derivative_(dy)
        return self.dx

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.dx_times_x_dot = self.dx * x_dot
        return self._times_derivative_(x_dot)

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        return self._times_derivative_(dy_dot).addcmul_(self.y, self.dx_times_x_dot, value=-2)

    def _times_derivative_(self, tensor: Tensor) -> Tensor:
        """Multiply `tensor` by y' in place, and return it."""
        scaled: Tensor = torch.ops.aten.tanh_backward.grad_input(tensor, self.y, grad_input=tensor)
        return scaled


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """Return the batched matrix product of `a` [K, rows, inner] and `b` [K, inner, columns].

    Sizes of 1, as at both ends of the sine network, are special cases: BLAS is slow if `inner` is 1, and if `columns`
    is 1 it is fast only on the transposed product.
    """
    if a.shape[2] == 1:
        return a * b
    if b.shape[2] == 1:
        return torch.bmm(b.mT, a.mT).mT
    return torch.bmm(a, b)


def add_matmul_(total: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Add the batched matrix product of `a` and `b` to `total` in place, and return `total`."""
    if a.shape[2] == 1:
        return total.addcmul_(a, b)
    return total.baddbmm_(a, b)


def affine(w: Weights, x: Tensor) -> Tensor:
    """Return Wx + b, [K, outputs, N], for `w` = (W, b) and `x` [K, inputs, N]."""
    return matmul(w[0], x).add_(w[1].unsqueeze(2))


def write_gradient(g: Weights, dy: Tensor, x: Tensor, extra_term: tuple[Tensor, Tensor] | None = None) -> None:
    """Write a dense layer's gradient into `g`: dy·xᵀ for the weight, and the sum of dy over examples for the bias.

    If `extra_term` is a pair (a, b), then a·bᵀ is added to the weight's gradient, but nothing to the bias's.
    """
    # With several samples `g[0]` is not contiguous, and BLAS is slow to write to it.
    in_place = len(dy) == 1
    weight_gradient = torch.bmm(dy, x.mT, out=g[0]) if in_place else matmul(dy, x.mT)
    if extra_term:
        add_matmul_(weight_gradient, extra_term[0], extra_term[1].mT)
    if not in_place:
        g[0].copy_(weight_gradient)
    torch.sum(dy, 2, out=g[1])
