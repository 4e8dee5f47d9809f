"""The naive baselines and Continual-MAML, against values worked out by hand."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from tacl import Learner
from tests.helpers import finished, new_run


@pytest.mark.parametrize(("name", "accuracies"), [("majority", [1, 0, 0, 0]), ("persistence", [1, 0, 1, 0])])
def test_the_naive_baselines_know_only_earlier_batches(tmp_path, name, accuracies):
    y = np.array([0, 0, 1, 1, 1, 1, 0, 0])
    np.savez(tmp_path / "rows.npz", x=y, y=y)
    stream = {"name": "arrays", "path": str(tmp_path / "rows.npz"), "batch_size": 2, "tuning_share": 0.25}
    result = finished(new_run(name, stream))
    assert result.online == accuracies
    assert result.score == pytest.approx(np.mean(accuracies[1:]))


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
