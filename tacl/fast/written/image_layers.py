"""Convolution and pooling, as matrix products and elementwise steps over K × height × width × channels × N."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from tacl.core import Tensor, torch
from tacl.fast.written.dense_layers import Layer, Weights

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
        g[1].copy_(_sum_for_each_channel(dy))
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


def _sum_for_each_channel(images: Tensor) -> Tensor:
    return images.flatten(1, 2).sum(1).sum(2)


class _Fourier:
    """The real matrices of the convolution theorem, over one frequency of each conjugate pair."""

    def __init__(self, height: int, width: int, kernel: int, dtype: torch.dtype, device: torch.device) -> None:
        def mirror(a: int, b: int) -> tuple[int, int]:
            return -a % height, -b % width

        kept = [(a, b) for a in range(height) for b in range(width) if (a, b) <= mirror(a, b)]
        frequencies = torch.tensor([(a / height, b / width) for a, b in kept], dtype=torch.float64)

        def waves(rows: int, columns: int) -> tuple[Tensor, Tensor]:
            positions = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).double()
            angles = 2 * math.pi * frequencies @ positions.T
            return angles.cos().to(device, dtype), angles.sin().to(device, dtype)

        self.count, self.output_size = len(kept), (height - kernel + 1, width - kernel + 1)
        cos, sin = waves(height, width)
        self.of_input = torch.stack([cos, -sin], 1).flatten(0, 1)
        cos, sin = waves(kernel, kernel)
        self.of_kernel = torch.stack([cos, -sin, sin, cos], 1).flatten(0, 1)  # a complex number as a 2×2 matrix
        cos, sin = waves(*self.output_size)
        shares = torch.tensor([1 + (f != mirror(*f)) for f in kept], dtype=dtype, device=device) / (height * width)
        self.to_output = (torch.stack([cos, -sin], 1) * shares[:, None, None]).flatten(0, 1).T.contiguous()


_fourier = cache(_Fourier)


class FourierConv(Layer):
    """A convolution as one small dense layer for each frequency. On 12×12 that takes a fifth of the products."""

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.input_size = x.shape[1:3]
        self.fourier = _fourier(*self.input_size, w[0].shape[3], x.dtype, x.device)
        self.x, self.weight = self._spectrum(self.fourier.of_input, x), self._blocks(w[0])
        return self._output(torch.bmm(self.weight, self.x), w[1])

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dy = self._spectrum(self.fourier.to_output.T, dy)
        self._write_gradient(g, torch.bmm(self.dy, self.x.mT), dy)
        return self._image(self.fourier.of_input.T, torch.bmm(self.weight.mT, self.dy), self.input_size)

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.x_dot, self.direction = self._spectrum(self.fourier.of_input, x_dot), self._blocks(v[0])
        return self._output(torch.bmm(self.direction, self.x).baddbmm_(self.weight, self.x_dot), v[1])

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        spectrum = self._spectrum(self.fourier.to_output.T, dy_dot)
        self._write_gradient(g_dot, torch.bmm(spectrum, self.x.mT).baddbmm_(self.dy, self.x_dot.mT), dy_dot)
        dx_dot = torch.bmm(self.weight.mT, spectrum).baddbmm_(self.direction.mT, self.dy)
        return self._image(self.fourier.of_input.T, dx_dot, self.input_size)

    def _spectrum(self, transform: Tensor, image: Tensor) -> Tensor:
        """(K·frequencies) × (real and imaginary parts of each channel) × N"""
        samples, height, width, channels, examples = image.shape
        spectrum = torch.bmm(transform.expand(samples, -1, -1), image.reshape(samples, height * width, -1))
        return spectrum.view(-1, 2 * channels, examples)

    def _image(self, transform: Tensor, spectrum: Tensor, size: tuple[int, ...]) -> Tensor:
        samples = len(spectrum) // self.fourier.count
        image = torch.bmm(transform.expand(samples, -1, -1), spectrum.view(samples, 2 * self.fourier.count, -1))
        return image.view(samples, *size, -1, spectrum.shape[2])

    def _output(self, spectrum: Tensor, bias: Tensor) -> Tensor:
        return self._image(self.fourier.to_output, spectrum, self.fourier.output_size).add_(
            bias[:, None, None, :, None]
        )

    def _blocks(self, kernel: Tensor) -> Tensor:
        samples, outputs, inputs = kernel.shape[:3]
        blocks = torch.bmm(
            self.fourier.of_kernel.expand(samples, -1, -1), kernel.reshape(samples, outputs * inputs, -1).mT
        )
        return blocks.view(-1, 2, 2, outputs, inputs).transpose(2, 3).reshape(-1, 2 * outputs, 2 * inputs)

    def _write_gradient(self, g: Weights, blocks: Tensor, dy: Tensor) -> None:
        samples, outputs, inputs = g[0].shape[:3]
        blocks = blocks.view(-1, 2, outputs, 2, inputs).transpose(2, 3).reshape(samples, -1, outputs * inputs)
        g[0].copy_(torch.bmm(blocks.mT, self.fourier.of_kernel.expand(samples, -1, -1)).view_as(g[0]))
        g[1].copy_(_sum_for_each_channel(dy))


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
