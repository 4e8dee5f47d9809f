"""Names the tensor in which a divergence began, given the learner around the step at which it did."""

import math

from tacl.core import Metric, Tensor
from tacl.core.losses import are_usable
from tacl.learners.attributes import numbers_in
from tacl.learners.base import StepLog, StreamLearner
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.inspection import Inference, float_tensors
from tacl.learners.online import OnlineLearner
from tacl.model import Params

OUTPUTS = "the outputs"


def overflow_within_step(before: StreamLearner, outputs: Tensor, loss: float, log: StepLog) -> str | None:
    """Return the first value that a step computed on its way to the new state, and that was not finite.

    Args:
        before: The learner before the step.
        outputs: Its predictions for the step's batch.
        loss: Their mean loss.
        log: What the learner noted during the step.
    """
    if not isinstance(before, OnlineLearner):  # The step of a custom learner can't be looked into.
        return None
    inference = before.inference()
    if inference and (name := _first_not_finite(float_tensors(inference.code))):
        return f"the task code {name!r}"
    if not are_usable(before.model.loss, outputs):
        return OUTPUTS
    if not math.isfinite(loss):
        return "the loss"
    if not all(norms.isfinite().all() for norms in log.norms):
        return "the meta gradient"
    return None


def overflow_in_state(learner: StreamLearner) -> str:
    """Return the first tensor of a learner's state that is not finite."""
    if isinstance(learner, CustomLearner):
        return _overflow_in_custom_learner(learner)
    assert isinstance(learner, OnlineLearner)
    if key := _first_not_finite(learner.state):
        state, layout = learner.state[key], learner.meta_model.layout
        part = _first_not_finite(layout.unflatten(state)) if state.shape == (layout.size,) else None
        return f"the rule's {key!r}" + (f" for {part!r}" if part else "")
    if name := _first_not_finite(learner.buffers):
        return f"the buffer {name!r}"
    return "the fast weights"  # C-MAML has no other state.


def weights_of(learner: StreamLearner) -> Params:
    """Return a copy of the weights that a learner trains, each under its name in words."""
    if isinstance(learner, CustomLearner):
        weights = learner.model.network.named_parameters()
        return {f"the network's {name!r}": weight.detach().clone() for name, weight in weights}
    assert isinstance(learner, OnlineLearner)
    meta = learner.meta_model.layout.unflatten(learner.rule.estimate(learner.state))
    return {f"the meta parameter {name!r}": value.detach().clone() for name, value in meta.items()}


def blown_up(learner: StreamLearner, earlier_weights: Params, metric: Metric) -> str:
    """Return the tensor that a blow-up is in: the task code if inference is to blame, and otherwise a weight.

    Args:
        learner: The learner that makes the first prediction beyond the limit.
        earlier_weights: Its `weights_of` from one step earlier.
        metric: Gives the limit.
    """
    inference = learner.inference() if isinstance(learner, OnlineLearner) else None
    if inference and inference.changes() and _is_to_blame(inference, metric):
        return f"the task code {_largest(inference.changes())!r}"
    changes = {name: weight - earlier_weights[name] for name, weight in weights_of(learner).items()}
    moved = {name: change for name, change in changes.items() if change.any()}
    return _largest(moved) if moved else OUTPUTS


def _is_to_blame(inference: Inference, metric: Metric) -> bool:
    """Return whether inference raises the loss, from meta parameters that have not blown up themselves."""
    x, y = inference.context
    predict = inference.what_how.how(inference.model, inference.meta, inference.initial_code)
    if metric.has_diverged(float(metric.score(predict(x).detach(), y))):
        return False
    return not inference.loss(inference.code) <= inference.loss(inference.initial_code)


def _overflow_in_custom_learner(learner: CustomLearner) -> str:
    """Look at the network first, and for NaN before infinity, which may be a mask or the start of a running minimum."""
    if name := _first_not_finite(weights_of(learner)):
        return name
    numbers = numbers_in(learner.learner)
    name = next((name for name, tensor in numbers.items() if tensor.isnan().any()), None) or _first_not_finite(numbers)
    return f"the attribute {name!r}" if name else OUTPUTS


def _largest(tensors: Params) -> str:
    return max(tensors, key=lambda name: float(tensors[name].detach().abs().nan_to_num(math.inf).max()))


def _first_not_finite(tensors: Params) -> str | None:
    return next((name for name, value in tensors.items() if not value.isfinite().all()), None)
