"""The compiled step against the autograd definition, and when it is chosen."""

import copy
import logging
import math
import random
import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from tests.tacl.fast.test_written import NETWORKS, batch_of
from torch import nn
from torch.nn import functional

from tacl import Learner, networks
from tacl.fast import CompiledMetaModel, best_meta_model
from tacl.fast.compiled import compiled_model, program
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.loops import Registers
from tacl.fast.compiled.lowering import lower
from tacl.fast.compiled.tracing import trace
from tacl.meta_model import MetaModel
from tacl.model import Layout, Model
from tacl.randomness import generator
from tacl.what_how import CAVIA, CNP, LEO, MAML, MetaCoG, MetaELLA, Plain
from tacl.what_how.multi_head import MultiHead
from tests.helpers import TINY_SINE, finished, new_run

SCALE = 1.0


class Between(nn.Module):
    """Two dense layers with `middle(self, hidden)` between them."""

    def __init__(self, middle):
        super().__init__()
        self.first, self.last, self.middle, self.calls = nn.Linear(3, 18), nn.Linear(18, 2), middle, 0
        self.register_buffer("gain", torch.rand(18))

    def forward(self, x):
        return self.last(self.middle(self, self.first(x)))


@pytest.fixture(autouse=True)
def traces(monkeypatch, caplog):
    """One entry for each time that something is traced."""
    torch.manual_seed(0)
    caplog.set_level(logging.INFO, "tacl.fast")
    traced = []
    monkeypatch.setattr(compiled_model, "_programs", {})
    monkeypatch.setattr(compiled_model, "trace", lambda *arguments: traced.append(1) or trace(*arguments))
    return traced


def assert_as_defined(network, what_how, loss="mse", shape=(3,), outputs=2, otherwise=MetaModel):
    """Says whether both the gradient and the prediction were compiled."""
    model = Model(network.double(), loss)
    layout = Layout(meta := what_how.init(model, generator(0)))
    defined = MetaModel(model, what_how, layout)
    compiled = CompiledMetaModel(otherwise(model, what_how, layout))
    noise = what_how.noise(model, generator(1)) if hasattr(what_how, "noise") else None
    for sign in (1, -1):
        samples = layout.flatten(meta) + 0.1 * torch.randn(2, layout.size, dtype=torch.float64)
        context, batch = (batch_of(7, shape, loss, outputs) for _ in range(2))
        context.x.abs_().mul_(sign)
        found, expected = (
            (each.gradients(samples, context, batch, noise), each.frozen_predictor(samples[0], context)(batch.x))
            for each in (compiled, defined)
        )
        torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-11)
    return len(compiled._chosen) == 2 and all(compiled._chosen.values()) and compiled._is_unchanged()


WHAT_HOWS = [
    Plain(),
    MultiHead((None, None), 1),
    MultiHead((range(2), range(2, 3)), 0),
    MAML(0.1, 2),
    MAML(0.02, 2, "sum", first_order=True),
    MetaCoG(2.0, 2, gamma=0.01),
    MetaELLA(0.1, 2, mu=0.05, components=3),
    MetaELLA(2.0, 2, mu=0.05, components=3, inner_clip=0.3),
    CAVIA(inner_steps=2, code_size=3),
    LEO(inner_steps=2, code_size=3, inner_clip=0.01),
    CNP(3, 5),
]


@pytest.mark.parametrize(("loss", "activation"), [("mse", "tanh"), ("cross_entropy", "relu")])
@pytest.mark.parametrize("what_how", WHAT_HOWS, ids=repr)
def test_every_what_how_is_compiled_and_computes_the_definition(what_how, loss, activation, caplog):
    outputs = 3 if isinstance(what_how, MultiHead) and what_how.task == 0 else 2
    network = networks.build(networks.mlp(3, [19, 5], outputs, activation), "glorot", torch.default_generator)
    assert assert_as_defined(network, what_how, loss, outputs=outputs if loss == "mse" else 2), caplog.text


MIDDLES = {
    "buffer": lambda net, h: h.sigmoid() * net.gain,
    "gelu": lambda _, h: functional.gelu(h),
    "silu and elu": lambda _, h: functional.silu(h) + functional.elu(h),
    "leaky and sine": lambda _, h: functional.leaky_relu(h, 0.1) + h.sin(),
    "layer norm": lambda _, h: functional.layer_norm(h, (18,)),
    "in place": lambda _, h: (2 * h).add_(h.tanh()).relu_(),
    "pieces": lambda _, h: torch.cat([h[:, 1::2], h[:, :9].abs()], 1),
    "attention": lambda _, h: functional.scaled_dot_product_attention(*[h.view(-1, 3, 6)] * 3).flatten(1),
    "constant": lambda _, h: h.tanh() * torch.tensor([0.5, 2.0] * 9, dtype=h.dtype) * math.pi,
}


@pytest.mark.parametrize("name", MIDDLES)
def test_ordinary_modules_are_compiled(name, caplog):
    assert assert_as_defined(Between(MIDDLES[name]), MAML(0.05, 1)), caplog.text


@pytest.mark.parametrize("registers", [Registers(2, 16), Registers(4, 16)])
def test_narrower_processors_compute_the_same(registers, monkeypatch):
    monkeypatch.setattr(program, "host_registers", lambda _: registers)
    assert assert_as_defined(Between(MIDDLES["buffer"]), MetaCoG(1.0, 1), "cross_entropy")


@pytest.mark.parametrize(
    ("name", "what_how"),
    [
        ("cnn", MAML(0.5, 2, inner_clip=0.4)),
        ("odd cnn", MetaCoG(20.0, 2, gamma=0.01, inner_clip=0.5)),
        ("odd cnn", MetaELLA(2.0, 2, mu=0.05, components=3, inner_clip=0.3)),
        ("odd cnn", MultiHead((None, None), 1)),
        ("odd cnn", MultiHead((range(3), range(3, 3)), 0)),
        ("wide tanh", MAML(0.5, 2, inner_clip=0.4)),
        ("wide relu", MetaELLA(0.02, 2, "sum", first_order=True, components=2)),
        ("sine", MetaCoG(2.0, 2, "sum")),
    ],
    ids=str,
)
def test_hand_derived_gradients_are_compiled_once_for_all_values(name, what_how, monkeypatch, traces, caplog):
    monkeypatch.setattr(compiled_model, "_FEWEST_FLOATS_BY_HAND", 0)
    monkeypatch.setattr(
        "tacl.fast.hand_derived.image_layers._STRIP_FLOATS", 5000
    )  # several strips, as on a large batch
    architecture, shape, loss = NETWORKS[name]
    halved = {key: value / 2 for key, value in vars(what_how).items() if isinstance(value, float)}
    for each in (what_how, replace(what_how, **halved)):
        network = networks.build(architecture, "glorot", torch.default_generator)
        assert assert_as_defined(network, each, loss, shape, architecture[-1][2], best_meta_model), caplog.text
    assert [key[0] for key in compiled_model._programs] == ["hand-derived"] * len(traces) == ["hand-derived"] * 2


def run_compiled(function, *inputs):
    row = inputs[0].new_zeros(1)  # a program runs once for each row of its first input
    graph = trace(lambda _, *inputs: function(*inputs), [row, *inputs])
    return program.Program(lower(graph, row.dtype), row.dtype)(row[None], inputs)[0]


@pytest.mark.parametrize("registers", [Registers(2, 16), Registers(4, 16), Registers(8, 32)])
@pytest.mark.parametrize(("rows", "inner", "columns"), [(23, 9, 70), (70, 35, 17), (9, 530, 25), (1, 513, 3)])
def test_products_with_either_operand_transposed_are_torchs(rows, inner, columns, registers, monkeypatch):
    monkeypatch.setattr(program, "host_registers", lambda _: registers)
    a, b = (torch.randn(2, size, inner, dtype=torch.float64) for size in (rows, columns))

    def products(a, b):
        product = a @ b.mT
        return torch.cat([product.flatten(), (product.mT @ a).flatten()])

    torch.testing.assert_close(run_compiled(products, a, b), products(a, b))


def test_writes_into_views_show_in_the_other_views_and_not_in_earlier_results():
    def shuffling(x):
        whole = torch.empty(4, 6, dtype=x.dtype)
        even, odd, corner = whole[:, ::2], whole[:, 1::2], whole[2:, 3:]
        torch.mul(x, 2, out=even)
        torch.sub(x, even.square(), out=odd)
        before = whole + 1
        corner.mul_(whole[:2, :3])
        whole[0] = 7
        return torch.cat([before.flatten(), whole.flatten(), odd.flatten()])

    x = torch.randn(4, 3, dtype=torch.float64)
    torch.testing.assert_close(run_compiled(shuffling, x), shuffling(x))
    with pytest.raises(NotCompilableError, match="a tensor that it was given"):
        trace(lambda x: x[0].add_(1), [x])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ["exp", "expm1", "tanh", "sigmoid", "relu"])
def test_our_functions_are_torchs_to_a_few_last_bits_and_keep_nan(name, dtype):
    x = torch.cat(
        [torch.linspace(-80, 80, 2001), 10 ** torch.linspace(-20, 1, 99), -(10 ** torch.linspace(-20, 1, 99))]
    )
    x = torch.cat([x, torch.tensor([1e30, -1e30, math.inf, -math.inf, math.nan])]).to(dtype)
    function = getattr(torch, name)
    found = run_compiled(function, x)
    torch.testing.assert_close(found, function(x), rtol=4 * torch.finfo(dtype).eps, atol=0, equal_nan=True)


class Branching(Between):
    def forward(self, x):
        return super().forward(x) * (2 if self.middle(None, x) else 1)


def swallowing(x):
    try:
        return x.sum() > 0 and True
    except Exception:
        return False


@pytest.mark.parametrize(
    "test",
    [lambda x: x.sum() > 0, lambda x: x.tolist()[0][0] > 0, lambda x: len((x > 0).nonzero()) > 0, swallowing],
    ids=["bool", "tolist", "shape", "caught"],
)
def test_a_branch_on_values_runs_the_definition(test):
    network = Branching(lambda net, h: h.tanh() if net else test(h))
    assert not assert_as_defined(network, MAML(0.05, 1))


def counting(net, h):
    net.calls += 1
    return h if net.calls < 1000 else 2 * h


@pytest.mark.parametrize(
    "middle",
    [
        counting,
        lambda _, h: h * (random.random() < 2),
        lambda _, h: h * (np.random.rand() < 2),  # noqa: NPY002
        lambda _, h: h * (time.time() > 0),
        lambda _, h: functional.conv1d(h[:, None], h.new_ones(1, 1, 1))[:, 0],
    ],
    ids=["attribute", "random", "numpy", "clock", "convolution"],
)
def test_so_does_code_with_state_or_with_an_unknown_operator(middle):
    assert not assert_as_defined(Between(middle), MAML(0.05, 1))


def warmed(network, method="maml+sgd", steps=22, **values):
    learner = Learner(network, method, loss="mse", **({"inner_steps": 1} | values))
    for step in range(steps):
        learner.observe(*batch(step))
    return learner


def batch(step, size=4):
    x = torch.randn(size, 3, generator=generator(step))
    return x, x[:, :2]


def test_a_global_that_changes_is_never_served_by_the_old_trace(traces, monkeypatch):
    learner, (x, _) = warmed(Between(lambda _, h: (SCALE * h).tanh())), batch("probe")
    before = learner.predict(x)
    assert len(traces) == 2
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert not torch.allclose(learner.predict(x), before)
    torch.testing.assert_close(learner.predict(x), learner.predict(torch.cat([x, x]))[:4])


@dataclass(frozen=True)
class Anchored(MAML):
    def how(self, model, meta, code):
        return model.predictor({name: code[name] + self.lambda_in * model.initial[name] for name in code})


def test_configs_and_seeds_share_a_program_with_their_own_values_buffers_and_frozen_weights(traces):
    for rate in (0.01, 0.2):
        network = Between(MIDDLES["buffer"])
        network.first.requires_grad_(False)
        assert assert_as_defined(network, Anchored(rate, 1))
    assert len(traces) == 2


@dataclass(frozen=True)
class NeedsANumber(MAML):
    def how(self, model, meta, code):
        return lambda x: math.sqrt(self.lambda_in) * model(code, x)


def test_a_hyperparameter_that_python_reads_gets_a_program_for_each_value():
    assert all(assert_as_defined(Between(MIDDLES["buffer"]), NeedsANumber(rate, 1)) for rate in (0.01, 0.2))


def test_few_steps_trace_nothing_and_varying_sizes_trace_a_few_times(traces):
    learner = warmed(Between(MIDDLES["buffer"]), steps=15)
    finished(new_run("metabgd"))
    for size in range(1, 40):
        learner.observe(*batch(size, size))
    assert not traces
    for step in range(22 * 5):
        learner.observe(*batch(step, 1 + step // 22))
    assert len(traces) == 3


@pytest.mark.parametrize("steps", [19, 23])
def test_a_saved_or_copied_learner_switches_paths_where_the_original_does(tmp_path, steps, traces):
    learner = warmed(network := Between(MIDDLES["buffer"]), "metabgd", steps, samples=2)
    learner.save(tmp_path / "saved")
    twins = [learner, copy.deepcopy(learner), Learner.load(tmp_path / "saved", network)]
    for step in range(4):
        for each in twins:
            each.observe(*batch(step))
    with torch.inference_mode():
        assert len({each.predict(batch("probe")[0]).numpy().tobytes() for each in twins}) == 1
    assert all(compiled_model._programs.values())
    assert len(traces) == 2


def test_a_long_run_is_the_same_cold_warm_and_after_a_snapshot_and_close_to_the_definition(traces):
    cold, warm, cut_off, resumed, uncompiled = (
        new_run("metacog", TINY_SINE | {"iterations": 60}, samples=2, inner_steps=2) for _ in range(5)
    )
    result = finished(cold)
    for _ in range(70):
        cut_off.advance(0)
    resumed.restore(cut_off.checkpoint())
    assert finished(warm) == finished(resumed) == result
    assert len(traces) == 2
    uncompiled.learner.compiled_batch_sizes = ()
    assert finished(uncompiled).score == pytest.approx(result.score, rel=1e-4)
