"""MAML's meta gradient for a network with a wide first layer, computed through the context's Gram matrix.

Let X [features, N] be the context's inputs, z = WX + b the first layer's outputs, and dz their gradient. X is the same
at every inner step, so the updates W ← W − λ·dz·Xᵀ and b ← b − λ·Σdz amount to

    z ← z − λ·dz·G,  with the Gram matrix G = XᵀX + 1

The inner loop therefore tracks z, and never updates W or b. On the batch X', the adapted layer's outputs are

    z' = WX' + b − (Σ λ·dz)·C,  with C = XᵀX' + 1 and the sum taken over the steps

Backpropagation (v ← v − λ·Hv, as in `FastMAML`) works the same way. The first layer's part of v is always
dz'·X'ᵀ + S·Xᵀ, where S = −Σ λ·dz_dot, so it is enough to track S and its effect on z, z_dot = dz'·Cᵀ + S·G.

This is exact. For MNIST it replaces a 784×128 matrix with a 128×128 one.
"""

from functools import lru_cache

from tacl.core import Tensor, torch
from tacl.fast.hand_derived.dense_layers import FirstDense, affine, write_gradient
from tacl.fast.hand_derived.stack import GradientPass, LayerStack, PreparedBatch
from tacl.fast.hand_derived.step_size import step_size
from tacl.model import Layout
from tacl.what_how import MAML


def is_worthwhile(stack: LayerStack, context: PreparedBatch) -> bool:
    """Return whether the first of several layers is dense, with over twice as many inputs as context examples."""
    if stack.layer_factories[0] is not FirstDense or len(stack.layer_factories) == 1:
        return False
    features, examples = context.x.shape
    return features > 2 * examples


def meta_gradients(maml: MAML, stack: LayerStack, meta: Tensor, context: PreparedBatch, batch: PreparedBatch) -> Tensor:
    """Return MAML's meta gradient [K, P] at the initial weights `meta` [K, P]."""
    samples = len(meta)
    later_layers = _without_first_layer(stack)
    first_weights = stack.split(meta)[0]
    context_x = context.x.expand(samples, -1, -1)
    batch_x = batch.x.expand(samples, -1, -1)
    gram = _gram_matrix(context.x, context.x).expand(samples, -1, -1)  # G
    cross_gram = _gram_matrix(context.x, batch.x).expand(samples, -1, -1)  # C

    # The inner loop updates the later layers' weights θ, and the first layer's outputs z.
    theta = meta[:, -later_layers.layout.size :]
    z = affine(first_weights, context_x)
    sum_dz = torch.zeros_like(z)  # Σ λ·dz
    steps = []
    for _ in range(maml.inner_steps):
        inner = GradientPass(later_layers, theta, context._replace(x=z.clone()))
        dz = inner.dx
        z_change = torch.bmm(dz, gram)
        # The squared norm of the first layer's gradient is Σ dz ⊙ dz·G. Only clipping needs it.
        first_squared_norm = 0 if maml.inner_clip is None else (dz * z_change).sum((1, 2)).unsqueeze(1)
        rate = step_size(maml, inner.gradient, first_squared_norm)
        theta = theta.addcmul(inner.gradient, rate, value=-1)
        z.addcmul_(z_change, rate.unsqueeze(2), value=-1)
        sum_dz.addcmul_(dz, rate.unsqueeze(2))
        steps.append((inner, rate))

    # The gradient of the batch's loss at the adapted weights.
    batch_z = affine(first_weights, batch_x).baddbmm_(sum_dz, cross_gram, alpha=-1)
    outer = GradientPass(later_layers, theta, batch._replace(x=batch_z))

    # Backpropagate it through the inner steps.
    v = outer.gradient
    z_dot = torch.bmm(outer.dx, cross_gram.mT)
    sum_dz_dot = torch.zeros_like(z)  # S
    while steps and not maml.first_order:
        inner, rate = steps.pop()
        g_dot, dz_dot = inner.hessian_vector_product(v, z_dot.clone())
        v.addcmul_(g_dot, rate, value=-1)
        dz_dot.mul_(rate.unsqueeze(2))
        z_dot.baddbmm_(dz_dot, gram, alpha=-1)
        sum_dz_dot.sub_(dz_dot)

    # Only the result needs the first layer's part as a full matrix.
    gradient = meta.new_empty(meta.shape)
    gradient[:, -later_layers.layout.size :] = v
    first_gradient = stack.split(gradient)[0]
    write_gradient(first_gradient, outer.dx, batch_x, extra_term=(sum_dz_dot, context_x))
    first_gradient[1].add_(sum_dz_dot.sum(2))
    return gradient


@lru_cache(maxsize=4)
def _without_first_layer(stack: LayerStack) -> LayerStack:
    """Return the stack of all layers but the first, whose weight and bias are the first two tensors of the layout."""
    shapes = list(stack.layout.shapes.items())[2:]
    layout = Layout({name: torch.empty(shape, device="meta") for name, shape in shapes})
    return LayerStack(stack.layer_factories[1:], layout, stack.loss)


@lru_cache(maxsize=2)  # tensors hash by identity, and all chunks of a step's samples need the same two matrices
def _gram_matrix(x: Tensor, other: Tensor) -> Tensor:
    """Return xᵀ·other + 1. The 1 accounts for the bias."""
    return (x.T @ other).add_(1)
