"""MAML with a wide first layer, which is never updated: the inner loop carries its outputs instead.

The context X is the same at every step, so W ← W − λ·dz·Xᵀ and b ← b − λ·Σdz move z = WX + b by −λ·dz·(XᵀX + 1).
That is exact, and for MNIST puts a 128×128 matrix in the place of a 784×128 one.
"""

from functools import lru_cache

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.dense_layers import FirstDense, affine, write_gradient
from tacl.fast.hand_derived.stack import LaidOutBatch, Pass, Stack
from tacl.fast.hand_derived.step_size import step_size
from tacl.model import Layout
from tacl.what_how import MAML


def pays(stack: Stack, context: LaidOutBatch) -> bool:
    return stack.layers[0] is FirstDense and len(stack.layers) > 1 and context.x.shape[0] > 2 * context.x.shape[1]


@lru_cache(maxsize=4)
def _after_first_layer(stack: Stack) -> Stack:
    rest = {name: torch.empty(shape, device="meta") for name, shape in list(stack.layout.shapes.items())[2:]}
    return Stack(stack.layers[1:], Layout(rest), stack.loss)


@lru_cache(maxsize=2)  # tensors hash by identity, and a step's samples all bring the same two
def _gram(x: Tensor, other: Tensor) -> Tensor:
    return (x.T @ other).add_(1)


def meta_gradients(maml: MAML, stack: Stack, meta: Tensor, context: LaidOutBatch, batch: LaidOutBatch) -> Tensor:
    rest = _after_first_layer(stack)
    first = stack.split(meta)[0]
    x, batch_x = (examples.x.expand(len(meta), -1, -1) for examples in (context, batch))
    gram, cross = (_gram(context.x, other.x).expand(len(meta), -1, -1) for other in (context, batch))

    theta, z, steps = meta[:, -rest.layout.size :], affine(first, x), []
    sum_dz = torch.zeros_like(z)
    for _ in range(maml.inner_steps):
        inner = Pass(rest, theta, context._replace(x=z.clone()))
        z_change = torch.bmm(inner.dx, gram)
        # The squared norm of the first layer's gradient is Σ dz ⊙ dz·(XᵀX + 1).
        of_first_layer = 0 if maml.inner_clip is None else (inner.dx * z_change).sum((1, 2)).unsqueeze(1)
        rate = step_size(maml, inner.gradient, of_first_layer)
        theta = theta.addcmul(inner.gradient, rate, value=-1)
        z.addcmul_(z_change, rate.unsqueeze(2), value=-1)
        sum_dz.addcmul_(inner.dx, rate.unsqueeze(2))
        steps.append((inner, rate))

    outer = Pass(rest, theta, batch._replace(x=affine(first, batch_x).baddbmm_(sum_dz, cross, alpha=-1)))
    v, z_dot, sum_dz_dot = outer.gradient, torch.bmm(outer.dx, cross.mT), torch.zeros_like(z)
    while steps and not maml.first_order:
        inner, rate = steps.pop()
        g_dot, dz_dot = inner.hessian_times(v, z_dot.clone())
        v.addcmul_(g_dot, rate, value=-1)
        dz_dot.mul_(rate.unsqueeze(2))
        z_dot.baddbmm_(dz_dot, gram, alpha=-1)
        sum_dz_dot.sub_(dz_dot)

    gradient = meta.new_empty(meta.shape)
    gradient[:, -rest.layout.size :] = v
    g_first = stack.split(gradient)[0]
    write_gradient(g_first, outer.dx, batch_x, (sum_dz_dot, x))
    g_first[1].add_(sum_dz_dot.sum(2))
    return gradient
