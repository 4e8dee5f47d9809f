from tacl.core import Tensor
from tacl.fast.written import gram
from tacl.fast.written.plain import FastPlain
from tacl.fast.written.stack import LaidOutBatch, Pass, Stack
from tacl.what_how import MAML


class FastMAML(FastPlain):
    """Forwards θ ← θ − λ·g. Backwards, from the batch's gradient v at the last θ, v ← v − λ·Hv."""

    what_how: MAML

    def adapted(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None) -> Tensor:
        return self._descend(stack, meta, context)[0]

    def meta_gradients(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None, batch: LaidOutBatch) -> Tensor:
        if context is not None and gram.pays(stack, context):
            return gram.meta_gradients(self.what_how, stack, meta, context, batch)
        theta, passes = self._descend(stack, meta, context)
        v = Pass(stack, theta, batch).gradient
        while passes and not self.what_how.first_order:
            v.sub_(passes.pop().hessian_times(v)[0], alpha=self.what_how.lambda_in)
        return v

    def _descend(self, stack: Stack, theta: Tensor, context: LaidOutBatch | None) -> tuple[Tensor, list[Pass]]:
        passes: list[Pass] = []
        while context is not None and len(passes) < self.what_how.inner_steps:
            passes.append(Pass(stack, theta, context))
            theta = theta.sub(passes[-1].gradient, alpha=self.what_how.lambda_in)
        return theta, passes
