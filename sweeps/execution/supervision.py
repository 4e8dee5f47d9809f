"""Looks for the faults that raise nothing: a seed that hangs, and workers that never come."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ray

from sweeps.execution import worker_failures
from sweeps.execution.autoscaler import Complaints
from sweeps.execution.capacity import Capacity
from sweeps.execution.heartbeat import Watch
from sweeps.execution.trainable import RunRequest
from sweeps.store import FaultLog
from tacl.core import duration

_SECONDS_BETWEEN_LOOKS_AT_THE_AUTOSCALER, _SECONDS_OF_WAITING = 10, 60
_SECONDS_FOR_A_USABLE_NODE, _NODES_TO_TRY = 600, 3


class NoUsableNode(OSError):
    """Ends the invocation, as the seeds would wait for ever."""


@dataclass
class Attempt:
    """A seed that has been handed to Tune. `stall` says why it was ended, if it was."""

    request: RunRequest
    watch: Watch
    progress: float = 0.0
    is_named: bool = False  # as silent
    stall: str | None = None


class Supervisor:
    def __init__(self, capacity: Capacity, faults: FaultLog) -> None:
        self.capacity, self.faults = capacity, faults
        self._complaints = Complaints() if capacity.has_autoscaler else None
        self._last_look = self._last_busy = self._last_usable = time.monotonic()

    def look(self, attempts: Mapping[str, Attempt], trials: list[Any], slots: int) -> None:
        running = [trial for trial in trials if trial.status == "RUNNING" and trial.trial_id in attempts]
        for trial in running:
            self._listen_to(attempts[trial.trial_id], trial)
        now = time.monotonic()
        self._last_busy = now if running else self._last_busy
        self._last_usable = now if slots or not self.capacity.excluded_nodes else self._last_usable
        may_get_one = self.capacity.has_autoscaler and len(self.capacity.excluded_nodes) < _NODES_TO_TRY
        if now - self._last_usable > _SECONDS_FOR_A_USABLE_NODE * may_get_one:
            mend = "Mend the driver and run the same command again, or run on CPUs with --set resources.gpu=0."
            self.faults.report(ended := "the sweep has ended, as torch can use the GPU of no node.")
            raise NoUsableNode(f"{ended} {mend}")
        if now - self._last_busy >= _SECONDS_OF_WAITING:
            self.faults.report(self._what_it_waits_for(slots), kind=f"waiting since {self._last_busy}")
        if self._complaints and now - self._last_look >= _SECONDS_BETWEEN_LOOKS_AT_THE_AUTOSCALER:
            self._last_look = now
            for text, kind in self._complaints.new():
                self.faults.report(text, kind)

    def _listen_to(self, attempt: Attempt, trial: Any) -> None:
        silence, sign, name = attempt.watch.silence(), attempt.watch.sign, attempt.request.name
        if not sign or attempt.stall or silence < sign.silent_after:
            return
        if silence >= sign.patience:
            attempt.stall = (
                "It stalled, and was ended. If one step can take that long, raise stall_seconds.\n"
                f"On {sign.host} it was silent for {duration(silence)}, in\n{worker_failures.last_stack(sign)[1]}"
            )
            ray.kill(trial.temporary_state.ray_actor)
        elif not attempt.is_named:
            attempt.is_named = True
            self.faults.report(
                f"{name} has been silent for {duration(silence)} on {sign.host}, and will be ended after "
                f"{duration(sign.patience)}. It is in\n{worker_failures.last_stack(sign)[1]}"
            )

    def _what_it_waits_for(self, slots: int) -> str:
        needed = self.capacity.needed
        if slots:
            reason = "The nodes that could offer one are busy with other work, or slow to start it"
        elif self.capacity.has_autoscaler:
            reason = "The autoscaler has been asked for a node, which takes minutes to set up"
        else:
            reason = "The nodes that could offer one have left the cluster, and it has no autoscaler"
        wanted = f"a worker with {needed.cpu:g} CPUs and {needed.gpu:g} GPUs"
        return f"no seed has run for {duration(_SECONDS_OF_WAITING)}: the sweep waits for {wanted}. {reason}."
