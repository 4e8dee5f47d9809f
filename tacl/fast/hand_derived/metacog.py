from tacl.core import Tensor, torch
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import LaidOutBatch, Pass, Stack
from tacl.fast.hand_derived.step_size import step_size
from tacl.what_how import MetaCoG


class FastMetaCoG(FastPlain):
    """With s = σ(m), s' = s·(1 − s), and g and H taken at θ·s, a step is m ← m − λ·(θ·g + γ)·s'.

    Backwards, with u the gradient in m:

        p = λ·u·s',  h = H(p·θ)
        dθ −= p·g + h·s
        u −= h·θ·s' + p·(θ·g + γ)·(1 − 2s)
    """

    what_how: MetaCoG

    def adapted(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None) -> Tensor:
        return meta * self._descend(stack, meta, context)[0]

    def meta_gradients(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None, batch: LaidOutBatch) -> Tensor:
        gamma = meta.new_ones(()) * self.what_how.gamma
        mask, steps = self._descend(stack, meta, context)
        g = Pass(stack, meta * mask, batch).gradient
        d_theta, u = g * mask, _times_slope(g.mul_(meta), mask, out=g)
        p, direction, h = (torch.empty_like(meta) for _ in range(3))
        while steps and not self.what_how.first_order:
            inner, mask, rate = steps.pop()
            _times_slope(u, mask, out=p).mul_(rate)
            inner.hessian_times(torch.mul(p, meta, out=direction), out=h)
            d_theta.addcmul_(p, inner.gradient, value=-1).addcmul_(h, mask, value=-1)
            if steps:  # the first logits are constants
                bend = direction.mul_(inner.gradient).addcmul_(p, gamma)
                u.sub_(bend.addcmul_(bend, mask, value=-2))
                u.addcmul_(_times_slope(h, mask, out=h), meta, value=-1)
        return d_theta

    def _descend(
        self, stack: Stack, theta: Tensor, context: LaidOutBatch | None
    ) -> tuple[Tensor, list[tuple[Pass, Tensor, Tensor]]]:
        """Return the adapted masks, and each step's pass, masks and step size."""
        logits, mask, pull = torch.zeros_like(theta), theta.new_full((), 0.5).expand_as(theta), torch.empty_like(theta)
        gamma = theta.new_ones(()) * self.what_how.gamma
        steps: list[tuple[Pass, Tensor, Tensor]] = []
        while context is not None and len(steps) < self.what_how.inner_steps:
            inner = Pass(stack, theta * mask, context)
            torch.addcmul(gamma, theta, inner.gradient, out=pull)
            rate = step_size(self.what_how, _times_slope(pull, mask, out=pull))
            steps.append((inner, mask, rate))
            mask = logits.addcmul_(pull, rate, value=-1).sigmoid()
        return mask, steps


def _times_slope(tensor: Tensor, mask: Tensor, out: Tensor) -> Tensor:
    torch.ops.aten.sigmoid_backward.grad_input(tensor, mask, grad_input=out)
    return out
