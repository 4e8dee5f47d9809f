"""The adapter that lets a run train and evaluate a custom learner: an object with `start`, `predict` and `observe`."""

from typing import Any, Self

from tacl.core import BASELINE_CONTEXT_STEPS, DivergenceError, Tensor, Traits, detached_copy, example_losses, torch
from tacl.model import Batch, Model, Predictor
from tacl.network_state import in_training
from tacl.randomness import generator, seeded_globally


class CustomLearner:
    """A `StreamLearner` that delegates to a custom learner.

    The global random generators are seeded around every call of user code, so that a run is reproducible. User code
    gets copies of the batches, so that it cannot change the benchmark's data.
    """

    traits = Traits(context_steps=BASELINE_CONTEXT_STEPS)

    def __init__(self, learner: Any, model: Model, seed: int) -> None:
        self.learner = learner
        self.network = model.network
        self.seed = seed
        self.steps = 0
        self._last_output: Tensor | None = None
        self._diverged = False
        loss = model.loss
        with seeded_globally(seed, "start"):
            learner.start(model.network, lambda out, y: example_losses(loss, out, y).mean(), generator(seed, "learner"))

    def predict(self, x: Tensor) -> Tensor:
        """Return the custom learner's outputs for `x`, with every layer of the network in eval mode."""
        with seeded_globally(self.seed, "predict", self.steps), in_training(self.network):
            self._last_output = torch.as_tensor(self.learner.predict(x.clone())).detach()
        return self._last_output

    def learn(self, batch: Batch) -> None:
        """Pass `batch` to `observe`. A `DivergenceError` from there marks the learner as diverged."""
        with seeded_globally(self.seed, "step", self.steps):
            try:
                self.learner.observe(batch.x.clone(), batch.y.clone())
            except DivergenceError:
                self._diverged = True
        self.steps += 1

    def recall(self, context: Batch | None) -> Predictor:
        """Return the predictor of a copy that has learned from `context` for `traits.context_steps` steps."""
        adapted = self.clone()
        if context is not None:
            for _ in range(self.traits.context_steps):
                adapted.learn(context)
        return adapted.predict

    def for_task(self, task: int) -> Self:
        """Return `self`, because a custom learner is never given the task id."""
        return self

    def clone(self) -> Self:
        """Return a deep copy, including the custom learner and its network."""
        return detached_copy(self)

    def is_finite(self) -> bool:
        """Return False if `observe` has raised `DivergenceError` or the last prediction was not finite.

        These are the only signs of divergence, because a custom learner's state is not visible from here.
        """
        if self._diverged:
            return False
        return self._last_output is None or bool(self._last_output.isfinite().all())
