"""The worker's side of a sweep: each run is a Tune trial, which reports every few seconds.

A worker serves one trial after another, so it imports torch only once. It computes the runs itself if the sweep has no
user code, and otherwise leaves them to the processes that `isolation` describes.
"""

import importlib
from typing import Any

from ray import tune

from sweeps.execution import forking
from sweeps.execution.isolation import Server, Servers
from sweeps.execution.messages import RunRequest, WorkerConfig
from sweeps.execution.run_executor import RayWorker, RunExecutor


class RunTrainable(tune.Trainable):
    """The Tune trainable of a sweep. A trial's config has its `request`, `heartbeat_key` and `resources`."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        return config.get("resources")

    def setup(self, config: dict[str, Any], worker_config: WorkerConfig) -> None:  # type: ignore[override]
        self._worker_config = worker_config
        self._worker = RayWorker()
        self._servers = Servers(worker_config, self._worker)
        importlib.import_module("torch")  # Here, so that it does not count towards the first run's time.
        if worker_config.has_user_code and not self._worker.has_gpu:
            forking.preload_libraries()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Take on the next trial. Returning True lets Tune reuse this worker."""
        self._request: RunRequest = new_config["request"]
        self._heartbeat_key: str = new_config["heartbeat_key"]
        self._run: RunExecutor | Server | None = None
        return True

    def step(self) -> dict[str, Any]:
        if self._run is None:  # It starts only here, so that the wait for the first step is not timed.
            self._run = self._start_run()
        # Tune keeps every trial's last report, so the output is in a list, which the driver empties.
        return self._run.step() | {"printed": [self._worker.output.take()]}

    def cleanup(self) -> None:
        self._servers.close()

    def _start_run(self) -> RunExecutor | Server:
        if self._worker_config.has_user_code:
            return self._servers.start_run(self._request, self._heartbeat_key)
        return RunExecutor(self._request, self._heartbeat_key, self._worker_config, self._worker)
