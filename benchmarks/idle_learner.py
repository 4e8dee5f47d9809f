"""A learner that does nothing, so that a sweep of it costs only its overhead."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Idle:
    knob: float = 0.0

    def start(self, network: Any, loss: Any, rng: Any) -> None:
        pass

    def predict(self, x: Any) -> Any:
        return x * self.knob

    def observe(self, x: Any, y: Any) -> None:
        pass
