"""Takes the sweeps of one command from the plan, through the runs, to the report. Running it again resumes them."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import ray

from sweeps.console import announcement
from sweeps.console.publishing import publish, publish_comparison
from sweeps.console.terminal import Terminal
from sweeps.execution import estimate
from sweeps.execution.capacity import Capacity
from sweeps.execution.checkpoints import CheckpointStore
from sweeps.execution.dispatcher import Dispatcher
from sweeps.execution.messages import RunRequest, WorkerConfig
from sweeps.execution.probe import Probe
from sweeps.execution.ray_session import RayOnDemand, usable_cpus
from sweeps.execution.tuning import run_trials
from sweeps.host import temp_folders
from sweeps.host.interrupts import Interrupts
from sweeps.results import Results
from sweeps.search.planner import Planner
from sweeps.search.progress import Pace
from sweeps.search.reuse import Reuse
from sweeps.search.time_limit import TimeLimit, seconds_used
from sweeps.spec import Request, Spec
from sweeps.store import FaultLog, Journal, Records, RecordsFile, RunCache, RunRecord, Sweep, SweepFolder, resuming
from sweeps.store.file_watch import FileWatch
from sweeps.store.workload import Workload
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore
from tacl.core import InputError, listed
from tacl.core.uri_secrets import redacted


@dataclass(frozen=True)
class Invocation:
    """One command's sweeps, which run one after another on one Ray. There are several only with `vary`.

    Attributes:
        request: What the user asked for.
        store: The output folder and its MLflow store.
        address: The Ray cluster to join, or None to use the caller's Ray or start one.
        data_dir: Where public data sets are kept, or None for the default.
        terminal: Where to print.
    """

    request: Request
    store: MlflowStore
    address: str | None
    data_dir: Path | None
    terminal: Terminal

    @property
    def folders(self) -> list[SweepFolder]:
        return [SweepFolder(self.store.output / sweep.folder_name) for sweep in self.request.sweeps]

    @property
    def comparison(self) -> Path | None:
        """The folder for the comparison of the sweeps of `vary`."""
        return self.store.output / f"{self.request.folder_name}-comparison" if self.request.variations else None

    def dry_run(self) -> None:
        """Print each sweep's plan and estimate, and write nothing."""
        cluster, cache = RayOnDemand(self.address), RunCache(self.store.output)
        for request in self.request.sweeps:
            _SweepDriver(self, request, cluster, cache).plan()

    def run(self) -> bool:
        """Run or resume each sweep, and return whether all are complete."""
        temp_folders.remove_abandoned()
        cache = RunCache(self.store.output)
        complete = []
        experiment_ids: list[str] = []
        with RayOnDemand(self.address) as cluster:
            for request in self.request.sweeps:
                driver = _SweepDriver(self, request, cluster, cache)
                complete.append(driver.run())
                if driver.experiment_id:
                    experiment_ids.append(driver.experiment_id)
                cache.index(driver.folder)
        if self.comparison:
            sweeps = [folder.open() for folder in self.folders]
            if scored := [sweep for sweep in sweeps if Results.of(sweep).has_test_results]:
                publish_comparison(scored, self.comparison, self.terminal)
                if experiment_ids:
                    self.terminal.say(announcement.mlflow_comparison_lines(self.store, experiment_ids))
        return all(complete)


@dataclass(frozen=True)
class _Plan:
    """What planning has found out. `stored_spec` also has the folder's learners that this invocation leaves out."""

    workload: Workload
    stored_spec: Spec
    pace: Pace


class _SweepDriver:
    """Runs one sweep. After `run`, `experiment_id` is the id of its MLflow experiment, if MLflow was reached."""

    def __init__(self, invocation: Invocation, request: Request, cluster: RayOnDemand, cache: RunCache) -> None:
        self.spec = request.spec
        self.profile = request.profile
        self.store = invocation.store
        self.data_dir = invocation.data_dir
        self.terminal = invocation.terminal
        self.cluster = cluster
        self.cache = cache
        self.experiment_id: str | None = None
        self.folder = SweepFolder(self.store.output / request.folder_name)
        self.interrupts = Interrupts()
        self.faults = FaultLog(self.folder.faults, self.terminal.warn)

    def run(self) -> bool:
        """Plan, run what is due and publish the results. Return whether the sweep is complete."""
        started = time.monotonic()
        with self.interrupts.handled(), self.folder.locked():
            plan = self.plan()
            own_checkpoints = CheckpointStore(str(self.folder.checkpoints))
            own_checkpoints.remove_partial_files()
            workload = plan.workload
            for component in workload.user_components:
                assert component.code
                self.folder.save_code(component.code)
            self._write_spec(plan)
            journal = Journal(self.folder.records, workload.provenance.added_values)
            results = self._results(workload, journal)
            reuse = Reuse(self.cache, workload, self.folder)
            reuse.add_cached_runs(results)

            with closing(MirrorProcess(self.folder, self.store, self.faults.report)) as mirror:
                if not results.complete:
                    self._compute_runs(plan, reuse, results, started)
                if results.complete and plan.stored_spec.learners.keys() == self.spec.learners.keys():
                    own_checkpoints.remove_all()
                spec = self.folder.with_traits_and_saved_code(plan.stored_spec, workload.provenance)
                with self.interrupts.handled():  # Again, because Ray has set handlers of its own.
                    publish(Sweep(self.folder, spec, workload.provenance, journal), mirror, self.store, self.terminal)
                self.experiment_id = mirror.experiment_id
            return results.complete

    def plan(self) -> _Plan:
        """Load the code and the data, and print what is going to happen. Nothing is written."""
        with closing(Probe()) as probe:  # Its process imports torch while the data loads.
            workload = Workload(self.spec, self.profile, self.data_dir)
            # A custom benchmark may note the URI that it has read from.
            notes = [redacted(note) for note in workload.provenance.data_notes]
            workload.provenance = replace(workload.provenance, data_notes=notes)
            stored = self._stored_sweep()
            stored_spec = self.spec
            if stored:
                stored_spec, workload.provenance = resuming.resume(stored, workload)
            results = self._results(workload, RecordsFile(self.folder.records, workload.provenance.added_values).copy())

            lines = [*announcement.plan(results), *announcement.saved_code_lines(workload.user_components)]
            if stored:
                lines += self._changes(stored, workload, results)
            reused = Reuse(self.cache, workload, None).add_cached_runs(results)
            progress = [results.progress(learner) for learner in self.spec.learners.values()]
            self.terminal.say("\n".join(["", *lines, announcement.runs_line(progress, reused, self.folder.path)]))

            timings = {}
            if any(learner.remaining for learner in progress):
                timings = estimate.timings(results, workload, self.cache, probe)
                cpus = usable_cpus() if self.cluster.is_embedded else None
                self.terminal.say(announcement.estimate(results, timings, progress, cpus) + "\n")
        return _Plan(workload, stored_spec, results.pace(timings))

    def _write_spec(self, plan: _Plan) -> None:
        for warning in self.folder.write_spec(plan.stored_spec, plan.workload.provenance):
            self.terminal.warn(warning)

    def _stored_sweep(self) -> Sweep | None:
        if self.folder.spec.exists():
            return self.folder.open()
        if RecordsFile(self.folder.records).entries:
            raise InputError(
                f"{self.folder.spec} is missing beside its records. Restore it from a copy, or choose another --output."
            )
        return None

    def _changes(self, stored: Sweep, workload: Workload, results: Results) -> list[str]:
        """Return the plan's lines about what has changed since the last invocation."""
        current_before = Results.of(stored).current().keys() & stored.records.runs.keys()
        current_now = results.current().keys() & stored.records.runs.keys()
        lines = []
        for label, learner in self.spec.learners.items():
            if reasons := resuming.reasons_for_stale_runs(stored, workload, learner):
                now_stale = sum(job.learner == label for job in current_before - current_now)
                restored = sum(job.learner == label for job in current_now - current_before)
                lines.append(announcement.change_line(learner, reasons, now_stale, restored))
            if kept := results.possibly_stale_runs(learner):
                lines.append(announcement.possibly_stale_line(learner, kept))
            has_new_ranges = learner.space and learner.space != stored.spec.learners.get(label, learner).space
            if has_new_ranges and min(map(len, results.searches(learner))) >= self.spec.budget(learner):
                self.terminal.warn(f"{label} has new ranges, and no configs left to search them. Raise `configs`.")
        if workload.provenance.written_files:
            lines.append(announcement.written_files_line(workload.provenance.written_files))
        return lines

    def _results(self, workload: Workload, records: Records) -> Results:
        """Return the results of this invocation's learners alone."""
        return Results.of(Sweep(self.folder, self.spec, workload.provenance, records))

    def _compute_runs(self, plan: _Plan, reuse: Reuse, results: Results, started: float) -> None:
        options, workload = self.spec.options, plan.workload
        checkpoints = CheckpointStore(
            options.storage_path or str(self.folder.checkpoints), workload.provenance.sweep_id
        )
        checkpoints.prepare()
        checkpoints.remove_partial_files()
        time_limit = None
        if options.seconds_allowed:
            deadline = started + options.seconds_allowed - seconds_used(results)
            time_limit = TimeLimit(options.seconds_allowed, deadline, plan.pace)
        watch = FileWatch(workload, _learners_with_results(results))
        dispatcher = Dispatcher(
            Planner(results, time_limit, workload.search_key),
            reuse,
            self.folder,
            checkpoints,
            plan.pace,
            self.faults,
            show_progress=self.terminal.progress,
            debug_hint=partial(announcement.rerun_line, self.folder),
            before_record=partial(self._check_files, plan, watch),
        )
        try:
            if first_request := dispatcher.next_request():
                self._run_on_ray(dispatcher, first_request, workload)
        finally:
            checkpoints.remove_partial_files()
            self._note_outputs(plan, watch.scan())
            if watch.edited:
                dispatcher.discard_checkpoints()

    def _run_on_ray(self, dispatcher: Dispatcher, first_request: RunRequest, workload: Workload) -> None:
        options = self.spec.options
        self.cluster.start()
        capacity = Capacity(self.spec.resources, self.cluster.is_embedded)
        worker_config = WorkerConfig(
            {"validation": ray.put(workload.dataset.validation), "test": ray.put(workload.dataset.test)},
            workload.dataset.raw_form,
            dispatcher.checkpoints,
            options.snapshot_seconds,
            options.stall_seconds,
            workload.threads,
            options.precision,
            has_user_code=bool(workload.user_components),
        )
        try:
            run_trials(dispatcher, first_request, worker_config, capacity, self.interrupts)
        finally:
            self.terminal.end_progress()

    def _check_files(self, plan: _Plan, watch: FileWatch, run: RunRecord, opened_files: Sequence[Path]) -> None:
        """Note the files that a run has read. If an input has been edited, stop before the run is recorded."""
        if opened_files and plan.workload.add_opened_files(run.job.learner, opened_files):
            self._write_spec(plan)
        self._note_outputs(plan, watch.after_run(run.job.learner, has_result=run.result is not None))
        if watch.edited:
            raise InputError(
                f"{listed(watch.edited)} changed while the sweep ran, so the sweep has stopped. Give the same command "
                "to resume, after undoing the edit if the finished runs should still count. If your code writes there, "
                "name a path that does not exist yet."
            )

    def _note_outputs(self, plan: _Plan, outputs: list[str]) -> None:
        if outputs:
            plan.workload.add_written_files(outputs)
            self._write_spec(plan)
            self.terminal.say(announcement.written_files_line(outputs))


def _learners_with_results(results: Results) -> set[str]:
    """Return the learners that have a current result which was computed while their files were watched."""
    # Formats 1 and 2 watched no files, and their runs have no environment.
    return {run.job.learner for run in results.current_runs() if run.result and run.environment}
