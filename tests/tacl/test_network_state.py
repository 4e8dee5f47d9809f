import pytest
import torch
import torchvision
from torch import nn
from torch.nn.functional import cross_entropy

from tacl import Batch, InputError, Learner
from tacl.catalog.named_networks import ResNet18
from tacl.what_how import WHAT_HOWS

METHODS = [*(f"{name}+adam" for name in WHAT_HOWS if name != "joint"), "metabgd", "derpp", "maml+online_ewc+er"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def ordinary(dropout=0.2, **norm):
    return nn.Sequential(nn.Linear(3, 16), nn.BatchNorm1d(16, **norm), nn.ReLU(), nn.Dropout(dropout), nn.Linear(16, 2))


def batch(rows=16):
    y = torch.arange(rows) % 2
    return Batch(torch.randn(rows, 3) + 4 * y[:, None] + 5, y)


def test_sgd_with_batchnorm_is_the_usual_torch_loop():
    network = ordinary(dropout=0)
    learner, optimizer = (
        Learner(network, "sgd", loss="cross_entropy", lr=0.1),
        torch.optim.SGD(network.parameters(), 0.1),
    )
    for x, y in (batch() for _ in range(5)):
        learner.observe(x, y)
        optimizer.zero_grad()
        cross_entropy(network(x), y).backward()
        optimizer.step()
    torch.testing.assert_close(learner.predict(x), network.eval()(x))


@pytest.mark.parametrize(("method", "tracked"), [*((method, True) for method in METHODS), ("metabgd", False)])
def test_it_learns_and_predicts_each_row_on_its_own(method, tracked, tmp_path):
    network = ordinary(track_running_stats=tracked)
    values = {"samples": 2} if method == "metabgd" else {"lr": 0.02}
    values |= {} if method.startswith(("plain", "cnp", "der")) else {"inner_steps": 1}
    learner = Learner(network, method, loss="cross_entropy", **values)
    for rows in [16] * 15 + [1] + [16] * 30:
        learner.observe(*batch(rows))
    x, y = batch(100)
    assert (learner.predict(x).argmax(1) == y).float().mean() > 0.9
    torch.testing.assert_close(
        learner.predict(x)[y == 0].flip(0), learner.predict(x[y == 0].flip(0)), atol=1e-4, rtol=1e-4
    )
    torch.testing.assert_close(learner.predict(x)[:1], learner.predict(x[:1]), atol=1e-4, rtol=1e-4)
    learner.save(tmp_path / "saved")
    loaded, before = Learner.load(tmp_path / "saved", network), torch.get_rng_state()
    for each in (learner, loaded):
        each.observe(x, y)
    assert torch.equal(learner.predict(x), loaded.predict(x))
    assert torch.equal(before, torch.get_rng_state())


def test_masks_hold_within_a_meta_gradient_and_change_between_steps():
    online = Learner(ordinary(0.5).double(), "maml+sgd", loss="cross_entropy")._online
    context, current = (Batch(x.double(), y) for x, y in (batch(), batch()))
    now, later, meta = online.stateful.at({}, 1), online.stateful.at({}, 5), online.state["theta"]
    gradients, direction = now.gradients(meta.expand(2, -1), context, current), torch.randn_like(meta)
    up, down = (
        cross_entropy(now.predictor(meta + h * direction, context)(current.x), current.y) for h in (1e-7, -1e-7)
    )
    assert (gradients @ direction).tolist() == pytest.approx([float(up - down) / 2e-7] * 2, rel=1e-4)
    assert not torch.allclose(gradients[0], later.gradients(meta[None], context, current)[0])


def test_a_code_enters_where_no_batchnorm_cancels_it():
    learner, x = Learner(ordinary(dropout=0), "cavia+adam", loss="cross_entropy"), batch().x
    y = torch.zeros(len(x))
    assert (learner.recall(x, y)(x) - learner.recall(x, 1 - y)(x)).abs().mean() > 0.01
    assert learner._online.model.code_bias() == "4.bias"


def test_a_frozen_backbone_stays_as_it_came():
    backbone = ordinary()[:-1].requires_grad_(False).eval()
    learner = Learner(nn.Sequential(backbone, nn.BatchNorm1d(16), nn.Linear(16, 2)), "metabgd", loss="cross_entropy")
    for _ in range(3):
        learner.observe(*batch())
    buffers = learner._online.buffers
    assert torch.equal(buffers["0.1.running_mean"], backbone[1].running_mean)
    assert (buffers["1.num_batches_tracked"], len(learner._online.state["mean"])) == (3, 32 + 34)


def test_metaella_can_start_from_pretrained_weights():
    network, x = ordinary().eval(), batch().x
    torch.testing.assert_close(Learner(network, "metaella", loss="mse", keep_weights=True).predict(x), network(x))


class Via(nn.Linear):
    def __init__(self, before):
        super().__init__(3, 2)
        self.before = before

    def forward(self, x):
        return super().forward(self.before(x))


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        (nn.functional.dropout, "random numbers in eval mode"),
        (lambda x: x - x.mean(0), "other rows"),
        (lambda x: x.cumsum(0), "other rows"),
    ],
)
def test_a_prediction_that_would_not_repeat_is_refused(before, reason):
    with pytest.raises(InputError, match=reason):
        Learner(Via(before), loss="cross_entropy").observe(*batch())


def test_resnet18_has_the_usual_form_for_small_images_and_loads_by_itself(tmp_path):
    network = ResNet18().build((3, 32, 32), 10)
    assert sum(weight.numel() for weight in network.parameters()) == 11_173_962
    learner, x = Learner(ResNet18().build((64,), 4), "sgd", loss="cross_entropy"), torch.rand(2, 64)
    learner.observe(x, [0, 3])
    learner.save(tmp_path / "saved")
    assert torch.equal(Learner.load(tmp_path / "saved").predict(x[:1]), learner.predict(x[:1]))


@pytest.mark.slow
def test_torchvisions_resnet18_learns_as_it_comes():
    learner = Learner(torchvision.models.resnet18(num_classes=2), "metabgd", loss="cross_entropy", samples=1)
    y = torch.arange(8) % 2

    def images():
        return torch.randn(8, 3, 32, 32) + 2 * y.view(8, 1, 1, 1) - 1

    for _ in range(2):
        learner.observe(images(), y)
    assert torch.equal(learner.predict(images()).argmax(1), y)
    assert learner.predict(images()[:1]).argmax(1) == 0
