"""Tests that the built-in components pass the contract checks, and that broken ones fail them."""

import random
from dataclasses import dataclass, replace

import pytest

from tacl import contracts
from tacl.benchmarks import Sine
from tacl.rules import BGD, MAS, RULES, SGD, Adam, OnlineEWC
from tacl.what_how import MAML, WHAT_HOWS

# Settings with which each rule learns the checks' toy problem in a few steps.
QUICK_RULES = {
    "bgd": BGD(sigma_0=0.02, eta=300, samples=2),
    "adam": Adam(lr=0.02),
    "sgd": SGD(lr=0.15),
    "online_ewc": OnlineEWC(lr=0.15),
    "mas": MAS(lr=0.15, strength=0.01),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("what_how", WHAT_HOWS.values())
def test_every_pair_passes_the_contract_check(what_how, rule):
    instance = what_how(inner_steps=2) if hasattr(what_how, "inner_steps") else what_how()
    contracts.check_pair(instance, QUICK_RULES[rule])


@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
@pytest.mark.parametrize("what_how", WHAT_HOWS.values())
def test_meta_gradient_matches_finite_differences(what_how, loss):
    contracts.learners._check_gradient(what_how(), loss)


def test_a_first_order_gradient_fails_the_gradient_check():
    with pytest.raises(AssertionError, match="finite differences"):
        contracts.learners._check_gradient(MAML(first_order=True), "mse")


@dataclass(frozen=True)
class Broken(SGD):
    """SGD with one of the flaws that `check_rule` must catch."""

    flaw: str = ""

    def step(self, state, objective, rng):
        theta = super().step(state, objective, rng)["theta"]
        if self.flaw == "unseeded randomness":
            return {"theta": theta + 1e-2 * random.SystemRandom().random()}
        if self.flaw == "frozen":
            return state
        return {"theta": state["theta"].copy_(theta)}


@pytest.mark.parametrize(
    ("flaw", "message"),
    [("unseeded randomness", "differ"), ("frozen", "should at least halve"), ("in place", "differ|modified the state")],
)
def test_flawed_rules_are_caught(flaw, message):
    with pytest.raises(AssertionError, match=message):
        contracts.check_rule(Broken(0.1, flaw))


def test_a_benchmark_without_a_leak_passes():
    contracts.check_benchmark(Sine(tasks=3))


@pytest.mark.parametrize("leaked", [5, 99, 100])
def test_test_examples_that_leak_into_any_task_of_the_search_are_caught(leaked):
    class Leaky(Sine):
        def build(self, seed, split, data):
            problem = super().build(seed, split, data)
            if split == "validation":
                test = super().build(seed, "test", data)
                problem.tasks[1] = replace(problem.tasks[1], held_out=test.tasks[0].held_out.take(slice(leaked)))
            return problem

    with pytest.raises(AssertionError, match=f"{leaked} of the 100 test examples of task 0"):
        contracts.check_benchmark(Leaky(tasks=3))
