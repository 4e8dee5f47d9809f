from typing import Any

from tacl.core import Tensor
from tacl.fast.hand_derived.cuda_graphs import Recordings
from tacl.fast.hand_derived.stack import LaidOutBatch, Pass, Stack, plan
from tacl.meta_model import MetaModel
from tacl.model import Batch, Layout, Model, OutputLoss, Params, Predictor
from tacl.networks import Architecture
from tacl.what_how.base import InnerLoop

# Samples are batched while the tensors of one pass stay in a CPU's cache, or a step fits in a few GB of a GPU.
_CPU_CHUNK_FLOATS = 600_000
_GPU_CHUNK_FLOATS = 128_000_000


class FastPlain(MetaModel):
    """The plain network, and the frame for the others. Inputs that no stack covers go to the definition."""

    what_how: Any

    def __init__(self, model: Model, what_how: Any, layout: Layout, architecture: Architecture) -> None:
        super().__init__(model, what_how, layout)
        self._architecture = architecture
        self._stacks: dict[tuple[int, ...], Stack | None] = {}
        self._prepared: tuple[Batch | None, Batch, LaidOutBatch | None, LaidOutBatch] | None = (
            None  # for a step's next chunk
        )
        self._recordings = Recordings()

    def adapted(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None) -> Tensor:
        """The network's weights after the inner loop, for each row of `meta`."""
        return meta

    def meta_gradients(self, stack: Stack, meta: Tensor, context: LaidOutBatch | None, batch: LaidOutBatch) -> Tensor:
        return Pass(stack, meta, batch).gradient

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        weights: dict[Stack, Tensor] = {}

        def predict(x: Tensor) -> Tensor:
            if not (stack := self._stack(x, context)):
                return self.predictor(meta, context)(x)
            if stack not in weights:
                weights[stack] = self._adapted(stack, meta[None], context)
            return stack.predict(weights[stack], x)

        return predict

    def gradients(
        self,
        samples: Tensor,
        context: Batch | None,
        batch: Batch,
        noise: Params | None = None,
        loss: OutputLoss | None = None,
    ) -> Tensor:
        if not (stack := self._stack(batch.x, context)):
            return super().gradients(samples, context, batch, noise, loss)
        if samples.is_cuda and context is not None and loss is None:

            def step(samples: Tensor, *data: Tensor) -> Tensor:
                inner, outer = self._context(stack, Batch(*data[:2])), stack.examples(Batch(*data[2:]))
                return self.meta_gradients(stack, samples, inner, outer)

            return self._recordings.call(step, samples, *context, *batch)
        if self._prepared is None or self._prepared[0] is not context or self._prepared[1] is not batch or loss:
            self._prepared = context, batch, self._context(stack, context), stack.examples(batch)._replace(loss=loss)
        return self.meta_gradients(stack, samples, *self._prepared[2:])

    def chunk(self, batch: Batch) -> int:
        return max(1, (_CPU_CHUNK_FLOATS if batch.x.is_cpu else _GPU_CHUNK_FLOATS) // self.floats_per_pass(batch))

    def _adapted(self, stack: Stack, meta: Tensor, context: Batch | None) -> Tensor:
        if meta.is_cuda and context is not None and isinstance(self.what_how, InnerLoop):

            def inner_loop(meta: Tensor, *data: Tensor) -> Tensor:
                return self.adapted(stack, meta, self._context(stack, Batch(*data)))

            return self._recordings.call(inner_loop, meta, *context)
        return self.adapted(stack, meta, self._context(stack, context))

    def _context(self, stack: Stack, context: Batch | None) -> LaidOutBatch | None:
        if context is None or not isinstance(self.what_how, InnerLoop):
            return None
        return stack.examples(context, self.what_how.inner_reduction)

    def _stack(self, x: Tensor, context: Batch | None) -> Stack | None:
        shape = tuple(x.shape[1:])
        if shape not in self._stacks:
            layers = plan(self._architecture, shape)
            self._stacks[shape] = Stack(layers, Layout(self.model.initial), self.model.loss) if layers else None
        return self._stacks[shape] if context is None or context.x.shape[1:] == shape else None
