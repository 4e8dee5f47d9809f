"""Kernels as machine code for this processor, working in one block of memory that stays in its cache."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from tacl.core import Tensor, llvmlite, torch
from tacl.fast.compiled.expressions import Access, Buffer, Kernel
from tacl.fast.compiled.loops import Loops, Registers
from tacl.fast.compiled.lowering import Lowered
from tacl.fast.compiled.schedule import ALIGNMENT
from tacl.fast.compiled.transposition import Transposition, is_transposition


class Program:
    """Computes the traced function for each row of its first input."""

    def __init__(self, lowered: Lowered, dtype: torch.dtype) -> None:
        offsets, size = _place(lowered)
        memory = torch.zeros(size + ALIGNMENT, dtype=dtype).numpy()  # torch aligns it to a cache line

        def view(buffer: Buffer) -> np.ndarray:
            return memory[offsets[buffer] : offsets[buffer] + buffer.size]

        for buffer, tensor in lowered.constants.items():
            view(buffer)[:] = tensor.numpy().ravel()
        self._inputs = [view(buffer) if buffer else None for buffer in lowered.inputs]
        self._output, self._output_shape = view(lowered.output), lowered.output_shape
        self._engine = _compile(lowered.kernels, offsets, 8 * dtype.itemsize)
        self._run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._engine.get_function_address("run"))
        self._address, self._lock, self.nbytes = memory.ctypes.data, threading.Lock(), memory.nbytes

    def __call__(self, rows: Tensor, others: Sequence[Tensor]) -> Tensor:
        results = np.empty((len(rows), len(self._output)), self._output.dtype)
        first, *places = self._inputs
        with self._lock:
            for place, tensor in zip(places, others, strict=True):
                if place is not None:
                    place[:] = tensor.numpy(force=True).ravel()
            for row, result in zip(rows.numpy(force=True), results, strict=True):
                if first is not None:
                    first[:] = row
                self._run(self._address)
                result[:] = self._output
        return torch.from_numpy(results.reshape(len(rows), *self._output_shape))


def _place(lowered: Lowered) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the size of all. A buffer takes the place that one of its size left last."""
    lasting = [*filter(None, lowered.inputs), *lowered.constants, lowered.output]
    uses = [lasting, *([access.buffer for access in kernel.accesses] for kernel in lowered.kernels)]
    last_use = {buffer: time for time, buffers in enumerate([*uses, lasting]) for buffer in buffers}
    offsets: dict[Buffer, int] = {}
    vacant: dict[int, list[int]] = {}
    end = 0
    for time, buffers in enumerate(uses):
        for buffer in buffers:
            if buffer not in offsets and vacant.get(buffer.size):
                offsets[buffer] = vacant[buffer.size].pop()
            elif buffer not in offsets:
                offsets[buffer], end = end, end + (buffer.size // ALIGNMENT + 1) * ALIGNMENT
        for buffer in dict.fromkeys(buffers):
            if last_use[buffer] == time:
                vacant.setdefault(buffer.size, []).append(offsets[buffer])
    return offsets, end


def host_registers(bits: int) -> Registers:
    features = llvmlite.binding.get_host_cpu_features()
    width, count = (512, 32) if features.get("avx512f") else (256, 16) if features.get("avx") else (128, 16)
    return Registers(width // bits, count)


def _compile(kernels: list[Kernel], offsets: dict[Buffer, int], bits: int) -> Any:
    llvm = llvmlite.binding
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=2, jit=True
    )
    module = llvm.parse_assembly(str(_module(kernels, offsets, bits)))
    passes = llvm.create_new_module_pass_manager()
    for add in (passes.add_sroa_pass, passes.add_instruction_combine_pass, passes.add_simplify_cfg_pass):
        add()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _module(kernels: list[Kernel], offsets: dict[Buffer, int], bits: int) -> Any:
    """`run(memory)` calls one function for each kernel. The inner steps repeat, so most kernels share theirs."""
    ir, registers = llvmlite.ir, host_registers(bits)
    module, pointer = ir.Module(), (ir.FloatType() if bits == 32 else ir.DoubleType()).as_pointer()
    run = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer]), "run")
    builder = ir.IRBuilder(run.append_basic_block())
    functions: dict[Kernel, Any] = {}
    slots = [Buffer(0) for _ in range(max(len(kernel.accesses) for kernel in kernels))]
    for kernel in kernels:
        if (form := _form(kernel, slots)) not in functions:
            kind = ir.FunctionType(ir.VoidType(), [pointer] * len(form.accesses))
            functions[form] = ir.Function(module, kind, f"kernel{len(functions)}")
            writer = Transposition if is_transposition(form) else Loops
            writer(functions[form], form, bits, registers).write()
        starts = (ir.IntType(64)(offsets[access.buffer] + access.offset) for access in kernel.accesses)
        builder.call(functions[form], [builder.gep(run.args[0], [start]) for start in starts])
    builder.ret_void()
    return module


def _form(kernel: Kernel, slots: list[Buffer]) -> Kernel:
    """The kernel without the places of its data, and without axes of length 1, unless it has no other."""
    axes = [axis for axis, length in enumerate(kernel.shape) if length != 1]
    slot_of = dict(zip(kernel.accesses, slots, strict=False))
    shape = tuple(kernel.shape[axis] for axis in axes) or (1,)
    return kernel.rewritten(
        shape, lambda access: Access(slot_of[access], tuple(access.strides[a] for a in axes) or (1,))
    )
