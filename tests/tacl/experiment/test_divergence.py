"""A divergence names the step and the tensor at which it began."""

import math
from dataclasses import dataclass

import pytest
import torch

from tacl.experiment import Result, Run
from tacl.experiment.divergence import STEPS_PER_GPU_CHECK
from tacl.rules import SGD
from tacl.what_how import Plain
from tests.helpers import TINY_SINE, finished, new_run

SINE = TINY_SINE | {"iterations": 60}


@dataclass(frozen=True)
class Poisoned(SGD):
    """Makes the last parameter, which is the output's bias, NaN at one step."""

    at: int = 57

    def init(self, meta):
        return {"theta": meta, "t": meta.new_zeros(())}

    def step(self, state, objective, rng):
        theta, t = super().step(state, objective, rng)["theta"], state["t"] + 1
        if t == self.at:
            theta[-1] = math.nan
        return {"theta": theta, "t": t}


@pytest.mark.parametrize("steps_per_check", [1, STEPS_PER_GPU_CHECK])
@pytest.mark.parametrize("at", [1, 51, 57])
def test_an_overflow_is_traced_to_its_step_however_late_it_is_noticed(steps_per_check, at):
    run = new_run(f"plain+{__name__}:Poisoned", SINE, at=at)
    run._steps_per_check = steps_per_check
    result = finished(run)
    assert result.divergence[:3] == ("overflow", at, "the rule's 'theta' for '2.bias'")
    assert Result.from_json(result.to_json()) == result

    healthy = new_run("sgd", SINE)
    while healthy.step < at - 1:
        healthy.advance(0)
    _, (x, y) = next(healthy.batches_from(healthy.step))
    expected = torch.nn.functional.mse_loss(healthy.learner.predict(x), y)
    assert result.divergence.last_finite_loss == pytest.approx(float(expected), rel=1e-4)


def test_an_inner_loop_that_overflows_is_found_in_the_task_code_at_the_first_step_with_a_context():
    divergence = finished(new_run("maml+sgd", SINE, lambda_in=1e9)).divergence
    assert (divergence.kind, divergence.step) == ("overflow", 2)
    assert divergence.tensor.startswith("the task code")


def test_an_inner_loop_that_blows_up_and_stays_finite_is_found_too():
    result = finished(new_run("metabgd", {"name": "sine", "tasks": 2, "iterations": 40}, lambda_in=3, samples=2))
    assert (result.status, result.steps) == ("diverged", 80)
    assert str(result.divergence).startswith("Diverged at step 2: the task code")
    assert result.divergence.last_finite_loss == pytest.approx(result.online[0])


def test_the_inner_loop_is_not_blamed_for_meta_parameters_that_have_blown_up():
    divergence = finished(new_run("maml+adam", {"name": "sine", "tasks": 2, "iterations": 40}, lr=30)).divergence
    assert (divergence.kind, divergence.step) == ("blow-up", 2)
    assert divergence.tensor.startswith("the meta parameter")


@dataclass
class Spoils:
    what: str = "weight"
    value: float | None = None

    def start(self, network, loss, rng):
        self.network, self.statistics, self.steps = network, {"scale": torch.ones(())}, 0

    def predict(self, x):
        return self.network(x) * self.statistics["scale"]

    def observe(self, x, y):
        self.steps += 1
        if self.steps == 7:
            (self.network[2].weight.data if self.what == "weight" else self.statistics["scale"]).fill_(
                self.value or math.inf
            )


def search_run(method, benchmark=SINE, **values):
    """Return a run that makes no prediction along the stream."""
    experiment = new_run(method, benchmark, score="unadapted", **values).experiment
    return Run(experiment, experiment.benchmark.load(None).arrays("test"), full_evaluation=False)


@pytest.mark.parametrize("steps_per_check", [1, STEPS_PER_GPU_CHECK])
@pytest.mark.parametrize("make_run", [new_run, search_run])
@pytest.mark.parametrize(
    ("what", "step", "tensor"),
    [("weight", 7, "the network's '2.weight'"), ("scale", 8, "the attribute 'statistics.scale'")],
)
def test_a_custom_learners_overflow_is_found_in_any_kind_of_run(make_run, steps_per_check, what, step, tensor):
    """State outside the network shows at the first prediction that it spoils."""
    run = make_run(f"{__name__}:Spoils", SINE, what=what)
    run._steps_per_check = steps_per_check
    divergence = finished(run).divergence
    assert divergence[:3] == ("overflow", step, tensor)
    assert 0 < divergence.last_finite_loss < 50


def test_a_custom_learners_overflow_in_pretraining_has_the_loss_of_its_batch():
    benchmark = SINE | {"pretrain": {"tasks": 2, "iterations": 5}}
    fresh = new_run(f"{__name__}:Spoils", benchmark)
    _, (x, y) = next(fresh.batches_from(-4))
    expected = torch.nn.functional.mse_loss(fresh.learner.predict(x), y)
    divergence = finished(fresh).divergence
    assert divergence == ("overflow", -3, "the network's '2.weight'", pytest.approx(float(expected)))


@dataclass(frozen=True)
class Kicked(Poisoned):
    """Adds 100 to the output's bias at one step, and learns nothing from then on. Later it spoils a first weight."""

    def step(self, state, objective, rng):
        theta, t = state["theta"].clone(), state["t"] + 1
        if t == self.at:
            theta[-1] += 100
        if t == self.at + 10:
            theta[0] += 1000
        return {"theta": theta, "t": t}


@pytest.mark.parametrize("make_run", [new_run, search_run])
@pytest.mark.parametrize(("pretraining", "at", "step"), [(0, 30, 31), (10, 4, -5), (10, 10, 1), (10, 30, 21)])
def test_a_blow_up_is_found_in_the_tensor_that_began_it_and_not_in_the_largest(make_run, pretraining, at, step):
    benchmark = SINE | ({"pretrain": {"tasks": 1, "iterations": pretraining}} if pretraining else {})
    divergence = finished(make_run(f"plain+{__name__}:Kicked", benchmark, at=at)).divergence
    assert divergence[:3] == ("blow-up", step, "the meta parameter '2.bias'")
    assert 0 < divergence.last_finite_loss < 50


@pytest.mark.parametrize("make_run", [new_run, search_run])
def test_a_custom_learners_blow_up_names_the_weight_that_moved(make_run):
    divergence = finished(make_run(f"{__name__}:Spoils", SINE, value=1e3)).divergence
    assert divergence[:3] == ("blow-up", 8, "the network's '2.weight'")


def test_an_overflow_in_pretraining_has_a_step_of_zero_or_less():
    benchmark = SINE | {"pretrain": {"tasks": 2, "iterations": 5}}
    result = finished(new_run(f"plain+{__name__}:Poisoned", benchmark, at=4))
    assert (result.steps, result.divergence.step) == (0, -6)
    assert "in pretraining" in str(result.divergence)


@dataclass(frozen=True)
class OddCode(Plain):
    is_bare: bool = False

    def what(self, model, meta, context):
        return torch.ones(2) if self.is_bare else {"mask": torch.ones(2, dtype=torch.bool)}


@pytest.mark.parametrize("is_bare", [False, True])
def test_a_code_of_any_form_is_traced_and_sampled(is_bare):
    run = new_run(f"{__name__}:OddCode+adam", SINE, is_bare=is_bare, lr=300)
    result = finished(run)
    assert result.divergence.tensor.startswith("the meta parameter")
    assert "gradient_norm" in result.diagnostics
    assert not run.warnings
