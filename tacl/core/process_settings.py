"""Settings for a process that does nothing but learn. Importing tacl as a library applies none of them."""

import ctypes
import platform
from typing import Literal

from tacl.core.lazy import torch

Precision = Literal["float32", "tf32"]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_large_allocations() -> None:
    """glibc gives each large tensor fresh pages from the kernel, and faulting them in can cost more than the step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it accepts
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def set_precision(precision: Precision) -> None:
    """Of products and convolutions on a GPU. Left alone, torch takes float32 for the one and TF32 for the other."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"


def prepare_process(threads: int, precision: Precision) -> None:
    """All that a run's score and speed depend on besides its experiment."""
    torch.set_num_threads(threads)
    set_precision(precision)
    reuse_large_allocations()
