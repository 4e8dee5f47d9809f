"""The results of a stored sweep."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sweeps.search.history import History
from sweeps.search.progress import LearnerProgress, Pace, Timing
from sweeps.spec import LearnerSpec, Stage
from sweeps.store import Config, OnChange, Provenance, RunRecord, Sweep, SweepFolder
from tacl.core import Values, counted


class PossiblyStaleRuns(NamedTuple):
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
        provenance = sweep.provenance
        return cls(sweep.spec, sweep.records, sweep.metric, provenance.revision, provenance.search_metric, sweep=sweep)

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
        return any(group.is_test and group.results for group in groups)

    @property
    def is_in_row_order(self) -> bool:
        """Whether the stream is data with no tasks, which is scored online whatever the spec says."""
        runs = self.records.runs.values()
        if self.spec.tune_on.benchmark:
            return any(run.result and run.result.task_scores("online") for run in runs if run.job.is_test)
        stream = self.provenance.search_stream
        has_no_tasks = stream is not None and not stream.tasks
        return has_no_tasks or any(run.result and run.result.task_scores("online") for run in runs)

    @property
    def has_tuned(self) -> bool:
        """Whether any learner's search has had more than one config to choose from."""
        return any(map(self.is_tuned, self.spec.learners.values()))

    @property
    def test_length(self) -> float:
        """How many times as many steps a test run has as a run of the search."""
        stream = self.provenance.search_stream
        return (self.spec.pretraining_steps + self.provenance.steps) / stream.steps if stream else 1.0

    def pace(self, timings: Mapping[str, Timing]) -> Pace:
        """Return the expected length of each learner's runs, given that of a run of its search."""
        return Pace({label: timing.seconds for label, timing in timings.items()}, self.test_length)

    def progress(self, learner: LearnerSpec) -> LearnerProgress:
        """Count the learner's configs and runs, without the stale ones."""
        return LearnerProgress.of(self, learner)

    def is_tuned(self, learner: LearnerSpec) -> bool:
        """Return whether a search of the learner has had more than one config to choose from."""
        return self.most_configs_run(learner, "search") > 1

    def most_configs_run(self, learner: LearnerSpec, stage: Stage) -> int:
        """Return the most configs that any one of the learner's searches has run in a stage, including stale ones."""
        configs = self.records.configs[learner.label]
        by_search = Counter(configs[number].search_number for number in self.configs_run(learner, stage))
        return max(by_search.values(), default=0)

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
        """Return all the configs that the learner's searches have proposed, including those of earlier ranges."""
        return [config for config in self.records.configs[learner.label] if config.origin != "reference"]

    def possibly_stale_runs(self, learner: LearnerSpec) -> PossiblyStaleRuns | None:
        """Return the learner's possibly stale runs: they count, but the last invocation had another environment."""
        environment = self.provenance.environment[learner.label]
        runs = [self.records.runs[group.job(seed)] for group in self.groups(learner) for seed in group.results]
        kept = [run for run in runs if run.environment != environment]
        now = self.sweep.learner_identity(learner.label)
        changes: list[str] = []
        for run in {run.environment: run for run in kept}.values():
            changes += map(str, self.sweep.recorded_identity(run).differences(now, OnChange.NOTE))
        return PossiblyStaleRuns(len(kept), list(dict.fromkeys(changes))) if changes else None
