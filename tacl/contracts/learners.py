"""The checks of a learner and of its parts. They train a tiny MLP on an easy problem, on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from tacl import networks
from tacl.contracts.require import require
from tacl.core import InputError, LossName, Tensor, detached_copy, example_losses, saving, torch
from tacl.learners import input_checks
from tacl.learners.base import StepLog, StreamLearner
from tacl.learners.custom_learner import CustomLearner, has_state_dict, start_arguments
from tacl.learners.diagnostics import read_diagnostics
from tacl.learners.online import OnlineLearner
from tacl.learners.restoring_check import check_restoring
from tacl.memory import Reservoir
from tacl.model import Batch, Model
from tacl.objective import OuterLoss
from tacl.randomness import generator
from tacl.rules import Adam
from tacl.what_how import Plain

_LOSSES: tuple[LossName, ...] = ("mse", "cross_entropy")
_REPRODUCIBILITY_STEPS = 4
_MAX_TRAINING_STEPS = 200
_STEPS_BETWEEN_EVALUATIONS = 10
_FINITE_DIFFERENCE_STEP = 1e-7
_TOY_CLASSES = 3
_LARGE_LOGIT = 1e4
_STEPS_TO_FILL_MEMORY = 20


def check_what_how(what_how: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """Check that a What & How has a correct meta gradient, and passes `check_pair` with Adam.

    The meta gradient is compared with finite differences in float64, unless `what_how.first_order` is true.

    Args:
        what_how: An object with the methods `init`, `what` and `how` of `tacl.meta_model.WhatHow`.
        losses: The losses to try: `"mse"`, `"cross_entropy"` or both.

    Raises:
        AssertionError: If a check fails.

    Examples:
        >>> from tacl.what_how import MAML
        >>> check_what_how(MAML(inner_steps=1), losses=("mse",))
    """
    for loss in losses:
        if not getattr(what_how, "first_order", False):
            _check_gradient(what_how, loss)
    check_pair(what_how, Adam(lr=0.01), losses=losses)


def check_rule(rule: Any) -> None:
    """Check that a rule passes `check_pair` with `Plain`, the network without task inference.

    Args:
        rule: An object with the methods `init`, `step` and `estimate` of `tacl.rules.base.Rule`.

    Raises:
        AssertionError: If a check fails.

    Examples:
        >>> from tacl.rules import SGD
        >>> check_rule(SGD(lr=0.1))
        >>> check_rule(SGD(lr=1e-9))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        AssertionError: In 200 steps on an easy problem, the mse went from ... Is the step size large enough?
    """
    check_pair(Plain(), rule)


def check_pair(what_how: Any, rule: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """Check that a What & How and a rule work together.

    They must halve the loss of an easy problem within 200 steps, give the same results for the same seed, be unchanged
    by evaluation, and resume bit for bit after saving. A step must not modify the state that it is given.

    Args:
        what_how: An object with the methods `init`, `what` and `how` of `tacl.meta_model.WhatHow`.
        rule: An object with the methods `init`, `step` and `estimate` of `tacl.rules.base.Rule`.
        losses: The losses to try: `"mse"`, `"cross_entropy"` or both.

    Raises:
        AssertionError: If a check fails.

    Examples:
        >>> from tacl.what_how import CNP
        >>> check_pair(CNP(), Adam(lr=0.02), losses=("cross_entropy",))
    """

    def new_learner(loss: LossName) -> OnlineLearner:
        return OnlineLearner(_toy_model(loss), what_how, rule, OuterLoss(clip=5.0), seed=0)

    for loss in losses:
        learner = new_learner(loss)
        _check_training(learner, new_learner(loss), loss)
        _check_resuming(learner, new_learner(loss), loss)


def check_memory(memory: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """Check that a replay memory stores examples, replays them, and passes `check_pair` with `Plain` and Adam.

    It must not modify the reservoir that it is given, nor store more than its `capacity`, if it has that field.

    Args:
        memory: An object with the methods `terms` and `store` of `tacl.memory.base.Memory`.
        losses: The losses to try: `"mse"`, `"cross_entropy"` or both.

    Raises:
        AssertionError: If a check fails.

    Examples:
        >>> from tacl.memory import ER
        >>> check_memory(ER(capacity=20), losses=("mse",))
    """

    def new_learner(loss: LossName) -> OnlineLearner:
        return OnlineLearner(_toy_model(loss), Plain(), Adam(lr=0.01), OuterLoss(), 0, detached_copy(memory))

    for loss in losses:
        _check_storing(new_learner(loss), loss)
        learner = new_learner(loss)
        _check_training(learner, new_learner(loss), loss)
        _check_resuming(learner, new_learner(loss), loss)


def check_learner(learner: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """Check that a custom learner learns, is reproducible, and is unchanged by evaluation.

    It must halve the loss of an easy problem within 200 steps. The checks run on copies of it. If it has
    `diagnostics`, those must be numbers by name. If it has `state_dict`, a new learner must resume exactly from that.

    Args:
        learner: An object with the methods `start(network, loss, rng)`, `predict(x)` and `observe(x, y)`.
        losses: The losses to try: `"mse"`, `"cross_entropy"` or both.

    Raises:
        AssertionError: If a check fails.

    Examples:
        >>> import torch
        >>> class FineTuning:
        ...     def start(self, network, loss, rng):
        ...         self.network, self.loss = network, loss
        ...         self.optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        ...
        ...     def predict(self, x):
        ...         return self.network(x)
        ...
        ...     def observe(self, x, y):
        ...         self.optimizer.zero_grad()
        ...         self.loss(self.network(x), y).backward()
        ...         self.optimizer.step()
        >>> check_learner(FineTuning())
    """
    for name in ("start", "predict", "observe"):
        require(hasattr(learner, name), f"It has no method {name}.")

    def new_learner(loss: LossName) -> CustomLearner:
        model = _toy_model(loss)
        arguments = start_arguments(type(learner), model.network, _toy_batch(loss, 0).x)
        return CustomLearner(detached_copy(learner), model, 0, arguments)

    for loss in losses:
        trained = new_learner(loss)
        _check_training(trained, new_learner(loss), loss)
        if has_state_dict(type(learner)):
            with _failing_on_input_errors():
                check_restoring(trained, trained.tensors(), partial(new_learner, loss))


def _check_training(learner: StreamLearner, twin: StreamLearner, loss: LossName) -> None:
    """Check that `learner` matches an identical `twin` that is evaluated between steps, and then halves its loss."""
    held_out = _toy_batch(loss, "held out", size=64)

    def held_out_loss() -> float:
        outputs = learner.preview(held_out.x)
        with _failing_on_input_errors():
            input_checks.check_outputs(outputs, held_out.y, None if loss == "mse" else _TOY_CLASSES)
        # A class that is masked with −inf would make the loss infinite or NaN.
        return float(example_losses(loss, outputs.clamp(min=-_LARGE_LOGIT), held_out.y).mean())

    initial_loss = held_out_loss()
    for step in range(_REPRODUCIBILITY_STEPS):
        with twin.user_state.preserved():
            twin.recall(held_out)(held_out.x)
        learner.learn(_toy_batch(loss, step, size=step + 1))
        twin.learn(_toy_batch(loss, step, size=step + 1))
    _, mistakes = read_diagnostics(twin, StepLog())
    require(not mistakes, " ".join(mistakes))
    require(
        _same_predictions(learner, twin, loss),
        "Two runs with the same seed differ. One of them was evaluated between steps. Draw random numbers from "
        "`rng`, and keep all state in the instance, and not in its class, a global or a file.",
    )
    for step in range(_MAX_TRAINING_STEPS):
        learner.learn(_toy_batch(loss, step))
        if (step + 1) % _STEPS_BETWEEN_EVALUATIONS == 0 and held_out_loss() < initial_loss / 2:
            return
    raise AssertionError(
        f"In {_MAX_TRAINING_STEPS} steps on an easy problem, the {loss} went from {initial_loss:.3g} to "
        f"{held_out_loss():.3g}, but it should at least halve. Is the step size large enough?"
    )


def _check_storing(learner: OnlineLearner, loss: LossName) -> None:
    """Check that the learner's memory fills a reservoir without writing to an earlier one, and that it is replayed."""
    for step in range(_STEPS_TO_FILL_MEMORY):
        before = learner.reservoir
        stored_before = before.state_dict()
        learner.learn(_toy_batch(loss, step))
        require(isinstance(learner.reservoir, Reservoir), "`store` must return a Reservoir, as `offer` does.")
        require(
            all(map(torch.equal, stored_before.values(), before.state_dict().values())),
            "The memory modified the reservoir that it was given in place. Return a new one instead.",
        )
        capacity = getattr(learner.memory, "capacity", None) or len(learner.reservoir)
        require(len(learner.reservoir) <= capacity, f"It stores {len(learner.reservoir)} examples, over its capacity.")
    require(len(learner.reservoir) > 0, f"It has stored nothing in {_STEPS_TO_FILL_MEMORY} steps.")

    with_other_examples = learner.clone()
    shifted = tuple((x + 1, *rest) for x, *rest in learner.reservoir.examples)
    with_other_examples.reservoir = replace(learner.reservoir, examples=shifted)
    for step in range(_REPRODUCIBILITY_STEPS):
        learner.learn(_toy_batch(loss, step))
        with_other_examples.learn(_toy_batch(loss, step))
    require(
        not _same_predictions(learner, with_other_examples, loss),
        "The stored examples have no effect on learning. Return them among the `terms`.",
    )


def _check_resuming(learner: OnlineLearner, resumed: OnlineLearner, loss: LossName) -> None:
    """Load the state of `learner` into `resumed`, and check that both take the same next step, and not in place."""
    saved = saving.pack("learner", {}, learner.tensors())
    _, tensors = saving.unpack("learner", saved, "The learner")
    resumed.restore(tensors)

    old_state = learner.clone().state
    old_values = [tensor.clone() for tensor in old_state.values()]
    learner.learn(_toy_batch(loss, "after loading"))
    resumed.learn(_toy_batch(loss, "after loading"))
    require(
        all(map(torch.equal, old_values, old_state.values())),
        "`step` modified the state that it was given in place. Return new tensors instead.",
    )
    require(
        _same_predictions(learner, resumed, loss),
        "The learner took a different step after saving and loading. Keep all state in the tensors of `state`, "
        "or of a memory's reservoir.",
    )


def _check_gradient(what_how: Any, loss: LossName) -> None:
    """Compare the meta gradient with central finite differences along three random directions, in float64."""
    model = Model(_toy_model(loss).network.double(), loss)
    learner = OnlineLearner(model, what_how, Adam(), OuterLoss(), seed=0)
    meta_model = learner.meta_model
    rng = generator("gradient check")
    # Move away from the initial values, where zero biases and the like could hide a mistake.
    meta = learner.rule.estimate(learner.state)
    meta = meta + 0.05 * torch.randn(meta.shape, generator=rng, dtype=meta.dtype)
    context = _in_float64(_toy_batch(loss, 0))
    batch = _in_float64(_toy_batch(loss, 1))
    noise = what_how.noise(model, rng) if hasattr(what_how, "noise") else None

    def loss_at(point: Tensor) -> Tensor:
        return model.batch_loss(meta_model.predictor(point, context, noise), batch)

    gradient = meta_model.gradients(meta[None], context, batch, noise)[0]
    for direction in torch.randn(3, len(meta), generator=rng, dtype=meta.dtype):
        offset = _FINITE_DIFFERENCE_STEP * direction
        expected = float(loss_at(meta + offset) - loss_at(meta - offset)) / (2 * _FINITE_DIFFERENCE_STEP)
        actual = float(gradient @ direction)
        require(
            abs(actual - expected) <= 1e-5 * abs(expected) + 1e-7,
            f"The meta gradient gives a directional derivative of {actual:.6g}, but finite differences give "
            f"{expected:.6g}. Is a tensor detached?",
        )


def _toy_model(loss: LossName) -> Model:
    architecture = networks.mlp(2, [12], 1 if loss == "mse" else _TOY_CLASSES, "tanh")
    return Model(networks.build(architecture, "glorot", generator("contract network")), loss)


def _toy_batch(loss: LossName, purpose: int | str, size: int = 16) -> Batch:
    """Return examples of a linear function of two features, or of three linearly separable classes."""
    x = torch.randn(size, 2, generator=generator("contract batch", purpose))
    if loss == "mse":
        return Batch(x, x[:, :1] - 0.5 * x[:, 1:])
    return Batch(x, (x @ torch.tensor([[1.0, -0.5, -0.5], [0.0, 0.9, -0.9]])).argmax(1))


def _in_float64(batch: Batch) -> Batch:
    return Batch(batch.x.double(), batch.y.double() if batch.y.is_floating_point() else batch.y)


def _same_predictions(first: StreamLearner, second: StreamLearner, loss: LossName) -> bool:
    x = _toy_batch(loss, "probe").x
    return torch.equal(first.preview(x), second.preview(x))


@contextmanager
def _failing_on_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise AssertionError(str(error)) from None
