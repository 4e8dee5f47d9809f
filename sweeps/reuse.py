"""Takes over what other sweeps in the output folder have computed. All is copied, so each folder stands alone."""

from collections import Counter
from dataclasses import dataclass, replace

from sweeps.execution.keys import Keys
from sweeps.search import proposer
from sweeps.search.planner import Planner
from sweeps.search.standings import Standings
from sweeps.spec import LearnerSpec
from sweeps.state import Job, SeedRun, Shelf, SweepFolder
from tacl.core import Values, write_atomically


@dataclass(frozen=True)
class Reuse:
    """Without a `folder` to copy to, it only shows what could be reused."""

    shelf: Shelf
    keys: Keys
    folder: SweepFolder | None

    def take_over(self, standings: Standings) -> list[SeedRun]:
        """Adds to the records all that needs no computing: the configs of a like search, and every run that is due."""
        for learner in standings.spec.learners.values():
            self._adopt_configs(standings, learner)
            self._adopt_reference(standings, learner)
        planner, taken = Planner(standings), []
        while job := planner.next_job(new_configs=False):  # one that is not found stays as if it were running
            if run := self.run_for(job, standings.records.config_of(job).values):
                planner.record(run)
                taken.append(run)
        return taken

    def run_for(self, job: Job, values: Values) -> SeedRun | None:
        experiment = self.keys.workload.experiment(job.learner, job.stage, values, job.seed)
        for source, run in self.shelf.runs(self.keys.of_run(job.learner, experiment)):
            if job.stage != "search" and run.status == "ok" and experiment.method.can_be_saved:
                try:
                    saved = source.saved_learner(run.job).read_bytes()
                except OSError:
                    continue
                if self.folder:
                    write_atomically(self.folder.saved_learner(job), saved)
            return replace(run, job=job, reused_from=run.reused_from or source.path.name)
        return None

    def doubtful(self, standings: Standings) -> Counter[str]:
        """By learner, the runs that count here though no other sweep would take them over today."""
        workload, records, found = self.keys.workload, standings.records, Counter[str]()
        for job in standings.current():
            if (run := records.runs.get(job)) and run.key and run.result:
                experiment = workload.experiment(job.learner, job.stage, records.config_of(job).values, job.seed)
                found[job.learner] += run.key != self.keys.of_run(job.learner, experiment)
        return +found

    def _adopt_configs(self, standings: Standings, learner: LearnerSpec) -> None:
        """A sampler's proposals depend on which seeds ended first, so the same search would not find them again."""
        search = self.keys.of_search(learner.label)
        taken = {proposer.identity(learner.space, group.config.values) for group in standings.searched(learner)}
        for config in self.shelf.configs(search):
            identity = proposer.identity(learner.space, config.values)
            if identity not in taken and len(taken) < standings.budget(learner).configs:
                taken.add(identity)
                standings.add_config(learner, config.values, config.origin, config.sampler, search)

    def _adopt_reference(self, standings: Standings, learner: LearnerSpec) -> None:
        if standings.reference(learner) or (values := standings.spec.reference_values(learner)) is None:
            return
        seeds, label = standings.spec.seeds("reference"), learner.label
        keys = (self.keys.of_run(label, self.keys.workload.experiment(label, "reference", values, s)) for s in seeds)
        if any(run for key in keys for run in self.shelf.runs(key)):
            standings.add_config(learner, values, "reference", None, "")
