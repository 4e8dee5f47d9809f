"""Between the planner and Tune: turns jobs into orders, and stores and shows what comes back."""

import time
from dataclasses import replace

from sweeps.console import announcement
from sweeps.console.terminal import Terminal
from sweeps.execution.deaths import Death
from sweeps.execution.snapshots import Snapshots
from sweeps.execution.trainable import Order, Parcel
from sweeps.reuse import Reuse
from sweeps.search.learner_plan import failure_kind
from sweeps.search.planner import Planner
from sweeps.search.progress import LearnerProgress, Pace
from sweeps.state import Faults, Job, SeedRun, SweepFolder
from tacl.core import write_atomically


class SweepDispatcher:
    def __init__(
        self,
        planner: Planner,
        reuse: Reuse,
        folder: SweepFolder,
        snapshots: Snapshots,
        pace: Pace,
        terminal: Terminal,
        faults: Faults,
    ) -> None:
        self.planner, self.reuse, self.workload, self.folder = planner, reuse, reuse.keys.workload, folder
        self.snapshots, self.pace, self.terminal, self.faults = snapshots, pace, terminal, faults
        self._first_seen: dict[Job, tuple[float, float]] = {}

    def next_order(self) -> Order | None:
        while job := self.planner.next_job():
            values = self.planner.standings.records.config_of(job).values
            if not (run := self.reuse.run_for(job, values)):
                experiment = self.workload.experiment(job.learner, job.stage, values, job.seed)
                return Order(job, self._name(job), experiment, self.workload.snapshot_name(job.learner, experiment))
            self.planner.record(run)
        return None

    def received(self, order: Order, parcel: Parcel) -> None:
        assert parcel.run
        if parcel.saved_learner:  # first, so that a record always has its file
            write_atomically(self.folder.saved_learner(order.job), parcel.saved_learner)
        run = replace(parcel.run, key=self.reuse.keys.of_run(order.job.learner, order.experiment))
        self.planner.record(run)
        if order.job.stage != "search":  # the best config may turn out to be the reference
            self.reuse.shelf.add(self.folder, run)
        self._first_seen.pop(order.job, None)
        if parcel.has_snapshot:
            self.snapshots.remove(order.snapshot_name)
        if not parcel.run.result:
            self._show_failure(parcel.run)
        self.pace.add(parcel.run)

    def stalled(self, order: Order, reason: str) -> None:
        self.received(order, Parcel(SeedRun(order.job, None, finished_at=time.time(), error=reason), has_snapshot=True))

    def worker_died(self, order: Order, death: Death) -> None:
        self._first_seen.pop(order.job, None)
        if death.unusable_node:
            self.planner.give_back(order.job)
            self.faults.tell(f"{death.cause.rstrip('.')}. No seed will run there.", kind=death.unusable_node)
        elif failed := self.planner.worker_died(order.job, death.cause):
            self._show_failure(failed)
        else:
            text, kind = f"the worker of {order.name} died. That seed will run again.", failure_kind(death.cause)
            if "\n  File " not in death.cause:
                self.faults.tell(f"{text} {death.cause}")
            elif self.faults.has_told(kind):  # the same stack again
                self.faults.tell(f"{text} {death.cause.splitlines()[0]}")
            else:
                self.faults.tell(f"{text} {death.cause}", kind)

    def tick(self, progress: dict[Job, float], slots: int) -> None:
        now = time.monotonic()
        if self.planner.time_limit:
            self.planner.time_limit.slots = slots
        for job, share in progress.items():
            if share:
                then, share_then = self._first_seen.setdefault(job, (now, share))
                if share > share_then:
                    self.pace.guess(job.learner, (now - then) / (share - share_then))
        standings = self.planner.standings
        learners = [
            LearnerProgress.of(standings, p.learner, list(p.searched.values())) for p in self.planner.plans.values()
        ]
        self.terminal.progress(learners, standings.metric.name, slots, self.pace.seconds_left(learners, slots))

    def _show_failure(self, run: SeedRun) -> None:
        text = f"{self._name(run.job)} failed:\n{run.error.rstrip()}\n{announcement.rerun_line(self.folder, run.job)}"
        self.faults.tell(text, kind=f"failed: {failure_kind(run.error)}")
        plan = self.planner.plans[run.job.learner]
        if plan.abandoned and not plan.running:
            self.faults.tell(f"every run of {run.job.learner} fails alike, so it gets no more.")

    def _name(self, job: Job) -> str:
        return f"{self.workload.spec.learners[job.learner].title} #{job.config}, seed {job.seed}"
