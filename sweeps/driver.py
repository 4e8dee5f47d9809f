"""One invocation of a sweep, from the plan to the results. Running it again goes on where it stopped."""

import shutil
import time
from contextlib import ExitStack, closing
from pathlib import Path

import ray

from sweeps.console import announcement
from sweeps.console.terminal import Terminal
from sweeps.dispatcher import SweepDispatcher
from sweeps.execution.capacity import Capacity
from sweeps.execution.ray_session import ray_session
from sweeps.execution.snapshots import Snapshots
from sweeps.execution.trainable import Workshop
from sweeps.execution.tuning import run_trials
from sweeps.execution.workload import Workload
from sweeps.host.interrupts import Interrupts
from sweeps.host.machine import caller_has_ray
from sweeps.publishing import publish
from sweeps.search.planner import Planner
from sweeps.search.progress import LearnerProgress, Pace
from sweeps.search.standings import Standings
from sweeps.search.time_limit import TimeLimit, seconds_used
from sweeps.spec import Request, Spec
from sweeps.state import Journal, Records, RecordsFile, Sweep, SweepFolder, resuming
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.store import Store
from tacl.core import InputError


class Driver:
    def __init__(
        self, request: Request, store: Store, address: str | None, data_dir: Path | None, terminal: Terminal
    ) -> None:
        self.request, self.spec, self.store, self.terminal = request, request.spec, store, terminal
        self.address, self.data_dir = address, data_dir
        self.embedded = not (address or caller_has_ray())
        self.folder = SweepFolder(store.output / request.folder_name)
        self.interrupts, self._started = Interrupts(), time.monotonic()

    def dry_run(self) -> None:
        workload = Workload(self.spec, self.request.profile, self.data_dir)
        self._continue(workload)
        self._announce(workload, RecordsFile(self.folder.records, workload.provenance.added_values))

    def run(self) -> bool:
        """Says whether the sweep is complete."""
        with self.interrupts.handled(), self.folder.locked(), ExitStack() as stack:
            workload = Workload(self.spec, self.request.profile, self.data_dir)
            spec, provenance = self._continue(workload), workload.provenance
            journal = Journal(self.folder.records, provenance.added_values)
            standings, pace = self._announce(workload, journal)
            self.folder.write_spec(spec, provenance)
            mirror = stack.enter_context(closing(MirrorProcess(self.folder, self.store, self.terminal.warn)))
            if not standings.complete:
                self._run_seeds(workload, standings, pace)
            if standings.complete and spec.learners.keys() == self.spec.learners.keys():
                shutil.rmtree(self.folder.snapshots, ignore_errors=True)
            with self.interrupts.handled():  # again, as Ray has set handlers of its own
                publish(Sweep(self.folder, spec, provenance, journal), mirror, self.store, self.terminal)
            return standings.complete

    def _continue(self, workload: Workload) -> Spec:
        """The spec to store. The workload's provenance takes in that of earlier invocations."""
        if not self.folder.spec.exists():
            if RecordsFile(self.folder.records).entries:
                mend = "Restore it, or choose another --output."
                raise InputError(f"{self.folder.spec} is missing beside its records. {mend}")
            return self.spec
        old = self.folder.open()
        spec, workload.provenance = resuming.continued(old, self.spec, workload.provenance)
        standings = Standings(spec, RecordsFile(self.folder.records, workload.provenance.added_values), workload.cost)
        for label, learner in self.spec.learners.items():
            changed = learner.space and learner.space != old.spec.learners.get(label, learner).space
            if changed and len(standings.searched(learner)) >= spec.budget(learner):
                self.terminal.warn(f"{label} has new ranges, and no configs left to search them. Raise `configs`.")
        return spec

    def _announce(self, workload: Workload, records: Records) -> tuple[Standings, Pace]:
        standings = Standings(self.spec, records, workload.cost)
        progress = [LearnerProgress.of(standings, learner) for learner in self.spec.learners.values()]
        self.terminal.say(
            "\n".join(["", *announcement.plan(standings, workload.provenance, progress, self.folder.path)])
        )
        if not any(each.remaining for each in progress):
            return standings, Pace({})
        pace = Pace(workload.seconds_per_run())
        for run in records.runs.values():
            pace.add(run)
        self.terminal.say(announcement.estimate(self.spec, pace, progress, self.embedded) + "\n")
        return standings, pace

    def _run_seeds(self, workload: Workload, standings: Standings, pace: Pace) -> None:
        options = self.spec.options
        snapshots = Snapshots(options.storage_path or str(self.folder.snapshots))
        snapshots.prepare()
        allowed, used = options.seconds_allowed, seconds_used(standings.records)
        planner = Planner(standings, TimeLimit(allowed, self._started + allowed - used, pace) if allowed else None)
        dispatcher = SweepDispatcher(planner, workload, self.folder, snapshots, pace, self.terminal)
        if (first := dispatcher.next_order()) is None:
            return
        with ray_session(self.address):
            capacity = Capacity(self.spec.resources, self.embedded)
            data = {"validation": ray.put(workload.dataset.validation), "test": ray.put(workload.dataset.test)}
            workshop = Workshop(data, snapshots, options.snapshot_seconds, workload.threads, options.precision)
            try:
                run_trials(dispatcher, first, workshop, capacity, self.interrupts)
            finally:
                self.terminal.end_progress()
