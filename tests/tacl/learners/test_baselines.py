"""The naive baselines, Continual-MAML, joint training and the oracle, against independent calculations."""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils import parameters_to_vector

from tacl import Batch, Learner, Model, networks
from tacl.catalog import Method
from tacl.learners.online import OnlineLearner
from tacl.randomness import generator
from tests.helpers import TINY_SINE, finished, new_run


@pytest.mark.parametrize(("name", "accuracies"), [("majority", [1, 0, 0, 0]), ("persistence", [1, 0, 1, 0])])
def test_the_naive_baselines_know_only_earlier_batches(tmp_path, name, accuracies):
    y = np.array([0, 0, 1, 1, 1, 1, 0, 0])
    np.savez(tmp_path / "rows.npz", x=y, y=y)
    stream = {"name": "arrays", "path": str(tmp_path / "rows.npz"), "batch_size": 2, "tuning_share": 0.25}
    result = finished(new_run(name, stream))
    assert result.online == accuracies
    assert result.score == pytest.approx(np.mean(accuracies[1:]))


@pytest.mark.parametrize(
    ("name", "loss", "batches", "expected"),
    [
        ("majority", "mse", [[[1.0], [2.0], [3.0]], [[10.0]], [[6.0], [2.0]]], [4.0]),
        ("persistence", "mse", [[[1.0], [2.0], [3.0]], [[10.0]], [[6.0], [2.0]]], [2.0]),
        ("majority", "cross_entropy", [[2, 2, 2], [0], [0, 1]], [2 / 6, 1 / 6, 3 / 6]),
        ("persistence", "cross_entropy", [[2, 2, 2], [0], [0, 1]], [0.0, 1.0, 0.0]),
    ],
)
def test_majority_counts_examples_and_persistence_repeats_the_last_one(name, loss, batches, expected):
    learner = Method.named(name).start(Model(nn.Linear(1, len(expected)), loss), {}, seed=0)
    for targets in batches:
        learner.learn(Batch(torch.ones(len(targets), 1), torch.tensor(targets)))
    assert learner.predict(torch.ones(1, 1))[0].tolist() == pytest.approx(expected)


def test_cmaml_adapts_within_a_task_and_learns_its_meta_weights_at_a_boundary():
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    learner = Learner(network, "cmaml+sgd", loss="mse", lambda_in=0.1, lr=0.5, modulation=2)
    x = torch.ones(4, 1)
    for step in (1, 2, 3):
        learner.observe(x, x)
        assert float(learner.predict(x)[0]) == pytest.approx(1 - 0.8**step)
        assert learner._online.state["theta"] == 0
    learner.observe(x, -x)
    # From φ = 0 one step gives 0.2, so the loss is 0.8² and its gradient with respect to φ is −2·0.8·0.8.
    phi = 0.5 * (1 - math.exp(-2 * 0.64)) * 1.28
    assert float(learner._online.state["theta"]) == pytest.approx(phi)
    assert float(learner.predict(x)[0]) == pytest.approx(phi - 0.2 * (phi + 1))


@pytest.mark.parametrize(("gamma", "is_boundary"), [(1.95, True), (2.05, False)])
def test_cmaml_restarts_only_if_that_lowers_the_loss_by_more_than_gamma(gamma, is_boundary):
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    learner = Learner(network, "cmaml+sgd", loss="mse", lambda_in=0.25, gamma=gamma)
    # One example is too few for a meta step, so φ stays at 0, while the fast weight goes to 0.5.
    learner.observe([[1.0]], [1.0])
    # On the target −1 the fast weight has a loss of 2.25, and φ after one step has 0.25. They differ by 2.
    learner.observe([[1.0]], [-1.0])
    assert learner.predict([[1.0]]).item() == pytest.approx(-0.5 if is_boundary else -0.25)


class LastClassMasked(nn.Module):
    def forward(self, logits):
        return logits + logits.new_tensor([0, 0, -math.inf])


@pytest.mark.parametrize(
    ("name", "values", "values_with_mask"),
    # DER++ takes its MSE over all outputs, of which two in three are left.
    [("mas", {"strength": 10}, {"strength": 10}), ("derpp", {"alpha": 2}, {"alpha": 3})],
)
def test_a_class_with_a_logit_of_minus_infinity_is_ignored(name, values, values_with_mask):
    three_classes = networks.build(networks.mlp(2, [], 3), "glorot", generator(0)).double()
    two_classes = nn.Linear(2, 2).double()
    two_classes.load_state_dict({key: tensor[:2] for key, tensor in three_classes[0].state_dict().items()})
    masked = Learner(nn.Sequential(three_classes, LastClassMasked()), name, loss="cross_entropy", **values_with_mask)
    reference = Learner(two_classes, name, loss="cross_entropy", **values)
    for x in torch.randn(3, 4, 2, generator=generator(1)).double():
        masked.observe(x, [0, 1, 1, 0])
        reference.observe(x, [0, 1, 1, 0])
    torch.testing.assert_close(masked.predict(x)[:, :2], reference.predict(x))


def test_joint_is_sgd_on_the_examples_of_the_stream_with_the_tasks_mixed(monkeypatch):
    seen = []
    learn = OnlineLearner.learn

    def record_and_learn(self, batch, log=None):
        seen.append(batch)
        learn(self, batch)

    monkeypatch.setattr(OnlineLearner, "learn", record_and_learn)
    steps = TINY_SINE["tasks"] * TINY_SINE["iterations"]
    new_run("sgd", score="unadapted").advance()
    in_order = Batch.joined(seen[:steps])
    seen.clear()
    run = new_run("joint", score="unadapted", lr=0.05)
    network = copy.deepcopy(run.learner.model.network)
    run.advance()
    mixed = Batch.joined(seen[:steps])

    assert sorted(torch.cat(mixed, 1).tolist()) == sorted(torch.cat(in_order, 1).tolist())
    is_of_first_task = torch.isin(mixed.y, in_order.y.chunk(2)[0])
    assert 0.25 < is_of_first_task.chunk(2)[0].float().mean() < 0.75
    optimizer = torch.optim.SGD(network.parameters(), 0.05)
    for batch in seen[:steps]:
        optimizer.zero_grad()
        mse_loss(network(batch.x), batch.y).backward()
        optimizer.step()
    torch.testing.assert_close(run.learner.state["theta"], parameters_to_vector(network.parameters()))


@pytest.mark.parametrize("separate_outputs", [False, True])
def test_the_oracle_trains_a_shared_body_and_only_the_head_of_the_given_task(separate_outputs):
    network = networks.build(networks.mlp(3, [5], 4 if separate_outputs else 2), "glorot", generator(0)).double()
    method = Method.named("bgd_multihead")
    # With a tiny σ, BGD's mean follows SGD at the rate ησ² = 0.1.
    values = method.values({"sigma_0": 1e-5, "eta": 1e9, "samples": 2, "antithetic": True})
    task_outputs = [range(2), range(2, 4)] if separate_outputs else [None, None]
    learner = method.start(Model(network, "cross_entropy"), values, 0, task_outputs)

    body = copy.deepcopy(network[:-1])
    heads = nn.ModuleList(copy.deepcopy(network[-1]) for _ in range(2))
    optimizer = torch.optim.SGD([*body.parameters(), *heads.parameters()], 0.1)
    first_labels = [0, 2] if separate_outputs else [0, 0]
    columns = [slice(first, first + 2) for first in first_labels]
    x = torch.randn(4, 3, generator=generator(1)).double()
    labels = [torch.tensor([0, 1, 1, 1]), torch.tensor([1, 0, 0, 1])]
    for task in (0, 1, 1, 0):
        learner = learner.for_task(task)
        learner.learn(Batch(x, labels[task] + first_labels[task]))
        optimizer.zero_grad()
        cross_entropy(heads[task](body(x))[:, columns[task]], labels[task]).backward()
        optimizer.step()
    for task in (0, 1):
        probabilities = learner.for_task(task).predict(x).softmax(1)[:, columns[task]]
        torch.testing.assert_close(probabilities, heads[task](body(x))[:, columns[task]].softmax(1))


def test_majority_runs_on_integer_inputs(tmp_path):
    np.savez(tmp_path / "ids.npz", x=np.arange(400).reshape(100, 4) % 9, y=np.arange(100) % 10 == 0)
    benchmark = {"name": "arrays", "path": str(tmp_path / "ids.npz"), "inputs": "indices"}
    assert finished(new_run("majority", benchmark)).score == pytest.approx(0.9)
