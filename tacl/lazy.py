"""torch, imported on first use.

Importing torch takes seconds. Components import it from here, so that `--help` and `check` can read their
hyperparameters without paying for that.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["Tensor", "torch"]

if TYPE_CHECKING:
    import torch
    from torch import Tensor
else:

    class _LazyTorch:
        def __getattr__(self, name: str) -> Any:
            value = getattr(importlib.import_module("torch"), name)
            setattr(self, name, value)
            return value

    torch = _LazyTorch()
    Tensor = Any
