"""The hand-derived meta gradient of MetaCoG."""

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import GradientPass, LayerStack, PreparedBatch
from tacl.fast.hand_derived.step_size import step_size
from tacl.model import Params
from tacl.what_how import MetaCoG


class FastMetaCoG(FastPlain):
    """MetaCoG, whose meta parameters are weights θ, and whose inner loop learns the logits m of a mask over them.

    All vectors are [K, P], and their products are elementwise. The mask is s = σ(m), with the derivative
    s' = s·(1 − s). The network's weights are θ·s, which is where g and H are taken. With γ the weight of the penalty on
    open masks, an inner step is

        m ← m − λ·(θ·g + γ)·s'

    Backpropagation tracks the gradients of the batch's loss with respect to θ and to m, called dθ and u. They start as
    dθ = g·s and u = g·θ·s', with the batch's g. Then for each step, from the last to the first:

        p = λ·u·s',  h = H(p·θ)
        dθ −= p·g + h·s
        u −= h·θ·s' + p·(θ·g + γ)·(1 − 2s)
    """

    what_how: MetaCoG

    def adapted_weights(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Tensor:
        return meta * self._inner_loop(stack, meta, context)[0]

    def adapted_code(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Params:
        logits = torch.zeros_like(meta)
        self._inner_loop(stack, meta, context, logits)
        return self.layout.unflatten(logits[0])

    def meta_gradients(
        self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None, batch: PreparedBatch
    ) -> Tensor:
        theta = meta
        gamma = theta.new_ones(()) * self.what_how.gamma
        mask, steps = self._inner_loop(stack, theta, context)
        g = GradientPass(stack, theta * mask, batch).gradient
        d_theta = g * mask
        u = _times_sigmoid_derivative(g.mul_(theta), mask, out=g)

        # All steps reuse these three buffers.
        p = torch.empty_like(theta)
        p_theta = torch.empty_like(theta)
        h = torch.empty_like(theta)
        while steps and not self.what_how.first_order:
            inner, mask, rate = steps.pop()
            _times_sigmoid_derivative(u, mask, out=p).mul_(rate)
            torch.mul(p, theta, out=p_theta)
            inner.hessian_vector_product(p_theta, out=h)
            d_theta.addcmul_(p, inner.gradient, value=-1).addcmul_(h, mask, value=-1)
            if steps:  # the initial logits are constants, so u is not needed before the first step
                term = p_theta.mul_(inner.gradient).addcmul_(p, gamma)  # p·(θ·g + γ)
                u.sub_(term.addcmul_(term, mask, value=-2))
                u.addcmul_(_times_sigmoid_derivative(h, mask, out=h), theta, value=-1)
        return d_theta

    def _inner_loop(
        self, stack: LayerStack, theta: Tensor, context: PreparedBatch | None, logits: Tensor | None = None
    ) -> tuple[Tensor, list[tuple[GradientPass, Tensor, Tensor]]]:
        """Return the adapted mask, and each step's gradient pass, mask and step size.

        The steps update `logits` in place, if those are given. They must start at 0.
        """
        logits = torch.zeros_like(theta) if logits is None else logits
        mask = theta.new_full((), 0.5).expand_as(theta)  # σ(0)
        logit_gradient = torch.empty_like(theta)
        gamma = theta.new_ones(()) * self.what_how.gamma
        if context is None:
            return mask, []
        steps = []
        for _ in range(self.what_how.inner_steps):
            inner = GradientPass(stack, theta * mask, context)
            torch.addcmul(gamma, theta, inner.gradient, out=logit_gradient)
            _times_sigmoid_derivative(logit_gradient, mask, out=logit_gradient)
            rate = step_size(self.what_how, logit_gradient)
            steps.append((inner, mask, rate))
            mask = logits.addcmul_(logit_gradient, rate, value=-1).sigmoid()
        return mask, steps


def _times_sigmoid_derivative(tensor: Tensor, mask: Tensor, out: Tensor) -> Tensor:
    """Write tensor·s' into `out` and return it, where s' = mask·(1 − mask)."""
    torch.ops.aten.sigmoid_backward.grad_input(tensor, mask, grad_input=out)
    return out
