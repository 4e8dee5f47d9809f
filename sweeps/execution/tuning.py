"""Ray Tune, driven by the planner: one trial for each seed, recorded as soon as it ends."""

import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator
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
from sweeps.execution.heartbeat import Watch
from sweeps.execution.supervision import Attempt, Supervisor
from sweeps.execution.trainable import RunRequest, RunTrainable, WorkerConfig
from sweeps.host.environment import environment
from sweeps.host.interrupts import Interrupts
from sweeps.store import Job

# The records are our checkpoint and our log, and we answer signals ourselves.
_TUNE_SWITCHES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",  # or Tune would start that seed again, and tell nobody
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}
_SECONDS_PER_TICK = 1.0


class _Stop(BaseException):
    """Leaves Tune at once. It would take its time over an Exception, to save and tidy what we never read."""


class _PlannerSearcher(Searcher):
    def __init__(self, dispatcher: Dispatcher, capacity: Capacity, first: RunRequest) -> None:
        super().__init__()
        self.dispatcher, self.capacity, self.supervisor = dispatcher, capacity, Supervisor(capacity, dispatcher.faults)
        self.attempts: dict[str, Attempt] = {}
        self.slots = capacity.slots()
        self.failure: BaseException | None = None
        self._first: RunRequest | None = first
        self._last_tick = 0.0
        self._out_of_gpu_memory: Counter[Job] = Counter()

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if self.failure or len(self.attempts) >= self.capacity.seeds_to_launch(self.slots):
            return None
        request, self._first = self._first or self.dispatcher.next_request(), None
        if request is None:
            if not self.attempts:
                raise _Stop
            return None
        self.attempts[trial_id] = Attempt(request, Watch(key := uuid.uuid4().hex))
        return {
            "request": request,
            "key": key,
            "resources": self.capacity.request(self._out_of_gpu_memory[request.job]),
        }

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self.attempts[trial_id].progress = result["progress"]
        if trouble := result.get("snapshot_trouble"):
            mend = "Seeds there start again if they are cut off. Name a storage_path that every node can write to."
            self.dispatcher.faults.report(f"{trouble.rstrip('.')}. {mend}", kind="snapshots")

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if result and not error:
            with self._ending(trial_id) as attempt:
                self.dispatcher.received(attempt.request, result["output"])
                result["output"].run = result["output"].saved_learner = None

    def lost(self, trial: Any) -> None:
        with self._ending(trial.trial_id) as attempt:
            if attempt.stall:
                self.dispatcher.stalled(attempt.request, attempt.stall)
                return
            attempt.watch.silence()
            pickled = trial.pickled_error_file  # Tune keeps only the text of an error of any other kind
            error = cloudpickle.loads(Path(pickled).read_bytes()) if pickled else Path(trial.error_file).read_text()
            failure = worker_failures.explained(error, attempt.watch.sign)
            self._out_of_gpu_memory[attempt.request.job] += failure.needs_more_gpu
            if failure.unusable_node:
                self.capacity.excluded_nodes.add(failure.unusable_node)
            self.dispatcher.worker_died(attempt.request, failure)

    def tick(self, trials: list[Any]) -> None:
        if not self.failure and time.monotonic() - self._last_tick >= _SECONDS_PER_TICK:
            self._last_tick, self.slots = time.monotonic(), self.capacity.slots()
            with self._keeping_failures():
                self.supervisor.look(self.attempts, trials, self.slots)
                self.dispatcher.tick({each.request.job: each.progress for each in self.attempts.values()}, self.slots)
        if self.failure:
            raise _Stop

    def get_state(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        """There is nothing to save beyond the records."""

    @contextmanager
    def _ending(self, trial_id: str) -> Iterator[Attempt]:
        attempt = self.attempts.pop(trial_id)
        with self._keeping_failures():
            yield attempt
            attempt.watch.close()

    @contextmanager
    def _keeping_failures(self) -> Iterator[None]:
        """Tune would blame a trial for them, and go on."""
        try:
            yield
        except Exception as failure:
            self.failure = failure


class _Events(tune.Callback):
    """Those that Tune does not pass to a searcher."""

    def __init__(self, searcher: _PlannerSearcher, interrupts: Interrupts) -> None:
        self.searcher, self.interrupts = searcher, interrupts

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self.interrupts.check()
        self.searcher.tick(trials)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        if trial.trial_id in self.searcher.attempts:
            self.searcher.lost(trial)


def run_trials(
    dispatcher: Dispatcher, first: RunRequest, worker_config: WorkerConfig, capacity: Capacity, interrupts: Interrupts
) -> None:
    searcher = _PlannerSearcher(dispatcher, capacity, first)
    groups_before = set(ray.util.placement_group_table())
    with environment(_TUNE_SWITCHES), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as storage:
        try:
            with (
                interrupts.deferred(),
                worker_failures.every_loss_is_a_dead_worker(),
                mock.patch.object(usage, "tag_callbacks"),  # it imports MLflow for usage statistics, which are off
            ):
                tune.run(
                    tune.with_parameters(RunTrainable, worker_config=worker_config),
                    name="seeds",
                    search_alg=searcher,
                    num_samples=-1,
                    reuse_actors=True,
                    storage_path=storage,
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    trial_dirname_creator=lambda trial: trial.trial_id,
                    callbacks=[_Events(searcher, interrupts)],
                    verbose=0,
                )
        except _Stop:
            if searcher.failure:
                raise searcher.failure from None
        finally:
            _release_workers(groups_before)


def _release_workers(groups_before: set[str]) -> None:
    """Removing a placement group ends its worker, so a Ray that outlives the sweep gets everything back."""
    ours = ray.get_runtime_context().get_job_id()
    for key, group in ray.util.placement_group_table().items():
        if key not in groups_before and group["state"] != "REMOVED" and key.endswith(ours):
            ray.util.remove_placement_group(PlacementGroup(ray.PlacementGroupID.from_hex(key)))
