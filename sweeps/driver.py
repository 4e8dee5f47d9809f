"""One invocation of a sweep, from the plan to the results. Running it again goes on where it stopped."""

from __future__ import annotations

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from sweeps import announcement, outcome, resuming
from sweeps.execution.ray_session import ray_session
from sweeps.folder import Sweep, SweepFolder
from sweeps.interrupts import Interrupts
from sweeps.machine import caller_has_ray
from sweeps.progress import LearnerProgress, Pace
from sweeps.provenance import Provenance
from sweeps.records import Journal, Records, RecordsFile
from sweeps.request import Request
from sweeps.search.standings import Standings
from sweeps.spec.model import Spec
from sweeps.terminal import Terminal
from sweeps.tracking.process import MirrorProcess
from sweeps.tracking.store import Store
from sweeps.workload import Workload
from tacl.errors import InputError
from tacl.losses import METRICS


class Driver:
    def __init__(
        self, request: Request, store: Store, address: str | None, data_dir: Path | None, terminal: Terminal
    ) -> None:
        self.request, self.spec, self.store, self.terminal = request, request.spec, store, terminal
        self.address, self.data_dir = address, data_dir
        self.embedded = not (address or caller_has_ray())
        self.folder = SweepFolder(store.output / request.folder_name)
        self.interrupts = Interrupts()

    def dry_run(self) -> None:
        self.terminal.say(self.request.heading)
        workload = Workload(self.spec, self.request.profile, self.data_dir)
        self._to_store(workload)
        self._announce(workload, self.folder.open().records if self.folder.spec.exists() else Records())

    def run(self) -> bool:
        """Says whether the sweep is complete."""
        self.terminal.say(self.request.heading)
        with self.interrupts.handled(), self.folder.locked(), ExitStack() as stack:
            workload = Workload(self.spec, self.request.profile, self.data_dir)
            spec, provenance = self._to_store(workload)
            journal = Journal(self.folder.records)
            standings, pace = self._announce(workload, journal)
            self.folder.write_spec(spec, provenance)
            mirror = stack.enter_context(closing(MirrorProcess(self.folder, self.store, self.terminal.warn)))
            if not all(map(standings.is_complete, self.spec.learners.values())):
                self._run_seeds(workload, standings, pace)
            complete = all(map(standings.is_complete, self.spec.learners.values()))
            if complete and spec.learners.keys() == self.spec.learners.keys():
                shutil.rmtree(self.folder.snapshots, ignore_errors=True)
            with self.interrupts.handled():  # again, as Ray has set handlers of its own
                outcome.publish(Sweep(self.folder, spec, provenance, journal), mirror, self.store, self.terminal)
            return complete

    def _to_store(self, workload: Workload) -> tuple[Spec, Provenance]:
        if self.folder.spec.exists():
            old = self.folder.open()
            for label in resuming.unsearched_changes(old, self.spec):
                self.terminal.warn(f"{label} has new ranges, and no configs left to search them. Raise `configs`.")
            return resuming.continued(old, self.spec, workload.provenance)
        if RecordsFile(self.folder.records).entries:
            raise InputError(
                f"{self.folder.spec} is missing beside its records. Restore it, or choose another --output."
            )
        return self.spec, workload.provenance

    def _announce(self, workload: Workload, records: Records) -> tuple[Standings, Pace]:
        standings = Standings(self.spec, records, METRICS[workload.provenance.loss])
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
        import ray

        from sweeps.dispatcher import SweepDispatcher
        from sweeps.execution.capacity import Capacity
        from sweeps.execution.snapshots import Snapshots
        from sweeps.execution.trainable import Workshop
        from sweeps.execution.tuning import run_trials
        from sweeps.search.planner import Planner

        options = self.spec.options
        snapshots = Snapshots(options.storage_path or str(self.folder.snapshots))
        snapshots.prepare()
        dispatcher = SweepDispatcher(Planner(standings), workload, self.folder, snapshots, pace, self.terminal)
        if (first := dispatcher.next_order()) is None:
            return
        with ray_session(self.address):
            capacity = Capacity(self.spec.resources, self.embedded)
            data = {"validation": ray.put(workload.dataset.validation), "test": ray.put(workload.dataset.test)}
            workshop = Workshop(data, snapshots, options.snapshot_seconds, workload.threads)
            try:
                run_trials(dispatcher, first, workshop, capacity, self.interrupts)
            finally:
                self.terminal.end_progress()
