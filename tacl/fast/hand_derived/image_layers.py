"""The first convolution, pooling and flattening, over K × height × width × channels × N."""

from __future__ import annotations

from collections.abc import Callable

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.dense_layers import Layer, Weights

_STRIP_FLOATS = 100_000


def patches(images: Tensor, kernel: int) -> Tensor:
    """Return what each output of a convolution sees: height × (kernel row, channel, kernel column) × width × N.

    Only the shifts along a row are copied. The patches of successive rows overlap in memory, and so stay in cache.
    """
    shifted = images.permute(2, 1, 3, 0).contiguous().unfold(2, kernel, 1).permute(0, 1, 4, 2, 3).contiguous()
    row_size = images.shape[1] * kernel
    return shifted.flatten(0, 2).unfold(0, kernel * row_size, row_size).permute(0, 3, 1, 2)


class PooledFirstConv(Layer):
    """A convolution of the data's `patches` and its 2×2 max pool, in strips that stay in cache between the two.

    The bias is added after the pool, where there is a quarter as much to add it to.
    """

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        rows = 2 * max(1, _STRIP_FLOATS // (2 * w[1].numel() * x.shape[2] * x.shape[3]))
        rows = rows if x.is_cpu else len(x)
        self.strips = [(strip, PairMax(0), PairMax(2)) for strip in x[: len(x) // 2 * 2].split(rows)]
        return self._convolve(w, PairMax.forward)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        samples, outputs, inputs, kernel, _ = g[0].shape
        pieces = dy.permute(1, 0, 3, 2, 4).flatten(1, 2).split([len(strip) // 2 for strip, _, _ in self.strips])
        total = dy.new_zeros(samples * outputs, inputs * kernel**2)
        for (strip, down, across), piece in zip(self.strips, pieces, strict=True):
            dz = down.backward((), across.backward((), piece))
            total += torch.bmm(dz.flatten(2), strip.flatten(2).mT).sum(0)
        g[0].copy_(total.view(samples, outputs, kernel, inputs, kernel).transpose(2, 3))
        g[1].copy_(sum_for_each_channel(dy))
        return dy

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return self._convolve(v, PairMax.tangent)

    def _convolve(self, w: Weights, pool: Callable[[PairMax, Weights, Tensor], Tensor]) -> Tensor:
        filters = w[0].transpose(2, 3).flatten(2).flatten(0, 1)  # of all samples
        pooled = []
        for strip, down, across in self.strips:
            z = torch.bmm(filters.expand(len(strip), -1, -1), strip.flatten(2)).unflatten(2, strip.shape[2:])
            y = pool(across, (), pool(down, (), z)).unflatten(1, w[1].shape).add_(w[1][:, :, None, None])
            pooled.append(y.permute(1, 0, 3, 2, 4))
        return torch.cat(pooled, 1).contiguous()


def sum_for_each_channel(images: Tensor) -> Tensor:
    return images.flatten(1, 2).sum(1).sum(2)


class PairMax(Layer):
    """The larger of each two neighbours along one axis. Two of these are a 2×2 max pool."""

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.shape = x.shape
        first, second = self._pairs(x)
        self.second_wins = torch.sub(second, first).gt_(0)  # as floats: kernels on booleans are not vectorised
        return torch.maximum(first, second)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        dx = dy.new_zeros(self.shape) if self.shape[self.axis] % 2 else dy.new_empty(self.shape)
        first, second = self._pairs(dx)
        torch.sub(dy, torch.mul(dy, self.second_wins, out=second), out=first)
        return dx

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return torch.lerp(*self._pairs(x_dot), self.second_wins)

    def _pairs(self, x: Tensor) -> tuple[Tensor, Tensor]:
        even = x.narrow(self.axis, 0, x.shape[self.axis] // 2 * 2)
        first, second = even.unflatten(self.axis, (-1, 2)).unbind(self.axis + 1)
        return first, second


class Flatten(Layer):
    """To torch's order of features: channel, row, column."""

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        by_channel = x.permute(0, 3, 1, 2, 4)
        self.shape = by_channel.shape
        return by_channel.flatten(1, 3)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        return dy.reshape(self.shape).permute(0, 2, 3, 1, 4).contiguous()
