"""Keeps a sweep's MLflow experiment up to date with its records."""

from collections import defaultdict
from collections.abc import Callable

from mlflow import MlflowClient

from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.search.group import RunGroup
from sweeps.store import RecordsFile, RunRecord
from sweeps.store.records import Entry
from sweeps.tracking import result_runs, run_contents
from sweeps.tracking.description import description
from sweeps.tracking.experiment_tags import write_experiment_tags
from sweeps.tracking.experiments import get_or_create_experiment
from sweeps.tracking.mirror_process import MirrorEvent
from sweeps.tracking.mlflow_store import MlflowStore
from sweeps.tracking.run_contents import REPORT_KEY, GroupKey, RunContent, StatusTags
from sweeps.tracking.run_writer import RunWriter
from sweeps.tracking.saved_views import saved_views


class Mirror:
    """Copies a sweep to MLflow. Call `copy_new_records` while it runs, and `finish` once its report is written.

    Args:
        results: The sweep. Its records must be a `RecordsFile`, which is read further as it grows.
        store: The MLflow store to write to.
        notify: Called with each event and its text.
    """

    def __init__(self, results: Results, store: MlflowStore, notify: Callable[[MirrorEvent, str], None]) -> None:
        self._results = results
        self._store = store
        self._client = MlflowClient(store.prepared_uri())
        experiment = get_or_create_experiment(results, self._client, store)
        self._experiment_id = experiment.experiment_id
        notify("experiment", experiment.name)
        notify("experiment id", experiment.experiment_id)
        self._writer = RunWriter(results, store, self._client, experiment, notify)
        self._entries_read = 0
        self._runs: dict[GroupKey, dict[int, RunRecord]] = defaultdict(dict)  # The latest run of each seed.
        self._group_states: dict[GroupKey, str] = {}
        self._has_summary = False

    def copy_new_records(self) -> None:
        """Copy the runs that have been recorded since the last call, and update all that they affect."""
        entries = self._read_new_entries()
        if entries:
            self._copy_runs([entry for entry in entries if isinstance(entry, RunRecord)])
        has_test_runs = any(isinstance(entry, RunRecord) and entry.job.is_test for entry in entries)
        if has_test_runs or not self._has_summary:
            self._write_summary(with_unfinished=False)

    def finish(self) -> bool:
        """Upload the report if it has been written, and the last results. Return whether MLflow has all artifacts."""
        if (self._results.folder.report / "index.html").exists():
            self._writer.write([run_contents.report_content(self._results)])
        self._write_summary(with_unfinished=True)
        return self._writer.retry_uploads()

    def _read_new_entries(self) -> list[Entry]:
        records = self._results.records
        assert isinstance(records, RecordsFile)
        records.catch_up()
        new_entries = records.entries[self._entries_read :]
        self._entries_read = len(records.entries)
        return new_entries

    def _copy_runs(self, new_runs: list[RunRecord]) -> None:
        """Write new runs and their configs, and correct the status tags of all runs."""
        # The groups to write, each with the seeds of its new runs.
        changed: dict[GroupKey, set[int]] = defaultdict(set)
        for run in new_runs:
            key = GroupKey.of_job(run.job)
            self._runs[key][run.job.seed] = run
            changed[key].add(run.job.seed)

        # With racing, one config's score can drop another config or bring it back.
        searched = self._searched_groups()
        for key, group in searched.items():
            if self._runs[key] and self._group_states.get(key) != group.state:
                self._group_states[key] = group.state
                changed.setdefault(key, set())

        status = StatusTags(self._results)
        contents: list[RunContent] = []
        for key, seeds in changed.items():
            if key.learner in self._results.spec.learners:
                config = self._results.records.configs[key.learner][key.config]
                group, runs = searched.get(key) or self._results.group(config, key.stage), self._runs[key]
                contents.append(run_contents.config_content(self._results, group, list(runs.values())))
                contents += [run_contents.seed_content(self._results, group, runs[seed]) for seed in sorted(seeds)]
        self._writer.write([status.added_to(content) for content in contents])
        for key, runs in self._runs.items():
            for seed in [None, *runs]:  # None is the parent run.
                run_key = run_contents.run_key(key, seed)
                self._writer.set_tags(run_key, status.of(run_key))

    def _searched_groups(self) -> dict[GroupKey, RunGroup]:
        """Return the configs that compete in each learner's search, with the scheduler's decisions applied."""
        learners = self._results.spec.learners.values()
        searches = [search for learner in learners for search in self._results.searches(learner)]
        return {GroupKey.of_group(group): group for search in searches for group in search}

    def _write_summary(self, with_unfinished: bool) -> None:
        """Write each learner's result in place of its earlier ones, and the experiment's description and views."""
        comparison = Comparison(self._results)
        contents = list(result_runs.result_contents(comparison, with_unfinished))
        for key in self._writer.keys() - {content.key for content in contents}:
            if key.startswith(result_runs.KEY_PREFIX):
                self._writer.set_tags(key, {"current": "false"})
        self._writer.write(contents)

        text = description(comparison, self._experiment_id, self._writer.run_id(REPORT_KEY))
        write_experiment_tags(self._client, self._experiment_id, self._store.redacted(text), saved_views(self._results))
        self._has_summary = True
