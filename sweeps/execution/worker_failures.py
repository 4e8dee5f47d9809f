"""Explains why a worker was lost, from the error that it raised, what Ray reports, and the last stack in its log."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import ray
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweeps.execution.heartbeat import WorkerLocation

# The first line that `faulthandler` writes, after a crash or when its timer runs out.
_STACK_DUMP_HEADER = re.compile(r"^(?:Fatal Python error: (.*)|Timeout \(.*)$", re.MULTILINE)
# Tune keeps only the text of a kill by Ray's memory monitor. These are the name of Ray's exception, and its words.
_RAY_OUT_OF_MEMORY = re.compile("OutOfMemoryError|running low on memory")
_COLOR_CODE = re.compile(r"\x1b\[\d+m")
_EXECUTOR_FILE = "run_executor.py"  # In a stack, the frames that are called from this file are the run's own.

_MAX_FRAMES = 8
_MAX_OUT_OF_MEMORY_CHARACTERS = 400
_MAX_REASON_CHARACTERS = 2000
_LOG_TAIL_BYTES = 100_000
_LOG_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class WorkerFailure:
    """The loss of a worker, and what to do about it.

    Attributes:
        cause: The message for the user. Its first line makes sense alone.
        origin: What failures of the same kind share, whatever their details.
        needs_more_gpu: Whether the run's next attempt should get a larger share of a GPU.
        unusable_node: The id of a node to exclude, if no run can work there.
    """

    cause: str
    origin: str
    needs_more_gpu: bool = False
    unusable_node: str | None = None


class WorkerUnusable(Exception):
    """Raised on a worker that can't continue, through no fault of the config. Tune then ends that worker."""

    def __init__(self, failure: WorkerFailure) -> None:
        super().__init__(failure)
        self.failure = failure


class RunProcessDied(Exception):
    """Raised on a worker when the process that computes its run has ended with no result. The text says how."""


class StackDump(NamedTuple):
    """A run's innermost frames, in the order of a traceback, and the fatal error if a crash caused the dump."""

    frames: str = ""
    fatal_error: str | None = None


@contextmanager
def unknown_errors_as_worker_failures() -> Iterator[None]:
    """Patch Tune to treat any error of a trial as a worker failure, unless the trial itself raised it.

    Tune knows two kinds of error, and ends the sweep on any other, such as a kill by Ray's memory monitor.
    """
    original = RayActorManager._actor_task_failed

    def task_failed(manager: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=f"{type(exception).__name__}: {exception}")
        original(manager, tracked_actor_task, exception)

    with mock.patch.object(RayActorManager, "_actor_task_failed", task_failed):
        yield


def diagnose(error: BaseException | str, worker: WorkerLocation | None) -> WorkerFailure:
    """Return why a worker was lost.

    Args:
        error: The trial's error, or its text if Tune has kept only that.
        worker: Where the run was, or None if it had not started.
    """
    if isinstance(error, RayTaskError) and isinstance(error.cause, WorkerUnusable):
        return error.cause.failure

    text = _COLOR_CODE.sub("", str(error)).strip()
    reason = _without_actor_details(text)
    ray_says = f"On {worker.host}, Ray says" if worker else "Ray says"
    if _RAY_OUT_OF_MEMORY.search(text):
        hint = "Raise resources.cpu, so that fewer runs share a node"
        summary = _on_one_line(reason)[:_MAX_OUT_OF_MEMORY_CHARACTERS]
        return WorkerFailure(f"Its node ran out of memory. {hint}.\n{ray_says}: {summary}", "memory")

    dump = read_stack_dump(worker) if worker else StackDump()
    if dump.fatal_error:
        innermost_frame = dump.frames.rpartition("\n")[2]
        return WorkerFailure(f"It crashed: {dump.fatal_error}.\n{dump.frames}", f"{dump.fatal_error} {innermost_frame}")
    if isinstance(error, RayTaskError) and isinstance(error.cause, RunProcessDied):
        return WorkerFailure(str(error.cause), "lost")
    return WorkerFailure(f"Ray lost contact with it.\n{ray_says}: {reason[-_MAX_REASON_CHARACTERS:]}", "lost")


def read_stack_dump(worker: WorkerLocation) -> StackDump:
    """Return the last stack dump of a worker or its run. It is empty if there is none, or if the node is gone."""
    return last_stack_dump(_read_tails(worker, [worker.log_path, worker.output_path]).decode(errors="replace"))


def read_last_output(worker: WorkerLocation) -> bytes:
    """Return the end of what a lost worker's run has printed since its last report, unless the node is gone."""
    return _read_tails(worker, [worker.output_path])


def _read_tails(worker: WorkerLocation, paths: list[str]) -> bytes:
    """Return the ends of some files on a worker's node, one after the other."""

    def read_tails() -> bytes:  # A nested function is pickled by value, so its task imports nothing of ours.
        tails = []
        for path in map(Path, paths):
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _LOG_TAIL_BYTES))
                tails.append(file.read())
        return b"\n\n".join(tails)

    on_its_node = NodeAffinitySchedulingStrategy(worker.node_id, soft=False)
    task = ray.remote(read_tails).options(num_cpus=0, scheduling_strategy=on_its_node)
    try:
        return bytes(ray.get(task.remote(), timeout=_LOG_TIMEOUT_SECONDS))
    except RayError:
        return b""


def last_stack_dump(log: str) -> StackDump:
    """Return the last dump that `faulthandler` has written to `log`, cut down to the run's own frames."""
    headers = list(_STACK_DUMP_HEADER.finditer(log))
    if not headers:
        return StackDump()
    threads = log[headers[-1].end() :].split("\n\n")
    run_thread = next((thread for thread in threads if _EXECUTOR_FILE in thread), "")
    frames = [line for line in run_thread.splitlines() if line.startswith("  File ")]  # The innermost comes first.
    own_frames = list(takewhile(lambda frame: _EXECUTOR_FILE not in frame, frames))
    return StackDump("\n".join(reversed(own_frames[:_MAX_FRAMES])), headers[-1].group(1))


def _without_actor_details(text: str) -> str:
    """Return the reason in Ray's message about a dead actor, which follows tab-indented lines of ids and addresses."""
    if "\n\t" not in text:
        return text
    from_last_detail = text.rpartition("\n\t")[2]
    return _on_one_line(from_last_detail.partition("\n")[2])


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
