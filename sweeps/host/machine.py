"""What kind of machine this is, found out without importing torch or Ray."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tacl.core import torch


def has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    try:
        return "GPU " in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False


def processor_name(device: str) -> str:
    """Return the model of the GPU, or that of the CPU with its vector instructions. This one imports torch."""
    if device == "cuda":
        return torch.cuda.get_device_name()
    return f"{torch.cpu.get_capabilities().get('cpu_name', 'a CPU')} ({torch.backends.cpu.get_cpu_capability()})"


def cluster_address() -> str | None:
    """The cluster that this machine belongs to: the one in RAY_ADDRESS, or the one that `ray up` made it head of."""
    if address := os.environ.get("RAY_ADDRESS"):
        return None if address == "local" else address
    launched = Path.home() / "ray_bootstrap_config.yaml"
    return "auto" if launched.is_file() and "provider" in launched.read_text() else None


def caller_has_ray() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def caller_has_cluster() -> bool:
    return caller_has_ray() and len(sys.modules["ray"].nodes()) > 1
