"""What a GPU would show, tested without one: by its errors, by its switches, and by another default device."""

import pytest
import torch
from torch import nn

from tacl import Learner
from tacl.catalog.method import LEARNERS
from tests.helpers import finished, new_run

X, Y = torch.linspace(-1, 1, 12).view(6, 2), torch.tensor([0, 1, 0, 1, 1, 0])
FULL_DEVICE = [
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    "GET was unable to find an engine to execute this computation",
    "[enforce fail at alloc_cpu.cpp:127] err == 0. DefaultCPUAllocator: can't allocate memory",
]


@pytest.mark.parametrize("message", FULL_DEVICE)
def test_a_full_device_is_not_blamed_on_the_network(message):
    class Full(nn.Linear):
        def forward(self, x):
            raise RuntimeError(message)

    with pytest.raises(RuntimeError) as raised:
        Learner(Full(2, 2), "adam", loss="cross_entropy").predict(X)
    assert str(raised.value) == message


@pytest.mark.filterwarnings("ignore:The step")
def test_cudnn_is_off_only_while_a_recurrent_network_runs(monkeypatch):
    seen = set()

    class Recurrent(nn.GRU):
        def forward(self, x):
            seen.add((torch.backends.cudnn.enabled, torch.backends.cudnn.allow_tf32))
            return super().forward(x[..., None])[1][0]

    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    learner = Learner(Recurrent(1, 2, batch_first=True), "maml+sgd", loss="cross_entropy", inner_steps=1)
    learner.observe(X, Y)
    learner.observe(X, Y)
    assert seen == {(False, False)}
    assert torch.backends.cudnn.enabled


# A tensor on the meta device has no values, so any that is created there by default spoils the result.
@pytest.mark.parametrize(
    "method", [*sorted(set(LEARNERS) - {"bgd_multihead", "majority", "persistence"}), "cavia+sgd", "leo+sgd", "cnp+sgd"]
)
def test_a_learner_ignores_the_default_device(method, tmp_path):
    network = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
    values = {"features": 8} if method == "slda" else {}
    predictions = []
    for device in ("cpu", "meta"):
        with torch.device(device):
            learner = Learner(network, method, loss="cross_entropy", **values)
            for _ in range(3):
                learner.observe(X, Y)
            learner.save(tmp_path / "saved")
            predictions.append(Learner.load(tmp_path / "saved").predict(X))
    assert torch.equal(*predictions)


def test_a_run_ignores_the_default_device():
    with torch.device("meta"):
        result = finished(new_run("metaella"))
    assert result == finished(new_run("metaella"))
