"""Bayesian gradient descent, the rule that He et al. 2019 use for their meta learners."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tacl.core import Positive, Repeats, Tensor, torch
from tacl.objective import Objective
from tacl.randomness import normal
from tacl.rules.base import State

# On a CPU and above this many parameters, passes over memory cost more than calls, so samples are summed one by one.
_LONG_VECTOR = 10_000
# Up to this many floats, the noise of all samples is drawn in one call.
_MAX_FLOATS_PER_DRAW = 300_000


@dataclass(frozen=True)
class BGD:
    """Bayesian gradient descent (Zeno et al. 2018): learns a Gaussian N(μ, σ²) over each parameter.

    Uncertain parameters move faster. σ shrinks where the loss is curved, which protects the parameters that earlier
    tasks depend on, and needs no task boundaries. Predictions use the mean μ.

    With g the meta gradient at θ = μ + σ·ε, ε ~ N(0, 1), and expectations over K samples (He et al., Eq. 1 and 2):

        μ ← μ − η·σ²·E[g]
        σ ← σ·(√(1 + a²) − a),  a = σ·E[g·ε] / 2

    Args:
        sigma_0: The initial standard deviation σ.
        eta: The step-size multiplier η for the mean. The first learning rate is `eta * sigma_0**2`.
        samples: The number of Monte Carlo samples K per step. Each takes one meta gradient.
        antithetic: Draw the noise in ± pairs, which lowers the variance of the estimates.

    Examples:
        >>> import torch
        >>> state = BGD(sigma_0=0.5).init(torch.zeros(3))
        >>> state["mean"], state["sigma"]
        (tensor([0., 0., 0.]), tensor([0.5000, 0.5000, 0.5000]))

        A `Learner` takes the rule by name, and its settings as keywords:

        >>> from tacl import Learner
        >>> learner = Learner(torch.nn.Linear(3, 1), "maml+bgd", loss="mse", sigma_0=0.05, samples=4)
        >>> learner.observe(torch.rand(8, 3), torch.rand(8, 1))
    """

    sigma_0: Positive = 0.03
    eta: Positive = 10.0
    samples: Repeats = 10
    antithetic: bool = False

    def init(self, meta: Tensor) -> State:
        """Return the initial state: `mean` and `sigma`, both `[parameters]`.

        Args:
            meta: The initial meta parameters, `[parameters]`.
        """
        return {"mean": meta, "sigma": torch.full_like(meta, self.sigma_0)}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        """Return the state after one update of μ and σ.

        Args:
            state: The state from `init` or the previous step. It is not modified.
            objective: The loss on the current batch.
            rng: The generator for the noise ε.
        """
        mean, sigma = state["mean"], state["sigma"]
        sum_g = torch.zeros_like(mean)
        sum_g_noise = torch.zeros_like(mean)
        for noise in self._noise_chunks(mean, objective.chunk, rng):
            g = objective.gradients(torch.addcmul(mean, sigma, noise))
            if g.is_cpu and len(mean) > _LONG_VECTOR:
                for sample_g, sample_noise in zip(g, noise, strict=True):
                    sum_g += sample_g
                    sum_g_noise.addcmul_(sample_g, sample_noise)
            else:
                sum_g += g.sum(0)
                sum_g_noise += (g * noise).sum(0)

        a = sum_g_noise.mul_(sigma).div_(2 * self.samples)
        # For large a, √(1 + a²) − a cancels to 0, which would freeze a weight. It equals 1 / (√(1 + a²) + a), so σ is
        # divided by √(1 + a²) + |a| where a > 0, and multiplied by it elsewhere.
        factor = (a * a).add_(1).sqrt_().add_(a.abs())
        is_positive = a.gt_(0)  # as floats for `lerp_`, because torch.where is not vectorised
        return {
            "mean": torch.addcmul(mean, sigma, sum_g.mul_(sigma), value=-self.eta / self.samples),
            "sigma": (sigma * factor).lerp_(sigma / factor, is_positive),
        }

    def estimate(self, state: State) -> Tensor:
        """Return the mean μ, `[parameters]`.

        Args:
            state: The state from `init` or `step`.
        """
        return state["mean"]

    def diagnostics(self, state: State) -> dict[str, Tensor]:
        """Return the least, the mean and the greatest σ / σ₀. Where σ has shrunk, a parameter is protected.

        Args:
            state: The state from `init` or `step`.
        """
        ratios = state["sigma"] / self.sigma_0
        return {"sigma_ratio/min": ratios.min(), "sigma_ratio/mean": ratios.mean(), "sigma_ratio/max": ratios.max()}

    def _noise_chunks(self, mean: Tensor, chunk: int, rng: torch.Generator) -> Iterator[Tensor]:
        """Yield the K samples of ε in tensors `[at most chunk, parameters]`.

        torch's random values depend on how many it is asked for at once. So the sizes of the draws never depend on
        `chunk`, and every chunk size gives the same noise.
        """
        if self.samples * len(mean) <= _MAX_FLOATS_PER_DRAW:
            yield from self._draw_noise(self.samples, mean, rng).split(chunk)
            return
        rows = self._noise_rows(mean, rng)
        while chunk_rows := list(islice(rows, chunk)):
            yield chunk_rows[0][None] if len(chunk_rows) == 1 else torch.stack(chunk_rows)

    def _noise_rows(self, mean: Tensor, rng: torch.Generator) -> Iterator[Tensor]:
        """Yield the K samples of ε one by one, drawing each sample or antithetic pair only when it is needed."""
        per_draw = 2 if self.antithetic else 1
        for start in range(0, self.samples, per_draw):
            yield from self._draw_noise(min(per_draw, self.samples - start), mean, rng)

    def _draw_noise(self, count: int, mean: Tensor, rng: torch.Generator) -> Tensor:
        """Draw samples of ε, `[count, parameters]`."""
        if not self.antithetic:
            return normal((count, len(mean)), rng, mean)
        half = normal(((count + 1) // 2, len(mean)), rng, mean)
        return torch.cat([half, -half])[:count]
