from tacl.core import Tensor
from tacl.fast.hand_derived import gram
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import LaidOutBatch, Pass, Stack
from tacl.fast.hand_derived.step_size import step_size
from tacl.what_how import MAML


class FastMAML(FastPlain):
    """Forwards θ ← θ − λ·g. Backwards, from the batch's gradient v at the last θ, v ← v − λ·Hv."""

    what_how: MAML

    def adapted(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None) -> Tensor:
        return self._descend(stack, meta, context)[0]

    def meta_gradients(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None, batch: LaidOutBatch) -> Tensor:
        if context is not None and gram.pays(stack, context):
            return gram.meta_gradients(self.what_how, stack, meta, context, batch)
        theta, steps = self._descend(stack, meta, context)
        v = Pass(stack, theta, batch).gradient
        while steps and not self.what_how.first_order:
            inner, rate = steps.pop()
            v.addcmul_(inner.hessian_times(v)[0], rate, value=-1)
        return v

    def _descend(
        self, stack: Stack, theta: Tensor, context: LaidOutBatch | None
    ) -> tuple[Tensor, list[tuple[Pass, Tensor]]]:
        """Return the adapted weights, and each step's pass and step size."""
        steps: list[tuple[Pass, Tensor]] = []
        while context is not None and len(steps) < self.what_how.inner_steps:
            inner = Pass(stack, theta, context)
            rate = step_size(self.what_how, inner.gradient)
            theta = theta.addcmul(inner.gradient, rate, value=-1)
            steps.append((inner, rate))
        return theta, steps
