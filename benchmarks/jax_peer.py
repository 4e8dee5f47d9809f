"""The fastest competitor in the step benchmark: `PlainLoop` rewritten in JAX.

The whole BGD step runs under `jax.jit`, with `vmap(grad)` over the samples. It needs the extra `peers`.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax import numpy as jnp
from torch import nn

from benchmarks.plain_loop import PlainLoop
from tacl import Batch

Arrays = list[Any]


class JaxPeer:
    """Computes the same step as `loop`, starting from its state. Only networks of dense layers are supported."""

    def __init__(self, loop: PlainLoop) -> None:
        self.loop = loop
        self.values = loop.values
        self.key = jax.random.key(0)
        uses_tanh = any(isinstance(layer, nn.Tanh) for layer in loop.network.children())
        self.activation = jnp.tanh if uses_tanh else jax.nn.relu
        self.mean = [jnp.asarray(mean.numpy()) for mean in loop.mean]
        self.sigma = [jnp.asarray(sigma.numpy()) for sigma in loop.sigma]

    def make_step(self, context: Batch, batch: Batch) -> Callable[[], object]:
        """Return a function that runs one step. The data is converted to JAX here, so that this is not timed."""
        step = jax.jit(self._step)
        data = [jnp.asarray(tensor.numpy()) for tensor in (*context, *batch)]
        return lambda: jax.block_until_ready(step(self.mean, self.sigma, self.key, *data))

    def meta_loss(self, meta: Arrays, context_x: Any, context_y: Any, x: Any, y: Any) -> Any:
        """Return the loss on the batch (`x`, `y`), after the inner loop on the context."""

        def inner_loss(code: Arrays) -> Any:
            weights, penalty = self._weights_and_penalty(meta, code)
            scale = len(context_y) if self.values["inner_reduction"] == "sum" else 1
            return scale * self._loss(weights, context_x, context_y) + penalty

        code = meta
        if self.loop.learner == "metacog":
            code = [jnp.zeros_like(weight) for weight in meta]
        elif self.loop.learner == "metaella":
            code = [jnp.full(len(meta[0]), 1 / len(meta[0]))]
        for _ in range(self.values.get("inner_steps", 0)):
            code = jax.tree.map(lambda c, g: c - self.values["lambda_in"] * g, code, jax.grad(inner_loss)(code))
        weights, _ = self._weights_and_penalty(meta, code)
        return self._loss(weights, x, y)

    def _step(self, mean: Arrays, sigma: Arrays, key: Any, *data: Any) -> Arrays:
        """Return each tensor's mean and standard deviation after one BGD step. `data` is as in `meta_loss`."""
        values = self.values
        keys = jax.random.split(key, len(mean))
        noise = [jax.random.normal(k, (values["samples"], *m.shape)) for k, m in zip(keys, mean, strict=True)]

        def gradient(noise: Arrays) -> Arrays:
            sample = jax.tree.map(lambda m, s, e: m + s * e, mean, sigma, noise)
            g = jax.grad(self.meta_loss)(sample, *data)
            scale = len(data[-1]) if values["outer_reduction"] == "sum" else 1
            if values["clip"]:
                scale *= jnp.minimum(1, values["clip"] / jnp.sqrt(sum(jnp.sum(part**2) for part in g)))
            return [scale * part for part in g]

        def update(mean: Any, sigma: Any, g: Any, noise: Any) -> tuple[Any, Any]:
            a = sigma * (g * noise).mean(0) / 2
            return mean - values["eta"] * sigma**2 * g.mean(0), sigma * (jnp.sqrt(1 + a**2) - a)

        return list(map(update, mean, sigma, jax.vmap(gradient)(noise), noise))

    def _weights_and_penalty(self, meta: Arrays, code: Arrays) -> tuple[Arrays, Any]:
        """Return the network's weights for the task code `code`, and the inner loop's penalty on that code."""
        if self.loop.learner == "metacog":
            masks = list(map(jax.nn.sigmoid, code))
            return jax.tree.map(jnp.multiply, meta, masks), self.values["gamma"] * sum(mask.sum() for mask in masks)
        if self.loop.learner == "metaella":
            weights = [(code[0] @ rows).reshape(shape) for rows, shape in zip(meta, self.loop.shapes, strict=True)]
            return weights, self.values["mu"] * jnp.abs(code[0]).sum()
        return code, 0

    def _loss(self, weights: Arrays, x: Any, y: Any) -> Any:
        """Return the network's mean loss: the MSE for float targets, and otherwise the cross entropy."""
        for index in range(0, len(weights), 2):
            if index > 0:
                x = self.activation(x)
            x = x @ weights[index].T + weights[index + 1]
        if jnp.issubdtype(y.dtype, jnp.floating):
            return jnp.mean((x - y) ** 2)
        return -jnp.take_along_axis(jax.nn.log_softmax(x), y[:, None], 1).mean()
