"""The meta gradient and the prediction as compiled programs, which all configs and seeds in a process share."""

from __future__ import annotations

import copy
import logging
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from tacl.core import Tensor, detached_copy, torch
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.fingerprint import fingerprint
from tacl.fast.compiled.lowering import lower
from tacl.fast.compiled.program import Program
from tacl.fast.compiled.tracing import trace
from tacl.meta_model import MetaModel
from tacl.model import Batch, OutputLoss, Params, Predictor
from tacl.randomness import generator

Purpose = Literal["gradient", "prediction"]
Source = Literal["autograd", "hand-derived"]

# These limits count the weights and activations of one pass.
_MOST_FLOATS_BY_AUTOGRAD = 400_000  # beyond it, a program leaves the cache and is no faster than autograd
_FEWEST_FLOATS_BY_HAND = 100_000  # below it, the trace of autograd fuses better than that of hand-derived gradients
_MOST_FLOATS_BY_HAND = 16_000_000  # a program keeps about ten times as many
# The oldest programs make way for a new one beyond either limit.
_MOST_PROGRAMS, _MOST_BYTES = 64, 1 << 30
# In a large network, rounding alone can switch a ReLU or a pool, which moves the gradient by far more than rounding.
_TOLERANCE: dict[Source, float] = {"autograd": 1e-3, "hand-derived": 0.1}
_programs: dict[object, Program | None] = {}
_log = logging.getLogger("tacl.fast")


class CompiledMetaModel(MetaModel):
    """Compiles the autograd reference or, for larger networks and convolutions, the hand-derived gradients.

    Whatever can't be compiled goes to `otherwise`. That depends on code and shapes, never on values or timing.
    """

    def __init__(self, otherwise: MetaModel) -> None:
        super().__init__(otherwise.model, otherwise.what_how, otherwise.layout)
        self.otherwise, self._is_written = otherwise, type(otherwise) is not MetaModel
        network = self.model.network
        self._held: Params = dict(network.named_parameters()) | dict(network.named_buffers())
        # Float hyperparameters are inputs, so that a new config needs no new trace.
        floats = {key: value for key, value in getattr(self.what_how, "__dict__", {}).items() if type(value) is float}
        self._floats = {key: self.model.any_weight.new_tensor(value) for key, value in floats.items()}
        self._without_floats = _with(self.what_how, dict.fromkeys(floats))
        self._traced_as: bytes | None = None
        self._chosen: dict[object, Program | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledMetaModel, (self.otherwise,)  # machine code can't be copied, so a copy looks it up again

    def chunk(self, batch: Batch) -> int:
        return self.otherwise.chunk(batch)

    def gradients(
        self,
        samples: Tensor,
        context: Batch | None,
        batch: Batch,
        noise: Params | None = None,
        loss: OutputLoss | None = None,
    ) -> Tensor:
        found = None if loss else self._run("gradient", samples, context, batch, noise or {})
        return self.otherwise.gradients(samples, context, batch, noise, loss) if found is None else found

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        otherwise = cache(lambda: self.otherwise.frozen_predictor(meta, context))

        def predict(x: Tensor) -> Tensor:
            found = None
            if context is not None and context.x.shape == x.shape:
                found = self._run("prediction", meta[None], context, Batch(x, context.y), {})
            return otherwise()(x) if found is None else found[0]

        return predict

    def _run(self, purpose: Purpose, rows: Tensor, context: Batch | None, batch: Batch, noise: Params) -> Tensor | None:
        if context is None or context.x.shape[1:] != batch.x.shape[1:]:
            return None
        inputs = [*context, *batch, *noise.values(), *self._floats.values(), *self._held.values()]
        if (key := (purpose, batch.x.shape, batch.y.shape, context.y.shape)) not in self._chosen:
            source = self._source(batch)
            self._chosen[key] = self._program(source, purpose, list(noise), [rows[0], *inputs]) if source else None
        program = self._chosen[key]
        return program(rows, inputs) if program and self._is_unchanged() else None

    def _source(self, batch: Batch) -> Source | None:
        """Return which form of the step to compile for batches like this one, if any."""
        x, dtype = batch.x, self.model.any_weight.dtype
        if not (x.is_cpu and x.dtype == dtype and dtype in (torch.float32, torch.float64)):
            return None
        floats = self.otherwise.floats_per_pass(batch)
        has_convolution = any(isinstance(layer, torch.nn.Conv2d) for layer in self.model.network.modules())
        source: Source = "autograd"
        most = _MOST_FLOATS_BY_AUTOGRAD
        if self._is_written and (has_convolution or floats > _FEWEST_FLOATS_BY_HAND):
            source, most = "hand-derived", _MOST_FLOATS_BY_HAND
        return source if floats <= most and self._is_unchanged() else None

    def _is_unchanged(self) -> bool:
        """Code that has changed its state once would do so again, so from then on it runs as it is defined."""
        if self._traced_as == b"" or (self._traced_as and self._is_written):  # written paths serve only our own code
            return bool(self._traced_as)
        try:
            now = fingerprint(
                (self.model.network, self._without_floats, self.model.loss, self.model.layers), self._held.values()
            )
            if now != (self._traced_as or now):
                raise NotCompilableError("its attributes or the globals that it reads have changed")
        except Exception as error:
            _log.info("The step runs as it is defined: %s", error)
            now = b""
        self._traced_as = now
        return bool(now)

    def _program(
        self, source: Source, purpose: Purpose, noise_names: list[str], inputs: list[Tensor]
    ) -> Program | None:
        """Code that needs a hyperparameter as a Python number gets a trace for each value."""
        shapes = [(tuple(tensor.shape), tensor.dtype) for tensor in inputs]
        for fixed in ({}, {key: getattr(self.what_how, key) for key in self._floats}):
            form = (*shapes, *noise_names, *self.layout.shapes.items(), *fixed.items())
            key = (source, purpose, self._traced_as, form)
            if key not in _programs:
                while len(_programs) >= _MOST_PROGRAMS or sum(p.nbytes for p in _programs.values() if p) > _MOST_BYTES:
                    del _programs[next(iter(_programs))]
                _programs[key] = _compiled(self._definition(source, purpose, noise_names, fixed), inputs, source)
            if _programs[key]:
                return _programs[key]
        return None

    def _definition(
        self, source: Source, purpose: Purpose, noise_names: list[str], fixed: dict[str, float]
    ) -> Callable[..., Tensor]:
        """As a function of all the tensors that can differ between configs and seeds."""
        network = detached_copy(self.model.network)  # whatever tracing leaves in it stays out of the learner's

        def compute(meta: Tensor, context: Batch, batch: Batch, noise: Params, floats: Params, held: Params) -> Tensor:
            model = _with(
                self.model, {"network": network, "initial": {name: held[name] for name in self.model.initial}}
            )
            what_how = _with(self.what_how, floats | fixed)
            defined = MetaModel(model, what_how, self.layout)
            if source == "hand-derived":
                defined = _with(self.otherwise, {"what_how": what_how})
            if purpose == "prediction":
                return defined.frozen_predictor(meta, context)(batch.x)
            return defined.gradients(meta[None], context, batch, noise)[0]

        def definition(meta: Tensor, *tensors: Tensor) -> Tensor:
            rest, before = iter(tensors[4:]), fingerprint(network, [*network.parameters(), *network.buffers()])
            noise, floats, held = (
                {name: next(rest) for name in names} for names in (noise_names, self._floats, self._held)
            )
            holder: Any = torch.nn.ModuleDict({"network": network})
            holder.forward = lambda: compute(meta, Batch(*tensors[:2]), Batch(*tensors[2:4]), noise, floats, held)
            in_holder = {f"network.{name}": tensor for name, tensor in self.model.tied(held).items()}
            result: Tensor = torch.func.functional_call(holder, in_holder, tie_weights=False)
            if fingerprint(network, [*network.parameters(), *network.buffers()]) != before:
                raise NotCompilableError("the network keeps state between calls")
            return result

        return definition


def _with(instance: Any, attributes: dict[str, Any]) -> Any:
    changed = copy.copy(instance)
    for name, value in attributes.items():
        object.__setattr__(changed, name, value)  # it may be frozen
    return changed


def _compiled(definition: Callable[..., Tensor], like: list[Tensor], source: Source) -> Program | None:
    """Return the program, if it agrees with `definition` on other made-up inputs than it was traced on."""
    rng, dtype = generator("made-up inputs"), like[0].dtype
    try:
        with torch.inference_mode(False), torch.no_grad(), warnings.catch_warnings(action="ignore"):
            traced_on, inputs = ([_made_up(tensor, rng) for tensor in like] for _ in range(2))
            expected = definition(*inputs)  # first, so that the tables that it builds once are constants of the trace
            program = Program(lower(trace(definition, traced_on), dtype), dtype)
            found = program(inputs[0][None], inputs[1:])[0]
        if not (found - expected).norm() <= _TOLERANCE[source] * expected.norm():
            raise NotCompilableError("the compiled step differs from the definition")
    except Exception as error:
        _log.info("The step runs as it is defined: %s", str(error).partition("\n")[0])
        return None
    return program


def _made_up(like: Tensor, rng: torch.Generator) -> Tensor:
    if not like.is_floating_point():
        return torch.zeros(like.shape, dtype=like.dtype)
    if like.ndim == 0:  # a hyperparameter, such as a step size
        return 0.01 + 0.01 * torch.rand((), generator=rng, dtype=like.dtype)
    return 0.1 * torch.randn(like.shape, generator=rng, dtype=like.dtype)
