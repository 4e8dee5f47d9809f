"""Decompositions, which express torch's larger operators in terms of the few that `lowering` supports."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from tacl.core import Tensor, torch

# torch can decompose these, but leaves them out of its core set of decompositions.
_ACTIVATIONS = ["_log_softmax", "_softmax", "elu", "gelu", "hardtanh", "leaky_relu"]
_NORMS = ["native_group_norm", "native_layer_norm"]


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """Return, for each ATen operator that has one, a function that computes it from simpler operators."""
    aten = torch.ops.aten
    torch_decomp = importlib.import_module("torch._decomp")
    extra = torch_decomp.get_decompositions([getattr(aten, name) for name in _ACTIVATIONS + _NORMS])
    own = {
        aten.addmm.default: _addmm,
        aten.mv.default: lambda a, v: (a * v).sum(1),
        aten.dot.default: lambda a, b: (a * b).sum(),
        aten.unbind.int: lambda x, dim=0: [x.select(dim, index) for index in range(x.shape[dim])],
        aten.stack.default: lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
        aten.gather.default: _gather,
        aten.scatter.value: _scatter,
        aten.scatter_.value: lambda x, *arguments: x.copy_(_scatter(x, *arguments)),
        aten.var_mean.correction: _var_mean,
    }
    return {**torch_decomp.core_aten_decompositions(), **extra, **own}


def _addmm(c: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    if beta == alpha == 1:
        return c + a @ b
    return beta * c + alpha * a @ b


def _index_mask(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return a boolean mask of the elements of `x` that `index` selects along `dim`.

    Kernels can't index by data, so gathering and scattering use this mask. It supports a single index along `dim`,
    which is all that the cross entropy needs.
    """
    dim %= x.ndim
    if index.shape != (*x.shape[:dim], 1, *x.shape[dim + 1 :]):
        raise NotImplementedError("it gathers or scatters by several indices")
    trailing_axes = [1] * (x.ndim - dim - 1)
    return torch.arange(x.shape[dim]).view(-1, *trailing_axes) == index


def _gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return torch.where(_index_mask(x, dim, index), x, 0).sum(dim, keepdim=True)


def _scatter(x: Tensor, dim: int, index: Tensor, value: float) -> Tensor:
    return torch.where(_index_mask(x, dim, index), value, x)


def _var_mean(
    x: Tensor, dims: Any = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    mean = x.mean(dims, keepdim=True)
    sum_of_squares = (x - mean).square().sum(dims, keepdim=keepdim)
    count = x.numel() // mean.numel()
    degrees_of_freedom = count - (1 if correction is None else correction)
    return sum_of_squares / degrees_of_freedom, mean.view(sum_of_squares.shape)
