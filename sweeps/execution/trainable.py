"""One seed as a Tune trial. A worker serves one after another, so torch is imported once."""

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
from sweeps.execution.heartbeat import Pulse
from sweeps.execution.worker_failures import WorkerUnusable
from sweeps.host.machine import processor_name
from sweeps.store import Job, RunRecord, origin_of
from tacl.core import InputError, Precision, Values, prepare_process
from tacl.experiment import Experiment, Result, Run

_SECONDS_PER_REPORT = 5.0


@dataclass(frozen=True)
class RunRequest:
    job: Job
    name: str  # for messages
    experiment: Experiment
    checkpoint_names: list[str]  # it writes the first, and resumes from any
    environment: str  # the id of the environment that it is computed in


@dataclass(frozen=True)
class WorkerConfig:
    """What all seeds of a sweep share. `data` holds a reference to each split's arrays in Ray's object store."""

    data: dict[str, Any]
    raw_form: Values | None
    checkpoints: CheckpointStore
    snapshot_seconds: float
    stall_seconds: float
    threads: int
    precision: Precision


@dataclass
class RunOutput:
    """A finished seed. Tune keeps every trial's last result, so the driver empties this once it is recorded."""

    run: RunRecord | None
    saved_learner: bytes | None = None
    has_checkpoint: bool = False


class RunTrainable(tune.Trainable):
    """Its config holds the `order`, the `key` for its signs of life, and the `resources` that it asks for."""

    last_snapshot: float

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        return config.get("resources")

    def setup(self, config: dict[str, Any], worker_config: WorkerConfig) -> None:  # type: ignore[override]
        self.worker_config = worker_config
        prepare_process(worker_config.threads, worker_config.precision)
        self.gpus, self.device = ray.get_gpu_ids(), "cpu"
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.request: RunRequest = new_config["request"]
        self.key: str = new_config["key"]
        self.run: Run | None = None
        return True

    def step(self) -> dict[str, Any]:
        try:
            run = self.run or self._start()
            run.advance(min(_SECONDS_PER_REPORT, self.worker_config.snapshot_seconds))
            if run.finished:
                return {"done": True, "output": self._finish(run)}
            return {"progress": run.step / run.total_steps, "snapshot_trouble": self._keep_snapshot(run)}
        except (WorkerUnusable, ray.exceptions.RayError):
            raise  # no fault of the learner's: the seed is retried on another worker
        except (Exception, SystemExit) as error:
            if failure := gpus.death_by(error):
                raise WorkerUnusable(failure) from None
            if isinstance(error, SystemExit) and _was_raised_by_ray(error):
                raise
            reason = str(error) if isinstance(error, InputError) else traceback.format_exc()
            record = replace(self._record(None), error=reason, failure="exception", failure_origin=origin_of(error))
            return {"done": True, "output": RunOutput(record, has_checkpoint=self.has_checkpoint)}

    def _start(self) -> Run:
        self.started = self.last_snapshot = time.monotonic()
        self.cpu_at_start = time.process_time()
        self.resumed_at_step, self.has_checkpoint = 0, False
        self.environment = self.request.environment
        experiment, data = self.request.experiment, ray.get(self.worker_config.data[self.request.experiment.split])
        self.heartbeat = Pulse(self.key, self.worker_config.stall_seconds)
        self.device = gpus.usable_device() if self.device == "cpu" else self.device
        self.run = Run(experiment, data, self.device, self.request.job.stage != "search", self._beat)
        for name in self.request.checkpoint_names:
            if snapshot := self.worker_config.checkpoints.read(name):
                self.has_checkpoint = True
                with contextlib.suppress(InputError):  # a damaged one: start again
                    self.environment = self.run.restore(snapshot)
                    self.resumed_at_step = self.run.step
                    break
        return self.run

    def _beat(self) -> None:
        self.heartbeat.beat(self.run.step - self.resumed_at_step if self.run else 0)

    def _keep_snapshot(self, run: Run) -> str | None:
        """Returns the trouble with it, if there is any."""
        if time.monotonic() - self.last_snapshot < self.worker_config.snapshot_seconds or not (
            snapshot := run.checkpoint(self.environment)
        ):
            return None
        cause = self.worker_config.checkpoints.write(self.request.checkpoint_names[0], snapshot)
        self.last_snapshot, self.has_checkpoint = time.monotonic(), True
        return cause and f"{socket.gethostname()} can't write snapshots: {cause}"

    def _finish(self, run: Run) -> RunOutput:
        result = run.result()
        keep = self.request.job.stage != "search" and result.status == "ok"
        self.run = None
        return RunOutput(
            self._record(result), run.saved_learner(self.worker_config.raw_form) if keep else None, self.has_checkpoint
        )

    def _record(self, result: Result | None) -> RunRecord:
        self.heartbeat.stop()
        seconds = round(time.monotonic() - self.started, 3)
        cpu_seconds = round(time.process_time() - self.cpu_at_start, 3)
        node = socket.gethostname() + "".join(f", GPU {gpu}" for gpu in self.gpus)
        return RunRecord(
            self.request.job,
            result,
            seconds,
            cpu_seconds,
            time.time(),
            node,
            self.device,
            self.resumed_at_step,
            environment=self.environment,
            processor=processor_name(self.device) if result else "",
        )


def _was_raised_by_ray(exit_: SystemExit) -> bool:
    """Its handler of SIGTERM exits from whichever frame is running, as when a spot node is taken back."""
    return any(frame.name == "sigterm_handler" for frame in traceback.extract_tb(exit_.__traceback__))
