"""Computes one run in slices of a few seconds, in the process that it is called in."""

import contextlib
import socket
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

from sweeps.execution import gpus
from sweeps.execution.captured_output import CapturedOutput, show_info_logs
from sweeps.execution.heartbeat import HeartbeatSender, HeartbeatSink, RayKeyValueStore, StackDumpTimer, WorkerLocation
from sweeps.execution.messages import RunOutput, RunRequest, WorkerConfig
from sweeps.execution.opened_files import OpenedFiles
from sweeps.execution.worker_failures import WorkerUnusable
from sweeps.host.machine import processor_name
from sweeps.store import RunRecord, origin_of
from tacl.benchmarks.base import Arrays
from tacl.core import InputError, prepare_process
from tacl.experiment import Result, Run

_SECONDS_PER_REPORT = 5.0


class RayWorker:
    """All that a run needs from the Ray worker that it was given to.

    A process that is forked from the worker must not call Ray. There this object works once all the data has been
    fetched, and `heartbeat_store` has been replaced.

    Attributes:
        name: The host and its GPUs, as a record's `node`.
        has_gpu: Whether Ray has given the worker a GPU.
        device: The torch device. It is "cpu" until `select_device` has found a GPU that works.
        heartbeat_store: Where heartbeats go.
        output: Where what its runs print goes.
    """

    def __init__(self) -> None:
        self.name = socket.gethostname() + "".join(f", GPU {gpu}" for gpu in ray.get_gpu_ids())
        self.has_gpu = bool(ray.get_gpu_ids())
        self.device = "cpu"
        self.heartbeat_store: HeartbeatSink = RayKeyValueStore()
        self._location = WorkerLocation.of_this_process()
        self.output = CapturedOutput(self._location.output_path)
        self._fetched: dict[Any, Arrays] = {}

    def fetch(self, reference: Any) -> Arrays:
        """Return arrays from Ray's object store. They are not copied, and all the node's workers share them."""
        if reference not in self._fetched:
            self._fetched[reference] = ray.get(reference)
        return self._fetched[reference]

    def start_heartbeats(self, key: str, stall_seconds: float) -> HeartbeatSender:
        return HeartbeatSender(key, stall_seconds, self._location, self.heartbeat_store, StackDumpTimer())

    def select_device(self) -> None:
        """Switch to the GPU if this worker has one, or raise WorkerUnusable if that does not work."""
        if self.has_gpu and self.device == "cpu":
            self.device = gpus.usable_device(self._location.node_id)


class RunExecutor:
    """Computes one run in slices, with heartbeats and checkpoints, and turns its result or its error into a record.

    Args:
        request: The run.
        heartbeat_key: Where its heartbeats go.
        config: What all runs share.
        worker: The worker that it was given to.
        opened_files: Watches what user code reads, if there is any.
    """

    def __init__(
        self,
        request: RunRequest,
        heartbeat_key: str,
        config: WorkerConfig,
        worker: RayWorker,
        opened_files: OpenedFiles | None = None,
    ) -> None:
        self._opened_files = opened_files
        self._request = request
        self._heartbeat_key = heartbeat_key
        self._config = config
        self._worker = worker
        self._run: Run | None = None
        self._heartbeats: HeartbeatSender | None = None
        self._environment = request.environment
        self._resumed_at_step = 0
        self._has_checkpoint = False
        self._start_time = time.time()  # Unlike `_started_at`, it compares with the dates of files.
        self._started_at = time.monotonic()
        self._checkpointed_at = self._started_at
        self._cpu_seconds_at_start = time.process_time()

    def step(self) -> dict[str, Any]:
        """Compute the next slice, and return a report for Tune.

        The last report has `done` and the `output`. Each earlier one has the `progress`, from 0 to 1, and a
        `checkpoint_error`, which may be None. Any report may have `warnings`.

        An error of the learner ends the run as failed. An error of the GPU or of Ray is raised instead, so that the run
        is repeated on another worker.
        """
        with self._worker.output.capturing():
            return self._step()

    def _step(self) -> dict[str, Any]:
        try:
            run = self._run or self._start()
            run.advance(min(_SECONDS_PER_REPORT, self._config.snapshot_seconds))
            if run.finished:
                return {"done": True, "output": self._finish(run), "warnings": _new_warnings(run)}
            error_text = self._checkpoint_if_due(run)
            progress = run.steps_done / run.all_steps
            return {"progress": progress, "checkpoint_error": error_text, "warnings": _new_warnings(run)}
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
        prepare_process(self._config.threads, self._config.precision)
        self._worker.select_device()
        if experiment.user_components:  # Such a run has a process of its own.
            show_info_logs()
        self._run = Run(experiment, data, self._worker.device, self._request.job.is_test, self._beat)
        self._resume_from_checkpoint(self._run)
        return self._run

    def _resume_from_checkpoint(self, run: Run) -> None:
        """Restore the first checkpoint that exists and is still valid, if there is one."""
        for name in self._request.checkpoint_names:
            if checkpoint := self._config.checkpoints.read(name):
                self._has_checkpoint = True
                with contextlib.suppress(InputError):
                    self._environment = run.restore(checkpoint)
                    self._resumed_at_step = run.steps_done
                    return

    def _input_files(self) -> list[Path]:
        if not self._opened_files:
            return []
        return self._opened_files.inputs(self._request.experiment.benchmark.folder, since=self._start_time)

    def _beat(self) -> None:
        assert self._heartbeats
        steps_done = self._run.steps_done - self._resumed_at_step if self._run else 0
        self._heartbeats.beat(steps_done)

    def _checkpoint_if_due(self, run: Run) -> str | None:
        """Write a checkpoint if one is due and the learner supports it. Return a message only if the write fails."""
        if time.monotonic() - self._checkpointed_at < self._config.snapshot_seconds:
            return None
        checkpoint = run.checkpoint(self._environment, self._input_files())
        if not checkpoint:
            self._checkpointed_at = time.monotonic()  # Finding that out can take as long as writing one.
            return None
        error = self._config.checkpoints.write(self._request.checkpoint_names[0], checkpoint)
        self._checkpointed_at = time.monotonic()
        self._has_checkpoint = True
        return f"{socket.gethostname()} can't write checkpoints: {error}" if error else None

    def _finish(self, run: Run) -> RunOutput:
        result = run.result()
        record = self._end(result)
        saved_learner = None
        if self._request.job.is_test and result.status == "ok":
            saved_learner = run.saved_learner(self._config.raw_form)
        return RunOutput(record, saved_learner, self._has_checkpoint, self._input_files())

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


def _new_warnings(run: Run) -> list[str]:
    """Return the distinct warnings of a run since the last call."""
    warnings = list(dict.fromkeys(run.warnings))
    run.warnings.clear()
    return warnings


def _was_raised_by_ray(system_exit: SystemExit) -> bool:
    """Return whether an exit comes from Ray's SIGTERM handler, as when a spot node is reclaimed, and not the learner.

    That handler raises SystemExit in whichever frame is running.
    """
    return any(frame.name == "sigterm_handler" for frame in traceback.extract_tb(system_exit.__traceback__))
