"""Fits a user's whole learner, which has `start`, `predict` and `observe`, to what a run needs."""

from typing import Any, Self

from tacl.core import BASELINE_CONTEXT_STEPS, DivergenceError, Tensor, Traits, detached_copy, example_losses, torch
from tacl.model import Batch, Model, Predictor
from tacl.network_state import in_training
from tacl.randomness import generator, seeded_globally


class CustomLearner:
    traits = Traits(context_steps=BASELINE_CONTEXT_STEPS)

    def __init__(self, learner: Any, model: Model, seed: int) -> None:
        self.learner, self.network, self.seed, self.steps = learner, model.network, seed, 0
        self._last_output: Tensor | None = None
        self._diverged = False
        loss = model.loss
        with seeded_globally(seed, "start"):
            learner.start(model.network, lambda out, y: example_losses(loss, out, y).mean(), generator(seed, "learner"))

    def predict(self, x: Tensor) -> Tensor:
        with seeded_globally(self.seed, "predict", self.steps), in_training(self.network):
            self._last_output = torch.as_tensor(self.learner.predict(x.clone())).detach()
        return self._last_output

    def learn(self, batch: Batch) -> None:
        with seeded_globally(self.seed, "step", self.steps):
            try:
                self.learner.observe(batch.x.clone(), batch.y.clone())
            except DivergenceError:
                self._diverged = True
        self.steps += 1

    def recall(self, context: Batch | None) -> Predictor:
        adapted = self.clone()
        if context is not None:
            for _ in range(self.traits.context_steps):
                adapted.learn(context)
        return adapted.predict

    def for_task(self, task: int) -> Self:
        return self

    def clone(self) -> Self:
        return detached_copy(self)

    def is_finite(self) -> bool:
        return not self._diverged and (self._last_output is None or bool(self._last_output.isfinite().all()))
