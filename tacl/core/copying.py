"""A deep copy of users' objects, which may hold a tensor from the middle of a graph, such as their last loss."""

import copy
from typing import Any, TypeVar

from tacl.core.lazy import torch

Thing = TypeVar("Thing")


def detached_copy(thing: Thing) -> Thing:
    class Detaching(torch.overrides.TorchFunctionMode):  # here, because defining it imports torch
        def __torch_function__(self, method: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if method is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
                return args[0].detach().clone()
            return method(*args, **kwargs or {})

    with Detaching():
        return copy.deepcopy(thing)
