"""A convolution layer that is computed in the Fourier domain, with real matrix products only.

By the convolution theorem, a convolution acts on each spatial frequency separately, as a small dense layer from input
channels to output channels. So each pass transforms its argument, applies the formula of `Dense` to all frequencies
in one batched product, and transforms the result back. On a 12×12 input, that takes a fifth of the multiplications of
a direct convolution. The theorem holds for circular convolutions, so the inverse transform computes only the outputs
that don't wrap around the image's edge.

The images are small, so the transforms are products with precomputed matrices rather than FFTs. The spectrum of a real
image is symmetric, so only the first half of its rows is kept: F = (height // 2 + 1)·width frequencies. Shapes:

    image               [K, height, width, channels, N]
    spectrum            [K·F, 2·channels, N]           the real parts of all channels, then the imaginary parts
    kernel's spectrum   [K·F, 2·outputs, 2·inputs]     each complex matrix A + iB as the real one [[A, −B], [B, A]]
"""

from __future__ import annotations

import math
from functools import cache

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.dense_layers import Layer, Weights
from tacl.fast.hand_derived.image_layers import sum_per_channel


class FourierConv(Layer):
    """An unpadded convolution with stride 1 and a square kernel, computed as one dense layer for each frequency.

    The attributes `x`, `dy`, `x_dot`, `weight` and `direction` are those of `Dense`, but hold spectra.
    """

    has_weights = True

    def forward(self, w: Weights, x: Tensor) -> Tensor:
        height, width = x.shape[1:3]
        self.transforms = _cached_transforms(height, width, w[0].shape[3], x.dtype, x.device)
        self.x = self.transforms.input.to_spectrum(x)
        self.weight = self._kernel_spectrum(w[0])
        return self._output_image(torch.bmm(self.weight, self.x), bias=w[1])

    def backward(self, g: Weights, dy: Tensor) -> Tensor:
        self.dy = self.transforms.output.to_spectrum(dy)
        self._write_gradient(g, torch.bmm(self.dy, self.x.mT), dy)
        return self.transforms.input.to_image(torch.bmm(self.weight.mT, self.dy))

    def tangent(self, v: Weights, x_dot: Tensor) -> Tensor:
        self.x_dot = self.transforms.input.to_spectrum(x_dot)
        self.direction = self._kernel_spectrum(v[0])
        y_dot_spectrum = torch.bmm(self.direction, self.x).baddbmm_(self.weight, self.x_dot)
        return self._output_image(y_dot_spectrum, bias=v[1])

    def tangent_backward(self, g_dot: Weights, dy_dot: Tensor) -> Tensor:
        dy_dot_spectrum = self.transforms.output.to_spectrum(dy_dot)
        self._write_gradient(g_dot, torch.bmm(dy_dot_spectrum, self.x.mT).baddbmm_(self.dy, self.x_dot.mT), dy_dot)
        dx_dot_spectrum = torch.bmm(self.weight.mT, dy_dot_spectrum).baddbmm_(self.direction.mT, self.dy)
        return self.transforms.input.to_image(dx_dot_spectrum)

    def _output_image(self, spectrum: Tensor, bias: Tensor) -> Tensor:
        """Transform the output's spectrum back to an image, and add `bias` [K, channels]."""
        return self.transforms.output.to_image(spectrum).add_(bias[:, None, None, :, None])

    def _kernel_spectrum(self, kernel: Tensor) -> Tensor:
        """Return the weights of each frequency's dense layer, for `kernel` [K, outputs, inputs, size, size]."""
        samples, outputs, inputs = kernel.shape[:3]
        blocks = _left_multiply(self.transforms.kernel, kernel.reshape(samples, outputs * inputs, -1).mT)
        return blocks.view(-1, 2, 2, outputs, inputs).transpose(2, 3).reshape(-1, 2 * outputs, 2 * inputs)

    def _write_gradient(self, g: Weights, spectrum_gradient: Tensor, dy: Tensor) -> None:
        """Write the gradients of the kernel and the bias into `g`.

        The kernel's comes from backpropagating `spectrum_gradient` through `_kernel_spectrum`.
        """
        samples, outputs, inputs = g[0].shape[:3]
        blocks = spectrum_gradient.view(-1, 2, outputs, 2, inputs).transpose(2, 3)
        blocks = blocks.reshape(samples, -1, outputs * inputs)
        g[0].copy_(torch.bmm(blocks.mT, self.transforms.kernel.expand(samples, -1, -1)).view_as(g[0]))
        g[1].copy_(sum_per_channel(dy))


class _ImageTransform:
    """A separable 2D Fourier transform, which transforms an image's columns and then its rows.

    That takes a third of the multiplications of a single matrix for both axes.

    Attributes:
        vertical: Maps a real column to a complex one: [2·vertical frequencies, height].
        horizontal: Maps a complex row to a complex one: [2·horizontal frequencies, 2·width].
    """

    def __init__(self, vertical: Tensor, horizontal: Tensor) -> None:
        self.vertical = vertical
        self.horizontal = horizontal

    def to_spectrum(self, image: Tensor) -> Tensor:
        """Return the spectrum of `image`."""
        channels, examples = image.shape[3:]
        rows = _left_multiply(self.vertical, image.flatten(2)).view(-1, self.horizontal.shape[1], channels * examples)
        return _left_multiply(self.horizontal, rows).view(-1, 2 * channels, examples)

    def to_image(self, spectrum: Tensor) -> Tensor:
        """Map `spectrum` back to an image, by the transpose of the linear map that `to_spectrum` applies."""
        channels = spectrum.shape[1] // 2
        examples = spectrum.shape[2]
        height = self.vertical.shape[1]
        width = self.horizontal.shape[1] // 2
        rows = _left_multiply(self.horizontal.T, spectrum.view(-1, len(self.horizontal), channels * examples))
        image = _left_multiply(self.vertical.T, rows.view(-1, len(self.vertical), width * channels * examples))
        return image.view(-1, height, width, channels, examples)


class _ConvTransforms:
    """The Fourier transforms of a convolution, for one size of input and of kernel.

    Attributes:
        input: The transform of the input.
        output: The transform of the smaller output, at the input's frequencies. It is scaled so that its `to_image`
            is the inverse Fourier transform.
        kernel: The matrix [4·F, kernel_size²] that maps a kernel to one complex number for each frequency, each as a
            real 2×2 matrix.
    """

    def __init__(self, height: int, width: int, kernel_size: int, dtype: torch.dtype, device: torch.device) -> None:
        vertical_frequencies = 2 * math.pi * torch.arange(height // 2 + 1, dtype=torch.float64, device="cpu") / height
        horizontal_frequencies = 2 * math.pi * torch.arange(width, dtype=torch.float64, device="cpu") / width

        def angles(frequencies: Tensor, length: int) -> Tensor:
            """Return the phase of each frequency at each position: [frequencies, length]."""
            return frequencies.outer(torch.arange(length, dtype=torch.float64, device="cpu"))

        def image_transform(rows: int, columns: int, row_scales: Tensor) -> _ImageTransform:
            a = angles(vertical_frequencies, rows)
            b = angles(horizontal_frequencies, columns)
            vertical = torch.stack([a.cos(), -a.sin()], 1) * row_scales[:, None, None]
            horizontal = torch.stack([b.cos(), b.sin(), -b.sin(), b.cos()], 1)
            return _ImageTransform(
                vertical.view(-1, rows).to(device, dtype), horizontal.view(-1, 2 * columns).to(device, dtype)
            )

        self.input = image_transform(height, width, torch.ones_like(vertical_frequencies))

        # In the inverse, a row of the spectrum also counts for its omitted mirror image, unless it is its own mirror.
        row_counts = [1 if 2 * row % height == 0 else 2 for row in range(len(vertical_frequencies))]
        inverse_scales = vertical_frequencies.new_tensor(row_counts) / (height * width)
        self.output = image_transform(height - kernel_size + 1, width - kernel_size + 1, inverse_scales)

        vertical_phases = angles(vertical_frequencies, kernel_size)[:, None, :, None]
        horizontal_phases = angles(horizontal_frequencies, kernel_size)[None, :, None, :]
        phases = (vertical_phases + horizontal_phases).view(-1, kernel_size**2)
        rotations = torch.stack([phases.cos(), -phases.sin(), phases.sin(), phases.cos()], 1)
        self.kernel = rotations.flatten(0, 1).to(device, dtype)


_cached_transforms = cache(_ConvTransforms)


def _left_multiply(matrix: Tensor, batch: Tensor) -> Tensor:
    """Return `matrix @ batch[i]` for every i."""
    return torch.bmm(matrix.expand(len(batch), -1, -1), batch)
