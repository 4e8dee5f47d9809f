"""Random streams named by their purpose, so that none depends on what another has drawn."""

from __future__ import annotations

import hashlib

from tacl.lazy import Tensor, torch


def derive_seed(*purpose: int | str) -> int:
    return int.from_bytes(hashlib.blake2b(repr(purpose).encode(), digest_size=8).digest()) >> 1


def generator(*purpose: int | str, device: torch.device | None = None) -> torch.Generator:
    on_gpu = device is not None and device.type == "cuda"
    return torch.Generator(device if on_gpu else "cpu").manual_seed(derive_seed(*purpose))


def normal(shape: tuple[int, ...], rng: torch.Generator, like: Tensor) -> Tensor:
    """Standard normal noise with the type and device of `like`."""
    return torch.randn(shape, generator=rng, dtype=like.dtype, device=like.device)
