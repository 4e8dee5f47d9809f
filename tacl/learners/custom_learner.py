"""The adapter that lets a run train and evaluate a custom learner: an object with `start`, `predict` and `observe`."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any, Self

from tacl import networks
from tacl.core import (
    BASELINE_CONTEXT_STEPS,
    DivergenceError,
    InputError,
    Tensor,
    Traits,
    Values,
    example_losses,
    parameters_of,
    torch,
)
from tacl.core.device_errors import is_device_error
from tacl.core.losses import are_usable
from tacl.core.step_path import StepPathLog
from tacl.learners import network_checks, state_tensors
from tacl.learners.base import StepLog
from tacl.learners.online import tensors_under, with_prefixes
from tacl.learners.user_state import UserState
from tacl.model import Batch, Model, Params, Predictor
from tacl.network_state import in_training
from tacl.randomness import generator, seeded_globally


def has_state_dict(learner_class: type) -> bool:
    """Return whether a custom learner has a `state_dict` of its own. That of `nn.Module` would miss its optimizer."""
    save, load = (getattr(learner_class, name, None) for name in ("state_dict", "load_state_dict"))
    return callable(save) and callable(load) and not save.__module__.startswith("torch.")


def start_arguments(learner_class: type, network: torch.nn.Module, x: Tensor) -> Values:
    """Return those of `input_shape` and `outputs` that a custom learner's `start` names, given some inputs."""
    wanted = parameters_of(learner_class, "start")
    arguments: Values = {}
    if "input_shape" in wanted:
        arguments["input_shape"] = tuple(x.shape[1:])
    if "outputs" in wanted:
        arguments["outputs"] = network_checks.count_outputs(network, x)
    return arguments


class CustomLearner:
    """A `StreamLearner` that delegates to a custom learner.

    The global random generators are seeded around every call of user code, so that a run is reproducible. User code
    gets copies of the batches, so that it cannot change the benchmark's data.

    Args:
        learner: The user's object.
        model: The network to hand to it, and the loss.
        seed: The seed of its generator.
        arguments: The optional arguments of its `start`, from `start_arguments`.

    Attributes:
        initial_architecture: The network's layers from before the learner was started, if it is a plain `Sequential`.
        initial_weights: Its `state_dict()` from then, for a learner that can be saved.
        last_batch: The batch that it has learned last.
    """

    traits = Traits(context_steps=BASELINE_CONTEXT_STEPS)

    def __init__(self, learner: Any, model: Model, seed: int, arguments: Mapping[str, Any] | None = None) -> None:
        self.learner = learner
        self.model = model
        self.initial_architecture = networks.architecture_of(model.network)
        weights = model.network.state_dict() if has_state_dict(type(learner)) else {}
        self.initial_weights = {name: value.clone() for name, value in weights.items() if torch.is_tensor(value)}
        self.seed = seed
        self.arguments = dict(arguments or {})
        self.steps = 0
        self._rng = generator(seed, "learner")
        self.user_state = UserState([learner, model.network, self._rng])
        self.path_log = StepPathLog()
        self._has_predicted_this_step = False
        self.last_batch: Batch | None = None
        self._last_output: Tensor | None = None
        self._diverged = False
        loss = model.loss
        with seeded_globally(seed, "start"):
            learner.start(
                model.network, lambda out, y: example_losses(loss, out, y).mean(), self._rng, **self.arguments
            )
        self._weights = [weight for weight in model.network.parameters() if weight.requires_grad]

    def predict(self, x: Tensor) -> Tensor:
        """Return the custom learner's outputs for `x`, with every layer of the network in eval mode."""
        self._has_predicted_this_step = True
        return self._outputs(x)

    def preview(self, x: Tensor) -> Tensor:
        """Return what `predict` would, and undo whatever the custom learner changes while it predicts."""
        with self.user_state.predicting(self.steps, undo=True):
            return self._outputs(x)

    def learn(self, batch: Batch, log: StepLog | None = None) -> None:
        """Pass `batch` to `observe`. A `DivergenceError` from there marks the learner as diverged."""
        # A learner may keep something from predicting a batch, such as its errors, for when it observes that batch.
        if not self._has_predicted_this_step and self.user_state.may_be_changed_by_predicting(self.steps):
            with self.user_state.predicting(self.steps, undo=False):
                self._outputs(batch.x)
        with seeded_globally(self.seed, "step", self.steps):
            try:
                self.learner.observe(batch.x.clone(), batch.y.clone())
            except DivergenceError:
                self._diverged = True
        self.steps += 1
        self._has_predicted_this_step = False
        self.last_batch = batch

    def end_pretraining(self) -> None:
        """Call the custom learner's `end_pretraining`, if it has one."""
        if hasattr(self.learner, "end_pretraining"):
            with seeded_globally(self.seed, "end of pretraining"):
                self.learner.end_pretraining()

    def recall(self, context: Batch | None) -> Predictor:
        """Learn from `context` for `traits.context_steps` steps, and return the predictor."""
        adapted = self.clone()
        if context is not None:
            for _ in range(self.traits.context_steps):
                adapted.learn(context)
        return adapted.preview

    def for_task(self, task: int) -> Self:
        """Return `self`, because a custom learner is never given the task id."""
        return self

    def clone(self) -> Self:
        """Return a copy with a step count of its own. It shares the custom learner and its network."""
        return copy.copy(self)

    def is_finite(self) -> bool:
        """Return False if `observe` has raised `DivergenceError` or the last prediction had diverged.

        These are the only sure signs, because a custom learner's state has no known meaning. If the weights of its
        network are not finite, it is asked for a prediction at once.
        """
        if self._diverged:
            return False
        if self.last_batch and not all(math.isfinite(weight.detach().sum()) for weight in self._weights):
            self.preview(self.last_batch.x)
        return self._last_output is None or bool(are_usable(self.model.loss, self._last_output))

    def diagnostics(self, log: StepLog) -> dict[str, Any]:
        """Return what the custom learner's `diagnostics` does, if it has that method."""
        if not callable(getattr(self.learner, "diagnostics", None)):
            return {}
        with seeded_globally(self.seed, "diagnostics", self.steps):
            return dict(self.learner.diagnostics())

    def tensors(self) -> Params:
        """Return the custom learner's `state_dict()`, with the state of its generator and the step count."""
        with self.user_state.preserved(), seeded_globally(self.seed, "saving"):
            state = state_tensors.to_tensors(self.learner.state_dict(), self.model.any_weight.device)
        return with_prefixes({"custom": state}) | {
            "rng": self._rng.get_state(),
            "steps": torch.tensor(self.steps, device="cpu"),
            "is_changed_by_predicting": torch.tensor(self.user_state.is_changed_by_predicting, device="cpu"),
        }

    def restore(self, tensors: Params) -> None:
        """Load the state that `tensors()` returned, through the custom learner's `load_state_dict`."""
        state = tensors_under(tensors, "custom", torch.device("cpu"))
        with seeded_globally(self.seed, "loading"):
            self.learner.load_state_dict(state_tensors.from_tensors(state, self.model.any_weight.device))
        self._rng.set_state(tensors["rng"])
        self.steps = int(tensors["steps"])
        self.user_state.is_changed_by_predicting = bool(tensors["is_changed_by_predicting"])

    def outputs_along_steps(self, batch: Batch, steps: int) -> Tensor:
        """Learn `batch` several times, and return the outputs for it before the first step and after each."""
        outputs = [self._outputs(batch.x)]
        for _ in range(steps):
            with seeded_globally(self.seed, "step", self.steps):
                self.learner.observe(batch.x.clone(), batch.y.clone())
            outputs.append(self._outputs(batch.x))
        return torch.cat(outputs)

    def _outputs(self, x: Tensor) -> Tensor:
        with seeded_globally(self.seed, "predict", self.steps), in_training(self.model.network, layers=set()):
            returned = self.learner.predict(x.clone())
        try:
            # It must be a copy, because the learner may return a buffer that it writes to again.
            outputs = torch.as_tensor(returned, device=x.device).detach().clone()
        except (TypeError, ValueError, RuntimeError) as error:
            if is_device_error(error):
                raise
            raise InputError(
                f"{type(self.learner).__name__}.predict returned {type(returned).__name__}. Return one tensor or "
                "array, with a row for each example."
            ) from None
        self._last_output = outputs if outputs.is_floating_point() else outputs.float()
        return self._last_output
