"""The meta gradient and the prediction as compiled programs, which all configs and seeds in a process share."""

from __future__ import annotations

import copy
import logging
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from tacl.core import Batch, MetaModel, OutputLoss, Params, Predictor, Tensor, detached_copy, generator, torch
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.fingerprint import fingerprint
from tacl.fast.compiled.lowering import lower
from tacl.fast.compiled.program import Program
from tacl.fast.compiled.tracing import trace

Purpose = Literal["gradient", "prediction"]

# The floats of one pass beyond which it leaves the cache, and a written path or the definition is as fast.
_MOST_FLOATS_BESIDE_WRITTEN, _MOST_FLOATS = 100_000, 400_000
_MOST_PROGRAMS = 64
_programs: dict[object, Program | None] = {}
_log = logging.getLogger("tacl.fast")


class CompiledMetaModel(MetaModel):
    """Whatever can't be compiled goes to `otherwise`. That depends on code and shapes, never on values or timing."""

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
            self._chosen[key] = self._program(purpose, list(noise), [rows[0], *inputs]) if self._suits(batch) else None
        program = self._chosen[key]
        return program(rows, inputs) if program and self._is_unchanged() else None

    def _suits(self, batch: Batch) -> bool:
        x, dtype = batch.x, self.model.any_weight.dtype
        is_plain = x.is_cpu and x.dtype == dtype and dtype in (torch.float32, torch.float64)
        most = _MOST_FLOATS_BESIDE_WRITTEN if self._is_written else _MOST_FLOATS
        return is_plain and self.otherwise.floats_per_pass(batch) <= most and self._is_unchanged()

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

    def _program(self, purpose: Purpose, noise_names: list[str], inputs: list[Tensor]) -> Program | None:
        """Code that needs a hyperparameter as a Python number gets a trace for each value."""
        shapes = [(tuple(tensor.shape), tensor.dtype) for tensor in inputs]
        for fixed in ({}, {key: getattr(self.what_how, key) for key in self._floats}):
            key = (purpose, self._traced_as, *shapes, *noise_names, *self.layout.shapes.items(), *fixed.items())
            if key not in _programs:
                if len(_programs) == _MOST_PROGRAMS:
                    del _programs[next(iter(_programs))]
                _programs[key] = _compiled(self._definition(purpose, noise_names, fixed), inputs)
            if _programs[key]:
                return _programs[key]
        return None

    def _definition(self, purpose: Purpose, noise_names: list[str], fixed: dict[str, float]) -> Callable[..., Tensor]:
        """As a function of all the tensors that can differ between configs and seeds."""
        network = detached_copy(self.model.network)  # whatever tracing leaves in it stays out of the learner's

        def compute(meta: Tensor, context: Batch, batch: Batch, noise: Params, floats: Params, held: Params) -> Tensor:
            model = _with(
                self.model, {"network": network, "initial": {name: held[name] for name in self.model.initial}}
            )
            defined = MetaModel(model, _with(self.what_how, floats | fixed), self.layout)
            if purpose == "prediction":
                return defined.predictor(meta, context)(batch.x)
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


def _compiled(definition: Callable[..., Tensor], like: list[Tensor]) -> Program | None:
    """A program counts only if it agrees with the definition on other made-up inputs than it was traced on."""
    rng, dtype = generator("made-up inputs"), like[0].dtype
    try:
        with torch.inference_mode(False), torch.no_grad(), warnings.catch_warnings(action="ignore"):
            traced_on, inputs = ([_made_up(tensor, rng) for tensor in like] for _ in range(2))
            program = Program(lower(trace(definition, traced_on), dtype), dtype)
            expected, found = definition(*inputs), program(inputs[0][None], inputs[1:])[0]
        if not (found - expected).norm() <= 1e-3 * expected.norm():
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
