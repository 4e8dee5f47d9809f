"""Copies records to MLflow. It may be killed at any point and run again: no run is made twice or left open."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType

from sweeps.results import Results
from sweeps.store import RecordsFile, RunRecord, Sweep
from sweeps.tracking import views
from sweeps.tracking.experiments import experiment_of
from sweeps.tracking.mirror_process import News
from sweeps.tracking.mlflow_store import MlflowStore
from sweeps.tracking.views import GroupKey, RunView

_KEY, _VERSION = "mirror.key", "mirror.version"
_DELETED = "deleted by the user"


class Mirror:
    def __init__(self, sweep: Sweep, store: MlflowStore, tell: Callable[[News, str], None]) -> None:
        self.sweep, self.client, self._tell = sweep, MlflowClient(store.prepared_uri()), tell
        experiment = experiment_of(sweep, self.client, store)
        self.experiment = experiment.experiment_id
        tell("experiment", experiment.name)
        self._tags: dict[str, dict[str, str]] = defaultdict(dict)
        self.known = dict(self._known_runs())
        self._seen, self._spec_written_at = 0, sweep.folder.spec.stat().st_mtime
        self._states: dict[GroupKey, str] = {}
        self._runs: dict[GroupKey, dict[int, RunRecord]] = defaultdict(dict)

    def copy_new_records(self) -> None:
        records = self.sweep.records
        assert isinstance(records, RecordsFile)
        records.catch_up()
        new, self._seen = records.entries[self._seen :], len(records.entries)
        if not new:
            return
        changed: dict[GroupKey, list[int]] = defaultdict(list)
        for run in (entry for entry in new if isinstance(entry, RunRecord)):
            self._runs[run.job[:3]][run.job.seed] = run
            changed[run.job[:3]].append(run.job.seed)
        standings, learners = Results.of(self.sweep), self.sweep.spec.learners
        judged = {group.job(0)[:3]: group for learner in learners.values() for group in standings.searched(learner)}
        for key, group in judged.items():  # in a race, one config's score can drop another or bring it back
            if self._runs[key] and self._states.get(key) != group.state:
                self._states[key] = group.state
                changed[key] += []
        tags_of = views.standing(standings)
        for key, seeds in changed.items():
            if key[0] in learners:
                group = judged.get(key) or standings.group(records.configs[key[0]][key[2]], key[1])
                parent = self._put(
                    views.config_view(self.sweep, group, list(self._runs[key].values())), tags_of(key, None)
                )
                for seed in seeds:
                    self._put(views.seed_view(self.sweep, group, self._runs[key][seed]), tags_of(key, seed), parent)
                    self._tell("copied", "")
        for key, runs in self._runs.items():
            for part in [None, *runs]:
                run_id, version = self.known.get(views.run_key(key, part), ("", _DELETED))
                if version != _DELETED and self._complete(run_id, tags_of(key, part)):
                    self._tell("copied", "")

    def _complete(self, run_id: str, tags: dict[str, str]) -> bool:
        """Sets those that differ, and says whether any did."""
        if changed := tags.items() - self._tags[run_id].items():
            self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in changed])
            self._tags[run_id] |= tags
        return bool(changed)

    def copy_report(self) -> None:
        if (self.sweep.folder.report / "index.html").exists():
            self._put(views.report_view(self.sweep), {})

    def _put(self, view: RunView, standing: dict[str, str], parent: str | None = None) -> str:
        if view.key not in self.known:
            tags = view.tags | standing | {_KEY: view.key} | ({"mlflow.parentRunId": parent} if parent else {})
            run = self.client.create_run(self.experiment, int(view.started_at * 1000), tags, view.name)
            self.known[view.key] = run.info.run_id, None
            self._tags[run.info.run_id] = standing
        run_id, version = self.known[view.key]
        if version not in (view.version, _DELETED):
            # Logging a metric again is harmless only with the same timestamp, and a new value needs a later one.
            when = int(max(view.finished_at, self._spec_written_at if version else 0) * 1000)
            self.client.log_batch(
                run_id,
                [Metric(name, value, when, step) for name, step, value in view.points],
                [Param(key, str(value)) for key, value in view.params.items()],
                [RunTag("state", view.tags["state"])] if "state" in view.tags else [],
            )
            for path in view.artifacts:
                self._upload(run_id, path)
            self.client.set_terminated(run_id, "FAILED" if view.failed else "FINISHED", int(view.finished_at * 1000))
            self.client.set_tag(run_id, _VERSION, view.version)
            self.known[view.key] = run_id, view.version
        return run_id

    def _upload(self, run_id: str, path: Path) -> None:
        self._tell("uploading", str(path))
        if path.is_dir():
            self.client.log_artifacts(run_id, str(path), path.name)
        else:
            self.client.log_artifact(run_id, str(path))
        self._tell("uploaded", "")

    def _known_runs(self) -> Iterator[tuple[str, tuple[str, str | None]]]:
        ours, token = f"tags.sweep_id = '{self.sweep.provenance.sweep_id}'", None
        while True:
            page = self.client.search_runs([self.experiment], ours, ViewType.ALL, 1000, page_token=token)
            for run in page:
                self._tags[run.info.run_id] = {key: run.data.tags.get(key, "") for key in ("current", "winner")}
                deleted = run.info.lifecycle_stage == "deleted"
                yield run.data.tags[_KEY], (run.info.run_id, _DELETED if deleted else run.data.tags.get(_VERSION))
            if not (token := page.token):
                return
