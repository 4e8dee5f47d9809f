"""Naive baselines, which show what score is possible without looking at the inputs.

They are written as custom learners, so they see the batches of the stream and nothing else.
"""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Tensor, torch
from tacl.learners.network_checks import output_of_one_example


@dataclass
class Majority:
    """Predicts the most frequent class so far, or for regression the mean target.

    Both are the running mean of the targets, with classes encoded as one-hot vectors.
    """

    def start(self, network: torch.nn.Module, loss: object, rng: torch.Generator) -> None:
        """Begin a run. The network is used only to find the shape of the outputs."""
        self.network = network
        self.examples_seen = 0
        self.prediction: Tensor | None = None

    def predict(self, x: Tensor) -> Tensor:
        """Return the same prediction for every row of `x`. It is zero before the first batch."""
        if self.prediction is None:
            self.prediction = torch.zeros_like(output_of_one_example(self.network, x[:1]))
        return self.prediction.expand(len(x), *self.prediction.shape)

    def observe(self, x: Tensor, y: Tensor) -> None:
        """Update the prediction from the targets `y`."""
        outputs = self.predict(x)
        if y.is_floating_point():
            targets = y.reshape(outputs.shape)
        else:
            targets = torch.zeros_like(outputs).scatter(1, y[:, None], 1)  # one-hot
        self.examples_seen += len(y)
        self.prediction = self.next_prediction(outputs[0], targets)

    def end_pretraining(self) -> None:
        """Forget the targets of the pretraining tasks."""
        self.examples_seen = 0
        self.prediction = None

    def next_prediction(self, prediction: Tensor, targets: Tensor) -> Tensor:
        """Return the running mean `prediction`, updated with a batch of targets."""
        return prediction.lerp(targets.mean(0), len(targets) / self.examples_seen)


@dataclass
class Persistence(Majority):
    """Predicts the last target of the previous batch. With a batch size of 1, this is the usual no-change baseline."""

    def next_prediction(self, prediction: Tensor, targets: Tensor) -> Tensor:
        """Return the batch's last target."""
        return targets[-1]
