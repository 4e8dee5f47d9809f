"""Multi-head BGD, the paper's oracle: the one learner that is told which task it is on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tacl.fast import fastest_meta_model
from tacl.model import Model
from tacl.objective import OuterLoss
from tacl.online import Online, StreamLearner
from tacl.rules.base import Rule
from tacl.what_how.multi_head import MultiHead


class Oracle(Online):
    what_how: MultiHead

    def __init__(
        self, model: Model, task_outputs: Sequence[range | None], rule: Rule, outer: OuterLoss, seed: int
    ) -> None:
        super().__init__(model, MultiHead(tuple(task_outputs)), rule, outer, seed)


def told_task(learner: StreamLearner, task: int) -> StreamLearner:
    """An oracle, switched to the head of `task`. Every other learner comes back as it is, knowing nothing more."""
    if not isinstance(learner, Oracle) or learner.what_how.task == task:
        return learner
    told = learner.clone()
    told.what_how = replace(learner.what_how, task=task)
    told.meta_model = fastest_meta_model(told.model, told.what_how, told.meta_model.layout)
    return told
