"""The step size of an inner loop, for several samples at once."""

from tacl.core import Tensor
from tacl.what_how.base import InnerLoop, clipped_step_size


def step_size(loop: InnerLoop, gradient: Tensor, extra_squared_norm: Tensor | float = 0) -> Tensor:
    """Return each sample's step size λ as a tensor [K, 1]: `loop.lambda_in`, or less where `loop.inner_clip` applies.

    Args:
        loop: The settings of the inner loop.
        gradient: The gradient with respect to the task code, [K, code size].
        extra_squared_norm: The squared norm [K, 1] of any part of that gradient which `gradient` leaves out.
    """
    if loop.inner_clip is None:
        return gradient.new_ones(len(gradient), 1) * loop.lambda_in
    return clipped_step_size(loop, gradient.square().sum(1, keepdim=True) + extra_squared_norm)
