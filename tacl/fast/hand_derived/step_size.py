"""The step size of an inner loop, as a tensor with one row for each sample."""

from tacl.core import Tensor
from tacl.what_how.base import InnerLoop, clipped_step_size


def step_size(loop: InnerLoop, gradient: Tensor, squared_norm_elsewhere: Tensor | float = 0) -> Tensor:
    """Return the factor by which `loop` steps along each row of `gradient`, as a K × 1 tensor.

    `squared_norm_elsewhere` is that of any part of the code's gradient that `gradient` leaves out.
    """
    if loop.inner_clip is None:
        return gradient.new_ones(len(gradient), 1) * loop.lambda_in
    return clipped_step_size(loop, gradient.square().sum(1, keepdim=True) + squared_norm_elsewhere)
