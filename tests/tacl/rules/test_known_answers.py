"""Known answers for the rules."""

import math
from dataclasses import dataclass

import pytest
import torch

from tacl import Batch, Model, networks
from tacl.learners.online import OnlineLearner
from tacl.objective import Objective, OuterLoss
from tacl.rules import BGD, MAS, SGD, Adam, OnlineEWC
from tacl.what_how import Plain


@dataclass
class Quadratic:
    """L = h·θ²/2, so that E[g] = h·μ and E[g·ε] = h·σ."""

    h: torch.Tensor
    chunk: int = 50_000

    def gradients(self, samples):
        return self.h * samples


def seeded():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize("antithetic", [False, True])
@pytest.mark.parametrize(("chunk", "samples"), [(50_000, 400_000), (1, 6_001)])
def test_bgd_on_a_quadratic(antithetic, chunk, samples):
    h, mean = torch.tensor([2.0, 8.0, -3.0]).double(), torch.tensor([0.5, -0.2, 0.3]).double()
    rule = BGD(sigma_0=0.4, eta=0.5, samples=samples, antithetic=antithetic)
    state = rule.step(rule.init(mean), Quadratic(h, chunk), seeded())
    a, tolerance = 0.4 * (h * 0.4) / 2, {"rtol": 0, "atol": 1 / math.sqrt(samples)}
    torch.testing.assert_close(state["mean"], mean - 0.5 * 0.4**2 * h * mean, **tolerance)
    torch.testing.assert_close(state["sigma"], 0.4 * ((1 + a**2).sqrt() - a), **tolerance)


def test_bgd_sums_long_vectors_as_it_does_short_ones(monkeypatch):
    rule, objective = BGD(sigma_0=0.4), Quadratic(torch.tensor(3.0), chunk=4)
    short = rule.step(rule.init(torch.ones(7)), objective, seeded())
    monkeypatch.setattr("tacl.rules.bgd._LONG_VECTOR", 0)
    torch.testing.assert_close(rule.step(rule.init(torch.ones(7)), objective, seeded()), short)


def test_bgd_sigma_stays_above_zero_under_huge_curvature():
    rule = BGD(sigma_0=1.0, samples=10_000)
    sigma = rule.step(rule.init(torch.zeros(3)), Quadratic(torch.tensor(1e6)), seeded())["sigma"]
    torch.testing.assert_close(sigma, torch.full((3,), 1e-6), rtol=0.05, atol=0)


@pytest.fixture
def model():
    return Model(networks.build(networks.mlp(3, [5], 2, "tanh"), "glorot", seeded()).double(), "mse")


def random_batch(size=6):
    return Batch(torch.randn(size, 3).double(), torch.randn(size, 2).double())


@pytest.mark.parametrize(("rule", "optimizer"), [(Adam(lr=0.01), torch.optim.Adam), (SGD(0.01), torch.optim.SGD)])
def test_rule_matches_torch(model, rule, optimizer):
    torch.manual_seed(0)
    ours, theirs = (
        OnlineLearner(model, Plain(), rule, OuterLoss(), seed=0),
        optimizer(model.network.parameters(), lr=0.01),
    )
    for _ in range(25):
        ours.learn(batch := random_batch())
        theirs.zero_grad()
        torch.nn.functional.mse_loss(model.network(batch.x), batch.y).backward()
        theirs.step()
    expected = torch.nn.utils.parameters_to_vector(model.network.parameters())
    torch.testing.assert_close(ours.state["theta"], expected, rtol=1e-10, atol=1e-12)


def objective_of(model, outer=OuterLoss()):  # noqa: B008
    torch.manual_seed(0)
    learner = OnlineLearner(model, Plain(), SGD(), outer, seed=0)
    return Objective(learner.meta_model, outer, None, random_batch()), learner.state["theta"]


def test_ewc_importance_estimates_the_empirical_fisher(model):
    objective, theta = objective_of(model)
    exact = torch.func.jacrev(objective.losses)(theta).square().mean(0)
    rng = seeded()
    estimate = torch.stack([OnlineEWC().importance(theta, objective, rng) for _ in range(600)]).mean(0)
    torch.testing.assert_close(estimate, exact, rtol=0.25, atol=0)


@pytest.mark.parametrize("rule", [OnlineEWC(lr=0.1, strength=1e3), MAS(lr=0.1, strength=1e3)])
def test_consolidation_holds_important_weights_back(model, rule):
    objective, theta = objective_of(model)
    first = rule.step(rule.init(theta), objective, seeded())
    second = rule.step(first, objective, seeded())
    torch.testing.assert_close(first["theta"], theta - 0.1 * objective.gradient(theta))
    assert (second["theta"] - first["theta"]).norm() < 0.2 * (0.1 * objective.gradient(first["theta"])).norm()


def test_clip_caps_the_mean_loss_gradient_before_the_sum(model):
    plain, theta = objective_of(model)
    clipped, _ = objective_of(model, OuterLoss("sum", clip=0.01))
    gradient = plain.gradient(theta)
    torch.testing.assert_close(clipped.gradient(theta), 6 * 0.01 * gradient / gradient.norm())


@pytest.mark.parametrize("antithetic", [False, True])
@pytest.mark.parametrize("size", [21, 70_001])
def test_bgds_noise_does_not_depend_on_the_chunk(size, antithetic):
    rule, mean = BGD(samples=5, antithetic=antithetic), torch.zeros(size)
    first, *others = (
        torch.cat(list(rule._noise(mean, chunk, torch.Generator().manual_seed(0)))) for chunk in (1, 2, 3, 9)
    )
    assert first.shape == (5, size)
    assert all(torch.equal(first, other) for other in others)
