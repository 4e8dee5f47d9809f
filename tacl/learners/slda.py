"""Streaming linear discriminant analysis, a baseline for classification that takes no gradient steps.

It is written as a custom learner, so it sees the batches of the stream and nothing else.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from tacl.core import InputError, Positive, Tensor, torch
from tacl.model import Model


@dataclass
class SLDA:
    """Streaming LDA (Hayes and Kanan 2020). On random Fourier features it is RanDumb (Prabhu et al. 2024).

    It keeps the mean μ_k of each class, and one matrix S of the scatter of all n examples around their classes' means.
    With P = (S + shrinkage·I)⁻¹, the logit of class k for the features z is

        n·(zᵀ·P·μ_k − μ_kᵀ·P·μ_k / 2)

    None of these depends on the order of the examples, so it forgets nothing. P is updated by the Woodbury identity,
    which makes a step quadratic in the number of features, where an inversion would be cubic.

    Args:
        features: The number of random Fourier features, which approximate a Gaussian kernel. With None, the features
            are the flattened inputs.
        shrinkage: What is added to the diagonal of S.
        bandwidth: The kernel's length scale, as a multiple of the root mean square norm of the first batch's rows.
        backbone: In place of the inputs, use what the network, which is never trained, feeds to its last layer.
    """

    features: Annotated[int, Field(ge=1, le=20_000)] | None = None
    shrinkage: Positive = 10.0
    bandwidth: Positive = 1.0
    backbone: bool = False

    def start(
        self, network: torch.nn.Module, loss: object, rng: torch.Generator, input_shape: tuple[int, ...], outputs: int
    ) -> None:
        """Begin a run with no examples."""
        self.model = Model(network.eval(), "cross_entropy") if self.backbone else None
        device = next(network.parameters()).device
        inputs = math.prod(input_shape)
        if self.model:
            last_weight, _ = self.model.dense_layers()[-1]
            inputs = self.model.initial[last_weight].shape[1]
        if self.features:
            self.projection = torch.randn(inputs, self.features, generator=rng, device="cpu").to(device)
            self.phases = 2 * math.pi * torch.rand(self.features, generator=rng, device="cpu").to(device)
        size = self.features or inputs
        self.length_scale = 0.0  # until the first batch
        self.counts = torch.zeros(outputs, dtype=torch.float64, device=device)
        self.means = self.counts.new_zeros(outputs, size)
        self.weights = torch.zeros_like(self.means)  # the rows P·μ_k
        self.precision = torch.diag(self.counts.new_full((size,), 1 / self.shrinkage))
        self.examples = 0

    def predict(self, x: Tensor) -> Tensor:
        """Return the logits. Those of classes that have not appeared are −inf, unless none has."""
        if not self.counts.any():
            return self.counts.new_zeros(len(x), len(self.counts)).float()
        logits = self._features(x) @ self.weights.T - (self.weights * self.means).sum(1) / 2
        return (self.examples * logits).masked_fill(self.counts == 0, -math.inf).float()

    def observe(self, x: Tensor, y: Tensor) -> None:
        """Add a batch to the means and to the scatter."""
        if y.is_floating_point():
            raise InputError("slda is a classifier, and this problem is a regression. Remove that learner.")
        self.length_scale = self.length_scale or self.bandwidth * (_rms_norm(self._inputs(x)) or 1)
        deviations = self._update_means(self._features(x), y)
        self.examples += len(y)

        # S grows by DᵀD, so P shrinks by VᵀV, where V = L⁻¹·D·P and L·Lᵀ = I + D·P·Dᵀ.
        projected, weights = (torch.cat([deviations, self.means]) @ self.precision).split([len(y), len(self.means)])
        gram = projected @ deviations.T + torch.eye(len(y), device=y.device)
        factor, has_failed = torch.linalg.cholesky_ex(gram)
        if has_failed:
            raise InputError("The inputs are too large for slda's arithmetic. Scale them, or raise `shrinkage`.")
        v = torch.linalg.solve_triangular(factor, projected, upper=False)
        self.precision.addmm_(v.T, v, alpha=-1)
        self.weights = weights - self.means @ v.T @ v

    def end_pretraining(self) -> None:
        """Forget the classes of the pretraining tasks, and keep their scatter."""
        for statistic in (self.counts, self.means, self.weights):
            statistic.zero_()

    def state_dict(self) -> dict[str, Any]:
        """Return all that `observe` changes. `start` draws the same random features again."""
        names = ("length_scale", "counts", "means", "weights", "precision", "examples")
        return {name: getattr(self, name) for name in names}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Resume from what `state_dict` returned."""
        vars(self).update(state)

    def _update_means(self, z: Tensor, y: Tensor) -> Tensor:
        """Add examples to their classes' means, and return rows D such that the scatter grows by DᵀD (Welford 1962)."""
        deviations = torch.empty_like(z)
        for label in y.unique().tolist():
            rows = z[y == label]
            counts = self.counts[label] + torch.arange(1, len(rows) + 1, device=z.device)[:, None]
            means_after = (self.counts[label] * self.means[label] + rows.cumsum(0)) / counts
            means_before = torch.cat([self.means[label][None], means_after[:-1]])
            deviations[y == label] = (rows - means_before) * ((counts - 1) / counts).sqrt()
            self.means[label] = means_after[-1]
            self.counts[label] += len(rows)
        return deviations

    def _inputs(self, x: Tensor) -> Tensor:
        with torch.no_grad():
            return (self.model.features(self.model.initial, x) if self.model else x).reshape(len(x), -1).float()

    def _features(self, x: Tensor) -> Tensor:
        z = self._inputs(x)
        if self.features:
            z = math.sqrt(2) * torch.cos(z @ self.projection / self.length_scale + self.phases)
        return z.double()


def _rms_norm(rows: Tensor) -> float:
    return float(rows.square().sum(1).mean().sqrt())
