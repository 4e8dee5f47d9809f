"""The hand-derived meta gradient of MetaELLA."""

from collections.abc import Iterable

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import GradientPass, LayerStack, PreparedBatch
from tacl.fast.hand_derived.step_size import step_size
from tacl.model import Params
from tacl.what_how import MetaELLA


class FastMetaELLA(FastPlain):
    """MetaELLA, whose meta parameters are a dictionary D of weights, and whose inner loop learns a code s to mix them.

    D is [K, components, P] and s is [K, components]. The network's weights are sD, which is where g and H are taken.
    With μ the weight of the L1 penalty on the code, an inner step is

        s ← s − λ·(Dg + μ·sign s)

    Backpropagation tracks the gradients of the batch's loss with respect to D and to s, called dD and u. They start as
    dD = s ⊗ g and u = Dg, with the batch's g. Then for each step, from the last to the first:

        p = −λ·u,  h = H(pD)
        dD += p ⊗ g + s ⊗ h
        u += Dh

    The factors of the outer products ⊗ are collected, and dD is formed from them in a single matrix product.
    """

    what_how: MetaELLA

    def adapted_weights(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Tensor:
        dictionary = meta.view(len(meta), self.what_how.components, -1)
        code, _ = self._inner_loop(stack, dictionary, context)
        return _mix(code, dictionary)

    def adapted_code(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Params:
        code, _ = self._inner_loop(stack, meta.view(1, self.what_how.components, -1), context)
        return {"s": code[0]}

    def meta_gradients(
        self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None, batch: PreparedBatch
    ) -> Tensor:
        dictionary = meta.view(len(meta), self.what_how.components, -1)
        backward_steps = 0 if context is None or self.what_how.first_order else self.what_how.inner_steps
        # The factors of dD's outer products, for T steps. The passes write directly into `right`.
        #   left:   p_1 … p_T,  the adapted code,  s_T … s_1
        #   right:  g_1 … g_T,  the batch's g,     h_T … h_1
        right = meta.new_empty(2 * backward_steps + 1, len(meta), dictionary.shape[2])
        code, steps = self._inner_loop(stack, dictionary, context, gradient_buffers=right[:backward_steps])
        left = [code]

        # The gradient with respect to the weights that u has yet to receive: first the batch's g, and then each h.
        weight_gradient = GradientPass(stack, _mix(code, dictionary), batch, out=right[backward_steps]).gradient
        u = torch.zeros_like(code)
        for h in right[backward_steps + 1 :]:
            inner, code, rate = steps.pop()
            u += _project(weight_gradient, dictionary)
            p = u * -rate
            weight_gradient = inner.hessian_vector_product(_mix(p, dictionary), out=h)[0]
            left = [p, *left, code]
        return torch.bmm(torch.stack(left, 2), right.transpose(0, 1)).flatten(1)

    def _inner_loop(
        self,
        stack: LayerStack,
        dictionary: Tensor,
        context: PreparedBatch | None,
        gradient_buffers: Iterable[Tensor] = (),
    ) -> tuple[Tensor, list[tuple[GradientPass, Tensor, Tensor]]]:
        """Return the adapted code, and each step's gradient pass, code and step size.

        Each step writes its g into the next of `gradient_buffers`, or into a new tensor if there is none.
        """
        code = dictionary.new_full(dictionary.shape[:2], 1 / self.what_how.components)
        if context is None:
            return code, []
        buffers = iter(gradient_buffers)
        steps = []
        for _ in range(self.what_how.inner_steps):
            inner = GradientPass(stack, _mix(code, dictionary), context, out=next(buffers, None))
            code_gradient = _project(inner.gradient, dictionary).add_(code.sign() * self.what_how.mu)
            rate = step_size(self.what_how, code_gradient)
            steps.append((inner, code, rate))
            code = code.addcmul(code_gradient, rate, value=-1)
        return code, steps


def _mix(coefficients: Tensor, rows: Tensor) -> Tensor:
    """Return each sample's weighted sum of rows, such as sD: [K, n] and [K, n, m] give [K, m]."""
    return torch.bmm(coefficients.unsqueeze(1), rows).squeeze(1)


def _project(vectors: Tensor, dictionary: Tensor) -> Tensor:
    """Return the dot product of each sample's vector [K, P] with each component, such as Dg: [K, components]."""
    if vectors.is_cpu:
        return _mix(vectors, dictionary.mT)
    # cuBLAS would give each of these few, long dot products to one thread block, and leave most of the GPU idle.
    return (dictionary * vectors.unsqueeze(1)).sum(2)
