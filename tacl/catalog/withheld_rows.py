"""Removes the training rows from a saved learner, and rejects the calls that would need them once it is loaded.

A learner holds rows in its context, in a replay memory, and wherever user code puts them. So only the tensors that are
known to hold none are kept. The header's field `withheld` has the dtype and the shape of each other tensor.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tacl.core import InputError, Tensor, Values, listed, torch
from tacl.learners.continual_maml import ContinualMAML
from tacl.learners.online import OnlineLearner
from tacl.model import Params
from tacl.rules import RULES
from tacl.what_how import Plain

Call = Literal["predict", "observe", "recall", "save"]

_NORM_STATISTIC = re.compile(r"(.+\.)?running_(mean|var)")
# A norm layer's counter, and the singular vectors of a spectral norm, which follow from the weights.
_BUFFER_WITHOUT_ROWS = re.compile(r"(.+\.)?(num_batches_tracked|weight_[uv]|_[uv])")
_MIN_ROWS_IN_STATISTIC = 3  # The mean and the variance of two values give both of them back.

_DESCRIPTIONS = {
    "context": "the last training batch",
    "fast/context": "the last training batch",
    "memory": "the replay memory",
    "since_boundary": "the examples since the last task boundary",
    "buffers": "the network's buffers",
    "fast/buffers": "the network's buffers",
    "rule": "the rule's state",
}


def withhold_rows(header: Values, tensors: Params) -> tuple[Values, Params]:
    """Return the header and the tensors of a saved learner, of any format, without the tensors that may hold rows."""
    kept = {name: tensor for name, tensor in tensors.items() if _holds_no_rows(name, tensors)}
    withheld = {
        name: [str(tensor.dtype).removeprefix("torch."), list(tensor.shape)]
        for name, tensor in tensors.items()
        if name not in kept
    }
    return header | {"withheld": header["withheld"] | withheld}, kept


def placeholders(withheld: Values) -> Params:
    """Return made-up tensors in place of the withheld ones.

    A learner chooses how to compute a step by the size of its context, even if it never reads the values. With
    placeholders it chooses as the original learner does, and so gives identical results.
    """
    tensors = {}
    for name, (dtype, shape) in withheld.items():
        # The values differ and are not zero, because the learner also tries the network's modes on its context.
        values = torch.linspace(0.1, 0.9, math.prod(shape), device="cpu")
        tensors[name] = values.to(getattr(torch, dtype)).reshape(shape)
    return tensors


@dataclass(frozen=True)
class Withheld:
    """The parts of a loaded learner that are placeholders. By default there are none.

    Attributes:
        parts: The prefixes of the tensors that the file lacked, such as "context" and "memory".
        unread: For each call, the parts that it is known not to read.
    """

    parts: frozenset[str] = frozenset()
    unread: dict[Call, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, withheld: Values, tensors: Params, online: OnlineLearner) -> Withheld:
        """Return what `online` lacks, given the field `withheld` of its file and the tensors it was restored from."""
        parts = {name.rpartition("/")[0] or name for name in withheld}
        if "context" in parts and online.buffers and not any(name.startswith("buffers/") for name in tensors):
            parts.add("buffers")  # Files of format 1 hold no buffers, and `restore` has computed them from the context.
        return cls(frozenset(parts), _unread_parts(online))

    def check(self, call: Call) -> None:
        """Raise an `InputError` if `call` might read a placeholder."""
        needed = self.parts - self.unread.get(call, set())
        if not needed:
            return
        descriptions = sorted({_DESCRIPTIONS.get(part, f"the tensors {part!r}") for part in needed})
        hint = "Load the whole file, which has the same name, from the sweep's learners/ folder."
        if self.parts <= self.unread.get("recall", set()):
            hint += " With this one, `recall` predicts from a context batch that you pass."
        raise InputError(
            f"`{call}` needs {listed(descriptions)}, which this learner's file lacks: a sweep uploads nothing to "
            f"MLflow that may hold rows of your data. {hint}"
        )

    def after_step(self) -> Withheld:
        """Return what is still lacking once a new batch has become the context."""
        return replace(self, parts=self.parts - {"context"})


def _unread_parts(online: OnlineLearner) -> dict[Call, set[str]]:
    """Return the parts that each call does not read. Any kind of learner that is not listed here may read them all."""
    if type(online) is ContinualMAML:  # It predicts and recalls from its weights alone.
        examples = {"context", "memory", "since_boundary", "fast/context"}
        return {"predict": examples, "recall": examples}
    if type(online) is not OnlineLearner:
        return {}

    what_how: Any = type(online.what_how)
    ignores_context = what_how.what is Plain.what
    in_predicting = {"memory", "context"} if ignores_context else {"memory"}
    # A rule is handed the context too, and a custom one may read it.
    in_learning = {"context"} if ignores_context and type(online.rule) in RULES.values() else set()
    in_recalling = in_learning if online.traits.context_steps else {"memory", "context"}
    return {"predict": in_predicting, "observe": in_learning, "recall": in_recalling}


def _holds_no_rows(name: str, tensors: Params) -> bool:
    """Return whether a tensor is on the allow-list: a weight, a value for each weight, a counter or a statistic."""
    learner = "fast/" if name.startswith("fast/") else ""  # C-MAML holds a second learner.
    group, _, key = name.removeprefix(learner).partition("/")
    tensor = tensors[name]
    if group in ("network", "steps"):  # The network is stored as it was before training.
        return True
    if group == "rule":
        return tensor.numel() == 1 or tensor.shape == _shape_of_parameters(tensors, f"{learner}rule/")
    if group == "buffers":
        return _buffer_holds_no_rows(key, tensor, tensors)
    return False


def _shape_of_parameters(tensors: Params, prefix: str) -> tuple[int, ...]:
    """Return the shape of a rule's vector of meta parameters, which a custom rule may call by any name."""
    for name in ("theta", "mean"):
        if prefix + name in tensors:
            return tuple(tensors[prefix + name].shape)
    lengths = [len(tensor) for name, tensor in tensors.items() if name.startswith(prefix) and tensor.ndim == 1]
    return (max(lengths, default=0),)


def _buffer_holds_no_rows(name: str, buffer: Tensor, tensors: Params) -> bool:
    initial = tensors.get(f"network/{name}")
    is_unchanged = initial is not None and torch.equal(buffer, initial)
    is_zeros_or_ones = bool((buffer == 0).all() or (buffer == 1).all())
    is_counter = buffer.ndim == 0 and not buffer.is_floating_point()
    if is_unchanged or is_zeros_or_ones or is_counter or _BUFFER_WITHOUT_ROWS.fullmatch(name):
        return True
    if not _NORM_STATISTIC.fullmatch(name):
        return False

    batches = [tensor for key, tensor in tensors.items() if key.endswith("context/x")]
    small_batches = [x for x in batches if len(x.unique(dim=0)) < _MIN_ROWS_IN_STATISTIC]
    if initial is None:  # The layer keeps no running average, so this is a statistic of one batch.
        return not small_batches
    # With a momentum of 1, a running average is that of the last batch too.
    means = [tensor for key, tensor in tensors.items() if key.endswith("running_mean")]
    return not any(_is_mean_of(mean, x) for x in small_batches for mean in means)


def _is_mean_of(mean: Tensor, x: Tensor) -> bool:
    of_rows = x.double().mean(0).flatten()
    return mean.numel() == len(of_rows) and torch.allclose(mean.double().flatten(), of_rows, rtol=1e-2, atol=1e-4)
