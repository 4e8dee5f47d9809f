"""Process-wide settings for a process that only trains. Importing tacl as a library applies none of them."""

import ctypes
import platform
from typing import Literal

from tacl.core.lazy import torch

Precision = Literal["float32", "tf32"]

# The parameter numbers of `mallopt`, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3

_MIB = 1 << 20


def reuse_large_allocations() -> None:
    """Make glibc's allocator keep freed memory for reuse. With another C library, do nothing.

    By default it gets new pages from the kernel for each large tensor, and the page faults can cost more than the step.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)  # the most that glibc accepts
        libc.mallopt(_M_TRIM_THRESHOLD, 1024 * _MIB)


def set_precision(precision: Precision) -> None:
    """Set the precision of matrix products and convolutions on a GPU.

    torch's own default is mixed: float32 for products and TF32 for convolutions.
    """
    allow_tf32 = precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = allow_tf32
    torch.backends.cudnn.allow_tf32 = allow_tf32


def prepare_process(threads: int, precision: Precision) -> None:
    """Apply all the process-wide settings that affect a run's score and speed."""
    torch.set_num_threads(threads)
    set_precision(precision)
    torch.backends.cudnn.deterministic = True  # Some of its convolutions otherwise add in an order that varies.
    reuse_large_allocations()
