from collections.abc import Iterator
from itertools import chain, repeat

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import LaidOutBatch, Pass, Stack
from tacl.fast.hand_derived.step_size import step_size
from tacl.what_how import MetaELLA


class FastMetaELLA(FastPlain):
    """With the components as the rows of L, and g and H taken at sL, a step is s ← s − λ·(Lg + μ·sign s).

    Backwards, with u the gradient in s:

        p = −λ·u,  h = H(pL)
        dL += p ⊗ g + s ⊗ h
        u += Lh

    The outer products are gathered and formed in one matrix product.
    """

    what_how: MetaELLA

    def adapted(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None) -> Tensor:
        dictionary = meta.view(len(meta), self.what_how.components, -1)
        return _mix(self._descend(stack, dictionary, context, repeat(None))[0], dictionary)

    def meta_gradients(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None, batch: LaidOutBatch) -> Tensor:
        dictionary = meta.view(len(meta), self.what_how.components, -1)
        count = 0 if context is None or self.what_how.first_order else self.what_how.inner_steps
        # The right factors: each step's g, then the batch's gradient, then each step's h from the last to the first.
        right = meta.new_empty(2 * count + 1, len(meta), dictionary.shape[2])
        code, steps = self._descend(stack, dictionary, context, chain(right[:count], repeat(None)))
        latest = Pass(stack, _mix(code, dictionary), batch, right[count]).gradient
        left, u = [code], torch.zeros_like(code)
        for row in right[count + 1 :]:
            inner, code, rate = steps.pop()
            u += _project(latest, dictionary)
            p = u * -rate
            latest = inner.hessian_times(_mix(p, dictionary), out=row)[0]
            left = [p, *left, code]
        return torch.bmm(torch.stack(left, 2), right.transpose(0, 1)).flatten(1)

    def _descend(
        self, stack: Stack, dictionary: Tensor, context: LaidOutBatch | None, outs: Iterator[Tensor | None]
    ) -> tuple[Tensor, list[tuple[Pass, Tensor, Tensor]]]:
        """Return the adapted code, and each step's pass, code and step size. The passes write to `outs`."""
        code = dictionary.new_full(dictionary.shape[:2], 1 / self.what_how.components)
        steps: list[tuple[Pass, Tensor, Tensor]] = []
        while context is not None and len(steps) < self.what_how.inner_steps:
            inner = Pass(stack, _mix(code, dictionary), context, next(outs))
            pull = _project(inner.gradient, dictionary).add_(code.sign() * self.what_how.mu)
            rate = step_size(self.what_how, pull)
            steps.append((inner, code, rate))
            code = code.addcmul(pull, rate, value=-1)
        return code, steps


def _mix(vectors: Tensor, matrices: Tensor) -> Tensor:
    return torch.bmm(vectors.unsqueeze(1), matrices).squeeze(1)


def _project(vectors: Tensor, dictionary: Tensor) -> Tensor:
    # cuBLAS gives each of these few, long dot products to one block, and leaves most of a GPU idle.
    return _mix(vectors, dictionary.mT) if vectors.is_cpu else (dictionary * vectors.unsqueeze(1)).sum(2)
