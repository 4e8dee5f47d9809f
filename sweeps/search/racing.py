"""Racing: a scheduler that runs all configs on one seed, and promotes only the best of them to more.

Seeds differ from each other more than good configs do, so all the configs of a round run on the same seeds. Who is
in the race follows from the scores alone, so a dropped config comes back if the better ones stop competing.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from sweeps.search.group import RunGroup
from sweeps.search.scheduler import Budget, Round, Scheduler

# The first round promotes one config in 4, and later rounds one in 3.5, but never fewer than two.
_FIRST_CUT = 4
_LATER_CUTS = 3.5
_MIN_PROMOTED = 2


@dataclass(frozen=True)
class Racing(Scheduler):
    """Successive halving over seeds. With 26 configs and 10 seeds the rounds are 26 × 1 seed, 7 × 3 and 2 × 10.

    Attributes:
        dropped_earlier: The configs that the records list as dropped. They get no more seeds while they are beaten.
    """

    dropped_earlier: frozenset[int] = frozenset()

    def rounds(self) -> list[Round]:
        rounds = [Round(self.budget.configs, 1)]
        while rounds[-1].seeds < self.budget.seeds:
            configs = rounds[-1].configs
            cut = _FIRST_CUT if len(rounds) == 1 else _LATER_CUTS
            promoted = min(configs, max(_MIN_PROMOTED, math.ceil(configs / cut)))
            rounds.append(Round(promoted, min(self.budget.seeds, _seeds_of_round(len(rounds)))))
        return rounds

    @property
    def planned_runs(self) -> int:
        """The runs of all rounds. More are needed only if every finalist diverges or fails."""
        rounds = pairwise([Round(0, 0), *self.rounds()])
        return sum(current.configs * (current.seeds - previous.seeds) for previous, current in rounds)

    def schedule(self, groups: list[RunGroup]) -> list[RunGroup]:
        seed_budgets = {group.config.number: 1 for group in groups}
        dropped = {group.config.number for group in groups if not group.is_healthy}
        has_all_configs = bool(groups) and len(groups) >= self.budget.configs
        if has_all_configs and all(group.seeds[0] in group.costs for group in groups):
            dropped |= self._still_beaten(groups)
            dropped = self._promote(groups, seed_budgets, dropped)
        return [
            replace(
                group,
                seed_budget=seed_budgets[group.config.number],
                dropped=group.config.number in dropped and not group.complete,
            )
            for group in groups
        ]

    def runs_remaining(self, groups: list[RunGroup]) -> int:
        configs_to_propose = max(0, self.budget.configs - len(groups))
        if not configs_to_propose and all(group.needs_no_more_runs for group in groups):
            return 0
        race = self.with_budget(Budget(len(groups) + configs_to_propose, self.budget.seeds))
        by_the_plan = race.planned_runs - sum(len(group.costs) for group in groups)
        return max(by_the_plan, sum(len(group.due) for group in groups) + configs_to_propose)

    def _promote(self, groups: list[RunGroup], seed_budgets: dict[int, int], dropped: set[int]) -> set[int]:
        """Follow the rounds after the first, raise the `seed_budgets` of the promoted, and return all the dropped."""
        leaders = _ranked(groups, seeds=1)
        eliminated: list[RunGroup] = []  # The best come first.
        for configs, seeds in self.with_budget(Budget(len(groups), self.budget.seeds)).rounds()[1:]:
            eliminated = leaders[configs:] + eliminated
            leaders = leaders[:configs]
            for group in leaders:
                seed_budgets[group.config.number] = seeds
            is_under_way = any(group.healthy_seeds < seeds and group.config.number not in dropped for group in leaders)
            if is_under_way:
                return dropped | {group.config.number for group in eliminated}
            leaders = _ranked(leaders, seeds)

        replacement = _replacement(groups, eliminated)
        if replacement:
            seed_budgets[replacement.config.number] = self.budget.seeds
        return {group.config.number for group in groups if group is not replacement}

    def _still_beaten(self, groups: list[RunGroup]) -> set[int]:
        """Return those of `dropped_earlier` that some complete config has beaten on their own seeds."""
        rivals = [group for group in groups if group.complete and group.is_healthy]
        return {
            group.config.number
            for group in groups
            if group.config.number in self.dropped_earlier
            and any(rival.cost_on(group.costs) < group.cost for rival in rivals)
        }


def _seeds_of_round(index: int) -> int:
    """Return 1, 3, 10, 30, 100 and so on."""
    power_of_ten: int = 10 ** (index // 2)
    return 3 * power_of_ten if index % 2 else power_of_ten


def _ranked(groups: list[RunGroup], seeds: int) -> list[RunGroup]:
    """Rank the configs that are healthy on the first `seeds` by those alone, so that later seeds reorder no round."""
    healthy = [group for group in groups if group.healthy_seeds >= seeds]
    return sorted(healthy, key=lambda group: (group.cost_on(group.seeds[:seeds]), group.config.number))


def _replacement(groups: list[RunGroup], eliminated: list[RunGroup]) -> RunGroup | None:
    """Return the config that gets all seeds if no finalist stayed healthy.

    That is the best healthy one among the eliminated or, if all have diverged, the one that lasted longest.
    """
    if any(group.complete and group.is_healthy for group in groups):
        return None
    for group in eliminated:
        if group.is_healthy:
            return group
    return max((group for group in groups if not group.failed), key=_endurance, default=None)


def _endurance(group: RunGroup) -> tuple[int, float]:
    seeds = group.healthy_seeds
    if seeds:
        return seeds, -group.cost_on(group.seeds[:seeds])
    return 0, group.results[group.seeds[0]].steps
