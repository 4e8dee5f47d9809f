"""The networks, methods and random data that the tests of the fast meta models share."""

import torch

from tacl import networks
from tacl.fast import best_meta_model
from tacl.meta_model import MetaModel
from tacl.model import Batch, Layout, Model
from tacl.what_how import MAML, MetaCoG, MetaELLA, Plain

FLOAT64_TOLERANCE = {"rtol": 1e-9, "atol": 1e-11}

# Each has its architecture, the shape of one input, and its loss. The wide ones make MAML use the Gram matrix.
NETWORKS = {
    "sine": (networks.mlp(1, [6, 5], 1, "tanh"), (1,), "mse"),
    "two outputs": (networks.mlp(3, [6], 2, "relu"), (3,), "mse"),
    "linear": (networks.mlp(20, [], 3), (20,), "cross_entropy"),
    "wide relu": (networks.mlp(20, [6, 5], 3), (20,), "cross_entropy"),
    "wide tanh": ([["Flatten"], *networks.mlp(20, [6, 5], 3, "tanh")], (4, 5), "cross_entropy"),
    "cnn": (networks.cnn((1, 28, 28), [3, 4], 5, [6], 3), (1, 28, 28), "cross_entropy"),
    "odd cnn": (networks.cnn((2, 17, 15), [3, 2], 3, [], 3), (2, 17, 15), "cross_entropy"),
}
HAND_DERIVED_WHAT_HOWS = [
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


def random_network(architecture):
    return networks.build(architecture, "glorot", torch.default_generator)


def output_size(architecture):
    _, _, out_features = architecture[-1]
    return out_features


def random_batch(size, shape, loss, outputs):
    """Return `size` float64 inputs of `shape`, with targets that suit `loss` and a network with `outputs` outputs."""
    x = torch.randn(size, *shape, dtype=torch.float64)
    y = torch.randn(size, outputs).double() if loss == "mse" else torch.randint(outputs, (size,))
    return Batch(x, y)


def samples_around(meta, count):
    """Return `count` rows of noisy copies of the meta parameters `meta`."""
    return meta + 0.1 * torch.randn(count, len(meta), dtype=torch.float64)


def fast_and_reference(network, loss, what_how):
    """Return the best meta model, the autograd reference and the initial meta parameters, all in float64."""
    model = Model(network.double(), loss)
    meta = what_how.init(model, torch.Generator().manual_seed(0))
    layout = Layout(meta)
    return best_meta_model(model, what_how, layout), MetaModel(model, what_how, layout), layout.flatten(meta)
