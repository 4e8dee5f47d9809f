"""Writes a sweep's runs to MLflow, in a way that survives being killed at any point.

Each MLflow run gets the tag `mirror.key` when it is created, so a later process finds it and makes no duplicate.
It gets the tag `mirror.version` after everything else, so a run that was only partly written is written again.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, RunTag

from sweeps.results import Results
from sweeps.tracking import uploads
from sweeps.tracking.bulk_insert import NewRun, insert_runs
from sweeps.tracking.experiments import all_runs, sweep_filter
from sweeps.tracking.mirror_process import MirrorEvent
from sweeps.tracking.mlflow_store import MlflowStore
from sweeps.tracking.run_contents import ERROR_TAG, RunContent, milliseconds

_KEY_TAG = "mirror.key"
_VERSION_TAG = "mirror.version"
_RUNS_PER_TRANSACTION = 100  # Few enough that the UI never waits long for the database.


@dataclass
class _StoredRun:
    """What MLflow has of one run.

    Attributes:
        run_id: MLflow's id of the run.
        tags: Its tags.
        params: The names of its params.
        metrics: The last value of each of its metrics.
        is_deleted: Whether a user has deleted it. Nothing more is written to it then.
    """

    run_id: str
    tags: dict[str, str]
    params: set[str] = field(default_factory=set)
    metrics: dict[str, float] = field(default_factory=dict)
    is_deleted: bool = False


class RunWriter:
    """Creates and updates the runs of one sweep's experiment.

    Args:
        results: The sweep.
        store: The MLflow store.
        client: A client of that store.
        experiment: The sweep's experiment.
        notify: Called with each event and its text.
    """

    def __init__(
        self,
        results: Results,
        store: MlflowStore,
        client: MlflowClient,
        experiment: Experiment,
        notify: Callable[[MirrorEvent, str], None],
    ) -> None:
        self._results = results
        self._store = store
        self._client = client
        self._experiment = experiment
        self._notify = notify
        self._spec_written_at = results.folder.spec.stat().st_mtime
        self._stored = {
            run.data.tags[_KEY_TAG]: _StoredRun(
                run.info.run_id,
                run.data.tags,
                set(run.data.params),
                run.data.metrics,
                is_deleted=run.info.lifecycle_stage == "deleted",
            )
            for run in all_runs(client, experiment, sweep_filter(results))
            if _KEY_TAG in run.data.tags  # A user may have given a run of their own the sweep's tags.
        }
        self._failed_uploads: dict[str, RunContent] = {}

    def keys(self) -> set[str]:
        """Return the keys of the runs that MLflow has."""
        return set(self._stored)

    def run_id(self, key: str) -> str | None:
        stored = self._stored.get(key)
        return stored.run_id if stored and not stored.is_deleted else None

    def write(self, contents: Sequence[RunContent]) -> None:
        """Create the runs that are missing, and update the others. A parent must come before its children."""
        contents = [uploads.shareable_content(self._results, content) for content in contents]
        new = [content for content in contents if content.key not in self._stored]
        if not self._store.server:
            for start in range(0, len(new), _RUNS_PER_TRANSACTION):
                self._insert(new[start : start + _RUNS_PER_TRANSACTION])
        for content in contents:
            if content.key not in self._stored:
                self._create(content)
            if not self._stored[content.key].is_deleted:
                self._update(content)
        for content in contents:
            if content.artifacts and self.run_id(content.key) and not self._is_up_to_date(content):
                self._upload(content)

    def set_tags(self, key: str, tags: dict[str, str]) -> None:
        """Set those tags of a run that differ, if MLflow has the run."""
        stored = self._stored.get(key)
        if stored and not stored.is_deleted and (changed := tags.items() - stored.tags.items()):
            self._client.log_batch(stored.run_id, tags=[RunTag(name, value) for name, value in changed])
            stored.tags |= tags
            self._notify("progress", "")

    def retry_uploads(self) -> bool:
        """Try the uploads that have failed once more, and return whether MLflow now has all artifacts."""
        for content in list(self._failed_uploads.values()):
            self._upload(content)
        return not self._failed_uploads

    def _insert(self, contents: Sequence[RunContent]) -> None:
        """Add runs to the local store in one transaction. Only their artifacts are then missing."""
        new_runs = []
        for content in contents:
            tags = self._initial_tags(content)
            if not content.artifacts:
                tags[_VERSION_TAG] = content.version
            new_runs.append(run := NewRun(content, tags))
            self._stored[content.key] = _StoredRun(run.run_id, tags, set(content.params), dict(content.metrics))
        insert_runs(self._store.database, self._experiment, new_runs)
        self._notify("copied", str(len(new_runs)))

    def _create(self, content: RunContent) -> None:
        tags = self._initial_tags(content)
        started_at = milliseconds(content.started_at)
        run = self._client.create_run(self._experiment.experiment_id, started_at, tags, content.name)
        self._stored[content.key] = _StoredRun(run.info.run_id, tags)
        self._notify("copied", "1")

    def _initial_tags(self, content: RunContent) -> dict[str, str]:
        tags = content.tags | content.status_tags | {_KEY_TAG: content.key}
        if content.parent_key:
            tags["mlflow.parentRunId"] = self._stored[content.parent_key].run_id
        return tags

    def _is_up_to_date(self, content: RunContent) -> bool:
        return self._stored[content.key].tags.get(_VERSION_TAG) == content.version

    def _update(self, content: RunContent) -> None:
        """Log what a run lacks, except for its artifacts. A tag that it has may be the user's edit, and stays."""
        stored = self._stored[content.key]
        metrics = list(self._metrics_to_log(content))
        params = [Param(name, str(value)) for name, value in content.params.items() if name not in stored.params]
        if metrics or params:
            self._client.log_batch(stored.run_id, metrics, params)
            stored.params |= content.params.keys()
            stored.metrics |= content.metrics
            self._notify("progress", "")
        tags = {name: value for name, value in content.tags.items() if name not in stored.tags} | content.status_tags
        if not self._is_up_to_date(content):
            if ERROR_TAG in stored.tags and ERROR_TAG not in content.tags:  # The run has been tried again.
                self._client.delete_tag(stored.run_id, ERROR_TAG)
                del stored.tags[ERROR_TAG]
            self._client.set_terminated(stored.run_id, content.status, milliseconds(content.finished_at))
            if not content.artifacts:
                tags[_VERSION_TAG] = content.version
        self.set_tags(content.key, tags)

    def _metrics_to_log(self, content: RunContent) -> Iterator[Metric]:
        """Yield the metrics whose values have changed and, if the version has, the curves."""
        stored = self._stored[content.key]
        for name, value in content.metrics.items():
            if stored.metrics.get(name) != value:
                # The value with the latest timestamp counts.
                logged_at = max(time.time(), content.finished_at) if name in stored.metrics else content.finished_at
                yield Metric(name, value, milliseconds(logged_at), 0)
        if not self._is_up_to_date(content):
            # After a kill, a point is logged again with the same timestamp, which MLflow ignores.
            logged_at = content.finished_at
            if _VERSION_TAG in stored.tags:
                logged_at = max(logged_at, self._spec_written_at)  # A new spec can change a curve without a new run.
            yield from (Metric(name, value, milliseconds(logged_at), step) for name, step, value in content.curves)

    def _upload(self, content: RunContent) -> None:
        """Upload what may be shared of a run's artifacts. If that fails, the other runs still get written."""
        try:
            for path in content.artifacts:
                self._notify("uploading", str(uploads.staging_folder(self._results.folder) / path.name))
                with uploads.staged(self._results, path) as folder:
                    self._client.log_artifacts(self._stored[content.key].run_id, str(folder))
        except Exception as error:  # Each kind of artifact store has errors of its own.
            self._failed_uploads[content.key] = content
            self._notify("upload failed", self._store.describe_error(error))
        else:
            self._failed_uploads.pop(content.key, None)
            self._notify("progress", "")
            self.set_tags(content.key, {_VERSION_TAG: content.version})
