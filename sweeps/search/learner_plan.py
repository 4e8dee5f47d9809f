"""One learner's way through its stages: search, final, reference."""

from collections import Counter
from collections.abc import Iterable

from sweeps.search import proposer
from sweeps.search.group import Group
from sweeps.search.standings import Standings
from sweeps.spec import LearnerSpec
from sweeps.state import Config, Job, Origin, SeedRun
from tacl.core import Values

# A learner that has never worked is stopped after this many failures alike: of configs, or of fresh seeds.
_CONFIGS_ALIKE, _SEEDS_ALIKE = 5, 3
_BAD_BEFORE_CORNERS = 2


class LearnerPlan:
    """All that it knows beyond the records is what is running and what has failed since it was made."""

    def __init__(self, learner: LearnerSpec, standings: Standings, search: str = "") -> None:
        self.search = search
        self.learner, self.standings, self.options = learner, standings, standings.spec.options
        self.reload()
        self.running: set[Job] = set()
        self._taken = {proposer.identity(learner.space, group.config.values) for group in self.searched.values()}
        # The cause may have been mended since, so each invocation tries them once more.
        self._to_retry = [group.job(seed) for group in self.searched.values() for seed in group.failed]
        self._given_up: set[Job] = set()
        self._failures: dict[Job, str] = {}
        runs = standings.records.runs.items()
        self._has_worked = any(run.result for job, run in runs if job.learner == learner.label)
        self.reference = standings.reference(learner)

    @property
    def has_configs_to_propose(self) -> bool:
        return len(self.searched) < self.standings.budget(self.learner).configs

    @property
    def has_finished_searching(self) -> bool:
        return not (self.has_configs_to_propose or self.open or any(job.stage == "search" for job in self.running))

    @property
    def is_testing(self) -> bool:
        """Whether the best config has gone on to the test data, after which the search must not change."""
        if not self.has_finished_searching:
            return False
        return any(job.stage == "final" for job in self.running) or bool((final := self._final()) and final.costs)

    @property
    def awaits_its_first_result(self) -> bool:
        return bool(self.running) and not (self._has_worked or self._failures)

    @property
    def tests_done(self) -> int:
        return sum(len(group.costs) for group in (self._final(), self.reference) if group)

    @property
    def abandoned(self) -> bool:
        if self._has_worked or not self._failures:
            return False
        if not self.learner.space:
            return max(Counter(self._failures.values()).values()) >= _SEEDS_ALIKE
        configs = Counter({job.config: kind for job, kind in self._failures.items()}.values())
        has_corners_left = (self.options.sampler == "grid" or self._untried_corner()) and self.has_configs_to_propose
        return max(configs.values()) >= _CONFIGS_ALIKE and not has_corners_left

    def search_job(self) -> Job | None:
        """Return a further run of a config that has been started."""
        due = (group.job(seed) for group in self.open.values() for seed in group.due)
        return self._first_free(self._to_retry) or self._first_free(due)

    def final_job(self) -> Job | None:
        """Return a test run of the best config, once the search has finished."""
        final = self._final()
        return self._free_test_seed(final) if final else None

    def new_config_job(self) -> Job | None:
        if not self.has_configs_to_propose or len(self.open) >= self.options.configs_in_flight:
            return None
        if (proposal := self._proposal()) is None:
            return None
        config = self._add_config(self.learner.fixed | proposal[0], proposal[1])
        self._taken.add(proposer.identity(self.learner.space, config.values))
        self._update(config)
        return self.searched[config.number].job(0)

    def reference_job(self) -> Job | None:
        if self.reference is None and (values := self.standings.spec.reference_values(self.learner)) is not None:
            self.reference = self.standings.group(self._add_config(values, "reference"), "reference")
        return self.known_reference_job()

    def known_reference_job(self) -> Job | None:
        return self._free_test_seed(self.reference) if self.reference else None

    def record(self, run: SeedRun) -> None:
        job, records = run.job, self.standings.records
        records.add(run)
        self.running.discard(job)
        self._to_retry = [other for other in self._to_retry if other != job]
        if run.result:
            self._has_worked = True
        else:
            self._given_up.add(job)
            self._failures[job] = failure_kind(run.error)
        if job.stage == "reference":
            self.reference = self.standings.group(records.config_of(job), job.stage)
        elif job.stage == "search":
            self._update(records.config_of(job))

    def reload(self) -> None:
        """Read the search from the records, as is needed after its budget has changed."""
        self.searched = {group.config.number: group for group in self.standings.searched(self.learner)}
        self.open = {number: group for number, group in self.searched.items() if group.due}

    def _final(self) -> Group | None:
        best = self.standings.best(list(self.searched.values())) if self.has_finished_searching else None
        return self.standings.group(best.config, "final") if best else None

    def _judge(self) -> None:
        groups = self.standings.judged(self.learner, list(self.searched.values()))
        self.searched = {group.config.number: group for group in groups}
        self.open = {number: group for number, group in self.searched.items() if group.due}

    def _update(self, config: Config) -> None:
        group = self.searched[config.number] = self.open[config.number] = self.standings.group(config, "search")
        if self.options.racing:
            self._judge()
        elif not group.due:
            del self.open[config.number]

    def _proposal(self) -> tuple[Values, Origin] | None:
        """None where a wide cluster should wait for scores, rather than spend the budget on random configs."""
        space, reference = self.learner.space, self.standings.spec.reference_values(self.learner)
        if reference and self.learner.admits(reference) and proposer.identity(space, reference) not in self._taken:
            return reference, "start"
        if self.options.sampler == "grid":
            return proposer.next_on_the_grid(space, self._taken), "grid"
        if self._all_went_wrong() and (corner := self._untried_corner()):
            return corner, "corner"
        sampler, start = self.options.sampler, proposer.random_start(self.standings.budget(self.learner).configs)
        groups = self.searched.values() if sampler != "random" and len(self.searched) >= start else []
        history = [proposer.Observation(group.config.values, self.standings.for_sampler(group)) for group in groups]
        if sum(cost is not None for _, cost in history) < max(2, start // 2):
            if history and self.open:
                return None
            sampler = "random"
        purpose = (self.options.search_seed, self.learner.label, len(self.searched))
        return proposer.propose(space, sampler, history, self._taken, purpose)

    def _all_went_wrong(self) -> bool:
        """A model has nothing to go by then, and the ends of the ranges are the likeliest to be different."""
        tried = [group for group in self.searched.values() if group.costs]
        return len(tried) >= _BAD_BEFORE_CORNERS and all(group.diverged == len(group.results) for group in tried)

    def _untried_corner(self) -> Values | None:
        space = self.learner.space
        corners = ({key: dimension.ends[end] for key, dimension in space.items()} for end in (0, 1))
        return next((corner for corner in corners if proposer.identity(space, corner) not in self._taken), None)

    def _add_config(self, values: Values, origin: Origin) -> Config:
        sampler, search = self.options.sampler if origin == "model" else None, self.search * (origin != "reference")
        return self.standings.add_config(self.learner, values, origin, sampler, search)

    def _free_test_seed(self, group: Group) -> Job | None:
        """The best config may be the reference. A run then waits while its twin is running, and reuses the result."""
        config_of, values = self.standings.records.config_of, group.config.values
        under_way = {job.seed for job in self.running if job.stage != "search" and config_of(job).values == values}
        return self._first_free(group.job(seed) for seed in group.due if seed not in under_way)

    def _first_free(self, jobs: Iterable[Job]) -> Job | None:
        return next((job for job in jobs if job not in self.running and job not in self._given_up), None)


def failure_kind(error: str) -> str:
    """Failures are alike if the same exception came from the same line, whatever values its message holds."""
    lines = error.strip().splitlines()
    frames = [index for index, line in enumerate(lines) if line.startswith("  File ")]
    if not frames:
        return error.partition("\n")[0]
    exception = next((line for line in lines[frames[-1] :] if not line.startswith(" ")), "")
    return f"{lines[frames[-1]]} {exception.partition(':')[0]}"
