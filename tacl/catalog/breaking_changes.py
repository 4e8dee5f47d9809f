"""The changes to tacl that altered what a learner computes from the same hyperparameters.

A sweep uses this table to mark runs from before such a change as stale, so that old and new scores are never mixed.
"""

from typing import NamedTuple


class BreakingChange(NamedTuple):
    """One change, and the learners that it affects.

    Attributes:
        version: The first results version that includes the change.
        reason: What changed, as a clause that can follow "because".
        part: The What & How, rule or memory that it affects, if any.
        affects_custom_networks: Whether it affects every learner whose network is the user's.
    """

    version: int
    reason: str
    part: str | None = None
    affects_custom_networks: bool = False


_CHANGES = [
    BreakingChange(2, "BGD's noise now follows from the seed and the step alone", part="bgd"),
    BreakingChange(
        2, "custom networks now predict in eval mode, and their layers are ordered by use", affects_custom_networks=True
    ),
    BreakingChange(3, "ER-ACE now adds the losses of the batch and the draw, each with weight 1", part="er_ace"),
]
DATA_READERS_VERSION = 3  # The last results version that changed which arrays a user's file is read into.
RESULTS_VERSION = max(change.version for change in _CHANGES)


def breaking_changes_of(parts: list[str], has_custom_network: bool, since: int) -> list[BreakingChange]:
    """Return the changes after results version `since` that affect a learner with these parts."""
    return [
        change
        for change in _CHANGES
        if change.version > since and (change.part in parts or (change.affects_custom_networks and has_custom_network))
    ]
