"""Gradients by plain autograd, and what to say where torch.func can't take them."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch

_BEYOND_TORCH = re.compile(r"functorch|torch\.func|not implemented|have storage|saved tensor hooks|requires? grad")


def autograd_gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    """The gradient, for any layer that an ordinary training loop can train."""
    with torch.inference_mode(False), torch.enable_grad():
        point = at.detach().clone().requires_grad_()
        return torch.autograd.grad(function(point), point)[0]


@contextmanager
def explained(network: torch.nn.Module) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not _BEYOND_TORCH.search(reason := str(error).partition("\n")[0]):
            raise
        frames, names = (
            [frame for frame, _ in traceback.walk_tb(error.__traceback__)],
            {id(m): n for n, m in network.named_modules()},
        )
        layers = [layer for frame in frames if id(layer := frame.f_locals.get("self")) in names]
        if "require grad" in reason and not layers:
            raise InputError(
                "The What takes a gradient with torch.autograd, which needs a graph that a prediction does not have. "
                "Use torch.func.grad(loss_of_weights)(weights), which is also differentiated through."
            ) from None
        where = f"Layer {names[id(layers[-1])]!r} ({type(layers[-1]).__name__})" if layers else "A layer of the network"
        mend = "Replace it, or use a learner with no task inference, such as adam or er."
        raise InputError(f"{where} can't be differentiated twice, as task inference needs: {reason}. {mend}") from None
