"""Lists the numbers that a custom learner holds, by dotted names, so that a message can name one."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tacl.core import Tensor, torch
from tacl.core.snapshot.kinds import is_user_code
from tacl.model import Params

_MAX_DEPTH = 5


def numbers_in(learner: object) -> Params:
    """Return the tensors, arrays and numbers in a learner's attributes, each as a tensor. Tensors are not copied.

    It looks into containers, into the user's own objects, and into the `state_dict()` of a module or an optimizer.
    """
    attributes = dict(getattr(learner, "__dict__", {}))
    if isinstance(learner, torch.nn.Module):
        attributes |= attributes.pop("_modules") | attributes.pop("_parameters") | attributes.pop("_buffers")
    return dict(_numbers(attributes, "", _MAX_DEPTH))


def _numbers(value: Any, path: str, depth: int) -> Iterator[tuple[str, Tensor]]:
    if torch.is_tensor(value):
        if value.layout == torch.strided and not torch._C._functorch.is_functorch_wrapped_tensor(value):
            yield path, value
    elif isinstance(value, int | float | np.generic | np.ndarray):
        if (array := np.array(value)).dtype.kind in "biuf":
            yield path, torch.from_numpy(array)
    elif depth:
        for key, item in _parts(value):
            yield from _numbers(item, f"{path}.{key}".lstrip("."), depth - 1)


def _parts(value: Any) -> Iterator[tuple[object, Any]]:
    """Yield the keys and the values of what an object holds."""
    if isinstance(value, Mapping):
        for index, (key, item) in enumerate(value.items()):
            yield key if isinstance(key, str | int) else index, item
    elif isinstance(value, list | tuple | deque):
        yield from enumerate(value)
    elif isinstance(value, torch.nn.Module | torch.optim.Optimizer | torch.optim.lr_scheduler.LRScheduler):
        yield from value.state_dict().items()
    elif is_user_code(type(value).__module__):
        yield from getattr(value, "__dict__", {}).items()
