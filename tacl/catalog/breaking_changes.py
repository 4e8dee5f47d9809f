"""The releases that changed what a learner computes from the same values, so that sweeps never mix old with new."""

from collections.abc import Callable
from typing import NamedTuple


class BreakingChange(NamedTuple):
    version: int
    concerns: Callable[[list[str], bool], bool]  # given the names of a learner's parts, and if its network is a user's
    reason: str


_CHANGES = [
    BreakingChange(2, lambda parts, _: "bgd" in parts, "BGD's noise now follows from the seed and the step alone"),
    BreakingChange(
        2,
        lambda _, own_network: own_network,
        "your own networks now predict in eval mode, and go by their order of use",
    ),
]
RESULTS_VERSION = max(mend.version for mend in _CHANGES)


def breaking_changes_of(parts: list[str], own_network: bool, since: int = 1) -> list[BreakingChange]:
    return [mend for mend in _CHANGES if mend.version > since and mend.concerns(parts, own_network)]
