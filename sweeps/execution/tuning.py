"""Runs Ray Tune with the sweep's planner as its searcher. Each run is one trial, and is recorded as soon as it ends.

Tune only places the trials and reuses their workers. What runs next, what is retried and what is stored are decided
through the `Dispatcher`.
"""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray import cloudpickle, tune
from ray.air._internal import usage
from ray.tune.search import Searcher
from ray.util.placement_group import PlacementGroup

from sweeps.execution import worker_failures
from sweeps.execution.capacity import Capacity
from sweeps.execution.dispatcher import Dispatcher
from sweeps.execution.heartbeat import Clock, HeartbeatMonitor, KeyValueStore, RayKeyValueStore, WorkerLocation
from sweeps.execution.messages import RunRequest, WorkerConfig
from sweeps.execution.supervision import Attempt, Supervisor
from sweeps.execution.trainable import RunTrainable
from sweeps.host.environment import environment
from sweeps.host.interrupts import Interrupts
from sweeps.host.temp_folders import private_folder
from sweeps.store import Job

# The sweep's records replace Tune's logs and its saved state, and `Interrupts` replaces its signal handler.
_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",  # Otherwise Tune restarts a preempted run without telling us.
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}
_SECONDS_PER_TICK = 1.0


class _StopTuning(BaseException):
    """Leaves `tune.run` at once. After an Exception, Tune would take its time to save state that nothing reads."""


class PlannerSearcher(Searcher):
    """A Tune searcher that suggests the dispatcher's runs, and tells it how each one ends.

    Args:
        dispatcher: Hands out runs and records them.
        first_request: A run that has already been taken from the dispatcher.
        capacity: The cluster's room for runs.
        supervisor: Looks for stalls and for a lack of workers, on each tick.
        heartbeat_store: Where the workers write their heartbeats.
        clock: Times the ticks and the runs' silences.
        read_last_output: Fetches what the run of a lost worker has printed since its last report.

    Attributes:
        attempts: The runs that Tune has, running or queued, by trial id.
        driver_error: An exception of the driver's own, such as a full disk, which ends the sweep at the next tick.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        first_request: RunRequest,
        capacity: Capacity,
        supervisor: Supervisor,
        heartbeat_store: KeyValueStore,
        clock: Clock = time.monotonic,
        read_last_output: Callable[[WorkerLocation], bytes] = lambda worker: b"",
    ) -> None:
        super().__init__()
        self.attempts: dict[str, Attempt] = {}
        self.driver_error: Exception | None = None
        self._dispatcher = dispatcher
        self._first_request: RunRequest | None = first_request
        self._capacity = capacity
        self._supervisor = supervisor
        self._heartbeat_store = heartbeat_store
        self._clock = clock
        self._read_last_output = read_last_output
        self._slots = capacity.slots()
        self._last_tick_at = 0.0
        self._times_out_of_gpu_memory: Counter[Job] = Counter()

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        """Return the config of the next trial, or None if Tune should ask again later. Stop Tune when all is done."""
        if self.driver_error or len(self.attempts) >= self._capacity.max_trials(self._slots):
            return None
        request = self._first_request or self._dispatcher.next_request()
        self._first_request = None
        if request is None:
            if not self.attempts:
                raise _StopTuning
            return None
        heartbeat_key = uuid.uuid4().hex
        self.attempts[trial_id] = Attempt(request, HeartbeatMonitor(heartbeat_key, self._heartbeat_store, self._clock))
        resources = self._capacity.resource_request(self._times_out_of_gpu_memory[request.job])
        return {"request": request, "heartbeat_key": heartbeat_key, "resources": resources}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Take in a report from a run that has not ended."""
        self.attempts[trial_id].progress = result["progress"]
        self._note_output(self.attempts[trial_id], result)
        if error := result.get("checkpoint_error"):
            hint = "Runs there start over if they are interrupted. Set a storage_path that every node can write to."
            self._dispatcher.faults.report(f"{error.rstrip('.')}. {hint}", kind="checkpoints")

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Record a run that has sent its output. A trial that ends in an error goes to `on_worker_lost`."""
        if result and not error:
            with self._ending_attempt(trial_id) as attempt:
                self._note_output(attempt, result)
                self._dispatcher.received(attempt.request, result["output"])
                result["output"].clear()

    def on_worker_lost(self, trial: Any) -> None:
        """Handle a trial that has ended with no output: as a stall if the supervisor killed it, else as a failure."""
        with self._ending_attempt(trial.trial_id) as attempt:
            attempt.heartbeats.poll()  # The run may have started since the last tick.
            heartbeat = attempt.heartbeats.latest
            if heartbeat:
                self._dispatcher.note_output(attempt.request.job, self._read_last_output(heartbeat.worker))
            if attempt.stall_message:
                self._dispatcher.stalled(attempt.request, attempt.stall_message)
                return
            failure = worker_failures.diagnose(_error_of(trial), heartbeat.worker if heartbeat else None)
            if failure.needs_more_gpu:
                self._times_out_of_gpu_memory[attempt.request.job] += 1
            if failure.unusable_node:
                self._capacity.excluded_nodes.add(failure.unusable_node)
            self._dispatcher.worker_failed(attempt.request, failure)

    def tick(self, trials: list[Any]) -> None:
        """Look for faults and update the display, at most once a second. Stop Tune if the driver has had an error."""
        if not self.driver_error and self._clock() - self._last_tick_at >= _SECONDS_PER_TICK:
            self._last_tick_at = self._clock()
            self._slots = self._capacity.slots()
            with self._catching_driver_errors():
                self._supervisor.check(self.attempts, trials, self._slots)
                progress = {attempt.request.job: attempt.progress for attempt in self.attempts.values()}
                self._dispatcher.tick(progress, self._slots)
        if self.driver_error:
            raise _StopTuning

    def get_state(self) -> dict[str, Any]:
        """Return nothing for Tune to save. A sweep resumes from its records."""
        return {}

    def save(self, checkpoint_path: str) -> None:
        """Save nothing. A sweep resumes from its records."""

    def _note_output(self, attempt: Attempt, report: dict[str, Any]) -> None:
        printed = report.get("printed", [])
        self._dispatcher.note_output(attempt.request.job, b"".join(printed), report.get("warnings", ()))
        printed.clear()

    @contextmanager
    def _ending_attempt(self, trial_id: str) -> Iterator[Attempt]:
        """Remove a trial's attempt, and yield it to be recorded."""
        attempt = self.attempts.pop(trial_id)
        with self._catching_driver_errors():
            yield attempt
            attempt.heartbeats.close()

    @contextmanager
    def _catching_driver_errors(self) -> Iterator[None]:
        """Keep an exception in `driver_error`. If it reached Tune, that would blame a trial and carry on."""
        try:
            yield
        except Exception as error:
            self.driver_error = error


class _SearcherCallback(tune.Callback):
    """Passes on the events that Tune gives to callbacks but not to a searcher."""

    def __init__(self, searcher: PlannerSearcher, interrupts: Interrupts) -> None:
        self._searcher = searcher
        self._interrupts = interrupts

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self._interrupts.check()
        self._searcher.tick(trials)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        if trial.trial_id in self._searcher.attempts:
            self._searcher.on_worker_lost(trial)


def run_trials(
    dispatcher: Dispatcher,
    first_request: RunRequest,
    worker_config: WorkerConfig,
    capacity: Capacity,
    interrupts: Interrupts,
) -> None:
    """Compute `first_request` and all further runs of the dispatcher on the connected Ray, then release the workers."""
    supervisor = Supervisor(capacity, dispatcher.faults)
    searcher = PlannerSearcher(
        dispatcher,
        first_request,
        capacity,
        supervisor,
        RayKeyValueStore(),
        read_last_output=worker_failures.read_last_output,
    )
    groups_before = set(ray.util.placement_group_table())
    with environment(_TUNE_ENVIRONMENT), private_folder() as storage:
        try:
            with (
                interrupts.deferred(),
                worker_failures.unknown_errors_as_worker_failures(),
                mock.patch.object(usage, "tag_callbacks"),  # It imports MLflow for usage statistics, which are off.
            ):
                tune.run(
                    tune.with_parameters(RunTrainable, worker_config=worker_config),
                    name="runs",
                    search_alg=searcher,
                    num_samples=-1,
                    reuse_actors=True,
                    storage_path=str(storage),
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    trial_dirname_creator=lambda trial: trial.trial_id,
                    callbacks=[_SearcherCallback(searcher, interrupts)],
                    verbose=0,
                )
        except _StopTuning:
            if searcher.driver_error:
                raise searcher.driver_error from None
        finally:
            _release_workers(groups_before)


def _error_of(trial: Any) -> BaseException | str:
    """Return the exception that a trial raised. Of any other error, such as a dead worker, Tune keeps only the text."""
    if trial.pickled_error_file:
        error: BaseException = cloudpickle.loads(Path(trial.pickled_error_file).read_bytes())
        return error
    return Path(trial.error_file).read_text()


def _release_workers(groups_before: set[str]) -> None:
    """Remove this sweep's placement groups, which ends their workers and frees a Ray that outlives the sweep."""
    job_id = ray.get_runtime_context().get_job_id()
    for group_id, group in ray.util.placement_group_table().items():
        is_ours = group_id not in groups_before and group_id.endswith(job_id)
        if is_ours and group["state"] != "REMOVED":
            ray.util.remove_placement_group(PlacementGroup(ray.PlacementGroupID.from_hex(group_id)))
