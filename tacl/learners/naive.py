"""What can be scored with no look at the inputs. These are whole learners, and get only the batches."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Tensor, torch


@dataclass
class Majority:
    """The most frequent class so far, or the mean target."""

    def start(self, network: torch.nn.Module, loss: object, rng: torch.Generator) -> None:
        self.network, self.examples = network, 0
        self.answer: Tensor | None = None

    def predict(self, x: Tensor) -> Tensor:
        if self.answer is None:  # the network serves only to tell the outputs' shape
            self.answer = torch.zeros_like(self.network.eval()(x[:1])[0])
        return self.answer.expand(len(x), *self.answer.shape)

    def observe(self, x: Tensor, y: Tensor) -> None:
        before = self.predict(x)
        targets = (
            y.reshape(before.shape) if y.is_floating_point() else torch.zeros_like(before).scatter(1, y[:, None], 1)
        )
        self.examples += len(y)
        self.answer = self.updated(before[0], targets)

    def updated(self, answer: Tensor, targets: Tensor) -> Tensor:
        return answer.lerp(targets.mean(0), len(targets) / self.examples)


@dataclass
class Persistence(Majority):
    """The last target of the previous batch. With batches of one that is the usual no-change baseline."""

    def updated(self, answer: Tensor, targets: Tensor) -> Tensor:
        return targets[-1]


NAIVE: dict[str, type] = {"majority": Majority, "persistence": Persistence}
