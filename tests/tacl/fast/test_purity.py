"""Tests that only pure code is compiled, and that a program is never used once something that it read has changed."""

import argparse
import enum
import functools
import itertools
import logging
import math
import operator
import os
import random
import sys
import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from examples.metasgd.metasgd import MetaSGD
from tacl import Learner
from tacl.fast import CompiledMetaModel
from tacl.fast.compiled import bytecode, compiled_model
from tacl.fast.compiled.fingerprint import fingerprint
from tacl.meta_model import MetaModel
from tacl.model import Batch, Layout, Model
from tacl.randomness import generator
from tacl.what_how import Plain

X = torch.linspace(-1, 2, 12, dtype=torch.float64).view(4, 3)
BATCH = Batch(X, X.flip(0))

LEVEL = 1.0
options = types.ModuleType("tacl_test_options")
options.level = 1.0


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch, caplog, tmp_path):
    torch.manual_seed(0)
    caplog.set_level(logging.INFO, "tacl.fast")
    monkeypatch.setattr(compiled_model, "_programs", {})
    monkeypatch.setitem(sys.modules, options.__name__, options)
    monkeypatch.chdir(tmp_path)


class Net(nn.Module):
    """A dense layer, and then `last(network, hidden)`. Further arguments become attributes."""

    def __init__(self, last, **attributes):
        super().__init__()
        self.dense = nn.Linear(3, 3)
        self.last = last
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, x):
        return self.last(self, self.dense(x))


class Step:
    """The compiled meta model of a network, at its initial weights."""

    def __init__(self, network, what_how=None):
        what_how = what_how or Plain()
        model = Model(network.double(), "mse")
        meta = what_how.init(model, generator(0))
        layout = Layout(meta)
        self.meta = layout.flatten(meta)
        self.reference = MetaModel(model, what_how, layout)
        self.compiled = CompiledMetaModel(self.reference)

    def predict(self):
        return self.compiled.frozen_predictor(self.meta, BATCH)(X)

    def assert_matches_reference(self):
        torch.testing.assert_close(self.predict(), self.reference.frozen_predictor(self.meta, BATCH)(X))

    @property
    def is_compiled(self):
        programs = self.compiled._programs_by_shape.values()
        return bool(programs) and all(programs) and self.compiled.is_pure_and_unchanged()


def set_level(patch, level):
    """Change a setting in all the places outside a network from which the cases below read it."""
    patch.setitem(globals(), "LEVEL", level)
    patch.setattr(options, "level", level)
    patch.setenv("TACL_TEST_LEVEL", str(level))
    Path("level").write_text(str(level))
    cached_level.cache_clear()
    torch.manual_seed(int(level))


def imports_inside(net, h):
    import tacl_test_options

    return h * tacl_test_options.level


def reads_a_file(net, h):
    with open("level") as file:  # noqa: PTH123
        return h * float(file.read())


@functools.lru_cache
def cached_level():
    return LEVEL


def environment_level(*_):
    return float(os.environ["TACL_TEST_LEVEL"])


def global_level(*_):
    return LEVEL


def holder(**members):
    """Return an instance of a new class with these members."""
    return type("Holder", (), members)()


class Snapshot:
    def __init__(self):
        self.level = LEVEL

    @classmethod
    def now(cls):
        return cls()


class Square(torch.autograd.Function):
    """Squares its input, and reads the setting only in its backward pass."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x):
        return x * x

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, gradient):
        return LEVEL * gradient * ctx.saved_tensors[0]


def indirect_calls(level):
    """Return a network for each way to reach the function `level` without calling it by name."""
    hooked = Net(lambda _, h: h)
    hooked.dense.register_forward_hook(lambda layer, inputs, output: output * level())
    return {
        "property": Net(lambda net, h: h * net.o.level, o=holder(level=property(level))),
        "descriptor": Net(lambda net, h: h * net.o.level, o=holder(level=holder(__get__=level))),
        "__getattr__": Net(lambda net, h: h * net.o.level, o=holder(__getattr__=level)),
        "__getitem__": Net(lambda net, h: h * net.o["level"], o=holder(__getitem__=level)),
        "__call__": Net(lambda net, h: h * net.o(), o=holder(__call__=level)),
        "__float__": Net(lambda net, h: h * float(net.o), o=holder(__float__=level)),
        "class method": Net(lambda net, h: h * net.o.level(), o=holder(level=classmethod(level))),
        "partial": Net(lambda net, h: h * net.f(), f=functools.partial(level, 0)),
        "default argument": Net(lambda _, h, f=level: h * f()),
        "decorator of torch": Net(lambda net, h: h * net.f(), f=torch.no_grad()(level)),
        "wrapper named like torch": Net(
            lambda net, h: h * net.f(), f=functools.wraps(functional.relu)(lambda: level())
        ),
        "hook": hooked,
    }


def assert_follows_the_setting(network, patch):
    """Assert that predictions equal plain torch's before and after a change. Return whether the first was compiled."""
    set_level(patch, 1.0)
    step = Step(network)
    before = step.predict()
    torch.testing.assert_close(before, network(X))
    was_compiled = step.is_compiled
    set_level(patch, 3.0)
    assert not torch.allclose(network(X), before)
    torch.testing.assert_close(step.predict(), network(X))
    return was_compiled


# Each has the network's last function, and the reason that must be logged.
UNKNOWN_READS = {
    "import": (imports_inside, "imports tacl_test_options"),
    "getattr": (lambda _, h: h * getattr(options, "level", 1), "getattr"),
    "vars": (lambda _, h: h * vars(options)["level"], "vars"),
    "globals": (lambda _, h: h * globals()["LEVEL"], "globals"),
    "eval": (lambda _, h: h * eval("LEVEL"), "eval"),
    "__globals__": (lambda net, h: h * net.last.__globals__["LEVEL"], "__globals__"),
    "attrgetter": (lambda _, h: h * operator.attrgetter("level")(options), "attrgetter"),
    "module as a value": (lambda _, h: h * next(iter([options])).level, "module tacl_test_options"),
    "sys.modules": (lambda _, h: h * sys.modules["tacl_test_options"].level, "uses the module"),
    "environment": (lambda _, h: h * environment_level(), "os._Environ"),
    "file": (reads_a_file, "open"),
    "lru_cache": (lambda _, h: h * cached_level(), "cached_level"),
    "ufunc": (lambda _, h, f=np.frompyfunc(global_level, 1, 1): h * f(0), "global_level"),  # noqa: B008
    "state of torch": (lambda _, h: h * torch.initial_seed(), "initial_seed"),
}


@pytest.mark.parametrize("name", UNKNOWN_READS)
def test_code_that_may_read_anything_is_not_compiled_and_the_log_says_why(name, monkeypatch, caplog):
    last, reason = UNKNOWN_READS[name]
    assert not assert_follows_the_setting(Net(last), monkeypatch)
    assert reason in caplog.text


@pytest.mark.parametrize("way", indirect_calls(global_level))
@pytest.mark.parametrize("level", [global_level, environment_level])
def test_indirect_calls_are_watched_if_they_read_a_global_and_not_compiled_if_impure(way, level, monkeypatch, caplog):
    was_compiled = assert_follows_the_setting(indirect_calls(level)[way], monkeypatch)
    assert was_compiled == (level is global_level), caplog.text


@pytest.mark.parametrize(
    "last",
    [
        lambda _, h: h * options.level,
        lambda _, h: h * Snapshot().level,
        lambda _, h: h * Snapshot.now().level,
        lambda _, h: sum(h * LEVEL for _ in range(2)),
    ],
    ids=["attribute of a module", "constructor", "factory", "generator"],
)
def test_a_named_setting_is_watched(last, monkeypatch, caplog):
    assert assert_follows_the_setting(Net(last), monkeypatch), caplog.text


def test_a_setting_that_only_a_custom_backward_pass_reads_is_watched(monkeypatch, caplog):
    step = Step(Net(lambda _, h: Square.apply(h)))
    before = step.compiled.gradients(step.meta[None], BATCH, BATCH)
    assert step.is_compiled, caplog.text
    set_level(monkeypatch, 3.0)
    torch.testing.assert_close(step.compiled.gradients(step.meta[None], BATCH, BATCH), 3 * before)


def with_closure():
    level = 1.0

    def change(*_):
        nonlocal level
        level = 3.0

    return Net(lambda _, h: h * level), change


def triple_output(layer, inputs, output):
    return 3 * output


class Slotted:
    __slots__ = ("level",)

    def __init__(self):
        self.level = 1.0


def changing(value, read, change):
    """Return a network whose output is scaled by `read(value)`, and a function that calls `change(value)`."""
    return Net(lambda net, h: h * read(net.value), value=value), lambda *_: change(value)


def patching(change, last=lambda _, h: functional.relu(h)):
    return Net(last), change


# Each returns a pure network, and a function of that network and of `monkeypatch` that changes its outputs.
CHANGES = {
    "attribute": lambda: (Net(lambda net, h: h * net.level, level=1), lambda net, _: setattr(net, "level", 3)),
    "class attribute": lambda: changing(holder(a=1), lambda o: o.a, lambda o: setattr(type(o), "a", 3)),
    "slot": lambda: changing(Slotted(), lambda o: o.level, lambda o: setattr(o, "level", 3)),
    "closure": with_closure,
    "default": lambda: (Net(lambda _, h, a=1: h * a), lambda net, _: setattr(net.last, "__defaults__", (3,))),
    "nested list": lambda: changing({"a": [1]}, lambda o: sum(o["a"]), lambda o: o["a"].append(2)),
    "empty dict": lambda: changing({}, lambda o: o.get("a", 1), lambda o: o.update(a=3)),
    "set": lambda: changing({1}, len, lambda o: o.add(2)),
    "array": lambda: changing(np.ones(3), torch.from_numpy, lambda o: o.fill(3)),
    "tensor": lambda: changing(torch.ones(3).double(), lambda o: o, lambda o: o.data.fill_(3)),
    "training": lambda: (Net(lambda net, h: h * (1 + net.training)), lambda net, _: net.eval()),
    "option of a layer": lambda: (
        Net(lambda net, h: net.leaky(h), leaky=nn.LeakyReLU()),
        lambda net, _: setattr(net.leaky, "negative_slope", 0.5),
    ),
    "new hook": lambda: patching(lambda net, _: net.dense.register_forward_hook(triple_output)),
    "new global hook": lambda: patching(
        lambda _, patch: patch.setitem(nn.modules.module._global_forward_hooks, -1, triple_output)
    ),
    "patched layer": lambda: patching(lambda net, patch: patch.setattr(net.dense, "forward", torch.sin)),
    "patched class": lambda: patching(lambda _, patch: patch.setattr(nn.Linear, "forward", lambda self, x: x.sin())),
    "patched function": lambda: patching(lambda _, patch: patch.setattr(functional, "relu", functional.silu)),
    "patched inside torch": lambda: patching(lambda _, patch: patch.setattr(torch, "relu", torch.sin)),
    "patched tensor method": lambda: patching(
        lambda _, patch: patch.setattr(torch.Tensor, "tanh", lambda x: x.sin()), lambda _, h: h.tanh()
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_program_is_neither_used_nor_shared_after_a_change(name, monkeypatch, caplog):
    network, change = CHANGES[name]()
    step = Step(network)
    before = step.predict()
    assert step.is_compiled, caplog.text
    change(network, monkeypatch)
    assert not torch.allclose(network(X), before)
    torch.testing.assert_close(step.predict(), network(X))
    assert "has changed" in caplog.text
    torch.testing.assert_close(Step(network).predict(), network(X))  # a later run in the same process


def counts_in_a_global(net, h):
    global LEVEL
    LEVEL += 1
    return h


def counts_in_an_attribute(net, h):
    net.calls += 1
    return h


def keeps_its_outputs(net, h):
    net.outputs.append(h.detach())
    return h


# None of these shows in the outputs, so no comparison of outputs could find them.
HIDDEN_EFFECTS = {
    "random": lambda _, h: h * (random.random() < 2),
    "random generator": lambda net, h, draw=random.Random(0).random: h * (draw() < 2),  # noqa: B008
    "numpy": lambda _, h: h * (np.random.rand() < 2),  # noqa: NPY002
    "numpy generator": lambda net, h, rng=np.random.default_rng(0): h * (rng.random() < 2),  # noqa: B008
    "torch": lambda _, h: h * (torch.rand(()) < 2),
    "clock": lambda _, h: h * (time.time() > 0),
    "iterator": lambda _, h, calls=itertools.count(): h * (next(calls) >= 0),  # noqa: B008
    "print": lambda _, h: print(end="") or h,
    "global counter": counts_in_a_global,
    "counter": counts_in_an_attribute,
    "list": keeps_its_outputs,
}


@pytest.mark.parametrize("name", HIDDEN_EFFECTS)
def test_code_that_draws_or_writes_is_not_compiled(name, monkeypatch, caplog):
    monkeypatch.setitem(globals(), "LEVEL", 1.0)
    network = Net(HIDDEN_EFFECTS[name], calls=0, outputs=[])
    step = Step(network)
    torch.testing.assert_close(step.predict(), network.dense(X))
    assert not any(isinstance(program, compiled_model.Program) for program in compiled_model._programs.values())
    assert "not compiled" in caplog.text


@dataclass
class Scaled:
    """A What & How with settings that can be changed, which scales the network's outputs by `factor(self)`."""

    factor: Callable
    rate: float = 1.0
    count: int = 1

    def init(self, model, rng):
        return dict(model.initial)

    def what(self, model, meta, context):
        return {}

    def how(self, model, meta, code):
        return lambda x: self.factor(self) * model(meta, x)


def test_a_what_how_that_keeps_state_never_sees_the_compilers_random_inputs():
    seen = []

    class Recording(Plain):
        def what(self, model, meta, context):
            seen.append(context.x)
            return {}

    step = Step(nn.Linear(3, 3), Recording())
    step.predict()
    assert not step.is_compiled
    assert seen
    assert all(torch.equal(x, X) for x in seen)


@pytest.mark.parametrize(("name", "value"), [("rate", 3.0), ("count", 3)])
def test_the_settings_of_a_what_how_are_watched(name, value, caplog):
    what_how = Scaled(lambda self: self.rate * self.count)
    step = Step(nn.Linear(3, 3), what_how)
    before = step.predict()
    assert step.is_compiled, caplog.text
    setattr(what_how, name, value)
    torch.testing.assert_close(step.predict(), 3 * before)


def test_a_subclass_of_our_what_how_is_checked_like_any_other_code(monkeypatch):
    class FromEnvironment(Plain):
        def how(self, model, meta, code):
            return super().how(model, {name: environment_level() * w for name, w in meta.items()}, code)

    set_level(monkeypatch, 1.0)
    step = Step(nn.Linear(3, 3), FromEnvironment())
    before = step.predict()
    set_level(monkeypatch, 3.0)
    torch.testing.assert_close(step.predict(), 3 * before)


def test_code_that_tells_a_float_from_a_tensor_gets_a_float():
    step = Step(nn.Linear(3, 3), Scaled(lambda self: self.rate if isinstance(self.rate, float) else 1.0, 3.0))
    step.assert_matches_reference()


def weights_in_a_list(_):
    network = Net(lambda net, h: h @ net.weights[0])
    network.weights = [network.dense.weight]
    return network, Plain()


def network_in_a_closure(_):
    network = Net(lambda _, h: network.dense(h))
    return network, Plain()


def what_how_in_a_closure(run):
    what_how = Scaled(lambda _: what_how.rate, rate=1.0 + run)
    return nn.Linear(3, 3), what_how


def other_special_method(run):
    methods = [lambda *_: 1, lambda *_: 3]
    return Net(lambda net, h: h * net.o[0], o=holder(__getitem__=methods[run])), Plain()


@pytest.mark.parametrize("make", [weights_in_a_list, network_in_a_closure, what_how_in_a_closure, other_special_method])
def test_a_run_does_not_get_the_constants_of_an_earlier_run(make):
    for run in range(2):
        step = Step(*make(run))
        step.meta = step.meta + 0.5  # as after learning, so that the network's own weights differ from those in use
        step.assert_matches_reference()


class Mode(enum.Enum):
    SOFT = "soft"
    HARD = "hard"


class Size(NamedTuple):
    width: int


@dataclass(frozen=True)
class Config:
    mode: Mode = Mode.SOFT
    size: Size = Size(3)  # noqa: RUF009


class Ordinary(nn.Linear):
    """Uses the common idioms of a forward pass, and is impure in methods that a step never calls."""

    SCALE = 0.5

    def __init__(self):
        super().__init__(3, 3)
        self.created = time.time()
        self.config = Config()
        self.arguments = argparse.Namespace(depth=2)

    def report(self):
        print(os.environ, self.created)

    def forward(self, x):
        if x.shape[1] != self.config.size.width:
            raise ValueError(f"The width is {x.shape[1]}.")
        outputs = []
        for _ in range(self.arguments.depth):
            x = super().forward(x)
            outputs.append(x.tanh() if self.config.mode is Mode.SOFT else x)
        with torch.no_grad():
            scale = Ordinary.SCALE * torch.ones_like(x)
        return scale * torch.stack([functional.silu(output) for output in outputs]).mean(0)


PURE = {
    "idioms": Ordinary,
    "constants": lambda: Net(lambda _, h: torch.sin(h * math.pi) / math.sqrt(LEVEL + 1) + np.pi * np.sqrt(2)),
    "functions as attributes": lambda: Net(
        lambda net, h: net.f(net.g(h)), f=functools.partial(functional.leaky_relu, negative_slope=0.2), g=torch.tanh
    ),
    "named tuple": lambda: Net(lambda _, h: h * Size(width=2).width),
    "layer made on the spot": lambda: Net(lambda _, h: nn.Softmax(dim=1)(h)),
    "containers": lambda: Net(
        lambda net, h: functools.reduce(operator.add, [layer(h) for layer in net.layers.values()]) * net.gains[0],
        layers=nn.ModuleDict({"a": nn.GELU(), "b": nn.Sequential(nn.LayerNorm(3), nn.Dropout(0.0), nn.ELU())}),
        gains=nn.ParameterList([torch.rand(3)]),
    ),
    "transformer": lambda: Net(
        lambda net, h: net.block(h[:, None])[:, 0], block=nn.TransformerEncoderLayer(3, 1, 4, 0.0, batch_first=True)
    ),
    "parametrization": lambda: nn.utils.parametrize.register_parametrization(nn.Linear(3, 3), "weight", nn.Tanh()),
}


@pytest.mark.parametrize("name", PURE)
def test_ordinary_code_is_compiled(name, caplog):
    network = PURE[name]()
    step = Step(network)
    torch.testing.assert_close(step.predict(), network(X))
    assert step.is_compiled, caplog.text


def test_the_example_of_a_custom_what_how_is_compiled(caplog):
    step = Step(nn.Linear(3, 3), MetaSGD(inner_steps=1))
    step.assert_matches_reference()
    assert step.is_compiled, caplog.text


@pytest.mark.filterwarnings("ignore::FutureWarning")  # some are deprecated
def test_all_of_torchs_layers_that_need_no_arguments_count_as_pure():
    layers = nn.ModuleList([nn.Linear(3, 3)])
    for cls in vars(nn).values():
        if (
            isinstance(cls, type)
            and issubclass(cls, nn.Module)
            and not cls.__name__.startswith(("Lazy", "Transformer"))
        ):
            try:
                layers.append(cls())
            except TypeError:
                continue
    assert len(layers) > 40
    assert not fingerprint(Model(layers, "mse"), Plain(), layers.parameters(), []).watchlist.has_changed()


def test_assigning_an_equal_value_keeps_the_program(monkeypatch):
    step = Step(Net(lambda _, h: h * LEVEL))
    step.predict()
    monkeypatch.setitem(globals(), "LEVEL", float("1"))
    assert step.is_compiled


def test_an_instruction_of_a_later_python_means_not_compiled(monkeypatch, caplog):
    monkeypatch.setattr(bytecode, "_LOCAL_INSTRUCTIONS", bytecode._LOCAL_INSTRUCTIONS - {"UNARY_NEGATIVE"})
    step = Step(Net(lambda _, h: -h))
    step.assert_matches_reference()
    assert "instruction UNARY_NEGATIVE" in caplog.text


def test_a_learner_predicts_the_same_for_a_row_in_a_frequent_and_in_a_rare_batch_size(monkeypatch):
    learner = Learner(Net(imports_inside).double(), "sgd", loss="mse")
    for _ in range(22):
        learner.observe(*BATCH)
    before = learner.predict(X)
    set_level(monkeypatch, 3.0)
    torch.testing.assert_close(learner.predict(X), 3 * before)
    torch.testing.assert_close(learner.predict(X[:3]), 3 * before[:3])
