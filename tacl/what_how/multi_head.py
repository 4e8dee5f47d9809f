"""The multi-head oracle of He et al. 2019, which is given the task id."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tacl.core import Tensor, torch
from tacl.core.losses import MASKED_LOGIT
from tacl.model import Model, Params, Predictor
from tacl.what_how.plain import Plain


@dataclass(frozen=True)
class MultiHead(Plain):
    """The plain network with one output head for each task. It is given the task id, so it does not compete.

    Where tasks share their outputs, each gets its own copy of the last layer. Where each has outputs of its own, they
    share one layer, and the outputs of the other tasks are masked.

    Args:
        task_outputs: For each task, the range of outputs that belong to it, or None if tasks share their outputs.
        task: The index of the task whose head is used.
    """

    task_outputs: tuple[range | None, ...]
    task: int = 0

    traits = replace(Plain.traits, uses_task_id=True)

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the initial weights, with the last layer stacked once for each task if outputs are shared.

        Args:
            model: The network and its loss.
            rng: Unused.
        """
        if self.task_outputs[0] is not None:
            return dict(model.initial)
        heads = len(self.task_outputs)
        last_layer = model.dense_layers()[-1]
        return model.initial | {name: torch.stack([model.initial[name]] * heads) for name in last_layer}

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with the head of `task`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: Unused.
        """
        outputs = self.task_outputs[self.task]
        if outputs is None:
            head = {name: meta[name][self.task] for name in model.dense_layers()[-1]}
            return model.predictor(meta | head)

        def predict(x: Tensor) -> Tensor:
            logits = model(meta, x)
            padding = (outputs.start, logits.shape[1] - outputs.stop)
            return torch.nn.functional.pad(logits[:, outputs.start : outputs.stop], padding, value=MASKED_LOGIT)

        return predict
