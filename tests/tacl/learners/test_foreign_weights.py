"""However a network reaches its layers, it learns exactly as the plain one does, or is rejected by name."""

import copy
from functools import partial

import pytest
import torch
from torch import nn

from tacl import InputError, Learner
from tacl.__main__ import main

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning", "ignore:The step")

X = torch.linspace(-1, 1, 24).view(12, 2).sin()
Y = X[:, :1] * X[:, 1:]
REGISTRY = {}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second = nn.Linear(2, 5), nn.Linear(5, 1)

    def embed(self, x):
        return self.first(x)

    def forward(self, x):
        return self.second(self.embed(x).tanh())


def with_attribute(name, make):
    network = Net()
    setattr(network, name, make(network))
    return network


def logged(network, hidden):
    if not network.training and not torch._C._are_functorch_transforms_active():
        hidden.numpy()
    return hidden


def enclosing(function):
    return lambda x: function(x)


def with_hook():
    network = with_attribute("tap", lambda net: nn.Identity())
    network.embed = network.tap.__call__
    network.tap.register_forward_hook(lambda module, inputs, output: network.first(output))
    return network


def with_features_from_a_hook():
    network, features = Net(), {}
    network.features = features
    network.first.register_forward_hook(lambda module, inputs, output: features.update(first=output))
    network.embed = lambda x: (network.first(x), network.features.pop("first"))[1]
    return network


def with_a_constant_that_has_a_graph():
    network = with_attribute("embed", lambda net: lambda x: net.first(x) * net.one)
    network.register_buffer("one", torch.zeros(1, requires_grad=True).exp())
    return network


def compiled_in_place():
    network = Net()
    network.compile(backend="eager")
    return network


def through_a_global(frozen=False):
    network = with_attribute("embed", lambda net: lambda x: REGISTRY["layer"](x))
    REGISTRY["layer"] = network.first.requires_grad_(not frozen)
    return network


def trained(network, method="maml+adam"):
    learner = Learner(network, method, loss="mse", lr=0.05)
    for _ in range(4):
        learner.observe(X, Y)
    return learner


LEARNS = {
    "a lambda": lambda: with_attribute("embed", lambda net: lambda x: net.first(x)),
    "an enclosed layer": lambda: with_attribute("embed", lambda net: enclosing(net.first)),
    "a default argument": lambda: with_attribute("embed", lambda net: lambda x, layer=net.first: layer(x)),
    "a partial of a lambda": lambda: with_attribute("embed", lambda net: partial(lambda k, x: k * net.first(x), 1)),
    "a forward wrapped twice": lambda: with_attribute("forward", lambda net: enclosing(enclosing(net.forward))),
    "a hook": with_hook,
    "features from a hook": with_features_from_a_hook,
    "a constant that has a graph": with_a_constant_that_has_a_graph,
    "NumPy in eval mode": lambda: with_attribute("embed", lambda net: lambda x: logged(net, net.first(x))),
    "a compiled forward": lambda: with_attribute("forward", lambda net: torch.compile(net.forward, backend="eager")),
    "a compiled module": lambda: torch.compile(Net()),
    "a module compiled in place": compiled_in_place,
}


@pytest.mark.parametrize("name", LEARNS)
def test_it_learns_is_copied_and_loads_as_the_plain_network(name, tmp_path):
    expected = trained(Net()).predict(X)
    network = LEARNS[name]()
    learner = trained(network)
    learner.save(tmp_path / "saved")
    other_weights = LEARNS[name]()
    nn.init.zeros_(next(other_weights.parameters()))
    for candidate in (learner, copy.deepcopy(learner), Learner.load(tmp_path / "saved", other_weights)):
        torch.testing.assert_close(candidate.predict(X), expected)
    assert all(map(torch.equal, network.parameters(), Net().parameters()))


def with_list(make):
    network = with_attribute("spare", lambda net: [make(net)])
    network.embed = lambda x: network.spare[0](x) if callable(network.spare[0]) else x @ network.spare[0]
    return network


REJECTED = {
    "a global": (through_a_global, "'first.weight' through its attribute 'embed'"),
    "a frozen layer in a global": (lambda: through_a_global(frozen=True), "'first.weight' through its attribute 'embed'"),
    "a layer in a list": (lambda: with_list(lambda net: nn.Linear(2, 5)), "attribute 'spare'.*ModuleList"),
    "a kept view of a weight": (lambda: with_list(lambda net: net.first.weight.t()), "attribute 'spare'"),
    "a detached view": (lambda: with_list(lambda net: net.first.weight.detach().t()), "attribute 'spare'"),
    "a tuple in training": (lambda: with_attribute("forward", lambda net: lambda x: (x, x) if net.training else net.second(net.first(x))), "returns a tuple"),
    "no gradient": (lambda: with_attribute("forward", lambda net: torch.no_grad()(net.forward)), "would never learn"),
    "DataParallel": (lambda: nn.DataParallel(Net()), "DataParallel.*network.module"),
    "TorchScript": (lambda: torch.jit.trace(Net(), X), "TorchScript.*before"),
}  # fmt: skip


@pytest.mark.parametrize("name", REJECTED)
def test_the_error_names_the_cause_and_stays_the_same(name):
    make, message = REJECTED[name]
    learner = Learner(make(), "adam", loss="mse")
    for _ in range(2):
        with pytest.raises(InputError, match=message), torch.inference_mode():
            learner.observe(X, Y)


def test_a_frozen_layer_of_the_given_network_cannot_replace_the_saved_one(tmp_path):
    plain = Net()
    plain.first.requires_grad_(False)
    trained(plain).save(tmp_path / "saved")
    with pytest.raises(InputError, match="attribute 'embed'"):
        Learner.load(tmp_path / "saved", through_a_global(frozen=True)).predict(X)


def test_a_branch_that_only_a_later_batch_takes_is_rejected_then():
    network = through_a_global()
    network.embed = lambda x: REGISTRY["layer"](x) if x.min() > 5 else network.first(x)
    learner = trained(network, "adam")
    before = learner.predict(X)
    with pytest.raises(InputError, match="attribute 'embed'"):
        learner.observe(X + 10, Y)
    assert torch.equal(learner.predict(X), before)


def test_a_frozen_helper_and_a_list_that_a_hook_fills_stay_the_users():
    calls = []
    network = with_list(lambda net: nn.Linear(2, 5).requires_grad_(False))
    network.register_forward_hook(lambda *_: calls.append(network.training))
    assert not torch.equal(trained(network, "adam").predict(X), Learner(network, "adam", loss="mse").predict(X))
    assert len(calls) > 4


IN_A_LIST = """
from dataclasses import dataclass
from torch import nn

class Module(nn.Linear):
    def forward(self, x):
        return super().forward(self.hidden[0](x) if callable(self.hidden[0]) else x * self.hidden[0])

@dataclass
class Network:
    def build(self, input_shape, outputs):
        network = Module(4, outputs)
        network.hidden = [HIDDEN]
        return network
"""


@pytest.mark.parametrize("hidden", ["nn.Linear(input_shape[0], 4)", "network.weight.detach()[:1]"])
def test_a_run_checks_its_network_too(hidden, tmp_path, capsys):
    (tmp_path / "listed.py").write_text(IN_A_LIST.replace("HIDDEN", hidden))
    assert main(["sine", "adam", "--set", f"learner.network={tmp_path}/listed.py:Network"]) == 2
    assert "its attribute 'hidden'" in capsys.readouterr().err
