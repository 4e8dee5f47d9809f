"""Compiles kernels to machine code for this CPU, and runs it.

All of a program's buffers live at fixed offsets in one block of memory, so running it allocates nothing. It processes
one sample at a time and reuses the memory of dead buffers, so that the block stays in the CPU's cache.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from tacl.core import Tensor, llvmlite, torch
from tacl.fast.compiled.expressions import Access, Buffer, Kernel
from tacl.fast.compiled.loops import LoopWriter, Registers
from tacl.fast.compiled.lowering import Lowered
from tacl.fast.compiled.schedule import ALIGNMENT
from tacl.fast.compiled.transposition import TranspositionWriter, is_transposition


class Program:
    """A traced function as machine code, together with the memory that it works in.

    Attributes:
        nbytes: The size of that memory.
    """

    def __init__(self, lowered: Lowered, dtype: torch.dtype) -> None:
        offsets, size = _plan_memory(lowered)
        # torch aligns the block to a cache line. The padding is for vector loads that run past the last buffer.
        memory = torch.zeros(size + ALIGNMENT, dtype=dtype).numpy()

        def view(buffer: Buffer) -> np.ndarray:
            return memory[offsets[buffer] : offsets[buffer] + buffer.size]

        for buffer, tensor in lowered.constants.items():
            view(buffer)[:] = tensor.numpy().ravel()
        self._inputs = [view(buffer) if buffer else None for buffer in lowered.inputs]
        self._output = view(lowered.output)
        self._output_shape = lowered.output_shape
        self._address = memory.ctypes.data
        self._lock = threading.Lock()  # threads share programs, and so their memory
        self.nbytes = memory.nbytes

        self._engine = _compile(lowered.kernels, offsets, bits=8 * dtype.itemsize)  # owns the machine code
        self._run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._engine.get_function_address("run"))

    def __call__(self, samples: Tensor, shared_inputs: Sequence[Tensor]) -> Tensor:
        """Run the function once for each row of `samples`, and return the stacked results.

        Args:
            samples: The values of the function's first input, which is a vector: [K, size].
            shared_inputs: Its other inputs, which are the same for all rows.
        """
        results = np.empty((len(samples), len(self._output)), self._output.dtype)
        sample_slot, *shared_slots = self._inputs
        with self._lock:
            for slot, tensor in zip(shared_slots, shared_inputs, strict=True):
                if slot is not None:
                    slot[:] = tensor.numpy(force=True).ravel()
            for sample, result in zip(samples.numpy(force=True), results, strict=True):
                if sample_slot is not None:
                    sample_slot[:] = sample
                self._run(self._address)
                result[:] = self._output
        return torch.from_numpy(results.reshape(len(samples), *self._output_shape))


def _plan_memory(lowered: Lowered) -> tuple[dict[Buffer, int], int]:
    """Return each buffer's offset in the block of memory, and the size of the block, both in elements.

    A buffer is freed after the last kernel that uses it. A new buffer takes the most recently freed slot of its size,
    which is the most likely to be in cache. Inputs, constants and the output are never freed.
    """
    inputs = [buffer for buffer in lowered.inputs if buffer is not None]
    permanent = [*inputs, *lowered.constants, lowered.output]
    uses = [permanent]  # the buffers in use at each point in time
    uses += [[access.buffer for access in kernel.accesses] for kernel in lowered.kernels]
    last_use = {buffer: time for time, buffers in enumerate([*uses, permanent]) for buffer in buffers}

    offsets: dict[Buffer, int] = {}
    free_slots: dict[int, list[int]] = {}  # offsets, by size
    end = 0
    for time, buffers in enumerate(uses):
        for buffer in buffers:
            if buffer in offsets:
                continue
            if free_slots.get(buffer.size):
                offsets[buffer] = free_slots[buffer.size].pop()
            else:
                offsets[buffer] = end
                end += (buffer.size // ALIGNMENT + 1) * ALIGNMENT
        for buffer in dict.fromkeys(buffers):
            if last_use[buffer] == time:
                free_slots.setdefault(buffer.size, []).append(offsets[buffer])
    return offsets, end


def host_registers(bits: int) -> Registers:
    """Return this CPU's vector registers, for floats of `bits` bits."""
    features = llvmlite.binding.get_host_cpu_features()
    if features.get("avx512f"):
        return Registers(lanes=512 // bits, available=32)
    if features.get("avx"):
        return Registers(lanes=256 // bits, available=16)
    return Registers(lanes=128 // bits, available=16)


def _compile(kernels: list[Kernel], offsets: dict[Buffer, int], bits: int) -> Any:
    """Compile `kernels` for this CPU, and return the LLVM execution engine that holds the function `run`."""
    llvm = llvmlite.binding
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=2, jit=True
    )
    module = llvm.parse_assembly(str(_build_module(kernels, offsets, bits)))

    # The loops are already vectorised and unrolled, so a few cheap passes are enough.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # moves the accumulators from the stack into registers
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))

    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _build_module(kernels: list[Kernel], offsets: dict[Buffer, int], bits: int) -> Any:
    """Return an LLVM module whose function `run(memory)` calls a function for each kernel in turn.

    Kernels that differ only in their addresses share one function. Most do, since the inner steps repeat.
    """
    ir = llvmlite.ir
    registers = host_registers(bits)
    float_type = ir.FloatType() if bits == 32 else ir.DoubleType()
    pointer_type = float_type.as_pointer()
    module = ir.Module()
    run = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer_type]), "run")
    memory = run.args[0]
    builder = ir.IRBuilder(run.append_basic_block())

    functions: dict[Kernel, Any] = {}
    placeholders = [Buffer(0) for _ in range(max(len(kernel.accesses) for kernel in kernels))]
    for kernel in kernels:
        canonical = _canonical_form(kernel, placeholders)
        if canonical not in functions:
            signature = ir.FunctionType(ir.VoidType(), [pointer_type] * len(canonical.accesses))
            functions[canonical] = ir.Function(module, signature, f"kernel{len(functions)}")
            writer = TranspositionWriter if is_transposition(canonical) else LoopWriter
            writer(functions[canonical], canonical, bits, registers).write()
        starts = [offsets[access.buffer] + access.offset for access in kernel.accesses]
        builder.call(functions[canonical], [builder.gep(memory, [ir.IntType(64)(start)]) for start in starts])
    builder.ret_void()
    return module


def _canonical_form(kernel: Kernel, placeholders: list[Buffer]) -> Kernel:
    """Return `kernel` without its addresses, so that equivalent kernels compare equal.

    Its n-th access refers to the start of the n-th placeholder. Axes of length 1 are dropped, but a scalar keeps one.
    """
    axes = [axis for axis, length in enumerate(kernel.shape) if length != 1]
    placeholder_of = dict(zip(kernel.accesses, placeholders, strict=False))

    def squeeze(values: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(values[axis] for axis in axes) if axes else (1,)

    return kernel.rewritten(
        squeeze(kernel.shape), lambda access: Access(placeholder_of[access], squeeze(access.strides))
    )
