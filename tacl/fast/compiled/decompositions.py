"""torch's larger operators, in terms of those that `lowering` knows."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from tacl.core import Tensor, torch

# Beyond those that torch takes apart for every compiler.
_ACTIVATIONS = ["_log_softmax", "_softmax", "elu", "gelu", "hardtanh", "leaky_relu"]
_NORMS = ["native_group_norm", "native_layer_norm"]


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    aten, of_torch = torch.ops.aten, importlib.import_module("torch._decomp")
    more = of_torch.get_decompositions([getattr(aten, name) for name in _ACTIVATIONS + _NORMS])
    ours = {
        aten.addmm.default: lambda c, a, b, beta=1, alpha=1: (
            c + a @ b if beta == alpha == 1 else beta * c + alpha * a @ b
        ),
        aten.mv.default: lambda a, v: (a * v).sum(1),
        aten.dot.default: lambda a, b: (a * b).sum(),
        aten.unbind.int: lambda x, dim=0: [x.select(dim, index) for index in range(x.shape[dim])],
        aten.stack.default: lambda parts, dim=0: torch.cat([part.unsqueeze(dim) for part in parts], dim),
        aten.gather.default: _gather,
        aten.scatter.value: _scatter,
        aten.scatter_.value: lambda x, *arguments: x.copy_(_scatter(x, *arguments)),
        aten.var_mean.correction: _variance_and_mean,
    }
    return {**of_torch.core_aten_decompositions(), **more, **ours}


def _chosen(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Where in `x` the one index of each row points, as the cross entropy needs it."""
    dim %= x.ndim
    if index.shape != (*x.shape[:dim], 1, *x.shape[dim + 1 :]):
        raise NotImplementedError("it gathers or scatters by several indices")
    return torch.arange(x.shape[dim]).view(-1, *[1] * (x.ndim - dim - 1)) == index


def _gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return torch.where(_chosen(x, dim, index), x, 0).sum(dim, keepdim=True)


def _scatter(x: Tensor, dim: int, index: Tensor, value: float) -> Tensor:
    return torch.where(_chosen(x, dim, index), value, x)


def _variance_and_mean(x: Tensor, dims: Any = None, *, correction: float | None = None, keepdim: bool = False) -> Any:
    mean = x.mean(dims, keepdim=True)
    squares = (x - mean).square().sum(dims, keepdim=keepdim)
    return squares / (x.numel() // mean.numel() - (1 if correction is None else correction)), mean.view(squares.shape)
