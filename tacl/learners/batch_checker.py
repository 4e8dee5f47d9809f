"""Turns the batches that a program gives to a learner into tensors, and tries the network on the first of them."""

from __future__ import annotations

from typing import Any

from tacl.core import Tensor, torch
from tacl.learners import input_checks, network_checks
from tacl.learners.column_order import ColumnOrder
from tacl.learners.weight_checks import check_weights
from tacl.model import Batch, Model


class BatchChecker:
    """The checks of one learner's batches. It remembers which have passed, since those that run the network are slow.

    Args:
        original: The user's network, of which the learner has a copy. It is let go once the copy has been checked.
        needs_gradient: Whether the network's outputs must have a gradient. A custom learner may do without one.

    Attributes:
        original: The user's network, or None once the first batch has passed the checks.
        columns: The order of the columns of DataFrames.
    """

    def __init__(self, original: torch.nn.Module | None, needs_gradient: bool) -> None:
        self.original = original
        self.columns = ColumnOrder()
        self._must_check_gradient = needs_gradient
        self._output_shapes: dict[tuple[int, ...], tuple[int, ...]] = {}  # by each input shape that has passed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_output_shapes": {}}  # A copy of the learner has another network, which is checked anew.

    @property
    def is_unused(self) -> bool:
        """Whether no inputs have passed the checks yet."""
        return not self._output_shapes

    def as_tensor(self, network: torch.nn.Module, x: Any) -> Tensor:
        """Return `x` as a tensor for `network`, with any named columns in their known order."""
        return input_checks.as_inputs(network, self.columns.arranged("x", x))

    def has_passed(self, inputs: Tensor) -> bool:
        """Return whether `check_network` has passed on inputs of this shape."""
        return tuple(inputs.shape) in self._output_shapes

    def check_network(self, model: Model, inputs: Tensor) -> None:
        """Try the network on `inputs` in eval mode, and raise an InputError if it can't be used."""
        output = network_checks.probe(model, inputs)
        if self.is_unused:
            check_weights(model, inputs, self.original, in_training=False)
        self._output_shapes[tuple(inputs.shape)] = tuple(output.shape)

    def as_batch(self, model: Model, inputs: Tensor, y: Any) -> Batch:
        """Return a batch of `y` and of inputs that have passed `check_network`. The first one tries training mode."""
        output_shape = self._output_shapes[tuple(inputs.shape)]
        targets = input_checks.as_targets(model, self.columns.arranged("y", y), output_shape)
        if self._must_check_gradient:
            check_weights(model, inputs, self.original, in_training=True)
        self._must_check_gradient, self.original = False, None
        return Batch(inputs, targets)
