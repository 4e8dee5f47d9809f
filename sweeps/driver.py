"""One invocation of a sweep, from the plan to the results. Running it again goes on where it stopped."""

import shutil
import time
from contextlib import ExitStack, closing
from pathlib import Path

import ray

from sweeps.console import announcement
from sweeps.console.terminal import Terminal
from sweeps.dispatcher import SweepDispatcher
from sweeps.execution import estimate
from sweeps.execution.capacity import Capacity
from sweeps.execution.keys import Keys
from sweeps.execution.probe import Probe
from sweeps.execution.ray_session import RayOnDemand
from sweeps.execution.snapshots import Snapshots
from sweeps.execution.trainable import Workshop
from sweeps.execution.tuning import run_trials
from sweeps.execution.workload import Workload
from sweeps.host.interrupts import Interrupts
from sweeps.publishing import publish
from sweeps.reuse import Reuse
from sweeps.search.planner import Planner
from sweeps.search.progress import LearnerProgress, Pace
from sweeps.search.standings import Standings
from sweeps.search.time_limit import TimeLimit, seconds_used
from sweeps.spec import Request, Spec
from sweeps.state import Faults, Journal, Records, RecordsFile, Shelf, Sweep, SweepFolder, resuming, revisions
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.store import Store
from tacl.core import InputError


class Driver:
    def __init__(
        self, request: Request, store: Store, cluster: RayOnDemand, data_dir: Path | None, terminal: Terminal
    ) -> None:
        self.request, self.spec, self.store, self.terminal = request, request.spec, store, terminal
        self.cluster, self.data_dir = cluster, data_dir
        self.folder = SweepFolder(store.output / request.folder_name)
        self.interrupts, self.faults = Interrupts(), Faults(self.folder.faults, terminal.warn)

    def dry_run(self) -> None:
        with closing(Probe()) as probe:
            self._plan(Workload(self.spec, self.request.profile, self.data_dir), probe)

    def run(self) -> bool:
        """Says whether the sweep is complete."""
        started = time.monotonic()
        with self.interrupts.handled(), self.folder.locked(), ExitStack() as stack:
            with closing(Probe()) as probe:
                workload = Workload(self.spec, self.request.profile, self.data_dir)
                spec, shelf, keys, pace = self._plan(workload, probe)
            self.folder.write_spec(spec, provenance := workload.provenance)
            journal, reuse = Journal(self.folder.records, provenance.added_values), Reuse(shelf, keys, self.folder)
            reuse.take_over(standings := self._standings(workload, journal))
            mirror = stack.enter_context(closing(MirrorProcess(self.folder, self.store, self.faults.tell)))
            if not standings.complete:
                self._run_seeds(reuse, standings, pace, started)
            if standings.complete and spec.learners.keys() == self.spec.learners.keys():
                shutil.rmtree(self.folder.snapshots, ignore_errors=True)
            with self.interrupts.handled():  # again, as Ray has set handlers of its own
                publish(Sweep(self.folder, spec, provenance, journal), mirror, self.store, self.terminal)
            return standings.complete

    def _plan(self, workload: Workload, probe: Probe) -> tuple[Spec, Shelf, Keys, Pace]:
        """Says what is going to happen, and writes nothing. The spec is the one to store."""
        spec, changes = self._continue(workload)
        shelf, keys = Shelf(self.store.output), Keys(workload)
        records = RecordsFile(self.folder.records, workload.provenance.added_values).copy()
        reuse, standings = Reuse(shelf, keys, None), self._standings(workload, records)
        changes += [announcement.doubt_line(label, runs) for label, runs in reuse.doubtful(standings).items()]
        reused = reuse.take_over(standings)
        progress = [LearnerProgress.of(standings, learner) for learner in self.spec.learners.values()]
        lines = [*announcement.plan(standings, workload.provenance), *changes]
        self.terminal.say("\n".join(["", *lines, announcement.runs_line(progress, reused, self.folder.path)]))
        if not any(each.remaining for each in progress):
            return spec, shelf, keys, Pace({})
        timings = estimate.timings(standings, workload, keys, shelf, probe)
        self.terminal.say(announcement.estimate(self.spec, timings, progress, self.cluster.is_embedded) + "\n")
        return spec, shelf, keys, Pace({label: timing.seconds for label, timing in timings.items()})

    def _continue(self, workload: Workload) -> tuple[Spec, list[str]]:
        """The workload's provenance takes in that of earlier invocations. Also returns what to say of changes."""
        if not self.folder.spec.exists():
            if RecordsFile(self.folder.records).entries:
                mend = "Restore it from a copy, or choose another --output."
                raise InputError(f"{self.folder.spec} is missing beside its records. {mend}")
            return self.spec, []
        old = self.folder.open()
        spec, workload.provenance = resuming.continued(old, self.spec, workload.provenance)
        standings = self._standings(workload, RecordsFile(self.folder.records, workload.provenance.added_values))
        before, now = (each.current().keys() & old.records.runs.keys() for each in (Standings.of(old), standings))
        lines = []
        for label, learner in self.spec.learners.items():
            if reasons := list(revisions.changes(old, spec, learner, workload.provenance)):
                gone, back = (sum(job.learner == label for job in jobs) for jobs in (before - now, now - before))
                lines.append(announcement.change_line(learner, reasons, gone, back))
            changed = learner.space and learner.space != old.spec.learners.get(label, learner).space
            if changed and len(standings.searched(learner)) >= spec.budget(learner):
                self.terminal.warn(f"{label} has new ranges, and no configs left to search them. Raise `configs`.")
        return spec, lines

    def _standings(self, workload: Workload, records: Records) -> Standings:
        return Standings(self.spec, records, workload.cost, workload.provenance.revision)

    def _run_seeds(self, reuse: Reuse, standings: Standings, pace: Pace, started: float) -> None:
        options, workload = self.spec.options, reuse.keys.workload
        snapshots = Snapshots(options.storage_path or str(self.folder.snapshots))
        snapshots.prepare()
        allowed = options.seconds_allowed
        limit = TimeLimit(allowed, started + allowed - seconds_used(standings), pace) if allowed else None
        planner = Planner(standings, limit, {label: reuse.keys.of_search(label) for label in self.spec.learners})
        dispatcher = SweepDispatcher(planner, reuse, self.folder, snapshots, pace, self.terminal, self.faults)
        if (first := dispatcher.next_order()) is None:
            return
        self.cluster.start()
        capacity = Capacity(self.spec.resources, self.cluster.is_embedded)
        data = {"validation": ray.put(workload.dataset.validation), "test": ray.put(workload.dataset.test)}
        workshop = Workshop(
            data,
            workload.dataset.raw_form,
            snapshots,
            options.snapshot_seconds,
            options.stall_seconds,
            workload.threads,
            options.precision,
        )
        try:
            run_trials(dispatcher, first, workshop, capacity, self.interrupts)
        finally:
            self.terminal.end_progress()
