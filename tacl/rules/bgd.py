from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tacl.core import Positive, Repeats, Tensor, torch
from tacl.objective import Objective
from tacl.randomness import normal
from tacl.rules.base import State

_LONG_VECTOR, _FLOATS_IN_ONE_DRAW = 10_000, 300_000


@dataclass(frozen=True)
class BGD:
    """Bayesian gradient descent, Zeno et al. 2018 (Eq. 1 and 2).

    With g the gradient at θ = μ + σ·ε, ε ~ N(0, 1), and expectations over K samples:

        μ ← μ − η·σ²·E[g]
        σ ← σ·(√(1 + a²) − a),  a = σ·E[g·ε] / 2
    """

    sigma_0: Positive = 0.03
    eta: Positive = 10.0
    samples: Repeats = 10
    antithetic: bool = False

    def init(self, meta: Tensor) -> State:
        return {"mean": meta, "sigma": torch.full_like(meta, self.sigma_0)}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        mean, sigma = state["mean"], state["sigma"]
        sum_g, sum_g_noise = torch.zeros_like(mean), torch.zeros_like(mean)
        for noise in self._noise(mean, objective.chunk, rng):
            g = objective.gradients(torch.addcmul(mean, sigma, noise))
            if g.is_cpu and len(mean) > _LONG_VECTOR:  # each pass over memory counts for more than each call
                for one_g, one_noise in zip(g, noise, strict=True):
                    sum_g += one_g
                    sum_g_noise.addcmul_(one_g, one_noise)
            else:
                sum_g += g.sum(0)
                sum_g_noise += (g * noise).sum(0)

        a = sum_g_noise.mul_(sigma).div_(2 * self.samples)
        # √(1 + a²) − a cancels to 0 for large a, which would freeze a weight. It equals 1 / (√(1 + a²) + a).
        growth = (a * a).add_(1).sqrt_().add_(a.abs())
        positive = a.gt_(0)  # as floats, because torch.where is not vectorised
        return {
            "mean": torch.addcmul(mean, sigma, sum_g.mul_(sigma), value=-self.eta / self.samples),
            "sigma": (sigma * growth).lerp_(sigma / growth, positive),
        }

    def estimate(self, state: State) -> Tensor:
        return state["mean"]

    def _noise(self, mean: Tensor, chunk: int, rng: torch.Generator) -> Iterator[Tensor]:
        """The K samples of ε, at most `chunk` at a time. torch's values depend on how many it is asked for at once."""

        def draw(count: int) -> Tensor:
            if not self.antithetic:
                return normal((count, len(mean)), rng, mean)
            half = normal(((count + 1) // 2, len(mean)), rng, mean)
            return torch.cat([half, -half])[:count]

        if self.samples * len(mean) <= _FLOATS_IN_ONE_DRAW:
            yield from draw(self.samples).split(chunk)
            return
        per_draw = 1 + self.antithetic
        rows = (row for start in range(0, self.samples, per_draw) for row in draw(min(per_draw, self.samples - start)))
        while taken := list(islice(rows, chunk)):
            yield taken[0][None] if len(taken) == 1 else torch.stack(taken)
