"""The hand-derived layers for images: the first convolution, max pooling and flattening.

Images have the shape [K, height, width, channels, N]. `dense_layers` explains the four passes of a layer, and
`fourier` has the convolutions after the first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.dense_layers import Layer, Weights

# How many outputs of the first convolution a CPU computes at a time, so that they are still in cache for the pool.
_STRIP_FLOATS = 100_000


def extract_patches(images: Tensor, kernel_size: int) -> Tensor:
    """Return the input patch of each output of a convolution (im2col), which turns it into a matrix product.

    Only the shifts along a row are copied. The patches of successive rows overlap in memory, and so stay in cache.

    Args:
        images: The data in torch's layout, [N, channels, height, width].
        kernel_size: The side of the square kernel.

    Returns:
        [output height, patch, output width, N], with a patch ordered by kernel row, channel and kernel column.
    """
    windows = images.permute(2, 1, 3, 0).contiguous().unfold(2, kernel_size, 1)
    shifted = windows.permute(0, 1, 4, 2, 3).contiguous()  # [height, channels, kernel column, output width, N]
    row_size = images.shape[1] * kernel_size
    return shifted.flatten(0, 2).unfold(0, kernel_size * row_size, row_size).permute(0, 3, 1, 2)


class _Strip(NamedTuple):
    """The patches of some successive output rows, and the two halves of their 2×2 max pool."""

    patches: Tensor
    vertical_pool: PairMax
    horizontal_pool: PairMax


class PooledFirstConv(Layer):
    """The network's first convolution, fused with the 2×2 max pool that follows it.

    Its input is the result of `extract_patches`, which all samples share. As in `FirstDense`, that needs no gradient.
    On a CPU it works in horizontal strips, which stay in cache between the convolution and the pool. The bias is added
    after the pool, where there are a quarter as many values.
    """

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        if x.is_cpu:
            floats_per_row = w[1].numel() * x.shape[2] * x.shape[3]
            rows_per_strip = 2 * max(1, _STRIP_FLOATS // (2 * floats_per_row))  # even, as the pool takes pairs
        else:
            rows_per_strip = len(x)
        paired_rows = x[: len(x) // 2 * 2]  # the pool drops an odd last row
        self.strips = [_Strip(patches, PairMax(0), PairMax(2)) for patches in paired_rows.split(rows_per_strip)]
        return self._convolve_and_pool(w, PairMax.forward)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        samples, outputs, inputs, kernel_size, _ = g[0].shape
        pooled_rows = [len(strip.patches) // 2 for strip in self.strips]
        dy_strips = dy.permute(1, 0, 3, 2, 4).flatten(1, 2).split(pooled_rows)  # each [rows, K·outputs, width, N]
        filter_gradient = dy.new_zeros(samples * outputs, inputs * kernel_size**2)
        for strip, dy_strip in zip(self.strips, dy_strips, strict=True):
            dz = strip.vertical_pool.backward((), strip.horizontal_pool.backward((), dy_strip))
            filter_gradient += torch.bmm(dz.flatten(2), strip.patches.flatten(2).mT).sum(0)
        g[0].copy_(filter_gradient.view(samples, outputs, kernel_size, inputs, kernel_size).transpose(2, 3))
        g[1].copy_(sum_per_channel(dy))
        return dy

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        return self._convolve_and_pool(v, PairMax.tangent)

    def _convolve_and_pool(self, w: Weights, pool: Callable[[PairMax, Weights, Tensor], Tensor]) -> Tensor:
        """Convolve each strip with `w`, apply the pass `pool` of its two pools, and return the joined image."""
        kernel, bias = w
        filters = kernel.transpose(2, 3).flatten(2).flatten(0, 1)  # [K·outputs, patch]
        pooled_strips = []
        for patches, vertical_pool, horizontal_pool in self.strips:
            z = torch.bmm(filters.expand(len(patches), -1, -1), patches.flatten(2))
            z = z.unflatten(2, patches.shape[2:])  # [rows, K·outputs, width, N]
            y = pool(horizontal_pool, (), pool(vertical_pool, (), z))
            y = y.unflatten(1, bias.shape).add_(bias[:, :, None, None])
            pooled_strips.append(y.permute(1, 0, 3, 2, 4))
        return torch.cat(pooled_strips, 1).contiguous()


def sum_per_channel(images: Tensor) -> Tensor:
    """Sum `images` over positions and examples, to [K, channels]. Applied to dy, that is the gradient of a bias."""
    return images.flatten(1, 2).sum(1).sum(2)


class PairMax(Layer):
    """The maximum of each pair of neighbours along one axis. Two of these make a 2×2 max pool.

    As in torch, the first of a pair wins a tie, and an odd last element is dropped.
    """

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.input_shape = x.shape
        first, second = self._pairs(x)
        self.second_wins = torch.sub(second, first).gt_(0)  # as floats: kernels on booleans are not vectorised
        return torch.maximum(first, second)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        has_dropped_element = self.input_shape[self.axis] % 2 == 1
        dx = dy.new_zeros(self.input_shape) if has_dropped_element else dy.new_empty(self.input_shape)
        first, second = self._pairs(dx)
        torch.mul(dy, self.second_wins, out=second)
        torch.sub(dy, second, out=first)
        return dx

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        first, second = self._pairs(x_dot)
        return torch.lerp(first, second, self.second_wins)

    def _pairs(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return views of the first and of the second element of every pair."""
        paired = x.narrow(self.axis, 0, x.shape[self.axis] // 2 * 2)
        first, second = paired.unflatten(self.axis, (-1, 2)).unbind(self.axis + 1)
        return first, second


class Flatten(Layer):
    """Flattens images to [K, features, N], with the features in torch's order: channel, row, column."""

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        channels_first = x.permute(0, 3, 1, 2, 4)
        self.channels_first_shape = channels_first.shape
        return channels_first.flatten(1, 3)

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        return dy.reshape(self.channels_first_shape).permute(0, 2, 3, 1, 4).contiguous()
