"""The hand-derived meta gradient of MAML."""

from tacl.core import Tensor
from tacl.fast.hand_derived import gram
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import GradientPass, LayerStack, PreparedBatch
from tacl.fast.hand_derived.step_size import step_size
from tacl.model import Params
from tacl.what_how import MAML


class FastMAML(FastPlain):
    """MAML, whose meta parameters are the initial weights θ [K, P] of the inner loop.

    An inner step is θ ← θ − λ·g, so its Jacobian is I − λ·H. The meta gradient v starts as the gradient of the batch's
    loss at the last θ, and is backpropagated through the steps from the last to the first:

        v ← v − λ·Hv

    With `first_order`, that loop is skipped.
    """

    what_how: MAML

    def adapted_weights(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Tensor:
        theta, _ = self._inner_loop(stack, meta, context)
        return theta

    def adapted_code(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Params:
        return self.layout.unflatten(self.adapted_weights(stack, meta, context)[0])

    def meta_gradients(
        self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None, batch: PreparedBatch
    ) -> Tensor:
        if context is not None and gram.is_worthwhile(stack, context):
            return gram.meta_gradients(self.what_how, stack, meta, context, batch)
        theta, steps = self._inner_loop(stack, meta, context)
        v = GradientPass(stack, theta, batch).gradient
        while steps and not self.what_how.first_order:
            inner, rate = steps.pop()  # popping frees each step's activations as early as possible
            v.addcmul_(inner.hessian_vector_product(v)[0], rate, value=-1)
        return v

    def _inner_loop(
        self, stack: LayerStack, theta: Tensor, context: PreparedBatch | None
    ) -> tuple[Tensor, list[tuple[GradientPass, Tensor]]]:
        """Return the adapted weights, and each step's gradient pass and step size."""
        if context is None:
            return theta, []
        steps = []
        for _ in range(self.what_how.inner_steps):
            inner = GradientPass(stack, theta, context)
            rate = step_size(self.what_how, inner.gradient)
            theta = theta.addcmul(inner.gradient, rate, value=-1)
            steps.append((inner, rate))
        return theta, steps
