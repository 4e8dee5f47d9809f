"""Independent random streams, each seeded by a description of its purpose.

Every use of randomness gets a generator of its own, such as `generator(seed, "step", 12)`. No stream depends on how
much another has drawn, so evaluating a learner doesn't change its training, and a resumed run needs no saved generator.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from tacl.core import global_generators
from tacl.core.lazy import Tensor, torch


def derive_seed(*purpose: int | str) -> int:
    """Hash a purpose to a seed in [0, 2⁶³) that is the same in every process and on every machine.

    Args:
        *purpose: Python integers and strings that identify the stream. Their `repr` is hashed, so order and type count.
    """
    digest = hashlib.blake2b(repr(purpose).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def generator(*purpose: int | str, device: torch.device | None = None) -> torch.Generator:
    """Return a new generator that is seeded by its purpose.

    Args:
        *purpose: Integers and strings that identify the stream, usually the run's seed and a name.
        device: The device of the tensors to draw. Anything but a CUDA device gives a CPU generator.

    Examples:
        >>> import torch
        >>> weights = torch.rand(3, generator=generator(0, "weights"))
        >>> torch.equal(weights, torch.rand(3, generator=generator(0, "weights")))
        True
        >>> torch.equal(weights, torch.rand(3, generator=generator(0, "batches")))
        False
    """
    on_gpu = device is not None and device.type == "cuda"
    return torch.Generator(device if on_gpu else "cpu").manual_seed(derive_seed(*purpose))


def normal(shape: tuple[int, ...], rng: torch.Generator, like: Tensor) -> Tensor:
    """Draw standard normal noise.

    Args:
        shape: The shape of the result.
        rng: The generator to draw from, on the device of `like`.
        like: A tensor whose dtype and device the result gets.
    """
    return torch.randn(shape, generator=rng, dtype=like.dtype, device=like.device)


@contextmanager
def seeded_torch(seed: int, device: torch.device) -> Iterator[torch.Generator]:
    """Seed torch's global generator for one device within a `with` block, and restore its state afterwards.

    This makes layers such as dropout repeatable, which take no generator of their own.

    Args:
        seed: The seed.
        device: The CPU, or a CUDA device with an index.

    Yields:
        The device's global generator.
    """
    rng = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
    saved_state = rng.get_state()
    try:
        yield rng.manual_seed(seed)
    finally:
        rng.set_state(saved_state)


@contextmanager
def seeded_globally(*purpose: int | str) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch within a `with` block, and restore them afterwards.

    This makes user code repeatable, whichever of them it draws from. The GPUs' generators are included once CUDA is
    initialised.

    Args:
        *purpose: Integers and strings that identify the stream, as for `generator`.

    Examples:
        >>> import random
        >>> with seeded_globally(0, "benchmark"):
        ...     first = random.random()
        >>> with seeded_globally(0, "benchmark"):
        ...     random.random() == first
        True
    """
    with global_generators.seeded(derive_seed(*purpose)):
        yield
