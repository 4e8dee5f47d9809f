from tacl.core import Tensor, torch
from tacl.fast.hand_derived.plain import FastPlain
from tacl.fast.hand_derived.stack import LaidOutBatch, Pass, Stack
from tacl.what_how.multi_head import NEVER, MultiHead


class FastMultiHead(FastPlain):
    """The plain network with the task's head in place. Masking a class is giving it a bias that never lets it win."""

    what_how: MultiHead

    def adapted(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None) -> Tensor:
        weights = torch.cat([part.flatten(1) for part in self._in_use(meta)], 1)
        if (outputs := self._outputs) is not None:
            bias = stack.split(weights)[-1][1]
            bias[:, : outputs.start].fill_(NEVER)
            bias[:, outputs.stop :].fill_(NEVER)
        return weights

    def meta_gradients(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None, batch: LaidOutBatch) -> Tensor:
        g = Pass(stack, self.adapted(stack, meta, context), batch).gradient
        gradient = torch.zeros_like(meta)
        for part, g_part in zip(self._in_use(gradient), stack.layout.unflatten(g).values(), strict=True):
            part.copy_(g_part)
        return gradient

    @property
    def _outputs(self) -> range | None:
        return self.what_how.task_outputs[self.what_how.task]

    def _in_use(self, meta: Tensor) -> list[Tensor]:
        """Views of the weights that serve this task."""
        *body, weight, bias = self.layout.unflatten(meta).values()
        if self._outputs is None:
            weight, bias = weight[:, self.what_how.task], bias[:, self.what_how.task]
        return [*body, weight, bias]
