"""Ray Tune, driven by the planner: one trial for each seed, recorded as soon as it ends."""

import tempfile
import time
from collections.abc import Callable
from typing import Any, Protocol

import ray
from ray import tune
from ray.tune.search import Searcher
from ray.util.placement_group import PlacementGroup

from sweeps.execution.capacity import Capacity
from sweeps.execution.trainable import Order, Parcel, SeedTrainable, Workshop
from sweeps.host.environment import environment
from sweeps.host.interrupts import Interrupts
from sweeps.state import Job

# The records are our checkpoint and our log, and we answer signals ourselves.
_TUNE_SWITCHES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}
_SECONDS_PER_TICK = 1.0


class Dispatcher(Protocol):
    """The sweep, as Tune sees it."""

    def next_order(self) -> Order | None: ...

    def received(self, order: Order, parcel: Parcel) -> None: ...

    def worker_died(self, order: Order) -> None: ...

    def tick(self, progress: dict[Job, float], slots: int) -> None:
        """`progress` holds the share done of each seed that has been handed out."""


class _Stop(BaseException):
    """Leaves Tune at once. It would take its time over an Exception, to save and tidy what we never read."""


class _PlannerSearcher(Searcher):
    def __init__(self, dispatcher: Dispatcher, capacity: Capacity, first: Order) -> None:
        super().__init__()
        self.dispatcher, self.capacity = dispatcher, capacity
        self.orders: dict[str, Order] = {}
        self.progress: dict[Job, float] = {}
        self.slots = capacity.slots()
        self.failure: BaseException | None = None
        self._first: Order | None = first
        self._last_tick = 0.0

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if self.failure or len(self.orders) >= self.capacity.seeds_to_launch(self.slots):
            return None
        order, self._first = self._first or self.dispatcher.next_order(), None
        if order is None:
            if not self.orders:
                raise _Stop
            return None
        self.orders[trial_id], self.progress[order.job] = order, 0.0
        return {"order": order}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self.progress[self.orders[trial_id].job] = result.get("progress", 1.0)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if (order := self.orders.pop(trial_id, None)) is None:
            return
        del self.progress[order.job]
        try:
            if error or not result:
                self.dispatcher.worker_died(order)
            else:
                self.dispatcher.received(order, result["parcel"])
                result["parcel"].run = result["parcel"].saved_learner = None
        except Exception as failure:  # Tune would blame the trial for it, and go on
            self.failure = failure

    def tick(self) -> None:
        if self.failure:
            raise _Stop
        if time.monotonic() - self._last_tick >= _SECONDS_PER_TICK:
            self._last_tick, self.slots = time.monotonic(), self.capacity.slots()
            self.dispatcher.tick(self.progress, self.slots)

    def get_state(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        """There is nothing to save beyond the records."""


class _BetweenSteps(tune.Callback):
    def __init__(self, *actions: Callable[[], None]) -> None:
        self.actions = actions

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        for action in self.actions:
            action()


def run_trials(
    dispatcher: Dispatcher, first: Order, workshop: Workshop, capacity: Capacity, interrupts: Interrupts
) -> None:
    searcher = _PlannerSearcher(dispatcher, capacity, first)
    resources = {"CPU": capacity.needed.cpu} | ({"GPU": capacity.needed.gpu} if capacity.needed.gpu else {})
    groups_before = set(ray.util.placement_group_table())
    with environment(_TUNE_SWITCHES), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as storage:
        try:
            with interrupts.deferred():
                tune.run(
                    tune.with_parameters(SeedTrainable, workshop=workshop),
                    name="seeds",
                    search_alg=searcher,
                    num_samples=-1,
                    resources_per_trial=tune.PlacementGroupFactory([resources]),
                    reuse_actors=True,
                    storage_path=storage,
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    trial_dirname_creator=lambda trial: trial.trial_id,
                    callbacks=[_BetweenSteps(interrupts.check, searcher.tick)],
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
