"""One seed as a Tune trial. A worker serves one after another, so torch is imported once."""

import contextlib
import socket
import time
import traceback
from dataclasses import dataclass
from typing import Any

import ray
from ray import tune

from sweeps.execution import gpus
from sweeps.execution.deaths import WorkerSpoilt
from sweeps.execution.snapshots import Snapshots
from sweeps.execution.vital_signs import Pulse
from sweeps.state import Job, SeedRun
from tacl.core import InputError, Precision, Values, prepare_process
from tacl.experiment import Experiment, Result, Run

_SECONDS_PER_REPORT = 5.0


@dataclass(frozen=True)
class Order:
    job: Job
    name: str  # for messages
    experiment: Experiment
    snapshot_name: str


@dataclass(frozen=True)
class Workshop:
    """What all seeds of a sweep share. `data` holds a reference to each split's arrays in Ray's object store."""

    data: dict[str, Any]
    raw_form: Values | None
    snapshots: Snapshots
    snapshot_seconds: float
    stall_seconds: float
    threads: int
    precision: Precision


@dataclass
class Parcel:
    """A finished seed. Tune keeps every trial's last result, so the driver empties this once it is recorded."""

    run: SeedRun | None
    saved_learner: bytes | None = None
    has_snapshot: bool = False


class SeedTrainable(tune.Trainable):
    """Its config holds the `order`, the `key` for its signs of life, and the `resources` that it asks for."""

    last_snapshot: float

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        return config.get("resources")

    def setup(self, config: dict[str, Any], workshop: Workshop) -> None:  # type: ignore[override]
        self.workshop = workshop
        prepare_process(workshop.threads, workshop.precision)
        self.gpus, self.device = ray.get_gpu_ids(), "cpu"
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.order: Order = new_config["order"]
        self.key: str = new_config["key"]
        self.run: Run | None = None
        return True

    def step(self) -> dict[str, Any]:
        try:
            run = self.run or self._start()
            run.advance(min(_SECONDS_PER_REPORT, self.workshop.snapshot_seconds))
            if run.finished:
                return {"done": True, "parcel": self._finish(run)}
            return {"progress": run.step / run.total_steps, "snapshot_trouble": self._keep_snapshot(run)}
        except (WorkerSpoilt, ray.exceptions.RayError):
            raise  # no fault of the learner's: the seed is retried on another worker
        except (Exception, SystemExit) as error:
            if death := gpus.death_by(error):
                raise WorkerSpoilt(death) from None
            if isinstance(error, SystemExit) and _was_raised_by_ray(error):
                raise
            reason = str(error) if isinstance(error, InputError) else traceback.format_exc()
            return {"done": True, "parcel": Parcel(self._record(None, reason), has_snapshot=self.has_snapshot)}

    def _start(self) -> Run:
        self.started = self.last_snapshot = time.monotonic()
        self.cpu_at_start = time.process_time()
        self.resumed_at_step, self.has_snapshot = 0, False
        experiment, data = self.order.experiment, ray.get(self.workshop.data[self.order.experiment.split])
        self.heartbeat = Pulse(self.key, self.workshop.stall_seconds)
        self.device = gpus.usable_device() if self.device == "cpu" else self.device
        self.run = Run(experiment, data, self.device, self.order.job.stage != "search", self._beat)
        if snapshot := self.workshop.snapshots.read(self.order.snapshot_name):
            self.has_snapshot = True
            with contextlib.suppress(InputError):  # a damaged one: start again
                self.run.restore(snapshot)
                self.resumed_at_step = self.run.step
        return self.run

    def _beat(self) -> None:
        self.heartbeat.beat(self.run.step - self.resumed_at_step if self.run else 0)

    def _keep_snapshot(self, run: Run) -> str | None:
        """Returns the trouble with it, if there is any."""
        if time.monotonic() - self.last_snapshot < self.workshop.snapshot_seconds or not (snapshot := run.checkpoint()):
            return None
        cause = self.workshop.snapshots.write(self.order.snapshot_name, snapshot)
        self.last_snapshot, self.has_snapshot = time.monotonic(), True
        return cause and f"{socket.gethostname()} can't write snapshots: {cause}"

    def _finish(self, run: Run) -> Parcel:
        result = run.result()
        keep = self.order.job.stage != "search" and result.status == "ok"
        self.run = None
        return Parcel(
            self._record(result), run.saved_learner(self.workshop.raw_form) if keep else None, self.has_snapshot
        )

    def _record(self, result: Result | None, error: str = "") -> SeedRun:
        self.heartbeat.stop()
        seconds = round(time.monotonic() - self.started, 3)
        cpu_seconds = round(time.process_time() - self.cpu_at_start, 3)
        node = socket.gethostname() + "".join(f", GPU {gpu}" for gpu in self.gpus)
        return SeedRun(
            self.order.job, result, seconds, cpu_seconds, time.time(), node, self.device, self.resumed_at_step, error
        )


def _was_raised_by_ray(exit_: SystemExit) -> bool:
    """Its handler of SIGTERM exits from whichever frame is running, as when a spot node is taken back."""
    return any(frame.name == "sigterm_handler" for frame in traceback.extract_tb(exit_.__traceback__))
