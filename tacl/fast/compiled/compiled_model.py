"""A meta model that computes gradients and predictions with compiled programs.

Compiling takes seconds, so all runs in a process share their programs. For that, everything that differs between
configs and seeds is an input of the program rather than a constant in it. The inputs are, in this order:

    the meta parameters, the context's x and y, the batch's x and y, the What & How's noise, its float hyperparameters,
    and the network's own parameters and buffers

A step is compiled only if its code can be shown to be pure, and its program is used only while the Python state that
the code can read stays the same (see `fingerprint`). The program must also agree with the uncompiled code on random
inputs. The meta model's `path_log` gets the reason why a step was not compiled.
"""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from tacl.core import Tensor, cpu_by_default, llvmlite, torch
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.fingerprint import Fingerprint, fingerprint
from tacl.fast.compiled.lowering import lower
from tacl.fast.compiled.program import Program
from tacl.fast.compiled.tracing import trace
from tacl.fast.hand_derived.plain import FastPlain
from tacl.meta_model import MetaModel
from tacl.model import Batch, OutputLoss, Params, Predictor
from tacl.randomness import generator

Purpose = Literal["gradient", "prediction"]  # what a program computes
Source = Literal["autograd", "hand-derived"]  # which implementation it is traced from

# These limits count the weights and activations of one pass.
_MAX_FLOATS_AUTOGRAD = 400_000  # above it, a program outgrows the CPU's cache and is no faster than autograd
_MIN_FLOATS_HAND_DERIVED = 100_000  # below it, autograd's trace fuses better than that of hand-derived gradients
_MAX_FLOATS_HAND_DERIVED = 16_000_000  # a program's memory holds about ten times as many

# In a large network, rounding alone can flip a ReLU or a max pool, which changes the gradient considerably.
_RELATIVE_TOLERANCE: dict[Source, float] = {"autograd": 1e-3, "hand-derived": 0.1}

# The programs of this process, oldest first. A step that failed to compile has the reason, and is not tried again.
_programs: dict[object, Program | str] = {}
_MAX_PROGRAMS = 64
_MAX_PROGRAM_BYTES = 1 << 30

_NOT_COMPILED = "The step is not compiled"


class CompiledMetaModel(MetaModel):
    """Compiles the autograd reference or, for larger networks and convolutions, the hand-derived gradients.

    Whether a step is compiled depends on code and shapes, never on values or timing, so runs are reproducible.

    Args:
        fallback: The uncompiled meta model, which handles whatever can't be compiled.
    """

    def __init__(self, fallback: MetaModel) -> None:
        super().__init__(fallback.model, fallback.what_how, fallback.layout)
        self.fallback = fallback
        self.path_log = fallback.path_log
        self._is_hand_derived = type(fallback) is not MetaModel
        network = self.model.network
        self._network_tensors: Params = dict(network.named_parameters()) | dict(network.named_buffers())

        # Float hyperparameters are inputs, so that a new config needs no new trace.
        self._floats = _float_attributes(self.what_how)
        self._hyperparameters = {name: self.model.any_weight.new_tensor(value) for name, value in self._floats.items()}

        self._fingerprint: Fingerprint | None = None  # taken before the first trace
        self._was_built_in = False  # when the fingerprint was taken
        self._impurity: str | None = None  # why compilation is disabled for good
        self._programs_by_shape: dict[object, Program | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledMetaModel, (self.fallback,)  # machine code can't be copied, so a copy looks it up again

    def chunk(self, batch: Batch) -> int:
        return self.fallback.chunk(batch)

    def gradients(
        self,
        samples: Tensor,
        context: Batch | None,
        batch: Batch,
        noise: Params | None = None,
        loss: OutputLoss | None = None,
    ) -> Tensor:
        if not loss:
            gradients = self._run("gradient", samples, context, batch, noise or {})
            if gradients is not None:
                self.path_log.latest = "compiled"
                return gradients
        return self.fallback.gradients(samples, context, batch, noise, loss)

    def frozen_predictor(self, meta: Tensor, context: Batch | None) -> Predictor:
        # Creating the fallback's predictor may run an inner loop, so it is put off until needed.
        fallback_predictor = cache(lambda: self.fallback.frozen_predictor(meta, context))

        def predict(x: Tensor) -> Tensor:
            if context is not None and context.x.shape == x.shape:
                batch = Batch(x, context.y)  # the targets are a placeholder, which a prediction never reads
                predictions = self._run("prediction", meta[None], context, batch, {})
                if predictions is not None:
                    return predictions[0]
            return fallback_predictor()(x)

        return predict

    def _run(
        self, purpose: Purpose, samples: Tensor, context: Batch | None, batch: Batch, noise: Params
    ) -> Tensor | None:
        """Run the program for `purpose` on each row of `samples`. Return None if the step can't be compiled."""
        if context is None or context.x.shape[1:] != batch.x.shape[1:]:
            return None
        inputs = [*context, *batch, *noise.values(), *self._hyperparameters.values(), *self._network_tensors.values()]
        noise_shapes = [(name, tensor.shape) for name, tensor in noise.items()]
        key = (purpose, batch.x.shape, batch.y.shape, context.y.shape, *noise_shapes)
        if key not in self._programs_by_shape:
            source = self._choose_source(batch)
            program = self._get_or_compile(source, purpose, list(noise), [samples[0], *inputs]) if source else None
            self._programs_by_shape[key] = program
        program = self._programs_by_shape[key]
        if program is None:
            return None
        # Built-in layers and methods read no settings, so the quicker check for hooks and patches is enough for them.
        if (self._was_built_in and self._impurity is None and self._is_built_in()) or self._may_compile():
            return program(samples, inputs)
        return None

    def _is_built_in(self) -> bool:
        """Return whether the step runs only the layers and methods for which there are hand-derived gradients."""
        return isinstance(self.fallback, FastPlain) and self.fallback.is_applicable()

    def _choose_source(self, batch: Batch) -> Source | None:
        """Return which implementation to compile for batches like this one, or None to compile nothing."""
        dtype = self.model.any_weight.dtype
        if not (batch.x.is_cpu and batch.x.dtype == dtype and dtype in (torch.float32, torch.float64)):
            return None
        floats = self.fallback.floats_per_pass(batch)
        has_convolution = any(isinstance(layer, torch.nn.Conv2d) for layer in self.model.network.modules())
        source: Source
        if self._is_hand_derived and (has_convolution or floats > _MIN_FLOATS_HAND_DERIVED):
            source = "hand-derived"
            max_floats = _MAX_FLOATS_HAND_DERIVED
        else:
            source = "autograd"
            max_floats = _MAX_FLOATS_AUTOGRAD
        return source if floats <= max_floats and self._may_compile() else None

    def _may_compile(self) -> bool:
        """Return `is_pure_and_unchanged()`, and note the fallback if it is false."""
        if self.is_pure_and_unchanged():
            return True
        self.path_log.fall_back(_NOT_COMPILED, self._impurity)
        return False

    def is_pure_and_unchanged(self) -> bool:
        """Return whether the step is pure, and the Python state that it can read is the same as at the first check.

        Code that has changed its state once is likely to do so again, so a change disables compilation for good.
        """
        if self._impurity is not None:
            return False
        previous = self._fingerprint
        try:
            if previous is not None and not previous.watchlist.has_changed():
                return True
            # An object may have been replaced by an equal one, which the digest shows.
            current = fingerprint(self.model, self.what_how, self._network_tensors.values(), self._floats)
            has_same_floats = _float_attributes(self.what_how) == self._floats
            if not has_same_floats or (previous is not None and current.digest != previous.digest):
                raise NotCompilableError("an attribute, a global or a function that it can read has changed")
        except Exception as error:
            self._impurity = str(error)
            return False
        self._fingerprint = current
        self._was_built_in = self._is_built_in()
        return True

    def _get_or_compile(
        self, source: Source, purpose: Purpose, noise_names: list[str], inputs: list[Tensor]
    ) -> Program | None:
        """Return the process's program for inputs like these, compiling it if needed. Return None if that fails.

        The first attempt passes the hyperparameters as tensors. Code that needs one as a Python number fails that, so
        the second attempt makes them constants, at the cost of one program for each config.
        """
        shapes = [(tuple(tensor.shape), tensor.dtype) for tensor in inputs]
        assert self._fingerprint is not None
        for constants in ({}, self._floats):
            signature = (*shapes, *noise_names, *self.layout.shapes.items(), *constants.items())
            key = (source, purpose, self._fingerprint.digest, signature)
            if key not in _programs:
                function = self._function_to_trace(source, purpose, noise_names, constants)
                if source == "autograd":
                    # Code that keeps state shows it on the real inputs, before it can keep anything from random ones.
                    with torch.no_grad():
                        function(*inputs, with_python_floats=True)
                    if not self._may_compile():
                        return None
                _evict_oldest_programs()
                program = _compile_and_verify(function, inputs, source)
                if not self._may_compile():
                    return None
                _programs[key] = program
            if isinstance(outcome := _programs[key], Program):
                return outcome
        self.path_log.fall_back(_NOT_COMPILED, outcome)
        return None

    def _function_to_trace(
        self, source: Source, purpose: Purpose, noise_names: list[str], constants: dict[str, float]
    ) -> Callable[..., Tensor]:
        """Return the uncompiled step as a function of a program's inputs, in the order of the module's docstring.

        With `with_python_floats=True`, the What & How gets its hyperparameters as it does in an uncompiled step, and
        not as tensors.
        """

        def compute(
            meta: Tensor, context: Batch, batch: Batch, noise: Params, hyperparameters: Params, network_tensors: Params
        ) -> Tensor:
            what_how = _copy_with(self.what_how, hyperparameters | constants)
            model = _copy_with(self.model, {"initial": {name: network_tensors[name] for name in self.model.initial}})
            meta_model: MetaModel
            if source == "hand-derived":
                meta_model = _copy_with(self.fallback, {"model": model, "what_how": what_how})
            else:
                meta_model = MetaModel(model, what_how, self.layout)
            if purpose == "prediction":
                return meta_model.frozen_predictor(meta, context)(batch.x)
            return meta_model.gradients(meta[None], context, batch, noise)[0]

        def step(*inputs: Tensor, with_python_floats: bool = False) -> Tensor:
            meta, context_x, context_y, x, y, *others = inputs
            remaining = iter(others)
            noise = {name: next(remaining) for name in noise_names}
            hyperparameters: dict[str, Any] = {name: next(remaining) for name in self._hyperparameters}
            if with_python_floats:
                hyperparameters = {name: value.item() for name, value in hyperparameters.items()}
            network_tensors = {name: next(remaining) for name in self._network_tensors}
            context = Batch(context_x, context_y)

            # `functional_call` replaces a module's tensors while it is called. With the whole step as the call of a
            # wrapper, the network's frozen weights and buffers are inputs of the trace too.
            class Wrapper(torch.nn.ModuleDict):
                def __call__(self) -> Tensor:  # not `forward`, to which global hooks would apply
                    return compute(meta, context, Batch(x, y), noise, hyperparameters, network_tensors)

            wrapper = Wrapper({"network": self.model.network})
            replacements = {f"network.{name}": tensor for name, tensor in self.model.tied(network_tensors).items()}
            result: Tensor = torch.func.functional_call(wrapper, replacements, tie_weights=False)
            return result

        return step


def _float_attributes(instance: object) -> dict[str, float]:
    return {name: value for name, value in getattr(instance, "__dict__", {}).items() if type(value) is float}


def _copy_with(instance: Any, attributes: dict[str, Any]) -> Any:
    """Return a shallow copy of `instance` with `attributes` replaced, even if it is a frozen dataclass."""
    changed = copy.copy(instance)
    for name, value in attributes.items():
        object.__setattr__(changed, name, value)
    return changed


def _evict_oldest_programs() -> None:
    """Make room for a new program, by dropping the oldest ones until both limits are met."""

    def total_bytes() -> int:
        return sum(program.nbytes for program in _programs.values() if isinstance(program, Program))

    while len(_programs) >= _MAX_PROGRAMS or total_bytes() > _MAX_PROGRAM_BYTES:
        del _programs[next(iter(_programs))]


def _compile_and_verify(function: Callable[..., Tensor], example_inputs: list[Tensor], source: Source) -> Program | str:
    """Compile `function` for inputs of the shapes and dtypes of `example_inputs`.

    Return the reason if that fails, or if the program disagrees with `function` on inputs that it was not traced on.
    """
    rng = generator("made-up inputs")
    dtype = example_inputs[0].dtype
    try:
        llvmlite.binding.check_jit_execution()  # Where a policy denies executable memory, a program would segfault.
        with cpu_by_default(), torch.inference_mode(False), torch.no_grad(), warnings.catch_warnings(action="ignore"):
            trace_inputs = [_random_like(tensor, rng) for tensor in example_inputs]
            test_inputs = [_random_like(tensor, rng) for tensor in example_inputs]
            # This call comes first, so that the tables which the function caches are constants of the trace.
            expected = function(*test_inputs, with_python_floats=True)
            program = Program(lower(trace(function, trace_inputs), dtype), dtype)
            actual = program(test_inputs[0][None], test_inputs[1:])[0]
        agrees = (actual - expected).norm() <= _RELATIVE_TOLERANCE[source] * expected.norm()  # false for NaN, too
        if not agrees:
            raise NotCompilableError("the compiled program disagrees with the uncompiled code")
    except Exception as error:
        return str(error) or type(error).__name__
    return program


def _random_like(example: Tensor, rng: torch.Generator) -> Tensor:
    """Return a plausible input with the shape and dtype of `example`: small random floats, or zeros for labels."""
    if not example.is_floating_point():
        return torch.zeros_like(example)
    if example.ndim == 0:  # a hyperparameter, such as a step size
        return 0.01 + 0.01 * torch.rand((), generator=rng, dtype=example.dtype)
    return 0.1 * torch.randn(example.shape, generator=rng, dtype=example.dtype)
