"""Finds out what hardware this machine has, and whether it belongs to a Ray cluster.

Importing torch or Ray is slow, so only `processor_name` imports torch, and nothing here imports Ray.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tacl.core import torch

_NVIDIA_SMI_TIMEOUT_SECONDS = 20


def has_gpu() -> bool:
    """Return whether `nvidia-smi` lists a GPU, and CUDA_VISIBLE_DEVICES does not hide all of them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    try:
        listing = subprocess.run(
            ["nvidia-smi", "-L"], capture_output=True, text=True, timeout=_NVIDIA_SMI_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return "GPU " in listing.stdout


def processor_name(device: str) -> str:
    """Return the model of the GPU, or that of the CPU with its vector instructions."""
    if device == "cuda":
        return torch.cuda.get_device_name()
    return f"{torch.cpu.get_capabilities().get('cpu_name', 'a CPU')} ({torch.backends.cpu.get_cpu_capability()})"


def cluster_address() -> str | None:
    """Return the address of this machine's cluster: RAY_ADDRESS, "auto" on a head that `ray up` made, or else None."""
    if address := os.environ.get("RAY_ADDRESS"):
        return None if address == "local" else address
    launcher_config = Path.home() / "ray_bootstrap_config.yaml"
    return "auto" if launcher_config.is_file() and "provider" in launcher_config.read_text() else None


def caller_has_ray() -> bool:
    """Return whether this process is connected to Ray, as when a user's program has called `ray.init`."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def caller_has_cluster() -> bool:
    """Return whether this process is connected to a Ray with more than one node."""
    return caller_has_ray() and len(sys.modules["ray"].nodes()) > 1
