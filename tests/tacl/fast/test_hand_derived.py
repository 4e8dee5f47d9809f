"""The hand-written paths against the autograd definition, in float64."""

import pytest
import torch
from torch import nn

from benchmarks.plain_loop import PlainLoop
from tacl import networks
from tacl.catalog.method import Method
from tacl.fast import best_meta_model
from tacl.fast.hand_derived.stack import plan
from tacl.meta_model import MetaModel
from tacl.model import Batch, Layout, Model
from tacl.what_how import MAML, MetaCoG, MetaELLA, Plain
from tacl.what_how.multi_head import MultiHead

NETWORKS = {
    "sine": (networks.mlp(1, [6, 5], 1, "tanh"), (1,), "mse"),
    "two outputs": (networks.mlp(3, [6], 2, "relu"), (3,), "mse"),
    "linear": (networks.mlp(20, [], 3), (20,), "cross_entropy"),
    "wide relu": (networks.mlp(20, [6, 5], 3), (20,), "cross_entropy"),
    "wide tanh": ([["Flatten"], *networks.mlp(20, [6, 5], 3, "tanh")], (4, 5), "cross_entropy"),
    "cnn": (networks.cnn((1, 28, 28), [3, 4], 5, [6], 3), (1, 28, 28), "cross_entropy"),
    "odd cnn": (networks.cnn((2, 17, 15), [3, 2], 3, [], 3), (2, 17, 15), "cross_entropy"),
}
WHAT_HOWS = [
    Plain(),
    MAML(0.1, 3),
    MAML(0.02, 2, "sum", first_order=True),
    MetaCoG(2.0, 3, "sum", gamma=0.01),
    MetaCoG(2.0, 2, first_order=True),
    MetaELLA(0.1, 3, mu=0.05, components=3),
    MetaELLA(0.02, 2, "sum", first_order=True, components=2),
    MAML(0.5, 3, inner_clip=0.4),
    MetaCoG(20.0, 3, gamma=0.01, inner_clip=0.5, weight_scale=1.8),
    MetaELLA(2.0, 3, mu=0.05, components=3, inner_clip=0.3),
]


def pair(network, loss, what_how):
    model = Model(network.double(), loss)
    meta = what_how.init(model, torch.Generator().manual_seed(0))
    layout = Layout(meta)
    return best_meta_model(model, what_how, layout), MetaModel(model, what_how, layout), layout.flatten(meta)


def batch_of(size, shape, loss, outputs):
    x = torch.randn(size, *shape, dtype=torch.float64)
    return Batch(x, torch.randn(size, outputs).double() if loss == "mse" else torch.randint(outputs, (size,)))


@pytest.mark.parametrize("what_how", WHAT_HOWS, ids=repr)
@pytest.mark.parametrize("name", NETWORKS)
def test_fast_path_computes_the_definition(name, what_how):
    torch.manual_seed(0)
    architecture, shape, loss = NETWORKS[name]
    fast, definition, meta = pair(networks.build(architecture, "glorot", torch.default_generator), loss, what_how)
    assert type(fast) is not MetaModel
    assert plan(networks.architecture_of(fast.model.network), shape)
    for count, context_size, size in [(3, 7, 5), (1, 1, 4), (2, 4, 1), (1, 0, 3)]:
        samples = meta + 0.1 * torch.randn(count, len(meta), dtype=torch.float64)
        context = batch_of(context_size, shape, loss, architecture[-1][2]) if context_size else None
        batch = batch_of(size, shape, loss, architecture[-1][2])
        before = [samples.clone(), batch.x.clone()]
        expected = definition.gradients(samples, context, batch)
        torch.testing.assert_close(fast.gradients(samples, context, batch), expected, rtol=1e-9, atol=1e-11)
        predicted = [each.frozen_predictor(samples[0], context)(batch.x) for each in (fast, definition)]
        torch.testing.assert_close(*predicted, rtol=1e-9, atol=1e-11)
        torch.testing.assert_close([samples, batch.x], before, rtol=0, atol=0)


@pytest.mark.parametrize("task", range(3))
@pytest.mark.parametrize("outputs", [(None, None, None), (range(2), range(2, 4), range(4, 6))])
def test_the_oracles_fast_path_computes_the_definition(outputs, task):
    torch.manual_seed(0)
    network = networks.build(networks.mlp(3, [5], 6), "glorot", torch.default_generator)
    fast, definition, meta = pair(network, "cross_entropy", MultiHead(outputs, task))
    assert type(fast) is not MetaModel
    samples = meta + 0.1 * torch.randn(2, len(meta), dtype=torch.float64)
    x, y = batch_of(7, (3,), "cross_entropy", 2)
    batch = Batch(x, y + 2 * task)
    torch.testing.assert_close(*(each.gradients(samples, None, batch) for each in (fast, definition)))
    torch.testing.assert_close(*(each.frozen_predictor(samples[0], None)(x).softmax(1) for each in (fast, definition)))


@pytest.mark.parametrize(
    ("layers", "shape"),
    [
        ([nn.Linear(3, 4), nn.GELU(), nn.Linear(4, 2)], (3,)),
        ([nn.Linear(3, 4, bias=False), nn.ReLU(), nn.Linear(4, 2)], (3,)),
        ([nn.Linear(3, 4), nn.ReLU(), nn.Tanh(), nn.Linear(4, 2)], (3,)),
        ([nn.Linear(3, 4), nn.Flatten(), nn.Linear(8, 2)], (2, 3)),
        ([nn.Conv2d(1, 2, 3, padding=1), nn.Flatten(), nn.Linear(32, 2)], (1, 4, 4)),
        ([nn.Conv2d(1, 2, (3, 1)), nn.Flatten(), nn.Linear(16, 2)], (1, 4, 4)),
        ([nn.Conv2d(1, 2, 3), nn.Tanh(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(2, 2)], (1, 4, 4)),
        ([nn.Conv2d(1, 2, 3), nn.Tanh(), nn.Flatten(), nn.Linear(8, 2)], (1, 4, 4)),
        ([nn.Conv2d(1, 2, 2), nn.MaxPool2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(2, 2)], (1, 6, 6)),
    ],
)
def test_unusual_networks_get_the_same_gradient(layers, shape):
    torch.manual_seed(0)
    fast, definition, meta = pair(nn.Sequential(*layers), "mse", MAML(0.1, 2))
    context, batch = (batch_of(4, shape, "mse", 2) for _ in range(2))
    gradients = [each.gradients(meta[None], context, batch) for each in (fast, definition)]
    torch.testing.assert_close(*gradients, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("learner", ["metabgd", "metacog", "metaella", "bgd"])
def test_the_benchmarks_baseline_does_the_same_mathematics(learner):
    torch.manual_seed(0)
    method, network = Method.named(learner), networks.build(NETWORKS["cnn"][0], "glorot", torch.default_generator)
    model, values = Model(network.double(), "cross_entropy"), method.values({}, "omniglot")
    loop, ours = PlainLoop(model, learner, values), method.start(model, values, seed=0)
    context, batch = (batch_of(4, (1, 28, 28), "cross_entropy", 3) for _ in range(2))
    meta = [(mean + 0.01 * torch.randn_like(mean)).requires_grad_() for mean in loop.mean]

    def flat(tensors):
        rows = len(meta[0]) if learner == "metaella" else 1
        return torch.cat([tensor.detach().reshape(rows, -1) for tensor in tensors], 1).view(1, -1)

    torch.testing.assert_close(
        ours.meta_model.gradients(flat(meta), context, batch), flat(loop.gradient(meta, context, batch))
    )


@pytest.mark.parametrize("learner", ["metabgd", "metacog", "metaella"])
@pytest.mark.parametrize("name", ["sine", "wide relu"])
def test_so_does_the_jax_peer(name, learner):
    jax, peer = pytest.importorskip("jax", reason="needs the extra `peers`"), pytest.importorskip("benchmarks.jax_peer")
    torch.manual_seed(0)
    architecture, shape, loss = NETWORKS[name]
    model = Model(networks.build(architecture, "glorot", torch.default_generator), loss)
    loop = PlainLoop(model, learner, Method.named(learner).values({"inner_steps": 2, "lambda_in": 0.05}))
    context, batch = (batch_of(4, shape, loss, architecture[-1][2]) for _ in range(2))
    data = [tensor.float() if tensor.is_floating_point() else tensor for tensor in (*context, *batch)]
    expected = loop.gradient([mean.clone().requires_grad_() for mean in loop.mean], Batch(*data[:2]), Batch(*data[2:]))
    theirs = peer.JaxPeer(loop)
    found = jax.jit(jax.grad(theirs.meta_loss))(theirs.mean, *(tensor.numpy() for tensor in data))
    torch.testing.assert_close([torch.tensor(part.tolist()) for part in found], list(expected), rtol=1e-3, atol=1e-5)
