"""The public class `tacl.Learner`: learning, recall, input checks, and saving and loading."""

import re

import numpy as np
import pytest
import torch
from torch import nn

from tacl import DivergenceError, InputError, Learner, networks
from tacl.core import saving
from tacl.what_how import WHAT_HOWS
from tests.helpers import ROOT


class CustomNetwork(nn.Module):
    """A network with a buffer, which `Learner.load` can't rebuild from a file."""

    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.tensor(2.0))
        self.body = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))

    def forward(self, x):
        return self.body(self.scale * x)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def trained_classifier(method="metabgd", **values):
    """Return a learner that has observed three batches of different sizes."""
    learner = Learner(CustomNetwork(), method, loss="cross_entropy", **values)
    for size in (5, 1, 9):
        learner.observe(torch.randn(size, 4), torch.randint(3, (size,)))
    return learner


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_first_example_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    namespace = {}
    exec(example, namespace)
    assert namespace["error"] < 0.1


@pytest.mark.parametrize("method", ["metabgd", "leo+adam"])
def test_a_loaded_learner_resumes_bit_for_bit(tmp_path, method):
    learner = trained_classifier(method)
    x = torch.randn(6, 4)
    y = np.arange(6) % 3
    learner.save(tmp_path / "saved")
    loaded = Learner.load(tmp_path / "saved", CustomNetwork())
    learner.observe(x, y)
    loaded.observe(x, y)
    assert torch.equal(learner.predict(x), loaded.predict(x))


@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
@pytest.mark.parametrize("what_how", WHAT_HOWS)
def test_every_what_how_learns_on_a_cnn(what_how, loss):
    network = networks.build(networks.cnn((1, 10, 10), [4], 3, [8], 2), "glorot", torch.default_generator)
    learner = Learner(network, f"{what_how}+adam", loss=loss, lr=0.01)
    labels = torch.arange(8) % 2
    x = torch.randn(8, 1, 10, 10) / 4 + labels.view(8, 1, 1, 1) - 0.5
    y = labels if loss == "cross_entropy" else torch.eye(2)[labels]
    error = nn.functional.mse_loss if loss == "mse" else nn.functional.cross_entropy
    before = error(learner.predict(x), y)
    for _ in range(25):
        learner.observe(x, y)
    assert error(learner.predict(x), y) < 0.6 * before


@pytest.mark.parametrize("method", ["metabgd", "maml+mas"])
def test_an_attention_network_learns_with_second_order_gradients(method):
    attention = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=True)
    learner = Learner(nn.Sequential(attention, nn.Flatten(), nn.Linear(12, 1)), method, loss="mse", lambda_in=0.01)
    x = torch.randn(8, 3, 4)
    before = (learner.predict(x) - x[:, 0, :1]).square().mean()
    for _ in range(10):
        learner.observe(x, x[:, 0, :1])
    assert (learner.predict(x) - x[:, 0, :1]).square().mean() < 0.6 * before


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (torch.tensor([[0.0] * 4, [torch.nan] * 4]), [0, 1], "NaN or infinity in row 1"),
        (torch.ones(2, 5), [0, 1], r"shape \(2, 5\)"),
        (torch.ones(4), [0], "batch dimension"),
        (torch.ones(0, 4), [], "at least one"),
        (torch.ones(2, 4), [0, 1, 2], "one class index for each"),
        (torch.ones(2, 4), [0, 3], "from 0 to 2"),
        (torch.ones(2, 4), [0, 0.5], "integers"),
        ("text", [0], "not an array"),
    ],
)
def test_a_bad_batch_is_rejected_and_changes_nothing(x, y, message):
    learner = trained_classifier(samples=2)
    probe = torch.randn(3, 4)
    before = learner.predict(probe)
    with pytest.raises(InputError, match=message):
        learner.observe(x, y)
    assert torch.equal(learner.predict(probe), before)


def test_a_diverging_step_is_not_taken():
    learner = Learner(nn.Linear(1, 1), "sgd", loss="mse", lr=1e30)
    before = learner.predict([[1.0]])
    with pytest.raises(DivergenceError):
        learner.observe([[1e10]], [0.0])
    assert torch.equal(learner.predict([[1.0]]), before)


@pytest.fixture
def saved_path(tmp_path):
    """The file of a saved learner with a custom network."""
    path = tmp_path / "saved"
    Learner(CustomNetwork(), loss="cross_entropy").save(path)
    return path


def test_loading_a_custom_network_needs_the_network(saved_path):
    with pytest.raises(InputError, match="network of your own"):
        Learner.load(saved_path)


def test_a_truncated_file_is_rejected(saved_path):
    saved_path.write_bytes(saved_path.read_bytes()[:-5])
    with pytest.raises(InputError, match="cut short"):
        Learner.load(saved_path, CustomNetwork())


def test_a_pickled_network_is_rejected(tmp_path):
    torch.save(CustomNetwork(), tmp_path / "saved")
    with pytest.raises(InputError, match="not a learner"):
        Learner.load(tmp_path / "saved", CustomNetwork())


def test_a_file_from_a_newer_release_is_rejected(tmp_path, monkeypatch):
    with monkeypatch.context() as newer_release:
        newer_release.setattr(saving, "FORMAT_VERSION", saving.FORMAT_VERSION + 1)
        Learner(CustomNetwork(), loss="cross_entropy").save(tmp_path / "saved")
    with pytest.raises(InputError, match="Upgrade"):
        Learner.load(tmp_path / "saved", CustomNetwork())


@pytest.mark.parametrize(
    ("method", "values"),
    [
        ("metabgd", {"lambda_in": 1.0, "eta": 100}),
        ("metacog", {"lambda_in": 3.0, "eta": 200, "inner_reduction": "sum"}),
        ("metaella", {"lambda_in": 0.1, "eta": 100, "dictionary_scale": 3}),
    ],
)
def test_the_context_recalls_an_early_task_and_a_wrong_context_does_not(method, values):
    """The tasks give the same inputs conflicting labels, so only a context tells them apart (He et al. 2019)."""

    def batch(task, size=32):
        labels = torch.randint(3, (size,))
        return 2 * torch.eye(3)[labels] + 0.3 * torch.randn(size, 3), (labels + task) % 3

    network = networks.build(networks.mlp(3, [32], 3), "glorot", torch.default_generator)
    learner = Learner(network, method, loss="cross_entropy", samples=2, **values)
    for task in range(3):
        for _ in range(60):
            learner.observe(*batch(task))
    x, y = batch(0, 300)

    def accuracy_with_context_from(task):
        predict = learner.recall(*batch(task))
        return (predict(x).argmax(1) == y).float().mean()

    assert accuracy_with_context_from(0) > 0.9
    assert accuracy_with_context_from(2) < 0.1


def test_a_frozen_network_is_rejected_also_for_a_custom_learner():
    with pytest.raises(InputError, match="no trainable"):
        Learner(torch.nn.Linear(3, 2).requires_grad_(False), "slda", loss="cross_entropy")


def test_a_list_keeps_its_digits_for_a_float64_network():
    network = torch.nn.Linear(1, 1).double()
    expected = network(torch.tensor([[1e8 + 1]], dtype=torch.float64))
    assert torch.equal(Learner(network, "sgd", loss="mse").predict([[1e8 + 1]]), expected)
