"""The link between the planner and Ray Tune."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweeps.execution.checkpoints import CheckpointStore
from sweeps.execution.messages import RunOutput, RunRequest
from sweeps.execution.worker_failures import WorkerFailure
from sweeps.search.planner import Planner
from sweeps.search.progress import LearnerProgress, Pace
from sweeps.search.reuse import Reuse
from sweeps.store import FaultLog, Job, RunRecord, SweepFolder
from sweeps.store.run_logs import append_to_log
from tacl.core import write_atomically
from tacl.core.uri_secrets import redacted


@dataclass
class Dispatcher:
    """Turns the planner's jobs into run requests for Tune, and records their outputs and failures.

    Attributes:
        planner: Decides what runs next, and records what has ended.
        reuse: Supplies the runs that need no computing.
        folder: Where saved learners and logs go.
        checkpoints: Where running runs keep their checkpoints.
        pace: Learns how long runs take.
        faults: Where failures are reported.
        show_progress: Takes each learner's progress, the metric's name, the runs at a time and the seconds left.
        debug_hint: Returns the line that tells how to repeat a job in a debugger.
        before_record: Is called with each run that has ended, and the files that it has read. It raises if the run
            must not be recorded.
    """

    planner: Planner
    reuse: Reuse
    folder: SweepFolder
    checkpoints: CheckpointStore
    pace: Pace
    faults: FaultLog
    show_progress: Callable[[Sequence[LearnerProgress], str, int, float | None], None]
    debug_hint: Callable[[Job], str]
    before_record: Callable[[RunRecord, Sequence[Path]], None]
    # For each running job, the time of its first report of progress, and the share that was done then.
    _first_progress: dict[Job, tuple[float, float]] = field(default_factory=dict)

    def next_request(self) -> RunRequest | None:
        """Return the next run to compute, if one can start. Jobs that the run cache has are recorded on the way."""
        while job := self.planner.next_job():
            values = self.planner.history.records.config_of(job).values
            if cached := self.reuse.cached_run(job, values):
                self.planner.record(cached)
                continue
            if self.folder.log(job).exists():
                append_to_log(self.folder.log(job), b"\n[The run starts again here, or resumes from a checkpoint.]\n")
            return self._request(job)
        return None

    def note_output(self, job: Job, printed: bytes, warnings: Sequence[str] = ()) -> None:
        """Keep what a run has printed, and report the first of its learner's warnings of each kind."""
        append_to_log(self.folder.log(job), printed)
        for warning in warnings:
            kind = f"{job.learner}: {warning.partition('.')[0]}"  # The cause follows, and may differ in its numbers.
            self.faults.report(f"{self._name(job)}: {warning}", kind)

    def received(self, request: RunRequest, output: RunOutput) -> None:
        """Record a run that has ended, with or without a result."""
        job, run = request.job, output.run
        assert run
        run = replace(run, error=redacted(run.error))  # A library's exception may quote a URI that user code has built.
        self.before_record(run, output.opened_files)
        if output.saved_learner:  # First, so that a record always has its file.
            write_atomically(self.folder.saved_learner(job), output.saved_learner)
        # A run that resumed from another environment's checkpoint belongs to neither, and must not be reused.
        if run.environment == request.environment:
            run = replace(run, key=self.reuse.workload.run_identity(job.learner, request.experiment).cache_key)
        self.planner.record(run)
        if job.is_test:  # If the winner has the reference's values, their test runs are the same.
            self.reuse.cache.add(self.folder, run)

        self._first_progress.pop(job, None)
        if output.has_checkpoint:
            for name in request.checkpoint_names:
                self.checkpoints.remove(name)
        if not run.result:
            self._report_failure(run)
        self.pace.add(run)

    def stalled(self, request: RunRequest, message: str) -> None:
        """Record a run that was ended for making no progress."""
        run = RunRecord(request.job, None, finished_at=time.time(), error=message, failure="stall")
        self.received(request, RunOutput(run, has_checkpoint=True))

    def worker_failed(self, request: RunRequest, failure: WorkerFailure) -> None:
        """Report the loss of a run's worker, and let the planner hand the run out again or give up on it."""
        self._first_progress.pop(request.job, None)
        if failure.unusable_node:
            self.planner.give_back(request.job)
            self.faults.report(f"{failure.cause.rstrip('.')}. No run will start there.", kind=failure.unusable_node)
            return
        if failed := self.planner.worker_failed(request.job, redacted(failure.cause), failure.origin):
            self._report_failure(failed)
            return
        heading = f"the worker of {request.name} died. That run will be repeated."
        if self.faults.has_reported(failure.origin):  # Its details would be the same again.
            self.faults.report(f"{heading} {failure.cause.splitlines()[0]}")
        else:
            self.faults.report(f"{heading} {failure.cause}", kind=failure.origin)

    def tick(self, progress: dict[Job, float], slots: int) -> None:
        """Update the estimates and the display, given the share done of each job that has been handed out."""
        if self.planner.time_limit:
            self.planner.time_limit.slots = slots
        now = time.monotonic()
        for job, share in progress.items():
            if share:
                first_time, first_share = self._first_progress.setdefault(job, (now, share))
                if share > first_share:
                    self.pace.set_estimate(job, (now - first_time) / (share - first_share))
        learners = self.planner.progress()
        self.show_progress(learners, self.planner.history.metric.name, slots, self.pace.seconds_left(learners, slots))

    def discard_checkpoints(self) -> None:
        """Remove the checkpoints of the runs that have been handed out and not recorded."""
        for plan in self.planner.plans.values():
            for job in plan.running:
                for name in self._request(job).checkpoint_names:
                    self.checkpoints.remove(name)

    def _request(self, job: Job) -> RunRequest:
        workload = self.reuse.workload
        values = self.planner.history.records.config_of(job).values
        experiment = workload.experiment(job.learner, job.stage, values, job.seed)
        checkpoint_names = workload.checkpoint_names(job.learner, experiment)
        environment = workload.provenance.environment[job.learner]
        return RunRequest(job, self._name(job), experiment, checkpoint_names, environment)

    def _report_failure(self, run: RunRecord) -> None:
        text = f"{self._name(run.job)} failed:\n{run.error.rstrip()}\n{self.debug_hint(run.job)}"
        if (log := self.folder.log(run.job)).exists():
            text += f"\nWhat it printed is in {log}"
        self.faults.report(text, kind=run.failure_signature)
        plan = self.planner.plan_of(run.job)
        if plan.abandoned and not plan.running:
            self.faults.report(f"every run of {run.job.learner} fails in the same way, so it gets no more.")

    def _name(self, job: Job) -> str:
        return f"{self.planner.history.spec.learners[job.learner].title} #{job.config}, seed {job.seed}"
