import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import torch

from tacl import InputError, contracts
from tacl.catalog.benchmark_choice import BenchmarkChoice
from tacl.catalog.method import Method
from tacl.catalog.own_code import OwnCode
from tacl.core.randomness import seeded_globally
from tacl.experiment.single_run import Experiment, Run
from tests.helpers import ROOT, finished

PARTS = """
from dataclasses import dataclass
import torch
from tacl import Batch, Problem, Task
from parts_helper import SLOPE

@dataclass(frozen=True)
class Lines:
    steps: int = 20
    def build(self, seed, split, data):
        x, held_out = torch.rand(40, 1), torch.rand(10, 1) + (split == "test")
        task = Task(Batch(x, SLOPE * x), Batch(held_out, SLOPE * held_out))
        return Problem(torch.nn.Linear(1, 1), "mse", [task], 8, self.steps, trivial_score=10.0)

@dataclass(frozen=True)
class Wide:
    width: int = 4
    def build(self, input_shape, outputs):
        return torch.nn.Sequential(torch.nn.Linear(input_shape[0], self.width), torch.nn.ELU(), torch.nn.Linear(self.width, outputs))

@dataclass(frozen=True)
class Offset:
    trust: float = 0.5
    def init(self, model, rng):
        return dict(model.initial)
    def what(self, model, meta, context):
        return {"shift": 0 if context is None else (context.y - model(meta, context.x)).mean()}
    def how(self, model, meta, code):
        return lambda x: model(meta, x) + self.trust * code["shift"]

@dataclass(frozen=True)
class Sign:
    size: float = 0.02
    def init(self, meta):
        return {"theta": meta}
    def step(self, state, objective, rng):
        return {"theta": state["theta"] - self.size * objective.gradient(state["theta"]).sign()}
    def estimate(self, state):
        return state["theta"]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parts.py").write_text(PARTS)
    (tmp_path / "parts_helper.py").write_text("SLOPE = 2")
    return tmp_path


def experiment_in(folder):
    method = Method.named("parts.py:Offset+parts:Sign", folder).with_network("parts.py:Wide", folder)
    return Experiment(
        BenchmarkChoice.named("parts.py:Lines", {}, folder), method, method.values({"width": 3}), 0, "test"
    )


def test_every_kind_of_component_travels_without_its_files(folder):
    experiment = experiment_in(folder)
    assert {"trust", "size", "width"} <= experiment.method.settings.keys()
    score = finished(Run(experiment, {})).score
    for file in folder.glob("*.py"):
        file.unlink()
    code = "import pickle, sys, tacl.experiment.single_run as t; r = t.Run(pickle.load(sys.stdin.buffer), {}); r.advance(); print(r.result().score)"
    elsewhere = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(experiment), capture_output=True)
    assert float(elsewhere.stdout) == pytest.approx(score), elsewhere.stderr


def test_a_change_to_a_sibling_module_is_noticed_and_used(folder):
    before = experiment_in(folder)
    score = finished(Run(before, {})).score
    (folder / "parts_helper.py").write_text("SLOPE = 3")
    after = experiment_in(folder)
    assert after.method.code_digests != before.method.code_digests
    assert finished(Run(after, {})).score != score


def test_users_can_run_the_contracts_on_their_components(folder):
    experiment = experiment_in(folder)
    contracts.check_what_how(experiment.method.what_how.type(), losses=("mse",))
    contracts.check_rule(experiment.method.rule.type())
    contracts.check_benchmark(experiment.benchmark.component.type())
    contracts.check_learner(Method.named("replay.py:Replay", ROOT / "examples" / "replay").whole.type())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing.py:A", "there is no file"),
        ("no_such_module:A", "there is no module"),
        ("parts.py:Sing+bgd", "unknown name 'Sing'"),
        ("parts.py:Sign", "is a rule. Pair it"),
        ("parts.py:Wide", "needs the methods start, predict, observe"),
    ],
)
def test_mistakes_are_explained(folder, name, message):
    with pytest.raises(InputError, match=message):
        Method.named(name, folder)


def test_a_change_inside_an_installed_package_is_noticed(tmp_path, monkeypatch):
    (package := tmp_path / "site" / "lab_rules").mkdir(parents=True)
    (package / "__init__.py").write_text("from .inner import Rule")
    monkeypatch.syspath_prepend(package.parent)
    digests = set()
    for version in "12":
        (package / "inner.py").write_text(f"Rule = {version}")
        digests.add(OwnCode.read("lab_rules:Rule", tmp_path).digest)
    assert len(digests) == 2


def test_global_generators_are_seeded_for_own_code_and_put_back():
    draws, before = [], random.getstate()
    for _ in range(2):
        with seeded_globally(0, "step"):
            draws.append((random.random(), np.random.rand(), float(torch.rand(()))))  # noqa: NPY002
    assert draws[0] == draws[1]
    assert random.getstate() == before
