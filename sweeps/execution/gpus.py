"""Checks that a worker can use its GPU, and turns a GPU's errors into failures of the worker."""

import re
import socket
import traceback
import warnings
from contextlib import suppress

from sweeps.execution.worker_failures import WorkerFailure, WorkerUnusable
from sweeps.store import origin_of
from tacl.core import torch
from tacl.core.device_errors import is_gpu_error, is_out_of_gpu_memory

_GPU_BUSY = "busy or unavailable"


def usable_device(node_id: str) -> str:
    """Return "cuda", after trying the GPU that this process has been given on the node `node_id`.

    Raises:
        WorkerUnusable: If torch can't use the GPU. Falling back to the CPU would take hours at a GPU's price.
    """
    with warnings.catch_warnings(record=True) as caught:  # torch names some faults of NVIDIA's driver only in warnings.
        try:
            torch.ones(1, device="cuda").add(1).item()  # A build with no kernels for this GPU fails only when one runs.
        except (RuntimeError, AssertionError) as error:
            if _GPU_BUSY in str(error):
                cause = f"The GPU allows one process at a time, and is in use. Set resources.gpu=1.\n{error}"
                raise WorkerUnusable(WorkerFailure(cause, "GPU busy", needs_more_gpu=True)) from None
            if is_out_of_gpu_memory(error):
                raise
            raise WorkerUnusable(_unusable_gpu(error, caught, node_id)) from None
    return "cuda"


def as_worker_failure(error: BaseException) -> WorkerFailure | None:
    """Return the worker failure that a GPU's error amounts to, or None if the error is the learner's own.

    A GPU's error ends the worker, because the process's CUDA context may be unusable after it.
    """
    trace = "".join(traceback.format_exception(error)).rstrip()
    if is_out_of_gpu_memory(error):
        hint = "Raise resources.gpu, so that fewer runs share a GPU, or lower the batch size"
        return WorkerFailure(f"The GPU ran out of memory. {hint}.\n{trace}", "GPU memory", needs_more_gpu=True)
    if is_gpu_error(error):
        summary = str(error).strip().partition("\n")[0]
        return WorkerFailure(f"{summary}\n{trace}".lstrip(), origin_of(error))
    return None


def _unusable_gpu(error: BaseException, caught: list[warnings.WarningMessage], node_id: str) -> WorkerFailure:
    """Return the failure that excludes this node, with torch's error and warnings on one line."""
    messages = [str(error)] + [str(warning.message) for warning in caught]
    reason = " ".join(" ".join(messages).split())
    build = f"torch {torch.__version__} (CUDA {torch.version.cuda})"
    cause = f"{build} can't use the GPU of {socket.gethostname()}. {_remedy()} {reason}"
    return WorkerFailure(cause, "GPU unusable", unusable_node=node_id)


def _remedy() -> str:
    """Return what to do about a GPU that torch can't use, which may be older than any that this build supports."""
    with suppress(RuntimeError, AssertionError, ValueError):  # If CUDA does not even start, the driver is at fault.
        major, minor = torch.cuda.get_device_capability()
        oldest = min(int(re.sub(r"\D", "", architecture)) for architecture in torch.cuda.get_arch_list())
        if 10 * major + minor < oldest:
            return (
                f"Its {torch.cuda.get_device_name()} has compute capability {major}.{minor}, and this build needs "
                f"{oldest / 10}. Install the cu126 build of the same torch there, as docs/cluster.md describes."
            )
    return "Check its NVIDIA driver."
