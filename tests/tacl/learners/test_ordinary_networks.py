"""Networks as people usually write them either learn, or are rejected with an error that names the cause."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow
import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from tacl import InputError, Learner

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:The step")


class FunctionModule(nn.Module):
    """A module with the given layers, whose forward pass is `forward(module, x)`."""

    def __init__(self, forward, **layers):
        super().__init__()
        self.call = forward
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, x):
        return self.call(self, x)


class Doubled(torch.autograd.Function):
    """A function with a custom backward pass."""

    @staticmethod
    def forward(ctx, x):
        return 2 * x

    @staticmethod
    def backward(ctx, gradient):
        return 2 * gradient


def last_state(net, x):
    """Return the GRU's final hidden state on `x` as packed sequences."""
    return net.gru(nn.utils.rnn.pack_sequence(list(x[..., None])))[1][0]


def named_twice():
    """Return a network in which one layer is registered under two names."""
    layer = nn.Linear(2, 6)
    return FunctionModule(lambda net, x: net.stack(x), layer=layer, stack=nn.Sequential(layer, nn.Tanh()))


def tied():
    """Return a network in which two layers share their weight."""
    stack = nn.Sequential(nn.Linear(2, 6), nn.Linear(6, 6), nn.Tanh(), nn.Linear(6, 6))
    stack[3].weight = stack[1].weight
    return stack


BODIES = {
    "lazy": lambda: nn.LazyLinear(6),
    "lazy norm": lambda: nn.Sequential(nn.Linear(2, 6), nn.LazyBatchNorm1d()),
    "weight norm": lambda: nn.utils.weight_norm(nn.Linear(2, 6)),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(2, 6)),
    "checkpoint": lambda: FunctionModule(lambda net, x: checkpoint(net.f, x, use_reentrant=False), f=nn.Linear(2, 6)),
    "custom backward": lambda: FunctionModule(lambda net, x: Doubled.apply(net.f(x)), f=nn.Linear(2, 6)),
    "packed": lambda: FunctionModule(last_state, gru=nn.GRU(1, 6)),
    "in place": lambda: nn.Sequential(nn.LeakyReLU(0.5, inplace=True), nn.Linear(2, 6)),
    "hard sigmoid": lambda: nn.Sequential(nn.Linear(2, 6), nn.Hardsigmoid()),
    "sparse": lambda: nn.Sequential(nn.Embedding(3, 3, sparse=True), nn.Flatten()),
    "renormed": lambda: nn.Sequential(nn.Embedding(3, 3, max_norm=0.9), nn.Flatten()),
    "bag": lambda: nn.EmbeddingBag(3, 6),
    "named twice": named_twice,
    "tied": tied,
}
EMBEDDINGS = ("sparse", "renormed", "bag")
NO_SECOND_DERIVATIVE = ("checkpoint", "custom backward", "packed", "hard sigmoid", "bag")
X = torch.tensor([[0, 0], [0, 1], [2, 2], [2, 1]])
Y = torch.tensor([0, 0, 1, 1])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("method", "values"), [("adam", {"lr": 0.1}), ("mas", {"lr": 0.5}), ("maml+adam", {"lr": 0.1, "inner_steps": 1})]
)
@pytest.mark.parametrize("body", BODIES)
def test_each_network_learns_saves_and_loads(body, method, values, tmp_path):
    network = nn.Sequential(BODIES[body](), nn.Linear(6, 2))
    learner = Learner(network, method, loss="cross_entropy", **values)
    x = X if body in EMBEDDINGS else X - 1.0
    try:
        for _ in range(25):
            learner.observe(x, Y)
    except InputError as error:
        message = str(error)
        assert "differentiated twice" in message
        assert method == "maml+adam"
        assert body in NO_SECOND_DERIVATIVE
        return
    learner.save(tmp_path / "saved")
    assert torch.equal(learner.predict(x).argmax(1), Y)
    assert torch.equal(Learner.load(tmp_path / "saved", network).predict(x), learner.predict(x))


@pytest.mark.parametrize("method", ["cavia+adam", "cnp+adam", "leo+adam"])
def test_the_order_of_use_decides_which_layers_are_first_and_last(method, tmp_path):
    layers = {"body": nn.Linear(2, 6), "head": nn.Linear(6, 2), "spare": nn.Linear(3, 3)}
    predictions = []
    for order in (["body", "head"], ["head", "spare", "body"], ["body", "head", "spare"]):
        network = FunctionModule(lambda net, x: net.head(net.body(x).tanh()), **{name: layers[name] for name in order})
        learner = Learner(network, method, loss="cross_entropy")
        learner.observe(X, Y)
        learner.save(tmp_path / "saved")
        predictions.append(Learner.load(tmp_path / "saved", network).predict(X))
    torch.testing.assert_close(predictions[1:], predictions[:1] * 2)


def accumulating(net, x):
    """A forward pass that keeps state in a plain attribute."""
    net.total = getattr(net, "total", 0) + x.sum()
    return net.f(x) + net.total


@pytest.mark.parametrize(
    ("forward", "reason"), [(accumulating, "attribute 'total'"), (lambda net, x: (net.f(x), x), "returns a tuple")]
)
def test_the_error_for_a_rejected_network_names_the_cause(forward, reason):
    with pytest.raises(InputError, match=reason):
        Learner(FunctionModule(forward, f=nn.Linear(2, 2)), loss="cross_entropy").predict(X)


def test_a_dataframe_and_a_reversed_array_learn_like_tensors():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y}, index=[7, 5, 3, 1])
    network = nn.Linear(2, 2)
    predictions = []
    for x, y in [(X, Y), (frame[["a", "b"]], frame.y), (np.flip(X.flip(0).numpy(), 0), Y.tolist())]:
        learner = Learner(network, "adam", loss="cross_entropy")
        learner.observe(x, y)
        predictions.append(learner.predict(x))
    torch.testing.assert_close(predictions[1:], predictions[:1] * 2)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_in_half_precision_a_rule_keeps_its_state_in_float32(dtype, tmp_path):
    learner = Learner(nn.Linear(2, 1).to(dtype), "adam", loss="mse", lr=0.02)
    for _ in range(300):
        learner.observe(X, X[:, 0] / 2)
    learner.save(tmp_path / "saved")
    loaded = Learner.load(tmp_path / "saved", nn.Linear(2, 1))
    assert loaded._online.state["t"] == 300
    torch.testing.assert_close(loaded.predict(X)[:, 0], (X[:, 0] / 2).to(dtype), atol=0.03, rtol=0)


@pytest.mark.parametrize("table", [pd.DataFrame, pyarrow.table])
def test_columns_are_matched_by_name_also_after_loading(table, tmp_path):
    network = nn.Linear(2, 2)
    by_name, by_position = (Learner(network, "adam", loss="mse", lr=0.1) for _ in range(2))
    columns = {"a": [0.0, 1.0], "b": [5.0, -3.0], "low": [1.0, 2.0], "high": [9.0, 7.0]}

    def select(*names):
        return table({name: columns[name] for name in names})

    with pytest.raises(InputError, match="y has shape"):  # A rejected batch fixes no order.
        by_name.observe(select("b", "a"), [0.0])
    by_name.observe(select("a", "b"), select("low", "high"))
    by_name.save(tmp_path / "saved")
    by_name = Learner.load(tmp_path / "saved", network)
    by_name.observe(select("b", "a"), select("high", "low"))
    x = [[0.0, 5.0], [1.0, -3.0]]
    for _ in range(2):
        by_position.observe(x, [[1.0, 9.0], [2.0, 7.0]])
    assert torch.equal(by_name.predict(select("b", "a")), by_position.predict(x))
    assert torch.equal(by_name.predict(x), by_position.predict(x))
    with pytest.raises(InputError, match="x has the columns a, low, but earlier batches had a, b"):
        by_name.predict(select("a", "low"))


@pytest.mark.parametrize("method", ["adam", "metabgd", "cnp+mas", "slda"])
def test_autocast_changes_nothing(method):
    network = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 2))
    predictions = []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
            learner = Learner(network, method, loss="cross_entropy")
            learner.observe(X, Y)
            learner.observe(X, Y)
            predictions.append([learner.predict(X), learner.recall(X, Y)(X)])
    torch.testing.assert_close(*predictions, rtol=0, atol=0)


@pytest.mark.parametrize("wrap", [lambda z: {"logits": z, "loss": None}, lambda z: SimpleNamespace(logits=z)])
def test_the_logits_of_a_structured_output_are_used(wrap):
    layer = nn.Linear(2, 2)
    predictions = []
    for network in (layer, FunctionModule(lambda net, x: wrap(net.f(x)), f=layer)):
        learner = Learner(network, "maml+adam", loss="cross_entropy")
        learner.observe(X, Y)
        predictions.append(learner.predict(X))
    torch.testing.assert_close(*predictions)


@pytest.mark.parametrize("x", [X, {"input1": X, "input2": X}])
def test_a_network_with_two_inputs_is_told_how_to_take_one(x):
    with pytest.raises(InputError, match="Join your inputs"):
        Learner(nn.Bilinear(2, 2, 2), "adam", loss="cross_entropy").observe(x, Y)
