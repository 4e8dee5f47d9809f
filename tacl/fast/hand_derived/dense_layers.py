"""Layers with their first and second derivatives written out, for K sets of weights at once.

A layer object serves one batch and keeps what its later passes need. With x its input, y its output, d· a gradient
of the loss, and ·_dot a derivative along the direction v in weight space:

    forward:           x → y
    backward:          dy → dx, and writes the weights' gradient g
    tangent:           x_dot → y_dot
    tangent_backward:  dy_dot → dx_dot, and writes g_dot = Hv

The N examples lie innermost: vectors are K × features × N, and images are K × height × width × channels × N.
A pass may overwrite the tensor that it is handed.
"""

from collections.abc import Sequence
from typing import TypeAlias

from tacl.core import Tensor, torch

Weights: TypeAlias = Sequence[Tensor]  # the weight and the bias, or nothing


class Layer:
    """Unless they are overridden, the second-order passes are those of a layer that is linear in x or in w alone."""

    has_weights = False

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        raise NotImplementedError

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        raise NotImplementedError

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return self.forward(v, x_dot)

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        return self.backward(g_dot, dy_dot)


class Dense(Layer):
    """y = Wx + b"""

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.x, self.weight = x, w[0]
        return affine(w, x)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dy = dy
        write_gradient(g, dy, self.x)
        return product(self.weight.mT, dy)

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.x_dot, self.direction = x_dot, v[0]
        return add_product(affine(v, self.x), self.weight, x_dot)

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        write_gradient(g_dot, dy_dot, self.x, (self.dy, self.x_dot))
        return add_product(product(self.weight.mT, dy_dot), self.direction.mT, self.dy)


class FirstDense(Layer):
    """A dense layer on the data, features × N, which all samples share and which needs no gradient."""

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
    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.y = x.relu_()
        return self.y

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        gated: Tensor = torch.ops.aten.threshold_backward.grad_input(dy, self.y, 0, grad_input=dy)
        return gated

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return self.backward(v, x_dot)


class Tanh(Layer):
    """y' = 1 − y², so dx_dot = dy_dot·y' − 2·y·dx·x_dot."""

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        # tanh x = 2σ(2x) − 1, in less than half the time.
        self.y = x.add_(x).sigmoid_().add_(x).sub_(1)
        return self.y

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dx = self._times_slope(dy)
        return self.dx

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.bend = self.dx * x_dot
        return self._times_slope(x_dot)

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        return self._times_slope(dy_dot).addcmul_(self.y, self.bend, value=-2)

    def _times_slope(self, tensor: Tensor) -> Tensor:
        scaled: Tensor = torch.ops.aten.tanh_backward.grad_input(tensor, self.y, grad_input=tensor)
        return scaled


def product(a: Tensor, b: Tensor) -> Tensor:
    # Where a size is 1, as at both ends of a sine network, BLAS is slow or is slow in one order.
    if a.shape[2] == 1:
        return a * b
    return torch.bmm(b.mT, a.mT).mT if b.shape[2] == 1 else torch.bmm(a, b)


def add_product(total: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return total.addcmul_(a, b) if a.shape[2] == 1 else total.baddbmm_(a, b)


def affine(w: Weights, x: Tensor) -> Tensor:
    return product(w[0], x).add_(w[1].unsqueeze(2))


def write_gradient(g: Weights, dy: Tensor, x: Tensor, plus: tuple[Tensor, Tensor] | None = None) -> None:
    """g_W = dy·xᵀ, with the same product of the pair `plus` added, and g_b = Σ dy."""
    in_place = len(dy) == 1  # otherwise the samples' rows of g lie apart, which BLAS is slow to write to
    weight = torch.bmm(dy, x.mT, out=g[0]) if in_place else product(dy, x.mT)
    if plus:
        add_product(weight, plus[0], plus[1].mT)
    if not in_place:
        g[0].copy_(weight)
    torch.sum(dy, 2, out=g[1])
