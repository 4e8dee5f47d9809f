"""Random streams named by their purpose, so that none depends on what another has drawn."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tacl.core.lazy import Tensor, torch


def derive_seed(*purpose: int | str) -> int:
    return int.from_bytes(hashlib.blake2b(repr(purpose).encode(), digest_size=8).digest()) >> 1


def generator(*purpose: int | str, device: torch.device | None = None) -> torch.Generator:
    on_gpu = device is not None and device.type == "cuda"
    return torch.Generator(device if on_gpu else "cpu").manual_seed(derive_seed(*purpose))


def normal(shape: tuple[int, ...], rng: torch.Generator, like: Tensor) -> Tensor:
    """Standard normal noise with the type and device of `like`."""
    return torch.randn(shape, generator=rng, dtype=like.dtype, device=like.device)


@contextmanager
def seeded_torch(seed: int, device: torch.device) -> Iterator[torch.Generator]:
    """For layers that draw from the device's global generator. It is put back afterwards."""
    rng = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
    before = rng.get_state()
    try:
        yield rng.manual_seed(seed)
    finally:
        rng.set_state(before)


@contextmanager
def seeded_globally(*purpose: int | str) -> Iterator[None]:
    """For users' code, which may draw from global generators. They are put back afterwards."""
    seed, gpus = derive_seed(*purpose), [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    of_python, of_numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=gpus):
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
            if gpus:
                torch.cuda.manual_seed(seed)
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)  # noqa: NPY002
