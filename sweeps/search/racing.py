"""Racing: runs go to configs first, and to seeds later. Seeds differ more than good configs do, so all share them.

Nothing is stored: who is in the race follows from the scores, so a config comes back when its betters have left.
"""

import math
from collections.abc import Container
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sweeps.search.group import Group

_FIRST_CUT, _LATER_CUTS, _FEWEST = 4, 3.5, 2


class Round(NamedTuple):
    configs: int
    seeds: int


def rounds(configs: int, seeds: int) -> list[Round]:
    """All configs get 1 seed, the best quarter 3, the best of those 10, and so on: 30, 100, …"""
    found = [Round(configs, 1)]
    while found[-1].seeds < seeds:
        last, cut = found[-1], _FIRST_CUT if len(found) == 1 else _LATER_CUTS
        kept = min(last.configs, max(_FEWEST, math.ceil(last.configs / cut)))
        found.append(Round(kept, min(seeds, round(last.seeds * 10 / 3) if len(found) % 2 == 0 else last.seeds * 3)))
    return found


def planned_runs(configs: int, seeds: int) -> int:
    """More are needed only where every config of the last round diverges or fails."""
    return sum(
        now.configs * (now.seeds - before.seeds) for before, now in pairwise([Round(0, 0), *rounds(configs, seeds)])
    )


def judged(groups: list[Group], all_proposed: bool, dropped_earlier: Container[int] = ()) -> list[Group]:
    """With the seeds that each may have now. `dropped_earlier` are those that records of format 1 have as dropped."""
    granted, out = {group.config.number: 1 for group in groups}, [group for group in groups if not group.is_sound]
    if groups and all_proposed and all(0 in group.costs for group in groups):
        out += [group for group in groups if group.config.number in dropped_earlier and _is_beaten(group, groups)]
        field, behind = _ranked(groups, 1), list[Group]()
        for configs, seeds in rounds(len(groups), len(groups[0].seeds))[1:]:
            field, behind = field[:configs], field[configs:] + behind
            granted |= {group.config.number: seeds for group in field}
            if any(group.sound_seeds < seeds and group not in out for group in field):
                break
            field = _ranked(field, seeds)
        else:
            if stand_in := _stand_in(groups, behind):
                granted[stand_in.config.number] = len(stand_in.seeds)
            behind, out = [group for group in groups if group is not stand_in], []
        out += behind
    dropped = {group.config.number for group in out if not group.complete}
    return [replace(g, granted=granted[g.config.number], dropped=g.config.number in dropped) for g in groups]


def _ranked(groups: list[Group], seeds: int) -> list[Group]:
    """By those seeds alone, so that no later one reorders a round that is over."""
    sound = (group for group in groups if group.sound_seeds >= seeds)
    return sorted(sound, key=lambda group: (group.cost_on(range(seeds)), group.config.number))


def _is_beaten(group: Group, groups: list[Group]) -> bool:
    rivals = (rival for rival in groups if rival.complete and rival.is_sound)
    return any(rival.cost_on(list(group.costs)) < group.cost for rival in rivals)


def _stand_in(groups: list[Group], behind: list[Group]) -> Group | None:
    """Where no finalist came through: the next in line, or, if all have diverged, the one that lasted longest."""
    if any(group.complete and group.is_sound for group in groups):
        return None
    if next_in_line := next((group for group in behind if group.is_sound), None):
        return next_in_line

    def endurance(group: Group) -> tuple[int, float]:
        seeds = group.sound_seeds
        return seeds, -group.cost_on(range(seeds)) if seeds else group.results[0].steps

    return max((group for group in groups if not group.failed), key=endurance, default=None)
