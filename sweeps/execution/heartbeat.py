"""Heartbeats, by which the driver tells a slow run from one that hangs.

A worker that hangs can't be asked how it is, and may hold the GIL. So each run writes heartbeats to a key-value store
(`HeartbeatSender`), and the driver measures how long the latest one has stayed the same (`HeartbeatMonitor`). Each
heartbeat says how long a silence may follow it, since only the worker knows how long its steps take.
"""

import faulthandler
import os
import pickle
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import ray
from ray._private.worker import global_worker
from ray.experimental import internal_kv

Clock = Callable[[], float]  # Returns seconds, like `time.monotonic`.

_SECONDS_BETWEEN_HEARTBEATS = 1.0
_SECONDS_BEFORE_WARNING = 60.0
_COLD_START_SECONDS = 60.0
_COLD_START_STEPS = 2  # The first step has no context batch, so the second is the one that compiles.
_SLOWEST_STEP_FACTOR = 10  # A silence may last this many times the run's slowest step.
_STACK_DUMP_SHARE = 0.9  # Of the time until the warning, so that the stack is in the log when the driver looks.
_MAX_SILENCE_PER_POLL = 3.0  # Seconds. A longer gap between two polls means that the driver was held up.


class HeartbeatSink(Protocol):
    """Where a run writes its heartbeats."""

    def put(self, key: str, value: bytes) -> None: ...


class KeyValueStore(HeartbeatSink, Protocol):
    """A store that the driver and all workers can reach."""

    def get(self, key: str) -> bytes | None: ...

    def delete(self, key: str) -> None: ...


class RayKeyValueStore:
    """The key-value store of the connected Ray cluster."""

    _NAMESPACE = b"tacl-sweeps"

    def get(self, key: str) -> bytes | None:
        value: bytes | None = internal_kv._internal_kv_get(key, namespace=self._NAMESPACE)
        return value

    def put(self, key: str, value: bytes) -> None:
        internal_kv._internal_kv_put(key, value, namespace=self._NAMESPACE)

    def delete(self, key: str) -> None:
        internal_kv._internal_kv_del(key, namespace=self._NAMESPACE)


class StackDumpTimer:
    """Writes this process's stack to stderr when its time runs out, even while the GIL is held."""

    def restart(self, seconds: float) -> None:
        faulthandler.dump_traceback_later(seconds, file=2)

    def cancel(self) -> None:
        faulthandler.cancel_dump_traceback_later()


@dataclass(frozen=True)
class WorkerLocation:
    """Where a worker runs.

    Attributes:
        host: The name of its host.
        node_id: Ray's id of that node.
        log_path: The file there that its stderr goes to between the slices of its runs.
        output_path: The file there with what its present run has printed since its last report.
    """

    host: str
    node_id: str
    log_path: str
    output_path: str = ""

    @classmethod
    def of_this_process(cls) -> "WorkerLocation":
        log_path = os.path.realpath(global_worker.get_err_file_path())
        context, node = ray.get_runtime_context(), global_worker.node
        assert node
        output_path = f"{node.get_logs_dir_path()}/run-output-{context.get_worker_id()}.txt"
        return cls(socket.gethostname(), context.get_node_id(), log_path, output_path)


@dataclass(frozen=True)
class Heartbeat:
    """One message from a run that is alive.

    Attributes:
        number: Counts up, so that each heartbeat differs from the one before.
        warn_after: The seconds of silence after which the user is warned.
        kill_after: The seconds of silence after which the run has stalled, and its worker is killed.
        worker: Where the run is.
    """

    number: int
    warn_after: float
    kill_after: float
    worker: WorkerLocation


class HeartbeatSender:
    """Sends the heartbeats of one run from its worker, starting with one as soon as it is made.

    Args:
        key: Where in the store the heartbeats go.
        stall_seconds: The silence that is always allowed. A cold start or slow steps extend it.
        worker: Where this process runs.
        store: The store that the driver reads.
        stack_dump: Is restarted with each heartbeat, so that a run that goes silent leaves its stack in the log.
        clock: Times the steps.
    """

    def __init__(
        self,
        key: str,
        stall_seconds: float,
        worker: WorkerLocation,
        store: HeartbeatSink,
        stack_dump: StackDumpTimer,
        clock: Clock = time.monotonic,
    ) -> None:
        self._key = key
        self._stall_seconds = stall_seconds
        self._worker = worker
        self._store = store
        self._stack_dump = stack_dump
        self._clock = clock
        self._sent_count = 0
        self._slowest_step = 0.0
        self._last_beat_at = clock()
        self._send(kill_after=max(stall_seconds, _COLD_START_SECONDS))

    def beat(self, steps_done: int) -> None:
        """Note that a step or an evaluation pass has ended, and send a heartbeat if one is due.

        Args:
            steps_done: The steps that this worker has computed of the run, without those of a checkpoint.
        """
        now = self._clock()
        if steps_done:  # Building the learner is not a step.
            self._slowest_step = max(self._slowest_step, now - self._last_beat_at)
        self._last_beat_at = now

        kill_after = max(self._stall_seconds, _SLOWEST_STEP_FACTOR * self._slowest_step)
        if steps_done < _COLD_START_STEPS:
            kill_after = max(kill_after, _COLD_START_SECONDS)

        # A step can take less time than a write to the store, so most calls send nothing. The limit and the time that
        # the driver knows are both kept right to within a tenth of the limit.
        tolerance = kill_after / 10
        limit_has_changed = abs(kill_after - self._sent_kill_after) > tolerance
        if limit_has_changed or now - self._sent_at >= min(_SECONDS_BETWEEN_HEARTBEATS, tolerance):
            self._send(kill_after)

    def stop(self) -> None:
        """Cancel the stack dump, because the run has ended."""
        self._stack_dump.cancel()

    def _send(self, kill_after: float) -> None:
        self._sent_count += 1
        self._sent_kill_after = kill_after
        self._sent_at = self._clock()
        # The warning comes halfway to the limit, or after a minute if that is sooner and the steps are fast enough.
        usual_warn_after = min(kill_after / 2, _SECONDS_BEFORE_WARNING)
        warn_after = max(usual_warn_after, _SLOWEST_STEP_FACTOR / 2 * self._slowest_step)
        self._store.put(self._key, pickle.dumps(Heartbeat(self._sent_count, warn_after, kill_after, self._worker)))
        self._stack_dump.restart(_STACK_DUMP_SHARE * warn_after)


class HeartbeatMonitor:
    """Follows the heartbeats of one run on the driver. It uses the driver's clock alone, as the nodes' may differ.

    Attributes:
        latest: The latest heartbeat at the last `poll`, or None if the run had not started.
        silent_seconds: For how long that heartbeat had been the latest.
    """

    def __init__(self, key: str, store: KeyValueStore, clock: Clock = time.monotonic) -> None:
        self._key = key
        self._store = store
        self._clock = clock
        self._polled_at = clock()
        self.latest: Heartbeat | None = None
        self.silent_seconds = 0.0

    def poll(self) -> None:
        """Read the latest heartbeat, and update `silent_seconds`.

        Time in which the driver was held up hardly counts: a run pauses between two reports until the driver asks it
        to continue, so that silence is not its fault.
        """
        stored = self._store.get(self._key)
        now = self._clock()
        heartbeat = pickle.loads(stored) if stored else None
        if heartbeat and heartbeat == self.latest:
            self.silent_seconds += min(now - self._polled_at, _MAX_SILENCE_PER_POLL)
        else:
            self.silent_seconds = 0.0
        self.latest = heartbeat
        self._polled_at = now

    def close(self) -> None:
        """Remove the run's heartbeat from the store."""
        self._store.delete(self._key)
