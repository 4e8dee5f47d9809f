"""Diagnostics become curves, have the values that their definitions give, and never change a score."""

import itertools
import random
from dataclasses import dataclass

import pytest
import torch

from tacl.experiment import Result
from tacl.experiment.diagnostics import DiagnosticsLog
from tacl.learners.base import StepLog
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.diagnostics import read_diagnostics
from tacl.learners.online import OnlineLearner
from tacl.model import Batch, Model
from tacl.objective import OuterLoss
from tacl.rules import BGD, SGD
from tacl.what_how import MAML, Plain
from tests.helpers import TINY_SINE, finished, new_run

SINE = TINY_SINE | {"iterations": 15}


def line(weight):
    network = torch.nn.Linear(1, 1, bias=False)
    network.weight.data.fill_(weight)
    return Model(network, "mse")


def batch(target):
    return Batch(torch.ones(2, 1), torch.full((2, 1), float(target)))


def test_the_gradients_norm_and_the_clipped_share_are_those_of_the_steps_since_the_last_sample():
    learner, log = OnlineLearner(line(0), Plain(), SGD(lr=1e-9), OuterLoss(clip=5), seed=0), StepLog()
    for target in (1, 2, 10):  # The loss (w − y)² has the gradient −2y at w = 0.
        learner.learn(batch(target), log)
    assert read_diagnostics(learner, log)[0] == pytest.approx({"gradient_norm": 4, "clipped_share": 1 / 3})


def test_the_inner_loss_and_the_codes_distance_match_a_step_by_hand():
    learner = OnlineLearner(line(0), MAML(lambda_in=0.25, inner_steps=1), SGD(lr=1e-9), OuterLoss(), seed=0)
    learner.learn(batch(4))  # w = 0 − 0.25 · (−8) = 2
    expected = {"inner_loss/before": 16, "inner_loss/after": 4, "code_distance": 2}
    assert read_diagnostics(learner, StepLog())[0] == pytest.approx(expected)


@pytest.mark.parametrize("learner", ["metabgd", "metacog", "metaella"])
def test_the_hand_derived_task_code_is_the_what_and_hows_own(learner):
    run = new_run(learner)
    run.advance()
    inference = run.learner.inference()
    expected = inference.what_how.what(inference.model, inference.meta, inference.context)
    torch.testing.assert_close(inference.known_code, expected)


def test_bgd_reports_sigma_against_its_initial_value():
    diagnostics = BGD(sigma_0=0.5).diagnostics({"mean": torch.zeros(3), "sigma": torch.tensor([0.25, 0.5, 1.5])})
    assert diagnostics == {"sigma_ratio/min": 0.5, "sigma_ratio/mean": 1.5, "sigma_ratio/max": 3}


@dataclass
class Counting:
    """Its diagnostics do all that they should not: they train, draw random numbers and reset a counter."""

    reports: str = "steps"

    def start(self, network, loss, rng):
        self.network, self.loss, self.rng, self.steps = network, loss, rng, 0
        self.optimizer = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.5)

    def predict(self, x):
        return self.network(x)

    def observe(self, x, y):
        self.steps += 1
        self.optimizer.zero_grad()
        self.loss(self.network(x + torch.rand(1, generator=self.rng) + random.random()), y).backward()
        self.optimizer.step()

    def diagnostics(self):
        steps = self.steps
        if self.reports == "nothing":
            return {}
        self.observe(torch.rand(4, 1), torch.rand(4, 1))
        self.steps = 0
        if self.reports == "an error":
            raise KeyError("oops")
        return {"a vector": torch.ones(2), "steps": steps} if self.reports == "a vector" else {self.reports: steps}


@dataclass(frozen=True)
class Meddling(MAML):
    def how(self, model, meta, code):
        return model.predictor({name: weight + model.initial[name] for name, weight in code.items()})

    def diagnostics(self, model, meta, code):
        for weight in [*meta.values(), *model.initial.values()]:
            weight.zero_()
        return {"code_tensors": len(code)}


@dataclass(frozen=True)
class MeddlingRule(SGD):
    def diagnostics(self, state):
        return {"theta/first": state["theta"].zero_()[0]}


def test_a_custom_learners_diagnostics_become_a_curve_and_leave_no_trace():
    result = finished(new_run(f"{__name__}:Counting", SINE))
    assert result.diagnostics == {"steps": [10, 20, 30]}
    assert result.diagnostic_steps == [10, 20, 30]
    assert result == finished(new_run(f"{__name__}:Counting", SINE, reports="nothing"))
    assert Result.from_json(result.to_json()).diagnostics == result.diagnostics


@pytest.mark.parametrize("learner", [f"{__name__}:Meddling+{__name__}:MeddlingRule", "metacog", "cmaml", "mas"])
def test_the_scores_are_those_of_a_run_that_takes_no_sample(learner, monkeypatch):
    sampled = finished(new_run(learner, SINE))
    assert sampled.diagnostics
    if "Meddling" in learner:
        assert sampled.diagnostics["code_tensors"] == [4] * 3
        assert sampled.diagnostics["theta/first"] == [0] * 3
    monkeypatch.setattr(DiagnosticsLog, "log_for", lambda *_: None)
    unsampled = finished(new_run(learner, SINE))
    assert not unsampled.diagnostics
    assert sampled == unsampled


@pytest.mark.parametrize(
    ("reports", "cause"),
    [
        ("an error", "KeyError: 'oops'"),
        ("a vector", "'a vector' is a Tensor that is not one number"),
        ("online", "one of the run's own curves"),
        ("../<b>", "can't name a diagnostic"),
    ],
)
def test_a_mistake_in_the_diagnostics_is_a_warning_and_costs_no_result(reports, cause):
    run = new_run(f"{__name__}:Counting", SINE, reports=reports)
    assert finished(run) == finished(new_run(f"{__name__}:Counting", SINE, reports="nothing"))
    assert cause in run.warnings[0]
    assert ("steps" in run.result().diagnostics) == (reports == "a vector")


@pytest.mark.parametrize(("steps_per_sample", "samples"), [(0.1, 100), (25, 14), (1e6, 6)])
def test_costly_diagnostics_are_sampled_less_often(steps_per_sample, samples):
    ticks = itertools.count(step=steps_per_sample)
    log = DiagnosticsLog(10_000, 10_000, most_samples=100, warn=pytest.fail, clock=lambda: next(ticks))
    learner = CustomLearner(Counting(), line(0), seed=0)
    for step in range(1, 10_001):
        log.log_for(step)
        if log.is_due:
            log.sample(step, learner, seconds_per_step=1)
    assert log.steps[-1] == 10_000
    assert len(log.steps) == pytest.approx(samples, abs=1)


def test_a_resumed_run_keeps_the_samples_from_before_its_checkpoint():
    first, resumed = new_run("metabgd", SINE), new_run("metabgd", SINE)
    while first.step < 12:
        first.advance(0)
    resumed.restore(first.checkpoint())
    assert finished(resumed).diagnostics["inner_loss/after"] == finished(first).diagnostics["inner_loss/after"]
