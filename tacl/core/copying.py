"""Deep copies of objects from user code, which `copy.deepcopy` alone can fail on."""

import copy
from typing import Any, TypeVar

from tacl.core.lazy import torch

T = TypeVar("T")


def detached_copy(obj: T) -> T:
    """Return a deep copy of `obj` in which tensors that are not graph leaves are detached.

    torch can't deep-copy such a tensor, and user code often keeps one, such as its last loss.
    """

    class DetachOnDeepcopy(torch.overrides.TorchFunctionMode):  # defined here, because naming its base imports torch
        def __torch_function__(self, method: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if method is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
                return args[0].detach().clone()
            return method(*args, **(kwargs or {}))

    with DetachOnDeepcopy():
        return copy.deepcopy(obj)
