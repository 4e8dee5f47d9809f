"""One invocation of a sweep, from the plan to the results. Running it again goes on where it stopped."""

from __future__ import annotations

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from sweeps import outcome, resuming
from sweeps.execution.ray_session import ray_session
from sweeps.folder import Sweep, SweepFolder
from sweeps.interrupts import Interrupts
from sweeps.machine import caller_has_ray
from sweeps.progress import LearnerProgress, Pace, duration
from sweeps.provenance import Provenance
from sweeps.records import Journal, Records
from sweeps.request import Request
from sweeps.search.standings import Standings
from sweeps.spec.model import Spec
from sweeps.terminal import Terminal
from sweeps.tracking.process import MirrorProcess
from sweeps.tracking.store import Store
from sweeps.workload import Workload
from tacl.losses import METRICS


class Driver:
    def __init__(
        self, request: Request, store: Store, address: str | None, data_dir: Path | None, terminal: Terminal
    ) -> None:
        self.request, self.spec, self.store, self.terminal = request, request.spec, store, terminal
        self.address, self.data_dir = address, data_dir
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
            outcome.publish(Sweep(self.folder, spec, provenance, journal), mirror, self.store, self.terminal)
            return complete

    def _to_store(self, workload: Workload) -> tuple[Spec, Provenance]:
        if self.folder.spec.exists():
            return resuming.continued(self.folder.open(), self.spec, workload.provenance)
        return self.spec, workload.provenance

    def _announce(self, workload: Workload, records: Records) -> tuple[Standings, Pace]:
        spec, options, say = self.spec, self.spec.options, self.terminal.say
        standings = Standings(spec, records, METRICS[workload.provenance.loss])
        settings = ", ".join(f"{key}={value}" for key, value in spec.benchmark_values.items() if value is not None)
        say(f"\nBenchmark  {spec.benchmark} ({settings}): {workload.provenance.steps:,} steps a run")
        for note in workload.provenance.data_notes:
            say(f"           {note}")
        progress = [LearnerProgress.of(standings, learner) for learner in spec.learners.values()]
        for each in progress:
            seeds = f"up to {options.seeds}" if options.racing else options.seeds
            stages = [f"{each.budget} configs × {seeds} seeds over {', '.join(each.learner.space)}", "final"] * bool(
                each.budget
            )
            stages += ["reference"] * (spec.reference_values(each.learner) is not None)
            say(f"Learner    {each.learner.title}: {'; '.join(stages)}")
        if spec.left_out:
            say(f"Left out   {', '.join(spec.left_out)}: name one with --learner to add it")
        say(
            f"Scoring    {standings.metric.name}; {options.sampler} search on validation data, "
            f"then {options.final_seeds} fresh seeds on test data"
        )
        done, remaining = sum(each.done for each in progress), sum(each.remaining for each in progress)
        say(
            f"Runs       {remaining:,} to go"
            + (f", {done:,} already done" if done else "")
            + f", in {self.folder.path}"
        )

        pace = Pace(workload.seconds_per_run() if remaining else {})
        for job, run in records.runs.items():
            if run.result and not run.resumed_at_step:
                pace.add(job.learner, run.seconds)
        if remaining:
            say(f"Estimate   {self._estimate(pace, progress)}\n")
        return standings, pace

    def _estimate(self, pace: Pace, progress: list[LearnerProgress]) -> str:
        if (seconds := pace.seconds_left(progress, 1)) is None:
            return "comes with the first seeds, as it can't be measured on this machine"
        bound = "at most about" if self.spec.options.racing else "about"
        if self.address or self.spec.resources.gpu or caller_has_ray():
            return f"{bound} {duration(seconds)} of one seed at a time, to be shared among the workers"
        slots = max(1, int(_usable_cpus() / self.spec.resources.cpu))
        return f"{bound} {duration(seconds / slots)} of learning with {slots} seeds at a time, measured here"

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
        embedded = not (self.address or caller_has_ray())
        with ray_session(self.address):
            capacity = Capacity(self.spec.resources, embedded)
            data = {"validation": ray.put(workload.dataset.validation), "test": ray.put(workload.dataset.test)}
            workshop = Workshop(data, snapshots, options.snapshot_seconds, workload.threads)
            try:
                run_trials(dispatcher, first, workshop, capacity, self.interrupts)
            finally:
                self.terminal.end_progress()


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
