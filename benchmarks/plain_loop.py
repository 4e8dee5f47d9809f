"""The baseline of the step benchmark: the paper's learners as a straightforward PyTorch loop.

BGD (Bayesian gradient descent) loops over its K samples in Python, and each sample's inner loop is differentiated with
`torch.autograd.grad(create_graph=True)`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tacl.core import Values
from tacl.model import Batch, Model


class PlainLoop:
    """One of the paper's learners, with a Gaussian (`mean`, `sigma`) over each tensor of meta parameters.

    Args:
        model: The network and its loss. The network's children must be its layers, in the order of their use.
        learner: "bgd", "metabgd", "metacog" or "metaella".
        values: The learner's hyperparameters.
    """

    def __init__(self, model: Model, learner: str, values: Values) -> None:
        self.network = model.network
        self.learner = learner
        self.values = values
        self.loss = functional.mse_loss if model.loss == "mse" else functional.cross_entropy
        self.shapes = [weight.shape for weight in model.initial.values()]
        self.mean = list(model.initial.values())
        if learner == "metaella":
            self.mean = [torch.stack([weight.flatten()] * values["components"]) for weight in self.mean]
        self.sigma = [torch.full_like(mean, values["sigma_0"]) for mean in self.mean]

    def step(self, context: Batch, batch: Batch) -> tuple[list[Tensor], list[Tensor]]:
        """Return the means and standard deviations after one BGD step. The learner itself is unchanged."""
        values = self.values
        sum_g = [torch.zeros_like(mean) for mean in self.mean]
        sum_g_noise = [torch.zeros_like(mean) for mean in self.mean]
        for _ in range(values["samples"]):
            noise = [torch.randn_like(mean) for mean in self.mean]
            sample = [
                torch.addcmul(mean, sigma, epsilon).requires_grad_()
                for mean, sigma, epsilon in zip(self.mean, self.sigma, noise, strict=True)
            ]
            gradient = self.gradient(sample, context, batch)
            scale = (values["clip"] / nn.utils.get_total_norm(gradient)).clamp(max=1) if values["clip"] else 1
            scale *= len(batch.y) if values["outer_reduction"] == "sum" else 1
            for total, total_noise, g, epsilon in zip(sum_g, sum_g_noise, gradient, noise, strict=True):
                total += g.mul_(scale)
                total_noise.addcmul_(g, epsilon)

        means = []
        sigmas = []
        for mean, sigma, total, total_noise in zip(self.mean, self.sigma, sum_g, sum_g_noise, strict=True):
            a = sigma * total_noise / (2 * values["samples"])
            means.append(mean - values["eta"] / values["samples"] * sigma**2 * total)
            sigmas.append(sigma * ((1 + a**2).sqrt() - a))
        return means, sigmas

    def gradient(self, meta: list[Tensor], context: Batch, batch: Batch) -> tuple[Tensor, ...]:
        """Return the gradient at `meta` of the loss on `batch`, after the inner loop on `context`."""
        code = meta
        if self.learner == "metacog":
            code = [torch.zeros_like(weight, requires_grad=True) for weight in meta]
        elif self.learner == "metaella":
            code = [meta[0].new_full((len(meta[0]),), 1 / len(meta[0]), requires_grad=True)]
        for _ in range(self.values.get("inner_steps", 0)):
            weights, penalty = self._weights_and_penalty(meta, code)
            loss = self.loss(self._forward(weights, context.x), context.y, reduction=self.values["inner_reduction"])
            gradient = torch.autograd.grad(loss + penalty, code, create_graph=True)
            code = [torch.sub(c, g, alpha=self.values["lambda_in"]) for c, g in zip(code, gradient, strict=True)]
        weights, _ = self._weights_and_penalty(meta, code)
        return torch.autograd.grad(self.loss(self._forward(weights, batch.x), batch.y), meta)

    def _weights_and_penalty(self, meta: list[Tensor], code: list[Tensor]) -> tuple[list[Tensor], Tensor | float]:
        """Return the network's weights for the task code `code`, and the inner loop's penalty on that code."""
        if self.learner == "metacog":
            masks = [logits.sigmoid() for logits in code]
            sparsity = self.values["gamma"] * sum(mask.sum() for mask in masks)
            return [weight * mask for weight, mask in zip(meta, masks, strict=True)], sparsity
        if self.learner == "metaella":
            weights = [(code[0] @ rows).view(shape) for rows, shape in zip(meta, self.shapes, strict=True)]
            return weights, self.values["mu"] * code[0].abs().sum()
        return code, 0.0

    def _forward(self, weights: list[Tensor], x: Tensor) -> Tensor:
        """Apply the network to `x`, with `weights` in place of its own parameters."""
        remaining = iter(weights)
        for layer in self.network.children():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                apply = functional.linear if isinstance(layer, nn.Linear) else functional.conv2d
                x = apply(x, next(remaining), next(remaining))
            else:
                x = layer(x)
        return x
