from __future__ import annotations

from typing import NamedTuple

from tacl.fast.plain import FastPlain
from tacl.fast.stack import Examples, Pass, Stack
from tacl.lazy import Tensor, torch
from tacl.what_how import MetaCoG


class _Step(NamedTuple):
    inner: Pass
    mask: Tensor
    pull: Tensor  # θ·g + γ, the inner loss's gradient in the mask


class FastMetaCoG(FastPlain):
    """With s = σ(m), s' = s·(1 − s), and g and H taken at θ·s, a step is m ← m − λ·(θ·g + γ)·s'.

    Backwards, with u the gradient in m:

        p = −λ·u·s',  h = H(p·θ)
        dθ += p·g + h·s
        u += h·θ·s' + p·(θ·g + γ)·(1 − 2s)
    """

    what_how: MetaCoG

    def adapted(self, stack: Stack, meta: Tensor, context: Examples | None) -> Tensor:
        return meta * self._descend(stack, meta, context)[0]

    def meta_gradients(self, stack: Stack, meta: Tensor, context: Examples | None, batch: Examples) -> Tensor:
        mask, steps = self._descend(stack, meta, context)
        g = Pass(stack, meta * mask, batch).gradient
        d_theta, u = g * mask, _times_slope(g.mul_(meta), mask)
        while steps and not self.what_how.first_order:
            inner, mask, pull = steps.pop()
            p = _times_slope(u * -self.what_how.lambda_in, mask)
            h = inner.hessian_times(p * meta)[0]
            d_theta.addcmul_(p, inner.gradient).addcmul_(h, mask)
            if steps:  # the first logits are constants
                u.add_(_times_slope(h.mul_(meta), mask)).add_(p.mul_(pull)).addcmul_(p, mask, value=-2)
        return d_theta

    def _descend(self, stack: Stack, theta: Tensor, context: Examples | None) -> tuple[Tensor, list[_Step]]:
        logits, mask = torch.zeros_like(theta), torch.full_like(theta, 0.5)
        gamma = theta.new_tensor(self.what_how.gamma)
        steps: list[_Step] = []
        while context is not None and len(steps) < self.what_how.inner_steps:
            inner = Pass(stack, theta * mask, context)
            steps.append(_Step(inner, mask, torch.addcmul(gamma, theta, inner.gradient)))
            logits.sub_(torch.ops.aten.sigmoid_backward.default(steps[-1].pull, mask), alpha=self.what_how.lambda_in)
            mask = logits.sigmoid()
        return mask, steps


def _times_slope(tensor: Tensor, mask: Tensor) -> Tensor:
    scaled: Tensor = torch.ops.aten.sigmoid_backward.grad_input(tensor, mask, grad_input=tensor)
    return scaled
