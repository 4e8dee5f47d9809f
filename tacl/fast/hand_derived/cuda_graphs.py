"""A step is hundreds of small kernels, and a GPU runs them faster than Python can launch them one by one."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from tacl.core import Tensor, torch

# Each recording keeps the memory of a whole call. A stream needs one to predict, and one for each size of chunk.
_MOST_RECORDINGS = 4


class Recordings:
    """Calls pure functions of CUDA tensors. Shapes that come a second time are recorded, and from then on replayed."""

    def __init__(self) -> None:
        self._recordings: dict[Hashable, _Recording] = {}
        self._seen: set[Hashable] = set()

    def call(self, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        key = (function.__name__, torch.is_inference_mode_enabled(), *((t.shape, t.dtype) for t in inputs))
        if key not in self._recordings:
            if key not in self._seen or len(self._recordings) == _MOST_RECORDINGS:
                self._seen.add(key)
                return function(*inputs)
            self._recordings[key] = _Recording(function, inputs)
        return self._recordings[key].replay(inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recordings, ()  # a graph can't be copied, so a copy records its own


class _Recording:
    def __init__(self, function: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> None:
        self.inputs, self.graph = [tensor.clone() for tensor in inputs], torch.cuda.CUDAGraph()
        with torch.cuda.device(inputs[0].device):
            stream = _side_stream(inputs[0].device)
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                function(*self.inputs)  # cuBLAS sets itself up for each stream, which can't be recorded
            with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
                self.output = function(*self.inputs)

    def replay(self, inputs: tuple[Tensor, ...]) -> Tensor:
        for recorded, tensor in zip(self.inputs, inputs, strict=True):
            recorded.copy_(tensor)
        self.graph.replay()
        return self.output.clone()


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
