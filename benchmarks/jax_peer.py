"""The fastest peer: the whole BGD step under `jax.jit`, with `vmap(grad)` over the samples. Needs the extra `peers`."""

from collections.abc import Callable
from typing import Any

import jax
from jax import numpy as jnp
from torch import nn

from benchmarks.plain_loop import PlainLoop
from tacl import Batch

Arrays = list[Any]


class JaxPeer:
    """Starts from the state of `loop`, and computes what it does. It covers networks of dense layers."""

    def __init__(self, loop: PlainLoop) -> None:
        self.loop, self.values, self.key = loop, loop.values, jax.random.key(0)
        self.bend = jnp.tanh if any(isinstance(each, nn.Tanh) for each in loop.network.children()) else jax.nn.relu
        self.mean, self.sigma = ([jnp.asarray(t.numpy()) for t in part] for part in (loop.mean, loop.sigma))

    def stepper(self, context: Batch, batch: Batch) -> Callable[[], object]:
        """The data is on JAX's side before the clock starts."""
        step, data = jax.jit(self._step), [jnp.asarray(tensor.numpy()) for tensor in (*context, *batch)]
        return lambda: jax.block_until_ready(step(self.mean, self.sigma, self.key, *data))

    def meta_loss(self, meta: Arrays, context_x: Any, context_y: Any, x: Any, y: Any) -> Any:
        def inner_loss(code: Arrays) -> Any:
            weights, penalty = self._weights(meta, code)
            scale = len(context_y) if self.values["inner_reduction"] == "sum" else 1
            return scale * self._loss(weights, context_x, context_y) + penalty

        code = meta
        if self.loop.learner == "metacog":
            code = [jnp.zeros_like(weight) for weight in meta]
        elif self.loop.learner == "metaella":
            code = [jnp.full(len(meta[0]), 1 / len(meta[0]))]
        for _ in range(self.values.get("inner_steps", 0)):
            code = jax.tree.map(lambda c, g: c - self.values["lambda_in"] * g, code, jax.grad(inner_loss)(code))
        return self._loss(self._weights(meta, code)[0], x, y)

    def _step(self, mean: Arrays, sigma: Arrays, key: Any, *data: Any) -> Arrays:
        values = self.values
        keys = jax.random.split(key, len(mean))
        noise = [jax.random.normal(k, (values["samples"], *m.shape)) for k, m in zip(keys, mean, strict=True)]

        def gradient(noise: Arrays) -> Arrays:
            g = jax.grad(self.meta_loss)(jax.tree.map(lambda m, s, e: m + s * e, mean, sigma, noise), *data)
            scale = len(data[-1]) if values["outer_reduction"] == "sum" else 1
            if values["clip"]:
                scale *= jnp.minimum(1, values["clip"] / jnp.sqrt(sum(jnp.sum(part**2) for part in g)))
            return [scale * part for part in g]

        def update(mean: Any, sigma: Any, g: Any, noise: Any) -> tuple[Any, Any]:
            a = sigma * (g * noise).mean(0) / 2
            return mean - values["eta"] * sigma**2 * g.mean(0), sigma * (jnp.sqrt(1 + a**2) - a)

        return list(map(update, mean, sigma, jax.vmap(gradient)(noise), noise))

    def _weights(self, meta: Arrays, code: Arrays) -> tuple[Arrays, Any]:
        if self.loop.learner == "metacog":
            masks = list(map(jax.nn.sigmoid, code))
            return jax.tree.map(jnp.multiply, meta, masks), self.values["gamma"] * sum(mask.sum() for mask in masks)
        if self.loop.learner == "metaella":
            weights = [(code[0] @ rows).reshape(shape) for rows, shape in zip(meta, self.loop.shapes, strict=True)]
            return weights, self.values["mu"] * jnp.abs(code[0]).sum()
        return code, 0

    def _loss(self, weights: Arrays, x: Any, y: Any) -> Any:
        for index in range(0, len(weights), 2):
            x = (self.bend(x) if index else x) @ weights[index].T + weights[index + 1]
        if jnp.issubdtype(y.dtype, jnp.floating):
            return jnp.mean((x - y) ** 2)
        return -jnp.take_along_axis(jax.nn.log_softmax(x), y[:, None], 1).mean()
