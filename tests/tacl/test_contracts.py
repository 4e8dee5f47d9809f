from dataclasses import dataclass, replace

import pytest
import torch

from tacl import contracts
from tacl.benchmarks import Sine
from tacl.rules import BGD, MAS, RULES, SGD, Adam, OnlineEWC
from tacl.what_how import MAML, WHAT_HOWS

QUICK_RULES = {
    "bgd": BGD(sigma_0=0.02, eta=300, samples=2),
    "adam": Adam(lr=0.02),
    "sgd": SGD(lr=0.15),
    "online_ewc": OnlineEWC(lr=0.15),
    "mas": MAS(lr=0.15, strength=0.01),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("what_how", WHAT_HOWS.values())
def test_every_pair_keeps_the_contract(what_how, rule):
    instance = what_how(inner_steps=2) if hasattr(what_how, "inner_steps") else what_how()
    contracts.check_pair(instance, QUICK_RULES[rule])


@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
@pytest.mark.parametrize("what_how", WHAT_HOWS.values())
def test_meta_gradient_matches_finite_differences(what_how, loss):
    contracts._check_gradient(what_how(), loss)


def test_a_first_order_gradient_is_told_from_the_true_one():
    with pytest.raises(AssertionError, match="finite differences"):
        contracts._check_gradient(MAML(first_order=True), "mse")


@dataclass(frozen=True)
class Broken(SGD):
    flaw: str = ""

    def step(self, state, objective, rng):
        theta = super().step(state, objective, rng)["theta"]
        if self.flaw == "global randomness":
            return {"theta": theta + 1e-4 * torch.randn_like(theta)}
        return state if self.flaw == "frozen" else {"theta": state["theta"].copy_(theta)}


@pytest.mark.parametrize(
    ("flaw", "message"), [("global randomness", "differ"), ("frozen", "not to half"), ("in place", "differ|wrote into")]
)
def test_flawed_rules_are_caught(flaw, message):
    with pytest.raises(AssertionError, match=message):
        contracts.check_rule(Broken(0.1, flaw))


@pytest.mark.parametrize("leaked", [5, 99, 100])
def test_test_examples_that_leak_into_any_task_of_the_search_are_caught(leaked):
    class Leaky(Sine):
        def build(self, seed, split, data):
            problem, test = (Sine.build(self, seed, each, data) for each in (split, "test"))
            if split == "validation":
                problem.tasks[1] = replace(problem.tasks[1], held_out=test.tasks[0].held_out.take(slice(leaked)))
            return problem

    contracts.check_benchmark(Sine(tasks=3))
    with pytest.raises(AssertionError, match=f"{leaked} of the 100 test examples of task 0"):
        contracts.check_benchmark(Leaky(tasks=3))
