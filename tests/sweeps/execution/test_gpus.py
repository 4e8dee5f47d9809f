"""The message about a GPU that torch can't use names the cause."""

import pytest
import torch

from sweeps.execution import gpus
from sweeps.execution.worker_failures import WorkerUnusable


@pytest.mark.parametrize(
    ("card", "capability", "advice"),
    [("Tesla V100", (7, 0), "Tesla V100 has compute capability 7.0.*needs 7.5.*cu126"), ("A10G", (8, 6), "driver")],
)
def test_an_old_card_is_told_from_a_broken_driver(card, capability, advice, monkeypatch):
    def no_kernel(*arguments, **keywords):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: card)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    with pytest.raises(WorkerUnusable, match=advice):
        gpus.usable_device("node")
