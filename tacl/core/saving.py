"""Tensors with a versioned JSON header, as safetensors: reading them runs no code."""

import json
from typing import Any

from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, safetensors

FORMAT_VERSION = 2


def pack(kind: str, header: dict[str, Any], tensors: dict[str, Tensor]) -> bytes:
    metadata = {"tacl": json.dumps({"kind": kind, "format": FORMAT_VERSION, **header})}
    return safetensors.torch.save(
        {name: t.detach().cpu().contiguous().clone() for name, t in tensors.items()}, metadata
    )


def unpack(kind: str, content: bytes, source: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        tensors = safetensors.torch.load(content)
        header_size = int.from_bytes(content[:8], "little")
        header = json.loads(json.loads(content[8 : 8 + header_size])["__metadata__"]["tacl"])
        found, version = header["kind"], int(header["format"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{source} is not a {kind} saved by tacl, or is cut short. Save or copy it again.") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format {version}, and this release reads {FORMAT_VERSION}. Upgrade tacl-sweeps."
        )
    if found != kind:
        raise InputError(f"{source} holds a {found}, not a {kind}.")
    return header, tensors
