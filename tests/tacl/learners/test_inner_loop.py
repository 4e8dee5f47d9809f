"""The hyperparameters `inner_clip` and `weight_scale`, against values worked out by hand."""

import pytest
import torch
from torch import nn

from tacl import Learner, networks
from tacl.meta_model import MetaModel
from tacl.model import Batch, Layout, Model
from tacl.randomness import generator
from tacl.what_how import CAVIA, LEO, MAML, MetaCoG, MetaELLA

X = torch.tensor([[0.75]])
Y = torch.tensor([[2.0]])


def zero_line():
    """Return the network ŷ = wx + b with w = b = 0. Its gradient on (X, Y) is (−3, −4), of norm 5."""
    line = nn.Sequential(nn.Linear(1, 1))
    for parameter in line.parameters():
        nn.init.zeros_(parameter)
    return line


@pytest.mark.parametrize("method", ["maml+sgd", "cmaml+sgd"])
@pytest.mark.parametrize(("inner_clip", "weights"), [(None, (0.3, 0.4)), (0.6, (0.3, 0.4)), (0.25, (0.15, 0.2))])
def test_inner_clip_shortens_a_step_and_keeps_its_direction(method, inner_clip, weights):
    learner = Learner(zero_line(), method, loss="mse", lambda_in=0.1, inner_steps=1, inner_clip=inner_clip)
    at_0, at_1 = learner.recall(X, Y)([[0.0], [1.0]]).flatten().tolist()
    assert (at_1 - at_0, at_0) == pytest.approx(weights)


def test_the_meta_gradient_treats_the_clipped_step_size_as_a_constant():
    model = Model(zero_line(), "mse")
    meta_model = MetaModel(model, MAML(1.0, 1, inner_clip=0.25), Layout(model.initial))
    # The step size is 0.05, and the Hessian stretches (0.75, 1) by 3.125. The adapted line predicts 0.3125.
    expected = (1 - 0.05 * 3.125) * 2 * (0.3125 - 2) * torch.tensor([[0.75, 1.0]])
    torch.testing.assert_close(meta_model.gradients(torch.zeros(1, 2), Batch(X, Y), Batch(X, Y)), expected)


def test_a_gradient_of_zero_takes_no_step():
    learner = Learner(zero_line(), "maml+sgd", loss="mse", inner_clip=0.1)
    assert learner.recall(X, 0 * Y)(X).item() == 0


@pytest.mark.parametrize("kind", [MAML, MetaCoG, MetaELLA, CAVIA, LEO])
def test_every_inner_loop_clips_the_norm_of_its_whole_code(kind):
    model = Model(networks.build(networks.mlp(1, [4], 1, "tanh"), "glorot", generator(0)).double(), "mse")
    context = Batch(X.double(), Y.double())
    codes = []
    for inner_clip in (0.01, 0.03):
        what_how = kind(lambda_in=1e6, inner_steps=1, inner_clip=inner_clip)
        code = what_how.what(model, what_how.init(model, generator(1)), context)
        codes.append(Layout(code).flatten(code))
    assert float((codes[1] - codes[0]).norm()) == pytest.approx(0.02)


def test_a_weight_scale_of_two_makes_up_for_masks_of_one_half():
    network = networks.build(networks.mlp(3, [5, 5], 2), "glorot", generator(0))
    x = torch.ones(1, 3)
    torch.testing.assert_close(Learner(network, "metacog", loss="mse", weight_scale=2).predict(x), network(x))
    torch.testing.assert_close(Learner(network, "metacog", loss="mse").predict(x), network(x) / 8)
