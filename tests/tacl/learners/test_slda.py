"""Streaming LDA agrees with scikit-learn's LDA on the same rows."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_wine, make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel

from tacl import InputError, Learner
from tacl.contracts import check_learner
from tacl.learners.slda import SLDA
from tests.helpers import new_run


def trained(x, y, batch_size, network=None, **values):
    learner = Learner(network or torch.nn.Linear(x.shape[1], int(y.max()) + 1), "slda", loss="cross_entropy", **values)
    for start in range(0, len(y), batch_size):
        learner.observe(x[start : start + batch_size], y[start : start + batch_size])
    return learner


@pytest.mark.parametrize(("batch_size", "shuffled"), [(1, False), (7, False), (7, True), (200, True)])
def test_its_probabilities_are_scikit_learns_in_any_order(batch_size, shuffled):
    x, y = load_wine(return_X_y=True)
    x = ((x - x.mean(0)) / x.std(0)).astype(np.float32)
    rows = np.random.default_rng(0).permutation(len(y)) if shuffled else np.arange(len(y))
    ours = trained(x[rows], y[rows], batch_size, shrinkage=1e-6).predict(x)
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(x.astype(float), y)
    without_priors = torch.tensor(lda.decision_function(x) - np.log(lda.priors_))
    torch.testing.assert_close(ours.double(), without_priors, rtol=1e-4, atol=1e-4)


def test_a_class_that_has_not_appeared_is_masked():
    learner = Learner(torch.nn.Linear(2, 3), "slda", loss="cross_entropy")
    learner.observe([[0.0, 1.0]], [2])
    assert learner.predict([[5.0, 5.0]]).isneginf().tolist() == [[True, True, False]]


def test_random_features_approximate_a_gaussian_kernel_and_separate_circles():
    x, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    accuracy = {
        features: (
            trained(x[:200], y[:200], 50, features=features).predict(x[200:]).argmax(1).numpy() == y[200:]
        ).mean()
        for features in (None, 200)
    }
    assert accuracy[None] < 0.7
    assert accuracy[200] > 0.95

    slda = SLDA(features=2000, bandwidth=2)
    slda.start(torch.nn.Linear(2, 2), None, torch.Generator().manual_seed(0), input_shape=(2,), outputs=2)
    rows = torch.tensor(x[:10], dtype=torch.float32)
    slda.observe(rows, torch.tensor(y[:10]))
    z = slda._features(rows).numpy()
    gamma = 1 / (2 * 2**2 * (x[:10] ** 2).sum(1).mean())
    np.testing.assert_allclose(z @ z.T / 2000, rbf_kernel(x[:10], gamma=gamma), atol=0.08)


def test_with_a_backbone_it_is_lda_on_the_last_hidden_layer():
    x, y = make_circles(60, noise=0.05, random_state=0)
    network = torch.nn.Sequential(torch.nn.Linear(2, 6), torch.nn.Tanh(), torch.nn.Linear(6, 2))
    hidden = network[:2](torch.tensor(x, dtype=torch.float32)).detach()
    torch.testing.assert_close(
        trained(x, y, 10, network, backbone=True).predict(x), trained(hidden, y, 10).predict(hidden)
    )


def test_it_is_saved_and_loaded_by_its_name_alone(tmp_path):
    x, y = make_circles(40, random_state=0)
    learner = trained(x, y, 8, torch.nn.Sequential(torch.nn.Linear(2, 2)), features=30)
    learner.save(tmp_path / "slda.safetensors")
    assert torch.equal(Learner.load(tmp_path / "slda.safetensors").predict(x), learner.predict(x))


def test_it_passes_the_contract_and_rejects_a_regression_and_huge_inputs():
    check_learner(SLDA(features=50), losses=("cross_entropy",))
    with pytest.raises(InputError, match="slda is a classifier"):
        new_run("slda").advance()
    x, y = make_circles(200, random_state=0)
    with pytest.raises(InputError, match="Scale them"):
        trained(1e12 * x, y, 20)


def test_pretraining_leaves_its_scatter_and_none_of_its_classes():
    before, stream = torch.randn(2, 30, 4, generator=torch.Generator().manual_seed(0))
    y = torch.arange(30) % 3
    slda = SLDA(shrinkage=0.5)
    slda.start(torch.nn.Linear(4, 3), None, torch.Generator(), (4,), 3)
    slda.observe(before + 5, y)
    slda.end_pretraining()
    slda.observe(stream[y < 2], y[y < 2])

    groups = [before[y == label].numpy() for label in range(3)] + [stream[y == label].numpy() for label in range(2)]
    scatter = sum(len(group) * np.cov(group.T, bias=True) for group in groups) + 0.5 * np.eye(4)
    means = np.stack([group.mean(0) for group in groups[3:]])
    weights = np.linalg.solve(scatter / 50, means.T)
    logits = slda.predict(stream).numpy()
    assert logits[:, :2] == pytest.approx(stream.numpy() @ weights - np.diag(means @ weights) / 2, abs=1e-4)
    assert np.isneginf(logits[:, 2]).all()
