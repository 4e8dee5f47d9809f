"""Checks that a custom learner's `state_dict()` is complete, so that resuming a run does not change its score."""

from collections.abc import Callable

from tacl.core import InputError, Tensor, torch
from tacl.learners.attributes import numbers_in
from tacl.learners.custom_learner import CustomLearner
from tacl.model import Batch, Params

# An optimizer's momentum shows only in the second step. What every step overwrites, such as the last loss, need not
# be saved, and is the same again after the first.
_STEPS_TO_COMPARE = 2


def check_restoring(learner: CustomLearner, tensors: Params, new_learner: Callable[[], CustomLearner]) -> None:
    """Raise an InputError unless a learner that loads `tensors` resumes exactly like `learner`, which is unchanged.

    Args:
        learner: The learner.
        tensors: What its `tensors()` has returned.
        new_learner: Returns a learner that has just been started. Any change that it makes to `learner` is undone.
    """
    if learner.last_batch is None:
        return
    with learner.user_state.preserved():
        _refuse_pending_graphs(learner)
    with learner.user_state.preserved():
        expected = _after_trial_steps(learner.clone(), learner.last_batch)
    with learner.user_state.preserved():
        restored = new_learner()
        restored.restore(tensors)
        actual = _after_trial_steps(restored, learner.last_batch)

    differing = [name for name in expected if name not in actual or not _are_same(actual[name], expected[name])]
    if differing:
        raise InputError(
            "Its state_dict() is incomplete: after loading it and taking two steps, a new learner has other "
            f"{differing[0]}. Include all that `observe` changes, such as the network, the optimizer and any counter."
        )


def _after_trial_steps(learner: CustomLearner, batch: Batch) -> Params:
    """Take some steps, and return copies of the learner's numbers and its predictions, named for a message."""
    predictions = learner.outputs_along_steps(batch, _STEPS_TO_COMPARE)
    numbers = {f"values in {name!r}": tensor.detach().clone() for name, tensor in numbers_in(learner.learner).items()}
    return numbers | {"predictions": predictions}


def _are_same(first: Tensor, second: Tensor) -> bool:
    # On a GPU, even the same steps can round differently.
    tolerance = 0 if first.is_cpu and second.is_cpu else 1e-4
    if first.shape != second.shape:
        return False
    return torch.allclose(first.cpu().double(), second.cpu().double(), tolerance, tolerance, equal_nan=True)


def _refuse_pending_graphs(learner: CustomLearner) -> None:
    """Raise an InputError if the learner holds a graph that it may still differentiate. Trial steps would use it up."""
    for name, tensor in numbers_in(learner.learner).items():
        if tensor.grad_fn is None:
            continue
        try:
            tensor.sum().backward(retain_graph=True)
        except RuntimeError:  # The graph has been freed, or its weights have changed since.
            continue
        raise InputError(f"Its attribute {name!r} holds an autograd graph, which can't be saved. Keep it detached.")
