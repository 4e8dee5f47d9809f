"""The worker's side of a sweep: computes each run as a Tune trial, in slices of a few seconds.

A worker serves one trial after another, so it imports torch only once. `RunTrainable` is what Tune calls, `RunExecutor`
computes one run, and `RayWorker` is all that the executor needs from Ray.
"""

import contextlib
import socket
import time
import traceback
from dataclasses import dataclass, replace
from typing import Any

import ray
from ray import tune

from sweeps.execution import gpus
from sweeps.execution.checkpoints import CheckpointStore
from sweeps.execution.heartbeat import HeartbeatSender, RayKeyValueStore, StackDumpTimer, WorkerLocation
from sweeps.execution.worker_failures import WorkerUnusable
from sweeps.host.machine import processor_name
from sweeps.store import Job, RunRecord, origin_of
from tacl.benchmarks.base import Arrays
from tacl.core import InputError, Precision, Values, prepare_process
from tacl.experiment import Experiment, Result, Run

_SECONDS_PER_REPORT = 5.0


@dataclass(frozen=True)
class RunRequest:
    """A run for a worker to compute.

    Attributes:
        job: Which run of the sweep it is.
        name: What messages call it.
        experiment: What to compute.
        checkpoint_names: The checkpoints that it may resume from. It writes to the first.
        environment: The id of the environment that it is computed in.
    """

    job: Job
    name: str
    experiment: Experiment
    checkpoint_names: list[str]
    environment: str


@dataclass(frozen=True)
class WorkerConfig:
    """What all runs of a sweep share.

    Attributes:
        data: For each split, a reference to its arrays in Ray's object store.
        raw_form: How the dataset's raw rows were scaled and encoded, which is saved with a learner.
        checkpoints: Where checkpoints go.
        snapshot_seconds: The time between two checkpoints of a run.
        stall_seconds: How long a run may always go without a heartbeat.
        threads: The number of torch's threads.
        precision: The precision of torch's arithmetic.
    """

    data: dict[str, Any]
    raw_form: Values | None
    checkpoints: CheckpointStore
    snapshot_seconds: float
    stall_seconds: float
    threads: int
    precision: Precision


@dataclass
class RunOutput:
    """What a worker sends back when a run has ended.

    Attributes:
        run: The run's record, or None after `clear`.
        saved_learner: The trained learner as a file, for a successful test run.
        has_checkpoint: Whether the run may have left a checkpoint, which the driver then removes.
    """

    run: RunRecord | None
    saved_learner: bytes | None = None
    has_checkpoint: bool = False

    def clear(self) -> None:
        """Free the contents once they are recorded. Tune keeps every trial's last result until the sweep ends."""
        self.run = None
        self.saved_learner = None


class RayWorker:
    """The Ray worker process that runs are computed in.

    Attributes:
        name: The host and its GPUs, as a record's `node`.
        device: The torch device. It is "cpu" until `select_device` has found a GPU that works.
    """

    def __init__(self) -> None:
        self.name = socket.gethostname() + "".join(f", GPU {gpu}" for gpu in ray.get_gpu_ids())
        self.device = "cpu"

    def fetch(self, reference: Any) -> Arrays:
        """Return arrays from Ray's object store."""
        arrays: Arrays = ray.get(reference)
        return arrays

    def start_heartbeats(self, key: str, stall_seconds: float) -> HeartbeatSender:
        location = WorkerLocation.of_this_process()
        return HeartbeatSender(key, stall_seconds, location, RayKeyValueStore(), StackDumpTimer())

    def select_device(self) -> None:
        """Switch to the GPU if this worker has one, or raise WorkerUnusable if that does not work."""
        if self.device == "cpu":
            self.device = gpus.usable_device()


class RunExecutor:
    """Computes one run in slices, with heartbeats and checkpoints, and turns its result or its error into a record."""

    def __init__(self, request: RunRequest, heartbeat_key: str, config: WorkerConfig, worker: RayWorker) -> None:
        self._request = request
        self._heartbeat_key = heartbeat_key
        self._config = config
        self._worker = worker
        self._run: Run | None = None
        self._heartbeats: HeartbeatSender | None = None
        self._environment = request.environment
        self._resumed_at_step = 0
        self._has_checkpoint = False
        self._started_at = time.monotonic()
        self._checkpointed_at = self._started_at
        self._cpu_seconds_at_start = time.process_time()

    def step(self) -> dict[str, Any]:
        """Compute the next slice, and return a report for Tune.

        The last report has `done` and the `output`. Each earlier one has the `progress`, from 0 to 1, and a
        `checkpoint_error`, which may be None.

        An error of the learner ends the run as failed. An error of the GPU or of Ray is raised instead, so that the run
        is repeated on another worker.
        """
        try:
            run = self._run or self._start()
            run.advance(min(_SECONDS_PER_REPORT, self._config.snapshot_seconds))
            if run.finished:
                return {"done": True, "output": self._finish(run)}
            return {"progress": run.step / run.total_steps, "checkpoint_error": self._checkpoint_if_due(run)}
        except (WorkerUnusable, ray.exceptions.RayError):
            raise
        except (Exception, SystemExit) as error:
            if failure := gpus.as_worker_failure(error):
                raise WorkerUnusable(failure) from None
            if isinstance(error, SystemExit) and _was_raised_by_ray(error):
                raise
            return {"done": True, "output": self._fail(error)}

    def _start(self) -> Run:
        experiment = self._request.experiment
        data = self._worker.fetch(self._config.data[experiment.split])
        # Only after the fetch, since a slow transfer to a new node is no stall.
        self._heartbeats = self._worker.start_heartbeats(self._heartbeat_key, self._config.stall_seconds)
        self._worker.select_device()
        self._run = Run(experiment, data, self._worker.device, self._is_test_run, self._beat)
        self._resume_from_checkpoint(self._run)
        return self._run

    @property
    def _is_test_run(self) -> bool:
        return self._request.job.stage != "search"

    def _resume_from_checkpoint(self, run: Run) -> None:
        """Restore the first checkpoint that exists and is not damaged, if there is one."""
        for name in self._request.checkpoint_names:
            if checkpoint := self._config.checkpoints.read(name):
                self._has_checkpoint = True
                with contextlib.suppress(InputError):
                    self._environment = run.restore(checkpoint)
                    self._resumed_at_step = run.step
                    return

    def _beat(self) -> None:
        assert self._heartbeats
        steps_done = self._run.step - self._resumed_at_step if self._run else 0
        self._heartbeats.beat(steps_done)

    def _checkpoint_if_due(self, run: Run) -> str | None:
        """Write a checkpoint if one is due and the learner has any. Return None, or a message if the write fails."""
        if time.monotonic() - self._checkpointed_at < self._config.snapshot_seconds:
            return None
        checkpoint = run.checkpoint(self._environment)
        if not checkpoint:
            return None
        error = self._config.checkpoints.write(self._request.checkpoint_names[0], checkpoint)
        self._checkpointed_at = time.monotonic()
        self._has_checkpoint = True
        return f"{socket.gethostname()} can't write checkpoints: {error}" if error else None

    def _finish(self, run: Run) -> RunOutput:
        result = run.result()
        record = self._end(result)
        saved_learner = None
        if self._is_test_run and result.status == "ok":
            saved_learner = run.saved_learner(self._config.raw_form)
        return RunOutput(record, saved_learner, self._has_checkpoint)

    def _fail(self, error: BaseException) -> RunOutput:
        # An InputError names its cause and the fix, so a traceback would only bury them.
        message = str(error) if isinstance(error, InputError) else "".join(traceback.format_exception(error))
        record = replace(self._end(None), error=message, failure="exception", failure_origin=origin_of(error))
        return RunOutput(record, has_checkpoint=self._has_checkpoint)

    def _end(self, result: Result | None) -> RunRecord:
        """Stop the heartbeats, let go of the run, and return its record."""
        if self._heartbeats:
            self._heartbeats.stop()
        self._run = None  # It refers back to this object, so its tensors would stay until a garbage collection.
        return RunRecord(
            self._request.job,
            result,
            seconds=round(time.monotonic() - self._started_at, 3),
            cpu_seconds=round(time.process_time() - self._cpu_seconds_at_start, 3),
            finished_at=time.time(),
            node=self._worker.name,
            device=self._worker.device,
            resumed_at_step=self._resumed_at_step,
            environment=self._environment,
            processor=processor_name(self._worker.device) if result else "",
        )


class RunTrainable(tune.Trainable):
    """The Tune trainable of a sweep. A trial's config has its `request`, `heartbeat_key` and `resources`."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        return config.get("resources")

    def setup(self, config: dict[str, Any], worker_config: WorkerConfig) -> None:  # type: ignore[override]
        prepare_process(worker_config.threads, worker_config.precision)
        self._worker_config = worker_config
        self._worker = RayWorker()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Take on the next trial. Returning True lets Tune reuse this worker."""
        self._request: RunRequest = new_config["request"]
        self._heartbeat_key: str = new_config["heartbeat_key"]
        self._executor: RunExecutor | None = None
        return True

    def step(self) -> dict[str, Any]:
        if self._executor is None:  # Made only here, so that the wait for the first step is not timed.
            self._executor = RunExecutor(self._request, self._heartbeat_key, self._worker_config, self._worker)
        return self._executor.step()


def _was_raised_by_ray(system_exit: SystemExit) -> bool:
    """Return whether an exit comes from Ray's SIGTERM handler, as when a spot node is reclaimed, and not the learner.

    That handler raises SystemExit in whichever frame is running.
    """
    return any(frame.name == "sigterm_handler" for frame in traceback.extract_tb(system_exit.__traceback__))
