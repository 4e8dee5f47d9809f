from __future__ import annotations

from dataclasses import dataclass, replace

from tacl.core import Tensor, torch
from tacl.model import Model, Params, Predictor
from tacl.what_how.plain import Plain

NEVER = -1e9  # the logit of a class that belongs to another task


@dataclass(frozen=True)
class MultiHead(Plain):
    """The paper's oracle: one output layer for each task, which it is told.

    Tasks with outputs of their own share a layer, masked to those outputs.
    """

    task_outputs: tuple[range | None, ...]
    task: int = 0

    traits = replace(Plain.traits, uses_task_id=True)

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
            return torch.nn.functional.pad(logits[:, outputs.start : outputs.stop], padding, value=NEVER)

        return predict
