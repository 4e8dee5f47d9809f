"""One learner's way through its stages: search, final, reference."""

from collections import Counter

from sweeps.search import proposer, racing
from sweeps.search.standings import Group, Standings
from sweeps.spec import LearnerSpec
from sweeps.state import Config, Dropped, Job, Origin, SeedRun
from tacl.core import Values

FAILURES_ALIKE = 3


class LearnerPlan:
    """All that it knows beyond the records is what is running and what has failed since it was made."""

    def __init__(self, learner: LearnerSpec, standings: Standings, search_seed: int) -> None:
        self.learner, self.standings, self.search_seed = learner, standings, search_seed
        self.options, self.budget = standings.spec.options, standings.spec.budget(learner)
        self.searched = {group.config.number: group for group in standings.searched(learner)}
        self.open = {number: None for number, group in self.searched.items() if not group.settled}  # an ordered set
        self.best = standings.best(list(self.searched.values()))
        self.running: set[Job] = set()
        self.abandoned = False
        self._taken = {proposer.identity(learner.space, group.config.values) for group in self.searched.values()}
        self._given_up: set[Job] = set()
        self._failures: Counter[str] = Counter()
        self._has_worked = any(
            run.result for job, run in standings.records.runs.items() if job.learner == learner.label
        )
        self._reference = standings.reference(learner)
        for number in list(self.open):  # a crash may have come between a round and its verdict
            self._judge(number)

    def continuing_job(self) -> Job | None:
        """A seed of a config that has been started, or of the winner."""
        for number in self.open:
            group = self.searched[number]
            if job := self._free_seed(group, racing.seeds_granted(group) if self.options.racing else None):
                return job
        if self.best and self.search_is_over:
            return self._free_seed(self.standings.group(self.best.config, "final"))
        return None

    def new_config_job(self) -> Job | None:
        proposed = len(self.searched)
        if proposed >= self.budget or len(self.open) >= self.options.configs_in_flight:
            return None
        sampler, start = self.options.sampler, proposer.random_start(self.budget)
        history = self._history() if sampler != "random" and proposed >= start else []
        if sum(cost is not None for _, cost in history) < max(2, start // 2):
            if history and self.open:
                return None  # a wide cluster waits for scores, rather than spend the budget on random configs
            sampler = "random"
        purpose = (self.search_seed, self.learner.label, proposed)
        values, origin = proposer.propose(self.learner.space, sampler, history, self._taken, purpose)
        config = self._add_config(self.learner.fixed | values, origin)
        self._taken.add(proposer.identity(self.learner.space, values))
        self.searched[config.number] = self.standings.group(config, "search")
        self.open[config.number] = None
        return self.searched[config.number].job(0)

    def reference_job(self) -> Job | None:
        if self._reference is None and (values := self.standings.spec.reference_values(self.learner)) is not None:
            self._reference = self.standings.group(self._add_config(values, "reference"), "reference")
        return self._free_seed(self._reference) if self._reference else None

    @property
    def search_is_over(self) -> bool:
        return (
            len(self.searched) >= self.budget and not self.open and not any(j.stage == "search" for j in self.running)
        )

    def record(self, run: SeedRun) -> None:
        job, records = run.job, self.standings.records
        records.add(run)
        self.running.discard(job)
        group = self.standings.group(records.config_of(job), job.stage)
        if run.result:
            self._has_worked, self.abandoned = True, False
        else:
            self._fail(run)
        if job.stage == "reference":
            self._reference = group
        elif job.stage == "search":
            self.searched[job.config] = group
            self._judge(job.config)

    def _fail(self, run: SeedRun) -> None:
        self._given_up.add(run.job)
        # A search config that lacks a seed can't be scored, so its other seeds wait for the next invocation.
        if run.job.stage != "search" or self.open.pop(run.job.config, "closed") is None:
            self._failures[failure_kind(run.error)] += 1
        self.abandoned = not self._has_worked and max(self._failures.values(), default=0) >= FAILURES_ALIKE

    def _judge(self, number: int) -> None:
        group = self.searched[number]
        in_a_round = any(job.config == number and job.stage == "search" for job in self.running)
        is_due = self.options.racing and not group.settled and (group.diverged or not in_a_round)
        if is_due and (reason := racing.verdict(group, self.best, self.standings.metric)):
            self.standings.records.add(Dropped(self.learner.label, number, reason))
            group = self.searched[number] = self.standings.group(group.config, "search")
        if group.settled:
            self.open.pop(number, None)
            self.best = self.standings.best([group, *([self.best] if self.best else [])])

    def _history(self) -> list[proposer.Observation]:
        metric = self.standings.metric
        return [
            proposer.Observation(g.config.values, racing.estimated_cost(g, self.best, metric) if g.settled else None)
            for number, g in self.searched.items()
            if g.settled or number in self.open
        ]

    def _add_config(self, values: Values, origin: Origin) -> Config:
        records = self.standings.records
        config = Config(self.learner.label, len(records.configs[self.learner.label]), values, origin)
        records.add(config)
        return config

    def _free_seed(self, group: Group, granted: int | None = None) -> Job | None:
        jobs = (group.job(seed) for seed in group.seeds[:granted] if seed not in group.results)
        return next((job for job in jobs if job not in self.running and job not in self._given_up), None)


def failure_kind(error: str) -> str:
    """Failures are alike if the same exception came from the same line, whatever values its message holds."""
    lines = error.strip().splitlines()
    frames = [index for index, line in enumerate(lines) if line.startswith("  File ")]
    if not frames:
        return error
    exception = next((line for line in lines[frames[-1] :] if not line.startswith(" ")), "")
    return f"{lines[frames[-1]]} {exception.partition(':')[0]}"
