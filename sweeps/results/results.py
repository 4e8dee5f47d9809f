"""The results of a stored sweep."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sweeps.search.history import History
from sweeps.search.progress import LearnerProgress
from sweeps.spec import LearnerSpec
from sweeps.store import OnChange, Provenance, Sweep, SweepFolder
from tacl.core import counted


class KeptRuns(NamedTuple):
    """Runs that still count, though the library or the machine has changed since they were computed."""

    runs: int
    changes: list[str]

    def __str__(self) -> str:
        return (
            f"{counted(self.runs, 'run')} from before a change: {'; '.join(self.changes)}. "
            "If that can affect the scores, give the learner a new label to recompute them"
        )


@dataclass(frozen=True, kw_only=True)
class Results(History):
    """A sweep's history, together with its folder and its provenance. It never writes, and imports no user code."""

    sweep: Sweep

    @classmethod
    def of(cls, sweep: Sweep) -> Results:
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

    def progress(self, learner: LearnerSpec) -> LearnerProgress:
        return LearnerProgress.of(self, learner)

    def is_tuned(self, learner: LearnerSpec) -> bool:
        """Return whether the learner's search has had more than one config to choose from."""
        configs = {job.config for job in self.records.runs if job.learner == learner.label and job.stage == "search"}
        return len(configs) > 1

    def kept_runs(self, learner: LearnerSpec) -> KeptRuns | None:
        """Return the learner's possibly stale runs: those that count, but not from the last invocation's environment."""
        environment = self.provenance.environment[learner.label]
        runs = [self.records.runs[group.job(seed)] for group in self.groups(learner) for seed in group.results]
        kept = [run for run in runs if run.environment != environment]
        now = self.sweep.learner_identity(learner.label)
        changes: list[str] = []
        for run in {run.environment: run for run in kept}.values():
            changes += map(str, self.sweep.recorded_identity(run).differences(now, OnChange.NOTE))
        return KeptRuns(len(kept), list(dict.fromkeys(changes))) if changes else None
