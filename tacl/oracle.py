"""Multi-head BGD, the paper's oracle: the one learner that is told which task it is on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacl.fast import fastest_meta_model
from tacl.lazy import Tensor, torch
from tacl.model import Model, Params, Predictor
from tacl.objective import OuterLoss
from tacl.online import Online, StreamLearner
from tacl.rules.base import Rule
from tacl.what_how.plain import Plain

_NEVER = -1e9  # the logit of a class that belongs to another task


@dataclass(frozen=True)
class MultiHead(Plain):
    """One output layer for each task. Tasks with outputs of their own share a layer, masked to those outputs."""

    task_outputs: tuple[range | None, ...]
    task: int = 0

    def init(self, model: Model, rng: torch.Generator) -> Params:
        if self.task_outputs[0] is not None:
            return dict(model.initial)
        heads = len(self.task_outputs)
        return model.initial | {name: torch.stack([model.initial[name]] * heads) for name in model.dense_layers()[-1]}

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        outputs = self.task_outputs[self.task]
        if outputs is None:
            return model.predictor(meta | {name: meta[name][self.task] for name in model.dense_layers()[-1]})

        def predict(x: Tensor) -> Tensor:
            logits = model(meta, x)
            padding = (outputs.start, logits.shape[1] - outputs.stop)
            return torch.nn.functional.pad(logits[:, outputs.start : outputs.stop], padding, value=_NEVER)

        return predict


class Oracle(Online):
    def __init__(
        self, model: Model, task_outputs: Sequence[range | None], rule: Rule, outer: OuterLoss, seed: int
    ) -> None:
        self.heads = MultiHead(tuple(task_outputs))
        super().__init__(model, self.heads, rule, outer, seed)


def told_task(learner: StreamLearner, task: int) -> StreamLearner:
    """An oracle, switched to the head of `task`. Every other learner comes back as it is, knowing nothing more."""
    if not isinstance(learner, Oracle):
        return learner
    told = learner.clone()
    told.what_how = replace(learner.heads, task=task)
    told.meta_model = fastest_meta_model(told.model, told.what_how, told.meta_model.layout)
    return told
