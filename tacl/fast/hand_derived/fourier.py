"""A convolution in the Fourier domain, as real matrix products over K × height × width × channels × N.

The spectrum of a real image is symmetric, so only the first half of its rows is kept.
"""

from __future__ import annotations

import math
from functools import cache

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.dense_layers import Layer, Weights
from tacl.fast.hand_derived.image_layers import sum_for_each_channel


class FourierConv(Layer):
    """A convolution computed as one small dense layer for each frequency.

    On a 12×12 input, that takes a fifth of the multiplications of a direct convolution.
    """

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        self.tables = _tables(*x.shape[1:3], w[0].shape[3], x.dtype, x.device)
        self.x, self.weight = self.tables.of_input.spectrum(x), self._blocks(w[0])
        return self._output(torch.bmm(self.weight, self.x), w[1])

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dy = self.tables.of_output.spectrum(dy)
        self._write_gradient(g, torch.bmm(self.dy, self.x.mT), dy)
        return self.tables.of_input.image(torch.bmm(self.weight.mT, self.dy))

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.x_dot, self.direction = self.tables.of_input.spectrum(x_dot), self._blocks(v[0])
        return self._output(torch.bmm(self.direction, self.x).baddbmm_(self.weight, self.x_dot), v[1])

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        spectrum = self.tables.of_output.spectrum(dy_dot)
        self._write_gradient(g_dot, torch.bmm(spectrum, self.x.mT).baddbmm_(self.dy, self.x_dot.mT), dy_dot)
        return self.tables.of_input.image(torch.bmm(self.weight.mT, spectrum).baddbmm_(self.direction.mT, self.dy))

    def _output(self, spectrum: Tensor, bias: Tensor) -> Tensor:
        return self.tables.of_output.image(spectrum).add_(bias[:, None, None, :, None])

    def _blocks(self, kernel: Tensor) -> Tensor:
        """Return the weights of each frequency's dense layer."""
        samples, outputs, inputs = kernel.shape[:3]
        blocks = _times_each(self.tables.of_kernel, kernel.reshape(samples, outputs * inputs, -1).mT)
        return blocks.view(-1, 2, 2, outputs, inputs).transpose(2, 3).reshape(-1, 2 * outputs, 2 * inputs)

    def _write_gradient(self, g: Weights, blocks: Tensor, dy: Tensor) -> None:
        samples, outputs, inputs = g[0].shape[:3]
        blocks = blocks.view(-1, 2, outputs, 2, inputs).transpose(2, 3).reshape(samples, -1, outputs * inputs)
        g[0].copy_(torch.bmm(blocks.mT, self.tables.of_kernel.expand(samples, -1, -1)).view_as(g[0]))
        g[1].copy_(sum_for_each_channel(dy))


class _Transform:
    """A separable 2D Fourier transform: `down` transforms the columns, and then `across` transforms the rows.

    That takes a third of the multiplications of a single matrix for both axes.
    A spectrum has the shape (K·frequencies) × (real and imaginary parts of each channel) × N.
    """

    def __init__(self, down: Tensor, across: Tensor) -> None:
        self.down, self.across = down, across

    def spectrum(self, image: Tensor) -> Tensor:
        channels, examples = image.shape[3:]
        halfway = _times_each(self.down, image.flatten(2)).view(-1, self.across.shape[1], channels * examples)
        return _times_each(self.across, halfway).view(-1, 2 * channels, examples)

    def image(self, spectrum: Tensor) -> Tensor:
        """Map `spectrum` back to an image, by the transpose of the linear map that `spectrum()` applies."""
        channels, examples = spectrum.shape[1] // 2, spectrum.shape[2]
        height, width = self.down.shape[1], self.across.shape[1] // 2
        halfway = _times_each(self.across.T, spectrum.view(-1, len(self.across), channels * examples))
        image = _times_each(self.down.T, halfway.view(-1, len(self.down), width * channels * examples))
        return image.view(-1, height, width, channels, examples)


class _Tables:
    """The Fourier transforms of a convolution's input, output and kernel, for one size of input and kernel."""

    def __init__(self, height: int, width: int, kernel: int, dtype: torch.dtype, device: torch.device) -> None:
        down = 2 * math.pi * torch.arange(height // 2 + 1, dtype=torch.float64) / height
        across = 2 * math.pi * torch.arange(width, dtype=torch.float64) / width

        def angles(frequencies: Tensor, length: int) -> Tensor:
            return frequencies.outer(torch.arange(length, dtype=torch.float64))

        def transform(rows: int, columns: int, weights: Tensor) -> _Transform:
            a, b = angles(down, rows), angles(across, columns)
            first = torch.stack([a.cos(), -a.sin()], 1) * weights[:, None, None]
            second = torch.stack([b.cos(), b.sin(), -b.sin(), b.cos()], 1)
            return _Transform(first.view(-1, rows).to(device, dtype), second.view(-1, 2 * columns).to(device, dtype))

        self.of_input = transform(height, width, torch.ones_like(down))
        # With these weights the transposed transform is the inverse. A row also counts for its mirror image.
        counts = down.new_tensor([1 if 2 * row % height == 0 else 2 for row in range(len(down))])
        self.of_output = transform(height - kernel + 1, width - kernel + 1, counts / (height * width))
        both = (angles(down, kernel)[:, None, :, None] + angles(across, kernel)[None, :, None, :]).view(-1, kernel**2)
        as_matrices = torch.stack([both.cos(), -both.sin(), both.sin(), both.cos()], 1)  # a complex number as 2×2
        self.of_kernel = as_matrices.flatten(0, 1).to(device, dtype)


_tables = cache(_Tables)


def _times_each(matrix: Tensor, batch: Tensor) -> Tensor:
    return torch.bmm(matrix.expand(len(batch), -1, -1), batch)
