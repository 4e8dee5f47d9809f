"""Gradients by plain autograd, and clear error messages for what `torch.func` can't differentiate."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tacl.core.device_errors import is_device_error
from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch

# Matches the errors in which torch says that it can't differentiate something.
_NOT_DIFFERENTIABLE = re.compile(
    r"functorch|torch\.func|not implemented|have storage|saved tensor hooks|requires? grad"
)


def autograd_gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    """Return the gradient of a scalar `function` at the point `at`, even where gradients are disabled.

    Unlike `torch.func.grad`, this supports any layer that an ordinary training loop can train.
    """
    with torch.inference_mode(False), torch.enable_grad():
        point = at.detach().clone().requires_grad_()
        return torch.autograd.grad(function(point), point)[0]


@contextmanager
def explain_differentiation_errors(network: torch.nn.Module) -> Iterator[None]:
    """Turn torch's errors about unsupported derivatives into an `InputError` that names the layer and the fix."""
    try:
        yield
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        if is_device_error(error) or not _NOT_DIFFERENTIABLE.search(reason):
            raise
        layer = _describe_failing_layer(network, error)
        if "require grad" in reason and layer is None:
            raise InputError(
                "The method `what` takes a gradient with torch.autograd, but predictions are made without a graph. "
                "Use torch.func.grad(loss_of_weights)(weights), which also lets the meta gradient pass through."
            ) from None
        raise InputError(
            f"{layer or 'A layer of the network'} can't be differentiated twice, as task inference needs: {reason}. "
            "Replace it, or use a learner with no task inference, such as adam or er."
        ) from None


def _describe_failing_layer(network: torch.nn.Module, error: BaseException) -> str | None:
    """Return the name and type of the innermost module of `network` in the error's traceback, if there is one."""
    names = {id(module): name for name, module in network.named_modules()}
    description = None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        layer = frame.f_locals.get("self")
        if id(layer) in names:
            description = f"Layer {names[id(layer)]!r} ({type(layer).__name__})"
    return description
