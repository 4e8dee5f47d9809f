"""The hand-derived gradient of the multi-head oracle, which is given the task id."""

from tacl.core import Tensor, torch
from tacl.core.losses import MASKED_LOGIT
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import GradientPass, LayerStack, PreparedBatch
from tacl.what_how.multi_head import MultiHead


class FastMultiHead(FastPlain):
    """The plain network, with the current task's head as its output layer.

    Where the tasks share one output layer, the classes of other tasks get the bias `MASKED_LOGIT`, so that they are
    never predicted.
    """

    what_how: MultiHead

    def adapted_weights(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Tensor:
        weights = torch.cat([part.flatten(1) for part in self._task_views(meta)], 1)
        outputs = self._task_outputs
        if outputs is not None:
            _, bias = stack.split(weights)[-1]
            bias[:, : outputs.start].fill_(MASKED_LOGIT)
            bias[:, outputs.stop :].fill_(MASKED_LOGIT)
        return weights

    def meta_gradients(
        self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None, batch: PreparedBatch
    ) -> Tensor:
        g = GradientPass(stack, self.adapted_weights(stack, meta, context), batch).gradient
        gradient = torch.zeros_like(meta)  # stays zero for the heads of other tasks
        for view, g_part in zip(self._task_views(gradient), stack.layout.unflatten(g).values(), strict=True):
            view.copy_(g_part)
        return gradient

    @property
    def _task_outputs(self) -> range | None:
        """The current task's classes in the shared output layer, or None if each task has its own layer."""
        return self.what_how.task_outputs[self.what_how.task]

    def _task_views(self, meta: Tensor) -> list[Tensor]:
        """Return views of the parts of `meta` that the current task uses: the shared layers, and then its head."""
        *body, weight, bias = self.layout.unflatten(meta).values()
        if self._task_outputs is None:
            weight = weight[:, self.what_how.task]
            bias = bias[:, self.what_how.task]
        return [*body, weight, bias]
