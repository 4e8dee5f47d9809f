"""Random streams named by their purpose, so that none depends on what another has drawn."""

from __future__ import annotations

import hashlib
import math

import numpy as np

from tacl.lazy import Tensor, torch

_BLOCK = 1 << 16  # normals per pass, so that the temporaries stay in cache


def derive_seed(*purpose: int | str) -> int:
    return int.from_bytes(hashlib.blake2b(repr(purpose).encode(), digest_size=8).digest()) >> 1


def generator(*purpose: int | str, device: torch.device | None = None) -> torch.Generator:
    on_gpu = device is not None and device.type == "cuda"
    return torch.Generator(device if on_gpu else "cpu").manual_seed(derive_seed(*purpose))


def normal(shape: tuple[int, ...], rng: torch.Generator, like: Tensor) -> Tensor:
    """Standard normal noise with the type and device of `like`."""
    count = math.prod(shape)
    if like.is_cpu and like.dtype == torch.float32 and count >= _BLOCK:
        seed = int(torch.randint(2**62, (), generator=rng))
        return torch.from_numpy(_box_muller(count, seed)).view(shape)
    return torch.randn(shape, generator=rng, dtype=like.dtype, device=like.device)


def _box_muller(count: int, seed: int) -> np.ndarray:
    """√(−2 ln u)·(cos 2πv, sin 2πv). torch's own sampler is held back by its scalar Mersenne Twister."""
    source = np.random.SFC64(seed)
    noise = np.empty(count + count % 2, np.float32)
    for start in range(0, len(noise), _BLOCK):
        pair = noise[start : start + _BLOCK].reshape(2, -1)
        radius, angle = source.random_raw(pair.shape[1]).view(np.int32).astype(np.float32).reshape(2, -1)
        np.abs(radius, out=radius)
        radius += 0.5
        radius *= 2.0**-31
        np.log(radius, out=radius)
        radius *= -2
        np.sqrt(radius, out=radius)
        angle *= math.pi * 2.0**-31
        np.cos(angle, out=pair[0])
        np.sin(angle, out=pair[1])
        pair *= radius
    return noise[:count]
