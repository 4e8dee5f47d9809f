"""Why a worker is lost, in words: from what it said, what Ray saw, and the last stack in its log."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweeps.execution.heartbeat import Sign

_DUMP = re.compile(r"^(?:Fatal Python error: (.*)|Timeout \(.*)$", re.MULTILINE)
_MOST_FRAMES, _LOG_BYTES, _SECONDS_FOR_A_LOG = 8, 100_000, 15


@dataclass(frozen=True)
class WorkerFailure:
    """The first line of `cause` can stand alone."""

    cause: str
    origin: str  # what failures of the same kind share
    needs_more_gpu: bool = False
    unusable_node: str | None = None


@contextmanager
def every_loss_is_a_dead_worker() -> Iterator[None]:
    """Tune knows two kinds of error, and ends the sweep on any other, such as a kill by Ray's memory monitor."""
    usual = RayActorManager._actor_task_failed

    def task_failed(manager: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=f"{type(exception).__name__}: {exception}")
        usual(manager, tracked_actor_task, exception)

    with mock.patch.object(RayActorManager, "_actor_task_failed", task_failed):
        yield


def explained(error: BaseException | str, sign: Sign | None) -> WorkerFailure:
    if isinstance(error, RayTaskError) and isinstance(error.cause, WorkerUnusable):
        return error.cause.failure
    text = re.sub(r"\x1b\[\d+m", "", str(error)).strip()
    rays_reason = " ".join(text.rpartition("\n\t")[2].partition("\n")[2].split()) if "\n\t" in text else text
    where = f"On {sign.host}, " if sign else ""
    if re.search("OutOfMemoryError|running low on memory", text):
        mend = "Raise resources.cpu, so that fewer seeds share a node"
        return WorkerFailure(
            f"Its node ran out of memory. {mend}.\n{where}Ray says: {' '.join(rays_reason.split())[:400]}", "memory"
        )
    crash, frames = last_stack(sign) if sign else (None, "")
    if crash:
        return WorkerFailure(f"It crashed: {crash}.\n{frames}", f"{crash} {frames.rpartition(chr(10))[2]}")
    return WorkerFailure(f"Ray has lost it.\n{where}Ray says: {rays_reason[-2000:]}", "lost")


class WorkerUnusable(Exception):
    """Ends a worker that can't go on, through no fault of the config's."""

    def __init__(self, failure: WorkerFailure) -> None:
        super().__init__(failure)
        self.failure = failure


def last_stack(sign: Sign) -> tuple[str | None, str]:
    """The fatal error, if there was one, and the seed's innermost frames, in the order of a traceback."""

    def tail(path: str) -> str:  # sent whole, so that its worker imports nothing of ours
        with Path(path).open("rb") as file:
            file.seek(max(0, Path(path).stat().st_size - _LOG_BYTES))
            return file.read().decode(errors="replace")

    there = ray.remote(tail).options(
        num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(sign.node_id, False)
    )
    try:
        log = str(ray.get(there.remote(sign.log), timeout=_SECONDS_FOR_A_LOG))
    except RayError:  # the node has gone too
        return None, ""
    if not (dumps := list(_DUMP.finditer(log))):
        return None, ""
    stack = next((thread for thread in log[dumps[-1].end() :].split("\n\n") if "trainable.py" in thread), "")
    frames = (line for line in stack.splitlines() if line.startswith("  File "))
    innermost = list(takewhile(lambda frame: "trainable.py" not in frame, frames))[:_MOST_FRAMES]
    return dumps[-1].group(1), "\n".join(reversed(innermost))
