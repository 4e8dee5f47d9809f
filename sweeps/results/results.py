"""The results of a stored sweep."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sweeps.search.history import History
from sweeps.search.progress import LearnerProgress
from sweeps.spec import LearnerSpec, Stage
from sweeps.store import Config, OnChange, Provenance, RunRecord, Sweep, SweepFolder
from tacl.core import Values, counted


class KeptRuns(NamedTuple):
    """Runs that still count, though the library or the machine has changed since they were computed."""

    runs: int
    changes: list[str]

    def __str__(self) -> str:
        return f"{counted(self.runs, 'run')} from before a change ({'; '.join(self.changes)})"


@dataclass(frozen=True, kw_only=True)
class Results(History):
    """A sweep's history, together with its folder and its provenance. It never writes, and imports no user code."""

    sweep: Sweep

    @classmethod
    def of(cls, sweep: Sweep) -> Results:
        """Return the view of a sweep. It follows the sweep's records as they grow."""
        return cls(sweep.spec, sweep.records, sweep.metric, sweep.provenance.revision, sweep=sweep)

    @property
    def folder(self) -> SweepFolder:
        return self.sweep.folder

    @property
    def provenance(self) -> Provenance:
        return self.sweep.provenance

    @property
    def has_test_results(self) -> bool:
        """Whether any winner or reference has a result on the test data yet."""
        groups = (group for learner in self.spec.learners.values() for group in self.groups(learner))
        return any(group.stage != "search" and group.results for group in groups)

    @property
    def is_in_row_order(self) -> bool:
        """Whether the stream is data with no tasks, which is scored online whatever the spec says."""
        return any(run.result and run.result.task_scores("online") for run in self.records.runs.values())

    def progress(self, learner: LearnerSpec) -> LearnerProgress:
        """Count the learner's configs and runs, without the stale ones."""
        return LearnerProgress.of(self, learner)

    def is_tuned(self, learner: LearnerSpec) -> bool:
        """Return whether the learner's search has had more than one config to choose from."""
        return len(self.configs_run(learner, "search")) > 1

    def fixed_values(self, learner: LearnerSpec) -> Values:
        """Return the values that the learner's search leaves alone, or all its values if it has nothing to search."""
        return learner.fixed if learner.space else self.spec.reference_values(learner) or {}

    def recorded_runs(self, learner: LearnerSpec, stage: Stage) -> list[RunRecord]:
        """Return all the learner's runs in a stage, including the stale ones."""
        return [run for job, run in self.records.runs.items() if job.learner == learner.label and job.stage == stage]

    def configs_run(self, learner: LearnerSpec, stage: Stage) -> set[int]:
        """Return the numbers of the learner's configs that have a run in a stage, including the stale ones."""
        return {run.job.config for run in self.recorded_runs(learner, stage)}

    def configs_proposed(self, learner: LearnerSpec) -> list[Config]:
        """Return all the configs that the learner's search has proposed, including those of earlier ranges."""
        return [config for config in self.records.configs[learner.label] if config.origin != "reference"]

    def kept_runs(self, learner: LearnerSpec) -> KeptRuns | None:
        """Return the learner's possibly stale runs: they count, but the last invocation had another environment."""
        environment = self.provenance.environment[learner.label]
        runs = [self.records.runs[group.job(seed)] for group in self.groups(learner) for seed in group.results]
        kept = [run for run in runs if run.environment != environment]
        now = self.sweep.learner_identity(learner.label)
        changes: list[str] = []
        for run in {run.environment: run for run in kept}.values():
            changes += map(str, self.sweep.recorded_identity(run).differences(now, OnChange.NOTE))
        return KeptRuns(len(kept), list(dict.fromkeys(changes))) if changes else None
