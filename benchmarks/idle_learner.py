"""A custom learner that does nothing, so that the time of its sweep is all overhead."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Idle:
    """Predicts its input times `scale`, which gives the search a hyperparameter to vary, and never learns."""

    scale: float = 0.0

    def start(self, network: Any, loss: Any, rng: Any) -> None:
        pass

    def predict(self, x: Any) -> Any:
        return x * self.scale

    def observe(self, x: Any, y: Any) -> None:
        pass
