"""Takes one search of a learner through its stages: the search, the test of the winner, and that of the reference."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from sweeps.search import proposer
from sweeps.search.group import RunGroup
from sweeps.search.history import History
from sweeps.search.scheduler import Scheduler
from sweeps.spec import LearnerSpec
from sweeps.store import Config, Job, Origin, RunRecord
from tacl.core import Values

# A learner with no result is abandoned once this many configs, or test seeds if it has no search, have failed alike.
_FAILED_CONFIGS_TO_ABANDON = 5
_FAILED_SEEDS_TO_ABANDON = 3
_BAD_CONFIGS_BEFORE_CORNERS = 2


class LearnerPlan:
    """Offers the next jobs of one of a learner's searches, and records their runs.

    Its only state besides the records is which jobs are running, and which have failed in this invocation.

    Attributes:
        search: The number of the search.
        searched: The competing configs, by number.
        open: Those of them that have seeds due.
        reference: The reference's runs on this search's test seeds, once it has a config.
        running: The jobs that have been handed out and have not ended.
    """

    def __init__(self, learner: LearnerSpec, search: int, history: History, search_key: str) -> None:
        self.learner = learner
        self.search = search
        self.history = history
        self.options = history.spec.options
        self._search_key = search_key
        self.searched: dict[int, RunGroup] = {}
        self.open: dict[int, RunGroup] = {}
        self.reload()
        self.reference = history.reference(learner, search)
        self.running: set[Job] = set()

        self._tried = {proposer.point_key(learner.space, group.config.values) for group in self.searched.values()}
        # The cause of a failure may have been fixed since, so each invocation tries such runs once more.
        self._to_retry = [group.job(seed) for group in self.searched.values() for seed in group.failed]
        self._failures: dict[Job, str] = {}
        # Stale runs don't count: they say nothing about the learner as it is now.
        self._has_result = any(group.results for group in history.groups(learner))

    @property
    def scheduler(self) -> Scheduler:
        return self.history.scheduler(self.learner, self.search)

    @property
    def has_configs_to_propose(self) -> bool:
        return len(self.searched) < self.scheduler.budget.configs

    @property
    def has_finished_searching(self) -> bool:
        return not (self.has_configs_to_propose or self.open or any(not job.is_test for job in self.running))

    @property
    def is_testing(self) -> bool:
        """Whether the best config has started on the test data, after which the search must not change."""
        if not self.has_finished_searching:
            return False
        if any(job.stage == "final" for job in self.running):
            return True
        final = self._final()
        return final is not None and bool(final.costs)

    @property
    def awaits_its_first_result(self) -> bool:
        return bool(self.running) and not (self._has_result or self._failures)

    @property
    def tests_done(self) -> int:
        return sum(len(group.costs) for group in (self._final(), self.reference) if group)

    @property
    def abandoned(self) -> bool:
        """Whether the learner has never given a result, and keeps failing in the same way."""
        if self._has_result or not self._failures:
            return False
        if not self.learner.space:
            return max(Counter(self._failures.values()).values()) >= _FAILED_SEEDS_TO_ABANDON
        if self.has_configs_to_propose and (self.options.sampler == "grid" or self._untried_corner()):
            return False  # The other end of the ranges may work.
        failure_by_config = {job.config: signature for job, signature in self._failures.items()}
        return max(Counter(failure_by_config.values()).values()) >= _FAILED_CONFIGS_TO_ABANDON

    def search_job(self) -> Job | None:
        """Return a further run of a config that has been started."""
        due = (group.job(seed) for group in self.open.values() for seed in group.due)
        return self._first_available(self._to_retry) or self._first_available(due)

    def new_config_job(self) -> Job | None:
        """Propose a config, and return its first run."""
        if not self.has_configs_to_propose or len(self.open) >= self.options.configs_in_flight:
            return None
        proposal = self._proposal()
        if proposal is None:
            return None
        values, origin = proposal
        sampler = self.options.sampler if origin == "model" else None
        group = self.add_search_config(self.learner.fixed | values, origin, sampler)
        return group.job(group.seeds[0])

    def final_job(self) -> Job | None:
        """Return a test run of the best config, once the search has finished."""
        final = self._final()
        return self._available_test_job(final) if final else None

    def reference_job(self) -> Job | None:
        """Return a test run of the reference, and record its config if that has not been done."""
        self.add_reference_config()
        return self.known_reference_job()

    def known_reference_job(self) -> Job | None:
        """Return a test run of the reference, if it has a config."""
        return self._available_test_job(self.reference) if self.reference else None

    def has_tried(self, values: Values) -> bool:
        return proposer.point_key(self.learner.space, values) in self._tried

    def add_search_config(self, values: Values, origin: Origin, sampler: str | None) -> RunGroup:
        """Record a config of the search, and return its group."""
        config = self._add_config(values, origin, sampler=sampler, search=self._search_key, search_number=self.search)
        self._tried.add(proposer.point_key(self.learner.space, values))
        self._refresh(config)
        return self.searched[config.number]

    def add_reference_config(self) -> None:
        """Record the reference's config, if there is a reference and that has not been done."""
        values = self.history.spec.reference_values(self.learner)
        if self.reference is None and values is not None:
            if not self.history.reference(self.learner):  # All the learner's searches share it.
                self._add_config(values, "reference")
            self.reference = self.history.reference(self.learner, self.search)

    def record(self, run: RunRecord) -> None:
        """Add a run that has ended to the records."""
        job, records = run.job, self.history.records
        records.add(run)
        self.running.discard(job)
        if job in self._to_retry:
            self._to_retry.remove(job)
        if run.result:
            self._has_result = True
        else:
            self._failures[job] = run.failure_signature
        if job.stage == "reference":
            self.reference = self.history.reference(self.learner, self.search)
        elif not job.is_test:
            self._refresh(records.config_of(job))

    def reload(self) -> None:
        """Read the search from the records, as is needed after its budget has changed."""
        self.searched = {group.config.number: group for group in self.history.searched(self.learner, self.search)}
        self.open = {number: group for number, group in self.searched.items() if group.due}

    def _refresh(self, config: Config) -> None:
        """Read one config's runs again, and let the scheduler react to them."""
        self.searched[config.number] = self.history.group(config, "search")
        for group in self.scheduler.schedule(list(self.searched.values())):
            number = group.config.number
            # A search may have thousands of configs, so skip those that the scheduler has left alone.
            if group is self.searched[number] and number != config.number:
                continue
            self.searched[number] = group
            if group.due:
                self.open[number] = group
            else:
                self.open.pop(number, None)
        self.open = dict(sorted(self.open.items()))

    def _final(self) -> RunGroup | None:
        if not self.has_finished_searching:
            return None
        best = self.history.best(list(self.searched.values()))
        return self.history.group(best.config, "final") if best else None

    def _proposal(self) -> tuple[Values, Origin] | None:
        """Return the next values to try, or None if it is better to wait for the scores of running configs."""
        space, spec = self.learner.space, self.history.spec
        # Values such as the published ones come from the whole stream, which `tune_on` keeps from the search.
        reference = spec.reference_values(self.learner) if spec.tune_on.is_default else None
        if reference and self.learner.admits(reference) and not self.has_tried(reference):
            return reference, "start"
        if self.options.sampler == "grid":
            return proposer.next_on_the_grid(space, self._tried), "grid"
        if self._all_diverged_or_failed() and (corner := self._untried_corner()):
            return corner, "corner"  # A model has nothing to go by, and the ends are the likeliest to be different.

        seed_parts: tuple[str | int, ...] = (self.options.search_seed, self.learner.label, len(self.searched))
        if self.search:  # The first search keeps the proposals that it has without `searches`.
            seed_parts += (f"search {self.search}",)
        startup_configs = proposer.startup_configs(self.scheduler.budget.configs)
        if self.options.sampler != "random" and len(self.searched) >= startup_configs:
            observations = [
                proposer.Observation(group.config.values, self.history.sampler_cost(group))
                for group in self.searched.values()
            ]
            scored = sum(observation.cost is not None for observation in observations)
            if scored >= max(2, startup_configs // 2):
                return proposer.propose(space, self.options.sampler, observations, self._tried, seed_parts)
            if self.open:
                return None  # A wide cluster would otherwise spend the whole budget on random configs.
        return proposer.propose(space, "random", [], self._tried, seed_parts)

    def _all_diverged_or_failed(self) -> bool:
        ended = [group for group in self.searched.values() if group.costs]
        return len(ended) >= _BAD_CONFIGS_BEFORE_CORNERS and all(
            group.diverged == len(group.results) for group in ended
        )

    def _untried_corner(self) -> Values | None:
        """Return the low ends of all ranges, or else the high ends, unless both have been tried."""
        for end in (0, 1):
            corner = {name: dimension.ends[end] for name, dimension in self.learner.space.items()}
            if not self.has_tried(corner):
                return corner
        return None

    def _add_config(self, values: Values, origin: Origin, **details: Any) -> Config:
        records, label = self.history.records, self.learner.label
        revision = self.history.present_revision(self.learner)
        config = Config(label, len(records.configs[label]), values, origin, revision, **details)
        records.add(config)
        return config

    def _available_test_job(self, group: RunGroup) -> Job | None:
        """Return a test run of `group`.

        The best config may be the reference. Each seed then runs for only one of them, and the other reuses it.
        """
        records = self.history.records
        running_seeds = {
            job.seed for job in self.running if job.is_test and records.config_of(job).values == group.config.values
        }
        return self._first_available(group.job(seed) for seed in group.due if seed not in running_seeds)

    def _first_available(self, jobs: Iterable[Job]) -> Job | None:
        return next((job for job in jobs if job not in self.running and job not in self._failures), None)
