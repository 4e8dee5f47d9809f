"""The base class of the meta models with hand-derived gradients."""

from typing import Any, NamedTuple

from tacl.core import Tensor
from tacl.fast.hand_derived.assumptions import Assumptions
from tacl.fast.hand_derived.cuda_graphs import CudaGraphCache
from tacl.fast.hand_derived.stack import GradientPass, LayerStack, PreparedBatch, plan_layers
from tacl.meta_model import MetaModel
from tacl.model import Batch, Layout, Model, OutputLoss, Params, Predictor
from tacl.networks import Architecture
from tacl.what_how.base import InnerLoop

# Samples are batched as long as the tensors of one pass stay in a CPU's cache, or a step fits in a few GB on a GPU.
_CPU_CHUNK_FLOATS = 600_000
_GPU_CHUNK_FLOATS = 128_000_000


class _StepData(NamedTuple):
    """A step's two batches, as they were given and in the layers' layout. All chunks of its samples share them."""

    context: Batch | None
    batch: Batch
    prepared_context: PreparedBatch | None
    prepared_batch: PreparedBatch


class FastPlain(MetaModel):
    """The hand-derived gradient of a plain network, whose meta parameters are simply its weights.

    It is also the base class of the other methods, which override `adapted_weights` and `meta_gradients`. It prepares
    their data and uses CUDA graphs on a GPU. If the hand-derived layers don't support the network for some shape of
    input, or while one of their `Assumptions` does not hold, it falls back to the autograd reference.
    """

    what_how: Any

    def __init__(self, model: Model, what_how: Any, layout: Layout, architecture: Architecture) -> None:
        super().__init__(model, what_how, layout)
        self._architecture = architecture
        self._assumptions = Assumptions(model.network)
        self._stacks: dict[tuple[int, ...], LayerStack | None] = {}  # by the shape of one example
        self._step_data: _StepData | None = None
        self._cuda_graphs = CudaGraphCache()

    def is_applicable(self) -> bool:
        """Return whether the network and the What & How are still the built-in ones, with no hook or patch."""
        violation = self._assumptions.violation(self.model, self.what_how)
        if violation:
            self.path_log.fall_back("The step does not use the hand-derived gradients", violation)
        return violation is None

    def adapted_weights(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Tensor:
        """Return the network's weights [K, P] after the inner loop on `context`, for each row of `meta`."""
        return meta

    def adapted_code(self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None) -> Params:
        """Return the task code, in the form that the What & How's `what` does, for the one row of `meta`."""
        return {}

    def meta_gradients(
        self, stack: LayerStack, meta: Tensor, context: PreparedBatch | None, batch: PreparedBatch
    ) -> Tensor:
        """Return the gradient of the loss on `batch`, after adapting to `context`, at each row of `meta`.

        Both `meta` and the result have the shape [K, meta parameters].
        """
        return GradientPass(stack, meta, batch).gradient

    def task_code(self, meta: Tensor, context: Batch) -> Params | None:
        """Return the code that the What & How would infer from `context`, or None if the formulas don't apply."""
        stack = self._stack_for(context.x, context)
        return None if stack is None else self.adapted_code(stack, meta[None], self._prepare_context(stack, context))

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        weights: dict[LayerStack, Tensor] = {}  # so that repeated predictions share one inner loop

        def predict(x: Tensor) -> Tensor:
            stack = self._stack_for(x, context)
            if stack is None:
                return self.predictor(meta, context)(x)
            if stack not in weights:
                weights[stack] = self._adapt(stack, meta[None], context)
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
        stack = self._stack_for(batch.x, context)
        if stack is None:
            return super().gradients(samples, context, batch, noise, loss)

        self.path_log.latest = "hand-derived"
        if samples.is_cuda and context is not None and loss is None:

            def step(samples: Tensor, context_x: Tensor, context_y: Tensor, x: Tensor, y: Tensor) -> Tensor:
                prepared_context = self._prepare_context(stack, Batch(context_x, context_y))
                return self.meta_gradients(stack, samples, prepared_context, stack.prepare(Batch(x, y)))

            return self._cuda_graphs.call(step, samples, *context, *batch)

        data = self._step_data
        is_same_step = data is not None and data.context is context and data.batch is batch
        if data is None or not is_same_step or data.prepared_batch.custom_loss is not loss:
            prepared_context = self._prepare_context(stack, context)
            prepared_batch = stack.prepare(batch)._replace(custom_loss=loss)
            data = self._step_data = _StepData(context, batch, prepared_context, prepared_batch)
        return self.meta_gradients(stack, samples, data.prepared_context, data.prepared_batch)

    def chunk(self, batch: Batch) -> int:
        max_floats = _CPU_CHUNK_FLOATS if batch.x.is_cpu else _GPU_CHUNK_FLOATS
        return max(1, max_floats // self.floats_per_pass(batch))

    def _adapt(self, stack: LayerStack, meta: Tensor, context: Batch | None) -> Tensor:
        """Prepare `context` and return `adapted_weights`. On a GPU, an inner loop runs as a CUDA graph."""
        if meta.is_cuda and context is not None and isinstance(self.what_how, InnerLoop):

            def inner_loop(meta: Tensor, x: Tensor, y: Tensor) -> Tensor:
                return self.adapted_weights(stack, meta, self._prepare_context(stack, Batch(x, y)))

            return self._cuda_graphs.call(inner_loop, meta, *context)
        return self.adapted_weights(stack, meta, self._prepare_context(stack, context))

    def _prepare_context(self, stack: LayerStack, context: Batch | None) -> PreparedBatch | None:
        """Return `context` in the layers' layout, or None if there is no context or no inner loop to use it."""
        if context is None or not isinstance(self.what_how, InnerLoop):
            return None
        return stack.prepare(context, self.what_how.inner_reduction)

    def _stack_for(self, x: Tensor, context: Batch | None) -> LayerStack | None:
        """Return the layers for inputs like `x`, or None if they don't apply or the context's shape differs."""
        if not self.is_applicable():
            return None
        shape = tuple(x.shape[1:])
        if shape not in self._stacks:
            layers = plan_layers(self._architecture, shape)
            self._stacks[shape] = LayerStack(layers, Layout(self.model.initial), self.model.loss) if layers else None
        if context is not None and context.x.shape[1:] != shape:
            return None
        return self._stacks[shape]
