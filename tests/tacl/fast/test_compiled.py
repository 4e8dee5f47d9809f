"""Tests of the compiler: that programs match the autograd reference, and when they are compiled and reused."""

import copy
import logging
import math
from dataclasses import dataclass, replace

import pytest
import torch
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
from tests.tacl.fast.helpers import (
    FLOAT64_TOLERANCE,
    NETWORKS,
    output_size,
    random_batch,
    random_network,
    samples_around,
)

SCALE = 1.0  # a global for a network to read


class TwoLayers(nn.Module):
    """Two dense layers, with the custom function `middle(network, hidden)` between them."""

    def __init__(self, middle):
        super().__init__()
        self.first = nn.Linear(3, 18)
        self.last = nn.Linear(18, 2)
        self.middle = middle
        self.register_buffer("gain", torch.rand(18))

    def forward(self, x):
        return self.last(self.middle(self, self.first(x)))


@pytest.fixture(autouse=True)
def traces(monkeypatch, caplog):
    """Empty the program cache, and return a list that gets one entry for each trace."""
    torch.manual_seed(0)
    caplog.set_level(logging.INFO, "tacl.fast")
    traced = []

    def counting_trace(function, inputs):
        traced.append(function)
        return trace(function, inputs)

    monkeypatch.setattr(compiled_model, "_programs", {})
    monkeypatch.setattr(compiled_model, "trace", counting_trace)
    return traced


def compare_with_reference(network, what_how, loss="mse", shape=(3,), outputs=2, make_fallback=MetaModel):
    """Assert that a `CompiledMetaModel` matches the autograd reference, whether or not it compiles anything.

    Return whether both its gradient and its prediction were compiled.
    """
    model = Model(network.double(), loss)
    meta = what_how.init(model, generator(0))
    layout = Layout(meta)
    reference = MetaModel(model, what_how, layout)
    compiled = CompiledMetaModel(make_fallback(model, what_how, layout))
    noise = what_how.noise(model, generator(1)) if hasattr(what_how, "noise") else None
    for sign in (1, -1):  # so that a network which branches on its inputs takes both branches
        samples = samples_around(layout.flatten(meta), 2)
        context = random_batch(7, shape, loss, outputs)
        batch = random_batch(7, shape, loss, outputs)
        context.x.abs_().mul_(sign)
        gradients = [meta_model.gradients(samples, context, batch, noise) for meta_model in (compiled, reference)]
        torch.testing.assert_close(*gradients, **FLOAT64_TOLERANCE)
        predictors = [meta_model.frozen_predictor(samples[0], context) for meta_model in (compiled, reference)]
        torch.testing.assert_close(*(predict(batch.x) for predict in predictors), **FLOAT64_TOLERANCE)
    programs = compiled._programs_by_shape.values()
    return len(programs) == 2 and all(programs) and compiled.is_pure_and_unchanged()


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
def test_every_what_how_is_compiled_and_matches_the_reference(what_how, loss, activation, caplog):
    outputs = 3 if isinstance(what_how, MultiHead) and what_how.task == 0 else 2
    network = random_network(networks.mlp(3, [19, 5], outputs, activation))
    assert compare_with_reference(network, what_how, loss, outputs=outputs if loss == "mse" else 2), caplog.text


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
    assert compare_with_reference(TwoLayers(MIDDLES[name]), MAML(0.05, 1)), caplog.text


@pytest.mark.parametrize("registers", [Registers(2, 16), Registers(4, 16)])
def test_cpus_with_narrower_vectors_match_the_reference(registers, monkeypatch):
    monkeypatch.setattr(program, "host_registers", lambda _: registers)
    assert compare_with_reference(TwoLayers(MIDDLES["buffer"]), MetaCoG(1.0, 1), "cross_entropy")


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
def test_hand_derived_gradients_are_compiled_once_for_all_hyperparameter_values(
    name, what_how, monkeypatch, traces, caplog
):
    monkeypatch.setattr(compiled_model, "_MIN_FLOATS_HAND_DERIVED", 0)
    # Several strips, as on a large batch.
    monkeypatch.setattr("tacl.fast.hand_derived.image_layers._STRIP_FLOATS", 5000)
    architecture, shape, loss = NETWORKS[name]
    halved = {key: value / 2 for key, value in vars(what_how).items() if isinstance(value, float)}
    for variant in (what_how, replace(what_how, **halved)):
        network = random_network(architecture)
        assert compare_with_reference(network, variant, loss, shape, output_size(architecture), best_meta_model), (
            caplog.text
        )
    sources = [source for source, *_ in compiled_model._programs]
    assert sources == ["hand-derived", "hand-derived"]  # the gradient and the prediction
    assert len(traces) == 2


def run_compiled(function, *inputs):
    """Compile any function of tensors, and return its result on `inputs`."""
    row = inputs[0].new_zeros(1)  # a program runs once for each row of its first input
    graph = trace(lambda _, *inputs: function(*inputs), [row, *inputs])
    return program.Program(lower(graph, row.dtype), row.dtype)(row[None], inputs)[0]


@pytest.mark.parametrize("registers", [Registers(2, 16), Registers(4, 16), Registers(8, 32)])
@pytest.mark.parametrize(("rows", "inner", "columns"), [(23, 9, 70), (70, 35, 17), (9, 530, 25), (1, 513, 3)])
def test_products_with_either_operand_transposed_match_torch(rows, inner, columns, registers, monkeypatch):
    monkeypatch.setattr(program, "host_registers", lambda _: registers)
    a = torch.randn(2, rows, inner, dtype=torch.float64)
    b = torch.randn(2, columns, inner, dtype=torch.float64)

    def products(a, b):
        product = a @ b.mT
        return torch.cat([product.flatten(), (product.mT @ a).flatten()])

    torch.testing.assert_close(run_compiled(products, a, b), products(a, b))


def test_writes_into_views_show_in_the_other_views_and_not_in_earlier_results():
    def write_through_views(x):
        matrix = torch.empty(4, 6, dtype=x.dtype)
        even = matrix[:, ::2]
        odd = matrix[:, 1::2]
        corner = matrix[2:, 3:]
        torch.mul(x, 2, out=even)
        torch.sub(x, even.square(), out=odd)
        before = matrix + 1
        corner.mul_(matrix[:2, :3])
        matrix[0] = 7
        return torch.cat([before.flatten(), matrix.flatten(), odd.flatten()])

    x = torch.randn(4, 3, dtype=torch.float64)
    torch.testing.assert_close(run_compiled(write_through_views, x), write_through_views(x))


def test_a_write_into_an_input_is_rejected():
    x = torch.randn(4, 3, dtype=torch.float64)
    with pytest.raises(NotCompilableError, match="writes into an input"):
        trace(lambda x: x[0].add_(1), [x])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ["exp", "expm1", "tanh", "sigmoid", "relu"])
def test_elementwise_functions_match_torch_to_a_few_ulps_and_propagate_nan(name, dtype):
    magnitudes = 10 ** torch.linspace(-20, 1, 99)
    extremes = torch.tensor([1e30, -1e30, math.inf, -math.inf, math.nan])
    x = torch.cat([torch.linspace(-80, 80, 2001), magnitudes, -magnitudes, extremes]).to(dtype)
    function = getattr(torch, name)
    actual = run_compiled(function, x)
    torch.testing.assert_close(actual, function(x), rtol=4 * torch.finfo(dtype).eps, atol=0, equal_nan=True)


class Branching(TwoLayers):
    """Doubles its output if `condition(x)` holds."""

    def __init__(self, condition):
        super().__init__(lambda _, h: h.tanh())
        self.condition = condition

    def forward(self, x):
        return super().forward(x) * (2 if self.condition(x) else 1)


def condition_that_catches_errors(x):
    try:
        return bool(x.sum() > 0)
    except Exception:
        return False


@pytest.mark.parametrize(
    "condition",
    [
        lambda x: x.sum() > 0,
        lambda x: x.tolist()[0][0] > 0,
        lambda x: len((x > 0).nonzero()) > 0,
        condition_that_catches_errors,
    ],
    ids=["bool", "tolist", "shape", "caught"],
)
def test_a_branch_on_tensor_values_is_not_compiled(condition):
    assert not compare_with_reference(Branching(condition), MAML(0.05, 1))


def test_code_with_an_unsupported_operator_is_not_compiled(caplog):
    network = TwoLayers(lambda _, h: functional.conv1d(h[:, None], h.new_ones(1, 1, 1))[:, 0])
    assert not compare_with_reference(network, MAML(0.05, 1))
    assert "unsupported operator" in caplog.text


def trained_learner(network, method="maml+sgd", steps=22, **values):
    """Return a learner that has observed `steps` batches. By default that is enough for it to compile its step."""
    learner = Learner(network, method, loss="mse", **({"inner_steps": 1} | values))
    for step in range(steps):
        learner.observe(*seeded_batch(step))
    return learner


def seeded_batch(seed, size=4):
    x = torch.randn(size, 3, generator=generator(seed))
    return x, x[:, :2]


def test_changing_a_global_invalidates_the_trace(traces, monkeypatch):
    learner = trained_learner(TwoLayers(lambda _, h: (SCALE * h).tanh()))
    x, _ = seeded_batch("probe")
    before = learner.predict(x)
    assert len(traces) == 2
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert not torch.allclose(learner.predict(x), before)
    uncompiled = learner.predict(torch.cat([x, x]))[:4]  # nothing is compiled for this batch size
    torch.testing.assert_close(learner.predict(x), uncompiled)


@dataclass(frozen=True)
class Anchored(MAML):
    """Reads both a hyperparameter and the network's initial weights, which differ between runs."""

    def how(self, model, meta, code):
        return model.predictor({name: code[name] + self.lambda_in * model.initial[name] for name in code})


def test_configs_and_seeds_share_a_program_with_their_own_values_buffers_and_frozen_weights(traces):
    for rate in (0.01, 0.2):
        network = TwoLayers(MIDDLES["buffer"])
        network.first.requires_grad_(False)
        assert compare_with_reference(network, Anchored(rate, 1))
    assert len(traces) == 2


@dataclass(frozen=True)
class NeedsANumber(MAML):
    """Converts a hyperparameter to a Python number, so it can't be an input of the program."""

    def how(self, model, meta, code):
        return lambda x: math.sqrt(self.lambda_in) * model(code, x)


def test_a_hyperparameter_that_python_reads_gets_a_program_for_each_value():
    assert all(compare_with_reference(TwoLayers(MIDDLES["buffer"]), NeedsANumber(rate, 1)) for rate in (0.01, 0.2))


def test_a_short_run_is_not_compiled(traces):
    finished(new_run("metabgd"))
    assert not traces


def test_a_learner_compiles_only_for_repeated_batch_sizes_and_for_three_at_most(traces):
    learner = trained_learner(TwoLayers(MIDDLES["buffer"]), steps=15)
    for size in range(1, 40):
        learner.observe(*seeded_batch(size, size))
    assert not traces
    for step in range(22 * 5):  # five sizes, each often enough to be compiled
        learner.observe(*seeded_batch(step, 1 + step // 22))
    assert len(traces) == 3


@pytest.mark.parametrize("steps", [19, 23])
def test_a_saved_or_copied_learner_starts_compiling_at_the_same_step_as_the_original(tmp_path, steps, traces):
    network = TwoLayers(MIDDLES["buffer"])
    learner = trained_learner(network, "metabgd", steps, samples=2)
    learner.save(tmp_path / "saved")
    twins = [learner, copy.deepcopy(learner), Learner.load(tmp_path / "saved", network)]
    for step in range(4):
        for twin in twins:
            twin.observe(*seeded_batch(step))
    with torch.inference_mode():
        x, _ = seeded_batch("probe")
        distinct_predictions = {twin.predict(x).numpy().tobytes() for twin in twins}
    assert len(distinct_predictions) == 1
    assert all(isinstance(program, compiled_model.Program) for program in compiled_model._programs.values())
    assert len(traces) == 2


def test_a_compiled_run_is_reproducible_and_close_to_an_uncompiled_one(traces):
    """The result is the same with a cold program cache, with a warm one, and after resuming from a checkpoint."""
    cold, warm, interrupted, resumed, uncompiled = (
        new_run("metacog", TINY_SINE | {"iterations": 60}, samples=2, inner_steps=2) for _ in range(5)
    )
    result = finished(cold)
    for _ in range(70):
        interrupted.advance(0)
    resumed.restore(interrupted.checkpoint())
    assert finished(warm) == finished(resumed) == result
    assert len(traces) == 2
    uncompiled.learner.compiled_batch_sizes = ()
    assert finished(uncompiled).score == pytest.approx(result.score, rel=1e-4)
