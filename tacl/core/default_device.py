"""Shields code that builds tensors on the CPU from a caller's `torch.set_default_device`."""

from contextlib import AbstractContextManager, nullcontext

from tacl.core.lazy import torch


def cpu_by_default() -> AbstractContextManager[object]:
    """Return a context in which new tensors are on the CPU, as a CPU generator needs, unless a device is named."""
    if torch.get_default_device().type == "cpu":
        return nullcontext()  # A device context slows every operation.
    return torch.device("cpu")
