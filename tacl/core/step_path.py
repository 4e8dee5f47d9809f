"""Keeps track of the path by which a learner computes its steps, and of why that is not a faster one."""

import logging
from dataclasses import dataclass, field
from typing import Literal

# From the fastest to the slowest. "autograd loop" is the autograd reference where vmap can't batch its samples.
StepPath = Literal["compiled", "hand-derived", "autograd", "autograd loop"]

_log = logging.getLogger("tacl.fast")


@dataclass
class StepPathLog:
    """The path of a learner's latest step, and its fallbacks to slower paths. All its meta models write here.

    Attributes:
        latest: The path of the latest gradient, or None before the first.
    """

    latest: StepPath | None = None
    _fallbacks: set[str] = field(default_factory=set)
    _unreported: list[str] = field(default_factory=list)

    def fall_back(self, consequence: str, cause: object) -> None:
        """Note that a faster path is given up. A consequence that has been noted before is ignored.

        Args:
            consequence: A sentence with no full stop, such as "The step is not compiled".
            cause: The reason, or an exception whose first line gives it.
        """
        if consequence not in self._fallbacks:
            self._fallbacks.add(consequence)
            first_line = str(cause).strip().partition("\n")[0].rstrip(".")
            message = f"{consequence}, so it is slower. Cause: {first_line}."
            self._unreported.append(message)
            _log.info("%s", message)

    def take_fallbacks(self) -> list[str]:
        """Return the messages about the fallbacks since the last call."""
        messages, self._unreported = self._unreported, []
        return messages
