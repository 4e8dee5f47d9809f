import pickle
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from tacl import Batch, InputError, Model, contracts
from tacl.catalog.benchmark_choice import BenchmarkChoice
from tacl.catalog.class_names import with_classes_named
from tacl.catalog.inline_code import InlineCode
from tacl.catalog.method import Method
from tacl.catalog.user_code import UserCode
from tacl.experiment.single_run import Experiment, Run
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.online import OnlineLearner
from tacl.objective import OuterLoss
from tacl.randomness import seeded_globally
from tacl.rules import BGD, SGD
from tacl.what_how import MAML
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
    assert after.method.what_how.code.digest != before.method.what_how.code.digest
    assert finished(Run(after, {})).score != score


def test_users_can_run_the_contracts_on_their_components(folder):
    experiment = experiment_in(folder)
    contracts.check_what_how(experiment.method.what_how.type(), losses=("mse",))
    contracts.check_rule(experiment.method.rule.type())
    contracts.check_benchmark(experiment.benchmark.component.type())
    contracts.check_learner(Method.named("replay.py:Replay", ROOT / "examples" / "replay").custom.type())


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
        digests.add(UserCode.read("lab_rules:Rule", tmp_path).version.digest)
    assert len(digests) == 2


def test_global_generators_are_seeded_for_own_code_and_put_back():
    draws, before = [], random.getstate()
    for _ in range(2):
        with seeded_globally(0, "step"):
            draws.append((random.random(), np.random.rand(), float(torch.rand(()))))  # noqa: NPY002
    assert draws[0] == draws[1]
    assert random.getstate() == before


IN_A_PACKAGE = """
from __future__ import annotations
import enum, importlib, typing
from dataclasses import dataclass, field
import torch
{imports}
if typing.TYPE_CHECKING:
    from torch import Tensor

class Bend(enum.Enum):
    TANH = "tanh"
    RELU = "relu"

@dataclass
class Net:
    bend: Bend = Bend.TANH
    pair: tuple[int, float] = (1, 0.5)
    widths: typing.List = field(default_factory=list)
    unset: Tensor | None = None
    def build(self, input_shape, outputs):
        return torch.nn.Sequential(torch.nn.Linear(1, WIDTH), torch.nn.ReLU() if self.bend is Bend.RELU else torch.nn.Tanh())
"""


@pytest.mark.parametrize(
    "imports",
    [
        "from ..sizes import WIDTH",
        "from lab.sizes import WIDTH",
        "from beside import WIDTH",
        "WIDTH = importlib.import_module('lab.' + 'sizes').WIDTH",
    ],
)
def test_a_file_in_a_package_imports_from_it_here_and_on_a_machine_without_it(tmp_path, imports):
    (inner := tmp_path / "lab" / "nets").mkdir(parents=True)
    for package in (inner, inner.parent):
        (package / "__init__.py").touch()
    (inner / "net.py").write_text(IN_A_PACKAGE.format(imports=imports))
    methods = {}
    for width in (3, 4):
        for file in (inner / "beside.py", inner.parent / "sizes.py"):
            file.write_text(f"WIDTH = {width}")
        methods[width] = Method.named("sgd").with_network("lab/nets/net.py:Net", tmp_path)
        assert methods[width].network.type.build.__code__.co_filename == str(inner / "net.py")
    shutil.rmtree(tmp_path / "lab")
    assert methods[3].network.code.digest != methods[4].network.code.digest
    for width, method in methods.items():
        dense, bend = method.build_network(method.values({"bend": "relu"}), (1,), 1, 0)
        assert (dense.out_features, type(bend)) == (width, torch.nn.ReLU)


def test_an_edit_to_an_imported_checkout_is_noticed(tmp_path, monkeypatch):
    (checkout := tmp_path / "checkout").mkdir()
    monkeypatch.syspath_prepend(checkout)
    (tmp_path / "mine.py").write_text("from lab_tools import Rule")
    digests = set()
    for version in "12":
        (checkout / "lab_tools.py").write_text(f"Rule = {version}")
        digests.add(UserCode.read("mine.py:Rule", tmp_path).version.digest)
    assert len(digests) == 2


def test_a_learner_that_keeps_its_last_loss_can_be_evaluated():
    class Logging(Method.named("replay.py:Replay", ROOT / "examples" / "replay").custom.type):
        def observe(self, x, y):
            self.last = self.loss(self.network(x), y)
            super().observe(x, y)

    contracts.check_learner(Logging())


def test_a_what_that_uses_autograd_is_told_what_to_use():
    class WithAutograd(MAML):
        def what(self, model, meta, context):
            torch.autograd.grad(model.batch_loss(model.predictor(meta), context), list(meta.values()))

    learner = OnlineLearner(Model(torch.nn.Linear(1, 1), "mse"), WithAutograd(), SGD(), OuterLoss(), 0)
    with pytest.raises(InputError, match=r"Use torch\.func\.grad"):
        learner.recall(Batch(torch.ones(2, 1), torch.ones(2, 1)))


def test_a_class_from_a_script_is_known_by_what_it_does():
    def digest(slope, blank_lines=0):
        source = (
            "\n" * blank_lines + f"SLOPE = {slope}\nclass Mine:\n    def predict(self, x):\n        return SLOPE * x"
        )
        exec(source, names := {"__name__": "__main__"})
        code = InlineCode.read(with_classes_named(names["Mine"]))
        assert code.load()().predict(2) == 2 * slope
        return code.version.digest

    assert digest(1) == digest(1, blank_lines=3) != digest(2)


def test_a_factorys_classes_stay_apart():
    def made(width):
        class Net:
            size = width

        return Net

    names = with_classes_named({"small": made(8), "large": made(512)})
    assert [InlineCode.read(name).load().size for name in names.values()] == [8, 512]


def test_an_import_inside_a_function_finds_its_own_neighbour(tmp_path):
    for version in "12":
        (tmp_path / version).mkdir()
        (tmp_path / version / f"late{version}.py").write_text(
            "def width():\n    import late_size\n    return late_size.WIDTH"
        )
        (tmp_path / version / "late_size.py").write_text(f"WIDTH = {version}")
    codes = [UserCode.read(f"{version}/late{version}.py:width", tmp_path) for version in "121"]
    assert [code.load()() for code in codes] == [1, 2, 1]


def test_our_own_classes_get_our_names_and_with_them_the_published_values():
    assert with_classes_named({"method": (MAML, BGD)}) == {"method": "maml+bgd"}


def test_a_predict_that_switches_modes_and_writes_into_its_input_spoils_nothing():
    class Careless:
        def start(self, network, loss, rng):
            self.network, self.modes = network, []

        def predict(self, x):
            output = self.network.eval()(x.zero_())
            self.network.train()
            return output

        def observe(self, x, y):
            self.modes.append(self.network.training)

    learner, x = CustomLearner(Careless(), Model(torch.nn.Linear(1, 1), "mse"), 0), torch.ones(2, 1)
    for _ in range(3):
        learner.predict(x)
        learner.learn(Batch(x, x))
    assert learner.learner.modes == [True] * 3
    assert x.all()
