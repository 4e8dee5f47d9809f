"""Tells the errors of a GPU, and a lack of memory, from the errors of a network or a learner.

torch raises most of them as a plain RuntimeError, so they have to be recognised by the libraries' own text.
"""

import re

from tacl.core.lazy import torch

# cuDNN can't "find an engine" when none of its algorithms has room for its workspace.
_GPU_MEMORY = re.compile(
    r"(CUDA|HIP)\b.*out of memory|_ALLOC_FAILED|_ALLOCATION_FAILED|unable to find an engine"
    r"|Unable to find a valid cuDNN algorithm"
)
_GPU_FAULT = re.compile(r"CUDA error|(CUBLAS|CUDNN|CUSOLVER)_STATUS|CUFFT_INTERNAL_ERROR")
_HOST_MEMORY = "can't allocate memory"


def is_out_of_gpu_memory(error: BaseException) -> bool:
    """Return whether torch or one of NVIDIA's libraries has found the GPU full."""
    return isinstance(error, RuntimeError) and bool(_GPU_MEMORY.search(str(error)))


def is_gpu_error(error: BaseException) -> bool:
    """Return whether an error comes from the GPU or one of NVIDIA's libraries. A full GPU is one such error."""
    if not isinstance(error, RuntimeError):
        return False
    if is_out_of_gpu_memory(error) or _GPU_FAULT.search(str(error)):
        return True
    return isinstance(error, torch.AcceleratorError)


def is_device_error(error: BaseException) -> bool:
    """Return whether the machine is at fault: its GPU has failed, or there is too little memory of either kind."""
    return is_gpu_error(error) or isinstance(error, torch.OutOfMemoryError) or _HOST_MEMORY in str(error)
