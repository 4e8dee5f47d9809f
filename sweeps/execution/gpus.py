"""On a worker: whether torch can use its GPU, and what an error of the GPU's means."""

import re
import socket
import traceback
import warnings

import ray

from sweeps.execution.worker_failures import WorkerFailure, WorkerUnusable
from sweeps.store import origin_of
from tacl.core import torch

_OUT_OF_MEMORY = re.compile(r"(CUDA|HIP)\b.*out of memory|_STATUS_ALLOC_FAILED")
_OF_THE_GPU = re.compile(r"CUDA error|CUBLAS_STATUS|CUDNN_STATUS")


def usable_device() -> str:
    """A seed that has been given a GPU never runs without it, which would take hours at a GPU's price."""
    if not ray.get_gpu_ids():
        return "cpu"
    with warnings.catch_warnings(record=True) as warned:  # torch names some faults of the driver only there
        try:
            torch.ones(1, device="cuda").add(1).item()  # a build with no kernels for this GPU fails only now
        except (RuntimeError, AssertionError) as error:
            if "busy or unavailable" in str(error):
                cause = f"The GPU takes one process at a time, and has another. Set resources.gpu=1.\n{error}"
                raise WorkerUnusable(WorkerFailure(cause, "GPU busy", needs_more_gpu=True)) from None
            if not _is_out_of_memory(error):
                reason = " ".join(" ".join([str(error), *(str(each.message) for each in warned)]).split())
                built = f"torch {torch.__version__} (CUDA {torch.version.cuda})"
                cause = f"{built} can't use the GPU of {socket.gethostname()}. Check its NVIDIA driver. {reason}"
                raise WorkerUnusable(
                    WorkerFailure(cause, "GPU unusable", unusable_node=ray.get_runtime_context().get_node_id())
                ) from None
            raise
    return "cuda"


def death_by(error: BaseException) -> WorkerFailure | None:
    """None for an error that is the learner's own. After the others the process's CUDA context may be beyond use."""
    trace = "".join(traceback.format_exception(error)).rstrip()
    if _is_out_of_memory(error):
        mend = "Raise resources.gpu, so that fewer seeds share a GPU, or lower the batch size"
        return WorkerFailure(f"The GPU ran out of memory. {mend}.\n{trace}", "GPU memory", needs_more_gpu=True)
    if isinstance(error, torch.AcceleratorError) or (
        isinstance(error, RuntimeError) and _OF_THE_GPU.search(str(error))
    ):
        return WorkerFailure("\n".join([*str(error).strip().splitlines()[:1], trace]), origin_of(error))
    return None


def _is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
